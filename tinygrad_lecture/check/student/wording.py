"""The marks of a student's engine, as text and as HTML."""

from __future__ import annotations

from textwrap import fill, indent
from typing import TYPE_CHECKING

from ...show.text.tables import Table, preformatted
from ..gradient.wording import WIDTH, panel, paragraphs
from .mistakes import MISSING

if TYPE_CHECKING:
    from .report import EngineReport, Failure


def text(report: EngineReport) -> str:
    """The verdict, a row per operation, each failure with its code, and the notes."""
    parts = [fill(f"{report.verdict.upper()}. {summary(report)}", WIDTH)]
    parts += [repr(table)] if (table := _table(report)) else []
    for failure in report.failures:
        parts += [fill(_heading(failure), WIDTH), indent(failure.code, "    ")]
    notes = [fill(note, WIDTH) for note in _notes(report)]
    return "\n\n".join(parts + ["\n".join(notes)] * bool(notes))


def html(report: EngineReport) -> str:
    """The same for a notebook."""
    body = table._repr_html_() if (table := _table(report)) else ""
    for failure in report.failures:
        code = f'<div style="margin:0 0 1em 2em">{preformatted(failure.code)}</div>'
        body += paragraphs([_heading(failure)]) + code
    return panel(report.verdict, summary(report), body + paragraphs(_notes(report)))


def summary(report: EngineReport) -> str:
    """The verdict's reason in a sentence."""
    if report.failures:
        wrong = [f.operation for f in report.failures if f.slip != MISSING]
        lacked = [f.operation for f in report.failures if f.slip == MISSING]
        parts = [("goes wrong in", wrong), ("lacks", lacked)]
        said = "; and ".join(f"{verb}: {', '.join(names)}" for verb, names in parts if names)
        return f"{report.name} {said}."
    if report.verdict == "error":
        return report.notes[0]
    if report.verdict == "inconclusive":
        return f"{report.name} has no operation to test yet."
    return (
        f"{report.name} gives the right values and gradients ({report.trials:,} expressions tried)."
    )


def _table(report: EngineReport) -> Table:
    return Table(
        {"operation": name, "verdict": mark.verdict, "note": mark.note}
        for name, mark in report.operations.items()
        if mark.verdict != "missing"
    )


def _heading(failure: Failure) -> str:
    return f"{failure.operation}: {failure.slip}. {failure.advice}"


def _notes(report: EngineReport) -> list[str]:
    missing = [name for name, mark in report.operations.items() if mark.verdict == "missing"]
    notes = [f"Not implemented: {', '.join(missing)}."] * bool(missing)
    notes += report.notes[report.verdict == "error" :]  # an error's first note is its summary
    return [f"Note: {note}" for note in notes]
