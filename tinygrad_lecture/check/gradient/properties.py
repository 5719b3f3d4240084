"""`assert_gradients`: `gradcheck` as a property test."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ...engine import is_number
from ...show.text.numbers import to_figures
from .comparison import gradcheck
from .report import Report

FEWEST_CHECKED = 0.1  # the share of the points that must pass
_ROUND_NUMBERS = (0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0)

Point = tuple[float, ...]


def assert_gradients(
    f: Callable[..., Any], *ranges: Sequence[float], grad: Any = None, examples: int = 200
) -> None:
    """Check `f` at many points, given one (low, high) range per argument.

    It raises AssertionError with a simple counter-example, or if almost no point could be checked.
    Kinks are not failures. `grad` is a function that gives a gradient worked out by hand.

    >>> assert_gradients(lambda x, y: x.log() * y, (0.1, 10), (-5, 5), examples=20)
    """
    __tracebackhide__ = True  # pytest then points at the user's own line
    if not ranges:
        raise TypeError("give one range per argument: assert_gradients(f, (0.1, 10), (-5, 5))")
    if grad is not None and not callable(grad):
        raise TypeError("the points vary, so grad must be a function of the point")
    if not isinstance(examples, int) or examples < 1:
        raise ValueError(f"examples is a whole number, 1 or more, not {examples!r}")
    limits = [_limits(pair) for pair in ranges]
    reports: dict[Point, Report] = {}

    def fails(point: Point) -> bool:
        if point not in reports:
            reports[point] = gradcheck(f, point, grad=grad)
        return reports[point].verdict == "fail"

    source = random.Random(0)
    points = zip(*(_numbers_in(*pair, examples, source) for pair in limits), strict=True)
    if point := next(filter(fails, points), None):
        point = _rounded(point, limits, fails)
        raise AssertionError(f"wrong gradient at {list(point)}\n\n{reports[point]}")
    if complaint := _too_few_checked(list(reports.values())):
        raise AssertionError(complaint)


def _limits(pair: Any) -> tuple[float, float]:
    if not hasattr(pair, "__len__") or len(pair) != 2 or not all(map(is_number, pair)):
        raise TypeError(f"each argument needs a range of its own, as (low, high), not {pair!r:.60}")
    low, high = map(float, pair)
    if not (low <= high and math.isfinite(high - low)):
        raise ValueError(f"a range is two finite numbers, the lower first, not {pair!r}")
    return low, high


def _numbers_in(low: float, high: float, count: int, source: random.Random) -> list[float]:
    """The middle; then, shuffled, round numbers, the ends, and even spreads by value and by size.

    They are not left to Hypothesis, whose choice depends on the constants in every loaded file.
    """

    def shares(count: int) -> list[float]:
        return [(k + source.random()) / count for k in range(count)]

    largest = max(abs(low), abs(high))
    # Far below this, the squares in a perfectly good formula underflow.
    smallest = 1e-12 * min(largest, 1.0) if low <= 0 <= high else min(abs(low), abs(high))
    sizes = [smallest ** (1 - share) * largest**share for share in shares(3 * count // 10)]
    numbers = [source.choice([x for x in (s, -s) if low <= x <= high] or [low]) for s in sizes]
    special = [low, high, *(x for x in _ROUND_NUMBERS if low < x < high)]
    numbers += [special[k % len(special)] for k in range(count // 8)]
    numbers += [low + share * (high - low) for share in shares(count - 1 - len(numbers))]
    source.shuffle(numbers)
    return [low / 2 + high / 2, *numbers]


def _rounded(
    point: Point, limits: Sequence[tuple[float, float]], fails: Callable[[Point], bool]
) -> Point:
    """The failing point with as few digits as keep it failing."""
    for index, (low, high) in enumerate(limits):
        shorter = [to_figures(point[index], digits) for digits in range(1, 17)]
        for x in (1.0, -1.0, 2.0, -2.0, *shorter):
            moved = (*point[:index], x, *point[index + 1 :])
            if low <= x <= high and fails(moved):
                point = moved
                break
    return point


def _too_few_checked(reports: Sequence[Report]) -> str:
    passed = sum(map(bool, reports))
    if passed >= FEWEST_CHECKED * len(reports):
        return ""
    usual = Counter(report.verdict for report in reports if not report).most_common(1)[0][0]
    example = next(report for report in reversed(reports) if report.verdict == usual)
    return (
        f"only {passed} of {len(reports)} points could be checked, so nothing is shown: choose "
        f"ranges in which the function is defined and has a slope. For example:\n\n{example}"
    )
