"""The marks of many engines, for the terminal and a spreadsheet, and of one for Gradescope."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from ...show.text.tables import Table
from . import wording as engine_report

if TYPE_CHECKING:
    from .report import EngineReport

_COMMONEST = 5


def text(reports: Mapping[str, EngineReport]) -> str:
    """A line per submission, the count of each verdict, and the commonest slips."""
    rows = Table(
        {"submission": name, "verdict": report.verdict, "score": f"{report.score}/{report.out_of}"}
        | {"why": "" if report else shorten(_why(report), 100, placeholder=" …")}
        for name, report in reports.items()
    )
    verdicts = Counter(report.verdict for report in reports.values())
    lines = [rows.text(), "", f"{len(reports):,} marked: {_tally(verdicts)}."]
    slips = [dict.fromkeys(f.slip for f in report.failures) for report in reports.values()]
    if counts := Counter(slip for each in slips for slip in each):
        lines.append(f"Commonest slips: {_tally(counts)}.")
    return "\n".join(lines)


def sheet(reports: Mapping[str, EngineReport]) -> Table:
    """A row per submission, with a column per operation and the whole report as its feedback."""
    outcomes = [pair for report in reports.values() for pair in report.operations.items()]
    written = {name for name, outcome in outcomes if outcome.verdict != "missing"}
    required = {name for report in reports.values() for name in report.required}
    columns = [name for name in dict(outcomes) if name in written | required]
    return Table(
        {
            "submission": name,
            "verdict": report.verdict,
            "score": report.score,
            "out_of": report.out_of,
            "culprit": report.culprit,
            "slip": report.failures[0].slip if report.failures else None,
        }
        | {k: report.operations[k].verdict if k in report.operations else None for k in columns}
        | {"feedback": engine_report.text(report)}
        for name, report in reports.items()
    )


def gradescope(report: EngineReport) -> dict[str, Any]:
    """The contents of results.json: a test for each point."""
    details = {f.operation: f"{f.slip}. {f.advice}\n\n{f.code}" for f in report.failures}
    notes = {name: outcome.note for name, outcome in report.operations.items()}
    notes["overall"] = engine_report.summary(report)
    tests = [
        {
            "name": name,
            "score": int(earned),
            "max_score": 1,
            "status": "passed" if earned else "failed",
            "output": details.get(name) or notes.get(name, ""),
        }
        for name, earned in report.points.items()
    ]
    formats = dict.fromkeys(("output_format", "test_output_format"), "text")  # never HTML
    return {"score": report.score, "output": engine_report.text(report), **formats, "tests": tests}


def _why(report: EngineReport) -> str:
    slips = "; ".join(f"{failure.operation}: {failure.slip}" for failure in report.failures)
    return slips or engine_report.summary(report)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common(_COMMONEST))
