"""What a graph tells the checker: how much rounding to expect, and how to rerun part of it."""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, partial

from ...engine import DOMAIN_ERRORS, Value, VectorOp, gradients, operations
from ...engine.graph import local_slopes
from ...engine.vectors import OF_MANY
from ...engine.weighted_sum import weighted_sum
from .differences import EPSILON, Curve, expected_noise
from .judging import Claim

_PRODUCTS = (operations.multiply, weighted_sum)  # a slope of 0 here is exact, not rounded
_CORNERS = (operations.relu, operations.absolute, operations.maximum, operations.minimum)

Edge = tuple[Value, int]  # a node, and the position of one of its inputs


class ReplayableGraph:
    """The part of `root`'s graph that depends on `variables`, with its gradients."""

    def __init__(self, root: Value, variables: Iterable[Value]) -> None:
        self.root, self.grads = root, gradients(root)
        self.varying = set(variables)
        self.nodes: list[Value] = []  # the operations, oldest first
        for node in reversed(self.grads):
            if not self.varying.isdisjoint(node.inputs):
                self.varying.add(node)
                self.nodes.append(node)

    def survey(self, corners: Collection[Value] = (), flats: Collection[Edge] = ()) -> None:
        """Work out, for each node, what lies between it and the root.

        `corners` and `flats` are where custom operations were found on a kink, or exactly flat.
        """
        root, varying = self.root, self.varying
        self.noise = {root: 0.0}  # rounding on the way; a node with no open way has no entry
        self.largest_term = {root: 1.0}  # the largest product of slopes along one path
        self.on_kink: set[Value] = set()
        self.total_noise = 0.0
        for node in reversed(self.nodes):
            op, saved, upstream = node.op, node.saved, abs(self.grads[node])
            assert op is not None
            slopes = local_slopes(node)
            at_corner = op in _CORNERS and saved[0] == (saved[1] if len(saved) == 2 else 0)
            at_corner |= op in OF_MANY.values() and saved.count(node.data) > 1
            if node in self.on_kink or (node in self.noise and (at_corner or node in corners)):
                self.on_kink.update(node.inputs)
            if node not in self.noise:
                continue
            # A rounding error in a node reaches the root multiplied by the node's gradient.
            # A built-in operation rounds once. A loss from scores is as careful; others hold sums.
            own = expected_noise(node.data, () if op.builtin or op.bypass else saved, slopes)
            own = own * upstream if own * upstream < math.inf else 0.0
            self.total_noise += own
            noise, term = self.noise[node] + own, self.largest_term[node]
            for index, (operand, slope) in enumerate(zip(node.inputs, slopes, strict=True)):
                if slope is None or operand not in varying:
                    continue
                if slope == 0 and (op in _PRODUCTS or (node, index) in flats):
                    continue
                self.noise[operand] = self.noise.get(operand, 0.0) + noise
                self.largest_term[operand] = max(
                    self.largest_term.get(operand, 0.0), term * abs(slope)
                )

    def claim(self, node: Value, x: float, slope: float, curve: Curve) -> Claim:
        """That the root has this slope as `node` moves from x, with what `survey` knows of it."""
        # Paths that meet again count their common part twice, hence the cap.
        noise = min(self.noise.get(node, 0.0), self.total_noise) + EPSILON * abs(self.root.data)
        return Claim(
            curve,
            x,
            self.root.data,
            slope,
            noise,
            largest_term=self.largest_term.get(node, 0.0),
            blocked=node in self.grads and node not in self.noise,
            on_kink=node in self.on_kink,
        )

    def curve(self, node: Value) -> Curve:
        """The root's number as `node` alone moves."""
        return partial(self._replay_one, node)

    def _replay_one(self, node: Value, x: float) -> float:
        number = self.replay({node: x})
        return number if math.isfinite(number) else math.nan

    @property
    def custom(self) -> list[Value]:
        """The nodes made by a user's own `Op`, oldest first."""
        return [n for n in self.nodes if n.op and not (n.op.builtin or isinstance(n.op, VectorOp))]

    def replay(self, moved: Mapping[Value, float]) -> float:
        """The root's number had these variables been moved. Only what changes is recomputed."""
        users, waiting = self.users, list[tuple[int, Value]]()
        operands: dict[Value, list[float]] = {}

        def pass_on(node: Value, number: float) -> None:
            for user, index in users.get(node, ()):
                if user not in operands:
                    operands[user] = list(user.saved)
                    heapq.heappush(waiting, (user.serial, user))
                operands[user][index] = number

        for variable, number in moved.items():
            pass_on(variable, number)
        result = moved.get(self.root, self.root.data)
        while waiting:
            node = heapq.heappop(waiting)[1]
            assert node.op is not None
            try:
                number = node.op.evaluate(operands[node])
            except DOMAIN_ERRORS:
                return math.nan
            if node is self.root:
                result = number
            elif number != node.data:
                pass_on(node, number)
        return result

    @cached_property
    def users(self) -> dict[Value, list[Edge]]:
        """For each varying node, the places where its number is read on the way to the root."""
        users: dict[Value, list[Edge]] = {}
        for node in reversed(self.nodes):
            if node is not self.root and node not in users:
                continue
            # A loss that works from the scores never reads the probabilities it bypasses.
            bypass = node.op.bypass if node.op else None
            for index in range(len(bypass(*node.saved)) if bypass else 0, len(node.inputs)):
                if node.inputs[index] in self.varying:
                    users.setdefault(node.inputs[index], []).append((node, index))
        return users
