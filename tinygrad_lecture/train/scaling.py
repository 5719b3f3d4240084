"""The default optimiser: Adam, with a start and step sizes that suit the units of the data.

Neither the data nor the model is wrapped, and the loss is the one that was asked for. So what is
measured here can make training faster or slower, but cannot make a result wrong.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..engine import Value
from ..engine.op import DOMAIN_ERRORS
from ..nn.examples import Examples, numbers_in
from ..nn.initial_weights import is_as_drawn
from ..nn.losses import apply_loss, squared_error
from ..nn.nested import mapped
from ..record import Array
from .objective import Objective
from .optimizers import ScaledAdam
from .sampling import Indices
from .sums import (
    ROWS_TO_COMPARE,
    ROWS_TO_MEASURE,
    Columns,
    Sample,
    Sum,
    as_they_stand,
    neuron_sums,
    written_sums,
)

EPS = 1e-8  # Adam's, for targets of size 1


class Ending(NamedTuple):
    """Where a run of the default optimiser left off. It holds no part of the model."""

    task: tuple[Any, ...]
    values: Array
    optimizer: dict[str, Any]
    rows: Array  # a few of the latest examples, each with its target


_endings: WeakKeyDictionary[Value, Ending] = WeakKeyDictionary()  # by the first parameter


def scaled_adam(
    objective: Objective, parameters: Sequence[Value]
) -> tuple[ScaledAdam, Array | None]:
    """The optimiser and, for a new model, the weights to start from.

    A fresh Adam throws every weight a full step, so a model that is as a run left it goes on with
    that run's running means. A small batch is measured together with the ones before it.
    """
    optimizer, last = ScaledAdam(parameters), _endings.get(parameters[0])
    if not (
        last and last.task == _task(objective) and np.array_equal(last.values, optimizer.values())
    ):
        return optimizer, _suit(optimizer, objective)
    rows, X = _latest_rows(objective, last), objective.examples.X
    if len(rows) > len(X):
        inputs, targets = np.hsplit(rows, [X.shape[1]])
        own = objective.examples
        pooled = Examples(replace(own.inputs, rows=inputs), replace(own.targets, rows=targets))
        objective = replace(objective, examples=pooled)
    _suit(optimizer, objective)
    ratio = optimizer.scale / last.optimizer["scale"]
    if ratio.min() > 0.1 and ratio.max() < 10:  # else the old means are in other units
        kept = last.optimizer if np.array_equal(rows, last.rows) else ("state", "steps")
        vars(optimizer).update({key: deepcopy(last.optimizer[key]) for key in kept})
    return optimizer, None


def note_ending(objective: Objective, optimizer: ScaledAdam) -> None:
    """Keep what the next call needs, for as long as the model lives."""
    first, task = optimizer.parameters[0], _task(objective)
    last = _endings.get(first)
    rows = _latest_rows(objective, last if last and last.task == task else None)
    kept = {
        key: getattr(optimizer, key)
        for key in ["scale", "shift", "anchor", "eps", "state", "steps"]
    }
    _endings[first] = Ending(task, optimizer.values(), deepcopy(kept), rows)


def _task(objective: Objective) -> tuple[Any, ...]:
    """What decides the size of the gradients. A lambda is the same loss each time it is made."""
    loss = getattr(objective.loss, "__code__", type(objective.loss))
    return loss, objective.reduction, objective.l1, objective.l2, objective.clip


def _latest_rows(objective: Objective, last: Ending | None) -> Array:
    some = objective.examples.rows(objective.examples.sample(ROWS_TO_MEASURE))
    rows = np.hstack([numbers_in(some.X), numbers_in(some.T)])
    if last and last.rows.shape[1] == rows.shape[1]:
        here = set(map(bytes, rows))
        rows = np.vstack([rows, *(row for row in last.rows if bytes(row) not in here)])
    return rows[:ROWS_TO_MEASURE]


def _suit(optimizer: ScaledAdam, objective: Objective) -> Array | None:
    """Give the optimiser the data's units. Returns the weights for a new model to start from.

    Random weights are drawn for data of size 1. So if nobody has changed any, they are taken as
    ScaledAdam's u and c, and carried over to the data's units.
    """
    place = {p: k for k, p in enumerate(optimizer.parameters)}
    sums: list[Sum] = []
    at_zero = now = None
    # A model may be undefined where it is measured. If it is where it trains, training says so.
    with suppress(*DOMAIN_ERRORS):
        sums, at_zero = neuron_sums(objective, optimizer.parameters)
    is_new = bool(sums) and all(is_as_drawn(one.neuron) for one in sums)
    with suppress(*DOMAIN_ERRORS):
        if not is_new:
            now = Sample.of(objective, ROWS_TO_COMPARE)
            sums = list(as_they_stand(sums, now))
        if loose := place.keys() - {p for one in sums for p in one.parameters}:
            sums += written_sums(objective, loose)
    targets = None
    if any(one.output is not None for one in sums) and _is_regression(objective):
        targets = Columns.of(numbers_in(objective.examples.T))
        if at_zero and any(y._data for row in at_zero.outputs for y in row):
            targets = at_zero.misses(objective)  # as when a skip supplies most of the answer
    misses = now.misses(objective) if now and targets else targets
    values = optimizer.values()
    drawn, offset, centred = np.zeros(len(values)), np.zeros(len(values)), set()
    for one in sums:
        trained = [p in place for p in one.parameters]
        at = np.array([place[p] for p in one.parameters if p in place], int)
        inputs = Columns(*(column[trained] for column in one.inputs))
        bias, gain, first_gain = _standardise(optimizer, at, inputs), one.size, 1.0
        if targets and misses and one.output is not None:
            steady = (0.0, 1.0) if bias is None else (inputs.mean[bias], inputs.spread[bias])
            centre, spread = (column[one.output] for column in targets)
            miss, scatter = (column[one.output] for column in misses)
            share, rest = _apart(centre, spread, *steady)
            # A mean is measured on a sample, so a bias that is far off upsets the weights too.
            far = abs(miss) if now else 0.0
            gain = max(rest, _apart(miss, scatter, *steady)[1], far / 30) or abs(centre) or 1.0
            first_gain = 1.0 if rest else min(1, 1 / gain)  # one example tells no spread
            optimizer.eps = min(optimizer.eps, EPS * gain**2)  # gradients shrink with the loss
            if bias is not None:
                optimizer.scale[at[bias]] *= max(1, far / gain)
                if is_new and one.neuron and one.output not in centred:
                    offset[at[bias]] = share
                    centred.add(one.output)
        optimizer.scale[at] *= gain
        if is_new and one.neuron:
            # Two or three examples may lie close by chance. Each one vouches for a digit more.
            least = abs(inputs.mean) * 0.1 ** (len(objective.examples.X) - 1)
            short = (inputs.spread > 0) & (inputs.spread < least)
            drawn[at] = first_gain
            drawn[at[short]] *= inputs.spread[short] / least[short]
    start = np.where(drawn, optimizer.in_own_units(drawn * values) + offset, values)
    return None if np.array_equal(start, values) else start


def _standardise(optimizer: ScaledAdam, at: Indices, inputs: Columns) -> int | None:
    """Set one sum's scales and shifts. Returns which of its inputs takes up the others' means.

    That is the steadiest: the bias's 1, a column of ones, or else the one most like them.
    """
    mean, spread = inputs
    size, bias = spread, None
    if mean.any():
        wobble = np.divide(spread, abs(mean), out=np.full(len(at), np.inf), where=mean != 0)
        bias = int(np.flatnonzero(wobble == wobble.min())[-1])
        share, size = _apart(mean, spread, mean[bias], spread[bias])
        share[bias], size[bias] = 0, np.hypot(mean[bias], spread[bias])
        optimizer.shift[at], optimizer.anchor[at] = np.where(spread > 0, share, 0), at[bias]
    optimizer.scale[at] = 1 / np.where(spread > 0, size, np.maximum(abs(mean), 1))
    return bias


def _apart(mean: Any, spread: Any, steady: float, wobble: float) -> tuple[Any, Any]:
    """How many times a steady column another holds, and the size of the rest of it."""
    size = np.hypot(steady, wobble)
    return mean * (steady / size) / size, np.hypot(spread, mean * wobble / size)


def _is_regression(objective: Objective) -> bool:
    """Whether the outputs are meant to equal the targets, and so are in their units."""
    if objective.loss is squared_error:
        return True
    examples = objective.examples
    targets = map(examples.target, examples.sample(ROWS_TO_COMPARE))
    try:
        return examples.T.shape[1] == objective.outputs and all(
            apply_loss(objective.loss, _values(t), t) == 0 for t in targets
        )
    except (*DOMAIN_ERRORS, TypeError, IndexError):
        return False


def _values(t: Any) -> Any:
    return mapped(Value, t)
