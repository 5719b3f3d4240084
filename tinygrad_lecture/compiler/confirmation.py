"""Confirming a program against the plain path, on real rows of the data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.op import DOMAIN_ERRORS
from .memory import Array
from .program import Program
from .refusal import refusal

FEWEST_ROWS, MOST_ROWS = 2, 32  # the first is for a user's own code
# What a plain example costs beside a compiled one, and the share of a run that they may take.
PLAIN_COST, SHARE = 10_000, 0.03
TOLERANCE, JITTER = 1e-7, 1e-12


def rows_to_confirm(table: Array, examples: float, has_user_code: bool) -> list[int]:
    """Rows to try before a run of this many `examples`. Faults hide at the extremes."""
    count = min(MOST_ROWS, max(int(examples * SHARE / PLAIN_COST), FEWEST_ROWS * has_user_code))
    if not count:
        return []
    stride = -(-table.size // 100_000)  # so that the cost does not grow with the data
    sample = table[::stride]
    extremes = np.column_stack([sample.argmin(axis=0), sample.argmax(axis=0)]).ravel() * stride
    evenly = np.linspace(len(table) - 1, 0, count).astype(int)
    return list(dict.fromkeys([*extremes[: max(2, count // 2)].tolist(), *evenly.tolist()]))[:count]


def confirm(program: Program, plain: Callable[[], Any], compiled: Callable[[], Any]) -> None:
    """Refuse unless both give the same arrays. After a fault `compiled` gives None.

    Where sums cancel, rounding has no bound, so a difference is judged beside the one that comes
    of moving the parameters in their last digits.
    """
    got = compiled()
    try:
        expected = plain()
    except DOMAIN_ERRORS:
        expected = None
    if got is None or not all(np.isfinite(x).all() for x in got):
        return  # the plain path will take over there
    if expected is not None:
        errors = [abs(x - y).max(initial=0) for x, y in zip(got, expected, strict=True)]
        allowed = [TOLERANCE * abs(y).max(initial=0) + 1e-14 for y in expected]
        if all(map(np.less_equal, errors, allowed)):
            return
        values = program.values.copy()
        program.values *= 1 + JITTER * np.cos(np.arange(len(values)))
        moved = compiled()
        moved = got if moved is None else moved
        program.values[:] = values
        noise = [abs(x - y).max(initial=0) for x, y in zip(got, moved, strict=True)]
        if all(map(np.less_equal, errors, np.add(allowed, noise))):
            return
    raise refusal("gives other numbers when it is traced")
