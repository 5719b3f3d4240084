"""Running a function on one example made of Probes, to get a graph that suits every example.

A guard refuses what one trace could not repeat. The engine reports each look at a Value, and
Python's profile hook reports each call. Only what really runs is judged, and a built-in function
is judged before it has any effect.
"""

import builtins
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import copy_context
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn, TypeVar

import numpy as np

from ...engine import Op, Value, as_float, is_number, newest_first, next_serial
from ...engine.conveniences import Conveniences
from ...engine.fast import Datum, run_pass
from ...engine.operations import identity
from ...engine.reach import PACKAGE, STANDARD, Reach, library_of
from ...engine.vectors import operands_of, take
from ...engine.watching import StandIn, Watcher, watching
from ...nn.nested import as_numbers, flattened, mapped
from ..refusal import RANDOM, Untraceable, refusal
from .rules import Signature, TracedRule, builtin_rule, is_builtin, trace_rule

RowFunction = Callable[[list[Any]], Any]  # from a row of the data to Values, in lists or not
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


class Recording:
    """The graph that `function` makes: from `probes` to `results`, which have this `shape`."""

    def __init__(self, function: RowFunction, row: Sequence[float], reach: Reach) -> None:
        self.start = next_serial()
        self.probes = [*map(Probe, row)]
        self.reach, guard = reach, Guard(reach)
        results = mapped(_checked, guard.call(function, [*self.probes]))
        self.results, self.shape = flattened(results), np.shape(as_numbers(results))
        self.made = [value for value in guard.made if value.serial > self.start]


def rule_for(reach: Reach, signature: Signature) -> TracedRule:
    """An operation's rule. A user's own is traced afresh, under guard."""
    if is_builtin(signature.op):
        return builtin_rule(signature)
    return Guard(reach).call(trace_rule, signature)


def _checked(output: Any) -> Value | float:
    return output if isinstance(output, Value) else as_float(output, "an output")


def _no_rule(*_: Any) -> NoReturn:
    raise refusal("takes a gradient itself")


choice = Op("take", lambda k, *options: take(options, k), _no_rule)
equals = Op("equals", lambda x, y: float(x == y), _no_rule, _no_rule)
equals.builtin = True


class Probe(Datum, StandIn):
    """A number that comes from the data alone, and so would be a float on the plain path.

    Arithmetic on it is recorded, as for any Value. What only a real number could do is refused.
    """

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance(x, float)` asks this, and must send the model the way that a float goes."""
        return float

    def choose(self, entries: Sequence[Any]) -> Any:
        """`take(entries, self)`. From lists of one length, it takes place by place."""
        if not all(isinstance(x, Value) or is_number(x) for x in entries):
            if {*map(type, entries)} not in ({list}, {tuple}) or len({*map(len, entries)}) > 1:
                raise refusal("uses take() on things other than numbers or lists of them")
            return type(entries[0])(map(self.choose, zip(*entries, strict=True)))
        return self._record(choice, operands_of([self, *entries], "take")[0])

    def one_hot(self, count: int) -> tuple[Any, ...]:
        """`count` Probes, of which one is 1."""
        checked = self.choose([*map(float, range(count))])
        return tuple([equals(checked, float(k)) for k in range(count)])

    def lend(self, value: Value) -> None:
        """Let `value`, which was made as `Value(self)`, follow this number."""
        value._data, value.op = self._data, identity
        value.inputs, value.saved = (self,), (self._data,)

    def __hash__(self) -> NoReturn:
        raise refusal("looks up an input in a set or dictionary")

    def __index__(self) -> NoReturn:
        raise refusal("uses an input or target as an int: try take()")

    def __float__(self) -> NoReturn:
        raise refusal("hands an input to a function such as math.sin")

    def _refuse(self, *_: Any) -> NoReturn:
        raise refusal("rounds an input, or prints it")

    __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = __divmod__ = __round__ = _refuse
    __trunc__ = __str__ = is_integer = _refuse

    def __eq__(self, other: Any) -> Any:
        raise refusal("branches on a value")


def index_behind(vector: Sequence[Any]) -> Any:
    """The index that `vector` is the whole one-hot vector of, or None if it is not one."""
    if not vector or getattr(vector[0], "op", None) is not equals:
        return None
    index, *options = (checked := vector[0].inputs[0]).inputs
    in_order = len(vector) == len(options) and all(
        getattr(x, "op", None) is equals and x.inputs[0] is checked and x.inputs[1] == k
        for k, x in enumerate(vector)
    )
    return index if in_order else None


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
