"""A submission's scripts and notebooks, and the Python statements in them. Nothing is run here."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from .containment import describe

# A browser may add an ending of its own to a file that it saves.
_SOURCE = re.compile(r"\.(py|ipynb)(\.json|\.txt)?$", re.IGNORECASE)
_LONGEST_CELL = 1_000_000  # characters
_DEFINITION = re.compile(r"^(?:class|def) +(\w+)", re.MULTILINE)
_EXPORTED_CELL = re.compile(r"^# ?(?:In\[.*\]:|%%).*\n", re.MULTILINE)


class ParsedFile(NamedTuple):
    """A file's top-level statements, each with its place, and why any part could not be read."""

    statements: list[tuple[str, ast.stmt]]
    problems: list[str]
    unread: set[str]  # the classes and functions in the parts that could not be read


def is_source(name: str) -> bool:
    """Whether a file of this name is a script or a notebook."""
    return bool(_SOURCE.search(name))


def read_source(path: Path) -> ParsedFile:
    """Every statement that parses. A broken cell costs that cell alone."""
    source = ParsedFile([], [], set())
    try:
        cells = _cells(path)
    except (OSError, ValueError, LookupError, TypeError, SyntaxError) as error:
        return ParsedFile([], [f"reading {path.name} {describe(error)}"], set())
    for where, cell in cells:
        try:
            source.statements.extend((f"line {s.lineno} of {where}", s) for s in _parsed(cell))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            source.problems.append(f"{where} {describe(error)}".replace("<unknown>, ", ""))
            source.unread.update(_DEFINITION.findall(cell))
    return source


def _cells(path: Path) -> list[tuple[str, str]]:
    if ".ipynb" in map(str.lower, path.suffixes[-2:]) and path.suffix != ".py":
        cells = enumerate(json.loads(path.read_bytes())["cells"], start=1)
        texts = {k: "".join(cell["source"]) for k, cell in cells if cell["cell_type"] == "code"}
        return [(f"cell {k} of {path.name}", text) for k, text in texts.items()]
    text = decode_source(path.read_bytes())
    parts = _EXPORTED_CELL.split(text)
    if len(parts) == 1 or _parses(text):
        return [(path.name, text)]
    return [(f"cell {k} of {path.name}", part) for k, part in enumerate(parts)]


def _parses(text: str) -> bool:
    try:
        ast.parse(text)
    except (SyntaxError, ValueError):
        return False
    return True


def _parsed(cell: str) -> Iterator[ast.stmt]:
    if len(cell) > _LONGEST_CELL:
        raise ValueError(f"it has over {_LONGEST_CELL:,} characters")
    if not _parses(cell):  # it may be IPython's wider language, with %magics and !commands
        from IPython.core.inputtransformer2 import TransformerManager

        cell = TransformerManager().transform_cell(cell)
    for statement in ast.parse(cell).body:
        match statement:
            # The body of %%time, %%capture or %%writefile may be where the class is.
            case ast.Expr(
                ast.Call(ast.Attribute(attr="run_cell_magic"), [_, _, ast.Constant(str(body))])
            ):
                yield from ast.parse(body).body if _parses(body) else ()
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()]), main) if any(
                isinstance(part, ast.ClassDef) for part in main
            ):
                yield from main
            case _:
                yield statement
