"""Training on the compiled path. A step that goes wrong is handed to the plain path."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from ...engine.op import DOMAIN_ERRORS
from ...nn.mode import evaluating
from ...train.optimizers import SGD, Adam
from ...train.plain import PlainTrainer
from ...train.refusals import require_gradient
from ...train.standardising import ScaledAdam
from ..backends import program_type
from ..matrices import same
from ..memory import Array
from ..refusal import Untraceable
from ..source import no_collection
from .steps import ArraySteps, Checkpoint
from .traced_loss import TracedLoss


class CompiledTrainer:
    """Stands in for `plain`, with the same methods and, to rounding, the same results."""

    def __init__(self, plain: PlainTrainer, steps: int, machine_code: bool) -> None:
        require_gradient(plain.objective, plain.optimizer.parameters)
        self.plain, self._kind = plain, program_type(machine_code)
        self.backend, self._length, self._stretch = self._kind.backend, steps, steps
        self._checkpoint: Checkpoint
        self._ahead = False  # whether the checkpoint may be newer than the model
        self.traces = 0
        self.compile(steps)

    @no_collection()
    def compile(self, steps: int) -> None:
        """Trace the model and the loss as they are now, and confirm them for a run of `steps`."""
        plain, objective, size = self.plain, self.plain.objective, self.plain.batches.size
        self._trained, self._held_out = [*plain.optimizer.parameters], None
        if examples := objective.validation:  # a model may compute something else in this mode
            with evaluating(objective.model):
                self._held_out = TracedLoss(objective, examples, self._trained, None)
                # On NumPy each block costs many calls, so the blocks are as long as can be.
                block = size if self.backend == "llvm" else len(examples)
                self._held_out.compile(self._kind, block, 0)
        self._loss = TracedLoss(objective, objective.examples, self._trained, plain.masks)
        if self._loss.source.reaches(plain.optimizer):
            raise Untraceable("the model or the loss reads the optimiser, which changes")
        self._loss.compile(self._kind, size, steps * size)
        self.take_optimiser()
        self.traces += 1

    def take_optimiser(self) -> None:
        """Make the steps for the optimiser as it is now."""
        kind = ArraySteps
        if self.backend == "llvm":
            from .update import MachineSteps

            kind = MachineSteps
        is_ours = type(self.plain.optimizer) in (SGD, Adam, ScaledAdam)  # others may read the model
        self._steps = kind(self._loss, self.plain, self._length) if is_ours else None
        self._momentum = bool(getattr(self.plain.optimizer, "momentum", 0))  # SGD leaves out a 0
        self._load()

    def reload(self) -> bool:
        """Take on the present parameters and settings, unless the model or the loss has changed."""
        holds = self._loss.source.holds() and same(self._trained, self.plain.optimizer.parameters)
        if holds := holds and self._momentum == bool(getattr(self.plain.optimizer, "momentum", 0)):
            self._load()
        return holds

    def advance(self, most: int) -> None:
        """Make at most `most` updates, and return soon."""
        plain, steps, start = self.plain, self._steps, self._checkpoint
        if steps is None:  # the optimiser's own code runs, around compiled gradients
            plain.advance(most, self.evaluate)
            self._leave_notes()
            self._load()
            return
        # The first step goes alone, as its loss sets the limit for the rest.
        count = min(most, self._stretch, steps.longest) if plain.log.loss else 1
        with np.errstate(all="ignore"):
            stretch = steps.run(start, count)
        # A parameter or state that overflows never comes back, so the end tells of every step.
        numbers = stretch.norms, stretch.end.values, stretch.end.state
        if len(stretch.losses) == count and all(np.isfinite(x).all() for x in numbers):
            plain.log.add(stretch.losses, stretch.norms, stretch.path)
            self._ahead = True
            self._checkpoint = stretch.end  # one assignment, so Ctrl-C finds the old or the new
            self._stretch = min(2 * self._stretch, steps.longest)
        elif count > 1:  # come up to the step that failed, and meet it alone
            self._stretch = max(1, min(len(stretch.losses), count // 2))
            self.advance(most)
        else:
            self.settle()
            plain.advance(1)  # it raises the error, if there is one
            self._load()

    def validation_loss(self) -> float:
        """The loss of the validation set."""
        objective, held_out = self.plain.objective, self._held_out
        assert held_out and objective.validation
        rows = np.arange(len(objective.validation), dtype=np.int64)
        held_out.program.values[held_out.program.parameters.trained] = self._checkpoint.values
        loss = held_out.run(rows, 0, objective.weight(len(rows)), backward=False)
        if loss is not None and np.isfinite(loss):
            return loss
        self.settle()
        return self.plain.validation_loss()

    def settle(self) -> None:
        """Bring the model and the optimiser up to date."""
        (values, state, done), optimizer = self._checkpoint, self.plain.optimizer
        if self._ahead and done > optimizer.steps:
            optimizer.accept(values, state, done - optimizer.steps)
            self._ahead = False
            self._leave_notes()

    def _leave_notes(self) -> None:
        """Let what the model keeps for a look, such as self.last, be of the latest example."""
        batches, done = self.plain.batches, self.plain.optimizer.steps
        if self._loss.source.leaves_notes:
            row = batches.take(done - 1, 1)[0][-1]
            with suppress(*DOMAIN_ERRORS):
                self._loss.call_plainly(row, batches.rows_before(done) - 1)
            self._loss.source.accept_notes()

    def evaluate(self, values: Array) -> tuple[float, Array] | None:
        """See `PlainTrainer`. It also gives None where only the plain path can tell."""
        plain, program, step = self.plain, self._loss.program, self.plain.optimizer.steps
        program.values[program.parameters.trained] = values
        rows, _ = plain.batches.take(step, 1)
        weight = plain.objective.weight(len(rows))
        loss = self._loss.run(rows, plain.batches.rows_before(step), weight, backward=True)
        gradient = program.gradient[program.parameters.trained]
        return (loss, gradient) if loss is not None and np.isfinite(loss + gradient).all() else None

    def _load(self) -> None:
        program, optimizer = self._loss.program, self.plain.optimizer
        program.load(self._loss.source.leaves)
        if self._held_out:
            self._held_out.program.load(self._held_out.source.leaves)
        values = program.values[program.parameters.trained]
        self._checkpoint = Checkpoint(values, optimizer.state, optimizer.steps)
