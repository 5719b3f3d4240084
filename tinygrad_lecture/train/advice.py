"""Noticing a run that failed on unscaled inputs. It raises no error: the units just go flat."""

from __future__ import annotations

import warnings

import numpy as np

from .history import History
from .objective import MAX_TRIED, Objective

LARGE_INPUT = 10
FAIR_TRIAL = 10  # steps
LITTLE_BETTER = 0.8  # of the loss of a model that ignores its input


def warn_if_unscaled(objective: Objective, history: History) -> None:
    """Warn if the inputs are large and the network has learned next to nothing."""
    X, T, _ = objective.examples
    if not objective.is_standard or history.steps < FAIR_TRIAL or object in (X.dtype, T.dtype):
        return
    if (largest := max(X.max(), -X.min())) <= LARGE_INPUT:
        return
    last_epoch = history.loss[-history.steps_per_epoch :]
    examples_per_loss = len(X) / history.steps_per_epoch if objective.reduction == "sum" else 1
    if last_epoch.mean() / examples_per_loss > LITTLE_BETTER * _loss_of_a_constant(objective) > 0:
        warnings.warn(
            "the network does little or no better than giving every example the same answer, and "
            f"its inputs reach {largest:.4g}. Scale them, and train a new network: "
            "X = (X - X.mean(axis=0)) / X.std(axis=0)",
            stacklevel=3,
        )


def _loss_of_a_constant(objective: Objective) -> float:
    """The mean loss of the best constant, which for all three losses is the mean target."""
    T, outputs = objective.examples.T, objective.model.sizes[-1]
    if T.shape[1] < outputs:
        y = np.bincount(T[:, 0].astype(int), minlength=outputs) / len(T)
    else:
        y = T.mean(axis=0)
    tried = T[:: -(-len(T) // MAX_TRIED)]
    return float(np.mean([objective.loss(y.tolist(), t) for t in tried.tolist()]))
