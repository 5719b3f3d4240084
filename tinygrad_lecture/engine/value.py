"""A number that remembers how it was made."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import operations as ops
from .backward import backward, newest_first
from .op import DOMAIN_ERRORS, Op, Recorder, as_float, is_number

next_serial = itertools.count().__next__


def make_node(data: float, op: Op, inputs: tuple[Any, ...], saved: tuple[float, ...]) -> Value:
    """The Value for a result. It skips `Value.__init__`, whose checks a result does not need."""
    node = _new(Value)
    node._data = data
    node.op = op
    node.inputs = inputs
    node.saved = saved
    node.serial = next_serial()
    node.grad = 0.0
    node.label = ""
    node.latest = node.origin = node._sum = node._seen_by = None
    return node


def _unary(op: Op) -> Callable[[Value], Value]:
    forward = op.forward

    def method(self: Value) -> Value:
        x = self._data
        try:
            return make_node(forward(x), op, (self,), (x,))
        except DOMAIN_ERRORS as error:
            raise op.failure(error, (x,)) from None

    method.__name__, method.__doc__ = op.name, op.__doc__
    return method


def _binary(op: Op, reflected: bool = False) -> Callable[[Value, Value | float], Value]:
    forward = op.forward

    def method(self: Value, other: Any) -> Any:
        if type(other) is float:
            y = other
        elif type(other) is not int and isinstance(other, Value):
            y = other._data
        elif type(other) is int or is_number(other):
            other = y = float(other)
        else:
            return NotImplemented
        x = self._data
        if reflected:
            self, other, x, y = other, self, y, x
        try:
            return make_node(forward(x, y), op, (self, other), (x, y))
        except DOMAIN_ERRORS as error:
            raise op.failure(error, (x, y)) from None

    return method


def _by_data(compare: Callable[[Any, Any], bool]) -> Callable[[Value, Value | float], bool]:
    def method(self: Value, other: Any) -> Any:
        if isinstance(other, Value):
            return compare(self.data, other.data)
        return compare(self.data, float(other)) if is_number(other) else NotImplemented

    return method


class Value(Recorder):
    """A float64 in a computation graph.

    >>> x = Value(3.0, "x")
    >>> (x * x + 1).backward()
    >>> x.grad
    6.0
    """

    __slots__ = (
        "_data", "_seen_by", "_sum", "grad", "inputs", "label", "latest", "op", "origin", "saved",
        "serial",
    )  # fmt: skip

    def __init__(self, data: float, label: str = "") -> None:
        if not isinstance(label, str):
            raise TypeError(f"a Value's label is text, not {type(label).__name__}")
        self._data = data if type(data) is float else as_float(data, "Value")
        self.label = label
        self.grad = 0.0
        self.latest: float | None = None  # what the latest pass gave; None before the first
        self.op: Op | None = None  # None for a leaf
        self.inputs: tuple[Any, ...] = ()  # Values, and floats for constants
        self.saved: tuple[float, ...] = ()  # the inputs' numbers when this node was made
        self.serial = next_serial()
        self.origin: Any = None  # a network notes here which unit computed this node
        self._sum: Any = None  # this and the next are the backward pass's working notes
        self._seen_by: object = None

    @property
    def data(self) -> float:
        """The number. Changing it does not affect nodes already made from it."""
        return self._data

    @data.setter
    def data(self, number: float) -> None:
        self._data = number if type(number) is float else as_float(number, "Value.data")

    def backward(self) -> None:
        """Add ∂self/∂leaf to each leaf's `.grad`. An inner node's `.grad` is replaced."""
        backward(self)

    def zero_grad(self) -> None:
        """Forget the gradients of this Value and of everything it was made from."""
        for node in newest_first(self) if self.inputs else (self,):
            node.grad, node.latest = 0.0, None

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
    exp, log, sqrt = _unary(ops.exp), _unary(ops.log), _unary(ops.sqrt)
    sin, cos, tanh = _unary(ops.sin), _unary(ops.cos), _unary(ops.tanh)
    sigmoid, relu, softplus = _unary(ops.sigmoid), _unary(ops.relu), _unary(ops.softplus)

    __lt__, __le__ = _by_data(operator.lt), _by_data(operator.le)
    __gt__, __ge__ = _by_data(operator.gt), _by_data(operator.ge)
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        """Data against a number, but identity against a Value, so that Values can be keys."""
        if isinstance(other, Value):
            return self is other
        return self.data == float(other) if is_number(other) else NotImplemented

    def conjugate(self) -> Value:
        """The Value itself, as for any real number. NumPy's `var` and `std` ask for it."""
        return self

    def __bool__(self) -> bool:
        return self.data != 0

    def __float__(self) -> NoReturn:
        raise TypeError(
            "turning a Value into a float would cut it out of the graph: use v.data for the "
            "number, or a method such as v.exp() in place of math.exp(v)"
        )

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self.data}, grad={self.grad}{label})"

    def __reduce__(self) -> tuple[Any, ...]:
        from .copying import recipe

        return recipe(self)


_new = object.__new__
