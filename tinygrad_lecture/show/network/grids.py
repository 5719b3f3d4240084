"""Matrices in pictures: with their numbers while they are small, as heat maps when they are not."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...record import Array
from ..scene import style
from ..scene.lettering import SIZE, Line, line, width
from ..scene.marks import (
    ALWAYS,
    Box,
    Deferred,
    Group,
    Mark,
    Path,
    Scene,
    Text,
    answer,
    beside,
    flowed,
    stacked,
    written,
)
from ..scene.style import MUTED, Scale, Stroke
from ..text.numbers import number

MOST_NUMBERED, MOST_NUMBERED_EXAMPLES = 10, 4  # rows or columns
MOST_ROWS, MOST_COLUMNS, MOST_EXAMPLES = 32, 64, 8  # past these, a cell stands for a block
SHADES, DARKEST = 16, 0.72  # never so dark that a number or a bar on it is lost
ROW, THIN, SMALLEST = 28, 11, 9  # a cell's sides
TALLEST = 360


class Grid(NamedTuple):
    """A matrix to draw. `when` gives the steps that show a row; `lit`, rows to ring and when."""

    title: Line
    matrix: Array
    shades: Scale | Mapping[int, str]  # a colour for each size, or for some whole rows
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


class Cell(NamedTuple):
    """The size of a grid's cells, and the figures of the number in each; 0 for no number."""

    across: int
    down: int
    digits: int = 0
    size: int = SIZE


class HeatMaps(Scene):
    """Matrices that had no room for their numbers."""


def equation(
    terms: Sequence[Grid | str],
    digits: int,
    room: float,
    size: int = SIZE,
    height: float = TALLEST,
    lines: int = 1,
) -> Scene:
    """Matrices of at most `height` in a row, with the signs between them, on up to `lines` rows."""
    grids = [term for term in terms if isinstance(term, Grid)]

    def build(cell_of: Callable[[Grid], Cell]) -> Scene:
        phrases: list[list[Scene]] = [[]]  # a row may break before a sign
        for term in terms:
            if isinstance(term, str):
                phrases.append([written(line(term), 22)])
                continue
            cells, under = bare(term, cell_of(term)), Scene([], 0, 24)  # signs face the middle row
            phrases[-1].append(stacked([written(term.title, size + 2), cells, under], 6, True))
        rows = phrases[:1]
        for phrase in phrases[1:]:
            if len(rows) < lines and beside(rows[-1] + phrase, 16).width > room:
                rows.append([])
            rows[-1] += phrase
        whole = stacked([beside(row, 16) for row in rows], -24, centred=True)
        return stacked([replace(whole, height=whole.height - 24), *_pooling_note(grids)], 2, True)

    def with_numbers(grid: Grid) -> Cell:
        return numbered([grid], digits, size) if _can_number(grid) else Cell(THIN, ROW)

    if all(len(grid.matrix) <= min(MOST_NUMBERED, height / ROW) for grid in grids):
        scene = build(with_numbers)
        if scene.width <= room:
            return scene
    across = sum(grid.shape[1] for grid in grids)
    down = max(grid.shape[0] for grid in grids)
    square = _square(down, across, room - 120 * len(grids), height)
    return HeatMaps(**vars(build(lambda grid: square)))


def outer_product(
    delta: Grid, z: Grid, product: Grid, digits: int, room: float, height: float = TALLEST
) -> Scene:
    """δ down the side, z along the top, and their products between."""
    grids = [delta, z, product]

    def build(*cells: Cell) -> Scene:
        left, top, body = map(bare, grids, cells)
        x, y = width(delta.title, 18) + 8 + left.width + 12, max(top.height, 24) + 12
        marks: list[Mark] = [
            top.at(x, y - 12 - top.height),
            left.at(x - 12 - left.width, y),
            body.at(x, y),
            Text(0, y + left.height / 2, delta.title, "start", 18),
            Text(x + top.width + 8, y - 12 - top.height / 2, z.title, "start", 18),
        ]
        whole = Scene(marks, x + top.width + 8 + width(z.title, 18), y + body.height)
        return stacked([written(product.title, 18), whole, *_pooling_note(grids)], 6)

    if _can_number(product) and len(product.matrix) <= height / ROW:
        few = len(z.matrix) <= MOST_NUMBERED_EXAMPLES
        body = numbered([z, product] if few else [product], digits)
        side = numbered([delta], digits) if few else Cell(THIN, ROW)
        scene = build(side, body if few else Cell(body.across, THIN), body)
        if scene.width <= room:
            return scene
    down, across = z.shape[0] + product.shape[0], delta.shape[1] + z.shape[1]
    square = _square(down, across, room - 120, height)
    return HeatMaps(**vars(build(square, square, square)))


def shade_key(scales: Mapping[str, Scale], room: float, brief: bool = False) -> Scene:
    """What the colours mean, for each kind of number."""
    parts = []
    for meaning, scale in scales.items():
        sizes = sorted({scale.ticks[0], scale.ticks[-1]}) if brief else scale.ticks
        ticks = Grid((), np.array([[-sizes[-1], 0, *sizes]]), scale)
        name = written(line(f"{meaning}:", colour=MUTED))
        sides = [name, bare(ticks, numbered([ticks], 4))]
        parts.append(row if (row := beside(sides, 8)).width <= room else stacked(sides))
    signs = "; a bar is a minus sign; black is not finite" * (not brief)
    note = line(f"Log scale{signs}.", colour=MUTED)
    return flowed([*parts, Scene([written(note).at(0, 2)], width(note), ROW)], room, 28, 4)


def pooled(matrix: Array, block: tuple[int, int]) -> Array:
    """The entry of each block that is largest in size. A mean would hide it; nan always wins."""
    if block == (1, 1):
        return matrix
    padding = [(0, -size % by) for size, by in zip(matrix.shape, block, strict=True)]
    whole = np.pad(matrix, padding)
    rows, columns = whole.shape[0] // block[0], whole.shape[1] // block[1]
    blocks = whole.reshape(rows, block[0], columns, block[1]).swapaxes(1, 2)
    entries = blocks.reshape(rows, columns, -1)
    return np.take_along_axis(entries, np.abs(entries).argmax(2)[..., None], 2)[..., 0]


def _can_number(grid: Grid) -> bool:
    return max(grid.matrix.shape) <= MOST_NUMBERED and grid.block == (1, 1)


def numbered(grids: Sequence[Grid], digits: int, size: int = SIZE) -> Cell:
    """The cell that holds any number of these grids."""
    widest = max(width(line(number(x, digits)), size) for grid in grids for x in grid.matrix.flat)
    return Cell(max(44, round(widest) + 12), ROW * size // SIZE, digits, size)


def _square(down: int, across: int, room: float, height: float) -> Cell:
    side = int(max(SMALLEST, min(20, height / down, max(room, 160) / across)))
    return Cell(side, side)


def _pooling_note(grids: Sequence[Grid]) -> list[Scene]:
    most = max(math.prod(grid.block) for grid in grids)
    note = f"a cell stands for up to {most:,} entries, and shows the largest"
    return [written(line(note, colour=MUTED))] if most > 1 else []


def bare(grid: Grid, cell: Cell) -> Scene:
    """The bare matrix."""
    size = grid.shape[1] * cell.across, grid.shape[0] * cell.down
    return Scene(Deferred(lambda: _cells(grid, cell, size)), *size)


def _cells(grid: Grid, cell: Cell, size: tuple[int, int]) -> list[Mark]:
    (across, down, digits, lettering), (tall, wide) = cell, grid.block
    cells, shades = pooled(grid.matrix, grid.block), grid.shades
    fills: dict[range, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    on_top: dict[range, list[Mark]] = defaultdict(list)
    for row, entries in enumerate(cells.tolist()):
        when = grid.when(min((row + 1) * tall, len(grid.matrix)) - 1)
        y, bars = row * down, ""
        for column, entry in enumerate(entries):
            x = column * across
            colour = _shade(entry, shades, digits) if isinstance(shades, Scale) else shades.get(row)
            if colour:
                fills[when][colour] += f"M{x} {y}h{across}v{down}h-{across}z"
            if digits:
                text = line(number(entry, digits), colour=style.INK if entry else MUTED)
                on_top[when].append(Text(x + across / 2, y + down / 2, text, size=lettering))
            elif entry < 0:
                bars += f"M{x + across // 2 - 3} {y + down // 2}h6"
        on_top[when] += [Path(bars, Stroke("#000", 1.2))] if bars else []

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
        ring = [
            box.grown(1.5, None, Stroke(style.LIT, 3)),
            box.grown(3.5, None, Stroke(style.INK, 1)),
        ]
        marks.append(Group(ring, when))
    return marks


def _shade(x: float, scale: Scale, digits: int) -> str | None:
    if not math.isfinite(x):
        return None if digits else style.INK
    # The palest shade is not white: only 0 looks like 0.
    strength = DARKEST * (1 + round(scale.share(x) ** 1.5 * (SHADES - 1))) / SHADES
    return style.tint(style.POSITIVE if x > 0 else style.NEGATIVE, strength) if x else None
