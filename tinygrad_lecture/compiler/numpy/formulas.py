"""From a formula to NumPy calls that write into arrays made beforehand."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..trace.symbols import TRUTHS, Formula, FormulaLine

BoundCall = Callable[[], Any]
_UFUNCS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "neg": np.negative,
    "abs": np.absolute, "sqrt": np.sqrt, "copysign": np.copysign,
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "eq": np.equal, "ne": np.not_equal,
    "and": np.logical_and, "or": np.logical_or, "not": np.logical_not,
}  # fmt: skip
_ZERO, _ONE = (("constant", x.hex(), ()) for x in (0.0, 1.0))
# Free arrays for inner lines, by length and kind. They are used again, so they stay in cache.
Scratch = defaultdict[tuple[int, bool], list[Any]]


def steps_for(
    formula: Formula, inputs: Sequence[Any], targets: Sequence[Any], scratch: Scratch
) -> list[BoundCall]:
    """Calls that leave the formula's results in `targets`."""
    lines, last_reader = _simplified(formula)
    homes, count = dict(zip(formula.results, targets, strict=True)), len(targets[0])
    arrays: dict[int, Any] = {}
    steps: list[BoundCall] = []
    for index, (kind, detail, operands) in lines.items():
        if kind in ("input", "constant"):
            arrays[index] = inputs[detail] if kind == "input" else np.array(float.fromhex(detail))
            continue
        free = scratch[count, kind in TRUTHS]
        if not free and index not in homes:
            free.append(np.empty(count, bool if kind in TRUTHS else float))
        out = homes[index] if index in homes else free.pop()
        steps.append(_step(kind, detail, [arrays[k] for k in operands], out))
        arrays[index] = out
        for k in set(operands):
            if last_reader[k] == index and k not in homes and lines[k][2]:
                scratch[count, lines[k][0] in TRUTHS].append(arrays[k])
    pairs = zip(formula.results, targets, strict=True)
    return steps + [partial(np.copyto, out, arrays[k]) for k, out in pairs if arrays[k] is not out]


@functools.lru_cache(maxsize=512)
def _simplified(formula: Formula) -> tuple[dict[int, FormulaLine], dict[int, int]]:
    """The lines, with the selects that NumPy has a quicker call for replaced; and their readers."""
    lines = list(formula.lines)
    for index, (kind, _, operands) in enumerate(lines):
        if kind == "select":
            condition, yes, no = operands
            if (lines[yes], lines[no]) == (_ONE, _ZERO):
                lines[index] = "number", None, (condition,)
            elif lines[condition] == ("le", None, (no, yes)) and lines[yes][0] == "constant":
                lines[index] = "maximum", None, (no, yes)
    last_reader = dict.fromkeys(formula.results, len(lines))
    for index in reversed(range(len(lines))):
        if index in last_reader:
            for operand in lines[index][2]:
                last_reader.setdefault(operand, index)
    return {index: lines[index] for index in sorted(last_reader)}, last_reader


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
