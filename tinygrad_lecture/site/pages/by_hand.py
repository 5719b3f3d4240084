"""Hand exercises without end. The answers are typed into boxes, kept in the browser, and marked."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any

from ...homework.generator import ACTIVATIONS
from ...homework.handout import task_of
from ...homework.marks import Marks
from ...homework.questions import Question
from ...lecture import Exercise, exercise
from ...live import Html, Number, Page, TextBox, action, button, tag
from ...show.text.as_html import html_symbols
from ...show.text.document import Document
from .boxes import Entries, Sizes, activation_menus, box, matrix

MAX_LAYERS, MAX_UNITS = 5, 5
MAX_BOXES = 2 * MAX_LAYERS * MAX_UNITS * (MAX_UNITS + 3)


@lru_cache(maxsize=2)
def _problem(sizes: tuple[int, ...], activation: str, output: str, seed: int) -> Exercise:
    return exercise(sizes, seed, activation=activation, output=output)


@lru_cache(maxsize=2)
def _sheet(problem: Exercise) -> tuple[str, Html]:
    """Its fingerprint, and its text without the boxes that a sheet has of its own."""
    text = Document(f"Problem {problem.seed}", problem.sheet().blocks).html(standalone=False)
    return problem.fingerprint, Html(text)


class ByHand(Page):
    """Problem n is `lecture.exercise(sizes, n)`."""

    def __init__(self) -> None:
        entry: Any = TextBox("An answer", "", longest=30)
        super().__init__(
            sizes=Sizes("Sizes", (2, 2, 1), layers=MAX_LAYERS, units=MAX_UNITS),
            **activation_menus(ACTIVATIONS),
            seed=Number("Problem", 1, least=0, most=10**9, whole=True),
            answers=Entries("answers", (), [entry] * MAX_BOXES, kept="nowhere"),
        )
        self._work: dict[str, str] = {}  # each box's text, by its problem's fingerprint and place
        self._marks: Marks | None = None
        self._solved = False
        self.change({})

    @property
    def problem(self) -> Exercise:
        """The problem on show."""
        return _problem(*(self.settings[key] for key in ("sizes", "activation", "output", "seed")))

    def restore(self, work: Mapping[str, str]) -> None:
        # Version 0.2.0 saved the boxes of every problem together, under "work".
        self._work = {
            f"{fingerprint}.{place}": text
            for fingerprint, texts in json.loads(work.get("work", "{}")).items()
            for place, text in enumerate(texts)
        } | dict(work)
        self.change({})

    def change(self, changes: Mapping[str, Any]) -> None:
        problem, answers = self.problem, self.settings["answers"]
        super().change(changes)
        keys = self._keys()
        self._work |= zip(keys, changes.get("answers", ()), strict=False)
        self.settings["answers"] = tuple(self._work.get(key, "") for key in keys)
        if self.problem is not problem:
            self._marks, self._solved = None, False
        elif self._marks is not None:
            old, new = self._typed(answers), self._typed(self.settings["answers"])
            for name in new:  # a mark must not stand beside an answer that it was not given for
                if old[name] != new[name]:
                    self._marks.pop(name, None)

    @action
    def mark(self) -> None:
        """Mark every question that has something in a box."""
        typed = self._typed(self.settings["answers"]).items()
        given = {name: rows for name, rows in typed if "".join(map("".join, rows)).strip()}
        self._marks = self.problem.check(**given)

    @action
    def next_problem(self) -> None:
        """Another of the same kind."""
        self.change({"seed": self.settings["seed"] + 1})

    @action
    def solve(self, shown: bool) -> None:
        """Show or hide the working."""
        self._solved = shown

    def view(self) -> Html:
        problem, marks, places = self.problem, self._marks, enumerate(self._keys())
        tasks = [
            [tag("h2", task), tag("div.row", [self._question(q, places) for q in questions])]
            for task, questions in groupby(problem.questions, task_of)
        ]
        score = None if marks is None else f"{marks.score} out of {marks.out_of}"
        solution = Html(problem.solution().html(standalone=False)) if self._solved else None
        actions = [
            button("Mark", self.mark, primary=True, data_key="Control+Enter", title="Ctrl+Enter"),
            button(f"{'Hide' if solution else 'Show'} solution", self.solve, not solution),
            tag("b.score", score, role="status"),
        ]
        return tag(
            "div.by-hand",
            tag(
                "div.row.card.settings",
                map(self.control, ("sizes", "activation", "output", "seed")),
                button("Next problem", self.next_problem),
            ),
            tag(
                "div.beside",
                tag("div.sheet", _sheet(problem)[1]),
                tag("div.answers", tasks, tag("div.row.card.actions", actions)),
            ),
            tag("div", solution and tag("div.solution", tag("p", data_reveal=True), solution)),
        )

    def _keys(self) -> list[str]:
        """Where the browser keeps each of this problem's boxes."""
        boxes = sum(question.right.size for question in self.problem.questions)
        return [f"{_sheet(self.problem)[0]}.{place}" for place in range(boxes)]

    def _typed(self, answers: tuple[str, ...]) -> dict[str, list[list[str]]]:
        texts = iter(answers)
        return {
            q.name: [[next(texts) for _ in range(q.shape[1])] for _ in range(q.shape[0])]
            for q in self.problem.questions
        }

    def _question(self, question: Question, places: Iterator[tuple[int, str]]) -> Html:
        def next_box(j: int, i: int) -> Html:
            (place, key), label = next(places), f"{question.symbol}, row {j + 1}, column {i + 1}"
            return box("answers", place, label, self.settings["answers"][place], keep=key)

        height, width = question.shape
        mark = None if self._marks is None else self._marks.get(question.name)
        rows = [[next_box(j, i) for i in range(width)] for j in range(height)]
        return tag(
            "div.question",
            matrix(Html(html_symbols(question.symbol)), rows),
            None if mark is None else Html(mark._repr_html_()),
            data_name=question.name,
        )
