"""The marks that a picture is made of, and ways to arrange them. y grows downwards.

A stepper has one scene for all its steps, in which each group says at which steps it shows. So
nothing can move between steps, and a player stores one picture.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from ..style import MUTED, Stroke
from .lettering import SIZE, Line, line, width

END = 10**9
ALWAYS = range(-1, END)  # -1 is the moment before the first step
LINE_HEIGHT = 24
MARGIN = 24
ANCHORS = {"start": 0, "middle": 0.5, "end": 1}  # how much of a line lies to the left of its x
# The most that fits a 1920 × 1080 slide with the text still 14 pixels high.
SLIDE_WIDTH, SLIDE_HEIGHT = 1920 * SIZE / 14 - 2 * MARGIN, 1080 * SIZE / 14 - 2 * MARGIN

Point = tuple[float, float]


class Box(NamedTuple):
    """A rectangle, from its top left corner."""

    x: float
    y: float
    width: float
    height: float
    fill: str | None = None
    stroke: Stroke | None = None
    radius: float = 8

    @property
    def middle(self) -> Point:
        """Its centre."""
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def left(self) -> Point:
        """The middle of its left side."""
        return self.x, self.y + self.height / 2

    @property
    def right(self) -> Point:
        """The middle of its right side."""
        return self.x + self.width, self.y + self.height / 2

    def grown(self, by: float, fill: str | None, stroke: Stroke | None = None) -> Box:
        """A box that stands out from this one by `by` on every side."""
        size = self.width + 2 * by, self.height + 2 * by
        return Box(self.x - by, self.y - by, *size, fill, stroke, self.radius + by)


class Path(NamedTuple):
    """An SVG path that uses only the commands M, L, C, h, v and z."""

    d: str
    stroke: Stroke | None = None
    fill: str | None = None


class Text(NamedTuple):
    """One line, centred on `y`. `anchor` says whether `x` is its start, middle or end."""

    x: float
    y: float
    line: Line
    anchor: str = "middle"
    size: float = SIZE

    @property
    def left(self) -> float:
        """Where it starts."""
        return self.x - width(self.line, self.size) * ANCHORS[self.anchor]


class Group(NamedTuple):
    """Marks that belong together, shown at the steps in `when`.

    `role` is "node", "edge", "focus" (what a step is about) or "answer" (what a step works out).
    """

    marks: Sequence[Mark]
    when: range = ALWAYS
    role: str = ""
    tip: str = ""  # what pointing at it tells
    offset: Point = (0, 0)
    name: str = ""  # an edge's, by which the player finds its `Tip`; or a card's layer
    ends: tuple[Hashable, ...] = ()  # for DOT: the one card that it is, or the two that it joins

    def shows(self, step: int, asking: bool = False) -> bool:
        """Whether it shows at `step`. While a quiz asks, answers stay as they were a step ago."""
        if asking and self.role == "answer":
            step -= 1
        return step in self.when


Mark = Box | Path | Text | Group


class Deferred(Sequence[Mark]):
    """Marks that are made when first read: most layouts are only tried for size."""

    def __init__(self, make: Callable[[], list[Mark]]) -> None:
        self._marks = cache(make)

    def __len__(self) -> int:
        return len(self._marks())

    def __getitem__(self, index: Any) -> Any:
        return self._marks()[index]

    def __iter__(self) -> Iterator[Mark]:
        return iter(self._marks())


@dataclass(frozen=True, eq=False)
class Scene:
    """Marks, and the room they take from (0, 0)."""

    marks: Sequence[Mark]
    width: float
    height: float

    def at(self, x: float, y: float, when: range = ALWAYS) -> Group:
        """The scene as a mark of a larger one."""
        return Group(self.marks, when, offset=(x, y))

    def about(self, middle: Point) -> Group:
        """The same, centred on a point."""
        return self.at(middle[0] - self.width / 2, middle[1] - self.height / 2)

    def widened(self, least: float) -> Scene:
        """The scene in the middle of one that is at least that wide."""
        return stacked([self, Scene([], least, 0)], centred=True)

    def shown(
        self, step: int, asking: bool = False
    ) -> Iterator[tuple[Box | Path | Text, float, float]]:
        """The marks that show at `step`, lowest first, each with how far its groups move it."""

        def walk(marks: Sequence[Mark], x: float, y: float) -> Iterator[Any]:
            for mark in marks:
                if not isinstance(mark, Group):
                    yield mark, x, y
                elif mark.shows(step, asking):
                    yield from walk(mark.marks, x + mark.offset[0], y + mark.offset[1])

        return walk(self.marks, 0, 0)

    def frozen(self, step: int, asking: bool = False) -> Scene:
        """The scene as it is at `step`, the same at every step."""
        marks = [Group([mark], offset=(x, y)) for mark, x, y in self.shown(step, asking)]
        return Scene(marks, self.width, self.height)


class Progress(dict[str, dict[Hashable, int]]):
    """For each stage of a stepper, the step that works out each node, block or unit."""

    def when(self, stage: str, *things: Hashable) -> range:
        """The steps by which all of these are known. What no step works out is always known."""
        steps = self.get(stage)
        return range(max(steps.get(thing, -1) for thing in things), END) if steps else ALWAYS


def segments(d: str) -> Iterator[tuple[str, list[Point]]]:
    """A Path's pieces, as M, L, C or Z with their points."""
    x = y = 0.0
    for command, arguments in re.findall(r"([MLChvz])([^MLChvz]*)", d):
        numbers = [float(n) for n in arguments.split()]
        if command in "hv":
            numbers = [x + sum(numbers), y] if command == "h" else [x, y + sum(numbers)]
        points = list(zip(numbers[::2], numbers[1::2], strict=True))
        x, y = points[-1] if points else (x, y)
        size = 3 if command == "C" else 1
        for k in range(0, len(points) or 1, size):
            kind = "L" if command in "hv" or (command == "M" and k) else command.upper()
            yield kind, points[k : k + size]


def answer(marks: Sequence[Mark], when: range) -> Mark:
    """Marks that a step works out, and that a quiz hides at that step."""
    if len(marks) == 1 and when == ALWAYS:
        return marks[0]
    return Group(marks, when, "answer" if when.start >= 0 else "")


def cross(x: float, y: float, arm: float) -> str:
    """The path of a × about a point."""
    return "".join(f"M{x - arm:g} {y - up:g}L{x + arm:g} {y + up:g}" for up in (arm, -arm))


def written(text: Line, size: float = SIZE) -> Scene:
    """One line of text."""
    height = LINE_HEIGHT * size / SIZE
    return Scene([Text(0, height / 2, text, "start", size)], width(text, size), height)


def paragraph(text: str, room: float, colour: str = MUTED, bold: bool = False) -> Scene:
    """`text`, broken at spaces into lines no wider than `room`."""
    rows = broken(text.split(" "), room, bold=bold)
    return stacked([written(line(row, colour=colour, bold=bold)) for row in rows])


def broken(words: Iterable[str], room: float, indent: float = 0, bold: bool = False) -> list[str]:
    """The words in lines that fit `room`, if all but the first begin at `indent`."""
    rows: list[str] = []
    used = room
    for word in words:
        size = width(line(" ", word, bold=bold))
        if used + size > room:
            used = indent if rows else 0
            rows.append(word)
        else:
            rows[-1] += f" {word}"
        used += size
    return rows


def stacked(scenes: Iterable[Scene], gap: float = 0, centred: bool = False) -> Scene:
    """One under another."""
    parts = list(scenes)
    widest, y, marks = max((part.width for part in parts), default=0), 0.0, []
    for part in parts:
        marks.append(part.at((widest - part.width) / 2 if centred else 0, y))
        y += part.height + gap
    return Scene(marks, widest, max(y - gap, 0))


def beside(scenes: Iterable[Scene], gap: float = 0, centred: bool = True) -> Scene:
    """One after another, from left to right."""
    parts = list(scenes)
    tallest, x, marks = max(part.height for part in parts), 0.0, []
    for part in parts:
        marks.append(part.at(x, (tallest - part.height) / 2 if centred else 0))
        x += part.width + gap
    return Scene(marks, x - gap, tallest)


def flowed(
    scenes: Iterable[Scene], room: float, gap: float, leading: float, centred: bool = False
) -> Scene:
    """From left to right, in as many rows as `room` calls for."""
    rows: list[list[Scene]] = []
    for scene in scenes:
        if not rows or sum(part.width + gap for part in rows[-1]) + scene.width > room:
            rows.append([])
        rows[-1].append(scene)
    return stacked([beside(row, gap, centred) for row in rows], leading, centred)
