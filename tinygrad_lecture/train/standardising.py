"""The default optimiser for a network: Adam, as it would run on standardised data.

Neither the data nor the model is wrapped, and the loss is the one that was asked for. So what is
measured here can make training faster or slower, but cannot make a result wrong.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..engine import Value
from ..nn import Embedding, Neuron
from ..nn.calls import Call
from ..nn.examples import numbers_in
from ..nn.initial_weights import is_as_drawn
from ..nn.losses import LOSS_FOR_OUTPUT, squared_error
from ..nn.nested import flattened
from ..nn.objective import Objective
from ..nn.structure import is_plain_mlp
from ..record import Array
from .optimizers import Adam, holding
from .sampling import Indices
from .trial_run import TrialRun

ROWS_TO_MEASURE = 32
LINEAR_WHEN_LARGE = ("relu", "leaky_relu", "softplus", "gelu", "silu")


class ScaledAdam(Adam):
    """Adam, stepping as it would on standardised data while the weights keep the data's units.

    A unit whose input x has mean m and spread s computes w·x + b = u·(x − m)/s + c, where
    w = u/s and b = c − m·w. This runs Adam on u and c, and moves w and b to match. For each
    parameter, `scale` is its 1/s, `shift` is its m, and `anchor` is the place of its b.
    """

    def __init__(self, parameters: Iterable[Value], lr: float = 0.01) -> None:
        super().__init__(parameters, lr)
        count = len(self.parameters)
        self.scale, self.shift, self.anchor = np.ones(count), np.zeros(count), np.arange(count)
        # The places of the parameters in no layer, the step at which their step sizes are `due` to
        # be measured, and the `wait` before that.
        self.outside, self.due, self.wait = np.zeros(0, np.int64), 0, 0
        self.linear: Any = None  # for each of them, whether the outputs are linear in it

    def update(self, values: Array, gradient: Array, state: Any, step: int) -> tuple[Array, Any]:
        """The chain rule gives the gradient for u and c, and Adam's step is carried back."""
        standard = self.scale * (gradient - self.shift * gradient[self.anchor])
        move, state = self.rule(0.0, standard, state, self.coefficients(step))
        return values + self.in_own_units(move), state

    def in_own_units(self, standard: Array) -> Array:
        """Every w and b, from every u and c."""
        w = self.scale * standard
        return w - np.bincount(self.anchor, self.shift * w, len(w))


class Columns(NamedTuple):
    """The mean and the spread of each column of a table."""

    mean: Array
    spread: Array

    @classmethod
    def of(cls, rows: Any) -> Columns:
        """A column that varies only by rounding has no spread."""
        mean, width = np.mean(rows, axis=0), np.ptp(rows, axis=0)
        # By its deviation alone, a pixel that is rarely lit would be blown up to swamp the rest.
        spread = np.maximum(np.std(rows, axis=0), width / 8)
        return cls(mean, np.where(width > 1e-14 * abs(mean), spread, 0.0))

    def at(self, which: Any) -> Columns:
        """Some of the columns."""
        return Columns(self.mean[which], self.spread[which])

    def apart_from(self, steady: Columns) -> Columns:
        """How many times each column holds a nearly constant one, and the size of the rest."""
        size = np.hypot(*steady)
        share = self.mean * (steady.mean / size) / size
        return Columns(share, np.hypot(self.spread, self.mean * steady.spread / size))


def standardise(optimizer: ScaledAdam, objective: Objective, neurons: list[Neuron]) -> Array | None:
    """Give the optimiser the data's units. Returns the weights for a new model to start from.

    Random weights are drawn for data of size 1. So if nobody has changed any, they are taken as
    u and c. Such a model is measured with its weights at 0, where each unit reads only the data
    that comes to it past other units. Any other model is measured as it is.
    """
    model, examples, values = objective.model, objective.examples, optimizer.values()
    place = {p: k for k, p in enumerate(optimizer.parameters)}
    is_new, is_mlp = all(map(is_as_drawn, neurons)), is_plain_mlp(model)
    weights = [p for neuron in neurons for p in weights_of(neuron)]
    zeroed = [p for p in weights if p in place] if is_new else []
    rows_are_alike = is_mlp and len(zeroed) == len(weights) and objective.is_standard
    with holding(zeroed, np.zeros(len(zeroed))):
        run = TrialRun(objective, 1 if rows_are_alike else ROWS_TO_MEASURE)
    misses = misses_of(objective, run)
    outputs = dict(_output_units(run.outputs[-1])) if misses else {}
    rescaled, offset = np.zeros(len(values), bool), np.zeros(len(values))
    centred = set()
    for layer, calls in run.calls.items():
        reads_X = is_mlp and calls[0].owner is model.layers[0]
        inputs = _inputs(calls, numbers_in(examples.X) if reads_X else None)
        for neuron, size in zip(layer, np.std([call.z for call in calls], axis=0), strict=True):
            trained = [k for k, p in enumerate(weights_of(neuron)) if p in place]
            at = np.array([place[p] for p in weights_of(neuron) if p in place], int)
            bias = standardise_inputs(optimizer, at, inputs.at(trained))
            rescaled[at] = is_new
            if not misses or neuron not in outputs:
                optimizer.scale[at] *= max(size, 1)  # a ReLU that was set by hand may be large
                continue
            # An output unit takes the units of what is still missing from the targets.
            output, factor = outputs[neuron]
            miss = Columns(misses.mean[output] / factor, misses.spread[output] / abs(factor))
            if bias is not None:
                miss = miss.apart_from(inputs.at(trained[bias]))
                if is_new and output not in centred:
                    offset[at[bias]] = miss.mean
                    centred.add(output)
            # A new unit's bias starts at the mean. Any other unit has yet to get there.
            still_off = 0.0 if is_new and bias is not None else misses.mean[output] / factor
            gain = np.max([size, miss.spread, abs(still_off)]) or np.minimum(abs(miss.mean), 1) or 1
            optimizer.scale[at] *= gain
            optimizer.eps = min(optimizer.eps, 1e-8 * float(gain) ** 2)  # gradients shrink with it
    start = np.where(rescaled, optimizer.in_own_units(rescaled * values) + offset, values)
    return None if np.array_equal(start, values) else start


def weights_of(neuron: Neuron) -> list[Value]:
    """A unit's weights, and then any bias."""
    return neuron.w if neuron.b is None else [*neuron.w, neuron.b]


def _inputs(calls: list[Call], data: Array | None) -> Columns:
    """What a layer reads, unless that is known to be the `data`; and last, the 1 of its biases."""
    if data is not None:
        mean, spread = Columns.of(data)
    elif isinstance(calls[0].owner, Embedding):  # a token has no units, however rare it is
        mean = spread = np.zeros(len(calls[0].numbers))
    else:
        mean, spread = Columns.of([call.numbers for call in calls])
        # What other units hand on may grow, so however small it is now, it counts as 1.
        is_learned = np.array([isinstance(x, Value) for x in calls[-1].inputs])
        spread = np.where(is_learned & (spread > 0), np.maximum(spread, 1), spread)
    return Columns(np.append(mean, 1.0), np.append(spread, 0.0))


def standardise_inputs(
    optimizer: ScaledAdam, at: Indices, inputs: Columns, smallest: float = 1
) -> int | None:
    """Set one unit's scales and shifts. Returns which of its inputs takes up the others' means.

    That is the steadiest: the bias's 1, a column of ones, or else the one most like them.
    An input that never varies counts as no smaller than `smallest`.
    """
    mean, spread = inputs
    size, bias = spread, None
    if mean.any():
        wobble = np.divide(spread, abs(mean), out=np.full(len(at), np.inf), where=mean != 0)
        bias = int(np.flatnonzero(wobble == wobble.min())[-1])
        share, size = inputs.apart_from(inputs.at(bias))
        share[bias], size[bias] = 0, np.hypot(mean[bias], spread[bias])
        optimizer.shift[at], optimizer.anchor[at] = np.where(spread > 0, share, 0), at[bias]
    optimizer.scale[at] = 1 / np.where(spread > 0, size, np.maximum(abs(mean), smallest))
    return bias


def misses_of(objective: Objective, run: TrialRun) -> Columns | None:
    """The targets less the outputs, if the outputs are meant to be in the targets' units."""
    T, Y = numbers_in(objective.examples.T), run.numbers()
    if Y is None or Y.shape[1] != T.shape[1] or not _is_regression(objective, run, T):
        return None
    return Columns.of(T - Y[0] if np.ptp(Y, axis=0).max() == 0 else T[run.rows] - Y)


def _is_regression(objective: Objective, run: TrialRun, T: Array) -> bool:
    """Whether the loss is least where y = t: it is no lower a little to either side."""
    if objective.loss in LOSS_FOR_OUTPUT.values():
        return objective.loss is squared_error
    nudge = Columns.of(T).spread / 10
    below, at, above = (run.losses(T[run.rows] + side * nudge) for side in (-1, 0, 1))
    return bool(np.isfinite(at).all() and not (below < at).any() and not (above < at).any())


def _output_units(output: Any) -> Iterator[tuple[Neuron, tuple[int, float]]]:
    """Each linear unit that is an output or a term of one: which output, and times what."""
    for k, y in enumerate(flattened(output)):
        terms = {y: 1.0}
        waiting = [y]
        for node in waiting:
            name, factor = node.op.name if node.op else "", terms[node]
            operands = [x for x in node.inputs if isinstance(x, Value)]
            if node.origin:
                call, unit, role = node.origin
                if factor and (role == "a" or (node is y and call.name(unit) in LINEAR_WHEN_LARGE)):
                    yield call.neurons[unit], (k, factor)
                continue
            if name == "multiply" and (gains := [x for x in operands if not x.op]):
                factor *= gains[0]._data
            elif name not in ("add", "sum"):
                continue
            waiting += [x for x in operands if x not in terms]
            terms |= dict.fromkeys(operands, factor)
