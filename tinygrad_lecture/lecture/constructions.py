"""The networks that the lecture builds by hand. Each is a real MLP, to draw and step through."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from ..arguments import count, finite, listed, positive
from ..nn import MLP
from ..nn.structure import checked_mlp
from ..nn.weights import MAX_PARAMETERS
from ..record import Array

DECAY = 0.6  # each term of the triangle sum is this much smaller than the one before
MAX_UNITS = MAX_PARAMETERS // 4  # of one hidden layer
MAX_DEPTH = MAX_PARAMETERS // 12


def worked_example() -> MLP:
    """The lecture's 2-3-2-1 ReLU network. Its example is x = (1, −1), with target t = 1."""
    W = [[[1, 0.5], [-0.5, 1], [1, -1]], [[1, -1, 0.5], [-0.5, 0.5, 1]], [[1.2, -0.8]]]
    b = [[0, 0.5, -1], [0, -0.25], [0.1]]
    return MLP.from_weights(W, b)


def without_activations(net: MLP) -> MLP:
    """A copy of `net` whose hidden units are linear."""
    return MLP.from_weights(*checked_mlp(net).weights(), activation="linear", output=net.output)


def collapse(net: MLP) -> MLP:
    """The single layer that computes the same as `without_activations(net)`.

    >>> W, b = collapse(worked_example()).weights()
    >>> W[0].round(9).tolist(), b[0].round(9).tolist()
    ([[2.2, -0.6]], [-0.3])
    """
    (W, *later_W), (b, *later_b) = checked_mlp(net).weights()
    for next_W, next_b in zip(later_W, later_b, strict=True):
        W, b = next_W @ W, next_W @ b + next_b
    return MLP.from_weights([W], [b], output=net.output)


def sigmoid_staircase(f: Callable[[float], Any], units: int, steepness: float) -> MLP:
    """One sigmoid layer that follows `f` on [0, 1] as a staircase with `units` jumps.

    With M units the heights are f(j/M), and unit j makes the jump at τⱼ = (j − ½)/M as
    σ(steepness · (x − τⱼ)).
    """
    if not callable(f):
        raise TypeError(f"f is a function of x, such as lambda x: x**2, not {f!r:.60}")
    M = count(units, "units", MAX_UNITS)
    steepness = positive(steepness, "steepness")
    heights = [finite(f(j / M), f"f({j / M:g})") for j in range(M + 1)]
    jumps = [after - before for before, after in pairwise(heights)]
    biases = [-steepness * (j + 0.5) / M for j in range(M)]
    return MLP.from_weights([[[steepness]] * M, [jumps]], [biases, heights[:1]], "sigmoid")


def relu_sum(weights: Iterable[float], knots: Iterable[float], bias: float = 0.0) -> MLP:
    """y = bias + Σⱼ wⱼ max(0, x − τⱼ): straight pieces whose slope changes by wⱼ at knot τⱼ."""
    w = [finite(weight, "each weight") for weight in listed(weights, "the weights", MAX_UNITS)]
    biases = [0.0 - finite(knot, "each knot") for knot in listed(knots, "the knots", MAX_UNITS)]
    if len(w) != len(biases):
        raise ValueError(
            f"each unit needs a weight and a knot, but there are {len(w)} weight(s) "
            f"and {len(biases)} knot(s)"
        )
    return MLP.from_weights([[[1.0]] * len(w), [w]], [biases, [finite(bias, "bias")]])


def triangle_sum(x: Any, terms: int = 6) -> Array:
    """The target of the depth demo on [0, 1]: Σᵣ 0.6ʳ⁻¹ uᵣ, where uᵣ is x folded r times."""
    u = np.asarray(x, float)
    total = np.zeros_like(u)
    for r in range(count(terms, "terms", MAX_DEPTH)):
        u = 1 - np.abs(2 * u - 1)
        total = total + DECAY**r * u
    return total


def deep_triangle(depth: int) -> MLP:
    """The first `depth` terms of `triangle_sum`, from `depth` hidden layers: 3·depth − 1 units.

    Two units of each layer make the next fold, q(u) = 2 ReLU(u) − 4 ReLU(u − ½). From the second
    layer on, a third carries the sum so far.
    """
    W, b = [[[1.0], [1.0]]], [[0.0, -0.5]]
    for r in range(count(depth, "depth", MAX_DEPTH)):
        fold = [2.0, -4.0, 0.0] if r else [2.0, -4.0]
        total = [2 * DECAY**r, -4 * DECAY**r, 1.0][: len(fold)]
        W.append([fold, fold, total])
        b.append([0.0, -0.5, 0.0])
    W[-1], b[-1] = [total], [0.0]  # the output needs only the sum
    return MLP.from_weights(W, b)


def shallow_triangle(depth: int) -> MLP:
    """The curve of `deep_triangle(depth)` on [0, 1] from one hidden layer, a unit per piece.

    It has 2^depth units, so depth 20 is the last that fits in a network.
    """
    pieces = 2 ** count(depth, "depth", MAX_UNITS.bit_length() - 1)
    corners = np.arange(pieces + 1) / pieces
    slopes = np.diff(triangle_sum(corners, depth)) * pieces
    return relu_sum(np.diff(slopes, prepend=0.0).tolist(), corners[:-1].tolist())
