"""Matrices in pictures: with their numbers while they are small, as heat maps when they are not."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...nn.record import Array
from . import style
from .lettering import Line, line, number, width
from .scene import ALWAYS, Box, Group, Mark, Path, Scene, Text, answer, beside, stacked, written
from .style import MUTED, Stroke

MOST_NUMBERED = 10  # rows or columns
MOST_ROWS, MOST_COLUMNS, MOST_EXAMPLES = 32, 64, 8  # past these, a cell stands for a block
SHADES = 8
ROW = 28


class Grid(NamedTuple):
    """A matrix to draw. `when` gives the steps that show a row; `lit` the rows to ring, and when."""

    title: Line
    matrix: Array
    when: Callable[[int], range] = lambda row: ALWAYS
    lit: Sequence[tuple[range, range]] = ()
    most: tuple[int, int] = MOST_ROWS, MOST_COLUMNS
    ringed: tuple[int, int] | None = None  # one cell to point out

    @property
    def block(self) -> tuple[int, int]:
        """How many rows and columns of the matrix one cell stands for."""
        rows, columns = self.matrix.shape
        return math.ceil(rows / self.most[0]), math.ceil(columns / self.most[1])

    @property
    def shape(self) -> tuple[int, int]:
        """The number of cells down and across."""
        rows, columns = self.matrix.shape
        return math.ceil(rows / self.block[0]), math.ceil(columns / self.block[1])


def equation(terms: Sequence[Grid | str], digits: int, room: float) -> Scene:
    """Matrices in a row, with the signs between them."""
    grids = [term for term in terms if isinstance(term, Grid)]

    def build(side: int | None) -> Scene:
        parts = []
        for term in terms:
            if isinstance(term, str):
                parts.append(written(line(term), 22))
            else:
                cells = _cells(term, side or _number_width([term], digits), side, digits)
                below = written(line(_reach(term) if side else "", colour=MUTED))
                parts.append(stacked([written(term.title, 18), cells, below], 6, centred=True))
        return beside(parts, 16)

    if _can_number(grids) and (scene := build(None)).width <= room:
        return scene
    across = sum(grid.shape[1] for grid in grids)
    side = _side(max(grid.shape[0] for grid in grids), across, room - 120 * len(grids))
    return stacked([build(side), *_pooling_note(grids)], centred=True)


def outer_product(delta: Grid, z: Grid, product: Grid, digits: int, room: float) -> Scene:
    """δ down the side, z along the top, and their products between."""
    grids = [delta, z, product]

    def build(side: int | None) -> Scene:
        shared = side or _number_width([z, product], digits)
        left = _cells(delta, side or _number_width([delta], digits), side, digits)
        top, body = _cells(z, shared, side, digits), _cells(product, shared, side, digits)
        x, y = max(left.width, width(delta.title, 18)) + 12, max(top.height, 24) + 12
        marks: list[Mark] = [
            top.at(x, y - 12 - top.height),
            left.at(x - 12 - left.width, y),
            body.at(x, y),
            Text(x - 12, y - 20, delta.title, "end", 18),
            Text(x + top.width + 8, y - 12 - top.height / 2, z.title, "start", 18),
        ]
        cells = Scene(marks, x + top.width + 8 + width(z.title, 18), y + body.height)
        notes = []
        if side:
            reaches = [line(grid.title, f" {_reach(grid)},  ", colour=MUTED) for grid in grids[:2]]
            notes = [written(line(*reaches, f"gradient {_reach(product)}", colour=MUTED))]
        return stacked([written(product.title, 18), cells, *notes, *_pooling_note(grids)], 6)

    if _can_number(grids) and (scene := build(None)).width <= room:
        return scene
    return build(_side(z.shape[0] + product.shape[0], delta.shape[1] + z.shape[1], room - 120))


def shade_key() -> Scene:
    """What a heat map's colours mean."""
    scale = Grid((), np.linspace(-1, 1, 9)[None])
    meaning = "orange with a bar: negative; blue: positive; white: 0; black: not finite"
    return beside([_cells(scale, 16, 16, 1), written(line(meaning, colour=MUTED))], 10)


def pooled(matrix: Array, block: tuple[int, int]) -> Array:
    """The entry of each block that is largest in size. A mean would hide it; nan always wins."""
    padding = [(0, -size % by) for size, by in zip(matrix.shape, block, strict=True)]
    whole = np.pad(matrix, padding)
    rows, columns = whole.shape[0] // block[0], whole.shape[1] // block[1]
    blocks = whole.reshape(rows, block[0], columns, block[1]).swapaxes(1, 2)
    entries = blocks.reshape(rows, columns, -1)
    return np.take_along_axis(entries, np.abs(entries).argmax(2)[..., None], 2)[..., 0]


def _can_number(grids: Sequence[Grid]) -> bool:
    return all(max(g.matrix.shape) <= MOST_NUMBERED and g.block == (1, 1) for g in grids)


def _number_width(grids: Sequence[Grid], digits: int) -> int:
    entries = (x for grid in grids for x in grid.matrix.flat)
    return max(44, round(max(width(line(number(x, digits))) for x in entries)) + 12)


def _side(down: int, across: int, room: float) -> int:
    return int(max(9, min(24, 400 / down, room / across)))


def _reach(grid: Grid) -> str:
    return f"±{number(style.largest(grid.matrix), 2)}"


def _pooling_note(grids: Sequence[Grid]) -> list[Scene]:
    rows, columns = max((grid.block for grid in grids), key=math.prod)
    note = f"a cell shows the largest of up to {rows} × {columns} entries"
    return [written(line(note, colour=MUTED))] if rows * columns > 1 else []


def _cells(grid: Grid, across: int, side: int | None, digits: int) -> Scene:
    """The bare matrix: squares of `side`, or numbers in cells `across` wide if that is None."""
    down, (tall, wide) = side or ROW, grid.block
    cells, top = pooled(grid.matrix, grid.block), style.largest(grid.matrix) or 1.0
    size = cells.shape[1] * across, cells.shape[0] * down
    fills: dict[range, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    on_top: dict[range, list[Mark]] = defaultdict(list)
    for row, entries in enumerate(cells.tolist()):
        when = grid.when(min((row + 1) * tall, len(grid.matrix)) - 1)
        y, bars = row * down, ""
        for column, entry in enumerate(entries):
            x = column * across
            if colour := _shade(entry, top, 1.0 if side else 0.42):
                fills[when][colour] += f"M{x} {y}h{across}v{down}h-{across}z"
            if not side:
                text = line(number(entry, digits), colour=style.INK if entry else MUTED)
                on_top[when].append(Text(x + across / 2, y + down / 2, text))
            elif entry < 0:
                bars += f"M{x + side // 4} {y + side // 2}h{side - side // 4 * 2}"
        on_top[when] += [Path(bars, Stroke("#4a2100", 1))] if bars else []

    marks: list[Mark] = [
        answer([*(Path(d, fill=colour) for colour, d in fills[when].items()), *rest], when)
        for when, rest in on_top.items()
    ]
    marks.append(Box(0, 0, *size, stroke=Stroke(MUTED, 1), radius=0))
    rings = []
    for rows, when in grid.lit:
        first, last = rows[0] // tall, rows[-1] // tall
        rings.append((Box(0, first * down, size[0], (last - first + 1) * down, radius=0), when))
    if grid.ringed:
        row, column = grid.ringed[0] // tall, grid.ringed[1] // wide
        rings.append((Box(column * across, row * down, across, down, radius=0), ALWAYS))
    for box, when in rings:
        ring = [box.grown(1, None, Stroke(style.LIT, 4)), box.grown(3, None, Stroke(style.INK, 1))]
        marks.append(Group(ring, when))
    return Scene(marks, *size)


def _shade(x: float, top: float, strongest: float) -> str | None:
    if not math.isfinite(x):
        return style.INK if strongest == 1 else None
    # Rounding up keeps every entry that is not 0 from looking like 0.
    level = math.ceil(abs(x) / top * SHADES) / SHADES
    return style.tint(style.POSITIVE if x > 0 else style.NEGATIVE, level * strongest) if x else None
