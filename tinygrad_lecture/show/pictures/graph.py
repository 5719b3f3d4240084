"""The graph view: a card per node, with local derivatives on the edges."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...engine import Value
from ...engine.backward import bypassed, local_slopes
from ...engine.vectors import VectorOp, weighted_sum
from ..names import Names
from . import folding, style
from .dot import Edge, Node
from .layout import TITLE_ROOM, Link, Slot, lay_out
from .lettering import Line, line, number, width
from .options import Options
from .picture import Drawing
from .scene import ALWAYS, Box, Group, Mark, Path, Point, Scene, Text, answer, paragraph, stacked
from .style import BACKWARD, FORWARD, MUTED, Stroke

ROW = 22
LONGEST_ROW = 11  # a graph with a longer chain of operations runs down the page, not across it
MAX_LABEL = 120
PLAIN = Stroke("#6d7889", 1.5)


class Reading(NamedTuple):
    """A gradient to show on a node at the steps in `when`."""

    gradient: float
    when: range = ALWAYS
    remark: str = ""


class Wire(NamedTuple):
    """An edge between two cards. `node` uses it as operand `position`, unless it is folded."""

    tail: int
    head: int
    node: Value | None = None
    position: int = 0
    local: float | None = None


class Graph:
    """The cards and wires for `nodes`, which come newest first, and where they go.

    `known` holds the final gradients, which size the cards, so that steps can fill them in later.
    """

    def __init__(
        self, nodes: Sequence[Value], names: Names, known: dict[Value, Reading], options: Options
    ) -> None:
        options.refuse("a graph of Values", "layers")
        self.names, self.known, self.options = names, known, options
        self.digits = options.digits or 4
        self.total = len(nodes)
        self.highlighted = _among(nodes, options.highlight, "highlight")
        if options.around is not None or options.depth is not None:
            centres = _among(nodes, options.around, "around") or nodes[:1]
            nodes = folding.narrowed(nodes, centres, 2 if options.depth is None else options.depth)
        self.members = folding.boxes(nodes, names.places)
        self.card_of = {node: k for k, group in enumerate(self.members) for node in group}
        # A leaf may have been edited since: show the number that the graph was computed with.
        self.used = {x: n for v in reversed(nodes) for x, n in zip(v.inputs, v.saved, strict=True)}
        self.wires = self._wires()
        self.cards = [self._card(group) for group in self.members]
        self._place()

    def drawing(
        self,
        readings: Iterable[tuple[Value, Reading]],
        lit: Iterable[tuple[Value, range]] = (),
        tips: dict[tuple[Value, int], tuple[str, int]] | None = None,
    ) -> Drawing:
        """The picture with these gradients, each node in `lit` marked with its edges in its steps."""
        spotlights = [self._spotlight(node, when) for node, when in lit if node in self.card_of]
        rings = {self.card_of.get(node, -1) for node in self.highlighted} - {-1}
        strokes = self._strokes()
        marks: list[Mark] = [*self._clusters(), *spotlights]
        marks += [self.layout.boxes[k].grown(7, style.LIT) for k in sorted(rings)]
        for k, wire in enumerate(self.wires):
            tip, since = (tips or {}).get((wire.node, wire.position), ("", -1))  # type: ignore[arg-type]
            marks.append(Group([Path(self.paths[k], strokes[k])], ALWAYS, "edge", tip, since))
        marks += self._arrowheads()
        marks += [mark for k in self.label_slots for mark in self._wire_label(k)]
        marks += [self._card_marks(k) for k in range(len(self.cards))]
        nodes = list(self.cards)
        for node, reading in readings:
            if (k := self.card_of.get(node)) is not None and len(self.members[k]) == 1:
                rows = self._gradient_rows(reading)
                marks.append(answer(self._rows(k, rows, len(self.cards[k].lines)), reading.when))
                nodes[k] = Node([*self.cards[k].lines, *rows], self.cards[k].cluster)

        room = max(self.layout.width, 620)
        graph = Scene(marks, self.layout.width, self.layout.height)
        centred = Scene([graph.at((room - graph.width) / 2, 0)], room, graph.height)
        scene = stacked([centred, paragraph(" ".join(self._notes()), room)], 16)
        edges = [
            Edge(wire.tail, wire.head, self._label(wire), stroke)
            for wire, stroke in zip(self.wires, strokes, strict=True)
        ]
        summary = " ".join([f"A computation graph of {self.total:,} node(s).", *self._omissions()])
        return Drawing(scene, summary, nodes, edges)

    # What the cards and wires say.

    def _wires(self) -> list[Wire]:
        wires = []
        for head, group in enumerate(self.members):
            sources = [self.card_of.get(x) for node in group for x in node.inputs]
            folded = {k for k in set(sources) if k is not None and len(self.members[k]) > 1}
            if len(group) > 1 or len(sources) > folding.MAX_EDGES:
                folded = {k for k in sources if k is not None}
            else:
                slopes = true_slopes(group[0])
                wires += [
                    Wire(tail, head, group[0], position, slopes[position])
                    for position, tail in enumerate(sources)
                    if tail is not None and tail not in folded
                ]
            wires += [Wire(tail, head) for tail in sorted(folded - {head})]
        return wires

    def _card(self, group: Sequence[Value]) -> Node:
        places = [self.names.places.get(node) for node in group]
        layers = {place.l if place else None for place in places}
        cluster = ""
        if len(layers) == 1 and (l := layers.pop()) is not None:
            cluster = f"layer {self.names.notation.layer_number(l)}"
        return Node(self._folded(group) if len(group) > 1 else self._single(group[0]), cluster)

    def _single(self, node: Value) -> list[Line]:
        value, name = self.used.get(node, node.data), self.names.of(node)
        if isinstance(name, str) and len(name) > MAX_LABEL:
            name = f"{name[:MAX_LABEL]}… ({len(name):,} characters)"
        shown = line(number(value, self.digits), colour=FORWARD, bold=True)
        rows = [line(self._operation(node), bold=True)] if node.op else []
        rows.append(line(name, " = ", shown))
        if differs(value, node.data):
            rows.append(line(f"since set to {number(node.data, self.digits)}", colour=MUTED))
        if hidden := sum(x not in self.card_of for x in folding.operands(node)):
            rows.append(line(f"{hidden:,} input(s) not shown", colour=MUTED))
        return rows

    def _operation(self, node: Value) -> str:
        """The operation's sign, with its constants: "□ × 2"."""
        op = node.op
        assert op is not None
        constants = [number(x, self.digits) for x in node.inputs if type(x) is float]
        listed = ", ".join(constants if len(constants) <= 4 else [*constants[:3], "…"])
        if op is weighted_sum and node.origin:
            z = f"({listed})" if len(constants) == len(node.inputs) // 2 else "z"
            z = z.replace("z", self.names.notation.unit_output)
            return f"w · {z}" + " + b" * (len(node.inputs) % 2)
        if isinstance(op, VectorOp):
            is_loss = "error" in op.name or "entropy" in op.name
            letters = self.names.notation.prediction.letter, self.names.notation.target.letter
            symbol = op.symbol.replace("(y − t)", "({} − {})".format(*letters))
            lead = f", {letters[1]} = " if is_loss else " with "
            return symbol + (lead + listed if constants else "")
        if not constants:
            return op.symbol
        return op.written(
            [number(x, self.digits, op.builtin) if type(x) is float else "□" for x in node.inputs]
        )

    def _folded(self, group: Sequence[Value]) -> list[Line]:
        def extent(numbers: list[float]) -> str:
            real = [x for x in numbers if not math.isnan(x)]
            ends = dict.fromkeys(number(f(real), 3) for f in (min, max) if real)
            return ", ".join(filter(None, [" to ".join(ends), "nan" * (len(real) < len(numbers))]))

        symbols = Counter(node.op.symbol if node.op else "leaves" for node in group)
        kinds = [symbol for symbol, _ in symbols.most_common(3)] + ["…"] * (len(symbols) > 3)
        roles = {
            (p.role, p.l, p.is_output) if (p := self.names.places.get(v)) else () for v in group
        }
        role = roles.pop() if len(roles) == 1 else ()
        labels = list(dict.fromkeys(v.label[:20] for v in group if v.label))
        named = ", ".join(labels if len(labels) < 3 else [labels[0], "…", labels[-1]])
        name = self.names.whole(*role) if role else named
        rows = [
            line(", ".join(kinds), bold=True),
            line(name, ": " if name else "", f"{len(group):,} nodes"),
            line(extent([self.used.get(v, v.data) for v in group]), colour=FORWARD),
        ]
        final = [self.known[v] for v in group if v in self.known and self.known[v].when == ALWAYS]
        if final:
            rows.append(line(f"grad {extent([r.gradient for r in final])}", colour=BACKWARD))
        if any(reading.remark for reading in final):
            rows.append(line("not all from the latest pass", colour=style.NEGATIVE))
        return rows

    def _gradient_rows(self, reading: Reading) -> list[Line]:
        gradient = line(number(reading.gradient, self.digits), colour=BACKWARD, bold=True)
        remarks = [line(reading.remark, colour=style.NEGATIVE)] if reading.remark else []
        return [line("grad ", gradient, colour=BACKWARD), *remarks]

    def _label(self, wire: Wire) -> Line:
        return line(number(wire.local or 0.0, self.digits)) if wire.node is not None else ()

    def _strokes(self) -> list[Stroke]:
        def amount(wire: Wire) -> float:
            if self.options.edges == "weights" or not wire.local:
                return wire.local or 0.0
            upstream = self.known.get(wire.node)  # type: ignore[arg-type]
            if upstream is None:
                raise ValueError('edges="gradients" needs gradients: call backward() first')
            return upstream.gradient * wire.local

        if not self.options.edges:
            off = style.NOTHING_FLOWS
            return [off if w.node is not None and w.local is None else PLAIN for w in self.wires]
        amounts = [amount(wire) for wire in self.wires]
        top = style.largest(amounts)
        pairs = zip(self.wires, amounts, strict=True)
        return [PLAIN if wire.node is None else style.signed(x, top, 5) for wire, x in pairs]

    def _omissions(self) -> list[str]:
        shown, notes = len(self.card_of), []
        if shown < self.total:
            notes.append(f"Narrowed to {shown:,} of {self.total:,} nodes.")
        if len(self.members) < shown:
            notes.append(
                f"Folded: {shown:,} nodes in {len(self.members)} boxes, each with its count and "
                "range. To open a part: draw(loss, around=node, depth=2)."
            )
        return notes

    def _notes(self) -> list[str]:
        single = [wire for wire in self.wires if wire.node is not None]
        notes = ["On each edge: the local derivative."] * bool(single)
        if any(wire.local is None for wire in single):
            notes.append("A dotted edge passes nothing back.")
        if self.options.edges:
            what = "local derivative" if self.options.edges == "weights" else "gradient passed back"
            notes.append(f"Width: the {what}; solid blue is positive, dashed orange negative.")
        if any(bypassed(node) for node in {wire.node for wire in single} if node is not None):
            notes.append(
                "The cross-entropy sends its gradient straight to the score; the way through the "
                "probability gives the same number and is not added again."
            )
        return notes + self._omissions()

    # Where they go.

    def _place(self) -> None:
        slots = []
        for group, card in zip(self.members, self.cards, strict=True):
            rows = list(card.lines)
            widest = max(map(width, rows))
            if len(group) == 1 and (reading := self.known.get(group[0])):
                rows += self._gradient_rows(reading)
                # A running sum may be longer than the final one.
                longest = line("grad −0.000" + "0" * self.digits) if reading.when != ALWAYS else ()
                widest = max(map(width, [*rows, longest]))
            slots.append(Slot(round(widest) + 20, ROW * len(rows) + 8, card.cluster))
        links, self.label_slots = [], {}
        depths = [0] * len(slots)
        for k, wire in enumerate(self.wires):
            depths[wire.head] = max(depths[wire.head], depths[wire.tail] + 1)
            if wire.node is None:
                links.append(Link(wire.tail, wire.head))
            else:  # the label is a box of its own, so it lies on its edge and on nothing else
                self.label_slots[k] = len(slots)
                links += [Link(wire.tail, len(slots)), Link(len(slots), wire.head, 2)]
                size = max(round(width(self._label(wire))) + 12, ROW)
                slots.append(Slot(size, ROW, self.cards[wire.head].cluster))
        self.layout = lay_out(tuple(slots), tuple(links), max(depths) > LONGEST_ROW)
        curves = iter(self.layout.curves)
        self.routes = [[next(curves) for _ in range(1 + (w.node is not None))] for w in self.wires]
        self.paths = ["".join(map(_spline, route)) for route in self.routes]

    def _clusters(self) -> list[Mark]:
        marks: list[Mark] = []
        for title, box in self.layout.clusters.items():
            top = box.y - TITLE_ROOM
            marks.append(box._replace(y=top, height=box.height + TITLE_ROOM, fill=style.PANEL))
            marks.append(Text(box.x + 12, top + 18, line(title, colour=MUTED, bold=True), "start"))
        return marks

    def _spotlight(self, node: Value, when: range) -> Group:
        card = self.card_of[node]
        sources = {self.card_of.get(x) for x in node.inputs}
        into = "".join(
            path
            for wire, path in zip(self.wires, self.paths, strict=True)
            if wire.head == card and wire.tail in sources
        )
        ring = self.layout.boxes[card].grown(7, style.LIT)
        return Group([ring, Path(into, style.HALO)] if into else [ring], when, "focus")

    def _arrowheads(self) -> list[Mark]:
        heads = "".join(_arrowhead(route[-1]) for route in self.routes)
        return [Path(heads, fill=PLAIN.colour)] if heads else []

    def _wire_label(self, k: int) -> list[Mark]:
        box = self.layout.boxes[self.label_slots[k]]
        pill = box._replace(fill=style.PAPER, stroke=Stroke(width=1), radius=ROW / 2)
        return [pill, Text(box.x + box.width / 2, box.y + ROW / 2, self._label(self.wires[k]))]

    def _card_marks(self, k: int) -> Group:
        box, group = self.layout.boxes[k], self.members[k]
        marks: list[Mark] = [box._replace(fill=style.PAPER, stroke=PLAIN)]
        if len(group) > 1:  # a pile of cards
            marks.insert(0, marks[0]._replace(x=box.x + 4, y=box.y + 4))  # type: ignore[call-arg]
        if len(group) > 1 or group[0].op:
            marks.append(Box(box.x + 2, box.y + 2, box.width - 4, ROW, "#dde5f0", radius=6))
        return Group([*marks, *self._rows(k, self.cards[k].lines)], role="node")

    def _rows(self, k: int, rows: Sequence[Line], first: int = 0) -> list[Mark]:
        box = self.layout.boxes[k]
        x, y = box.x + box.width / 2, box.y + 3 + ROW / 2
        return [Text(x, y + ROW * r + 2 * (r > 0), row) for r, row in enumerate(rows, first)]


def true_slopes(node: Value) -> list[float | None]:
    """The local derivatives, also for a probability that a cross-entropy reaches past."""
    ahead = [slope for _, slope in bypassed(node)]
    return [*ahead, *local_slopes(node)[len(ahead) :]]


def differs(x: float, y: float) -> bool:
    """Like `x != y`, but nan is the same as nan."""
    return x != y and not (math.isnan(x) and math.isnan(y))


def _among(nodes: Sequence[Value], chosen: object, option: str) -> list[Value]:
    """The nodes that an option names: Values or labels, one or several."""
    if chosen is None:
        return []
    several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
    present, found = set(nodes), []
    for item in chosen if several else [chosen]:  # type: ignore[attr-defined]
        if not isinstance(item, (Value, str)):
            raise TypeError(f"{option}= takes Values or their labels, not {type(item).__name__}")
        matches = [v for v in nodes if v.label == item] if isinstance(item, str) else [item]
        if not matches or matches[0] not in present:
            raise ValueError(f"{option}= names {item!r}, which is not in this graph")
        found += matches
    return found


def _spline(points: Sequence[Point]) -> str:
    start, *rest = (f"{x:.0f} {y:.0f}" for x, y in points)
    return f"M{start}C{' '.join(rest)}"


def _arrowhead(points: Sequence[Point]) -> str:
    tip = complex(*points[-1])
    behind = next((p for p in reversed(points) if abs(complex(*p) - tip) > 4), points[0])
    back = complex(*behind) - tip
    back /= abs(back) or 1
    corners = (tip, tip + back * (9 + 4j), tip + back * (9 - 4j))
    return "M" + "L".join(f"{c.real:.0f} {c.imag:.0f}" for c in corners) + "z"
