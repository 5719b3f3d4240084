"""The state that a model and its loss can reach: generators, counters, lists and globals.

A trace runs them once, so it is only true to code that leaves all of this alone.
"""

from __future__ import annotations

import builtins
import functools
import operator
import os
import pickle
import random
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ...engine import Op, Value
from .refusal import Untraceable
from .rules import is_builtin
from .tracer import names_in

RANDOM = "draws random numbers"
STATEFUL = "changes something outside itself"
_PACKAGE = __name__.partition(".")[0]
_TRUSTED = {*sys.stdlib_module_names, "numpy", "pandas", "scipy"}
_TRUSTED_HERE = (f"{_PACKAGE}.engine", f"{_PACKAGE}.nn")
_INERT = (float, int, bool, str, type(None), Value)
# What Python and the package's own modules look up, though a user's code may not name it.
_ALWAYS_USED = (
    "__call__", "__getattr__", "__getitem__", "__iter__", "layers", "neurons", "activation",
    "forward", "partials", "all_slopes",
)  # fmt: skip


@contextmanager
def undisturbed(*roots: Any) -> Iterator[bool]:
    """Refuse the job if this block changes anything that `roots` reach, and undo that change.

    It gives True if they reach any code other than this package's own.
    """
    state = _State(roots)
    try:
        yield state.has_user_code
    finally:
        changes = [what for what, undo in state.undoers if undo()]
        if changes:
            raise Untraceable(f"the model or the loss {RANDOM if RANDOM in changes else STATEFUL}")


class _State:
    """Follows the names that the code mentions, and takes a shallow copy of all it finds."""

    def __init__(self, roots: tuple[Any, ...]) -> None:
        self.has_user_code = False
        self.undoers: list[tuple[str, Callable[[], bool]]] = []  # each tells if it had work to do
        self._names = set(_ALWAYS_USED)
        self._namespaces: list[Any] = []
        seen: dict[int, Any] = {}
        waiting = list(roots)
        while waiting:
            for thing in waiting:
                if type(thing) not in _INERT and id(thing) not in seen:
                    seen[id(thing)] = thing
                    waiting += self._visit(thing)
            named = (
                space[name] for space in self._namespaces for name in self._names & space.keys()
            )
            waiting = [x for x in named if type(x) not in _INERT and id(x) not in seen]
        if self.has_user_code:
            self._keep_generator(random)
            self._keep_generator(np.random)
        else:
            self.undoers.clear()

    def _visit(self, thing: Any) -> list[Any]:
        """Note how to restore `thing`, and list what it leads to."""
        if isinstance(thing, FunctionType):
            return self._visit_function(thing)
        if isinstance(thing, Op) and is_builtin(thing):
            return []
        if isinstance(thing, (list, deque, set, dict)):
            self._keep_entries(thing)
            return list(thing.values() if isinstance(thing, dict) else thing)
        if isinstance(thing, tuple):
            return list(thing)
        if isinstance(thing, type) and _is_trusted(thing):
            _refuse_if_impure(thing)
            return []
        if not _is_ours(type(thing)):
            self.has_user_code = True
            _refuse_if_impure(thing)
        if isinstance(thing, (MethodType, BuiltinMethodType, staticmethod, classmethod, property)):
            return [getattr(thing, name, None) for name in ("__self__", "__func__", "fget")]
        if isinstance(thing, functools.partial):
            return [thing.func, thing.args, thing.keywords]
        if isinstance(thing, CellType):
            return self._visit_cell(thing)
        if isinstance(thing, np.ndarray):
            return self._visit_array(thing)
        if isinstance(thing, (random.Random, np.random.Generator, np.random.RandomState)):
            self._keep_generator(thing)
            return []
        return self._visit_object(thing)

    def _visit_function(self, function: FunctionType) -> list[Any]:
        if _is_trusted(function):
            self.has_user_code |= not _is_ours(function)
            return []
        self.has_user_code = True
        names, space = set(names_in(function.__code__)), function.__globals__
        self._names |= names
        self._keep_names(space, names)
        found = [space.get(name, vars(builtins).get(name)) for name in names]
        return [*found, function.__closure__, function.__defaults__, function.__kwdefaults__]

    def _visit_object(self, thing: Any) -> list[Any]:
        slots = getattr(type(thing), "__slots__", ()) if not _is_trusted(type(thing)) else ()
        if hasattr(thing, "__dict__"):
            self._namespaces.append(vars(thing))
        if isinstance(thing, ModuleType):
            return []
        if not _is_ours(type(thing)):
            self._keep_attributes(thing, slots)
        classes = thing.__mro__ if isinstance(thing, type) else [type(thing)]
        return [*classes, *(getattr(thing, name, None) for name in slots)]

    def _visit_cell(self, cell: CellType) -> list[Any]:
        if cell == CellType():  # empty
            return []
        self._keep(lambda: [cell.cell_contents], lambda old: setattr(cell, "cell_contents", *old))
        return [cell.cell_contents]

    def _visit_array(self, array: Any) -> list[Any]:
        self._keep(array.copy, lambda old: np.copyto(array, old), _same_bytes)
        return list(array.flat) if array.dtype == object else []

    def _keep(
        self,
        read: Callable[[], Any],
        write: Callable[[Any], Any],
        same: Any = None,
        what: str = STATEFUL,
    ) -> None:
        old = read()

        def undo() -> bool:
            changed = not (same or _same_objects)(old, read())
            if changed:
                write(old)
            return changed

        self.undoers.append((what, undo))

    def _keep_entries(self, container: Any) -> None:
        def write(old: Any) -> None:
            container.clear()
            (container.update if hasattr(container, "update") else container.extend)(old)

        self._keep(container.copy, write)

    def _keep_names(self, space: dict[str, Any], names: set[str]) -> None:
        self._keep(lambda: {name: space[name] for name in names if name in space}, space.update)

    def _keep_attributes(self, thing: Any, slots: Any) -> None:
        def read() -> dict[str, Any]:
            in_slots = {name: getattr(thing, name) for name in slots if hasattr(thing, name)}
            return {**getattr(thing, "__dict__", {}), **in_slots}

        def write(old: dict[str, Any]) -> None:
            for name, now in read().items():
                if name not in old:
                    delattr(thing, name)
                elif now is not old[name]:
                    setattr(thing, name, old[name])

        self._keep(read, write)

    def _keep_generator(self, source: Any) -> None:
        if hasattr(source, "getstate"):
            self._keep(source.getstate, source.setstate, operator.eq, RANDOM)
        elif hasattr(source, "get_state"):
            self._keep(source.get_state, source.set_state, _same_pickle, RANDOM)
        else:
            bits = source.bit_generator
            self._keep(
                lambda: bits.state, lambda s: setattr(bits, "state", s), _same_pickle, RANDOM
            )


def _is_ours(thing: Any) -> bool:
    return str(thing.__module__).startswith(_TRUSTED_HERE)


def _is_trusted(thing: Any) -> bool:
    return _is_ours(thing) or str(thing.__module__).partition(".")[0] in _TRUSTED


def _refuse_if_impure(thing: Any) -> None:
    """What these do cannot be undone, so code that mentions one is not even tried."""
    makers = random.Random, random.SystemRandom, os.urandom, np.random.default_rng
    if isinstance(thing, random.SystemRandom) or any(thing is maker for maker in makers):
        raise Untraceable(f"the model or the loss {RANDOM}")
    if isinstance(thing, Iterator) or any(thing is x for x in (print, time.time, time.sleep)):
        raise Untraceable("the model or the loss prints, uses the clock or reads an iterator")


def _same_objects(old: Any, new: Any) -> bool:
    if isinstance(old, dict):
        old, new = [*old, *old.values()], [*new, *new.values()]
    if isinstance(old, set):
        old, new = sorted(old, key=id), sorted(new, key=id)
    return len(old) == len(new) and all(map(operator.is_, old, new))


def _same_bytes(old: Any, new: Any) -> bool:
    return bool(old.tobytes() == new.tobytes())


def _same_pickle(old: Any, new: Any) -> bool:
    return pickle.dumps(old) == pickle.dumps(new)
