"""Numbers as a lecturer would write them."""

import math
import re

DIGITS = 4  # of a worked step: enough to follow its arithmetic, and few enough for a room to read


def tidy(x: float, digits: int = 6) -> str:
    """`x` to `digits` significant figures: no -0.0, no 0.15999999999999998, no 1e-07."""
    text = f"{x + 0.0:.{digits}g}"
    if "e" not in text:
        return text
    mantissa, _, exponent = text.partition("e")
    return f"{mantissa}e{int(exponent)}"


def to_figures(x: float, figures: int) -> float:
    """`x` rounded to so many significant figures."""
    return float(f"{x:.{figures}g}")


def number(x: float, digits: int = 3, bracket: bool = False) -> str:
    """`tidy` for a picture, with a full-length minus, which shows from the back of a hall."""
    return (factor if bracket else tidy)(float(x), digits).replace("-", "−")


def with_minus_signs(text: str) -> str:
    """A caption's `text` with the same minus in its numbers."""
    return re.sub(r"-(?=\d)(?:(?<![\w)\]]-)|(?<=\de-))", "−", text)


def difference(x: float, y: float, digits: int = 6) -> str:
    """x − y, with more figures when most of them cancel, but never float64's rounding noise."""
    cancelled = math.log10(abs(x)) - math.log10(abs(x - y)) if x and 0 < abs(x - y) < abs(x) else 0
    digits = max(digits, int(cancelled) + min(digits, 4)) if cancelled < 8 else digits
    return f"{tidy(x, digits)} − {factor(y, digits)}"


def counted(count: int, noun: str) -> str:
    """1 example, 2,000 examples."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def left_out(count: int, what: str, where: str) -> list[str]:
    """The note, if any, for a list that leaves out `count` entries."""
    return [f"… and {counted(count, f'more {what}')}; {where}"] if count > 0 else []


def factor(x: float, digits: int = 6) -> str:
    """`tidy`, in brackets when negative, for use in a product or a sum."""
    return f"({tidy(x, digits)})" if x < 0 else tidy(x, digits)


def checked_digits(digits: int | None) -> int:
    """The user's `digits=`, or the default."""
    if digits is not None and digits not in range(1, 18):
        raise ValueError(f"digits is a whole number from 1 to 17, not {digits!r}")
    return int(digits or DIGITS)
