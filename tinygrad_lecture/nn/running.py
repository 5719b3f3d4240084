"""Running any model on data: what it is given, its loss, its record and its predictions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import record
from ..engine import Op, Value
from ..engine.floats import is_number
from ..engine.leaks import LeakError, Readings, find_leak
from ..engine.node import next_serial
from ..engine.vectors import average, total
from ..engine.watching import watching
from ..record import Array, Run
from ..record.anatomy import is_plain_mlp
from .calls import Call, Scope
from .columns import in_order, names_of
from .examples import Examples, read_examples, read_inputs
from .initial_weights import is_as_drawn
from .losses import LOSS_FOR_OUTPUT, Loss, apply_loss, check_loss, default_loss, squared_error
from .members import named_modules
from .undo import undoing

MAX_GRAPH_BYTES = 4_000_000_000
# Predicting is compiled where that pays. Work is counted in parameters visited.
WORK_PER_EXAMPLE, WORK_PER_NODE, EXAMPLES_PER_TRACE, WORTH_TRACING = 40, 4, 8, 30_000
Shape = tuple[int, ...]


class Task(NamedTuple):
    """A model, its loss and its checked examples."""

    model: Any
    loss: Loss
    examples: Examples
    shape: Shape  # of one example as the model takes it: () for a bare number
    outputs: int
    given: Shape | None = None  # of X as the user gave it
    nodes: int = 0  # that one call makes, if its parameters do not tell

    def run(self, X: Sequence[list[Any]]) -> tuple[list[Any], list[Value]]:
        """The outputs and the losses, given each example's inputs in a flat list."""
        outputs, losses = [], []
        for row, x in enumerate(X):
            outputs.append(output_at(self.model, self.shape, x))
            losses.append(apply_loss(self.loss, outputs[-1], self.examples.target(row)))
        return outputs, losses


def read_task(model: Any, X: Any, T: Any, loss: Loss | None) -> Task:
    """Check the data against the model and the loss, which by default goes with the output."""
    check_loss(loss)
    X, T = (list(data) if isinstance(data, Iterator) else data for data in (X, T))
    X = in_order(X, getattr(model, "columns", ()))
    if set(targets := getattr(model, "target_columns", ())) == set(names_of(T)):
        T = in_order(T, targets, "T")
    shape, given, nodes = input_shape(model, X), _shape(X), 0
    X, inputs = as_rows(X) if len(shape) > 1 else X, math.prod(shape)
    if is_plain_mlp(model):
        outputs, loss = model.sizes[-1], loss or LOSS_FOR_OUTPUT.get(model.output, squared_error)
    else:
        rows = read_inputs(X, inputs)[0]
        with _hints(model, rows, shape), undoing(model), Scope(model, []) as scope:
            start = next_serial()
            y = output_at(model, shape, rows[0].tolist())
            nodes = next_serial() - start
            _check_kept(scope, start)
        outputs, loss = len(flattened(y)), loss or default_loss(y)
    if loss not in LOSS_FOR_OUTPUT.values() and len(nesting := _shape(T)[1:]) > 1:
        T, loss = as_rows(T), partial(_with_nested_target, loss, nesting)
    examples = read_examples(X, T, inputs, outputs, loss)
    return Task(model, loss, examples, shape, outputs, given, nodes)


def work_of(model: Any, nodes: int) -> int:
    """What an example costs on the plain path. A recurrent model has few parameters, many nodes."""
    return WORK_PER_EXAMPLE + len([*model.parameters()]) + WORK_PER_NODE * nodes


def input_shape(model: Any, X: Any) -> Shape:
    """The shape of one example. A flat X is many examples if the model takes a bare number."""
    sizes = [len(model.w)] if hasattr(model, "activation_name") else getattr(model, "sizes", None)
    if getattr(model, "is_plain", False) and sizes:
        return (sizes[0],)
    shape = _shape(X)
    if len(shape) != 1 or not shape[0]:
        return shape[1:]
    first = read_inputs(X, 1)[0][0, 0]
    try:
        with undoing(model):
            model(first if isinstance(first, Value) else float(first))
    except (TypeError, IndexError, ValueError) as error:
        if not isinstance(error, ValueError) or "input(s) but was given" in str(error):
            return (1,) if hasattr(model, "layers") and sizes and sizes[0] == 1 else shape
    return ()


def as_rows(data: Any) -> Any:
    """`data` with each example flattened, if an example is a list of lists."""
    return np.reshape(data, (len(data), -1)) if len(_shape(data)) > 2 else data


def output_at(model: Any, shape: Shape, x: list[Any]) -> Any:
    """The model's output for one example, as Values even where max(a, 0) gave a number."""
    return _as_values(model(_nested(x, shape)))


def flattened(y: Any) -> list[Value]:
    """A model's outputs in one list, however it nests them."""
    parts = y.values() if isinstance(y, dict) else y
    return (
        [v for part in parts for v in flattened(part)] if hasattr(y, "__len__") else [_as_values(y)]
    )


def reduce(losses: Sequence[Value], reduction: str) -> Value:
    """The objective: the "mean" or the "sum" of the examples' losses."""
    if reduction not in ("mean", "sum"):
        raise ValueError(f'reduction is "mean" or "sum", not {reduction!r}')
    if len(losses) == 1:
        return losses[0]
    return (average if reduction == "mean" else total)(*losses)


def objective(task: Task, reduction: str) -> Value:
    """See `Module.loss`. A loss that leaks gradient has the right number, but no backward pass."""
    _, losses, leak = _run_watched(task)
    result = reduce(losses, reduction)
    if leak is None:
        return result

    def refuse(_: float) -> float:
        raise LeakError(leak)

    return Op("leak", lambda x: x, refuse)(result)


def backprop(task: Task, reduction: str) -> Run:
    """See `Module.backprop`."""
    model, examples = task.model, task.examples
    attempt = None
    calls: list[Call] = []
    if not model.is_plain:
        # Inputs that are Values give `grad_x`. But they are not floats in every way, so a model
        # is recorded like that only if it then computes the same.
        x = [[v if isinstance(v, Value) else Value(v) for v in row] for row in examples.X.tolist()]
        with suppress(Exception), undoing(model, task.loss), Scope(model, []) as scope:
            attempt = x, *task.run(x), scope.spans, scope.calls or []
    with Scope(model, calls) as scope:
        outputs, losses, leak = _run_watched(task)
    if leak:
        raise LeakError(leak)
    inputs, spans = None, scope.spans
    if attempt and np.allclose(_numbers(attempt[2]), _numbers(losses), 1e-12, 0, equal_nan=True):
        inputs, outputs, losses, spans, calls = attempt
    root, modules = reduce(losses, reduction), named_modules(model)
    name = task.loss.__name__ if task.loss in LOSS_FOR_OUTPUT.values() else None
    given = (len(losses), *task.shape) if task.given is None else task.given
    return record.backprop(
        modules, examples, given, inputs, outputs, losses, root, name, reduction, spans, calls
    )


def predict(model: Any, X: Any) -> Array:
    """See `Module.predict`."""
    X = in_order(list(X) if isinstance(X, Iterator) else X, model.columns)
    shape = input_shape(model, X)
    rows, _ = read_inputs(as_rows(X) if len(shape) > 1 else X, math.prod(shape))

    def plain(part: Array) -> list[Any]:
        with _hints(model, rows, shape):
            return [_numbers(output_at(model, shape, x)) for x in part.tolist()]

    y, count, start = None, len(rows) - EXAMPLES_PER_TRACE, next_serial()
    first = [] if model.is_plain else plain(rows[:1])  # it shows what a call costs
    rest = rows[len(first) :]
    if count > 0 and count * work_of(model, next_serial() - start - 1) > WORTH_TRACING:
        from ..compiler import Predictor

        y = Predictor(partial(output_at, model, shape), model._blueprint).compiled(rest)
    if y is None:
        y = np.array(first + plain(rest))
    elif first:
        y = np.concatenate([np.reshape(first, (1, *y.shape[1:])), y])
    return y[:, 0] if y.shape[1:] == (1,) else y


def leak_in(
    model: Any, loss: Loss, losses: Callable[[], Sequence[Value]], readings: Readings, varied: Any
) -> str | None:
    """Why `losses`, which made `readings`, lack part of their gradient for the Values `varied`."""
    return find_leak(losses, varied, readings.places, partial(undoing, model, loss))


def _run_watched(task: Task) -> tuple[list[Any], list[Value], str | None]:
    model, X = task.model, task.examples.X
    if len(X) > 1 and model.is_plain and hasattr(model, "sizes"):
        _check_room(len(X), model.sizes)
    with watching(readings := Readings()):
        outputs, losses = task.run(X.tolist())
    if not readings.places:
        return outputs, losses, None
    with Scope(None):  # these runs are no part of any record
        varied = model.named_parameters().values()
        leak = leak_in(model, task.loss, lambda: task.run(X.tolist())[1], readings, varied)
    return outputs, losses, leak


@contextmanager
def _hints(model: Any, rows: Array, shape: Shape) -> Iterator[None]:
    """Add to an error in the model's own code what it was given, if that may be the cause."""
    try:
        yield
    except (TypeError, IndexError, ValueError) as error:
        if "indices must be integers" in str(error):
            error.add_note("A model gets its data as floats: for values[k], write take(values, k).")
        with suppress(Exception), undoing(model):
            if shape and len(rows) > 1:
                output_at(model, (len(rows), *shape), rows.ravel().tolist())
                error.add_note("Each row of X is an example. If X is just one, pass [X] and [T].")
        raise


def _check_kept(scope: Scope, start: int) -> None:
    """Refuse a model that has drawn random weights since the serial `start`, and let them go."""
    for call in scope.calls or ():
        unit = call.neurons[0]
        if unit.w[0].serial > start and is_as_drawn(unit) and id(call.owner) not in scope.paths:
            raise ValueError(
                f"{type(scope.model).__name__} makes a new {call.owner!r} at each call, so its "
                "weights can never learn: make it in __init__, and keep it in an attribute"
            )


def _check_room(examples: int, sizes: Sequence[int]) -> None:
    """Refuse a batch whose graph would fill the memory. The bytes are CPython's, rounded."""
    each = 1000 + sum(units * (32 * inputs + 700) for inputs, units in pairwise(sizes))
    if examples * each > MAX_GRAPH_BYTES:
        raise ValueError(
            f"the graph of {examples:,} examples would take about {examples * each / 1e9:,.1f} GB, "
            f"and the limit is {MAX_GRAPH_BYTES / 1e9:g}: give up to {MAX_GRAPH_BYTES // each:,} "
            "at a time, or use predict and fit, which keep no such graph"
        )


def _shape(data: Any) -> Shape:
    try:
        return tuple(np.shape(data))
    except ValueError:  # ragged, which reading the examples will explain
        return len(data), 1


def _nested(entries: list[Any], shape: Shape) -> Any:
    if len(shape) < 2:
        return entries if shape else entries[0]
    size = len(entries) // shape[0]
    return [_nested(entries[k : k + size], shape[1:]) for k in range(0, len(entries), size)]


def _with_nested_target(loss: Loss, shape: Shape, y: Any, t: Any) -> Any:
    return loss(y, _nested(t if isinstance(t, list) else [t], shape))


def _as_values(y: Any) -> Any:
    if isinstance(y, Value):
        return y
    if y is None:
        raise TypeError("the model gave None: is a `return` missing from its __call__?")
    if type(y) is list:
        return [*map(_as_values, y)]
    return Value(y) if is_number(y) else y


def _numbers(y: Any) -> Any:
    return [*map(_numbers, y)] if hasattr(y, "__len__") else getattr(y, "data", y)
