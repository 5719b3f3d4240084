"""The plain path: build each example's graph, run the backward pass, update."""

from __future__ import annotations

import math

import numpy as np

from ..engine import Value
from ..engine.backward import gradients
from ..engine.vectors import total
from ..nn.examples import Examples
from ..nn.record import Array
from .history import DivergenceError, Log
from .objective import Objective, penalised
from .optimizers import Optimizer
from .sampling import Batches

RUNAWAY = 1e30  # a loss that has grown by this factor has diverged, though a float still holds it
GRAPHS_AT_ONCE = 8  # so that memory does not grow with the batch


class PlainTrainer:
    """Trains with `Value` graphs. It defines the results and the errors of both paths."""

    def __init__(
        self, objective: Objective, optimizer: Optimizer, batches: Batches, log: Log
    ) -> None:
        self.objective, self.optimizer, self.batches, self.log = objective, optimizer, batches, log

    def advance(self, most: int) -> None:
        """Make at least one update and at most `most`, and return soon."""
        rows, _ = self.batches.take(self.optimizer.steps, 1)
        try:
            loss, gradient = self._loss_and_gradient(rows.tolist())
        except OverflowError as error:
            if not self.log.loss:
                raise
            raise self._diverged(str(error)) from None
        if not abs(loss) <= self.loss_limit():
            raise self._diverged(f"the loss is {loss:.3g}")
        if not np.isfinite(gradient).all():
            raise self._diverged("a gradient is infinite or undefined")
        values, state = self.optimizer.propose(gradient)
        if not (np.isfinite(values).all() and np.isfinite(state).all()):
            raise self._diverged("the update is infinite or undefined")
        self.optimizer.accept(values, state)
        self.log.add([loss], [math.hypot(*gradient.tolist())], [values])

    def validation_loss(self) -> float:
        """The loss of the validation set."""
        examples = self.objective.validation
        assert examples is not None
        weight = self.objective.weight(len(examples.X))
        return float(sum(weight * self._loss(examples, row).data for row in range(len(examples.X))))

    def settle(self) -> None:
        """Bring the model and the optimiser up to date. On this path they always are."""

    def loss_limit(self) -> float:
        """The largest loss that does not count as divergence."""
        first = abs(float(self.log.loss.array[0])) if self.log.loss else math.inf
        return min(RUNAWAY * max(1.0, first), float(np.finfo(float).max))

    def _loss(self, examples: Examples, row: int) -> Value:
        return self.objective.loss_at(examples.X[row].tolist(), examples.target(row))

    def _loss_and_gradient(self, rows: list[int]) -> tuple[float, Array]:
        objective, parameters = self.objective, self.optimizer.parameters
        loss, gradient = 0.0, [0.0] * len(parameters)
        for start in range(0, len(rows), GRAPHS_AT_ONCE):
            losses = [
                self._loss(objective.examples, n) for n in rows[start : start + GRAPHS_AT_ONCE]
            ]
            share = total(*losses) * objective.weight(len(rows))
            found = gradients(share)
            loss += share.data
            gradient = [g + found.get(p, 0.0) for g, p in zip(gradient, parameters, strict=True)]
        if objective.l1 or objective.l2:
            gradient = [
                penalised(g, p.data, objective.l1, objective.l2)
                for g, p in zip(gradient, parameters, strict=True)
            ]
        return loss, np.array(gradient)

    def _diverged(self, cause: str) -> DivergenceError:
        return DivergenceError(
            f"training diverged at step {len(self.log.loss) + 1}: {cause}. Try a smaller learning "
            f"rate η than lr={self.optimizer.lr:g}, or scale the data. The model keeps the weights "
            "it had before this step"
        )
