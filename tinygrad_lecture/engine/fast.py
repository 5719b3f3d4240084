"""Quicker forms of `Value`'s operators, of a unit's sum and of the backward pass.

There is no new calculus here. `install` puts the quick methods in place of the plain ones, which
give the same numbers more slowly.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter, mul
from threading import RLock
from typing import Any

from .conveniences import METHODS
from .graph import NOTHING, Node, bypassed_slopes, next_serial
from .op import DOMAIN_ERRORS, Op
from .operations import add, multiply
from .value import Leaf, Value
from .weighted_sum import local_slopes_of, weighted_sum

Gradients = dict[Value, float]
PLAIN = {name: m for name, m in vars(Value).items() if m in METHODS or m is Value.backward}
_new = object.__new__
one_at_a_time = RLock()  # a pass works in the nodes' own `grad`, so threads take turns


def install() -> None:
    """Replace the methods in PLAIN."""
    for name, plain in PLAIN.items():
        if plain is PLAIN["backward"]:
            quick: Any = backward
        else:
            op, reflected = METHODS[plain]
            quick = _unary(op) if len(op.partials) == 1 else _binary(op, reflected, plain)
        quick.__name__, quick.__qualname__, quick.__doc__ = name, f"Value.{name}", plain.__doc__
        setattr(Value, name, quick)
        setattr(Datum, name, plain)


class Datum(Value):
    """A number of the data, which a model usually gets as a float. Work on data alone gives data.

    It keeps the plain methods, since the quick ones do not come through `_record`.
    """

    __slots__ = ()

    def _record(self, op: Op, operands: Sequence[Any]) -> Any:
        result = super()._record(op, operands)
        if all(type(x) in (float, type(self)) for x in operands):
            result.__class__ = type(self)
        return result


# A quick node keeps its operands in its own way, in three slots that it has no other use for.
_SPARE = [vars(Node)[slot] for slot in ("inputs", "saved", "_latest")]


class Small(Value):
    """A result of one operand or two. It is one object, where a plain result has two tuples too.

    `left` and `right` are the operands, and `x` and `y` their numbers. `right` may be None.
    """

    __slots__ = ("y",)
    left, right, x = _SPARE
    y: float
    _copied_as = Value

    @property
    def inputs(self) -> tuple[Any, ...]:  # type: ignore[override]
        return (self.left,) if self.right is None else (self.left, self.right)

    @property
    def saved(self) -> tuple[float, ...]:  # type: ignore[override]
        return (self.x,) if self.right is None else (self.x, self.y)


class UnitSum(Value):
    """A unit's weighted sum. It shares `z` and `z_numbers` with the other units of its layer.

    `weights` holds w and b as Values, and then as numbers. Without a bias, both are None.
    """

    __slots__ = ()
    weights, z, z_numbers = _SPARE
    _copied_as = Value

    @property
    def inputs(self) -> tuple[Any, ...]:  # type: ignore[override]
        w, b, _, _ = self.weights
        return (*w, *self.z) if b is None else (*w, *self.z, b)

    @property
    def saved(self) -> tuple[float, ...]:  # type: ignore[override]
        _, _, w, b = self.weights
        return (*w, *self.z_numbers) if b is None else (*w, *self.z_numbers, b)


Small.__name__ = UnitSum.__name__ = "Value"  # for Python's own error messages


def unit_sum(
    w: Sequence[Value], z: tuple[Any, ...], b: Value | None, z_numbers: tuple[float, ...]
) -> UnitSum:
    """`weighted_sum(*w, *z, b)`, for a unit whose layer has already read the numbers of z."""
    if len(w) != len(z):
        raise ValueError(f"this unit takes {len(w)} input(s) but was given {len(z)}")
    try:
        numbers, bias = [weight._data for weight in w], None if b is None else b._data
    except AttributeError:
        raise TypeError("a weight or bias is a Value: to set one, assign to .data") from None
    node = _new(UnitSum)
    node._data, node.op = sum(map(mul, numbers, z_numbers), 0.0) + (bias or 0.0), weighted_sum
    weights = tuple(w), b, numbers, bias
    if type(first := w[0]) is Leaf:
        # Until a weight changes, all calls share one copy. The garbage collector has less to visit.
        last: Any = getattr(first, "_unit", None)
        first._unit = weights = last if last == weights else weights
    node.weights, node.z, node.z_numbers = weights, z, z_numbers
    node.grad, node.serial = NOTHING, next_serial()
    node.label, node.origin = "", None
    return node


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
    with one_at_a_time:
        for leaf, grad in run_pass(root)[0].items():
            leaf._latest = leaf.grad
            if grad:
                leaf.grad += grad


def gradients(root: Value, since: Value | None = None) -> Gradients:
    """∂root/∂node for every node under `root`, newest first. The pass stops at `since`.

    A node that received nothing has the object NOTHING, and one that received 0 another 0.0.
    """
    with one_at_a_time:  # the quick pass works in `grad`, so that is put back afterwards
        earlier, zero = run_pass(root, -1 if since is None else since.serial)
        nodes = sorted(earlier, key=attrgetter("serial"), reverse=True)
        grads = {node: NOTHING if node.grad is zero else node.grad for node in nodes}
        put_back(earlier)
    return grads


def run_pass(root: Value, since: int | None = None) -> tuple[dict[Value, float], float]:
    """Fill each `grad` under `root`. Return what the leaves had before, and this pass's zero.

    With the serial `since`, it stops at nodes that old, and returns what every node had before.
    """
    zero = float("0")  # a new object, which marks the nodes that this pass has met
    earlier: dict[Value, float] = {}
    try:
        _chain_rule(root, _start_at_zero(root, zero, earlier, since), zero)
    except BaseException:
        put_back(earlier)
        raise
    return earlier, zero


def put_back(earlier: dict[Value, float]) -> None:
    """Give the nodes the gradients that they had before a pass."""
    for node, grad in earlier.items():
        node.grad = grad


def _start_at_zero(root: Value, zero: float, earlier: dict[Value, float], since: Any) -> list[Any]:
    """Set every gradient under `root` to `zero`, and list the results, newest first."""
    nodes: list[Any] = []
    waiting: list[Any] = [root]
    met: dict[Value, tuple[Value, ...]] = {}  # a unit's weights come again with each example,
    z = None  # and a layer's z with each unit
    while waiting:
        node = waiting.pop()
        if node.grad is zero:
            continue
        if since is not None:
            earlier[node] = node.grad
            if node.serial <= since:
                node.grad = zero
                continue
        if type(node) is Small:
            nodes.append(node)
            if type(left := node.left) is not float:
                waiting.append(left)
            if (right := node.right) is not None and type(right) is not float:
                waiting.append(right)
        elif type(node) is UnitSum:
            nodes.append(node)
            w, b, _, _ = node.weights
            if b is not None and b.grad is not zero:
                waiting.append(b)
            if met.get(w[0]) != w:
                met[w[0]] = w
                waiting += w
            if node.z is not z:
                z = node.z
                waiting += [x for x in z if type(x) is not float]
        elif node.op is None:
            earlier[node] = node.grad
        else:
            nodes.append(node)
            waiting += [x for x in node.inputs if type(x) is not float and x.grad is not zero]
        node.grad = zero
    nodes.sort(key=attrgetter("serial"), reverse=True)
    return nodes


def _chain_rule(root: Value, nodes: list[Any], zero: float) -> None:
    root.grad = 1.0
    bypassing = []
    for node in nodes:
        op, upstream = node.op, node.grad
        if upstream is zero:
            continue  # nothing arrived, so nothing goes on: not even 0 × ∞
        if type(node) is Small:
            left, right = node.left, node.right
            if op is add:  # most nodes are one of these two, whose rules take longer to call
                for_left = for_right = 1.0
            elif op is multiply:
                for_left, for_right = node.y, node.x
            elif right is None:
                if (local := op.partials[0](node.x)) is not None:
                    left.grad += upstream * local
                continue
            else:
                by_left, by_right = op.partials
                for_left = type(left) is not float and by_left(node.x, node.y)
                for_right = type(right) is not float and by_right(node.x, node.y)
            if type(left) is not float:
                left.grad += upstream * for_left
            if type(right) is not float:
                right.grad += upstream * for_right
        elif type(node) is UnitSum:
            weights, b, w_numbers, _ = node.weights
            for_w, for_z, for_b = local_slopes_of(w_numbers, node.z_numbers)
            for w, w_slope, z, z_slope in zip(weights, for_w, node.z, for_z):
                w.grad += upstream * w_slope
                if type(z) is not float:
                    z.grad += upstream * z_slope
            if b is not None:
                b.grad += upstream * for_b
        else:
            for operand, local in zip(node.inputs, op.slopes(*node.saved)):
                if local is not None and type(operand) is not float:
                    operand.grad += upstream * local
            if op.bypass:
                bypassing.append(node)
    for node in bypassing:
        for y, local in zip(node.inputs, bypassed_slopes(node), strict=False):
            y.grad += node.grad * local
