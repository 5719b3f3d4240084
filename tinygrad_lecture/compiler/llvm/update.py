"""An optimiser's step as a tape, traced from the functions that the plain path runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..instructions import Scalar
from ..memory import PAD, Array, Indices, aligned
from ..trace.rules import formula_of
from ..trace.tracer import Tracer
from . import kernels
from .driver import COEFFICIENTS, MAX_COEFFICIENTS, SQUARED_NORM
from .program import MachineProgram
from .tape import Flags, Tape, address_of


@dataclass
class Recipe:
    """What follows a backward pass, in order. Each function also takes the step's coefficients."""

    penalise: Callable[[Any, Any, Sequence[Any]], Any] | None  # the gradient, from g and p
    wants_norm: bool
    clip: Callable[[Any, Sequence[Any]], Any] | None  # a factor for the gradient, from its norm
    # The rule runs in other coordinates: (scale, shift, anchor), as `ScaledAdam` describes them.
    coordinates: tuple[Array, Array, Indices] | None
    rule: Callable[[Any, Any, Sequence[Any], Sequence[Any]], tuple[Any, Sequence[Any]]]
    slots: int
    path_length: int  # the steps in a run for which there is room to keep the parameters


class _Entry(NamedTuple):
    """The symbols for one parameter."""

    tracer: Tracer
    is_trained: Any
    p: Any
    g: Any
    scale: Any
    factor: Any
    coefficients: list[Any]
    state: list[Any]


_Results = tuple[dict[int, Any], list[Any]]  # what to store, by address; and g², if it is wanted


class Update:
    """A step's `tapes`, the optimiser's `state` and the `path`, laid out as the parameters."""

    def __init__(self, program: MachineProgram, recipe: Recipe) -> None:
        self._program, self._recipe = program, recipe
        self._tape = tape = Tape(program.processor)
        size, trained = program.parameters.size, program.parameters.trained
        self.state, self.path = (
            aligned(n * size).reshape(n, size) for n in (recipe.slots, recipe.path_length)
        )
        flags = aligned(size // PAD)
        flags.view(np.uint8)[trained] = 1
        self._flags, self._values = Flags(tape.keep(flags)), address_of(program.values)
        self._factor, self._work = tape.keep(aligned(1)), tape.keep(aligned(size))
        self._coefficients = [
            Scalar(program.cells + COEFFICIENTS + k) for k in range(MAX_COEFFICIENTS)
        ]
        gradient, norm = address_of(program.gradient), Scalar(program.cells + SQUARED_NORM)

        # The norm takes a pass of its own where the next stage needs it, or would change it.
        measured = bool(
            recipe.clip or (recipe.coordinates and (recipe.penalise or recipe.wants_norm))
        )
        if measured:
            self._pass(gradient, 0, self._measure)
            gradient = self._work
        if clip := recipe.clip:
            factor = formula_of(lambda square, *c: clip(square**0.5, c), 1 + MAX_COEFFICIENTS)
            tape.apply(factor, 1, [norm, *self._coefficients], [self._factor])
        if recipe.coordinates:
            scale, shift, anchor = recipe.coordinates
            scales, shifts = map(self._laid_out, (scale, -shift))
            links = _links(trained, shift, anchor, program.lanes)
            self._add_products(links, lambda w, b: (gradient + w, shifts + w, gradient + b))
            self._pass(gradient, scales, partial(self._step, measured))
            self._add_products(links, lambda w, b: (self._values + b, shifts + w, self._work + w))
        else:
            self._pass(gradient, 0, partial(self._step, measured))
        self._cursor = np.zeros(1, np.int64)
        if recipe.path_length:
            tape.call(kernels.append(program.lanes), [self._values, address_of(self._cursor)], size)
        self.tapes = program.tapes_with(tape)

    def rewind(self) -> None:
        """Let the next step be the first of the `path`."""
        self._cursor[0] = self.path.ctypes.data if self._recipe.path_length else 0

    def _pass(self, gradient: int, scales: int, work: Callable[[_Entry], _Results]) -> None:
        """Do `work` for each parameter."""
        inputs: list[Any] = [self._flags, self._values, gradient, scales, Scalar(self._factor)]
        inputs += [*self._coefficients, *map(address_of, self.state)]
        tracer = Tracer()
        p, g, scale, factor, *rest = map(tracer.input, range(1, len(inputs)))
        c, state = rest[:MAX_COEFFICIENTS], rest[MAX_COEFFICIENTS:]
        rows, squares = work(
            _Entry(tracer, tracer.line("flag", detail=0), p, g, scale, factor, c, state)
        )
        formula, program = tracer.formula([*rows.values(), *squares]), self._program
        sums = [program.cells + SQUARED_NORM]
        self._tape.apply(formula, program.parameters.size, inputs, [*rows], sums)

    def _measure(self, x: _Entry) -> _Results:
        penalise, g = self._recipe.penalise, x.g
        if penalise:
            g = x.tracer.explore(lambda: penalise(x.g, x.p, x.coefficients))
        squares = [x.tracer.select(x.is_trained, g * g, 0.0)] if self._recipe.wants_norm else []
        return {self._work: g}, squares

    def _step(self, measured: bool, x: _Entry) -> _Results:
        recipe, select = self._recipe, x.tracer.select
        rows, squares = ({self._work: x.g}, []) if measured else self._measure(x)
        g = rows[self._work] * x.factor if recipe.clip else rows[self._work]
        if recipe.coordinates:
            move, state = recipe.rule(0.0, x.scale * g, x.state, x.coefficients)
            move = select(x.is_trained, x.scale * move, 0.0)
            rows = {self._values: x.p + move, self._work: move}
        else:
            moved, state = recipe.rule(x.p, g, x.state, x.coefficients)
            rows = {self._values: select(x.is_trained, moved, x.p)}
        slots = zip(self.state, x.state, state, strict=True)
        return rows | {address_of(slot): new for slot, old, new in slots if new is not old}, squares

    def _laid_out(self, numbers: Array) -> int:
        array = aligned(self._program.parameters.size)
        array[self._program.parameters.trained] = numbers
        return self._tape.keep(array)

    def _add_products(self, links: dict[int, Indices], places: Callable[..., Any]) -> None:
        for lanes, (w, b) in links.items():
            if len(w):
                table = self._tape.pointers(np.column_stack(places(w, b)))
                self._tape.call(kernels.add_products(lanes), [table], 3 * len(w))


def _links(trained: Indices, shift: Array, anchor: Indices, lanes: int) -> dict[int, Indices]:
    """The places of the shifted weights and of their biases: by whole vectors, and the rest."""
    shifted = np.flatnonzero(shift)
    bias_of = np.full(trained.max() // lanes * lanes + lanes, -lanes - 1)
    bias_of[trained[shifted]] = trained[anchor[shifted]]
    whole = (np.diff(bias_of.reshape(-1, lanes)) == 1).all(axis=1)
    vectors = np.flatnonzero(whole) * lanes
    singles = np.flatnonzero((bias_of >= 0) & ~whole.repeat(lanes))
    return {n: np.array([w, bias_of[w]]) for n, w in ((lanes, vectors), (1, singles))}
