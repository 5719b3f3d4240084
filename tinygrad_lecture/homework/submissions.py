"""What a class hands in: answer files, a dictionary, or a table exported from a form."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..files import files_in, full_path, is_clutter
from .forms import is_table_file, read_form
from .ids import id_text
from .parsing import is_empty
from .problem import Exercise

MAX_FILE_BYTES = 1_000_000
NOT_MARKED = "was not marked"  # as a notice says of a file or a row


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
    if hasattr(answers, "columns") or is_table_file(answers):
        replies, notices = read_form(answers, roster, problem, id_column)
        return [Submission(r.student, r.answers, f"row {r.row}") for r in replies], notices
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


def _from_entry(student: Any, answers: Any) -> Submission:
    if not isinstance(answers, Mapping) and not is_empty(answers):
        raise TypeError(
            f'the answers of {student!r} are a dict such as {{"y": 0.5}}, not {answers!r:.60}'
        )
    return Submission(id_text(student), {} if is_empty(answers) else answers, repr(student))


def _from_files(paths: Iterable[Any]) -> tuple[list[Submission], list[str]]:
    submissions, notices = [], []
    for path in map(full_path, paths):
        if not path.exists():
            raise FileNotFoundError(f"there is no file or folder {str(path)!r}")
        for file, name in _files(path):
            try:
                submissions.append(_from_file(file, name))
            except (OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
                notices.append(f"{name} {NOT_MARKED}: {error}")
    if not submissions:
        raise ValueError("\n".join(["there is no answer file to mark", *notices[:3]]))
    return sorted(submissions, key=lambda submission: submission.saved), notices


def _files(path: Path) -> Iterator[tuple[Path | zipfile.Path, str]]:
    """Each file with its name in reports. A course site's download is a folder or a .zip file."""
    if path.is_dir():
        for file in files_in(path):
            yield file, file.relative_to(path).as_posix()
    elif path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            root = zipfile.Path(archive)
            for name in sorted(archive.namelist()):
                if not name.endswith("/") and not any(map(is_clutter, name.split("/"))):
                    yield root / name, name
    else:
        yield path, str(path)


def _from_file(file: Path | zipfile.Path, name: str) -> Submission:
    if is_table_file(name):
        raise ValueError("give a form's export on its own, as a .csv file or a frame")
    if name.lower().endswith(".zip"):
        raise ValueError("unzip it first")
    with file.open("rb") as stream:
        saved_bytes = stream.read(MAX_FILE_BYTES + 1)
    if len(saved_bytes) > MAX_FILE_BYTES:
        raise ValueError("it is too large to be an answer file")
    try:
        content = json.loads(saved_bytes)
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
