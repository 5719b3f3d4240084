"""A run of the model on a few examples, to measure it. The run is undone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ..engine import Value
from ..engine.op import DOMAIN_ERRORS
from ..engine.undo import undoing
from ..nn import Neuron
from ..nn.calls import Call, Scope
from ..nn.losses import apply_loss
from ..nn.mode import evaluating
from ..nn.nested import as_numbers, flattened, mapped
from ..nn.objective import Objective
from ..record import Array
from .optimizers import holding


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
