"""The operation behind each loss, with its slopes.

Its operands are y₁ … yₙ, then t₁ … tₙ. The two cross-entropies also have a form that takes the
scores a₁ … aₙ behind y, which stays exact when y has rounded to 0 or 1.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from ..engine.op import Names, Rule, VectorOp
from ..engine.operations import exp, log, log1p, sigmoid, softplus
from ..engine.vectors import probabilities, sums_of_the_others


def each(function: Rule) -> Rule:
    """A function of one output's y and t, made to go through whole vectors of them."""
    return partial(map, function)


def define(name: str, symbol: str, term: str, terms: Rule, *rules: tuple[str, Rule]) -> VectorOp:
    """A loss that is the sum of `terms`, with a rule for each vector: as text, then as code."""

    def parts(operands: Sequence[Any]) -> list[Sequence[Any]]:
        n = len(operands) // len(rules)
        return [operands[k : k + n] for k in range(0, len(operands), n)]

    def slopes(*operands: Any) -> list[Any]:
        vectors = parts(operands)
        return [slope for _, code in rules for slope in code(*vectors)]

    def written(names: Names) -> str:
        return " + ".join(term.format(*output) for output in zip(*parts(names), strict=True))

    def rule(index: int, names: Names) -> str:
        vector, output = divmod(index, len(names) // len(rules))
        return rules[vector][0].format(*(part[output] for part in parts(names)))

    return VectorOp(name, symbol, lambda *x: sum(terms(*parts(x))), slopes, written, rule, parts)


# fmt: off
squared_error_op = define(
    "squared_error", "½(y − t)²",
    "½({0} − {1})²", each(lambda y, t: 0.5 * (y - t) * (y - t)),
    ("{0} − {1}", each(lambda y, t: y - t)),  # so a linear output has δ = y − t
    ("{1} − {0}", each(lambda y, t: t - y)),
)
# fmt: on


def _times(weight: Any, x: Any) -> Any:
    """weight × x, where a weight of 0 switches the term off even if x is infinite."""
    return weight * x if weight != 0 else 0.0


def _t_log(t: Any, y: Any) -> Any:
    return t * log(y) if t != 0 else 0.0


def _t_over(t: Any, y: Any) -> Any:
    if y != 0:
        return t / y
    return math.inf if t != 0 else 0.0


def _log(y: Any) -> Any:
    return log(y) if y != 0 else -math.inf


def _surprises(a: Sequence[Any]) -> list[Any]:
    """−log softmax(a) = (top − aₖ) + log(1 + Σ exp(aⱼ − top)), over all j but the top one."""
    top, others = a[0], []
    for ak in a[1:]:
        low, top = sorted((top, ak))
        others.append(low)
    log_scale = log1p(sum(exp(ak - top) for ak in others))
    return [(top - ak) + log_scale for ak in a]


def _class_deltas(y: Sequence[Any], t: Sequence[Any], a: Sequence[Any]) -> list[Any]:
    """y − t, as yₖ·(the other t) − tₖ·(the other y), which does not cancel when y is near 1."""
    p = probabilities(a)
    others = zip(p, sums_of_the_others(t), t, sums_of_the_others(p), strict=True)
    return [pk * ts - tk * ps for pk, ts, tk, ps in others]


def _from_scores(
    plain: VectorOp, source: str, terms: Rule, for_y: Rule, for_t: Rule, for_a: Rule
) -> VectorOp:
    """The form of a loss that takes the scores too. It reads as `plain` does, and bypasses y."""
    names = "{0}", "{1}"
    # fmt: off
    op = define(
        f"{plain.name} of a {source}", plain.symbol, plain.written(names), terms,
        (plain.rule(0, names), each(lambda y, t, a: None)),
        (plain.rule(1, names), for_t),
        ("{0} − {1}", for_a),
    )
    # fmt: on
    op.bypass = lambda *operands: list(for_y(*op.parts(operands)))
    return op


# fmt: off
binary_op = define(
    "binary_cross_entropy", "cross-entropy",
    "−{1} log({0}) − (1 − {1}) log(1 − {0})",
    each(lambda y, t: -_t_log(t, y) - _t_log(1 - t, 1 - y)),
    ("(1 − {1}) / (1 − {0}) − {1} / {0}", each(lambda y, t: _t_over(1 - t, 1 - y) - _t_over(t, y))),
    ("log(1 − {0}) − log({0})", each(lambda y, t: _log(1 - y) - _log(y))),
)
binary_score_op = _from_scores(
    binary_op, "sigmoid",
    terms=each(lambda y, t, a: _times(t, softplus(-a)) + _times(1 - t, softplus(a))),
    for_y=each(lambda y, t, a: _t_over(1 - t, sigmoid(-a)) - _t_over(t, sigmoid(a))),
    for_t=each(lambda y, t, a: -a),
    for_a=each(lambda y, t, a: (1 - t) * sigmoid(a) - t * sigmoid(-a)),  # y − t, without cancelling
)
class_op = define(
    "cross_entropy", "cross-entropy",
    "−{1} log({0})", each(lambda y, t: -_t_log(t, y)),
    ("−{1} / {0}", each(lambda y, t: -_t_over(t, y))),
    ("−log({0})", each(lambda y, t: -_log(y))),
)
class_score_op = _from_scores(
    class_op, "softmax",
    terms=lambda y, t, a: map(_times, t, _surprises(a)),
    for_y=each(lambda y, t, a: -_t_over(t, y)),
    for_t=lambda y, t, a: _surprises(a),
    for_a=_class_deltas,
)
# fmt: on
