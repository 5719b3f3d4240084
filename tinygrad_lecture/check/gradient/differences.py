"""One estimate of a slope, with its uncertainty.

A `Ladder` samples a function of one number at x ± h, for steps h that grow by a fixed ratio. Three
neighbouring rungs give a slope. How badly they fit one smooth curve shows its error, whether that
comes from a step that is too long, from a corner or from rounding.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import mul
from typing import NamedTuple

EPSILON = sys.float_info.epsilon
RATIO = 3.7183  # between steps. Far from any simple fraction, so that no wave can hide between them
SAFETY = 8.0  # an error bound is this many times the misfit seen
REACH = 1e4  # the largest step, in units of max(|x|, 1)
MINUTE = 1e-5  # a jump of this share of the function's range may be rounding, if only float32's

Curve = Callable[[float], float]  # gives nan where the function is not defined


def expected_noise(value: float, inputs: Iterable[float], slopes: Iterable[float | None]) -> float:
    """The rounding in a result whose inner steps are unseen: its own, and that of its terms."""
    terms = sum(map(abs, map(mul, inputs, [slope or 0.0 for slope in slopes])))
    return EPSILON * (abs(value) + (terms if math.isfinite(terms) else 0.0))


class Rung(NamedTuple):
    """How much the function rises from x to x − step, and to x + step."""

    step: float
    left: float
    right: float

    @property
    def slope(self) -> float:
        """The central difference."""
        return (self.right - self.left) / (2 * self.step)

    @property
    def bend(self) -> float:
        """The slope on the right minus the slope on the left."""
        return (self.right + self.left) / self.step

    @property
    def rise(self) -> float:
        """The larger change."""
        return max(abs(self.left), abs(self.right))


class Estimate(NamedTuple):
    """A slope, a bound on its error, and the step that measured it."""

    slope: float
    error: float
    step: float


NO_ESTIMATE = Estimate(math.nan, math.inf, math.nan)


class Ladder:
    """Samples of `curve` around x, taken when first needed. `noise` is the rounding of `value`.

    By default the steps run from the spacing of floats at x to far beyond x.
    """

    def __init__(
        self, curve: Curve, x: float, value: float, noise: float, first: float = 0
    ) -> None:
        self.curve, self.x, self.value, self.noise = curve, x, value, noise
        self.scale = max(abs(x), 1.0)
        self.first = first or (max(3 * math.ulp(x), 1e-300) if x else 1e-40)
        self._rungs: list[Rung] = []

    def __getitem__(self, level: int) -> Rung:
        while len(self._rungs) <= level:
            self._rungs.append(
                self.sample(self._rungs[-1].step * RATIO if self._rungs else self.first)
            )
        return self._rungs[level]

    def sample(self, step: float) -> Rung:
        """The rung for about this step, adjusted so that x ± step are floats."""
        x, value = self.x, self.value
        step = (abs(x) + step) - abs(x)
        return Rung(step, self.curve(x - step) - value, self.curve(x + step) - value)

    def rounding(self, rung: Rung) -> float:
        """A bound on the rounding error in either of the rung's two changes."""
        return 2 * self.noise + 4 * EPSILON * rung.rise + 4 * math.ulp(0.0)

    def fits(self) -> Iterator[tuple[Rung, float, float]]:
        """Each rung, its slope, and how far it and the next two are from one smooth curve."""
        level = 0
        while (far := self[level + 2]).step <= REACH * self.scale:
            near, middle = self[level], self[level + 1]
            slope = _extrapolated(near, middle)
            odd = slope - _extrapolated(middle, far)
            even = near.bend - _bend_between(middle, far, near.step)
            if not math.isfinite(odd + even):
                return  # the function ends here
            yield near, slope, max(abs(odd), abs(even) / 2) * near.step
            level += 1

    def best(self, enough: float = 0.0, longest: float = math.inf) -> Estimate:
        """The most exact estimate that the shorter steps support, or the first that is `enough`.

        A derivative is a limit, so the climb ends where a step contradicts those below it.
        """
        best, worst_misfit = NO_ESTIMATE, 0.0
        for rung, slope, misfit in self.fits():
            # Noise seen at a shorter step is still there at this one, even if luck hides it.
            worst_misfit = max(worst_misfit, misfit)
            error = (SAFETY * worst_misfit + self.rounding(rung)) / rung.step
            contradicts = abs(slope - best.slope) > error + best.error
            if contradicts or error > 100 * best.error or rung.step > longest:
                break
            if error < best.error:
                best = Estimate(slope, error, rung.step)
            if best.error < enough:
                break
        return best

    def hidden_noise(self) -> float:
        """Rounding inside the function, which turns (x + 1e8) − 1e8 into a flight of stairs.

        Steps that stay on one stair give a steady, wrong slope. Longer steps give the stairs away:
        the misfit of a curve or a corner grows with the step, and that of rounding does not.
        """
        fits = list(self.fits())
        rises = [self[level].rise for level in range(len(fits) + 2)]
        span = max((rise for rise in rises if math.isfinite(rise)), default=0.0)
        minute = MINUTE * min(span, 1e3)
        heights = [EPSILON * min(span, 1.0)]  # that of an unseen 1 + x
        for (rung, _, misfit), (_, _, later) in zip(fits, fits[3:], strict=False):
            if later < RATIO * misfit and (misfit < minute or rung.step < 1e-6):
                heights.append(misfit)
        # Far out in a sigmoid's tail nothing moves at all, until the first stair.
        first_rise = next(filter(None, rises), 0.0)
        if rises[0] == 0 and first_rise < MINUTE * min(span, 1.0):
            heights.append(first_rise)
        return max(heights)

    def has_corner(self, error: float) -> bool:
        """Whether the two sides' values differ at x, or their slopes do and so explain `error`."""
        sides = [self[k].left for k in range(3)], [self[k].right for k in range(3)]
        smallest_jump = 8 * self.rounding(self[0]) + 1e-9
        if any(abs(side[0]) > smallest_jump and _steady(side) for side in sides):
            return True
        for level, (rung, _, _) in enumerate(self.fits()):
            if rung.step > 1e-6 * self.scale:
                break
            shows = 8 * self.rounding(rung) / rung.step < abs(rung.bend) < 10 * error
            if shows and _steady([self[level + k].bend for k in range(3)]):
                return True
        return False


def _steady(numbers: Sequence[float]) -> bool:
    return all(abs(number - numbers[0]) <= 0.05 * abs(numbers[0]) for number in numbers)


def _extrapolated(near: Rung, far: Rung) -> float:
    """Richardson extrapolation: the slope at step 0, given that its error varies as step²."""
    return near.slope + (near.slope - far.slope) / ((far.step / near.step) ** 2 - 1)


def _bend_between(middle: Rung, far: Rung, step: float) -> float:
    """The bend at `step` of the smooth curve through two longer rungs: a·step + b·step³."""
    inner, outer = step / middle.step, far.step / middle.step
    cubic = (far.bend / outer - middle.bend) / (outer * outer - 1)
    return inner * (middle.bend + cubic * (inner * inner - 1))
