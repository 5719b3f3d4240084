"""`check_engine`: marking a student's own micrograd-style class.

Tests run from the simplest up, and each uses only operations that have passed what it relies on,
so the first failure is both the smallest and the one to blame. Nothing is left to chance.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ..expressions import Statement
from . import cases, mistakes
from .bench import Bench, Mismatch
from .cases import Case, Shape, at_points, filled, nested, width
from .containment import PATIENT_STEPS, silenced
from .dialect import BACKWARD, OPERATION_NAMES, RARE, STEMS, operations_listed, parts_named
from .discovery import ESSENTIAL, find_dialect, functions_beside, offer
from .hard_inputs import notes_on_hard_inputs
from .report import EngineReport, Failure, Outcome

# A class that keeps one tape for good is slow. It skips more cases for each of these it has used.
_STEPS_PER_SKIP = 1_000_000


class _FailedCase(NamedTuple):
    slip: str
    case: Case
    found: Mismatch


def check_engine(
    cls: type, require: str | Iterable[str] = (), names: Mapping[str, Any] | None = None
) -> EngineReport:
    """Test a class with `cls(number)`, `.data`, `.grad` and `.backward()`, operation by operation.

    Whatever it defines must be right, and it must have add, multiply and all that you `require`.
    `names` gives parts that are not found by themselves, as in {"backward": "go"}.
    It runs the class's own code.

    >>> from tinygrad_lecture import Value
    >>> check_engine(Value, require=["tanh"]).verdict
    'pass'
    """
    if not isinstance(cls, type):
        raise TypeError(f"check_engine takes the class itself, not {type(cls).__name__}")
    return examine(cls, required_by(require), parts_named(names or {}), functions_beside(cls))


def required_by(require: str | Iterable[str]) -> list[str]:
    """What a user asked for, with add and multiply. Either alone is an engine's first stage."""
    asked = set(operations_listed(require))
    if not asked or not asked <= set(ESSENTIAL):
        asked.update(ESSENTIAL)
    return [name for name in OPERATION_NAMES if name in asked]


def examine(
    cls: type,
    required: Sequence[str],
    names: Mapping[str, Any],
    beside: Mapping[str, Any],
    marked: Callable[[EngineReport], object] | None = None,
) -> EngineReport:
    """`check_engine`, given the functions `beside` the class.

    `marked` gets a pass before the hard inputs are tried, which may use up the time or the memory.
    """
    with silenced():
        examination = _Examination(Bench(find_dialect(cls, names, beside)), required)
        if not (report := examination.report()):
            return report
        if marked:
            marked(report)
        notes = notes_on_hard_inputs(examination.bench, examination.forms)
        return replace(report, notes=[*report.notes, *notes])


class _Examination:
    def __init__(self, bench: Bench, required: Sequence[str]) -> None:
        self.bench, self.dialect, self.required = bench, bench.dialect, required
        self.forms: dict[str, list[Statement]] = {}  # for each operation it has, the forms it takes
        self.built_on: dict[str, set[str]] = {}
        self.waiting: dict[str, str] = {}  # an operation, and the stub that it is built on
        self.faults: dict[str, _FailedCase] = {}
        self.blocked: dict[str, str] = {}  # an operation, and the fault that hides its own result

    def report(self) -> EngineReport:
        if failure := self._unusable():
            return self._report("fail", {}, [failure], [])
        for name in self.dialect.operations:
            forms, built_on = offer(self.bench, name)
            if stubs := built_on - set(self.dialect.operations):
                self.waiting[name] = min(stubs)
            else:
                self.forms[name], self.built_on[name] = forms, built_on
        self._test_all()
        absent = set(RARE) - {*self.dialect.operations, *self.required}
        outcomes = {k: self._outcome(k) for k in (*OPERATION_NAMES, BACKWARD) if k not in absent}
        if not self.forms and set(self.required) == set(ESSENTIAL):
            return self._report("inconclusive", outcomes, [], [])
        backward_first = sorted(self.faults, key=lambda name: name != BACKWARD)
        failures = [self._failure(name, self.faults[name]) for name in backward_first]
        notes = []
        commonest = Counter(failure.slip for failure in failures).most_common(1)
        if commonest and commonest[0][1] > max(1, len(self._basic()) / 2):
            notes.append("Most operations have the same mistake, so it may be in backward itself.")
        failures += [self._missing(name) for name in self.required if name not in self.forms]
        return self._report("fail" if failures else "pass", outcomes, failures, notes)

    def _report(
        self, verdict: str, outcomes: dict[str, Outcome], failures: list[Failure], notes: list[str]
    ) -> EngineReport:
        if unusual := self.dialect.unusual():
            notes = [f"It writes {', '.join(unusual)}.", *notes]
        name, trials = self.dialect.cls.__name__, self.bench.trials
        return EngineReport(name, verdict, outcomes, failures, notes, trials, self.required)

    def _unusable(self) -> Failure | None:
        """The failure of a class whose leaves cannot be made or read, or that has no pass."""
        found = self.bench.run(cases.LEAF, PATIENT_STEPS)
        if not found:
            return None
        # It crashed in the checker's own call or read, so what was called or read is not there.
        absent = found.slip == mistakes.CRASH and not found.inside
        fault = _FailedCase(mistakes.NOT_FOUND if absent else found.slip, cases.LEAF, found)
        if found.stage == "forward":
            fault = fault if found.shown else fault._replace(slip=mistakes.CONSTRUCTOR)
            return self._failure("constructor", fault, part="data")
        part = "grad" if found.shown else BACKWARD
        if absent or found.slip == mistakes.NO_NUMBER:
            return self._failure(BACKWARD, fault, part=part)
        return None

    def _missing(self, name: str) -> Failure:
        case = next(at_points([cases.usual_form(name)], 1))
        found = self.bench.run(case) or Mismatch("forward", "y", "right, but it was not found")
        return self._failure(name, _FailedCase(mistakes.MISSING, case, found))

    def _failure(self, blamed: str, fault: _FailedCase, part: str = "") -> Failure:
        """A fault written up, with code that shows it."""
        found, lines = fault.found, self.dialect.code(fault.case, fault.slip == mistakes.IN_PLACE)
        if found.stage == "backward":
            lines.append(self.dialect.backward.text.format(fault.case.names[-1]))
        lines.append(f"{f'print({found.shown})  ' if found.shown else ''}# {found.outcome}")
        advice = mistakes.ADVICE[fault.slip].format(
            lacks=found.lacks, part=part, data=self.dialect.data
        )
        if found.line:
            advice += f" The error comes from line {found.line}, in {found.inside}."
        return Failure(blamed, fault.slip, advice, "\n".join(lines))

    def _basic(self) -> list[str]:
        """The operations that have a rule of their own."""
        return [name for name in self.forms if not self.built_on[name]]

    def _test_all(self) -> None:
        """First the basic operations, then the pass itself, then what is built on them."""
        basic = self._basic()
        self._test(basic, self._alone)
        # An operation that fails on the way forwards says nothing about the backward pass.
        early = {name for name, fault in self.faults.items() if fault.found.stage == "forward"}
        reached = [name for name in basic if name not in early]
        # If that leaves just one, the mistake may well be its own, unless the crash is in the pass.
        shows = self._crashes_in_backward if early and len(reached) == 1 else _stops_backward
        self._blame_backward(reached, len(reached), shows)
        self._test([BACKWARD], self._equal_nodes)
        self._test(basic, self._on_itself)
        right_alone = (None, mistakes.UPSTREAM, mistakes.UNLINKED)
        sound = [name for name in basic if self._slip_of(name) in right_alone]
        self._blame_backward(
            sound, len(sound) // 2 + 1, lambda f: f.slip == mistakes.UNLINKED or _stops_backward(f)
        )
        if BACKWARD in self.faults:  # nothing more can be told apart from that fault
            self.faults = {k: f for k, f in self.faults.items() if f.slip != mistakes.UNLINKED}
            self.blocked = {name: BACKWARD for name in self.forms if name not in self.faults}
            return
        for family in (self._inside_another, self._reused):
            self._test(basic, family)
        self._test([BACKWARD], self._shared_nodes)
        for name in sorted(self.forms, key=lambda name: len(self.built_on[name])):
            if name not in basic:
                for family in (self._alone, self._on_itself, self._inside_another, self._reused):
                    self._test([name], family)
        if not self.faults:
            self._test(self.forms, self._in_place)
            self._test([BACKWARD], self._mixtures)

    def _test(
        self, names: Iterable[str], family: Callable[[str], Iterator[tuple[str, Case]]]
    ) -> None:
        """Run a family of cases on each operation that is still clean, up to its first failure."""
        for name in names:
            if name in self.faults or name in self.blocked:
                continue
            stride = 2 ** min(self.bench.steps.total // _STEPS_PER_SKIP, 5)
            for slip, case in islice(family(name), 0, None, stride):
                in_place = slip == mistakes.IN_PLACE
                if found := self.bench.run(case, in_place=in_place):
                    slip = slip if in_place else _slip(found, slip)
                    self._record(name, _FailedCase(slip, case, found))
                    break

    def _record(self, name: str, fault: _FailedCase) -> None:
        # Subtraction written as a + (-b) is not to blame for a wrong addition.
        own = {name} if self.bench.aliased else {line.operation for line in fault.case.lines}
        parts = self.built_on.get(name, set()) | (self.bench.used - own) if name != BACKWARD else ()
        suspects = [*parts, BACKWARD] if parts else []
        if cause := next((other for other in self.faults if other in suspects), None):
            self.blocked[name] = cause
            return
        if not fault.found.slip and fault.slip != mistakes.IN_PLACE and len(fault.case.lines) > 1:
            outcomes = self.bench.reruns(fault.case) | {fault.found}
            if len(outcomes) > 1:
                outcome = fault.found.outcome.replace(",", " in some runs,")
                fault = fault._replace(found=replace(fault.found, outcome=outcome))
            # Only a wrong order is sometimes right by chance.
            if None in outcomes and fault.slip != mistakes.EQUAL:
                self.faults.setdefault(BACKWARD, fault._replace(slip=mistakes.ORDER))
                self.blocked[name] = BACKWARD
                return
        self.faults[name] = fault

    def _blame_backward(
        self, names: list[str], enough: int, shows: Callable[[_FailedCase], bool]
    ) -> None:
        """Move the blame to the pass itself, if enough operations fail in the same telling way."""
        showing = [name for name in names if name in self.faults and shows(self.faults[name])]
        if showing and len(showing) >= enough and BACKWARD not in self.faults:
            fault = self.faults[showing[0]]
            for name in showing:
                del self.faults[name]
            in_the_pass = {mistakes.LOCAL: mistakes.SEED, mistakes.UNLINKED: mistakes.ORDER}
            self.faults[BACKWARD] = fault._replace(slip=in_the_pass.get(fault.slip, fault.slip))

    def _crashes_in_backward(self, fault: _FailedCase) -> bool:
        return self.dialect.backward.name in fault.found.inside.split(".")

    # The families of cases. Each yields the mistake that a failure would point to, and the case.

    def _alone(self, name: str) -> Iterator[tuple[str, Case]]:
        return _suspecting(mistakes.LOCAL, ([form] for form in self.forms[name]), points=24)

    def _on_itself(self, name: str) -> Iterator[tuple[str, Case]]:
        if BACKWARD not in self.faults:
            for form in self.forms[name]:
                yield from _suspecting(mistakes.UPSTREAM, nested(form, form), points=6)

    def _equal_nodes(self, _: str) -> Iterator[tuple[str, Case]]:
        for join in self._helpers("add", "multiply", tolerated=()):
            twins = [filled(join, 0, 1), filled(join, 2, 3), filled(join, -1, -2)]
            for case in at_points(twins, 2, copies=2):
                # Equality is to blame only if the same shape is always right on unequal numbers.
                unequal = replace(case, point=(2.0, 3.0, 0.5, -3.0))
                if self.bench.run(case) and self.bench.reruns(unequal) == {None}:
                    yield mistakes.EQUAL, case

    def _inside_another(self, name: str) -> Iterator[tuple[str, Case]]:
        outers = self._helpers("multiply", "power", "tanh", "exp", "divide", "subtract")[:1]
        wrapped = (next(nested(outer, form)) for outer in outers for form in self.forms[name])
        return _suspecting(mistakes.UPSTREAM, wrapped, points=8)

    def _reused(self, name: str) -> Iterator[tuple[str, Case]]:
        joins = [join for join in self._helpers("add", "multiply") if width(join) == 2][:1]
        for form in self.forms[name]:
            candidates: list[Shape] = [[filled(form, 0, 0)]] if width(form) == 2 else []
            for join in joins:
                if join.operation not in self.faults and join.operation == "add" != name:
                    candidates.append([form, filled(join, -1, 0)])
                candidates.append([form, form, filled(join, -1, -2)])
            yield from _suspecting(mistakes.ASSIGNING, candidates, points=3)

    def _in_place(self, name: str) -> Iterator[tuple[str, Case]]:
        form = self.forms[name][0]
        augments = width(form) == 2 and hasattr(self.dialect.cls, f"__i{STEMS[name]}__")
        is_operator = self.dialect.spelling(name).name.startswith("__")
        shape = [[form, filled(form, -1, 1)]] if augments and is_operator else []
        return _suspecting(mistakes.IN_PLACE, shape, points=3)

    def _shared_nodes(self, _: str) -> Iterator[tuple[str, Case]]:
        joins = [k for k in self._helpers("add", "multiply", tolerated=()) if width(k) == 2]
        for shape in cases.graphs(joins[0]) if joins else ():
            # An engine that keeps operands in a set may get a graph right by luck, so try again.
            yield from _suspecting(mistakes.ORDER, [shape], points=8 if len(shape) < 4 else 1)

    def _mixtures(self, _: str) -> Iterator[tuple[str, Case]]:
        usable = [form for forms in self.forms.values() for form in forms]
        return _suspecting(
            mistakes.MIXTURE, cases.mixtures(usable, 150) if usable else (), points=2
        )

    def _helpers(
        self, *names: str, tolerated: Iterable[str] = (mistakes.UPSTREAM, mistakes.ASSIGNING)
    ) -> list[Statement]:
        """Operations fit to be the last in a case, where the `tolerated` mistakes do no harm."""
        fit = (None, *tolerated)
        return [
            self.forms[name][0]
            for name in names
            if name in self.forms
            and not self.built_on[name]
            and self._slip_of(name) in fit
            and name not in self.blocked
        ]

    def _slip_of(self, name: str) -> str | None:
        return self.faults[name].slip if name in self.faults else None

    def _outcome(self, name: str) -> Outcome:
        if name in self.faults:
            return Outcome("fail", self.faults[name].slip)
        if name in self.blocked:
            return Outcome("blocked", f"fix {self.blocked[name]} first")
        if name == BACKWARD:
            if self._helpers("add", "multiply", tolerated=()) or (self.forms and not self.faults):
                return Outcome("pass")
            return Outcome("blocked", "it needs a right add or multiply")
        if name not in self.forms:
            stub = self.waiting.get(name)
            return Outcome("blocked", f"write {stub} first") if stub else Outcome("missing")
        taken = set(map(self.dialect.written, self.forms[name]))
        refused = [k for k in map(self.dialect.written, cases.forms(name)) if k not in taken]
        return Outcome("pass", f"does not take {', '.join(refused)}" if refused else "")


def _suspecting(slip: str, family: Iterable[Shape], points: int) -> Iterator[tuple[str, Case]]:
    return ((slip, case) for shape in family for case in at_points(shape, points))


def _slip(found: Mismatch, suspected: str) -> str:
    """The mistake that a family looks for, unless the mismatch itself tells another story."""
    unlinked = suspected == mistakes.UPSTREAM and found.gave == 0
    return found.slip or (mistakes.UNLINKED if unlinked else suspected)


def _stops_backward(fault: _FailedCase) -> bool:
    found = fault.found
    return found.stage == "backward" and (bool(found.slip) or found.gave == 0)
