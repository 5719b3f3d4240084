"""What `check_engine` found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ... import display


@dataclass(frozen=True)
class Failure:
    """A fault: the `operation` to blame (or "backward"), the likely `slip`, and `code` to paste."""

    operation: str
    slip: str
    advice: str
    code: str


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

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> EngineReport:
        """The report that `as_dict` was called on."""
        operations = {name: Outcome(**entry) for name, entry in saved["operations"].items()}
        failures = [Failure(**entry) for entry in saved["failures"]]
        rest = {key: saved[key] for key in ("name", "verdict", "notes", "trials", "required")}
        return cls(operations=operations, failures=failures, **rest)

    def __repr__(self) -> str:
        from . import wording

        return wording.text(self)

    def _repr_html_(self) -> str:
        from . import wording

        return wording.html(self)
