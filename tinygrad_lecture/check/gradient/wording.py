"""A gradient check as text, as HTML and as a graph."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING, Any

from ...display import first_few
from ...show.text.notation import notation_named
from ...show.text.numbers import tidy, to_figures
from ...show.text.tables import NO_MATHJAX, Table

if TYPE_CHECKING:
    from .culprits import Fault
    from .report import ArrayFinding, Report, Row
    from .subjects import Name

MAX_ROWS = 24
WIDTH = 96
_WORST_FIRST = ("fail", "kink", "inconclusive", "negligible", "pass")
_COLOURS = {"pass": "#1a7f37", "fail": "#cf222e"}


def row_name(key: Name) -> str:
    """An argument's name as it is; a weight's or a bias's in the lecture's notation."""
    return (
        key if isinstance(key, str) else str(getattr(notation_named("lecture"), key[0])(*key[1:]))
    )


def table(rows: Sequence[Row]) -> Table:
    """The rows' numbers."""
    columns = ("at", "claimed", "measured", "difference", "uncertainty", "verdict")
    return Table({"variable": row.name} | {c: getattr(row, c) for c in columns} for row in rows)


def worst_first(rows: Sequence[Row]) -> list[Row]:
    """The rows by verdict, and within a verdict by the size of the gradient."""
    return sorted(rows, key=lambda row: (_WORST_FIRST.index(row.verdict), -abs(row.claimed)))


def reason(report: Report) -> str:
    """Why the report has its verdict."""
    return " ".join([_finding(report), *map(_sentence, report.notes)])


def _finding(report: Report) -> str:
    if report.arrays:
        return _of_arrays(report.arrays)
    if not report.rows:
        return _sentence(report.cause)
    counts, total = Counter(row.verdict for row in report.rows), len(report.rows)
    if report.fault:
        return _blame(report.fault)
    if report.verdict == "pass":
        agree = {1: "The gradient agrees", 2: "Both gradients agree"}.get(
            total
        ) or f"All {total:,} gradients agree"
        small = f"; {counts['negligible']:,} only in being too small to matter"
        return f"{agree} with finite differences{small if counts['negligible'] else ''}."
    row = next(row for row in report.rows if row.verdict == report.verdict)
    if report.verdict == "fail":
        gave, should = apart(row.claimed, row.measured, row.uncertainty)
        parts = [f"The slope for {row.name} is given as {gave} but measures {should}", report.cause]
    else:
        parts = [f"For {row.name} = {tidy(row.at)}, {row.cause}"]
        if math.isnan(row.claimed):
            parts.insert(0, f"The gradient for {row.name} is nan, which is not a number")
    if total > 1:
        tally = ", ".join(f"{counts[v]:,} {v}" for v in _WORST_FIRST if counts[v])
        parts.append(f"Of {total:,} gradients: {tally}")
    return " ".join(_sentence(part) for part in parts if part)


def _of_arrays(arrays: Mapping[str, ArrayFinding]) -> str:
    sentences = [found.sentence for found in arrays.values() if found.verdict == "fail"]
    unchecked: dict[str, list[str]] = {}
    for name, found in arrays.items():
        if found.verdict in ("kink", "inconclusive"):
            unchecked.setdefault(found.sentence, []).append(f"d{name}")
    sentences += [f"{_and(names)} could not be checked: {why}" for why, names in unchecked.items()]
    if right := [f"d{name}" for name, found in arrays.items() if found.verdict == "pass"]:
        sentences.append(are_right(right))
    return " ".join(f"{sentence}." for sentence in sentences)


def are_right(names: Sequence[str]) -> str:
    """As in "dx and dw are right"."""
    return f"{_and(names)} {'are' if len(names) > 1 else 'is'} right"


def _and(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def text(report: Report) -> str:
    """The verdict, its reason and the table."""
    lines = [fill(f"{report.verdict.upper()}. {reason(report)}", WIDTH)]
    if report.rows:
        lines += ["", repr(_shown(report.rows)), *_omitted(report.rows)]
    return "\n".join(lines)


def html(report: Report) -> str:
    """The same for a notebook."""
    body = _shown(report.rows)._repr_html_() if report.rows else ""
    return panel(report.verdict, reason(report), body + paragraphs(_omitted(report.rows)))


def panel(verdict: str, summary: str, body: str) -> str:
    """A verdict as a coloured badge with a summary beside it, above `body`, which is HTML."""
    style = (
        f"background:{_COLOURS.get(verdict, '#9a6700')};color:#fff;font-weight:bold;"
        "padding:0.15em 0.6em;border-radius:0.3em;margin-right:0.4em"
    )
    badge = f'<span style="{style}">{verdict.upper()}</span>'
    return f'<div class="{NO_MATHJAX}"><p>{badge} {escape(summary)}</p>{body}</div>'


def paragraphs(lines: Sequence[str]) -> str:
    """Plain text as HTML paragraphs."""
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def draw(report: Report, **options: Any) -> Any:
    """The checked graph, with the culprit highlighted."""
    from ...show import draw as draw_graph

    if report.root is None:
        raise ValueError(f"this check built no graph to draw. {reason(report)}")
    return draw_graph(report.root, highlight=report.fault and report.fault.node, **options)


def _blame(fault: Fault) -> str:
    inputs = [tidy(x) for x in fault.node.saved]
    call = f"{fault.op.name}({first_few(inputs, 8)})"
    which = f" for input {fault.index + 1}" if len(inputs) > 1 else ""
    gave, should = apart(fault.gave, fault.should)
    return (
        f"The rule of {fault.op.name} is wrong{which}: at {call} it gave the slope {gave} "
        f"and should have given {should}."
    )


def apart(claimed: float, measured: float, error: float = 0.0) -> tuple[str, str]:
    """Both numbers, with digits enough to tell them apart. Noise around 0 is shown as 0."""
    if abs(measured) <= error:
        measured = 0.0
    digits = next((d for d in (6, 9) if tidy(claimed, d - 1) != tidy(measured, d - 1)), 12)
    return tidy(claimed, digits), tidy(measured, digits)


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:]}."


def _shown(rows: Sequence[Row]) -> Table:
    shown = table(rows if len(rows) <= MAX_ROWS else worst_first(rows)[: MAX_ROWS // 2])
    for row in shown:
        if math.isfinite(row["uncertainty"]):
            row |= {size: to_figures(row[size], 2) for size in ("difference", "uncertainty")}
        else:
            row |= dict.fromkeys(("measured", "difference", "uncertainty"))
    return shown


def _omitted(rows: Sequence[Row]) -> list[str]:
    more = len(rows) - MAX_ROWS // 2
    note = f"… and {more:,} more, none worse; report.table() has them all"
    return [note] if len(rows) > MAX_ROWS else []
