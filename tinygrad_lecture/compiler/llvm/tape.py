"""Lists of kernel calls, and the training loop in machine code that plays them.

An address counts doubles from the start of the program's memory.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..instructions import Product, Scalar, Strided
from ..memory import PAD, Array, aligned, round_up
from ..trace.symbols import Formula
from . import kernels, machine
from .lowering import elementwise
from .machine import Kernel, KernelCode

# The numbers that the loop shares with the kernels, by their place in its `cells`.
REPORTED = LOSS, SQUARED_NORM, FAULT = range(3)
COEFFICIENTS, MAX_COEFFICIENTS = 8, 8
LONG_ROW = 1400


@cache
def driver() -> Kernel:
    """See `MachineProgram.drive`, which lists its arguments."""
    code = KernelCode(MAX_COEFFICIENTS, 11, 4)
    first_tape, block_tape, last_tape, examples, seeds, cells, *arrays = code.pointers
    (table, cursor, sizes, schedule, report), (steps, block, width, moves) = arrays, code.integers
    with code.loop(steps, 1) as step:
        batch, size = code.entry(cursor, 0), code.entry(sizes, step.index, "i64")
        code.store(code.at(batch, size, moves), cursor, "ptr")
        line = code.at(schedule, step.index, str(1 + MAX_COEFFICIENTS))
        weight, last = code.load(line, "double"), code.let(f"sub i64 {size}, 1")
        code.store(code.constant(0.0), cells)
        code.store(code.load(code.at(line, 1)), code.at(cells, COEFFICIENTS))

        _play(code, first_tape)
        with code.loop(size, block) as first:
            with code.loop(block, 1) as lane:  # spare lanes repeat the last example, with weight 0
                place = code.let(f"add i64 {first.index}, {lane.index}")
                real = code.let(f"icmp slt i64 {place}, {size}")
                place = code.let(f"select i1 {real}, i64 {place}, i64 {last}")
                example = code.at(table, code.entry(batch, place, "i64"), width)
                code.store(example, code.at(examples, lane.index), "ptr")
                seed = code.let(f"select i1 {real}, double {weight}, double 0.0")
                code.store(seed, code.at(seeds, lane.index), "double")
            _play(code, block_tape)
        _play(code, last_tape)

        line = code.at(report, step.index, str(len(REPORTED)))
        for cell in REPORTED:
            code.store(code.entry(cells, cell, "double"), code.at(line, cell), "double")
    return code.finish()


def _play(code: KernelCode, tape: str) -> None:
    """See `Tape.link`."""
    length = code.entry(tape, 0, "i64")
    with code.only_if(code.let(f"icmp ne i64 {length}, 0")), code.loop(length, 2) as calls:
        kernel, arguments = (code.entry(code.at(tape, calls.index), k) for k in (1, 2))
        code.do(f"call void {kernel}(ptr {arguments})")


class Tape:
    """Calls in the order in which they run, and the arrays and code that they need."""

    def __init__(self, processor: machine.Processor, memory: Array) -> None:
        self.calls: list[tuple[Kernel, Sequence[int], Sequence[int]]] = []
        self._processor, self.lanes = processor, processor.lanes
        self._kept: list[Any] = []
        self._base = memory.ctypes.data

    def call(self, kernel: Kernel, addresses: Sequence[int], *integers: int) -> None:
        """Add a call."""
        self.calls.append((kernel, addresses, integers))

    def keep(self, array: Any) -> int:
        """The address of an array, which then lives as long as the tape."""
        self._kept.append(array)
        return int(array.ctypes.data - self._base) // 8

    def zeros(self, size: int) -> int:
        """The address of `size` new zeros."""
        return self.keep(aligned(size))

    def pointer(self, address: Any) -> Any:
        """The machine's own name for an address, or for an array of them."""
        return self._base + 8 * address

    def pointers(self, addresses: Any) -> int:
        """A table of pointers to these places."""
        return self.keep(self.pointer(np.asarray(addresses, np.int64)))

    def link(self, routines: dict[Kernel, machine.Routine]) -> int:
        """What the driver plays: a length, and then for each call its code and its arguments."""
        words = [2 * len(self.calls)]
        for kernel, addresses, integers in self.calls:
            arguments = self.keep(np.array([*map(self.pointer, addresses), *integers], np.int64))
            words += routines[kernel].address, self.pointer(arguments)
        self._kept.append(routines)
        return self.keep(np.array(words, np.int64))

    def apply(
        self,
        formula: Formula,
        count: int,
        inputs: Sequence[int | Scalar],
        rows: Sequence[int] = (),
        sums: Sequence[int] = (),
    ) -> None:
        """Run `formula` on `count` elements, and on to the end of a vector.

        Its first results go to `rows`, and any others are added to `sums`.
        """
        read, lanes = sorted(formula.inputs()), self.lanes
        scalars = frozenset(k for k in read if isinstance(inputs[k], Scalar))
        sums = sums[: len(formula.results) - len(rows)]
        if formula.is_long() and count >= LONG_ROW and count % (2 * lanes) == 0:
            lanes *= 2  # two chains at once, as each step of one waits for the step before
        kernel = elementwise(formula, scalars, len(rows), lanes, bool(sums) and count % lanes != 0)
        addresses: Any = [getattr(inputs[k], "address", inputs[k]) for k in read]
        self.call(kernel, [*addresses, *rows, *sums], count)

    def multiply(self, product: Product) -> None:
        """Vectors run along whatever lies side by side. They may go past the end of C's lines."""
        (m, n, k), A, B, C, add = product
        start = C if add else Strided(self.zeros(max(m, n) + PAD), 0)
        if n > 1:
            B = B if B.column == 1 else self._line_by_line(B, k, n)
            self.tiles((m, n, k), A, B, C, start)
        elif k > 1 and A.column == 1:
            kernel = kernels.dots(self.lanes, m == 1, k % self.lanes != 0)
            self.call(kernel, [A.address, B.address, C.address, start.address], m, k, A.line)
        else:  # C is one column, and Cᵀ = BᵀAᵀ is one line
            self.tiles((1, m, k), B.transposed(), A.transposed(), C, start)

    def tiles(
        self,
        sizes: tuple[int, int, int],
        A: Strided,
        B: Strided,
        C: Strided,
        start: Strided,
        finish: Formula | None = None,
        *other: int,
    ) -> None:
        """See `kernels.product`."""
        m, n, k = sizes
        lanes, widest = self.lanes, self._processor.tile_vectors * (2 if m == 1 else 1)
        n = round_up(n, lanes)
        # About eight sums at once keep the multipliers busy.
        rows = 1 if m == 1 else 8 if n == lanes and m > 4 else 4
        split = n - n % (widest * lanes)
        for left, right in ((0, split), (split, n)):
            if vectors := min(widest, (right - left) // lanes):
                addresses = [x + left for x in (B.address, C.address, start.address, *other)]
                strides = A.line, A.column, B.line, C.line, start.line
                kernel = kernels.product(rows, vectors, lanes, finish)
                self.call(kernel, [A.address, *addresses], m, right - left, k, *strides)

    def _line_by_line(self, B: Strided, lines: int, columns: int) -> Strided:
        """A copy of a matrix that is stored column by column."""
        stride = round_up(columns, self.lanes)
        copy = self.zeros(round_up(lines, PAD) * stride)
        sources = self.pointers(np.arange(stride).clip(max=columns - 1) * B.column + B.address)
        self.call(kernels.transpose(self.lanes), [sources, copy], columns, lines, stride)
        return Strided(copy, stride)
