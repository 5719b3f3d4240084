"""Judging how a run ended: one that has blown up raises, and one that has not learned warns."""

import math
import warnings

import numpy as np

from ..engine import DOMAIN_ERRORS
from ..nn.examples import numbers_in
from ..nn.losses import LOSS_FOR_OUTPUT, squared_error
from ..nn.objective import Objective
from ..record import Array
from .bfgs import BFGS
from .history import History
from .standardising import ScaledAdam
from .trial_run import TrialRun, trying

HOPELESS = 1e6  # times the loss that the size of the data explains
FAIR_TRIAL = 100  # steps
FEW_ROWS, MANY_ROWS = 16, 200  # a fault that shows on the few is confirmed on the many
FEWEST_TO_MEASURE = 4  # examples
LITTLE = 0.1  # of the loss of a constant
LARGE = 10  # in the data, or as the input of a tanh or a sigmoid


class DivergenceError(OverflowError):
    """Training ran away. The model keeps its last finite weights; `history` has the run so far."""

    history: History


def diverged(history: History, step: int, cause: str, has_moved: bool = True) -> DivergenceError:
    """The error to raise."""
    advice = "No update was made yet, so look at the starting weights and the data"
    if has_moved:
        advice = (
            f"Try a smaller learning rate η than lr={history.optimizer.lr:g}, or clip=1. "
            "Given neither lr nor optimizer, fit suits its steps to the data's units. "
            "The model keeps its last finite weights"
        )
    error = DivergenceError(f"training diverged at step {step}: {cause}. {advice}")
    error.history = history
    return error


def refuse_blow_up(objective: Objective, history: History, start: Array) -> None:
    """Raise if a run ends with a hopeless loss, and a higher one than the weights `start` had.

    What is hopeless depends on the data alone, so cutting a run into short calls hides nothing.
    The losses are measured on the same rows, so an unlucky batch or a passing spike is no fault.
    """
    examples, end = objective.examples, history.optimizer.values()
    leapt = abs(end).max() > HOPELESS**0.5 * max(1, abs(start).max())  # no loss shows the last step
    if not history.steps or not (leapt or history.loss[-1] > HOPELESS):
        return

    def loss_at(values: Array) -> float:
        rows = examples.sample(MANY_ROWS)
        with trying(objective, history.optimizer.parameters, values):
            try:
                return sum(objective.loss_of_row(examples, row)._data for row in rows) / len(rows)
            except DOMAIN_ERRORS as error:
                return math.inf if isinstance(error, OverflowError) else 0.0

    X, T = numbers_in(examples.X), numbers_in(examples.T)
    with np.errstate(over="ignore"):
        limit = HOPELESS * max(1, *(np.square(data, dtype=float).mean() for data in (X, T)))
    if not (leapt or history.loss[-1] > limit):
        return
    last = loss_at(end)
    if not (last <= limit or last <= loss_at(start) or last <= HOPELESS * loss_at(0 * end)):
        raise diverged(history, history.steps, f"the loss has grown to {last:.3g} an example")


def warn_if_unlearned(objective: Objective, history: History) -> None:
    """Judge any run of a default optimiser, and any other run of an MLP on large numbers."""
    optimizer, X, T = history.optimizer, objective.examples.X, objective.examples.T
    is_default = isinstance(optimizer, (BFGS, ScaledAdam))
    is_first_call = isinstance(optimizer, ScaledAdam) and history.steps == optimizer.steps
    if is_first_call and 0 < history.steps < FAIR_TRIAL and len(X) < FEWEST_TO_MEASURE:
        advice = "pass all the examples at once, with a batch_size, or give lr"
        warnings.warn(f"so few examples cannot show the data's units: {advice}", stacklevel=3)
    if history.steps < FAIR_TRIAL or not (is_default or objective.is_standard):
        return
    X, T = numbers_in(X), numbers_in(T)
    numbers = (X, T) if objective.loss is squared_error else (X,)
    largest = max(max(data.max(), -data.min()) for data in numbers)
    if not (is_default or largest > LARGE) or (T[0] == T).all() or _has_learned(objective, history):
        return
    for rows in (FEW_ROWS, MANY_ROWS):
        if _is_no_better(objective, run := TrialRun(objective, rows)):
            fault = "the model does little or no better than giving every example the same answer"
        elif largest > LARGE and not history.rescaled and _is_saturated(run):
            fault = "many tanh or sigmoid units are saturated and have stopped learning"
        elif run.calls or rows == MANY_ROWS:  # a few rows can flatter a formula, and it is quick
            return
    remedy = "Train a new network without lr and optimizer, or scale the data first"
    if is_default:
        remedy = "Its parameters may start too far off: start them closer, or scale the data"
    if isinstance(optimizer, ScaledAdam) and not run.calls:
        remedy = "For a formula, leave out batch_size, momentum and clip; or scale the data"
    size = f", and the data reaches {largest:.4g}" if largest > LARGE else ""
    warnings.warn(f"{fault}{size}. {remedy}", stacklevel=3)


def _has_learned(objective: Objective, history: History) -> bool:
    """Whether a new MLP's last losses show it. This saves most runs a trial, which is slow."""
    if not (history.rescaled and objective.is_standard and objective.reduction == "mean"):
        return False
    T = numbers_in(objective.examples.T)
    if objective.loss is squared_error:
        constant = T.var(axis=0).sum() / 2
    else:  # no constant's cross-entropy is below the entropy of the classes
        constant = -sum(p * np.log(p) for p in _mean_target(objective, T) if p > 0)
    return bool(history.loss[-history.steps_per_epoch :].mean() < (1 - LITTLE) * constant)


def _mean_target(objective: Objective, T: Array) -> Array:
    """For class labels, that is the share of each class."""
    outputs = objective.first_call().outputs
    if T.shape[1] < outputs and objective.loss in LOSS_FOR_OUTPUT.values():
        return np.bincount(T[:, 0].astype(int), minlength=outputs) / len(T)
    return np.asarray(T.mean(axis=0))


def _is_no_better(objective: Objective, run: TrialRun) -> bool:
    """Whether it does about as well to answer with the mean output, or with the mean target."""
    if (Y := run.numbers()) is None:
        return False
    means = Y.mean(axis=0), _mean_target(objective, numbers_in(objective.examples.T)[run.rows])
    losses = [run.losses(np.broadcast_to(y, Y.shape)) for y in means if len(y) == Y.shape[1]]
    constants = np.mean(losses, axis=1)
    # A loss of the user's may be 0 anywhere, so a tenth of it means nothing.
    margin = LITTLE if objective.loss in LOSS_FOR_OUTPUT.values() else 1e-6
    return bool((run.losses(Y).mean() >= constants - margin * abs(constants)).any())


def _is_saturated(run: TrialRun) -> bool:
    """Whether most of the hidden tanh and sigmoid units are flat on every example."""
    flat = [
        all(abs(call.a[unit]) > LARGE for call in calls)
        for calls in [*run.calls.values()][:-1]
        for unit, activation in enumerate(calls[0].activations)
        if activation in ("tanh", "sigmoid")
    ]
    return sum(flat) > len(flat) / 2
