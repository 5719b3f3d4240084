"""The three losses. Each is one node: a sum over the outputs, for a prediction y and target t."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..engine import Value
from ..engine.leaks import on_graph
from ..engine.op import VectorOp
from ..engine.operations import sigmoid
from ..engine.value import make_node
from ..engine.vectors import SoftmaxOutput, one_hot, operands_of, softmax_output, total
from .loss_ops import binary_op, binary_score_op, class_op, class_score_op, squared_error_op

Loss = Callable[[Any, Any], Any]
SUM_TOLERANCE = 1e-6  # lets float32 target vectors through
ROUNDING_TOLERANCE = 0.05  # lets probabilities copied from a slide through


def squared_error(y: Any, t: Any) -> Any:
    """Σ ½(y − t)², for regression."""
    outputs, targets = (operands_of(x, "squared_error")[0] for x in (y, t))
    _check_lengths(outputs, targets)
    return squared_error_op(*outputs, *targets)


def binary_cross_entropy(y: Any, t: Any) -> Any:
    """Σ −t log y − (1 − t) log(1 − y), for probabilities y and targets from 0 to 1.

    Given a sigmoid's output it works from the score, so δ = y − t however saturated y is.
    """
    outputs, targets = (operands_of(x, "binary_cross_entropy")[0] for x in (y, t))
    _check_lengths(outputs, targets)
    _check_unit_interval(targets, "binary_cross_entropy's target")
    scored = [isinstance(yk, Value) and yk.op is sigmoid for yk in outputs]
    if any(scored) and not all(scored):
        return total(*map(binary_cross_entropy, outputs, targets))
    if all(scored):
        scores = [(yk.inputs[0], yk.saved[0]) for yk in outputs]
        return _from_scores(binary_score_op, outputs + targets, scores)
    _check_unit_interval(outputs, "binary_cross_entropy's y, such as a sigmoid's output,")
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
    _check_lengths(outputs, targets)
    _check_unit_interval(targets, "each entry of cross_entropy's target")
    _check_sum(targets)
    if _is_whole_softmax(outputs):
        scores = list(zip(outputs[0].inputs, outputs[0].saved, strict=True))
        return _from_scores(class_score_op, outputs + targets, scores)
    if not _are_from_softmax(outputs):  # a part of a softmax need not sum to 1
        _check_probabilities(outputs)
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


def check_loss(loss: Any) -> None:
    """Refuse a `loss=` that is neither a function nor None."""
    if loss is not None and not callable(loss):
        raise TypeError(f"loss is a function of (y, t), such as squared_error, not {loss!r}")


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


def _from_scores(op: VectorOp, operands: Sequence[Any], scores: list[tuple[Any, float]]) -> Value:
    """The loss node, with each score as it was when y was made."""
    inputs, saved = operands_of(operands, op.name)
    score_nodes, score_numbers = zip(*scores, strict=True)
    saved += score_numbers
    return make_node(op.evaluate(saved), op, inputs + score_nodes, saved)


def _check_lengths(y: Sequence[Any], t: Sequence[Any]) -> None:
    if len(y) != len(t):
        hint = '; a class label needs output="softmax" and cross_entropy' if len(t) == 1 else ""
        raise ValueError(f"there are {len(y)} output(s) but {len(t)} target(s){hint}")


def is_probability(x: float) -> bool:
    """Whether `x` may be a target or an output of a cross-entropy."""
    return 0 <= x <= 1


def is_whole_mass(mass: float) -> bool:
    """Whether a target vector may have this sum."""
    return abs(mass - 1) <= SUM_TOLERANCE


def is_nearly_whole(mass: float) -> bool:
    """Whether the outputs of a cross-entropy may have this sum."""
    return abs(mass - 1) <= ROUNDING_TOLERANCE


def _check_unit_interval(numbers: Sequence[Any], what: str) -> None:
    for x in operands_of(numbers, what)[1]:
        if not is_probability(x):
            raise ValueError(f"{what} must be from 0 to 1, not {x:g}")


def _check_probabilities(y: Sequence[Any]) -> None:
    _check_unit_interval(y, "cross_entropy's y, such as a softmax's output,")
    if not is_nearly_whole(mass := sum(operands_of(y, "cross_entropy")[1])):
        raise ValueError(
            f"cross_entropy's y are probabilities, which sum to 1, but these sum to {mass:.3g}: "
            "for scores write cross_entropy(softmax(y), t), and for separate yes-or-no outputs "
            "use binary_cross_entropy"
        )


def _check_sum(targets: Sequence[Any]) -> None:
    if not is_whole_mass(mass := sum(operands_of(targets, "cross_entropy")[1])):
        raise ValueError(f"cross_entropy's target vector must sum to 1, but sums to {mass:.9g}")
