"""The default optimiser for a network: Adam, as it would run on standardised data.

Neither the data nor the model is wrapped, and the loss is the one that was asked for. So what is
measured here can make training faster or slower, but cannot make a result wrong.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import Value, gradients
from ..nn import Embedding, Neuron
from ..nn.calls import Call
from ..nn.examples import numbers_in
from ..nn.losses import LOSS_FOR_OUTPUT, squared_error
from ..nn.nested import flattened
from ..nn.objective import Objective
from ..nn.structure import is_plain_mlp
from ..nn.weights import is_as_drawn, weights_of
from ..record import Array
from .optimizers import Adam, holding
from .trial_run import TrialRun

ROWS_TO_MEASURE, ROWS_TO_PROBE = 32, 3
FIRST_WAIT = 20  # steps. It doubles each time that the sizes are found to be about right
PACE = 5  # in units. At η = 0.01, the steps of one wait can then cover a whole unit
SETTLED = 0.2  # the sizes are about right if on average they change by less than this share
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


def standardise(optimizer: ScaledAdam, objective: Objective, neurons: list[Neuron]) -> Array | None:
    """Give the optimiser the data's units. Returns the weights for a new model to start from.

    Random weights are drawn for data of size 1. So if nobody has changed any, they are taken as
    u and c. Such a model is measured with its weights at 0, where each unit reads only the data
    that comes to it past other units. Any other model is measured as it is.
    """
    model, examples, values = objective.model, objective.examples, optimizer.values()
    place: dict[Value | None, int] = {p: k for k, p in enumerate(optimizer.parameters)}
    is_new, is_mlp = all(map(is_as_drawn, neurons)), is_plain_mlp(model)
    weights = [p for neuron in neurons for p in weights_of(neuron)]
    zeroed = [p for p in weights if p in place] if is_new else []
    rows_are_alike = is_mlp and len(zeroed) == len(weights) and objective.is_standard
    with holding(zeroed, np.zeros(len(zeroed))):
        run = TrialRun(objective, 1 if rows_are_alike else ROWS_TO_MEASURE)
    mean, spread = _misses(objective, run)
    outputs = dict(_output_units(run.outputs[-1])) if len(mean) else {}
    rescaled, offset = np.zeros(len(values), bool), np.zeros(len(values))
    for layer, calls in run.calls.items():
        places = np.array([[place.get(p, -1) for p in (unit.b, *unit.w)] for unit in layer])
        trained = places >= 0
        in_all = np.asarray(trained[trained.any(axis=1)].all(axis=0))  # only those may anchor
        reads_X = is_mlp and calls[0].owner is model.layers[0]
        rows, least = _inputs(calls, numbers_in(examples.X) if reads_X else None)
        anchor, shift, size = _standardised(rows, in_all)
        steady, gains = rows[:, anchor], np.std([call.z for call in calls], axis=0)
        for neuron, at, own, gain in zip(layer, places, trained, gains, strict=True):
            if neuron in outputs:  # it takes the units of what is still missing from the targets
                k, factor = outputs[neuron]
                if is_new and own[anchor] and steady.any():
                    offset[at[anchor]] = mean[k] * steady.mean() / np.mean(steady**2) / factor
                    mean[k] -= offset[at[anchor]] * steady.mean() * factor
                gain = max(gain, spread[k] / abs(factor), abs(mean[k] / factor)) or 1
                optimizer.eps = min(optimizer.eps, 1e-8 * float(gain) ** 2)  # gradients shrink too
            else:
                gain = max(gain, 1)  # a ReLU that was set by hand may be large
            optimizer.scale[at[own]] = gain / np.maximum(size, least)[own]
            optimizer.shift[at[own]], optimizer.anchor[at[own]] = shift[own], max(at[anchor], 0)
            rescaled[at[own]] = is_new
    start = np.where(rescaled, optimizer.in_own_units(rescaled * values) + offset, values)
    return None if np.array_equal(start, values) else start


@np.errstate(all="ignore")
def measure_step_sizes(optimizer: ScaledAdam, objective: Objective) -> None:
    """Standardise the parameters that are in no layer, and set when that is next due.

    They count as one more unit, whose inputs are the outputs' slopes. A slope that is not constant
    holds only nearby, so then a parameter's scale is at most its own size.
    """
    at, run = optimizer.outside, TrialRun(objective, ROWS_TO_MEASURE)
    parameters, before = [optimizer.parameters[k] for k in at], optimizer.scale[at]
    miss, slopes = float(np.hypot(*_misses(objective, run)).sum() or 1), _slopes(run, parameters)
    if len(slopes) and np.isfinite(slopes).all():
        if (linear := optimizer.linear) is None:
            pairs = zip(parameters, (miss / _size(slopes)).tolist(), strict=True)
            linear = optimizer.linear = np.array([_is_linear(objective, *pair) for pair in pairs])
        anchor, shift, size = _standardised(slopes, linear | ~linear.any())
        limits = np.array([abs(p._data) or 1.0 for p in parameters])
        if not linear[anchor]:  # its size also limits how far it may follow the others
            limits /= np.maximum(1, abs(shift) * limits / limits[anchor])
        # They all move at once, and n such moves add up to about √n times one.
        careful = np.minimum(miss / size, limits) / len(at) ** 0.5
        optimizer.scale[at] = PACE * np.where(linear & (size > 0), miss / size, careful)
        optimizer.shift[at], optimizer.anchor[at] = shift, at[anchor]
        gradient = min(miss * miss, objective.clip * optimizer.scale[at].min())  # as Adam sees it
        optimizer.eps = min(optimizer.eps, max(1e-8 * float(gradient), 1e-300))
    if abs(np.log(optimizer.scale[at] / before)).mean() > SETTLED:
        optimizer.state[:, at], optimizer.wait = 0, FIRST_WAIT  # they were in the old units
    else:
        optimizer.wait = max(FIRST_WAIT, 2 * optimizer.wait)
    optimizer.due = optimizer.steps + optimizer.wait


@np.errstate(all="ignore")
def _standardised(rows: Array, may_anchor: NDArray[np.bool_]) -> tuple[int, Array, Array]:
    """The steadiest column, how many times each other one holds it, and the size of what is left.

    Beside the 1 that a bias reads, those are each column's mean and its spread.
    """
    mean = abs(rows.mean(axis=0))
    anchor = int(np.lexsort((rows.std(axis=0) / mean, ~may_anchor))[0])
    products = rows[:, anchor] @ rows
    shift = products / products[anchor]
    rest = rows - np.outer(rows[:, anchor], shift)
    differs = may_anchor[anchor] & (np.ptp(rest, axis=0) > 1e-14 * mean)  # by more than rounding
    rest[:, ~differs] = rows[:, ~differs]
    return anchor, np.where(differs, shift, 0), _size(rest)


def _size(rows: Array) -> Array:
    """By its root mean square alone, a pixel that is rarely lit would swamp the rest."""
    return np.asarray(np.maximum(np.square(rows).mean(axis=0) ** 0.5, np.ptp(rows, axis=0) / 8))


def _inputs(calls: list[Call], data: Array | None) -> tuple[Array, NDArray[np.bool_]]:
    """The 1 of a layer's biases and what it reads, and which of them count as no smaller than 1.

    Those are the constants, and what other units hand on, which may grow.
    """
    rows = np.array([call.numbers for call in calls]) if data is None else data
    if isinstance(calls[0].owner, Embedding):  # a token has no units, however rare it is
        rows = 0 * rows
    is_learned = [data is None and isinstance(x, Value) for x in calls[-1].inputs]
    return np.c_[np.ones(len(rows)), rows], np.r_[True, (rows == rows[0]).all(axis=0) | is_learned]


def _misses(objective: Objective, run: TrialRun) -> tuple[Array, Array]:
    """The mean and the spread of each t − y. Empty unless y is meant to be in the units of t."""
    T, Y = numbers_in(objective.examples.T), run.numbers()
    if Y is None or Y.shape[1] != T.shape[1] or not _is_regression(objective, run, T):
        return np.zeros(0), np.zeros(0)
    misses = T - Y[0] if (Y[0] == Y).all() else T[run.rows] - Y
    return misses.mean(axis=0), _size(misses - misses.mean(axis=0))


def _is_regression(objective: Objective, run: TrialRun, T: Array) -> bool:
    """Whether the loss is least where y = t: it is no lower a little to either side."""
    if objective.loss in LOSS_FOR_OUTPUT.values():
        return objective.loss is squared_error
    below, at, above = (run.losses(T[run.rows] + side * T.std(axis=0)) for side in (-0.1, 0, 0.1))
    return bool(np.isfinite(at).all() and not (below < at).any() and not (above < at).any())


def _slopes(run: TrialRun, parameters: list[Value]) -> Array:
    """A row for each example. Where there are several outputs, the examples take them in turn."""
    rows = []
    for k, outputs in enumerate(map(flattened, run.outputs)):
        y = outputs[k % len(outputs)]
        found = gradients(y) if isinstance(y, Value) else {}
        rows.append([found.get(p, 0.0) for p in parameters])
    return np.array(rows)


def _is_linear(objective: Objective, parameter: Value, unit: float) -> bool:
    """Whether the outputs have a slope for this parameter, and the same one a unit further on."""
    if not 0 < unit < np.inf:
        return False
    here = _slopes(TrialRun(objective, ROWS_TO_PROBE), [parameter])
    with holding([parameter], [parameter._data + unit]):
        there = _slopes(TrialRun(objective, ROWS_TO_PROBE), [parameter])
    return bool(here.any()) and np.array_equal(here, there)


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
