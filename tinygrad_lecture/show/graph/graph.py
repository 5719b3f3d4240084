"""The graph view: a card per node, with local derivatives on the edges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ...engine import Value
from ...engine.stepping import Flow, sweep
from ...engine.weighted_sum import weighted_sum
from ..options import Options
from ..scene import style
from ..scene.lettering import line
from ..scene.marks import ALWAYS, END, SLIDE_WIDTH, Box, Scene, paragraph, stacked
from ..text.names import Names
from ..text.numbers import DIGITS, counted, number
from ..text.tables import visible
from . import folding
from .cards import Findings, Wording
from .diagram import PLAIN, ROW, Arrow, Card, Fact, Spot, diagram, listing
from .layout import TooTangled

LONGEST_ROW = 10  # a formula with a longer chain of operations runs down the page, not across it
NARROWEST = 700  # leaves room for the notes, and for a step's caption
NARROWING = "draw(loss, around=node, depth=2), with a Value or its label"


class Wire(NamedTuple):
    """An edge between two single nodes, along which `node` sends `flow` back."""

    node: Value
    flow: Flow


class Graph:
    """The cards and arrows for `nodes`, which come newest first. Those `given` show as leaves."""

    def __init__(
        self,
        nodes: Sequence[Value],
        names: Names,
        found: Findings,
        options: Options,
        given: Collection[Value] = (),
    ) -> None:
        options.refuse("a graph of Values", "layers")
        self.names, self.found, self.options, self.given = names, found, options, given
        self.total = len(nodes)
        used = {x: n for v in reversed(nodes) for x, n in zip(v.inputs, v.saved, strict=True)}
        self.wording = Wording(names, options.digits or DIGITS, used, found)
        self.highlighted = among(nodes, options.highlight, "highlight")
        if options.around is not None or options.depth is not None:
            centres = among(nodes, options.around, "around") or nodes[:1]
            nodes = folding.narrowed(nodes, centres, 2 if options.depth is None else options.depth)
        try:
            self._arrange(folding.boxes(nodes, names.places))
        except TooTangled:
            self._arrange(folding.folded(nodes, names.places))

    def scene(self, lit: Sequence[tuple[Value, range]] = (), scrolling: float = 0) -> Scene:
        """The picture, in which a node in `lit` glows at those steps.

        On a `scrolling` screen, which is at least that wide, it runs across however long it is.
        """
        spots = []
        for node, when in lit:
            card = self.card_of.get(node)
            spots.append(Spot([card, *((self.card_of.get(x), card) for x in node.inputs)], when))
        spots += [Spot([self.card_of.get(node)], chosen=True) for node in self.highlighted]
        graph = diagram(self.cards, self.arrows, spots, self.downwards and not scrolling)
        graph, notes = graph.widened(scrolling or NARROWEST), self._notes() + self.omissions
        if not self.omissions and max(graph.width, graph.height) > SLIDE_WIDTH:
            notes.append(f"To see a part: {NARROWING}.")
        return stacked([graph, paragraph(" ".join(notes), graph.width)], 14)

    @property
    def description(self) -> str:
        """What it shows, in words."""
        return " ".join([f"A computation graph of {counted(self.total, 'node')}.", *self.omissions])

    def _arrange(self, members: list[list[Value]]) -> None:
        """Make a card of each list of `members`, and join the cards."""
        self.members, self.omissions = members, []
        self.card_of = {node: k for k, group in enumerate(members) for node in group}
        if (shown := len(self.card_of)) < self.total:
            self.omissions.append(f"Narrowed to {shown:,} of {self.total:,} nodes.")
        if len(members) < shown:
            self.omissions.append(
                f"Folded: {shown:,} nodes in {len(members)} boxes, each with its count and "
                f"range. To open a part: {NARROWING}."
            )
        edges = [edge for head in range(len(members)) for edge in self._edges_into(head)]
        if any(tail > head for tail, head, _ in edges):
            self.omissions.append("Edges that loop back to an earlier box are left out.")
        edges = [(tail, head, wire) for tail, head, wire in edges if tail < head]
        self.wires: dict[str, Wire] = {}  # by the name of the arrow
        top = style.largest([self._amount(wire) for *_, wire in edges if wire])
        self.arrows = [self._arrow(*edge, top) for edge in edges]

        layers = [self._layer(group) for group in members]
        columns = _columns(layers, [edge[:2] for edge in edges])
        self.cards: dict[Hashable, Card] = {
            k: Card(self._content(group), columns[k], layer=layers[k])
            for k, group in enumerate(members)
        }
        self.downwards = max(columns) > LONGEST_ROW and not any(layers)
        diagram(self.cards, self.arrows, (), self.downwards)  # raises if it is too tangled

    def _edges_into(self, head: int) -> list[tuple[int, int, Wire | None]]:
        """An edge for each operand, but only one to or from a box of many nodes."""
        group = self.members[head]
        sources = [self.card_of.get(x) for node in group for x in node.inputs]
        tails = {k for k in sources if k is not None}
        alone = {k for k in tails if len(self.members[k]) == 1}
        if not alone or len(group) > 1 or sum(k in alone for k in sources) > folding.MAX_EDGES:
            return [(tail, head, None) for tail in sorted(tails)]
        node = group[0]
        wires = {flow.position: Wire(node, flow) for flow in _flows_from(node)}
        order: Iterable[int] = range(len(sources))
        if node.op is weighted_sum:  # w₁, z₁, w₂, z₂, …, b
            w, z, b = weighted_sum.parts(order)
            order = [*chain(*zip(w, z, strict=True)), *([] if b is None else [b])]
        single = [(k, head, wires[p]) for p in order if (k := sources[p]) in alone]
        return [*single, *((tail, head, None) for tail in sorted(tails - alone))]

    def _amount(self, wire: Wire) -> float:
        """What `edges=` shows as a width."""
        if self.options.edges != "gradients" or not wire.flow.local:
            return wire.flow.local
        if wire.node not in self.found.sums:
            raise ValueError('edges="gradients" needs gradients: call backward() first')
        return self.found.sums[wire.node][-1][1] * wire.flow.local

    def _arrow(self, tail: int, head: int, wire: Wire | None, top: float) -> Arrow:
        if wire is None:
            return Arrow(tail, head)
        (node, flow), found = wire, self.found
        known = found.differentiated.get(node, -1)
        label = listing(Fact((), line(number(flow.local, self.wording.digits)), range(known, END)))
        name = visible(f"{self.names(flow.target)} → {self.names(node)}")
        if name in self.wires:
            name += f" (operand {flow.position + 1})"
        self.wires[name] = wire
        stroke = PLAIN if flow.delivered else style.NOTHING_FLOWS
        if self.options.edges:
            stroke = style.signed(self._amount(wire), top, 5)
        if self.options.edges == "gradients":
            known = found.passed.get(node, -1)
        return Arrow(
            tail, head, [(stroke, ALWAYS if stroke == PLAIN else range(known, END))], label, name
        )

    def _layer(self, group: Sequence[Value]) -> str:
        layers = {place.l if (place := self.names.places.get(node)) else None for node in group}
        l = layers.pop() if len(layers) == 1 else None
        return f"layer {self.names.notation.layer_number(l)}" if isinstance(l, int) else l or ""

    def _content(self, group: Sequence[Value]) -> Scene:
        """A card's rows. The first has a tint, unless the card is a leaf's."""
        node = group[0]
        if len(group) > 1:
            facts = self.wording.folded(group)
        elif node.op is None or node in self.given:
            return listing(*self.wording.single(node, False, 0))
        else:
            hidden = sum(x not in self.card_of for x in folding.operands(node))
            facts = self.wording.single(node, True, hidden)
        rows = listing(*facts)
        tint = Box(-6, -1, rows.width + 12, ROW + 1, "#dde5f0", radius=6)
        return Scene([tint, *rows.marks], rows.width, rows.height)

    def _notes(self) -> list[str]:
        flows = [wire.flow for wire in self.wires.values()]
        notes = ["On each edge: the local derivative."] if flows else []
        if not all(flow.delivered for flow in flows):
            notes.append("Nothing passes along a dotted edge.")
        if self.options.edges:
            what = "local derivative" if self.options.edges == "weights" else "gradient passed back"
            notes.append(f"Width: the {what}; solid blue is positive, dashed orange negative.")
        if any(flow.bypassed for flow in flows):
            notes.append(
                "The cross-entropy sends its gradient straight to the score; the way through the "
                "probability gives the same number and is not added again."
            )
        return notes


def _columns(layers: Sequence[str], edges: Iterable[tuple[int, int]]) -> list[int]:
    """A column for each card. A layer gets columns to itself, the first for its weights."""
    count, tails, heads = len(layers), defaultdict(list), defaultdict(list)
    for tail, head in edges:
        gap = 2 if layers[head] and layers[tail] != layers[head] else 1
        tails[head].append((tail, gap))
        heads[tail].append((head, gap))
    early = [bool(name) for name in layers]  # in the network, or feeding it
    for k in reversed(range(count)):
        early[k] = early[k] or any(early[head] for head, _ in heads[k])
    columns = [0] * count
    for in_turn in (True, False):
        floor = 0 if in_turn or not any(early) else max(columns) + 1
        for k in (k for k in range(count) if early[k] is in_turn):
            columns[k] = max([floor, *(columns[tail] + gap for tail, gap in tails[k])])
    for k in reversed(range(count)):  # all but the network's units wait until they are needed
        if heads[k] and not (layers[k] and tails[k]):
            columns[k] = min(columns[head] - gap for head, gap in heads[k])
    return columns


def _flows_from(node: Value) -> Sequence[Flow]:
    """What `node` would hand to its operands if its own gradient were 1."""
    return next(sweep(node, since=max(folding.operands(node), key=lambda x: x.serial)))[1]


def among(nodes: Sequence[Value], chosen: Any, option: str) -> list[Value]:
    """The nodes that an option names: Values or labels, one or several."""
    if chosen is None:
        return []
    present, found = set(nodes), []
    several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
    for item in chosen if several else [chosen]:
        if not isinstance(item, (Value, str)):
            raise TypeError(f"{option}= takes Values or their labels, not {type(item).__name__}")
        matches = [v for v in nodes if v.label == item] if isinstance(item, str) else [item]
        if not matches or matches[0] not in present:
            raise ValueError(f"{option}= names {item!r}, which is not in this graph")
        found += matches
    return found
