"""The book's files, made from the notebooks: its contents, and one for each chapter."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from ...files import digest
from ...lecture.course import notebooks, without_solutions
from ...show.text.markup import Html, tag
from .outputs import printed, shown
from .typesetting import typeset

Json = dict[str, Any]

_FOR_COLAB = re.compile(r"^\*\*In Colab\*\*.*", re.MULTILINE)  # the site needs no installing
_DIGITS = (
    "The handwritten digits were collected by E. Alpaydin and C. Kaynak, and come here from "
    "scikit-learn, under the licence CC BY 4.0."
)


def course_files(student: bool = False, paths: list[Path] | None = None) -> dict[str, bytes]:
    """The files by their path on the site. For a `student` they hold no solutions."""
    files: dict[str, object] = {}
    contents = []
    seen: Counter[str] = Counter()
    for path in paths or notebooks():
        text = path.read_text("utf-8")
        notebook = json.loads(without_solutions(text) if student else text)
        number = int(path.name.partition("-")[0])
        cells = [_cell(cell, seen) for cell in notebook["cells"]]
        chapter = notebook | {"cells": cells, "file": path.name}
        if any("load_digits" in cell["source"] for cell in cells):
            chapter["credit"] = _DIGITS
        files[f"course/{number}.json"] = chapter
        contents.append(_entry(number, cells))
    files["course/contents.json"] = contents
    return {name: json.dumps(data, ensure_ascii=False).encode() for name, data in files.items()}


def _cell(cell: Json, seen: Counter[str]) -> Json:
    """A notebook's cell, with `html` for its text or its outputs."""
    source = "".join(cell["source"])
    made = {name: cell[name] for name in ("id", "cell_type", "metadata")} | {"source": source}
    if cell["cell_type"] != "code":
        return made | {"html": typeset(_FOR_COLAB.sub("", source))}
    # Work is saved under the text that it began from. So it follows a cell that moves, and never
    # covers a cell that a new version has rewritten.
    seen[source] += 1
    return made | {
        "key": f"cell-{digest(source.encode())}-{seen[source]}",
        "exercise": "exercise" in cell["metadata"].get("tags", []),
        "html": "".join(map(_output, cell["outputs"])),
    }


def _output(output: Json) -> Html:
    if output["output_type"] == "stream":
        return printed("".join(output["text"]))
    if output["output_type"] == "error":
        return tag("pre.wrong.error", f"{output['ename']}: {output['evalue']}")
    forms = {kind: "".join(text) for kind, text in output["data"].items()}
    if "image/png" in forms and "demo. Run this cell" in forms["text/plain"]:
        note = tag("p.credit", "This is a picture of the demo. Press Run to use its controls.")
        return Html(note + shown(forms))
    return shown(forms)


def _entry(number: int, cells: list[Json]) -> Json:
    """A chapter's line in the contents."""
    opening = cells[0]["html"]
    title = re.search(r"<h1>(?:\d+\. )?(.*?)</h1>", opening)
    goal = re.search(r"<p>(?:<strong>Goal.</strong> )?(.*?)</p>", opening, re.S)
    return {
        "number": number,
        "title": title[1] if title else f"Chapter {number}",
        "goal": goal[1] if goal else "",
        "cells": [cell["key"] for cell in cells if "key" in cell],
        "exercises": [cell["key"] for cell in cells if cell.get("exercise")],
    }
