"""What the engine page and the course share in running a visitor's code."""

import io
import traceback
from collections.abc import Mapping

from ..show.text.markup import Html, tag

MAX_PRINTED = 10_000  # characters
_LAST_CALLS = 4


class Printed(io.StringIO):
    """Keeps the start of what is printed, so that a loop cannot fill the memory."""

    def write(self, text: str) -> int:
        if (room := MAX_PRINTED - self.tell()) >= 0:
            super().write(text if len(text) <= room else f"{text[:room]}\n… and more")
        return len(text)


def error_html(error: BaseException, own: str, others: Mapping[str, str] | None = None) -> Html:
    """An error with the visitor's lines only. `data-line` is the last of them in the file `own`.

    `others` has the words that say where a line is, for the visitor's other files.
    """
    places = {**(others or {}), own: ""}
    calls = [(f.filename, f.lineno, f.line) for f in traceback.extract_tb(error.__traceback__)]
    said = "".join(traceback.format_exception_only(error))
    if isinstance(error, SyntaxError) and error.filename == own:
        calls.append((own, error.lineno, (error.text or "").strip()))
        said = f"{type(error).__name__}: {error.msg}"
    lines = [f"Line {n}{places[file]}:  {code}\n" for file, n, code in calls if file in places]
    numbers = [n for file, n, _ in calls if file == own]
    text = "".join([*lines[-_LAST_CALLS:], said])[:MAX_PRINTED]
    return tag("pre.wrong.error", text, data_line=numbers[-1] if numbers else None)
