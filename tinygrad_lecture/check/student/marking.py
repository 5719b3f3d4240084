"""Marking a class: every version of each submission is marked, and the versions must agree."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ...files import files_in
from .containment import silenced
from .downloads import Submission
from .grades import AMBIGUOUS, Marks
from .locating import Version
from .processes import Limits, Task, run_each

_MOST_VERSIONS = 10


class Assignment(Protocol):
    """What is asked of the students: an engine, or the functions that a file of checks names."""

    modules: Sequence[str]  # which every task imports

    def versions(self, folder: Path, wanted: str, chosen: Collection[Path]) -> list[Version]:
        """Where the work is. If it is nowhere, that is a ValueError."""

    def tasks(self, folder: Path, version: Version) -> list[Task]:
        """What to run, each in a process of its own."""

    def marks(self, results: Sequence[Any]) -> Marks:
        """What those tasks' results earn."""

    def unmarked(self, cause: str, verdict: str = "error") -> Marks:
        """No points, and the reason."""

    def review(self, marks: Sequence[Marks]) -> None:
        """Raise ValueError if the whole class's marks show a fault in the assignment itself."""


class _Plan(NamedTuple):
    """The tasks for each version, under the names of its files, or why there are none."""

    versions: dict[str, list[Task]]
    refusal: Marks | None = None


def mark_each(
    submissions: Sequence[Submission],
    assignment: Assignment,
    files: Sequence[str],
    limits: Limits,
    scratch: Path,
) -> Iterator[Marks]:
    """Each submission's marks, in order. `files` has patterns for the files to prefer."""
    with silenced():  # Python warns of some things as it parses
        plans = [
            _plan(submission, assignment, files, scratch / "files" / str(k))
            for k, submission in enumerate(submissions)
        ]
    tasks = [task for plan in plans for version in plan.versions.values() for task in version]
    # If reading a notebook took IPython here, it will in the tasks too.
    modules = [*assignment.modules, *sys.modules.keys() & {"IPython.core.inputtransformer2"}]
    with closing(run_each(tasks, limits, modules, scratch / "tasks")) as results:
        for plan in plans:
            marked = {
                name: assignment.marks(list(islice(results, len(version))))
                for name, version in plan.versions.items()
            }
            yield plan.refusal or _agreed(marked, assignment)


def _plan(
    submission: Submission, assignment: Assignment, files: Sequence[str], scratch: Path
) -> _Plan:
    try:
        folder = submission.gathered(scratch)
        owners = [submission.name, *(student.id for student in submission.students)]
        chosen = {
            path
            for path in files_in(folder)
            for pattern in files
            if any(Path(owner, path.relative_to(folder)).match(pattern) for owner in owners)
        }
        versions = assignment.versions(folder, submission.wanted, chosen)
    except (ValueError, OSError) as error:
        return _Plan({}, assignment.unmarked(str(error)))
    if len(versions) > _MOST_VERSIONS:
        cause = f"it holds {len(versions)} versions of the work"
        return _Plan({}, assignment.unmarked(cause, AMBIGUOUS))
    named = {}
    for version in versions:
        own = {path for k, path in version.items() if any(v.get(k) != path for v in versions)}
        name = " with ".join(sorted(path.relative_to(folder).as_posix() for path in own))
        named[name] = assignment.tasks(folder, version)
    return _Plan(named)


def _agreed(marked: dict[str, Marks], assignment: Assignment) -> Marks:
    first, *others = marked.values()
    if any(other.points != first.points for other in others):
        scores = ", ".join(f"{name} earns {marks.score}" for name, marks in marked.items())
        cause = f"its files disagree: {scores}. Hand in only one, or name one with --file"
        return assignment.unmarked(cause, AMBIGUOUS)
    if others:
        note = f"Note: {' and '.join(marked)} earn the same marks."
        return replace(first, feedback=f"{first.feedback}\n{note}")
    return first
