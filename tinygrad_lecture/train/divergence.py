"""Telling a run that has blown up from one that is only noisy, or started far away."""

from __future__ import annotations

import math

import numpy as np

from ..engine.op import DOMAIN_ERRORS
from ..nn.examples import numbers_in
from ..nn.objective import Objective
from ..record import Array
from .history import History
from .trial_run import trying

RUNAWAY = 1e30  # a loss that has grown by this factor stops the run at once
HOPELESS = 1e6  # times the loss that the size of the data explains
ROWS_TO_JUDGE = 200


class DivergenceError(OverflowError):
    """Training ran away. The model keeps its last finite weights; `history` has the run so far."""

    history: History


def diverged(step: int, cause: str, lr: float | None) -> DivergenceError:
    """The error to raise. `lr` is None if no update has been made."""
    advice = "No update was made yet, so look at the starting weights and the data"
    if lr is not None:
        advice = (
            f"Try a smaller learning rate η than lr={lr:g}, or clip=1. Given neither lr nor "
            "optimizer, fit suits its steps to the data's units. "
            "The model keeps its last finite weights"
        )
    return DivergenceError(f"training diverged at step {step}: {cause}. {advice}")


def check_ending(objective: Objective, history: History, start: Array) -> None:
    """Raise if a run ends with a hopeless loss, and a higher one than the weights `start` had.

    What is hopeless depends on the data alone, so cutting a run into short calls hides nothing.
    Both losses are measured on the same rows, so an unlucky batch or a passing spike is no fault.
    """
    optimizer = history.optimizer
    end = optimizer.values()
    leapt = abs(end).max() > HOPELESS**0.5 * max(1, abs(start).max())  # no loss shows the last step
    if not history.steps or not (leapt or history.loss[-1] > HOPELESS):
        return
    examples = objective.examples
    rows = examples.sample(ROWS_TO_JUDGE)

    def mean_loss(values: Array) -> float:
        with trying(objective, optimizer.parameters, values):
            try:
                losses = (objective.loss_of_row(examples, row)._data for row in rows)
                return sum(losses) / len(rows)
            except OverflowError:
                return math.inf
            except DOMAIN_ERRORS:
                return 0.0

    with np.errstate(over="ignore"):
        squares = [
            np.square(numbers_in(data), dtype=float).mean() for data in (examples.X, examples.T)
        ]
    limit = HOPELESS * max(1, *squares)
    if not (leapt or history.loss[-1] > limit):
        return
    last = mean_loss(end)
    if last <= limit or last <= mean_loss(start) or last <= HOPELESS * mean_loss(0 * end):
        return
    cause = f"the loss has grown to {last:.3g} an example"
    raise diverged(history.steps, cause, optimizer.lr)
