"""Which terms make up a δ. The graph's structure decides it; no two numbers are ever compared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import mul
from typing import NamedTuple

from ..engine import Value
from ..engine.graph import NOTHING
from ..engine.sweep import gradients
from ..engine.vectors import dot
from .uses import Array, Block, Use, frozen
from .wiring import Wiring

Reader = Use | Value
KINDS = ("time", "layer", "skip", "operations", "loss")  # "time": a later use of the same layer


class Term(NamedTuple):
    """What one block hands back to a node: Σ slope × upstream.

    From a layer that is Σₖ wₖ,ᵢ δₖ. From other operations it has a product for each reader.
    """

    kind: str  # one of KINDS
    block: Block
    readers: list[tuple[Reader, int]]  # each with the position of the node among its inputs
    slopes: list[float]
    upstream: list[float]
    steps: int  # for "time", how many uses later

    @property
    def amount(self) -> float:
        """Its value."""
        return float(sum(map(mul, self.slopes, self.upstream)))


class Terms(NamedTuple):
    """δ = `by_z` taken back through the activation, plus `by_a`, which went past it."""

    rule: str  # see rule_of
    by_z: list[Term]
    by_a: list[Term]
    arriving: float  # the sum of `by_z`


def terms_of(wiring: Wiring, use: Use, j: int) -> Terms:
    """The terms of the δ of unit j, counted from 0. Every explanation and picture reads this."""
    a, z = use.a[j], use.z[j]
    by_a = [] if a is z else terms_into(wiring, a, use)
    return Terms(rule_of(wiring, use), terms_into(wiring, z, use), by_a, passed_on(wiring, z))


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


def terms_into(wiring: Wiring, node: Value | None, use: Use | None = None) -> list[Term]:
    """The gradient that `node` passes on, split by the block it came from, as `use` sees them."""
    terms: dict[Block, Term] = {}
    for reader, position, slopes, upstream in flows_into(wiring, node):
        block = reader if isinstance(reader, Use) else wiring.blocks.of[reader]
        kind = block.kind if block.kind in ("skip", "loss") else "operations"
        steps = 0
        if isinstance(reader, Use):
            steps = reader.row - use.row if use and reader.name == use.name else 0
            kind = "time" if steps else "layer"
        term = terms.setdefault(block, Term(kind, block, [], [], [], steps))
        term.readers.append((reader, position))
        term.slopes.extend(slopes)
        term.upstream.extend(upstream)
    return sorted(terms.values(), key=lambda term: KINDS.index(term.kind))


def flows_into(
    wiring: Wiring, node: Value | None
) -> Iterator[tuple[Reader, int, Sequence[float], Sequence[float]]]:
    """Each reader of `node`, with its position, local slopes and upstream gradients."""
    signal = wiring.signal
    for reader, position in wiring.readers.get(node, ()):  # type: ignore[arg-type]
        if isinstance(reader, Use):
            deltas = [signal.get(a, 0.0) for a in reader.a]
            yield reader, position, reader.weights.W[:, position].tolist(), deltas
        elif _passes_on(wiring, reader):
            slope = wiring.slopes(reader)[position]
            if slope is not None or node not in wiring.bypassed:
                yield reader, position, [slope or 0.0], [passed_on(wiring, reader)]


def _passes_on(wiring: Wiring, node: Value) -> bool:
    if node in wiring.bypassed:
        return any(flows_into(wiring, node))
    return wiring.signal.get(node, NOTHING) is not NOTHING


def passed_on(wiring: Wiring, node: Value | None) -> float:
    """A node's gradient, without what a loss sent past it, straight to its score."""
    if node is None:
        return 0.0
    if node not in wiring.bypassed:
        return wiring.signal.get(node, 0.0)
    return float(sum(sum(map(mul, *flow[2:])) for flow in flows_into(wiring, node)))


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
    stack: list[tuple[Reader | None, int, int, list[float]]] = [(use, j, 0, [])]
    while stack:
        at, j, depth, factors = stack.pop()
        path[depth:] = factors
        if at is None:
            yield path[::-1]
            continue
        if isinstance(at, Use):
            rule, terms, _, _ = terms_of(wiring, at, j)
            here, slope = wiring.signal.get(at.a[j], 0.0), [at.slope(j)]
            terms = terms if rule == "slope" else []
        else:
            terms, here, slope = terms_into(wiring, at), passed_on(wiring, at), []
        if {term.kind for term in terms} <= {"loss"}:
            stack.append((None, 0, len(path), [here]))
            continue
        for term in reversed(terms):
            if term.kind == "loss":
                stack.append((None, 0, len(path), [*slope, term.amount]))
                continue
            width = len(term.slopes) // len(term.readers)  # a layer has a slope for each unit
            for k, local in reversed(list(enumerate(term.slopes))):
                stack.append((term.readers[k // width][0], k % width, len(path), [*slope, local]))
