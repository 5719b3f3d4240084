"""Marking a derivative that a student typed, as a formula or as its value at one point."""

import random
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ...check import gradcheck
from ...check.gradient.report import Report
from ...engine import Value
from ...formula import evaluate
from ...formula.grammar import CONSTANTS, RECIPROCALS
from ...formula.tokens import INDEX, NAME, function_called, one_spelling
from ...show.text.numbers import tidy, to_figures
from ...typed_numbers import read_number

Point = Mapping[str, float]
# How far the other points lie, as shares of each variable's size.
NEAR, FAR = (0.001, 0.01, 0.01, 0.01), (0.1, 0.5, 0.5, 2, 2, 4)
_HEADING = re.compile(rf"(?:[^=]*/\s*\(?[d∂]\s*({NAME}{INDEX})|\s*f_\{{?({NAME}))[^=]*=")


class Judgement(NamedTuple):
    """A verdict of `gradcheck`, or "partly" for a formula that holds only near the point."""

    verdict: str
    words: str


def judge_derivative(formula: str, typed: str, wrt: str, point: Point) -> Judgement:
    """A formula must hold at other points too: at x = 2, x + 2 passes for the slope of x²."""
    wrt = variable_in_heading(typed, point) or wrt
    typed = _with_products(typed.rpartition("=")[2], point)
    if not typed.strip():
        raise ValueError("type your derivative first")
    source = random.Random(0)
    near, far = ([_moved(point, spread, source) for spread in ring] for ring in (NEAR, FAR))
    far += [{**near[0], wrt: -near[0][wrt]}, {name: -x for name, x in near[0].items()}]

    def check(at: Point, slope: float | None = None) -> Report:
        grad = (lambda x: _value(typed, {**at, wrt: x})) if slope is None else slope
        return gradcheck(lambda x: _value(formula, {**at, wrt: x}), at[wrt], grad=grad)

    if (slope := _as_number(typed, [*near, point])) is not None:
        here = check(point, slope)
        return Judgement("pass", "That is the slope at this point.") if here else _doubt(here)
    if (here := check(point)).verdict == "fail":
        return _doubt(here)
    passes = 0
    for other in [*near, *far]:
        if (report := check(other)).verdict == "fail":
            where = ", ".join(f"{name} = {tidy(x)}" for name, x in other.items())
            if other in far and passes:
                return Judgement("partly", f"It holds nearby, but not at {where}: {_gap(report)}")
            return Judgement("fail", f"Not at {where}: {_gap(report)}")
        passes += bool(report)
    if passes < len(NEAR) / 2:
        return Judgement("inconclusive", "Too few points near this one could be measured.")
    if here:
        return Judgement("pass", f"It matches finite differences here and at {passes} more points.")
    return Judgement("pass", f"It matches at {passes} other points. {_doubt(here).words}")


def variable_in_heading(typed: str, point: Point) -> str | None:
    """The y of a heading such as "df/dy =", "∂f/∂y =" or "f_y =", if there is such a heading."""
    if not (heading := _HEADING.match(typed)):
        return None
    if (name := one_spelling(heading[1] or heading[2])) not in point:
        raise ValueError(f"the heading names {name:.60}, which is none of the variables")
    return name


def _with_products(typed: str, point: Point) -> str:
    """2xy as 2x y, and xe^x as x e^x: the formula has named the variables, so xy is no new one."""
    factors = sorted([*point, *CONSTANTS], key=len, reverse=True)
    factor = re.compile("|".join(map(re.escape, factors)))

    def parted(match: re.Match[str]) -> str:
        found, rest = [], match[0]
        while rest and not (function_called(rest) or rest in RECIPROCALS):  # as in xcos(x)
            if not (start := factor.match(rest)):
                return match[0]
            found.append(start[0])
            rest = rest[start.end() :]
        return " ".join([*found, rest]).strip()

    return re.sub(NAME, parted, typed)


def _value(text: str, at: Mapping[str, Value | float]) -> Value | float:
    variables = {name: x if isinstance(x, Value) else Value(x) for name, x in at.items()}
    result: Value | float = evaluate(text, variables)
    return result


def _as_number(typed: str, points: list[Point]) -> float | None:
    """Its number, or None if it uses a variable. It must have a value at one of the points."""
    with suppress(ValueError):
        return read_number(typed, "it")  # which also takes a decimal comma
    for point in points[:-1]:
        with suppress(ValueError, ArithmeticError):
            return _as_float(_value(typed, point))
    return _as_float(_value(typed, points[-1]))


def _as_float(result: Value | float) -> float | None:
    return None if isinstance(result, Value) else result


def _moved(point: Point, spread: float, source: random.Random) -> Point:
    moved = (x + spread * source.uniform(-1, 1) * (abs(x) or 1) for x in point.values())
    return {name: to_figures(x, 6) for name, x in zip(point, moved, strict=True)}


def _doubt(report: Report) -> Judgement:
    """Why the visitor's own point did not pass."""
    if report.verdict == "fail":
        return Judgement("fail", f"At this point {_gap(report)}")
    words = f"At this point, {report.rows[0].cause}." if report.rows else report.reason
    return Judgement(report.verdict, words)


def _gap(report: Report) -> str:
    yours, slope = report.rows[0].claimed, report.rows[0].measured
    digits = next((d for d in (4, 8) if tidy(yours, d) != tidy(slope, d)), 12)
    return f"yours gives {tidy(yours, digits)}, and the slope measures {tidy(slope, digits)}."
