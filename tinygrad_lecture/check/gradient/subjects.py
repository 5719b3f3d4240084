"""The things that can be checked, each as a function from a list of numbers to a graph."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...engine import Op, Value, as_float, is_number
from ...engine.leaks import Readings, find_leak
from ...engine.reach import Reach
from ...engine.undo import Snapshot
from ...engine.watching import Watcher, watching
from ...nn import Module
from ...nn.losses import Loss
from ...nn.objective import Objective
from ...nn.structure import layers_of, units_of

MAX_PARAMETERS = 200_000
MAX_TERMS = 1_000_000  # parameters × examples

# What a row is called: a name, or the lecture's indices ("w", l, j, i) or ("b", l, j).
Name = str | tuple[Any, ...]


class Detached(Watcher):
    """Gives each `detach()` the number that it had in the first run, as if it were a constant."""

    def __init__(self) -> None:
        self.numbers: list[float] = []
        self.calls = 0  # in the current run

    def detach(self, value: Any) -> float:
        if self.calls == len(self.numbers):
            self.numbers.append(value.data)
        self.calls += 1
        return self.numbers[self.calls - 1]


@dataclass
class Subject:
    """`run(numbers)` gives the result at those numbers, and the variables that stood for them."""

    run: Callable[[Sequence[float]], tuple[Any, Sequence[Value]]]
    point: list[float]
    names: Sequence[Name]
    is_model: bool = False
    is_op: bool = False
    detached: Detached = field(default_factory=Detached, init=False)
    detaches: bool | None = field(default=None, init=False)  # known after the first run

    def trace(self, numbers: Sequence[float]) -> tuple[Value, Sequence[Value]]:
        """The result as a Value, even if it is a constant, and the variables."""
        if self.detaches is False:  # watching costs as much as a small function does
            result, variables = self.run(numbers)
        else:
            self.detached.calls = 0
            with watching(self.detached):
                result, variables = self.run(numbers)
            self.detaches = bool(self.detached.numbers)
        if not isinstance(result, Value):
            result = _as_result(result)
        return result, variables

    def value(self, numbers: Sequence[float]) -> float:
        """The result's number."""
        return self.trace(numbers)[0].data

    def leak(self) -> str | None:
        """For a model, the line at which gradient is lost through `.data`."""
        with watching(readings := Readings()):
            variables = self.run(self.point)[1]
        if not (self.is_model and readings.places):
            return None
        return find_leak(lambda: self.run(self.point)[:1], variables, readings.places)


def function_subject(f: Callable[..., Any], point: Any) -> Subject:
    """`f` at `point`. If `f` takes no arguments, `point` lists the Values that it closes over."""
    entries = entries_of(point, "the point")
    _limit_parameters(len(entries))
    numbers = [x.data if isinstance(x, Value) else as_float(x, "the point") for x in entries]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"the point must be finite, not {numbers}")
    if all(isinstance(x, Value) for x in entries) and _takes_nothing(f):
        return _in_place(f, entries, {}, f)
    labels = [
        (x.label if isinstance(x, Value) else "") or name
        for x, name in zip(entries, argument_names(f, len(entries)), strict=True)
    ]

    def run(moved: Sequence[float]) -> tuple[Any, list[Value]]:
        variables = list(map(Value, moved, labels))
        return f(*variables), variables

    return Subject(run, numbers, labels, is_op=isinstance(f, Op))


def on_floats(f: Callable[..., Any], subject: Subject) -> Subject:
    """The same subject, for a function that wants plain numbers."""
    return Subject(lambda moved: (f(*moved), ()), subject.point, subject.names)


def model_subject(model: Module, X: Any, T: Any, loss: Loss | None, reduction: str) -> Subject:
    """A model's loss on some examples, as a function of its parameters."""
    parameters = model.parameters()
    if not parameters:
        raise ValueError(f"this {type(model).__name__} has no parameters to check")
    _limit_parameters(len(parameters))
    objective = Objective.of(model, X, T, loss, reduction)
    objective.first_call()  # a mistake in the model or in the data is an error, and not a verdict
    examples = objective.examples
    if len(parameters) * len(examples.X) > MAX_TERMS:
        few = min(8, MAX_TERMS // len(parameters))
        raise ValueError(
            f"{len(parameters):,} parameters × {len(examples.X):,} examples is past gradcheck's "
            f"limit of {MAX_TERMS:,}; a few examples show a wrong rule as well as many: "
            f"gradcheck(net, X[:{few}], T[:{few}])"
        )

    def value() -> Value:
        rows = range(len(examples))
        return objective.reduced([objective.loss_of_row(examples, row) for row in rows])

    return _in_place(value, parameters, _parameter_names(model), model, objective.loss)


def entries_of(numbers: Any, what: str) -> list[Any]:
    """One number, or a flat collection of them, as a list."""
    if isinstance(numbers, Value) or is_number(numbers):
        return [numbers]
    if not isinstance(numbers, Iterable) or isinstance(numbers, (str, Mapping, set)):
        raise TypeError(f"{what} is a number or a list of numbers, not {numbers!r:.60}")
    entries = list(numbers)
    if not entries:
        raise ValueError(f"{what} needs at least one number")
    return entries


def argument_names(f: Callable[..., Any], count: int) -> Sequence[str]:
    """The names that `f` gives its arguments, or else x1, x2, ..."""
    code = getattr(f.forward if isinstance(f, Op) else f, "__code__", None)
    if code and not inspect.ismethod(f) and code.co_argcount >= count:
        names: Sequence[str] = code.co_varnames[:count]
        return names
    return ["x"] if count == 1 else [f"x{k + 1}" for k in range(count)]


def _limit_parameters(count: int) -> None:
    if count > MAX_PARAMETERS:
        raise ValueError(
            f"gradcheck takes up to {MAX_PARAMETERS:,} parameters, not {count:,}; check some of "
            "them: gradcheck(lambda: net.loss(x, t), net.parameters()[::1000])"
        )


def _as_result(result: Any) -> Value:
    if isinstance(result, Value):  # as the one entry of an array may be
        return result
    if isinstance(result, complex):
        raise ValueError("the result is complex")
    if getattr(result, "size", 0) == 1 and not is_number(result):  # an array of one entry
        return _as_result(result.item())
    if not is_number(result):
        raise TypeError(
            f"the function must return one number or Value, not {result!r:.60}; "
            "check several outputs one at a time, or their sum"
        )
    return Value(result)


def _takes_nothing(f: Callable[..., Any]) -> bool:
    try:
        return not inspect.signature(f).parameters
    except ValueError:  # a built-in function that does not say
        return False


def _parameter_names(model: Any) -> dict[Value, Name]:
    """The lecture's symbols for a plain chain of layers, and otherwise the attributes' paths."""
    if not model.is_plain:
        return {leaf: path for path, leaf in model.named_parameters().items()}
    names: dict[Value, Name] = {}
    for l, layer in enumerate(layers_of(model), start=1):
        for j, neuron in enumerate(units_of(layer), start=1):
            names |= {w: ("w", l, j, i) for i, w in enumerate(neuron.w, start=1)}
            names |= {} if neuron.b is None else {neuron.b: ("b", l + 1, j)}
    return names


def _in_place(
    f: Callable[[], Any], leaves: Sequence[Value], names: dict[Value, Name], *code: Any
) -> Subject:
    """Vary Values that belong to the user. Each call of `f`, which runs their `code`, is undone."""
    variables = list(dict.fromkeys(leaves))  # a shared weight is one variable
    if any(variable.inputs for variable in variables):
        raise ValueError("only leaves can be varied, such as net.parameters(), not results")

    snapshot = Snapshot(Reach([variables, *code]))

    def run(moved: Sequence[float]) -> tuple[Any, list[Value]]:
        with snapshot.undoing():  # so dropout, too, drops the same units every time
            for variable, number in zip(variables, moved, strict=True):
                variable.data = number
            result = f()
            return +result if isinstance(result, Value) and not result.inputs else result, variables

    rows = [v.label or names.get(v, f"parameter {k}") for k, v in enumerate(variables)]
    return Subject(run, [variable.data for variable in variables], rows, is_model=True)
