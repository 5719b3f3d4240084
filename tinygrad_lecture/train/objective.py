"""What training lowers: a model's loss on its examples, and the penalties."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..arguments import amount, choice
from ..engine import Value
from ..engine.backward import newest_first
from ..engine.leaks import LeakError, Readings
from ..engine.op import DOMAIN_ERRORS
from ..engine.operations import absolute
from ..engine.watching import watching
from ..nn import MLP
from ..nn.columns import in_order, names_of
from ..nn.examples import Examples, read_examples
from ..nn.losses import LOSS_FOR_OUTPUT, Loss, apply_loss
from ..nn.running import as_rows, leak_in, output_at, read_task
from ..nn.undo import undoing

MAX_TRIED = 200  # examples, in the search for one whose loss has a gradient


@dataclass(frozen=True)
class Objective:
    """A model, its loss and its checked data."""

    model: Any
    loss: Loss
    examples: Examples
    validation: Examples | None
    outputs: int
    columns: tuple[str, ...]  # X's names for its columns, if it has any
    targets: tuple[str, ...]  # and T's, in the order of the outputs
    shape: tuple[int, ...]  # of one example as the model takes it: () for a bare number
    reduction: str
    l1: float
    l2: float
    clip: float = math.inf  # the longest gradient that an update may use
    nodes: int = 0  # see `Task`

    @property
    def is_standard(self) -> bool:
        """Whether it is an MLP with one of the package's losses, so that gradients surely flow."""
        return (
            type(self.model) is MLP
            and self.model.is_plain
            and self.loss in LOSS_FOR_OUTPUT.values()
        )

    def with_own_data(self) -> Objective:
        """The same objective, on copies of its examples."""

        def own(examples: Examples) -> Examples:
            return examples._replace(X=examples.X.copy(), T=examples.T.copy())

        held_out = self.validation and own(self.validation)
        return replace(self, examples=own(self.examples), validation=held_out)

    def read(self, X: Any, T: Any) -> Examples:
        """Other examples, checked as the training set was."""
        X, inputs = as_rows(in_order(X, self.columns)), self.examples.X.shape[1]
        return read_examples(X, as_rows(T), inputs, self.outputs, self.loss)

    def output_at(self, x: list[Any]) -> Any:
        """The model's output for one example, as Values even where max(a, 0) gave a number."""
        return output_at(self.model, self.shape, x)

    def loss_at(self, x: list[Any], t: Any) -> Value:
        """The loss of one example."""
        return apply_loss(self.loss, self.output_at(x), t)

    def loss_of_row(self, examples: Examples, row: int) -> Value:
        """The loss of one of the training or validation examples."""
        return self.loss_at(examples.X[row].tolist(), examples.target(row))

    def checked_losses(
        self, rows: Sequence[int], parameters: Sequence[Value], cleared: set[Any]
    ) -> list[Value]:
        """The training examples' losses, or a TypeError if they leak gradient through `.data`.

        Lines that read `.data` harmlessly are added to `cleared`, and not looked into again.
        """

        def losses() -> list[Value]:
            return [self.loss_of_row(self.examples, row) for row in rows]

        with watching(readings := Readings()):
            found = losses()
        if readings.places.keys() - cleared:
            if leak := leak_in(self.model, self.loss, losses, readings, parameters):
                raise LeakError(leak)
            cleared.update(readings.places)
        return found

    def require_gradient(self, parameters: Sequence[Value]) -> None:
        """Refuse to train if no gradient could reach `parameters`, unless the loss is 0 already."""
        known = self.is_standard and self.model._blueprint()  # it has no code of the user's
        if known and not set(known[1]).isdisjoint(parameters):
            return
        losses = []
        with undoing(self.model, self.loss):
            for row in self.examples.sample(MAX_TRIED):
                try:
                    [loss] = self.checked_losses([row], parameters, set())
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

    def weight(self, batch_size: Any) -> Any:
        """What one example's loss counts for in its batch."""
        return 1 / batch_size if self.reduction == "mean" else 1.0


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
    _, loss, examples, shape, outputs, _, nodes = read_task(model, X, T, loss)
    columns = getattr(model, "columns", ()) or _columns(X)
    targets = _columns(T) if examples.T.shape[1] > 1 else ()
    if set(known := getattr(model, "target_columns", ())) == set(targets):
        targets = known
    reduction = choice(reduction, "reduction", ("mean", "sum"))
    penalties = amount(l1, "l1"), amount(l2, "l2")
    clip = math.inf if clip is None or clip == math.inf else amount(clip, "clip")
    if clip == 0:
        raise ValueError("clip=0 would stop every update: leave it out to train without clipping")
    objective = Objective(
        model, loss, examples, None, outputs, columns, targets, shape, reduction, *penalties, clip
    )
    objective = replace(objective, nodes=nodes)
    if validation is None:
        return objective
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise TypeError("validation is a pair of inputs and targets: (X, T)")
    try:
        held_out = objective.read(validation[0], in_order(validation[1], targets, "T"))
    except (TypeError, ValueError) as error:
        raise type(error)(f"in the validation set, {error}") from None
    return replace(objective, validation=held_out)


def _columns(data: Any) -> tuple[str, ...]:
    return names_of(data) if hasattr(data, "columns") else ()
