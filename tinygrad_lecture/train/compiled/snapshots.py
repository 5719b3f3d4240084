"""Shallow copies of mutable things, to notice a change and undo it."""

from __future__ import annotations

import operator
import pickle
from collections.abc import Callable, Iterable
from types import CellType
from typing import Any


def _same_objects(old: Any, new: Any) -> bool:
    if isinstance(old, dict):
        old, new = [*old, *old.values()], [*new, *new.values()]
    if isinstance(old, set):
        old, new = sorted(old, key=id), sorted(new, key=id)
    return len(old) == len(new) and all(map(operator.is_, old, new))


class Snapshot:
    """What `read` gives now, and how to `write` it back."""

    def __init__(
        self,
        read: Callable[[], Any],
        write: Callable[[Any], object],
        same: Callable[[Any, Any], bool] = _same_objects,
    ) -> None:
        self._read, self._write, self._same, self._old = read, write, same, read()

    def restore(self) -> bool:
        """Undo any change, and tell whether there was one."""
        changed = not self._same(self._old, self._read())
        if changed:
            self._write(self._old)
        return changed


def of_container(container: Any) -> Snapshot:
    """Of a list, deque, set or dictionary."""

    def write(old: Any) -> None:
        container.clear()
        (container.update if hasattr(container, "update") else container.extend)(old)

    return Snapshot(container.copy, write)


def of_array(array: Any) -> Snapshot:
    """Of a NumPy array."""
    return Snapshot(
        array.copy, lambda old: array.__setitem__(..., old), lambda a, b: a.tobytes() == b.tobytes()
    )


def of_cell(cell: CellType) -> Snapshot:
    """Of a variable in a closure."""
    return Snapshot(lambda: [cell.cell_contents], lambda old: setattr(cell, "cell_contents", *old))


def of_globals(space: dict[str, Any], names: Iterable[str]) -> Snapshot:
    """Of some of a module's variables."""
    return Snapshot(lambda: {name: space[name] for name in names if name in space}, space.update)


def of_attributes(thing: Any, slots: Iterable[str]) -> Snapshot:
    """Of an object or a class."""

    def read() -> dict[str, Any]:
        in_slots = {name: getattr(thing, name) for name in slots if hasattr(thing, name)}
        return {**getattr(thing, "__dict__", {}), **in_slots}

    def write(old: dict[str, Any]) -> None:
        for name, now in read().items():
            if name not in old:
                delattr(thing, name)
            elif now is not old[name]:
                setattr(thing, name, old[name])

    return Snapshot(read, write)


def of_generator(source: Any) -> Snapshot:
    """Of a source of random numbers, Python's or NumPy's."""

    def same(old: Any, new: Any) -> bool:  # == cannot compare states that hold arrays
        return pickle.dumps(old) == pickle.dumps(new)

    if hasattr(source, "getstate"):
        return Snapshot(source.getstate, source.setstate, operator.eq)
    if hasattr(source, "get_state"):
        return Snapshot(source.get_state, source.set_state, same)
    bits = source.bit_generator
    return Snapshot(lambda: bits.state, lambda old: setattr(bits, "state", old), same)
