"""The backward pass: the chain rule, applied to each operation from the newest to the oldest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .value import Value

# The zero a gradient starts from. Any sum makes a new float, so `is NOTHING` tells a node that
# received nothing from one that received 0.0, which an infinite slope would turn into nan.
NOTHING = float("0")


def newest_first(root: Value, since: Value | None = None) -> list[Value]:
    """`root` and all it was made from. A node is newer than its inputs, so it comes before them.

    The walk does not look behind `since`, or behind any older node.
    """
    nodes, seen = [root], {root}
    for node in nodes:  # the list grows as we walk it: no recursion, so no depth limit
        if since is not None and node.serial <= since.serial:
            continue
        for operand in node.inputs:
            if type(operand) is not float and operand not in seen:
                seen.add(operand)
                nodes.append(operand)
    nodes.sort(key=_serial, reverse=True)
    return nodes


def gradients(
    root: Value, slopes: Callable[[Value], Sequence[Any]] | None = None, since: Value | None = None
) -> dict[Value, Any]:
    """∂root/∂node for every node under `root`, newest first. No `.grad` is touched.

    The pass stops at `since`. `slopes` replaces `local_slopes`: giving it Values is how higher
    derivatives are made.
    """
    grads: dict[Value, Any] = dict.fromkeys(newest_first(root, since), NOTHING)
    grads[root] = 1.0
    shortcuts = []
    for node, upstream in grads.items():  # all users of a node came before it: its sum is complete
        if since is not None and node.serial <= since.serial:
            break
        op = node.op
        if op is None or upstream is NOTHING:
            continue
        if op.builtin and slopes is None:  # the common case: the loop below, without the list
            index = 0
            for operand in node.inputs:
                if type(operand) is not float:
                    local = op.partials[index](*node.saved)
                    if local is not None:
                        grads[operand] += upstream * local
                index += 1  # noqa: SIM113 (enumerate costs a tenth of the pass)
            continue
        for operand, local in zip(node.inputs, (slopes or local_slopes)(node), strict=True):
            if local is not None and type(operand) is not float:
                grads[operand] += upstream * local
        if getattr(op, "bypass", None):
            shortcuts.append((node, upstream))
    # A loss that reached past y to its score still owes y a gradient. It is paid last, so that it
    # is not passed on a second time.
    for node, upstream in shortcuts:
        for operand, local in bypassed(node):
            grads[operand] += upstream * local
    return grads


def local_slopes(node: Value) -> Sequence[float | None]:
    """∂node/∂input for each input, at the numbers the node saved."""
    return node.op.slopes(*node.saved) if node.op else ()


def bypassed(node: Value) -> list[tuple[Value, float]]:
    """The inputs that `node` reaches past, each with its true slope. See `VectorOp`."""
    bypass = getattr(node.op, "bypass", None)
    return list(zip(node.inputs, bypass(*node.saved), strict=False)) if bypass else []


_serial = attrgetter("serial")
