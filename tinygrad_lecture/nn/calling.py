"""Calling any model on an example: what an example is, and what to say if the call fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from ..engine import Value
from ..engine.floats import is_number
from ..engine.node import next_serial
from .calls import listing_scope
from .examples import Table, read_table, row_name, with_width
from .initial_weights import is_as_drawn
from .layers import Embedding, Layer, Neuron
from .members import named_modules
from .nested import has_entries
from .structure import layers_of, parts_of, units_of

Result = TypeVar("Result")
Caller = Callable[[Any, Any], Any]  # from a model and an example to the model's output
_UNSUITABLE = (TypeError, ValueError, IndexError, AttributeError)  # what a wrong shape causes
_SLICING = "A model gets its data as lists: for im[0:3, 0:3], first write im = np.array(im)"
_INDEXING = "A model gets its data as floats: for values[k], write take(values, k)"


def output_of(model: Any, x: Any) -> Any:
    """The model's output for one example, as Values even where max(a, 0) gave a number."""
    return _as_values(model(x))


def output_for(model: Any, inputs: Table, row: int, call: Caller = output_of) -> Any:
    """The same for one of `inputs`. An error in the model's code says what it was given."""
    try:
        return call(model, inputs[row])
    except _UNSUITABLE as error:
        if str(error).startswith("list indices must be integers"):
            error.args = (f"{error}. {_SLICING if str(error).endswith('tuple') else _INDEXING}",)
        elif not getattr(model, "is_plain", False):
            note = f"The model was given {row_name(row, 'X')}: {inputs[row]!r:.60}."
            if row == 0 and inputs.batched:
                note += " If X is just one example, pass [X] and [T]."
            elif row == 0 and inputs.is_flat:
                note += " If each number is an example, T needs a target for each."
            error.add_note(note)
        raise


def first_output(model: Any, inputs: Table, row: int = 0, call: Caller = output_of) -> Any:
    """The same for a first call, which refuses a model that makes new layers at each call."""
    start = next_serial()
    with listing_scope(model) as scope:
        y = output_for(model, inputs, row, call)
        for made in scope.calls:
            unit = made.neurons[0]
            if unit.w[0].serial > start and is_as_drawn(unit) and id(made.owner) not in scope.paths:
                raise ValueError(
                    f"{type(model).__name__} makes a new {made.owner!r} at each call, so its "
                    "weights can never learn: make it in __init__, and keep it in an attribute"
                )
    return y


def readings_of(model: Any, X: Any, T: Any = None) -> list[Table]:
    """The ways to divide `X` into examples. There is one, unless `X` is flat and `T` cannot tell.

    Then the model's first layer says which way comes first.
    """
    numbers = read_table(X, "X")
    if getattr(model, "is_plain", False):
        return [with_width(numbers, _first_width(model))]
    if not numbers.is_flat:
        return [numbers]
    one = numbers.as_one()
    if T is not None and len(numbers) != (len(T) if has_entries(T) else 1):
        return [one]
    width = _first_width(model)
    takes_a_list = width > 1 and (T is None or width == len(numbers))
    return [one, numbers] if takes_a_list else [numbers, one]


def on_the_reading_that_works(readings: Sequence[Table], work: Callable[[Table], Result]) -> Result:
    """`work` on the first of `readings`; or on the second, if only that suits the model."""
    try:
        return work(readings[0])
    except _UNSUITABLE:
        for inputs in readings[1:]:
            with suppress(*_UNSUITABLE):
                return work(inputs)
        raise


def _first_width(model: Any) -> int:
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
