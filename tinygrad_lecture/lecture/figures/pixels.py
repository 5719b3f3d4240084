"""Rows of numbers shown as small square images."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arguments import count
from ...show.charts.as_figure import LOW_TO_HIGH, Plot, styled
from .layout import WIDTH, place

ACROSS, MAX_IMAGES = 12, 120


@styled()
def images(rows: Any, captions: Sequence[Any] | None = None, one_scale: bool = True) -> Plot:
    """Each row as a square image: in grey, or in colour if any number is negative."""
    pixels = np.atleast_2d(np.asarray(rows, float))
    n, side = count(len(pixels), "the number of images", MAX_IMAGES), math.isqrt(pixels[0].size)
    if side == 0 or side**2 != pixels[0].size:
        raise ValueError(f"a row of {pixels[0].size} numbers is not a square image")
    captions = [""] * n if captions is None else list(captions)
    if len(captions) != n:
        raise ValueError(f"there are {n} image(s) but {len(captions)} caption(s)")
    across = min(max(n, 6), ACROSS)
    cell, lines = WIDTH / across, -(-n // across)
    figure = Plot((WIDTH, lines * (cell + 0.3)))
    shades, low = (LOW_TO_HIGH, -1) if pixels.min() < 0 else ("gray_r", 0)
    for k, (image, caption) in enumerate(zip(pixels, captions, strict=True)):
        left, bottom = cell * (k % across), (cell + 0.3) * (lines - 1 - k // across)
        ax = place(figure, left + 0.06, bottom + 0.06, cell - 0.12, cell - 0.12)
        top = np.abs(pixels if one_scale else image).max() or 1
        ax.imshow(image.reshape(side, side), shades, vmin=low * top, vmax=top)
        ax.set_title(str(caption), loc="center", size=13, pad=5, parse_math=False)
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(True)
    return figure
