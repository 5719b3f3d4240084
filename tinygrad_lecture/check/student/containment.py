"""Running a student's code in this process, though it may print, wait for input or never end."""

from __future__ import annotations

import contextlib
import dis
import gc
import io
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

import numpy as np

# Counting lines run, not seconds, gives the same verdict on a slow machine.
MAX_STEPS = 20_000
PATIENT_STEPS = 1_000_000
# A browser's stack gives out before Python's usual limit, if an operator calls itself.
_DEPTH_IN_A_BROWSER = 200

_LIBRARIES = ("<frozen", *(sysconfig.get_path(k) for k in ("stdlib", "purelib", "platlib")))
_CHECKER = __package__.rpartition(".")[0]


class Endless(BaseException):
    """Stops code that has run too long. `except Exception` in that code does not catch it."""


MISHAPS = (Exception, Endless, SystemExit)


class StepCounter:
    """Counts the lines run by code that is no library's, or that belongs to `package`."""

    def __init__(self, package: str = "") -> None:
        self.package = package
        self.entered: set[str] = set()  # the functions that the latest run called
        self.known_as: dict[int, str] = {}  # by the id of its code, a better name for a function
        self.total = self._left = 0
        # An engine that keeps one tape for good gets slower with every run, without being stuck.
        self._longest = 0
        self._spins: dict[CodeType, bool | None] = {}  # None for code that is not followed

    def run(self, work: Callable[[], Any], steps: int = MAX_STEPS) -> Any:
        """`work()`, stopped by `Endless` if it takes many more steps than this."""
        allowed = steps + 5 * self._longest
        self.entered, self._left = set(), allowed
        outer = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            return work()
        finally:
            sys.settrace(outer)
            if self._left >= 0:
                self._longest = max(self._longest, allowed - self._left)
                self.total += allowed - self._left

    def attempt(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """`work(*arguments)`, or None if that goes wrong in any way."""
        try:
            return self.run(lambda: work(*arguments), PATIENT_STEPS)
        except MISHAPS:
            return None

    def follows(self, frame: FrameType) -> bool:
        """Whether the frame runs the student's code, and not the checker's or a library's."""
        module = str(frame.f_globals.get("__name__"))
        theirs = module.partition(".")[0] == self.package
        is_library = frame.f_code.co_filename.startswith(_LIBRARIES) and not theirs
        return not (module.startswith(_CHECKER) or is_library)

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        code = frame.f_code
        try:
            spins = self._spins[code]
        except KeyError:
            spins = self._spins[code] = _spins(code) if self.follows(frame) else None
        if spins is None:
            return None
        if spins:
            frame.f_trace_opcodes = True
        self.entered.add(self.known_as.get(id(code), code.co_name))
        return self._on_step

    def _on_step(self, frame: FrameType, event: str, arg: Any) -> Any:
        self._left -= 1
        if self._left < 0:
            raise Endless
        return self._on_step


@contextlib.contextmanager
def unattended() -> Iterator[None]:
    """Make `input()` and endless recursion raise errors, rather than hang or end Python."""
    keyboard, sys.stdin, depth = sys.stdin, io.StringIO(), sys.getrecursionlimit()
    try:
        if sys.platform == "emscripten":
            sys.setrecursionlimit(min(depth, _DEPTH_IN_A_BROWSER))
        yield
    finally:
        sys.stdin = keyboard
        sys.setrecursionlimit(depth)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Run code unattended, and drop what it prints or warns."""
    with (
        unattended(),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        yield


def take_apart(objects: list[Any]) -> None:
    """Empty the list, freeing one object at a time.

    Python frees a chain by recursion, which in a browser overflows the stack and ends Python.
    """
    objects.append(object())
    alone = sys.getrefcount(objects[-1])  # the count of what only this list holds
    while objects:
        doomed = sys.getrefcount(objects[-1]) <= alone
        objects[-1:] = gc.get_referents(objects[-1]) if doomed else ()


def describe(error: BaseException) -> str:
    """An exception in one line."""
    if isinstance(error, Endless):
        return "never finishes"
    if isinstance(error, RecursionError):  # whose message depends on how deep the caller was
        return "raises RecursionError"
    return f"raises {type(error).__name__}: {' '.join(str(error).split()):.160}".removesuffix(": ")


def _spins(code: CodeType) -> bool:
    """Whether it has a loop such as `while True: pass`, which never starts a new line."""
    return any(i.opcode in dis.hasjrel and i.argval == i.offset for i in dis.get_instructions(code))
