"""Reading an answer as a student types it: lists, arrays, columns, fractions or text."""

import math
import re
import unicodedata
from itertools import islice
from typing import Any

import numpy as np

from ..engine import Value, is_number
from ..record import Array
from ..typed_numbers import MINUS_SIGNS, typed_number

MAX_ENTRIES, MAX_DEPTH = 10_000, 4
LARGEST = 1e100  # so that the marker's products cannot overflow
BLANKS = ("", "?", "...", "…", "_", "-")  # Moodle writes - for a question that was left out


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
        if not abs(answer) < LARGEST:
            raise ValueError(f"it holds {answer!s:.30}")
        return float(answer)
    if isinstance(answer, (dict, set)) or not hasattr(answer, "__iter__"):
        raise ValueError(f"{answer!r:.40} is not a number or a list of numbers")
    entries = list(islice(answer, room + 1))
    if len(entries) > room or not depth:
        raise ValueError(f"it is not a vector or matrix of up to {MAX_ENTRIES:,} numbers")
    return [_nested(entry, room // len(entries), depth - 1) for entry in entries]


def _number(text: str) -> float:
    if (number := typed_number(text)) is not None:
        return min(max(number, -LARGEST), LARGEST)  # it is read, and is then marked wrong
    if text.strip().removeprefix("'") in BLANKS:
        return math.nan
    raise ValueError(f"{text!r:.40} is not a number")


def _from_text(text: str, entries: int) -> Any:
    """Text such as "[[1, 2], [3, 4]]", "1 2; 3 4" or "δ = (1/2, −1)ᵀ"."""
    if entries == 1 and typed_number(text) is not None:
        return _number(text)
    # Wide commas and brackets become plain ones. Numerals stay, or 10² would become 102.
    text = re.sub(r"[^\w⁻]|ᵀ", lambda sign: unicodedata.normalize("NFKC", sign[0]), text)
    text = re.sub(r"^[^=≈,;\n]*[=≈]", "", text.strip().lstrip("'≈ "))
    body = re.sub(r"(?<=[\])])\s*([.^]?[tT]|')$", "", text)
    transposed = body != text
    # A space parts two numbers, except in 1 / 2, 3 × 10^2 and - 1.
    body = re.sub(r"[^\S\n]+", " ", body)
    body = re.sub(r" ?([/⁄×x*·]) ?", r"\1", body)
    body = re.sub(rf"[{MINUS_SIGNS}] (?=[\d.])", "-", body)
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
