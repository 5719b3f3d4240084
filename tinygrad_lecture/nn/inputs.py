"""The inputs that `backprop` gives a model: Values, for `grad_x`, that also serve as floats."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from numbers import Real
from typing import Any

import numpy as np

from ..engine import Value
from ..engine.fast import Datum
from .calling import output_of
from .module import Module
from .nested import mapped

_running: ContextVar[InputRecorder | None] = ContextVar("recorder", default=None)


class InputRecorder:
    """Calls a model on Values, and keeps them."""

    def __init__(self) -> None:
        self.examples: list[Any] = []  # each one's Values, nested as the model took them
        self.left_the_graph = False  # whether some gradient of the inputs is therefore unknown

    def __call__(self, model: Module, x: Any) -> Any:
        self.examples.append(mapped(lambda v: v if isinstance(v, Value) else Input(v), x))
        token = _running.set(self)
        try:
            return output_of(model, mapped(lambda v: v, self.examples[-1]))  # in lists of its own
        except (TypeError, AttributeError) as error:
            error.add_note(
                "In backprop the inputs are Values. If a function needs true floats, give it "
                "float(x) or np.array(x, dtype=float)."
            )
            raise
        finally:
            _running.reset(token)


def _as_a_float(method: Callable[..., Any]) -> Any:
    return lambda self, *operands: method(float(self), *operands)


class Input(Datum):
    """A number of the data, or one worked out from the data alone.

    Other methods give a model floats, so `math.sin(x)`, `int(x)` and `x == y` work here too.
    Equal inputs are equal only while the model runs. To the backward pass they are different nodes.
    """

    __slots__ = ()

    def __float__(self) -> float:  # type: ignore[override]
        if recorder := _running.get():
            recorder.left_the_graph = True
        return self._data

    data = property(__float__)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance(x, float)` asks this, and must send the model the way it goes in predict."""
        return float if _running.get() else Input

    def __getattr__(self, name: str) -> Any:
        """For an object, np.radians(x) calls x.radians(). Those that a Value lacks use floats."""
        if not isinstance(function := vars(np).get(name), np.ufunc):
            raise AttributeError(f"an input has no attribute {name!r}")
        return lambda *others: function(float(self), *map(float, others))

    def __eq__(self, other: Any) -> Any:
        if isinstance(other, Input) and _running.get():
            return self._data == other._data
        return super().__eq__(other)

    def __hash__(self) -> int:
        return hash(self._data) if _running.get() else super().__hash__()

    def __repr__(self) -> str:
        return repr(self._data)

    def __format__(self, spec: str) -> str:
        return format(self._data, spec)

    __int__, __round__ = _as_a_float(int), _as_a_float(round)
    __mod__, __floordiv__ = _as_a_float(float.__mod__), _as_a_float(float.__floordiv__)


Real.register(Input)
