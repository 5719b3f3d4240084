"""Running one expression on a student's class, and saying how it differs from the right answer."""

from __future__ import annotations

import dis
import math
import operator
import random
import re
import traceback
from dataclasses import dataclass
from typing import Any

from ...engine import is_number
from . import mistakes
from .cases import Case, RightAnswer
from .containment import MAX_STEPS, MISHAPS, Endless, StepCounter, describe, take_apart
from .dialect import SIGNS, STEMS, Dialect, operation_called

TOLERANCE = 2e-5  # lets float32 through, and the 1e-8 that people add to a denominator

_RERUNS = 40
_TYPE_TESTS = {"isinstance", "type", "hasattr", "__class__"}
# How Python words an operator or an attribute that an object lacks.
_NO_OPERATOR = re.compile(r"operand type(?:\(s\))? for (unary -|\*\*|[-+*/])[^:]*: (.*)")
_NO_ATTRIBUTE = re.compile(r"'(\w+)' object has no attribute '(\w+)'")


@dataclass(frozen=True)
class Mismatch:
    """What went wrong in a trial. Printing `shown`, or else the code before it, has `outcome`."""

    stage: str  # "forward" or "backward"
    shown: str
    outcome: str
    slip: str = ""  # unless it is just a wrong gradient, whose cause depends on the case
    gave: float | None = None
    lacks: str = ""  # what the class would need for this to run
    inside: str = ""  # the student's function in which it crashed, unless it did on the way there
    line: int = 0  # of that function, unless it is only where the stack happened to run out
    on_purpose: bool = False  # it ended in a `raise`, an `assert` or `return NotImplemented`
    tests_types: bool = False  # the code that crashed asks what kind of operand it has


class Bench:
    """Runs expressions in a `dialect`, and compares them with this package's engine."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.steps = StepCounter(dialect.cls.__module__.partition(".")[0])
        self.steps.known_as = _method_names(dialect.cls)
        self.trials = 0
        self.aliased = False  # whether an operation in the latest trial gave back an operand
        self._spelt = {spelling.name: name for name, spelling in dialect.operations.items()}
        self._stage = self._shown = ""
        self._forward: set[str] = set()
        self._scatter: random.Random | None = None
        self._spare: list[Any] = []

    @property
    def used(self) -> set[str]:
        """The operations whose code the latest trial entered."""
        return self._operations(self.steps.entered)

    @property
    def used_forward(self) -> set[str]:
        """The same before the backward pass, in which gradients may be nodes too."""
        return self.used if self._stage == "forward" else self._operations(self._forward)

    def run(
        self, case: Case, steps: int = MAX_STEPS, again: bool = False, in_place: bool = False
    ) -> Mismatch | None:
        """The first thing that the class gets wrong on `case`, if any.

        With `again`, that is on a second round with the same variables, as in a training loop.
        With `in_place`, the last line is written as `u += b`.
        """
        self.trials += 1
        self._stage, self._shown = "forward", ""
        nodes: list[Any] = []
        right = case.answer
        try:
            found: Mismatch | None = self.steps.run(
                lambda: self._try(case, right, nodes, again, in_place), steps
            )
        except MISHAPS as error:
            found = self._crash(error)
        take_apart(nodes)
        return found

    def reruns(self, case: Case) -> set[Mismatch | None]:
        """All that comes of `case` as its nodes lie here or there in memory, which orders a set."""
        self._scatter = random.Random(0)
        try:
            return {self.run(case) for _ in range(_RERUNS)}
        finally:
            self._scatter = None
            self._spare.clear()

    def _try(
        self, case: Case, right: RightAnswer, nodes: list[Any], again: bool, in_place: bool
    ) -> Mismatch | None:
        dialect = self.dialect
        variables = [dialect.leaf(x) for x in case.point]
        if again:
            dialect.backward.call(case.run(variables, self._apply)[-1])
            for variable in variables:
                setattr(variable, dialect.grad, getattr(dialect.leaf(0.0), dialect.grad))
        nodes += variables
        for line in case.lines[: -1 if in_place else None]:
            nodes.append(self._apply(line.operation, *line.inputs(nodes)))
        if in_place:
            augmented = getattr(operator, f"i{STEMS[case.lines[-1].operation]}")
            nodes.append(augmented(*case.lines[-1].inputs(nodes)))
        self.aliased = len(set(map(id, nodes))) < len(nodes)

        result, y = nodes[-1], "y" if case.lines else "a"
        if result is None:
            return Mismatch(
                "forward", y, f"None, should be a {dialect.cls.__name__}", mistakes.NONE
            )
        if not isinstance(result, dialect.cls) and number_in(result) is not None:
            return _wrong_type("forward", y, result, dialect.cls.__name__, mistakes.PLAIN)
        self._shown = f"{y}.{dialect.data}"
        if found := self._compare(getattr(result, dialect.data), right.value, max(right.size, 1)):
            return found

        self._stage, self._shown, self._forward = "backward", "", set(self.steps.entered)
        dialect.backward.call(result)
        for name, variable, slope in zip(case.names, variables, right.slopes, strict=False):
            self._shown = f"{name}.{dialect.grad}"
            grad = getattr(variable, dialect.grad)
            if dialect.grad_is_node and isinstance(grad, dialect.cls):
                self._shown += f".{dialect.data}"
                grad = getattr(grad, dialect.data)
            if found := self._compare(grad, slope, right.steepness):
                return found
        return None

    def _apply(self, name: str, *operands: Any) -> Any:
        if self._scatter:
            self._spare += [self.dialect.leaf(0.0) for _ in range(self._scatter.randrange(4))]
        # A whole constant goes in as an int, the way it is typed.
        typed = [int(x) if type(x) is float and x.is_integer() else x for x in operands]
        return self.dialect.spelling(name).call(*typed)

    def _compare(self, given: Any, should: float, scale: float) -> Mismatch | None:
        stage, shown = self._stage, self._shown
        number = 0.0 if given is None and stage == "backward" else number_in(given)
        if number is None:
            return _wrong_type(stage, shown, given, "float", mistakes.NO_NUMBER)
        if abs(number - should) <= TOLERANCE * scale:
            return None
        outcome = f"{'None' if given is None else f'{number + 0:.7g}'}, should be {should + 0:.7g}"
        return Mismatch(stage, shown, outcome, mistakes.VALUE if stage == "forward" else "", number)

    def _crash(self, error: BaseException) -> Mismatch:
        stage, shown, outcome = self._stage, self._shown, describe(error)
        if isinstance(error, Endless):
            return Mismatch(stage, shown, outcome, mistakes.LOOP)
        frames = list(traceback.walk_tb(error.__traceback__))
        theirs = [(frame.f_code, line) for frame, line in frames if self.steps.follows(frame)]
        last = frames[-1][0]
        raised = last.f_code.co_code[last.f_lasti] == dis.opmap["RAISE_VARARGS"]
        lacks = self._lacks(str(error)) if theirs else ""
        return Mismatch(
            stage,
            shown,
            outcome,
            mistakes.LACKS if lacks else mistakes.CRASH,
            lacks=lacks,
            inside=theirs[-1][0].co_qualname.replace(".<locals>", "") if theirs else "",
            line=theirs[-1][1] if theirs and not isinstance(error, RecursionError) else 0,
            on_purpose=raised or not theirs,
            tests_types=any(_TYPE_TESTS.intersection(code.co_names) for code, _ in theirs),
        )

    def _lacks(self, message: str) -> str:
        """What an error's message shows the class to be without."""
        cls = self.dialect.cls
        method = ""
        if (match := _NO_OPERATOR.search(message)) and f"'{cls.__name__}'" in match[2]:
            side = "" if match[2].startswith(f"'{cls.__name__}'") else "r"
            method = f"__{side}{STEMS[SIGNS.get(match[1], 'negate')]}__"
        elif match := _NO_ATTRIBUTE.search(message):
            if match[1] in ("int", "float") and match[2] == self.dialect.data:
                return "a way to take a plain number as an operand"
            method = match[2] if match[1] == cls.__name__ and operation_called(match[2]) else ""
        return "" if hasattr(cls, method) else method

    def _operations(self, functions: set[str]) -> set[str]:
        """Those that functions of these names belong to, whether they are written or stubs."""
        methods = {operation_called(name) for name in functions if hasattr(self.dialect.cls, name)}
        return (methods | {self._spelt.get(name, "") for name in functions}) - {""}


def _method_names(cls: type) -> dict[int, str]:
    """Each operation's method by the id of its code, which `cls.__mul__ = times` calls "times"."""
    names: dict[int, list[str]] = {}
    for name in filter(operation_called, dir(cls)):
        if code := getattr(getattr(cls, name, None), "__code__", None):
            names.setdefault(id(code), []).append(name)
    # A decorator's wrapper is the code of several operations, and so tells of none.
    return {k: its[0] for k, its in names.items() if len(set(map(operation_called, its))) == 1}


def number_in(x: Any) -> float | None:
    """`x` as a float if it is one real number, from Python, NumPy or the like."""
    if type(x) is float:
        return x
    if hasattr(x, "item") and math.prod(getattr(x, "shape", ())) == 1:
        x = x.item()
    return float(x) if is_number(x) else None


def _wrong_type(stage: str, shown: str, given: Any, should: str, slip: str) -> Mismatch:
    outcome = f"{type(given).__name__}, should be {should}"
    return Mismatch(stage, f"type({shown}).__name__", outcome, slip)
