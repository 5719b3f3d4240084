"""Checking weight matrices and bias vectors that a user typed or loaded."""

import math
from typing import Any

from ..engine import Value
from ..engine.floats import as_float, is_number

Vector = list[Value]


def read_weights(W: object, b: object) -> tuple[list[list[Vector]], list[Vector]]:
    """`W` and `b` as lists of Values whose sizes fit together. No biases give an empty list."""
    matrices = [_matrix(matrix, f"W[{k}]") for k, matrix in enumerate(_entries(W, "W", "matrices"))]
    for k in range(1, len(matrices)):
        if len(matrices[k][0]) != len(matrices[k - 1]):
            raise ValueError(
                f"W[{k}] has {len(matrices[k][0])} column(s) but W[{k - 1}] has "
                f"{len(matrices[k - 1])} row(s). A matrix has a row per receiving unit and a "
                "column per sending unit: is one transposed?"
            )
    if b is None:
        return matrices, []
    biases = [_bias(vector, f"b[{k}]") for k, vector in enumerate(_entries(b, "b", "vectors"))]
    if len(biases) != len(matrices):
        raise ValueError(f"W has {len(matrices)} matrices but b has {len(biases)} vector(s)")
    for k, (matrix, vector) in enumerate(zip(matrices, biases, strict=True)):
        if len(vector) != len(matrix):
            raise ValueError(
                f"W[{k}] has {len(matrix)} row(s) but b[{k}] has {len(vector)} number(s). "
                "A matrix has a row per receiving unit: is it transposed?"
            )
    return matrices, biases


def _entries(container: Any, name: str, kind: str) -> list[Any]:
    if hasattr(container, "to_numpy"):  # a frame would iterate over its column names
        container = container.to_numpy()
    entries = container.tolist() if hasattr(container, "tolist") else container
    if not isinstance(entries, (list, tuple)) or not entries:
        raise ValueError(f"{name} must be a list of {kind}, not {entries!r:.60}")
    return list(entries)


def _matrix(matrix: object, name: str) -> list[Vector]:
    entries = _entries(matrix, name, "rows")
    if is_number(entries[0]):
        raise ValueError(
            f"{name} is a flat list, not a matrix. W holds a matrix per layer, and a matrix a row "
            "per receiving unit: W = [[[1, 2], [3, 4]], [[5, 6]]] is a 2-2-1 network"
        )
    rows = [_vector(row, f"{name}[{j}]") for j, row in enumerate(entries)]
    for j, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{name}[{j}] has {len(row)} weight(s) but {name}[0] has {len(rows[0])}"
            )
    return rows


def _bias(vector: Any, name: str) -> Vector:
    """A bias vector as slides write it too: as a column, or as a bare number for one unit."""
    alone = isinstance(vector, Value) or is_number(vector)
    entries = [vector] if alone else _entries(vector, name, "numbers")
    if all(isinstance(entry, (list, tuple)) and len(entry) == 1 for entry in entries):
        entries = [entry for (entry,) in entries]
    return _vector(entries, name)


def _vector(vector: object, name: str) -> Vector:
    entries = _entries(vector, name, "numbers")
    values = [x if isinstance(x, Value) else Value(as_float(x, name)) for x in entries]
    for i, x in enumerate(values):
        if not math.isfinite(x.data):
            raise ValueError(f"{name}[{i}] is {x.data}; weights and biases must be finite")
    return values
