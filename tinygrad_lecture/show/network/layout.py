"""Where a network's units go. Every picture of units and connections is laid out here."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..scene.marks import Box, Point


class Column(NamedTuple):
    """A layer's units: how many, the size of each, and the free space on their left."""

    units: int
    width: float
    height: float
    gap: float
    pitch: float = math.inf  # the furthest that two neighbours' middles may lie apart


def unit_boxes(columns: Sequence[Column], height: float) -> list[list[Box]]:
    """For each layer, its units' boxes from the top down, spread evenly about half the `height`."""
    layers, x = [], 0.0
    for column in columns:
        x += column.gap
        pitch = min(column.pitch, height / column.units)
        top = (height - pitch * (column.units - 1) - column.height) / 2
        layers.append(
            [Box(x, top + pitch * j, column.width, column.height) for j in range(column.units)]
        )
        x += column.width
    return layers


def curve(start: Point, end: Point) -> str:
    """A path that is level at both ends."""
    (x, y), (x2, y2) = start, end
    bend = (x + x2) / 2
    return f"M{x:.0f} {y:.0f}C{bend:.0f} {y:.0f} {bend:.0f} {y2:.0f} {x2:.0f} {y2:.0f}"
