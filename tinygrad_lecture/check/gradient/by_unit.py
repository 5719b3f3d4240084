"""Measuring a network's slopes as δ·z: one finite difference per unit, not one per weight.

A weight reaches the loss only through weighted sums a, one per example, and moving it by h moves
each a by exactly h·z. So its slope is Σ δ·z, where δ is the measured slope of the loss in a.
"""

from __future__ import annotations

from ...engine import Value
from ...engine.weighted_sum import weighted_sum
from .differences import NO_ESTIMATE, Estimate
from .judging import judge
from .replay import ReplayableGraph


class MeasuredDeltas:
    """The δ of a surveyed graph, each measured when it is first needed."""

    def __init__(self, graph: ReplayableGraph, negligible: float) -> None:
        self.graph, self.negligible = graph, negligible
        self._deltas: dict[Value, tuple[Estimate, tuple[float, ...]]] = {}

    def estimate(self, weight: Value) -> Estimate:
        """The loss's slope in `weight`, or NO_ESTIMATE if that needs a measurement of its own."""
        if weight in self.graph.on_kink or weight not in self.graph.users:
            return NO_ESTIMATE
        slope = error = 0.0
        for unit, index in self.graph.users[weight]:
            if unit.op is not weighted_sum:
                return NO_ESTIMATE
            if unit not in self._deltas:
                # Read from the operands, because the sum's own rule is under test.
                w, z, _ = weighted_sum.parts(unit.saved)
                self._deltas[unit] = self._measure(unit), (*z, *w, 1.0)
            delta, factors = self._deltas[unit]
            slope += delta.slope * factors[index]
            error += delta.error * abs(factors[index])
        return Estimate(slope, error, delta.step)

    def _measure(self, unit: Value) -> Estimate:
        graph = self.graph
        claim = graph.claim(unit, unit.data, graph.grads[unit], graph.curve(unit))
        claim.negligible = self.negligible
        found = judge(claim, thorough=False)
        measured = found.verdict in ("pass", "fail", "negligible")
        return found.estimate if measured else NO_ESTIMATE
