"""The front end: from a Python function of one example to a schedule."""

import gc
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from ..engine import Value
from ..engine.reach import ATOMS, Reach
from ..engine.undo import Snapshot
from .dataflow import same
from .refusal import RANDOM, Untraceable, refusal, unseen
from .schedule import WorkSchedule
from .trace.recording import Probe, Recording, RowFunction
from .translation import Translation

# For a function that depends on nothing else: a description of it, and its parameters in order.
Blueprint = Callable[[], tuple[Hashable, Sequence[Value]] | None]
MAX_KEPT = 16
_kept: dict[Hashable, tuple[WorkSchedule, tuple[int, ...]]] = {}  # by description


@contextmanager
def no_collection() -> Iterator[None]:
    """Pause the garbage collector. It slows a trace, and its finalisers would be judged."""
    was_on = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_on:
            gc.enable()


class Source:
    """The `schedule` of `function`, traced at `row`, and the `leaves` that it numbers.

    `roots` are the model and loss that the function calls. It `leaves_notes` if they keep Values
    from their latest call, as `self.last = h` does. Functions of one `blueprint` are traced once.
    """

    @no_collection()
    def __init__(
        self,
        function: RowFunction,
        roots: Sequence[Any],
        row: Sequence[float],
        trained: Sequence[Value] = (),
        blueprint: Blueprint = lambda: None,
    ) -> None:
        self._roots, self._blueprint = roots, blueprint
        self._described = described = blueprint()
        self._snapshot = before = Snapshot(Reach([] if described else roots))
        self.has_user_code, self.leaves_notes = before.reach.has_user_code, False
        whole = described and (not trained or same(trained, described[1]))
        key = (described[0], len(row), len(trained)) if described and whole else None
        if described and (known := _kept.get(key)):
            (self.schedule, self.shape), self.leaves = known, described[1]
            return

        def trace(snapshot: Snapshot) -> Translation:
            try:
                recording = Recording(function, row, snapshot.reach)
                self.shape = recording.shape
                return Translation(recording, trained)
            except Exception as error:  # if tracing is not at fault, the plain path meets it too
                what = "with Values in place of numbers, the model or the loss raised"
                raise Untraceable(f"{what} {type(error).__name__}: {error}") from None

        with _undisturbed(before):
            translation = trace(before)
            self.leaves_notes = self.has_user_code and not before.holds(_equal)
            if self.leaves_notes:
                # If a second call leaves what the first left, and reads none of it, so will all.
                with _undisturbed(between := Snapshot(Reach(roots))):
                    translation = trace(between)
                    if not between.holds(_repeats):
                        raise refusal("changes a variable, list or array at each call")
        self.schedule, self.leaves = WorkSchedule(translation.graph), translation.leaves
        if described and key and same(self.leaves, described[1]):
            _kept[key] = self.schedule, self.shape
            for old in [*_kept][:-MAX_KEPT]:
                _kept.pop(old, None)

    def holds(self) -> bool:
        """Whether the function is still what was traced, but for its parameters' numbers."""
        if not (then := self._described):
            return self._snapshot.holds(_equal)
        now = self._blueprint()
        return bool(now and now[0] == then[0] and same(now[1], then[1]))

    def reaches(self, thing: Any) -> bool:
        """Whether the function might read `thing`."""
        return id(thing) in self._snapshot.reach.reached

    def undoing(self) -> AbstractContextManager[None]:
        """A block for the plain calls that confirm a program, which then leave no trace."""
        return _undisturbed(Snapshot(self._snapshot.reach)) if self.has_user_code else nullcontext()

    def accept_notes(self) -> None:
        """Take the present state as the one to hold, after a plain call has left its notes."""
        if self.leaves_notes:
            self._snapshot = Snapshot(Reach(self._roots))


@contextmanager
def _undisturbed(snapshot: Snapshot) -> Iterator[None]:
    """Undo this block. Refuse code with state that cannot be seen, or that draws random numbers."""
    if unknown := snapshot.reach.unknown:
        raise unseen(unknown[0])
    with snapshot.undoing():
        try:
            yield
        finally:
            if snapshot.reach.has_user_code and snapshot.has_drawn():
                raise refusal(RANDOM)


def _equal(x: Any, y: Any) -> bool:
    """Whether they are one object, or equal things that cannot change."""
    return x is y or (type(x) is type(y) and type(x) in ATOMS and x == y)


def _repeats(x: Any, y: Any) -> bool:
    """Whether two calls left the same thing behind, but for the numbers in their results.

    So `self.last = h` repeats, while a count or a growing list does not.
    """
    if isinstance(x, Value) and isinstance(y, Value):
        computed = all(v.op is not None or type(v) is Probe for v in (x, y))
        return computed or (x.op is y.op and x._data == y._data)
    if x is y or type(x) is not type(y):
        return x is y
    if isinstance(x, np.ndarray):
        return _repeats(x.tolist(), y.tolist())
    if isinstance(x, dict):
        return _repeats([*x.items()], [*y.items()])
    if isinstance(x, (list, tuple)):
        return len(x) == len(y) and all(map(_repeats, x, y))
    return _equal(x, y)
