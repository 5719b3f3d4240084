"""How a Value behaves towards Python, NumPy and code written for micrograd. No calculus here."""

import operator
from collections.abc import Callable, KeysView
from typing import Any, NoReturn, Self, TypeVar

from ..advice import OWN_OPERATION
from . import operations as ops
from .copying import recipe, twin
from .floats import as_float, is_list, is_number
from .graph import NOTHING, Node, newest_first
from .op import Op
from .watching import NOBODY, StandIn, current_watcher

_MICROGRAD_SYMBOLS = {"subtract": "-", "negate": "-", "multiply": "*", "divide": "/", "power": "**"}
AnyValue = TypeVar("AnyValue", bound=Node)
Operator = Callable[[AnyValue, Any], AnyValue]
# The operation behind each method of Value, and whether the Value is its second operand.
METHODS: dict[Any, tuple[Op, bool]] = {}


def as_method(op: Op) -> Callable[[AnyValue], AnyValue]:
    """`op(a)` as a method of a."""

    def method(self: AnyValue) -> AnyValue:
        return op(self)

    method.__name__, method.__doc__ = op.name, op.__doc__
    METHODS[method] = op, False
    return method


def as_operators(op: Op) -> tuple[Operator[Any], Operator[Any]]:
    """`op(a, b)` as a method of a, and as one of b for when a is a number."""

    def usual(self: Node, other: Any) -> Any:
        return op(self, other) if isinstance(other, Node) or is_number(other) else NotImplemented

    def reflected(self: Node, other: Any) -> Any:
        return op(other, self) if isinstance(other, Node) or is_number(other) else NotImplemented

    METHODS[usual], METHODS[reflected] = (op, False), (op, True)
    return usual, reflected


def check_arguments(given: tuple[Any, ...], named: dict[str, Any]) -> None:
    """Refuse a label that is not text, and the way that micrograd makes a result."""
    label = given[1] if len(given) > 1 else named.get("label", "")
    if len(given) > 2 or type(label) is tuple or "_children" in named or "_op" in named:
        raise TypeError(
            "Value takes a number and a label. Operations record their own operands: "
            + OWN_OPERATION
        )
    if not isinstance(label, str):
        raise TypeError(f"a Value's label is text, not {type(label).__name__}")


def refuse_an_update(leaf: Node, other: object) -> Any:
    """`p -= lr * p.grad` would only give the name p to a new Value. Any other `-=` goes ahead."""
    if leaf.grad and is_number(other):
        raise TypeError(
            "-= and += make a new Value, and would leave this weight as it is. To change it, "
            "write p.data -= lr * p.grad. If you do want a new Value, write p = p - number"
        )
    return NotImplemented


def _by_data(compare: Callable[[Any, Any], bool]) -> Callable[[Node, Node | float], bool]:
    def method(self: Node, other: Any) -> Any:
        number = current_watcher().compare
        if isinstance(other, Node):
            return compare(number(self), number(other))
        return compare(number(self), float(other)) if is_number(other) else NotImplemented

    return method


class Conveniences(Node):
    """The methods of `Value` that read, reset, compare, print and copy it."""

    __slots__ = ()

    @property
    def data(self) -> float:
        """The number. Changing it does not affect nodes already made from it."""
        return self._data if (watcher := current_watcher()) is NOBODY else watcher.read(self)

    @data.setter
    def data(self, number: float) -> None:
        self._data = number if type(number) is float else as_float(number, "Value.data")

    def _hold(self, data: object) -> None:
        """Take the number that a new leaf was given."""
        if type(data) is float:
            self._data = data
        elif isinstance(data, StandIn):
            data.lend(self)
        elif is_list(data):
            raise TypeError("a Value is one real number: for several, write [Value(x) for x in xs]")
        else:
            self._data = as_float(data, "Value")

    def zero_grad(self) -> None:
        """Forget the gradients of this Value and of everything it was made from."""
        for node in newest_first(self) if self.op else (self,):
            node.grad = NOTHING
            if node.op is None:
                node._latest = None

    def detach(self) -> Self:
        """The same number, with the gradient stopped on purpose."""
        return self._record(ops.detach, [current_watcher().detach(self)])

    @property
    def latest(self) -> float | None:
        """What the latest backward pass gave, without what earlier ones did; None before any."""
        if self.op is None:
            return self._latest
        return None if self.grad is NOTHING else self.grad

    __lt__, __le__ = _by_data(operator.lt), _by_data(operator.le)
    __gt__, __ge__ = _by_data(operator.gt), _by_data(operator.ge)
    _equals = _by_data(operator.eq)
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> Any:
        """Data against a number, but identity against a Value, so that Values can be keys."""
        return self is other if isinstance(other, Node) else self._equals(other)

    def __bool__(self) -> bool:
        return current_watcher().compare(self) != 0

    def __float__(self) -> NoReturn:
        raise TypeError(
            "turning a Value into a float would cut it out of the graph: use v.data for the "
            "number, or a method such as v.exp() in place of math.exp(v)"
        )

    def __round__(self, *_: object) -> NoReturn:
        self.__float__()

    def __xor__(self, other: object) -> NoReturn:
        raise TypeError("in Python a power is written with **, not ^: write x ** 2")

    __rxor__ = __xor__

    def conjugate(self) -> Self:
        """The Value itself, as for any real number. NumPy's `var` and `std` ask for it."""
        return self

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, grad={self.grad}{label})"

    __reduce__, __copy__ = recipe, twin

    # micrograd's names, which the `draw_dot` that its learners paste relies on.
    @property
    def _prev(self) -> KeysView[Node]:
        return dict.fromkeys(x for x in self.inputs if type(x) is not float).keys()

    @property
    def _op(self) -> str:
        return _MICROGRAD_SYMBOLS.get(self.op.name, self.op.symbol) if self.op else ""
