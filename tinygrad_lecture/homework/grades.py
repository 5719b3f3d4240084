"""A class's marks: a score and feedback for each student, and the commonest mistakes."""

import html
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..display import Shown
from ..files import write_unless_edited
from ..show.text.tables import NO_MATHJAX, Table
from .ids import id_key
from .marking import mark_all
from .marks import Marks
from .problem import Exercise
from .submissions import NOT_MARKED, Submission

_MISFIT = (
    "the answers do not follow from this student's problem: they are copied or guessed, or the "
    "sheet was set with another secret or other options"
)
MAX_WARNED = 20  # notices


class Grades(Mapping[str, Marks], Shown):
    """Each listed student's Marks, by id. Of several submissions, the last with answers counts.

    `unknown` lists the ids that are not on the roster, and `repeated` those that came more than
    once. `notices` says all that needs the lecturer's eye, and it is also given as a warning.
    """

    def __init__(
        self,
        problems: Mapping[str, Exercise],
        submissions: Sequence[Submission],
        notices: list[str],
    ) -> None:
        self.unknown: list[str] = []
        self.repeated: list[str] = []
        self.notices = list(notices)
        self._ids = {id_key(student): student for student in problems}
        self._marks: dict[str, Marks] = {}
        self._notes: dict[str, list[str]] = {student: [] for student in problems}

        handed_in: dict[str, list[Submission]] = defaultdict(list)
        for submission in submissions:
            if student := self._ids.get(id_key(submission.student)):
                handed_in[student].append(submission)
            else:
                self.unknown.append(submission.student)
                self.notices.append(
                    f"{submission.source} {NOT_MARKED}: {submission.student!r:.80} is not listed"
                )
        _check_same_homework(problems, handed_in)
        self._class_notices = list(self.notices)  # the later ones are also notes in the table
        for student, problem in problems.items():
            self._grade(student, problem, handed_in[student])
        if self.notices:
            lines = self.notices[:MAX_WARNED]
            if more := len(self.notices) - len(lines):
                lines.append(f"… and {more:,} more in .notices")
            warnings.warn("\n".join(lines), stacklevel=3)

    def __getitem__(self, student: Any) -> Marks:
        if id_key(student) not in self._ids:
            raise KeyError(f"{student!r} is not among the students")
        return self._marks[self._ids[id_key(student)]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._marks)

    def __len__(self) -> int:
        return len(self._marks)

    def table(self) -> Table:
        """A row per listed student: score, a note for the lecturer and feedback for the student."""
        return Table(
            {
                "student": student,
                "score": marks.score,
                "out_of": marks.out_of,
                "note": "; ".join(self._notes[student]),
                "feedback": _feedback(marks),
            }
            for student, marks in self._marks.items()
        )

    def slips(self) -> Table:
        """The known mistakes that were made, by how many students and where, commonest first."""
        students, questions = Counter[str](), defaultdict[str, set[str]](set)
        for marks in self.values():
            slips = {name: mark.slip for name, mark in marks.items() if mark.slip}
            students.update(dict.fromkeys(slips.values(), 1))
            for name, slip in slips.items():
                questions[slip].add(name)
        return Table(
            {"students": count, "slip": slip, "questions": ", ".join(sorted(questions[slip]))}
            for slip, count in students.most_common()
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `table()` as a .csv file, with a point for each question in further columns."""
        if Path(path).suffix.lower() != ".csv":
            raise ValueError(f"the name must end in .csv, not {Path(path).suffix!r}")
        rows = zip(self.table(), self._marks.values(), strict=True)
        table = Table(row | {name: m.score for name, m in marks.items()} for row, marks in rows)
        write_unless_edited(Path(path).parent, {Path(path).name: table.csv()})

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self._overview()), *self._class_notices])

    def _repr_html_(self) -> str:
        notices = [f'<p class="{NO_MATHJAX}">{html.escape(n)}</p>' for n in self._class_notices]
        return "".join([*notices, *(table._repr_html_() for table in self._overview())])

    def _overview(self) -> list[Table]:
        scores = Table({k: v for k, v in row.items() if k != "feedback"} for row in self.table())
        mistakes = Table(
            {"mistake" if k == "slip" else k: v for k, v in row.items()} for row in self.slips()
        )
        return [table for table in (scores, mistakes) if table]

    def _grade(self, student: str, problem: Exercise, submissions: list[Submission]) -> None:
        notes = self._notes[student]
        results = [_marked(problem, submission, notes) for submission in submissions]
        # A form that was sent again with nothing in it does not undo the work.
        last = max((k for k, marks in enumerate(results) if not _is_untouched(marks)), default=-1)
        if len(results) > 1:
            self.repeated.append(student)
            each = (
                f"{s.source} scores {m.score}" for s, m in zip(submissions, results, strict=True)
            )
            counts = submissions[last].source
            notes.append(f"handed in {len(results)} times, and {counts} counts: {', '.join(each)}")
        marks = results[last] if results else _marked(problem, Submission(student, {}, ""), notes)
        self._marks[student] = marks
        if not marks.fits_sheet:
            notes.append(_MISFIT)
        if unread := [name for name, mark in marks.items() if mark.verdict == "unreadable"]:
            notes.append(f"could not read {', '.join(unread)}")
        self.notices += (f"{student}: {note}" for note in notes)
        if not results and any(NOT_MARKED in notice for notice in self._class_notices):
            notes.append(f"no answers found: see whether something that {NOT_MARKED} is theirs")
        elif not results:
            notes.append("nothing handed in")


def _check_same_homework(
    problems: Mapping[str, Exercise], handed_in: Mapping[str, list[Submission]]
) -> None:
    """With a mistyped secret, a whole class would score next to nothing."""
    fits = [
        submission.problem == problems[student].fingerprint
        for student, submissions in handed_in.items()
        for submission in submissions
        if submission.problem
    ]
    if fits and not any(fits):
        raise ValueError(
            "these files answer other problems than these. Homework needs the same secret, sizes "
            "and options as when the sheets were saved"
        )


def _marked(problem: Exercise, submission: Submission, notes: list[str]) -> Marks:
    """Every question's mark. One student's odd entry costs a note, and not the class's marking."""
    if submission.problem not in ("", problem.fingerprint):
        notes.append(f"{submission.source} was saved from another sheet than this student's")
    given, faults = problem.by_question(submission.answers)
    notes += faults
    return mark_all(problem.questions, {q.name: given.get(q.name) for q in problem.questions})


def _is_untouched(marks: Marks) -> bool:
    return all(mark.verdict == "blank" and not mark.comment for mark in marks.values())


def _feedback(marks: Marks) -> str:
    """What was not right, on one line."""
    if _is_untouched(marks):
        return "No answers."
    untouched = [m.symbol for m in marks.values() if m.verdict == "blank" and not m.comment]
    carried = [m.symbol for m in marks.values() if m.verdict == "carried"]
    parts = [f"{m.symbol}: {m.comment}." for m in marks.values() if m.comment and not m.score]
    for heading, symbols in ("Carried forward", carried), ("Not answered", untouched):
        if symbols:
            parts.append(f"{heading}: {', '.join(symbols)}.")
    return " ".join(parts) or "All right."
