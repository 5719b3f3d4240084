"""What to call each node of a graph: its label, its symbol in a network, or v₁, v₂, …"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...engine import Value, VectorOp, newest_first
from ...engine.vectors import average, total
from ...nn.nested import flattened
from ...nn.structure import is_plain_mlp, modules_behind, parts_of
from ...record import Run
from ...record.uses import Seat, seats_of
from ...record.wiring import chain_of
from .notation import Notation, Symbol, Where, raised

_LOSSES = ("squared_error", "binary_cross_entropy", "cross_entropy")
_COMPOUND = re.compile(r"[\s+\-−*×·/^]")
_LEVELLED = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")  # v₁ would be taken for a label "v1"


class Place(NamedTuple):
    """Where a node sits in a network. A weight belongs to the layer that it leads into."""

    role: str  # "w", "b", "a", "z", or "x" for an input
    l: Where  # a number only where the layers form a chain, or else the layer's name
    j: int
    i: int | None = None  # a weight's sending unit
    n: int | None = None  # which call, where the layer was called more than once
    is_output: bool = False


class Names:
    """The names of `nodes`, which come newest first. Given a `run`, its units are as in that.

    No two share a name: a label given several times becomes c⁽¹⁾, c⁽²⁾, … in order of making.
    """

    def __init__(self, nodes: Sequence[Value], notation: Notation, run: Run | None = None) -> None:
        self.notation, self.places = notation, _places(nodes, run)
        self._labels = _distinct_labels(nodes)
        taken = {label.translate(_LEVELLED) for label in self._labels.values()}
        symbols = _loss_symbols(nodes, notation) | (_given_symbols(run) if run else {})
        self._symbols = {
            v: s for v, s in symbols.items() if str(s).translate(_LEVELLED) not in taken
        }
        unnamed = (
            v for v in reversed(nodes) if not (v.label or v in self.places or v in self._symbols)
        )
        free = (k for k in count(1) if not taken or f"v{k}" not in taken)
        self._numbers = dict(zip(unnamed, free, strict=False))
        self._texts: dict[Value, str] = {}

    def __call__(self, node: Value) -> str:
        """The name as plain text."""
        if node not in self._texts:
            self._texts[node] = str(self.of(node))
        return self._texts[node]

    def of(self, node: Value) -> str | Symbol:
        """The node's label, or else its symbol."""
        if node.label:
            return self._labels.get(node, node.label)
        if node not in self.places:
            return self._symbols.get(node) or Symbol("v", "", str(self._numbers.get(node, "")))
        role, l, j, i, n, is_output = self.places[node]
        if role == "w":
            return self.notation.w_into(l, j, i)
        if n and isinstance(l, str):
            return self.whole(role, f"{l}, use {n}", False).at(j)
        return self.whole(role, l, is_output).at(n, None if is_output and j == 0 else j)

    @cached_property
    def unnamed(self) -> dict[str, Value]:
        """The nodes that go by v₁, v₂, …, by those names."""
        return {self(node): node for node in self._numbers}

    def operand(self, node: Value) -> str:
        """The name for use in a formula: a label such as "x + y" is put in brackets."""
        return f"({self(node)})" if node.label and _COMPOUND.search(node.label) else self(node)

    def whole(self, role: str, l: Where, is_output: bool) -> Symbol:
        """The symbol for all of a layer's nodes in one role."""
        if is_output:
            return self.notation.prediction
        if role == "w":
            return self.notation.w_into(l)
        return {"a": self.notation.a, "b": self.notation.b}.get(role, self.notation.z)(l)


_names: WeakKeyDictionary[Run, dict[Notation, Names]] = WeakKeyDictionary()


def names_of(run: Run, notation: Notation) -> Names:
    """The names that every text and picture of `run` uses."""
    known = _names.setdefault(run, {})
    if notation not in known:
        nodes = set(newest_first(run.root))
        for made, *_ in run.wiring.timeline:  # also what the loss does not depend on
            nodes.update([made] if isinstance(made, Value) else made.nodes)
        known[notation] = Names(sorted(nodes, key=lambda v: -v.serial), notation, run)
    return known[notation]


def is_loss(node: Value) -> bool:
    """Whether one of the three built-in losses made `node`."""
    return isinstance(node.op, VectorOp) and node.op.name.startswith(_LOSSES)


def _places(nodes: Sequence[Value], run: Run | None) -> dict[Value, Place]:
    made = [node for node in reversed(nodes) if node.origin]
    calls = list(dict.fromkeys(node.origin[0] for node in made))
    modules = modules_behind(calls)
    last = model.layers[-1] if is_plain_mlp(model := modules.get("")) else None
    uses = [(u.name, u.seats) for u in run.uses] if run else [*seats_of(parts_of(modules), calls)]
    numbers = {name: l for l, name in enumerate(run.chain if run else chain_of(uses), start=2)}
    counts, seen = Counter(name for name, _ in uses), Counter[str]()
    seats: dict[Seat, tuple[Where, int, int | None]] = {}
    for name, units in uses:
        seen[name] += 1
        l, n = numbers.get(name) or name or "the layer", seen[name] if counts[name] > 1 else None
        seats |= {seat: (l, j, n) for j, seat in enumerate(units, start=1)}

    places: dict[Value, Place] = {}
    for node in (node for node in made if node.origin[:2] in seats):
        call, unit, role = node.origin
        l, j, n = seats[call, unit]
        is_output = call.owner is last and (role == "z" or call.activations[unit] == "linear")
        alone = is_output and len(call.a) == 1  # y, not y₁
        places[node] = Place(role, l, 0 if alone else j, None, n, is_output)
        w, b, _, _ = call.weights[unit]
        if role == "a" and w[0] not in places:
            for i, weight in enumerate(w, start=1):
                places.setdefault(weight, Place("w", l, j, i))
            if b is not None:
                places.setdefault(b, Place("b", l, j))
        if (l, j) == (2, 1):
            for i, x in enumerate(call.inputs, start=1):
                if isinstance(x, Value) and (run or not (x.op or x in places)):
                    places[x] = Place("x", 1, i, None, n)
    return places


def _distinct_labels(nodes: Sequence[Value]) -> dict[Value, str]:
    labelled: dict[str, list[Value]] = defaultdict(list)
    for node in reversed(nodes):
        if node.label:
            labelled[node.label].append(node)
    return {
        node: label + raised(f"({k})") if len(alike) > 1 else label
        for label, alike in labelled.items()
        for k, node in enumerate(alike, start=1)
    }


def _given_symbols(run: Run) -> dict[Value, Symbol]:
    """The inputs, and the parameters outside any layer."""
    symbols = {p.node: Symbol(p.name) for p in run.loose}
    for n, inputs in enumerate(run.inputs or (), start=1):
        for i, x in enumerate(flattened(inputs), start=1):
            symbols[x] = Symbol("x").at(n if run.examples > 1 else None, i)
    return symbols


def _loss_symbols(nodes: Sequence[Value], notation: Notation) -> dict[Value, Symbol]:
    losses = [node for node in reversed(nodes) if is_loss(node)]
    if len(losses) == 1:
        return {losses[0]: notation.example_loss}
    symbols = {loss: notation.example_loss.at(n) for n, loss in enumerate(losses, start=1)}
    if nodes[0].op in (average, total) and nodes[0].inputs[0] in symbols:
        symbols[nodes[0]] = notation.objective
    return symbols
