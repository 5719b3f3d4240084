"""The losses in the compiler's terms, for any number of outputs. Only their values are here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..engine import Op
from ..engine.operations import log, multiply, subtract
from ..nn import loss_ops, losses
from .dataflow import Dataflow, Quantity


def _check(holds: Any) -> Op:
    """An operation that fails unless its operand passes. The plain path then words the error."""

    def forward(x: float) -> float:
        if not holds(x):
            raise ValueError
        return 0.0

    op = Op("check", forward, lambda x: None)
    op.builtin = True
    return op


_PROBABILITY = _check(losses.is_probability)
_TARGETS_SUM = _check(lambda mass: losses.is_one(mass, losses.SUM_TOLERANCE))
_OUTPUTS_SUM = _check(lambda mass: losses.is_one(mass, losses.ROUNDING_TOLERANCE))
Vectors = Sequence[list[Quantity]]  # y, t, and any scores
Label = Quantity | None  # what t is the one-hot vector of, if anything


def _unit_by_unit(graph: Dataflow, op: Op, vectors: Vectors, label: Label) -> Quantity:
    """A loss that sums over the outputs is the sum of its own operation for each."""
    return graph.total([graph.apply(op, *unit) for unit in zip(*vectors, strict=True)])


def _binary(graph: Dataflow, op: Op, vectors: Vectors, label: Label) -> Quantity:
    y, t, *scores = vectors
    for x in t if scores else (*y, *t):
        graph.apply(_PROBABILITY, x)
    return _unit_by_unit(graph, op, vectors, label)


def _classes(graph: Dataflow, op: Op, vectors: Vectors, label: Label) -> Quantity:
    y, t = vectors
    _mass(graph, y, _OUTPUTS_SUM)
    if not label:
        _mass(graph, t, _TARGETS_SUM)
    return _unit_by_unit(graph, op, vectors, label)


def _class_scores(graph: Dataflow, op: Op, vectors: Vectors, label: Label) -> Quantity:
    """−Σ tₖ log yₖ = Σ tₖ (log Σ exp(a − top) − (aₖ − top))."""
    _, t, scores = vectors
    shifted, _, scale = graph.softmax_parts(scores)
    log_scale = graph.apply(log, scale, checked=False)
    if label:
        return graph.apply(subtract, log_scale, graph.choose(shifted, label))
    weighted = graph.apply(multiply, _mass(graph, t, _TARGETS_SUM), log_scale)
    return graph.apply(subtract, weighted, graph.dot(t, shifted))


def _mass(graph: Dataflow, vector: list[Quantity], check: Op) -> Quantity:
    """The sum of a vector of probabilities, which is checked."""
    for x in vector:
        graph.apply(_PROBABILITY, x)
    graph.apply(check, mass := graph.total(vector))
    return mass


REWRITES: dict[Op, Callable[[Dataflow, Op, Vectors, Label], Quantity]] = {
    loss_ops.squared_error_op: _unit_by_unit,
    loss_ops.binary_op: _binary,
    loss_ops.binary_score_op: _binary,
    loss_ops.class_op: _classes,
    loss_ops.class_score_op: _class_scores,
}
