"""A step's caption, drawn into a picture or a slide."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..text.captions import Answer, Caption, statements
from ..text.numbers import counted, with_minus_signs
from .lettering import Line, line, width
from .marks import Mark, Scene, Text, paragraph, stacked
from .style import BACKWARD, INK

LINE, SPACE, INDENT = 22, 5, 22
SLACK = 1.06  # some fonts have wider +, × and =


def title(caption: Caption, room: float) -> Scene:
    """The step's heading."""
    return paragraph(with_minus_signs(_short(caption.title)), room, INK, bold=True)


def working(caption: Caption, room: float, lines: int | None = None, asking: bool = False) -> Scene:
    """The rule, the first `lines` rows and the notes. A question is spaced like its answer."""
    caption = caption._replace(rows=[[_short(cell) for cell in row] for row in caption.rows])
    rows, left = caption.table[:lines], len(caption.rows[lines:]) if lines is not None else 0
    said = (caption.question() if asking else caption).table
    places = _table(rows, room) or _flowing(rows, room)
    marks: list[Mark] = []
    for (r, c), pieces in places.items():
        cell = said[r][c]
        if cell != rows[r][c]:
            pieces = [(*pieces[0][:2], cell.strip())]
        marks += [Text(x, LINE * (y + 0.5), _set(text, cell), "start") for x, y, text in pieces]
    height = LINE * (1 + max((pieces[-1][1] for pieces in places.values()), default=-1))
    notes = [*[f"… and {counted(left, 'more row')}"] * bool(left), *caption.notes]
    texts = (with_minus_signs(_short(text)) for text in (caption.rule, *notes) if text)
    prose = [paragraph(text, room / SLACK) for text in texts]
    prose.insert(bool(caption.rule), Scene(marks, room, height))
    return stacked(prose)


Places = dict[tuple[int, int], list[tuple[float, int, str]]]  # a cell's pieces: x, line and text


def _short(text: str) -> str:
    """`text` without any word that is too long for a line, as a user's label may be."""
    short = re.sub(r"(\S{39})\S{2,}", r"\1…", text)
    return text if short == text else short  # the same object, which may be an Answer


def _set(text: str, cell: str) -> Line:
    answer = isinstance(cell, Answer)
    return line(with_minus_signs(text), colour=BACKWARD if answer else INK, bold=answer)


def _size(text: str, cell: str) -> float:
    return SLACK * width(_set(text, cell))


def _table(rows: Sequence[Sequence[str]], room: float) -> Places:
    """In columns; or nothing, if that is too wide."""
    places, x = Places(), 0.0
    for c, column in enumerate(zip(*rows, strict=True)):
        x += 3 * SPACE * any(cell.startswith("  ") for cell in column)
        places |= {(r, c): [(x, r, cell.strip())] for r, cell in enumerate(column) if cell.strip()}
        x += max(_size(cell.strip(), cell) for cell in column) + SPACE
    return dict(sorted(places.items())) if x - SPACE <= room else {}


def _flowing(rows: Sequence[Sequence[str]], room: float) -> Places:
    """Like text: a statement that does not fit starts a line, and a long one breaks at spaces."""
    places, y = Places(), -1
    for r, row in enumerate(rows):
        x, c = room, 0
        for statement in filter(None, statements(row)):
            size = sum(_size(cell.strip(), cell) + SPACE for cell in statement)
            x, y = (x + 3 * SPACE, y) if x + 3 * SPACE + size <= room else (0.0, y + 1)
            for cell, after in zip(statement, [*statement[1:], ""], strict=True):
                pieces: list[tuple[float, int, str]] = []
                for k, word in enumerate(words := cell.split(), 1):
                    # A result stays on the line of its =.
                    held = word == "=" and k == len(words) and isinstance(after, Answer)
                    if (
                        x + _size(word, cell) + held * _size(f" {after}", after) > room
                        and x > INDENT
                    ):
                        x, y = INDENT, y + 1
                    if pieces and pieces[-1][1] == y:
                        pieces[-1] = (*pieces[-1][:2], f"{pieces[-1][2]} {word}")
                    else:
                        pieces.append((x, y, word))
                    x += _size(word, cell) + SPACE
                places |= {(r, c): pieces} if pieces else {}
                c += 1
    return places
