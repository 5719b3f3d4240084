"""What a model holds besides its weights: a running mean, a hidden state or fixed numbers.

A model that has just been built may have something else there, or nothing. So the attribute is
written whole, with its lists and dicts, and is made anew when it is restored.
"""

import copy
import dis
from collections import deque
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...engine import Value, is_number
from ...engine.reach import Reach, attributes, entries, is_plain_data
from ..members import has_members, is_held_value, is_stock, walk

_NUMBERS = {"f": float, "i": int, "u": int, "b": bool}  # by NumPy's letter for their kind


def set_in_calls(reach: Reach) -> set[str]:
    """The names of the attributes that a model's code assigns to after it is built."""
    codes = (code for code in reach.code if not code.co_name.endswith("_init__"))
    lines = (line for code in codes for line in dis.get_instructions(code))
    return {line.argval for line in lines if line.opname == "STORE_ATTR"}


def state_of(model: object, reach: Reach) -> dict[str, dict[str, Any]]:
    """By their owner's path, the attributes with results, Values set in calls or numbers in use."""
    assigned, named = set_in_calls(reach), {name for code in reach.code for name in code.co_names}
    named -= {"training", "softmax"}  # the mode stays as it is, and activations are only compared

    def is_state(owner: object, name: str, held: object) -> bool:
        changes = name in assigned and not is_stock(type(owner))
        for _, x in walk(SimpleNamespace(held=held), lambda thing: not has_members(thing)):
            if is_held_value(x) and (x.op or changes):
                return True
            if _is_numeric(x) and id(x) in reach.reached:
                return True
        return name in named and _is_python_numbers(held)

    state: dict[str, dict[str, Any]] = {}
    for path, owner in owners_in(model).items():
        for name, held in attributes(owner).items():
            if is_state(owner, name, held):
                state.setdefault(path, {})[name] = _written(held)
    return state


def put_state(model: object, state: dict[str, dict[str, Any]], assigned: set[str]) -> None:
    """Set those of the attributes that the model has, or that a call will have `assigned`."""
    owners = owners_in(model)
    for path in state.keys() & owners.keys():
        owner, before = owners[path], attributes(owners[path])
        for name, written in state[path].items():
            if name in before or name in assigned:
                object.__setattr__(owner, name, _rebuilt(written, before.get(name)))


def owners_in(model: object) -> dict[str, Any]:
    """The model under "", and by path each object whose attributes count as the model's."""
    return {"": model} | {path: thing for path, thing in walk(model) if has_members(thing)}


def _is_numeric(thing: object) -> bool:
    return isinstance(thing, (np.ndarray, np.generic)) and thing.dtype.kind in _NUMBERS


def _is_python_numbers(thing: object) -> bool:
    """Whether it is a number or a flag, or a collection of only those."""
    inside = dict(entries(thing))
    if not inside:
        return type(thing) in (float, int, bool)
    # A key such as a Value could not be made again from a file.
    return is_plain_data([*inside]) and all(map(_is_python_numbers, inside.values()))


def _written(thing: Any) -> list[Any]:
    """Its kind and its content. A number goes as text, since JSON has no inf."""
    if is_held_value(thing):
        return ["result", repr(thing._data)] if thing.op else ["leaf", None]
    if _is_numeric(thing):
        return ["numbers", [thing.dtype.kind, np.array(thing, float).astype(str).tolist()]]
    if thing is None or isinstance(thing, (int, str)):
        return ["plain", thing]
    if isinstance(thing, Value) or is_number(thing):
        return ["float", repr(float(thing))]
    if isinstance(thing, np.ndarray) and thing.ndim:
        return ["array", [*map(_written, thing)]]
    if isinstance(thing, Mapping):
        return ["dict", [[_written(key), _written(entry)] for key, entry in thing.items()]]
    if isinstance(thing, (list, tuple, deque)):
        return ["tuple" if isinstance(thing, tuple) else "list", [*map(_written, thing)]]
    return ["other", None]


def _rebuilt(written: list[Any], old: Any) -> Any:
    """What `_written` describes. A leaf, or a thing of another kind, stays the model's own."""
    kind, content = written
    match kind:
        case "result":
            return Value(float(content)).detach()
        case "leaf":  # its number is among the parameters
            return old if is_held_value(old) and not old.op else Value(0.0)
        case "numbers":
            return np.array(content[1], float).astype(_NUMBERS[content[0]])[()]
        case "float":
            return float(content)
        case "plain" | "other":
            return content if kind == "plain" else old
    inside = dict(enumerate(old) if isinstance(old, np.ndarray) else entries(old))
    if kind == "dict":
        keys = [_rebuilt(key, None) for key, _ in content]
        made = {k: _rebuilt(x, inside.get(k)) for k, (_, x) in zip(keys, content, strict=True)}
        return _like(old, made) if isinstance(old, dict) else made
    row = [_rebuilt(entry, inside.get(k)) for k, entry in enumerate(content)]
    match kind:
        case "array":
            return np.array(row)
        case "tuple":
            return getattr(old, "_make", tuple)(row)
        case "list":
            return _like(old, row) if isinstance(old, (list, deque)) else row
    raise ValueError(f"{kind!r:.60} is no kind of state")


def _like(old: Any, content: Any) -> Any:
    """A container with the settings of `old`, such as a deque's length or a dict's default."""
    new = copy.copy(old)
    new.clear()
    (new.update if isinstance(new, dict) else new.extend)(content)
    return new
