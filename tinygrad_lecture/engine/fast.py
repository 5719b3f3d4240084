"""Quicker forms of `Value`'s operators and of its backward pass. There is no new calculus here.

`install` puts them in place of the plain ones, which give the same numbers more slowly.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from threading import RLock
from typing import Any

from .bypass import bypassed_slopes
from .conveniences import METHODS
from .node import NOTHING, Node, next_serial
from .op import Op
from .op_checks import DOMAIN_ERRORS
from .value import Value
from .weighted_sum import weighted_sum

PLAIN = {name: m for name, m in vars(Value).items() if m in METHODS or m is Value.backward}
_new = object.__new__
_one_at_a_time = RLock()  # a pass works in the nodes' own `grad`, so threads take turns


def install() -> None:
    """Replace the methods in PLAIN."""
    for name, plain in PLAIN.items():
        if plain is PLAIN["backward"]:
            quick: Any = backward
        else:
            op, reflected = METHODS[plain]
            quick = _unary(op) if len(op.partials) == 1 else _binary(op, reflected, plain)
        quick.__name__, quick.__doc__ = plain.__name__, plain.__doc__
        setattr(Value, name, quick)


class Small(Value):
    """A result of one operand or two. It is one object, where a plain result has two tuples too.

    `left` and `right` are the operands, and `x` and `y` their numbers. `right` may be None.
    """

    __slots__ = ("y",)
    left: Any = vars(Node)["inputs"]  # three slots that it would leave empty, by other names
    right: Any = vars(Node)["_latest"]
    x: float = vars(Node)["saved"]
    y: float

    @property
    def inputs(self) -> tuple[Any, ...]:
        return (self.left,) if self.right is None else (self.left, self.right)

    @inputs.setter
    def inputs(self, operands: tuple[Any, ...]) -> None:
        self.left, self.right = (*operands, None)[:2]

    @property
    def saved(self) -> tuple[float, ...]:
        return (self.x,) if self.right is None else (self.x, self.y)

    @saved.setter
    def saved(self, numbers: tuple[float, ...]) -> None:
        self.x, self.y = numbers[0], numbers[-1]


Small.__name__ = "Value"  # for Python's own error messages


def _unary(op: Op) -> Callable[[Value], Value]:
    forward = op.forward

    def method(self: Value) -> Value:
        node = _new(Small)
        node.x = x = self._data
        try:
            node._data = forward(x)
        except DOMAIN_ERRORS as error:
            raise op.failure(error, (x,)) from None
        node.op, node.left, node.right = op, self, None
        node.grad, node.serial = NOTHING, next_serial()
        node.label, node.origin = "", None
        return node

    return method


def _binary(op: Op, reflected: bool, plain: Callable[..., Any]) -> Callable[[Value, Any], Any]:
    forward = op.forward

    def method(self: Value, other: Any) -> Any:
        kind = type(other)
        if kind is Small:
            y = other._data
        elif kind is float or kind is int:
            other = y = float(other)
        elif isinstance(other, Value):
            y = other._data
        else:
            return plain(self, other)
        x = self._data
        if reflected:
            self, other, x, y = other, self, y, x
        node = _new(Small)
        try:
            node._data = forward(x, y)
        except DOMAIN_ERRORS as error:
            raise op.failure(error, (x, y)) from None
        node.op, node.left, node.right = op, self, other
        node.x, node.y = x, y
        node.grad, node.serial = NOTHING, next_serial()
        node.label, node.origin = "", None
        return node

    return method


def backward(root: Value) -> None:
    """`Value.backward`, adding up in each node's `grad` rather than in a dictionary."""
    zero = float("0")  # a new object, which marks the nodes that this pass has met
    leaves: list[Value] = []
    earlier: list[float] = []
    with _one_at_a_time:
        try:
            nodes = _start_at_zero(root, zero, leaves, earlier)
            root.grad = 1.0
            _chain_rule(nodes, zero)
        except BaseException:
            for leaf, grad in zip(leaves, earlier, strict=False):
                leaf.grad = grad
            raise
        for leaf, grad in zip(leaves, earlier, strict=True):
            leaf._latest = leaf.grad
            if grad:
                leaf.grad += grad


def _start_at_zero(root: Value, zero: float, leaves: list[Any], earlier: list[float]) -> list[Any]:
    """Set every gradient under `root` to `zero`, and list the results, newest first.

    It notes the `leaves`, and what they held `earlier`.
    """
    nodes: list[Any] = []
    waiting: list[Any] = [root]
    listed: set[Any] = set()  # units share their weights and inputs, so most need no second look
    while waiting:
        node = waiting.pop()
        if node.grad is zero:
            continue
        if type(node) is Small:
            nodes.append(node)
            if type(left := node.left) is not float:
                waiting.append(left)
            if (right := node.right) is not None and type(right) is not float:
                waiting.append(right)
        elif node.op is None:
            earlier.append(node.grad)
            leaves.append(node)
        else:
            nodes.append(node)
            if not listed.issuperset(node.inputs):
                listed.update(node.inputs)
                waiting += [x for x in node.inputs if type(x) is not float]
        node.grad = zero
    nodes.sort(key=attrgetter("serial"), reverse=True)
    return nodes


def _chain_rule(nodes: list[Any], zero: float) -> None:
    bypassing = []
    for node in nodes:
        op, upstream = node.op, node.grad
        if upstream is zero:
            continue  # nothing arrived, so nothing goes on: not even 0 × ∞
        if op is weighted_sum:
            inputs, saved = node.inputs, node.saved
            n = len(inputs) // 2
            for i in range(n):
                if type(w := inputs[i]) is not float:
                    w.grad += upstream * saved[n + i]
                if type(z := inputs[n + i]) is not float:
                    z.grad += upstream * saved[i]
            if len(inputs) % 2 and type(b := inputs[-1]) is not float:
                b.grad += upstream
        elif type(node) is not Small:
            for operand, local in zip(node.inputs, op.slopes(*node.saved)):
                if local is not None and type(operand) is not float:
                    operand.grad += upstream * local
            if op.bypass:
                bypassing.append(node)
        elif (right := node.right) is None:
            if (local := op.partials[0](node.x)) is not None:
                node.left.grad += upstream * local
        else:
            by_left, by_right = op.partials
            if type(left := node.left) is not float:
                left.grad += upstream * by_left(node.x, node.y)
            if type(right) is not float:
                right.grad += upstream * by_right(node.x, node.y)
    for node in bypassing:
        for y, local in zip(node.inputs, bypassed_slopes(node), strict=False):
            y.grad += node.grad * local
