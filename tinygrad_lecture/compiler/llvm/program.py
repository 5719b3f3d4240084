"""A plan as tapes of machine code. A wide layer's products are fused with their neighbours.

Going back, the plan writes δ over an activation's slopes only if nothing else reads ∂L/∂z. Going
forward, it writes the slopes over a only if nothing else reads a. Fusing relies on both.
"""

import ctypes
import math
import struct
from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from .. import instructions as do
from ..instructions import Apply, Instruction, Product
from ..memory import Array, Indices, round_up, sum_of_products
from ..program import Program
from ..schedule import WorkSchedule
from . import kernels, machine
from .tape import COEFFICIENTS, FAULT, LOSS, MAX_COEFFICIENTS, REPORTED, Tape, driver

# Examples at a time: a larger batch goes in several blocks, which stay in cache.
MAX_BLOCK, MAX_WIDE_BLOCK, WIDE = 128, 64, 32
NUMBERS_PER_BLOCK = 2**16
THIN = 3  # a layer with so few inputs would leave most of a product's tile empty
WORTH_FUSING = 1024  # numbers in a layer's rows; fewer do not repay compiling another kernel


class MachineProgram(Program):
    """Runs many steps without returning to Python, if it is given a tape that updates."""

    backend = "llvm"

    def __init__(self, schedule: WorkSchedule, batch_size: int, most: int = 0) -> None:
        self.processor = machine.host()
        wide = any(matrix.units > WIDE for matrix in schedule.graph.matrices)
        fitting = round_up(NUMBERS_PER_BLOCK // schedule.size + 1, self.processor.lanes)
        most = most or min(fitting, MAX_WIDE_BLOCK if wide else MAX_BLOCK)
        super().__init__(schedule, batch_size, most, self.processor.lanes)
        self._nothing, self._clear, self._forward, self._both = (self.tape() for _ in range(4))
        self._examples = self._nothing.zeros(self.block)  # the driver points these at the data
        self.cells = self._nothing.zeros(COEFFICIENTS + MAX_COEFFICIENTS)
        plan, size = self.plan, self.parameters.size
        if plan.accumulates:
            self._clear.apply(sum_of_products((False,)), size, [do.Scalar(plan.rows.zero)], [size])
        (data, width), fetch = plan.data, kernels.transpose(min(self.block, self.lanes))
        self._forward.call(fetch, [self._examples, data], self.block, width, self.block)
        self._write_all(plan.forward, self._forward)
        losses, total = [plan.seeds, plan.results[0]], [self.cells + LOSS]
        self._forward.apply(sum_of_products((True,)), self.block, losses, sums=total)
        self._both.calls += self._forward.calls
        self._write_all(plan.backward, self._both)

    def tape(self) -> Tape:
        """A new tape for this program's memory."""
        return Tape(self.processor, self.memory)

    def run(self, table: Array, rows: Indices, weight: float, backward: bool) -> float | None:
        """See `Program`."""
        schedule = np.full((1, 1 + MAX_COEFFICIENTS), weight)
        nothing, clear, forward, both = self._own_tapes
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
        shared = map(self._nothing.pointer, (*tapes, self._examples, self.plan.seeds, self.cells))
        arrays = (array.ctypes.data for array in (table, cursor, sizes, schedule, report))
        moves = int(len(rows) > sizes[0])  # or else every step takes the same rows
        words = [*shared, *arrays, len(sizes), self.block, table.shape[1], moves]
        self._loop(struct.pack(f"{len(words)}Q", *words))
        sound = (abs(report[:, LOSS]) <= limit) & (report[:, FAULT] == 0)
        return report if sound.all() else report[: sound.argmin()]

    def tapes_with(self, update: Tape) -> list[int]:
        """The tapes of a training step that ends with `update`."""
        return self._link(self._clear, self._both, update)

    @cached_property
    def _own_tapes(self) -> list[int]:
        return self._link(self._nothing, self._clear, self._forward, self._both)

    def _link(self, *tapes: Tape) -> list[int]:
        """Their kernels are compiled together, which is quicker."""
        wanted = [driver(), *(kernel for tape in tapes for kernel, _, _ in tape.calls)]
        routines = machine.routines(wanted, self.processor)
        self._loop = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(routines[driver()].address)
        return [tape.link(routines) for tape in tapes]

    def _write_all(self, instructions: Sequence[do.Instruction], tape: Tape) -> None:
        k = 0
        while k < len(instructions):
            instruction, k = instructions[k], k + 1
            if isinstance(instruction, do.Product):
                k += write_product(tape, instruction, instructions[k : k + 3])
            else:
                self._write(instruction, tape)

    def _write(self, instruction: do.Instruction, tape: Tape) -> None:
        block, lanes = self.block, min(self.block, self.lanes)
        match instruction:
            case do.Unpack(target, source, count, gain):
                addresses = [target, source, tape.keep(np.array([gain]))]
                tape.call(kernels.unpack(lanes), addresses, count, block)
            case do.Apply():
                tape.apply(*instruction, sums=[self.cells + FAULT])
            case do.Copy(target, rows):
                tape.call(kernels.copy(lanes), [tape.pointers(rows), target], len(rows), block)
            case do.Combine(target, counts, left, right):
                starts = tape.keep(np.cumsum([0, *counts], dtype=np.int64))
                addresses = [tape.pointers(left), tape.pointers(right or left), starts, target]
                tape.call(kernels.combine(lanes, right is None), addresses, len(counts), block)
            case do.Spread(rows, numbers, back):
                tables = [tape.pointers(rows), tape.pointers(numbers)]
                tape.call(kernels.spread(lanes, back), tables, len(rows), block)
            case do.Pick(run, keys, firsts, options, size, shared, back):
                starts = tape.keep(np.array(firsts, np.int64))
                tables = [tape.pointers(keys), starts, tape.pointers(options)]
                addresses = [run, *tables, self.cells + FAULT]
                tape.call(kernels.pick(back), addresses, len(keys), block, size, not shared)


def write_product(tape: Tape, product: Product, following: Sequence[Instruction]) -> int:
    """Write a product, and say how many of the `following` it took on."""
    sizes, A, B, C, _ = product
    match following:
        case [Apply() as then, Product() as thin, *rest] if _is_thin(product, then, thin, rest):
            (height, units, _), z, slopes, total, add = thin
            start = total.address if add else tape.zeros(total.line)
            addresses = z.address, B.address, A.address, total.address, start, slopes.address
            kernel = kernels.between_thin_layers(height, tape.lanes)
            counts = units, z.line, total.line, total.line if add else 0
            tape.call(kernel, addresses, *counts)
            return 2
        case [Apply() as then, *_] if _can_fuse(product, then):
            first, last = (C._replace(address=then.targets[k]) for k in (0, -1))
            tape.tiles(sizes, A, B, first, last, then.formula, cast(int, then.inputs[-1]))
            return 1
    tape.multiply(product)
    return 0


def _can_fuse(product: Product, then: Apply) -> bool:
    """Whether `then` is a light formula of the product and up to one run, and writes over one."""
    (lines, columns, _), (first, *others) = product.sizes, then.inputs
    fits = first == product.C.address and [*map(type, others)] in ([], [int])
    light = not then.formula.is_long() and len(then.formula.results) == len(then.targets)
    wide = columns > 1 and then.length == lines * columns >= WORTH_FUSING
    return fits and light and wide and then.targets[-1] in then.inputs


def _is_thin(back: Product, then: Apply, thin: Product, rest: Sequence[Instruction]) -> bool:
    """Whether these go back from one unit to the weights of a first layer that has few inputs."""
    (units, columns, outputs), delta = back.sizes, then.targets[0]
    if outputs > 1 or units == 1 or thin.sizes[0] > THIN or not _can_fuse(back, then):
        return False
    goes_on = any(isinstance(x, Product) and x.B.address == delta for x in rest)
    return (delta, 1, columns) == thin.B and thin.sizes[1] == units and not goes_on
