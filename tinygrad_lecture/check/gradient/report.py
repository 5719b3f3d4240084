"""What `gradcheck` found."""

from __future__ import annotations

import math
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ... import display
from ...engine import Value
from . import wording
from .culprits import Fault
from .differences import Curve
from .subjects import Name


@dataclass(frozen=True, slots=True)
class Row:
    """One variable: the slope `claimed` for it, and the one `measured`, to within `uncertainty`.

    Besides the report's four verdicts a row may be "negligible": in a network, a gradient too
    small to measure finely, which agrees to within a ten-millionth of the largest.
    """

    key: Name
    at: float
    claimed: float
    measured: float
    uncertainty: float
    step: float
    verdict: str
    cause: str  # why it neither passed nor failed
    curve: Curve = field(repr=False, compare=False)  # the function, as this variable alone moves

    @property
    def difference(self) -> float:
        """The claimed slope minus the measured one."""
        return self.claimed - self.measured

    @property
    def name(self) -> str:
        """The argument's name, or the lecture's symbol for a weight."""
        return wording.row_name(self.key)


class ArrayFinding(NamedTuple):
    """The verdict on one array's gradient and, unless it is right, what is the matter with it."""

    verdict: str
    slip: str | None = None
    sentence: str = ""  # the mistake, or else why the gradient could not be checked


def overall(findings: Iterable[Row | ArrayFinding]) -> str:
    """The worst of their verdicts."""
    verdicts = {found.verdict for found in findings}
    return next((v for v in ("fail", "kink", "inconclusive") if v in verdicts), "pass")


def is_pass(report: display.Shown, verdict: str) -> bool:
    """A report's truth. If that fails an `assert`, the whole report goes to standard error."""
    if verdict != "pass":
        # A bare `assert` would show none of the report, and pytest only a line of it.
        line = traceback.extract_stack(limit=3)[0].line or ""
        if line.startswith("assert ") and not line.startswith("assert not "):
            print(report, file=sys.stderr)
    return verdict == "pass"


@dataclass(frozen=True, repr=False)
class Report(display.Shown):
    """The `verdict` is "pass", "fail", "kink" or "inconclusive". Only a pass is truthy."""

    verdict: str
    rows: Sequence[Row] = ()
    cause: str = ""  # what the rows and the fault do not tell
    fault: Fault | None = None
    root: Value | None = None  # the graph that was checked
    notes: Sequence[str] = ()  # how it was checked, where that was unusual
    arrays: Mapping[str, ArrayFinding] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return is_pass(self, self.verdict)

    @property
    def culprit(self) -> str | None:
        """On a failure, the name of the first operation whose rule is wrong, if one is."""
        return self.fault.op.name if self.fault else None

    @property
    def slips(self) -> dict[str, str]:
        """For each array whose gradient is wrong, the kind of mistake."""
        return {name: found.slip for name, found in self.arrays.items() if found.slip}

    @property
    def reason(self) -> str:
        """The verdict explained in a sentence or two."""
        return wording.reason(self)

    def table(self) -> Any:
        """A row per variable, in a form that `pandas.DataFrame` accepts."""
        return wording.table(self.rows)

    def as_dict(self) -> dict[str, Any]:
        """The report as data for JSON. A number that is not finite becomes None."""
        rows = [
            {
                k: None if isinstance(x, float) and not math.isfinite(x) else x
                for k, x in row.items()
            }
            for row in self.table()
        ]
        return {
            "verdict": self.verdict,
            "culprit": self.culprit,
            "slips": self.slips,
            "reason": self.reason,
            "rows": rows,
        }

    def plot(self, *names: str, ax: Any = None) -> Any:
        """Error against step size, for the named rows or the most telling. Returns the figure."""
        from . import error_by_step

        return error_by_step.plot(self, names, ax)

    def draw(self, **options: Any) -> Any:
        """The graph that was checked, with the culprit highlighted. Options go to `draw`."""
        return wording.draw(self, **options)

    def __repr__(self) -> str:
        return wording.text(self)

    def _repr_html_(self) -> str:
        return wording.html(self)
