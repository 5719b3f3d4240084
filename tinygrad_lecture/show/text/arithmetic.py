"""Sums, products, matrices and single operations, written out with their numbers."""

import math
import re
from collections.abc import Sequence
from operator import mul

from ...engine import Value, VectorOp
from ...engine.operations import power
from ...engine.vectors import SoftmaxOutput
from ...engine.weighted_sum import weighted_sum
from ...record import Array
from .document import Equation, Matrix, Row, Side
from .names import is_loss
from .numbers import checked_digits, difference, factor, tidy

MAX_TERMS = 5  # of a sum in a step
MAX_WRITTEN = 9  # an operation with more inputs is named, not written out

_COMPOUND = re.compile(r" [+−/] |^−")
_DOUBLE_BRACKETS = re.compile(r"\((\([^()]*\))\)")


def bracketed(text: str) -> str:
    """`text` as a factor of a product."""
    return f"({text})" if _COMPOUND.search(text) else text


def tidied(text: str) -> str:
    """A formula that numbers were put into, with tanh(-1) for tanh((-1))."""
    text = re.sub(r"(?<=[\d)]) log\(", " × log(", text)
    return _DOUBLE_BRACKETS.sub(r"\1", text).replace("+ −", "− ")


def formula_of(node: Value, operands: Sequence[str]) -> str:
    """The operation that made `node`, written with its operands' names."""
    assert node.op is not None
    if len(operands) > MAX_WRITTEN:
        return f"{node.op.symbol} of {len(operands):,} inputs"
    return node.op.written(operands)


def rule_of(node: Value, position: int, operands: Sequence[str], digits: int = 6) -> str:
    """Its local derivative for one operand. That of x^3 is 3 × x^2, not 3 × x^(3 − 1)."""
    assert node.op is not None
    if node.op is power and not isinstance(n := node.inputs[1], Value):
        lowered = "" if n == 2 else f"^{factor(n - 1, digits)}"
        return f"{operands[1]} × {operands[0]}{lowered}"
    return node.op.rule(position, operands)


class Arithmetic:
    """Numbers to so many `digits`. A sum shows up to `most` terms, and adds up the rest."""

    def __init__(self, digits: int | None = None, most: int = MAX_TERMS) -> None:
        self.digits, self.most = checked_digits(digits), most

    def number(self, x: float) -> str:
        """A number on its own."""
        return tidy(x, self.digits)

    def factor(self, x: float) -> str:
        """A number in a product or a sum."""
        return factor(x, self.digits)

    def added(self, terms: Sequence[str], amounts: Sequence[float], kind: str = "terms") -> str:
        """The sum of `amounts`, written as `terms`."""
        if len(amounts) <= self.most:
            return " + ".join(terms) or "0"
        rest = amounts[self.most - 1 :]
        added_up = f"({self.number(sum(rest))} from {len(rest):,} more {kind})"
        return " + ".join([*terms[: self.most - 1], added_up])

    def products(self, left: Sequence[float], right: Sequence[float], kind: str = "terms") -> str:
        """Σ left × right."""
        pairs = zip(left[: self.most], right, strict=False)
        terms = [f"{self.factor(x)} × {self.factor(y)}" for x, y in pairs]
        return self.added(terms, list(map(mul, left, right)), kind)

    def product(self, factors: Sequence[float], most: int, kind: str) -> str:
        """Their product. Of more than `most`, those in the middle are multiplied out."""
        shown, middle = list(map(self.factor, factors)), factors[4:-3]
        if len(factors) > most:
            shown[4:-3] = [f"({self.number(math.prod(middle))} from {len(middle):,} {kind})"]
        return " × ".join(shown)

    def softmax(self, scores: Sequence[float], index: int) -> str:
        """One output of a softmax; or nothing, if there are too many scores to write."""
        if len(scores) > MAX_TERMS:
            return ""
        powers = [f"exp({self.number(score)})" for score in scores]
        return f"{powers[index]} / ({' + '.join(powers)})"

    def side(self, *pieces: str | Array) -> Side:
        """Texts, vectors and matrices side by side. A vector of one number has no brackets."""

        def written(array: Array) -> str | Matrix:
            cells = [list(map(self.number, row)) for row in array.reshape(len(array), -1).tolist()]
            return cells[0][0] if array.shape == (1,) else cells

        return tuple(piece if isinstance(piece, str) else written(piece) for piece in pieces)

    def given(self, arrays: dict[object, Array | None]) -> Row:
        """name = its vector or matrix, for each that there is."""
        known = ((str(name), array) for name, array in arrays.items() if array is not None)
        return Row(Equation(name, numbers=[self.side(array)]) for name, array in known)

    def evaluated(self, node: Value, name: str, formula: str) -> Equation:
        """An operation's `formula`, then the same with its operands' numbers, and its result."""
        return Equation(name, formula, [self._numbers_of(node)], self.number(node._data))

    def _numbers_of(self, node: Value) -> str:
        op = node.op
        assert op is not None
        if op is weighted_sum:
            w, z, b = weighted_sum.parts(node.saved)
            return self.products(w, z) + ("" if b is None else f" + {self.factor(b)}")
        if isinstance(op, SoftmaxOutput):
            return self.softmax(node.saved, op.index)
        groups: list[Sequence[float]] = [node.saved]
        if is_loss(node) and isinstance(op, VectorOp):  # it has a term for each output
            groups = list(zip(*op.parts(node.saved), strict=True))
        if op.name.startswith("cross_entropy"):
            groups = [group for group in groups if group[1]]  # a target of 0 adds nothing
        if len(groups) > MAX_TERMS or any(len(group) > MAX_WRITTEN for group in groups):
            return ""
        if op.name == "squared_error":
            return " + ".join(f"½({difference(y, t, self.digits)})²" for y, t in groups)
        return tidied(" + ".join(op.written(list(map(self.factor, group))) for group in groups))
