"""Watching code while it is traced, and refusing what one trace could not repeat.

The engine reports each look at a Value, and Python's profile hook reports each call. Only what
really runs is judged, and a built-in function is judged before it has any effect.
"""

from __future__ import annotations

import builtins
import sys
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn, TypeVar

import numpy as np

from ...engine import Op, Value
from ...engine.conveniences import Conveniences
from ...engine.fast import run_pass
from ...engine.graph import newest_first
from ...engine.reach import PACKAGE, STANDARD, Reach, library_of
from ...engine.watching import Watcher, watching
from ..refusal import RANDOM, Untraceable, refusal

Result = TypeVar("Result")
# In a browser, isinstance(x, Sequence) runs code of Pyodide's, which registers its own types.
_TRUSTED = {PACKAGE, "numpy", "importlib", "_pyodide"}
_PURE_MODULES = {"math", "cmath", "itertools", "numpy", "_abc", "_functools", "_operator"}
_PURE_BUILTINS = {*vars(builtins)} - {
    "breakpoint", "compile", "eval", "exec", "globals", "hash", "id", "input", "open", "print",
}  # fmt: skip
_PURE_OWNERS = (
    list, tuple, dict, set, frozenset, deque, str, bytes, float, int, range, slice,
    np.ndarray, np.generic, np.ufunc,
)  # fmt: skip
_FORBIDDEN = {
    Op.failure.__code__: "meets an error",
    Value.__float__.__code__: "hands a Value to a function such as math.sin",
    vars(Conveniences)["data"].fset.__code__: "assigns to .data",
    run_pass.__code__: "takes a gradient itself",
    newest_first.__code__: "takes a gradient itself",
}


class Guard(Watcher):
    """Judges the code within `reach`. It keeps every Value that is `made`, used or not."""

    def __init__(self, reach: Reach) -> None:
        self.made: list[Value] = []
        self._reach = reach
        self._refusal: Untraceable | None = None
        self._trusted: dict[int, tuple[CodeType, bool]] = {}

    def read(self, value: Any) -> NoReturn:
        """Refuse."""
        self._refuse("reads .data")

    def compare(self, value: Any) -> NoReturn:
        """Refuse."""
        self._refuse("branches on a value")

    def detach(self, value: Any) -> Any:
        """Keep the graph behind `value`, which the next example must compute again."""
        return value

    def call(self, function: Callable[[Any], Result], argument: Any) -> Result:
        """Watch one call. A refusal stands even if the code catches it."""
        listens = self._reach.has_user_code
        if listens and sys.getprofile():  # a profiler has this thread's hook, so use another's
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(1, initializer=sys.setprofile, initargs=(None,)) as thread:
                return thread.submit(copy_context().run, self.call, function, argument).result()
        with watching(self):
            try:
                if listens:
                    sys.setprofile(self._hear)
                return function(argument)
            finally:
                if listens:
                    sys.setprofile(None)
                if self._refusal:
                    raise self._refusal

    def _hear(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "return":
            if isinstance(argument, Value):
                self.made.append(argument)
            elif type(argument) is Untraceable:  # made by `refusal`, for a Probe to raise
                self._refusal = self._refusal or argument
        elif event == "call":
            if id(frame.f_code) not in self._trusted:
                self._admit(frame)
        elif event == "c_call":
            known = self._trusted.get(id(frame.f_code))
            if known and not known[1] and _library_behind(frame) != PACKAGE:
                self._judge(argument)

    def _admit(self, frame: FrameType) -> None:
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        library = library_of(module)
        self._trusted[id(code)] = code, library in _TRUSTED
        if code in _FORBIDDEN:
            self._refuse(_FORBIDDEN[code])
        if "random" in module.split("."):
            self._refuse(RANDOM)
        if not (library in _TRUSTED or library in STANDARD or code in self._reach.code):
            self._refuse(f"calls {module}.{code.co_name}, whose state cannot be seen")

    def _judge(self, function: Any) -> None:
        owner, name = getattr(function, "__self__", None), function.__name__
        if isinstance(owner, _PURE_OWNERS) or name == "__new__":
            return
        if isinstance(owner, type) and issubclass(owner, _PURE_OWNERS):
            return
        if owner is None or isinstance(owner, ModuleType):
            module = function.__module__
        else:
            module = (owner if isinstance(owner, type) else type(owner)).__module__
        if "random" in f"{module}.{name}":
            self._refuse(RANDOM)
        if not (
            name in _PURE_BUILTINS if owner is builtins else library_of(module) in _PURE_MODULES
        ):
            self._refuse(f"uses {function.__qualname__}, whose effects cannot be traced")

    def _refuse(self, what: str) -> NoReturn:
        self._refusal = self._refusal or refusal(what)
        raise self._refusal


def _library_behind(frame: FrameType) -> str:
    """Whose code is running, or has called the standard library's."""
    while (library := library_of(frame.f_globals.get("__name__"))) in STANDARD and frame.f_back:
        frame = frame.f_back
    return library
