"""A layer's products as kernel calls, fused with their neighbours where a layer is wide.

Going back, the plan writes δ over an activation's slopes only if nothing else reads ∂L/∂z. Going
forward, it writes the slopes over a only if nothing else reads a. Fusing relies on both.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ..instructions import Apply, Instruction, Product
from . import kernels
from .tape import Tape

THIN = 3  # a layer with so few inputs would leave most of a product's tile empty
WORTH_FUSING = 1024  # numbers in a layer's rows; fewer do not repay compiling another kernel


def write_product(tape: Tape, product: Product, following: Sequence[Instruction]) -> int:
    """Write a product, and say how many of the `following` it took on."""
    sizes, A, B, C, _ = product
    match following:
        case [Apply() as then, Product() as thin, *rest] if _is_thin(product, then, thin, rest):
            (height, units, _), z, slopes, total, add = thin
            start = total.address if add else tape.zeros(total.line)
            addresses = z.address, B.address, A.address, total.address, start, slopes.address
            kernel = kernels.between_thin_layers(height, tape.lanes)
            counts = units, z.line, total.line, total.line if add else 0
            tape.call(kernel, addresses, *counts)
            return 2
        case [Apply() as then, *_] if _can_fuse(product, then):
            first, last = (C._replace(address=then.targets[k]) for k in (0, -1))
            tape.tiles(sizes, A, B, first, last, then.formula, cast(int, then.inputs[-1]))
            return 1
    tape.multiply(product)
    return 0


def _can_fuse(product: Product, then: Apply) -> bool:
    """Whether `then` is a light formula of the product and up to one run, and writes over one."""
    (lines, columns, _), (first, *others) = product.sizes, then.inputs
    fits = first == product.C.address and [*map(type, others)] in ([], [int])
    light = not then.formula.is_long() and len(then.formula.results) == len(then.targets)
    wide = columns > 1 and then.length == lines * columns >= WORTH_FUSING
    return fits and light and wide and then.targets[-1] in then.inputs


def _is_thin(back: Product, then: Apply, thin: Product, rest: Sequence[Instruction]) -> bool:
    """Whether these go back from one unit to the weights of a first layer that has few inputs."""
    (units, columns, outputs), delta = back.sizes, then.targets[0]
    if outputs > 1 or units == 1 or thin.sizes[0] > THIN or not _can_fuse(back, then):
        return False
    goes_on = any(isinstance(x, Product) and x.B.address == delta for x in rest)
    return (delta, 1, columns) == thin.B and thin.sizes[1] == units and not goes_on
