"""The numbers behind a network's picture: a module's weights, or all those of a run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ...display import first_few
from ...engine import Value
from ...nn.activations import title
from ...record import Array, Connection, Part, Run, Use, lecture_index
from ...record.uses import Weights
from ..options import Options
from ..scene.lettering import Line, line, plain, shortened
from ..style import BACKWARD, FORWARD, Scale
from ..text.notation import Notation, Symbol, Where
from ..text.numbers import checked_digits, number, tidy
from ..text.run_symbols import objective

LISTED_EXAMPLES, LISTED_IN_A_TIP = 3, 8  # a larger batch shows each unit's range
LISTED_LABELS, LONGEST_LABEL, LONGEST_LIST_NAME = 8, 24, 12

Unit = tuple[int, int]  # l and j
Link = tuple[int, int, int]  # a connection's l, j and i


class OneUse:
    """A `Part` cut down to one row. Its gradient is that use's share."""

    def __init__(self, use: Use) -> None:
        part, row, self.uses = use.part, [use.row], [use]
        self.inputs, self.a, self.z = part.inputs[row], part.a[row], part.z[row]
        self.delta, self.off, self.direct_W = part.delta[row], part.off[row], np.zeros(part.W.shape)
        with np.errstate(all="ignore"):
            self.grad_W = self.delta.T @ self.inputs + 0.0


class Colours(NamedTuple):
    """The two colour scales that all of a model's layers share, so that they can be compared."""

    values: Scale  # for weights, a and z
    gradients: Scale  # for δ and δ·z

    @classmethod
    def of(cls, run: Run) -> Colours:
        """Those for the numbers of `run`."""
        parts = run.parts.values()
        values = Scale.of(*(m for part in parts for m in (part.W, part.inputs, part.z)))
        # A recurrent layer's δ fades from use to use, as a chain's does from layer to layer.
        uses = (row for part in parts for row in part.delta[part.example == 1])
        return cls(values, Scale.of(*uses, *(m for p in parts for m in (p.delta, p.grad_W))))

    @classmethod
    def of_weights(cls, layers: Iterable[Weights]) -> Colours:
        """Those for a model without a run."""
        return cls(Scale.of(*(weights.W for weights in layers)), Scale.of())


class _Unnumbered(Notation):
    """For one layer on its own, whose name is in the title."""

    def _symbol(self, letter: str, l: Where, first: int) -> Symbol:
        return Symbol(letter, of="in" if l == 1 and letter == self.unit_output else "")


@dataclass(frozen=True)
class Network:
    """The numbers and their names. Indices are the lecture's; `W[0]` is W⁽¹⁾.

    A model that is no chain is `opened` a part at a time, each as a network of one layer.
    """

    weights: Sequence[Weights]
    options: Options
    colours: Colours
    run: Run | None = None
    rows: Sequence[Part | OneUse] = ()
    names: Sequence[str] = ()  # the layers' attribute paths
    opened: str = ""

    @classmethod
    def of(cls, subject: Run | Part | Use, options: Options) -> Network:
        """Read a record, a part of one, or one use of that."""
        options.refuse("a network; draw its loss to see the graph", "around", "depth")
        owner = subject.part if isinstance(subject, Use) else subject
        run = owner if isinstance(owner, Run) else owner.run
        parts = run.layers if run.is_chain else list(run.parts.values())
        weights, names = [part.weights for part in parts], [part.name for part in parts]
        net = cls(weights, options, Colours.of(run), run, parts, names)
        if not isinstance(subject, Run):
            return net.opened_at(subject)
        if run.is_chain:
            return net
        options.refuse("blocks; open one with draw(run[name])", "layers", "use")
        return replace(net, opened="model")

    def opened_at(self, subject: Part | Use) -> Network:
        """One layer of the same run, or one use of it."""
        name, rows = subject.title, subject if isinstance(subject, Part) else OneUse(subject)
        if isinstance(subject, Use) and subject.part.run.examples > 1:
            name += f", example {subject.example}"
        return replace(self, weights=[subject.weights], rows=[rows], opened=name)

    @property
    def matrices(self) -> list[tuple[Network, int]]:
        """For each weight matrix, the network to draw it with, and its l there."""
        if self.opened != "model":
            return [(self, l) for l in range(1, len(self.W) + 1)]
        whole = replace(self, options=replace(self.options, highlight=None, edges=None))
        return [
            (replace(whole, weights=[weights], rows=self.rows[k : k + 1], opened=name), 1)
            for k, (name, weights) in enumerate(zip(self.names, self.weights, strict=True))
        ]

    def weights_alone(self) -> Network:
        """The same network, without a run's numbers."""
        layers = self.run.weights.values() if self.run else self.weights
        return replace(self, run=None, rows=(), colours=Colours.of_weights(layers))

    @cached_property
    def W(self) -> list[Array]:
        """The weight matrices."""
        return [weights.W for weights in self.weights]

    @cached_property
    def sizes(self) -> list[int]:
        """The number of units in each layer, inputs first."""
        return [self.W[0].shape[1], *map(len, self.W)]

    @cached_property
    def connections(self) -> list[Link]:
        """Each (l, j, i), in the order of the weight matrices' entries."""
        return [(l, j + 1, i + 1) for l, W in enumerate(self.W, 1) for j, i in np.ndindex(W.shape)]

    def layer(self, l: int) -> Part | OneUse:
        """The numbers of the units of layer l."""
        return self.rows[l - 2]

    def z(self, l: int) -> Array:
        """The outputs of layer l, which for l = 1 are the inputs."""
        return self.rows[0].inputs if l == 1 else self.layer(l).z

    @property
    def count(self) -> int:
        """How many rows a gradient is summed over."""
        return max((len(rows.a) for rows in self.rows), default=0)

    @property
    def share(self) -> bool:
        """Whether the gradients are one use's share."""
        return bool(self.rows) and isinstance(self.rows[0], OneUse)

    @cached_property
    def symbols(self) -> Notation:
        """The notation to write in."""
        n = self.options.symbols
        return _Unnumbered(**vars(n)) if self.opened else n

    @property
    def digits(self) -> int:
        """How many significant figures to show."""
        return self.options.digits or 3

    @property
    def loss(self) -> Symbol:
        """ℓ for one example's own loss, else L."""
        if self.share and self.run and self.run.per_example:
            return self.symbols.example_loss
        return objective(self.run, self.symbols) if self.run else self.symbols.objective

    @property
    def shape(self) -> str:
        """The sizes as people say them: 2-3-2-1."""
        return shortened("-".join(map(str, self.sizes)), 48)

    @cached_property
    def highlighted(self) -> Link | None:
        """The (l, j, i) of the connection to highlight."""
        chosen = self.options.highlight
        if chosen is None:
            return None
        if isinstance(chosen, Connection):
            chosen = 1 if self.opened else chosen.l, chosen.j, chosen.i
        if not isinstance(chosen, (tuple, list)) or len(chosen) != 3:
            raise TypeError("highlight= takes a connection: run.connection(l, j, i), or (l, j, i)")
        l, j, i = chosen
        receivers, senders = self.W[lecture_index(l, "highlight's l", len(self.W))].shape
        lecture_index(j, "highlight's j", receivers)
        lecture_index(i, "highlight's i", senders)
        return l, j, i

    def heading(self, l: int) -> tuple[str, str]:
        """A layer's name, and what its units apply."""
        kind = kind_of(self.weights[l - 2]) if l > 1 else "input"
        if self.opened:
            return (shortened(self.opened, LONGEST_LABEL), kind) if l > 1 else (kind, "")
        name = self.names[l - 2] if self.names and l > 1 and len(self.W) < 6 else ""
        name = "" if name.startswith("layers.") else shortened(name, 14)  # l says as much
        return f"layer {self.symbols.layer_number(l)}: {name}".removesuffix(": "), kind

    @property
    def off_word(self) -> str:
        """One example can show that a unit is off, but not that it is dead."""
        several = self.run and self.run.examples > 1 and self.run.row == "example"
        return "dead" if several and not self.share else "off"

    @cached_property
    def off(self) -> set[Unit]:
        """The units that were off in every row."""
        layers = enumerate(self.rows if self.count else (), start=2)
        return {(l, int(j) + 1) for l, rows in layers for j in np.flatnonzero(rows.off.all(axis=0))}

    def unit_label(self, l: int, j: int) -> str:
        """The label that the user gave to a unit's output, if it is the same in every use."""
        return _only({getattr(nodes[j - 1], "label", "") for nodes in self._outputs(l)} - {""})

    def layer_label(self, l: int) -> str:
        """The same for the outputs of a whole layer: h for h₁, h₂, …"""
        return _only({list_name(node) for nodes in self._outputs(l) for node in nodes})

    def _outputs(self, l: int) -> Iterable[Sequence[Value | float | None]]:
        uses = self.layer(max(l, 2)).uses if self.rows else ()
        return (use.z if l > 1 else use.inputs for use in uses[:LISTED_LABELS])

    def name(self, l: int, j: int, i: int) -> str | Symbol:
        """A weight's label, or else its symbol. A bias's i is one past the last input."""
        label = getattr(self.weights[l - 1].values[j - 1][i - 1], "label", "")
        return shortened(label, LONGEST_LABEL) or self._symbol(l, j, i)

    def _symbol(self, l: int, j: int, i: int) -> Symbol:
        return self.symbols.b(l + 1, j) if i > self.sizes[l - 1] else self.symbols.w(l, j, i)

    def labels_note(self) -> list[str]:
        """The labels, for a picture that has no room for them beside their weights."""
        some = [
            f"{shortened(p.label, LONGEST_LABEL)} is {net._symbol(l, j + 1, i + 1)}"
            + (f" of {net.opened}" if net.opened else "")
            for net, l in self.matrices
            for j, i, p in net.weights[l - 1].special
            if p.label
        ]
        return [f"Labels: {first_few(some, LISTED_LABELS)}."] if some else []

    def listed(self, numbers: Array) -> str:
        """A number per example, or the range of many."""
        if len(numbers) <= LISTED_EXAMPLES:
            return ", ".join(number(x, self.digits) for x in numbers.tolist())
        ends = (number(x, self.digits) for x in (numbers.min(), numbers.max()))
        return " to ".join(dict.fromkeys(ends))

    def rule(self, delta: str | Symbol, z: str | Symbol) -> Line:
        """How this run's gradients are made: δ × z, with any sum, scale and direct part."""
        assert self.run is not None
        text = line(line(delta, colour=BACKWARD), " × ", line(z, colour=FORWARD))
        if self.count != 1:
            text = line("Σ ", text)
        if self.run.scale != 1 and not self.share:
            text = line(f"(1/{self.run.examples}) ", text)
        return line(text, " + direct part") if self.has_direct else text

    @cached_property
    def has_direct(self) -> bool:
        """Whether anything reaches a weight by another way than its connection."""
        return any(rows.direct_W.any() for rows in self.rows)

    def tip(self, l: int, j: int, i: int) -> str:
        """All about one connection, in a line of plain text."""
        n, written = self.symbols, partial(tidy, digits=checked_digits(self.options.digits))
        facts = [f"{self.name(l, j, i)} = {written(self.W[l - 1][j - 1, i - 1])}"]
        if self.run:
            rows = self.layer(l + 1)
            delta, z = rows.delta[:, j - 1], rows.inputs[:, i - 1]
            for symbol, each in ((n.delta(l + 1, j), delta), (n.z(l, i), z)):
                few = len(each) <= LISTED_IN_A_TIP
                shown = ", ".join(map(written, each.tolist())) if few else self.listed(each)
                facts.append(f"{symbol} = {shown}")
            rule = plain(self.rule(n.error_signal, n.unit_output))
            facts.append(f"{rule.replace(' × ', '·')} = {written(rows.grad_W[j - 1, i - 1])}")
        return ";  ".join(facts)


def list_name(node: Value | float | None) -> str:
    """The name that `label` gave to the list that holds `node`, if any: c for c₁."""
    name = node.label.rstrip("₀₁₂₃₄₅₆₇₈₉,") if isinstance(node, Value) else ""
    return shortened(name, LONGEST_LIST_NAME)


def _only(names: set[str]) -> str:
    return shortened(names.pop(), LONGEST_LABEL) if len(names) == 1 else ""


def kind_of(weights: Weights) -> str:
    """What a layer's units apply."""
    kinds = set(weights.activations)
    return title(kinds.pop()) if len(kinds) == 1 else "mixed"
