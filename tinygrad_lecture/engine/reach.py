"""What an object holds, and all that some code can reach, found without running anything."""

import builtins
import functools
import math
import random
import re
import site
import sys
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, compress, repeat
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ..introspection import globals_in, names_in, nested_code
from .op import OPERATIONS, Op
from .value import Value

Keyed = Iterable[tuple[Any, Any]]  # things, each after its name, index or key
PACKAGE = __name__.partition(".")[0]
STANDARD = sys.stdlib_module_names - {"__main__"}
ABSENT = object()
ATOMS = {float, int, bool, str, bytes, complex, range, slice, type(None), type(...)}
_ROWS, _DEEPEST_DATA = {list, tuple}, 6
_DATA = ATOMS | _ROWS
_INERT = {*ATOMS, Decimal, re.Pattern, getattr(builtins, "sentinel", int)}
_MUTABLE = list, dict, set, deque
_COLLECTIONS = *_MUTABLE, tuple, frozenset, getattr(builtins, "frozendict", dict)  # Python 3.15
_BY_ANY_NAME = {"getattr", "vars", "__dict__", "attrgetter"}
_MAKERS = "__new__", "__init__", "__post_init__"
_NOT_AT_EACH_CALL = {"__init__", "__post_init__", "__repr__", "__str__", "__init_subclass__"}


def walk(
    start: Keyed, inside: Callable[[Any], Keyed], seen: dict[int, Any]
) -> Iterator[tuple[str, Any]]:
    """The things at the `start`, each followed by all that is `inside` it, with their paths.

    A Value comes once for each path. Any other thing comes once, and is then kept in `seen`.
    """
    stack = [("", iter(start))]
    while stack:
        prefix, rest = stack[-1]
        for key, thing in rest:
            if isinstance(thing, Value):
                yield f"{prefix}{key}", thing
            elif type(thing) not in _INERT and id(thing) not in seen:
                seen[id(thing)] = thing
                yield f"{prefix}{key}", thing
                stack.append((f"{prefix}{key}.", iter(inside(thing))))
                break
        else:
            stack.pop()


def entries(thing: object) -> Keyed:
    """The keys and entries of a list, a dict or another collection. Other things have none."""
    if isinstance(thing, Mapping):
        return thing.items()
    if isinstance(thing, (list, tuple, deque)):
        return enumerate(thing)
    if isinstance(thing, (set, frozenset)):  # its Values come in the order they were made
        return enumerate(sorted(thing, key=lambda x: x.serial if isinstance(x, Value) else -1))
    if isinstance(thing, np.ndarray) and thing.dtype == object:
        return ((".".join(map(str, index)), entry) for index, entry in np.ndenumerate(thing))
    return ()


def is_plain_data(thing: Any) -> bool:
    """Whether it is only numbers or text in lists and tuples. It is quick even for a data set."""
    level = [thing]
    for _ in range(_DEEPEST_DATA):
        kinds = [*map(type, level)]
        if not _DATA.issuperset(kinds):
            return False
        level = [*chain.from_iterable(compress(level, map(_ROWS.__contains__, kinds)))]
    return not level


def attributes(thing: object) -> dict[str, Any]:
    """What an object holds: in the user's own classes, in its slots and in itself."""
    found: dict[str, Any] = {}
    for kind in reversed(type(thing).__mro__):
        if is_users(kind.__module__):
            found |= {name: x for name, x in vars(kind).items() if not name.startswith("__")}
        found |= {name: getattr(thing, name, None) for name in _slots(kind)}
    return found | getattr(thing, "__dict__", {})


def library_of(module: object) -> str:
    """The top package of a module's name."""
    name = str(module).partition(".")[0]
    return "collections" if name.startswith("namedtuple_") else name  # which wrote its __new__


@functools.lru_cache(maxsize=1024)
def is_users(module: str | None) -> bool:
    """Whether a module is the user's own. An installed one is, if it imports this package."""
    if _is_known(module):
        return False
    space = getattr(sys.modules.get(str(module)), "__dict__", {})
    folders = *site.getsitepackages(), site.getusersitepackages()
    if not str(space.get("__file__")).startswith(tuple(filter(None, folders))):
        return True
    named = (x for x in [*space.values()] if isinstance(x, (ModuleType, type, FunctionType, Op)))
    homes = (x.__name__ if isinstance(x, ModuleType) else x.__module__ for x in named)
    return PACKAGE in map(library_of, homes)


class Reach:
    """The places behind `roots` that hold state, and the user's `code` that they can run.

    An attribute is followed only if that code mentions its name, so data that a model merely keeps
    costs nothing. What cannot be looked into, such as a file or a pandas frame, is `unknown`.
    """

    def __init__(self, roots: Iterable[Any]) -> None:
        self.code: set[CodeType] = set()
        self.has_user_code = False
        self.reached: dict[int, Any] = {}
        self.known_as: dict[int, str] = {}  # the name of a global, or of an outer variable
        self.unknown: list[Any] = []
        self.values: list[Value] = []
        self.containers: list[Any] = []
        self.arrays: list[Any] = []
        self.generators: list[Any] = []
        self.slots: list[tuple[Any, str]] = []  # cells too, and a function's defaults
        self.variables: list[tuple[Any, str]] = []  # those named parts, and globals
        self._names: set[str] = set()
        self._classes: set[type] = set()
        self._instances: list[dict[str, Any]] = []
        self._shared: list[Any] = []  # modules, classes and libraries' objects: named parts count
        count = -1
        while count < len(self.reached):
            count = len(self.reached)
            found = walk(enumerate(roots), lambda x: enumerate(self._visit(x)), self.reached)
            self.values += [x for _, x in found if isinstance(x, Value)]
            roots = [*self._named()]  # new code may mention more of the objects already found
        self.containers += self._instances
        for owner in self._shared:
            if _is_library(owner):
                continue  # a library's variables, such as sys.stdout, are not the user's state
            names = self._names if isinstance(owner, type) else self._names & vars(owner).keys()
            self.variables += zip(repeat(owner), (*names, "__call__"))

    def _named(self) -> Iterable[Any]:
        names, everything = self._names, not _BY_ANY_NAME.isdisjoint(self._names)
        for space in self._instances:
            yield from space.values() if everything else map(space.get, names.intersection(space))
        for owner in self._shared:
            space = vars(owner)
            whole = everything and isinstance(owner, type)
            found = space.keys() - _NOT_AT_EACH_CALL if whole else names.intersection(space)
            if _is_library(owner):  # whose tables, such as sys.modules, lead to everything
                found = {name for name in found if not isinstance(space[name], _MUTABLE)}
            yield from map(space.get, found)

    def _visit(self, thing: object) -> Iterable[Any]:
        """What `thing` leads to, besides the attributes that are named."""
        if isinstance(thing, _COLLECTIONS):
            return self._collection(thing)
        match thing:
            case FunctionType():
                return self._function(thing)
            case types.MethodType() | staticmethod() | classmethod() | property():
                return [getattr(thing, x, None) for x in ("__self__", "__func__", "fget", "fset")]
            case types.BuiltinMethodType() | types.MethodWrapperType():
                self.has_user_code = True
                return [] if isinstance(thing.__self__, ModuleType) else [thing.__self__]
            case functools.partial():
                return [thing.func, thing.args, thing.keywords]
            case types.CellType():
                self.slots.append((thing, "cell_contents"))
                return [slot(thing, "cell_contents")]
            case ModuleType():
                if library_of(thing.__name__) != PACKAGE:  # whose own caches change no answer
                    self._shared.append(thing)
            case type():  # the code may make one
                makers = _MAKERS if is_users(thing.__module__) else ()
                return [*self._class(thing), *(getattr(thing, name, None) for name in makers)]
            case np.ndarray():
                self.arrays.append(thing)
                return [entry for _, entry in entries(thing)]
            case np.generic() | np.dtype() | Reach():  # a checker may hold a Reach of its own
                pass
            case Op() if OPERATIONS.get(thing.name) is thing:
                pass
            case random.Random():
                self.generators.append(thing)
            case _ if "numpy.random" in type(thing).__module__:
                if hasattr(thing, "random") or hasattr(thing, "random_raw"):  # a seed has neither
                    self.generators.append(getattr(thing, "bit_generator", thing))
            case _ if thing is not ABSENT:
                return self._instance(thing)
        return []

    def _collection(self, thing: Any) -> Iterable[Any]:
        if isinstance(thing, _MUTABLE):
            self.containers.append(thing)
        held = thing.values() if isinstance(thing, Mapping) else thing
        kinds = set(map(type, held))
        # Most long lists are all numbers or all weights, and need no visit to each entry.
        if kinds <= _INERT:
            held = ()
        elif all(issubclass(kind, Value) for kind in kinds):
            self.values += held
            held = ()
        return held if type(thing) in _COLLECTIONS else [*held, *self._instance(thing)]

    def _function(self, function: FunctionType) -> list[Any]:
        code, space, cells = function.__code__, function.__globals__, function.__closure__ or ()
        if library_of(space.get("__name__")) == PACKAGE:
            self._names |= names_in(function) - _BY_ANY_NAME
            return [*cells]
        self.has_user_code = True
        if not (is_users(space.get("__name__")) or _stands_alone(function)):
            return [*cells, getattr(function, "__wrapped__", None)]  # it may wrap the user's code
        self._names |= names_in(function)
        self.code.update(nested_code(code))
        self._instances.append(vars(function))
        self.slots += zip(repeat(function), ("__code__", "__defaults__", "__kwdefaults__"))
        self.variables += zip(repeat(_Globals(space)), globals_in(code))
        outer = {name: space.get(name) for name in globals_in(code)}
        outer |= zip(code.co_freevars, map(slot, cells, repeat("cell_contents")), strict=True)
        self.known_as |= zip(map(id, outer.values()), outer, strict=True)
        return [*cells, *outer.values(), function.__defaults__, function.__kwdefaults__]

    def _instance(self, thing: object) -> list[Any]:
        kind: type = type(thing)
        if hasattr(kind, "__get__") and kind.__module__.lstrip("_") in ("builtins", "collections"):
            return []  # a slot, or a method of a built-in type
        if not _is_open(kind):
            self.has_user_code = True
            home = getattr(thing, "__module__", kind.__module__) if callable(thing) else None
            if library_of(home) != "numpy":  # whose functions are objects of several kinds
                self.unknown.append(thing)
            return []
        slots = [name for base in kind.__mro__ for name in _slots(base)]
        slots = [name for name in slots if not isinstance(getattr(kind, name, None), property)]
        self.slots += zip(repeat(thing), slots)
        if isinstance(getattr(thing, "__dict__", None), dict):
            home = kind.__module__
            if is_users(home) or library_of(home) in (PACKAGE, "types"):
                self._instances.append(vars(thing))
            else:  # to put back only a part of what a library's own code did might break it
                self._shared.append(thing)
        return [*self._class(kind), *(slot(thing, name) for name in slots)]

    def _class(self, kind: type) -> list[Any]:
        found: list[Any] = []
        for base in set(kind.__mro__) - self._classes:
            self._classes.add(base)
            if library_of(base.__module__) == PACKAGE:
                self._names |= _names_in_class(base)
                found.append(vars(base).get("__call__"))  # a notebook may have replaced it
            elif is_users(base.__module__):
                self.has_user_code = True
                self._shared.append(base)
                special = (name for name in vars(base) if name.startswith("__"))
                methods = (vars(base)[name] for name in special if name not in _NOT_AT_EACH_CALL)
                found += (x for x in methods if isinstance(x, (FunctionType, staticmethod)))
        return found


class _Globals:
    """A function's globals as attributes. In a notebook they may belong to no module."""

    def __init__(self, space: dict[str, Any]) -> None:
        self.__dict__ = space


def slot(owner: object, name: str) -> Any:
    """What is in a slot or a cell, or ABSENT."""
    try:
        return getattr(owner, name)
    except (AttributeError, ValueError):  # the second is an empty cell
        return ABSENT


def _stands_alone(function: FunctionType) -> bool:
    """Whether it is from an installed library, and uses nothing else of that library."""
    space = function.__globals__
    used = (space[name] for name in globals_in(function.__code__) & space.keys())
    return not _is_known(space.get("__name__")) and all(x is math or x is np for x in used)


def _is_library(owner: object) -> bool:
    return isinstance(owner, ModuleType) and not is_users(owner.__name__)


def _is_known(module: str | None) -> bool:
    library = library_of(module)
    return library in (PACKAGE, "numpy") or library in STANDARD


@functools.lru_cache(maxsize=256)
def _is_open(kind: type) -> bool:
    """Whether all its state is in attributes or entries: it is built in, or written in Python."""
    if hasattr(kind, "__getitem__") and not (
        _is_known(kind.__module__) or is_users(kind.__module__)
    ):
        return False  # such as a pandas frame, whose entries only its own code can find
    plain = object, types.SimpleNamespace, *_COLLECTIONS, *ATOMS
    return all(
        base in plain or base.__flags__ & 0x300 == 0x200 or base.__module__ == "typing"
        for base in kind.__mro__
    )


@functools.lru_cache(maxsize=256)
def _slots(kind: type) -> list[str]:
    members = (name for name, x in vars(kind).items() if type(x) is types.MemberDescriptorType)
    return [name for name in members if name != "__dict__"]


@functools.cache
def _names_in_class(kind: type) -> frozenset[str]:
    """What one of the package's classes may look up in an instance."""
    functions = (getattr(x, "fget", x) for x in vars(kind).values())
    return frozenset(chain.from_iterable(map(names_in, functions))) - _BY_ANY_NAME
