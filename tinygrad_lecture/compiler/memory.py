"""Where things lie in a program's one array of doubles."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .dataflow import Dataflow
from .instructions import Strided
from .matrices import Matrix

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
PAD = 8  # the doubles in the longest vector, and in a cache line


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
