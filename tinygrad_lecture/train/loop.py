"""The training loop: the choice of a path, then updates, with pauses for those who watch them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..engine.reach import Reach
from ..nn.prediction import WORK_PER_EXAMPLE, work_of
from .divergence import DivergenceError, check_ending
from .history import History
from .plain import PlainTrainer
from .standardising import ScaledAdam
from .step_sizes import measure_step_sizes

if TYPE_CHECKING:
    from ..compiler.training.trainer import CompiledTrainer

Callback = Callable[[History], object]

# The choice rests on the job alone, not on a clock or on what is compiled already, so that a cell
# gives the same bits each time it is run. Work is counted in parameters visited; one takes about
# half a microsecond on the plain path, forward and back.
WORTH_COMPILING = 50_000
TRACING = 5_000  # what a trace costs, besides some examples' worth
EXAMPLES_PER_TRACE = 4
FREE_TRACES = 4  # after these, the steps between traces must on average pay for one
RAGGED = (
    'the examples differ in length: to compile, pad them as in "Sequences of unequal length" in '
    "docs/networks.md"
)


class Loop:
    """A run of `steps` updates, on the path that suits it and that `wanted` allows."""

    def __init__(self, plain: PlainTrainer, steps: int, wanted: bool | str | None) -> None:
        self._plain, self._log, self._steps, self._wanted = plain, plain.log, steps, wanted
        self.trainer: PlainTrainer | CompiledTrainer = plain
        self._reason = self._compile()

    def run(self, every: int, callback: Callback | None) -> History:
        """Train. An error that ends the run has the history so far."""
        start = self._plain.optimizer.values()
        if self._log.path is not None:
            self._log.path.extend([start])
        try:
            self._train(every, callback)
            check_ending(self._plain.objective, self._history(), start)
        except (DivergenceError, KeyboardInterrupt) as error:
            vars(error)["history"] = self._history()
            if isinstance(error, KeyboardInterrupt):
                error.add_note("The run so far is this error's .history: sys.last_value.history")
            raise
        finally:
            self.trainer.settle()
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
                    self._resume(every)

    def _advance_to(self, step: int) -> None:
        bar, losses = self._plain.bar, self._log.loss
        unasked = self.trainer is self._plain and self._wanted is not False
        bar.why_plain = self._reason if unasked else ""
        while len(losses) < step:
            self.trainer.advance(self._size_steps(step - len(losses)))
            bar.show(len(losses), losses.array[-1])

    def _size_steps(self, most: int) -> int:
        """Measure any step sizes that are due. Returns how many of `most` steps they hold for."""
        optimizer = self._plain.optimizer
        if not (isinstance(optimizer, ScaledAdam) and len(optimizer.outside)):
            return most
        self.trainer.settle()
        if optimizer.steps >= optimizer.due:
            measure_step_sizes(optimizer, self._plain.objective)
            if not isinstance(self.trainer, PlainTrainer):
                self.trainer.take_optimiser()
        return min(most, optimizer.due - optimizer.steps)

    def _validate(self) -> None:
        if self._plain.objective.validation:
            self._log.validation_loss.extend([self.trainer.validation_loss()])
            self._log.validation_steps.extend([len(self._log.loss)])

    def _snapshot(self) -> None:
        if self._log.snapshots:
            self.trainer.settle()
            self._log.snapshots.take(len(self._log.loss))

    def _history(self) -> History:
        self.trainer.settle()
        return self._log.history(self._plain.batches.per_epoch, self.trainer.backend, self._reason)

    def _compile(self) -> str:
        """Take the compiled path if it suits. Returns why no faster path runs."""
        objective, wanted = self._plain.objective, self._wanted
        if wanted is not None and not wanted:
            return "compiled=False was given"
        if objective.is_ragged:
            return RAGGED
        # Sizing up a model takes a call, which must be undone. The compiler refuses one that can't.
        code = [] if objective.is_standard else [objective.model, objective.given_loss]
        unknown = Reach(code).unknown
        if not (unknown or wanted or self._pays(self._steps, WORTH_COMPILING)):
            return "the job is too small for compiling to pay"
        from ..compiler.backends import why_no_llvm
        from ..compiler.refusal import Untraceable, unseen
        from ..compiler.training.trainer import CompiledTrainer

        if unknown:
            return str(unseen(unknown[0]))
        reason = 'compiled="numpy" was given' if wanted == "numpy" else why_no_llvm()
        try:
            self.trainer = CompiledTrainer(self._plain, self._steps, machine_code=not reason)
        except Untraceable as refusal:
            return str(refusal)
        return reason

    def _resume(self, steps: int) -> None:
        """Go on for `steps` after a callback, which may have changed anything but the data."""
        if isinstance(trainer := self.trainer, PlainTrainer) or trainer.reload():
            return
        from ..compiler.refusal import Untraceable

        between = len(self._log.loss) // trainer.traces
        try:
            if not (self._wanted or trainer.traces < FREE_TRACES or self._pays(between, TRACING)):
                raise Untraceable(
                    "a callback changes the model or the loss too often: raise every="
                )
            trainer.compile(steps)
        except Untraceable as refusal:
            self.trainer, self._reason = self._plain, str(refusal)

    def _pays(self, steps: int, cost: int) -> bool:
        objective = self._plain.objective
        examples = steps * self._plain.batches.size + len(objective.validation or ())
        examples -= EXAMPLES_PER_TRACE
        if examples * WORK_PER_EXAMPLE >= cost:  # whatever the model's size
            return True
        return examples * work_of(objective.model, objective.nodes) >= cost
