"""Examples in the plane: reading them, and drawing them over what a model makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...nn.columns import check_pairing
from ...nn.examples import read_examples, read_inputs
from ...record import Array
from ..palette import CLASS_COLOURS, INK, MARKERS, PAPER, rgb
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
    targets = read_examples(rows, T, 2, 1, any_targets).T
    if targets.shape[1] == 1:
        return rows, targets[:, 0]
    if targets.min() < 0 or not np.allclose(targets.sum(axis=1), 1):
        raise ValueError(
            f"T has {targets.shape[1]} columns that are not class probabilities: "
            "the plane can show one number or one class for each example"
        )
    return rows, targets.argmax(axis=1).astype(float)


def plane_around(points: Array, side: int) -> Sequence[Array]:
    """x₁ and x₂ over a `side` × `side` grid that covers the points with a margin."""
    return np.meshgrid(*(np.linspace(*widened(x.min(), x.max(), 0.08), side) for x in points.T))


def whole_labels(targets: Array) -> bool:
    """Whether targets look like class labels: two different numbers, or a few whole ones."""
    distinct = np.unique(targets)
    few = 2 <= len(distinct) <= MAX_CLASSES
    return len(distinct) == 2 or (few and bool((distinct == distinct.round()).all()))


def any_targets(y: Any, t: Any) -> None:
    """Stands for a loss that has no rules about its targets."""


def widened(low: float, high: float, margin: float) -> tuple[float, float]:
    room = margin * (high - low) if high > low else max(abs(low), 1.0)
    return low - room, high + room


def levels_of(numbers: Array, targets: Array) -> Array:
    """A regression's targets or outputs, with the lowest target at −1 and the highest at 1."""
    low, high = widened(targets.min(), targets.max(), 0)
    return np.asarray(2 * (numbers - low) / (high - low) - 1)


def plane_panel(
    title: str, names: Sequence[str], plane: Sequence[Array], marks: Sequence[Drawn]
) -> Panel:
    """Marks on axes that an image of the grid fills."""
    x, y = (Axis(name, *_reach(grid)) for name, grid in zip(names, plane, strict=True))
    return Panel(title, x, y, marks, shape=SHAPE)


def over_plane(plane: Sequence[Array], pixels: Any, alpha: float = 1) -> Shading:
    """An image with a pixel for each point of the grid."""
    return Shading(_reach(plane[0]), _reach(plane[1]), pixels, alpha=alpha)


def _reach(grid: Array) -> tuple[float, float]:
    """A pixel's colour is that of its middle, so an image reaches half a pixel past the grid."""
    return widened(float(grid[0, 0]), float(grid[-1, -1]), 0.5 / (len(grid) - 1))


def output_marks(
    plane: Sequence[Array], levels: Array, classes: bool, discrete: bool = False
) -> list[Drawn]:
    """Outputs over the grid, each from −1 to 1, as a shading and then the classes' boundaries."""
    if len(levels) == 1:
        leads = levels if classes or discrete else levels[:0]
        pixels = shades(np.sign(levels[0]) if discrete else levels[0])
    else:
        second, first = np.sort(levels, axis=0)[-2:]
        leads = levels - np.where(levels == first, second, first)
        margin = (first - second) / 2
        pixels = _class_shades(levels.argmax(axis=0), np.sign(margin) if discrete else margin)
    lines = [Line(*outline(plane[0], plane[1], lead), INK, 1.8) for lead in leads]
    return [over_plane(plane, pixels, 0.45 if classes else 1), *lines]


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
    return _class_shades((level > 0).astype(np.intp), np.abs(level))


def _class_shades(winner: Any, strength: Array) -> Any:
    """RGBA bytes in each winning class's colour, with a `strength` from 0 to 1."""
    pixels = _CLEAR.take(winner, axis=0, mode="wrap")
    pixels[..., 3] = 255 * np.fmin(np.fmax(strength, 0), 1)  # unlike `clip`, these drop a NaN
    return pixels


def outline(x: Array, y: Array, level: Array) -> tuple[Array, Array]:
    """Where `level` is 0, as short pieces with NaN between them. All three are grids."""
    above: Any = level > 0
    first = above[:-1, :-1]
    rows, columns = np.nonzero(
        (first != above[1:, :-1]) | (first != above[:-1, 1:]) | (first != above[1:, 1:])
    )
    # The corners of each cell that it crosses, once around and back to the first.
    corners: Any = rows[:, None] + [0, 0, 1, 1, 0], columns[:, None] + [0, 1, 1, 0, 0]
    crossed = np.diff(above[corners], axis=1)  # two of the four sides, or all
    start, end = level[corners][:, :-1][crossed], level[corners][:, 1:][crossed]

    def pieces(grid: Array) -> Array:
        a, b = grid[corners][:, :-1][crossed], grid[corners][:, 1:][crossed]
        ends = (a + (b - a) * start / (start - end)).reshape(-1, 2)
        return np.column_stack([ends, np.full(len(ends), np.nan)]).ravel()

    return pieces(x), pieces(y)
