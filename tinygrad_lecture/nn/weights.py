"""What a layer starts from: checked sizes, and weights that are drawn at random or given."""

import math
import operator
import random
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from ..arguments import whole
from ..engine import Value, as_float, is_number
from ..introspection import arguments_needed

MAX_PARAMETERS = 5_000_000
Init = float | str | Callable[..., float] | None
Seed = int | random.Random | None
Vector = list[Value]


def first_weights(init: Init, activation: object, nin: int, nout: int, seed: Seed) -> list[float]:
    """One unit's weights. He's scale and Glorot's keep the signal's size from layer to layer."""
    source = generator(seed)
    if callable(init):
        given = (nin, nout, source)[: arguments_needed(init)]
        weights = [as_float(init(*given), "a weight from init") for _ in range(nin)]
        if not all(map(math.isfinite, weights)):
            raise ValueError("init gave a weight that is NaN or infinite")
        return weights
    if init is None:
        init = "he" if activation in ("relu", "leaky_relu", "gelu", "silu") else "glorot"
    scales = {"he": math.sqrt(2 / nin), "glorot": math.sqrt(2 / (nin + nout))}
    spread: Any = scales.get(init.strip().lower()) if isinstance(init, str) else init
    if not is_number(spread) or isinstance(spread, bool) or not 0 <= spread < math.inf:
        raise ValueError(
            f'init is a standard deviation, "he", "glorot" or a function, not {init!r:.60}'
        )
    return [source.gauss(0.0, float(spread)) for _ in range(nin)]


def weights_of(neuron: Any) -> list[Value]:
    """A unit's weights, and then any bias."""
    return [*neuron.w] if neuron.b is None else [*neuron.w, neuron.b]


def fingerprint(neuron: Any) -> int:
    """A number that changes with any of a unit's weights, or its bias."""
    return hash(tuple([p._data for p in weights_of(neuron)]))


def is_as_drawn(neuron: Any) -> bool:
    """Whether a unit's weights are still the random ones that suit data of size 1."""
    return bool(getattr(neuron, "_drawn", None) == fingerprint(neuron))


def generator(seed: object) -> Any:
    """The source of initial weights. Without a seed it is the one that `random.seed` sets."""
    if seed is None or seed is random:
        return random
    if isinstance(seed, random.Random):
        return seed
    if not hasattr(seed, "__index__"):
        raise TypeError(f"seed is a whole number or a random.Random, not {seed!r:.60}")
    return random.Random(operator.index(seed))


def network_sizes(nin: int, nouts: Sequence[int]) -> list[int]:
    """An MLP's sizes, inputs first, from its first two arguments."""
    if isinstance(nin, (list, tuple)) and len(nin) > 1:
        raise TypeError(
            "MLP takes the number of inputs first, and then a list of the layers' sizes: "
            f"write MLP({nin[0]}, {list(nin[1:])!r:.60})"
        )
    if not hasattr(nouts, "__len__") or len(nouts) == 0:
        raise ValueError(
            "give the layer sizes as a list that ends with the outputs, as in MLP(2, [16, 1])"
        )
    return checked_sizes([nin, *nouts])


def checked_sizes(sizes: Sequence[int]) -> list[int]:
    """Layer sizes as ints, refused before anything is built if they are wrong or too large."""
    checked = [whole(size, "a layer's size", 1) for size in sizes]
    count = sum((nin + 1) * nout for nin, nout in pairwise(checked))
    if count > MAX_PARAMETERS:
        raise ValueError(
            f"this would have {count:,} parameters, and the limit is {MAX_PARAMETERS:,}: "
            "each is a Python object. For larger networks, use PyTorch"
        )
    return checked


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
