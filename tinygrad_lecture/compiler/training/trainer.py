"""Training on the compiled path. A step that goes wrong is handed to the plain path."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from ...engine.op import DOMAIN_ERRORS
from ...engine.sweep import gradients
from ...nn.structure import blueprint
from ...train.optimizers import holding
from ...train.plain import PlainTrainer
from .. import Untraceable
from ..backends import program_type
from ..confirmation import confirm, rows_to_confirm
from ..matrices import same
from ..memory import Array, table_of
from ..program import Program
from ..source import Source, no_collection
from .losses import REWRITES
from .steps import Checkpoint, steps_for

NUDGE = 1e-3


class CompiledTrainer:
    """Stands in for `plain`, with the same methods and, to rounding, the same results."""

    def __init__(self, plain: PlainTrainer, steps: int, machine_code: bool) -> None:
        objective = plain.objective
        sets = [(x.X, x.T) for x in (objective.examples, objective.validation) if x]
        if any(array.dtype == object for arrays in sets for array in arrays):
            raise Untraceable("the data holds Values")
        if len({T.shape[1] for _, T in sets}) > 1:
            raise Untraceable("the training and validation targets are of different widths")
        self.plain, self._table, self._kind = plain, table_of(*sets), program_type(machine_code)
        self.backend, self._length, self._stretch = self._kind.backend, steps, steps
        self._checkpoint: Checkpoint
        self._ahead = False  # whether the checkpoint may be newer than the model
        self.traces = 0
        self.compile(steps)

    @no_collection()
    def compile(self, steps: int) -> None:
        """Trace the model and the loss as they are now, and confirm them for a run of `steps`."""
        objective, optimizer = self.plain.objective, self.plain.optimizer
        size, (examples, inputs) = self.plain.batches.size, objective.examples.X.shape

        def loss(row: list[Any]) -> Any:
            return objective.loss_at(row[:inputs], row[inputs:] if row[inputs + 1 :] else row[-1])

        def described() -> Any:
            known = objective.is_standard and blueprint(objective.model)
            return ((known[0], objective.loss), known[1]) if known else None

        roots, first = [objective.model, objective.loss], self._table[0].tolist()
        self._trained = [*optimizer.parameters]
        source = self._source = Source(loss, roots, first, self._trained, REWRITES, described)
        if source.reaches(optimizer):
            raise Untraceable("the model or the loss reads the optimiser, which changes")
        self._program = self._kind(source.schedule, size)
        self._judge: Program | None = None  # for a validation set, if that needs longer blocks
        self._steps = steps_for(self._program, self.plain, self._table, self._length)
        rows = rows_to_confirm(self._table[:examples], steps * size, source.has_user_code)
        if source.has_user_code:  # other weights show up a number that was fixed at the trace
            values = optimizer.values()
            values += NUDGE * (abs(values) + 1) * np.cos(np.arange(len(values)))
            with holding(self._trained, values):
                self._confirm(rows.pop())
        for row in rows:
            self._confirm(row)
        self._load()
        self.traces += 1

    def reload(self) -> bool:
        """Take on the present parameters and settings, unless the model or the loss has changed."""
        holds = self._source.holds() and same(self._trained, self.plain.optimizer.parameters)
        if holds := holds and self._steps.suits_the_optimiser():
            self._load()
        return holds

    def advance(self, most: int) -> None:
        """Make at most `most` updates, and return soon."""
        plain, steps, start = self.plain, self._steps, self._checkpoint
        # The first step goes alone, as its loss sets the limit for the rest.
        count = min(most, self._stretch, steps.longest) if plain.log.loss else 1
        with np.errstate(all="ignore"):
            stretch = steps.run(start, count)
        if len(stretch.losses) == count and stretch.is_finite():
            plain.log.add(stretch.losses, stretch.norms, stretch.path)
            self._ahead = True
            self._checkpoint = stretch.end  # one assignment, so Ctrl-C finds the old or the new
            self._stretch = min(2 * self._stretch, steps.longest)
            if steps.settles_each:
                self.settle()
        elif count > 1:  # come up to the step that failed, and meet it alone
            self._stretch = max(1, min(len(stretch.losses), count // 2))
            self.advance(most)
        else:
            self.settle()
            plain.advance(1)  # it raises the error, if there is one
            self._load()

    def validation_loss(self) -> float:
        """The loss of the validation set, whose rows follow the training set's."""
        objective, program = self.plain.objective, self._program
        rows = np.arange(len(objective.examples.X), len(self._table), dtype=np.int64)
        if self.backend == "numpy" and len(rows) > 4 * program.block:  # a block costs many calls
            self._judge = self._judge or self._kind(self._source.schedule, len(rows))
            self._judge.values[:] = program.values
            program = self._judge
        program.values[program.parameters.trained] = self._checkpoint.values
        with np.errstate(all="ignore"):
            loss = program.run(self._table, rows, objective.weight(len(rows)), backward=False)
        if loss is not None and np.isfinite(loss):
            return loss
        self.settle()
        return self.plain.validation_loss()

    def settle(self) -> None:
        """Bring the model and the optimiser up to date."""
        values, state, done = self._checkpoint
        plain, source = self.plain, self._source
        if self._ahead and done > plain.optimizer.steps:
            plain.optimizer.accept(values, state, done - plain.optimizer.steps)
            self._ahead = False
            if source.leaves_notes:  # such as self.last, which is then of the latest example
                row = plain.batches.take(done - 1, 1)[0][-1]
                with suppress(*DOMAIN_ERRORS):
                    plain.objective.loss_of_row(plain.objective.examples, row)
                source.accept_notes()

    def _load(self) -> None:
        program, optimizer = self._program, self.plain.optimizer
        program.load(self._source.leaves)
        values = program.values[program.parameters.trained]
        self._checkpoint = Checkpoint(values, optimizer.state, optimizer.steps)

    def _confirm(self, row: int) -> None:
        program, objective = self._program, self.plain.objective

        def plain() -> list[Array]:
            loss = objective.loss_of_row(objective.examples, row)
            found = gradients(loss)
            slopes = [found.get(p, 0.0) for p in self.plain.optimizer.parameters]
            return [np.array(loss._data), np.array(slopes)]

        def compiled() -> list[Array] | None:
            with np.errstate(all="ignore"):
                loss = program.run(self._table, np.array([row], np.int64), 1.0, backward=True)
            slopes = program.gradient[program.parameters.trained]
            return None if loss is None else [np.array(loss), slopes]

        program.load(self._source.leaves)
        with self._source.undoing():
            confirm(program, plain, compiled)
