"""Running a user's code to find something out, in silence, and putting back what it changed."""

import io
import logging
import operator
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from functools import cached_property
from itertools import chain, repeat
from typing import Any
from warnings import catch_warnings

from .reach import ABSENT, Reach, slot

Likeness = Callable[[Any, Any], bool]


@contextmanager
def undoing(model: object, *functions: object) -> Iterator[None]:
    """A block that prints nothing, after which all that they can reach is as it was.

    To run the same code many times, keep one `Snapshot` and use its `undoing`.
    """
    with Snapshot(Reach([model, *functions])).undoing():
        yield


class Snapshot:
    """What is now in every place within `reach`."""

    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self._containers = [x.copy() for x in reach.containers]
        self._arrays = [x.copy() for x in reach.arrays]
        self._variables = self._read_variables()
        self._numbers = [value._data for value in reach.values]
        shared: list[Any] = [random, sys.modules.get("numpy.random")]  # each has one for all users
        self._generators = [*reach.generators, *(m.random.__self__ for m in shared if m)]
        self._states = [*map(_state_of, self._generators)]

    @contextmanager
    def undoing(self) -> Iterator[None]:
        """A block that prints nothing, after which everything is as it was at the snapshot."""
        with ExitStack() as afterwards:
            afterwards.callback(self.restore)
            if self.reach.has_user_code:
                afterwards.enter_context(_silence())
            yield

    def holds(self, alike: Likeness) -> bool:
        """Whether each place holds what it did, or something `alike`. A Value's number may move."""
        now, then = _flat(self.reach.containers) + self._read_variables(), self._contents
        return (
            len(now) == len(then)
            and (all(map(operator.is_, now, then)) or all(map(alike, now, then)))
            and all(map(_same_array, self.reach.arrays, self._arrays, repeat(alike)))
        )

    def has_drawn(self) -> bool:
        """Whether a random number has been drawn since the snapshot."""
        return any(map(_has_moved, self._generators, self._states))

    @cached_property
    def _contents(self) -> list[Any]:
        return _flat(self._containers) + self._variables

    def _read_variables(self) -> list[Any]:
        found = [slot(owner, name) for owner, name in self.reach.slots]
        return found + [vars(owner).get(name, ABSENT) for owner, name in self.reach.variables]

    def restore(self) -> None:
        """Put back what each place held."""
        reach = self.reach
        for container, copy in zip(reach.containers, self._containers, strict=True):
            if not _same_entries(container, copy):
                container.clear()
                (container.extend if hasattr(container, "extend") else container.update)(copy)
        for array, copy in zip(reach.arrays, self._arrays, strict=True):
            if array.flags.writeable:
                array[...] = copy
        places = reach.slots + reach.variables
        for place, now, then in zip(places, self._read_variables(), self._variables, strict=True):
            if now is then:
                continue
            if then is not ABSENT:
                setattr(*place, then)
            elif hasattr(*place):  # two functions may have named the same global
                delattr(*place)
        for value, number in zip(reach.values, self._numbers, strict=True):
            value._data = number
        for generator, state in zip(self._generators, self._states, strict=True):
            if _has_moved(generator, state):
                generator.__setstate__(state)


@contextmanager
def _silence() -> Iterator[None]:
    level, nowhere = logging.root.manager.disable, io.StringIO()
    logging.disable()
    try:
        with redirect_stdout(nowhere), redirect_stderr(nowhere), catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


def _flat(containers: list[Any]) -> list[Any]:
    values = [x.values() for x in containers if isinstance(x, dict)]
    return [*chain(map(len, containers), *containers, *values)]


def _same_array(x: Any, y: Any, alike: Likeness) -> bool:
    if x.dtype == object:
        return all(map(alike, x.flat, y.flat))
    return bool(x.tobytes() == y.tobytes())


def _same_entries(x: Any, y: Any) -> bool:
    values = not isinstance(x, dict) or all(map(operator.is_, x.values(), y.values()))
    return len(x) == len(y) and all(map(operator.is_, x, y)) and values


def _state_of(generator: Any) -> Any:
    """What its `__setstate__` takes. The system's own generator has no state."""
    return None if isinstance(generator, random.SystemRandom) else generator.__getstate__()


def _has_moved(generator: Any, state: Any) -> bool:
    if isinstance(generator, random.Random):
        return bool(_state_of(generator) != state)
    return pickle.dumps(_state_of(generator)) != pickle.dumps(state)  # NumPy's holds arrays
