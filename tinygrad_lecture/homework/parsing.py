"""Reading an answer as a student types it: lists, arrays, columns, fractions or text."""

import math
import re
import unicodedata
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from ..engine import Value
from ..engine.floats import is_number
from ..record import Array

MAX_ENTRIES, MAX_DEPTH = 10_000, 4
_BLANKS = ("", "?", "...", "_")
_SIGNS = str.maketrans("−–—⁄٫", "---/.", "\u200b\u200e\u200f")  # the last three are invisible
_DECIMAL = r"[-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})(e[-+]?\d{1,2})?"


def read_answer(answer: Any, entries: int) -> Array:
    """The numbers of an answer, with nan for a blank. A ValueError says what cannot be read.

    `entries` is how many are wanted, which decides whether the comma in "0,5" parts two.
    """
    if is_empty(answer):
        nested = math.nan
    elif isinstance(answer, str):
        nested = _from_text(answer, entries)
    else:
        nested = _nested(answer, MAX_ENTRIES, MAX_DEPTH)
    try:
        return np.array(nested, float)
    except ValueError:
        raise ValueError("its rows are not all of one length") from None


def is_empty(cell: Any) -> bool:
    """Whether this is how Python, NumPy or pandas holds a cell with nothing in it."""
    if isinstance(cell, (float, np.floating)):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _nested(answer: Any, room: int, depth: int) -> Any:
    """Lists of floats: at most `room` floats, in at most `depth` levels of list."""
    if answer is None or answer is ...:
        return math.nan
    if isinstance(answer, str):
        return _number(answer)
    if isinstance(answer, Value):
        answer = answer.data
    if hasattr(answer, "to_numpy"):
        answer = answer.to_numpy()
        if answer.size <= room:
            answer = np.frompyfunc(lambda cell: None if is_empty(cell) else cell, 1, 1)(answer)
    if hasattr(answer, "tolist") and math.prod(getattr(answer, "shape", ())) <= room:
        answer = answer.tolist()
    if is_number(answer):
        if not abs(answer) < 1e100:
            raise ValueError(f"it holds {answer!s:.30}")
        return float(answer)
    if isinstance(answer, (dict, set)) or not hasattr(answer, "__iter__"):
        raise ValueError(f"{answer!r:.40} is not a number or a list of numbers")
    entries = list(islice(answer, room + 1))
    if len(entries) > room or not depth:
        raise ValueError(f"it is not a vector or matrix of up to {MAX_ENTRIES:,} numbers")
    return [_nested(entry, room // len(entries), depth - 1) for entry in entries]


def _plain(text: str) -> str:
    text = re.sub(r"(?<=\d)(?=[¼½¾⅛⅜⅝⅞])", "+", text)
    text = re.sub(r"(?<=\d)(?=[⁻⁰¹²³⁴-⁹])", "^", text)  # or 10² would be 102
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS).strip().lower()
    return re.sub(r"(?<=\d) ?[×x*·] ?10\^", "e", text).lstrip("'≈ ")


def _number(text: str) -> float:
    plain = _plain(text).replace(",", ".")
    if plain in _BLANKS:
        return math.nan
    if mixed := re.fullmatch(r"(-?)(\d{1,9})[+ ](\d{1,9}/[1-9]\d{0,8})", plain):
        return float(int(mixed[2]) + Fraction(mixed[3])) * (-1 if mixed[1] else 1)
    parts = plain.replace(" ", "").split("/")
    spaced = re.search(r"[\d.]\s+[\d.]", plain)
    if spaced or len(parts) > 2 or not all(re.fullmatch(_DECIMAL, part) for part in parts):
        raise ValueError(f"{text!r:.40} is not a number")
    if len(parts) == 2 and float(parts[1]) == 0:
        raise ValueError(f"{text!r:.40} divides by zero")
    return float(parts[0]) / float(parts[1]) if len(parts) == 2 else float(parts[0])


def _from_text(text: str, entries: int) -> Any:
    """Text such as "[[1, 2], [3, 4]]", "1 2; 3 4" or "δ = (1/2, −1)ᵀ"."""
    text = re.sub(r"^[^=≈,;\n]*[=≈]", "", _plain(text))
    body = re.sub(r"(?<=[\])])\s*([.^]?t|')$", "", text)
    transposed = body != text
    body = re.sub(r"\s*/\s*", "/", re.sub(r"-\s+(?=[\d.])", "-", body))
    lines = [re.sub(r"[\[\]()]", " ", line) for line in re.split(r"[;\n]|[\])][\s,]*[\[(]", body)]
    if entries == 1 and len(lines) == 1:
        return _number(lines[0])
    rows = [row for line in lines if (row := line.replace(",", " ").split())]
    with_decimal_commas = [row for line in lines if (row := re.sub(r",\s", " ", line).split())]
    if sum(map(len, rows)) != entries == sum(map(len, with_decimal_commas)):
        rows = with_decimal_commas
    numbers = [[_number(entry) for entry in row] for row in rows]
    if transposed and len(set(map(len, numbers))) == 1:
        return np.transpose(numbers)
    return numbers
