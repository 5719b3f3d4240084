"""Making a large graph small: narrowing it to a part, and folding alike nodes into one box."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from ...engine import Value
from ..names import Place

MAX_NODES, MAX_EDGES = 450, 500  # a graph within both is drawn whole
MAX_BOXES, MAX_FOLDED_EDGES = 40, 120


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


def boxes(nodes: Sequence[Value], places: dict[Value, Place]) -> list[list[Value]]:
    """The nodes of each box, oldest first. `nodes` come newest first.

    A small graph has a box per node. In a large one a box holds one role in one layer of a
    network, or one operation repeated on the same kinds of input.
    """
    shown = set(nodes)
    if len(nodes) <= MAX_NODES and sum(x in shown for v in nodes for x in v.inputs) <= MAX_EDGES:
        return [[node] for node in reversed(nodes)]
    kinds = _kinds(nodes, places)
    members = defaultdict(list)
    for node in nodes:
        members[kinds[node]].append(node)
    groups = list(members.values())

    # What is left over, as of a long recurrence, goes into one box behind the newest ones.
    edges = 0
    for count, group in enumerate(groups):
        edges += len({kinds.get(x) for node in group for x in node.inputs} - {None})
        if count == MAX_BOXES or (count and edges > MAX_FOLDED_EDGES):
            groups[count:] = [[node for rest in groups[count:] for node in rest]]
            break
    return [group[::-1] for group in reversed(groups)]


def _kinds(nodes: Sequence[Value], places: dict[Value, Place]) -> dict[Value, int]:
    numbers: dict[Hashable, int] = {}
    recipes: dict[int, tuple[Any, frozenset[int]]] = {}
    kinds: dict[Value, int] = {}

    def number(signature: Hashable) -> int:
        return numbers.setdefault(signature, len(numbers))

    for node in reversed(nodes):
        if place := places.get(node):
            kinds[node] = number((place.role, place.l, place.is_output))
        elif node.op:
            sources = frozenset(kinds[x] for x in node.inputs if x in kinds)
            # A running total joins the box of the total so far.
            chains = [
                kind
                for kind in sources
                if kind in recipes
                and recipes[kind][0] == node.op.name
                and sources - {kind} <= recipes[kind][1]
            ]
            kinds[node] = min(chains) if chains else number((node.op.name, sources))
            recipes.setdefault(kinds[node], (node.op.name, sources))
    shown = set(nodes)
    for node in reversed(nodes):  # other leaves go by the operation that first used them
        for position, x in enumerate(node.inputs):
            if x in shown and x not in kinds:
                kinds[x] = number(("leaves", kinds[node], position if len(node.inputs) < 3 else 0))
    return kinds | {node: number("unused leaves") for node in nodes if node not in kinds}
