"""The playground's three panels: the network with each unit's map, the output, and the losses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...record import Array
from ...show.charts.chart import PAPER, Axis, Board, Dots, Drawn, Line, Panel, Shading, Words
from ...show.charts.plane import plane_around
from ...show.palette import BLUE, GREY, INK, MARKERS, ORANGE, PINK, RED, class_colour
from ...show.text.notation import NOTATIONS
from ...show.text.numbers import number
from ..playground import Playground
from ..playground_data import FEATURES, Points
from .shading import class_shades, colours, outline, shades

GRID = 49  # points along each side of the plane; a unit's map takes every other one
WIDTH, HEIGHT = 470, 350  # of the network
MAX_DOTS = 600  # of the training set, and of the test set
MAX_LOSSES = 150  # points on a loss curve
SYMBOLS = NOTATIONS["lecture"]


class Handles(NamedTuple):
    """What makes a live network respond: attributes for a feature, and for unit j of layer l."""

    feature: Callable[[str], dict[str, Any]]
    unit: Callable[[int, int], dict[str, Any]]
    chosen: tuple[int, int] | None
    tips: bool  # nobody can read them while the numbers change


def maps(state: Playground) -> list[Array]:
    """For each layer, each unit's output over the plane, from −1 for low to 1 for high."""
    kinds = ["linear", *(layer.activation for layer in state.model.layers)]
    outputs = state.unit_outputs(np.column_stack([x.ravel() for x in _plane(state.points)]))
    levels = []
    for kind, z in zip(kinds, outputs, strict=True):
        if z is outputs[-1] and kind == "linear":  # on the scale of the targets' dots
            z = _level(state.points, z * state.points.spread[-1] + state.points.centre[-1])
        elif kind in ("sigmoid", "softmax"):
            z = 2 * z - 1
        elif kind != "tanh":
            z = _relative(z)
        levels.append(z.T.reshape(-1, GRID, GRID))
    return levels


def network(
    state: Playground, levels: list[Array], point: int, handles: Handles | None = None
) -> Board:
    """Each unit's map and bias, joined by the weights or, for a `point` above 0, by its δ·z."""
    used = state.settings.features
    features = list(FEATURES) if handles else list(used)  # a live one offers the others too
    sizes = [len(features), *state.model.sizes[1:]]
    lefts = np.linspace(48, WIDTH - 76, len(sizes)).tolist()
    sides = [min(56, 0.55 * (lefts[1] - lefts[0]), HEIGHT / n - 6) for n in sizes]
    middles = [
        [HEIGHT / 2 - min(HEIGHT / n, 1.5 * side) * (j - (n - 1) / 2) for j in range(n)]
        for n, side in zip(sizes, sides, strict=True)
    ]

    def tile(k: int, j: int, pixels: Any, **look: Any) -> Shading:
        y = middles[k][j] - sides[k] / 2
        return Shading((lefts[k], lefts[k] + sides[k]), (y, y + sides[k]), pixels, **look)

    marks: list[Drawn] = []
    for i, name in enumerate(features):
        alpha, live = 1 if name in used else 0.35, handles.feature(name) if handles else {}
        marks.append(tile(0, i, _feature_map(state.points, name), alpha=alpha, live=live))
        label = FEATURES[name].label
        marks.append(Words(lefts[0] - 4, middles[0][i], label, anchor="end", alpha=max(alpha, 0.6)))
    marks.append(Words(lefts[-1] + sides[-1] + 5, HEIGHT / 2, "y", anchor="start"))

    W, b, largest = _amounts(state, point, bool(handles and handles.tips))
    for k in range(1, len(sizes)):
        starts = [middles[0][features.index(name)] for name in used] if k == 1 else middles[k - 1]
        across, thickest = (lefts[k - 1] + sides[k - 1], lefts[k] - 4), min(5.5, sides[k] / 7)
        for j, (y, pixels) in enumerate(
            zip(middles[k], shades(levels[k][:, ::2, ::2]), strict=True)
        ):
            live = handles.unit(k + 1, j + 1) if handles else {}
            marks.append(tile(k, j, pixels, live=live))
            by_mouse = (
                {"data_do": live["data_do"]} if live else {}
            )  # the unit is the keyboard's way
            for start, (amount, tip) in zip(starts, W[k - 1][j], strict=True):
                width = 0.3 + thickest * abs(amount) / (largest or 1)
                marks.append(Line(across, (start, y), _sign(amount), width, tip=tip, live=by_mouse))
            amount, tip = b[k - 1][j]
            size = 4 + 9 * (abs(amount) / (largest or 1)) ** 0.5
            shade = _sign(amount) if amount else PAPER
            marks.append(Dots([lefts[k] - 1], [y], shade, size, edge=INK, tip=tip, live=by_mouse))
            if handles and handles.chosen == (k + 1, j + 1):
                left, right, half = lefts[k] - 2, lefts[k] + sides[k] + 2, sides[k] / 2 + 2
                ring = [y - half, y - half, y + half, y + half, y - half]
                marks.append(Line([left, right, right, left, left], ring, RED, 2.5))
    what = "δ·z" if point else "weight"
    marks += [
        Line([], [], BLUE, 4, name=f"{what} > 0"),
        Line([], [], ORANGE, 4, name=f"{what} < 0"),
        Dots([], [], PAPER, edge=INK, name="δ" if point else "bias"),
        Line([], [], GREY, 5.5, name=f"largest {number(largest, 2)}"),
    ]
    return Board("", WIDTH, HEIGHT, marks)


def output(
    state: Playground,
    levels: list[Array],
    point: int,
    unit: tuple[int, int] | None = None,
    show_test: bool = True,
    discrete: bool = False,
) -> Panel:
    """The network's output, or that of unit j in layer l, under the examples."""
    points, (x, y) = state.points, _plane(state.points)
    level = levels[unit[0] - 1][unit[1] - 1 : unit[1]] if unit else levels[-1]
    if len(level) == 1:
        leads = level if points.classes or discrete else level[:0]
        pixels = shades(np.sign(level[0]) if discrete else level[0])
    else:
        ranked = np.sort(level, axis=0)
        leads = np.where(level == ranked[-1], level - ranked[-2], level - ranked[-1])
        margin = (ranked[-1] - ranked[-2]) / 2
        pixels = class_shades(level.argmax(axis=0), np.sign(margin) if discrete else margin)
    across, up = (x[0, 0], x[0, -1]), (y[0, 0], y[-1, 0])
    # A pixel's colour is that of its middle, so the image reaches half a pixel past the grid.
    reach = [
        np.add(ends, np.diff(ends) / (2 * GRID - 2) * [-1, 1]).tolist() for ends in (across, up)
    ]
    marks: list[Drawn] = [Shading(reach[0], reach[1], pixels, alpha=0.45 if points.classes else 1)]
    marks += [Line(*outline(x, y, lead), INK, 1.5) for lead in leads if not unit]
    marks += _examples(points, show_test)
    if point:
        at = points.train[0][point - 1]
        for edge, width in (PAPER, 6), (RED, 3):
            marks.append(Dots(at[:1], at[1:], "none", 18, edge=edge, edge_width=width))
    names = [_cut(name, 24) for name in points.columns or ("x₁", "x₂")]
    title = f"Unit {SYMBOLS.z(*unit)}" if unit else f"Output at epoch {state.epoch:,}"
    return Panel(title, Axis(names[0], *reach[0]), Axis(names[1], *reach[1]), marks)


def losses(state: Playground) -> Panel:
    """The training and test losses by epoch."""
    every = -(-len(state.losses) // MAX_LOSSES)
    epochs, training, test = np.array([*state.losses[:-1:every], state.losses[-1]]).T
    marks: list[Drawn] = []
    curves = [(training, "training", INK), *[(test, "test", PINK)] * bool(state.settings.test)]
    for curve, name, shade in curves:
        marks.append(
            Line(epochs, curve, shade, 2, name == "test", name=f"{name} {number(curve[-1])}")
        )
        marks.append(Dots(epochs[-1:], curve[-1:], shade, 5))
    x = Axis("epoch", epochs[0], max(epochs[-1], epochs[0] + 10), whole=True)
    return Panel("", x, Axis("loss", 0, 1.1 * np.fmax(training, test).max() or 1), marks, low=True)


def _amounts(state: Playground, point: int, tipped: bool) -> tuple[list[Any], list[Any], float]:
    """For each weight and each bias, the number to draw and its tip; and the largest number."""
    if point:
        run = state.backprop(point)
        layers = range(2, len(run.sizes) + 1)
        weights, biases = [run.grad_W(l - 1) for l in layers], [run.delta(l) for l in layers]
        inputs = [run.z(l - 1) for l in layers]
    else:
        weights, biases = state.model.weights()

    def tips(k: int, j: int, row: list[float]) -> Iterator[tuple[float, str]]:
        for i, amount in enumerate(row):
            if not tipped:
                yield amount, ""
            elif point:
                delta, z = biases[k][j], inputs[k][i]
                yield (
                    amount,
                    f"δ·z = {number(delta)} × {number(z, bracket=True)} = {number(amount)}",
                )
            else:
                yield amount, f"w = {number(amount)}"

    W = [[[*tips(k, j, row)] for j, row in enumerate(m.tolist())] for k, m in enumerate(weights)]
    name = "δ" if point else "b"
    b = [
        [(x, f"{name} = {number(x)}" if tipped else "") for x in vector.tolist()]
        for vector in biases
    ]
    return W, b, max(float(np.abs(numbers).max()) for numbers in [*weights, *biases])


def _sign(amount: float) -> str:
    return BLUE if amount > 0 else ORANGE


def _relative(z: Array) -> Array:
    return np.asarray(z / (np.abs(z).max(axis=0) + 1e-300))


def _level(points: Points, t: Array) -> Array:
    """A regression's targets or outputs, with the lowest target at −1 and the highest at 1."""
    low, high = points.train[1].min(), points.train[1].max()
    return np.asarray(2 * (t - low) / (high - low or 1) - 1)


@lru_cache(maxsize=4)
def _plane(points: Points) -> Any:
    return plane_around(np.concatenate([points.train[0], points.test[0]]), GRID)


@lru_cache(maxsize=4 * len(FEATURES))
def _feature_map(points: Points, name: str) -> Any:
    z = FEATURES[name].of(*_plane(points))[::2, ::2]
    return shades(_relative((z - z.mean() * points.standardised).ravel()).reshape(z.shape))


@lru_cache(maxsize=4)
def _examples(points: Points, show_test: bool) -> list[Drawn]:
    show_test = show_test and len(points.test[0]) > 0
    size = float(np.clip(110 / np.sqrt(len(points.train[0]) + len(points.test[0])), 4, 10))
    marks: list[Drawn] = []
    for held_out, examples in enumerate([points.train, points.test][: 1 + show_test]):
        X, T = (part[:: -(-len(part) // MAX_DOTS)] for part in examples)
        if points.classes is None:
            fills, width = colours(_level(points, T)), 1.6 if held_out else 0.5
            marks.append(Dots(X[:, 0], X[:, 1], PAPER, size))
            marks.append(Dots(X[:, 0], X[:, 1], fills, size, edge=INK, edge_width=width))
        for k, name in enumerate(points.classes or ()):
            look: dict[str, Any] = {"colour": class_colour(k), "edge": INK, "edge_width": 0.5}
            if held_out:
                look = {"colour": PAPER, "edge": class_colour(k), "edge_width": 1.3}
            name = "" if held_out else _cut(name, 14)
            x1, x2 = X[np.equal(T, k)].T
            marks.append(Dots(x1, x2, size=size, marker=MARKERS[k], name=name, **look))
    if points.classes is None:
        ends = (points.train[1].min(), ORANGE), (points.train[1].max(), BLUE)
        marks += [Dots([], [], shade, name=f"t = {number(t)}") for t, shade in ends]
    return marks + [Dots([], [], PAPER, edge=INK, edge_width=1.5, name="test")] * show_test


def _cut(name: str, room: int) -> str:
    return name if len(name) <= room else f"{name[: room - 4]}…{name[-3:]}"
