"""What a step says, as aligned text or as HTML."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import NamedTuple, Self

from .document import Document, Equation, Row
from .tables import NO_MATHJAX, align


class Spoiler(str):
    """A cell that gives the step's result away. A quiz shows `asked` in its place."""

    asked: str | None

    def __new__(cls, text: str, asked: str | None = None) -> Self:
        cell = super().__new__(cls, text)
        cell.asked = asked
        return cell


class Answer(Spoiler):
    """A cell that the step works out."""


class Caption(NamedTuple):
    """A title, a line that gives the rule, a table of the working, and notes."""

    title: str
    rule: str = ""
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()

    @property
    def table(self) -> list[list[str]]:
        """The rows, all of one length."""
        longest = max(map(len, self.rows), default=0)
        return [[*row, *[""] * (longest - len(row))] for row in self.rows]

    def question(self) -> Caption:
        """The caption as a quiz asks it. An answer that follows an = becomes a question mark."""

        def asked(before: str, cell: str) -> str:
            if not isinstance(cell, Spoiler):
                return cell
            return type(cell)("?" * before.endswith("=") if cell.asked is None else cell.asked)

        return self._replace(rows=[list(map(asked, ["", *row], row)) for row in self.rows])

    def text(self) -> str:
        """For `print`."""
        body = [self.rule, *align(self.table, gap=" "), *self.notes]
        return "\n".join([self.title, *(f"  {row}" for row in body if row)])

    def html(self) -> str:
        """For a notebook."""
        look = ' style="text-align:left;white-space:pre;padding:2px 4px"'

        def cell(text: str) -> str:
            content = escape(text, quote=False)
            return f"<td{look}>{f'<b>{content}</b>' if isinstance(text, Answer) else content}</td>"

        rows = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in self.table)
        table = ' style="margin:4px 0;font-size:inherit"'
        parts = [f"<strong>{escape(self.title, quote=False)}</strong>", escape(self.rule, False)]
        parts += [f"<table{table}>{rows}</table>" * bool(rows), *map(escape, self.notes)]
        body = "".join(f"<div>{part}</div>" for part in parts if part)
        return f'<div class="{NO_MATHJAX}" style="white-space:pre-wrap;overflow:auto">{body}</div>'


def statements(row: Sequence[str]) -> list[list[str]]:
    """A row in the parts that a narrow page may put on separate lines. Spaces start a new one."""
    parts: list[list[str]] = []
    for cell in row:
        if not parts or cell.startswith("  "):
            parts.append([])
        parts[-1].append(cell)
    return parts


def caption_of(document: Document) -> Caption:
    """A step's document as cells."""

    def cells(equation: Equation) -> list[str]:
        lead = Spoiler(f"   {equation.lead}", equation.question().lead)
        remark = [Answer(f"({equation.remark})")] if equation.remark else []
        return [lead if equation.follows else str(lead), Answer(str(equation.answer)), *remark]

    rule, *notes = (block for block in document.blocks if isinstance(block, str))
    rows = [[c for e in row for c in cells(e)] for row in document.blocks if isinstance(row, Row)]
    return Caption(document.title, rule, rows, notes)
