"""What the cards of the graph view say."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ...display import first_few
from ...engine import Value
from ...engine.op import VectorOp
from ...engine.weighted_sum import weighted_sum
from ..scene.lettering import Line, line, shortened
from ..scene.marks import END
from ..scene.style import BACKWARD, FORWARD, MUTED, NEGATIVE
from ..text.names import Names, is_loss
from ..text.numbers import number
from .diagram import Fact

MAX_LABEL, MAX_QUOTED = 120, 12  # characters: on its own card; in the formula of one that uses it


@dataclass(frozen=True)
class Findings:
    """What a pass finds, and at which step. Whatever has no step here is known from the start."""

    sums: Mapping[Value, Sequence[tuple[int, float]]]  # the steps that change a gradient, to what
    evaluated: Mapping[Value, int] = field(default_factory=dict)  # a node's value
    differentiated: Mapping[Value, int] = field(default_factory=dict)  # its local derivatives
    passed: Mapping[Value, int] = field(default_factory=dict)  # what it hands on
    remarks: Mapping[Value, str] = field(default_factory=dict)  # on a gradient
    word: str = "grad"


@dataclass(frozen=True)
class Wording:
    """The rows of each kind of card. `used` holds the numbers that the graph was computed with."""

    names: Names
    digits: int
    used: dict[Value, float]
    found: Findings

    def single(self, node: Value, with_operation: bool, hidden_inputs: int) -> list[Fact]:
        """A node's operation, name, value and gradient."""
        value, name = self.used.get(node, node.data), self.names.of(node)
        if isinstance(name, str) and len(name) > MAX_LABEL:
            name = f"{name[:MAX_LABEL]}… ({len(name):,} characters)"
        rows = [Fact(self._operation(node))] if with_operation else []
        known = range(self.found.evaluated.get(node, -1), END)
        rows.append(Fact(line(name, " = "), self._number(value, FORWARD), known))
        if differs(value, node.data):
            rows.append(Fact(line(f"since set to {number(node.data, self.digits)}", colour=MUTED)))
        if hidden_inputs:
            rows.append(Fact(line(f"inputs left out: {hidden_inputs:,}", colour=MUTED)))
        for (step, x), (until, _) in pairwise([*self.found.sums.get(node, ()), (END, 0.0)]):
            word = self.found.word if until == END else "so far"
            gradient = line(f"{word} ", self._number(x, BACKWARD), colour=BACKWARD)
            rows.append(Fact((), gradient, range(step, until)))
        if node in self.found.remarks:
            rows.append(Fact(line(self.found.remarks[node], colour=NEGATIVE)))
        return rows

    def folded(self, group: Sequence[Value]) -> list[Fact]:
        """What a box of many nodes holds: their kinds, their count and their ranges."""
        symbols = Counter(node.op.symbol if node.op else "leaves" for node in group)
        kinds = first_few([symbol for symbol, _ in symbols.most_common()], 3)
        places = [self.names.places.get(node) for node in group]
        roles = {place and (place.role, place.l, place.is_output) for place in places}
        role = roles.pop() if len(roles) == 1 else None
        labels = list(dict.fromkeys(shortened(v.label, MAX_QUOTED) for v in group))
        name = self.names.whole(*role) if role else first_few(labels, 2) if all(labels) else ""
        found = self.found
        values = _extent([self.used.get(node, node.data) for node in group])
        known = range(max(found.evaluated.get(node, -1) for node in group), END)
        rows = [
            Fact(line(kinds, bold=True)),
            Fact(line(name, ": " if name else "", f"{len(group):,} nodes")),
            Fact((), line(values, colour=FORWARD), known),
        ]
        # In a stepper, the range would give later steps away.
        if not found.passed and all(node in found.sums for node in group):
            gradients = _extent([found.sums[node][-1][1] for node in group])
            rows.append(Fact(line(f"grad {gradients}", colour=BACKWARD)))
        if any(node in found.remarks for node in group):
            rows.append(Fact(line("not the latest pass alone", colour=NEGATIVE)))
        return rows

    def _number(self, x: float, colour: str) -> Line:
        return line(number(x, self.digits), colour=colour, bold=True)

    def _operation(self, node: Value) -> Line:
        """The operation, with its constants."""
        op, notation = node.op, self.names.notation
        assert op is not None
        constants = [number(x, self.digits) for x in node.inputs if type(x) is float]
        listed = ", ".join(constants if len(constants) <= 4 else [*constants[:3], "…"])
        if op is weighted_sum and node.origin:
            _, inputs, bias = weighted_sum.parts(node.inputs)
            z = f"({listed})" if len(constants) == len(inputs) else notation.unit_output
            fixed = f", with {listed}" if 0 < len(constants) < len(inputs) else ""
            return line(f"w · {z}", "" if bias is None else " + b", fixed, bold=True)
        if is_loss(node):
            symbol = op.symbol.replace("y − t", f"{notation.prediction} − {notation.target}")
            return line(symbol, f", {notation.target} = {listed}" if listed else "", bold=True)
        if isinstance(op, VectorOp) or (node.origin and not constants):
            return line(op.symbol, f" with {listed}" if listed else "", bold=True)
        operands = [self._quoted(x, op.builtin and len(node.inputs) > 1) for x in node.inputs]
        return line(op.written(operands), bold=True)

    def _quoted(self, operand: Value | float, bracket: bool) -> str:
        if not isinstance(operand, Value):
            return number(operand, self.digits, bracket)
        return "…" if len(operand.label) > MAX_QUOTED else self.names.operand(operand)


def differs(x: float, y: float) -> bool:
    """Like `x != y`, but nan is the same as nan."""
    return x != y and not (math.isnan(x) and math.isnan(y))


def _extent(numbers: list[float]) -> str:
    real = [x for x in numbers if not math.isnan(x)]
    ends = dict.fromkeys(number(end(real), 3) for end in (min, max) if real)
    return ", ".join(filter(None, [" to ".join(ends), "nan" if len(real) < len(numbers) else ""]))
