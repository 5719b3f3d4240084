"""Checking gradients that are arrays: along a random direction, and by entry only on a failure.

The slope of the loss along a direction d is Σ gradient·d, so one difference tests every entry.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...show.text.numbers import tidy
from . import slips
from .array_loss import Array, ArrayLoss
from .culprits import along
from .differences import EPSILON, RATIO, SAFETY, Curve, Estimate, Ladder
from .judging import CORNER, HIDDEN, LONGEST, NEGLIGIBLE, RANDOM, Claim, judge
from .report import ArrayFinding, Report, Row, overall
from .slips import ALLOWED, Probe, norm

ASIDE = 1e-3  # how far a point moves to leave a kink
COARSE = 0.02  # the most that float32 may cost a gradient, or its measurement

BESIDE = "the point is on or very near a kink, so the check was made just beside it"
ON_KINK = (
    "the loss has a corner here, as a ReLU has at 0. Give grad as a function that works it out "
    "from the arrays, and the check is made just beside this point"
)
TOO_SMALL = "the gradients are so small that rounding may have spoiled them"
UNMEASURED = f"{HIDDEN}. Check in float64, with weights and inputs that are nearer to 1 in size"
NEW_MASK = (
    "the loss draws random numbers, so these gradients may belong to other ones. Give grad as a "
    "function, and both get the same"
)


def check_arrays(f: Callable[..., Any], point: Any, grad: Any) -> Report:
    """`gradcheck` for a loss of arrays."""
    if grad is None:
        raise TypeError("arrays record no graph, so give their gradients: grad={'W': dW, 'b': db}")
    check = _Check(ArrayLoss(f, point, grad))
    check.loss.in_place = check.loss.ignores_arguments()
    report = check.report()
    if report.verdict in ("kink", "inconclusive") and report.arrays and callable(grad):
        check.point = {name: x + ASIDE * check.direction(name) for name, x in check.point.items()}
        if (beside := check.report()).verdict in ("pass", "fail"):
            return replace(beside, notes=[BESIDE])
    if report.verdict == "fail" and not callable(grad) and check.loss.draws_afresh():
        return Report("inconclusive", cause=NEW_MASK)
    return report


def check_layer(
    forward: Callable[..., Any], inputs: Mapping[str, Any], backward: Callable[..., Any], dout: Any
) -> Report:
    """Check that `backward(dout)` is the gradient of Σ forward(**inputs)·dout."""
    dout = np.array(dout, dtype=float)

    def loss(**arrays: Any) -> Any:
        return np.sum(forward(**arrays) * dout)

    return _Check(ArrayLoss(loss, inputs, lambda **_: backward(dout.copy()[()])), dout).report()


class _Check:
    """The measurements of one loss. If it is a layer's, `dout` is the upstream gradient."""

    def __init__(self, loss: ArrayLoss, dout: Array | None = None) -> None:
        self.loss, self.point, self.dout = loss, loss.arrays, dout
        self.source = np.random.default_rng(0)

    @np.errstate(all="ignore")  # a step may leave the domain
    def report(self) -> Report:
        """The verdict on every array."""
        self.value, self.claimed = self.loss.value(self.point), self.loss.gradients(self.point)
        if not math.isfinite(self.value):
            raise ValueError(f"the loss is {self.value} at these {', '.join(self.point)}")
        if self.loss.value(self.point) != self.value:
            return Report("inconclusive", cause=f"{RANDOM}; give its random generator a seed")
        typical = {name: _typical(g[np.isfinite(g)]) for name, g in self.claimed.items()}
        terms = sum(typical[name] * float(abs(x).sum()) for name, x in self.point.items())
        self.largest, self.noise = max(typical.values()), EPSILON * (abs(self.value) + terms)
        given = [*self.claimed.values(), *(self.loss.given[name] for name in self.point)]
        single = any(np.asarray(x).dtype == np.float32 for x in given)
        self.precision = 2.0**-23 if single else EPSILON
        self.rows: list[Row] = []
        found = {name: self._of_array(name, g) for name, g in self.claimed.items()}
        return Report(overall(found.values()), self.rows, arrays=found)

    def direction(self, name: str) -> Array:
        """Random, yet with no entry near 0, where a wrong gradient could hide."""
        shares = self.source.uniform(-0.5, 0.5, self.point[name].shape)
        return np.asarray(shares + np.copysign(0.5, shares))

    def _of_array(self, name: str, claimed: Array) -> ArrayFinding:
        array = self.point[name]
        if claimed.shape != array.shape and not (array.ndim == 0 and claimed.size == 1):
            return slips.of_shape(
                name, array, self.claimed, lambda g: self._judge(name, g)[0] == "pass"
            )
        claimed = claimed.astype(float).reshape(array.shape)
        if not np.isfinite(claimed).all():
            index = int(np.argmin(np.isfinite(claimed)))
            where = f"{tidy(claimed.flat[index])} for {_entry(name, array, index)}"
            return ArrayFinding("fail", "unknown", f"d{name} is {where}")
        verdict, cause, first = self._judge(name, claimed)
        if verdict == "pass":
            return ArrayFinding("pass")
        if verdict != "fail":
            advice = {CORNER: ON_KINK, HIDDEN: UNMEASURED}
            return ArrayFinding(verdict, None, advice.get(cause, cause))
        worst = self._worst_entry(name, claimed, first)
        others = list(self._probes(name, first.estimate))
        # A step that crosses many kinks can look smooth by luck, so one direction is no proof.
        if worst.verdict == "pass" and any(probe.agrees(claimed, 0.0) for probe in others):
            return ArrayFinding("inconclusive", None, UNMEASURED)
        self.rows.append(worst)
        sizes = [*self.loss.data(), *self.point.items()]
        if self.dout is not None:
            sizes = [*self.point.items(), ("dout", self.dout)]
        evidence = slips.Evidence(
            name,
            array,
            claimed,
            [first, *others],
            worst,
            sizes,
            ignores_upstream=self._ignores_upstream(name),
            of_one_example=(
                (check._probes(name, first.estimate), counts)
                for check, counts in self._of_one_example()
            ),
        )
        return slips.of_numbers(evidence)

    def _judge(self, name: str, claimed: Array) -> tuple[str, str, Probe]:
        """The verdict along one direction, its cause, and the measurement."""
        direction, size = self.direction(name), norm(claimed)
        slope, enough = float(np.vdot(claimed, direction)), ALLOWED * _typical(claimed)
        claim = Claim(self._curve(name, direction), 1.0, self.value, slope, self.noise)
        verdict, estimate, cause = judge(replace(claim, negligible=enough))
        probe = Probe(direction, estimate)
        rounding = 100 * self.precision * self.largest * math.sqrt(claimed.size)
        if abs(estimate.slope) <= 3 * estimate.error + rounding / 100 and size <= rounding:
            size = self.largest  # its terms cancel, as for a bias before batch normalisation
        if verdict == "fail":
            # Where a network is sure of its answer, p − 1 loses this share of every gradient.
            lost = 4 * self.precision / max(self.largest, abs(estimate.slope))
            slack = min(rounding, COARSE * size) + lost * max(size, abs(estimate.slope))
            if lost > COARSE and probe.agrees(claimed, slack):
                return "inconclusive", TOO_SMALL, probe
            # One wrong entry is a smaller share of a larger array, so it is looked for alone.
            right = probe.agrees(claimed, slack + min(10 * enough, ALLOWED * size)) or (
                probe.agrees(claimed, slack + ALLOWED * size)
                and self._worst_entry(name, claimed, probe).verdict == "pass"
            )
        else:
            fine = estimate.error <= max(COARSE * size, NEGLIGIBLE * self.largest)
            right = cause == HIDDEN and fine
        return "pass" if right else verdict, cause, probe

    def _curve(self, name: str, direction: Array, start: float = 1.0) -> Curve:
        """The loss along a line, which passes through the point at `start`."""

        def at(where: list[float]) -> float:
            moved = self.point[name] + (where[0] - start) * direction
            return self.loss.value(self.point | {name: moved})

        return along(at, [start], 0)

    def _probe(self, name: str, direction: Array, near: Estimate) -> Probe:
        """A slope, from the step and the noise that were found along another direction."""
        noise, first = near.error * near.step / SAFETY, min(near.step, LONGEST) / RATIO**2
        ladder = Ladder(self._curve(name, direction), 1.0, self.value, noise, first)
        return Probe(direction, ladder.best(enough=near.error, longest=LONGEST))

    def _probes(self, name: str, near: Estimate) -> Iterator[Probe]:
        return (self._probe(name, self.direction(name), near) for _ in range(3))

    def _worst_entry(self, name: str, claimed: Array, probe: Probe) -> Row:
        """Halve the entries again and again, each time keeping the half that disagrees more."""
        array, step = self.point[name], min(probe.estimate.step, LONGEST)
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
        entry = self._probe(name, alone, probe.estimate)
        verdict = "pass" if entry.agrees(claimed, ALLOWED * abs(claimed).max()) else "fail"
        at, slope = float(array.flat[low]), float(claimed.flat[low])
        curve = self._curve(name, alone, at)
        return Row(_entry(name, array, low), at, slope, *entry.estimate, verdict, "", curve)

    def _ignores_upstream(self, name: str) -> bool:
        if self.dout is None:
            return False
        other = self._with([(self.dout, self.source.normal(size=self.dout.shape))])
        return np.array_equal(other.loss.gradients(self.point)[name], self.claimed[name])

    def _of_one_example(self) -> Iterator[tuple[_Check, tuple[int, ...]]]:
        """Losses of the first or the last example, and how many times they may count it."""
        data = [x for _, x in self.loss.data() if x.flags.writeable]
        for example, axis in product((0, -1), (0, -1)):  # examples are rows, or columns
            if self.dout is None:  # every example becomes a copy of it
                for count in {x.shape[axis] for x in data}:
                    batch = [x for x in data if x.shape[axis] == count]
                    yield self._with([(x, x.take([example], axis)) for x in batch]), (count, 1)
            elif self.dout.ndim == 2 or (self.dout.ndim and axis == 0):
                inputs = [*self.point.values(), *(x for x in data if x.shape != self.dout.shape)]
                if not any(self.dout.shape[axis] in x.shape for x in inputs):
                    continue  # it counts something else, such as the outputs of an LSTM
                alone = np.zeros_like(self.dout)
                alone.swapaxes(0, axis)[example] = self.dout.take(example, axis)
                yield self._with([(self.dout, alone)]), (1,)

    def _with(self, changes: list[tuple[Array, Array]]) -> _Check:
        """The same check with other numbers in some of the data."""
        other = copy(self)
        other.loss = copy(self.loss)
        other.loss.changes = changes
        other.value = other._curve(next(iter(self.point)), np.zeros(()))(1.0)
        return other


def _typical(array: Array) -> float:
    return norm(array) / math.sqrt(array.size or 1)


def _entry(name: str, array: Array, index: int) -> str:
    position = [int(k) for k in np.unravel_index(index, array.shape)]
    return f"{name}{position}" if position else name
