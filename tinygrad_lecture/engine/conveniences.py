"""How a Value behaves towards Python, NumPy and code written for micrograd. No calculus here."""

from __future__ import annotations

import operator
from collections.abc import Callable, KeysView
from typing import Any, NoReturn, Self

from .copying import recipe, twin
from .floats import as_float, is_number
from .node import NOTHING, Node
from .watching import NOBODY, current_watcher

_MICROGRAD_SYMBOLS = {"subtract": "-", "negate": "-", "multiply": "*", "divide": "/", "power": "**"}


def _by_data(compare: Callable[[Any, Any], bool]) -> Callable[[Node, Node | float], bool]:
    def method(self: Node, other: Any) -> Any:
        number = current_watcher().compare
        if isinstance(other, Node):
            return compare(number(self), number(other))
        return compare(number(self), float(other)) if is_number(other) else NotImplemented

    return method


def _no_backward(*_: object) -> NoReturn:
    raise AttributeError(
        "a Value has no _backward: go through the pass with steps(loss).step(), and define an "
        "operation of your own with Op"
    )


class Manners(Node):
    """The part of `Value` that reads, compares, prints and copies it."""

    __slots__ = ()

    @property
    def data(self) -> float:
        """The number. Changing it does not affect nodes already made from it."""
        return self._data if (watcher := current_watcher()) is NOBODY else watcher.read(self)

    @data.setter
    def data(self, number: float) -> None:
        self._data = number if type(number) is float else as_float(number, "Value.data")

    @property
    def latest(self) -> float | None:
        """What the latest backward pass gave, without what earlier ones did; None before any."""
        if self.op is None:
            return self.y  # type: ignore[no-any-return]  # a leaf has no other use for the slot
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

    _backward = property(_no_backward, _no_backward)
