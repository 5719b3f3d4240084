"""Finding the layers in a graph: weighted sums whose weights are parameters, with shared inputs."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from ..engine import Value
from ..engine.weighted_sum import weighted_sum


@dataclass(eq=False)
class Matrix:
    """Units that all take the same inputs."""

    inputs: int
    units: int
    bias: bool
    trained: bool


@dataclass(eq=False)
class SharedInputs:
    """One list of inputs."""

    inputs: Sequence[Any]


@dataclass(eq=False)
class _Unit:
    entries: Sequence[Value]
    inputs: int
    serial: int
    uses: set[SharedInputs] = field(default_factory=set)


def same(left: Sequence[Any], right: Sequence[Any]) -> bool:
    """Whether two lists hold the very same objects."""
    return len(left) == len(right) and all(map(operator.is_, left, right))


class Layers:
    """Is shown the weighted sums one by one, and then makes the `matrices`."""

    def __init__(self, are_parameters: Callable[[Sequence[Any]], bool]) -> None:
        self.entries: list[Value] = []  # matrix by matrix: each unit's weights, then its bias
        self._are_parameters = are_parameters
        self._units: dict[int, _Unit] = {}  # by their first weights
        self._taken: set[Value] = set()
        self._uses: dict[tuple[int, ...], SharedInputs] = {}
        self._last = SharedInputs(())
        self._found: dict[int, tuple[_Unit, SharedInputs]] = {}
        self._homes: dict[_Unit, tuple[Matrix, int]] = {}

    def note(self, node: Value) -> Sequence[Any] | None:
        """The inputs of `node` that are yet to be seen, or None if it is no unit of a layer."""
        w, z, b = weighted_sum.parts(node.inputs)
        bias = () if b is None else (b,)
        if not (unit := self._unit(w + bias, len(w), node)):
            w, z = z, w
            if not (unit := self._unit(w + bias, len(w), node)):
                return None
        fresh: Sequence[Any] = ()
        if not same(z, self._last.inputs):
            self._last, fresh = self._uses.setdefault(tuple(map(id, z)), SharedInputs(z)), z
        unit.uses.add(self._last)
        self._found[id(node)] = unit, self._last
        return fresh

    def matrices(self, trained: set[Value]) -> list[Matrix]:
        """The units, grouped by the uses that they have."""
        alike: dict[Any, list[_Unit]] = defaultdict(list)
        for unit in sorted(self._units.values(), key=operator.attrgetter("serial")):
            alike[len(unit.entries), frozenset(unit.uses)].append(unit)
        matrices = []
        for (size, _), units in alike.items():
            entries, inputs = [*chain.from_iterable(u.entries for u in units)], units[0].inputs
            matrix = Matrix(inputs, len(units), size > inputs, not trained.isdisjoint(entries))
            self.entries += entries
            self._homes.update((unit, (matrix, k)) for k, unit in enumerate(units))
            matrices.append(matrix)
        return matrices

    def find(self, node: Value) -> tuple[Matrix, int, SharedInputs] | None:
        """The matrix of a weighted sum, which of its units it is, and the use."""
        if id(node) not in self._found:
            return None
        unit, use = self._found[id(node)]
        return *self._homes[unit], use

    def _unit(self, entries: Sequence[Any], inputs: int, node: Value) -> _Unit | None:
        """None if a weight is computed, or is tied to one elsewhere."""
        if known := self._units.get(id(entries[0])):
            known.serial = min(known.serial, node.serial)
            return known if known.inputs == inputs and same(entries, known.entries) else None
        if not self._are_parameters(entries) or not self._taken.isdisjoint(entries):
            return None
        before = len(self._taken)
        self._taken.update(entries)
        if len(self._taken) - before < len(entries):
            return None
        self._units[id(entries[0])] = unit = _Unit(entries, inputs, node.serial)
        return unit
