"""Noticing a run that has failed without an error: a constant would do as well as its model."""

from __future__ import annotations

import warnings

import numpy as np

from ..nn.examples import numbers_in
from ..nn.losses import LOSS_FOR_OUTPUT, squared_error
from ..nn.objective import Objective
from ..nn.prediction import work_of
from .bfgs import BFGS
from .history import History
from .standardising import ScaledAdam
from .trial_run import TrialRun

FAIR_TRIAL = 100  # steps
FEWEST_TO_MEASURE = 4  # examples
# A large model is first tried on the few examples that this much work allows, which clears most.
FEWEST_ROWS, MOST_ROWS, WORK = 16, 200, 5_000
LITTLE_BETTER = 0.9  # times the loss of a constant
LARGE = 10  # in the data, or as the input of a tanh or a sigmoid


def warn_if_unlearned(objective: Objective, history: History) -> None:
    """Judge any run of a default optimiser, and any other run of an MLP on large numbers."""
    is_default = isinstance(history.optimizer, (BFGS, ScaledAdam))
    if not (is_default or objective.is_standard):
        return
    X, T = numbers_in(objective.examples.X), numbers_in(objective.examples.T)
    numbers = (X, T) if objective.loss is squared_error else (X,)
    largest = max(max(data.max(), -data.min()) for data in numbers)
    if history.steps < FAIR_TRIAL:
        is_first_call = history.steps == history.optimizer.steps > 0
        if (
            isinstance(history.optimizer, ScaledAdam)
            and is_first_call
            and len(X) < FEWEST_TO_MEASURE
        ):
            advice = "pass all the examples at once, with a batch_size, or give lr"
            warnings.warn(f"so few examples cannot show the data's units: {advice}", stacklevel=3)
        return
    if not (is_default or largest > LARGE) or (T[0] == T).all() or _has_learned(objective, history):
        return
    rows = WORK // work_of(objective.model, objective.nodes)
    first = TrialRun(objective, min(max(rows, FEWEST_ROWS), MOST_ROWS))
    if _is_no_better(objective, first) and _is_no_better(objective, TrialRun(objective, MOST_ROWS)):
        fault = "the model does little or no better than giving every example the same answer"
    elif largest > LARGE and not history.rescaled and _is_saturated(first):
        fault = "many tanh or sigmoid units are saturated and have stopped learning"
    else:
        return
    remedy = "Train a new network without lr and optimizer, or scale the data first"
    if is_default:
        remedy = "Its parameters may start too far off: start them closer, or scale the data"
    if isinstance(history.optimizer, ScaledAdam) and not first.calls:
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
        are_labels = T.shape[1] < objective.first_call().outputs
        shares = np.bincount(T[:, 0].astype(int)) / len(T) if are_labels else T.mean(axis=0)
        constant = -sum(share * np.log(share) for share in shares if share > 0)
    return bool(history.loss[-history.steps_per_epoch :].mean() < LITTLE_BETTER * constant)


def _is_no_better(objective: Objective, run: TrialRun) -> bool:
    """Whether it does as well to answer with the mean output, or with the mean target."""
    if (Y := run.numbers()) is None:
        return False
    T, constants = numbers_in(objective.examples.T)[run.rows], [Y.mean(axis=0)]
    if T.shape[1] == Y.shape[1]:
        constants.append(T.mean(axis=0))
    elif objective.loss in LOSS_FOR_OUTPUT.values():  # the targets are labels
        constants.append(np.bincount(T[:, 0].astype(int), minlength=Y.shape[1]) / len(T))
    loss = run.losses(Y).mean()
    for constant in constants:
        baseline = run.losses(np.broadcast_to(constant, Y.shape)).mean()
        # A loss of the user's may be 0 anywhere, so a share of it means nothing.
        margin = 1 - LITTLE_BETTER if objective.loss in LOSS_FOR_OUTPUT.values() else 1e-6
        if loss >= baseline - margin * abs(baseline):
            return True
    return False


def _is_saturated(run: TrialRun) -> bool:
    """Whether most of the hidden tanh and sigmoid units are flat on every example."""
    flat = [
        all(abs(call.a[unit]) > LARGE for call in calls)
        for calls in [*run.calls.values()][:-1]
        for unit, activation in enumerate(calls[0].activations)
        if activation in ("tanh", "sigmoid")
    ]
    return sum(flat) > len(flat) / 2
