"""A stepper's slides: each step's title, and under it the wide layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..scene.lettering import SIZE, shortened, width
from ..scene.marks import Box, Group, Mark, Scene, Text
from ..scene.step_layouts import GAP, SLIDE, Shot
from ..scene.style import PAPER, Stroke
from ..scene.working import title, working
from ..text.document import Document
from .presentation import Presentation

PAGE = 16 / 2.54, 9 / 2.54  # inches
WIDEST = 72 * PAGE[0] * SIZE / 8  # a page's width, in a scene's units, with 8-point text
MARGIN, TITLE = 13, 38  # at the sides; and the height of the title, with the space round it


def pages(steps: Presentation, shown: range, quiz: bool) -> Iterator[Scene]:
    """A page for each step in `shown`, after its question if this is a `quiz`."""
    pictures = steps.pictures(shown, SLIDE)
    taken = pictures.taken(SLIDE)
    least = taken.wide()
    across = min(WIDEST, max(least.width + 2 * MARGIN, (TITLE + least.height) * 16 / 9))
    down, inner = across * 9 / 16, across - 2 * MARGIN
    above = Box(MARGIN, TITLE, inner, taken.overview.height)
    lower = TITLE + above.height + GAP
    left = MARGIN + taken.close_up.width + 2 * GAP if pictures.close_ups else MARGIN
    for index in [index for index in shown if index >= 0] or [-1]:
        step, close_up = steps.working(index), _at(pictures.close_ups, index)
        marks: list[Mark] = [
            Box(0, 0, across, down, PAPER, radius=0),
            *_framed(_at(pictures.overviews, index), index, above, across, down),
            _on_one_line(step, inner).at(MARGIN, 8),
            close_up.at(MARGIN + (taken.close_up.width - close_up.width) / 2, lower),
        ]
        for asking in (True, False) if quiz and index >= 0 else (False,):
            text = working(step, across - MARGIN - left, down - lower, asking)
            yield Scene([*marks, text.at(left, lower)], across, down).frozen(index, asking)


def _at(shots: Sequence[Shot], index: int) -> Scene:
    return next((shot.scene for shot in shots if index in shot.when), Scene([], 0, 0))


def _on_one_line(step: Document, room: float) -> Scene:
    text = step.title
    while title(Document(text, []), room).height > TITLE:
        text = shortened(step.title, min(len(text), 160) - 6)
    return title(Document(text, []), room)


def _framed(scene: Scene, index: int, box: Box, across: float, down: float) -> list[Mark]:
    """The scene in the middle of `box`. Of one that is larger, the part round what is lit."""
    if scene.width <= box.width and scene.height <= box.height:
        x, y = box.middle
        return [scene.at(x - scene.width / 2, y - scene.height / 2)]

    def offset(start: float, room: float, size: float, lit: float) -> float:
        if size <= room:
            return start + (room - size) / 2
        return start - max(0, min(lit - room / 2, size - room))

    lit = next(_lit(scene.marks, index, 0, 0), (0, 0))
    x = offset(box.x, box.width, scene.width, lit[0])
    y = offset(box.y, box.height, scene.height, lit[1])
    right, bottom = box.x + box.width, box.y + box.height
    # A scene cannot clip, so paper covers what lies outside.
    around = Box(0, 0, across, box.y), Box(0, bottom, across, down)
    beside = Box(0, 0, box.x, down), Box(right, 0, across, down)
    covers = [cover._replace(fill=PAPER, radius=0) for cover in (*around, *beside)]
    return [
        *_inside([scene.at(x, y)], box),
        *covers,
        box._replace(stroke=Stroke(width=1), radius=0),
    ]


def _lit(marks: Sequence[Mark], index: int, x: float, y: float) -> Iterator[tuple[float, float]]:
    for group in (mark for mark in marks if isinstance(mark, Group) and index in mark.when):
        left, top = x + group.offset[0], y + group.offset[1]
        if group.role == "focus" and isinstance(ring := group.marks[0], Box):
            yield left + ring.middle[0], top + ring.middle[1]
        yield from _lit(group.marks, index, left, top)


def _inside(marks: Sequence[Mark], box: Box) -> Iterator[Mark]:
    """The marks, without any text that is not wholly in `box`."""
    for mark in marks:
        if isinstance(mark, Group):
            moved = box._replace(x=box.x - mark.offset[0], y=box.y - mark.offset[1])
            yield mark._replace(marks=list(_inside(mark.marks, moved)))
        elif isinstance(mark, Text):
            size = width(mark.line, mark.size)
            left = mark.x - size * {"start": 0, "middle": 0.5, "end": 1}[mark.anchor] - box.x
            if (
                0 <= left <= box.width - size
                and SIZE / 2 <= mark.y - box.y <= box.height - SIZE / 2
            ):
                yield mark
        else:
            yield mark
