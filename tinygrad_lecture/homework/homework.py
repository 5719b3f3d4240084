"""A problem of their own for each student of a class."""

import hmac
import os
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from ..arguments import choice
from ..files import write_unless_edited
from ..nn.losses import Loss
from ..show.text.document import Document
from ..show.text.notation import GivenNotation
from ..show.text.numbers import counted
from .forms import is_table_file, read_roster
from .generator import ProblemKind
from .grades import Grades
from .handout import file_stem
from .ids import id_key, id_text
from .problem import TITLE, Exercise
from .submissions import read_submissions

MAX_STUDENTS = 10_000


class _Draws(random.Random):
    """Chooses by `random()`, the one method whose results Python promises to keep."""

    def choice(self, options: Any) -> Any:
        return options[int(self.random() * len(options))]


class Homework(Mapping[str, Exercise]):
    """Each student's Exercise, by id. The other arguments are those of `exercise`.

    `students` is their ids, or a .csv file that has them in the column `id_column`.
    A problem depends on the id, the `secret` and those arguments, and not on who else is listed.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        students: Iterable[Any] | os.PathLike[str],
        secret: str | int,
        *,
        activation: str = "relu",
        output: str = "linear",
        bias: bool = True,
        lr: float | None = None,
        loss: Loss | None = None,
        title: str = TITLE,
        id_column: str | None = None,
        notation: GivenNotation = "lecture",
    ) -> None:
        if not isinstance(secret, (str, int)) or not str(secret).strip():
            raise ValueError("secret is a phrase that only you know. Keep it: marking needs it")
        self.title, self.notation = title, notation
        self._kind = ProblemKind(sizes, activation, output, bias, lr, loss, tenths=True)
        self._secret = str(secret).strip().encode()
        self._ids = _roster(students, id_column)
        self._problems: dict[str, Exercise] = {}
        self[next(iter(self))]  # so that a bad argument is refused now

    def __getitem__(self, student: Any) -> Exercise:
        key = id_key(student)
        if key not in self._ids:
            raise KeyError(f"{student!r} is not among the students")
        if key not in self._problems:
            source = _Draws(hmac.digest(self._secret, key.encode(), "sha256"))
            problem = self._kind.make(source, f"{self.title}: {self._ids[key]}", self.notation)
            problem.student = self._ids[key]
            self._problems[key] = problem
        return self._problems[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids.values())

    def __len__(self) -> int:
        return len(self._ids)

    def save(self, folder: str | os.PathLike[str], format: str = "html") -> None:
        """Write each student's sheet, named after their id, as "html", "tex", "md" or "txt"."""
        write_unless_edited(folder, self._files(Exercise.sheet, "", format))

    def save_solutions(self, folder: str | os.PathLike[str], format: str = "html") -> None:
        """Write each student's worked solution, named as in ab123-solution.html."""
        write_unless_edited(folder, self._files(Exercise.solution, "-solution", format))

    def _files(
        self, write: Callable[[Exercise], Document], tag: str, format: str
    ) -> dict[str, str]:
        suffix = "." + choice(str(format).lstrip("."), "format", ("html", "tex", "md", "txt"))
        return {
            f"{file_stem(student)}{tag}{suffix}": write(problem).file_text(suffix)
            for student, problem in self.items()
        }

    def mark(self, answers: Any, id_column: str | None = None) -> Grades:
        """Mark a folder or list of answer files, a dict of answers by id, or a form's table.

        A table is a .csv file or a frame. It has a column for each question, and one of ids, which
        is found or is `id_column`.
        """
        problem = self[next(iter(self))]
        submissions, notices = read_submissions(answers, self._ids, problem, id_column)
        return Grades(self, submissions, notices)

    def __repr__(self) -> str:
        sizes = "-".join(map(str, self._kind.sizes))
        return f"Homework on a {sizes} network for {counted(len(self), 'student')}"


def _roster(students: Any, id_column: str | None) -> dict[str, str]:
    """Each id as it was listed, under its key."""
    if is_table_file(students):
        students = read_roster(students, id_column)
    if (
        isinstance(students, str)
        or hasattr(students, "columns")
        or not isinstance(students, Iterable)
    ):
        raise TypeError("students is a list of ids, one column of a frame, or a .csv file")
    listed = list(islice(students, MAX_STUDENTS + 1))
    if not 1 <= len(listed) <= MAX_STUDENTS:
        raise ValueError(f"a homework is for 1 to {MAX_STUDENTS:,} students")
    ids: dict[str, str] = {}
    for place, student in enumerate(listed, start=1):
        if not (key := id_key(student)):
            raise ValueError(f"student {place} of the list has no id")
        if isinstance(student, float) and student >= 2**53:
            raise ValueError(f"the id {student} has lost digits: read the list with dtype=str")
        if key in ids:
            raise ValueError(f"one student is listed twice: {ids[key]!r} and {id_text(student)!r}")
        ids[key] = id_text(student)
    return ids
