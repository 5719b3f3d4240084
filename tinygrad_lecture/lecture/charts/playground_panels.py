"""The playground's three panels: the network with each unit's map, the output, and the losses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...record import Array
from ...show.charts import plane
from ...show.charts.chart import Chart
from ...show.charts.histories import loss_curve
from ...show.charts.panels import Axis, Board, Dots, Drawn, Line, Panel, Shading, Words
from ...show.network.layout import Column, unit_boxes
from ...show.palette import BLUE, GREY, INK, ORANGE, PAPER, PINK, RED
from ...show.scene.marks import Box
from ...show.text.notation import NOTATIONS
from ...show.text.numbers import number
from ...show.text.working import Working
from ..playground import Playground
from ..playground_data import FEATURES, Points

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


def chart(state: Playground, point: int = 0, **view: bool) -> Chart:
    """A playground as it stands. `view` is passed on to its output's panel."""
    levels = maps(state)
    title = f"Each unit's map, and δ·z for point {point}" if point else "Each unit's map"
    board = replace(network(state, levels, point), title=title, share=1.1)
    return Chart([board, output(state, levels, point, None, **view), losses(state)], columns=2)


def maps(state: Playground) -> list[Array]:
    """For each layer, each unit's output over the plane, from −1 for low to 1 for high."""
    kinds = ["linear", *(layer.activation for layer in state.model.layers)]
    outputs = state.unit_outputs(np.column_stack([x.ravel() for x in _plane(state.points)]))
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
    state: Playground, levels: list[Array], point: int, handles: Handles | None = None
) -> Board:
    """Each unit's map and bias, joined by the weights or, for a `point` above 0, by its δ·z."""
    used = state.settings.features
    features = list(FEATURES) if handles else list(used)  # a live one offers the others too
    boxes = list(_boxes(len(features), *state.model.sizes[1:]))
    marks: list[Drawn] = []
    for name, box in zip(features, boxes[0], strict=True):
        alpha, live = 1 if name in used else 0.35, handles.feature(name) if handles else {}
        marks.append(_tile(box, _feature_map(state.points, name), alpha=alpha, live=live))
        label = FEATURES[name].label
        marks.append(Words(box.x - 4, _middle(box), label, anchor="end", alpha=max(alpha, 0.6)))
    last = boxes[-1][0]
    marks.append(Words(last.x + last.width + 5, HEIGHT / 2, "y", anchor="start"))

    amounts, tip = _amounts(state, point, bool(handles and handles.tips))
    largest = max(float(np.abs(layer).max()) for layer in amounts)
    boxes[0] = [boxes[0][features.index(name)] for name in used]
    for k, layer in enumerate(amounts, 1):
        starts, tiles = list(map(_middle, boxes[k - 1])), plane.shades(levels[k][:, ::2, ::2])
        across = boxes[k - 1][0].x + boxes[k - 1][0].width, boxes[k][0].x - 4
        for j, (box, (*weights, bias)) in enumerate(zip(boxes[k], layer.tolist(), strict=True), 1):
            y, live = _middle(box), handles.unit(k + 1, j) if handles else {}
            marks.append(_tile(box, tiles[j - 1], live=live))
            click = {"data_do": live["data_do"]} if live else {}  # the unit is the keyboard's way
            for i, (start, amount) in enumerate(zip(starts, weights, strict=True), 1):
                width = 0.3 + min(5.5, box.width / 7) * abs(amount) / (largest or 1)
                marks.append(
                    Line(across, (start, y), _sign(amount), width, tip=tip(k, j, i), live=click)
                )
            size = 4 + 9 * (abs(bias) / (largest or 1)) ** 0.5
            marks.append(
                Dots([box.x - 1], [y], _sign(bias), size, edge=INK, tip=tip(k, j, None), live=click)
            )
            if handles and handles.chosen == (k + 1, j):
                left, right, half = box.x - 2, box.x + box.width + 2, box.width / 2 + 2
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


@lru_cache(maxsize=4)
def _boxes(*sizes: int) -> list[list[Box]]:
    """A square for each unit's map, with room for the names on both sides."""
    stride = (WIDTH - 124) / (len(sizes) - 1)
    sides = [min(56, 0.55 * stride, HEIGHT / n - 6) for n in sizes]
    gaps = [48, *(stride - side for side in sides[:-1])]
    columns = zip(sizes, sides, gaps, strict=True)
    return unit_boxes([Column(n, side, side, gap, 1.5 * side) for n, side, gap in columns], HEIGHT)


def _middle(box: Box) -> float:
    """A box is placed from the top, and a board is measured from the bottom."""
    return HEIGHT - box.y - box.height / 2


def _tile(box: Box, pixels: Any, **look: Any) -> Shading:
    top = HEIGHT - box.y
    return Shading((box.x, box.x + box.width), (top - box.height, top), pixels, **look)


def output(
    state: Playground,
    levels: list[Array],
    point: int,
    unit: tuple[int, int] | None = None,
    show_test: bool = True,
    discrete: bool = False,
) -> Panel:
    """The network's output, or that of unit j in layer l, under the examples."""
    points, grid = state.points, _plane(state.points)
    level = levels[unit[0] - 1][unit[1] - 1 : unit[1]] if unit else levels[-1]
    marks = plane.output_marks(grid, level, points.classes is not None, discrete)
    if unit:
        del marks[1:]  # a hidden unit decides no class, so it has no boundary
    marks += _examples(points, show_test)
    if point:
        at = points.train[0][point - 1]
        for edge, width in (PAPER, 6), (RED, 3):
            marks.append(Dots(at[:1], at[1:], "none", 18, edge=edge, edge_width=width))
    names = [_cut(name, 24) for name in points.columns or ("x₁", "x₂")]
    title = f"Unit {SYMBOLS.z(*unit)}" if unit else f"Output at epoch {state.epoch:,}"
    return plane.plane_panel(title, names, grid, marks)


def losses(state: Playground) -> Panel:
    """The training and test losses by epoch."""
    every = -(-len(state.losses) // MAX_LOSSES)
    epochs, training, test = np.array([*state.losses[:-1:every], state.losses[-1]]).T
    marks = [loss_curve(0, epochs, training, f"training {number(training[-1])}", colour=INK)]
    if state.settings.test:
        marks.append(loss_curve(1, epochs, test, f"test {number(test[-1])}", colour=PINK))
    x = Axis("epoch", epochs[0], max(epochs[-1], epochs[0] + 10), whole=True)
    return Panel("", x, Axis("loss", 0, 1.1 * np.fmax(training, test).max() or 1), marks, tall=0.3)


def _amounts(
    state: Playground, point: int, tipped: bool
) -> tuple[list[Array], Callable[[int, int, int | None], str]]:
    """Each layer's numbers to draw, with the biases' in a last column, and the tip for each."""
    if point:
        run = state.backprop(point)
        amounts = [np.c_[run.grad_W(l - 1), run.delta(l)] for l in range(2, len(run.sizes) + 1)]
        working, parts = Working(run, digits=3), list(run.parts.values())
    else:
        amounts = [np.column_stack(layer) for layer in zip(*state.model.weights(), strict=True)]

    def tip(l: int, j: int, i: int | None) -> str:
        if not tipped:
            return ""
        if point:
            return working.weight_gradient(parts[l - 1], j, i).line()
        row = amounts[l - 1][j - 1].tolist()
        return f"w = {number(row[i - 1])}" if i else f"b = {number(row[-1])}"

    return amounts, tip


def _sign(amount: float) -> str:
    return BLUE if amount > 0 else ORANGE if amount < 0 else GREY


def _relative(z: Array) -> Array:
    return np.asarray(z / (np.abs(z).max(axis=0) + 1e-300))


@lru_cache(maxsize=4)
def _plane(points: Points) -> Any:
    return plane.plane_around(np.concatenate([points.train[0], points.test[0]]), GRID)


@lru_cache(maxsize=4 * len(FEATURES))
def _feature_map(points: Points, name: str) -> Any:
    z = FEATURES[name].of(*_plane(points))[::2, ::2]
    return plane.shades(_relative((z - z.mean() * points.standardised).ravel()).reshape(z.shape))


@lru_cache(maxsize=4)
def _examples(points: Points, show_test: bool) -> list[Drawn]:
    sets = [points.train, points.test] if show_test and len(points.test[0]) else [points.train]
    drawn = [(X[::every], T[::every]) for X, T in sets for every in [-(-len(X) // MAX_DOTS)]]
    classes = {float(k): _cut(name, 14) for k, name in enumerate(points.classes or ())}
    return plane.example_marks(drawn, classes or None)


def _cut(name: str, room: int) -> str:
    return name if len(name) <= room else f"{name[: room - 4]}…{name[-3:]}"
