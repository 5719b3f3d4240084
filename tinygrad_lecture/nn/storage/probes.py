"""Knowing a custom activation again, by its values and slopes, since a file holds no code."""

import math
from typing import Any

from ...engine import Value
from ...engine.sweep import gradients
from ...engine.undo import undoing
from ..activations import Activation, activate

POINTS = (-700, -41, -9.7, -4.3, -1.9, -0.83, -0.21, 0, 0.013, 0.37, 0.91, 2.3, 5.3, 11, 43, 700)
Probes = list[list[float | None]]  # rows of a, z and the slope; None where there is none


def probes_of(activation: Activation) -> Probes:
    """Its value and slope at each of the POINTS; or none, if it answers differently each time."""
    with undoing(activation):
        first, again = ([_probe(activation, x) for x in POINTS] for _ in range(2))
    return first if first == again else []


def read_probes(rows: Any) -> Probes:
    """Probes from a file, checked."""
    probes = [[x, z, slope] for x, z, slope in rows]
    if not all(y is None or math.isfinite(y) for row in probes for y in row):
        raise ValueError("an activation's probes are not finite")
    return probes


def agree(then: Probes, now: Probes) -> bool:
    """Whether they are of the same function, up to the rounding of another machine."""
    return len(then) == len(now) and all(
        x == y or (x is not None and y is not None and math.isclose(x, y))
        for old, new in zip(then, now, strict=True)
        for x, y in zip(old, new, strict=True)
    )


def _probe(activation: Activation, x: float) -> list[float | None]:
    a = Value(x)
    try:
        z = activate(activation, a)
    except (ValueError, ArithmeticError):
        return [x, None, None]
    return [y if math.isfinite(y) else None for y in (x, z._data, gradients(z).get(a, 0.0))]
