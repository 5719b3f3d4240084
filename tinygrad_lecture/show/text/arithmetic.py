"""Sums, products and single operations, written out with their numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from operator import mul

from ...engine import Value
from ...engine.vector_op import VectorOp
from ...engine.vectors import SoftmaxOutput, total
from ...engine.weighted_sum import weighted_sum
from .names import is_loss
from .numbers import difference, factor, tidy

MAX_TERMS = 5  # of a sum in a step
MAX_WRITTEN = 9  # an operation with more inputs is named, not written out

_COMPOUND = re.compile(r" [+−/] |^−")
_DOUBLE_BRACKETS = re.compile(r"\((\([^()]*\))\)")


def bracketed(text: str) -> str:
    """`text` as a factor of a product."""
    return f"({text})" if _COMPOUND.search(text) else text


def tidied(text: str) -> str:
    """A formula that numbers were put into, with tanh(-1) for tanh((-1))."""
    return _DOUBLE_BRACKETS.sub(r"\1", text).replace("+ −", "− ")


def sum_of(
    terms: Sequence[str], amounts: Sequence[float], digits: int, most: int, kind: str = "terms"
) -> str:
    """The sum of `amounts`, written as `terms`. Of more than `most`, the last are added up."""
    if len(amounts) <= most:
        return " + ".join(terms) or "0"
    rest = amounts[most - 1 :]
    added_up = f"({tidy(sum(rest), digits)} from {len(rest):,} more {kind})"
    return " + ".join([*terms[: most - 1], added_up])


def sum_of_products(
    left: Sequence[float], right: Sequence[float], digits: int, most: int, kind: str = "terms"
) -> str:
    """Σ left × right."""
    pairs = zip(left[:most], right[:most], strict=True)
    terms = [f"{factor(x, digits)} × {factor(y, digits)}" for x, y in pairs]
    return sum_of(terms, list(map(mul, left, right)), digits, most, kind)


def product_of(factors: Sequence[float], digits: int, most: int, kind: str) -> str:
    """Their product. Of more than `most`, those in the middle are multiplied out."""
    shown = [factor(x, digits) for x in factors]
    if len(factors) > most:
        middle = factors[4:-3]
        shown[4:-3] = [f"({tidy(math.prod(middle), digits)} from {len(middle):,} {kind})"]
    return " × ".join(shown)


def softmax_of(scores: Sequence[float], index: int, digits: int) -> str:
    """One output of a softmax; or nothing, if there are too many scores to write."""
    if len(scores) > MAX_TERMS:
        return ""
    powers = [f"exp({tidy(score, digits)})" for score in scores]
    return f"{powers[index]} / ({' + '.join(powers)})"


def formula_of(node: Value, operands: Sequence[str]) -> str:
    """The operation that made `node`, written with its operands' names."""
    assert node.op is not None
    if len(operands) > MAX_WRITTEN:
        return f"{node.op.symbol} of {len(operands):,} inputs"
    return node.op.written(operands)


def numbers_of(node: Value, digits: int) -> str:
    """The same with its operands' numbers; or nothing, if they are too many."""
    op, numbers = node.op, [factor(x, digits) for x in node.saved]
    assert op is not None
    if op is total:
        return sum_of(numbers, node.saved, digits, MAX_WRITTEN)
    if op is weighted_sum:
        w, z, b = weighted_sum.parts(node.saved)
        products = sum_of_products(w, z, digits, MAX_TERMS)
        return products if b is None else f"{products} + {numbers[-1]}"
    if isinstance(op, SoftmaxOutput):
        return softmax_of(node.saved, op.index, digits)
    if is_loss(node) and isinstance(op, VectorOp):  # it has a term for each output
        outputs = list(zip(*op.parts(node.saved), strict=True))
        if op.name.startswith("cross_entropy"):
            outputs = [output for output in outputs if output[1]]  # a target of 0 adds nothing
        if op.name == "squared_error":
            terms = [f"½({difference(y, t, digits)})²" for y, t in outputs]
        else:
            terms = [op.written([factor(x, digits) for x in output]) for output in outputs]
        return tidied(" + ".join(terms)) if len(terms) <= MAX_TERMS else ""
    return tidied(op.written(numbers)) if len(numbers) <= MAX_WRITTEN else ""
