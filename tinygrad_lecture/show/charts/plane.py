"""Examples in the plane: reading them, and the grid around them. It needs no Matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...nn.columns import check_pairing
from ...nn.examples import read_examples, read_inputs
from ...record import Array
from ..palette import MARKERS

MAX_CLASSES = len(MARKERS)


def read_points(X: Any, T: Any) -> tuple[Array, Array]:
    """Examples in the plane and one target each. Target vectors become class labels."""
    try:
        rows, _ = read_inputs(X, 2)
    except ValueError as error:
        raise ValueError(str(error).replace("the network takes", "the plane has")) from None
    check_pairing(X, T)
    targets = read_examples(rows, T, 2, 1, any_targets).T
    if targets.shape[1] == 1:
        return rows, targets[:, 0]
    if targets.min() < 0 or not np.allclose(targets.sum(axis=1), 1):
        raise ValueError(
            f"T has {targets.shape[1]} columns that are not class probabilities: "
            "the plane can show one number or one class for each example"
        )
    return rows, targets.argmax(axis=1).astype(float)


def plane_around(points: Array, side: int) -> Sequence[Array]:
    """x₁ and x₂ over a `side` × `side` grid that covers the points with a margin."""
    return np.meshgrid(*(np.linspace(*widened(x.min(), x.max(), 0.08), side) for x in points.T))


def whole_labels(targets: Array) -> bool:
    """Whether targets look like class labels: two different numbers, or a few whole ones."""
    distinct = np.unique(targets)
    few = 2 <= len(distinct) <= MAX_CLASSES
    return len(distinct) == 2 or (few and bool((distinct == distinct.round()).all()))


def any_targets(y: Any, t: Any) -> None:
    """Stands for a loss that has no rules about its targets."""


def widened(low: float, high: float, margin: float) -> tuple[float, float]:
    room = margin * (high - low) if high > low else max(abs(low), 1.0)
    return low - room, high + room
