"""`tinygrad-lecture check`: marking one student's engine or functions, or those of a class."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from .files import check_unedited, full_path, write_unless_edited

if TYPE_CHECKING:
    from .check.student.downloads import Submission
    from .check.student.grades import Marks, Row
    from .check.student.marking import Assignment

SUMMARY = (
    "mark micrograd-style classes, or functions with --checks. This runs the code in that file or "
    "folder, and is no sandbox. The exit status is 0 if all pass, 1 if any does not and 2 for an "
    "error"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's arguments."""
    add = parser.add_argument
    add("paths", metavar="PATH[:CLASS]", nargs="+", help="a submission, or a folder or zip of them")
    words: dict[str, Any] = {"action": "append", "default": []}
    add("--require", metavar="OPS", help="operations that must be there: power,tanh", **words)
    add("--names", metavar="PART=NAME", help="names that are not found: backward=go", **words)
    add("--checks", metavar="FILE", help="your own checks, to run on each student's functions")
    add("--file", metavar="NAME", help="of several, the file to mark: hw.py, 1001/new.py", **words)
    add("--one", action="store_true", help="the folder or zip is one student's")
    add("--out", dest="grades", metavar="FILE", help="write the grades to a .csv or .json file")
    add("--json", action="store_true", help="print JSON")
    add("--gradescope", action="store_true", help="Gradescope's JSON, for one file or folder")
    add("--timeout", metavar="S", type=_positive(float), default=20, help="seconds each (20)")
    add("--memory", metavar="MB", type=_positive(float), default=1024, help="for each (1024)")
    add("--jobs", metavar="N", type=_positive(int), help="how many at once (one per core)")


def run(options: argparse.Namespace) -> int:
    """Mark, then write and print. Whatever is wrong with the arguments is said before marking."""
    from tqdm import tqdm

    from .check.student import grades
    from .check.student.marking import mark_each
    from .check.student.processes import Limits

    out = _grades_file(options.grades) if options.grades else None
    is_csv = bool(out and out.suffix.lower() == ".csv")
    gradescope = options.gradescope or bool(out and out.name == "results.json")
    checks = full_path(options.checks.lstrip()) if options.checks else None
    assignment = _assignment(options, checks)
    limits = Limits(options.timeout, options.memory, options.jobs or _cores())

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch, ours = Path(folder).resolve(), {path.resolve() for path in (out, checks) if path}
        submissions, alone = _submissions(options.paths, ours, options.one or gradescope, scratch)
        if gradescope and (is_csv or not alone):
            raise ValueError("Gradescope's results.json is for one submission: a file or a folder")
        marking = mark_each(submissions, assignment, options.file, limits, scratch)
        # disable=None shows the bar in a terminal, and keeps it out of a log.
        bar = tqdm(
            marking, "Marking", len(submissions), leave=False, unit="student", delay=2, disable=None
        )
        marks = list(bar)
    assignment.review(marks)
    first, rows = marks[0], _rows(submissions, marks)
    if alone and first.verdict == "error" and not (out or gradescope):
        raise ValueError(first.summary)

    data: object = [row.who | grades.as_dict(row.marks) for row in rows]
    if alone:
        data = grades.gradescope(first) if gradescope else grades.as_dict(first)
    as_json = json.dumps(data, indent=2)
    if out:
        write_unless_edited(out.parent, {out.name: grades.sheet(rows).csv() if is_csv else as_json})
    if options.json or (gradescope and not out):
        print(as_json)
    else:
        print(first.feedback if alone else grades.text(rows))
        if out:
            print(f"\nSaved {out}")
    return 0 if all(each.verdict == "pass" for each in marks) else 1


def _assignment(options: argparse.Namespace, checks: Path | None) -> Assignment:
    from .check.student.engine_assignment import EngineAssignment
    from .check.student.examiner import required_by
    from .check.student.function_assignment import FunctionAssignment

    if not checks:
        return EngineAssignment(required_by(options.require), _names(",".join(options.names)))
    if options.require or options.names:
        raise ValueError("--require and --names are for engines, so they do not go with --checks")
    if not checks.is_file():
        raise ValueError(f"there is no file {checks}")
    return FunctionAssignment(checks)


def _submissions(
    words: list[str], ours: set[Path], whole: bool, scratch: Path
) -> tuple[list[Submission], bool]:
    """The submissions, and whether just one was named. `whole` keeps a folder or zip as one."""
    from .check.student.archives import WHOLE_CLASS, is_archive, unpack
    from .check.student.downloads import entries_of, is_download, submissions_among

    wanted: dict[Path, str] = {}  # for each path, the class that was named with it
    for word in map(str.lstrip, words):
        file, _, name = word.rpartition(":")
        if not file or not name.isidentifier():  # no class given, or only a drive letter's colon
            file, name = word, ""
        path = full_path(file)
        # Windows shells leave *.py to the program.
        paths = [path] if path.exists() else sorted(path.parent.glob(path.name or "?"))
        if not paths:
            raise ValueError(f"there is no file {file}")
        wanted |= {path: name for path in paths if path.resolve() not in ours}

    entries: dict[Path, str] = {}
    for k, (path, name) in enumerate(wanted.items()):
        inner = [path]
        if path.is_dir() and not whole:
            inner = entries_of(path, ours)
        elif is_archive(path) and not whole:
            unzipped = entries_of(unpack(path, scratch / str(k) / path.stem, WHOLE_CLASS), (), True)
            # Of several zips, each is one student's, unless a course site made it.
            inner = unzipped if len(wanted) == 1 or is_download(unzipped) else inner
        entries |= dict.fromkeys(inner, name)
    submissions = submissions_among(list(entries))
    if not submissions:
        raise ValueError(f"there is no submission in {words[0]}")
    for submission in submissions:
        for file, path in submission.files.items():
            submission.wanted = entries[path]
            if len(words) > 1 and not (file or is_download([path])):
                submission.name = str(path)  # since two folders may each have an engine.py
    return submissions, len(wanted) == 1 and entries == wanted


def _rows(submissions: list[Submission], marks: list[Marks]) -> list[Row]:
    """A row for each student, so the members of a group each have one."""
    from .check.student.grades import Row

    has_ids = any(any(student) for each in submissions for student in each.students)
    rows = []
    for submission, earned in zip(submissions, marks, strict=True):
        for student in submission.students:
            identity = {"id": student.id, "student": student.name} if has_ids else {}
            rows.append(Row({"submission": submission.name} | identity, earned))
    return rows


def _grades_file(word: str) -> Path:
    path = full_path(word.lstrip())
    if path.suffix.lower() not in (".csv", ".json"):
        raise ValueError(f"--out must end in .csv or .json, which {path.name} does not")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent} for {path.name}")
    check_unedited(path)
    return path


def _names(text: str) -> dict[str, str]:
    from .check.student.dialect import parts_named

    pairs = [[side.strip(" .()") for side in pair.split("=")] for pair in text.split(",") if pair]
    if not all(len(pair) == 2 and pair[1].isidentifier() for pair in pairs):
        raise ValueError(f"--names takes pairs such as data=value,backward=go, not {text!r}")
    return parts_named(dict(pairs))


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(word: str) -> float:
        if not kind(word) > 0:
            raise argparse.ArgumentTypeError(f"it must be more than 0, not {word.strip()}")
        return kind(word)

    return number


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
