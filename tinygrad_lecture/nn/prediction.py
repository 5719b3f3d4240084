"""A model's outputs for some examples, as plain numbers."""

from functools import partial
from typing import Any

import numpy as np

from ..engine.graph import next_serial
from .calling import first_output, inputs_for, output_for, output_of
from .columns import in_order, kept_columns
from .examples import Table, finite
from .module import Module, evaluating
from .nested import Shape, as_numbers, shaped
from .structure import blueprint

# Predicting is compiled where that pays. Work is counted in parameters visited.
WORK_PER_EXAMPLE, WORK_PER_NODE, EXAMPLES_PER_TRACE, WORTH_TRACING = 40, 4, 8, 30_000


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
