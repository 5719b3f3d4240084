"""The notes and names that a forward pass leaves on the graph, from which δ and z are read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from ..engine import Value, is_list, is_number, next_serial
from ..engine.fast import UnitSum
from ..engine.vectors import operands_of
from .activations import Activation, name_of
from .members import named_modules

Method = TypeVar("Method", bound=Callable[..., Any])
Values = TypeVar("Values")
_current: ContextVar[Scope | None] = ContextVar("scope", default=None)
current_scope = _current.get  # the call of a model that is under way, if there is one
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Call:
    """One call of a Layer or Neuron: its input, and a list entry per unit.

    The nodes it made point here, with `node.origin = (call, unit, role)`; `unit` counts from 0 and
    `role` is "a" or "z". A linear unit has one node, whose role is "a". The call does not point
    back at them, so a graph has no cycles and is freed at once.
    """

    __slots__ = (
        "a", "activations", "inputs", "neurons", "numbers", "owner", "scope", "serial", "weights",
        "z",
    )  # fmt: skip

    def __init__(self, owner: Any, neurons: Iterable[Any], x: Any) -> None:
        self.owner, self.neurons = owner, tuple(neurons)
        self.inputs, self.numbers = operands_of(_one_example(x), "a unit's input")
        self.serial, self.scope = next_serial(), current_scope()
        self.weights: list[tuple[Any, Any, Any, Any]] = []  # w and b, and then their numbers
        self.activations: list[Activation] = []
        self.a: list[float] = []
        self.z: list[float] = []
        if self.scope and self.scope.calls is not None:
            self.scope.calls.append(self)

    def note(self, a: UnitSum, z: Value, activation: Activation) -> None:
        """Add the next unit."""
        unit = len(self.a)
        z.origin = self, unit, "z"
        a.origin = self, unit, "a"
        self.weights.append(a.weights)
        self.activations.append(activation)
        self.a.append(a._data)
        self.z.append(z._data)

    def note_softmax(self, outputs: list[Value]) -> list[Value]:
        """Make `outputs` the units' z."""
        for unit, z in enumerate(outputs):
            z.origin = self, unit, "z"
            self.activations[unit], self.z[unit] = "softmax", z._data
        return outputs

    def name(self, unit: int) -> str:
        """The name of a unit's activation."""
        return name_of(self.activations[unit])


class Scope:
    """The outermost call of a model, which lets a graph be told by the names of its attributes.

    Within its `with` block, each call of a layer is added to `calls`, if that is given.
    """

    def __init__(self, model: Any, calls: list[Call] | None = None) -> None:
        self.model, self.calls = model, calls
        self._spans: list[tuple[Any, int, int]] = []

    def __enter__(self) -> Scope:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        self._token = self.calls = None  # type: ignore[assignment]

    @cached_property
    def modules(self) -> dict[str, Any]:
        """The model under "", and its modules by path."""
        return named_modules(self.model)

    @cached_property
    def paths(self) -> dict[int, str]:
        """The attribute path of each module of the model, by its `id`."""
        return {id(module): path for path, module in self.modules.items()}

    @property
    def spans(self) -> list[tuple[str, int, int]]:
        """Each call of a sub-module: its path, and the serials between which its nodes lie."""
        return [(self.paths[id(m)], *ends) for m, *ends in self._spans if self.paths.get(id(m))]  # type: ignore[misc]

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy's nodes have new serials, and a class of the user's may not be one that pickles.
        return Scope, (self.model if getattr(self.model, "is_plain", False) else None,)


def scoped(call: Method) -> Method:
    """A module's `__call__`, noting which nodes it makes."""

    @wraps(call)
    def __call__(module: Any, /, *given: Any, **named: Any) -> Any:
        scope = current_scope()
        if scope is None:
            with Scope(module):
                return call(module, *given, **named)
        first = next_serial()
        result = call(module, *given, **named)
        scope._spans.append((module, first, next_serial()))
        return result

    return cast(Method, __call__)


def _one_example(x: Any) -> Any:
    if getattr(x, "ndim", 1) > 1 or (isinstance(x, list) and x and isinstance(x[0], list)):
        raise ValueError(
            "a call takes one example, as a flat list; for many, use net.predict(X), "
            "net.loss(X, T) or [net(x) for x in X]"
        )
    return x


def label(values: Values, name: str) -> Values:
    """Name a list's Values c₁, c₂, …, or one Value c, and return what was given.

    >>> [c.label for c in label([Value(1) * 2, Value(3)], "c")]
    ['c₁', 'c₂']

    A parameter or an input keeps a name that it has, and a model's call never names one.
    """
    if not isinstance(name, str):
        raise TypeError(f'write label(values, "c"): the name is text, not {type(name).__name__}')
    _name_each(values, name, ())
    return values


def _name_each(values: Any, name: str, place: tuple[int, ...]) -> None:
    if isinstance(values, Value):
        if values.op is not None or not (values.label or current_scope()):
            values.label = name + ",".join([f"{k}" for k in place]).translate(_LOWERED)
    elif is_list(values):
        for k, entry in enumerate(values, 1):
            _name_each(entry, name, (*place, k))
    elif not is_number(values):
        raise TypeError(f"label needs a Value or a list of them, not {type(values).__name__}")
