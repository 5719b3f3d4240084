"""The verdict on one claimed slope.

A claim fails only if it is beyond the measurement's error, and passes only if that error is small
enough to have shown a fault. Agreement is cheap to establish; anything else is looked at closely.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from .differences import EPSILON, NO_ESTIMATE, Curve, Estimate, Ladder, Rung
from .stairs import fading_height, is_minute, stair_height

RESOLUTION = 1e-4  # a pass has measured the slope to this fraction of itself, or better
LENIENCY = 1e-9  # the fraction of a claim that its own rounding may cost it

HIDDEN = "rounding hides a slope this small"
ROUGH = "the function is too rough here for any step to measure its slope"
EDGE = "the point is on the edge of the function's domain"
CORNER = "the function has a corner or a jump here, so it has no derivative"
STAIRS = "the function moves in stairs here, so the slope depends on the step"
UNSTEADY = "the claimed slope changes faster than any step can follow"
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
    opaque: bool = True  # whether the function may hold kinks and rounding that `noise` misses
    blocked: bool = False  # whether every path from x ends in an exact 0, such as a dead ReLU's
    on_kink: bool = False  # whether x feeds an operation that is on a kink
    negligible: float = 0.0  # agreement to within this is enough, however small the slope

    @property
    def rounding(self) -> float:
        """How far rounding may have moved `slope` itself."""
        if not math.isfinite(self.slope):
            return 0.0
        return LENIENCY * abs(self.slope) + 64 * EPSILON * self.largest_term


class Finding(NamedTuple):
    """A verdict, the measurement behind it and, unless it is pass or fail, the cause."""

    verdict: str
    estimate: Estimate = NO_ESTIMATE
    cause: str = ""


def judge(claim: Claim, thorough: bool = True) -> Finding:
    """Measure the slope and compare. Without `thorough`, a steady disagreement is believed."""
    step = _likely_step(claim)
    found = _glance(claim, step) or _look(claim, step, thorough)
    return found or _examine(claim, Ladder(claim.curve, claim.x, claim.value, claim.noise))


def _likely_step(claim: Claim) -> float:
    """A millionth of x, or as much more as it takes to lift the slope out of the noise."""
    if claim.blocked:
        return 1e-6 * abs(claim.x) or 1e-6
    needed = 20 / RESOLUTION * claim.noise / abs(claim.slope) if claim.slope else math.inf
    ceiling = (1e-3 if claim.slope else 1e-6) * max(abs(claim.x), 1.0)
    floor = 1e-13 * claim.opaque  # a shorter step may never leave one stair of an unseen 1 + x
    return max(1e-6 * abs(claim.x) or 1e-6, needed if needed < ceiling else ceiling, floor)


def _glance(claim: Claim, step: float) -> Finding | None:
    """A pass from one central difference, if nothing but rounding separates it from the claim."""
    ladder = Ladder(claim.curve, claim.x, claim.value, claim.noise, step)
    rung, size = ladder[0], abs(claim.slope)
    if claim.blocked and rung.left == rung.right == claim.slope == 0:
        return Finding("pass", Estimate(0.0, 0.0, 0, rung.step, 0.0))
    error = ladder.rounding(rung) / rung.step + claim.rounding
    smooth = abs(rung.bend) <= RESOLUTION * size or not (claim.opaque or claim.on_kink)
    if smooth and abs(rung.slope - claim.slope) <= error <= RESOLUTION * size < math.inf:
        return Finding("pass", Estimate(rung.slope, error, 0, rung.step, 0.0))
    return None


def _look(claim: Claim, step: float, thorough: bool) -> Finding | None:
    """A verdict from the steps near `step` and above, if they show no more noise than expected."""
    ladder = Ladder(claim.curve, claim.x, claim.value, claim.noise, step / 14)
    first = next(ladder.estimates(), NO_ESTIMATE)
    if not (claim.on_kink or first.misfit <= ladder.rounding(ladder[0]) * (1 if thorough else 100)):
        return None
    if claim.on_kink:
        on_corner = ladder.best(math.inf)[1] == first.step
        return Finding("kink", NO_ESTIMATE, CORNER) if on_corner else None
    saturated = not (claim.opaque or claim.slope or claim.largest_term or ladder[2].rise)
    if (
        saturated
        and ladder.sample(ladder.scale / 100).rise == 0 < ladder.sample(10 * ladder.scale).rise
    ):
        return _hidden(claim, first)
    if thorough and not (claim.negligible or ladder[0].rise or ladder[2].rise):
        return _examine(claim, ladder)  # flat at these steps, so flat at all smaller ones
    best, corner = ladder.best(
        RESOLUTION / 10 * abs(claim.slope)
        if abs(claim.slope) > claim.negligible
        else claim.negligible
    )
    if not _agrees(claim, best):
        return None if thorough else Finding("fail", best)
    # An unseen ripple can pass for a slope of 0 at these steps, so that needs the smaller ones.
    zero = _is_zero(claim, ladder[best.level])
    if not (zero and claim.opaque) and _is_resolved(claim, ladder, best):
        return Finding("pass", best)
    if best.error <= claim.negligible:
        return _hidden(claim, best)
    # Smaller steps only add rounding, so they would not resolve what these could not.
    if not zero and corner > 1e-6 * ladder.scale:
        return _hidden(claim, best)
    return None


def _hidden(claim: Claim, estimate: Estimate) -> Finding:
    negligible = estimate.error <= claim.negligible and _agrees(claim, estimate)
    return Finding("negligible" if negligible else "inconclusive", estimate, HIDDEN)


def _examine(claim: Claim, ladder: Ladder) -> Finding:
    """The verdict from every step that can tell anything."""
    found = _climb(claim, ladder)
    if found.verdict != "pass" and claim.on_kink:
        return Finding("kink", found.estimate, CORNER)
    found = _allow_for_stairs(claim, ladder, found)
    if (
        found.verdict != "pass"
        and found.cause != HIDDEN
        and any(claim.curve(claim.x) != claim.value for _ in range(12))
    ):
        return Finding("inconclusive", NO_ESTIMATE, RANDOM)
    if found.verdict == "fail" and _is_unsteady(claim, ladder, found.estimate):
        return Finding("inconclusive", found.estimate, UNSTEADY)
    return _hidden(claim, found.estimate) if found.cause == HIDDEN else found


def _climb(claim: Claim, ladder: Ladder) -> Finding:
    best, corner = ladder.best()
    if best is not NO_ESTIMATE and not _agrees(claim, best):
        if _is_refuted(claim, ladder, best):
            return Finding("fail", best)
    elif best is not NO_ESTIMATE and _is_resolved(claim, ladder, best):
        return Finding("pass", best)
    if corner <= 1e-6 * ladder.scale:
        return Finding("kink", NO_ESTIMATE, CORNER)
    if any(math.isnan(ladder[level].bend) for level in range(3)):
        return Finding("inconclusive", NO_ESTIMATE, EDGE)
    rung = ladder[best.level]
    quiet = best.misfit <= 64 * ladder.rounding(rung) and (_agrees(claim, best) or not rung.rise)
    return Finding("inconclusive", best, HIDDEN if quiet else ROUGH)


def _agrees(claim: Claim, estimate: Estimate) -> bool:
    return abs(claim.slope - estimate.slope) <= estimate.error + claim.rounding


def _is_refuted(claim: Claim, ladder: Ladder, best: Estimate) -> bool:
    """Whether a measurement that disagrees is sound enough to be believed."""
    window = ladder[best.level + 2]
    if best.misfit > max(window.rise / 100, 64 * EPSILON * abs(claim.value)):
        return False  # the steps jump over whatever the function does
    if abs(claim.slope - best.slope) < best.error * (3 if best.level >= 2 else 1000):
        return False  # samples can line up by luck, above all a few neighbouring floats
    if not math.isfinite(claim.slope):  # wrong only beside a slope that is certainly there
        return best.error < abs(best.slope) / 10
    if window.rise == 0 and abs(claim.slope) < 64 * EPSILON:
        return False  # an unseen 1 + x would swallow it
    # Long steps could stride over a wave that rounding hides, unless they show a clear trend.
    trend = window.rise > 1000 * ladder.rounding(window)
    longest = ladder.scale / 10 if trend else max(0.1, 1e-7 * abs(claim.x))
    return _finest_against(claim, ladder, best) <= longest


def _finest_against(claim: Claim, ladder: Ladder, best: Estimate) -> float:
    """The smallest step that can tell the claim from the measurement."""
    gap = abs(claim.slope - best.slope)
    return next((e.step for e in ladder.estimates() if e.error < gap / 3), best.step)


def _is_resolved(claim: Claim, ladder: Ladder, best: Estimate) -> bool:
    """Whether a fault would have shown. A slope of 0 is measured against the slopes around it."""
    error, rung = best.error + claim.rounding, ladder[best.level]
    if error <= RESOLUTION * abs(claim.slope):
        return True
    if not _is_zero(claim, rung):
        return False
    if error <= RESOLUTION * claim.largest_term:
        return True
    window = ladder[best.level + 2]
    if window.rise == 0 or (window.rise <= ladder.rounding(window) and rung.step > ladder.scale):
        return ladder.noise < 1e-9 * ladder.scale and not (
            window.rise == 0 and fading_height(ladder)
        )
    around = [ladder[level] for level in range(best.level, min(best.level + 4, ladder.count))]
    return any(error <= RESOLUTION * min(abs(r.left), abs(r.right)) / r.step for r in around)


def _is_zero(claim: Claim, rung: Rung) -> bool:
    """Whether the claim is 0 but for rounding, its own or that of x, as for sin at π/2."""
    curvature = abs(rung.bend) / rung.step
    return abs(claim.slope) <= claim.rounding + 4 * curvature * math.ulp(claim.x)


def _allow_for_stairs(claim: Claim, ladder: Ladder, first: Finding) -> Finding:
    """Judge again with more noise, for as long as the verdict rests on a single stair."""
    found = first
    for _ in range(4):
        height, at_stake = _stairs_under(claim, ladder, found)
        if not height > ladder.noise:
            return found
        minute = is_minute(ladder, height)
        meant = not minute and height > 1e-3 * at_stake * ladder.scale  # as those of x % 1 are
        if meant and found.verdict == "pass":
            return found
        ladder.noise = 2 * height
        found = _climb(claim, ladder)
        # Stairs that may be meant have two slopes, the tread's and the flight's: neither is wrong.
        if found.verdict == "kink" or (meant and found.verdict == "pass"):
            break
        tread = first.estimate
        apart = tread.slope == 0 or abs(tread.slope - found.estimate.slope) > tread.error
        if found.verdict == "fail" and not minute and apart and _agrees(claim, tread):
            break
    return Finding("inconclusive", found.estimate, STAIRS)


def _stairs_under(claim: Claim, ladder: Ladder, found: Finding) -> tuple[float, float]:
    """The height of stairs that could overturn a finding, and the slope that they could hide."""
    best = found.estimate
    if found.verdict == "fail" and math.isfinite(claim.slope):
        gap = abs(claim.slope - best.slope)
        return stair_height(ladder, best.level, gap), gap
    size = max(abs(claim.slope), abs(best.slope))
    if size == 0 and found.cause == HIDDEN:
        return fading_height(ladder), 0.0
    if claim.opaque and best.step < 1e-6 * ladder.scale and 0 < size < math.inf:
        return stair_height(ladder, best.level, RESOLUTION * size), size
    return 0.0, 0.0


def _is_unsteady(claim: Claim, ladder: Ladder, best: Estimate) -> bool:
    """Whether the claim swings, within the finest steps that refute it, by as much as it is off.

    That is a right formula that loses its digits, or a ripple too fine for floats to show.
    """
    elsewhere, x, gap = claim.elsewhere, claim.x, abs(claim.slope - best.slope)
    if elsewhere is None or not math.isfinite(gap):
        return False
    beside = [elsewhere(math.nextafter(x, side)) for side in (-math.inf, math.inf)]
    if all(abs(slope - best.slope) <= best.error + 1e-6 * gap for slope in beside):
        return False  # wrong at this one point, by a special case
    finest = _finest_against(claim, ladder, best)
    steps = [finest * share for share in (0.13, 0.29, 0.47, 0.71, 1.0, 1.9, 3.1)]
    means = [(elsewhere(x - step) + elsewhere(x + step)) / 2 for step in steps]
    return any(abs(mean - claim.slope) > gap / 4 for mean in means)
