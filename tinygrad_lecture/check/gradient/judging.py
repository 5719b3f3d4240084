"""The verdict on one claimed slope.

A claim fails only if it is well beyond the estimate's error, and passes only if that error is
small enough to have shown a fault. A few steps can show agreement; anything else needs them all.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from .differences import (
    EPSILON,
    MINUTE,
    NO_ESTIMATE,
    RATIO,
    Curve,
    Estimate,
    Ladder,
    expected_noise,
)

RESOLUTION = 1e-4  # a pass has measured the slope to this fraction of itself, or better
LENIENCY = 1e-7  # the fraction of a claim that its own rounding may cost it, even in float32
NEGLIGIBLE = 1e-7  # of a network's largest gradient
LONGEST = 0.1  # a longer step could stride over a wave, so it cannot fail a claim

HIDDEN = "rounding hides the slope, or the function is too rough for any step to measure it"
EDGE = "the point is on the edge of the function's domain"
CORNER = "the function has a corner or a jump here, so it has no derivative"
INNER_CORNER = "an operation inside has a corner here, so backward may miss the function's slope"
UNSTEADY = "the claimed slope changes faster than any step can follow"
LUCKY = "the slope is 0, where a wrong formula is right too, and the formula is wrong nearby"
RANDOM = "the function gives different results for the same input"


@dataclass(slots=True)
class Claim:
    """That `curve`, which is `value` at x, has this `slope` there."""

    curve: Curve
    x: float
    value: float
    slope: float
    noise: float  # the rounding expected in `value`
    elsewhere: Curve | None = None  # the claimed slope at other points, where that is known
    largest_term: float = 0.0  # of the sum that gave `slope`
    blocked: bool = False  # whether every path from x ends in an exact 0, such as a dead ReLU's
    on_kink: bool = False  # whether x feeds an operation that is on a kink
    negligible: float = 0.0  # agreement to within this is enough, however small the slope

    @property
    def rounding(self) -> float:
        """How far rounding may have moved `slope` itself."""
        if not math.isfinite(self.slope):
            return 0.0
        return LENIENCY * abs(self.slope) + 64 * EPSILON * self.largest_term

    def ladder(self, first: float = 0.0) -> Ladder:
        """Samples of the curve, from the step `first` upwards."""
        return Ladder(self.curve, self.x, self.value, self.noise, first)


class Finding(NamedTuple):
    """A verdict, the estimate behind it and, unless it is pass or fail, the cause."""

    verdict: str
    estimate: Estimate = NO_ESTIMATE
    cause: str = ""


def judge(claim: Claim, thorough: bool = True) -> Finding:
    """Measure the slope and compare. Without `thorough`, a steady disagreement is believed."""
    step = _likely_step(claim)
    found = _at_one_step(claim, step) or _at_a_few_steps(claim, step, thorough)
    found = found or _at_every_step(claim, claim.ladder())
    if found.verdict == "pass" and _is_lucky(claim, found.estimate):
        return Finding("inconclusive", found.estimate, LUCKY)
    return found


def compare(claim: Claim, estimate: Estimate, size: float = 0.0) -> Finding:
    """The verdict that one estimate gives. A slope of 0 needs a `size` to be measured against."""
    gap, error = abs(claim.slope - estimate.slope), estimate.error + claim.rounding
    if not math.isfinite(claim.slope):  # wrong wherever there certainly is a slope
        if estimate.error <= RESOLUTION * max(1.0, abs(estimate.slope)):
            return Finding("fail", estimate)
    elif gap <= error <= RESOLUTION * max(abs(claim.slope), size):
        return Finding("pass", estimate)
    elif claim.negligible and gap <= claim.negligible and estimate.error <= claim.negligible:
        return Finding("negligible", estimate, HIDDEN)
    elif gap > 3 * error:
        return Finding("fail", estimate)
    return Finding("inconclusive", estimate, HIDDEN)


def _likely_step(claim: Claim) -> float:
    """A millionth of x, or as much more as it takes to lift the slope out of the noise."""
    step = max(1e-6 * abs(claim.x), 1e-300) if claim.x else 1e-6
    if not claim.slope or not math.isfinite(claim.slope):
        return step
    needed = 20 / RESOLUTION * claim.noise / abs(claim.slope)
    return max(step, min(needed, 1e-3 * max(abs(claim.x), 1.0)))


def _at_one_step(claim: Claim, step: float) -> Finding | None:
    """A pass from one central difference, if nothing but rounding separates it from the claim."""
    ladder = claim.ladder(step)
    rung = ladder[0]
    if claim.blocked and rung.left == rung.right == claim.slope == 0:
        return Finding("pass", Estimate(0.0, 0.0, rung.step))
    error = ladder.rounding(rung) / rung.step + claim.rounding
    size = abs(claim.slope)
    smooth = abs(rung.bend) <= size / 100 and not claim.on_kink
    if smooth and abs(rung.slope - claim.slope) <= error <= RESOLUTION * size < math.inf:
        return Finding("pass", Estimate(rung.slope, error, rung.step))
    return None


def _at_a_few_steps(claim: Claim, step: float, thorough: bool) -> Finding | None:
    """A verdict from the steps around `step`, if they show no more noise than was expected."""
    ladder = claim.ladder(step / RATIO**2)
    first = next(ladder.fits(), None)
    if claim.on_kink or first is None or first[2] > 10 * ladder.rounding(ladder[0]):
        return None
    if not (claim.negligible or ladder[2].rise):  # flat at these steps, so at all shorter ones
        return _at_every_step(claim, ladder)
    best = ladder.best(enough=max(RESOLUTION / 10 * abs(claim.slope), claim.negligible / 10))
    found = compare(claim, best)
    if found.verdict == "fail":
        return None if thorough else found
    if found.verdict == "inconclusive":
        # If longer steps were better, shorter ones will not help.
        shorter_may_help = best.step == ladder[0].step
        return None if shorter_may_help or _size_around_zero(claim, ladder, best) else found
    return found


def _at_every_step(claim: Claim, ladder: Ladder) -> Finding:
    """The verdict once the function's own noise has been measured, and its corners looked for."""
    first = compare(claim, ladder.best())
    if first.verdict in ("pass", "negligible"):
        return first
    corner = ladder.has_corner(first.estimate.error)
    ladder.noise = max(claim.noise, ladder.hidden_noise())
    best = ladder.best()
    found = compare(claim, best, _size_around_zero(claim, ladder, best))
    if found.verdict == "pass":
        return found
    if any(claim.curve(claim.x) != claim.value for _ in range(8)):
        return Finding("inconclusive", NO_ESTIMATE, RANDOM)
    if corner:
        return Finding("kink", NO_ESTIMATE, CORNER)
    if claim.on_kink:
        return Finding("kink", best, INNER_CORNER)
    if best is NO_ESTIMATE:
        return Finding("inconclusive", best, EDGE)
    if first.verdict != "fail" and 0 < first.estimate.error < min(best.error, abs(claim.slope)):
        return first  # short steps agree with the claim, and the noise may be a corner further off
    if found.verdict != "fail":
        return found
    # In float32 the tail of a sigmoid is quite flat, although it should have a tiny slope.
    too_tiny = best.slope == 0 and abs(claim.slope) < MINUTE * abs(claim.value)
    stairs = best.slope == 0 and _may_be_stairs(claim, ladder)
    if too_tiny or stairs or compare(claim, ladder.best(longest=LONGEST)).verdict != "fail":
        return Finding("inconclusive", best, HIDDEN)
    return Finding("inconclusive", best, UNSTEADY) if _is_unsteady(claim, ladder, best) else found


def _may_be_stairs(claim: Claim, ladder: Ladder) -> bool:
    """Whether rounding may have made a flat stair, as it does in −log(1 − σ(x)) from x = 30.

    Then the flight climbs as the claim says, or it soon ends where the last digit is lost.
    """
    climbs = math.isclose(ladder.sample(LONGEST).slope, claim.slope, rel_tol=0.1)
    return climbs or not math.isfinite(ladder.sample(RATIO).slope)


def _size_around_zero(claim: Claim, ladder: Ladder, best: Estimate) -> float:
    """For a claim that is 0 but for rounding, as for sin at π/2, the size of the slopes nearby."""
    around = ladder.sample((abs(claim.x) or 1.0) / 16 or ladder.first)
    drift = 4 * abs(around.bend) / around.step * math.ulp(claim.x)  # from one float to the next
    if not (
        abs(claim.slope) <= claim.rounding + drift and abs(best.slope) <= 3 * best.error + drift
    ):
        return 0.0
    # Where nothing moves, the function is flat only if its noise could not hide a real slope.
    flat = 0.0 if around.rise or ladder.noise > 1e-9 else _flat_size(ladder)
    return max(around.rise / around.step, claim.largest_term, flat)


def _flat_size(ladder: Ladder) -> float:
    """1 for a function that is truly flat here, and 0 for one that is fading out."""
    first_rise = next((rung.rise for rung, _, _ in ladder.fits() if rung.rise), math.inf)
    return 1.0 if first_rise > 4 * ladder.noise else 0.0


def _is_unsteady(claim: Claim, ladder: Ladder, best: Estimate) -> bool:
    """Whether a formula swings, within the shortest step that refutes it, by as much as it is off.

    That is a right formula that loses its digits, or a ripple too fine for floats to show.
    """
    formula, x, gap = claim.elsewhere, claim.x, abs(claim.slope - best.slope)
    if formula is None or not math.isfinite(gap):
        return False
    shortest = ladder.best(enough=gap / 3).step
    steps = [shortest * share for share in (0.13, 0.29, 0.47, 0.71, 1.0, 1.9, 3.1)]
    means = [(formula(x - step) + formula(x + step)) / 2 for step in steps]
    beside = [formula(math.nextafter(x, side)) for side in (-math.inf, math.inf)]
    if all(abs(slope - best.slope) <= best.error + gap / 1000 for slope in beside + means):
        return False  # it is wrong at this one point, by a special case
    return any(abs(mean - claim.slope) > gap / 4 for mean in means)


def _is_lucky(claim: Claim, best: Estimate) -> bool:
    """Whether a formula that is right at a stationary point, like −cos for sin, fails nearby."""
    if claim.elsewhere is None or claim.negligible or best.error <= RESOLUTION * abs(claim.slope):
        return False
    for side in (-1, 1):
        x = claim.x + side * (abs(claim.x) or 1.0) / 64
        value, slope = claim.curve(x), claim.elsewhere(x)
        if value != claim.value and math.isfinite(value + slope):
            noise = claim.noise + expected_noise(value, [x], [slope])
            if judge(Claim(claim.curve, x, value, slope, noise)).verdict == "fail":
                return True
    return False
