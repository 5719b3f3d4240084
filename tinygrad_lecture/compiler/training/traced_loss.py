"""A model's loss on a set of examples as a program, confirmed against the plain path."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any

import numpy as np

from ...engine import Value
from ...engine.op import DOMAIN_ERRORS
from ...engine.sweep import gradients
from ...engine.undo import undoing
from ...nn.dropout import masks_from
from ...nn.examples import Examples
from ...nn.objective import Objective
from ...nn.structure import blueprint
from ...train.optimizers import holding
from ...train.sampling import Masks
from ..confirmation import confirm, rows_to_confirm
from ..memory import Array, Indices, aligned, table_of
from ..program import Program
from ..refusal import Untraceable
from ..source import Source

NUDGE = 1e-3


class TracedLoss:
    """The `program` reads a row of `width` numbers: an input, its target, and any packed masks."""

    program: Program

    def __init__(
        self,
        objective: Objective,
        examples: Examples,
        trained: Sequence[Value],
        masks: Masks | None,
    ) -> None:
        if object in (examples.X.dtype, examples.T.dtype):
            raise Untraceable("the data holds Values")
        self._objective, self._examples, self._masks = objective, examples, masks
        self._trained, self.mask_kinds = [*trained], self._masks_of_a_call() if masks else []
        widths = [width for width, _ in self.mask_kinds]
        blanks = [np.zeros((len(examples), -(-width // 8))) for width in widths]
        self._data = table_of(examples.X, examples.T, *blanks)
        self._numbers, self.width = examples.X.shape[1] + examples.T.shape[1], self._data.shape[1]
        self._buffer = np.empty((0, self.width))
        row = self._data[0, : self._numbers].tolist() + [1.0] * sum(widths)
        roots = [objective.model, objective.loss]
        self.source = Source(self._loss, roots, row, trained, self._described)
        self.source.schedule.graph.masks = self.mask_kinds

    def compile(self, kind: type[Program], batch_size: int, run_length: int) -> None:
        """Make the `program`, and confirm it as well as a run of so many examples allows."""
        self.program = kind(self.source.schedule, batch_size)
        has_user_code = self.source.has_user_code
        rows = rows_to_confirm(self._data[:, : self._numbers], run_length, has_user_code)
        if has_user_code:  # other weights show up a number that was fixed at the trace
            values = np.array([p._data for p in self._trained])
            values += NUDGE * (abs(values) + 1) * np.cos(np.arange(len(values)))
            with holding(self._trained, values):
                self._confirm(rows.pop())
        for row in rows:
            self._confirm(row)

    def batches(self, rows: Indices, first: int) -> tuple[Array, Indices]:
        """A table, and the places in it of `rows`. The run has taken `first` examples before."""
        if not (self._masks and self.mask_kinds):
            return self._data, rows
        if len(self._buffer) < len(rows):
            self._buffer = aligned(len(rows) * self.width).reshape(-1, self.width)
        table, column = self._buffer[: len(rows)], self._numbers
        self._data.take(rows, axis=0, out=table, mode="clip")  # any other mode makes a copy first
        for number, (width, p) in enumerate(self.mask_kinds):
            for packed in self._masks.draw(first, number, p, len(rows), width).T:
                table[:, column] = packed
                column += 1
        return table, np.arange(len(rows), dtype=np.int64)

    def run(self, rows: Indices, first: int, weight: float, backward: bool) -> float | None:
        """See `Program.run` and `batches`."""
        with np.errstate(all="ignore"):
            return self.program.run(*self.batches(rows, first), weight, backward)

    def call_plainly(self, row: int, first: int) -> Value:
        """An example's loss on the plain path, with the masks that `batches` gives it."""
        with masks_from(self._masks.of_example(first)) if self._masks else nullcontext():
            return self._objective.loss_of_row(self._examples, row)

    def _masks_of_a_call(self) -> list[tuple[int, float]]:
        """The width and the probability of each mask that one example takes."""
        kinds = []

        def note(width: int, p: float) -> list[float]:
            kinds.append((width, p))
            return [1.0] * width

        try:
            with undoing(self._objective.model), masks_from(note):
                self._objective.output_of_row(self._examples, 0)
        except DOMAIN_ERRORS:
            raise Untraceable("the model meets an error") from None
        return kinds

    def _loss(self, row: list[Any]) -> Value:
        inputs, end = self._examples.X.shape[1], self._numbers
        x, t, factors = row[:inputs], row[inputs:end], iter(row[end:])
        with masks_from(lambda n, _: [*islice(factors, n)]) if self._masks else nullcontext():
            return self._objective.loss_at(x, t if len(t) > 1 else t[0])

    def _described(self) -> Any:
        known = self._objective.is_standard and blueprint(self._objective.model)
        return ((known[0], self._objective.loss), known[1]) if known else None

    def _confirm(self, row: int) -> None:
        program = self.program

        def plain() -> list[Array]:
            loss = self.call_plainly(row, row)
            found = gradients(loss)
            return [np.array(loss._data), np.array([found.get(p, 0.0) for p in self._trained])]

        def compiled() -> list[Array] | None:
            loss = self.run(np.array([row], np.int64), row, 1.0, backward=True)
            slopes = program.gradient[program.parameters.trained]
            return None if loss is None else [np.array(loss), slopes]

        program.load(self.source.leaves)
        with self.source.undoing():
            confirm(program, plain, compiled)
