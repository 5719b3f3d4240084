"""Finding the layers in a graph: weighted sums whose weights are parameters, with shared inputs."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..engine import Value


@dataclass(eq=False)
class Matrix:
    """Units that all take the same inputs."""

    inputs: int
    units: int
    bias: bool
    trained: bool
    leaves: Sequence[int]  # the numbers of each unit's weights, and then of its bias


@dataclass(eq=False)
class Operands:
    """A list of Values and numbers. There is one of these for all the results that use it."""

    values: tuple[Any, ...]
    are_parameters: bool
    index: Value | None  # what it is the one-hot vector of, if anything


Unit = tuple[Operands, Operands]  # its weights, and its bias or an empty list


def same(left: Sequence[Any], right: Sequence[Any]) -> bool:
    """Whether two lists hold the very same objects."""
    return len(left) == len(right) and all(map(operator.is_, left, right))


def layers_among(sums: Iterable[Sequence[Operands]]) -> list[list[Unit]]:
    """The units behind the sums (w, z, b), grouped by the inputs that they are used on.

    A weight has one place in memory, so a unit that repeats one is left out.
    """
    uses: dict[Unit, set[Operands]] = defaultdict(set)
    for w, z, b in sums:
        if w.are_parameters and b.are_parameters and z.index is None:
            uses[w, b].add(z)
    layers: dict[tuple[int, frozenset[Operands]], list[Unit]] = defaultdict(list)
    taken: set[Value] = set()
    for (w, b), inputs in uses.items():
        entries, before = w.values + b.values, len(taken)
        taken.update(entries)
        if len(taken) == before + len(entries):
            layers[len(entries), frozenset(inputs)].append((w, b))
    return [*layers.values()]
