"""A layer's three products as kernel calls, fused with their neighbours where a layer is wide.

Going back, the plan writes δ over an activation's slopes only if nothing else reads ∂L/∂z. Going
forward, it writes the slopes over a only if nothing else reads a. Fusing relies on both.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..instructions import Apply, Instruction, StoredMatrix, ToInputs, ToOutputs, ToWeights
from ..memory import PAD, aligned, round_up
from ..plan import Plan
from . import products
from .tape import LONG_SUM, Strided, Tape

# A layer with so few inputs would leave most of a matrix product's tile empty. On lines this long,
# its gradient is faster as dot products.
THIN, LONG_LINE = 3, 24
WORTH_FUSING = 1024  # numbers in a layer's rows; fewer do not repay compiling another kernel


class LayerWriter:
    """Writes the products of a `plan` whose memory is at `base`."""

    def __init__(self, plan: Plan, base: int) -> None:
        self._plan, self._base, self._spare = plan, base, aligned(0)

    def write(self, tape: Tape, instructions: Sequence[Any]) -> int:
        """Write the first of `instructions` if it is a product, and say how many that covered."""
        self._tape = tape
        match instructions:
            case [ToOutputs(W, z, a, columns), *rest]:
                sizes, weights = (W.units, columns, W.height), self._at(W.address, 1, W.stride)
                if rest and _can_fuse(sizes, rest[0], a, a):
                    return self._fused(sizes, weights, z, rest[0])
                self._to_outputs(W, self._at(z, columns), self._at(a, columns), columns)
            case [back, _, thin, *_] if _go_between_thin_layers(instructions):
                return self._between_thin_layers(back, thin)
            case [ToInputs(W, delta, target, columns), *rest]:
                sizes, weights = (W.height, columns, W.units), self._at(W.address, W.stride)
                if rest and _scales_by_slopes(instructions[0], rest[0]):
                    return self._fused(sizes, weights, delta, rest[0])
                self._to_inputs(W, self._at(delta, columns), self._at(target, columns), columns)
            case [ToWeights(W, delta, z, columns, add), *_]:
                self._to_weights(W, self._at(delta, columns), self._at(z, columns), columns, add)
            case _:
                return 0
        return 1

    def _to_outputs(self, W: StoredMatrix, Z: Strided, A: Strided, columns: int) -> None:
        tape, (address, stride, height, units) = self._tape, W
        if columns == 1 == units:
            tape.dots((1, height), self._at(address, 0), Z.address, A.address)
        elif columns == 1:
            tape.multiply((1, units, height), Z, self._at(address, stride), A)
        else:
            tape.multiply((units, columns, height), self._at(address, 1, stride), Z, A)

    def _to_inputs(self, W: StoredMatrix, D: Strided, G: Strided, columns: int) -> None:
        tape, weights = self._tape, self._at(W.address, W.stride)
        if columns > 1:
            tape.multiply((W.height, columns, W.units), weights, D, G)
        elif W.units == 1:
            tape.multiply((1, W.height, 1), D, weights, G)
        else:
            tape.dots((W.height, W.units), weights, D.address, G.address)

    def _to_weights(self, W: StoredMatrix, D: Strided, Z: Strided, columns: int, add: bool) -> None:
        tape, total, (_, stride, height, units) = self._tape, self._at(W.address, W.stride), W
        if columns == 1 == units:
            tape.multiply((1, height, 1), D, Z, total, add)
        elif columns == 1:
            tape.multiply((height, units, 1), Z, D, total, add)
        elif units == 1:
            tape.dots((height, columns), Z, D.address, total.address, add)
        elif height <= THIN and columns >= LONG_LINE:
            for i in range(height):
                line = total.address + i * stride
                tape.dots((units, columns), D, Z.address + i * columns, line, add)
        else:
            by_example = Strided(self._scratch(columns * stride), stride)
            lines = np.arange(round_up(units, PAD)).clip(max=units - 1)
            tape.transpose(tape.pointers(lines * columns, D.address), units, columns, by_example)
            real = min(columns, self._plan.batch_size) if columns == self._plan.block else columns
            tape.multiply((height, units, real), Z, by_example, total, add)

    def _fused(self, sizes: tuple[int, int, int], W: Strided, source: int, then: Apply) -> int:
        places: Any = source, then.targets[0], then.targets[-1], then.inputs[-1]
        B, C, S, other = (self._at(address, sizes[1]) for address in places)
        self._tape.product(sizes, W, B, C, S, then.formula, other.address)
        return 2

    def _between_thin_layers(self, back: ToInputs, thin: ToWeights) -> int:
        tape, (W, slopes, z, columns, add) = self._tape, thin
        z, delta, v, total, slopes = (
            self._base + x for x in (z, back.delta, back.W.address, W.address, slopes)
        )
        addresses = z, delta, v, total, total if add else tape.zeros(W.stride), slopes
        kernel = products.between_thin_layers(W.height, self._plan.lanes)
        tape.call(kernel, addresses, W.units, columns, W.stride, W.stride * add)
        return 3

    def _scratch(self, size: int) -> int:
        if len(self._spare) < size:
            self._spare = aligned(size)
        return self._tape.keep(self._spare)

    def _at(self, address: int, row: int, column: int = 1) -> Strided:
        return Strided(self._base + address, row, column)


def _can_fuse(sizes: tuple[int, int, int], then: Any, product: int, spent: Any) -> bool:
    """Whether `then` is a light formula of `product` and up to one run, and writes over `spent`."""
    lines, columns, depth = sizes
    if not isinstance(then, Apply) or then.inputs[0] != product or then.targets[-1] != spent:
        return False
    if len(then.inputs) > 2 or not isinstance(then.inputs[-1], int):
        return False
    light = not then.formula.is_long() and len(then.formula.results) == len(then.targets)
    wide = then.length == lines * columns >= WORTH_FUSING
    return light and wide and columns > 1 and depth <= LONG_SUM


def _scales_by_slopes(product: ToInputs, then: Any) -> bool:
    """Whether `then` makes δ from ∂L/∂z, and can be fused with the product."""
    W, _, target, columns = product
    slopes = then.inputs[-1] if isinstance(then, Apply) and len(then.inputs) == 2 else None
    return _can_fuse((W.height, columns, W.units), then, target, slopes)


def _go_between_thin_layers(instructions: Sequence[Instruction]) -> bool:
    """Whether these go back from one unit to a first layer that has few inputs."""
    match instructions:
        case [ToInputs() as back, Apply() as then, ToWeights(W, delta, _, columns), *rest]:
            thin = back.W.units == 1 and W.height <= THIN
            whole = (delta, W.units, columns) == (then.targets[0], back.W.height, back.columns)
            last = not rest or getattr(rest[0], "delta", None) != delta
            return thin and whole and last and W.units > 1 and _scales_by_slopes(back, then)
    return False
