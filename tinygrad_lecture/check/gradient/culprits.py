"""Checking each operation's own rule, at the inputs it had in a graph."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...engine import Op, Value, as_float
from ...engine.graph import NOTHING
from .differences import Curve, expected_noise
from .judging import Claim, Finding, judge
from .replay import Edge, ReplayableGraph


@dataclass(frozen=True)
class Fault:
    """A wrong rule: for input `index` of `node` it gave one slope and should have given another."""

    node: Value
    op: Op
    index: int
    gave: float
    should: float


@dataclass
class Inspection:
    """The first wrong rule among some nodes, and where those before it were on a kink or flat."""

    fault: Fault | None = None
    corners: set[Value] = field(default_factory=set)
    flats: set[Edge] = field(default_factory=set)
    findings: dict[Edge, Finding] = field(default_factory=dict)


def inspect_rules(graph: ReplayableGraph, nodes: Iterable[Value]) -> Inspection:
    """Judge the rules of `nodes` in order, for the inputs that vary, until one fails."""
    result = Inspection()
    known: dict[tuple[Any, ...], tuple[float, Finding]] = {}
    for node in nodes:
        op = node.op
        assert op is not None
        for index, operand in enumerate(node.inputs):
            if operand not in graph.varying:
                continue
            key = op, index, node.saved
            if key not in known:
                known[key] = _judge_rule(op, index, node.saved, node.data)
            slope, found = known[key]
            result.findings[node, index] = found
            if found.verdict == "fail" and graph.grads[node] is not NOTHING:
                result.fault = Fault(node, op, index, slope, found.estimate.slope)
                return result
            if found.verdict == "kink":
                result.corners.add(node)
            elif found.verdict == "pass" and slope == 0:
                result.flats.add((node, index))
    return result


def along(function: Callable[[list[float]], Any], point: Sequence[float], index: int) -> Curve:
    """`function` as one entry of `point` varies. It is nan wherever the function objects."""

    def curve(x: float) -> float:
        moved = list(point)
        moved[index] = x
        try:
            result = function(moved)
            number = result if type(result) is float else as_float(result, "the function")
        except Exception:  # the checker chose this point, so even an assert only marks an edge
            return math.nan
        return number if math.isfinite(number) else math.nan

    return curve


def _judge_rule(op: Op, index: int, inputs: Sequence[float], value: float) -> tuple[float, Finding]:
    slopes = op.slopes(*inputs)
    slope = slopes[index] or 0.0
    finite = math.isfinite(value) and math.isfinite(inputs[index])
    if not finite or (math.isnan(slope) and _overflows(op, index, inputs)):
        return slope, Finding("inconclusive", cause="the formula for the slope overflows")
    claim = Claim(
        along(op.evaluate, inputs, index),
        inputs[index],
        value,
        slope,
        expected_noise(value, inputs, slopes),
        along(lambda moved: op.slope(index, moved) or 0.0, inputs, index),
    )
    return slope, judge(claim)


def _overflows(op: Op, index: int, inputs: Sequence[float]) -> bool:
    """Whether a formula, which may well be right, ran out of floats."""
    try:
        if op.partials:
            op.partials[index](*inputs)
    except (ArithmeticError, ValueError) as error:
        return isinstance(error, OverflowError)
    return False
