"""Knowing a custom activation again, by its values and slopes, since a file holds no code."""

import math
from typing import Any

import numpy as np

from ...engine import Value
from ...engine.sweep import gradients
from ...engine.undo import undoing
from ..activations import Activation, activate

POINTS = (-700, -41, -9.7, -4.3, -1.9, -0.83, -0.21, 0, 0.013, 0.37, 0.91, 2.3, 5.3, 11, 43, 700)
Probes = list[list[float | None]]  # rows of a, z and the slope; None where there is none


def probes_of(activations: list[Activation]) -> Probes:
    """Their values and slopes at the POINTS; or none, if they answer differently each time."""
    with undoing(activations):
        first, again = ([_probe(f, x) for f in activations for x in POINTS] for _ in range(2))
    return first if first == again else []


def agree(saved: Any, probes: Probes) -> bool:
    """Whether they are of the same function, up to the rounding of another machine."""
    now = np.array(probes, float)
    return saved.shape == now.shape and np.allclose(saved, now, rtol=1e-9, atol=0, equal_nan=True)


def _probe(activation: Activation, x: float) -> list[float | None]:
    a = Value(x)
    try:
        z = activate(activation, a)
    except (ValueError, ArithmeticError):
        return [x, None, None]
    return [y if math.isfinite(y) else None for y in (x, z._data, gradients(z).get(a, 0.0))]
