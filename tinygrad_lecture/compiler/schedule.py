"""Grouping a graph's nodes into work that can be done a whole row of units at a time."""

from collections import Counter, defaultdict
from typing import Any

from .dataflow import UNIT, Dataflow, Matrix, Quantity
from .trace.rules import TracedRule


class WorkSchedule:
    """The `groups` of a graph, in an order in which they can run.

    The nodes of a group are of one kind and do not depend on each other. What neither gives a
    result nor can fail is left out.
    """

    def __init__(self, graph: Dataflow) -> None:
        self.graph = graph
        self.readers: Counter[Quantity] = Counter(graph.results)
        needed, live = set(graph.results), []
        for node in reversed(graph.nodes):
            if node in needed or (isinstance(node.kind, TracedRule) and node.kind.can_fail):
                live.append(node)
                needed.update(node.operands)
        live.reverse()
        self.readers.update(x for node in live for x in node.operands)
        self.size = len(needed.union(live))
        self.groups = _in_groups(live)
        self.plans: dict[Any, Any] = {}  # made from it so far

    def uses_at_once(self) -> float:
        """How many uses of a layer a group has, on average."""
        sizes = [len(group) for group in self.groups if isinstance(group[0].kind, Matrix)]
        return sum(sizes) / max(1, len(sizes))


def _in_groups(nodes: list[Quantity]) -> list[list[Quantity]]:
    """Of the kinds that have nodes ready, the one whose work lies earliest on average goes next.

    The others wait, and so gather more nodes: an RNN's output layer runs once, for all its steps.
    Neubig, Goldberg and Dyer (2017) call this agenda-based batching.
    """
    depth: dict[Quantity, int] = {}
    waits: dict[Quantity, int] = {}
    followers: dict[Quantity, list[Quantity]] = defaultdict(list)
    ready: dict[Any, list[Quantity]] = defaultdict(list)
    total: Counter[Any] = Counter()
    left: Counter[Any] = Counter()
    for node in nodes:
        if node.kind is UNIT:  # it is done when its layer is
            continue
        sources = {x.operands[0] if x.kind is UNIT else x for x in node.operands} & depth.keys()
        for source in sources:
            followers[source].append(node)
        depth[node] = 1 + max(map(depth.__getitem__, sources), default=0)
        waits[node] = len(sources)
        total[node.kind] += depth[node]
        left[node.kind] += 1
        if not sources:
            ready[node.kind].append(node)

    groups = []
    age = {node: number for number, node in enumerate(depth)}
    while ready:
        kind = min(
            ready, key=lambda kind: (len(ready[kind]) < left[kind], total[kind] / left[kind])
        )
        groups.append(sorted(ready.pop(kind), key=age.__getitem__))
        left[kind] -= len(groups[-1])
        for node in groups[-1]:
            total[kind] -= depth[node]
            for follower in followers[node]:
                waits[follower] -= 1
                if not waits[follower]:
                    ready[follower.kind].append(follower)
    return groups
