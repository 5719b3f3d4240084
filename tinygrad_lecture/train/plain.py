"""The plain path: build each example's graph, run the backward pass, update."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from ..engine.graph import next_serial
from ..engine.op import DOMAIN_ERRORS
from ..engine.sweep import gradients
from ..engine.vectors import total
from ..nn.calling import Caller, output_of
from ..nn.dropout import masks_from
from ..nn.mode import evaluating
from ..nn.objective import Objective
from ..record import Array
from .bfgs import BFGS, Point
from .divergence import RUNAWAY, DivergenceError, diverged
from .history import Log
from .optimizers import Optimizer, clip_factor, holding, penalised
from .progress import Progress
from .refusals import StaleResultError, require_fresh, require_gradient
from .sampling import Batches, Masks

GRAPHS_AT_ONCE = 8  # so that memory does not grow with the batch
Evaluate = Callable[[Array], tuple[float, Array] | None]


class PlainTrainer:
    """Trains with `Value` graphs. It defines the results and the errors of both paths."""

    backend = "plain"

    def __init__(
        self,
        objective: Objective,
        optimizer: Optimizer,
        batches: Batches,
        log: Log,
        bar: Progress,
        masks: Masks | None = None,  # for a model with Dropout
    ) -> None:
        self.objective, self.optimizer, self.batches, self.log = objective, optimizer, batches, log
        self.bar, self.masks = bar, masks
        self._graphs, self._cleared = 0, set[object]()
        self._lowest = math.nan  # the loss from which a line search found no way down

    def advance(self, most: int, compiled: Evaluate | None = None) -> None:
        """Make at least one update and at most `most`. `compiled` may stand in for `evaluate`."""
        optimizer, values = self.optimizer, self.optimizer.values()
        with self._naming_the_step():
            loss, gradient = (compiled and compiled(values)) or self._loss_and_gradient()
        here = self._with_penalties(values, loss, gradient)
        if not abs(loss) <= self.loss_limit():
            raise self._diverged(f"the loss is {loss:.3g}", optimizer.steps > 0)
        if not np.isfinite(here.gradient).all():
            raise self._diverged("a gradient is infinite or undefined", optimizer.steps > 0)
        norm, steps = math.hypot(*here.gradient.tolist()), 1
        if not isinstance(optimizer, BFGS):
            update = optimizer.propose(here.gradient * clip_factor(norm, self.objective.clip))
        elif here.loss != self._lowest and (
            lower := optimizer.descend(here, partial(self._point_at, compiled or self.evaluate))
        ):
            update = lower
        else:  # every further step on these examples would find the same, and stay here
            update, self._lowest = (values, optimizer.state), here.loss
            steps = most if self.batches.full else 1
        if not all(np.isfinite(numbers).all() for numbers in update):
            raise self._diverged("the update is infinite or undefined")
        optimizer.accept(*update, steps)
        self.log.add([loss] * steps, [norm] * steps, [update[0]] * steps)

    def evaluate(self, values: Array) -> tuple[float, Array] | None:
        """The next batch's loss and gradient at other parameters, unless they are not finite."""
        try:
            with holding(self.optimizer.parameters, values):
                loss, gradient = self._loss_and_gradient()
        except StaleResultError:
            raise
        except DOMAIN_ERRORS:
            return None
        return (loss, gradient) if np.isfinite([loss, *gradient]).all() else None

    def validation_loss(self) -> float:
        """The loss of the validation set."""
        examples = self.objective.validation
        assert examples is not None
        weight = self.objective.weight(len(examples))
        with self._naming_the_step(), evaluating(self.objective.model):
            losses = (self.objective.loss_of_row(examples, n) for n in range(len(examples)))
            return float(sum(weight * loss._data for loss in losses))

    def settle(self) -> None:
        """Bring the model and the optimiser up to date. On this path they always are."""

    def loss_limit(self) -> float:
        """The largest loss that does not count as divergence."""
        first = abs(float(self.log.loss.array[0])) if self.log.loss else math.inf
        return min(RUNAWAY * max(1.0, first), sys.float_info.max)

    def _loss_and_gradient(self) -> tuple[float, Array]:
        """Of the next batch, without penalties. Each example takes one call of the model."""
        objective, parameters = self.objective, self.optimizer.parameters
        rows = self.batches.take(self.optimizer.steps, 1)[0].tolist()
        loss, gradient, reached = 0.0, [0.0] * len(parameters), False
        call, before = self._caller(), next_serial()
        for start in range(0, len(rows), GRAPHS_AT_ONCE):
            if start:  # one step may take minutes
                self.bar.show(len(self.log.loss) + start / len(rows))
            some = rows[start : start + GRAPHS_AT_ONCE]
            # A line may leak for some rows only: look at an epoch's worth, then now and again.
            self._graphs += 1
            if self._graphs <= len(objective.examples) / len(some) + 8 or self._graphs % 64 == 0:
                self._cleared.clear()
            _, losses = objective.forward(some, parameters, self._cleared, call)
            share = total(*losses) * objective.weight(len(rows))
            found = gradients(share)
            if earlier := [node for node in found if node.op and node.serial < before]:
                require_fresh(objective.model, earlier, set(parameters))
            reached = reached or not found.keys().isdisjoint(parameters)
            loss += share.data
            gradient = [g + found.get(p, 0.0) for g, p in zip(gradient, parameters, strict=True)]
        if not reached and not self.log.loss:
            require_gradient(objective, parameters)
        return loss, np.array(gradient)

    def _caller(self) -> Caller:
        """How to call the model on each example of the next batch in turn."""
        if (masks := self.masks) is None:
            return output_of
        examples = count(self.batches.rows_before(self.optimizer.steps))

        def with_masks(model: Any, x: Any) -> Any:
            with masks_from(masks.of_example(next(examples))):
                return output_of(model, x)

        return with_masks

    def _with_penalties(self, values: Array, loss: float, gradient: Array) -> Point:
        l1, l2 = self.objective.l1, self.objective.l2
        if l1 or l2:
            pairs = zip(gradient.tolist(), values.tolist(), strict=True)
            gradient = np.array([penalised(g, p, l1, l2) for g, p in pairs])
            loss += sum(l1 * abs(p) + l2 * p * p / 2 for p in values.tolist())
        return Point(values, loss, gradient)

    def _point_at(self, evaluate: Evaluate, values: Array) -> Point | None:
        found = evaluate(values)
        return self._with_penalties(values, *found) if found else None

    @contextmanager
    def _naming_the_step(self) -> Iterator[None]:
        try:
            yield
        except DOMAIN_ERRORS as error:
            if isinstance(error, OverflowError) and self.optimizer.steps:
                raise self._diverged(str(error)) from None
            error.add_note(f"This happened at step {len(self.log.loss) + 1} of fit.")
            raise

    def _diverged(self, cause: str, after_update: bool = True) -> DivergenceError:
        return diverged(len(self.log.loss) + 1, cause, self.optimizer.lr if after_update else None)
