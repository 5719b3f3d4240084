"""The steps of a backward or a forward pass in words, and as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ...engine import Flow, Step, Steps, Value
from ...engine.backward import newest_first
from .captions import MAX_ROWS, Answer, Caption, left_out
from .names import Names
from .notation import Notation, notation_named
from .numbers import checked_digits, counted, factor, tidy
from .tables import Table

MAX_WRITTEN = 9  # an operation with more inputs is named, not written out


class Working(NamedTuple):
    """One flow with its words. `before` is the target's sum until now; None at the first flow."""

    flow: Flow
    rule: str
    before: float | None
    note: str
    again: bool  # an earlier flow of this step added to `before`


class Pass:
    """What the steps of one backward pass have in common, worked out once."""

    is_forward, word = False, "grad"  # what a picture calls the number on each card

    def __init__(
        self, root: Value, seed: Value, sequence: Sequence[Step], notation: Notation
    ) -> None:
        self.root, self.seed, self.nodes = root, seed, newest_first(root)
        self.names = Names(self.nodes, notation)
        inputs = [v for v in self.nodes if self.is_forward and not v._prev]
        self.start = dict.fromkeys(inputs, 0.0) | {seed: 1.0}
        self.final = dict(self.start)
        self._before: list[list[float | None]] = []
        self._sent_ahead: set[Value] = set()
        for step in sequence:
            self._before.append([])
            for flow in step.flows:
                self._before[-1].append(self.final.get(flow.target))
                self.final[flow.target] = flow.total
                if flow.bypassed:
                    self._sent_ahead.add(flow.target)

    def formula(self, node: Value) -> str:
        """The operation that made `node`, written with its operands' names."""
        assert node.op is not None
        if len(node.inputs) > MAX_WRITTEN:
            return f"{node.op.symbol} of {len(node.inputs):,} inputs"
        return node.op.written(self._operands(node))

    def workings(self, step: Step) -> Iterator[Working]:
        """Each flow of `step`."""
        assert step.node.op is not None
        operands, reached = self._operands(step.node), set()
        for flow, before in zip(step.flows, self._before[step.index], strict=True):
            rule = step.node.op.rule(flow.position, operands)
            yield Working(flow, rule, before, self._note(step.node, flow), flow.target in reached)
            reached.add(flow.target)

    def other_end(self, node: Value, flow: Flow) -> str:
        """Where a flow of `node`'s step goes."""
        return f"to {self.names(flow.target)}"

    def columns(self, node: Value, flow: Flow, rule: str) -> dict[str, Any]:
        """A flow's part of the table. A gradient is not 0 just because the loss went past it."""
        upstream = flow.upstream if flow.delivered else self.final[node]
        return {"target": self.names(flow.target), "rule": rule, "upstream": upstream + 0.0}

    def caption(self, step: Step | None, digits: int | None = None) -> Caption:
        """What `step` says, or the start for None."""
        digits = checked_digits(digits)
        count = len(self._before)
        if step is None:
            title = f"Start: {self.names(self.seed)} = {tidy(self.seed.data, digits)}"
            return Caption(title, self._opening(counted(count, "operation") * bool(count)))
        node = step.node
        rows = [self._row(node, w, digits) for w in islice(self.workings(step), MAX_ROWS)]
        name, result = self.names(node), tidy(node.data, digits)
        return Caption(
            f"Step {step.index + 1} of {count}: {name} = {self.formula(node)} = {result}",
            self._rule(node, digits),
            rows,
            left_out(len(step.flows) - MAX_ROWS, "operand", "the stepper's table() has them all"),
        )

    def _ratio(self, top: Value, bottom: Value) -> str:
        return f"∂{self.names.operand(top)}/∂{self.names.operand(bottom)}"

    def _opening(self, operations: str) -> str:
        ahead = f"It goes back through {operations}, newest first."
        rest = ahead if operations else "It is a leaf, so there is nothing to step through."
        return f"Its gradient {self._ratio(self.root, self.root)} is 1. {rest}"

    def _rule(self, node: Value, digits: int) -> str:
        upstream = f"{self._ratio(self.root, node)} = {tidy(self.final[node], digits)}"
        return f"Upstream {upstream}. Each operand gets upstream × local."

    def _row(self, node: Value, working: Working, digits: int) -> list[str]:
        flow, rule, before, note, again = working
        number, term = partial(tidy, digits=digits), partial(factor, digits=digits)
        local, note = number(flow.local), f"({note})" * bool(note)
        slope = local if rule.replace("−", "-").strip("()") == local else f"{rule} = {local}"
        row = [f"{self.other_end(node, flow)}:", f" local {slope}"]
        if not flow.delivered:
            return [*row, "", "", Answer(f"  {note}")]
        asked = ""
        if before is not None:
            asked = f"  sum: {'?' if again else number(before)} + ? = ?"
            note = f"sum: {number(before)} + {term(flow.amount)} = {number(flow.total)} {note}"
        product = f"  {term(flow.upstream)} × {term(flow.local)} ="
        return [*row, product, Answer(number(flow.amount)), Answer(f"  {note}".rstrip(), asked)]

    def _operands(self, node: Value) -> tuple[str, ...]:
        return tuple(
            factor(x) if type(x) is float else str(self.names.operand(x)) for x in node.inputs
        )

    def _note(self, node: Value, flow: Flow) -> str:
        if flow.bypassed:
            return "stops here: the score gets it directly"
        if node in self._sent_ahead:
            return "the loss's share went ahead" if flow.delivered else "already added at the loss"
        if flow.delivered:
            return ""
        return "gets nothing: not selected" if flow.upstream else "gets nothing"


class ForwardPass(Pass):
    """The same for forward mode, where a node sums what its operands bring."""

    is_forward, word = True, "tangent"

    def other_end(self, node: Value, flow: Flow) -> str:
        return f"from {self.names(node.inputs[flow.position])}"

    def columns(self, node: Value, flow: Flow, rule: str) -> dict[str, Any]:
        operand = self.names(node.inputs[flow.position])
        return {"operand": operand, "rule": rule, "tangent": flow.upstream + 0.0}

    def _opening(self, operations: str) -> str:
        own = self._ratio(self.seed, self.seed)
        ahead = f" It goes forward through {operations}, oldest first." * bool(operations)
        return f"Forward mode: its tangent {own} is 1, and every other input's is 0.{ahead}"

    def _rule(self, node: Value, digits: int) -> str:
        return f"Its tangent {self._ratio(node, self.seed)} sums each operand's tangent × local."

    def _note(self, node: Value, flow: Flow) -> str:
        if flow.bypassed:
            return "counted once, through the score"
        if flow.delivered:
            return ""
        return "brings nothing: not selected" if flow.upstream else "brings nothing"


# Keyed by the first step, which lives as long as any step of its pass does.
_passes: WeakKeyDictionary[Step, dict[Notation, Pass]] = WeakKeyDictionary()


def locate(subject: Step | Steps, notation: Any = "lecture") -> tuple[Pass, Sequence[Step], int]:
    """The pass that a step or a stepper belongs to, all its steps, and the place in them."""
    if isinstance(subject, Step):
        sequence, index = subject.sequence, subject.index
    else:
        sequence, index = subject[0].sequence if len(subject) else (), subject.position
    known = _passes.setdefault(sequence[0], {}) if sequence else {}
    if (notation := notation_named(notation)) not in known:
        kind, seed = (Pass, subject.root) if subject.wrt is None else (ForwardPass, subject.wrt)
        known[notation] = kind(subject.root, seed, sequence, notation)
    return known[notation], sequence, index


def text(subject: Step | Steps) -> str:
    """A step, or a stepper's current step, as aligned text."""
    whole, sequence, index = locate(subject)
    return whole.caption(sequence[index] if index >= 0 else None).text()


def table(stepper: Steps) -> Table:
    """A row per flow: its rule, upstream × local, and the target's gradient so far."""
    whole = locate(stepper)[0]
    rows = Table(
        {
            "step": step.index + 1,
            "node": whole.names(step.node),
            "operation": formula,
            **whole.columns(step.node, flow, rule),
            "local": flow.local + 0.0,
            "added": flow.amount + 0.0 if flow.delivered else None,
            "total": flow.total + 0.0,
            "note": note,
        }
        for step in stepper
        for formula in [whole.formula(step.node)]
        for flow, rule, _, note, _ in whole.workings(step)
    )
    if not any(row["note"] for row in rows):
        for row in rows:
            del row["note"]
    return rows
