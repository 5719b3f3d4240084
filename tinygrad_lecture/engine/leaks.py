"""Noticing gradient that leaks out of the graph through `.data`.

Reading `.data` is often harmless: to print, to branch, or to subtract the top score before a
softmax. So the code runs again with each reading nudged, and the graph's own numbers left alone.
If the result follows the nudge, it has a slope that the graph knows nothing of.
"""

import copy
import linecache
import math
import os
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from .floats import as_float, is_list
from .graph import Node
from .op import DOMAIN_ERRORS
from .value import Value
from .watching import NOBODY, Watcher, current_watcher, watching

Place = tuple[str, int, int]  # a file, a line and an instruction
Nudge = Callable[[float], float]
# In proportion, which suits a small probability; and by a fixed amount, which suits sin(x).
NUDGES: list[Nudge] = [lambda x: 1e-6 * x, lambda x: -1e-6 * x, lambda x: 1e-6]
MAX_CALLS = 12  # in the wait for a line that runs only now and then
_NOT_THE_USERS = f"{Path(__file__).parents[1]}{os.sep}", copy.__file__


class LeakError(TypeError):
    """Part of a gradient would be lost through `.data`."""


class Readings(Watcher):
    """Notes where `.data` is read. Any watcher already in charge stays so."""

    def __init__(self) -> None:
        self.outer = current_watcher()
        self.places: dict[Place, None] = {}

    def read(self, value: Node) -> float:
        self.places[_place()] = None
        return self.outer.read(value)

    def compare(self, value: Node) -> float:
        return self.outer.compare(value)

    def detach(self, value: Node) -> Any:
        return self.outer.detach(value)


class _Nudger(Watcher):
    """Moves the numbers read at one place, or anywhere, if they depend on the variables."""

    def __init__(self, varying: dict[Node, bool], nudge: Nudge, place: Place | None) -> None:
        self.varying, self.nudge, self.place = varying, nudge, place

    def read(self, value: Node) -> float:
        x = value._data
        if not abs(x) < 1e300 or self.place not in (None, _place()) or not self._varies(value):
            return x
        # Unequal numbers move unequally, or their differences and ratios would look harmless.
        # But smoothly so, since in a loop an earlier nudge has already moved this number.
        return x + self.nudge(x) * (2 + math.sin(math.asinh(1000 * x)))

    def _varies(self, value: Node) -> bool:
        known, waiting = self.varying, [value]
        while waiting:
            operands = [x for x in waiting[-1].inputs if type(x) is not float]
            if waiting[-1] in known:
                waiting.pop()
            elif unknown := [x for x in operands if x not in known]:
                waiting += unknown
            else:
                known[waiting.pop()] = any(known[x] for x in operands)
        return known[value]


def find_leak(
    compute: Callable[[], Sequence[Any]],
    variables: Iterable[Value],
    places: Collection[Place],
    *code: object,
) -> str | None:
    """Why the results of `compute`, which read `.data` at `places`, lack part of their gradient.

    None if they lack nothing. `code` is the user's model, loss or function that `compute` calls.
    These runs print nothing and leave no trace.
    """
    from .reach import Reach  # these need NumPy, which plain Value code does not load
    from .undo import Snapshot

    varying: dict[Node, bool] = dict.fromkeys(variables, True)
    unseen, snapshot = {place[:2] for place in places}, Snapshot(Reach(code))
    with snapshot.undoing():
        for _ in range(MAX_CALLS):
            leak = _leak_from_here(compute, varying, places, unseen, snapshot.undoing)
            if leak or not unseen:
                return leak
            # A model with state or randomness did not do now what it did in the real call. Go on.
            with watching(NOBODY), suppress(*DOMAIN_ERRORS):
                compute()
            snapshot = Snapshot(Reach(code))
    return None


def _leak_from_here(
    compute: Callable[[], Sequence[Any]],
    varying: dict[Node, bool],
    places: Collection[Place],
    unseen: set[tuple[str, int]],
    undoing: Callable[[], AbstractContextManager[None]],
) -> str | None:
    """Each run has the same state and random numbers. The lines that run leave `unseen`."""

    def results() -> list[float]:
        try:
            return [getattr(y, "_data", y) for y in compute()]
        except DOMAIN_ERRORS:  # nudged off the edge of a domain
            return []

    def run(nudge: Nudge, place: Place | None = None) -> list[float]:
        with undoing(), watching(_Nudger(varying, nudge, place)):
            return results()

    with undoing(), watching(NOBODY), watching(readings := Readings()):
        still = results()
    unseen -= {place[:2] for place in readings.places}

    def follows(nudge: Nudge, place: Place | None) -> bool:
        """Whether a result moves in proportion to the nudge: not by a jump, noise or rounding."""
        once = run(nudge, place)
        moves = {
            k: y - y0
            for k, (y0, y) in enumerate(zip(still, once, strict=False))
            if abs(y - y0) > 1e-13 * abs(y0)
        }
        further = run(lambda x: math.e * nudge(x), place) if moves else []
        again = run(lambda x: 0.0) if len(further) == len(still) else []
        return len(again) == len(still) and any(
            abs((further[k] - still[k]) / move - math.e) < 0.01 and again[k] == still[k]
            for k, move in moves.items()
        )

    for nudge in NUDGES:
        if follows(nudge, None):
            return _explain(next((p for p in places if follows(nudge, p)), next(iter(places))))
    return None


def without_leaks(f: Callable[..., Any], point: Sequence[Any], what: str) -> Any:
    """`f(*point)` as a Value or a list of them, or a TypeError if gradient would leak."""
    with watching(readings := Readings()):
        result = _as_values(f(*point), what)
    _refuse_a_leak(f, point, what, readings)
    return result


def on_graph(f: Callable[..., Any], point: Sequence[Any], what: str) -> Value:
    """The same for code that runs often: only a result cut off from the graph is looked into."""
    with watching(readings := Readings()):
        result = f(*point)
    if isinstance(result, Value) and (result.op or any(result is x for x in point)):
        return result
    value = _as_value(result, what)
    if value._data != 0:  # 0 is how max(a, 0) and dropout switch off, and they do so often
        _refuse_a_leak(f, point, what, readings)
    return value


def _refuse_a_leak(f: Callable[..., Any], point: Sequence[Any], what: str, read: Readings) -> None:
    def compute() -> Any:
        return result if is_list(result := f(*point)) else [result]

    variables = (x for x in point if isinstance(x, Value))
    if read.places and (leak := find_leak(compute, variables, read.places, f)):
        raise LeakError(f"in {what}, {leak}")


def _as_values(result: Any, what: str) -> Value | list[Value]:
    if not is_list(result):
        return _as_value(result, what)
    if len(result) == 0:
        raise ValueError(f"{what} gave an empty list")
    return [_as_value(entry, what) for entry in result]


def _as_value(result: object, what: str) -> Value:
    return result if isinstance(result, Value) else Value(as_float(result, f"the result of {what}"))


def _place() -> Place:
    """The line of the user's code that is running."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno, frame.f_lasti


def _explain(place: Place) -> str:
    file, line, _ = place
    code = linecache.getline(file, line).strip()
    return (
        f"gradient is lost through .data at line {line} of {Path(file).name}"
        + (f", `{code:.200}`" if code else "")
        + ": the result depends on a plain number that was taken out of the graph. Compute with "
        "the Value and this package's functions (exp, tanh, erf, ...), or write v.detach() to "
        "stop the gradient on purpose"
    )
