"""How the uses are joined: who reads each node, whether they form a chain, and each δ's terms.

The graph's structure decides all of it. No two numbers are ever compared.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from itertools import pairwise
from operator import mul
from typing import Any, NamedTuple

from ..engine import Gradients, Value, gradients
from ..engine.graph import NOTHING, bypassed_slopes, local_slopes
from ..engine.vectors import dot
from .blocks import Blocks, Moment, uses_in
from .uses import Array, Block, Seat, Use, frozen, readings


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


class Term(NamedTuple):
    """What one reader of a node hands back to it: Σ slope × upstream.

    A layer has a product for each unit, Σₖ wₖ,ᵢ δₖ. Any other operation has one.
    """

    reader: Use | Value
    position: int  # of the node among the reader's inputs
    slopes: list[float]
    upstream: list[float]

    @property
    def amount(self) -> float:
        """Its value."""
        return float(sum(map(mul, self.slopes, self.upstream)))


def terms_into(wiring: Wiring, node: Value | None) -> list[Term]:
    """The terms of the gradient that `node` passes on. Every explanation and picture reads this."""
    terms, signal = [], wiring.signal
    for reader, position in wiring.readers.get(node, ()):  # type: ignore[arg-type]
        if isinstance(reader, Use):
            deltas = [signal.get(a, 0.0) for a in reader.a]
            terms.append(Term(reader, position, reader.weights.W[:, position].tolist(), deltas))
        elif _passes_on(wiring, reader):
            slope = wiring.slopes(reader)[position]
            if slope is not None or node not in wiring.bypassed:
                terms.append(Term(reader, position, [slope or 0.0], [passed_on(wiring, reader)]))
    return terms


def _passes_on(wiring: Wiring, node: Value) -> bool:
    if node in wiring.bypassed:
        return bool(terms_into(wiring, node))
    return wiring.signal.get(node, NOTHING) is not NOTHING


def passed_on(wiring: Wiring, node: Value | None) -> float:
    """A node's gradient, without what a loss sent past it, straight to its score."""
    if node in wiring.bypassed:
        return float(sum(term.amount for term in terms_into(wiring, node)))
    return 0.0 if node is None else wiring.signal.get(node, 0.0)


def block_of(wiring: Wiring, term: Term) -> Block:
    """The block that a term comes from."""
    return term.reader if isinstance(term.reader, Use) else wiring.blocks.of[term.reader]


def from_the_loss(wiring: Wiring, term: Term) -> bool:
    """Whether a term comes from the loss itself, and not from the model."""
    return term.reader in wiring.losses or block_of(wiring, term).kind == "loss"


def rule_of(wiring: Wiring, use: Use) -> str:
    """What holds for all the units of a use.

    "target": δ = y − t. "slope": δ = σ′(a) ∂ℓ/∂z. "softmax": the chain rule through all its
    outputs. "mixed": none of these, as something reads a and not only z.
    """
    at_a = [wiring.readers.get(a, ()) for a in use.a]
    at_z = [wiring.readers.get(z, ()) for z in use.z]
    readers = {reader for some in at_a + at_z for reader, _ in some}
    if len(readers) == 1 and readers <= wiring.losses and all(len(some) == 1 for some in at_a):
        (loss,) = readers
        assert isinstance(loss, Value) and loss.op is not None
        linear = set(use.weights.activations) == {"linear"}
        if loss.op.name == "squared_error" if linear else loss.op.bypass:
            return "target"
    if any(some and a is not z for some, a, z in zip(at_a, use.a, use.z, strict=True)):
        return "mixed"
    return "slope" if not use.softmax else "softmax" if len(use.a) > 1 else "mixed"


def target_of(wiring: Wiring, use: Use, j: int) -> float:
    """The t of a unit whose rule is "target"."""
    loss, position = wiring.readers[use.z[j]][0]
    return float(loss.op.parts(loss.saved)[1][position])  # type: ignore[union-attr]


def through_time(wiring: Wiring, uses: Sequence[Use]) -> list[tuple[Use, Array]]:
    """What the δ of the last of `uses` becomes in each one that it reaches, newest first."""
    last, signal = uses[-1], wiring.signal
    seeds = {a: signal[a] for a in last.a if signal.get(a)}
    starts = [a for a in uses[0].a if a is not None]
    if len(uses) < 2 or not seeds or not starts:
        return []
    # The gradient of Σ δⱼ aⱼ is δ at the last use, and nothing else joins it on the way back.
    reached = gradients(dot(seeds.values(), list(seeds)), since=min(starts, key=lambda a: a.serial))
    on_the_way = [use for use in reversed(uses) if any(a in reached for a in use.a)]
    return [(use, frozen([reached.get(a, 0.0) for a in use.a])) for use in on_the_way]


def paths(wiring: Wiring, use: Use, j: int) -> Iterator[list[float]]:
    """The local slopes on each path from the loss back to a of unit j. The products add up to δ."""
    path: list[float] = []
    stack: list[tuple[Use | Value | None, int, int, list[float]]] = [(use, j, 0, [])]
    while stack:
        at, j, depth, factors = stack.pop()
        path[depth:] = factors
        if at is None:
            yield path[::-1]
            continue
        node, slope = (at.z[j], [at.slope(j)]) if isinstance(at, Use) else (at, [])
        terms = terms_into(wiring, node)
        if isinstance(at, Use) and rule_of(wiring, at) != "slope":
            terms = []  # its δ is not a slope times a sum, so the path starts with it
        if all(from_the_loss(wiring, term) for term in terms):
            here = wiring.signal.get(at.a[j], 0.0) if isinstance(at, Use) else passed_on(wiring, at)
            stack.append((None, 0, len(path), [here]))
            continue
        for term in reversed(terms):
            if from_the_loss(wiring, term):
                stack.append((None, 0, len(path), [*slope, term.amount]))
                continue
            for k, local in reversed(list(enumerate(term.slopes))):
                stack.append((term.reader, k, len(path), [*slope, local]))
