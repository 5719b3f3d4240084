"""The assignment of writing an engine, which is marked as `check_engine` marks it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from .examiner import examine
from .grades import Marks
from .loading import load_engine
from .locating import Version, locate
from .processes import Save, Stopped, Task
from .report import EngineReport

_MOST_NOTES = 3


@dataclass
class EngineAssignment:
    """An `Assignment`: the operations that are required, and names for parts that are not found."""

    required: Sequence[str]
    names: Mapping[str, str]
    modules: Sequence[str] = (__name__,)

    def versions(self, folder: Path, wanted: str, chosen: Collection[Path]) -> list[Version]:
        return [{name: file} for file, name in locate(folder, wanted, chosen)]

    def tasks(self, folder: Path, version: Version) -> list[Task]:
        return [partial(self._examine, folder, file, name) for name, file in version.items()]

    def marks(self, results: Sequence[Any]) -> Marks:
        (result,) = results
        return self.unmarked(result.cause) if isinstance(result, Stopped) else Marks(**result)

    def unmarked(self, cause: str, verdict: str = "error") -> Marks:
        report = EngineReport("", "error", {}, [], [f"Not marked: {cause}."], 0, self.required)
        feedback = f"{verdict.upper()}. {report.notes[0]}"
        return replace(_marks(report), verdict=verdict, feedback=feedback)

    def review(self, marks: Sequence[Marks]) -> None:
        """The tests of an engine are our own, so there is no lecturer's file to doubt."""

    def _examine(self, folder: Path, file: Path, name: str, save: Save) -> None:
        found, problems = load_engine(folder, file, name, self.names.values())

        def keep(report: EngineReport) -> None:
            notes = [f"Skipped, because {problem}." for problem in problems[:_MOST_NOTES]]
            if folder.is_dir():
                notes.append(f"This is the {name} in {file.relative_to(folder).as_posix()}.")
            save(asdict(_marks(replace(report, notes=[*report.notes, *notes]))))

        # The marks are saved before the hard inputs are tried, which can only add notes.
        keep(examine(found[name], self.required, self.names, found, marked=keep))


def _marks(report: EngineReport) -> Marks:
    comments = {name: outcome.note for name, outcome in report.operations.items()}
    comments |= {f.operation: f"{f.slip}. {f.advice}\n\n{f.code}" for f in report.failures}
    return Marks(
        verdict=report.verdict,
        summary=report.summary,
        feedback=str(report),
        points=report.points,
        comments=comments | {"overall": report.summary},
        columns={name: outcome.verdict for name, outcome in report.operations.items()},
        slips=[(failure.operation, failure.slip) for failure in report.failures],
        details=report.as_dict(),
    )
