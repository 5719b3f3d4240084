"""Tables that a course site or a form exports: the list of a class, and the class's answers."""

import html
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..files import full_path, is_clutter
from ..typed_tables import Row, read_rows
from .ids import id_key, id_text
from .parsing import is_empty
from .problem import Exercise

# Rows of Canvas's gradebook that stand for no student, by their first cell.
_NOT_STUDENTS = ("Points Possible", "Manual Posting", "Muted", "Student, Test", "Test Student")
# A quiz numbers its columns: "Response 1" in Moodle, "Answer 1" in Blackboard, and
# "Question 1.1 Response" in Gradescope. The first two can have the text in "Question 1".
_NUMBERED = re.compile(r"(?:response|answer) (\d+)|question ([\d.]+) response", re.IGNORECASE)
# The columns that can put attempts in order, best first. Canvas lists the newest attempt first.
_ORDER = ("attempt", "submitted", "completion time", "timestamp")
_COUNT_OR_TIME = r"\d+|\d{4}-\d\d-\d\d[ T][\d:.+]+( UTC|Z)?"


class Column(NamedTuple):
    """A column of a table. Titles can repeat: Canvas has "1.0" after every question."""

    title: str
    cells: list[Any]


class Reply(NamedTuple):
    """One row of a form, counted from 1 below the titles."""

    row: int
    student: str
    answers: dict[str, Any]


def is_table_file(source: Any) -> bool:
    """Whether it is the path of a table. A workbook counts, so as to be told how to save it."""
    suffixes = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
    return isinstance(source, str | os.PathLike) and _unzipped(source).suffix.lower() in suffixes


def read_roster(path: str | os.PathLike[str], id_column: str | None) -> list[str]:
    """The ids in a file's column `id_column`. A row with no id is left out, with a warning."""
    columns = _from_file(path, lambda row: _plain(id_column) in map(_plain, row))
    ids = _titled(columns, id_column).cells
    names = [next(filter(None, row)) for row in zip(*(c.cells for c in columns), strict=True)]
    listed = [pair for pair in zip(ids, names, strict=True) if pair[1] not in _NOT_STUDENTS]
    if left_out := [name for student, name in listed if not student]:
        message = f"These rows of {path} have no {id_column}, and get no problem: {left_out!r:.500}"
        warnings.warn(message, stacklevel=4)
    return [student for student, _ in listed if student]


def read_form(
    table: Any, roster: Container[str], problem: Exercise, id_column: str | None
) -> tuple[list[Reply], list[str]]:
    """The replies in a file or a frame, oldest first, and notices for the lecturer."""

    def holds_titles(row: Row) -> bool:
        asks = any(_NUMBERED.fullmatch(cell) or _question_in(cell, problem) for cell in row)
        return asks and sum(map(bool, row)) > 1

    if is_table_file(table):
        columns = _from_file(table, holds_titles)
    else:
        columns = _from_frame(table, roster)
    ids = None if id_column is None else _titled(columns, id_column)
    others = [column for column in columns if column is not ids]
    notices: list[str] = []
    asked = _by_title(others, problem)
    numbered = [column for column in others if _NUMBERED.fullmatch(column.title)]
    if numbered and not asked:
        asked, notices = _by_number(numbered, others, problem)
    if not asked:
        raise ValueError(
            f"no column is named after a question. The columns are {_titles(columns)}, and the "
            f"questions are {', '.join(problem.answers())}"
        )
    used = {column.title for column in [*numbered, *asked.values()]}
    others = [column for column in others if column.title not in used]
    ids = ids or _id_column(others, roster)

    replies = []
    for row in _oldest_first(others) or range(len(ids.cells)):
        answers = {name: column.cells[row] for name, column in asked.items()}
        if not all(map(is_empty, [ids.cells[row], *answers.values()])):
            replies.append(Reply(row + 1, _as_listed(ids.cells[row], roster), answers))
    if missing := ", ".join(name for name in problem.answers() if name not in asked):
        unused = _titles(column for column in others if column.title != ids.title)
        notices.append(
            f"No column is called {missing}, so nobody scores for that. Columns not used: {unused}."
        )
    return replies, notices


def _unzipped(path: str | os.PathLike[str]) -> Path | zipfile.Path:
    """The file or, if it is a zip of one file, as Google Forms gives, that one."""
    file = full_path(path)
    if file.suffix.lower() == ".zip" and zipfile.is_zipfile(file):
        inside = [entry for entry in zipfile.Path(file).iterdir() if not is_clutter(entry.name)]
        if len(inside) == 1:
            return inside[0]
    return file


def _from_file(path: Any, holds_titles: Callable[[Row], bool]) -> list[Column]:
    try:
        rows = read_rows(_unzipped(path).read_text(encoding="utf-8-sig"), holds_titles)
    except UnicodeDecodeError:
        raise ValueError(
            f"{path} is not UTF-8 text. Open it in a spreadsheet, choose Save As, and save it as "
            '"CSV UTF-8"'
        ) from None
    except ValueError as error:
        raise ValueError(f"in {path}, {error}") from None
    return [Column(title, cells) for title, *cells in zip(*rows.values(), strict=True)]


def _from_frame(frame: Any, roster: Container[str]) -> list[Column]:
    """A pandas or polars frame's columns, and its index if that may hold the ids."""
    if not hasattr(frame, "index"):
        return [Column(title.strip(), list(frame[title])) for title in frame.columns]
    columns = [Column(str(title).strip(), list(cells)) for title, cells in frame.items()]
    index = Column(str(frame.index.name or "index"), list(frame.index))
    if not frame.index.name and frame.index.dtype.kind == "i":
        in_order = index.cells == list(range(len(frame)))
        if in_order or _matching(columns, roster):  # it counts rows, perhaps sorted or filtered
            return columns
    return [*columns, index]


def _plain(title: str | None) -> str:
    return " ".join(str(title).casefold().split())


def _titles(columns: Iterable[Column]) -> str:
    return f"{', '.join(repr(column.title) for column in columns) or 'none':.500}"


def _titled(columns: list[Column], title: str | None) -> Column:
    """The column of ids that the lecturer named, in any case."""
    found = [column for column in columns if column.title == title]
    found = found or [column for column in columns if _plain(column.title) == _plain(title)]
    if len(found) > 1:
        raise ValueError(f"two columns are called {title!r}: rename one")
    if not found:
        raise ValueError(f"say which column has the ids: id_column= one of {_titles(columns)}")
    return found[0]


def _question_in(text: str, problem: Exercise) -> str | None:
    """The question that a text is the name of, or else the only one that it mentions."""
    words = re.findall(r"(?i)(?:new (?=[Wb])|∂\w+/∂)?[\w⁽⁾]+", text)
    names = set(map(problem.question_called, words)) - {None}
    return problem.question_called(text) or (names.pop() if len(names) == 1 else None)


def _by_title(columns: list[Column], problem: Exercise) -> dict[str, Column]:
    """Each question's column, where the titles name the questions."""
    found: dict[str, list[Column]] = {}
    for column in columns:
        if name := _question_in(column.title, problem):
            found.setdefault(name, []).append(column)
    asked = {}
    for name, candidates in found.items():
        called = [column for column in candidates if problem.question_called(column.title)]
        best, *rivals = sorted(called or candidates, key=lambda column: len(column.title))
        # A form makes more columns from a question's title: "Points - a2", or "a2 [Score]".
        for rival in rivals:
            if best.title not in rival.title or best.title == rival.title:
                raise ValueError(
                    f"{name} could be the column {best.title!r} or {rival.title!r}: drop one"
                )
        asked[name] = best
    return asked


def _by_number(
    numbered: list[Column], columns: list[Column], problem: Exercise
) -> tuple[dict[str, Column], list[str]]:
    """Each question's column, where the titles only number them, and a notice of any doubt."""
    names = list(problem.answers())
    numbered = [Column(title, list(map(_without_html, cells))) for title, cells in numbered]
    by_title = {_plain(column.title): column.cells for column in columns}
    texts = [by_title.get(f"question {column.title.split()[1]}", []) for column in numbered]
    if not all(texts):
        if len(numbered) != len(names):
            raise ValueError(
                f"the table numbers {len(numbered)} answers, and the sheet has {len(names)} "
                "questions. Export it with the questions' text, or give each column its "
                f"question's name: {', '.join(names)}"
            )
        order = f"The numbered answers were taken in the sheet's order: {', '.join(names)}."
        return dict(zip(names, numbered, strict=True)), [order]

    # A quiz can shuffle its questions, so each answer goes by the text beside it.
    name_in = cache(lambda text: _question_in(_without_html(str(text)), problem))
    asked: dict[str, Column] = {}
    for row in range(len(texts[0])):
        named = [name_in(text[row]) for text in texts]
        for name, column in zip(named, numbered, strict=True):
            if not name:
                continue
            if named.count(name) > 1:
                raise ValueError(f"two questions of row {row + 1} ask for {name}: drop one")
            if name not in asked:
                asked[name] = Column(column.title, [None] * len(column.cells))
            asked[name].cells[row] = column.cells[row]
    return asked, []


def _without_html(cell: Any) -> Any:
    """Blackboard writes <p>0.5</p> for an answer, and <Unanswered> for none."""
    if not isinstance(cell, str):
        return cell
    return html.unescape(re.sub(r"<[/\w][^<>]*>", "\n", cell)).strip()


def _oldest_first(columns: list[Column]) -> Sequence[int]:
    """The rows by their attempt's number, or by a time such as 2027-01-31 14:05. Else none."""
    by_title = {_plain(column.title): column.cells for column in columns}
    for title in _ORDER:
        cells = [id_text(cell) for cell in by_title.get(title, [])]
        if any(cells) and all(re.fullmatch(_COUNT_OR_TIME, cell) for cell in cells if cell):
            numbers = [list(map(int, re.findall(r"\d+", cell))) for cell in cells]
            return sorted(range(len(cells)), key=numbers.__getitem__)
    return []


def _matching(columns: list[Column], roster: Container[str]) -> list[Column]:
    """The columns that hold most of the roster's ids, best first."""
    found = [(sum(key in roster for key in set(map(id_key, c.cells))), c) for c in columns]
    found.sort(key=lambda pair: -pair[0])
    return [column for count, column in found if 2 * count > found[0][0]]


def _as_listed(cell: Any, roster: Container[str]) -> str:
    """An id. A form often collects ab123@example.edu where the roster has ab123."""
    text = id_text(cell)
    name = text.partition("@")[0]
    return name if id_key(text) not in roster and id_key(name) in roster else text


def _id_column(columns: list[Column], roster: Container[str]) -> Column:
    """The column that holds the ids themselves or, failing that, addresses made from them."""
    shortened = (Column(c.title, [_as_listed(cell, roster) for cell in c.cells]) for c in columns)
    if not (matching := _matching(columns, roster) or _matching(list(shortened), roster)):
        raise ValueError(
            f"no column holds the students' ids. Besides answers there are {_titles(columns)}"
        )
    best, *rivals = matching
    for rival in rivals:
        if list(map(id_key, rival.cells)) != list(map(id_key, best.cells)):
            raise ValueError(
                f"the ids could be in {best.title!r} or {rival.title!r}: say which, as id_column="
            )
    return best
