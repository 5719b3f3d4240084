"""What each step of `run.steps()` says: its rule, and some of the run's equations."""

import re
from itertools import islice, product

from ...display import first_few
from ...engine import Value
from ...record import Part, Use
from ...record.stages import NetworkStep, Schedule
from .document import Block, Document, Equation, Row
from .names import is_loss
from .notation import GivenNotation
from .numbers import left_out, tidy
from .run_symbols import loss_formula, share_note
from .working import Working, entry

_TITLES = {
    "forward": "forward pass,",
    "error": "error signals,",
    "gradient": "gradients of",
    "update": "update of",
}
_UNNAMED = re.compile(r"\bv[₀-₉]+(?![₀-₉⁽])")


class Stages(Working):
    """Writes the steps of `schedule`, each with up to `most_rows` rows of equations."""

    def __init__(
        self, schedule: Schedule, notation: GivenNotation, digits: int | None, most_rows: int
    ) -> None:
        super().__init__(schedule.run, notation, digits)
        self.schedule, self.most_rows, self.lr = schedule, most_rows, schedule.lr or 0.0

    def document(self, index: int) -> Document:
        """Step `index`, where -1 is the start. The sums over units are those of example 1."""
        run, schedule, count = self.run, self.schedule, len(self.schedule.steps)
        if index < 0:
            delta, z = self.notation.error_signal, self.notation.unit_output
            stages = f"the forward pass, the error signals {delta}, the gradients {delta} × {z}"
            if schedule.lr is not None:
                stages += ", the update"
            return Document("Start", [f"{count:,} steps, a {schedule.by} at a time: {stages}."])

        step = schedule.steps[index]
        part, block, forward = step.part, step.block, step.stage == "forward"
        where = self.title(part) if part else "the parameters outside any layer"
        if isinstance(block, Use):
            where = where if run.is_chain else block.title
            blocks = (self._outputs if forward else self._error_signals)(block, step.units)
        elif block:
            labelled = [self.name(node) for node in step.nodes if node.label]
            unnamed = f"operations {block.title}" if block.kind == "operations" else block.title
            where = first_few(labelled, 4) or unnamed
            where += " (a skip)" if block.kind == "skip" else ""
            blocks = self._operations(step)
        else:
            blocks = self._weights(step, part) if part else self._other_parameters(step)

        self._introduce([row for row in blocks if isinstance(row, Row)])
        if index == schedule.start("error") - 1:
            blocks += self._losses(follows=isinstance(block, Use) or bool(step.nodes))
        if block:
            results, what = (step.units, "unit") if part else (step.nodes, "result")
            blocks += left_out(len(results) - self.most_rows, what, "stepping by unit shows each")
        if block and run.examples > 1:
            blocks.append(f"The units' numbers are for {run.row} 1 of {run.examples:,}.")
        if part and schedule.by == "unit":
            where = f"unit {step.units[0]} of {where}"
        if part and not block:
            where = f"the weights into {where}"
        title = f"Step {index + 1} of {count}: {_TITLES[step.stage]} {where}"
        return Document(title, blocks if block else [*blocks, *share_note(run)])

    def _introduce(self, rows: list[Row]) -> None:
        """Where a step first uses one of v₁, v₂, … that another step made, say what it is."""
        known = {equation.left for row in rows for equation in row}
        for row in rows:
            for k, equation in enumerate(row):
                meanings = []
                for name in _UNNAMED.findall(f"{equation.left} {equation.formula}"):
                    if name not in known and (node := self.names.unnamed.get(name)) is not None:
                        meaning = self.value(node).formula if node.op else self.number(node._data)
                        meanings.append(f"{name} = {meaning}")
                        known.add(name)
                if meanings:
                    remarks = filter(None, [equation.remark, f"where {'; '.join(meanings)}"])
                    row[k] = equation._replace(remark=", ".join(remarks))

    def _needed(self, use: Use, units: range) -> range:
        """Each output of a softmax depends on all its units, so its first step works them all."""
        needed = range(1, len(use.a) + 1) if use.softmax and units.start == 1 else units
        return needed[: self.most_rows]

    def _outputs(self, use: Use, units: range) -> list[Block]:
        n, l = self.notation, use.part.number or ""
        bias = "" if use.part.b is None else f" + {n.b(l)}"
        rule = f"{n.a(l)} = {n.w_into(l)} {n.z_into(l)}{bias}: each unit takes one row."
        if not self.run.is_chain:
            inputs = [
                self.name(x) if isinstance(x, Value) else self.number(x) for x in use.inputs[:9]
            ]
            rule += f" Here {n.z_into(l)} = ({first_few(inputs, 8)})."
        rows = [Row([self.pre_activation(use, j)]) for j in self._needed(use, units)]
        for row, j in zip(rows, units, strict=False):
            row.append(self.output(use, j))
        if use.softmax:
            rule += " Then the softmax makes the outputs add up to 1."
        return [rule, *rows]

    def _error_signals(self, use: Use, units: range) -> list[Block]:
        n, l = self.notation, use.part.number or ""
        rows = [Row(self.delta(use, j)) for j in self._needed(use, units)]
        rule = f"{n.delta(l)} = {self.partial(use, n.a(l))}"
        if len(rows[0]) == 1:  # no activation comes between a and what reads it
            return [f"The error signal is {rule}.", *rows[: len(units)]]
        if use.softmax:
            for row in rows[len(units) :]:
                row.pop()
            return [f"{rule}. Each {n.pre_activation} moves all the outputs of the softmax.", *rows]
        for j, row in zip(units, rows, strict=False):
            if row[-1].formula.endswith(row[0].left):  # the rule has said just that
                row[-1] = row[-1]._replace(formula="")
            if use.part.off[use.row, j - 1]:
                row[-1] = row[-1]._replace(remark="the unit is off")
        right = f"{n.activation}′({n.a(l, 'j')}) × {self.partial(use, n.z(l, 'j'))}"
        rule = f"{n.delta(l, 'j')} = {right}: the slope times what comes back to the output."
        if slope := self.slope_rule(use.weights.activations[units[0] - 1]):
            rule += f" Here {slope}."
        return [rule, *rows]

    def _operations(self, step: NetworkStep) -> list[Block]:
        """Operations outside any layer: their results, or the gradients of those."""
        assert step.block is not None
        if step.block.kind == "loss":
            return ["The loss says how far the output is from what is wanted."]
        nodes, here, wiring = step.nodes[: self.most_rows], set(step.nodes), self.wiring
        if step.stage == "forward":
            rule = "These operations are outside any layer."
            if step.block.kind == "skip":
                rule = "A skip adds the input to what the layers made of it."
            equations, needs = map(self.value, nodes), [node.inputs for node in nodes]
        elif nodes[0] in wiring.bypassed and not any(self.gradient(v).formula for v in nodes):
            return ["The cross-entropy hands its gradient past these, straight to the scores."]
        else:
            rule = (
                "Each result gets local slope × gradient from all that read it. A sum has slope 1."
            )
            equations = map(self.gradient, nodes)
            needs = [tuple(reader for reader, _ in wiring.readers.get(v, ())) for v in nodes]
        pairs = zip(equations, needs, strict=True)
        return [rule, *(Row([e._replace(follows=not here.isdisjoint(need))]) for e, need in pairs)]

    def _losses(self, follows: bool) -> list[Row]:
        """The loss of example 1 and, for a batch, that of all of them."""
        run, n, rows = self.run, self.notation, list[Row]()
        losses = {self.objective: run.root}
        if run.loss_name and run.examples > 1:
            losses = {n.example_loss.at(1): run.root.inputs[0], **losses}
        for name, node in losses.items():
            where = "steps(run.root) looks inside this loss"
            equation = Equation(str(name), answer=self.number(node._data), remark=where)
            if run.loss_name or is_loss(node):
                formula = loss_formula(run, n) if run.loss_name and not rows else ""
                equation = self.evaluated(node, str(name), formula)
            rows.append(Row([equation._replace(follows=follows or bool(rows))]))
        return rows

    def _weights(self, step: NetworkStep, part: Part) -> list[Block]:
        """The gradients of a part's weights, or their update."""
        run, n, l = self.run, self.notation, part.number or ""

        def write(j: int, i: int | None) -> Equation:
            if step.stage == "gradient":
                return self.weight_gradient(part, j, i)._replace(formula="")
            old, slope = entry(part.W, part.b, j, i), entry(part.grad_W, part.grad_b, j, i)
            return self.update(self.parameter(part, j, i), old, self.lr, slope)

        rule = (
            f"∂{self.objective}/∂{n.w_into(l, 'j', 'i')} = {n.delta(l, 'j')} × {n.z_into(l, 'i')}"
        )
        if not l and not all(use.alone for use in part.uses):
            rule += ", summed over the uses"
        if run.examples > 1:
            rule += f", {'summed' if run.scale == 1 else 'averaged'} over the {run.row}s"
        if part.direct_W.any():
            rule += ", plus what reaches the weight directly"
        rule += "." if part.b is None else ". A bias's input is 1."
        if step.stage == "update":
            rule = self._update_rule(n.w_into(l))

        senders = [*range(1, part.W.shape[1] + 1), *([] if part.b is None else [None])]
        across = 1 if len(part.uses) > 2 else 2  # a long sum has a row to itself
        starts = islice(product(step.units, range(0, len(senders), across)), self.most_rows)
        rows = [Row(write(j, i) for i in senders[start : start + across]) for j, start in starts]
        return [rule, *rows, *_more_parameters(len(step.units) * len(senders), rows)]

    def _other_parameters(self, step: NetworkStep) -> list[Block]:
        """The same for the parameters outside any layer."""
        shown = self.run.loose[: self.most_rows]
        if step.stage == "update":
            rule = self._update_rule("θ")
            rows = [Row([self.update(self.name(p.node), p.value, self.lr, p.grad)]) for p in shown]
        else:
            rule = "Each gets local slope × gradient from everything that reads it."
            rows = [Row([self.parameter_gradient(p.node, p.grad)]) for p in shown]
        return [rule, *rows, *_more_parameters(len(self.run.loose), rows)]

    def _update_rule(self, W: object) -> str:
        rate = f"{self.notation.step_size} = {tidy(self.lr)}"
        rule = f"The new {W} is {self.descent(W)}, with {rate}."
        return f"{rule} The network itself is not changed."


def _more_parameters(count: int, rows: list[Row]) -> list[str]:
    return left_out(count - sum(map(len, rows)), "parameter", "each follows the same rule")
