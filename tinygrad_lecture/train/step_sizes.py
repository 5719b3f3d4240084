"""Step sizes for the parameters that are in no layer, such as those of a formula.

A parameter's unit is the change in it that would, by its slope, make up what the outputs miss.
A slope that is not constant holds only nearby, so then the unit is at most the parameter's size.
In sigmoid(w·x + b) on years, w and b have nearly the same effect. So b follows each step of w to
cancel what they share, and w's unit comes from the rest of its slope.
Units change as the model learns, so they are measured again now and then.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..engine import Value
from ..engine.sweep import gradients
from ..nn.nested import flattened
from ..nn.objective import Objective
from ..record import Array
from .optimizers import holding
from .standardising import ROWS_TO_MEASURE, Columns, ScaledAdam, misses_of, standardise_inputs
from .trial_run import TrialRun

FIRST_WAIT = 20  # steps. It doubles each time that the sizes are found to be about right
PACE = 5  # in units. At η = 0.01, the steps of one wait can then cover a whole unit
SETTLED = 0.2  # the sizes are about right if on average they change by less than this share
ROWS_TO_PROBE = 3


def measure_step_sizes(optimizer: ScaledAdam, objective: Objective) -> None:
    """Size the steps of the optimiser's `outside` parameters, and set when that is next due."""
    at, run = optimizer.outside, TrialRun(objective, ROWS_TO_MEASURE)
    parameters, before = [optimizer.parameters[k] for k in at], optimizer.scale[at]
    misses = misses_of(objective, run)
    miss = float(np.hypot(*misses).mean() or 1) if misses else 1.0
    slopes = _slopes(run, parameters)
    if len(slopes) and np.isfinite(slopes).all():
        if optimizer.linear is None:
            pairs = zip(parameters, _units(miss, slopes).tolist(), strict=True)
            optimizer.linear = np.array([_is_linear(objective, p, unit) for p, unit in pairs])
        anchor, shares = _shares(slopes, optimizer.linear)
        units = _units(miss, slopes - np.outer(slopes[:, anchor], shares))
        sizes = np.array([abs(p._data) or 1.0 for p in parameters])
        if not optimizer.linear[anchor]:  # its size also limits how far it may follow
            sizes /= np.maximum(1, abs(shares) * sizes / sizes[anchor])
        # They all move at once, and n such moves add up to about √n times one.
        optimizer.scale[at] = PACE * np.minimum(units, sizes) / len(at) ** 0.5
        optimizer.shift[at], optimizer.anchor[at] = shares, at[anchor]
        if (linear := optimizer.linear & np.isfinite(units)).any():  # like one neuron's weights
            inputs = Columns.of(slopes[:, linear] / (PACE * miss))
            standardise_inputs(optimizer, at[linear], inputs, smallest=0)
        gradient = min(miss * miss, objective.clip * optimizer.scale[at].min())  # as Adam sees it
        optimizer.eps = min(optimizer.eps, max(1e-8 * float(gradient), 1e-300))
    if abs(np.log(optimizer.scale[at] / before)).mean() > SETTLED:
        optimizer.state[:, at], optimizer.wait = 0, FIRST_WAIT  # they were in the old units
    else:
        optimizer.wait = max(FIRST_WAIT, 2 * optimizer.wait)
    optimizer.due = optimizer.steps + optimizer.wait


@np.errstate(all="ignore")
def _units(miss: float, slopes: Array) -> Array:
    return np.divide(miss, np.hypot(*Columns.of(slopes)))


@np.errstate(all="ignore")
def _shares(slopes: Array, linear: NDArray[np.bool_]) -> tuple[int, Array]:
    """The parameter most like a bias, and how many times the others' slopes hold its slope."""
    mean, spread = Columns.of(slopes)
    anchor = int(np.lexsort((spread / abs(mean), ~linear))[0])  # a linear one is safest to move
    shares = slopes[:, anchor] @ slopes / (slopes[:, anchor] @ slopes[:, anchor])
    shares[anchor] = 0
    return anchor, np.where(linear | ~np.isfinite(shares), 0.0, shares)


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
