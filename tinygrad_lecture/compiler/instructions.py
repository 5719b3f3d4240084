"""What a back end must be able to do.

Memory is one array of doubles, and an address is a place in it. A *row* holds one node's number for
each example of a block, and is known by its address. A *run* is rows that lie side by side. After a
run that an instruction writes there is room to finish a last vector.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .trace.symbols import Formula


class Unpack(NamedTuple):
    """Make eight rows from each of `length` rows of bytes: `gain` for a set bit, and else 0."""

    target: int
    source: int
    length: int
    gain: float


class Scalar(NamedTuple):
    """One number that serves every element."""

    address: int


class Apply(NamedTuple):
    """Work out a formula for `length` elements. A result after the `targets` is a fault."""

    formula: Formula
    length: int
    inputs: Sequence[int | Scalar]
    targets: Sequence[int]


class Copy(NamedTuple):
    """Make a run of these rows."""

    target: int
    rows: Sequence[int]


class Combine(NamedTuple):
    """Make a run whose k-th row comes from the next `counts[k]` rows of `left` and `right`.

    It is the sum of their products or, without `right`, the largest of them.
    """

    target: int
    counts: Sequence[int]
    left: Sequence[int]
    right: Sequence[int] | None


class Spread(NamedTuple):
    """Fill each of the `rows` from one number. Going `back`, add each row's sum to that number."""

    rows: Sequence[int]
    numbers: Sequence[int]
    back: bool


class Pick(NamedTuple):
    """Gather: row k of `run` becomes `options[starts[k] + i]`, where row `keys[k]` holds i.

    The options are addresses of rows or, if `shared` by all examples, of single numbers. An i
    outside `range(size)` is a fault. Going `back` it is a scatter: the run is added to them.
    """

    run: int
    keys: Sequence[int]
    starts: Sequence[int]
    options: Sequence[int]
    size: int
    shared: bool
    back: bool


class Strided(NamedTuple):
    """A matrix in memory: where it starts, and how far apart its lines and its columns are."""

    address: int
    line: int
    column: int = 1

    def transposed(self) -> Strided:
        """The same numbers, with lines and columns swapped."""
        return Strided(self.address, self.column, self.line)

    def moved(self, distance: int) -> Strided:
        """A matrix that is laid out like this one, further on."""
        return Strided(self.address + distance, self.line, self.column)


class Product(NamedTuple):
    """C = AB, which may `add` to what is there. For the `sizes` m, n, k, A is m × k and C m × n."""

    sizes: tuple[int, int, int]
    A: Strided
    B: Strided
    C: Strided
    add: bool = False


Instruction = Unpack | Apply | Copy | Combine | Spread | Pick | Product
