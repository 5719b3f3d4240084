"""Numbers over a grid as colours, and the line where they cross zero."""

from typing import Any

import numpy as np

from ...record import Array
from ..palette import BLUE, ORANGE, class_colour, rgb

# From orange to blue through nothing, so that the middle is the paper's colour, light or dark.
_SCALE = np.array(
    [[*rgb(BLUE if k > 0 else ORANGE), 2 * abs(k)] for k in range(-127, 128)], np.uint8
)


def shades(level: Array) -> Any:
    """RGBA bytes for numbers from −1, which is orange, to 1, which is blue."""
    return _SCALE.take((127.5 + 127 * np.nan_to_num(level).clip(-1, 1)).astype(np.intp), axis=0)


def class_shades(winner: Any, strength: Array) -> Any:
    """RGBA bytes in each winning class's colour, with a `strength` from 0 to 1."""
    table = np.array([[*rgb(class_colour(k)), 0] for k in range(winner.max() + 1)], np.uint8)
    pixels = table.take(winner, axis=0)
    pixels[..., 3] = 255 * strength.clip(0, 1)
    return pixels


def outline(x: Array, y: Array, level: Array) -> tuple[Array, Array]:
    """Where `level` is 0, as short pieces with NaN between them. All three are grids."""
    above: Any = level > 0
    first = above[:-1, :-1]
    rows, columns = np.nonzero(
        (first != above[1:, :-1]) | (first != above[:-1, 1:]) | (first != above[1:, 1:])
    )
    # The corners of each cell that it crosses, once around and back to the first.
    corners: Any = rows[:, None] + [0, 0, 1, 1, 0], columns[:, None] + [0, 1, 1, 0, 0]
    crossed = np.diff(above[corners], axis=1)  # two of the four sides, or all
    start, end = level[corners][:, :-1][crossed], level[corners][:, 1:][crossed]

    def pieces(grid: Array) -> Array:
        a, b = grid[corners][:, :-1][crossed], grid[corners][:, 1:][crossed]
        ends = (a + (b - a) * start / (start - end)).reshape(-1, 2)
        return np.column_stack([ends, np.full(len(ends), np.nan)]).ravel()

    return pieces(x), pieces(y)
