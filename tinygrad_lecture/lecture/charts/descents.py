"""Gradient descent and SGD with one parameter, where every step can be seen."""

import numpy as np

from ...arguments import count, positive, within
from ...show.charts.chart import Chart
from ...show.charts.panels import Area, Axis, Dots, Line, Panel, around
from ...show.palette import BLUE, GREY, INK, ORANGE, RED
from ...show.text.numbers import number
from ..descent import constant_path, long_run_variance, sign_paths

PATHS = 8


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
    left = Panel(
        title, Axis("θ", -reach, reach), Axis("loss", -0.03 * reach**2, reach**2 / 2), marks
    )
    right = Panel(
        "The loss at each step", around("step", step, whole=True), around("loss", 0, loss),
        [Line(step, loss, shade, marker="o")],
    )  # fmt: skip
    first = f"θ {number(start)} → {number(theta[1])}, loss {number(loss[0])} → {number(loss[1])}"
    return Chart([left, right], f"Step 1: {first}")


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
    band = "±√V, one standard deviation"
    marks = [
        Area([0, steps], -np.sqrt(V), np.sqrt(V), ORANGE, alpha=0.3, name=band),
        *(Line(step, path, width=1, alpha=0.4) for path in paths[1:]),
        Line(step, paths[0], width=2, name=f"SGD, {PATHS} runs"),
        Line(step, full, INK, dashes=1, name="full gradient descent"),
    ]
    reach = max(2.2, 1.05 * float(np.abs(paths).max()), 1.05 * np.sqrt(V))
    title = f"η = {number(eta)}, B = {B}: V = η / (B(2 − η)) = {number(V)}"
    return Chart(
        [Panel(title, Axis("step", 0, steps, whole=True), Axis("θ", -reach, reach), marks)]
    )
