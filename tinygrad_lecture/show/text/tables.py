"""Tables that pandas accepts and that show themselves as aligned text, HTML or LaTeX."""

from __future__ import annotations

import csv
import html
import io
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from ...display import Shown
from .latex import escape
from .markup import tag
from .numbers import left_out, tidy

MAX_SHOWN_ROWS = 200
NO_MATHJAX = "tex2jax_ignore mathjax_ignore"  # keeps it away from labels that hold $ or \(
# Any character but Latin, Greek, indices and mathematical signs, which take one cell each.
_UNUSUAL = re.compile("[^\0-\u02ff\u0370-\u03ff\u1d00-\u1dbf\u2000-\u20cf\u2100-\u22ff\u2c7c]")


def visible(text: str) -> str:
    """`text` with control characters spelt out: they break columns, and XML cannot hold them."""
    if text.isprintable():
        return text
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda c: ascii(c[0])[1:-1], text)


def width(text: str) -> int:
    """How many terminal cells `text` takes."""
    return len(text) + sum(
        -1 if unicodedata.combining(c) else unicodedata.east_asian_width(c) in "WF"
        for c in _UNUSUAL.findall(text)
    )


def align(rows: Sequence[Sequence[str]], right: Sequence[bool] = (), gap: str = "  ") -> list[str]:
    """Lines whose columns line up. `right` marks the columns to align on the right."""
    columns = []
    for k, column in enumerate(zip(*rows, strict=True)):
        cells = [(text, width(text)) for text in map(visible, column)]
        widest = max(size for _, size in cells)
        pad = str.rjust if k < len(right) and right[k] else str.ljust
        columns.append([pad(text, len(text) + widest - size) for text, size in cells])
    return [gap.join(row).rstrip() for row in zip(*columns, strict=True)]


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
    return tag(f"pre.{NO_MATHJAX}", text, style=style)


class Table(list[dict[str, Any]], Shown):
    """A list of rows, each a dict with the same keys. A long one shows its start and says so."""

    def text(self, limit: int | None = None) -> str:
        """Every row, or the first `limit`, as aligned text."""
        return "\n".join(align(self._cells(limit), self._numeric())) if self else "(no rows)"

    def without_blank(self, column: str) -> Table:
        """The same table, from which `column` is taken out if it says nothing."""
        if not any(row[column] for row in self):
            for row in self:
                del row[column]
        return self

    def __repr__(self) -> str:
        return "\n".join([self.text(MAX_SHOWN_ROWS), *self._omitted()])

    def _repr_html_(self) -> str:
        # Some notebooks give cells no padding, and neighbouring numbers would run together.
        look = "white-space:pre;padding:0.3em 0.6em;text-align:"
        styles = [look + ("right" if numeric else "left") for numeric in self._numeric()]

        def row(name: str, cells: list[str]) -> str:
            pairs = zip(styles, map(html.escape, cells), strict=True)
            return "".join(f'<{name} style="{style}">{text}</{name}>' for style, text in pairs)

        head, *body = self._cells(MAX_SHOWN_ROWS)
        rows = "</tr><tr>".join([row("th", head), *(row("td", cells) for cells in body)])
        notes = "".join(tag("p", note) for note in self._omitted())
        return f'<table class="{NO_MATHJAX}"><tr>{rows}</tr></table>{notes}'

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
        return left_out(len(self) - MAX_SHOWN_ROWS, "row", "pandas.DataFrame(table) has them all")
