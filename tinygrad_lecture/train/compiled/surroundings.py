"""The state that a model and its loss can reach: generators, counters, lists and globals.

A trace runs them only a few times, so it is only true to code that leaves all of this alone.
"""

from __future__ import annotations

import builtins
import functools
import os
import random
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ...engine import Op, Value
from . import snapshots
from .refusal import Untraceable
from .rules import is_builtin
from .tracer import names_in

_RANDOM = "the model or the loss draws random numbers"
_OURS = tuple(f"{__name__.partition('.')[0]}.{part}" for part in ("engine", "nn"))
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "pandas", "scipy"}
_INERT = {float, int, bool, str, type(None), Value}
# What Python and this package look up, though a user's code may not name it.
_ALWAYS_USED = (
    "__call__", "__getattr__", "__getitem__", "__iter__", "layers", "neurons", "activation",
    "forward", "partials", "all_slopes",
)  # fmt: skip


@contextmanager
def undisturbed(*roots: Any) -> Iterator[bool]:
    """Refuse the job if this block changes anything that `roots` reach, and undo that change.

    It gives True if they reach any code other than this package's own.
    """
    reach = _Reach(roots)
    if not reach.has_user_code:
        yield False
        return
    generators = [snapshots.of_generator(x) for x in (random, np.random, *reach.generators)]
    try:
        yield True
    finally:
        drew = [snapshot.restore() for snapshot in generators]
        changed = [snapshot.restore() for snapshot in reach.state]
        if any(drew):
            raise Untraceable(_RANDOM)
        if any(changed):
            raise Untraceable("the model or the loss changes a variable each time it runs")


class _Reach:
    """Follows the names that the code mentions, taking a snapshot of all it finds."""

    def __init__(self, roots: tuple[Any, ...]) -> None:
        self.has_user_code = False
        self.state: list[snapshots.Snapshot] = []
        self.generators: list[Any] = []
        self._names = set(_ALWAYS_USED)
        self._namespaces: list[Any] = []
        seen: dict[int, Any] = {}
        waiting = list(roots)
        while waiting:
            for thing in waiting:
                if type(thing) not in _INERT and id(thing) not in seen:
                    seen[id(thing)] = thing
                    waiting += self._visit(thing)
            named = (names[x] for names in self._namespaces for x in self._names & names.keys())
            waiting = [x for x in named if type(x) not in _INERT and id(x) not in seen]

    def _visit(self, thing: Any) -> list[Any]:
        """Take a snapshot of `thing`, and list what it leads to."""
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if _is_ours(type(thing)):
            if not (isinstance(thing, Op) and is_builtin(thing)):
                self._namespaces.append(getattr(thing, "__dict__", {}))
            return []
        _refuse_if_impure(thing)
        self.has_user_code |= type(thing) is not list
        return [*self._contents(thing), *self._attributes(thing)]

    def _function(self, function: FunctionType) -> list[Any]:
        self.has_user_code |= not _is_ours(function)
        if _is_library(function):
            return []
        (names, mentioned), space = names_in(function.__code__), function.__globals__
        self._names |= mentioned
        self.state.append(snapshots.of_globals(space, names))
        found = [space.get(name, vars(builtins).get(name)) for name in names]
        return [*found, function.__closure__, function.__defaults__, function.__kwdefaults__]

    def _contents(self, thing: Any) -> list[Any]:
        match thing:
            case tuple():
                return list(thing)
            case list() | deque() | set() | dict():
                self.state.append(snapshots.of_container(thing))
                return list(thing.values() if isinstance(thing, dict) else thing)
            case np.ndarray():
                self.state.append(snapshots.of_array(thing))
                return list(thing.flat) if thing.dtype == object else []
            case CellType() if thing != CellType():  # not an empty one
                self.state.append(snapshots.of_cell(thing))
                return [thing.cell_contents]
            case MethodType() | BuiltinMethodType() | staticmethod() | classmethod() | property():
                return [getattr(thing, name, None) for name in ("__self__", "__func__", "fget")]
            case functools.partial():
                return [thing.func, thing.args, thing.keywords]
            case random.Random() | np.random.Generator() | np.random.RandomState():
                self.generators.append(thing)
        return []

    def _attributes(self, thing: Any) -> list[Any]:
        kind = thing if isinstance(thing, type) else type(thing)
        if _is_library(kind) and not isinstance(thing, (ModuleType, SimpleNamespace)):
            return []
        self._namespaces.append(getattr(thing, "__dict__", {}))
        if isinstance(thing, ModuleType):
            return []
        slots = [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())]
        self.state.append(snapshots.of_attributes(thing, slots))
        return [*kind.__mro__, *(getattr(thing, name, None) for name in slots)]


def _is_ours(thing: Any) -> bool:
    return str(thing.__module__).startswith(_OURS)


def _is_library(thing: Any) -> bool:
    return _is_ours(thing) or str(thing.__module__).partition(".")[0] in _LIBRARIES


def _refuse_if_impure(thing: Any) -> None:
    """What these do cannot be undone, so code that mentions one is not even tried."""
    if type(thing) is list:  # spares the package's own networks from loading np.random
        return
    makers = random.Random, random.SystemRandom, np.random.default_rng, np.random.RandomState
    if type(thing) is random.SystemRandom or any(thing is x for x in (*makers, os.urandom)):
        raise Untraceable(_RANDOM)
    if isinstance(thing, Iterator) or any(thing is x for x in (print, time.time, time.sleep)):
        raise Untraceable("the model or the loss prints, uses the clock or reads an iterator")
