"""From a formula to NumPy calls that write into arrays made beforehand."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..trace.symbols import TRUTHS, Formula, pruned

BoundCall = Callable[[], Any]
_UFUNCS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "neg": np.negative,
    "abs": np.absolute, "sqrt": np.sqrt, "copysign": np.copysign,
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "eq": np.equal, "ne": np.not_equal,
    "and": np.logical_and, "or": np.logical_or, "not": np.logical_not,
}  # fmt: skip
_ZERO, _ONE = (("constant", x.hex(), ()) for x in (0.0, 1.0))
# An array for each inner line, by its place, length and type. Every formula uses the same ones.
Scratch = dict[tuple[int, int, type], Any]


def steps_for(
    formula: Formula, inputs: Sequence[Any], targets: Sequence[Any], scratch: Scratch
) -> list[BoundCall]:
    """Calls that leave the formula's results in `targets`."""
    formula, count = _simplified(formula), len(targets[0])
    homes = dict(zip(formula.results, targets, strict=True))
    arrays: list[Any] = []
    steps: list[BoundCall] = []
    for index, (kind, detail, operands) in enumerate(formula.lines):
        if not operands:
            arrays.append(inputs[detail] if kind == "input" else np.array(float.fromhex(detail)))
            continue
        dtype = bool if kind in TRUTHS else float
        spare = scratch.setdefault((index, count, dtype), np.empty(count, dtype))
        arrays.append(homes.get(index, spare))
        steps.append(_step(kind, detail, [arrays[k] for k in operands], arrays[-1]))
    pairs = zip(formula.results, targets, strict=True)
    return steps + [partial(np.copyto, out, arrays[k]) for k, out in pairs if arrays[k] is not out]


@functools.lru_cache(maxsize=512)
def _simplified(formula: Formula) -> Formula:
    """The formula, without the selects that NumPy has a quicker call for."""
    lines = list(formula.lines)
    for index, (kind, _, operands) in enumerate(lines):
        if kind == "select":
            condition, yes, no = operands
            if (lines[yes], lines[no]) == (_ONE, _ZERO):
                lines[index] = "number", None, (condition,)
            elif lines[condition] == ("le", None, (no, yes)) and lines[yes][0] == "constant":
                lines[index] = "maximum", None, (no, yes)
    return pruned(lines, formula.results)


def _step(kind: str, name: Any, operands: list[Any], out: Any) -> BoundCall:
    if kind in _UFUNCS:
        return partial(_UFUNCS[kind], *operands, out)
    if kind == "maximum":
        return partial(np.maximum, *operands, out=out)
    if kind == "number":
        return partial(out.__setitem__, ..., *operands)
    if kind == "select":
        return lambda: out.__setitem__(..., np.where(*operands))
    if name in ("erf", "erfc"):  # NumPy has neither
        function, x = getattr(math, name), np.broadcast_to(operands[0], out.shape)
        return lambda: out.__setitem__(..., np.fromiter(map(function, x.tolist()), float, len(x)))
    name = "power" if name == "pow" else "arc" + name[1:] if name.startswith("a") else name
    return partial(getattr(np, name), *operands, out)
