"""The training loop: updates, with pauses for validation, snapshots and a callback."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from . import path_choice as compiled
from .divergence import DivergenceError, check_ending
from .history import History
from .plain import PlainTrainer

Callback = Callable[[History], object]


class Loop:
    """A run of `steps` updates, on the path that suits it and that `wanted` allows."""

    def __init__(self, plain: PlainTrainer, steps: int, wanted: bool | str | None) -> None:
        self._start = plain.optimizer.values()
        plain.log.begin(self._start)
        self._plain, self._log, self._steps, self._wanted = plain, plain.log, steps, wanted
        self._trainer, self._reason = compiled.choose(plain, steps, wanted)

    def run(self, every: int, callback: Callback | None) -> History:
        """Train. An error that ends the run has the history so far."""
        try:
            self._train(every, callback)
            check_ending(self._plain.objective, self._history(), self._start)
        except (DivergenceError, KeyboardInterrupt) as error:
            vars(error)["history"] = self._history()
            if isinstance(error, KeyboardInterrupt):
                error.add_note("The run so far is this error's .history: sys.last_value.history")
            raise
        finally:
            self._trainer.settle()
            self._snapshot()  # of a run that stopped early
            self._plain.bar.close()
        return self._history()

    def _train(self, every: int, callback: Callback | None) -> None:
        steps, snapshots = self._steps, self._log.snapshots
        watched = callback or self._plain.objective.validation
        self._validate()
        self._snapshot()
        while (done := len(self._log.loss)) < steps:
            pause = min(steps, done - done % every + every) if watched else steps
            due = snapshots.next_after(done) if snapshots else steps
            self._advance_to(step := min(pause, due))
            if step == due:
                self._snapshot()
            if step == pause:
                self._validate()
            if callback and step % every == 0:
                answer = callback(self._history())
                if answer is True or answer is np.True_:  # a plot that it returns must not count
                    return
                if step < steps:
                    self._trainer, self._reason = compiled.resume(
                        self._trainer, self._reason, every, self._wanted
                    )

    def _advance_to(self, step: int) -> None:
        bar, losses = self._plain.bar, self._log.loss
        unasked = self._trainer is self._plain and self._wanted is not False
        bar.why_plain = self._reason if unasked else ""
        while len(losses) < step:
            self._trainer.advance(step - len(losses))
            bar.show(len(losses), losses.array[-1])

    def _validate(self) -> None:
        if self._plain.objective.validation:
            self._log.validation_loss.extend([self._trainer.validation_loss()])
            self._log.validation_steps.extend([len(self._log.loss)])

    def _snapshot(self) -> None:
        if self._log.snapshots:
            self._trainer.settle()
            self._log.snapshots.take(len(self._log.loss))

    def _history(self) -> History:
        self._trainer.settle()
        return self._log.history(self._plain.batches.per_epoch, self._trainer.backend, self._reason)
