"""Where each parameter lies in the one vector that the compiled path trains."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from itertools import chain, count

import numpy as np

from ...engine import Value
from ..sampling import Indices
from .tape import PAD, Memory, Strided, round_up
from .tasks import Matrix


class Weights:
    """The vector of parameters at `values`, and its gradient at `gradient`.

    A layer is stored as Wᵀ under a first row of biases, padded with zeros to whole tiles. Trained
    parameters that belong to no layer come last.
    """

    def __init__(
        self, memory: Memory, matrices: Iterable[Matrix], trained: Sequence[Value], lanes: int
    ) -> None:
        self.size = 0
        self._blocks: dict[Matrix, Strided] = {}
        places = [self._place(matrix, lanes) for matrix in matrices]
        stored = list(chain.from_iterable(matrix.entries for matrix in self._blocks))
        self._index = dict(zip(stored, range(len(stored)), strict=True))
        is_all = len(stored) == len(trained) and all(map(operator.is_, stored, trained))
        if not is_all:
            stored += [p for p in trained if p not in self._index]
        loose = len(stored) - len(self._index)
        self._index.update(zip(stored[len(self._index) :], count(len(self._index)), strict=False))
        self._places = np.concatenate([*places, self.size + np.arange(loose)])
        self.size = round_up(self.size + loose, PAD)
        self.trained: Indices = (
            self._places if is_all else self._places[[self._index[p] for p in trained]]
        )
        numbers = np.zeros(self.size)
        numbers[self._places] = [p._data for p in stored]
        self.values, self.gradient = memory.holding(numbers), memory.allocate(self.size)

    def offset(self, parameter: Value) -> int:
        """A trained parameter's place in the vector."""
        return int(self._places[self._index[parameter]])

    def block(self, matrix: Matrix, vector: int) -> Strided:
        """A layer's part of the vector at address `vector`."""
        offset, row, _ = self._blocks[matrix]
        return Strided(vector + offset, row)

    def _place(self, matrix: Matrix, lanes: int) -> Indices:
        row, height = round_up(matrix.units, lanes), matrix.inputs + 1
        block = self._blocks[matrix] = Strided(self.size, row)
        self.size += row * round_up(height, 4 if height <= 4 else PAD)
        rows = [*range(1, height), 0][: len(matrix.entries) // matrix.units]
        return block.address + np.add.outer(np.arange(matrix.units), row * np.array(rows)).ravel()
