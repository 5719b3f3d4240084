"""Tables that pandas accepts and that show themselves as aligned text, HTML or LaTeX."""

from __future__ import annotations

import csv
import html
import io
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from .latex import escape, typewritten
from .numbers import tidy

MAX_SHOWN_ROWS = 200
NO_MATHJAX = "tex2jax_ignore mathjax_ignore"  # keeps it away from labels that hold $ or \(


def visible(text: str) -> str:
    """`text` with control characters spelt out: they break columns, and XML cannot hold them."""
    if text.isprintable():
        return text
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda c: ascii(c[0])[1:-1], text)


def width(text: str) -> int:
    """How many terminal cells `text` takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def align(rows: Sequence[Sequence[str]], right: Sequence[bool] = (), gap: str = "  ") -> list[str]:
    """Lines whose columns line up. `right` marks the columns to align on the right."""
    rows = [list(map(visible, row)) for row in rows]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    sides = [*right, *[False] * (len(widths) - len(right))]

    def pad(cell: str, size: int, to_right: bool) -> str:
        space = " " * (size - width(cell))
        return space + cell if to_right else cell + space

    return [gap.join(map(pad, row, widths, sides)).rstrip() for row in rows]


def cell(entry: object) -> str:
    """A table entry as text: floats tidy, lists in brackets, None blank."""
    if isinstance(entry, float):
        return tidy(entry)
    if isinstance(entry, (list, tuple)):
        more = f", … {len(entry) - 6} more" if len(entry) > 8 else ""
        return f"[{', '.join(map(cell, entry[:6] if more else entry))}{more}]"
    return "" if entry is None else str(entry)


def preformatted(text: str) -> str:
    """`text` as HTML that keeps its alignment."""
    style = "line-height:1.4;font-family:var(--jp-code-font-family,monospace),monospace"
    return f'<pre class="{NO_MATHJAX}" style="{style}">{html.escape(text)}</pre>'


class Table(list[dict[str, Any]]):
    """A list of rows, each a dict with the same keys. A long one shows its start and says so."""

    def text(self, limit: int | None = None) -> str:
        """Every row, or the first `limit`, as aligned text."""
        return "\n".join(align(self._cells(limit), self._numeric())) if self else "(no rows)"

    def __repr__(self) -> str:
        return "\n".join([self.text(MAX_SHOWN_ROWS), *self._omitted()])

    def _repr_html_(self) -> str:
        # Some notebooks give cells no padding, and neighbouring numbers would run together.
        look = "white-space:pre;padding:0.3em 0.6em;text-align:"
        sides = ["right" if numeric else "left" for numeric in self._numeric()]
        rows = [
            "".join(
                f'<{tag} style="{look}{side}">{html.escape(text)}</{tag}>'
                for text, side in zip(row, sides, strict=True)
            )
            for number, row in enumerate(self._cells(MAX_SHOWN_ROWS))
            for tag in ["td" if number else "th"]
        ]
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        table = f'<table class="{NO_MATHJAX}">{body}</table>'
        return table + "".join(f"<p>{note}</p>" for note in self._omitted())

    def _repr_latex_(self) -> str:
        return typewritten(repr(self))

    def latex(self) -> str:
        """Every row, as a LaTeX tabular."""
        columns = "".join("r" if numeric else "l" for numeric in self._numeric())
        head, *body = (
            " & ".join(f"${escape(text)}$" if text else "" for text in row) + r" \\"
            for row in self._cells(None)
        )
        return "\n".join(
            [rf"\begin{{tabular}}{{{columns}}}", head, r"\hline", *body, r"\end{tabular}"]
        )

    def csv(self) -> str:
        """Every row, for a spreadsheet. Text that it would run as a formula gets a ' in front."""
        file = io.StringIO()
        for row in (self._columns(), *(row.values() for row in self)):
            risky = [isinstance(x, str) and x.startswith(tuple("=+-@\t\r")) for x in row]
            csv.writer(file).writerow(f"'{x}" if r else x for x, r in zip(row, risky, strict=True))
        return f"\ufeff{file.getvalue()}"  # without this mark, Excel does not read UTF-8

    def _columns(self) -> list[str]:
        return list(self[0]) if self else []

    def _cells(self, limit: int | None) -> list[list[str]]:
        columns = self._columns()
        return [columns, *([cell(row[key]) for key in columns] for row in self[:limit])]

    def _numeric(self) -> list[bool]:
        shown = self[:MAX_SHOWN_ROWS]
        return [any(isinstance(row[key], (int, float)) for row in shown) for key in self._columns()]

    def _omitted(self) -> list[str]:
        more = len(self) - MAX_SHOWN_ROWS
        return (
            [f"… and {more:,} more rows; pandas.DataFrame(table) has them all"] if more > 0 else []
        )
