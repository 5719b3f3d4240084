"""Calling any model: the inputs that it gets, what to say if a call fails, and `predict`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from contextvars import ContextVar
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from ..engine import Value, is_number, next_serial
from ..engine.fast import Datum
from .calls import Scope, current_scope
from .columns import in_order, kept_columns
from .examples import Table, finite, read_table, row_name, with_width
from .layers import Embedding, Layer, Neuron
from .members import named_modules
from .module import Module, evaluating
from .nested import Shape, as_numbers, has_entries, mapped, shaped
from .structure import blueprint, layers_of, parts_of, units_of
from .weights import is_as_drawn

Caller = Callable[[Module, Any], Any]  # from a model and an example to the model's output
_SLICING = "A model gets its data as lists: for im[0:3, 0:3], first write im = np.array(im)"
_INDEXING = "A model gets its data as floats: for values[k], write take(values, k)"
_AS_ONE = "If X is just one example, pass [X] and [T]."
_AS_SEVERAL = "If each number is an example, pass [[x] for x in X], and use x[0] in the model."
_running: ContextVar[InputRecorder | None] = ContextVar("recorder", default=None)
# Predicting is compiled where that pays. Work is counted in parameters visited.
WORK_PER_EXAMPLE, WORK_PER_NODE, EXAMPLES_PER_TRACE, WORTH_TRACING = 40, 4, 8, 30_000


def output_of(model: Module, x: Any) -> Any:
    """The model's output for one example, as Values even where max(a, 0) gave a number."""
    return _as_values(model(x))


def output_for(model: Module, inputs: Table, row: int, call: Caller = output_of) -> Any:
    """The same for one of `inputs`. An error in the model's code says what it was given."""
    try:
        return call(model, inputs[row])
    except (TypeError, ValueError, IndexError, AttributeError) as error:  # as from a wrong shape
        if str(error).startswith("list indices must be integers"):
            error.args = (f"{error}. {_SLICING if str(error).endswith('tuple') else _INDEXING}",)
        elif not getattr(model, "is_plain", False):
            error.add_note(f"The model was given {row_name(row, 'X')}: {inputs[row]!r:.60}.")
            if row == 0 and (inputs.batched or inputs.is_flat):
                error.add_note(_AS_ONE if inputs.batched else _AS_SEVERAL)
        raise


def first_output(
    model: Module, inputs: Table, row: int = 0, call: Caller = output_of, in_fit: bool = False
) -> Any:
    """The same for a first call, which refuses a new layer whose weights could not learn.

    One that the model keeps is refused only `in_fit`, which has chosen its parameters by then.
    """
    start, outer = next_serial(), current_scope()
    with nullcontext(outer) if outer and outer.calls is not None else Scope(model, []) as scope:
        y = output_for(model, inputs, row, call)
        for made in scope.calls or ():
            unit = made.neurons[0]
            is_new = unit.w[0].serial > start and is_as_drawn(unit)
            if is_new and (in_fit or id(made.owner) not in scope.paths):
                raise ValueError(
                    f"{type(model).__name__} makes a {made.owner!r} while it is called, so its "
                    "weights would not learn: make it in __init__ and keep it in an attribute. If "
                    "the model keeps it already, call the model once before fit"
                )
    return y


def inputs_for(model: Module, X: Any, T: Any = None) -> Table:
    """`X` divided into examples.

    Each number of a flat `X` is an example, unless `T` lacks a target for each, or the model's
    first layer takes just that many inputs.
    """
    inputs = read_table(X, "X")
    if getattr(model, "is_plain", False):
        return with_width(inputs, _first_width(model))
    if not inputs.is_flat:
        return inputs
    lacks_targets = T is not None and not (has_entries(T) and len(T) == len(inputs))
    return inputs.as_one() if lacks_targets or 1 < len(inputs) == _first_width(model) else inputs


def _first_width(model: Module) -> int:
    """How many numbers the model's first layer takes. A model without layers takes one."""
    first = layers_of(model)[0]
    if not isinstance(first, (Layer, Neuron)):
        first = next(iter(parts_of(named_modules(model)).values()), None)
    return 1 if first is None or isinstance(model, Embedding) else len(units_of(first)[0].w)


def _as_values(y: Any) -> Any:
    """Unlike `mapped`, it leaves a tuple, a dict or an array as it is, for the user's own loss."""
    if isinstance(y, Value):
        return y
    if y is None:
        raise TypeError("the model gave None: is a `return` missing from its __call__?")
    if type(y) is list:
        return [*map(_as_values, y)]
    return Value(y) if is_number(y) else y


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


def predict(model: Module, X: Any) -> Any:
    """See `Module.predict`."""
    inputs = finite(inputs_for(model, in_order(X, kept_columns(model))), "X")
    with evaluating(model):
        outputs = _outputs(model, inputs)
    try:
        y = np.asarray(outputs)
    except ValueError:  # the outputs are of unequal length
        return outputs
    return y[:, 0] if y.shape[1:] == (1,) else y


def output_at(model: Module, shape: Shape, row: list[Any]) -> Any:
    """The model's output for an example of this shape that is given as a flat row."""
    return output_of(model, shaped(row, shape))


def work_of(model: Module, nodes: int) -> int:
    """What an example costs without compiling. A recurrent model has few parameters, many nodes."""
    return WORK_PER_EXAMPLE + len([*model.parameters()]) + WORK_PER_NODE * nodes


def _outputs(model: Module, inputs: Table) -> Any:
    start = next_serial()
    first = [] if model.is_plain else [as_numbers(first_output(model, inputs))]
    nodes = next_serial() - start - 1  # what a call costs, where the parameters do not tell
    spared = 0 if inputs.ragged else len(inputs) - EXAMPLES_PER_TRACE
    if spared > 0 and spared * work_of(model, nodes) > WORTH_TRACING:
        from ..compiler import Predictor

        predictor = Predictor(partial(output_at, model, inputs.shape), partial(blueprint, model))
        if (y := predictor.compiled(inputs.rows[len(first) :])) is not None:
            return np.concatenate([np.reshape(first, (1, *y.shape[1:])), y]) if first else y
    rest = range(len(first), len(inputs))
    return first + [as_numbers(output_for(model, inputs, row)) for row in rest]
