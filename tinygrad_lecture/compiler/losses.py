"""The losses in the compiler's terms, for any number of outputs. Only their values are here."""

from __future__ import annotations

from collections.abc import Sequence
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
_BINARY = loss_ops.binary_op, loss_ops.binary_score_op
_CLASSES = loss_ops.class_op, loss_ops.class_score_op
LOSSES = {loss_ops.squared_error_op, *_BINARY, *_CLASSES}


def loss_of(
    graph: Dataflow, op: Op, vectors: Sequence[list[Quantity]], label: Quantity | None
) -> Quantity:
    """A loss of y, t and any scores, which are checked. t may be the one-hot vector of `label`."""
    y, t, *scores = vectors
    if op in _BINARY:
        for x in t if scores else (*y, *t):
            graph.apply(_PROBABILITY, x)
    if op is loss_ops.class_op:
        _mass(graph, y, _OUTPUTS_SUM)
    mass = _mass(graph, t, _TARGETS_SUM) if op in _CLASSES and not label else graph.one
    if op is not loss_ops.class_score_op:  # it is the sum of its own operation for each output
        return graph.total([graph.apply(op, *unit) for unit in zip(*vectors, strict=True)])

    # −Σ tₖ log yₖ = Σ tₖ (log Σ exp(a − top) − (aₖ − top))
    shifted, _, scale = graph.softmax_parts(*scores)
    log_scale = graph.apply(log, scale, checked=False)
    if label:
        return graph.apply(subtract, log_scale, graph.choose(shifted, label))
    return graph.apply(subtract, graph.apply(multiply, mass, log_scale), graph.dot(t, shifted))


def _mass(graph: Dataflow, vector: list[Quantity], check: Op) -> Quantity:
    """The sum of a vector of probabilities, which is checked."""
    for x in vector:
        graph.apply(_PROBABILITY, x)
    graph.apply(check, mass := graph.total(vector))
    return mass
