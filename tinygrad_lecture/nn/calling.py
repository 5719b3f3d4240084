"""Calling any model on an example: what an example is, and what to say if the call fails."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..engine import Value
from ..engine.floats import is_number
from ..engine.graph import next_serial
from .calls import listing_scope
from .examples import Table, read_table, row_name, with_width
from .initial_weights import is_as_drawn
from .layers import Embedding, Layer, Neuron
from .members import named_modules
from .module import Module
from .nested import has_entries
from .structure import layers_of, parts_of, units_of

Caller = Callable[[Module, Any], Any]  # from a model and an example to the model's output
_SLICING = "A model gets its data as lists: for im[0:3, 0:3], first write im = np.array(im)"
_INDEXING = "A model gets its data as floats: for values[k], write take(values, k)"
_AS_ONE = "If X is just one example, pass [X] and [T]."
_AS_SEVERAL = "If each number is an example, pass [[x] for x in X], and use x[0] in the model."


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
    start = next_serial()
    with listing_scope(model) as scope:
        y = output_for(model, inputs, row, call)
        for made in scope.calls:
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
