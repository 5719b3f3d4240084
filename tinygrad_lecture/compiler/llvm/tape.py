"""Lists of kernel calls. An address here is the machine's own, counted in doubles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..instructions import Product, Scalar, Strided
from ..memory import PAD, aligned, round_up
from ..trace.symbols import Formula
from . import machine, products
from .ir import Kernel
from .lowering import FLAGS, ROW, SCALAR, SUM, UNUSED, elementwise

LONG_ROW = 1400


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
        self._processor, self.lanes = processor, processor.lanes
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
        given, lanes = (ROW,) * len(rows) + (SUM,) * len(sums), self.lanes
        if formula.is_long() and count >= LONG_ROW and count % (2 * lanes) == 0:
            lanes *= 2  # two chains at once, as each step of one waits for the step before
        kernel = elementwise(formula, taken, given, lanes, bool(sums) and count % lanes != 0)
        addresses: Any = [getattr(inputs[k], "address", inputs[k]) for k in sorted(read)]
        self.call(kernel, [*addresses, *rows, *sums], count)

    def multiply(self, product: Product) -> None:
        """Vectors run along whatever lies side by side. They may go past the end of C's lines."""
        (m, n, k), A, B, C, add = product
        start = C if add else Strided(self.zeros(max(m, n) + PAD), 0)
        if n > 1:
            B = B if B.column == 1 else self._line_by_line(B, k, n)
            self.tiles((m, n, k), A, B, C, start)
        elif k > 1 and A.column == 1:
            kernel = products.dots(self.lanes, m == 1, k % self.lanes != 0)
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
        """See `products.product`."""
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
                kernel = products.product(rows, vectors, lanes, finish)
                self.call(kernel, [A.address, *addresses], m, right - left, k, *strides)

    def _line_by_line(self, B: Strided, lines: int, columns: int) -> Strided:
        """A copy of a matrix that is stored column by column."""
        stride = round_up(columns, self.lanes)
        copy = self.keep(aligned(round_up(lines, PAD) * stride))
        sources = self.pointers(np.arange(stride).clip(max=columns - 1) * B.column, B.address)
        self.call(products.transpose(self.lanes), [sources, copy], columns, lines, stride)
        return Strided(copy, stride)
