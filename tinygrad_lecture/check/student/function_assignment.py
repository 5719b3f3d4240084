"""The assignment of writing functions, which are marked by the lecturer's own checks."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any

from .checks_file import ChecksFile, Result, needed_by, run_check
from .containment import silenced
from .grades import UNKNOWN, Marks
from .locating import Version, locate_functions
from .processes import Stopped, Task

_PACKAGE = __name__.partition(".")[0]
# A check imports these only as it runs, which would take longer than the check itself.
_IMPORTED_LATE = ("numpy.random", "numpy.testing", "hypothesis.extra.numpy")
_UNEXPLAINED = {"pass": [], "fail": [UNKNOWN], "missing": ["missing"]}  # if no mistake is named


class FunctionAssignment:
    """An `Assignment` with a point for each check. A fault in the checks is a ValueError."""

    def __init__(self, path: Path) -> None:
        self.path, before = path.resolve(), set(sys.modules)
        with silenced():
            self.needs = {k: needed_by(check) for k, check in ChecksFile(self.path).checks.items()}
        imported = sorted(sys.modules.keys() - before - {"_checks"})
        libraries = [name for name in imported if "." not in name or name.startswith(_PACKAGE)]
        self.modules: Sequence[str] = [__name__, *_IMPORTED_LATE, *libraries]
        self.names = list(dict.fromkeys(name for each in self.needs.values() for name in each))
        self.defined: set[str] = set()  # by any submission so far
        self.crashes = {check: Counter[str]() for check in self.needs}

    def versions(self, folder: Path, wanted: str, chosen: Collection[Path]) -> list[Version]:
        versions = locate_functions(folder, self.names, chosen)
        self.defined.update(versions[0])
        return versions

    def tasks(self, folder: Path, version: Version) -> list[Task]:
        # A process for each check, so that one endless function costs only its own points.
        return [partial(run_check, self.path, check, folder, version) for check in self.needs]

    def marks(self, results: Sequence[Any]) -> Marks:
        found = dict(zip(self.needs, map(_result, results), strict=True))
        for check, result in found.items():
            if result.is_lecturers:
                raise _fault(result.crash)
            if result.crash and "NoneType" not in result.crash:  # which is a blank left unfilled
                self.crashes[check][result.crash] += 1
        wrong = [check for check, result in found.items() if result.verdict != "pass"]
        if wrong:
            return self._marks("fail", f"It does not pass {', '.join(wrong)}.", found)
        return self._marks("pass", "It passes every check.", found)

    def unmarked(self, cause: str, verdict: str = "error") -> Marks:
        return self._marks(verdict, f"Not marked: {cause}.", {})

    def review(self, marks: Sequence[Marks]) -> None:
        """Blame the checks for what goes wrong in the same way for a whole class."""
        if len(marks) < 2:
            return
        for check, needed in self.needs.items():
            if absent := [name for name in needed if name not in self.defined]:
                raise _fault(
                    f"{check} in {self.path.name} takes {absent[0]}, which no submission defines. "
                    "Correct that name or, if this is not a check, start its own name with _"
                )
            verdicts = Counter(each.columns.get(check) for each in marks)
            for crash, count in self.crashes[check].most_common(1):
                if not verdicts["pass"] and count > max(1, verdicts["fail"] / 2):
                    raise _fault(f"nobody passes {check}, and for most submissions {crash}")

    def _marks(self, verdict: str, summary: str, found: dict[str, Result]) -> Marks:
        reports = [
            f"{check}: {result.verdict}\n{indent(result.message, '    ')}".rstrip()
            for check, result in found.items()
        ]
        checks = {
            check: {"verdict": result.verdict, "slips": result.slips, "message": result.message}
            for check, result in found.items()
        }
        slips = [
            (check, slip)
            for check, result in found.items()
            for slip in result.slips or _UNEXPLAINED[result.verdict]
        ]
        return Marks(
            verdict=verdict,
            summary=summary,
            feedback="\n\n".join([f"{verdict.upper()}. {summary}", *reports]),
            points={k: k in found and found[k].verdict == "pass" for k in self.needs},
            comments={check: result.message for check, result in found.items()},
            columns={check: result.verdict for check, result in found.items()},
            slips=slips,
            details={"summary": summary, "checks": checks},
        )


def _result(result: Any) -> Result:
    if isinstance(result, Stopped):
        message = f"The check did not finish: {result.cause}."
        return Result("fail", message, ["did not finish"], crash=result.cause)
    return Result(**result)


def _fault(cause: str) -> ValueError:
    return ValueError(f"nothing was marked, because of a fault in the checks: {cause}")
