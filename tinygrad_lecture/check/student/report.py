"""What `check_engine` found, as data, as text and as HTML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from textwrap import fill, indent
from typing import Any

from ... import display
from ...show.text.tables import Table, preformatted
from ..gradient.wording import WIDTH, panel, paragraphs
from .mistakes import MISSING


@dataclass(frozen=True)
class Failure:
    """A fault: the `operation` to blame (or "backward"), the likely `slip`, and `code` to paste."""

    operation: str
    slip: str
    advice: str
    code: str

    @property
    def heading(self) -> str:
        """All but the code."""
        return f"{self.operation}: {self.slip}. {self.advice}"


@dataclass(frozen=True)
class Outcome:
    """One operation's result: "pass", "fail", "missing", or "blocked" by a fault elsewhere."""

    verdict: str
    note: str = ""


@dataclass(frozen=True, repr=False)
class EngineReport(display.Shown):
    """The `verdict` is "pass", "fail" or, with nothing to test, "inconclusive".

    A submission that cannot be loaded, or that ends its process, has the verdict "error".
    """

    name: str
    verdict: str
    operations: Mapping[str, Outcome]
    failures: Sequence[Failure]
    notes: Sequence[str]
    trials: int
    required: Sequence[str]

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    @property
    def culprit(self) -> str | None:
        """The first operation to blame, or "backward" for the pass itself."""
        return self.failures[0].operation if self.failures else None

    @property
    def points(self) -> dict[str, bool]:
        """A point for each required operation, one for backward, and one for a pass overall."""
        passed = [name for name, outcome in self.operations.items() if outcome.verdict == "pass"]
        earned = {name: name in passed for name in (*self.required, "backward")}
        return earned | {"overall": bool(self)}

    @property
    def score(self) -> int:
        """The points earned. Only a pass earns all."""
        return sum(self.points.values())

    @property
    def out_of(self) -> int:
        """The points to be had."""
        return len(self.points)

    def as_dict(self) -> dict[str, Any]:
        """The report as data for JSON."""
        return asdict(self) | {"culprit": self.culprit, "score": self.score, "out_of": self.out_of}

    @property
    def summary(self) -> str:
        """The verdict's reason in a sentence."""
        if self.failures:
            wrong = [f.operation for f in self.failures if f.slip != MISSING]
            lacked = [f.operation for f in self.failures if f.slip == MISSING]
            parts = [("goes wrong in", wrong), ("lacks", lacked)]
            said = "; and ".join(f"{verb}: {', '.join(names)}" for verb, names in parts if names)
            return f"{self.name} {said}."
        if self.verdict == "error":
            return self.notes[0]
        if self.verdict == "inconclusive":
            return f"{self.name} has no operation to test yet."
        tried = f"{self.trials:,} expressions tried"
        return f"{self.name} gives the right values and gradients ({tried})."

    def __repr__(self) -> str:
        parts = [fill(f"{self.verdict.upper()}. {self.summary}", WIDTH)]
        if table := self._table():
            parts.append(repr(table))
        for failure in self.failures:
            parts += [fill(failure.heading, WIDTH), indent(failure.code, "    ")]
        if notes := self._notes():
            parts.append("\n".join(fill(note, WIDTH) for note in notes))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        body = table._repr_html_() if (table := self._table()) else ""
        for failure in self.failures:
            code = f'<div style="margin:0 0 1em 2em">{preformatted(failure.code)}</div>'
            body += paragraphs([failure.heading]) + code
        return panel(self.verdict, self.summary, body + paragraphs(self._notes()))

    def _table(self) -> Table:
        return Table(
            {"operation": name, "verdict": mark.verdict, "note": mark.note}
            for name, mark in self.operations.items()
            if mark.verdict != "missing"
        )

    def _notes(self) -> list[str]:
        notes = [note for note in self.notes if note != self.summary]
        if missing := [k for k, mark in self.operations.items() if mark.verdict == "missing"]:
            notes.insert(0, f"Not implemented: {', '.join(missing)}.")
        return [f"Note: {note}" for note in notes]
