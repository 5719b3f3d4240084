"""The graph view: a card per node, with local derivatives on the edges."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from ...engine import Value
from ...engine.sweep import Flow, sweep
from ...engine.weighted_sum import weighted_sum
from ..options import Options
from ..scene import style
from ..scene.lettering import Line, line, width
from ..scene.marks import (
    ALWAYS,
    SLIDE_WIDTH,
    Box,
    Group,
    Mark,
    Path,
    Scene,
    Text,
    answer,
    paragraph,
    replaced,
    stacked,
)
from ..scene.style import MUTED, Stroke
from ..text.names import Names
from ..text.numbers import DIGITS, counted, number
from ..text.tables import visible
from . import folding
from .cards import UNFINISHED, Reading, Wording
from .layout import Link, Slot, TooTangled, lay_out

ROW = 22
LONGEST_ROW = 10  # a formula with a longer chain of operations runs down the page, not across it
NARROWEST = 700  # leaves room for the notes, and for a step's caption
BAND, TITLE = 8, 26  # the margin of a layer's band, and the room for its title
NARROWING = "draw(loss, around=node, depth=2), with a Value or its label"
PLAIN = Stroke("#6d7889", 1.5)


class Wire(NamedTuple):
    """An edge between two cards. `node` sends `flow` back along it; None if it is folded."""

    tail: int
    head: int
    node: Any = None
    flow: Any = None


class Card(NamedTuple):
    """A box of text. Cards with the same `cluster` are kept together under that title."""

    lines: Sequence[Line]
    cluster: str = ""


class Timing(NamedTuple):
    """In a stepper, the steps that show a node's value and local derivatives, and pass it by."""

    evaluated: Mapping[Value, int]
    differentiated: Mapping[Value, int]
    passed: Mapping[Value, int]


STILL = Timing({}, {}, {})


class Graph:
    """The cards and wires for `nodes`, which come newest first, and where they go.

    `known` holds the final gradients, and `running` each step's sum on the way there. They size the
    cards, so that steps can fill them in later. Nodes in `given` are drawn as leaves.
    """

    def __init__(
        self,
        nodes: Sequence[Value],
        names: Names,
        known: Mapping[Value, Reading],
        options: Options,
        given: Collection[Value] = (),
        running: Mapping[Value, Sequence[tuple[int, float]]] | None = None,
    ) -> None:
        options.refuse("a graph of Values", "layers")
        self.names, self.known, self.options, self.given = names, known, options, given
        self.total, self.running = len(nodes), running or {}
        used = {x: n for v in reversed(nodes) for x, n in zip(v.inputs, v.saved, strict=True)}
        self.wording = Wording(names, options.digits or DIGITS, used)
        self.highlighted = among(nodes, options.highlight, "highlight")
        if options.around is not None or options.depth is not None:
            centres = among(nodes, options.around, "around") or nodes[:1]
            nodes = folding.narrowed(nodes, centres, 2 if options.depth is None else options.depth)
        try:
            self._arrange(folding.boxes(nodes, names.places))
        except TooTangled:
            self._arrange(folding.folded(nodes, names.places))

    def scene(
        self,
        readings: Iterable[tuple[Value, Reading]],
        lit: Iterable[tuple[Value, range]] = (),
        timing: Timing = STILL,
        narrowest: float = NARROWEST,
    ) -> Scene:
        """The picture with these gradients. A node in `lit` glows, with its edges, then."""
        layout, strokes, bands = self.layout, self._strokes(), self._bands()
        marks: list[Mark] = [*bands]
        marks += [self._spotlight(node, when) for node, when in lit if node in self.card_of]
        for k in sorted({self.card_of[node] for node in self.highlighted if node in self.card_of}):
            marks.append(layout.boxes[k].grown(6, style.LIT, Stroke(style.INK, 1)))
        if self.wires:
            marks.append(Path("".join(layout.arrowheads), fill=PLAIN.colour))
        for k, stroke in enumerate(strokes):
            name = "" if timing is STILL else self.wire_names[k]  # only the player asks for it
            wire, ends = self._wire_marks(k, stroke, timing), self.wires[k][:2]
            marks.append(Group(wire, role="edge", name=name, ends=ends))
        marks += [self._card_marks(k, timing) for k in range(len(self.cards))]
        for node, reading in readings:
            if node in self.alone:
                k = self.card_of[node]
                rows = self._rows(k, self.wording.gradient(reading), len(self.cards[k].lines))
                marks.append(answer(rows, reading.when)._replace(ends=(k,)))

        top, room = BAND + TITLE if bands else 0, max(layout.width, narrowest)
        placed = Group(marks, offset=((room - layout.width) / 2, top))
        graph = Scene([placed], room, top + layout.height + BAND)
        return stacked([graph, paragraph(" ".join(self._notes()), room)], 10)

    @property
    def description(self) -> str:
        """What it shows, in words."""
        size = f"A computation graph of {counted(self.total, 'node')}."
        return " ".join([size, *self._omissions()])

    def across(self) -> Graph:
        """The same from left to right however long it is, for a screen that scrolls."""
        turned = copy(self)
        turned.layout = lay_out(*self._seats, False)
        return turned

    @cached_property
    def wire_names(self) -> list[str]:
        """A different name for each wire, such as "x → y". A folded one has none."""
        names, seen = [], Counter[str]()
        for wire in self.wires:
            name = f"{self.names(wire.flow.target)} → {self.names(wire.node)}" if wire.flow else ""
            seen[name] += 1
            names.append(visible(f"{name} ({seen[name]})" if name and seen[name] > 1 else name))
        return names

    # The cards and wires, and where they go.

    def _arrange(self, members: list[list[Value]]) -> None:
        self.members, self.dropped = members, set[str]()
        self.card_of = {node: k for k, group in enumerate(members) for node in group}
        self.alone = dict.fromkeys(group[0] for group in members if len(group) == 1)
        self.wires = [wire for head in range(len(members)) for wire in self._wires_into(head)]
        digits = self.wording.digits
        self.labels = [
            () if w.node is None else line(number(w.flow.local, digits)) for w in self.wires
        ]
        self.cards = [self._card(group) for group in members]
        columns = self._columns()
        slots = [Slot(*self._size(k), column) for k, column in enumerate(columns)]
        links = [
            Link(wire.tail, wire.head, *((max(round(width(text)) + 12, ROW), ROW) if text else ()))
            for wire, text in zip(self.wires, self.labels, strict=True)
        ]
        downwards = max(columns) > LONGEST_ROW and not any(card.cluster for card in self.cards)
        self._seats = tuple(slots), tuple(links)
        self.layout = lay_out(*self._seats, downwards)

    def _wires_into(self, head: int) -> list[Wire]:
        group = self.members[head]
        sources = [self.card_of.get(x) for node in group for x in node.inputs]
        tails = {k for k in sources if k is not None and k < head}
        inside = [k for k in sources if k is not None]
        if max(inside, default=0) > head:
            self.dropped.add("Edges that loop back to an earlier box are left out.")
        if len(inside) > folding.MAX_EDGES and len(self.members) == len(self.card_of):
            self.dropped.add("Repeated edges are drawn as one.")
        if len(group) > 1 or len(inside) > folding.MAX_EDGES:
            return [Wire(tail, head) for tail in sorted(tails)]
        node, alone = group[0], {k for k in tails if len(self.members[k]) == 1}
        flows = {flow.position: flow for flow in _flows_from(node)} if alone else {}
        order: Iterable[int] = range(len(sources))
        if node.op is weighted_sum:  # w₁, z₁, w₂, z₂, …, b
            w, z, b = weighted_sum.parts(order)
            order = [*chain(*zip(w, z, strict=True)), *([] if b is None else [b])]
        wires = [Wire(k, head, node, flows[p]) for p in order if (k := sources[p]) in alone]
        return wires + [Wire(tail, head) for tail in sorted(tails - alone)]

    def _card(self, group: Sequence[Value]) -> Card:
        layers = {place.l if (place := self.names.places.get(node)) else None for node in group}
        l = layers.pop() if len(layers) == 1 else None
        cluster = f"layer {self.names.notation.layer_number(l)}" if isinstance(l, int) else l or ""
        if len(group) > 1:
            readings = [self.known[node] for node in group if node in self.known]
            final = [reading for reading in readings if reading.when == ALWAYS]
            return Card(self.wording.folded(group, final), cluster)
        computed = self._has_heading(group)
        hidden = sum(x not in self.card_of for x in folding.operands(group[0])) if computed else 0
        return Card(self.wording.single(group[0], computed, hidden), cluster)

    def _has_heading(self, group: Sequence[Value]) -> bool:
        return len(group) > 1 or (group[0].op is not None and group[0] not in self.given)

    def _size(self, k: int) -> tuple[float, float]:
        rows, node, spare = list(self.cards[k].lines), self.members[k][0], []
        if node in self.alone and node in self.known:
            rows += self.wording.gradient(self.known[node])
            spare = [
                self.wording.gradient(Reading(x, word=UNFINISHED))[0]
                for _, x in self.running.get(node, ())[:-1]
            ]
        pile = 4 if len(self.members[k]) > 1 else 0
        return round(max(map(width, [*rows, *spare]))) + 18 + pile, ROW * len(rows) + 8 + pile

    def _columns(self) -> list[int]:
        """A column for each card. A layer gets columns to itself, the first for its weights."""
        count, layer = len(self.cards), [card.cluster for card in self.cards]
        tails, heads = defaultdict(list), defaultdict(list)
        for wire in self.wires:
            entering = bool(layer[wire.head]) and layer[wire.tail] != layer[wire.head]
            tails[wire.head].append((wire.tail, 1 + entering))
            heads[wire.tail].append((wire.head, 1 + entering))
        early = [bool(name) for name in layer]  # in the network, or feeding it
        for k in reversed(range(count)):
            early[k] = early[k] or any(early[head] for head, _ in heads[k])
        columns = [0] * count
        for in_turn in (True, False):
            floor = 0 if in_turn or not any(early) else max(columns) + 1
            for k in (k for k in range(count) if early[k] is in_turn):
                columns[k] = max([floor, *(columns[tail] + gap for tail, gap in tails[k])])
        for k in reversed(range(count)):  # all but the network's units wait until they are needed
            if heads[k] and not (layer[k] and tails[k]):
                columns[k] = min(columns[head] - gap for head, gap in heads[k])
        return columns

    # The marks.

    def _bands(self) -> list[Mark]:
        boxes = defaultdict(list)
        for card, box in zip(self.cards, self.layout.boxes, strict=True):
            boxes[card.cluster].append(box)
        marks: list[Mark] = []
        for title in filter(None, boxes):
            left = min(box.x for box in boxes[title]) - BAND
            right = max(box.x + box.width for box in boxes[title]) + BAND
            others = (box for name in boxes if name not in ("", title) for box in boxes[name])
            if not any(left < box.middle[0] < right for box in others):  # or its title would lie
                height = self.layout.height + 2 * BAND + TITLE
                marks.append(Box(left, -BAND - TITLE, right - left, height, style.PANEL))
                marks.append(Text(left + BAND, -20, line(title, colour=MUTED, bold=True), "start"))
        return marks

    def _strokes(self) -> list[Stroke]:
        def amount(wire: Wire) -> float:
            if wire.flow is None or self.options.edges == "weights" or not wire.flow.local:
                return wire.flow.local if wire.flow else 0.0
            if wire.node not in self.known:
                raise ValueError('edges="gradients" needs gradients: call backward() first')
            return self.known[wire.node].gradient * float(wire.flow.local)

        if not self.options.edges:
            off = style.NOTHING_FLOWS
            return [off if w.flow and not w.flow.delivered else PLAIN for w in self.wires]
        amounts = [amount(wire) for wire in self.wires]
        top = style.largest(amounts)
        pairs = zip(self.wires, amounts, strict=True)
        return [PLAIN if wire.node is None else style.signed(x, top, 5) for wire, x in pairs]

    def _spotlight(self, node: Value, when: range) -> Group:
        card = self.card_of[node]
        sources = {self.card_of.get(x) for x in node.inputs}
        into = "".join(
            path
            for wire, path in zip(self.wires, self.layout.paths, strict=True)
            if wire.head == card and wire.tail in sources
        )
        ring = self.layout.boxes[card].grown(6, style.LIT)
        return Group([ring, Path(into, style.HALO)] if into else [ring], when, "focus")

    def _wire_marks(self, k: int, stroke: Stroke, timing: Timing) -> list[Mark]:
        path, node = self.layout.paths[k], self.wires[k].node
        known = timing.passed if self.options.edges == "gradients" else timing.differentiated
        since = -1 if stroke == PLAIN else known.get(node, -1)
        marks = replaced([Path(path, PLAIN)], since, [Path(path, stroke)])
        if text := self.labels[k]:
            x, y, across = self.layout.labels[k][:3]
            pill = Box(x, y, across, ROW, style.PAPER, Stroke(), ROW / 2)
            label = Text(x + across / 2, y + ROW / 2, text)
            marks += [pill, *replaced([], timing.differentiated.get(node, -1), [label])]
        return marks

    def _card_marks(self, k: int, timing: Timing) -> Group:
        box = self.layout.boxes[k]._replace(fill=style.PAPER, stroke=PLAIN)
        marks: list[Mark] = [box]
        if len(self.members[k]) > 1:  # a pile of cards
            box = box._replace(width=box.width - 4, height=box.height - 4)
            marks = [box._replace(x=box.x + 4, y=box.y + 4), box]
        if self._has_heading(self.members[k]):
            marks.append(Box(box.x + 2, box.y + 2, box.width - 4, ROW + 2, "#dde5f0", radius=6))
        since = max(timing.evaluated.get(node, -1) for node in self.members[k])
        for row in self._rows(k, self.cards[k].lines):
            marks += _value_row(row, since) if row.line[-1].colour == style.FORWARD else [row]
        return Group(marks, role="node", name=self.cards[k].cluster, ends=(k,))

    def _rows(self, k: int, rows: Sequence[Line], first: int = 0) -> list[Text]:
        box = self.layout.boxes[k]
        x, y = box.x + box.width / 2, box.y + 3 + ROW / 2
        return [Text(x, y + ROW * r + 2 * (r > 0), row) for r, row in enumerate(rows, first)]

    def _omissions(self) -> list[str]:
        shown, notes = len(self.card_of), []
        if shown < self.total:
            notes.append(f"Narrowed to {shown:,} of {self.total:,} nodes.")
        if len(self.members) < shown:
            notes.append(
                f"Folded: {shown:,} nodes in {len(self.members)} boxes, each with its count and "
                f"range. To open a part: {NARROWING}."
            )
        return notes + sorted(self.dropped)

    def _notes(self) -> list[str]:
        single = [wire for wire in self.wires if wire.node is not None]
        notes = ["On each edge: the local derivative."] if single else []
        if not all(wire.flow.delivered for wire in single):
            notes.append("Nothing passes along a dotted edge.")
        if self.options.edges:
            what = "local derivative" if self.options.edges == "weights" else "gradient passed back"
            notes.append(f"Width: the {what}; solid blue is positive, dashed orange negative.")
        if any(wire.flow.bypassed for wire in single):
            notes.append(
                "The cross-entropy sends its gradient straight to the score; the way through the "
                "probability gives the same number and is not added again."
            )
        omissions = self._omissions()
        if not omissions and max(self.layout.width, self.layout.height) > SLIDE_WIDTH:
            notes.append(f"To see a part: {NARROWING}.")
        return notes + omissions


def _value_row(row: Text, since: int) -> list[Mark]:
    """A row that ends in a value, which is blank until step `since`."""
    name = Text(row.left, row.y, row.line[:-1], "start")
    return replaced([name], since, [row])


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
