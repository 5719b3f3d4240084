"""What a training run leaves behind: its losses, and copies of its weights to go back to."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import display
from ..engine import Value
from ..nn import Module
from ..nn.calling import output_at
from ..nn.examples import Examples
from ..nn.members import named_modules
from ..nn.nested import flattened
from ..nn.objective import Objective
from ..nn.structure import units_of
from ..record import Array, Run, backprop
from .optimizers import SGD, Optimizer
from .plain import PlainLoss, compile_loss, if_finite
from .sampling import Indices
from .trial_run import trying

MAX_NUMBERS = 250_000_000  # in one array: 2 GB
# Parameters visited in a few seconds. For more than that, a plot makes do with a sample.
WORK = {"llvm": 1e10, "numpy": 2e9, "plain": 3e6}
WORK_PER_EXAMPLE, FEWEST_ROWS = 100, 16


@dataclass(eq=False, repr=False)
class History(display.Shown):
    """The record of one call of `fit`."""

    loss: Array  # one per update: that batch's loss before the update, without penalties
    validation_loss: Array  # empty without a validation set
    validation_steps: Indices  # the number of updates made before each validation loss
    gradient_norm: Array | None  # one per update, penalties included
    path: Array | None  # the trained parameters: a row for the start and one after each update
    snapshots: Array | None  # all the model's parameters, with a row per snapshot
    snapshot_steps: Indices | None  # the number of updates made before each snapshot
    steps_per_epoch: int
    optimizer: Optimizer  # hand it to `fit` to go on training
    rescaled: bool  # whether a new model's weights were carried over to the data's units first
    _copied: tuple[Objective, list[Value]] | None  # what the snapshots are of
    backend: str = "plain"  # or "llvm", or "numpy"
    reason: str = ""  # why no faster one ran

    @property
    def steps(self) -> int:
        """The number of updates."""
        return len(self.loss)

    @property
    def compiled(self) -> bool:
        """Whether the compiled path ran."""
        return self.backend != "plain"

    def plot(self, **options: Any) -> Any:
        """The losses against the step."""
        from ..show.charts import histories

        return histories.plot(self, **options)

    def backprop(self, k: int, X: Any, T: Any) -> Run:
        """The δ·z record at snapshot k, a Python index, for the run's loss. Nothing changes."""
        snapshots = self._required_snapshots()
        objective = snapshots.objective
        return snapshots.backprop(k, objective.read(X, T), objective.reduction)

    def plot_flow(self, X: Any = None, T: Any = None, *, title: str = "") -> Any:
        """Over the snapshots: the size of each layer's gradient, and its dead units."""
        from ..show.charts import gradient_sizes

        return gradient_sizes.plot_flow(self._required_snapshots(), X, T, title)

    def plot_connection(
        self, l: int | str, j: int, i: int, X: Any = None, T: Any = None, *, title: str = ""
    ) -> Any:
        """Over the snapshots: δ, z, δ·z and w of one connection, to unit j from input i.

        `l` is the layer's number, as in `run.connection(l, j, i)`, or its name, such as "cell".
        """
        from ..show.charts import gradient_sizes

        return gradient_sizes.plot_connection(self._required_snapshots(), (l, j, i), X, T, title)

    def _required_snapshots(self) -> Snapshots:
        if self._copied is None or self.snapshots is None or self.snapshot_steps is None:
            raise ValueError("this run kept no copies of its weights: pass snapshots=50 to fit")
        return Snapshots(*self._copied, self.snapshot_steps, self.snapshots, self.backend)

    def __repr__(self) -> str:
        from ..show.text import history

        return history.text(self)


class Stretch(NamedTuple):
    """Some steps' rows for the history, and then the parameters and the optimiser's state."""

    losses: Any
    norms: Any
    path: Any
    values: Array
    state: Array


def room(rows: int, noun: str, *width: int, dtype: type = float) -> Any:
    """An empty array that can be `extended`. Rows take up memory only once they are written."""
    if rows > (most := MAX_NUMBERS // math.prod(width)):
        raise ValueError(
            f"a run has at most {most:,} {noun}, not {rows:,}: its history would fill the memory. "
            "To train for longer, pass history.optimizer to another run"
        )
    return np.empty((rows + 2, *width), dtype)[:0]  # the start and the end may have a row too


def extended(array: Any, rows: Any) -> Any:
    """An array from `room`, with more `rows`. What a run does not record stays None."""
    if array is None:
        return None
    longer = array.base[: len(array) + len(rows)]
    longer[len(array) :] = rows
    return longer


@dataclass
class Snapshots:
    """The `values` that the `parameters` had after so many `steps` of a run on this `backend`."""

    objective: Objective
    parameters: list[Value]
    steps: Indices
    values: Array
    backend: str

    def examples(self, X: Any, T: Any) -> Examples:
        """`X` and `T`, or else as much of the training set as is quick."""
        if (X is None) != (T is None):
            raise TypeError("give both X and T, or neither for the training set")
        if X is not None:
            return self.objective.read(X, T)
        own = self.objective.examples
        work = len(self.steps) * (len(self.parameters) + WORK_PER_EXAMPLE)
        return own.rows(own.sample(max(FEWEST_ROWS, int(WORK[self.backend] / work))))

    def backprop(self, k: int, examples: Examples, reduction: str) -> Run:
        """The record at snapshot k."""
        objective, count = self.objective, len(self.steps)
        if not isinstance(objective.model, Module):
            raise TypeError("only a Module has a δ·z record: make the model a subclass of it")
        if not -count <= operator.index(k) < count:
            raise IndexError(f"there are {count} snapshots, so k is from 0 to {count - 1}, not {k}")
        with trying(objective, self.parameters, self.values[k]):
            return backprop(replace(objective, examples=examples, reduction=reduction))

    def gradients(self, examples: Examples) -> Array:
        """The loss's gradient, with a row per snapshot until the run blew up, if it did."""
        plain, rows = PlainLoss.of_all(self.objective, SGD(self.parameters), examples), []
        with trying(self.objective, self.parameters, self.values[0]):
            compiled, _ = compile_loss(plain, len(self.steps), None)
            [quick], [sure] = (compiled or plain).measures(1), plain.measures(1)
            for values in self.values.copy():
                if not (found := if_finite(quick, values) or if_finite(sure, values)):
                    break
                rows.append(found[1])
        return np.array(rows) if rows else np.full((1, len(self.parameters)), np.nan)

    def dead_units(self, examples: Examples, count: int) -> list[dict[str, int]]:
        """How many units of each layer are off on every example, at the first `count` snapshots."""
        from ..compiler import Predictor

        objective, one = self.objective, examples.rows([0])
        modules = named_modules(objective.model)
        layers = {name: units_of(modules[name]) for name in self.backprop(0, one, "sum").parts}
        neurons = [neuron for layer in layers.values() for neuron in layer]
        sizes = Predictor(partial(_sizes, objective.model, objective.shape, neurons))
        found = [dict.fromkeys(layers, 0) for _ in range(count)]
        for k, dead in enumerate(found if neurons else ()):
            with trying(objective, self.parameters, self.values[k]):
                silent = dict(zip(neurons, sizes(examples.X).sum(axis=0) == 0, strict=True))
            if any(silent.values()):  # an off unit gives 0, but so may others: a record tells
                for name, part in self.backprop(k, one, "sum").parts.items():
                    off = part.off[:, [silent[neuron] for neuron in layers[name]]]
                    dead[name] = int(off.all(axis=0).sum()) if part.uses else 0
        return found


def _sizes(model: Any, shape: Any, neurons: list[Any], x: list[Any]) -> list[Any]:
    """For each neuron, the sum of |z| over its uses on one example."""
    outputs: dict[Any, list[Value]] = {}
    nodes, seen = flattened(output_at(model, shape, x)), set()
    for node in nodes:  # not `newest_first`, which the compiler takes for a backward pass
        if not isinstance(node, Value) or id(node) in seen:
            continue
        seen.add(id(node))
        nodes += node.inputs
        if node.origin:
            call, unit, role = node.origin
            if role == "z" or call.activations[unit] == "linear":
                outputs.setdefault(call.neurons[unit], []).append(abs(node))
    return [sum(outputs.get(neuron, ()), 0.0) for neuron in neurons]
