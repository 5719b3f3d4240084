"""The cards of the graph view: which nodes get one, which share one, and what each says."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...display import first_few
from ...engine import Value, VectorOp
from ...engine.weighted_sum import weighted_sum
from ..scene.lettering import line, shortened
from ..scene.marks import END, Progress
from ..style import BACKWARD, FORWARD, MUTED, NEGATIVE
from ..text.names import Names, Place, is_loss
from ..text.numbers import number
from .diagram import Fact

MAX_NODES, MAX_EDGES = 450, 500  # a graph within both is drawn whole
MAX_BOXES = 32
MAX_LABEL, MAX_QUOTED = 120, 12  # characters: on its own card; in the formula of one that uses it


def operands(node: Value) -> list[Value]:
    """The inputs that are not constants."""
    return [x for x in node.inputs if type(x) is not float]


def narrowed(nodes: Sequence[Value], centres: Iterable[Value], depth: int) -> list[Value]:
    """The nodes up to `depth` operations before or after one of `centres`."""
    users = defaultdict(list)
    for node in nodes:
        for operand in operands(node):
            users[operand].append(node)
    kept = set()
    for neighbours in (operands, users.__getitem__):
        ring = set(centres)
        reached = set(ring)
        for _ in range(min(depth, len(nodes))):
            ring = {other for node in ring for other in neighbours(node)} - reached
            reached |= ring
        kept |= reached
    return [node for node in nodes if node in kept]


def too_large(nodes: Sequence[Value]) -> bool:
    """Whether a card for each node would be too many."""
    shown = set(nodes)
    return len(nodes) > MAX_NODES or sum(x in shown for v in nodes for x in v.inputs) > MAX_EDGES


def folded(nodes: Sequence[Value], places: dict[Value, Place]) -> list[list[Value]]:
    """Boxes that each hold one role in one layer, or one operation on the same kinds of input.

    They come in the order of the forward pass. `nodes` come newest first.
    """
    kinds, members = _kinds(nodes, places), defaultdict(list)
    away = dict.fromkeys(nodes, 0)  # how many boxes lie on a node's longest way to a result
    for node in nodes:
        members[kinds[node]].append(node)
        for x in node.inputs:
            if x in away:
                away[x] = max(away[x], away[node] + (kinds[x] != kinds[node]))
    groups = sorted(members.values(), key=lambda group: max(map(away.__getitem__, group)))
    # What is left over, as of a long recurrence, goes into one box behind the newest ones.
    rest = [node for group in groups[MAX_BOXES:] for node in group]
    return [group[::-1] for group in reversed([*groups[:MAX_BOXES], rest]) if group]


def _kinds(nodes: Sequence[Value], places: dict[Value, Place]) -> dict[Value, int]:
    numbers: dict[Hashable, int] = {}
    kinds: dict[Value, int] = {}

    def number(signature: Hashable) -> int:
        return numbers.setdefault(signature, len(numbers))

    for node in reversed(nodes):
        if place := places.get(node):
            kinds[node] = number((place.role, place.l, place.is_output))
        elif node.op:
            sources = frozenset(kinds[x] for x in node.inputs if x in kinds)
            # A running total joins the box of the total so far.
            chain = [
                x for x in operands(node) if x.op is node.op and x in kinds and x not in places
            ]
            kinds[node] = kinds[chain[0]] if chain else number((node.op.name, sources))
    shown = set(nodes)
    for node in reversed(nodes):  # other leaves go by the operation that first used them
        for position, x in enumerate(node.inputs):
            if x in shown and x not in kinds:
                kinds[x] = number(("leaves", kinds[node], position if len(node.inputs) < 3 else 0))
    return kinds | {node: number("unused leaves") for node in nodes if node not in kinds}


@dataclass(frozen=True)
class Wording:
    """The rows of each kind of card."""

    names: Names
    digits: int
    sums: Mapping[Value, Sequence[tuple[int, float]]]  # the steps that change a gradient, to what
    progress: Progress  # of "forward" values, local "slopes", and the "error" that is passed on
    word: str = "grad"
    held: bool = False  # whether the gradients are the nodes' own `.grad`

    def single(self, node: Value, value: float, hidden_inputs: int) -> list[Fact]:
        """A node's operation, name, gradient and the `value` that the graph was computed with."""
        name, digits = self.names.of(node), self.digits
        name = shortened(name, MAX_LABEL) if isinstance(name, str) else name
        rows = [Fact(line(self._operation(node), bold=True))] if node.op else []
        shown = line(number(value, digits), colour=FORWARD, bold=True)
        rows.append(Fact(line(name, " = "), shown, self.progress.when("forward", node)))
        if _differs(value, node.data):
            rows.append(Fact(line(f"since set to {number(node.data, digits)}", colour=MUTED)))
        if hidden_inputs:
            rows.append(Fact(line(f"inputs left out: {hidden_inputs:,}", colour=MUTED)))
        for (step, x), (until, _) in pairwise([*self.sums.get(node, ()), (END, 0.0)]):
            word = line(self.word if until == END else "so far", " ", colour=BACKWARD)
            gradient = line(word, number(x, digits), colour=BACKWARD, bold=True)
            rows.append(Fact((), gradient, range(step, until)))
        for latest in self._latest([node]):
            rows.append(Fact(line(f"latest pass: {number(latest, digits)}", colour=NEGATIVE)))
        return rows

    def folded(self, group: Sequence[Value], values: Sequence[float]) -> list[Fact]:
        """What a box of many nodes holds: their kinds, their count and their ranges."""
        symbols = Counter(node.op.symbol if node.op else "leaves" for node in group)
        places = (self.names.places.get(node) for node in group)
        role, *others = {place and (place.role, place.l, place.is_output) for place in places}
        labels = list(dict.fromkeys(shortened(node.label, MAX_QUOTED) for node in group))
        labelled = first_few(labels, 2) if all(labels) else ""
        name = self.names.whole(*role) if role and not others else labelled
        rows = [
            Fact(line(first_few([symbol for symbol, _ in symbols.most_common()], 3), bold=True)),
            Fact(line(name, ": " if name else "", f"{len(group):,} nodes")),
            Fact((), line(_extent(values), colour=FORWARD), self.progress.when("forward", *group)),
        ]
        # In a stepper, the range would give later steps away.
        if not self.progress and all(node in self.sums for node in group):
            gradients = _extent([self.sums[node][-1][1] for node in group])
            rows.append(Fact(line(f"grad {gradients}", colour=BACKWARD)))
        if self._latest(group):
            rows.append(Fact(line("not the latest pass alone", colour=NEGATIVE)))
        return rows

    def _latest(self, group: Sequence[Value]) -> list[float]:
        """What the latest pass gave to each node whose `.grad` holds something else."""
        pairs = ((node.latest, node.grad or 0.0) for node in group if self.held)
        return [latest for latest, grad in pairs if latest is not None and _differs(latest, grad)]

    def _operation(self, node: Value) -> str:
        """The operation, with its constants."""
        op, notation = node.op, self.names.notation
        assert op is not None
        constants = [number(x, self.digits) for x in node.inputs if type(x) is float]
        listed = first_few(constants, 4)
        if op is weighted_sum and node.origin:
            _, inputs, bias = weighted_sum.parts(node.inputs)
            z = f"({listed})" if len(constants) == len(inputs) else notation.unit_output
            fixed = f", with {listed}" if 0 < len(constants) < len(inputs) else ""
            return f"w · {z}{fixed}" if bias is None else f"w · {z} + b{fixed}"
        if is_loss(node):
            symbol = op.symbol.replace("y − t", f"{notation.prediction} − {notation.target}")
            return f"{symbol}, {notation.target} = {listed}" if listed else symbol
        if isinstance(op, VectorOp) or (node.origin and not constants):
            return f"{op.symbol} with {listed}" if listed else op.symbol
        return op.written([self._quoted(x, len(node.inputs) > 1) for x in node.inputs])

    def _quoted(self, operand: Value | float, bracket: bool) -> str:
        if not isinstance(operand, Value):
            return number(operand, self.digits, bracket)
        return "…" if len(operand.label) > MAX_QUOTED else self.names.operand(operand)


def _differs(x: float, y: float) -> bool:
    """Like `x != y`, but nan is the same as nan."""
    return x != y and not (math.isnan(x) and math.isnan(y))


def _extent(numbers: Sequence[float]) -> str:
    real = [x for x in numbers if not math.isnan(x)]
    ends = dict.fromkeys(number(end(real), 3) for end in (min, max) if real)
    return ", ".join(filter(None, [" to ".join(ends), "nan" if len(real) < len(numbers) else ""]))
