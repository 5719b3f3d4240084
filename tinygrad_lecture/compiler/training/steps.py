"""Making a stretch of steps with a compiled gradient, and the update in NumPy."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...train.optimizers import clip_factor, penalised
from ...train.plain import PlainTrainer
from ..memory import Array, Indices
from .traced_loss import TracedLoss

# These keep a stretch short enough for Ctrl-C, and its indices and recorded parameters small.
WORK_PER_STRETCH = 1e9  # multiplications: some tens of milliseconds
WORK_PER_NODE, WORK_PER_NUMPY_INSTRUCTION = 100, 50_000
NUMBERS_PER_STRETCH, MASKS_PER_STRETCH = 2**17, 2**18
MAX_STRETCH = 2**13


class Checkpoint(NamedTuple):
    """The trained parameters and the optimiser's state, after `steps` updates."""

    values: Array
    state: Array
    steps: int


class Attempt(NamedTuple):
    """The steps up to the first fault. Only if there was none does `end` follow the last."""

    losses: Any
    norms: Any
    path: Any
    end: Checkpoint


class ArraySteps:
    """Runs the optimiser's own code on arrays, so it suits any back end."""

    def __init__(self, loss: TracedLoss, plain: PlainTrainer, length: int) -> None:
        self._loss, self._plain, program = loss, plain, loss.program
        objective, plan, size = plain.objective, program.plan, program.parameters.size
        self._wants_norm = plain.log.norms is not None or objective.clip < math.inf
        work = max(plain.batches.size, 8) * (size + plan.size * WORK_PER_NODE)
        if program.backend == "numpy":
            work += (len(plan.forward) + len(plan.backward)) * WORK_PER_NUMPY_INSTRUCTION
        if loss.mask_kinds:
            length = min(length, MASKS_PER_STRETCH // (plain.batches.size * loss.width))
        stored = max(plain.batches.size, size if plain.log.path is not None else 0)
        limits = length, MAX_STRETCH, WORK_PER_STRETCH / work, NUMBERS_PER_STRETCH / stored
        self.longest = max(1, int(min(limits)))

    def run(self, start: Checkpoint, count: int) -> Attempt:
        """Try `count` steps."""
        program, plain, (values, state, step) = self._loss.program, self._plain, start
        objective, optimizer, trained = plain.objective, plain.optimizer, program.parameters.trained
        table, rows, sizes = self._batches(step, count)
        moves, limit, first = len(rows) > sizes[0], plain.loss_limit(), 0
        losses, norms, path = [], [], []
        for size in sizes.tolist():
            program.values[trained] = values
            loss = program.run(table, rows[first : first + size], objective.weight(size), True)
            if loss is None or not abs(loss) <= limit:
                break
            first, step, gradient = first + moves * size, step + 1, program.gradient.take(trained)
            if objective.l1 or objective.l2:
                gradient = penalised(gradient, values, objective.l1, objective.l2)
            if self._wants_norm:
                norms.append(math.sqrt(gradient.dot(gradient)))
                gradient = gradient * clip_factor(norms[-1], objective.clip)
            values, state = optimizer.update(values, gradient, state, step)
            losses.append(loss)
            if plain.log.path is not None:
                path.append(values)
        return Attempt(losses, norms, path, Checkpoint(values, np.array(state), step))

    def _batches(self, step: int, count: int) -> tuple[Array, Indices, Indices]:
        """A table, the rows of it that `count` steps take, and the size of each batch."""
        batches = self._plain.batches
        rows, sizes = batches.take(step, count)
        if batches.full and self._loss.mask_kinds:
            rows = np.tile(rows, count)
        return *self._loss.batches(rows, batches.rows_before(step)), sizes
