"""Running one expression on a student's class, which may crash, print or never finish."""

from __future__ import annotations

import contextlib
import io
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from ..engine import Value
from ..engine.backward import gradients
from .expressions import METHODS, OPERATORS, Expression

# Counting steps, not seconds, gives the same verdict on a slow machine.
MAX_STEPS = 100_000
PATIENT_STEPS = 3_000_000
TOLERANCE = 2e-5  # lets float32 through, and the 1e-8 that people add to a denominator

_DUNDERS = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "power": "pow"}
METHOD_NAMES = {name: (f"__{short}__", f"__r{short}__") for name, short in _DUNDERS.items()} | {
    "negate": ("__neg__",),
    "abs": ("__abs__",),
    **{name: (name,) for name in METHODS},
}
_OPERATION_OF = {method: name for name, methods in METHOD_NAMES.items() for method in methods}
_LIBRARIES = ("<frozen", *(sysconfig.get_path(k) for k in ("stdlib", "purelib", "platlib")))


class Endless(BaseException):
    """Stops code that has run too long. `except Exception` in that code does not catch it."""


@dataclass(frozen=True)
class Mismatch:
    """What went wrong in a trial: an `error`, or a number that `gave` differs from `should`."""

    stage: str  # "forward" or "backward"
    error: BaseException | None = None
    where: str = ""  # such as "a.grad"
    gave: float = 0.0
    should: float = 0.0


class Bench:
    """Runs expressions on `cls` and compares them with this package's engine."""

    def __init__(self, cls: type) -> None:
        self.cls, self.package = cls, cls.__module__.partition(".")[0]
        self.used: set[str] = set()  # the operations whose methods the latest trial entered
        self.aliased = False  # whether an operation in it gave back one of its operands
        self.trials = self.total_steps = self._steps = 0
        # An engine that keeps one tape for good gets slower with every trial, without being stuck.
        self._longest = 0

    def run(self, expression: Expression, max_steps: int = MAX_STEPS) -> Mismatch | None:
        """The first thing that the class gets wrong on `expression`, if any."""
        self.trials += 1
        stage = "forward"
        try:
            with self._watched(max_steps):
                variables = [self.cls(x) for x in expression.point]
                nodes = expression.run(variables, _apply)
                result, self.aliased = nodes[-1], len(set(map(id, nodes))) < len(nodes)
                if result is None:
                    raise NotImplementedError("the operation returns None")
                value = _number(result.data)
                stage = "backward"
                result.backward()
                slopes = [self._gradient(variable.grad) for variable in variables]
        except (Exception, Endless, SystemExit) as error:
            return Mismatch(stage, error)
        return _compare(expression, value, slopes)

    def _gradient(self, grad: Any) -> float:
        if isinstance(grad, self.cls):  # an engine that can differentiate twice
            return _number(grad.data)  # type: ignore[attr-defined]
        return 0.0 if grad is None else _number(grad)

    @contextlib.contextmanager
    def _watched(self, max_steps: int) -> Iterator[None]:
        allowed = max_steps + 5 * self._longest
        self.used, self._steps = set(), allowed
        outer = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(outer)
            if self._steps >= 0:
                self._longest = max(self._longest, allowed - self._steps)
                self.total_steps += allowed - self._steps

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        """Follow the student's code, but not the checker's or a library's."""
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        theirs = module.partition(".")[0] == self.package
        if module.startswith(__package__) or (
            code.co_filename.startswith(_LIBRARIES) and not theirs
        ):
            return None
        frame.f_trace_opcodes = True  # a loop written on one line may start no new line
        if code.co_name in _OPERATION_OF:
            self.used.add(_OPERATION_OF[code.co_name])
        return self._on_step

    def _on_step(self, frame: FrameType, event: str, arg: Any) -> Any:
        self._steps -= 1
        if self._steps < 0:
            raise Endless
        return self._on_step


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drop what is printed or warned, and leave nothing for `input()` to wait on."""
    keyboard, sys.stdin = sys.stdin, io.StringIO()
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
        ):
            yield
    finally:
        sys.stdin = keyboard


def _apply(name: str, *operands: Any) -> Any:
    if name not in OPERATORS:
        return getattr(operands[0], name)()
    # A whole constant goes in as an int, the way it is typed.
    typed = [int(x) if type(x) is float and x.is_integer() else x for x in operands]
    return OPERATORS[name][1](*typed)


def _number(x: Any) -> float:
    number = x.item() if hasattr(x, "item") else x
    if not hasattr(number, "__float__") or hasattr(number, "backward"):
        raise TypeError(f"expected a real number, not {type(number).__name__}")
    return float(number)


def _compare(expression: Expression, value: float, slopes: list[float]) -> Mismatch | None:
    variables = [Value(x) for x in expression.point]
    root = expression(*variables)
    grads, names = gradients(root), expression.names
    if not abs(value - root.data) <= TOLERANCE * max(1.0, *(abs(node.data) for node in grads)):
        return Mismatch("forward", None, f"{names[-1]}.data", value, root.data)
    allowed = TOLERANCE * max(map(abs, grads.values()))
    for name, variable, slope in zip(names, variables, slopes, strict=False):
        if not abs(slope - grads.get(variable, 0.0)) <= allowed:
            return Mismatch("backward", None, f"{name}.grad", slope, grads.get(variable, 0.0))
    return None
