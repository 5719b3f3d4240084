"""A table pasted from a spreadsheet, as the playground's data."""

import csv
import re
from itertools import dropwhile
from typing import Any, NamedTuple

from ..typed_numbers import read_number

MAX_ROWS, MAX_CHARACTERS = 10_000, 1_000_000
DECIMAL_COMMA = re.compile(r"[-−]?(0,\d+|\d+,(\d\d?|\d{4,}))")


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
    rows = _cells(text)
    for n, row in rows.items():
        if len(row) != 3:
            raise ValueError(f"the table needs three columns, not {len(row)}")
        if not all(row):
            raise ValueError(f"line {n} has an empty cell: fill it in, or drop the line")
    if any(DECIMAL_COMMA.fullmatch(cell) for row in rows.values() for cell in row):
        for row in rows.values():  # then 1,250 is not in doubt
            row[:] = [re.sub(r"^([-−]?\d+),(\d+)$", r"\1.\2", cell) for cell in row]
    headed = not any(map(_is_number, rows[min(rows)][:2]))
    columns = tuple(rows.pop(min(rows))[:2]) if headed else ()
    if not rows:
        raise ValueError("the table has headings, but no rows of numbers")
    X = [[read_number(cell, f"each input in line {n}") for cell in r[:2]] for n, r in rows.items()]
    # A few words among many numbers are gaps, such as "n/a", and not classes.
    if 2 * sum(_is_number(row[2]) for row in rows.values()) > len(rows):
        return Pasted(
            X, [read_number(r[2], f"the target in line {n}") for n, r in rows.items()], columns
        )
    return Pasted(X, [row[2] for row in rows.values()], columns)


def _cells(text: str) -> dict[int, list[str]]:
    """The rows by their line's number, without empty rows and columns or a title above them."""
    lines = text.removeprefix("\ufeff").splitlines()
    last = next((line for line in reversed(lines) if line.strip()), "")
    between = next((mark for mark in "\t;," if mark in last), " ")
    if between == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=between, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} of the table cannot be read: {error}") from None
    rows = [(n, row) for n, row in rows if any(row)]
    if not rows:
        raise ValueError("paste a table first, under “Paste your own data”")
    if len(rows) > MAX_ROWS + 1:
        raise ValueError(f"a pasted table has up to {MAX_ROWS:,} rows, not {len(rows):,}")
    rows = list(dropwhile(lambda line: _is_title(line[1]), rows)) or rows
    used = sorted({k for _, row in rows for k, cell in enumerate(row) if cell})
    if len(used) > 3:
        n = next(n for n, row in rows if any(row[used[3] :]))
        raise ValueError(f"the table needs three columns, and line {n} has more")
    return {n: [row[k] if k < len(row) else "" for k in used] for n, row in rows}


def _is_title(row: list[str]) -> bool:
    return sum(map(bool, row)) < 3 and not any(map(_is_number, row))


def _is_number(cell: str) -> bool:
    try:
        read_number(cell.replace(",", ""), "")
    except ValueError:
        return False
    return True
