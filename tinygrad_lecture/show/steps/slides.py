"""The layout of a slide: the step's title, the overview, the close-up and the working.

One layout serves every page, so nothing moves between them. It is the fullest whose text is at
least 8 points on a frame of 16 × 9 cm.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, count
from typing import NamedTuple

from ..scene.lettering import SIZE
from ..scene.marks import Box, Group, Mark, Scene, Text
from ..scene.panes import FEWEST_LINES, Compromise, Panes
from ..scene.style import PAPER, Stroke
from ..scene.working import title, working
from ..text.captions import Caption
from .presentation import Story

PAGE = 16 / 2.54, 9 / 2.54  # inches
WIDTHS = range(560, int(72 * PAGE[0] * SIZE / 8), 20)  # in units: from 13-point text to 8-point
MARGIN, GAP = 14, 8
NARROWEST_WORKING = 340
SMALLEST_MAP, LETTERED_MAP = 0.25, 0.6  # how far a large overview shrinks, and keeps its text
NOTHING = Scene([], 0, 0)


class Frame(NamedTuple):
    """Where each part goes, on a page `width` units wide."""

    plan: Compromise
    width: float
    overview: Box
    close_up: Box
    working: Box


def pages(story: Story, shown: range, quiz: bool) -> Iterator[Scene]:
    """A page for each step in `shown`, after its question if this is a `quiz`."""
    steps = [index for index in shown if index >= 0] or [-1]
    panes, captions = story.panes(shown), [story.caption(index) for index in steps]
    plan, width, overview_box, close_up_box, working_box = _Fitting(panes, captions).best()
    overview = NOTHING if plan.overview is None else panes.overviews[plan.overview]
    if plan.scrolls:
        overview = _map(overview, overview_box)
    for index, caption in zip(steps, captions, strict=True):
        marks: list[Mark] = [Box(0, 0, width, width * 9 / 16, PAPER, radius=0)]
        marks += [title(caption, width - 2 * MARGIN).at(MARGIN, MARGIN - 4)]
        marks += [_centred(overview, overview_box)]
        if plan.room is not None:
            now = (up.scenes[plan.room] for up in panes.close_ups if index in up.when)
            marks.append(_centred(next(now, NOTHING), close_up_box))
        for lines in range(len(caption.rows), -1, -1):
            if working(caption, working_box.width, lines).height <= working_box.height:
                break
        for asking in (True, False) if quiz and index >= 0 else (False,):
            text = working(caption, working_box.width, lines, asking).at(*working_box[:2])
            yield Scene([*marks, text], width, width * 9 / 16).frozen(index, asking)


class _Fitting:
    """The search for a layout."""

    def __init__(self, panes: Panes, captions: Sequence[Caption]) -> None:
        self.panes, self.captions = panes, captions
        self.title_height = cache(lambda room: max(title(c, room).height for c in captions))
        self.tallest = cache(self._tallest)

    def best(self) -> Frame:
        """The largest type in the first group of plans that fits; if none does, smaller type."""
        groups = self.panes.plans()
        every = [plan for group in groups for plan in group]
        tries = [
            (plan, width, LETTERED_MAP)
            for group in groups
            for width in WIDTHS
            for plan in group
            if width == WIDTHS[-1] or not (plan.short or plan.scrolls)  # these need all the room
        ]
        # A map without its text is better than none, and no more.
        blank = [(p, WIDTHS[-1], SMALLEST_MAP) for p in every if p.scrolls and p.room is not None]
        mapped, bare = ([t for t in tries if (t[0].overview is None) is no] for no in (False, True))
        smaller = ((p, WIDTHS[-1] * 1.1**k, SMALLEST_MAP) for k in count(1) for p in every)
        return next(
            layout
            for each in chain(mapped, blank, bare, smaller)
            for layout in self._layouts(*each)
        )

    def _tallest(self, room: float, short: bool) -> float:
        lines = FEWEST_LINES if short else None
        return max(working(caption, room, lines).height for caption in self.captions)

    def _layouts(self, plan: Compromise, width: float, shrunk: float) -> Iterator[Frame]:
        overview = NOTHING if plan.overview is None else self.panes.overviews[plan.overview]
        by = shrunk if plan.scrolls else 1
        ow, oh = by * overview.width, by * overview.height
        cw, ch = (0.0, 0.0) if plan.room is None else self.panes.size(plan.room)
        w = width - 2 * MARGIN
        if max(ow, cw) > w:
            return
        top = MARGIN - 4 + self.title_height(w) + GAP
        h = width * 9 / 16 - top - MARGIN / 2

        def box(x: float, y: float, across: float, down: float) -> Box:
            return Box(MARGIN + x, top + y, across, down)

        def text(room: float, most: float) -> float | None:
            """The working's height: what it needs, or where it is cut short, up to `most`."""
            if room < NARROWEST_WORKING or most <= 0 or self.tallest(room, plan.short) > most:
                return None
            return min(most, self.tallest(room, False))

        # The overview beside the rest, which suits a tall one.
        right = max(cw, w / 2) if plan.scrolls else w - ow - 3 * GAP
        tall = 0.8 * ow < oh <= h
        if tall and cw <= right <= w - ow - GAP and text(right, h - ch - GAP):
            panes = box(w - right, 0, right, ch), box(w - right, ch + GAP, right, h - ch - GAP)
            yield Frame(plan, width, box(0, 0, w - right - GAP, h), *panes)
        # One under another.
        if down := text(w, h - oh - ch - 2 * GAP):
            spare = h - oh - ch - down - 2 * GAP
            upper = oh + (spare if plan.scrolls or not ch else spare / 2 * bool(oh))
            panes = box(0, upper + GAP, w, h - upper - down - 2 * GAP), box(0, h - down, w, down)
            yield Frame(plan, width, box(0, 0, w, upper), *panes)
        # The pictures side by side.
        if ow and cw and ow + cw + GAP <= w and (down := text(w, h - max(oh, ch) - GAP)):
            left, upper = ow + (w - ow - cw) / 2, h - down - GAP
            panes = box(left, 0, w - left, upper), box(0, h - down, w, down)
            yield Frame(plan, width, box(0, 0, left, upper), *panes)
        # The close-up beside the working.
        if cw and ch <= h - oh - GAP and (down := text(w - cw - 3 * GAP, h - oh - GAP)):
            y, x = h - max(down, ch) if oh else 0, cw + 3 * GAP
            panes = box(0, y, cw, h - y), box(x, y, w - x, h - y)
            yield Frame(plan, width, box(0, 0, w, y - GAP), *panes)


def _centred(scene: Scene, box: Box) -> Group:
    return scene.at(box.x + (box.width - scene.width) / 2, box.y + (box.height - scene.height) / 2)


def _map(scene: Scene, box: Box) -> Scene:
    """The scene shrunk into `box`, as a map of where the step is."""
    by = min(1, box.width / scene.width, box.height / scene.height)

    def thinner(stroke: Stroke | None) -> Stroke | None:
        return stroke and stroke._replace(width=by * stroke.width)

    def shrunk(marks: Sequence[Mark]) -> Iterator[Mark]:
        for mark in marks:
            if isinstance(mark, Group):
                inside = list(shrunk(mark.marks))
                yield mark._replace(marks=inside, offset=(by * mark.offset[0], by * mark.offset[1]))
            elif isinstance(mark, Text):
                if round(by, 3) >= LETTERED_MAP:
                    yield mark._replace(x=by * mark.x, y=by * mark.y, size=by * mark.size)
            elif isinstance(mark, Box):
                x, y, across, down = (by * length for length in mark[:4])
                yield Box(x, y, across, down, mark.fill, thinner(mark.stroke), by * mark.radius)
            else:
                d = re.sub(r"[\d.]+", lambda number: f"{by * float(number[0]):.2f}", mark.d)
                yield mark._replace(d=d, stroke=thinner(mark.stroke))

    return Scene(list(shrunk(scene.marks)), by * scene.width, by * scene.height)
