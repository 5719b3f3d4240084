"""A plan as tapes of machine code."""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Sequence

import numpy as np

from .. import instructions as do
from ..memory import Array, Indices, aligned, round_up
from ..program import Program
from ..rows import sum_of_products
from ..schedule import WorkSchedule
from . import kernels, machine, products
from .driver import COEFFICIENTS, FAULT, LOSS, MAX_COEFFICIENTS, REPORTED, driver
from .fusing import write_product
from .tape import Tape, address_of

# Examples at a time: a larger batch goes in several blocks, which stay in cache.
MAX_BLOCK, MAX_WIDE_BLOCK, WIDE = 128, 64, 32
NUMBERS_PER_BLOCK = 2**16


class MachineProgram(Program):
    """Runs many steps without returning to Python, if it is given a tape that updates."""

    backend = "llvm"

    def __init__(self, schedule: WorkSchedule, batch_size: int, most: int = 0) -> None:
        self.processor = machine.host()
        wide = any(matrix.units > WIDE for matrix in schedule.graph.matrices)
        fitting = round_up(NUMBERS_PER_BLOCK // schedule.size + 1, self.processor.lanes)
        most = most or min(fitting, MAX_WIDE_BLOCK if wide else MAX_BLOCK)
        super().__init__(schedule, batch_size, most, self.processor.lanes)
        plan, base = self.plan, address_of(self.memory)
        self._base = base
        self._tapes = nothing, clear, forward, both = [Tape(self.processor) for _ in range(4)]
        self._examples = nothing.keep(aligned(self.block))  # the driver points these at the data
        self.cells = nothing.keep(aligned(COEFFICIENTS + MAX_COEFFICIENTS))
        if plan.accumulates:
            zero, gradient = do.Scalar(clear.zeros(1)), address_of(self.gradient)
            clear.apply(sum_of_products((False,)), len(self.gradient), [zero], [gradient])
        self._write_all(plan.forward, forward)
        losses = [base + plan.seeds, base + plan.results[0]]
        forward.apply(sum_of_products((True,)), self.block, losses, sums=[self.cells + LOSS])
        both.calls += forward.calls
        self._write_all(plan.backward, both)
        self._linked: list[int] = []  # those four, once they are needed

    def run(self, table: Array, rows: Indices, weight: float, backward: bool) -> float | None:
        """See `Program`."""
        schedule = np.full((1, 1 + MAX_COEFFICIENTS), weight)
        if not self._linked:
            self.tapes_with(Tape(self.processor))
        nothing, clear, forward, both = self._linked
        tapes = (clear, both, nothing) if backward else (nothing, forward, nothing)
        sizes = np.array([len(rows)], np.int64)
        report = self.drive(tapes, table, rows, sizes, schedule, math.inf)
        return float(report[0, 0]) if len(report) else None

    def drive(
        self,
        tapes: Sequence[int],
        table: Array,
        rows: Indices,
        sizes: Indices,
        schedule: Array,
        limit: float,
    ) -> Array:
        """Make a step for each of `sizes`, with `tapes` for its start, each block and its end.

        `rows` has the batches end to end, or one for all. The `schedule` has a line for each step:
        an example's weight, and then the coefficients. The result has a loss and a squared norm
        for each step before the first fault, or the first loss past the `limit`.
        """
        report = np.empty((len(sizes), len(REPORTED)))
        cursor = np.array([rows.ctypes.data], np.uint64)  # where the next batch starts
        shared = (8 * x for x in (self._examples, self._base + self.plan.seeds, self.cells))
        arrays = (array.ctypes.data for array in (table, cursor, sizes, schedule, report))
        moves = int(len(rows) > sizes[0])  # or else every step takes the same rows
        words = [*tapes, *shared, *arrays, len(sizes), self.block, table.shape[1], moves]
        self._loop(struct.pack(f"{len(words)}Q", *words))
        sound = (abs(report[:, LOSS]) <= limit) & (report[:, FAULT] == 0)
        return report if sound.all() else report[: sound.argmin()]

    def tapes_with(self, update: Tape) -> list[int]:
        """The tapes of a training step that ends with `update`. All are compiled at once."""
        own = [] if self._linked else self._tapes
        wanted = [driver(), *(kernel for tape in (*own, update) for kernel, _, _ in tape.calls)]
        routines = machine.routines(wanted, self.processor)
        self._loop = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(routines[driver()].address)
        self._linked += [tape.link(routines) for tape in own]
        _, clear, _, both = self._linked
        return [clear, both, update.link(routines)]

    def _write_all(self, instructions: Sequence[do.Instruction], tape: Tape) -> None:
        k = 0
        while k < len(instructions):
            instruction, k = instructions[k], k + 1
            if isinstance(instruction, do.Product):
                k += write_product(tape, self._base, instruction, instructions[k : k + 3])
            else:
                self._write(instruction, tape)

    def _write(self, instruction: do.Instruction, tape: Tape) -> None:
        base, block = self._base, self.block
        lanes = min(block, self.lanes)
        match instruction:
            case do.Fetch(target, width):
                addresses = [self._examples, base + target]
                tape.call(products.transpose(lanes), addresses, block, width, block)
            case do.Unpack(target, source, count, gain):
                addresses = [base + target, base + source, tape.keep(np.array([gain]))]
                tape.call(kernels.unpack(lanes), addresses, count, block)
            case do.Apply(formula, count, inputs, targets):
                placed = [
                    do.Scalar(base + x.address) if isinstance(x, do.Scalar) else base + (x or 0)
                    for x in inputs
                ]
                results = [base + x for x in targets]
                tape.apply(formula, count, placed, results, [self.cells + FAULT])
            case do.Copy(target, rows):
                addresses = [tape.pointers(rows, base), base + target]
                tape.call(kernels.copy(lanes), addresses, len(rows), block)
            case do.Combine(target, counts, left, right):
                kernel = kernels.combine(lanes, right is None)
                tables = [tape.pointers(rows, base) for rows in (left, right or left)]
                starts = tape.keep(np.cumsum([0, *counts], dtype=np.int64))
                tape.call(kernel, [*tables, starts, base + target], len(counts), block)
            case do.Spread(rows, numbers, back):
                tables = [tape.pointers(rows, base), tape.pointers(numbers, base)]
                tape.call(kernels.spread(lanes, back), tables, len(rows), block)
            case do.Pick(run, keys, starts_, options, size, shared, back):
                starts = tape.keep(np.array(starts_, np.int64))
                tables = [tape.pointers(keys, base), starts, tape.pointers(options, base)]
                addresses = [base + run, *tables, self.cells + FAULT]
                tape.call(kernels.pick(back), addresses, len(keys), block, size, not shared)
