"""What the cards of the graph view say."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...display import first_few
from ...engine import Value
from ...engine.op import VectorOp
from ...engine.weighted_sum import weighted_sum
from ..scene.lettering import Line, line
from ..scene.marks import ALWAYS
from ..scene.style import BACKWARD, FORWARD, MUTED, NEGATIVE
from ..text.names import Names, is_loss
from ..text.notation import Symbol
from ..text.numbers import number

UNFINISHED = "so far"  # in place of "grad", while later steps have more to add
MAX_LABEL, MAX_QUOTED = 120, 12  # characters: on its own card; in the formula of one that uses it


class Reading(NamedTuple):
    """A gradient to show on a node at the steps in `when`."""

    gradient: float
    when: range = ALWAYS
    remark: str = ""
    word: str = "grad"


@dataclass(frozen=True)
class Wording:
    """The rows of each kind of card. `used` holds the numbers that the graph was computed with."""

    names: Names
    digits: int
    used: dict[Value, float]

    def single(self, node: Value, with_operation: bool, hidden_inputs: int) -> list[Line]:
        """A node's operation, name and value."""
        value, name = self.used.get(node, node.data), self.names.of(node)
        if isinstance(name, str) and len(name) > MAX_LABEL:
            name = f"{name[:MAX_LABEL]}… ({len(name):,} characters)"
        rows = [self._operation(node)] if with_operation else []
        rows.append(line(name, " = ", line(number(value, self.digits), colour=FORWARD, bold=True)))
        if differs(value, node.data):
            rows.append(line(f"since set to {number(node.data, self.digits)}", colour=MUTED))
        if hidden_inputs:
            rows.append(line(f"inputs left out: {hidden_inputs:,}", colour=MUTED))
        return rows

    def gradient(self, reading: Reading) -> list[Line]:
        """The rows that go under `single`."""
        gradient = line(number(reading.gradient, self.digits), colour=BACKWARD, bold=True)
        remarks = [line(reading.remark, colour=NEGATIVE)] if reading.remark else []
        return [line(f"{reading.word} ", gradient, colour=BACKWARD), *remarks]

    def folded(self, group: Sequence[Value], readings: Sequence[Reading]) -> list[Line]:
        """What a box of many nodes holds: their kinds, their count and their ranges."""
        symbols = Counter(node.op.symbol if node.op else "leaves" for node in group)
        kinds = first_few([symbol for symbol, _ in symbols.most_common()], 3)
        places = [self.names.places.get(node) for node in group]
        roles = {place and (place.role, place.l, place.is_output) for place in places}
        role = roles.pop() if len(roles) == 1 else None
        labels = list(dict.fromkeys(v.label for v in group if 0 < len(v.label) <= MAX_QUOTED))
        labelled = ", ".join(labels if len(labels) < 3 else [labels[0], "…", labels[-1]])
        if not all(v.label for v in group):
            labelled = ""
        name = self.names.whole(*role) if role else labelled
        rows = [
            line(kinds, bold=True),
            line(name, ": " if name else "", f"{len(group):,} nodes"),
            line(_extent([self.used.get(node, node.data) for node in group]), colour=FORWARD),
        ]
        if len(readings) == len(group):
            rows.append(line(f"grad {_extent([r.gradient for r in readings])}", colour=BACKWARD))
        if any(reading.remark for reading in readings):
            rows.append(line("not the latest pass alone", colour=NEGATIVE))
        return rows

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
        pieces = re.split("\0(\\d+)\0", op.written([f"\0{k}\0" for k in range(len(operands))]))
        return line(*(operands[int(p)] if k % 2 else p for k, p in enumerate(pieces)), bold=True)

    def _quoted(self, operand: Value | float, bracket: bool) -> str | Symbol:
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
