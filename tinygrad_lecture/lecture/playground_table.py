"""A table pasted from a spreadsheet, as the playground's data."""

import re
from collections import Counter
from typing import Any, NamedTuple

from ..typed_numbers import read_number, typed_number
from ..typed_tables import Row, read_rows

MAX_ROWS, MAX_CHARACTERS = 10_000, 1_000_000
DECIMAL_COMMA = re.compile(r"[-−]?(0,\d+|\d+,(\d\d?|\d{4,})|[\d.]+\.\d{3},\d+)")  # not 1,250


class Pasted(NamedTuple):
    """Examples, their targets, and the names of the two columns if the table gave any."""

    X: list[list[float]]
    T: list[Any]
    columns: tuple[str, ...]


def read_table(text: str) -> Pasted:
    """Three columns, parted by tabs, semicolons, commas or spaces, under headings or not.

    >>> read_table("a;b;kind\\n1,5;2;oak\\n3;4;elm")
    Pasted(X=[[1.5, 2.0], [3.0, 4.0]], T=['oak', 'elm'], columns=('a', 'b'))
    """
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a pasted table has up to {MAX_CHARACTERS:,} characters")
    rows = read_rows(text, _is_below_the_title, spaces=True)
    if not rows:
        raise ValueError("paste a table first, under “Paste your own data”")
    for line, row in rows.items():
        if len(row) != 3:
            raise ValueError(f"the table needs three columns, not {len(row)}")
        if not all(row):
            raise ValueError(f"line {line} has an empty cell: fill it in, or drop the line")
    columns = _take_headings(rows)
    if not rows:
        raise ValueError("the table has headings, but no rows of numbers")
    if len(rows) > MAX_ROWS:
        raise ValueError(f"a pasted table has up to {MAX_ROWS:,} rows, not {len(rows):,}")

    commas = any(DECIMAL_COMMA.fullmatch(cell) for row in rows.values() for cell in row)
    X = [
        [_number(cell, f"each input in line {line}", commas) for cell in row[:2]]
        for line, row in rows.items()
    ]
    # A few words among many numbers are gaps, such as "n/a", and not classes.
    if 2 * sum(_is_number(row[2]) for row in rows.values()) > len(rows):
        T = [_number(row[2], f"the target in line {line}", commas) for line, row in rows.items()]
        return Pasted(X, T, columns)
    spellings: dict[str, str] = {}  # "Yes" and "yes" are one class, spelt as it first came
    classes = [spellings.setdefault(row[2].casefold(), row[2]) for row in rows.values()]
    return Pasted(X, classes, columns)


def _take_headings(rows: dict[int, Row]) -> tuple[str, ...]:
    """Remove the first row if it holds headings, and give those of the two inputs."""
    line, (x1, x2, target) = next(iter(rows.items()))
    if not _is_number(x1) and not _is_number(x2):
        if x1 == x2:
            raise ValueError(f"both inputs are called {x1[:40]!r}: give one another heading")
        del rows[line]
        return x1, x2
    targets = Counter(row[2].casefold() for row in rows.values())
    if not _is_number(target) and targets[target.casefold()] == 1 and len(rows) > 2:
        raise ValueError(
            f"line {line} could be headings, since no other line ends in {target[:40]!r}. If it "
            "is, put a letter in each heading. If it is an example, add headings above it"
        )
    return ()


def _number(cell: str, name: str, decimal_commas: bool) -> float:
    """Beside 1,5 there is no doubt about 1,250, but there is about 1.250."""
    if decimal_commas:
        if re.fullmatch(r"[-−]?[1-9]\d{0,2}\.\d{3}", cell):
            whole, decimal = cell.replace(".", ""), cell.replace(".", ",")
            raise ValueError(f"{cell} could be {whole} or {decimal}: type one of those for {name}")
        cell = re.sub(r"^([-−]?\d+),(\d+)$", r"\1.\2", cell)
    return read_number(cell, name)


def _is_below_the_title(row: Row) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) >= 3 or _is_number(filled[0])


def _is_number(cell: str) -> bool:
    return typed_number(cell) is not None
