"""Refusing a run that would seem to train, while some parameters learn nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ..engine import Value
from ..engine.graph import newest_first
from ..engine.op import DOMAIN_ERRORS
from ..engine.sweep import gradients
from ..engine.undo import undoing
from ..nn.members import walk
from ..nn.objective import Objective
from ..nn.structure import blueprint

MAX_TRIED = 200  # examples, in the search for one whose loss has a gradient


class StaleResultError(ValueError):
    """The loss uses a result that was made from weights that have since moved."""


def require_gradient(objective: Objective, parameters: Sequence[Value]) -> None:
    """Refuse to train if no gradient could reach `parameters`."""
    if not _reaches(objective, parameters):
        raise ValueError(
            "none of the parameters to train plays a part in the loss: are they an older "
            "model's, or is it computed from a comparison, which has no gradient?"
        )


def require_current(objective: Objective, parameters: Sequence[Value]) -> None:
    """Refuse an optimiser's `parameters` if some have been replaced in the model."""
    own, trained = set(objective.model.parameters()), set(parameters)
    gone = [p for p in parameters if p not in own]  # or else they belong to the loss
    if gone and own & trained and own - trained and not _reaches(objective, gone):
        raise ValueError(
            f"the optimiser has {len(gone)} parameter(s) that the model no longer uses, and lacks "
            f"{len(own - trained)} that it has. If a layer was replaced, make a new optimiser"
        )


def require_fresh(model: object, nodes: Iterable[Value], trained: Collection[Value]) -> None:
    """Refuse results, among the `nodes` of a loss, that were made from other numbers."""
    for node in nodes:
        for operand, number in zip(node.inputs, node.saved, strict=False):
            if isinstance(operand, Value) and operand in trained and operand._data != number:
                name = next((path for path, held in walk(model) if held is operand), "a parameter")
                raise StaleResultError(
                    f"the loss uses a result that was made from {name} before training moved it. "
                    "If that was in __init__, compute it in __call__ instead. If it is a state "
                    "that is carried from one example to the next, keep state.detach()"
                )


def _reaches(objective: Objective, parameters: Sequence[Value]) -> bool:
    """Whether the loss depends on any of `parameters`. One that is 0 already may do so later."""
    known = objective.is_standard and blueprint(objective.model)  # it has no code of the user's
    if known and not set(known[1]).isdisjoint(parameters):
        return True
    losses = []
    with undoing(objective.model, objective.given_loss):
        for row in objective.examples.sample(MAX_TRIED):
            try:
                _, [loss] = objective.forward([row], parameters)
                gradients(loss)  # this raises an error if the gradient leaks through `.data`
            except DOMAIN_ERRORS:  # training will meet it too, and name the step
                return True
            if not set(newest_first(loss)).isdisjoint(parameters):
                return True
            losses.append(loss._data)
    return not any(losses)
