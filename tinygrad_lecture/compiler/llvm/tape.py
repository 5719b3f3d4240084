"""Lists of kernel calls. An address here is the machine's own, counted in doubles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..instructions import Scalar
from ..memory import PAD, aligned, round_up
from ..trace.symbols import Formula
from . import machine, products
from .ir import Kernel
from .lowering import FLAGS, ROW, SCALAR, SUM, UNUSED, elementwise

LONG_ROW, SHORT_SUM = 1400, 3
LONG_SUM, SLAB = 128, 40  # a longer sum is taken in slabs, which stay in the fastest cache


class Strided(NamedTuple):
    """A matrix in memory: where it starts, and how far apart its rows and columns are."""

    address: int
    row: int
    column: int = 1


class Flags(NamedTuple):
    """A byte for each element."""

    address: int


def address_of(array: Any) -> int:
    """Where an array starts."""
    return int(array.ctypes.data // 8)


class Tape:
    """Calls in the order in which they run, and the arrays and code that they need."""

    def __init__(self, processor: machine.Processor) -> None:
        self.calls: list[tuple[Kernel, Sequence[int], Sequence[int]]] = []
        self._processor, self._lanes = processor, processor.lanes
        self._kept: list[Any] = []
        self._zeros = 0, 0

    def call(self, kernel: Kernel, addresses: Sequence[int], *integers: int) -> None:
        """Add a call."""
        self.calls.append((kernel, addresses, integers))

    def keep(self, array: Any) -> int:
        """The address of an array, which then lives as long as the tape."""
        self._kept.append(array)
        return address_of(array)

    def pointers(self, addresses: Any, base: int = 0) -> int:
        """A table of the places at these distances from `base`."""
        return self.keep(8 * (np.asarray(addresses, np.int64) + base))

    def zeros(self, size: int) -> int:
        """`size` zeros that nothing writes to."""
        if size > self._zeros[1]:
            self._zeros = self.keep(aligned(size)), size
        return self._zeros[0]

    def link(self, routines: dict[Kernel, machine.Routine]) -> int:
        """The words that the driver plays, as a pointer."""
        words = []
        for kernel, addresses, integers in self.calls:
            words += [routines[kernel].address, *(8 * address for address in addresses), *integers]
        self._kept.append(routines)
        return 8 * self.keep(np.array([*words, 0], np.uint64))

    def apply(
        self,
        formula: Formula,
        count: int,
        inputs: Sequence[int | Scalar | Flags | None],
        rows: Sequence[int] = (),
        sums: Sequence[int] = (),
    ) -> None:
        """Run `formula` on `count` elements, and on to the end of a vector.

        Its first results go to `rows`, and any others are added to `sums`.
        """
        read, modes = formula.inputs(), {int: ROW, Scalar: SCALAR, Flags: FLAGS}
        taken = tuple(modes[type(x)] if k in read else UNUSED for k, x in enumerate(inputs))
        sums = sums[: len(formula.results) - len(rows)]
        given, lanes = (ROW,) * len(rows) + (SUM,) * len(sums), self._lanes
        if formula.is_long() and count >= LONG_ROW and count % (2 * lanes) == 0:
            lanes *= 2  # two chains at once, as each step of one waits for the step before
        kernel = elementwise(formula, taken, given, lanes, bool(sums) and count % lanes != 0)
        addresses: Any = [getattr(inputs[k], "address", inputs[k]) for k in sorted(read)]
        self.call(kernel, [*addresses, *rows, *sums], count)

    def multiply(
        self, sizes: tuple[int, int, int], A: Strided, B: Strided, C: Strided, add: bool = False
    ) -> None:
        """C = AB, or C += AB, for the `sizes` m, n, k. It rounds n up to whole vectors."""
        m, n, k = sizes
        depth = SLAB if m > 1 and k > LONG_SUM else k
        for first in range(0, k, depth):
            columns = A._replace(address=A.address + first * A.column)
            rows = B._replace(address=B.address + first * B.row)
            start = C if add or first else Strided(self.zeros(n + PAD), 0)
            self.product((m, n, min(depth, k - first)), columns, rows, C, start)

    def dots(self, sizes: tuple[int, int], A: Strided, x: int, c: int, add: bool = False) -> None:
        """c = Ax, or c += Ax, for the `sizes` m and k. It rounds m up to whole vectors."""
        m, k = sizes
        kernel = products.dots(self._lanes, m == 1, k % self._lanes != 0)
        self.call(kernel, [A.address, x, c, c if add else self.zeros(m + PAD)], m, k, A.row)

    def transpose(
        self, sources: int, count: int, columns: int, target: Strided, lanes: int = 0
    ) -> None:
        """Write the rows that a table points at as columns. Both sizes are rounded up."""
        kernel = products.transpose(lanes or self._lanes)
        self.call(kernel, [sources, target.address], count, columns, target.row)

    def product(
        self,
        sizes: tuple[int, int, int],
        A: Strided,
        B: Strided,
        C: Strided,
        start: Strided,
        finish: Formula | None = None,
        *other: int,
    ) -> None:
        """See `products.product`."""
        m, n, k = sizes
        # Short sums are bound by memory, which is quickest a whole line at a time.
        by_lines = m == 1 or (k <= SHORT_SUM and n > 2 * self._lanes)
        lanes, widest = self._lanes, self._processor.tile_vectors * (2 if by_lines else 1)
        n = round_up(n, lanes)
        split = n - n % (widest * lanes)
        for left, right in ((0, split), (split, n)):
            if vectors := min(widest, (right - left) // lanes):
                # About eight sums at once keep the multipliers busy.
                rows = 1 if by_lines else 8 if n == lanes and m > 4 else 4
                addresses = [x + left for x in (B.address, C.address, start.address, *other)]
                strides = A.row, A.column, B.row, C.row, start.row
                kernel = products.product(rows, vectors, lanes, finish)
                self.call(kernel, [A.address, *addresses], m, right - left, k, *strides)
