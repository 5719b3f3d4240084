"""Hypothesis strategies for expressions, networks and batches."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from hypothesis import strategies as st

from ..engine import DOMAIN_ERRORS, OPERATIONS
from ..nn import MLP
from ..nn.activations import Activation
from .expressions import FUNCTIONS, METHODS, OPERATORS, Expression, Statement, clearance

__all__ = [
    "ALL_OPERATIONS",
    "Expression",
    "Statement",
    "batches",
    "expressions",
    "networks",
    "numbers",
]

ALL_OPERATIONS = (*OPERATORS, *METHODS, *FUNCTIONS)
INPUT_LIMIT = 3.0  # the inputs of a batch stay within this, and dead units are dead for all of them
_WEIGHT_LIMIT = 2.0
_LARGEST = 1e3  # no result in an expression is larger, so that rounding stays small
_MARGIN = 0.01  # how far an expression keeps from kinks, poles and the edges of domains


def numbers(low: float = -INPUT_LIMIT, high: float = INPUT_LIMIT) -> st.SearchStrategy[float]:
    """Multiples of 1/64 in a range. They are exact in binary, and shrink towards 0."""
    return st.integers(-int(-low * 64 // 1), int(high * 64 // 1)).map(lambda k: k / 64)


@st.composite
def expressions(
    draw: st.DrawFn,
    max_variables: int = 3,
    max_operations: int = 8,
    operations: Sequence[str] = ALL_OPERATIONS,
    kinks: bool = False,
) -> Expression:
    """An `Expression` with shared nodes and constants, and a point at which it is differentiable.

    With `kinks`, the point may also sit on a kink of relu, abs, maximum or minimum.
    """
    unknown = [name for name in operations if name not in ALL_OPERATIONS]
    if unknown or not operations:
        raise ValueError(f"choose operations from {', '.join(ALL_OPERATIONS)}, not {unknown}")
    point = draw(st.lists(numbers(), min_size=1, max_size=max_variables))
    results, lines = list(point), []
    for _ in range(draw(st.integers(1, max_operations))):
        name = draw(st.sampled_from(operations))
        # Each line uses the one before, so that every line counts; the other operand is shared.
        operands: list[int | float] = [len(results) - 1]
        if len(OPERATIONS[name].partials) == 2:
            earlier = st.integers(0, len(results) - 1)
            constants = st.sampled_from([2.0, 3.0, -1.0, 0.5, -2.0, 1.5])
            other: int | float = draw(st.one_of(earlier, earlier, constants))
            operands.insert(draw(st.integers(0, 1)), other)
        line = Statement(name, tuple(operands))
        inputs = line.inputs(results)
        try:
            result = OPERATIONS[name](*inputs)
        except DOMAIN_ERRORS:
            continue
        if abs(result) <= _LARGEST and clearance(line, inputs, kinks) >= _MARGIN:
            lines.append(line)
            results.append(result)
    return Expression(tuple(lines), tuple(point))


@st.composite
def networks(
    draw: st.DrawFn,
    max_hidden_layers: int = 2,
    max_units: int = 4,
    activations: Sequence[Activation] = ("relu", "tanh", "sigmoid", "linear"),
    outputs: Sequence[str] = ("linear", "sigmoid", "softmax"),
    dead_units: bool = False,
) -> MLP:
    """A small `MLP`, with or without biases.

    With `dead_units` every hidden layer is ReLU, and has a unit that no batch can switch on.
    """
    output = draw(st.sampled_from(outputs))
    fewest = 2 if dead_units else 1
    widths = st.integers(fewest, max(fewest, max_units))
    hidden = draw(st.lists(widths, min_size=int(dead_units), max_size=max_hidden_layers))
    last = st.integers(2, max(2, max_units)) if output == "softmax" else st.integers(1, max_units)
    sizes = [draw(st.integers(1, max_units)), *hidden, draw(last)]
    weights = numbers(-_WEIGHT_LIMIT, _WEIGHT_LIMIT)
    W = [draw(_rows(_rows(weights, nin), nout)) for nin, nout in pairwise(sizes)]
    b = [draw(_rows(weights, n)) for n in sizes[1:]] if dead_units or draw(st.booleans()) else None
    if b is not None and dead_units:
        largest_input = INPUT_LIMIT
        for rows, biases in zip(W[:-1], b, strict=False):
            reach = [largest_input * sum(map(abs, row)) for row in rows]
            dead = draw(st.integers(0, len(rows) - 1))
            biases[dead] = -reach[dead] - 1
            largest_input = max(reach) + _WEIGHT_LIMIT
    each = ["relu" if dead_units else draw(st.sampled_from(activations)) for _ in hidden]
    return MLP.from_weights(W, b, activation=each, output=output)


@st.composite
def batches(draw: st.DrawFn, net: MLP, max_size: int = 4) -> tuple[list[Any], list[Any]]:
    """Inputs X and targets T that suit `net`, a row per example. Softmax gets class labels."""
    size, outputs = draw(st.integers(1, max_size)), net.sizes[-1]
    targets: dict[str, st.SearchStrategy[Any]] = {
        "softmax": st.integers(0, outputs - 1),
        "sigmoid": _rows(st.sampled_from([0.0, 1.0, 0.25]), outputs),
    }
    X = draw(_rows(_rows(numbers(), net.sizes[0]), size))
    return X, draw(_rows(targets.get(net.output, _rows(numbers(), outputs)), size))


def _rows(entries: st.SearchStrategy[Any], count: int) -> st.SearchStrategy[list[Any]]:
    return st.lists(entries, min_size=count, max_size=count)
