"""A sheet, which as an HTML page has boxes for the answers and saves them as a file to hand in."""

import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..assets import asset
from ..files import digest
from ..show.text.as_html import html_symbols
from ..show.text.document import Document
from ..typed_numbers import NUMBER
from .parsing import BLANKS
from .questions import Question

_TASKS = {"delta": "(b) Error signals", "grad": "(c) Gradients", "new": "(d) After the step"}
_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)\b)\w[\w@.+-]{0,59}", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Handout(Document):
    """A problem as it is handed out."""

    questions: Sequence[Question]
    student: str
    fingerprint: str

    def _end(self, standalone: bool) -> str:
        parts = [f"<style>{asset(__package__, 'handout.css')}</style>"]
        if standalone:
            parts += ['<p class="on-screen">Type a decimal or a fraction in every box, even 0.</p>']
        for task, questions in groupby(self.questions, task_of):
            parts += [f'<h2>{task}</h2><div class="answers">', *map(_boxes, questions), "</div>"]
        if standalone:
            name = f"{file_stem(self.student)}-answers.json" if self.student else "answers.json"
            facts = {"problem": self.fingerprint, "student": self.student, "file": name}
            sheet = json.dumps({**facts, "number": NUMBER, "blanks": BLANKS})
            parts += (
                f'<div class="hand-in on-screen" data-sheet="{html.escape(sheet)}">'
                "<button>Save my answers</button><p><output></output></p></div>",
                f'<script type="module">{asset(__package__, "handout.js")}</script>',
            )
        return "\n".join(parts)


def file_stem(student: str) -> str:
    """The id, or if some file system would refuse it, a name like it that no other id has."""
    if _PLAIN_NAME.fullmatch(student):
        return student
    return re.sub(r"\W+", "_", f"{student[:40]} {digest(student)[:6]}")


def task_of(question: Question) -> str:
    """The heading that the boxes of a question stand under."""
    starts = (task for start, task in _TASKS.items() if question.name.startswith(start))
    return next(starts, "(a) Forward pass")


def _legend(question: Question) -> str:
    """Its symbol as HTML. Books disagree on which of a and z is which, so those say it."""
    meaning = {"a": " weighted sums", "z": " outputs"}.get(question.name[0], "")
    return html_symbols(question.symbol) + meaning


def _boxes(question: Question) -> str:
    boxes = "".join(
        f'<input aria-label="{html.escape(question.symbol)}, row {j + 1}, column {i + 1}" '
        'maxlength="30" autocomplete="off" autocapitalize="off" spellcheck="false">'
        for j, i in np.ndindex(question.shape)
    )
    columns = question.shape[1]
    return (
        f'<fieldset name="{question.name}" data-columns="{columns}">'
        f"<legend>{_legend(question)}</legend>"
        f'<span class="matrix" style="--columns:{columns}">{boxes}</span></fieldset>'
    )
