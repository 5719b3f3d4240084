"""Gradient descent over the contours of a loss of two parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arguments import count, finite, listed, positive
from ...engine import Value
from ...engine.derivatives import grad
from ...record import Array
from ...show.charts.chart import Chart
from ...show.charts.panels import Dots, Drawn, Line
from ...show.charts.plane import SHAPE, outline, over_plane, plane_around, plane_panel
from ...show.charts.predictions import outputs
from ...show.palette import GREY, INK, MARKERS, colour, rgb
from ...show.text.numbers import number

GRID, CONTOURS, MAX_STARTS, FAR = 50, 12, 8, 1e6


def descent_paths(
    loss: Callable[[Any, Any], Any],
    starts: Sequence[Sequence[float]],
    eta: float = 0.1,
    steps: int = 50,
    names: Sequence[str] = ("θ₁", "θ₂"),
    title: str = "",
) -> Chart:
    """A path from each start, with a dot per step and a star at its end. Greyer ground is lower."""
    eta, steps = positive(eta, "eta"), count(steps, "steps", 10_000)
    paths = [_descend(loss, start, eta, steps) for start in listed(starts, "starts", MAX_STARTS)]
    low, high = np.concatenate(paths).min(axis=0), np.concatenate(paths).max(axis=0)
    # Both axes have one scale, so that a step is seen to cross the contours at a right angle.
    reach = np.max((high - low) / [SHAPE, 1]) * np.array([SHAPE, 1]) / 2 + (low == high).all()
    x, y = plane = plane_around((low + high) / 2 + np.array([-reach, reach]), GRID)
    heights = outputs(lambda at: _height(loss, at), np.column_stack([x.ravel(), y.ravel()]))
    heights = heights.reshape(x.shape)
    # Equal areas between contours, or the steep rim would take them all.
    levels = np.nanquantile(heights, np.linspace(0, 1, CONTOURS + 1))
    ground = np.full((GRID, GRID, 4), [*rgb(GREY), 0], np.uint8)
    ground[..., 3] = np.nan_to_num(np.interp(heights, levels, np.linspace(150, 0, len(levels))))
    marks: list[Drawn] = [over_plane(plane, ground)]
    marks += [Line(*outline(x, y, heights - level), GREY, 0.6) for level in levels[1:-1]]
    for k, path in enumerate(paths):
        name, (x, y) = f"from ({number(path[0, 0])}, {number(path[0, 1])})", path.T
        marks.append(Line(x, y, colour(k), 1.5, marker=MARKERS[k], name=name))
        marks.append(Dots(x[-1:], y[-1:], colour(k), 19, marker="*", edge=INK))
    return Chart([plane_panel(title, names, plane, marks)])


def _descend(loss: Callable[..., Any], start: Any, eta: float, steps: int) -> Array:
    path = [np.array([finite(x, "a start") for x in listed(start, "each start", 2, least=2)])]
    for _ in range(steps):
        path.append(path[-1] - eta * np.array(grad(loss)(*path[-1])))
        if not np.abs(path[-1]).max() < FAR * max(1, *np.abs(path[0])):
            raise ValueError(f"the path from {start} diverges: take a smaller eta or fewer steps")
    return np.array(path)


def _height(loss: Callable[..., Any], at: list[float]) -> Any:
    try:
        return loss(*map(Value, at))
    except (ArithmeticError, ValueError):  # the picture may reach beyond the loss's domain
        return np.nan
