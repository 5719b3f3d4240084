"""Arithmetic on ranges: everything that a careful student's rounding could make of a result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...nn.record import Array

SLACK = 1e-6  # relative: lets float32 through, and rounds a tie both ways


@dataclass(frozen=True)
class Range:
    """The least and the greatest value of each entry of an array.

    Each operation may be rounded, to two decimals or more, so its range grows to allow that. A
    result that is exact at two decimals stays exact, and rounding never changes a sign.
    """

    low: Array
    high: Array

    @classmethod
    def exactly(cls, numbers: Any) -> Range:
        """The range that holds just these numbers."""
        array = np.asarray(numbers, float)
        return cls(array, array)

    @classmethod
    def printed(cls, numbers: Any) -> Range:
        """The range of numbers read off the sheet, which rounds those with many digits."""
        return cls.exactly(numbers).rising(np.positive)

    def holds(self, numbers: Array) -> Any:
        """For each entry, whether it lies in the range."""
        slack = SLACK * np.abs(numbers) + 1e-12
        return (self.low - slack <= numbers) & (numbers <= self.high + slack)

    def written_down(self) -> Range:
        """The range of a finished result, which may also be cut to two significant figures."""
        return _rounded(self.low, self.high, figures=2)

    def rising(self, function: Callable[[Any], Any]) -> Range:
        """The range of a function that never falls."""
        return _rounded(function(self.low), function(self.high))

    def reciprocal(self) -> Range:
        """1/x, for positive x. It is not rounded, since a division is one operation."""
        return Range(1 / self.high, 1 / self.low)

    def sum(self) -> Range:
        """The sum along the last axis."""
        return _rounded(self.low.sum(axis=-1), self.high.sum(axis=-1))

    def arranged(self, how: Callable[[Array], Array]) -> Range:
        """The same entries in another shape."""
        return Range(how(self.low), how(self.high))

    def __neg__(self) -> Range:
        return Range(-self.high, -self.low)

    def __add__(self, other: Range) -> Range:
        return _rounded(self.low + other.low, self.high + other.high)

    def __sub__(self, other: Range) -> Range:
        return self + -other

    def __mul__(self, other: Range) -> Range:
        products = [x * y for x in (self.low, self.high) for y in (other.low, other.high)]
        return _rounded(np.min(products, axis=0), np.max(products, axis=0))


def _rounded(low: Array, high: Array, figures: int = 3) -> Range:
    return Range(-_rounded_up(-low, figures), _rounded_up(high, figures))


def _rounded_up(x: Array, figures: int) -> Array:
    """The most that rounding to two decimals or more, or to `figures` or more, can give."""
    nudge = 1e-12 * np.abs(x)
    last_figure = 10 ** (np.floor(np.log10(np.abs(x) + 1e-30)) - figures + 1)
    results = [x]
    for unit in (0.01, last_figure):
        results.append(np.floor((x + nudge) / unit + 0.5) * unit)
        results.append(np.ceil((x - nudge) / unit * 10) * unit / 10)  # any finer rounding
    return np.asarray(np.max(results, axis=0))
