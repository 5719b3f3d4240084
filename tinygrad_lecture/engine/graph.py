"""The graph that a computation leaves behind, and the chain rule along it in each direction."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from .op import Op, Recorder

AnyNode = TypeVar("AnyNode", bound="Node")
next_serial = itertools.count().__next__
NOTHING = float("0")  # the gradient of a node that nothing has reached


class Node(Recorder):
    """A number, how it was made, and a gradient."""

    __slots__ = ("_data", "_latest", "grad", "inputs", "label", "op", "origin", "saved", "serial")

    _data: float  # the number, which users know as `data`
    grad: float  # ∂loss/∂(this node)
    op: Op | None  # the operation that made it; a leaf, such as a weight, has None
    inputs: tuple[Any, ...]  # that operation's operands: other nodes, and floats for constants
    saved: tuple[float, ...]  # their numbers at that moment
    serial: int  # nodes are numbered as they are made, so each is newer than its inputs

    # These three are only for pictures and explanations.
    label: str
    origin: Any  # which unit of a network computed it
    _latest: float | None  # what the latest backward pass added to a leaf


def newest_first(root: AnyNode, since: Node | None = None) -> list[AnyNode]:
    """`root` and all it was made from, without looking behind `since` or any older node."""
    nodes, seen = [root], {root}
    for node in nodes:  # the list grows as we walk it: no recursion, so no limit on depth
        if since is not None and node.serial <= since.serial:
            continue
        for operand in node.inputs:
            if type(operand) is not float and operand not in seen:  # a float is a constant
                seen.add(operand)
                nodes.append(operand)
    return sorted(nodes, key=attrgetter("serial"), reverse=True)


def local_slopes(node: Node) -> Sequence[float | None]:
    """∂node/∂input for each of its inputs, at the numbers that it saved."""
    return node.op.slopes(*node.saved) if node.op else ()


def chain_rule(
    nodes: Iterable[AnyNode], start: dict[AnyNode, Any], slopes: Callable[..., Any] = local_slopes
) -> dict[AnyNode, Any]:
    """The backward pass: the gradient of each node it reaches, from a `start` like {loss: 1.0}.

    The nodes come newest first. So when its turn comes, a node has heard from all that use it.
    """
    grads = dict(start)
    for node in nodes:
        if node.op is None or node not in grads:
            continue  # a leaf has nobody to pass a gradient to, and this node may have none
        upstream = grads[node]
        for operand, local in zip(node.inputs, slopes(node)):
            # A constant needs no gradient, and a ReLU that is off has the slope None.
            if type(operand) is not float and local is not None:
                grads[operand] = grads.get(operand, 0.0) + upstream * local
    return grads


def tangents(nodes: Sequence[AnyNode], start: dict[AnyNode, Any]) -> dict[AnyNode, Any]:
    """Forward mode: the same slopes, multiplied from the other end, from a `start` like {x: 1.0}.

    A node's tangent is its derivative along one direction of the inputs.
    """
    known = dict(start)
    for node in reversed(nodes):
        if node.op is None or known.keys().isdisjoint(inputs := node.inputs):
            continue
        for operand, local in zip(inputs, node.op.slopes(*node.saved)):
            if operand in known and local is not None:
                term = local * known[operand]
                known[node] = known[node] + term if node in known else term
    return known


def bypassed_slopes(node: Node) -> Sequence[float]:
    """The true slopes of the probabilities y that a loss reaches past. They are its first inputs.

    A cross-entropy sends its gradient straight to the score behind y, which keeps δ = y − t exact
    when y has rounded to 0 or 1. So its `slopes` are None for y, and these are only for show.
    """
    return node.op.bypass(*node.saved) if node.op and node.op.bypass else ()


def with_bypassed(grads: dict[AnyNode, float]) -> dict[AnyNode, float]:
    """`grads`, with what each such y is owed. It is added after the pass, so it goes no further."""
    for loss in list(grads):
        for y, local in zip(loss.inputs, bypassed_slopes(loss), strict=False):
            grads[y] = grads.get(y, 0.0) + grads[loss] * local
    return grads
