"""The marks of a class, for the terminal and a spreadsheet, and of one student for Gradescope."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any, NamedTuple

from ...show.text.tables import Table

_COMMONEST = 5
AMBIGUOUS = "ambiguous"
UNKNOWN = "unknown"  # in place of the name of a mistake


@dataclass(frozen=True)
class Marks:
    """What one submission earned, whether it was an engine or functions."""

    verdict: str
    summary: str
    feedback: str
    points: dict[str, bool]
    comments: dict[str, str]  # on each point
    columns: dict[str, str]  # the verdict on each operation or check
    slips: Sequence[Sequence[str]]  # pairs: what is to blame, and the likely mistake
    details: dict[str, Any]  # for --json

    @property
    def score(self) -> int | None:
        """The points earned, or None if it is not clear which file to mark."""
        return None if self.verdict == AMBIGUOUS else sum(self.points.values())


class Row(NamedTuple):
    """One student's marks, after the columns that say whose they are."""

    who: dict[str, str]
    marks: Marks


def text(rows: Sequence[Row]) -> str:
    """A line per student, the count of each verdict, and the commonest mistakes."""
    table = Table(
        {key: who[key] for key in ("submission", "id") if key in who}
        | {"verdict": marks.verdict, "score": _fraction(marks), "why": _why(marks)}
        for who, marks in rows
    )
    verdicts = Counter(marks.verdict for _, marks in rows)
    lines = [table.text(), "", f"{len(rows):,} marked: {_tally(verdicts)}."]
    slips = [dict.fromkeys(slip for _, slip in marks.slips) for _, marks in rows]
    if counts := Counter(slip for each in slips for slip in each if slip != UNKNOWN):
        lines.append(f"Commonest mistakes: {_tally(counts)}.")
    tried = dict.fromkeys(name for _, marks in rows for name in marks.columns)
    if unearned := [k for k in tried if all(marks.points.get(k) is False for _, marks in rows)]:
        lines.append(f"Nobody passes {', '.join(unearned)}. Does your own answer?")
    if verdicts[AMBIGUOUS]:
        lines.append("An ambiguous submission has no score until you name its file with --file.")
    return "\n".join(lines)


def sheet(rows: Sequence[Row]) -> Table:
    """A row per student, with a column per operation or check, and the whole report."""
    used = {name: False for _, marks in rows for name in marks.columns}
    for _, marks in rows:
        for name, verdict in marks.columns.items():
            used[name] |= verdict != "missing" or name in marks.points
    table = Table()
    for who, marks in rows:
        culprit, slip = marks.slips[0] if marks.slips else (None, None)
        table.append(
            who
            | {"verdict": marks.verdict, "score": marks.score, "out_of": len(marks.points)}
            | {"culprit": culprit, "slip": slip}
            | {name: marks.columns.get(name) for name in used if used[name]}
            | {"feedback": marks.feedback}
        )
    return table


def as_dict(marks: Marks) -> dict[str, Any]:
    """Everything that is known, as data for JSON."""
    totals = {"verdict": marks.verdict, "score": marks.score, "out_of": len(marks.points)}
    return marks.details | totals


def gradescope(marks: Marks) -> dict[str, Any]:
    """The contents of results.json: a test for each point. Gradescope insists on a score."""
    tests = [
        {
            "name": name,
            "score": int(earned),
            "max_score": 1,
            "status": "passed" if earned else "failed",
            "output": marks.comments.get(name, ""),
        }
        for name, earned in marks.points.items()
    ]
    formats = dict.fromkeys(("output_format", "test_output_format"), "text")  # never HTML
    return {"score": marks.score or 0, "output": marks.feedback, **formats, "tests": tests}


def _fraction(marks: Marks) -> str:
    return "" if marks.score is None else f"{marks.score}/{len(marks.points)}"


def _why(marks: Marks) -> str:
    if marks.verdict == "pass":
        return ""
    faults = [name if slip == UNKNOWN else f"{name}: {slip}" for name, slip in marks.slips]
    return shorten("; ".join(faults) or marks.summary, 100, placeholder=" …")


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common(_COMMONEST))
