"""The passes, for those who want to look at them. Nothing here changes a `.grad`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from . import fast
from .graph import NOTHING, bypassed_slopes, chain_rule, local_slopes, newest_first, tangents
from .value import Value

Gradients = dict[Value, float]
Sweep = Iterator[tuple[Value, tuple["Flow", ...]]]


class Flow(NamedTuple):
    """What one operation hands to one of its operands: upstream × local, added to a total."""

    target: Value
    upstream: float
    local: float
    total: float  # the target's gradient so far, this flow included
    position: int  # which operand
    delivered: bool  # False on a branch not taken: nothing is added, not even 0 × inf
    bypassed: bool  # the loss went straight to this target's score, so this part goes no further

    @property
    def amount(self) -> float:
        """What was added to the target's gradient."""
        return self.upstream * self.local if self.delivered else 0.0


def gradients(root: Value, since: Value | None = None) -> Gradients:
    """∂root/∂node for every node under `root`, newest first. The pass stops at `since`.

    A node that received nothing has the object NOTHING, and one that received 0 another 0.0.
    """
    with fast.one_at_a_time:  # the quick pass works in `grad`, so that is put back afterwards
        earlier, zero = fast.run_pass(root, -1 if since is None else since.serial)
        nodes = sorted(earlier, key=attrgetter("serial"), reverse=True)
        grads = {node: NOTHING if node.grad is zero else node.grad for node in nodes}
        fast.put_back(earlier)
    return grads


def sweep(root: Value, since: Value | None = None) -> Sweep:
    """Each operation under `root`, newest first, with a flow for each operand that is a Value."""
    oldest = -1 if since is None else since.serial
    nodes = [node for node in newest_first(root, since) if node.op and node.serial > oldest]
    return _flows(nodes, chain_rule(nodes, {root: 1.0}), None)


def forward_sweep(root: Value, wrt: Value) -> Sweep:
    """Each operation under `root`, oldest first, with the flow into it from each operand.

    A flow's `target` is the operation itself, and its `upstream` is the operand's tangent.
    """
    nodes, start = newest_first(root), {wrt: 1.0}
    for node in nodes:  # a loss that reaches past `wrt` has no other way to hear from it
        for y, past in zip(node.inputs, bypassed_slopes(node), strict=False):
            if y is wrt:
                start[node] = start.get(node, 0.0) + past
    operations = [node for node in reversed(nodes) if node.op and node is not wrt]
    return _flows(operations, tangents(nodes, start), wrt)


def _flows(nodes: Sequence[Value], known: Gradients, wrt: Value | None) -> Sweep:
    """The terms of a pass that found `known`: a backward one, or a forward one from `wrt`."""
    totals: Gradients = {}
    for node in nodes:
        flows, past = [], bypassed_slopes(node)
        slopes = [*past, *local_slopes(node)[len(past) :]]
        for position, (x, slope) in enumerate(zip(node.inputs, slopes, strict=True)):
            if type(x) is float:
                continue
            source, target = (node, x) if wrt is None else (x, node)
            bypassed = position < len(past) and x is not wrt
            comes_by_score = bypassed and wrt is not None
            delivered = source in known and slope is not None and not comes_by_score
            upstream, local = known.get(source, 0.0), slope or 0.0
            total = totals.get(target, 0.0) + (upstream * local if delivered else 0.0)
            totals[target] = total
            flows.append(Flow(target, upstream, local, total, position, delivered, bypassed))
        yield node, tuple(flows)
