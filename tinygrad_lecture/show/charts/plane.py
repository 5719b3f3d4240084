"""Examples in the plane: reading them, and drawing them over what a model makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...nn.columns import check_pairing
from ...nn.examples import read_examples, read_inputs
from ...record import Array
from ..style import CLASS_COLOURS, INK, MARKERS, PAPER, rgb
from ..text.numbers import number
from .panels import Axis, Dots, Drawn, Line, Panel, Shading

MAX_CLASSES = len(MARKERS)
SHAPE = 1.3  # a picture of the plane is so many times as wide as it is high
_CLEAR = np.array([[*rgb(colour), 0] for colour in CLASS_COLOURS], np.uint8)


def read_points(X: Any, T: Any) -> tuple[Array, Array]:
    """Examples in the plane and one target each. Target vectors become class labels."""
    try:
        rows = read_inputs(X, 2)
    except ValueError as error:
        raise ValueError(str(error).replace("the network takes", "the plane has")) from None
    check_pairing(X, T)
    targets = read_examples(rows, T, 2).T
    if targets.shape[1] == 1:
        return rows, targets[:, 0]
    if targets.min() < 0 or not np.allclose(targets.sum(axis=1), 1):
        raise ValueError(
            f"T has {targets.shape[1]} columns that are not class probabilities: "
            "the plane can show one number or one class for each example"
        )
    return rows, targets.argmax(axis=1).astype(float)


def whole_labels(targets: Array) -> bool:
    """Whether targets look like class labels: two different numbers, or a few whole ones."""
    distinct = np.unique(targets)
    few = 2 <= len(distinct) <= MAX_CLASSES
    return len(distinct) == 2 or (few and bool((distinct == distinct.round()).all()))


def levels_of(numbers: Array, targets: Array) -> Array:
    """A regression's targets or outputs, with the lowest target at −1 and the highest at 1."""
    return np.interp(numbers, (targets.min(), targets.max()), (-1, 1))


class Plane:
    """The part of the plane around some points, as `side` × `side` pixels.

    `inputs` has the middle of each pixel, a row at a time from the bottom.
    """

    def __init__(self, points: Array, side: int, names: Sequence[str]) -> None:
        self.x, self.y = Axis(names[0]).around(points[:, 0]), Axis(names[1]).around(points[:, 1])
        middles = (np.arange(side) + 0.5) / side
        self.grid = np.meshgrid(self.x.at(middles), self.y.at(middles))
        self.inputs = np.column_stack([x.ravel() for x in self.grid])

    def panel(self, title: str, marks: Sequence[Drawn]) -> Panel:
        """Marks on the plane."""
        return Panel(title, self.x, self.y, marks, tall=1.25, shape=SHAPE)

    def shading(self, pixels: Any, alpha: float = 1) -> Shading:
        """An image that fills it."""
        return Shading((self.x.low, self.x.high), (self.y.low, self.y.high), pixels, alpha=alpha)

    def outputs(self, levels: Array, classes: bool, discrete: bool = False) -> list[Drawn]:
        """Grids of outputs, each from −1 to 1, as a shading and then the classes' boundaries."""
        if len(levels) == 1:
            leads = levels if classes or discrete else levels[:0]
            winner, margin = levels[0] > 0, np.abs(levels[0])
        else:
            second, first = np.sort(levels, axis=0)[-2:]
            leads = levels - np.where(levels == first, second, first)
            winner, margin = levels.argmax(axis=0), (first - second) / 2
        pixels = _class_shades(winner, np.sign(margin) if discrete else margin)
        lines = [Line(*self.outline(lead), INK, 1.8) for lead in leads]
        return [self.shading(pixels, 0.45 if classes else 1), *lines]

    def outline(self, level: Array) -> tuple[Array, Array]:
        """Where a grid of numbers is 0, as short pieces with NaN between them."""
        above: Any = level > 0
        first = above[:-1, :-1]
        rows, columns = np.nonzero(
            (first != above[1:, :-1]) | (first != above[:-1, 1:]) | (first != above[1:, 1:])
        )
        # The corners of each cell that it crosses, once around and back to the first.
        cells: Any = rows[:, None] + [0, 0, 1, 1, 0], columns[:, None] + [0, 1, 1, 0, 0]
        corners = np.dstack([*self.grid, level])[cells]
        crossed = np.diff(corners[..., 2] > 0, axis=1)  # two of the four sides, or all
        a, b = corners[:, :-1][crossed].T, corners[:, 1:][crossed].T
        ends = (a + (b - a) * a[2] / (a[2] - b[2]))[:2].reshape(2, -1, 2)
        x, y = np.insert(ends, 2, np.nan, axis=2).reshape(2, -1)
        return x, y


def example_marks(
    sets: Sequence[tuple[Array, Array]], classes: Mapping[float, str] | None
) -> list[Drawn]:
    """A dot for each example, by its class or else by its target. A second set is the test set."""
    size = float(np.clip(110 / np.sqrt(sum(len(X) for X, _ in sets)), 3.5, 11))
    marks: list[Drawn] = []
    for held_out, (X, T) in enumerate(sets):
        if classes is None:
            fills, width = _colours(levels_of(T, sets[0][1])), 1.6 if held_out else 0.5
            marks.append(Dots(X[:, 0], X[:, 1], PAPER, size))  # the fills let it through
            marks.append(Dots(X[:, 0], X[:, 1], fills, size, edge=INK, edge_width=width))
        for k, (target, name) in enumerate((classes or {}).items()):
            own, marker = CLASS_COLOURS[k % len(CLASS_COLOURS)], MARKERS[k % len(MARKERS)]
            x1, x2 = X[np.equal(T, target)].T
            dots = Dots(x1, x2, own, size, marker=marker, edge=INK, edge_width=0.5, name=name)
            if held_out:
                dots = replace(dots, colour=PAPER, edge=own, edge_width=1.3, name="")
            marks.append(dots)
    if classes is None:
        scale = np.unique(np.linspace(sets[0][1].min(), sets[0][1].max(), 3))
        for t, fill in zip(scale, _colours(levels_of(scale, scale)), strict=True):
            marks.append(Dots([], [], fill, edge=INK, edge_width=0.5, name=f"t = {number(t)}"))
    if len(sets) > 1:
        marks.append(Dots([], [], PAPER, edge=INK, edge_width=1.5, name="test"))
    return marks


def _colours(levels: Array) -> list[str]:
    return [f"#{rgba.tobytes().hex()}" for rgba in shades(levels)]


def shades(level: Array) -> Any:
    """RGBA bytes for numbers from −1, which is orange, through clear to 1, which is blue."""
    return _class_shades(level > 0, np.abs(level))


def _class_shades(winner: Any, strength: Array) -> Any:
    """RGBA bytes in each winning class's colour, with a `strength` from 0 to 1."""
    pixels = _CLEAR.take(winner.astype(np.intp), axis=0, mode="wrap")
    pixels[..., 3] = 255 * np.fmin(np.fmax(strength, 0), 1)  # unlike `clip`, these drop a NaN
    return pixels
