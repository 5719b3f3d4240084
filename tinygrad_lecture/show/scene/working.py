"""A step's working, drawn into a picture or a slide."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from ..text.document import Document, Equation, Row
from ..text.numbers import counted, with_minus_signs
from .lettering import Line, line, width
from .marks import Mark, Scene, Text, paragraph, stacked
from .style import BACKWARD, INK

LINE, SPACE, INDENT, BETWEEN = 22, 5, 22, 24
SLACK = 1.06  # some fonts have wider +, × and =


def title(step: Document, room: float) -> Scene:
    """The step's heading."""
    return paragraph(_tidied(step.title), room, INK, bold=True)


def working(step: Document, room: float, height: float = 1e9, asking: bool = False) -> Scene:
    """Its sentences, and as many rows as `height` allows. A question is spaced like its answer."""

    def sentence(text: object) -> Scene:
        return paragraph(_tidied(str(text)), room / SLACK)

    def versions() -> Iterator[list[Scene]]:
        parts = [_row(b, room, asking) if isinstance(b, Row) else sentence(b) for b in step.blocks]
        yield parts
        rows = {k: block for k, block in enumerate(step.blocks) if isinstance(block, Row)}
        note: list[Scene] = []
        for count, cut in enumerate(list(rows)[:0:-1], 1):
            note = [sentence(f"… and {counted(count, 'more row')}")]
            yield [*parts[:cut], *note, *parts[max(rows) + 1 :]]
        for k in list(rows)[:1]:  # one row is left: the sentences go, and then its long sums
            yield [parts[k], *note]
            yield [_row(Row(e._replace(numbers=[]) for e in rows[k]), room, asking), *note]

    for scene in map(stacked, versions()):
        if scene.height <= height:
            break
    return scene


def _tidied(text: str) -> str:
    """`text` without any word that is too long for a line, as a user's label may be."""
    return with_minus_signs(re.sub(r"(\S{39})\S{2,}", r"\1…", text))


def _words(equation: Equation) -> Iterator[tuple[str, str]]:
    """Each word, and whether it is "given", the "answer", or a "secret" that would give it away."""
    given = equation.question().lead
    parts = {"given": given, "secret": equation.lead[len(given) :]}
    for kind, text in parts.items():
        yield from ((word, kind) for word in _tidied(text).split())
    if equation.answer:
        yield _tidied(str(equation.answer)), "answer"
    if equation.remark:
        kind = "secret" if equation.answer else "given"
        yield from ((word, kind) for word in _tidied(f"({equation.remark})").split())


def _set(text: str, is_answer: bool) -> Line:
    return line(text, colour=BACKWARD, bold=True) if is_answer else line(text)


def _row(row: Row, room: float, asking: bool) -> Scene:
    """An equation that does not fit beside the last starts a line, and a long one is broken."""
    marks: list[Mark] = []
    x, y = room, -LINE / 2
    for equation in row:
        words = list(_words(equation))
        sizes = [SLACK * width(_set(word, kind == "answer")) + SPACE for word, kind in words]
        x, y = (x + BETWEEN, y) if x + BETWEEN + sum(sizes) <= room else (0.0, y + LINE)
        placed = []
        for k, (word, kind) in enumerate(words):
            needed = sum(sizes[k : k + 2]) if word == "=" else sizes[k]  # no line ends in =
            if x + needed > room and x > INDENT:
                x, y = INDENT, y + LINE
            placed.append((x, y, word, kind))
            x += sizes[k]
        if asking and (hidden := [place for place in placed if place[3] != "given"]):
            placed = [*placed[: -len(hidden)], (*hidden[0][:2], "?", "answer")]
        for top, on_line in groupby(placed, lambda place: place[1]):
            lefts, _, texts, kinds = zip(*on_line, strict=True)
            spaced = [texts[0], *(f" {text}" for text in texts[1:])]
            runs = groupby(zip(spaced, kinds, strict=True), lambda word: word[1] == "answer")
            text = line(*(_set("".join(w for w, _ in run), is_answer) for is_answer, run in runs))
            marks.append(Text(lefts[0], top, text, "start"))
    return Scene(marks, room, y + LINE / 2)
