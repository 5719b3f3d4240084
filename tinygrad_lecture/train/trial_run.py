"""Running the model on a few examples, and undoing that: to measure it, or to refuse a run that
would seem to train while some parameters learn nothing.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ..engine import DOMAIN_ERRORS, Value, gradients, newest_first
from ..engine.undo import undoing
from ..nn import Neuron
from ..nn.calls import Call, Scope
from ..nn.losses import apply_loss
from ..nn.members import walk
from ..nn.module import evaluating
from ..nn.nested import as_numbers, flattened, mapped
from ..nn.objective import Objective
from ..nn.structure import blueprint
from ..record import Array
from .optimizers import holding

MAX_TRIED = 200  # examples, in the search for one whose loss has a gradient


@contextmanager
def trying(
    objective: Objective, parameters: Sequence[Value] = (), values: Any = ()
) -> Iterator[None]:
    """A block in evaluation mode, in which `parameters` have these `values`. It is then undone."""
    model = objective.model
    with undoing(model, objective.given_loss), holding(parameters, values), evaluating(model):
        yield


class TrialRun:
    """The model's `outputs` on up to `count` `rows`, and the `calls` of each layer on the way."""

    def __init__(self, objective: Objective, count: int) -> None:
        self._objective = objective
        self.rows: list[int] = []
        self.outputs: list[Any] = []
        self.calls: dict[tuple[Neuron, ...], list[Call]] = {}
        model, examples, calls = objective.model, objective.examples, list[Call]()
        with trying(objective), Scope(model, calls):
            for row in examples.sample(count):
                with suppress(*DOMAIN_ERRORS):  # if training meets the error too, it says so
                    self.outputs.append(objective.output_of_row(examples, row))
                    self.rows.append(row)
        for call in calls:
            if len(call.z) == len(call.neurons):  # or else an error cut it short
                self.calls.setdefault(call.neurons, []).append(call)

    def numbers(self) -> Array | None:
        """The outputs with a flat row for each example, if they are all of one length."""
        Y = [as_numbers(flattened(output)) for output in self.outputs]
        return np.array(Y) if len({*map(len, Y)}) == 1 else None

    def losses(self, answers: Array) -> Array:
        """Each example's loss with a row of `answers` as its output; nan where there is none."""
        objective, losses = self._objective, np.full(len(self.rows), np.nan)
        with undoing(objective.loss):
            for k, (row, numbers) in enumerate(zip(self.rows, answers.tolist(), strict=True)):
                y, t = _in_place_of(self.outputs[k], numbers), objective.examples.targets[row]
                with suppress(*DOMAIN_ERRORS, TypeError):  # as for a loss that wants a dict
                    losses[k] = apply_loss(objective.loss, y, t)._data
        return losses


def _in_place_of(output: Any, numbers: list[float]) -> Any:
    leaves = map(Value, numbers)
    return mapped(lambda _: next(leaves), output)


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
