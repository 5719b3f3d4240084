"""The backward pass: the chain rule, applied to each operation from the newest to the oldest."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from threading import RLock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .value import Value

# The zero a gradient starts from. Any sum makes a new float, so `is NOTHING` tells a node that
# received nothing from one that received 0.0, which an infinite slope would turn into nan.
NOTHING = float("0")
_one_at_a_time = RLock()  # a pass keeps its notes on the nodes, so threads take turns


def backward(root: Value) -> None:
    """Add ∂root/∂leaf to each leaf's `.grad`, and replace each inner node's."""
    with _one_at_a_time:
        nodes = newest_first(root)
        _propagate(nodes)
        for node in nodes:
            gradient = node.latest = node._sum
            node.grad = gradient if node.op else (node.grad or 0.0) + gradient


def gradients(root: Value, since: Value | None = None) -> dict[Value, float]:
    """∂root/∂node for every node under `root`, newest first. No `.grad` is touched.

    The pass stops at `since`.
    """
    with _one_at_a_time:
        nodes = newest_first(root, since)
        interrupted = [node._sum for node in nodes]  # a user's rule may call grad() mid-pass
        try:
            _propagate(nodes, since)
            return {node: node._sum for node in nodes}
        finally:
            for node, partial_sum in zip(nodes, interrupted, strict=True):
                node._sum = partial_sum


def newest_first(root: Value, since: Value | None = None) -> list[Value]:
    """`root` and all it was made from. A node is newer than its inputs, so it comes before them.

    The walk does not look behind `since`, or behind any older node.
    """
    nodes, this_walk = [root], object()
    with _one_at_a_time:
        for node in nodes:  # the list grows as we walk it: no recursion, so no depth limit
            if since is None or node.serial > since.serial:
                for operand in node.inputs:
                    if type(operand) is not float and operand._seen_by is not this_walk:
                        operand._seen_by = this_walk
                        nodes.append(operand)
    nodes.sort(key=_serial, reverse=True)
    return nodes


def _propagate(nodes: list[Value], since: Value | None = None) -> None:
    """Each node hands upstream × local to its operands, which add it to their `_sum`."""
    for node in nodes:
        node._sum = NOTHING
    nodes[0]._sum = 1.0
    shortcuts = []
    for node in nodes:
        if since is not None and node.serial <= since.serial:
            break
        op, upstream = node.op, node._sum  # complete, since all the node's users came before it
        if op is None or upstream is NOTHING:
            continue
        if not op.builtin:
            for operand, local in zip(node.inputs, op.slopes(*node.saved)):  # noqa: B905
                if local is not None and type(operand) is not float:
                    operand._sum += upstream * local
            if op.bypass:
                shortcuts.append((node, upstream))
        # The same again for one input and for two, spelt out because that is much faster.
        elif len(op.partials) == 1:
            if (local := op.partials[0](node.saved[0])) is not None:
                node.inputs[0]._sum += upstream * local
        else:
            (left, right), (x, y), (by_left, by_right) = node.inputs, node.saved, op.partials
            if type(left) is not float and (local := by_left(x, y)) is not None:
                left._sum += upstream * local
            if type(right) is not float and (local := by_right(x, y)) is not None:
                right._sum += upstream * local
    # A loss that reached past y to its score still owes y a gradient. It is paid last, so that it
    # is not passed on a second time.
    for node, upstream in shortcuts:
        for operand, local in bypassed(node):
            operand._sum += upstream * local


def local_slopes(node: Value) -> Sequence[float | None]:
    """∂node/∂input for each input, at the numbers the node saved."""
    return node.op.slopes(*node.saved) if node.op else ()


def bypassed(node: Value) -> list[tuple[Value, float]]:
    """The inputs that `node` reaches past, each with its true slope. See `VectorOp`."""
    if node.op is None or node.op.bypass is None:
        return []
    return list(zip(node.inputs, node.op.bypass(*node.saved), strict=False))


_serial = attrgetter("serial")
