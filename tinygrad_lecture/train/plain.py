"""The plain path, which builds each example's graph; and the choice of the compiled one instead.

The choice rests on the job alone, not on a clock or on what is compiled already, so that a cell
gives the same bits each time it is run.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine import DOMAIN_ERRORS, gradients, next_serial
from ..engine.reach import Reach
from ..engine.vectors import total
from ..nn.calling import WORK_PER_EXAMPLE, output_of, work_of
from ..nn.examples import Examples
from ..nn.module import evaluating
from ..nn.objective import Objective
from ..record import Array
from .optimizers import Optimizer, assign
from .progress import Progress
from .sampling import Batches
from .trial_run import StaleResultError, require_fresh, require_gradient

if TYPE_CHECKING:
    from ..compiler.training.traced_loss import TracedLoss

GRAPHS_AT_ONCE = 8  # so that memory does not grow with the batch
# From the trained parameters to one batch's loss and its gradient, without penalties.
Measure = Callable[[Array], tuple[float, Array]]
# Work is counted in parameters visited. One takes about half a microsecond on the plain path.
WORTH_COMPILING = 50_000
EXAMPLES_PER_TRACE = 4  # what a trace costs besides
RAGGED = (
    'the examples differ in length: to compile, pad them as in "Sequences of unequal length" in '
    "docs/networks.md"
)


class PlainLoss:
    """The loss of each batch, by `Value` graphs. It defines both paths' results and errors."""

    def __init__(
        self, objective: Objective, optimizer: Optimizer, batches: Batches, bar: Progress
    ) -> None:
        self.objective, self.optimizer, self.batches, self.bar = objective, optimizer, batches, bar
        self._graphs, self._cleared = 0, set[object]()

    @classmethod
    def of_all(cls, objective: Objective, optimizer: Optimizer, examples: Examples) -> PlainLoss:
        """The loss of these other `examples`, as one batch."""
        objective = replace(objective, examples=examples, validation=None)
        return cls(objective, optimizer, Batches(len(examples), None, "cyclic", 0), Progress(0))

    def measures(self, steps: int) -> list[Measure]:
        """One for each of the optimiser's next `steps`."""
        return [partial(self._measure, self.optimizer.steps + k) for k in range(steps)]

    def validation_loss(self) -> float:
        """The loss of the validation set."""
        examples = self.objective.validation
        assert examples is not None
        weight = self.objective.weight(len(examples))
        with evaluating(self.objective.model):
            losses = (self.objective.loss_of_row(examples, n) for n in range(len(examples)))
            return float(sum(weight * loss._data for loss in losses))

    def _measure(self, step: int, values: Array) -> tuple[float, Array]:
        """The model takes on the `values`, and is called once for each example."""
        objective, parameters, batches = self.objective, self.optimizer.parameters, self.batches
        rows, taken = batches.take(step, 1)[0].tolist(), count(batches.rows_before(step))

        def call(model: Any, x: Any) -> Any:
            with batches.masks_of(next(taken)):
                return output_of(model, x)

        assign(parameters, values.tolist())
        loss, gradient, before = 0.0, [0.0] * len(parameters), next_serial()
        reached = self._graphs > 0  # only the first batch must show that a gradient can arrive
        for start in range(0, len(rows), GRAPHS_AT_ONCE):
            if start:  # one step may take minutes
                self.bar.show(self.bar.done + start / len(rows))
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
        if not reached:
            require_gradient(objective, parameters)
        values[:] = self.optimizer.values()  # a model may clamp its own weights
        return loss, np.array(gradient)


def if_finite(measure: Measure, values: Array) -> tuple[float, Array] | None:
    """The loss and its gradient, unless they are undefined at these `values` or not finite."""
    try:
        loss, gradient = measure(values)
    except StaleResultError:
        raise
    except DOMAIN_ERRORS:
        return None
    return (loss, gradient) if np.isfinite(loss + gradient).all() else None


def compile_loss(
    plain: PlainLoss, steps: int, wanted: bool | str | None
) -> tuple[TracedLoss | None, str]:
    """The same loss compiled, if that suits a run of `steps`; and why no faster path runs."""
    objective = plain.objective
    if wanted is not None and not wanted:
        return None, "compiled=False was given"
    if objective.is_ragged:
        return None, RAGGED
    # Sizing up a model takes a call, which must be undone. The compiler refuses one that can't.
    code = [] if objective.is_standard else [objective.model, objective.given_loss]
    unknown = Reach(code).unknown
    if not (unknown or wanted or pays(plain, steps, WORTH_COMPILING)):
        return None, "the job is too small for compiling to pay"
    from ..compiler.backends import program_type, why_no_llvm
    from ..compiler.refusal import Untraceable, unseen
    from ..compiler.training.traced_loss import TracedLoss

    if unknown:
        return None, str(unseen(unknown[0]))
    reason = 'compiled="numpy" was given' if wanted == "numpy" else why_no_llvm()
    try:
        return TracedLoss.of_run(plain, program_type(machine_code=not reason), steps), reason
    except Untraceable as refusal:
        return None, str(refusal)


def pays(plain: PlainLoss, steps: int, cost: int) -> bool:
    """Whether so many `steps` on the plain path are more work than this `cost`."""
    objective = plain.objective
    examples = steps * plain.batches.size + len(objective.validation or ()) - EXAMPLES_PER_TRACE
    if examples * WORK_PER_EXAMPLE >= cost:  # whatever the model's size
        return True
    return examples * work_of(objective.model, objective.first_call().nodes) >= cost
