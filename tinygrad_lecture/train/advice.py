"""Noticing a run that failed on unscaled data. It raises no error: the units just go flat."""

from __future__ import annotations

import warnings
from contextlib import suppress

import numpy as np

from ..engine.backward import newest_first
from ..engine.op import DOMAIN_ERRORS
from ..engine.operations import sigmoid, tanh
from ..engine.undo import undoing
from ..engine.vectors import total
from ..nn.losses import LOSS_FOR_OUTPUT, squared_error
from .history import History
from .objective import MAX_TRIED, Objective
from .optimizers import ScaledAdam
from .sums import Sample

LARGE = 10
FAIR_TRIAL = 10  # steps
FAIR_DEFAULT_TRIAL = 500  # Adam's steps are short
WORSE, LITTLE_BETTER, LEARNED = 2, 0.8, 0.05  # times the loss of a model that ignores its input


def warn_if_unscaled(objective: Objective, history: History) -> None:
    """Warn if the data is large, and the model has learned next to nothing or cannot go on."""
    X, T = objective.examples.X, objective.examples.T
    if isinstance(history.optimizer, ScaledAdam):
        fair = objective.loss in LOSS_FOR_OUTPUT.values() and history.steps >= FAIR_DEFAULT_TRIAL
        remedy = "Its weights may start too far off for that: scale the data, or start them closer"
    else:
        fair = objective.is_standard and history.steps >= FAIR_TRIAL
        remedy = "Train a new network without lr and optimizer, or scale the data first"
    if not fair or object in (X.dtype, T.dtype):
        return
    numbers = (X, T) if objective.loss is squared_error else (X,)
    if (largest := max(max(data.max(), -data.min()) for data in numbers)) <= LARGE:
        return
    last_epoch = history.loss[-history.steps_per_epoch :]
    examples_per_loss = len(X) / history.steps_per_epoch if objective.reduction == "sum" else 1
    loss, constant = last_epoch.mean() / examples_per_loss, _loss_of_a_constant(objective)
    if loss > (WORSE if history.rescaled else LITTLE_BETTER) * constant > 0:
        fault = "the model does little or no better than giving every example the same answer"
    elif not history.rescaled and loss > LEARNED * constant > 0 and _is_saturated(objective):
        fault = "many tanh or sigmoid units are saturated and have stopped learning"
    else:
        return
    warnings.warn(f"{fault}, and the data reaches {largest:.4g}. {remedy}", stacklevel=3)


def _is_saturated(objective: Objective) -> bool:
    with undoing(objective.model), suppress(*DOMAIN_ERRORS):
        outputs = [y for row in Sample.of(objective, 4).outputs for y in row]
        nodes = newest_first(total(*outputs))
        scores = [n.saved[0] for n in nodes if n.op in (tanh, sigmoid) and n not in outputs]
        return sum(abs(a) > LARGE for a in scores) > 0.4 * len(scores)
    return False


def _loss_of_a_constant(objective: Objective) -> float:
    """The mean loss of the best constant, which for all three losses is the mean target."""
    T, outputs = objective.examples.T, objective.outputs
    if T.shape[1] < outputs:
        y = np.bincount(T[:, 0].astype(int), minlength=outputs) / len(T)
    else:
        y = T.mean(axis=0)
    tried = T[:: -(-len(T) // MAX_TRIED)]
    return float(np.mean([objective.loss(y.tolist(), t) for t in tried.tolist()]))
