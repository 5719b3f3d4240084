"""The training loop: updates, with pauses for those who watch them.

A step that goes wrong on the compiled path is made again on the plain one.
"""

from __future__ import annotations

import math
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING

import numpy as np

from ..engine import DOMAIN_ERRORS
from ..record import Array
from .bfgs import BFGS, Point
from .ending import diverged
from .history import History, Stretch, extended
from .optimizers import SGD, Adam, assign, clip_factor, penalised
from .plain import Measure, PlainLoss, compile_loss, if_finite, pays
from .standardising import ScaledAdam, measure_step_sizes

if TYPE_CHECKING:
    from ..compiler.training.traced_loss import TracedLoss
    from ..compiler.training.update import MachineSteps

Callback = Callable[[History], object]
RUNAWAY = 1e30  # a loss that has grown by this factor stops the run at once
FREE_TRACES, TRACING = 4, 5_000  # after these, the steps between traces must pay for this work
OUR_RULES = SGD, Adam, ScaledAdam  # they read only their arguments, so many steps can go at once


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


class Trainer:
    """Updates `values`, an array of the parameters. The model is brought up to date by `settle`."""

    def __init__(
        self, plain: PlainLoss, history: History, steps: int, wanted: bool | str | None
    ) -> None:
        self.plain, self.history, self._wanted = plain, history, wanted
        self._objective, self._optimizer = plain.objective, plain.optimizer
        self._take_path(*compile_loss(plain, steps, wanted))
        self.values, self._is_settled = self._optimizer.values(), True
        self._stretch, self._traces = steps, 1
        self._machine: dict[object, MachineSteps] = {}

    @np.errstate(all="ignore")
    def advance(self, most: int) -> None:
        """Make at most `most` updates, and return soon."""
        history, optimizer, most = self.history, self._optimizer, self._size_steps(most)
        if type(optimizer) not in (*OUR_RULES, BFGS):  # it may look at the model
            self.settle()
        self._is_settled, start = False, self.values
        if not (stretch := self._compiled_stretch(most)):
            with self._naming_the_step():
                stretch = self._descend(self.plain.measures(1))
            if fault := self._fault(stretch):
                has_moved = optimizer.steps > 0 or (stretch.values != start).any()
                raise diverged(history, history.steps + 1, fault, bool(has_moved))
        if isinstance(optimizer, BFGS) and self.plain.batches.full and all(stretch.values == start):
            # Every further step would find no way down either.
            stretch = Stretch._make([rows * most for rows in stretch[:3]] + [*stretch[3:]])
        history.gradient_norm = extended(history.gradient_norm, stretch.norms)
        history.path = extended(history.path, stretch.path)
        history.loss = extended(history.loss, stretch.losses)
        done = optimizer.steps + len(stretch.losses)
        # One assignment, so that Ctrl-C finds the old or the new.
        self.values, optimizer.state, optimizer.steps = stretch.values, stretch.state, done

    def validation_loss(self) -> float:
        """The loss of the validation set."""
        if self._compiled and math.isfinite(loss := self._compiled.validation_loss(self.values)):
            return loss
        self.settle()
        with self._naming_the_step():
            return self.plain.validation_loss()

    def settle(self) -> None:
        """Bring the model up to date."""
        if not self._is_settled:
            assign(self._optimizer.parameters, self.values.tolist())
            self._is_settled = True
            if self._compiled and self.history.steps:
                self._compiled.leave_notes()

    def resume(self, steps: int) -> None:
        """Go on for `steps` after a callback, which may have changed anything but the data."""
        if self._compiled and self._compiled.reload():
            self.values = self._compiled.program.values[self._compiled.program.parameters.trained]
            return
        self.values = self._optimizer.values()
        if not self._compiled:
            return
        between = self.history.steps // self._traces
        if self._wanted or self._traces < FREE_TRACES or pays(self.plain, between, TRACING):
            self._take_path(*compile_loss(self.plain, steps, self._wanted or True))
            self._traces += 1
        else:
            reason = "a callback changes the model or the loss too often: raise every="
            self._take_path(None, reason)

    def _take_path(self, compiled: TracedLoss | None, reason: str) -> None:
        self._compiled, self.history.reason = compiled, reason
        self.history.backend = compiled.program.backend if compiled else "plain"
        if not compiled and self._wanted is not False:
            self.plain.bar.why_plain = reason

    def _size_steps(self, most: int) -> int:
        """Measure any step sizes that are due. Returns how many of `most` steps they hold for."""
        optimizer = self._optimizer
        if not (isinstance(optimizer, ScaledAdam) and len(optimizer.outside)):
            return most
        if optimizer.steps >= optimizer.due:
            self.settle()
            measure_step_sizes(optimizer, self._objective)
        return min(most, optimizer.due - optimizer.steps)

    def _compiled_stretch(self, most: int) -> Stretch | None:
        """Some sound steps on the compiled path, unless the next one is for the plain path."""
        if not (compiled := self._compiled):
            return None
        is_ours, keeps_path = type(self._optimizer) in OUR_RULES, self.history.path is not None
        # The first step goes alone, as its loss sets the limit for the rest.
        longest = compiled.longest(keeps_path) if is_ours and self.history.steps else 1
        count = min(most, self._stretch, longest)
        if is_ours and self.history.backend == "llvm":
            stretch = self._machine_steps(compiled).run(self.values, count, self._limit())
        else:
            stretch = self._descend(compiled.measures(count))
        if not self._fault(stretch):
            self._stretch = max(self._stretch, 2 * count)
            return stretch
        if count == 1:
            return None
        # Come up to the step that failed, and meet it alone.
        self._stretch = max(1, min(len(stretch.losses) - 1, count // 2))
        return self._compiled_stretch(most)

    def _machine_steps(self, compiled: TracedLoss) -> MachineSteps:
        """Their code holds the step sizes, and leaves out a momentum of 0."""
        optimizer = self._optimizer
        form = compiled, getattr(optimizer, "due", 0), bool(getattr(optimizer, "momentum", 0))
        if form not in self._machine:
            from ..compiler.training.update import MachineSteps

            self._machine = {form: MachineSteps(compiled, self.history)}
        return self._machine[form]

    def _descend(self, measures: list[Measure]) -> Stretch:
        """A step for each of the `measures`, as far as the first fault."""
        objective, optimizer, limit = self._objective, self._optimizer, self._limit()
        values, state = self.values.copy(), optimizer.state
        losses, norms, path = [], [], []
        for step, measure in enumerate(measures, optimizer.steps + 1):
            loss, gradient = measure(values)
            if objective.l1 or objective.l2:
                gradient = penalised(gradient, values, objective.l1, objective.l2)
            if (norm := math.sqrt(gradient.dot(gradient))) == math.inf:  # or only its square is
                norm = math.hypot(*gradient)
            losses.append(loss)
            norms.append(norm)
            if not (abs(loss) <= limit and norm < math.inf):
                break
            if isinstance(optimizer, BFGS):
                values, state = self._search(optimizer, measure, Point(values, loss, gradient))
            else:
                if norm > objective.clip:
                    gradient = gradient * clip_factor(norm, objective.clip)
                values, state = optimizer.update(values, gradient, state, step)
            if self.history.path is not None:
                path.append(values)
        return Stretch(losses, norms, path, *optimizer.as_arrays(values, state))

    def _search(self, optimizer: BFGS, measure: Measure, here: Point) -> tuple[Array, Array]:
        """A line search compares losses, so they must have the penalties too."""
        l1, l2 = self._objective.l1, self._objective.l2

        def penalty(values: Array) -> float:
            return sum(l1 * abs(p) + l2 * p * p / 2 for p in values.tolist())

        def point_at(values: Array) -> Point | None:
            if not (found := if_finite(measure, values)):
                return None
            return Point(values, found[0] + penalty(values), penalised(found[1], values, l1, l2))

        return optimizer.descend(here._replace(loss=here.loss + penalty(here.values)), point_at)

    def _limit(self) -> float:
        """The largest loss that does not count as divergence."""
        first = abs(float(self.history.loss[0])) if self.history.steps else math.inf
        return min(RUNAWAY * max(1.0, first), sys.float_info.max)

    def _fault(self, stretch: Stretch) -> str:
        """What went wrong, if anything. A number that overflows never comes back."""
        if not abs(stretch.losses[-1]) <= self._limit():
            return f"the loss is {stretch.losses[-1]:.3g}"
        if not np.isfinite(stretch.norms).all():
            return "a gradient is infinite or undefined"
        if not (np.isfinite(stretch.values).all() and np.isfinite(stretch.state).all()):
            return "the update is infinite or undefined"
        return ""

    @contextmanager
    def _naming_the_step(self) -> Iterator[None]:
        step = self.history.steps + 1
        try:
            yield
        except DOMAIN_ERRORS as error:
            if isinstance(error, OverflowError) and self._optimizer.steps:
                raise diverged(self.history, step, str(error)) from None
            error.add_note(f"This happened at step {step} of fit.")
            raise
