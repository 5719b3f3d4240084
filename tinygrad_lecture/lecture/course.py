"""Handing out the notebooks, with or without their solutions."""

import json
import os
from pathlib import Path
from typing import Any

from ..files import write_atomically


def copy_notebooks(folder: Path, student: bool = False) -> dict[Path, bool]:
    """Copy each notebook that `folder` lacks. Gives each one's path, and whether it is new."""
    sources = {folder / source.name: source for source in notebooks()}
    wanted = {target: not os.path.lexists(target) for target in sources}
    if student and (spoilt := next(filter(_has_solutions, sources), None)):
        raise ValueError(f"{spoilt} is there already, with solutions: choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for target, source in sources.items():
        if wanted[target]:
            text = source.read_text(encoding="utf-8")
            write_atomically(target, without_solutions(text) if student else text)
    return wanted


def without_solutions(text: str) -> str:
    """A notebook's JSON less the cells that are tagged "solution", and their outputs with them."""
    notebook = json.loads(text)
    notebook["cells"] = [cell for cell in notebook["cells"] if not _is_solution(cell)]
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def notebooks() -> list[Path]:
    """The course's notebooks, in order."""
    package = Path(__file__).parent.parent
    # A wheel carries them inside the package, and a checkout beside it.
    for home in (package, package.parent):
        if found := sorted(home.glob("notebooks/*.ipynb")):
            return found
    raise ValueError("this installation has no notebooks")


def _is_solution(cell: dict[str, Any]) -> bool:
    # The heading also gives away the solutions in a copy that has no tags.
    folded = "<summary>Solution" in "".join(cell["source"])
    return folded or "solution" in cell["metadata"].get("tags", [])


def _has_solutions(path: Path) -> bool:
    try:
        return any(map(_is_solution, json.loads(path.read_bytes())["cells"]))
    except (OSError, ValueError, LookupError, TypeError):  # no notebook is there
        return False
