"""Numbers and Values in lists within lists, as a model's inputs and outputs may be."""

from collections.abc import Callable
from typing import Any

from ..engine import Value

Shape = tuple[int, ...]


def has_entries(x: object) -> bool:
    """Whether `x` is a list, or is like one: a tuple, a range, an array, a series or a dict."""
    return hasattr(x, "__len__") and not isinstance(x, (str, bytes)) and getattr(x, "ndim", 1) > 0


def mapped(function: Callable[[Any], Any], x: Any) -> Any:
    """`function` of each entry, in nested lists."""
    if isinstance(x, (Value, float)) or not has_entries(x):
        return function(x)
    return [mapped(function, entry) for entry in (x.values() if isinstance(x, dict) else x)]


def flattened(x: Any) -> list[Any]:
    """The entries in one list, however they are nested."""
    entries: list[Any] = []
    mapped(entries.append, x)
    return entries


def as_numbers(x: Any) -> Any:
    """The same lists, with each Value replaced by its number."""
    return mapped(lambda entry: entry.data if isinstance(entry, Value) else entry, x)


def shaped(entries: list[Any], shape: Shape) -> Any:
    """A flat list as nested lists of this shape. The shape () gives the one entry itself."""
    if len(shape) < 2:
        return entries if shape else entries[0]
    size = len(entries) // shape[0]
    return [shaped(entries[k : k + size], shape[1:]) for k in range(0, len(entries), size)]
