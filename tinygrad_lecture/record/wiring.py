"""How the uses are joined: who reads each node, and whether the layers form a chain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

from ..engine import Value
from ..engine.graph import bypassed_slopes, local_slopes
from ..engine.sweep import Gradients
from .blocks import Blocks, Moment, uses_in
from .uses import Seat, Use, readings


@dataclass(eq=False)
class Wiring:
    """The graph under some losses. What follows from it is worked out when it is first needed."""

    timeline: Sequence[Moment]
    signal: Gradients  # the gradient of the losses' sum for each node, so δ for each a
    outputs: Sequence[Value]  # the model's
    leaves: Mapping[Value, str]  # each parameter's owner, and "" for an input
    losses: frozenset[Value]  # each example's, if that is a built-in one

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def uses(self) -> list[Use]:
        """Every call of a layer, oldest first."""
        return uses_in(self.timeline)

    @cached_property
    def readers(self) -> dict[Value, list[tuple[Use | Value, int]]]:
        """The uses and operations that read each node, and which of their inputs it is."""
        readers = defaultdict(list)
        for made, *_ in self.timeline:
            for reader, position, node in readings(made):
                readers[node].append((reader, position))
        return dict(readers)

    @cached_property
    def senders(self) -> dict[Value, tuple[Use, int]]:
        """For each unit's output, its use and its place there."""
        return {z: (use, j) for use in self.uses for j, z in enumerate(use.z) if z is not None}

    @cached_property
    def slopes(self) -> Callable[[Value], Sequence[float | None]]:
        """An operation's local slopes. A long sum is asked once for each of its operands."""
        return cache(local_slopes)

    @cached_property
    def bypassed(self) -> set[Value]:
        """The probabilities that a loss reached past, to the scores behind them."""
        operations = [made for made, *_ in self.timeline if isinstance(made, Value)]
        return {y for node in operations for y in node.inputs[: len(bypassed_slopes(node))]}

    @cached_property
    def blocks(self) -> Blocks:
        """The uses, and the groups of other operations between them."""
        return Blocks(self.timeline, self.outputs, self.leaves)

    def moments_of(self, example: int, nodes: Iterable[Value]) -> list[Moment]:
        """An example's part of the timeline, with whatever else made one of `nodes`."""
        places = self._places
        found = {*places.get(example, ()), *(k for node in nodes for k in places.get(node, ()))}
        return [self.timeline[k] for k in sorted(found)]

    @cached_property
    def _places(self) -> dict[object, list[int]]:
        places: dict[object, list[int]] = defaultdict(list)
        for k, (made, example, _) in enumerate(self.timeline):
            for key in (example, *(made.nodes if isinstance(made, Use) else [made])):
                places[key].append(k)
        return places


def chain_of(uses: Iterable[tuple[str, Sequence[Seat]]]) -> list[str]:
    """The layers' names in order, given each call's layer and units. Empty if it is no chain.

    In a chain, each layer's whole input is the output of the one before, in the same order.
    """
    calls = defaultdict(list)
    for name, seats in uses:
        calls[name].append(seats)
    if len(set(map(len, calls.values()))) != 1:
        return []
    passes = zip(*calls.values(), strict=True)  # the k-th call of every layer, for each k
    is_joined = all(_feeds(*pair) for one_pass in passes for pair in pairwise(one_pass))
    return list(calls) if is_joined else []


def _feeds(senders: Sequence[Seat], receivers: Sequence[Seat]) -> bool:
    inputs = receivers[0][0].inputs
    return [isinstance(x, Value) and x.origin and x.origin[:2] for x in inputs] == list(senders)
