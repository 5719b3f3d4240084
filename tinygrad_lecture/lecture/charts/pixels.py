"""Rows of numbers shown as small square images."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arguments import count
from ...show.charts.chart import Chart
from ...show.charts.panels import Shading, bare
from ...show.charts.plane import shades

ACROSS, MAX_IMAGES, SIDE = 12, 120, 80


def images(rows: Any, captions: Sequence[Any] | None = None, one_scale: bool = True) -> Chart:
    """Each row as a square image: in grey, or in colour if any number is negative."""
    pixels = np.atleast_2d(np.asarray(rows, float))
    n, side = count(len(pixels), "the number of images", MAX_IMAGES), math.isqrt(pixels[0].size)
    if side == 0 or side**2 != pixels[0].size:
        raise ValueError(f"a row of {pixels[0].size} numbers is not a square image")
    captions = [""] * n if captions is None else list(captions)
    if len(captions) != n:
        raise ValueError(f"there are {n} image(s) but {len(captions)} caption(s)")
    panels = []
    for image, caption in zip(pixels, captions, strict=True):
        top = np.abs(pixels if one_scale else image).max() or 1
        level = image.reshape(side, side)[::-1] / top
        grey = np.dstack([1 - level] * 3 + [np.ones_like(level)])
        rgba = shades(level) if pixels.min() < 0 else (255 * grey).astype(np.uint8)
        panels.append(bare(str(caption), SIDE, SIDE, [Shading((0, SIDE), (0, SIDE), rgba, False)]))
    return Chart(panels, columns=ACROSS)
