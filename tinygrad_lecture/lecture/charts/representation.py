"""What learned features and one hidden layer can build, and what depth saves."""

import copy
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...arguments import choice, count, finite, listed, positive, within
from ...nn.losses import squared_error
from ...show.charts.chart import Chart
from ...show.charts.panels import Axis, Dots, Drawn, Line, Panel, Words, under
from ...show.style import BLUE, GREY, INK, ORANGE, PAPER, RED, colour
from ...show.text.numbers import counted, number
from .. import constructions
from ..basis import AdaptiveBasis, two_bumps

TARGETS: dict[str, Callable[[Any], Any]] = {
    "sine": lambda x: np.sin(2 * np.pi * x),
    "parabola": lambda x: 4 * x * (1 - x),
    "corner": lambda x: abs(2 * x - 0.6),
    "chirp": lambda x: np.sin(5 * np.pi * x * x),
}
MAX_BUMPS, MAX_STEPS, MAX_DEPTH, MAX_TERMS = 8, 10_000, 10, 7
FINE = np.linspace(0, 1, 2001)


def adaptive_basis(bumps: int = 2, steps: int = 500, lr: float = 0.1) -> Chart:
    """The same bumps on the same data: as they start, and after `steps` of gradient descent."""
    bumps, steps = count(bumps, "bumps", MAX_BUMPS), count(steps, "steps", MAX_STEPS, least=0)
    lr = positive(lr, "lr")
    fixed, learned = _after(bumps, lr, 0), _after(bumps, lr, steps)
    panels = _bumps_panel(fixed, "Fixed bumps"), _bumps_panel(learned, f"Learned, step {steps:,}")
    outside = np.array([not 0 <= c.data <= 1 for c in learned.centres])
    lost = int((outside | (np.ptp(learned.features(two_bumps()[0]), axis=0) < 0.1)).sum())
    warning = f"Descent has pushed {counted(lost, 'bump')} off the data or flat. Try a smaller η."
    return Chart(panels, warning if lost else "")


@lru_cache(maxsize=16)
def _models(bumps: int, lr: float) -> dict[int, AdaptiveBasis]:
    """The models of one run by step, so that each frame of the demo goes on from the last."""
    model = AdaptiveBasis([j / (bumps + 1) for j in range(1, bumps + 1)], 0.3 / max(bumps, 2))
    model.solve_heights(*two_bumps())
    return {0: model}


def _after(bumps: int, lr: float, steps: int) -> AdaptiveBasis:
    models = _models(bumps, lr)
    if steps not in models:
        latest = max(step for step in models if step < steps)
        model = copy.deepcopy(models[latest])
        model.learn(*two_bumps(), steps - latest, lr)
        models[steps] = model
    return models[steps]


@lru_cache(maxsize=16)  # the fixed bumps are in every frame
def _bumps_panel(model: AdaptiveBasis, title: str) -> Panel:
    X, T = two_bumps()
    x = np.linspace(0, 1, 161)
    terms = model.features(x) * [w.data for w in model.heights]
    marks: list[Drawn] = [
        under(x, term, colour(1 + j % 7), alpha=0.35, name="" if j else "each wⱼφⱼ")
        for j, term in enumerate(terms.T)
    ]
    centres = np.clip([c.data for c in model.centres], 0, 1)  # a lost one waits at the edge
    marks += [
        Dots(centres, [-0.83] * len(centres), GREY, 10, marker="^", name="cⱼ"),
        Dots(X, T, INK, 4.5, name="data"),
        Line(x, terms.sum(axis=1), name="fit"),
    ]
    loss = number(squared_error(model.predict(X), T) / len(T))
    return Panel(f"{title}: loss {loss}", Axis("x", 0, 1), Axis("y", -0.9, 1.2), marks)


def sigmoid_staircase(
    units: int = 10, steepness: float = 100, target: str | Callable[[Any], Any] = "sine"
) -> Chart:
    """A sigmoid layer's staircase against `target`, a function on [0, 1] or a name in TARGETS."""
    f = target if callable(target) else TARGETS[choice(target, "target", TARGETS)]
    net = constructions.sigmoid_staircase(f, count(units, "units", 1000), steepness)
    # A user's function may take only one number at a time.
    wanted = [finite(f(x), f"f({x:g})") for x in FINE.tolist()] if callable(target) else f(FINE)
    y = net.predict(FINE)
    error, x = np.abs(y - wanted), Axis("x")
    curves = [Line(FINE[::4], wanted[::4], INK, 2, dashes=1, name="target")]
    curves += [Line(FINE[::2], y[::2], name="network")]
    title = f"Units M = {net.sizes[1]}, steepness k = {number(steepness, 4)}"
    errors = Axis("|y − target|", 0, holds=(np.ptp(wanted) / 4,))
    shaded = under(FINE[::2], error[::2], RED, alpha=0.6)
    left = Panel(title, x, Axis("y"), curves, share=3)
    return Chart([left, Panel(f"Largest error {error.max():.3f}", x, errors, [shaded], share=2)])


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
        reach = 1.2 * max(1.0, *(float(np.ceil(np.abs(line.y).max())) for line in lines))
        marks: list[Drawn] = [Line(x[[0, -1]], [0, 0], GREY, 1.2), *lines]
        for j, (knot, height) in enumerate(zip(knots, heights, strict=True)):
            marks.append(Dots([knot], [height], PAPER, 21, edge=colour(j), edge_width=3))
            marks.append(Words([knot], [height], [str(j + 1)], 13))
        return Panel(title, Axis("x"), Axis(name, -reach, reach), marks)

    slopes = " → ".join(number(round(slope, 6)) for slope in np.diff(y) / np.diff(x))
    left = panel("Each unit: wⱼ ReLU(x − τⱼ)", "term", terms, [0] * len(knots))
    right = panel("The sum: unit j bends it by wⱼ", "y", [Line(x, y, INK, 3)], bends)
    return Chart([left, right], f"Slopes from left to right: {slopes}")


# The demo changes one of the two networks at a time.
_deep, _shallow = lru_cache(constructions.deep_triangle), lru_cache(constructions.shallow_triangle)


def depth(depth: int = 3, matched: int = 1) -> Chart:
    """The deep network and a one-layer one against the six-term target, with their unit counts.

    The one-layer network is built to match the deep one of depth `matched`.
    """
    depth, matched = count(depth, "depth", MAX_DEPTH), count(matched, "matched", MAX_DEPTH)
    nets = _deep(depth), _shallow(matched)
    x = np.linspace(0, 1, 2 ** max(6, depth, matched) + 1)  # every corner
    target, (deep, shallow) = constructions.triangle_sum(x), (net.predict(x) for net in nets)
    curves = [
        under(x, target, GREY, alpha=0.25, name="target"),
        Line(x, deep, BLUE, 3.5, name=f"depth {depth}"),
        Line(x, shallow, ORANGE, 2, dashes=1, name="one layer"),
    ]
    errors = [number(round(float(np.abs(y - target).max()), 9), 2) for y in (deep, shallow)]
    title = "Largest error: deep {}, one layer {}".format(*errors)
    units = [sum(net.sizes[1:-1]) for net in nets]
    top = 1.15 * max(64, *units)
    bars: list[Drawn] = []
    for k, (n, shade) in enumerate(zip(units, (BLUE, ORANGE), strict=True)):
        bars += [under([k - 0.4, k + 0.4], n, shade), Words([k], [n + 0.05 * top], [str(n)], 17)]
    which = Axis("", -0.5, 1.5, labels=((0, "deep"), (1, "one layer")))
    verdict = "The same curve" if matched == depth else "Different curves"
    left = Panel(title, Axis("x", 0, 1), Axis("y", 0, 1.8), curves, share=2)
    return Chart([left, Panel(verdict, which, Axis("hidden units", 0, top), bars)])
