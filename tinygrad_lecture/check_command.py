"""`tinygrad-lecture check`: marking one engine, or a folder of them."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .files import full_path, write_atomically

if TYPE_CHECKING:
    from .check.student.processes import EngineFiles
    from .check.student.report import EngineReport

SUMMARY = (
    "mark micrograd-style classes. This runs the code in that file or folder, and is no sandbox. "
    "The exit status is 0 if all pass, 1 if any does not and 2 for an error"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's arguments."""
    add = parser.add_argument
    add("paths", metavar="PATH[:CLASS]", nargs="+", help="a submission, or a folder of them")
    words: dict[str, Any] = {"action": "append", "default": []}
    add("--require", metavar="OPS", help="operations that must be there: power,tanh", **words)
    add("--names", metavar="PART=NAME", help="names that are not found: backward=go", **words)
    add("--out", dest="grades", metavar="FILE", help="write the grades to a .csv or .json file")
    add("--json", action="store_true", help="print JSON")
    add("--gradescope", action="store_true", help="Gradescope's JSON, for one file or folder")
    add("--timeout", metavar="S", type=_positive(float), default=20, help="seconds each (20)")
    add("--memory", metavar="MB", type=_positive(float), default=1024, help="for each (1024)")
    add("--jobs", metavar="N", type=_positive(int), help="how many at once (one per core)")


def run(options: argparse.Namespace) -> int:
    """Mark, then write and print. Whatever is wrong with the arguments is said before marking."""
    from tqdm import tqdm

    from .check.student import grades as engine_grades
    from .check.student.examiner import required_by
    from .check.student.processes import Conditions, check_each

    out = _grades_file(options.grades) if options.grades else None
    gradescope = options.gradescope or bool(out and out.name == "results.json")
    submissions, alone = _submissions(options.paths, out, gradescope)
    if gradescope and (not alone or (out and out.suffix.lower() == ".csv")):
        raise ValueError("Gradescope's results.json is for one submission: a file or a folder")
    names = _names(",".join(options.names))
    conditions = Conditions(required_by(options.require), names, options.timeout, options.memory)

    finished = check_each(list(submissions.values()), conditions, options.jobs or _cores())
    by_position = dict(tqdm(finished, "Marking", len(submissions), False, unit="engine", delay=2))
    reports = {name: by_position[k] for k, name in enumerate(submissions)}
    first = by_position[0]
    if alone and first.verdict == "error" and not (out or gradescope):
        raise ValueError(first.notes[0])

    saved = _as_json(reports, alone, gradescope)
    if out:
        is_csv = out.suffix.lower() == ".csv"
        write_atomically(out, engine_grades.sheet(reports).csv() if is_csv else saved)
    if options.json or (gradescope and not out):
        print(saved)
    else:
        print(first if alone else engine_grades.text(reports))
        print(f"\nSaved {out}\n" if out else "", end="")
    return 0 if all(reports.values()) else 1


def _submissions(
    words: list[str], out: Path | None, whole: bool
) -> tuple[dict[str, EngineFiles], bool]:
    """The submissions by name, and whether just one was named. `whole` keeps a folder as one."""
    from .check.student.locating import submissions_in
    from .check.student.processes import EngineFiles

    found, alone = {}, len(words) == 1
    for word in map(str.lstrip, words):
        file, _, wanted = word.rpartition(":")
        if not file or not wanted.isidentifier():  # no class given, or only a drive letter's colon
            file, wanted = word, ""
        path = full_path(file)
        # Windows shells leave *.py to the program.
        paths = [path] if path.exists() else sorted(path.parent.glob(path.name or "?"))
        if not paths:
            raise ValueError(f"there is no file {file}")
        entries = submissions_in(path) if path.is_dir() and not whole else paths
        alone = alone and entries == [path]
        for entry in entries:
            if not out or entry.resolve() != out.resolve():
                found[entry.name if len(words) == 1 else str(entry)] = EngineFiles(entry, wanted)
    if not found:
        raise ValueError(f"there is no submission in {words[0]}")
    return found, alone


def _as_json(reports: dict[str, EngineReport], alone: bool, gradescope: bool) -> str:
    from .check.student import grades as engine_grades

    first = next(iter(reports.values()))
    if alone:
        return json.dumps(
            engine_grades.gradescope(first) if gradescope else first.as_dict(), indent=2
        )
    return json.dumps([{"submission": k} | r.as_dict() for k, r in reports.items()], indent=2)


def _grades_file(word: str) -> Path:
    path = full_path(word.lstrip())
    if path.suffix.lower() not in (".csv", ".json"):
        raise ValueError(f"--out must end in .csv or .json, which {path.name} does not")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent} for {path.name}")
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
