"""What a class hands in: answer files, a dictionary, or a table exported from a form."""

from __future__ import annotations

import csv
import io
import json
import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..files import full_path
from .ids import id_key, id_text
from .parsing import is_empty
from .problem import Exercise

MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class Submission:
    """One student's answers, as they came."""

    student: str
    answers: Mapping[Any, Any]
    source: str  # the file or row, for the lecturer to find it by
    problem: str = ""  # in a file, the fingerprint of the sheet that saved it
    saved: str = ""


def read_submissions(
    answers: Any, roster: Container[str], problem: Exercise, id_column: str | None
) -> tuple[list[Submission], list[str]]:
    """The submissions, oldest first, and a notice of each thing that could not be used."""
    if hasattr(answers, "columns"):
        columns = _titled([(str(title), list(answers[title])) for title in answers.columns])
        return _from_table(columns, getattr(answers, "index", None), roster, problem, id_column)
    if is_csv(answers):
        return _from_table(read_columns(answers), None, roster, problem, id_column)
    if isinstance(answers, Mapping):
        return [_from_entry(*entry) for entry in answers.items()], []
    paths = [answers] if isinstance(answers, (str, os.PathLike)) else answers
    if isinstance(paths, Iterable):
        paths = list(paths)
        if all(isinstance(path, (str, os.PathLike)) for path in paths):
            return _from_files(paths)
    raise TypeError(
        "give a folder or a list of answer files, a dict of answers by student, a .csv file or a "
        f"frame, not {answers!r:.60}"
    )


def is_csv(source: Any) -> bool:
    """Whether it is the path of a table saved as text."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in (".csv", ".tsv")


def read_columns(path: Any) -> dict[str, list[str]]:
    """A .csv file's cells under their titles. They stay text, so an id keeps its zeros."""
    try:
        text = full_path(path).read_text("utf-8-sig").lstrip("\n")
        separator = max(",;\t", key=text.partition("\n")[0].count)
        rows = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
        titles, *body = [row for row in rows if "".join(row).strip()] or [[]]
    except (UnicodeDecodeError, csv.Error) as error:
        raise ValueError(f'save {path} again as "CSV UTF-8": {error}') from None
    for number, row in enumerate(body, start=1):
        if len(row) != len(titles):
            raise ValueError(f"row {number} of {path} has {len(row)} cells, not {len(titles)}")
    titles = [title.strip() or f"column {k}" for k, title in enumerate(titles, start=1)]
    return _titled([(title, [row[k] for row in body]) for k, title in enumerate(titles)])


def _titled(columns: list[tuple[str, list[Any]]]) -> dict[str, list[Any]]:
    titles = [title for title, _ in columns]
    if len(set(titles)) < len(titles):
        raise ValueError(f"two columns are called {max(titles, key=titles.count)!r}")
    return dict(columns)


def _from_entry(student: Any, answers: Any) -> Submission:
    if not isinstance(answers, Mapping) and not is_empty(answers):
        raise TypeError(
            f'the answers of {student!r} are a dict such as {{"y": 0.5}}, not {answers!r:.60}'
        )
    return Submission(id_text(student), {} if is_empty(answers) else answers, repr(student))


def _from_files(paths: Iterable[Any]) -> tuple[list[Submission], list[str]]:
    submissions, notices = [], []
    for file, name in _files(paths):
        try:
            submissions.append(_from_file(file, name))
        except (OSError, ValueError) as error:
            notices.append(f"{name} was not marked: {error}")
    if not submissions:
        raise ValueError("\n".join(["there is no answer file to mark", *notices[:3]]))
    return sorted(submissions, key=lambda submission: submission.saved), notices


def _files(paths: Iterable[Any]) -> Iterator[tuple[Path, str]]:
    """Each file with its name in reports. A course site's download has a folder per student."""
    for path in map(full_path, paths):
        if not path.exists():
            raise FileNotFoundError(f"there is no file or folder {str(path)!r}")
        if not path.is_dir():
            yield path, str(path)
        for file in sorted(path.rglob("*")):
            name = file.relative_to(path)
            if file.is_file() and not any(part.startswith(".") for part in name.parts):
                yield file, name.as_posix()


def _from_file(file: Path, name: str) -> Submission:
    if file.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise ValueError("give a form's export on its own, as a .csv file or a frame")
    if file.suffix.lower() == ".zip":
        raise ValueError("unzip it first")
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError("it is too large to be an answer file")
    try:
        content = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or not isinstance(content.get("answers"), dict):
        raise ValueError('it is not the file that a sheet\'s "Save my answers" button writes')
    if str(content.get("format", 1)) != "1":
        raise ValueError(
            f"its format is {content['format']!r:.20}, and this release reads format 1"
        )
    student, problem, saved = (id_text(content.get(key)) for key in ("student", "problem", "saved"))
    return Submission(student, content["answers"], name, problem, saved)


def _from_table(
    columns: Mapping[str, list[Any]],
    index: Any,
    roster: Container[str],
    problem: Exercise,
    id_column: str | None,
) -> tuple[list[Submission], list[str]]:
    titles = list(columns)
    asked = _question_columns([title for title in titles if title != id_column], problem)
    if not asked:
        raise ValueError(
            f"no column is named after a question. The columns are {', '.join(titles):.200}, and "
            f"the questions are {', '.join(problem.answers())}"
        )
    others = {title: cells for title, cells in columns.items() if title not in asked.values()}
    if index is not None and (index.name or list(index) != list(range(len(index)))):
        counts_rows = not index.name and index.dtype.kind == "i" and _matching(others, roster)
        if not counts_rows:  # as the index of a sorted or filtered frame does
            others[str(index.name or "index")] = list(index)
    ids = others[_id_column(others, roster, id_column)]

    submissions = []
    for row, student in enumerate(ids):
        answers = {name: columns[title][row] for name, title in asked.items()}
        if not all(map(is_empty, [student, *answers.values()])):
            submissions.append(Submission(id_text(student), answers, f"row {row + 1}"))
    missing = ", ".join(name for name in problem.answers() if name not in asked)
    unused = [title for title in others if others[title] is not ids]
    notice = f"No column is called {missing}, so nobody scores for that."
    notice += f" The columns not used are {', '.join(map(repr, unused))}." * bool(unused)
    return submissions, [notice] * bool(missing)


def _question_columns(titles: list[str], problem: Exercise) -> dict[str, str]:
    """Each question's column: the one called that, or else the one that mentions it alone."""
    called: dict[str, list[str]] = {}
    mentioned: dict[str, list[str]] = {}
    for title in titles:
        words = re.findall(r"(?i)(?:new (?=[Wb])|∂\w+/∂)?[\w⁽⁾]+", title)
        names = set(map(problem.question_called, words)) - {None}
        if name := problem.question_called(title):
            called.setdefault(name, []).append(title)
        elif len(names) == 1:
            mentioned.setdefault(str(*names), []).append(title)
    for name, found in (mentioned | called).items():
        if len(found) > 1:
            raise ValueError(f"{name} could be the column {found[0]!r} or {found[1]!r}: drop one")
    return {name: found[0] for name, found in (mentioned | called).items()}


def _matching(columns: Mapping[str, list[Any]], roster: Container[str]) -> list[str]:
    """The columns that hold most of the roster's ids, best first."""
    found = {
        title: len({key for key in map(id_key, cells) if key in roster})
        for title, cells in columns.items()
    }
    most = max(found.values(), default=0)
    return sorted((t for t in found if 2 * found[t] > most), key=lambda title: -found[title])


def _id_column(columns: Mapping[str, list[Any]], roster: Container[str], given: str | None) -> str:
    listed = ", ".join(map(repr, columns)) or "none"
    if given is not None:
        if given not in columns:
            raise ValueError(f"id_column is one of {listed}, not {given!r}")
        return given
    if not (matching := _matching(columns, roster)):
        raise ValueError(f"no column holds the students' ids. Besides answers there are {listed}")
    best, *rivals = matching
    for rival in rivals:
        if list(map(id_key, columns[rival])) != list(map(id_key, columns[best])):
            raise ValueError(f"the ids could be in {best!r} or {rival!r}: say which, as id_column=")
    return best
