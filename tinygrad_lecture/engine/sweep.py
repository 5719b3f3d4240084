"""The passes, for those who want to look at them. Nothing here changes a `.grad`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from . import fast
from .graph import NOTHING, bypassed_slopes, chain_rule, newest_first, tangents
from .value import Value

Gradients = dict[Value, float]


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


def sweep(root: Value, since: Value | None = None) -> Iterator[tuple[Value, tuple[Flow, ...]]]:
    """Each operation under `root`, newest first, with a flow for each operand that is a Value."""
    oldest = -1 if since is None else since.serial
    nodes = [node for node in newest_first(root, since) if node.op and node.serial > oldest]
    grads = chain_rule(nodes, {root: 1.0})
    totals: Gradients = {}
    for node in nodes:
        flows, upstream = [], grads.get(node, 0.0)
        for position, target, slope, bypassed in _operand_slopes(node):
            delivered, local = node in grads and slope is not None, slope or 0.0
            totals[target] = totals.get(target, 0.0) + (upstream * local if delivered else 0.0)
            flows.append(
                Flow(target, upstream, local, totals[target], position, delivered, bypassed)
            )
        yield node, tuple(flows)


def forward_sweep(root: Value, wrt: Value) -> Iterator[tuple[Value, tuple[Flow, ...]]]:
    """Each operation under `root`, oldest first, with the flow into it from each operand.

    A flow's `target` is the operation itself, and its `upstream` is the operand's tangent.
    """
    nodes, start = newest_first(root), {wrt: 1.0}
    for node in nodes:  # a loss that reaches past `wrt` has no other way to hear from it
        for y, past in zip(node.inputs, bypassed_slopes(node), strict=False):
            if y is wrt:
                start[node] = start.get(node, 0.0) + past
    known = tangents(nodes, start)
    for node in reversed(nodes):
        if node.op is None or node is wrt:
            continue
        flows, so_far = [], 0.0
        for position, x, slope, bypassed in _operand_slopes(node):
            by_score = bypassed and x is not wrt
            delivered = x in known and slope is not None and not by_score
            incoming, local = known.get(x, 0.0), slope or 0.0
            if delivered:
                so_far += incoming * local
            flows.append(Flow(node, incoming, local, so_far, position, delivered, by_score))
        yield node, tuple(flows)


def local_slopes(node: Value) -> Sequence[float | None]:
    """∂node/∂input for each input, at the numbers the node saved."""
    return node.op.slopes(*node.saved) if node.op else ()


def _operand_slopes(node: Value) -> Iterator[tuple[int, Value, float | None, bool]]:
    """Each operand that is a Value: its position, itself, its true slope, and if it is bypassed."""
    past, inputs = bypassed_slopes(node), node.inputs
    for position, slope in enumerate([*past, *local_slopes(node)[len(past) :]]):
        if type(inputs[position]) is not float:
            yield position, inputs[position], slope, position < len(past)
