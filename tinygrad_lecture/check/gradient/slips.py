"""Naming the mistake in a wrong gradient.

Each kind of mistake has a repair. It is named only if the repaired gradient fits every measurement.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import tee
from typing import NamedTuple

import numpy as np

from ...show.text.numbers import tidy
from .array_loss import Array, Arrays
from .differences import Estimate
from .report import ArrayFinding, Row
from .wording import apart

ALLOWED = 1e-5  # of a gradient, so that log(p + 1e-9) may be treated as log(p)


def norm(array: Array) -> float:
    """Its length as a vector, which is also the usual size of its sum along a direction."""
    return float(np.linalg.norm(array.astype(float)))


class Probe(NamedTuple):
    """The measured slope of the loss along one direction."""

    direction: Array
    estimate: Estimate

    def gap(self, gradient: Array) -> float:
        """The slope that `gradient` predicts, minus the measured one."""
        return float(np.vdot(gradient, self.direction)) - self.estimate.slope

    def agrees(self, gradient: Array, slack: float) -> bool:
        """Whether the measurement's error, and this much more, can explain the gap."""
        return not abs(self.gap(gradient)) > 3 * self.estimate.error + slack


@dataclass
class Evidence:
    """What is known about the wrong gradient `claimed` of `array`."""

    name: str
    array: Array
    claimed: Array
    probes: list[Probe]
    worst: Row
    sizes: list[tuple[str, Array]]  # the arrays whose sizes a wrong factor may equal
    ignores_upstream: bool
    of_one_example: Iterable[tuple[Iterable[Probe], tuple[int, ...]]]  # and its possible counts

    def fits(self, repaired: Array, probes: Iterable[Probe] = ()) -> bool:
        """Whether it agrees with every probe, and three of them are fine enough to mean it."""
        gap = max(abs(probe.gap(self.claimed)) for probe in self.probes)
        slack, fine = min(ALLOWED * norm(repaired), gap / 100), 0
        for probe in probes or self.probes:
            if not probe.agrees(repaired, slack):
                return False
            fine += probe.estimate.error < gap / 100
        return fine >= 3

    def excess(self, *terms: Array) -> list[float]:
        """The multiples of these terms by which the claim is too large, by least squares."""
        weights = np.array([1 / (probe.estimate.error + 1e-300) for probe in self.probes])
        weights /= weights.max()
        slopes = weights * [[np.vdot(term, p.direction) for p in self.probes] for term in terms]
        gaps = weights * np.nan_to_num([probe.gap(self.claimed) for probe in self.probes])
        return list(map(float, np.linalg.lstsq(np.nan_to_num(slopes.T), gaps, rcond=None)[0]))


def of_shape(
    name: str, array: Array, gradients: Arrays, is_right: Callable[[Array], bool]
) -> ArrayFinding:
    """The finding for a gradient whose shape is not that of its array."""
    claimed = gradients[name]
    shapes = f"d{name} has shape {claimed.shape}, but {name} has shape {array.shape}"
    if claimed.T.shape == array.shape and is_right(claimed.T):
        return ArrayFinding("fail", "transposed", f"{shapes}: it is transposed")
    if claimed.size == array.size and is_right(claimed.reshape(array.shape)):
        shapes += ". Its numbers are right, so reshape it, or look at keepdims"
    for axis in range(claimed.ndim):
        summed = claimed.sum(axis)
        if summed.size == array.size < claimed.size and is_right(summed.reshape(array.shape)):
            shapes += f". It is right once it is summed over axis {axis}"
            break
    for other, gradient in gradients.items():
        if gradient.shape == array.shape and is_right(gradient):
            shapes += f". What was given as d{other} is the right d{name}, so look at their order"
            break
    return ArrayFinding("fail", "shape", shapes)


def of_numbers(evidence: Evidence) -> ArrayFinding:
    """The finding for a gradient that has the right shape and the wrong numbers."""
    slip, words = next(_explanations(evidence))
    return ArrayFinding("fail", slip, f"d{evidence.name} {words}")


def _explanations(evidence: Evidence) -> Iterator[tuple[str, str]]:
    """Those that fit, the most telling first."""
    name, array, claimed, worst = evidence.name, evidence.array, evidence.claimed, evidence.worst
    gave, should = apart(worst.claimed, worst.measured, worst.uncertainty)
    entry = f"for {worst.name} it is {gave}, but the slope measures {should}"
    if not claimed.any():
        yield "unknown", f"is all zeros: {entry}"
    if not any(probe.estimate.slope for probe in evidence.probes):
        yield "unknown", f"is not 0, but the loss does not change with the {name} that it is given"
    if evidence.ignores_upstream:
        yield "upstream", "is the same for every dout: multiply by the upstream gradient"
    if evidence.fits(-claimed):
        yield "sign", "has the wrong sign"
    if claimed.T.shape == array.shape and evidence.fits(claimed.T):
        yield "transposed", "is transposed"
    # With one or two different numbers, some factor or other would fit any mistake.
    varied = len(np.unique(np.round(abs(claimed[claimed != 0]) / abs(claimed).max(), 4))) >= 3
    share = 1 - evidence.excess(claimed)[0]  # the true gradient, as a share of the claim
    if abs(share) > 1e-9 and evidence.fits(share * claimed):
        times = max(abs(share), 1 / abs(share))
        whole = times < 1e5 and evidence.fits(claimed * _towards(share, round(times)))
        if varied or whole:
            yield "scale", _of_factor(share, round(times) if whole else times, evidence.sizes)
    multiple = evidence.excess(array)[0]
    if varied and evidence.fits(claimed - multiple * array):
        what = f"{'has an extra' if multiple > 0 else 'lacks'} {tidy(abs(multiple), 4)} × {name}"
        yield "penalty", f"{what}: look at the gradient of the penalty on {name}"
    # A penalty is added after the division by the batch size, so a wrong factor leaves it alone.
    excess, multiple = evidence.excess(claimed, array)
    share = 1 - excess
    if varied and 1e-5 < share < 1e5 and evidence.fits(share * claimed - multiple * array):
        times = max(share, 1 / share)
        if times > 1.5 and math.isclose(times, round(times), rel_tol=1e-3):
            yield "scale", f"without its penalty {_of_factor(share, round(times), evidence.sizes)}"
    for probes, counts in evidence.of_one_example:
        for count, copies in zip(counts, tee(probes), strict=False):
            if evidence.fits(claimed * count, copies):
                yield "one example", "comes from one example only: add up those of the whole batch"
    yield "unknown", f"is wrong: {entry}"


def _towards(share: float, times: int) -> float:
    """`times` or its inverse, whichever is like `share`, with the same sign."""
    return math.copysign(times if abs(share) > 1 else 1 / times, share)


def _of_factor(share: float, times: float, sizes: list[tuple[str, Array]]) -> str:
    too_large = abs(share) < 1
    words = f"is {tidy(times, 5)} times too {'large' if too_large else 'small'}"
    if share < 0:
        words = f"has the wrong sign and {words}"
    if times == 2:  # far more often than a size, this is the 2 or the ½ of a square
        words += ", as when the 2 from a square or the ½ in a loss is left out"
    for name, array in sizes:
        counts = {"entries": array.size}
        if array.ndim > 1:
            counts = {"rows": len(array), "columns": array.shape[-1]} | counts
        for what in (what for what, count in counts.items() if count == times):
            slip = "a sum where the loss takes a mean" if too_large else "a mean in place of a sum"
            perhaps = "perhaps " if times == 2 else ""
            return f"{words}, and {times} is the number of {what} of {name}: {perhaps}{slip}"
    for name, array in sizes:
        if times != 2 and array.ndim and math.isclose(times**2, array.shape[-1], rel_tol=1e-4):
            return f"{words}, which is the square root of the last size of {name}"
    return words
