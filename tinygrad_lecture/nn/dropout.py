"""Dropout (Srivastava and others, 2014)."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..arguments import amount
from .calls import current_scope
from .module import Module

# Gives a mask of n numbers, each 0 with probability p and else 1/(1 − p). It takes n and p.
MaskSource = Callable[[int, float], Sequence[Any]]


def _random_mask(n: int, p: float) -> list[float]:
    return [0.0 if random.random() < p else 1 / (1 - p) for _ in range(n)]


_source: ContextVar[MaskSource] = ContextVar("masks", default=_random_mask)


class Dropout(Module):
    """In training mode, sets each entry to 0 with probability `p`, and divides the rest by 1 − p.

    So each entry keeps its mean, and in evaluation mode nothing needs to be done.

    >>> Dropout(0.5).eval()([1.0, 2.0])
    [1.0, 2.0]
    """

    def __init__(self, p: float = 0.5) -> None:
        self.p = amount(p, "the probability p", below=1)

    def __call__(self, x: Any) -> Any:
        """One Value for one Value, and a list or an array for one of those."""
        if self.p == 0 or not self._is_on():
            return x
        if not isinstance(x, Iterable):
            return self([x])[0]
        if isinstance(x, np.ndarray):
            return np.array(self(x.tolist()))
        entries = list(x)
        if not entries or isinstance(entries[0], Iterable):
            return [self(row) for row in entries]
        mask = _source.get()(len(entries), self.p)
        return [entry * factor for entry, factor in zip(entries, mask, strict=True)]

    def _is_on(self) -> bool:
        """One that the model does not hold, as in Dropout(0.5)(h), follows that model's mode."""
        scope = current_scope()
        if self.training and scope and getattr(scope.model, "training", True) is False:
            return id(self) in scope.paths
        return self.training

    def __repr__(self) -> str:
        return f"Dropout({self.p:g})"


@contextmanager
def masks_from(source: MaskSource) -> Iterator[None]:
    """Have every Dropout take its masks from `source` in a `with` block, and not from `random`."""
    token = _source.set(source)
    try:
        yield
    finally:
        _source.reset(token)
