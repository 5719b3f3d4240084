"""An editor for a student's own engine. Only `mark` runs the code."""

import tempfile
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from ...check import check_engine
from ...check.student.containment import silenced
from ...check.student.locating import locate
from ...live import Download, Html, Menu, Page, TextBox, action, button, tag
from ..running import Printed, error_html

MAX_CODE, FILE = 50_000, "engine.py"
# Each stage asks for these and for all that come before.
STAGES = {
    "add": ("1. Add, and backward", "add"),
    "multiply": ("2. Multiply", "multiply"),
    "activations": ("3. tanh and ReLU", "tanh relu"),
    "arithmetic": ("4. Power, subtract and divide", "power negate subtract divide"),
    "all": ("5. exp and log", "exp log"),
}
STARTER = '''\
import math


class Value:
    """A number that remembers how it was made."""

    def __init__(self, data, parents=()):
        self.data = data
        self.grad = 0.0
        self.parents = parents  # pairs: (an operand, the slope for it)

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])

    def backward(self):
        # List the nodes so that each comes after its parents.
        # Set self.grad to 1. Then, from last to first, pass each
        # node's grad on to its parents by the chain rule.
        ...

    def __mul__(self, other):
        ...

    def tanh(self):
        ...

    def relu(self):
        ...

    # Later: __pow__, __neg__, __sub__, __truediv__, exp and log.
'''
ADVICE = (
    "Finish backward, then press Mark. Any design will do that has .data, .grad and .backward(). "
    "A method that holds only ... is left for later. What you print appears here."
)
KEYS = "Tab indents; Escape then Tab leaves the editor. Your code stays in this browser."


class OwnEngine(Page):
    """The code is kept in the browser, where no link can reach it."""

    def __init__(self) -> None:
        super().__init__(
            stage=Menu("Stage", "add", {key: title for key, (title, _) in STAGES.items()}),
            code=TextBox(
                "Your engine", STARTER, lines=24, longest=10**7, kept="browser", eager=True
            ),
        )
        self._results = tag("p.note", ADVICE)
        self._marked: Mapping[str, Any] | None = None  # the settings that the results are for

    @action
    def mark(self) -> None:
        """Run the code, and mark its class even if a trial further down raised an error."""
        code, printed, report = self.settings["code"], Printed(), None
        if len(code) > MAX_CODE:
            raise ValueError(f"an engine has at most {MAX_CODE:,} characters, not {len(code):,}")
        stages = list(STAGES)[: list(STAGES).index(self.settings["stage"]) + 1]
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, FILE)).write_text(code, "utf-8")
            names, error = _run(path, printed)
            if any(isinstance(entry, type) for entry in names.values()) or not error:
                try:
                    require = " ".join(STAGES[stage][1] for stage in stages)
                    report = check_engine(_engine(path, names), require)
                except ValueError as refusal:
                    error = error or tag("pre.wrong.error", str(refusal))
        self._marked = dict(self.settings)
        self._results = tag(
            "div",
            error,
            printed.getvalue() and tag("pre.scroll.printed", printed.getvalue(), tabindex=0),
            None if report is None else Html(report._repr_html_()),
        )

    @action
    def download(self) -> Download:
        """The code as a file, to hand in."""
        return Download(FILE, self.settings["code"])

    @action
    def start_again(self) -> None:
        """The starter, in an editor that has been emptied. So no press can lose any work."""
        if self.settings["code"].strip():
            raise ValueError("to start again, first empty the editor")
        self.change({"code": STARTER})

    def view(self) -> Html:
        outdated = self._marked not in (None, self.settings)
        actions = [
            button("Mark", self.mark, primary=True, data_key="Control+Enter", title="Ctrl+Enter"),
            button("Download", self.download),
            button("Start again", self.start_again),
        ]
        editor = tag("div.code", data_own=True)  # assets/editor.js fills it
        return tag(
            "div.own-engine",
            tag("div.row.card", self.control("stage"), actions),
            tag(
                "div.beside",
                tag("div.editor", self.control("code"), editor, tag("p.note", KEYS)),
                tag(
                    "div.results.outdated" if outdated else "div.results",
                    tag("p.note", outdated and "Changed since it was marked."),
                    tag("div", self._results, role="status"),
                ),
            ),
        )


def _run(path: Path, printed: Printed) -> tuple[dict[str, Any], Html]:
    """The names that a script defines, and the error that stopped it, with its own lines only."""
    names: dict[str, Any] = {"__name__": "__main__"}
    try:
        code = compile(path.read_text("utf-8"), path, "exec")
        with silenced(), redirect_stdout(printed), redirect_stderr(printed):
            exec(code, names)
    except BaseException as error:  # exit() too
        return names, error_html(error, str(path))
    return names, Html()


def _engine(path: Path, names: Mapping[str, Any]) -> type:
    """The class that looks most like an engine, as the `check` command chooses it."""
    cls = names.get(locate(path)[0][1])
    if not isinstance(cls, type):
        raise ValueError("There is no class Value to mark, or any like it.")
    if any(base.__module__.startswith("tinygrad_lecture") for base in cls.__mro__):
        raise ValueError(f"{cls.__name__} comes from tinygrad_lecture: write your own.")
    return cls
