"""The front end: from a Python function of one example to a schedule."""

from __future__ import annotations

import gc
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from ..engine import Value
from .matrices import same
from .refusal import Untraceable, refusal
from .schedule import WorkSchedule
from .trace.recording import Recording, RowFunction
from .trace.snapshot import Snapshot, repeats
from .translation import Rewrites, Translation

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
        rewrites: Rewrites | None = None,
        blueprint: Blueprint = lambda: None,
    ) -> None:
        self._roots, self._blueprint = roots, blueprint
        self._described = described = blueprint()
        self._snapshot = None if described else Snapshot(roots)
        self.has_user_code = bool(self._snapshot and self._snapshot.reach.has_user_code)
        self.leaves_notes = False
        whole = described and (not trained or same(trained, described[1]))
        key = (described[0], len(row), len(trained)) if described and whole else None
        if described and (known := _kept.get(key)):
            (self.schedule, self.shape), self.leaves = known, described[1]
            return

        def trace(snapshot: Snapshot) -> Translation:
            try:
                recording = Recording(function, row, snapshot.reach)
                self.shape = recording.shape
                return Translation(recording, trained, rewrites or {})
            except Exception as error:  # if tracing is not at fault, the plain path meets it too
                what = "with Values in place of numbers, the model or the loss raised"
                raise Untraceable(f"{what} {type(error).__name__}: {error}") from None

        with (before := self._snapshot or Snapshot([])).undisturbed():
            translation = trace(before)
            self.leaves_notes = self.has_user_code and not before.holds()
            if self.leaves_notes:
                # If a second call leaves what the first left, and reads none of it, so will all.
                with (between := Snapshot(roots)).undisturbed():
                    translation = trace(between)
                    if not between.holds(repeats):
                        raise refusal("changes a variable, list or array at each call")
        self.schedule, self.leaves = WorkSchedule(translation.graph), translation.leaves
        if described and key and same(self.leaves, described[1]):
            _kept[key] = self.schedule, self.shape
            for old in [*_kept][:-MAX_KEPT]:
                _kept.pop(old, None)

    def holds(self) -> bool:
        """Whether the function is still what was traced, but for its parameters' numbers."""
        if self._snapshot:
            return self._snapshot.holds()
        now, then = self._blueprint(), self._described
        return bool(now and then and now[0] == then[0] and same(now[1], then[1]))

    def reaches(self, thing: Any) -> bool:
        """Whether the function might read `thing`."""
        return bool(self._snapshot and id(thing) in self._snapshot.reach.reached)

    def undoing(self) -> AbstractContextManager[None]:
        """Undo the notes that plain calls leave in this block, in case the next call reads them."""
        keeps = self.leaves_notes and self._snapshot
        return keeps.undisturbed() if keeps else nullcontext()

    def accept_notes(self) -> None:
        """Take the present state as the one to hold, after a plain call has left its notes."""
        if self.leaves_notes:
            self._snapshot = Snapshot(self._roots)
