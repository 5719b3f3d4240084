"""A step's working, drawn into a picture or a slide."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..style import BACKWARD, INK
from ..text.document import Document, Equation, Row
from ..text.numbers import counted, with_minus_signs
from .lettering import line, width
from .marks import Scene, Text, broken, flowed, paragraph, stacked

LINE, INDENT, BETWEEN = 22, 22, 24
SLACK = 1.06  # some fonts have wider +, × and =


def title(text: str, room: float) -> Scene:
    """A step's heading."""
    return paragraph(_tidied(text), room, INK, bold=True)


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


def _row(row: Row, room: float, asking: bool) -> Scene:
    """An equation that does not fit beside the last starts a line, and a long one is broken."""
    scenes = [_equation(equation, room) for equation in row]
    if asking:  # a question takes the room of its answer
        questions = (_equation(equation.question(), room) for equation in row)
        scenes = [replace(s, marks=q.marks) for s, q in zip(scenes, questions, strict=True)]
    return flowed(scenes, room, BETWEEN, 0)


def _equation(equation: Equation, room: float) -> Scene:
    """Its lines, with the answer in bold. No line ends in an equals sign."""
    answer = _tidied(str(equation.answer))
    words = re.split("(?<!=) ", _tidied(equation.lead))
    if answer:
        words[-1] += f" {answer}"
    rows = broken(words, room / SLACK, INDENT)
    lines = [line(row) for row in rows]
    if answer:
        lines[-1] = line(rows[-1].removesuffix(answer), line(answer, colour=BACKWARD, bold=True))
    if equation.remark:
        remark = _tidied(f"({equation.remark})").split()
        rest, *more = broken([rows[-1], *remark], room / SLACK - INDENT)
        lines[-1:] = [line(lines[-1], rest.removeprefix(rows[-1])), *map(line, more)]
    marks = [Text(INDENT if k else 0, LINE * (k + 0.5), s, "start") for k, s in enumerate(lines)]
    return Scene(marks, max(mark.x + SLACK * width(mark.line) for mark in marks), LINE * len(lines))
