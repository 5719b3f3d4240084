"""A number that remembers how it was made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import operations as ops
from .backward import backward
from .conveniences import Manners
from .floats import as_float, is_number
from .node import NOTHING, newest_first, next_serial
from .op import DOMAIN_ERRORS, Op
from .watching import StandIn, current_watcher


def make_node(data: float, op: Op, left: Any, x: Any, right: Any = None, y: Any = None) -> Value:
    """The Value for a result: see Node for `left`, `x`, `right` and `y`."""
    node = _new(Value)
    node._data = data
    node.op = op
    node.left = left
    node.x = x
    node.right = right
    node.y = y
    node.serial = next_serial()
    node.grad = NOTHING
    node.label = ""
    node.origin = None
    return node


def _unary(op: Op) -> Callable[[Value], Value]:
    forward = op.forward

    def method(self: Value) -> Value:
        x = self._data
        try:
            return make_node(forward(x), op, self, x)
        except DOMAIN_ERRORS as error:
            raise op.failure(error, (x,)) from None

    method.__name__, method.__doc__ = op.name, op.__doc__
    return method


def _binary(op: Op, reflected: bool = False) -> Callable[[Value, Value | float], Value]:
    forward = op.forward

    def method(self: Value, other: Any) -> Any:
        if type(other) is Value:
            y = other._data
        elif type(other) is float or type(other) is int:
            other = y = float(other)
        elif isinstance(other, Value):  # these two are the same again, for the rarer types
            y = other._data
        elif is_number(other):
            other = y = float(other)
        else:
            return NotImplemented
        x = self._data
        if reflected:
            self, other, x, y = other, self, y, x
        try:
            return make_node(forward(x, y), op, self, x, other, y)
        except DOMAIN_ERRORS as error:
            raise op.failure(error, (x, y)) from None

    return method


class Value(Manners):
    """A float64 in a computation graph.

    >>> x = Value(3.0, "x")
    >>> (x * x + 1).backward()
    >>> x.grad
    6.0
    """

    __slots__ = ()

    def __new__(cls, *_: Any, **__: Any) -> Any:
        return _new(Leaf if cls is Value else cls)

    def __init__(self, data: float, label: str = "") -> None:
        if not isinstance(label, str):
            raise TypeError(f"a Value's label is text, not {type(label).__name__}")
        self.label = label
        self.serial = next_serial()
        self.grad = NOTHING
        self.left = self.x = ()
        self.op = self.right = self.y = self.origin = None
        if type(data) is float:
            self._data = data
        elif isinstance(data, StandIn):
            data.lend(self)
        else:
            self._data = as_float(data, "Value")

    def backward(self) -> None:
        """Add ∂self/∂leaf to each leaf's `.grad`. An inner node's `.grad` is replaced."""
        backward(self)

    def zero_grad(self) -> None:
        """Forget the gradients of this Value and of everything it was made from."""
        for node in newest_first(self) if self.op else (self,):
            node.grad = NOTHING
            if node.op is None:
                node.y = None  # see Value.latest

    def detach(self) -> Value:
        """The same number, with the gradient stopped on purpose."""
        return self._record(ops.detach, [current_watcher().detach(self)])

    def _record(self, op: Op, operands: Sequence[Any]) -> Value:
        inputs = tuple([x if isinstance(x, Value) else as_float(x, op.name) for x in operands])
        saved = tuple([x._data if isinstance(x, Value) else x for x in inputs])
        return make_node(op.evaluate(saved), op, inputs, saved)

    __add__, __radd__ = _binary(ops.add), _binary(ops.add, reflected=True)
    __sub__, __rsub__ = _binary(ops.subtract), _binary(ops.subtract, reflected=True)
    __mul__, __rmul__ = _binary(ops.multiply), _binary(ops.multiply, reflected=True)
    __truediv__, __rtruediv__ = _binary(ops.divide), _binary(ops.divide, reflected=True)
    __pow__, __rpow__ = _binary(ops.power), _binary(ops.power, reflected=True)
    __neg__, __pos__, __abs__ = _unary(ops.negate), _unary(ops.identity), _unary(ops.absolute)
    exp, sqrt, erf = _unary(ops.exp), _unary(ops.sqrt), _unary(ops.erf)
    log, log1p = _unary(ops.log), _unary(ops.log1p)
    log2, log10 = _unary(ops.log2), _unary(ops.log10)
    sin, cos, tan = _unary(ops.sin), _unary(ops.cos), _unary(ops.tan)
    atan = arctan = _unary(ops.atan)  # NumPy asks for the second name
    sinh, cosh, tanh = _unary(ops.sinh), _unary(ops.cosh), _unary(ops.tanh)
    sigmoid, relu, softplus = _unary(ops.sigmoid), _unary(ops.relu), _unary(ops.softplus)
    gelu, silu, leaky_relu = _unary(ops.gelu), _unary(ops.silu), _unary(ops.leaky_relu)


class Leaf(Value):
    """What `Value(3.0)` makes. Unlike a result, it has room for new attributes: `p.m = 0`."""


_new = object.__new__
