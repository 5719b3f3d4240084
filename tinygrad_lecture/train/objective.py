"""What `fit` adds to a model's objective: held-out examples, penalties and clipping."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ..arguments import amount, choice
from ..engine import Value
from ..engine.backward import newest_first
from ..engine.op import DOMAIN_ERRORS
from ..engine.operations import absolute
from ..engine.undo import undoing
from ..nn.objective import Objective
from ..nn.structure import blueprint

MAX_TRIED = 200  # examples, in the search for one whose loss has a gradient


def require_gradient(objective: Objective, parameters: Sequence[Value]) -> None:
    """Refuse to train if no gradient could reach `parameters`, unless the loss is 0 already."""
    known = objective.is_standard and blueprint(objective.model)  # it has no code of the user's
    if known and not set(known[1]).isdisjoint(parameters):
        return
    losses = []
    with undoing(objective.model, objective.given_loss):
        for row in objective.examples.sample(MAX_TRIED):
            try:
                [loss] = objective.checked_losses([row], parameters, set())
            except DOMAIN_ERRORS:  # training will meet it too, and name the step
                return
            if not set(newest_first(loss)).isdisjoint(parameters):
                return
            losses.append(loss._data)
    if any(losses):
        raise ValueError(
            "none of the parameters to train plays a part in the loss: are they an older "
            "model's, or is it computed from a comparison, which has no gradient?"
        )


def penalised(g: Any, p: Any, l1: Any, l2: Any) -> Any:
    """Gradient `g` with the slope of l1·|p| + l2·p²/2 added."""
    return g + l1 * absolute.partials[0](p) + l2 * p


def read_objective(
    model: Any,
    X: Any,
    T: Any,
    loss: Any,
    validation: Any,
    reduction: str,
    l1: float,
    l2: float,
    clip: float | None,
) -> Objective:
    """Check the data against the model and the loss, which by default goes with the output."""
    objective = Objective.of(model, X, T, loss, choice(reduction, "reduction", ("mean", "sum")))
    objective.l1, objective.l2 = amount(l1, "l1"), amount(l2, "l2")
    objective.clip = math.inf if clip is None or clip == math.inf else amount(clip, "clip")
    if objective.clip == 0:
        raise ValueError("clip=0 would stop every update: leave it out to train without clipping")
    if validation is None:
        return objective
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise TypeError("validation is a pair of inputs and targets: (X, T)")
    try:
        objective.validation = objective.read(*validation)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in the validation set, {error}") from None
    return objective
