"""A number that remembers how it was made."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import operations as ops
from .conveniences import Conveniences, as_method, as_operators, check_arguments, refuse_an_update
from .graph import NOTHING, chain_rule, newest_first, next_serial, with_bypassed
from .op import Op


class Value(Conveniences):
    """A float64 in a computation graph.

    >>> x = Value(3.0, "x")
    >>> (x * x + 1).backward()
    >>> x.grad
    6.0
    """

    __slots__ = ()

    def __init__(self, data: float, label: str = "") -> None:
        self.op, self.inputs, self.saved = None, (), ()  # no operation made it: it is a leaf
        self.grad, self.serial = 0.0, next_serial()
        self.label, self.origin, self._latest = label, None, None
        self._hold(data)

    def _record(self, op: Op, operands: Sequence[Any]) -> Value:
        """The forward pass of one operation: compute the result, and remember how."""
        saved = tuple([x._data if isinstance(x, Value) else x for x in operands])
        return make_node(op.evaluate(saved), op, tuple(operands), saved)

    def backward(self) -> None:
        """Add ∂self/∂leaf to each leaf's `.grad`. An inner node's `.grad` is replaced."""
        nodes = newest_first(self)
        grads = with_bypassed(chain_rule(nodes, {self: 1.0}))
        for node in nodes:
            if node.op is None:
                node._latest = grads.get(node, 0.0)
                node.grad += node._latest  # it adds up over passes, until zero_grad()
            else:
                node.grad = grads.get(node, 0.0)

    # a + b means add(a, b), and a.tanh() means tanh(a).
    __add__, __radd__ = as_operators(ops.add)
    __sub__, __rsub__ = as_operators(ops.subtract)
    __mul__, __rmul__ = as_operators(ops.multiply)
    __truediv__, __rtruediv__ = as_operators(ops.divide)
    __pow__, __rpow__ = as_operators(ops.power)
    __neg__, __pos__, __abs__ = map(as_method, (ops.negate, ops.identity, ops.absolute))
    relu, tanh, sigmoid = map(as_method, (ops.relu, ops.tanh, ops.sigmoid))
    softplus, gelu, silu = map(as_method, (ops.softplus, ops.gelu, ops.silu))
    leaky_relu, exp, sqrt, erf = map(as_method, (ops.leaky_relu, ops.exp, ops.sqrt, ops.erf))
    log, log1p, log2, log10 = map(as_method, (ops.log, ops.log1p, ops.log2, ops.log10))
    sin, cos, tan, sinh, cosh = map(as_method, (ops.sin, ops.cos, ops.tan, ops.sinh, ops.cosh))
    atan = arctan = as_method(ops.atan)  # NumPy asks for the second name

    def __new__(cls, *given: Any, **named: Any) -> Any:
        if cls is Value and (named or len(given) > 1):
            check_arguments(given, named)
        return object.__new__(Leaf if cls is Value else cls)


class Leaf(Value):
    """What `Value(3.0)` makes. Unlike a result, it has room for new attributes: `p.m = 0`."""

    __slots__ = ("__dict__", "__weakref__", "_unit")
    _unit: Any  # for `fast.unit_sum`
    __iadd__ = __isub__ = refuse_an_update


Leaf.__name__ = "Value"  # for Python's own error messages


def make_node(data: float, op: Op, inputs: tuple[Any, ...], saved: tuple[float, ...]) -> Value:
    """The Value for the result of an operation."""
    node = object.__new__(Value)
    node._data, node.op = data, op
    node.inputs, node.saved = inputs, saved
    node.grad, node.serial = NOTHING, next_serial()
    node.label, node.origin = "", None
    return node
