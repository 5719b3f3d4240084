"""The backward pass for those who want to look at it. It changes no `.grad`.

Steps, the δ·z record, pictures and higher derivatives all read it through this file.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .backward import chain_rule, newest_first
from .bypass import bypassed_slopes, with_bypassed
from .fast import borrowed_backward
from .node import NOTHING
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
    if since is None:
        return borrowed_backward(root)  # what the lines below give, in half the time
    nodes = newest_first(root, since)
    grads = dict.fromkeys(nodes, NOTHING)
    grads |= with_bypassed(chain_rule(_newer(nodes, since), {root: 1.0}))
    return grads


def sweep(root: Value, since: Value | None = None) -> Iterator[tuple[Value, tuple[Flow, ...]]]:
    """Each operation under `root`, newest first, with a flow for each operand that is a Value."""
    nodes = [node for node in _newer(newest_first(root, since), since) if node.op]
    grads = chain_rule(nodes, {root: 1.0})
    totals: Gradients = {}
    for node in nodes:
        flows, upstream = [], grads.get(node, 0.0)
        for position, target, slope, bypassed in operand_slopes(node):
            delivered, local = node in grads and slope is not None, slope or 0.0
            totals[target] = totals.get(target, 0.0) + (upstream * local if delivered else 0.0)
            flows.append(
                Flow(target, upstream, local, totals[target], position, delivered, bypassed)
            )
        yield node, tuple(flows)


def local_slopes(node: Value) -> Sequence[float | None]:
    """∂node/∂input for each input, at the numbers the node saved."""
    return node.op.slopes(*node.saved) if node.op else ()


def operand_slopes(node: Value) -> Iterator[tuple[int, Value, float | None, bool]]:
    """Each operand that is a Value: its position, itself, its true slope, and if it is bypassed."""
    past, inputs = bypassed_slopes(node), node.inputs
    for position, slope in enumerate([*past, *local_slopes(node)[len(past) :]]):
        if type(inputs[position]) is not float:
            yield position, inputs[position], slope, position < len(past)


def _newer(nodes: list[Value], since: Value | None) -> list[Value]:
    return nodes if since is None else [node for node in nodes if node.serial > since.serial]
