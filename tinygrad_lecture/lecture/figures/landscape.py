"""Gradient descent over the contours of a loss of two parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arguments import count, finite, listed, positive
from ...engine import Value, grad
from ...record import Array
from ...show.charts.as_figure import Plot, label, legend, styled
from ...show.charts.plane import plane_around
from ...show.charts.predictions import outputs
from ...show.palette import GREY, INK, MARKERS, colour
from ...show.text.numbers import number

GRID, CONTOURS, MAX_STARTS, FAR = 50, 12, 8, 1e6
SHAPE = np.array([1.3, 1.0])  # of the part of the plane that is shown


@styled()
def descent_paths(
    loss: Callable[[Any, Any], Any],
    starts: Sequence[Sequence[float]],
    eta: float = 0.1,
    steps: int = 50,
    names: Sequence[str] = ("θ₁", "θ₂"),
    title: str = "",
) -> Plot:
    """A path from each start, with a dot per step and a star at its end. Darker ground is lower."""
    eta, steps = positive(eta, "eta"), count(steps, "steps", 10_000)
    paths = [_descend(loss, start, eta, steps) for start in listed(starts, "starts", MAX_STARTS)]
    low, high = np.concatenate(paths).min(axis=0), np.concatenate(paths).max(axis=0)
    reach = np.max((high - low) / SHAPE) * SHAPE / 2
    x, y = plane_around((low + high) / 2 + np.array([-reach, reach]), GRID)
    heights = outputs(lambda at: _height(loss, at), np.column_stack([x.ravel(), y.ravel()]))
    figure = Plot((8.6, 5), layout="constrained")
    ax = figure.subplots()
    # Equal areas between contours, or the steep rim would take them all.
    levels = np.unique(np.nanquantile(heights, np.linspace(0, 1, CONTOURS + 1)))
    if len(levels) > 1:
        shades = [str(grey) for grey in np.linspace(0.68, 1, len(levels) - 1)]
        ax.contourf(x, y, heights.reshape(x.shape), levels, colors=shades)
        ax.contour(
            x, y, heights.reshape(x.shape), levels, colors=GREY, linewidths=0.4, linestyles="-"
        )
    for k, path in enumerate(paths):
        name = f"from ({number(path[0, 0])}, {number(path[0, 1])})"
        ax.plot(*path.T, marker=MARKERS[k % len(MARKERS)], color=colour(k), lw=1.5, label=name)
        ax.plot(*path[-1], "*", color=colour(k), markeredgecolor=INK, markersize=19, zorder=3)
    ax.set_aspect("equal")  # so that a step is seen to cross the contours at a right angle
    ax.locator_params(nbins=5)
    label(ax, title, *names)
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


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
