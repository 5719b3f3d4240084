"""Gradient descent and SGD with one parameter or two, where every step can be seen."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...arguments import count, finite, listed, positive, within
from ...engine import Value
from ...engine.derivatives import grad
from ...record import Array
from ...show.charts.chart import Chart
from ...show.charts.panels import STEP, Area, Axis, Dots, Drawn, Line, Panel
from ...show.charts.plane import SHAPE, Plane
from ...show.charts.predictions import outputs
from ...show.style import BLUE, GREY, INK, MARKERS, ORANGE, RED, colour, rgb
from ...show.text.numbers import number
from ..descent import constant_path, long_run_variance, sign_paths

PATHS, GRID, CONTOURS, MAX_STARTS, FAR = 8, 50, 12, 8, 1e6


def step_size(eta: float = 0.5, steps: int = 6, start: float = 2.0) -> Chart:
    """Gradient descent on L = ½θ²: each step multiplies θ by 1 − η."""
    eta, start = positive(eta, "eta", 5), within(start, "start", -100, 100)
    theta = constant_path([0.0], start, eta, count(steps, "steps", 20))
    loss, step = theta**2 / 2, np.arange(len(theta))
    reach = (2.3 if eta > 2 else 1.3) * max(abs(start) or 1, 1e-100)
    curve, shade = np.linspace(-reach, reach, 101), RED if eta > 2 else BLUE
    marks = [
        Line(curve, curve**2 / 2, GREY, name="L = ½θ²"),
        Line(theta, loss, shade, 2, marker="o", name="steps"),
        Dots([start], loss[:1], INK, 11, marker="s", name="start"),
    ]
    title = f"η = {number(eta)}: {_behaviour(eta) if start else 'stays at the minimum'}"
    x, y = Axis("θ", -reach, reach), Axis("loss", -0.03 * reach**2, reach**2 / 2)
    losses = [Line(step, loss, shade, marker="o")]
    right = Panel("The loss at each step", STEP, Axis("loss", holds=(0,)), losses)
    first = f"θ {number(start)} → {number(theta[1])}, loss {number(loss[0])} → {number(loss[1])}"
    return Chart([Panel(title, x, y, marks), right], f"Step 1: {first}")


def _behaviour(eta: float) -> str:
    eta = round(eta, 9)
    if eta <= 1:
        return "descends" if eta < 1 else "lands on the minimum"
    return "overshoots but settles" if eta < 2 else "bounces for ever" if eta == 2 else "diverges"


def sgd_noise(eta: float = 0.5, batch_size: int = 4, steps: int = 60, seed: int = 0) -> Chart:
    """SGD for a constant model with targets ±1, beside full gradient descent and the band ±√V."""
    eta, B = positive(eta, "eta", 1.99), count(batch_size, "batch_size", 1024)
    steps, seed = count(steps, "steps", 10_000), count(seed, "seed", least=0)
    full, *paths = sign_paths(PATHS, 2.0, eta, steps, B, seed)
    V, step = long_run_variance(eta, B), np.arange(steps + 1)
    corners = [0, steps, steps, 0], np.sqrt(V) * np.array([1, 1, -1, -1])
    marks = [
        Area(*corners, ORANGE, alpha=0.3, name="±√V, one standard deviation"),
        *(Line(step, path, width=1, alpha=0.4) for path in paths[1:]),
        Line(step, paths[0], width=2, name=f"SGD, {PATHS} runs"),
        Line(step, full, INK, dashes=1, name="full gradient descent"),
    ]
    title = f"η = {number(eta)}, B = {B}: V = η / (B(2 − η)) = {number(V)}"
    return Chart([Panel(title, STEP, Axis("θ", holds=(-2, 2)), marks)])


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
    plane = Plane((low + high) / 2 + 1.06 * np.array([-reach, reach]), GRID, names)
    heights = outputs(lambda at: _height(loss, at), plane.inputs).reshape(GRID, GRID)
    # Equal areas between contours, or the steep rim would take them all.
    levels = np.nanquantile(heights, np.linspace(0, 1, CONTOURS + 1))
    ground = np.full((GRID, GRID, 4), [*rgb(GREY), 0], np.uint8)
    ground[..., 3] = np.nan_to_num(np.interp(heights, levels, np.linspace(150, 0, len(levels))))
    marks: list[Drawn] = [plane.shading(ground)]
    marks += [Line(*plane.outline(heights - level), GREY, 0.6) for level in levels[1:-1]]
    for k, path in enumerate(paths):
        name, (x, y) = f"from ({number(path[0, 0])}, {number(path[0, 1])})", path.T
        marks.append(Line(x, y, colour(k), 1.5, marker=MARKERS[k], name=name))
        marks.append(Dots(x[-1:], y[-1:], colour(k), 19, marker="*", edge=INK))
    return Chart([plane.panel(title, marks)])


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
