"""Telling numbers and lists of them from anything else."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

_FIXES = {"str": ": write it without quotes", "Value": ": the number in a Value v is v.data"}


def is_number(x: Any) -> bool:
    """Whether `x` is one real number, from Python or NumPy."""
    if isinstance(x, (float, int, Real, Decimal)):
        return True
    return getattr(x, "shape", None) == () and getattr(x.dtype, "kind", "O") in "biuf"


def as_float(x: Any, user: str) -> float:
    """`x` as a float64. Unlike `float`, it refuses text."""
    if not is_number(x):
        kind = type(x).__name__
        raise TypeError(f"{user} needs a real number, not {kind} {x!r:.60}{_FIXES.get(kind, '')}")
    return float(x)


def is_list(x: object) -> bool:
    """Whether `x` is a list, a tuple or an array."""
    return isinstance(x, (list, tuple)) or getattr(x, "ndim", 0) > 0


def entry_by_entry(function: Callable[..., Any], user: str, operands: Sequence[Any]) -> Any:
    """`function` at each place of some lists or arrays. A single number goes with every place."""
    operands = [list(x) if isinstance(x, Iterator) else x for x in operands]
    if any(getattr(x, "ndim", 0) for x in operands):
        import numpy as np

        return np.array(np.frompyfunc(function, len(operands), 1)(*operands).tolist())
    length, *others = sorted({len(x) for x in operands if is_list(x)})
    if others:
        raise ValueError(f"{user} needs lists of one length, but got {length} and {others[0]}")
    columns = [x if is_list(x) else [x] * length for x in operands]
    return [function(*entries) for entries in zip(*columns, strict=True)]
