"""What the network view shows: a module's weights, or all the numbers of a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from ...display import first_few
from ...engine import Value
from ...nn.activations import title
from ...record import Array, Connection, Part, Run, Use, lecture_index
from ...record.uses import Weights
from ..options import Options
from ..scene.lettering import Line, line, shortened
from ..scene.style import BACKWARD, FORWARD, INK, MUTED, Scale
from ..text.notation import Notation, Symbol, Where
from ..text.numbers import checked_digits, number, tidy
from ..text.working import objective

LISTED_EXAMPLES = 3  # a larger batch shows each unit's range
LISTED_LABELS, LONGEST_LABEL, LONGEST_LIST_NAME = 8, 24, 12


class Rows(NamedTuple):
    """A layer's numbers, with a row for each use that is shown. See `Part`."""

    inputs: Array
    a: Array
    z: Array
    delta: Array
    off: Array
    grad_W: Array
    direct_W: Array
    uses: Sequence[Use]


class _Unnumbered(Notation):
    """For one layer on its own, whose name is in the title."""

    def _symbol(self, letter: str, l: Where, first: int) -> Symbol:
        return Symbol(letter, of="in" * (l == 1 and letter == self.unit_output))


@dataclass(frozen=True)
class Network:
    """The numbers and their wording. Indices are the lecture's; `W[0]` is W⁽¹⁾.

    A part of a larger model is `opened` as a network of one layer.
    """

    weights: Sequence[Weights]
    options: Options
    run: Run | None = None
    rows: Sequence[Rows] = ()
    names: Sequence[str] = ()  # the layers' attribute paths, where they say more than l does
    opened: str = ""
    peers: Sequence[Weights] = ()  # other layers in the picture, which share its colour scale
    share: bool = False  # whether the gradients are one use's share
    like: Network | None = None  # another view of the run, which has worked out the colour scales

    @classmethod
    def of(cls, subject: Run | Part | Use, options: Options) -> Network:
        """Read a chain's record, a part of any record, or one use of that."""
        options.refuse("a network; draw its loss to see the graph", "around", "depth")
        if isinstance(subject, Use):
            part, row = subject.part, slice(subject.row, subject.row + 1)
            inputs, a, z, delta, off = (getattr(part, name)[row] for name in Rows._fields[:5])
            with np.errstate(all="ignore"):
                share = delta.T @ inputs + 0.0
            rows = Rows(inputs, a, z, delta, off, share, np.zeros(part.W.shape), [subject])
            name = subject.title + f", example {subject.example}" * (part.run.examples > 1)
            return cls([part.weights], options, part.run, [rows], opened=name, share=True)
        run, parts = (
            (subject.run, [subject]) if isinstance(subject, Part) else (subject, subject.layers)
        )
        numbers = [Rows(*(getattr(part, name) for name in Rows._fields)) for part in parts]
        net = cls([part.weights for part in parts], options, run, numbers)
        if isinstance(subject, Part):
            return replace(net, opened=subject.title)
        return replace(net, names=[p.name * (not p.name.startswith("layers.")) for p in parts])

    def weights_alone(self) -> Network:
        """The same network, without a run's numbers."""
        peers = [*self.run.weights.values()] if self.run else []
        return replace(self, run=None, rows=(), peers=peers)

    @cached_property
    def W(self) -> list[Array]:
        """The weight matrices."""
        return [weights.W for weights in self.weights]

    def layer(self, l: int) -> Rows:
        """The numbers of the units of layer l."""
        return self.rows[l - 2]

    def z(self, l: int) -> Array:
        """The outputs of layer l, which for l = 1 are the inputs."""
        return self.rows[0].inputs if l == 1 else self.layer(l).z

    def connections(self) -> Iterator[tuple[int, int, int]]:
        """Each (l, j, i)."""
        for l, (senders, receivers) in enumerate(pairwise(self.sizes), start=1):
            yield from product([l], range(1, receivers + 1), range(1, senders + 1))

    @property
    def count(self) -> int:
        """How many rows a gradient is summed over."""
        return len(self.rows[0].a) if self.rows else 0

    @property
    def row(self) -> str:
        """What a row stands for."""
        return "use" if self.opened or not self.run else self.run.row

    @cached_property
    def sizes(self) -> list[int]:
        """The number of units in each layer, inputs first."""
        return [self.W[0].shape[1], *map(len, self.W)]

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
        sizes = list(map(str, self.sizes))
        return "-".join(sizes if len(sizes) <= 12 else [*sizes[:3], "…", *sizes[-2:]])

    @cached_property
    def values(self) -> Scale:
        """The one colour scale for the weights, a and z of all the layers."""
        if self.like:
            return self.like.values
        if not self.run:
            return Scale.of(*self.W, *(weights.W for weights in self.peers))
        return Scale.of(
            *(m for part in self.run.parts.values() for m in (part.W, part.inputs, part.z))
        )

    @cached_property
    def gradients(self) -> Scale:
        """The one colour scale for δ and δ·z, so that the layers can be compared."""
        if self.like:
            return self.like.gradients
        parts = self.run.parts.values() if self.run else ()
        # A recurrent layer's δ fades from use to use, as a chain's does from layer to layer.
        uses = (row for part in parts for row in part.delta[part.example == 1])
        return Scale.of(*uses, *(m for part in parts for m in (part.delta, part.grad_W)))

    @property
    def scales(self) -> dict[str, Scale]:
        """What the colour key lists."""
        if not self.run:
            return {"weights": self.values}
        return {f"{self.symbols.error_signal} and gradients": self.gradients, "values": self.values}

    @cached_property
    def highlighted(self) -> tuple[int, int, int] | None:
        """The (l, j, i) of the connection to highlight."""
        chosen: Any = self.options.highlight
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
        name = shortened(self.names[l - 2], 14) if self.names and l > 1 and len(self.W) < 6 else ""
        return f"layer {self.symbols.layer_number(l)}" + f": {name}" * bool(name), kind

    @property
    def off_word(self) -> str:
        """One example can show that a unit is off, but not that it is dead."""
        several = self.run and self.run.examples > 1 and self.run.row == "example"
        return "dead" if several and not self.share else "off"

    def off(self, l: int) -> list[bool]:
        """For each unit, whether it was off in every row."""
        if not self.count or l == 1:
            return [False] * self.sizes[l - 1]
        return list(self.layer(l).off.all(axis=0).tolist())

    def unit_label(self, l: int, j: int) -> str:
        """The label that the user gave to a unit's output, if it is the same in every use."""
        return _only({getattr(nodes[j - 1], "label", "") for nodes in self._outputs(l)} - {""})

    def layer_label(self, l: int) -> str:
        """The same for the outputs of a whole layer: h for h₁, h₂, …"""
        return _only({list_name(node) for nodes in self._outputs(l) for node in nodes})

    def _outputs(self, l: int) -> Iterable[Sequence[Value | float | None]]:
        uses = self.layer(max(l, 2)).uses if self.rows else ()
        return (use.z if l > 1 else use.inputs for use in uses[:LISTED_LABELS])

    @cached_property
    def labels(self) -> dict[tuple[int, int, int], str]:
        """The labels that the user gave, by (l, j, i). A bias's i is one past the last input."""
        cells = (
            (l, *cell) for l, weights in enumerate(self.weights, 1) for cell in weights.special
        )
        return {
            (l, j + 1, i + 1): shortened(p.label, LONGEST_LABEL) for l, j, i, p in cells if p.label
        }

    def name(self, l: int, j: int, i: int, labelled: bool = True) -> str | Symbol:
        """A weight's or a bias's label, or else its symbol."""
        symbol = self.symbols.b(l + 1, j) if i > self.sizes[l - 1] else self.symbols.w(l, j, i)
        return self.labels.get((l, j, i), symbol) if labelled else symbol

    def labels_note(self) -> list[str]:
        """The labels, for a picture that has no room for them beside their weights."""
        some = [f"{text} is {self.name(*c, False)}" for c, text in self.labels.items()]
        listed = first_few(some, LISTED_LABELS)
        return [f"Labels{f' in {self.opened}' * bool(self.opened)}: {listed}."] * bool(some)

    def listed(self, numbers: Array) -> str:
        """A number per example, or the range of many."""
        if len(numbers) <= LISTED_EXAMPLES:
            return ", ".join(number(x, self.digits) for x in numbers)
        ends = (number(x, self.digits) for x in (numbers.min(), numbers.max()))
        return " to ".join(dict.fromkeys(ends))

    def rule(self, delta: str | Symbol, z: str | Symbol) -> Line:
        """How this run's gradients are made: δ × z, with any sum, scale and direct part."""
        assert self.run is not None
        direct, scaled = any(rows.direct_W.any() for rows in self.rows), self.run.scale != 1
        lead = f"(1/{self.run.examples}) " * (scaled and not self.share) + "Σ " * (self.count != 1)
        factors = line(delta, colour=BACKWARD), " × ", line(z, colour=FORWARD)
        return line(lead, *factors, " + direct part" * direct)

    def weight(self, l: int, j: int, i: int, named: bool = True) -> Line:
        """w⁽ˡ⁾ⱼ,ᵢ = its value."""
        value = number(self.W[l - 1][j - 1, i - 1], self.digits)
        colour = MUTED if self.run else INK
        return line(self.name(l, j, i), " = ", value, colour=colour) if named else line(value)

    def gradient(self, l: int, j: int, i: int, worked: bool = True) -> Line:
        """δ × z = the gradient, or the gradient alone where it is a sum over examples."""
        rows = self.layer(l + 1)
        result = line(number(rows.grad_W[j - 1, i - 1], self.digits), bold=True)
        if not worked:
            return result
        if self.count != 1 or (self.run and self.run.scale != 1 and not self.share):
            return line("grad ", result)
        direct = rows.direct_W[j - 1, i - 1]
        return line(
            line(number(rows.delta[0, j - 1], self.digits), colour=BACKWARD),
            " × ",
            line(number(rows.inputs[0, i - 1], self.digits, bracket=True), colour=FORWARD),
            f" + {number(direct, self.digits, bracket=True)}" if direct else "",
            " = ",
            result,
        )

    def tip(self, l: int, j: int, i: int) -> str:
        """All about one connection, in a line of plain text."""
        n, written = self.symbols, partial(tidy, digits=checked_digits(self.options.digits))
        facts = [f"{self.name(l, j, i)} = {written(self.W[l - 1][j - 1, i - 1])}"]
        if self.run:
            rows = self.layer(l + 1)
            delta, z = rows.delta[:, j - 1], rows.inputs[:, i - 1]
            for symbol, each in ((n.delta(l + 1, j), delta), (n.z(l, i), z)):
                shown = written(each[0]) if len(each) == 1 else self.listed(each)
                facts.append(f"{symbol} = {shown}")
            rule = "".join(span.text for span in self.rule(n.error_signal, n.unit_output))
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
