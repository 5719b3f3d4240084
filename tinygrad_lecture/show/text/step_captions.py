"""The working of each step of any stepper, and a graph's steps as a table.

Text, players, slides and worksheets all set what `workings` gives.
"""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from ...engine import Flow, Step, Steps, Value, newest_first
from ...record.stages import MAX_ROWS, NetworkStep, NetworkSteps
from .arithmetic import Arithmetic, bracketed, formula_of, rule_of
from .document import Block, Document, Equation, Row
from .names import Names
from .notation import GivenNotation, Notation, notation_named
from .numbers import checked_digits, counted, factor, left_out, tidy
from .stage_captions import Stages
from .tables import Table


class Pass:
    """What the steps of one pass over a graph have in common, worked out once.

    Backwards, a node hands its gradient to each operand. In forward mode it sums their tangents.
    """

    def __init__(self, subject: Step | Steps, sequence: Sequence[Step], notation: Notation) -> None:
        self.root, self.is_forward = subject.root, subject.wrt is not None
        self.seed = self.root if subject.wrt is None else subject.wrt
        self.word = "tangent" if self.is_forward else "grad"  # for the number on each card
        self.nodes = newest_first(self.root)
        self.names = Names(self.nodes, notation)
        inputs = [v for v in self.nodes if self.is_forward and not v._prev]
        self.start = dict.fromkeys(inputs, 0.0) | {self.seed: 1.0}
        self.final = dict(self.start)
        self._before: list[list[float | None]] = []  # each flow's target until then; None at first
        self._last: dict[Value, Flow] = {}  # the flow that completes each sum
        self._sent_ahead: set[Value] = set()
        for step in sequence:
            self._before.append([])
            for flow in step.flows:
                self._before[-1].append(self.final.get(flow.target))
                self.final[flow.target], self._last[flow.target] = flow.total, flow
                if flow.bypassed and not self.is_forward:
                    self._sent_ahead.add(flow.target)

    def operands(self, node: Value) -> list[str]:
        """What to call each operand in a formula."""
        return [factor(x) if type(x) is float else self.names.operand(x) for x in node.inputs]

    def note(self, node: Value, flow: Flow) -> str:
        """What is unusual about a flow, if anything."""
        name = self.names(node.inputs[flow.position])
        if flow.bypassed:
            return f"the loss reaches past {name}, straight to its score"
        if node in self._sent_ahead:
            return "the loss's share went ahead" if flow.delivered else "already added at the loss"
        if flow.delivered:
            return ""
        nothing = f"{name} brings nothing" if self.is_forward else "gets nothing"
        return f"{nothing}: not selected" if flow.upstream else nothing

    def document(
        self, sequence: Sequence[Step], index: int, digits: int, evaluate: bool, most_rows: int
    ) -> Document:
        """Step `index`. With `evaluate`, each value and then the seed's gradient come first."""
        count = len(sequence)
        earlier = count + 1 if evaluate else 0
        number = f"Step {index + 1} of {earlier + count}:"
        if index < 0:
            return self._opening(count, digits, evaluate)
        if index < earlier - 1:
            node = sequence[count - 1 - index].node
            name, formula = self.names(node), formula_of(node, self.operands(node))
            value = Arithmetic(digits).evaluated(node, name, formula)
            rule = "Its operands are known, so its value is, and its local derivatives."
            return Document(f"{number} forward, {name} = {formula}", [rule, Row([value])])
        if index < earlier:
            title = f"{number} the backward pass starts at {self.names.operand(self.root)}"
            rule = "The output changes with itself at the rate 1."
            return Document(title, [rule, Row([Equation(self._derivative(self.root), answer="1")])])

        step, reached = sequence[index - earlier], set()
        node, operands, own = step.node, self.operands(step.node), self._derivative(step.node)
        upstream = tidy(self.final.get(node, 0.0), digits)
        rule = f"Upstream {own} = {upstream}. Each operand gets upstream × local."
        if self.is_forward:
            rule = f"Its tangent {own} sums each operand's tangent × local."
        elif not step.flows:
            rule = f"Upstream {own} = {upstream}. It reads only constants, so the gradient stops."
        blocks: list[Block] = [rule]
        for flow, before in zip(step.flows[:most_rows], self._before[step.index], strict=False):
            equation = self._flow(node, operands, flow, before, digits)
            # If this step has reached the target already, its sum so far is an answer.
            blocks.append(Row([equation._replace(follows=flow.target in reached)]))
            reached.add(flow.target)
        blocks += left_out(len(step.flows) - most_rows, "operand", "table() has them all")
        made = f"{self.names(node)} = {formula_of(node, operands)} = {tidy(node.data, digits)}"
        return Document(f"{number} backward, {made}" if evaluate else f"{number} {made}", blocks)

    def _flow(
        self, node: Value, operands: Sequence[str], flow: Flow, before: float | None, digits: int
    ) -> Equation:
        """upstream × local, added to the sum `before`."""
        left = self._derivative(flow.target)
        if self._last[flow.target] is not flow:
            left += " so far"
        answer, note = tidy(flow.total, digits), self.note(node, flow)
        if not flow.delivered:
            return Equation(left, answer=answer, remark=note)
        upstream = self._derivative(node.inputs[flow.position] if self.is_forward else node)
        formula = f"{upstream} × {bracketed(rule_of(node, flow.position, operands))}"
        numbers = f"{factor(flow.upstream, digits)} × {factor(flow.local, digits)}"
        if before is not None:
            formula, numbers = f"sum so far + {formula}", f"{tidy(before, digits)} + {numbers}"
        return Equation(left, formula, [numbers], answer, note)

    def _derivative(self, node: Value) -> str:
        of, by = (node, self.seed) if self.is_forward else (self.root, node)
        return f"∂{self.names.operand(of)}/∂{self.names.operand(by)}"

    def _opening(self, count: int, digits: int, evaluate: bool) -> Document:
        operations, own = counted(count, "operation"), self._derivative(self.seed)
        if evaluate:
            forward = f"First the values of {operations}, oldest first."
            return Document("Start", [f"{forward} Then the gradients, newest first."])
        start = f"Its gradient {own} is 1."
        way = f"It goes back through {operations}, newest first."
        if self.is_forward:
            start = f"Forward mode: its tangent {own} is 1, and every other input's is 0."
            way = f"It goes forward through {operations}, oldest first."
        if not count:
            way = "There is nothing to step through."
        title = f"Start: {self.names(self.seed)} = {tidy(self.seed.data, digits)}"
        return Document(title, [f"{start} {way}"])


# Keyed by the first step, which lives as long as any step of its pass does.
_passes: WeakKeyDictionary[Step, dict[Notation, Pass]] = WeakKeyDictionary()


def locate(
    subject: Step | Steps, notation: GivenNotation = "lecture"
) -> tuple[Pass, Sequence[Step], int]:
    """The pass that a step or a stepper belongs to, all its steps, and the place in them."""
    if isinstance(subject, Step):
        sequence, index = subject.sequence, subject.index
    else:
        sequence, index = subject[0].sequence if len(subject) else (), subject.position
    known = _passes.setdefault(sequence[0], {}) if sequence else {}
    if (notation := notation_named(notation)) not in known:
        known[notation] = Pass(subject, sequence, notation)
    return known[notation], sequence, index


def workings(
    subject: Step | Steps | NetworkStep | NetworkSteps,
    notation: GivenNotation = "lecture",
    digits: int | None = None,
    evaluate: bool = False,
    most_rows: int = MAX_ROWS,
) -> Callable[[int], Document]:
    """A function from a step's index, or -1 for the start, to its sentences and `Row`s.

    With `evaluate`, a graph's values are worked out before its backward pass.
    """
    if isinstance(subject, (NetworkStep, NetworkSteps)):
        return Stages(subject.schedule, notation, digits, most_rows).document
    (whole, sequence, _), figures = locate(subject, notation), checked_digits(digits)
    return lambda index: whole.document(sequence, index, figures, evaluate, most_rows)


def text(subject: Step | Steps | NetworkStep | NetworkSteps) -> str:
    """A step, or a stepper's current step, as aligned text."""
    index = subject.index if isinstance(subject, (Step, NetworkStep)) else subject.position
    return str(workings(subject)(index))


def table(stepper: Steps) -> Table:
    """A row per flow: its rule, upstream × local, and the target's gradient so far."""
    whole, rows = locate(stepper)[0], Table()
    end, brought = ("operand", "tangent") if whole.is_forward else ("target", "upstream")
    for step in stepper:
        node, operands = step.node, whole.operands(step.node)
        made = {"step": step.index + 1, "node": whole.names(node)}
        made["operation"] = formula_of(node, operands)
        for flow in step.flows:
            # A gradient is not 0 just because the loss went past it.
            upstream = flow.upstream if flow.delivered or whole.is_forward else whole.final[node]
            cells = {
                end: whole.names(node.inputs[flow.position]),
                "rule": rule_of(node, flow.position, operands),
                brought: upstream + 0.0,
                "local": flow.local + 0.0,
                "added": flow.amount + 0.0 if flow.delivered else None,
                "total": flow.total + 0.0,
                "note": whole.note(node, flow),
            }
            rows.append(made | cells)
    return rows.without_blank("note")
