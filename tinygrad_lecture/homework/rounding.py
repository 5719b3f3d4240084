"""What rounding can make of a result, found by a room full of simulated students.

Worst-case ranges would be simpler, but they grow so fast from layer to layer that they let real
mistakes through. Rounding errors mostly cancel, and here they do too.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..record import Array

SLACK = 1e-6  # relative: lets float32 through
MARGIN = 0.25  # of the students' spread, on each side: room for one who rounds in yet another way
STUDENTS = 600

# The ways to round. Two figures are only for a finished result, and only as a fixed habit.
_WAYS = _EXACT, _TWO_DECIMALS, _THREE_DECIMALS, _CUT_AT_THREE, _THREE_FIGURES = range(5)
_TWO_FIGURES = len(_WAYS)

_TERSE = STUDENTS - 40  # the students from this one on write every result to two figures
_POOL = 251  # how many different operations' worth of whims are drawn

_draw = np.random.RandomState(0)  # the one generator whose numbers NumPy promises to keep
_USUAL = np.repeat(_WAYS, [8, 9, 1, 1, 1])  # each way, as often as it is chosen
_habits = _draw.choice(_USUAL, (2, 1, STUDENTS))  # on the way, and at the end
_steadiness = _draw.uniform(-0.5, 1.3, STUDENTS)  # the chance that a student keeps to them
_habits[0, :, _TERSE:], _habits[1, :, _TERSE:], _steadiness[_TERSE:] = _EXACT, _TWO_FIGURES, 1
_habits[..., :2], _steadiness[:2] = _EXACT, 1
_steady, _tie = _draw.random_sample((2, _POOL, STUDENTS))
_ways = np.where(_steady < _steadiness, _habits, _draw.choice(_USUAL, (_POOL, STUDENTS)))
_halves = np.where(_tie < _draw.uniform(-0.5, 1.5, STUDENTS), 0.5 + 1e-9, 0.5 - 1e-9)  # up, down

# These are indexed by the stage, the operation and the student.
_ON_THE_WAY, _AT_THE_END = 0, 1
_UNIT = np.array([1, 0.01, 0.001, 0.001, 0.01, 0.1])[_ways]
_HALF = np.where(_ways == _CUT_AT_THREE, 1e-9, _halves)
_IS_EXACT, _BY_FIGURES = _ways == _EXACT, _ways >= _THREE_FIGURES


@dataclass(frozen=True)
class Results:
    """An array as each student has it: the last axis of `values` runs over the students.

    Every operation is rounded. A result that is exact at two decimals stays exact.
    `key` stands for the question and the operations since, and picks who rounds which way. It owes
    nothing to the numbers, whose last bits differ from machine to machine.
    """

    values: Array
    key: int = 0

    @classmethod
    def exactly(cls, numbers: Any) -> Results:
        """Numbers on which all the students agree."""
        return cls(np.asarray(numbers, float)[..., None])

    @classmethod
    def printed(cls, numbers: Any) -> Results:
        """Numbers read off the sheet. The second student copies four figures, then never rounds."""
        exact = cls.exactly(numbers).values
        unit = _first_figure(exact) / 1000
        copied = np.where(np.arange(STUDENTS) == 1, (exact / unit).round() * unit, exact)
        return cls(copied).through(np.positive)

    @property
    def unrounded(self) -> Array:
        """The first student's numbers. That one never rounds."""
        return self.values[..., 0]

    @property
    def careful(self) -> Array:
        """The numbers of the two students who do not round as they work."""
        return self.values[..., :2]

    def allow(self, numbers: Array, room: Any = 0) -> Any:
        """For each entry, whether it is within `room` of what rounding could give."""
        values = self.values
        if values.shape[-1] > _TERSE and not has_two_figures(numbers):
            values = values[..., :_TERSE]
        low, high = values.min(axis=-1), values.max(axis=-1)
        room = room + MARGIN * (high - low) + SLACK * np.abs(numbers) + 1e-12
        return (low - room <= numbers) & (numbers <= high + room)

    def pinned(self, written: Array, room: Array) -> Results:
        """What is worked with after writing these numbers down; nan leaves an entry as it is.

        Every other student goes on from a calculator, whose number is within `room` of that.
        """
        written, room = written[..., None], room[..., None] * (np.arange(STUDENTS) % 2)
        kept = np.clip(self.values, written - room, written + room)
        return self._then(np.where(np.isnan(written), self.values, kept))

    def or_else(self, other: Results) -> Results:
        """Two ways to one result: a third of the students take the other."""
        return Results(np.where(np.arange(STUDENTS) % 3, self.values, other.values), self.key)

    def written_down(self, name: str) -> Results:
        """The finished result `name`, which some students round more than the steps towards it."""
        key = zlib.crc32(name.encode())
        return Results(_rounded(self.values, key, _AT_THE_END), key)

    def through(self, function: Callable[[Any], Any]) -> Results:
        """A function of each entry."""
        return self._then(function(self.values))

    def sum(self) -> Results:
        """The sum along the array's last axis."""
        return self._then(self.values.sum(axis=-2))

    def column(self) -> Results:
        """A vector as a matrix of one column."""
        return Results(self.values[:, None], self.key)

    def transposed(self) -> Results:
        """A matrix with its rows as columns."""
        return Results(self.values.swapaxes(0, 1), self.key)

    def __neg__(self) -> Results:
        return Results(-self.values, self.key)

    def __add__(self, other: Results) -> Results:
        return self._then(self.values + other.values, other.key)

    def __sub__(self, other: Results) -> Results:
        return self + -other

    def __mul__(self, other: Results) -> Results:
        return self._then(self.values * other.values, other.key)

    def __truediv__(self, other: Results) -> Results:
        return self._then(self.values / other.values, other.key)

    def _then(self, values: Array, other_key: int = 0) -> Results:
        key = zlib.crc32(f"{self.key} {other_key} {values.shape[:-1]}".encode())
        return Results(_rounded(values, key, _ON_THE_WAY), key)


def has_two_figures(numbers: Array) -> bool:
    """Whether no entry shows more than two significant figures."""
    figures = 10 * numbers / _first_figure(numbers)
    return not (np.abs(figures - figures.round()) > 100 * SLACK).any()


def _first_figure(x: Array) -> Any:
    return 10 ** np.floor(np.log10(np.abs(x) + 1e-30) + 1e-12)


def _rounded(x: Array, key: int, stage: int) -> Array:
    rows = stage, (key % _POOL + np.arange(x[..., 0].size).reshape(x.shape[:-1])) % _POOL
    x = x if x.shape[-1] == STUDENTS else x.repeat(STUDENTS, axis=-1)
    unit, by_figures = _UNIT[rows].copy(), _BY_FIGURES[rows]
    unit[by_figures] *= _first_figure(x[by_figures])
    rounded = np.copysign(np.floor(np.abs(x) / unit + _HALF[rows]) * unit, x)
    return np.where(_IS_EXACT[rows], x, rounded)
