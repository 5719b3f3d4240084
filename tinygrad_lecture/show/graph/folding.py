"""Making a large graph small: narrowing it to a part, and folding alike nodes into one box."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence

from ...engine import Value
from ..text.names import Place

MAX_NODES, MAX_EDGES = 450, 500  # a graph within both is drawn whole
MAX_BOXES, MAX_FOLDED_EDGES = 32, 120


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


def boxes(nodes: Sequence[Value], places: dict[Value, Place]) -> list[list[Value]]:
    """The nodes of each box, oldest first: one each in a small graph. `nodes` come newest first."""
    return folded(nodes, places) if too_large(nodes) else [[node] for node in reversed(nodes)]


def folded(nodes: Sequence[Value], places: dict[Value, Place]) -> list[list[Value]]:
    """Boxes that each hold one role in one layer, or one operation on the same kinds of input."""
    kinds = _kinds(nodes, places)
    members = defaultdict(list)
    for node in reversed(nodes):
        members[kinds[node]].append(node)
    sources = {
        kind: sorted({kinds[x] for node in group for x in node.inputs if x in kinds} - {kind})
        for kind, group in members.items()
    }
    order = _results_first(sources, [kinds[node] for node in nodes])
    groups = [members[kind] for kind in order]

    # What is left over, as of a long recurrence, goes into one box behind the newest ones.
    edges = 0
    for count, kind in enumerate(order):
        edges += len(sources[kind])
        if count == MAX_BOXES or (count and edges > MAX_FOLDED_EDGES):
            groups[count:] = [[node for rest in groups[count:] for node in rest]]
            break
    return groups[::-1]


def _results_first(sources: dict[int, list[int]], newest: Sequence[int]) -> list[int]:
    """The kinds, each before those that feed it. A loop among them is cut at its newest kind."""
    users = Counter(source for feeding in sources.values() for source in feeding)
    order: dict[int, None] = {}
    for first in sorted(dict.fromkeys(newest), key=lambda kind: users[kind] > 0):
        ready = deque([first])
        while ready:
            if (kind := ready.popleft()) not in order:
                order[kind] = None
                users.subtract(sources[kind])
                ready += [source for source in sources[kind] if users[source] == 0]
    return list(order)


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
