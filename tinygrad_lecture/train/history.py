"""What a training run leaves behind."""

from __future__ import annotations

import operator
from bisect import bisect_right
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import display
from ..arguments import whole
from ..nn import Module
from ..nn.examples import Examples
from ..nn.objective import Objective
from ..record import Array, Run, backprop
from .optimizers import Optimizer, leaves
from .sampling import Indices
from .trial_run import trying

MAX_NUMBERS = 250_000_000  # in one history: 2 GB


@dataclass(frozen=True, eq=False, repr=False)
class History(display.Shown):
    """The record of one call of `fit`."""

    loss: Array  # one per update: that batch's loss before the update, without penalties
    validation_loss: Array  # empty without a validation set
    validation_steps: Indices  # the number of updates made before each validation loss
    gradient_norm: Array | None  # one per update, penalties included
    path: Array | None  # the trained parameters: a row for the start and one after each update
    steps_per_epoch: int
    backend: str  # "llvm", "numpy" or "plain"
    reason: str  # why no faster one ran
    optimizer: Optimizer  # hand it to `fit` to go on training
    rescaled: bool  # whether a new model's weights were carried over to the data's units first
    _snapshots: Snapshots | None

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

    @property
    def snapshots(self) -> Array | None:
        """All the model's parameters, with a row per snapshot. None unless `fit` took some."""
        return self._snapshots.values.array if self._snapshots else None

    @property
    def snapshot_steps(self) -> Indices | None:
        """The number of updates made before each snapshot."""
        return self._snapshots.steps.array if self._snapshots else None

    def backprop(self, k: int, X: Any, T: Any) -> Run:
        """The δ·z record at snapshot k, a Python index, for the run's loss. Nothing changes."""
        snapshots = self._required_snapshots()
        objective = snapshots.objective
        return snapshots.backprop(k, objective.read(X, T), objective.reduction)

    def plot_flow(self, X: Any = None, T: Any = None, *, title: str = "") -> Any:
        """Over the snapshots: the size of each layer's gradient, and its dead units."""
        from ..show.charts import gradient_flow

        return gradient_flow.plot_flow(self._required_snapshots(), X, T, self.backend, title)

    def plot_connection(
        self, l: int | str, j: int, i: int, X: Any = None, T: Any = None, *, title: str = ""
    ) -> Any:
        """Over the snapshots: δ, z, δ·z and w of one connection, to unit j from input i.

        `l` is the layer's number, as in `run.connection(l, j, i)`, or its name, such as "cell".
        """
        from ..show.charts import gradient_flow

        return gradient_flow.plot_connection(
            self._required_snapshots(), (l, j, i), X, T, self.backend, title
        )

    def _required_snapshots(self) -> Snapshots:
        if self._snapshots is None:
            raise ValueError("this run kept no copies of its weights: pass snapshots=50 to fit")
        return self._snapshots

    def __repr__(self) -> str:
        from ..show.text import history

        return history.text(self)


class Log:
    """A history while it is being written."""

    def __init__(
        self, optimizer: Optimizer, steps: int, validations: int, norms: bool, path: bool
    ) -> None:
        count = len(optimizer.parameters)
        most = MAX_NUMBERS // (1 + bool(norms) + bool(path) * count)
        if steps > most:
            limit = f"{most:,} steps with record_path" if path else f"{most:,} steps"
            raise ValueError(
                f"a run has at most {limit}, not {steps:,}: its history would fill the memory. "
                "To train for longer, pass history.optimizer to another run"
            )
        self.loss, self.validation_loss = Series(steps), Series(validations)
        self.validation_steps = Series(validations, dtype=np.int64)
        self.norms = Series(steps) if norms else None
        self.path = Series(steps + 1, count) if path else None
        self.snapshots: Snapshots | None = None
        self.rescaled = False
        self._optimizer = optimizer

    def add(self, losses: Any, norms: Any, path: Any) -> None:
        """Note some updates. What the run does not record is ignored."""
        for series, rows in ((self.norms, norms), (self.path, path), (self.loss, losses)):
            if series is not None:
                series.extend(rows)

    def history(self, steps_per_epoch: int, backend: str, reason: str) -> History:
        """The run so far."""
        return History(
            loss=self.loss.array,
            validation_loss=self.validation_loss.array,
            validation_steps=self.validation_steps.array,
            gradient_norm=None if self.norms is None else self.norms.array,
            path=None if self.path is None else self.path.array,
            steps_per_epoch=steps_per_epoch,
            backend=backend,
            reason=reason,
            optimizer=self._optimizer,
            rescaled=self.rescaled,
            _snapshots=self.snapshots,
        )


class Snapshots:
    """`count` copies of all the parameters, trained or not, evenly spaced from start to end."""

    def __init__(self, objective: Objective, count: int, steps: int) -> None:
        self.objective, self.parameters = objective, leaves(objective.model.parameters())
        count = min(whole(count, "snapshots", 2), steps + 1)
        if count > (most := MAX_NUMBERS // len(self.parameters)):
            raise ValueError(f"snapshots is at most {most:,} for this model: more fill the memory")
        self._due = np.linspace(0, steps, count).round().astype(int).tolist()
        self.steps, self.values = Series(count, dtype=np.int64), Series(count, len(self.parameters))

    def next_after(self, step: int) -> int:
        """The step at which the next one is due."""
        return int(self._due[bisect_right(self._due, step)])

    def take(self, step: int) -> None:
        """Copy the weights as they are after `step` updates, unless that is done."""
        if not self.steps or self.steps.array[-1] < step:
            self.values.extend([[p._data for p in self.parameters]])
            self.steps.extend([step])

    def backprop(self, k: int, examples: Examples, reduction: str) -> Run:
        """The record at snapshot k."""
        objective, count = self.objective, len(self.steps)
        if not isinstance(objective.model, Module):
            raise TypeError("only a Module has a δ·z record: make the model a subclass of it")
        if not -count <= operator.index(k) < count:
            raise IndexError(f"there are {count} snapshots, so k is from 0 to {count - 1}, not {k}")
        with self.at(k):
            return backprop(replace(objective, examples=examples, reduction=reduction))

    def at(self, k: int) -> AbstractContextManager[None]:
        """A block in which the model is as at snapshot k, in evaluation mode. It is then undone."""
        return trying(self.objective, self.parameters, self.values.array[k])


class Series:
    """An array that fills from its start. Rows take up memory only once they are written."""

    def __init__(self, *shape: int, dtype: type = float) -> None:
        self._buffer: Any = np.empty(shape, dtype)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def extend(self, rows: Any) -> None:
        """Add `rows`."""
        end = self._length + len(rows)
        self._buffer[self._length : end] = rows
        self._length = end

    @property
    def array(self) -> Any:
        """The rows so far."""
        return self._buffer[: self._length]
