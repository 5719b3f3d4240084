"""A use is one call of a Layer, or of a Neuron that stands alone. Here they are read off the graph.

A call leaves a note on the nodes it makes, `node.origin = (call, unit, "a" or "z")`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..engine import OPERATIONS, Value, gradients
from ..engine.weighted_sum import weighted_sum
from ..nn import Layer, Neuron
from ..nn.calls import Call
from ..nn.examples import Array as Array
from ..nn.structure import units_of

Seat = tuple[Call, int]  # a call, and one of its units
Made = dict[Call, dict[str, list[Any]]]  # for each call, its units' "a" nodes and "z" nodes


class Block:
    """A box in the graph of a model: a use of a layer, or a group of other operations.

    `Run.blocks` fills in `sources` and `targets`: the nodes that it takes from each other block,
    and those that it hands on.
    """

    def __init__(self, kind: str, name: str, example: int) -> None:
        self.kind, self.name, self.example = kind, name, example
        self.nodes: list[Value] = []
        self.sources: dict[Block, list[Value]] = {}
        self.targets: dict[Block, list[Value]] = {}

    @property
    def title(self) -> str:
        """What to call it."""
        return self.name

    @property
    def handed_on(self) -> list[Value]:
        """The nodes that other blocks take from it; of the loss, its last node."""
        taken = {node for nodes in self.targets.values() for node in nodes}
        return [node for node in self.nodes if node in taken] or self.nodes[-1:]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"sources": {}, "targets": {}}  # or pickle would recurse through time

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.title}>"


class Weights:
    """Some units' parameters, as in the run. A row of `values` ends with the bias, or None."""

    def __init__(self, units: Sequence[tuple[Any, Any, Any, Any]], activations: Sequence[str]):
        """Each unit is its weights and its bias as Values, and then as numbers."""
        w, b, numbers, biases = zip(*units, strict=True)
        self.activations = tuple(activations)
        self.has_bias = any(bias is not None for bias in b)
        self.values = [(*row, bias) for row, bias in zip(w, b, strict=True)]
        self.W, self.b = self.split([(*r, x or 0.0) for r, x in zip(numbers, biases, strict=True)])

    @classmethod
    def of(cls, module: Layer | Neuron) -> Weights:
        """Those that a module holds now."""
        neurons, softmax = units_of(module), isinstance(module, Layer) and module.softmax
        units = [(n.w, n.b, [w._data for w in n.w], getattr(n.b, "_data", None)) for n in neurons]
        return cls(units, ["softmax" if softmax else n.activation_name for n in neurons])

    def cells(self) -> Iterator[tuple[int, int, Value]]:
        """Each parameter's row, column and Value."""
        rows = enumerate(self.values)
        return ((j, i, p) for j, row in rows for i, p in enumerate(row) if p is not None)

    @cached_property
    def special(self) -> list[tuple[int, int, Value]]:
        """The cells of those that have a label or were computed."""
        return [cell for cell in self.cells() if cell[2].op or cell[2].label]

    def split(self, rows: Any) -> tuple[Array, Array | None]:
        """A matrix shaped like `values`, as the weights' part and the biases'."""
        matrix = frozen(rows)
        return matrix[:, :-1], matrix[:, -1] if self.has_bias else None


class Use(Block):
    """One call. `a` and `z` hold a node per unit, or None for one that nothing depends on."""

    part: Any  # the part that holds it, its row there from 0, and its number in its example from 1
    row: int
    number: int
    alone: bool  # whether it is the part's only use in that example

    def __init__(self, name: str, weights: Weights, seats: Sequence[Seat], made: Made) -> None:
        super().__init__("use", name, 1)
        self.weights, self.seats, self.inputs = weights, seats, seats[0][0].inputs
        self.softmax = "softmax" in weights.activations
        self.a: list[Any] = [made[call]["a"][unit] for call, unit in seats]
        self.z: list[Any] = [made[call]["z"][unit] for call, unit in seats]
        self.inside: list[Value] = []  # the nodes between a and z, of an activation of one's own
        self.numbers = {
            "inputs": seats[0][0].numbers,
            "a": [call.a[unit] for call, unit in seats],
            "z": [call.z[unit] for call, unit in seats],
        }
        self._rules: list[Any] = [call.activations[unit] for call, unit in seats]  # or the slope
        for j, activation in enumerate(self._rules):
            if activation == "linear" or not isinstance(activation, str):
                self._rules[j] = self._open_activation(j, activation)
        self.nodes = [v for v in dict.fromkeys([*self.a, *self.inside, *self.z]) if v is not None]
        self.serial = self.nodes[0].serial if self.nodes else seats[0][0].serial

    @property
    def title(self) -> str:
        """Its part's name, and which use it is if there are several."""
        return str(self.part.title) + ("" if self.alone else f", use {self.number}")

    def slope(self, j: int) -> float:
        """σ′(a) of unit j, counted from 0; nan for a softmax."""
        if not isinstance(rule := self._rules[j], str):
            return float(rule)
        if rule == "softmax":
            return math.nan
        return OPERATIONS[rule].slope(0, [self.numbers["a"][j]]) or 0.0

    def _open_activation(self, j: int, activation: Any) -> float:
        """Find the nodes of an activation that is not one operation, and return its slope."""
        a, z = self.a[j], self.z[j]
        if z is None and (a is not None or activation == "linear"):
            self.z[j] = a
            return 1.0
        if z is None:  # nothing depends on this unit, so its nodes are gone
            z = activation(a := Value(self.numbers["a"][j]))
            return gradients(z, since=a).get(a, 0.0) + 0.0 if isinstance(z, Value) else 0.0
        between = gradients(z, since=a) if a is not None else {}
        self.inside += [v for v in between if v.op and a.serial < v.serial < z.serial]
        return between.get(a, 0.0) + 0.0


def readings(made: Use | Value) -> list[tuple[Use | Value, int, Value]]:
    """Each reader in `made`, the position of its input, and the node that it reads there.

    A unit's reading of its own a, or of a weight that is a leaf, is left out.
    """
    found: list[Any] = [(made, position, x) for position, x in enumerate(made.inputs)]
    if isinstance(made, Use):
        # An activation may have a parameter, and a weight may be the result of something else.
        own, sums = set(made.nodes), set(made.a)
        for node in () if made.softmax else (*made.inside, *made.z):
            if node is not None and node not in sums:
                found += [(node, k, x) for k, x in enumerate(node.inputs) if x not in own]
        for j, i, weight in made.weights.special:
            if weight.op and (a := made.a[j]) is not None:
                w, _, b = weighted_sum.parts(range(len(a.inputs)))
                found.append((a, (*w, b)[i], weight))
    return [reading for reading in found if isinstance(reading[2], Value)]


def find_uses(parts: Mapping[str, Any], nodes: Sequence[Value], calls: Sequence[Call]) -> list[Use]:
    """The uses of `parts` among `calls`, each with those of `nodes` that it made."""
    made: Made = {call: {"a": [None] * len(call.a), "z": [None] * len(call.a)} for call in calls}
    for node in nodes:
        if node.origin and node.origin[0] in made:
            call, unit, role = node.origin
            made[call][role][unit] = node
    uses, first = [], dict[str, tuple[Any, Weights]]()
    for name, seats in seats_of(parts, list(made)):
        units = [call.weights[unit] for call, unit in seats]
        if name not in first:
            first[name] = units, Weights(units, [call.name(unit) for call, unit in seats])
        if units != first[name][0]:
            raise ValueError(
                f"the weights changed between the calls of {name or 'the layer'} that this loss "
                "is built from"
            )
        uses.append(Use(name, first[name][1], seats, made))
    return uses


def seats_of(parts: Mapping[str, Any], calls: Sequence[Call]) -> Iterator[tuple[str, list[Seat]]]:
    """Each use, as its part's name and its units."""
    names = {id(module): name for name, module in parts.items()}
    homes = {
        id(neuron): (name, j)
        for name, module in parts.items()
        if isinstance(module, Layer)
        for j, neuron in enumerate(module.neurons)
    }
    done = 0
    for k, call in enumerate(calls):
        if k < done:
            continue
        if id(call.owner) in names:
            yield names[id(call.owner)], [(call, unit) for unit in range(len(call.a))]
        elif home := homes.get(id(call.owner)):
            # A layer that calls its neurons one by one, on the same inputs, is still one use.
            name, j = home
            neurons = list(parts[name].neurons)
            row = calls[k : k + len(neurons)] if j == 0 else []
            if [c.owner for c in row] == neurons and all(_alike(c, call) for c in row):
                done = k + len(row)
                yield name, [(c, 0) for c in row]
            else:
                yield f"{name}.neurons.{j}".lstrip("."), [(call, 0)]
        else:  # a Neuron's own record, of a call that its layer made
            known = [(unit, id(n)) for unit, n in enumerate(call.neurons) if id(n) in names]
            yield from ((names[key], [(call, unit)]) for unit, key in known)


def _alike(call: Call, other: Call) -> bool:
    pairs = zip(call.inputs, other.inputs, strict=False)
    same_nodes = all(x is y or type(x) is type(y) is float for x, y in pairs)
    return same_nodes and call.numbers == other.numbers


def frozen(rows: Any) -> Array:
    """A read-only array, without -0.0."""
    array: Array = np.array(rows, dtype=float) + 0.0
    array.flags.writeable = False
    return array
