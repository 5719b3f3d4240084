"""`gradcheck`: a gradient against finite differences."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...engine import DOMAIN_ERRORS, Value, gradients, newest_first
from ...engine.leaks import LeakError
from ...engine.undo import undoing
from ...nn import Module
from ...nn.losses import Loss
from .array_loss import holds_arrays
from .arrays import ASIDE, check_arrays
from .by_unit import MeasuredDeltas
from .culprits import along, inspect_rules
from .differences import expected_noise
from .handwritten import (
    Gradient,
    allow_for_typing,
    on_any_point,
    slopes_in,
    with_numbers_it_accepts,
)
from .judging import NEGLIGIBLE, RANDOM, Claim, Finding, compare, judge
from .replay import ReplayableGraph
from .report import Report, Row, overall
from .subjects import Subject, function_subject, model_subject

ENOUGH_ROWS = 100

LEAK = (
    "No rule is wrong, but the result depends on a number that left the graph: look for .data "
    "in the function, or for a Value made from it. To stop a gradient on purpose, use detach()"
)
BRANCH = "the function takes another branch right beside this point"
BESIDE = (
    "the model sits on a kink, where there is no slope to compare, so it was checked beside it, "
    "with each parameter moved a little"
)
DETACHED = "what passes through detach() was held still, as it is in the backward pass"
NOT_A_NUMBER = "no rule is wrong, but a slope inside is infinite, as that of sqrt is at 0"
UNEXPLAINED = "the slopes differ, yet no rule is wrong: the function varies too finely for floats"


def gradcheck(
    f: Callable[..., Any] | Module,
    point: Any,
    t: Any = None,
    *,
    grad: Any = None,
    loss: Loss | None = None,
    reduction: str = "mean",
) -> Report:
    """Compare a gradient with finite differences, and say where any fault is. Nothing is changed.

    `gradcheck(f, point)` checks what backward gives for `f`, which takes one Value per number.
    `gradcheck(net, x, t)` checks every parameter of any Module, for one example or a batch.
    `gradcheck(lambda: ..., parameters)` checks a loss that closes over its Values.
    `gradcheck(loss, {"W": W, "b": b}, grad=grads)` checks a backward pass written in NumPy.
    `grad` is a gradient worked out by hand: the numbers, or a function that gives them.

    >>> gradcheck(lambda x, y: x * y.log(), [2.0, 5.0]).verdict
    'pass'
    >>> gradcheck(math.sin, 1.0, grad=math.sin).verdict
    'fail'
    """
    if isinstance(f, Module):
        if t is None:
            raise TypeError("give the network an input and a target: gradcheck(net, x, t)")
        subject = model_subject(f, point, t, loss, reduction)
    elif not callable(f):
        raise TypeError("gradcheck takes a function or a network; a Value cannot be run again")
    elif t is not None or loss is not None:
        raise TypeError("a target and a loss go with a network; give a point as one list: [x, y]")
    elif holds_arrays(f, point):
        return check_arrays(f, point, grad)
    else:
        subject = function_subject(f, point)
    # A step may leave the domain of a NumPy function.
    with undoing(None if subject.is_model else f, grad), np.errstate(all="ignore"):
        if grad is not None and not subject.is_model:
            subject = with_numbers_it_accepts(f, subject)
        try:
            report = _report(subject, grad)
        except LeakError as error:  # the model's own guard saw it first
            return Report("fail", cause=str(error))
        if report.verdict == "kink" and subject.is_model and grad is None:
            report = _off_the_kink(subject, report)
    return report


def _report(subject: Subject, grad: Any = None) -> Report:
    try:
        root, variables = subject.trace(subject.point)
    except DOMAIN_ERRORS as error:
        return Report("inconclusive", cause=f"the point is outside the domain: {error}")
    if not math.isfinite(root.data):
        cause = f"the point is outside the domain: the function is {root.data} there"
        return Report("inconclusive", cause=cause, root=root)
    check = _Check(subject, root, variables)
    if subject.is_model and not check.replays and subject.value(subject.point) != root.data:
        return Report("inconclusive", cause=RANDOM, root=root)
    report = check.of_backward() if grad is None else check.by_hand(grad)
    return replace(report, notes=[DETACHED]) if subject.detaches else report


def _off_the_kink(subject: Subject, report: Report) -> Report:
    """Judge a network by a point beside its own. Zero biases put most ReLU networks on a kink."""
    source = random.Random(0)
    point = [x + source.uniform(-ASIDE, ASIDE) * max(abs(x), 1.0) for x in subject.point]
    beside = _report(replace(subject, point=point))
    finite = all(math.isfinite(row.claimed) for row in report.rows)
    if beside.verdict != "fail" and not (beside and finite):
        return report
    return replace(beside, notes=[*beside.notes, BESIDE])


class _Check:
    """One run of `gradcheck`, from the graph at the point to the report."""

    def __init__(self, subject: Subject, root: Value, variables: Sequence[Value]) -> None:
        self.subject, self.root, self.variables = subject, root, variables
        self.graph = ReplayableGraph(root, variables)
        self.custom = self.graph.custom
        self.negligible = 0.0
        # A weight moves little of a network, so replaying that part is far quicker than a call.
        self.replays = subject.is_model and self._replays_faithfully()

    def of_backward(self) -> Report:
        """Check the gradient that the backward pass gives."""
        graph = self.graph
        inspection = inspect_rules(graph, self.custom)
        graph.survey(inspection.corners, inspection.flats)
        fault, leak = inspection.fault, False
        slopes = [graph.grads.get(variable, 0.0) for variable in self.variables]
        if self.subject.is_model:  # at a minimum all are tiny, so those nearby set the scale too
            self.negligible = _negligible_beside(slopes + self._gradients_nearby())
        rows, searched = [], False
        for index, claim in enumerate(self._claims(slopes, self._backward_at)):
            # A function that is one custom operation has just been judged.
            known = inspection.findings.get((self.root, index)) if self.subject.is_op else None
            found = known or self._judge(index, claim, thorough=not (fault or leak))
            # The chain rule is sound, so a real failure has a wrong rule or a leak behind it.
            if found.verdict == "fail" and not (fault or leak):
                if not searched:
                    fault, searched = inspect_rules(graph, graph.nodes).fault, True
                if not fault:
                    found = self._without_culprit(index, claim, found)
                    leak = found.verdict == "fail"
            rows.append(self._row(index, claim, found))
            # Without replay each row costs many calls, and no later row can undo a failure.
            if leak and not self.replays and ENOUGH_ROWS <= len(rows) < len(slopes):
                break
        cause = (self.subject.leak() or LEAK) if leak else ""
        if unmeasured := len(slopes) - len(rows):
            cause += f". The other {unmeasured:,} gradients were not measured"
        return Report("fail" if fault else overall(rows), rows, cause, fault, self.root)

    def by_hand(self, grad: Any) -> Report:
        """Check a gradient given as numbers, or as a function of the point."""
        point = self.subject.point
        gradient_at = on_any_point(grad, point) if callable(grad) else None
        try:
            slopes = gradient_at(point) if gradient_at else slopes_in(grad, len(point))
        except DOMAIN_ERRORS as error:
            return Report(
                "inconclusive",
                cause=f"the gradient given has no value here: {error}",
                root=self.root,
            )
        self.graph.survey()
        if self.subject.is_model:
            self.negligible = _negligible_beside(slopes)
        rows: list[Row] = []
        failed = False
        for index, claim in enumerate(self._claims(slopes, gradient_at)):
            claim.on_kink = False  # by hand, the slope of relu(x) − relu(−x) at 0 is simply 1
            # A network has many rows, so only its first failure is looked at closely.
            for thorough in (False, True) if self.subject.is_model else (True,):
                found = self._judge(index, claim, thorough)
                if found.verdict == "fail" and not callable(grad):
                    found = allow_for_typing(claim.slope, found)
                if found.verdict != "fail" or failed:
                    break
            if found.verdict in ("pass", "fail") and self._is_mismeasured(index, claim, found):
                found = Finding("inconclusive", found.estimate, UNEXPLAINED)
            failed = failed or found.verdict == "fail"
            rows.append(self._row(index, claim, found))
        return Report(overall(rows), rows, root=self.root if self.variables else None)

    def _is_mismeasured(self, index: int, claim: Claim, found: Finding) -> bool:
        """Whether the built-in rules contradict the measurement, with no leak to explain it."""
        graph = self.graph
        if self.custom or not graph.nodes or self.variables[index] in graph.on_kink:
            return False
        gap = abs(graph.grads.get(self.variables[index], 0.0) - found.estimate.slope)
        beyond = gap > found.estimate.error + claim.rounding
        return beyond and self._without_culprit(index, claim, found).cause == UNEXPLAINED

    def _judge(self, index: int, claim: Claim, thorough: bool) -> Finding:
        if self.replays:
            found = compare(claim, self.deltas.estimate(self.variables[index]))
            if found.verdict in ("pass", "negligible") or (
                found.verdict == "fail" and not thorough
            ):
                return found
        return judge(claim, thorough)

    @cached_property
    def deltas(self) -> MeasuredDeltas:
        return MeasuredDeltas(self.graph, self.negligible)

    def _claims(self, slopes: Sequence[float], gradient_at: Gradient | None) -> Iterator[Claim]:
        graph, point, value = self.graph, self.subject.point, self.root.data
        unseen = 0.0 if graph.nodes else expected_noise(value, point, slopes)
        for index, (x, slope) in enumerate(zip(point, slopes, strict=True)):
            if not graph.nodes:
                claim = Claim(along(self.subject.value, point, index), x, value, slope, unseen)
            elif self.replays:
                variable = self.variables[index]
                claim = graph.claim(variable, x, slope, graph.curve(variable))
                claim.blocked = variable not in graph.noise
            else:
                variable, curve = self.variables[index], along(self.subject.value, point, index)
                claim = graph.claim(variable, x, slope, curve)
            if gradient_at:
                claim.elsewhere = along(_entry(gradient_at, index), point, index)
            claim.negligible = self.negligible
            yield claim

    def _backward_at(self, point: Sequence[float]) -> list[float]:
        root, variables = self.subject.trace(point)
        grads = gradients(root)
        return [grads.get(variable, 0.0) for variable in variables]

    def _gradients_nearby(self) -> list[float]:
        source = random.Random(0)
        try:
            return self._backward_at([x * source.uniform(0.999, 1.001) for x in self.subject.point])
        except DOMAIN_ERRORS:
            return []

    def _replays_faithfully(self, size: float = 1e-5) -> bool:
        """Whether the graph alone reproduces the function on both sides, but for rounding.

        Subtracting the top score's `.data` before a softmax changes the rounding and no more.
        """
        source, point = random.Random(0), self.subject.point
        shifts = [source.uniform(-size, size) * max(abs(x), 1.0) for x in point]
        for side in (-1, 1):
            moved = [x + side * shift for x, shift in zip(point, shifts, strict=True)]
            replayed = self.graph.replay(dict(zip(self.variables, moved, strict=True)))
            rerun = along(self.subject.value, moved, 0)(moved[0])
            if not abs(replayed - rerun) <= NEGLIGIBLE / 10 * abs(rerun - self.root.data):
                # In a large network some `if` or max() often flips. A smaller shift avoids that.
                flipped = along(self._has_same_shape, moved, 0)(moved[0]) != 1
                return flipped and size > 1e-8 and self._replays_faithfully(size / 100)
        return True

    def _has_same_shape(self, point: Sequence[float]) -> bool:
        nodes = newest_first(self.subject.trace(point)[0])
        return [node.op for node in nodes] == [node.op for node in self.graph.grads]

    def _without_culprit(self, index: int, claim: Claim, found: Finding) -> Finding:
        """A disagreement with no wrong rule is a failure only if a number left the graph."""
        if not math.isfinite(claim.slope):
            return Finding("inconclusive", found.estimate, NOT_A_NUMBER)
        same = along(self._has_same_shape, self.subject.point, index)
        if not all(same(math.nextafter(claim.x, side)) == 1 for side in (-math.inf, math.inf)):
            return Finding("kink", found.estimate, BRANCH)
        for x in (claim.x - found.estimate.step, claim.x + found.estimate.step):
            if self.graph.replay({self.variables[index]: x}) != claim.curve(x):
                return found
        return Finding("inconclusive", found.estimate, UNEXPLAINED)

    def _row(self, index: int, claim: Claim, found: Finding) -> Row:
        estimate = found.estimate
        return Row(
            self.subject.names[index],
            claim.x,
            claim.slope,
            estimate.slope,
            estimate.error,
            estimate.step,
            found.verdict,
            found.cause,
            claim.curve,
        )


def _negligible_beside(slopes: Sequence[float]) -> float:
    return NEGLIGIBLE * max((abs(s) for s in slopes if math.isfinite(s)), default=0.0)


def _entry(function: Gradient, index: int) -> Callable[..., Any]:
    return lambda point: function(point)[index]
