"""What a training run leaves behind."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import display
from ..engine import Value
from ..nn.objective import Objective
from ..record import Array, Run
from .optimizers import Optimizer
from .sampling import Indices
from .snapshots import Snapshots

MAX_NUMBERS = 250_000_000  # in one array: 2 GB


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
        from ..show.charts import gradient_flow

        return gradient_flow.plot_flow(self._required_snapshots(), X, T, title)

    def plot_connection(
        self, l: int | str, j: int, i: int, X: Any = None, T: Any = None, *, title: str = ""
    ) -> Any:
        """Over the snapshots: δ, z, δ·z and w of one connection, to unit j from input i.

        `l` is the layer's number, as in `run.connection(l, j, i)`, or its name, such as "cell".
        """
        from ..show.charts import gradient_flow

        return gradient_flow.plot_connection(self._required_snapshots(), (l, j, i), X, T, title)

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
