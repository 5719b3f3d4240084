"""What a training run leaves behind."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import lazy
from ..nn.record import Array
from .optimizers import Optimizer
from .sampling import Indices


@dataclass(frozen=True, eq=False, repr=False)
class History(lazy.Shown):
    """The record of one call of `fit`."""

    _view = "histories"

    loss: Array  # one per update: that batch's loss before the update, without penalties
    validation_loss: Array  # empty without a validation set
    validation_steps: Indices  # the number of updates made before each validation loss
    gradient_norm: Array | None  # one per update, penalties included
    path: Array | None  # the trained parameters: a row for the start and one after each update
    steps_per_epoch: int
    compiled: bool
    reason: str  # why the plain path ran; empty when the compiled one did
    optimizer: Optimizer  # hand it to `fit` to go on training

    @property
    def steps(self) -> int:
        """The number of updates."""
        return len(self.loss)

    def plot(self, **options: Any) -> Any:
        """The losses against the step."""
        return lazy.show("histories").plot(self, **options)


class DivergenceError(OverflowError):
    """Training ran away. The model keeps its last finite weights; `history` has the run so far."""

    history: History


class Series:
    """An array that grows at its end."""

    def __init__(self, *row_shape: int, dtype: type = float) -> None:
        self._buffer: Any = np.empty((0, *row_shape), dtype)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def extend(self, rows: Any) -> None:
        """Add `rows`. The room doubles when it runs out, so the cost per row is constant."""
        end = self._length + len(rows)
        if end > len(self._buffer):
            larger = np.empty_like(self._buffer, shape=(2 * end, *self._buffer.shape[1:]))
            larger[: self._length] = self.array
            self._buffer = larger
        self._buffer[self._length : end] = rows
        self._length = end

    @property
    def array(self) -> Any:
        """The rows so far."""
        return self._buffer[: self._length]


class Log:
    """A history while it is being written."""

    def __init__(self, optimizer: Optimizer, record_norms: bool, record_path: bool) -> None:
        self.loss, self.validation_loss = Series(), Series()
        self.validation_steps = Series(dtype=np.int64)
        self.norms = Series() if record_norms else None
        self.path = Series(len(optimizer.parameters)) if record_path else None
        if self.path is not None:
            self.path.extend([optimizer.values()])

    def add(self, losses: Any, norms: Any, path: Any) -> None:
        """Note some updates. What the run does not record is ignored."""
        for series, rows in ((self.norms, norms), (self.path, path), (self.loss, losses)):
            if series is not None:
                series.extend(rows)

    def history(self, optimizer: Optimizer, steps_per_epoch: int, reason: str) -> History:
        """The run so far."""
        return History(
            loss=self.loss.array,
            validation_loss=self.validation_loss.array,
            validation_steps=self.validation_steps.array,
            gradient_norm=None if self.norms is None else self.norms.array,
            path=None if self.path is None else self.path.array,
            steps_per_epoch=steps_per_epoch,
            compiled=not reason,
            reason=reason,
            optimizer=optimizer,
        )
