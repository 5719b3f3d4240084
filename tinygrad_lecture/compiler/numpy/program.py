"""A plan as a list of NumPy calls, each bound to its views of the memory."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import instructions as do
from ..memory import Array, Indices
from ..program import Program
from ..schedule import WorkSchedule
from .formulas import BoundCall, Scratch, steps_for

NUMBERS_PER_BLOCK, SMALLEST_BLOCK = 2**17, 128
BITS = np.array([[128 >> k] for k in range(8)], np.uint8)


class ArrayProgram(Program):
    """Runs wherever NumPy does."""

    backend = "numpy"

    def __init__(self, schedule: WorkSchedule, batch_size: int, most: int = 0) -> None:
        most = most or max(SMALLEST_BLOCK, NUMBERS_PER_BLOCK // schedule.size)
        super().__init__(schedule, batch_size, most)
        self._inputs: Array
        plan, block = self.plan, self.block
        self._scratch, self._seeded, self._lane_numbers = Scratch(list), (0, 0.0), np.arange(block)
        self._seeds, self._losses = (self._run(x, 1)[0] for x in (plan.seeds, plan.results[0]))
        self._faults = np.zeros(sum(map(self._fault_size, plan.forward)), bool)
        self._faults_taken = 0
        self._forward, self._backward = (
            [step for instruction in tape for step in self._steps(instruction)]
            for tape in (plan.forward, plan.backward)
        )

    def run(self, table: Array, rows: Indices, weight: float, backward: bool) -> float | None:
        """See `Program`. The caller decides what NumPy says of overflow and the like."""
        block, seeds, loss = self.block, self._seeds, 0.0
        if backward and self.plan.accumulates:
            self.gradient.fill(0.0)
        for first in range(0, len(rows), block):
            some = rows[first : first + block]
            if self._seeded != (len(some), weight):
                self._seeded = len(some), weight
                seeds[: len(some)], seeds[len(some) :] = weight, 0.0
            if len(some) < block:  # the spare lanes repeat the last example
                some = some.take(self._lane_numbers, mode="clip")
            self._inputs[...] = table.take(some, 0)
            for step in self._forward:
                step()
            if len(self._faults) and np.count_nonzero(self._faults):
                return None
            loss += float(self._losses.dot(seeds))
            if backward:
                for step in self._backward:
                    step()
        return loss

    def _fault_size(self, instruction: do.Instruction) -> int:
        match instruction:
            case do.Apply(formula, count, _, targets) if len(formula.results) > len(targets):
                return count
            case do.Pick(keys=keys, back=False):
                return len(keys) * self.block
        return 0

    def _steps(self, instruction: do.Instruction) -> list[BoundCall]:
        memory, steps = self.memory, list[BoundCall]()
        first = self._faults_taken
        self._faults_taken += self._fault_size(instruction)
        faults = self._faults[first : self._faults_taken]
        match instruction:
            case do.Fetch(target, width):
                self._inputs = self._run(target, width).T
            case do.Unpack(target, source, count, gain):
                packed = self._run(source, count)[:, None]
                mask = self._run(target, 8 * count).reshape(count, 8, self.block)
                steps.append(lambda: np.multiply(packed.astype(np.uint8) & BITS > 0, gain, mask))
            case do.Apply(formula, count, inputs, targets):
                arrays = [
                    memory[x.address, ...] if isinstance(x, do.Scalar) else memory[x or 0 :][:count]
                    for x in inputs
                ]
                results = [memory[x : x + count] for x in targets] + [faults] * bool(len(faults))
                steps += steps_for(formula, arrays, results, self._scratch)
            case do.Copy(target, rows):
                self._gather(np.array(rows), steps, self._run(target, len(rows)))
            case do.Combine():
                self._combine(instruction, steps)
            case do.Spread(rows, numbers, False):
                out, places = self._run(rows[0], len(rows)), np.array(numbers)[:, None]
                steps.append(lambda: out.__setitem__(..., memory[places]))
            case do.Spread(rows, numbers, True):
                shares, places = self._gather(np.array(rows), steps), np.array(numbers)
                steps.append(lambda: np.add.at(memory, places, shares.sum(axis=1)))
            case do.Pick():
                self._pick(instruction, faults, steps)
            case do.Product((m, n, k), A, B, C, add):
                total = self._matrix(C, m, n)
                part = np.empty_like(total) if add else total
                steps.append(partial(self._matrix(A, m, k).dot, self._matrix(B, k, n), part))
                if add:
                    steps.append(partial(np.add, total, part, total))
        return steps

    def _combine(self, instruction: do.Combine, steps: list[BoundCall]) -> None:
        target, counts, left, right = instruction
        out, ragged = self._run(target, len(counts)), min(counts) < max(counts)
        shape = (-1,) if ragged else (-1, counts[0])
        terms = self._gather(np.reshape(left, shape), steps)
        if right is not None and set(right) != {self.plan.rows.one}:
            factors = self._gather(np.reshape(right, shape), steps)
            products = out[:, None] if max(counts) == 1 else np.empty(terms.shape)
            steps.append(partial(np.multiply, terms, factors, products))
            if max(counts) == 1:
                return
            terms = products
        ufunc = np.maximum if right is None else np.add
        if ragged:
            steps.append(partial(ufunc.reduceat, terms, np.cumsum([0, *counts[:-1]]), 0, None, out))
        else:
            steps.append(partial(ufunc.reduce, terms, 1, None, out))

    def _pick(self, pick: do.Pick, faults: Any, steps: list[BoundCall]) -> None:
        memory, run = self.memory, self._run(pick.run, len(pick.keys))
        keys, options = self._gather(np.array(pick.keys), steps), np.array(pick.options)
        starts, lanes = np.array(pick.starts)[:, None], self._lane_numbers * (not pick.shared)
        allowed = np.arange(pick.size)

        def step() -> None:
            indices = allowed.take(keys.astype(np.intp), mode="clip")
            places = options.take(indices + starts) + lanes
            if pick.back:
                np.add.at(memory, places.ravel(), run.ravel())
            else:
                np.not_equal(indices, keys, faults.reshape(run.shape))
                run[...] = memory.take(places)

        steps.append(step)

    def _gather(self, rows: Any, steps: list[BoundCall], out: Any = None) -> Any:
        """The rows at an array of addresses: a view if they are evenly spaced, or else a copy."""
        first = int(rows.flat[0])
        gaps = [int(rows.take(min(1, n - 1), k).flat[0]) - first for k, n in enumerate(rows.shape)]
        if np.array_equal(rows, first + np.tensordot(gaps, np.indices(rows.shape), 1)):
            view = self._strided(first, [*rows.shape, self.block], [*gaps, 1])
            if out is not None:
                steps.append(partial(out.__setitem__, ..., view))
            return view
        out = np.empty((*rows.shape, self.block)) if out is None else out
        if self.block == 1:
            steps.append(lambda: out.__setitem__((..., 0), self.memory.take(rows)))
        else:
            every_row = self._strided(0, [len(self.memory) - self.block + 1, self.block], [1, 1])
            steps.append(lambda: out.__setitem__(..., every_row[rows]))
        return out

    def _strided(self, address: int, shape: Sequence[int], gaps: Sequence[int]) -> Array:
        return np.ndarray(shape, float, self.memory, 8 * address, [8 * gap for gap in gaps])

    def _matrix(self, matrix: do.Strided, lines: int, columns: int) -> Array:
        return self._strided(matrix.address, [lines, columns], [matrix.line, matrix.column])

    def _run(self, address: int, rows: int) -> Array:
        return self._strided(address, [rows, self.block], [self.block, 1])
