"""A model's loss on a set of examples as a program, confirmed against the plain path."""

from __future__ import annotations

import math
from contextlib import nullcontext, suppress
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np

from ...engine import DOMAIN_ERRORS, Value, gradients
from ...engine.undo import undoing
from ...nn.dropout import masks_from
from ...nn.module import evaluating
from ...nn.structure import blueprint
from ...train.optimizers import holding
from ...train.plain import Measure, PlainLoss
from ...train.trial_run import require_gradient
from ..dataflow import same
from ..memory import Array, Indices, aligned, table_of
from ..program import Program, confirm, rows_to_confirm
from ..refusal import Untraceable
from ..source import Source, no_collection

NUDGE = 1e-3
# These keep a stretch short enough for Ctrl-C, and its indices and recorded parameters small.
WORK_PER_STRETCH = 1e9  # multiplications: some tens of milliseconds
WORK_PER_NODE, WORK_PER_NUMPY_INSTRUCTION = 100, 50_000
NUMBERS_PER_STRETCH, MASKS_PER_STRETCH, MAX_STRETCH = 2**17, 2**18, 2**13


class TracedLoss:
    """Stands in for `plain`. A loss of nan means that only the plain path can tell.

    The `program` reads a row of numbers: an input, its target, and any packed masks.
    """

    @no_collection()
    def __init__(self, plain: PlainLoss, kind: type[Program], steps: int, block: int) -> None:
        """Trace the model and the loss as they are, and confirm them for a run of `steps`."""
        self.plain, self._objective, examples = plain, plain.objective, plain.objective.examples
        if object in (examples.X.dtype, examples.T.dtype):
            raise Untraceable("the data holds Values")
        self._trained = [*plain.optimizer.parameters]
        self._masks = self._masks_of_a_call() if plain.batches.masks else []
        blanks = [np.zeros((len(examples), -(-width // 8))) for width, _ in self._masks]
        self._data, self._buffer = table_of(examples.X, examples.T, *blanks), np.empty(0)
        self._numbers = examples.X.shape[1] + examples.T.shape[1]
        row = self._data[0, : self._numbers].tolist() + [1.0] * sum(n for n, _ in self._masks)
        roots = [self._objective.model, self._objective.loss]
        self._source = source = Source(self._loss, roots, row, self._trained, self._described)
        if source.reaches(plain.optimizer):
            raise Untraceable("the model or the loss reads the optimiser, which changes")
        source.schedule.graph.masks = self._masks
        self.program = kind(source.schedule, block)
        rows = rows_to_confirm(self._data[:, : self._numbers], steps * block, source.has_user_code)
        if source.has_user_code:  # other weights show up a number that was fixed at the trace
            values = plain.optimizer.values()
            values += NUDGE * (abs(values) + 1) * np.cos(np.arange(len(values)))
            with holding(self._trained, values):
                self._confirm(rows.pop())
        for row in rows:
            self._confirm(row)
        self.program.load(source.leaves)
        self._held_out: TracedLoss | None = None

    @classmethod
    def of_run(cls, plain: PlainLoss, kind: type[Program], steps: int) -> TracedLoss:
        """With the validation loss too, for which a model may compute something else."""
        objective, size, held_out = plain.objective, plain.batches.size, None
        require_gradient(objective, plain.optimizer.parameters)
        if examples := objective.validation:
            # On NumPy each block costs many calls, so the blocks are as long as can be.
            block = size if kind.backend == "llvm" else len(examples)
            with evaluating(objective.model):
                held_out = cls(plain.of_all(objective, plain.optimizer, examples), kind, 0, block)
        loss = cls(plain, kind, steps, size)
        loss._held_out = held_out
        return loss

    def reload(self) -> bool:
        """Take on the present parameters, unless the model or the loss has changed."""
        if not (self._source.holds() and same(self._trained, self.plain.optimizer.parameters)):
            return False
        for loss in filter(None, (self, self._held_out)):
            loss.program.load(loss._source.leaves)
        return True

    def longest(self, keeps_path: bool) -> int:
        """The most steps to make at once."""
        plan, examples = self.program.plan, self.plain.batches.size
        size = plan.parameters.size
        work = max(examples, 8) * (size + plan.size * WORK_PER_NODE)
        if self.program.backend == "numpy":
            work += (len(plan.forward) + len(plan.backward)) * WORK_PER_NUMPY_INSTRUCTION
        stored = max(examples, size if keeps_path else 0)
        most = min(MAX_STRETCH, WORK_PER_STRETCH / work, NUMBERS_PER_STRETCH / stored)
        if self._masks:
            most = min(most, MASKS_PER_STRETCH / (examples * self._data.shape[1]))
        return max(1, int(most))

    def batches(self, steps: int) -> tuple[Array, Indices, Indices]:
        """A table, the rows of it that the next `steps` take, and the size of each batch."""
        batches, first = self.plain.batches, self.plain.optimizer.steps
        rows, sizes = batches.take(first, steps)
        if batches.full and self._masks:
            rows = np.tile(rows, steps)
        return *self._with_masks(rows, batches.rows_before(first)), sizes

    def measures(self, steps: int) -> list[Measure]:
        """See `PlainLoss`."""
        table, rows, sizes = self.batches(steps)
        if len(rows) == sizes[0]:  # every step takes the same rows
            return [partial(self._measure, table, rows)] * steps
        ends = pairwise([0, *sizes.cumsum().tolist()])
        return [partial(self._measure, table, rows[start:end]) for start, end in ends]

    def validation_loss(self, values: Array) -> float:
        """The loss of the validation set."""
        assert self._held_out
        table = self._held_out._data
        rows = np.arange(len(table), dtype=np.int64)
        with np.errstate(all="ignore"):
            return self._held_out._measure(table, rows, values, backward=False)[0]

    def leave_notes(self) -> None:
        """Let what the model keeps for a look, such as self.last, be of the latest example."""
        batches, done = self.plain.batches, self.plain.optimizer.steps
        if self._source.leaves_notes:
            with suppress(*DOMAIN_ERRORS):
                self._call_plainly(batches.take(done - 1, 1)[0][-1], batches.rows_before(done) - 1)
            self._source.accept_notes()

    def _measure(
        self, table: Array, rows: Indices, values: Array, backward: bool = True
    ) -> tuple[float, Array]:
        program, trained = self.program, self.program.parameters.trained
        program.values[trained] = values
        loss = program.run(table, rows, self._objective.weight(len(rows)), backward)
        return math.nan if loss is None else loss, program.gradient.take(trained)

    def _with_masks(self, rows: Indices, first: int) -> tuple[Array, Indices]:
        """A table, and the places in it of `rows`. The run has taken `first` examples before."""
        masks, shape = self.plain.batches.masks, (len(rows), self._data.shape[1])
        if not (masks and self._masks):
            return self._data, rows
        if len(self._buffer) < len(rows):
            self._buffer = aligned(math.prod(shape)).reshape(shape)
        table, column = self._buffer[: len(rows)], self._numbers
        self._data.take(rows, axis=0, out=table, mode="clip")  # any other mode makes a copy first
        for number, (width, p) in enumerate(self._masks):
            for packed in masks.draw(first, number, p, len(rows), width).T:
                table[:, column] = packed
                column += 1
        return table, np.arange(len(rows), dtype=np.int64)

    def _call_plainly(self, row: int, first: int) -> Value:
        with self.plain.batches.masks_of(first):
            return self._objective.loss_of_row(self._objective.examples, row)

    def _masks_of_a_call(self) -> list[tuple[int, float]]:
        """The width and the probability of each mask that one example takes."""
        kinds = []

        def note(width: int, p: float) -> list[float]:
            kinds.append((width, p))
            return [1.0] * width

        try:
            with undoing(self._objective.model), masks_from(note):
                self._objective.output_of_row(self._objective.examples, 0)
        except DOMAIN_ERRORS:
            raise Untraceable("the model meets an error") from None
        return kinds

    def _loss(self, row: list[Any]) -> Value:
        inputs, end = self._objective.examples.X.shape[1], self._numbers
        x, t, factors = row[:inputs], row[inputs:end], iter(row[end:])
        with masks_from(lambda n, _: [*islice(factors, n)]) if self._masks else nullcontext():
            return self._objective.loss_at(x, t if len(t) > 1 else t[0])

    def _described(self) -> Any:
        known = self._objective.is_standard and blueprint(self._objective.model)
        return ((known[0], self._objective.loss), known[1]) if known else None

    def _confirm(self, row: int) -> None:
        program = self.program

        def plain() -> list[Array]:
            loss = self._call_plainly(row, row)
            found = gradients(loss)
            return [np.array(loss._data), np.array([found.get(p, 0.0) for p in self._trained])]

        def compiled() -> list[Array] | None:
            with np.errstate(all="ignore"):
                loss = program.run(*self._with_masks(np.array([row], np.int64), row), 1.0, True)
            slopes = program.gradient[program.parameters.trained]
            return None if loss is None else [np.array(loss), slopes]

        program.load(self._source.leaves)
        with self._source.undoing():
            confirm(program, plain, compiled)
