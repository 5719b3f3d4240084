"""Being told when code takes a number out of a Value, which the graph cannot see."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from .graph import Node


class Watcher:
    """What a Value does when it is looked at. A subclass may take note, refuse or answer itself."""

    def read(self, value: Node) -> float:
        """The number that `value.data` gives."""
        return value._data

    def compare(self, value: Node) -> float:
        """The number that a comparison or `bool` goes by."""
        return value._data

    def detach(self, value: Node) -> Any:
        """The operand of `value.detach()`. A plain number lets go of the graph behind it."""
        return value._data


class StandIn:
    """A Value that stands for a number in every example at once, as the compiler's inputs do."""

    __slots__ = ()

    def choose(self, entries: Sequence[Any]) -> Any:
        """`take(entries, self)`."""
        raise NotImplementedError

    def one_hot(self, count: int) -> tuple[Any, ...]:
        """`count` numbers, of which number `self` is 1."""
        raise NotImplementedError

    def lend(self, value: Any) -> None:
        """Let `value`, which was made as `Value(self)`, follow this number."""
        raise NotImplementedError


NOBODY = Watcher()
_watcher = ContextVar("watcher", default=NOBODY)
current_watcher = _watcher.get


class watching:
    """Put `watcher` in charge for a `with` block, in this thread.

    It runs at each call of a custom activation, for which `@contextmanager` is too slow.
    """

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def __enter__(self) -> None:
        self._token = _watcher.set(self._watcher)

    def __exit__(self, *_: object) -> None:
        _watcher.reset(self._token)
