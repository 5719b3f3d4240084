"""What one example computes, in the few kinds of node that can run a whole row at a time.

An operation with any number of inputs is rewritten in those kinds. Only its value is: slopes come
from the `Op` records of the scalar operations that it is rewritten in.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from ..engine import Op
from ..engine import operations as ops
from ..engine.reach import Reach
from .trace.recording import rule_for
from .trace.rules import Signature, TracedRule, masked

# A node's kind is one of these, a TracedRule, a Choice, or the Matrix that it is one use of.
INPUT = "input"
CONSTANT = "constant"  # its detail is the number
PARAMETER = "parameter"  # its detail is the leaf's number; it need not be trained
SUM = "sum"  # x₀x₁ + x₂x₃ + …
LARGEST = "largest"  # it passes no gradient
UNIT = "unit"  # one output of a use, whose detail lists them all


class Choice(NamedTuple):
    """One of `size` options, chosen by the first operand.

    The options are the other operands or, if `shared` by all examples, the leaves in the detail.
    """

    size: int
    shared: bool


class Quantity:
    """One number for each example. It is `varying` if it has a slope for a trained parameter."""

    __slots__ = ("detail", "kind", "operands", "varying")

    def __init__(self, kind: Any, operands: Any, varying: bool, detail: Any = None) -> None:
        self.kind, self.operands, self.varying, self.detail = kind, operands, varying, detail


Vector = tuple[Quantity, ...]
SoftmaxParts = tuple[list[Quantity], list[Quantity], Quantity]


class Dataflow:
    """The `nodes` that have operands, oldest first.

    It knows its `leaves` parameters by number only. The first so many are `trained`.
    """

    def __init__(self, width: int, trained: int, reach: Reach) -> None:
        self.inputs = [Quantity(INPUT, (), False) for _ in range(width)]
        self.masks: list[tuple[int, float]] = []  # the last inputs are Dropout's: widths, and p
        self.nodes: list[Quantity] = []
        self.results: list[Quantity] = []
        self.matrices: list[Matrix] = []
        self.leaves = self.trained = trained
        self._rule_for = cache(partial(rule_for, reach))
        self._constants: dict[str, Quantity] = {}
        self._softmaxes: dict[Vector, SoftmaxParts] = {}
        self.one = self.constant(1.0)

    def constant(self, number: float) -> Quantity:
        """A number that is the same for every example and at every step."""
        if (key := number.hex()) not in self._constants:
            self._constants[key] = Quantity(CONSTANT, (), False, number)
        return self._constants[key]

    def apply(self, op: Op, *operands: Quantity, checked: bool = True) -> Quantity:
        """An operation of a few operands. They are `checked` unless known to be in its domain."""
        exponent = operands[1].detail if op is ops.power and operands[1].kind is CONSTANT else None
        varying = tuple([x.varying for x in operands])
        rule = self._rule_for(Signature(op, varying, exponent, checked))
        if len(rule.reads) < len(operands):
            operands = tuple([x if k in rule.reads else self.one for k, x in enumerate(operands)])
        return self._add(rule, operands, bool(rule.slopes))

    def mask(self, x: Quantity, factor: Quantity) -> Quantity:
        """x times an input, as in Dropout. An activation takes it on, to save a pass each way."""
        if isinstance(x.kind, TracedRule) and (rule := masked(x.kind)):
            return self._add(rule, (x.operands[0], factor), True)
        return self.apply(ops.multiply, x, factor)

    def sum_of_products(self, factors: list[Quantity]) -> Quantity:
        """x₀x₁ + x₂x₃ + …"""
        return self._add(SUM, factors, _vary(factors))

    def dot(self, left: Iterable[Quantity], right: Iterable[Quantity]) -> Quantity:
        """Σ leftₖ·rightₖ."""
        return self.sum_of_products([*chain.from_iterable(zip(left, right, strict=True))])

    def total(self, terms: Sequence[Quantity]) -> Quantity:
        """Σ terms."""
        return self.dot(terms, [self.one] * len(terms))

    def choose(self, options: Sequence[Quantity], index: Quantity) -> Quantity:
        """options[index]."""
        return self._add(Choice(len(options), False), (index, *options), _vary(options))

    def look_up(self, leaves: Sequence[int], index: Quantity) -> Quantity:
        """The parameter whose number is leaves[index]."""
        return self._add(Choice(len(leaves), True), (index,), min(leaves) < self.trained, leaves)

    def use(self, matrix: Matrix, inputs: Sequence[Quantity]) -> list[Quantity]:
        """The weighted sum of each unit."""
        use = self._add(matrix, inputs, matrix.trained or _vary(inputs))
        use.detail = units = [Quantity(UNIT, (use,), use.varying) for _ in range(matrix.units)]
        self.nodes += units
        return units

    def softmax_parts(self, scores: Sequence[Quantity]) -> SoftmaxParts:
        """Each score less the top one, their exponentials, and the sum of those."""
        if (key := tuple(scores)) not in self._softmaxes:
            top = self._add(LARGEST, key, False)
            shifted = [self.apply(ops.subtract, score, top) for score in scores]
            powers = [self.apply(ops.exp, x, checked=False) for x in shifted]
            self._softmaxes[key] = shifted, powers, self.total(powers)
        return self._softmaxes[key]

    def _add(self, kind: Any, operands: Any, varying: bool, detail: Any = None) -> Quantity:
        self.nodes.append(node := Quantity(kind, operands, varying, detail))
        return node


def _vary(nodes: Iterable[Quantity]) -> bool:
    return any(map(attrgetter("varying"), nodes))


@dataclass(eq=False)
class Matrix:
    """Units that all take the same inputs."""

    inputs: int
    units: int
    bias: bool
    trained: bool
    leaves: Sequence[int]  # the numbers of each unit's weights, and then of its bias


def same(left: Sequence[Any], right: Sequence[Any]) -> bool:
    """Whether two lists hold the very same objects."""
    return len(left) == len(right) and all(map(operator.is_, left, right))
