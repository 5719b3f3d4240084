"""Finding all that some code can reach, without running it.

Each name that the code mentions is followed in every object that is found. What cannot be looked
into is listed as `unknown`.
"""

from __future__ import annotations

import builtins
import dis
import functools
import random
import re
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain, repeat
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ...engine import Op, Value
from ...engine.op_texts import OPERATIONS
from ...engine.value import Leaf
from ...introspection import nested_code

PACKAGE = __name__.partition(".")[0]
STANDARD = sys.stdlib_module_names - {"__main__"}
MAX_FUNCTIONS = 500  # past these the walk is lost in some library
ABSENT = object()
ATOMS = {float, int, bool, str, bytes, complex, range, slice, type(None), type(...)}
_INERT = {*ATOMS, Value, Leaf, Decimal, re.Pattern, getattr(builtins, "sentinel", int)}
_CONTAINERS = list, dict, set, deque
_FROZEN_DICT: Any = getattr(builtins, "frozendict", frozenset)  # from Python 3.15
_OPEN_BOOKS = object, tuple, frozenset, _FROZEN_DICT, SimpleNamespace, *_CONTAINERS, *ATOMS
_BY_ANY_NAME = {"getattr", "vars", "__dict__", "attrgetter"}
_NOT_AT_EACH_CALL = {"__init__", "__post_init__", "__repr__", "__str__", "__init_subclass__"}


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> frozenset[str]:
    """Every global and attribute that the code mentions. Inner functions count."""
    return frozenset(name for part in nested_code(code) for name in part.co_names)


@functools.lru_cache(maxsize=4096)
def globals_in(code: CodeType) -> frozenset[str]:
    """Those of its names that are not plainly attributes."""
    lines = chain.from_iterable(map(dis.get_instructions, nested_code(code)))
    named = (line for line in lines if line.opcode in dis.hasname)
    return frozenset(x.argval for x in named if not x.opname.endswith(("_ATTR", "_METHOD")))


def library_of(module: Any) -> str:
    """The top package of a module's name."""
    name = str(module).partition(".")[0]
    return "collections" if name.startswith("namedtuple_") else name  # which wrote its __new__


class Reach:
    """The places behind `roots` that hold state, and the `code` they can run, less libraries'."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self.code: set[CodeType] = set()
        self.has_user_code = False
        self.unknown: list[Any] = []
        self.reached: dict[int, Any] = {}
        self._names: set[str] = set()
        self.containers: list[Any] = []
        self.arrays: list[Any] = []
        self.generators: list[Any] = []
        self.instances: list[dict[str, Any]] = []
        self._shared: list[Any] = []  # modules and classes, of which only what is named counts
        self.attributes: list[tuple[Any, str]] = []  # cells, slots and the like
        self.globals: list[tuple[Any, str]] = []
        waiting = list(roots)
        while waiting and not self.unknown:
            for thing in waiting:
                if type(thing) not in _INERT and id(thing) not in self.reached and not self.unknown:
                    self.reached[id(thing)] = thing
                    waiting += self._visit(thing)
            waiting = [x for x in self._named() if type(x) not in _INERT]
            waiting = [x for x in waiting if id(x) not in self.reached]
        for owner in self._shared:
            names = self._names if isinstance(owner, type) else self._names & vars(owner).keys()
            self.globals += zip(repeat(_Namespace(owner)), (*names, "__call__"))

    def _named(self) -> Iterable[Any]:
        names, everything = self._names, not _BY_ANY_NAME.isdisjoint(self._names)
        for space in self.instances:
            yield from space.values() if everything else map(space.get, names.intersection(space))
        for owner in self._shared:
            space = vars(owner)
            whole = everything and isinstance(owner, type) and not _is_library(owner)
            found = space.keys() - _NOT_AT_EACH_CALL if whole else names.intersection(space)
            yield from map(space.get, found)

    def _visit(self, thing: Any) -> Iterable[Any]:
        """What `thing` leads to, besides the attributes that are named."""
        match thing:
            case Mapping() if type(thing) is _FROZEN_DICT:
                return [*thing.values()]
            case list() | tuple() | set() | frozenset() | deque() | dict():
                if isinstance(thing, _CONTAINERS):
                    self.containers.append(thing)
                entries = thing.values() if isinstance(thing, dict) else thing
                entries = () if _INERT.issuperset(map(type, entries)) else entries
                return entries if type(thing) in _OPEN_BOOKS else [*entries, *self._instance(thing)]
            case FunctionType():
                return self._function(thing)
            case MethodType() | staticmethod() | classmethod() | property():
                return [getattr(thing, x, None) for x in ("__self__", "__func__", "fget", "fset")]
            case BuiltinMethodType() | MethodWrapperType():
                self.has_user_code = True
                return [] if isinstance(thing.__self__, ModuleType) else [thing.__self__]
            case functools.partial():
                return [thing.func, thing.args, thing.keywords]
            case CellType():
                self.attributes.append((thing, "cell_contents"))
                return [attribute(thing, "cell_contents")]
            case ModuleType():
                if library_of(thing.__name__) != PACKAGE:  # whose own caches change no answer
                    self._shared.append(thing)
                return []
            case type():  # the code may make one
                makers = () if _is_library(thing) else ("__new__", "__init__", "__post_init__")
                return [*self._class(thing), *(getattr(thing, name, None) for name in makers)]
            case np.ndarray():
                self.arrays.append(thing)
                return thing.flat if thing.dtype == object else []
            case Value() | np.generic() | np.dtype():
                return []
            case Op() if OPERATIONS.get(thing.name) is thing:
                return []
        if isinstance(thing, random.Random) or type(thing).__module__.startswith("numpy.random"):
            self.generators.append(thing)
            return []
        return [] if thing is ABSENT else self._instance(thing)

    def _function(self, function: FunctionType) -> list[Any]:
        code, space = function.__code__, function.__globals__
        library = library_of(space.get("__name__"))
        found: list[Any] = [*(function.__closure__ or ())]
        if library == "numpy" or library in STANDARD:
            self.has_user_code = True
            return [*found, getattr(function, "__wrapped__", None)]
        if library == PACKAGE:
            self._names |= names_in(code) - _BY_ANY_NAME
            return found
        self._names |= names_in(code)
        self.has_user_code = True
        self.code.update(nested_code(code))
        if len(self.code) > MAX_FUNCTIONS:
            self.unknown.append(function)
        self.instances.append(vars(function))
        self.attributes += zip(repeat(function), ("__code__", "__defaults__", "__kwdefaults__"))
        self.globals += zip(repeat(space), globals_in(code))
        found += map(space.get, globals_in(code))
        return [*found, function.__defaults__, function.__kwdefaults__]

    def _instance(self, thing: Any) -> list[Any]:
        kind = type(thing)
        if hasattr(kind, "__get__") and kind.__module__ in (
            "builtins",
            "collections",
            "_collections",
        ):
            return []  # a slot, or a method of a built-in type
        if not all(map(_is_open, kind.__mro__)):
            self.has_user_code = True
            if (
                not callable(thing)
                or library_of(getattr(thing, "__module__", kind.__module__)) != "numpy"
            ):
                self.unknown.append(thing)
            return []
        slots = [name for base in kind.__mro__ for name in _slots(base)]
        self.attributes += zip(repeat(thing), slots)
        if isinstance(getattr(thing, "__dict__", None), dict):
            self.instances.append(vars(thing))
        return [*self._class(kind), *(attribute(thing, name) for name in slots)]

    def _class(self, kind: type) -> list[Any]:
        found: list[Any] = []
        for base in kind.__mro__:
            if ~id(base) in self.reached:
                continue
            self.reached[~id(base)] = base
            if library_of(base.__module__) == PACKAGE:
                self._names |= _names_in_class(base)
                found.append(vars(base).get("__call__"))  # a notebook may have replaced it
            elif not _is_library(base):
                self.has_user_code = True
                self._shared.append(base)
                special = (name for name in vars(base) if name.startswith("__"))
                methods = (vars(base)[name] for name in special if name not in _NOT_AT_EACH_CALL)
                found += (x for x in methods if isinstance(x, (FunctionType, staticmethod)))
        return found


class _Namespace:
    """A module's or class's own attributes, with the face of a dictionary."""

    def __init__(self, owner: Any) -> None:
        self._owner, self.get = owner, vars(owner).get

    def __setitem__(self, name: str, thing: Any) -> None:
        setattr(self._owner, name, thing)

    def __delitem__(self, name: str) -> None:
        delattr(self._owner, name)


def attribute(owner: Any, name: str) -> Any:
    """An attribute, or ABSENT."""
    try:
        return getattr(owner, name)
    except (AttributeError, ValueError):  # the second is an empty cell
        return ABSENT


def _is_library(kind: type) -> bool:
    library = library_of(kind.__module__)
    return library in (PACKAGE, "numpy") or library in STANDARD


@functools.lru_cache(maxsize=256)
def _is_open(kind: type) -> bool:
    """Whether all its state is in attributes or entries: it is built in, or written in Python."""
    return kind in _OPEN_BOOKS or kind.__flags__ & 0x300 == 0x200 or kind.__module__ == "typing"


@functools.lru_cache(maxsize=256)
def _slots(kind: type) -> Sequence[str]:
    return [name for name, x in vars(kind).items() if type(x) is MemberDescriptorType]


@functools.cache
def _names_in_class(kind: type) -> frozenset[str]:
    """What one of the package's classes may look up in an instance."""
    functions = (getattr(x, "fget", x) for x in vars(kind).values())
    codes = (x.__code__ for x in functions if isinstance(x, FunctionType))
    return frozenset(chain.from_iterable(map(names_in, codes))) - _BY_ANY_NAME
