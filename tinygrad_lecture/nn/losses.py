"""The three losses. Each is one node: a sum over the outputs, for a prediction y and target t.

The operation behind each comes first. Its operands are y₁ … yₙ, then t₁ … tₙ. A cross-entropy also
has a form that takes the scores a₁ … aₙ behind y, which stays exact when y has rounded to 0 or 1.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..engine import Value, VectorOp
from ..engine.leaks import on_graph
from ..engine.op import Names, Rule
from ..engine.operations import exp, log, log1p, sigmoid, softplus
from ..engine.value import make_node
from ..engine.vectors import (
    SoftmaxOutput,
    one_hot,
    operands_of,
    probabilities,
    softmax_output,
    sums_of_the_others,
    total,
)

Loss = Callable[[Any, Any], Any]
SUM_TOLERANCE = 1e-6  # lets float32 target vectors through
ROUNDING_TOLERANCE = 0.05  # lets probabilities copied from a slide through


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


def _with_scores(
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
binary_score_op = _with_scores(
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
class_score_op = _with_scores(
    class_op, "softmax",
    terms=lambda y, t, a: map(_times, t, _surprises(a)),
    for_y=each(lambda y, t, a: -_t_over(t, y)),
    for_t=lambda y, t, a: _surprises(a),
    for_a=_class_deltas,
)
# fmt: on


def squared_error(y: Any, t: Any) -> Any:
    """Σ ½(y − t)², for regression."""
    outputs, targets = _paired(y, t, "squared_error")
    return squared_error_op(*outputs, *targets)


def binary_cross_entropy(y: Any, t: Any) -> Any:
    """Σ −t log y − (1 − t) log(1 − y), for probabilities y and targets from 0 to 1.

    Given a sigmoid's output it works from the score, so δ = y − t however saturated y is.
    """
    outputs, targets = _paired(y, t, "binary_cross_entropy")
    _check_probabilities(targets, "binary_cross_entropy's target")
    scored = [getattr(yk, "op", None) is sigmoid for yk in outputs]
    if all(scored):
        return _from_scores(binary_score_op, outputs + targets, outputs)
    if any(scored):
        return total(*map(binary_cross_entropy, outputs, targets))
    _check_probabilities(outputs, "binary_cross_entropy's y, such as a sigmoid's output,")
    return binary_op(*outputs, *targets)


def cross_entropy(y: Any, t: Any) -> Any:
    """−Σ tₖ log yₖ, for probabilities y and a class label (from 0) or a vector that sums to 1.

    Given a whole softmax in order it works from the scores, so δ = y − t however saturated y is.
    """
    outputs, targets = (operands_of(x, "cross_entropy")[0] for x in (y, t))
    if len(outputs) < 2:
        raise ValueError(
            "cross_entropy needs two outputs or more; for one, use binary_cross_entropy"
        )
    if len(targets) == 1:
        targets = one_hot(targets[0], len(outputs), f"with {len(outputs)} outputs a class label")
    outputs, targets = _paired(outputs, targets, "cross_entropy")
    mass = _check_probabilities(targets, "each entry of cross_entropy's target")
    if not is_one(mass, SUM_TOLERANCE):
        raise ValueError(f"cross_entropy's target vector must sum to 1, but sums to {mass:.9g}")
    if _is_whole_softmax(outputs):
        return _from_scores(class_score_op, outputs + targets, outputs[:1])
    if not _are_from_softmax(outputs):  # a part of a softmax need not sum to 1
        mass = _check_probabilities(outputs, "cross_entropy's y, such as a softmax's output,")
        if not is_one(mass, ROUNDING_TOLERANCE):
            raise ValueError(
                "cross_entropy's y are probabilities, which sum to 1, but these sum to "
                f"{mass:.3g}: for scores write cross_entropy(softmax(y), t), and for separate "
                "yes-or-no outputs use binary_cross_entropy"
            )
    return class_op(*outputs, *targets)


LOSS_FOR_OUTPUT: dict[str, Loss] = {
    "linear": squared_error,
    "sigmoid": binary_cross_entropy,
    "softmax": cross_entropy,
}


def default_loss(y: Any) -> Loss:
    """The loss that goes with a model's output `y`, by the operations that made it."""
    outputs = list(y) if hasattr(y, "__len__") else [y]
    if any(hasattr(output, "__len__") for output in outputs):
        raise TypeError(
            "this model gives nested lists: pass loss=, a function of (y, t) to read them"
        )
    if _are_from_softmax(outputs):
        return cross_entropy
    are_sigmoids = all(getattr(output, "op", None) is sigmoid for output in outputs)
    return binary_cross_entropy if are_sigmoids else squared_error


def apply_loss(loss: Loss, y: Any, t: Any) -> Value:
    """loss(y, t) as a Value, also where it gives a plain number, as max(0, margin) does."""
    return on_graph(lambda *_: loss(y, t), y if isinstance(y, list) else [y], "the loss")


def _are_from_softmax(y: Sequence[Any]) -> bool:
    return all(isinstance(getattr(yk, "op", None), SoftmaxOutput) for yk in y)


def _is_whole_softmax(y: Sequence[Any]) -> bool:
    return all(
        isinstance(yk, Value)
        and yk.op is softmax_output(k)
        and yk.inputs is y[0].inputs
        and len(yk.inputs) == len(y)
        for k, yk in enumerate(y)
    )


def _from_scores(op: VectorOp, operands: Sequence[Any], made: Sequence[Value]) -> Value:
    """The loss node, with the scores that went into `made`, as they were at that moment."""
    inputs, saved = operands_of(operands, op.name)
    inputs += tuple([score for y in made for score in y.inputs])
    saved += tuple([number for y in made for number in y.saved])
    return make_node(op.evaluate(saved), op, inputs, saved)


def _paired(y: Any, t: Any, user: str) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The outputs and the targets, of which there must be as many."""
    y, t = operands_of(y, user)[0], operands_of(t, user)[0]
    if len(y) != len(t):
        hint = '; a class label needs output="softmax" and cross_entropy' if len(t) == 1 else ""
        raise ValueError(f"there are {len(y)} output(s) but {len(t)} target(s){hint}")
    return y, t


def is_probability(x: float) -> bool:
    """Whether `x` may be a target or an output of a cross-entropy."""
    return 0 <= x <= 1


def is_one(mass: float, tolerance: float) -> bool:
    """Whether a vector of probabilities may have this sum."""
    return abs(mass - 1) <= tolerance


def _check_probabilities(vector: Sequence[Any], what: str) -> float:
    """Refuse an entry that is not from 0 to 1, and return the sum of them all."""
    numbers = operands_of(vector, what)[1]
    for x in numbers:
        if not is_probability(x):
            raise ValueError(f"{what} must be from 0 to 1, not {x:g}")
    return sum(numbers)
