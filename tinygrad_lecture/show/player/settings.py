"""All that the player's script is told: the pictures as SVG, the captions as HTML, the plans."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from html import escape
from itertools import chain, product
from typing import Any

from ..scene import svg
from ..scene.marks import Group, Mark, Scene
from ..scene.panes import FEWEST_LINES, ROOMS
from ..steps.presentation import Story
from ..text.captions import Answer, Caption, statements
from ..text.numbers import with_minus_signs
from ..text.tables import visible

MARGIN = 6  # for the glow round a card at the edge


def settings(story: Story, shown: range, position: int, quiz: bool) -> dict[str, Any]:
    """Plain JSON data for the steps in `shown`."""
    panes, captions = story.panes(shown), [story.caption(index) for index in shown]
    # A small close-up is one scene for all the rooms, and is stored once.
    scenes = {id(scene): scene for close_up in panes.close_ups for scene in close_up.scenes}
    number = {key: k for k, key in enumerate(scenes)}
    close_ups = [
        {"from": when.start, "until": when.stop, "rooms": [number[id(scene)] for scene in sizes]}
        for when, sizes, _ in panes.close_ups
    ]
    tips = (tip for overview in panes.overviews for tip in _tips(overview.marks))
    return {
        "first": shown.start,
        "position": position,
        "count": story.length,
        "quiz": quiz,
        "description": visible(panes.description),
        "overviews": list(map(_picture, panes.overviews)),
        "closeUps": close_ups,
        "pictures": list(map(_picture, scenes.values())),
        "rooms": [_size(*panes.size(room)) for room in range(len(ROOMS)) if close_ups],
        "plans": [[plan._asdict() for plan in group] for group in panes.plans()],
        "captions": list(map(_html, captions)),
        "longest": _longest(captions),
        "fewestLines": FEWEST_LINES,
        "longestTip": max(tips, key=len, default=""),
    }


def _size(width: float, height: float) -> dict[str, int]:
    return {"width": round(width) + 2 * MARGIN, "height": round(height) + 2 * MARGIN}


def _picture(scene: Scene) -> dict[str, Any]:
    size = _size(scene.width, scene.height)
    framed = Scene([scene.at(MARGIN, MARGIN)], **size)
    return {"svg": svg.render(framed, -1, "", playable=True), **size}


def _tips(marks: Sequence[Mark]) -> Iterator[str]:
    for group in (mark for mark in marks if isinstance(mark, Group)):
        yield from [visible(group.tip)] if group.tip else _tips(group.marks)


def _longest(captions: Sequence[Caption]) -> list[int]:
    """The few captions that may be the tallest at some width, for the script to measure."""
    prose = [list(map(len, (caption.title, caption.rule, *caption.notes))) for caption in captions]
    working = [[[len(" ".join(s)) for s in statements(row)] for row in c.rows] for c in captions]
    chosen = set()
    for across, most in product((45, 60, 80, 200), (FEWEST_LINES, None)):  # characters; rows
        heights = []
        for lengths, rows in zip(prose, working, strict=True):
            # Where there is room, a row's statements share a line.
            parts = [*lengths, *(map(sum, rows[:most]) if across > 60 else chain(*rows[:most]))]
            heights.append(sum([math.ceil(part / across) for part in parts]) + sum(parts) / 1000)
        chosen.update(sorted(range(len(heights)), key=heights.__getitem__)[-2:])
    return sorted(chosen)


def _html(caption: Caption) -> str:
    def cell(text: str, asked: str) -> str:
        tag = "b" if isinstance(text, Answer) else "span"
        question = f' data-asked="{escape(asked.lstrip(" "))} "' if asked is not text else ""
        # A result stays on the line of its =.
        space = "\N{NO-BREAK SPACE}" if text.endswith("=") else " "
        return f"<{tag}{question}>{escape(text.lstrip(' '), quote=False)}{space}</{tag}>"

    def row(cells: Sequence[str], asked: Iterator[str]) -> str:
        parts = ("".join(map(cell, statement, asked)) for statement in statements(cells))
        return "".join(f"<span>{part}</span>" for part in parts)

    rows = map(row, caption.rows, map(iter, caption.question().rows))
    working = "".join(f"<div>{cells}</div>" for cells in rows)
    rule, *notes = (escape(text, quote=False) for text in (caption.rule, *caption.notes))
    whole = (
        f"<div><strong>{escape(caption.title, quote=False)}</strong></div><div>{rule}</div>"
        + f'<div class="tgl-working">{working}</div>' * bool(working)
        + "".join(f"<div>{note}</div>" for note in notes)
    )
    return visible(with_minus_signs(whole))
