"""Making a large graph small: narrowing it to a part, and folding alike nodes into one box."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from ...engine import Value
from ..text.names import Place

MAX_NODES, MAX_EDGES = 450, 500  # a graph within both is drawn whole
MAX_BOXES = 32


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
