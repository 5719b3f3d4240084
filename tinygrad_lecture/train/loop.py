"""The training loop: updates, with pauses for those who watch them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from copy import copy

import numpy as np

from .history import History, extended
from .trainer import Trainer

Callback = Callable[[History], object]


def train(
    trainer: Trainer, steps: int, every: int, callback: Callback | None, snapshots: int
) -> None:
    """Make the `steps`. After each `every`, validate and call the `callback`."""
    history, bar, validates = trainer.history, trainer.plain.bar, trainer.plain.objective.validation
    due = np.linspace(0, steps, snapshots).round().astype(int).tolist() or [0, steps]
    history.path = extended(history.path, [trainer.values])
    try:
        while True:
            step = history.steps
            later = bisect_right(due, step)
            if validates and (step % every == 0 or step == steps):
                loss = trainer.validation_loss()
                history.validation_loss = extended(history.validation_loss, [loss])
                history.validation_steps = extended(history.validation_steps, [step])
            if step == due[later - 1]:
                _take_snapshot(trainer)
            if callback and step and step % every == 0:
                trainer.settle()
                answer = callback(copy(history))
                if answer is True or answer is np.True_:  # a plot that it returns must not count
                    return
                if step < steps:
                    trainer.resume(every)
            if step == steps:
                return
            pause = min(due[later], step - step % every + every if validates or callback else steps)
            while history.steps < pause:
                trainer.advance(pause - history.steps)
                bar.show(history.steps, history.loss[-1])
    except KeyboardInterrupt as error:
        vars(error)["history"] = history
        error.add_note("The run so far is this error's .history: sys.last_value.history")
        raise
    finally:
        _take_snapshot(trainer)  # of a run that stopped early
        bar.close()


def _take_snapshot(trainer: Trainer) -> None:
    """Bring the model up to date, and copy its weights if that is wanted and not yet done."""
    history, taken = trainer.history, trainer.history.snapshot_steps
    trainer.settle()
    if history._copied and taken is not None and history.steps not in taken[-1:]:
        history.snapshots = extended(history.snapshots, [[p._data for p in history._copied[1]]])
        history.snapshot_steps = extended(taken, [history.steps])
