"""Losses that send their gradient past a probability, straight to the score behind it.

That keeps δ = y − t exact when y has rounded to 0 or 1. Such an operation has both y and the score
as operands. Its `slopes` are None for y, and its `bypass` gives the true slopes of those leading
operands, which are only for their `.grad` and for pictures.
"""

from collections.abc import Sequence

from .backward import AnyNode
from .node import Node


def bypassed_slopes(node: Node) -> Sequence[float]:
    """The true slopes of the leading inputs that `node` reaches past."""
    return node.op.bypass(*node.saved) if node.op and node.op.bypass else ()


def with_bypassed(grads: dict[AnyNode, float]) -> dict[AnyNode, float]:
    """`grads`, with what each probability is owed. Added after the pass, it goes no further."""
    for loss in [node for node in grads if node.op and node.op.bypass]:
        for y, local in zip(loss.inputs, bypassed_slopes(loss), strict=False):
            grads[y] = grads.get(y, 0.0) + grads[loss] * local
    return grads
