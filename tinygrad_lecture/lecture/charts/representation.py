"""What one hidden layer can build, and what depth saves."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...arguments import choice, count, finite, listed, within
from ...record import Array
from ...show.charts.chart import Chart
from ...show.charts.panels import Area, Axis, Dots, Drawn, Line, Panel, Words, around
from ...show.palette import BLUE, GREY, INK, ORANGE, PAPER, RED, colour
from ...show.text.numbers import number
from .. import constructions

TARGETS: dict[str, Callable[[float], Any]] = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "parabola": lambda x: 4 * x * (1 - x),
    "corner": lambda x: abs(2 * x - 0.6),
    "chirp": lambda x: np.sin(5 * np.pi * x * x),
}
MAX_DEPTH, MAX_TERMS = 10, 7
FINE = np.linspace(0, 1, 2001)


def sigmoid_staircase(
    units: int = 10, steepness: float = 100, target: str | Callable[[float], Any] = "sine"
) -> Chart:
    """A sigmoid layer's staircase against `target`, a function on [0, 1] or a name in TARGETS."""
    f = target if callable(target) else TARGETS[choice(target, "target", TARGETS)]
    net = constructions.sigmoid_staircase(f, count(units, "units", 1000), steepness)
    wanted, y = _sampled(f) if callable(target) else _sampled_once(f), net.predict(FINE)
    error, x = np.abs(y - wanted), around("x", FINE)
    curves = [Line(FINE[::4], wanted[::4], INK, 2, dashes=1, name="target")]
    curves += [Line(FINE[::2], y[::2], name="network")]
    title = f"Units M = {net.sizes[1]}, steepness k = {number(steepness, 4)}"
    errors = Axis("|y − target|", 0, max(np.ptp(wanted) / 4, 1.05 * error.max()) or 1)
    shaded = Area(FINE[::2], 0, error[::2], RED, alpha=0.6)
    return Chart(
        [
            Panel(title, x, around("y", wanted, y), curves, share=3),
            Panel(f"Largest error {error.max():.3f}", x, errors, [shaded], share=2),
        ]
    )


def _sampled(f: Callable[[float], Any]) -> Array:
    return np.array([finite(f(point), f"f({point:g})") for point in FINE.tolist()])


_sampled_once = lru_cache(_sampled)  # only for TARGETS: a user's function may change


def weighted_relus(
    weights: Sequence[float] = (2, -4, 3), knots: Sequence[float] = (0.1, 0.4, 0.7), bias: float = 0
) -> Chart:
    """Each term wⱼ ReLU(x − τⱼ), and their sum with each bend marked by the unit that makes it."""
    weights, knots = (
        [within(x, f"each {name}", -(10**6), 10**6) for x in listed(xs, f"the {name}s", MAX_TERMS)]
        for name, xs in (("weight", weights), ("knot", knots))
    )
    net = constructions.relu_sum(weights, knots, within(bias, "bias", -(10**6), 10**6))
    x = np.unique([0, 1, *knots])  # the pieces are straight, so the corners are enough
    y, bends = net.predict(x), net.predict(np.reshape(knots, (-1, 1)))
    terms = []
    for j, (w, knot, unit) in enumerate(zip(weights, knots, net.layers[0].neurons, strict=True)):
        terms.append(Line([knot, x[-1]], [0, w * unit([x[-1]]).data], colour(j)))

    def panel(title: str, name: str, lines: list[Line], heights: Any) -> Panel:
        across = around("x", x)
        reach = 1.2 * max(1.0, *(float(np.ceil(np.abs(line.y).max())) for line in lines))
        marks: list[Drawn] = [Line([across.low, across.high], [0, 0], GREY, 1.2), *lines]
        for j, (knot, height) in enumerate(zip(knots, heights, strict=True)):
            marks.append(Dots([knot], [height], PAPER, 21, edge=colour(j), edge_width=3))
            marks.append(Words(knot, height, str(j + 1), 13))
        return Panel(title, across, Axis(name, -reach, reach), marks)

    slopes = " → ".join(number(round(slope, 6)) for slope in np.diff(y) / np.diff(x))
    left = panel("Each unit: wⱼ ReLU(x − τⱼ)", "term", terms, [0] * len(knots))
    right = panel("The sum: unit j bends it by wⱼ", "y", [Line(x, y, INK, 3)], bends)
    return Chart([left, right], f"Slopes from left to right: {slopes}")


def depth(depth: int = 3, matched: int = 1) -> Chart:
    """The deep network and a one-layer one against the six-term target, with their unit counts.

    The one-layer network is built to match the deep one of depth `matched`.
    """
    depth, matched = count(depth, "depth", MAX_DEPTH), count(matched, "matched", MAX_DEPTH)
    nets = constructions.deep_triangle(depth), constructions.shallow_triangle(matched)
    x = np.linspace(0, 1, 2 ** max(6, depth, matched) + 1)  # every corner
    target, (deep, shallow) = constructions.triangle_sum(x), (net.predict(x) for net in nets)
    curves = [
        Area(x, 0, target, GREY, alpha=0.25, name="target"),
        Line(x, deep, BLUE, 3.5, name=f"depth {depth}"),
        Line(x, shallow, ORANGE, 2, dashes=1, name="one layer"),
    ]
    errors = [number(round(float(np.abs(y - target).max()), 9), 2) for y in (deep, shallow)]
    title = "Largest error: deep {}, one layer {}".format(*errors)
    units = [sum(net.sizes[1:-1]) for net in nets]
    top = 1.15 * max(64, *units)
    bars: list[Drawn] = []
    for k, (n, shade) in enumerate(zip(units, (BLUE, ORANGE), strict=True)):
        bars += [Area([k - 0.4, k + 0.4], 0, n, shade), Words(k, n + 0.05 * top, str(n), 17)]
    which = Axis("", -0.5, 1.5, labels=((0, "deep"), (1, "one layer")))
    verdict = "The same curve" if matched == depth else "Different curves"
    return Chart(
        [
            Panel(title, Axis("x", 0, 1), Axis("y", 0, 1.8), curves, share=2),
            Panel(verdict, which, Axis("hidden units", 0, top), bars),
        ]
    )
