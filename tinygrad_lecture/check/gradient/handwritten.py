"""A gradient that the user worked out: numbers as they were typed, or a function of the point."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...engine import DOMAIN_ERRORS, Value, as_float
from ...show.text.numbers import to_figures
from .judging import RESOLUTION, Finding
from .subjects import Subject, entries_of, on_floats

Gradient = Callable[[Sequence[float]], list[float]]

FEW_DIGITS = "the slope is right to the digits it has, but it takes four to rule out a fault"


def with_numbers_it_accepts(f: Callable[..., Any], subject: Subject) -> Subject:
    """Values if `f` takes them, because a graph shows where rounding happens; else floats."""
    try:
        subject.trace(subject.point)
    except (TypeError, AttributeError):
        return on_floats(f, subject)
    except DOMAIN_ERRORS:
        pass
    return subject


def on_any_point(grad: Callable[..., Any], point: Sequence[float]) -> Gradient:
    """A user's gradient function, whether it was written for floats or for Values."""

    def gradient_at(moved: Sequence[float]) -> list[float]:
        try:
            slopes = grad(*moved)
        except AttributeError:  # as in x.cos()
            slopes = grad(*map(Value, moved))
        return slopes_in(slopes, len(point))

    return gradient_at


def slopes_in(slopes: Any, count: int) -> list[float]:
    """The `count` numbers that were given. A complex one becomes nan."""
    entries = entries_of(slopes, "grad")
    if len(entries) != count:
        raise TypeError(f"there are {count} variable(s) but grad has {len(entries)} entries")
    numbers = [x.data if isinstance(x, Value) else x for x in entries]
    return [math.nan if isinstance(x, complex) else as_float(x, "grad") for x in numbers]


def allow_for_typing(typed: float, found: Finding) -> Finding:
    """Accept 1.716 for 1.71634: a number worked out by hand is right to the digits it has."""
    slope, error = found.estimate.slope, found.estimate.error
    # Each length is tried, because the float 2.72 may have been typed as 2.720.
    digits = range(2 if typed.is_integer() else 1, 13)  # a plain 3 is meant exactly
    ends = slope - error, slope + error
    lengths = [d for d in digits for x in ends if to_figures(x, d) == typed]
    if not lengths or error > RESOLUTION * abs(slope):
        return found
    if max(lengths) < 4:
        return Finding("inconclusive", found.estimate, FEW_DIGITS)
    return found._replace(verdict="pass")
