"""Matrices in pictures: with their numbers while there is room, and otherwise as heat maps."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...record import Array
from .. import style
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
    cross,
    flowed,
    stacked,
    written,
)
from ..scene.step_layouts import Room
from ..style import MUTED, Scale, Stroke
from ..text.numbers import number

MOST_NUMBERED, MOST_NUMBERED_EXAMPLES = 10, 4  # rows or columns
MOST_ROWS, MOST_COLUMNS, MOST_EXAMPLES = 32, 64, 8  # past these, a cell stands for a block
SHADES, DARKEST = 16, 0.72  # never so dark that a number or a bar on it is lost
ROW, THIN, SMALLEST, LARGEST = 24, 11, 9, 20  # a cell's sides

Scales = Mapping[str, Scale]  # by what they measure


class Grid(NamedTuple):
    """A matrix to draw. `when` gives the steps that show a row; `lit`, rows to ring and when."""

    title: Line
    matrix: Array
    shades: Scale | Mapping[int, str]  # a colour for each size, or for some whole rows
    when: Callable[[int], range] = lambda row: ALWAYS
    lit: Sequence[tuple[int, range]] = ()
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
        (rows, columns), (tall, wide) = self.matrix.shape, self.block
        return math.ceil(rows / tall), math.ceil(columns / wide)

    def can_number(self, most: int = MOST_NUMBERED) -> bool:
        """Whether it is small enough to show its numbers."""
        return max(self.matrix.shape) <= most and self.block == (1, 1)


class Cell(NamedTuple):
    """The size of a grid's cells, and the figures of the number in each; 0 for no number."""

    across: int
    down: int
    digits: int = 0
    size: int = SIZE


def equation(
    terms: Sequence[Grid | str],
    digits: int,
    room: Room,
    key: Scales | None = None,
    size: int = SIZE,
) -> Scene:
    """Matrices with the signs between them. A line may break before a sign, even an empty one.

    With 0 `digits` they are heat maps, however small. Heat maps get a `key` if one is given.
    """
    grids = [term for term in terms if isinstance(term, Grid)]

    def arrange(drawn: Sequence[Scene]) -> Scene:
        phrases, matrices = [list[Scene]()], iter(drawn)
        for term in terms:
            if isinstance(term, Grid):
                phrases[-1].append(stacked([written(term.title, size), next(matrices)], 3, True))
            else:  # under an empty title, a sign is level with the matrices' middles
                phrases.append([stacked([written((), size), written(line(term), size + 1)], 3)])
        return flowed(
            [beside(phrase, 7) for phrase in phrases if phrase], room.width, 7, 6, centred=True
        )

    def with_numbers() -> Iterator[list[Cell]]:
        """Numbers in all that are small, even if shorter; then not in the first; then the last."""
        if all(len(grid.matrix) <= MOST_NUMBERED for grid in grids):
            thin = Cell(THIN, ROW)
            for figures in dict.fromkeys([digits, min(digits, 3), min(digits, 2)]):
                yield [numbered([g], figures, size) if g.can_number() else thin for g in grids]
            cells = [numbered([g], digits, size) if g.can_number() else thin for g in grids]
            yield from ([thin] * k + cells[k:] for k in sorted({1, len(grids) - 1}))

    return _fitted(grids, arrange, with_numbers() if digits else iter(()), room, key)


def outer_product(
    delta: Grid, z: Grid, product: Grid, digits: int, room: Room, key: Scales | None = None
) -> Scene:
    """δ down the side, z along the top, and their products between. See `equation`."""

    def arrange(drawn: Sequence[Scene]) -> Scene:
        left, top, body = drawn
        x, y = width(delta.title) + 8 + left.width + 10, max(top.height, ROW) + 10
        marks: list[Mark] = [
            top.at(x, y - 10 - top.height),
            left.at(x - 10 - left.width, y),
            body.at(x, y),
            Text(0, y + left.height / 2, delta.title, "start"),
            Text(x + top.width + 8, y - 10 - top.height / 2, z.title, "start"),
        ]
        whole = Scene(marks, x + top.width + 8 + width(z.title), y + body.height)
        return stacked([written(product.title), whole], 6)

    def with_numbers() -> Iterator[list[Cell]]:
        """Numbers in all three; then only in the product."""
        if product.can_number():
            if len(z.matrix) <= MOST_NUMBERED_EXAMPLES:
                body = numbered([z, product], digits)
                yield [numbered([delta], digits), body, body]
            body = numbered([product], digits)
            yield [Cell(THIN, ROW), Cell(body.across, THIN), body]

    return _fitted([delta, z, product], arrange, with_numbers() if digits else iter(()), room, key)


def _fitted(
    grids: Sequence[Grid],
    arrange: Callable[[Sequence[Scene]], Scene],
    with_numbers: Iterator[list[Cell]],
    room: Room,
    key: Scales | None,
) -> Scene:
    """The first choice of cells that fits: those `with_numbers`, then ever coarser heat maps."""

    def choices() -> Iterator[tuple[Sequence[Grid], list[Cell]]]:
        yield from ((grids, cells) for cells in with_numbers)
        for by in 1, 2, 3, 4, 8, 16:
            coarse = [g._replace(most=(-(-g.most[0] // by), -(-g.most[1] // by))) for g in grids]
            down, across = (max(grid.shape[k] for grid in coarse) for k in (0, 1))
            for side in LARGEST, 14, SMALLEST:
                if side * down < room.height and side * across < room.width:
                    yield coarse, [Cell(side, side)] * len(grids)

    for shown, cells in choices():
        scene = arrange(list(map(bare, shown, cells)))
        if room.holds(scene):
            parts = [scene]
            if (most := max(math.prod(grid.block) for grid in shown)) > 1:
                note = f"a cell stands for up to {most:,} entries, and shows the largest"
                parts.append(written(line(note, colour=MUTED)))
            if key and not all(cell.digits for cell in cells):
                hint = shade_key(key, room.width, brief=True)  # it shows with the first result
                parts.append(replace(hint, marks=[answer(hint.marks, grids[-1].when(0))]))
            if room.holds(scene := stacked(parts, 5, centred=True)):
                break
    return scene


def shade_key(scales: Scales, room: float, brief: bool = False) -> Scene:
    """What the colours mean, for each kind of number. It names none: a dark page changes them."""
    parts = []
    for meaning, scale in scales.items():
        sizes = scale.ticks
        shown = [-sizes[-1], sizes[0], sizes[-1]] if brief else [-sizes[-1], 0, *sizes]
        ticks = Grid((), np.array([shown]), scale)
        name = written(line(f"{meaning}:", colour=MUTED))
        parts.append(beside([name, bare(ticks, numbered([ticks], 4))], 6))
    if not brief:
        note = "Log scale; a bar is a minus sign; a cross is not finite."
        parts.append(written(line(note, colour=MUTED)))
    return flowed(parts, room, 14 if brief else 28, 4)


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


def numbered(grids: Sequence[Grid], digits: int, size: int = SIZE) -> Cell:
    """The cell that holds any number of these grids."""
    entries = (x for grid in grids for x in grid.matrix.ravel().tolist())
    widest = max(_entry(x, digits)[1] for x in entries) * size / SIZE
    return Cell(max(34, round(widest) + 10), ROW * size // SIZE, digits, size)


def bare(grid: Grid, cell: Cell) -> Scene:
    """The matrix without its title."""
    down, across = grid.shape
    size = across * cell.across, down * cell.down
    return Scene(Deferred(lambda: _cells(grid, cell, size)), *size)


def _cells(grid: Grid, cell: Cell, size: tuple[int, int]) -> list[Mark]:
    (across, down, digits, lettering), (tall, wide) = cell, grid.block
    cells, shades = pooled(grid.matrix, grid.block), grid.shades
    fills: dict[range, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    on_top: dict[range, list[Mark]] = defaultdict(list)
    for row, entries in enumerate(cells.tolist()):
        when = grid.when(min((row + 1) * tall, len(grid.matrix)) - 1)
        y, signs = row * down, ""
        for column, entry in enumerate(entries):
            x = column * across
            if colour := _shade(entry, shades) if isinstance(shades, Scale) else shades.get(row):
                fills[when][colour] += f"M{x} {y}h{across}v{down}h-{across}z"
            if digits:
                text, _ = _entry(entry, digits)
                on_top[when].append(Text(x + across / 2, y + down / 2, text, size=lettering))
            elif not math.isfinite(entry):
                signs += cross(x + across / 2, y + down / 2, 4)
            elif entry < 0:
                signs += f"M{x + across // 2 - 3} {y + down // 2}h6"
        on_top[when] += [Path(signs, Stroke("#000", 1.2))] if signs else []

    marks: list[Mark] = [
        answer([*(Path(d, fill=colour) for colour, d in fills[when].items()), *rest], when)
        for when, rest in on_top.items()
    ]
    marks.append(Box(0, 0, *size, stroke=Stroke(MUTED, 1), radius=0))
    rings = [(Box(0, row // tall * down, size[0], down, radius=0), when) for row, when in grid.lit]
    if grid.ringed:
        row, column = grid.ringed[0] // tall, grid.ringed[1] // wide
        rings.append((Box(column * across, row * down, across, down, radius=0), ALWAYS))
    for box, when in rings:
        glow = box.grown(0.5, None, Stroke(style.LIT, 3))
        marks.append(Group([glow, box.grown(2.5, None, Stroke(style.INK, 1))], when))
    return marks


@lru_cache(maxsize=4096)  # a number is in several steps' matrices, each tried in several layouts
def _entry(x: float, digits: int) -> tuple[Line, float]:
    """A cell's text, and its width."""
    text = line(number(x, digits), colour=style.INK if x else MUTED)
    return text, width(text)


@lru_cache(maxsize=4096)
def _shade(x: float, scale: Scale) -> str | None:
    if not x or not math.isfinite(x):
        return None
    # The palest shade is not white: only 0 looks like 0.
    strength = DARKEST * (1 + round(scale.share(x) ** 1.5 * (SHADES - 1))) / SHADES
    return style.tint(style.POSITIVE if x > 0 else style.NEGATIVE, strength)
