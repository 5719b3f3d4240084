"""Telling a function that is flat from one that has left the graph.

Given a Value, both return a plain number: `max(a, 0)` rightly, and `math.tanh(a.data)` wrongly.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from .op import DOMAIN_ERRORS, as_float
from .value import Value


def is_flat(f: Callable[[float], Any], x: float) -> bool:
    """Whether `f` is constant just to one side of `x`. The other side may hold a kink."""
    nudge = 1e-4 * max(abs(x), 1.0)

    def at(steps: int) -> Any:
        try:
            result = f(x + steps * nudge)
        except DOMAIN_ERRORS:
            return math.nan
        return result.data if isinstance(result, Value) else result

    return bool(at(1) == at(2) or at(-1) == at(-2))


def on_graph(f: Callable[..., Any], point: Sequence[Any], what: str) -> Value:
    """`f(*point)` as a Value. A result cut off from `point` is refused unless `f` is flat there."""
    result = f(*point)
    if not isinstance(result, Value):
        result = Value(as_float(result, f"the result of {what}"))
    elif result.inputs or any(result is x for x in point):
        return result

    def moved_by(step: float) -> Any:
        # In proportion, so that a small probability stays above 0; and each entry by its own
        # amount, or a function of their ratios would look flat.
        return f(*[x + step * (abs(x) or 1.0) / k for k, x in enumerate(point, start=1)])

    # A 0 is taken on trust: it is how max(a, 0) and dropout switch off, and they do so often.
    if result._data != 0 and math.isfinite(result._data) and not is_flat(moved_by, 0.0):
        raise TypeError(
            f"{what} gave a plain number, or a new Value of one, so no gradient could pass "
            "through it: compute with the Value and this package's functions (exp, tanh, ...), "
            "not with .data"
        )
    return result
