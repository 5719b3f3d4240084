"""The playground's three panels: the network with each unit's map, the output, and the losses."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...record import Array, Run
from ...show.charts import plane
from ...show.charts.chart import Chart
from ...show.charts.panels import Axis, Dots, Drawn, Line, Panel, Shading, Words, bare, curve
from ...show.network.layout import Column, unit_boxes
from ...show.scene.lettering import shortened
from ...show.scene.marks import Box
from ...show.style import BLUE, GREY, INK, ORANGE, PAPER, PINK, RED
from ...show.text.notation import NOTATIONS
from ...show.text.numbers import number
from ..playground import Playground
from ..playground_data import FEATURES, Points

GRID = 49  # points along each side of the plane; a unit's map takes every other one
WIDTH, HEIGHT = 470, 350  # of the network
MAX_DOTS = 600  # of the training set, and of the test set
MAX_LOSSES = 150  # points on a loss curve
SYMBOLS = NOTATIONS["lecture"]

Handle = Callable[[int, int], dict[str, Any]]  # the attributes that make unit j of layer l respond


def chart(state: Playground, point: int = 0, **view: bool) -> Chart:
    """A playground as it stands. `view` is passed on to its output's panel."""
    levels = maps(state)
    title = f"Each unit's map, and δ·z for point {point}" if point else "Each unit's map"
    run = state.backprop(point) if point else None
    units = replace(network(state, levels, run), title=title, share=1.1)
    return Chart([units, output(state, levels, point, None, **view), losses(state)], columns=2)


def maps(state: Playground) -> list[Array]:
    """For each layer, each unit's output over the plane, from −1 for low to 1 for high."""
    kinds = ["linear", *(layer.activation for layer in state.model.layers)]
    outputs = state.unit_outputs(_plane(state.points).inputs)
    levels = []
    for kind, z in zip(kinds, outputs, strict=True):
        if z is outputs[-1] and kind == "linear":  # on the scale of the targets' dots
            y = z * state.points.spread[-1] + state.points.centre[-1]
            z = plane.levels_of(y, state.points.train[1])
        elif kind in ("sigmoid", "softmax"):
            z = 2 * z - 1
        elif kind != "tanh":
            z = _relative(z)
        levels.append(z.T.reshape(-1, GRID, GRID))
    return levels


def network(
    state: Playground,
    levels: list[Array],
    run: Run | None,
    handle: Handle | None = None,
    tips: bool = False,
) -> Panel:
    """Each unit's map and bias, joined by the weights or else by the δ·z of `run`."""
    used = state.settings.features
    features = list(FEATURES) if handle else list(used)  # a live one offers the others too
    boxes = list(_boxes(len(features), *state.model.sizes[1:]))
    marks: list[Drawn] = [Words([boxes[-1][0].right[0] + 10], [HEIGHT / 2], ["y"])]
    for j, (name, box) in enumerate(zip(features, boxes[0], strict=True), 1):
        alpha, live = 1 if name in used else 0.35, handle(1, j) if handle else {}
        marks.append(_tile(box, _feature_map(state.points, name), alpha=alpha, live=live))
        (x, y), label = box.left, FEATURES[name].label
        marks.append(Words([x - 4], [y], [label], anchor="end", alpha=max(alpha, 0.6)))
    boxes[0] = [boxes[0][features.index(name)] for name in used]

    layers = range(1, len(boxes))
    W, b = state.model.weights()
    if run:
        W, b = [run.grad_W(l) for l in layers], [run.delta(l + 1) for l in layers]
    largest = max(float(np.abs(numbers).max()) for numbers in (*W, *b))
    what, own = ("δ·z", "δ") if run else ("weight", "bias")
    for l in layers:
        starts, tiles = [box.right for box in boxes[l - 1]], plane.shades(levels[l][:, ::2, ::2])
        inputs = [number(z) for z in run.z(l).tolist()] if run else []
        for j, (box, bias) in enumerate(zip(boxes[l], b[l - 1].tolist(), strict=True)):
            y, live = box.middle[1], handle(l + 1, j + 1) if handle else {}
            marks.append(_tile(box, tiles[j], live=live))
            click = {"data_do": live["data_do"]} if live else {}  # the unit is the keyboard's way
            size = 4 + 9 * (abs(bias) / (largest or 1)) ** 0.5
            unit_tip = f"{own} = {number(bias)}" if tips else ""
            marks.append(
                Dots((box.x - 1,), (y,), _sign(bias), size, edge=INK, tip=unit_tip, live=click)
            )
            for i, amount in enumerate(W[l - 1][j].tolist()):
                width = 0.3 + min(5, box.width / 8) * abs(amount) / (largest or 1)
                tip = f"{what} = {number(amount)}" if tips else ""
                if tips and run:
                    tip = f"{unit_tip}, z = {inputs[i]}, {tip}"
                xs, ys = zip(starts[i], (box.x - 4, y), strict=True)
                marks.append(Line(xs, ys, _sign(amount), width, tip=tip, live=click))
    marks += [
        Line([], [], BLUE, 4, name=f"{what} > 0"),
        Line([], [], ORANGE, 4, name=f"{what} < 0"),
        Dots([], [], PAPER, edge=INK, name=own),
        Line([], [], GREY, 5.3, name=f"largest {number(largest, 2)}"),
    ]
    return bare("", WIDTH, HEIGHT, marks)


@lru_cache(maxsize=4)
def _boxes(*sizes: int) -> list[list[Box]]:
    """A square for each unit's map, with room for the names on both sides."""
    stride = (WIDTH - 136) / (len(sizes) - 1)
    sides = [min(56, 0.55 * stride, HEIGHT / n - 6) for n in sizes]
    gaps = [60, *(stride - side for side in sides[:-1])]
    columns = zip(sizes, sides, gaps, strict=True)
    return unit_boxes([Column(n, side, side, gap, 1.5 * side) for n, side, gap in columns], HEIGHT)


def _tile(box: Box, pixels: Any, **look: Any) -> Shading:
    return Shading((box.x, box.x + box.width), (box.y + box.height, box.y), pixels, **look)


def output(
    state: Playground,
    levels: list[Array],
    point: int,
    unit: tuple[int, int] | None = None,
    show_test: bool = True,
    discrete: bool = False,
) -> Panel:
    """The network's output, or that of unit j in layer l, under the examples."""
    points, ground = state.points, _plane(state.points)
    level = levels[unit[0] - 1][unit[1] - 1 : unit[1]] if unit else levels[-1]
    marks = ground.outputs(level, points.classes is not None, discrete)
    if unit:
        del marks[1:]  # a hidden unit decides no class, so it has no boundary
    marks += _examples(points, show_test)
    if point:
        at = points.train[0][point - 1]
        for edge, width in (PAPER, 6), (RED, 3):
            marks.append(Dots(at[:1], at[1:], "none", 18, edge=edge, edge_width=width))
    title = f"Unit {SYMBOLS.z(*unit)}" if unit else f"Output at epoch {state.epoch:,}"
    return ground.panel(title, marks)


def losses(state: Playground) -> Panel:
    """The training and test losses by epoch."""
    every = -(-len(state.losses) // MAX_LOSSES)
    epochs, training, test = np.array([*state.losses[:-1:every], state.losses[-1]]).T
    marks = [curve(0, epochs, training, f"training {number(training[-1])}", colour=INK)]
    if state.settings.test:
        marks.append(curve(1, epochs, test, f"test {number(test[-1])}", colour=PINK))
    x = Axis("epoch", epochs[0], max(epochs[-1], epochs[0] + 10), whole=True)
    return Panel("", x, Axis("loss", 0, pieces=2.9), marks, tall=0.3)


def _sign(amount: float) -> str:
    return BLUE if amount > 0 else ORANGE if amount < 0 else GREY


def _relative(z: Array) -> Array:
    return np.asarray(z / (np.abs(z).max(axis=0) + 1e-300))


@lru_cache(maxsize=4)
def _plane(points: Points) -> plane.Plane:
    names = [shortened(name, 24) for name in points.columns or ("x₁", "x₂")]
    return plane.Plane(np.concatenate([points.train[0], points.test[0]]), GRID, names)


@lru_cache(maxsize=4 * len(FEATURES))
def _feature_map(points: Points, name: str) -> Any:
    z = FEATURES[name].of(*_plane(points).grid)[::2, ::2]
    return plane.shades(_relative((z - z.mean() * points.standardised).ravel()).reshape(z.shape))


@lru_cache(maxsize=4)
def _examples(points: Points, show_test: bool) -> list[Drawn]:
    sets = [points.train, points.test] if show_test and len(points.test[0]) else [points.train]
    drawn = [(X[::every], T[::every]) for X, T in sets for every in [-(-len(X) // MAX_DOTS)]]
    classes = {float(k): shortened(name, 14) for k, name in enumerate(points.classes or ())}
    return plane.example_marks(drawn, classes or None)
