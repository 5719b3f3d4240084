"""The Python behind a chapter: the names that its cells have made, and its live demos.

`assets/course.js` draws the chapter. Beyond a page's usual events, it sends these:

    {"run": code}                   the frame has "output", as HTML, and "right"
    {"demo": number, "event": {…}}  the frame has "demo", which is that demo's own frame
"""

import ast
import linecache
import uuid
import warnings
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from ...check.gradient.backward import BackwardReport
from ...check.gradient.report import Report
from ...check.student.containment import unattended
from ...check.student.report import EngineReport
from ...homework.marks import Mark, Marks
from ...live import Html, Number, Page, tag
from ..running import Printed, error_html
from .outputs import forms_of, printed, shown

_VERDICTS = (Mark, Marks, Report, BackwardReport, EngineReport)


class Session(Page):
    """Each chapter starts with no names, as its notebook would."""

    def __init__(self) -> None:
        super().__init__(chapter=Number("The chapter", 0, least=0, whole=True))
        self._id = uuid.uuid4().hex  # when it changes, the script knows that no cell has run
        self._names: dict[str, Any] = {"__name__": "__main__", "display": self._display}
        self._files: dict[str, str] = {}
        self._demos: dict[int, Page] = {}
        self._outputs: list[Html] = []
        self._printed = Printed()
        self._flushed = 0

    def view(self) -> Html:
        return Html()

    def respond(self, event: Mapping[str, Any]) -> dict[str, Any]:
        if "run" in event:
            frame = self.frame() | self._run(event["run"])
        elif "demo" in event:
            frame = self.frame() | {"demo": self._demos[event["demo"]].respond(event["event"])}
        else:
            frame = super().respond(event)
        return frame | {"session": self._id}

    def _run(self, code: str) -> dict[str, Any]:
        # Each run has a name of its own, since a function may outlive an edit of its cell.
        file = f"cell-{self._id[:6]}-{len(self._files) + 1}"
        self._files[file] = " of an earlier cell"
        linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
        self._outputs, self._printed, self._flushed = [], Printed(), 0
        usual, warnings.showwarning = warnings.showwarning, self._warn
        try:
            with unattended(), redirect_stdout(self._printed), redirect_stderr(self._printed):
                value = self._evaluate(code, file)
                if value is not None and not code.rstrip().endswith(";"):
                    self._display(value)
            right, failure = isinstance(value, _VERDICTS) and bool(value), Html()
        except BaseException as error:  # exit() too
            right, failure = False, error_html(error, file, self._files)
        finally:
            warnings.showwarning = usual
        self._flush()
        return {"output": "".join([*self._outputs, failure]), "right": right}

    def _evaluate(self, code: str, file: str) -> object:
        """Run a cell, and give the value of its last line if that is an expression."""
        tree = ast.parse(code, file)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        exec(compile(tree, file, "exec"), self._names)
        if isinstance(last, ast.Expr):
            return eval(compile(ast.Expression(last.value), file, "eval"), self._names)
        return None

    def _warn(
        self,
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: object = None,
        line: object = None,
    ) -> None:
        """Show a warning without the name of its file, which means nothing to a visitor."""
        print(f"{category.__name__}: {message}", file=self._printed)

    def _display(self, *values: object) -> None:
        self._flush()
        for value in values:
            if isinstance(value, Page):
                self._demos[id(value)] = value
                self._outputs.append(tag("div.demo", data_demo=id(value)))
            else:
                self._outputs.append(shown(forms_of(value)))

    def _flush(self) -> None:
        """Put what has been printed before whatever is shown next."""
        text = self._printed.getvalue()
        self._outputs.append(printed(text[self._flushed :]))
        self._flushed = len(text)
