"""Naming the Values in a list, for explanations and pictures."""

from typing import Any, TypeVar

from ..engine import Value
from ..engine.floats import is_list, is_number
from .calls import current_scope

Values = TypeVar("Values")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def label(values: Values, name: str) -> Values:
    """Name a list's Values c₁, c₂, …, or one Value c, and return what was given.

    >>> [c.label for c in label([Value(1) * 2, Value(3)], "c")]
    ['c₁', 'c₂']

    A parameter or an input keeps a name that it has, and a model's call never names one.
    """
    if not isinstance(name, str):
        raise TypeError(f'write label(values, "c"): the name is text, not {type(name).__name__}')
    _name_each(values, name, ())
    return values


def _name_each(values: Any, name: str, place: tuple[int, ...]) -> None:
    if isinstance(values, Value):
        if values.op is not None or not (values.label or current_scope()):
            values.label = name + ",".join([f"{k}" for k in place]).translate(_LOWERED)
    elif is_list(values):
        for k, entry in enumerate(values, 1):
            _name_each(entry, name, (*place, k))
    elif not is_number(values):
        raise TypeError(f"label needs a Value or a list of them, not {type(values).__name__}")
