"""Checks on the numbers, lists and words that users pass. An error names the argument."""

import math
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

from .engine import Value, as_float, is_number


def whole(value: Any, name: str, least: int) -> int:
    """A whole number. One written as 1e4 counts."""
    if not is_number(value):
        raise TypeError(f"{name} is a whole number, not {value!r:.60}")
    if value % 1 != 0 or value < least:
        raise ValueError(f"{name} is a whole number, {least} or more, not {value}")
    return int(value)


def count(number: Any, name: str, most: float = math.inf, least: int = 1) -> int:
    """A whole number within its limits."""
    within(whole(number, name, least), name, least, most)
    return int(number)


def amount(value: Any, name: str, below: float = math.inf) -> float:
    """A number from 0 up to, but not including, `below`."""
    number = as_float(value, name)
    if not 0 <= number < below:
        limit = "finite" if below == math.inf else f"less than {below:g}"
        raise ValueError(f"{name} must be 0 or more and {limit}, not {number:g}")
    return number


def finite(number: Any, name: str) -> float:
    """A finite number, or the one that a Value holds."""
    x = as_float(number.data if isinstance(number, Value) else number, name)
    if not math.isfinite(x):
        raise ValueError(f"{name} must be finite, not {x}")
    return x


def within(number: Any, name: str, least: float, most: float = math.inf) -> float:
    """A finite number from `least` to `most`."""
    x = as_float(number, name)
    if not (least <= x <= most and math.isfinite(x)):
        limits = f"at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise ValueError(f"{name} is {limits}, not {number}")
    return x


def positive(number: Any, name: str, most: float = math.inf) -> float:
    """A finite number above 0, up to `most`."""
    x = as_float(number, name)
    if not (0 < x <= most and math.isfinite(x)):
        limit = f" and at most {most:g}" if most < math.inf else ""
        raise ValueError(f"{name} is a number above 0{limit}, not {number}")
    return x


def listed(items: Any, name: str, most: int, least: int = 1) -> list[Any]:
    """A list of `least` to `most` entries. A longer one is refused without reading it all."""
    if isinstance(items, Iterable) and not isinstance(items, str):
        entries = list(islice(items, most + 1))
        if least <= len(entries) <= most:
            return entries
    raise ValueError(f"give {name} as a list of {least} to {most:,} numbers, not {items!r:.60}")


def choice(value: Any, name: str, allowed: Collection[str]) -> str:
    """One of the `allowed` words, in any case."""
    word = value.strip().lower() if isinstance(value, str) else ""
    if word not in allowed:
        raise ValueError(f"{name} is {' or '.join(map(repr, allowed))}, not {value!r:.60}")
    return word
