"""An optimiser's step as a tape, traced from the functions that the plain path runs."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ...train.history import History, Stretch
from ...train.optimizers import clip_factor, penalised
from ...train.standardising import ScaledAdam
from ..instructions import Scalar
from ..llvm import kernels
from ..llvm.program import MachineProgram
from ..llvm.tape import COEFFICIENTS, LOSS, MAX_COEFFICIENTS, SQUARED_NORM
from ..memory import PAD, Array, Indices, aligned
from ..trace.rules import formula_of
from ..trace.tracer import Tracer
from .traced_loss import TracedLoss


class MachineSteps:
    """Runs a whole stretch without returning to Python. The state is laid out as the parameters.

    A step's coefficients begin with the optimiser's own, and end with l1, l2 and the norm's limit.
    """

    def __init__(self, loss: TracedLoss, history: History) -> None:
        program, objective = cast(MachineProgram, loss.program), loss.plain.objective
        optimizer, size = history.optimizer, program.parameters.size
        clips = objective.clip < math.inf
        wants_norm = clips or history.gradient_norm is not None
        self._loss, self._program, self._tape = loss, program, (tape := program.tape())
        lengths = optimizer.slots, 0 if history.path is None else loss.longest(keeps_path=True)
        self._state, self._path = (aligned(n * size).reshape(n, size) for n in lengths)
        flags = aligned(size // PAD)
        flags.view(np.uint8)[program.parameters.trained] = 1
        values, gradient = tape.keep(program.values), tape.keep(program.gradient)
        work, factor_cell = tape.zeros(size), tape.zeros(1)
        norm_cell, slots = program.cells + SQUARED_NORM, [*map(tape.keep, self._state)]
        cells = [Scalar(program.cells + COEFFICIENTS + k) for k in range(MAX_COEFFICIENTS)]

        # The symbols for one parameter, in the order of the inputs below.
        tracer = Tracer()
        is_trained, select = tracer.line("flag", detail=0), tracer.select
        p, stored, scale, factor, *rest = map(tracer.input, range(1, 5 + len(cells) + len(slots)))
        c, state = rest[: len(cells)], rest[len(cells) :]

        def for_each(
            rows: dict[int, Any], squares: list[Any], source: int, scales: int = 0
        ) -> None:
            """Store formulas at these addresses, given the gradient at `source`."""
            inputs: list[Any] = [tape.keep(flags), values, source, scales]
            inputs += [Scalar(factor_cell), *cells, *slots]
            formula = tracer.formula([*rows.values(), *squares])
            tape.apply(formula, size, inputs, [*rows], [norm_cell])

        g = stored
        if objective.l1 or objective.l2:
            g = tracer.explore(lambda: penalised(stored, p, *c[-3:-1]))
        squares = [select(is_trained, g * g, 0.0)] if wants_norm else []
        # The norm takes a pass of its own where the next stage needs it, or would change it.
        if clips or (isinstance(optimizer, ScaledAdam) and (g is not stored or wants_norm)):
            for_each({work: g}, squares, gradient)
            g, squares, gradient = stored, [], work
        if clips:
            formula = formula_of(lambda square, limit: clip_factor(square**0.5, limit), 2)
            tape.apply(formula, 1, [Scalar(norm_cell), cells[-1]], [factor_cell])
            g = g * factor

        def step(start: Any, slope: Any) -> tuple[Any, dict[int, Any]]:
            """The optimiser's result, and the parts of its state that change."""
            end, after = optimizer.rule(start, slope, state, c[: len(optimizer.coefficients(1))])
            changes = zip(slots, state, after, strict=True)
            return end, {slot: new for slot, old, new in changes if new is not old}

        if isinstance(optimizer, ScaledAdam):  # its rule runs in other coordinates
            scales, shifts = map(self._laid_out, (optimizer.scale, -optimizer.shift))
            links = _links(program, optimizer.shift, optimizer.anchor)
            self._add_products(links, lambda w, b: (gradient + w, shifts + w, gradient + b))
            move, changed = step(0.0, scale * g)
            move = select(is_trained, scale * move, 0.0)
            for_each({values: p + move, work: move} | changed, squares, gradient, scales)
            self._add_products(links, lambda w, b: (values + b, shifts + w, work + w))
        else:
            moved, changed = step(p, g)
            for_each({values: select(is_trained, moved, p)} | changed, squares, gradient)
        self._cursor = np.zeros(1, np.int64)  # where in the path the next step is written
        if len(self._path):
            addresses = [tape.pointers([values]), tape.keep(self._cursor)]
            tape.call(kernels.copy(program.lanes, appends=True), addresses, 1, size)
        self._tapes = program.tapes_with(tape)

    def run(self, values: Array, count: int, limit: float) -> Stretch:
        """Make `count` steps from these `values`, as far as the first fault."""
        program, trained = self._program, self._program.parameters.trained
        objective, optimizer = self._loss.plain.objective, self._loss.plain.optimizer
        program.values[trained], self._state[:, trained] = values, optimizer.state
        table, rows, sizes = self._loss.batches(count)
        schedule = np.zeros((count, 1 + MAX_COEFFICIENTS))
        numbers = np.arange(optimizer.steps + 1.0, optimizer.steps + 1.0 + count)
        columns = objective.weight(sizes), *optimizer.coefficients(numbers)
        for k, column in enumerate(columns):
            schedule[:, k] = column
        schedule[:, -3:] = objective.l1, objective.l2, objective.clip
        self._cursor[0] = self._path.ctypes.data
        report = program.drive(self._tapes, table, rows, sizes, schedule, limit)
        losses = report[:, LOSS] if len(report) == count else [*report[:, LOSS], math.nan]
        end = program.values[trained], self._state[:, trained]
        return Stretch(losses, np.sqrt(report[:, SQUARED_NORM]), self._path[:count, trained], *end)

    def _laid_out(self, numbers: Array) -> int:
        array = aligned(self._program.parameters.size)
        array[self._program.parameters.trained] = numbers
        return self._tape.keep(array)

    def _add_products(self, links: dict[int, Indices], places: Callable[..., Any]) -> None:
        for lanes, (w, b) in links.items():
            if len(w):
                table = self._tape.pointers(np.column_stack(places(w, b)))
                self._tape.call(kernels.add_products(lanes), [table], 3 * len(w))


def _links(program: MachineProgram, shift: Array, anchor: Indices) -> dict[int, Indices]:
    """The places of the shifted weights and of their biases: by whole vectors, and the rest."""
    trained, lanes, shifted = program.parameters.trained, program.lanes, np.flatnonzero(shift)
    bias_of = np.full(trained.max() // lanes * lanes + lanes, -lanes - 1)
    bias_of[trained[shifted]] = trained[anchor[shifted]]
    whole = (np.diff(bias_of.reshape(-1, lanes)) == 1).all(axis=1)
    vectors = np.flatnonzero(whole) * lanes
    singles = np.flatnonzero((bias_of >= 0) & ~whole.repeat(lanes))
    return {n: np.array([w, bias_of[w]]) for n, w in ((lanes, vectors), (1, singles))}
