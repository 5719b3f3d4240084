"""What each node of the graph remembers."""

import itertools
from typing import Any

from .op import Op
from .op_checks import Recorder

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
