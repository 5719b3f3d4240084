"""Checking gradients that are arrays: along a random direction, and by entry only on a failure.

The slope of the loss along a direction d is Σ gradient·d, so one difference tests every entry.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ...show.text.numbers import tidy
from . import slips
from .array_loss import Array, ArrayLoss
from .culprits import along
from .differences import EPSILON, RATIO, Curve, Estimate, Ladder
from .judging import HIDDEN, LONGEST, NEGLIGIBLE, RANDOM, Claim, Finding, judge
from .report import ArrayFinding, Report, Row, overall

ASIDE = 1e-3  # how far a point moves to leave a kink
ALLOWED = 1e-5  # of a gradient, so that log(p + 1e-9) may be treated as log(p)
COARSE = 0.02  # of a gradient: the error that is accepted from a loss that works in float32

BESIDE = "the point is on a kink, where there is no slope, so the check was made just beside it"
ON_KINK = (
    "the loss has a corner here, as a ReLU has at 0. Give grad as a function that works it out "
    "from the arrays, and the check is made just beside this point"
)
NEW_MASK = (
    "the loss draws random numbers, so these gradients may belong to other ones. Give grad as a "
    "function, and both get the same"
)


def check_arrays(f: Callable[..., Any], point: Any, grad: Any) -> Report:
    """`gradcheck` for a loss of arrays."""
    if grad is None:
        raise TypeError("arrays record no graph, so give their gradients: grad={'W': dW, 'b': db}")
    loss = ArrayLoss(f, point, grad)
    check = _Check(loss)
    report = check.report()
    if report.verdict == "kink" and callable(grad):
        check.move_aside()
        return replace(check.report(), notes=[BESIDE])
    if report.verdict == "fail" and not callable(grad) and loss.draws_afresh():
        return Report("inconclusive", cause=NEW_MASK)
    return report


def check_layer(
    forward: Callable[..., Any], inputs: Mapping[str, Any], backward: Callable[..., Any], dout: Any
) -> Report:
    """Check that `backward(dout)` is the gradient of Σ forward(**inputs)·dout."""
    dout = np.array(dout, dtype=float)

    def loss(**arrays: Any) -> Any:
        return np.sum(forward(**arrays) * dout)

    layer = ArrayLoss(loss, inputs, lambda **_: backward(dout.copy()[()]))
    return _LayerCheck(layer, dout).report()


class _Check:
    """The measurements of one loss."""

    def __init__(self, loss: ArrayLoss) -> None:
        self.loss, self.point, self.source = loss, loss.arrays, np.random.default_rng(0)

    def move_aside(self) -> None:
        """Leave a kink. Zero biases put many ReLU networks on one."""
        self.point = {name: x + ASIDE * self._direction(name) for name, x in self.point.items()}

    @np.errstate(all="ignore")  # a step may leave the domain
    def report(self) -> Report:
        """The verdict on every array."""
        self.value, self.claimed = self.loss.value(self.point), self.loss.gradients(self.point)
        if not math.isfinite(self.value):
            raise ValueError(f"the loss is {self.value} at these {', '.join(self.point)}")
        if self.loss.value(self.point) != self.value:
            return Report("inconclusive", cause=f"{RANDOM}; give its random generator a seed")
        sizes = {name: np.abs(g[np.isfinite(g)], dtype=float) for name, g in self.claimed.items()}
        self.largest = max(float(size.max(initial=0)) for size in sizes.values())
        terms = sum(_typical(sizes[name]) * float(abs(x).sum()) for name, x in self.point.items())
        self.noise = EPSILON * (abs(self.value) + terms)
        given = [*self.claimed.values(), *(self.loss.given[name] for name in self.point)]
        self.precision = max(np.finfo(np.result_type(x, 1.0)).eps for x in map(np.asarray, given))
        self.rows: list[Row] = []
        found = {name: self._of_array(name, g) for name, g in self.claimed.items()}
        return Report(overall(found.values()), self.rows, arrays=found)

    def _of_array(self, name: str, claimed: Array) -> ArrayFinding:
        array = self.point[name]
        if claimed.shape != array.shape and not (array.ndim == 0 and claimed.size == 1):
            return slips.of_shape(name, array, claimed, lambda g: self._is_right(name, g))
        claimed = claimed.astype(float).reshape(array.shape)
        if not np.isfinite(claimed).all():
            index = int(np.argmin(np.isfinite(claimed)))
            where = f"{tidy(claimed.flat[index])} at {_entry(name, array, index)}"
            return ArrayFinding("fail", "unknown", f"d{name} is {where}")
        direction = self._direction(name)
        found = self._judge(name, claimed, direction)
        if found.verdict in ("kink", "inconclusive"):
            cause = ON_KINK if found.verdict == "kink" else found.cause
            return ArrayFinding(found.verdict, None, f"d{name} could not be checked: {cause}")
        if found.verdict != "fail":
            return ArrayFinding("pass")
        near = found.estimate
        probes = [slips.Probe(direction, near)]
        row = self._worst_entry(name, claimed, probes[0])
        if row.verdict == "pass" and probes[0].agrees(claimed, self._slack(claimed)):
            return ArrayFinding("pass")
        self.rows.append(row)
        for direction in (self._direction(name) for _ in range(3)):
            probes.append(slips.Probe(direction, self._measure(name, direction, near)))
        evidence = slips.Evidence(
            name,
            array,
            claimed,
            probes,
            self._slack,
            row,
            sizes=[*self.loss.data(), *self.point.items()],
            ignores_upstream=self._ignores_upstream(name),
            fits_one_example=lambda: any(self._fits_examples(name, claimed)),
        )
        return slips.of_numbers(evidence)

    def _direction(self, name: str) -> Array:
        """Random, yet with no entry near 0, where a wrong gradient could hide."""
        shares = self.source.uniform(-0.5, 0.5, self.point[name].shape)
        return np.asarray(shares + np.copysign(0.5, shares))

    def _curve(self, name: str, direction: Array, start: float = 1.0) -> Curve:
        """The loss along a line, which passes through the point at `start`."""

        def at(where: list[float]) -> float:
            moved = self.point[name] + (where[0] - start) * direction
            return self.loss.value(self.point | {name: moved})

        return along(at, [start], 0)

    def _judge(self, name: str, claimed: Array, direction: Array) -> Finding:
        curve, slope = self._curve(name, direction), float(np.vdot(claimed, direction))
        negligible = max(NEGLIGIBLE * self.largest, ALLOWED * _typical(claimed))
        found = judge(Claim(curve, 1.0, self.value, slope, self.noise, negligible=negligible))
        size = max(float(np.linalg.norm(claimed)), self.largest / 10)
        if found.cause == HIDDEN and found.estimate.error <= COARSE * size:
            return Finding("pass", found.estimate)
        return found

    def _is_right(self, name: str, claimed: Array) -> bool:
        direction = self._direction(name)
        found = self._judge(name, claimed, direction)
        close = slips.Probe(direction, found.estimate).agrees(claimed, self._slack(claimed))
        return found.verdict in ("pass", "negligible") or (found.verdict == "fail" and close)

    def _slack(self, claimed: Array) -> float:
        """How far the claim's own rounding may move its sum along a direction."""
        rounding = 30 * float(self.precision) * self.largest * math.sqrt(claimed.size)
        return ALLOWED * float(np.linalg.norm(claimed)) + rounding

    def _measure(self, name: str, direction: Array, near: Estimate) -> Estimate:
        """A slope, from the step and the noise that were found along another direction."""
        noise = max(self.noise, near.error * near.step / 8)
        curve, first = self._curve(name, direction), min(near.step, LONGEST) / RATIO**2
        return Ladder(curve, 1.0, self.value, noise, first).best(longest=LONGEST)

    def _worst_entry(self, name: str, claimed: Array, probe: slips.Probe) -> Row:
        """Halve the entries again and again, each time keeping the half that disagrees more."""
        near, array = probe.estimate, self.point[name]
        step = min(near.step, LONGEST)
        low, high, gap = 0, array.size, probe.gap(claimed)
        while high - low > 1:
            middle, half = (low + high) // 2, np.zeros(array.shape)
            half.flat[low:middle] = probe.direction.ravel()[low:middle]
            rung = Ladder(self._curve(name, half), 1.0, self.value, 0.0).sample(step)
            first = float(np.vdot(claimed, half)) - rung.slope
            if abs(first) >= abs(gap - first):
                high, gap = middle, first
            else:
                low, gap = middle, gap - first
        alone = np.zeros(array.shape)
        alone.flat[low] = 1.0
        entry = slips.Probe(alone, self._measure(name, alone, near))
        right = entry.agrees(claimed, self._slack(claimed) / math.sqrt(array.size) * 10)
        at, slope = float(array.flat[low]), float(claimed.flat[low])
        verdict, curve = "pass" if right else "fail", self._curve(name, alone, at)
        return Row(_entry(name, array, low), at, slope, *entry.estimate, verdict, "", curve)

    def _ignores_upstream(self, name: str) -> bool:
        return False  # a loss has no upstream gradient

    def _fits_examples(self, name: str, claimed: Array) -> Iterator[bool]:
        """Whether the claim is right once every example is a copy of the first, or the last."""
        data = [x for _, x in self.loss.data() if x.flags.writeable]
        for axis, count in sorted({(axis, x.shape[axis]) for x in data for axis in (0, -1)}):
            batch = [x for x in data if x.shape[axis] == count > 1]
            for example in (0, -1) if batch else ():
                check = self._with([(x, x.take([example], axis)) for x in batch])
                yield check._is_right(name, claimed * count) or check._is_right(name, claimed)

    def _with(self, changes: list[tuple[Array, Array]]) -> _Check:
        """The same check with other numbers in some of the data."""
        other = copy(self)
        other.loss = copy(self.loss)
        other.loss.changes = changes
        other.value = other._curve(next(iter(self.point)), np.zeros(()))(1.0)
        return other


class _LayerCheck(_Check):
    """A layer can be given other upstream gradients, which shows what it does with them."""

    def __init__(self, loss: ArrayLoss, dout: Array) -> None:
        super().__init__(loss)
        self.dout = dout

    def _ignores_upstream(self, name: str) -> bool:
        other = self._with([(self.dout, self.source.normal(size=self.dout.shape))])
        return np.array_equal(other.loss.gradients(self.point)[name], self.claimed[name])

    def _fits_examples(self, name: str, claimed: Array) -> Iterator[bool]:
        for example in (0, -1) if self.dout.ndim and len(self.dout) > 1 else ():
            alone = np.zeros_like(self.dout)
            alone[example] = self.dout[example]
            yield self._with([(self.dout, alone)])._is_right(name, claimed)


def _typical(array: Array) -> float:
    return float(np.linalg.norm(array)) / math.sqrt(array.size or 1)


def _entry(name: str, array: Array, index: int) -> str:
    position = [int(k) for k in np.unravel_index(index, array.shape)]
    return f"{name}{position}" if position else name
