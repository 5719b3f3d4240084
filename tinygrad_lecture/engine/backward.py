"""The backward pass: the chain rule, applied to each operation from the newest to the oldest."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, TypeVar

from .node import Node

AnyNode = TypeVar("AnyNode", bound=Node)


def newest_first(root: AnyNode, since: Node | None = None) -> list[AnyNode]:
    """`root` and all it was made from, without looking behind `since` or any older node."""
    nodes, seen = [root], {root}
    for node in nodes:  # the list grows as we walk it: no recursion, so no limit on depth
        if since is not None and node.serial <= since.serial:
            continue
        if not seen.issuperset(inputs := node.inputs):
            for operand in inputs:
                if operand not in seen:
                    seen.add(operand)
                    if type(operand) is not float:
                        nodes.append(operand)
    return sorted(nodes, key=attrgetter("serial"), reverse=True)


def chain_rule(nodes: Iterable[AnyNode], start: dict[AnyNode, Any]) -> dict[AnyNode, Any]:
    """The gradient of every node that the pass reaches, from a `start` such as {loss: 1.0}.

    The nodes come newest first. So when its turn comes, a node has heard from all that use it.
    """
    grads = dict(start)
    for node in nodes:
        if node.op is None or node not in grads:
            continue  # a leaf has nobody to pass a gradient to, and this node may have none
        upstream = grads[node]
        for operand, local in zip(node.inputs, node.op.slopes(*node.saved)):
            # A constant needs no gradient, and a ReLU that is off has the slope None.
            if type(operand) is not float and local is not None:
                grads[operand] = grads.get(operand, 0.0) + upstream * local
    return grads
