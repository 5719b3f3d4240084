"""Where things lie in a program's one array of doubles: the parameters, and a row for each node.

Vectors run across the examples of a block. With a block of one, a layer's rows lie side by side,
and vectors run across its units instead.
"""

import functools
import math
import operator
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dataflow import Dataflow, Matrix
from .instructions import Apply, Combine, Copy, Instruction, Scalar, Strided
from .trace.rules import formula_of
from .trace.symbols import Formula

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
PAD = 8  # the doubles in the longest vector, and in a cache line
Products = list[tuple[int, int]]  # pairs of rows, whose products are to be added
MAX_TERMS_IN_A_FORMULA = 3


def round_up(n: int, multiple: int) -> int:
    """The least multiple of `multiple` that is `n` or more."""
    return -(-n // multiple) * multiple


def aligned(size: int) -> Array:
    """Zeros that start on a cache line, and after which a vector may be read or written."""
    spare = np.zeros(size + 2 * PAD)
    return spare[-spare.ctypes.data // 8 % PAD :][:size]


def table_of(*arrays: Array) -> Array:
    """The data as a program reads it: the arrays side by side."""
    rows, width = len(arrays[0]), sum(x.shape[1] for x in arrays)
    return np.concatenate(arrays, axis=1, out=aligned(rows * width).reshape(rows, width))


class Parameters:
    """The vector of parameters, which is at address 0, and its gradient, which is at `size`.

    The matrices come first, each as Wᵀ: a line for the biases, if any, and one for each input.
    Lines are padded with zeros to whole vectors, unless there is a single unit. `places` has the
    place of each of the graph's leaves, and `trained` of those trained.
    """

    def __init__(self, graph: Dataflow, lanes: int) -> None:
        self.size = 0
        self.weights: dict[Matrix, Strided] = {}
        self.places: Indices = np.full(graph.leaves, -1, np.int64)
        for matrix in graph.matrices:
            self._place(matrix, lanes)
        loose = np.flatnonzero(self.places < 0)
        self.places[loose] = self.size + np.arange(len(loose))
        self.size = round_up(self.size + len(loose), PAD)
        self.trained = self.places[: graph.trained]

    def _place(self, matrix: Matrix, lanes: int) -> None:
        stride = round_up(matrix.units, lanes) if matrix.units > 1 else 1
        height = matrix.inputs + matrix.bias
        W = self.weights[matrix] = Strided(self.size, stride)
        self.size += round_up(stride * height, PAD)
        lines = np.arange(matrix.bias, height + matrix.bias) % height  # the bias, last, goes first
        places = W.address + np.add.outer(np.arange(matrix.units), stride * lines)
        self.places.put(matrix.leaves, places)


class RowStore:
    """Hands out runs of rows from address `start` on. What fills them goes on the `tape`."""

    def __init__(self, start: int, block: int) -> None:
        self.tape: list[Instruction] = []
        self._unit = math.lcm(PAD, block)  # a run starts on a cache line, and at a whole row
        self.block, self._end = block, round_up(start, self._unit)
        self._lengths: dict[int, int] = {}  # of the runs, by their first rows
        self._constants: dict[str, int] = {}
        self._numbers: dict[int, float] = {}  # the rows that hold one number throughout
        self._copies: dict[tuple[int, ...], int] = {}
        self.zero, self.one = self.constant(0.0), self.constant(1.0)

    def new(self, count: int, spare: int = 0) -> list[int]:
        """A run, after which are `spare` rows. Before it is one more, for a layer's ones."""
        self._allocate(self.block)
        first = self._allocate((count + spare) * self.block)
        self._lengths[first] = count
        return list(range(first, first + count * self.block, self.block))

    def constant(self, number: float) -> int:
        """A row that holds `number`."""
        if number.hex() not in self._constants:
            row = self._constants[number.hex()] = self._allocate(self.block)
            self._numbers[row] = number
        return self._constants[number.hex()]

    def is_run(self, rows: Sequence[int]) -> bool:
        """Whether `rows` lie side by side, in order."""
        return [*rows] == [*range(rows[0], rows[0] + len(rows) * self.block, self.block)]

    def is_whole_run(self, rows: Sequence[int]) -> bool:
        """Whether they are all of one run, and so may be written over."""
        return self._lengths.get(rows[0]) == len(rows) and self.is_run(rows)

    def run(self, rows: Sequence[int]) -> int:
        """The address of a run that holds `rows`. They are copied if need be."""
        if self.is_run(rows):
            return rows[0]
        key = tuple(rows)
        if key not in self._copies:
            self._copies[key] = self.new(len(rows))[0]
            self.tape.append(Copy(self._copies[key], rows))
        return self._copies[key]

    def after_ones(self, rows: Sequence[int], ones: int) -> int:
        """The address of a run that holds some rows of `ones`, and then `rows`."""
        if ones == 1 and rows[0] in self._lengths and self.is_run(rows):
            self._numbers[rows[0] - self.block] = 1.0
            return rows[0] - self.block
        return self.run([self.one] * ones + [*rows])

    def apply(
        self, formula: Formula, inputs: Sequence[Sequence[int]], targets: Sequence[list[int]]
    ) -> None:
        """Apply `formula` to the k-th row of every list, for each k."""
        operands = [Scalar(x[0]) if self._is_scalar(x) else self.run(x) for x in inputs]
        count = len(targets[0]) * self.block
        self.tape.append(Apply(formula, count, operands, [rows[0] for rows in targets]))

    def sums(self, sums: Sequence[Products], over: list[int] | None = None) -> list[int]:
        """A row for each sum of products. They may be written `over` a run that is spent."""
        if all(len(terms) == 1 and terms[0][1] == self.one for terms in sums):
            return [terms[0][0] for terms in sums]
        counts = [*map(len, sums)]
        if min(counts) == max(counts) <= MAX_TERMS_IN_A_FORMULA:
            pairs = [[*zip(*terms, strict=True)] for terms in zip(*sums, strict=True)]
            columns = [*chain.from_iterable(pairs)]
            if all(self.is_run(rows) or self._is_scalar(rows) for rows in columns):
                scaled = tuple(set(right) != {self.one} for _, right in pairs)
                target = over or self.new(len(sums))
                self.apply(sum_of_products(scaled), columns, [target])
                return target
        target = self.new(len(sums))
        self.tape.append(Combine(target[0], counts, *zip(*chain.from_iterable(sums), strict=True)))
        return target

    def largest(self, lists: Sequence[Sequence[int]]) -> list[int]:
        """A row for the maximum of each list."""
        target = self.new(len(lists))
        self.tape.append(Combine(target[0], [*map(len, lists)], [*chain(*lists)], None))
        return target

    def memory(self) -> Array:
        """A new array with room for every row."""
        array = aligned(self._end + self._unit)
        for row, number in self._numbers.items():
            array[row : row + self.block] = number
        return array

    def _allocate(self, size: int) -> int:
        address = self._end
        self._end += round_up(size, self._unit)
        return address

    def _is_scalar(self, rows: Sequence[int]) -> bool:
        if rows[0] not in self._numbers and (self.block > 1 or len(rows) == 1):
            return False
        return rows.count(rows[0]) == len(rows)


@functools.cache
def sum_of_products(scaled: tuple[bool, ...]) -> Formula:
    """x₀x₁ + x₂x₃ + …, where a term that is not `scaled` is its first factor alone."""

    def function(*x: Any) -> Any:
        terms = (x[2 * k] * x[2 * k + 1] if s else x[2 * k] for k, s in enumerate(scaled))
        return functools.reduce(operator.add, terms)

    return formula_of(function, 2 * len(scaled))
