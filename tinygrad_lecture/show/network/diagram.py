"""Units in columns, joined by their connections, in as much detail as there is room for.

A connection's label is not put where edges cross. The labels of a unit's incoming connections are
stacked beside it, like the row of the matrix that they are, so none can cover another.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...record.stages import Schedule
from ..scene import style
from ..scene.dot import DotNode, Edge
from ..scene.lettering import Line, line, width
from ..scene.marks import (
    ALWAYS,
    END,
    LINE_HEIGHT,
    Box,
    Group,
    Mark,
    Path,
    Scene,
    Text,
    answer,
    beside,
    cross,
    curve,
    stacked,
    written,
)
from ..scene.step_layouts import Room
from ..scene.style import BACKWARD, FORWARD, INK, MUTED, Stroke
from ..text.notation import Symbol
from .layer_numbers import LISTED_EXAMPLES, Network
from .layout import Column, unit_boxes

MAX_LABELLED, MAX_UNITS, MAX_LAYERS = 36, 16, 12  # connections into a layer; units in one; layers
MAX_LIT = 32  # connections; more would be one yellow blot
ROW, HEADER, DOT = 22, 26, 22
LEAD = 18  # from a connection's label to its unit
NEVER = range(0)

Unit = tuple[int, int]  # l and j
Link = tuple[int, int, int]  # l, j and i


class Detail(Enum):
    """How much a diagram says, from the most to the least."""

    FULL = "a unit's b, a, z and δ; a connection's weight, and δ × z = its gradient"
    WORKED = "a unit's a, z and δ; a connection's weight or else δ × z = its gradient"
    NUMBER = "a unit's z and δ; one number for a connection"
    DOTS = "no numbers"


class Fact(NamedTuple):
    """A row of a card: name = value, from the step that works it out."""

    name: str | Symbol
    value: str
    colour: str = INK
    when: range = ALWAYS

    @property
    def sides(self) -> tuple[Line, Line]:
        """The name with its =, and the value."""
        name = line(self.name, " = " if self.value else "", colour=self.colour)
        return name, line(self.value, colour=self.colour, bold=self.colour != MUTED)


def fullest_diagram(
    net: Network, room: Room, schedule: Schedule | None = None, shown: range = NEVER
) -> Diagram | None:
    """The most detailed diagram that fits `room`, unless the network is too large even for dots."""
    if max(net.sizes) > MAX_UNITS or len(net.sizes) > MAX_LAYERS:
        return None
    if max(matrix.size for matrix in net.W) <= MAX_LABELLED:
        for detail in (Detail.FULL, Detail.WORKED, Detail.NUMBER):
            if HEADER + _least_height(net, detail) + LINE_HEIGHT <= room.height:
                diagram = Diagram(net, detail, room, schedule, shown)
                if diagram.width <= room.width:
                    return diagram
    return Diagram(net, Detail.DOTS, room, schedule, shown)


def _label_height(net: Network, detail: Detail) -> float:
    return 2 * ROW if detail is Detail.FULL and net.run else ROW


def _least_height(net: Network, detail: Detail) -> float:
    """The height of the tallest column of labels or of cards."""
    rows = {Detail.FULL: 4, Detail.WORKED: 3}.get(detail, 2) if net.run else 2
    labels = (n * (m * (_label_height(net, detail) + 2) + 8) for m, n in pairwise(net.sizes))
    return max(*labels, max(net.sizes[1:]) * (rows * ROW + 14), 3 * ROW + 14)


class Diagram:
    """The diagram of `net` at one level of detail. It fills in as `schedule` goes on."""

    def __init__(
        self, net: Network, detail: Detail, room: Room, schedule: Schedule | None, shown: range
    ) -> None:
        self.net, self.detail, self.room, self.schedule = net, detail, room, schedule
        self.steps = [step for step in schedule.steps if step.index in shown] if schedule else []
        self.layers = range(1, len(net.sizes) + 1)
        self.dots = detail is Detail.DOTS
        if not net.run or net.options.edges == "weights":
            self.weights_shown = ALWAYS
        else:
            self.weights_shown = range(-1, schedule.start("gradient")) if schedule else NEVER
        self.gradients_shown = range(self.weights_shown.stop, END) if self.weights_shown else ALWAYS
        self.facts = {unit: self._facts(*unit) for l in self.layers for unit in self._units(l)}
        self.loss_facts = self._loss_facts()
        self.labels = {link: self._label(*link) for link in net.connections()}
        self.pills: dict[Link, Box] = {}
        self._place()

    def scene(self) -> Scene:
        """All the marks, over a line that says what the connections show."""
        paths = {link: self._path(*link) for link in self.labels}
        marks = [*map(self._heading, self.layers), *self._spotlights(paths), *self._edges(paths)]
        marks += [*map(self._unit, self.facts), *self._loss()]
        return stacked([Scene(marks, self.width, self.height), self._legend()], centred=True)

    def skeleton(self, step: int) -> tuple[list[DotNode], list[Edge]]:
        """The units and the connections at `step`, for DOT."""
        net, place = self.net, {unit: k for k, unit in enumerate(self.facts)}
        nodes = [
            DotNode([line(*f.sides) for f in facts if step in f.when], ", ".join(net.heading(l)))
            for (l, _), facts in self.facts.items()
        ]
        weights, edges = step in self.weights_shown, []
        for (l, j, i), stroke in self._strokes(weights).items():
            label = net.weight(l, j, i) if weights else net.gradient(l, j, i)
            edge = Edge(place[l, i], place[l + 1, j], label, stroke)
            known = weights or step in self._reached("gradient", l + 1, j)
            edges.append(edge if known else Edge(edge.tail, edge.head))
        return nodes, edges

    def _units(self, l: int) -> list[Unit]:
        return [(l, j) for j in range(1, self.net.sizes[l - 1] + 1)]

    def _reached(self, stage: str, l: int, j: int) -> range:
        """The steps at which a stage is done for unit j of layer l."""
        return range(self.schedule.index(stage, l, j), END) if self.schedule else ALWAYS

    # What it says.

    def _facts(self, l: int, j: int) -> list[Fact]:
        net, n, brief = self.net, self.net.symbols, self.detail is Detail.NUMBER
        z = net.unit_label(l, j) or (n.unit_output if brief else n.z(l, j))
        if l == 1:
            return [Fact(z, net.listed(net.z(1)[:, j - 1]) if net.run else "", FORWARD)]
        biases, facts = net.weights[l - 2].b, []
        if biases is not None and (not net.run or self.detail is Detail.FULL):
            name = net.name(l - 1, j, net.sizes[l - 2] + 1)
            facts.append(Fact(name, net.listed(biases[j - 1 : j]), MUTED if net.run else INK))
        if not net.run:
            return [Fact(z, "", FORWARD), *facts]
        layer, forward = net.layer(l), self._reached("forward", l, j)
        if not brief:
            facts.append(Fact(n.a(l, j), net.listed(layer.a[:, j - 1]), INK, forward))
        output = f"0, {net.off_word}" if net.off(l)[j - 1] else net.listed(layer.z[:, j - 1])
        delta, error = n.error_signal if brief else n.delta(l, j), self._reached("error", l, j)
        return [
            *facts,
            Fact(z, output, FORWARD, forward),
            Fact(delta, net.listed(layer.delta[:, j - 1]), BACKWARD, error),
        ]

    def _loss_facts(self) -> list[Fact]:
        net, run = self.net, self.net.run
        if not run or net.opened or self.dots:
            return []
        when, facts = self._reached("forward", len(net.sizes), net.sizes[-1]), []
        if np.ndim(run.targets) == 2 and run.targets.shape[1] == net.sizes[-1] == 1:
            y = net.listed(run.layers[-1].z[:, 0])
            facts.append(Fact(net.symbols.prediction, y, FORWARD, when))
        if np.ndim(run.targets) == 2 and 1 in run.target_vectors.shape:
            t = run.target_vectors.ravel()
            if run.target_vectors.shape[1] <= LISTED_EXAMPLES:
                facts.append(Fact(net.symbols.target, net.listed(t)))
            elif run.loss_name and np.count_nonzero(t) == t.max() == 1:
                facts.append(Fact(net.symbols.target, f"1 at unit {t.argmax() + 1}"))
        return [*facts, Fact(net.loss, net.listed(np.array([run.loss])), INK, when)]

    def _label(self, l: int, j: int, i: int) -> list[tuple[Line, range]]:
        """A connection's lines of text, and the steps at which each shows."""
        if self.dots:
            return []
        wordy, full = self.detail is not Detail.NUMBER, self.detail is Detail.FULL
        rows = [(self.net.weight(l, j, i, wordy), ALWAYS if full else self.weights_shown)]
        if self.net.run and (full or self.gradients_shown):
            rows.append((self.net.gradient(l, j, i, wordy), self._reached("gradient", l + 1, j)))
        return [(text, when) for text, when in rows if when]

    def _title(self, l: int) -> Line:
        name, kind = self.net.heading(l)
        if not self.dots:
            return line(line(name, bold=True), f" {kind}", colour=MUTED)
        crowded = self.room.width < 80 * len(self.layers) and l > 1
        return line(str(self.net.symbols.layer_number(l)) if crowded else name, bold=True)

    # Where it goes.

    def _place(self) -> None:
        net, room, layers = self.net, self.room, self.layers
        free = room.height - HEADER - LINE_HEIGHT
        if self.dots:
            body = min(free, max(280, (DOT + 4) * max(net.sizes)))
            dot, margin = min(DOT, body // max(net.sizes) - 2), 28.0
            gap = min(body + 60, (min(room.width, 1500) - 2 * margin - dot) // len(net.W)) - dot
            columns = [Column(size, dot, dot, gap) for size in net.sizes]
            columns[0] = columns[0]._replace(gap=margin)
        else:
            body, margin = min(free, 1.2 * _least_height(net, self.detail)), 0.0
            pills = dict.fromkeys(layers, 0.0)
            for (l, _, _), rows in self.labels.items():
                pills[l + 1] = max(pills[l + 1], *(width(text) + 12 for text, _ in rows))
            columns = [self._column(l, pills[l], body) for l in layers]
        if self.loss_facts:
            lead = 24 if net.sizes[-1] == 1 else 50
            columns.append(Column(1, *_card_size(self.loss_facts), lead))
        spare = room.width - sum(column.gap + column.width for column in columns)
        if not self.dots and spare > 0:  # where lines cross, they are easier to follow with room
            more = min(36, spare // len(columns))
            columns[1:] = [column._replace(gap=column.gap + more) for column in columns[1:]]
        boxes = unit_boxes(columns, body)
        self.cards = {
            (l, j): box._replace(y=HEADER + box.y, radius=DOT / 2 if self.dots else 8)
            for l, column in enumerate(boxes, 1)
            for j, box in enumerate(column, 1)
        }
        self.width, self.height = boxes[-1][0].right[0] + margin, HEADER + body
        tall = _label_height(net, self.detail)
        for l, j, i in () if self.dots else self.labels:
            x, y = self.cards[l + 1, j].left
            y += (tall + 2) * (i - (net.sizes[l - 1] + 1) / 2) - tall / 2
            self.pills[l, j, i] = Box(x - LEAD - pills[l + 1], y, pills[l + 1], tall)

    def _column(self, l: int, pill: float, body: float) -> Column:
        """Layer l's cards, with room on their left for its labels and its title."""
        across, down = max(_card_size(self.facts[unit]) for unit in self._units(l))
        gap = max(max(40, 0.16 * body) + pill + LEAD, width(self._title(l)) + 48 - across)
        return Column(self.net.sizes[l - 1], across, down, gap if l > 1 else 0)

    def _path(self, l: int, j: int, i: int) -> str:
        start, head = self.cards[l, i].right, self.cards[l + 1, j]
        if self.dots:
            return curve(start, head.left)
        pill, share = self.pills[l, j, i], (i - 0.5) / self.net.sizes[l - 1]
        end = head.x, head.y + head.height * (0.2 + 0.6 * share)
        return curve(start, pill.left) + curve(pill.right, end)

    def _paths_to_loss(self, units: Sequence[Unit]) -> str:
        loss = self.cards[len(self.layers) + 1, 1]
        return "".join(curve(self.cards[unit].right, loss.left) for unit in units)

    # The marks.

    def _heading(self, l: int) -> Mark:
        card, title = self.cards[l, 1], self._title(l)
        half = width(title) / 2
        x = card.middle[0] if self.dots else card.right[0] - half
        return Text(max(min(x, self.width - half), half), 10, title)

    def _spotlights(self, paths: dict[Link, str]) -> list[Mark]:
        """The glow on a highlighted connection's ways to the loss, and on each step's units."""
        halo = Stroke(style.LIT, 7 if self.dots else 11)

        def glow(units: Sequence[Unit], links: Sequence[Link], more: str = "") -> list[Mark]:
            boxes = [self.cards[u] for u in units] + [self.pills[c] for c in links if self.pills]
            lit: list[Mark] = [box.grown(4, style.LIT) for box in boxes]
            return [Path("".join(paths[c] for c in links) + more, halo), *lit] if links else lit

        marks: list[Mark] = []
        if chosen := self.net.highlighted:
            l, j, i = chosen
            onward = [c for c in paths if c[0] > l + 1 or (c[0] == l + 1 and c[2] == j)]
            units = list(dict.fromkeys([(l, i), (l + 1, j), *((c[0] + 1, c[1]) for c in onward)]))
            to_loss = ""
            if self.loss_facts:
                to_loss = self._paths_to_loss([u for u in units if u[0] == len(self.layers)])
                units.append((len(self.layers) + 1, 1))
            marks += glow(units, [chosen, *onward], to_loss)
        for step in self.steps:
            l, rows = step.l, step.units
            if step.stage == "error":
                links = [c for c in paths if c[0] == l and c[2] in rows]
            else:
                links = [c for c in paths if c[0] == l - 1 and c[1] in rows]
            lit = glow([(l, j) for j in rows], links if len(links) <= MAX_LIT else [])
            marks.append(Group(lit, range(step.index, step.index + 1), "focus"))
        return marks

    def _strokes(self, of_weights: bool) -> dict[Link, Stroke]:
        """How to draw each connection's weight, or else its gradient."""
        matrices = self.net.W if of_weights else [rows.grad_W for rows in self.net.rows]
        top, strokes = style.largest(*matrices), {}
        for l, j, i in self.labels:
            x = float(matrices[l - 1][j - 1, i - 1])
            look = style.signed(x, top, 4.5 if self.dots else 6)
            if self.dots:  # among hundreds of edges the small must fade, or the large are lost
                strength = 0.34 + 0.66 * (abs(x) / top if abs(x) < top else 1.0)
                look = look._replace(colour=style.tint(look.colour, strength))
            strokes[l, j, i] = look
        return strokes

    def _edges(self, paths: dict[Link, str]) -> list[Mark]:
        weights = self._strokes(True) if self.weights_shown else {}
        gradients = self._strokes(False) if self.gradients_shown else {}
        links, edges = list(paths), list[Mark]()
        if self.dots and not self.schedule:  # the widest go on top
            links.sort(key=lambda link: (gradients or weights)[link].width)
        for link in links:
            (l, j, _), path, marks = link, paths[link], list[Mark]()
            if weights:
                marks.append(Group([Path(path, weights[link])], self.weights_shown))
            if gradients and weights:
                marks.append(Group([Path(path, Stroke("#dfe3e9", 1))], self.gradients_shown))
            if gradients:
                known = self._reached("gradient", l + 1, j)
                marks.append(answer([Path(path, gradients[link])], known))
            if not self.dots:
                marks += self._pill(link)
            tip = "" if self.schedule else self.net.tip(*link)  # it would give answers away
            edges.append(Group(marks, ALWAYS, "edge", tip, name=str(self.net.symbols.w(*link))))
        return edges

    def _pill(self, link: Link) -> list[Mark]:
        box, chosen = self.pills[link], link == self.net.highlighted
        paint = (style.GLOW, Stroke(INK, 2.5)) if chosen else (style.PAPER, Stroke(width=1))
        marks: list[Mark] = [box.grown(0, *paint)]
        x, y = box.middle
        offsets = (-10, 11) if box.height == 2 * ROW else (0, 0)
        for (text, when), offset in zip(self.labels[link], offsets, strict=False):
            marks.append(answer([Text(x, y + offset, text)], when))
        return marks

    def _unit(self, unit: Unit) -> Mark:
        (l, j), box = unit, self.cards[unit]
        marks: list[Mark] = [box.grown(0, style.PANEL, Stroke(INK))]
        if self.net.off(l)[j - 1]:
            off: list[Mark] = [box.grown(0, "#dcdfe4", Stroke(INK))]
            if self.dots:
                off.append(Path(cross(*box.middle, box.width / 4), Stroke(INK)))
            marks.append(answer(off, self._reached("forward", l, j)))
        if not self.dots:
            marks += _rows(box, self.facts[unit])
        return Group(marks, role="node")

    def _loss(self) -> list[Mark]:
        if not self.loss_facts:
            return []
        box = self.cards[len(self.layers) + 1, 1]
        return [
            Path(self._paths_to_loss(self._units(len(self.layers))), Stroke(MUTED)),
            box.grown(0, style.PAPER, Stroke(INK)),
            Text(box.middle[0], 10, line("loss", bold=True)),
            *_rows(box, self.loss_facts),
        ]

    def _legend(self) -> Scene:
        """What the connections show, with as much of the key as fits on one line."""

        def key(stroke: Stroke, meaning: str) -> Scene:
            sample = Scene([Path("M0 12h30", stroke)], 30, LINE_HEIGHT)
            return beside([sample, written(line(meaning, colour=MUTED))], 6)

        def reading(what: str) -> Scene:
            parts = [written(line(f"Connections show {what}", colour=MUTED))]
            parts += [key(style.signed(-1, 3), "negative"), key(style.signed(1, 3), "positive")]
            parts.append(key(style.NOTHING_FLOWS, "zero"))
            if self.dots and not self.schedule and any(any(self.net.off(l)) for l in self.layers):
                parts.append(written(line(f"A crossed unit is {self.net.off_word}", colour=MUTED)))
            while beside(parts, 20).width > self.room.width:
                parts.pop()
            return beside(parts, 20)

        turns = {"weights": self.weights_shown, "gradients": self.gradients_shown}
        shown = [(reading(what), when) for what, when in turns.items() if when]
        across = max(scene.width for scene, _ in shown)
        return Scene([scene.at(0, 0, when) for scene, when in shown], across, LINE_HEIGHT)


def _widths(facts: Sequence[Fact]) -> tuple[float, float]:
    """The room for a card's names, and for its values."""
    names, values = zip(*(fact.sides for fact in facts), strict=True)
    return max(map(width, names)), max(map(width, values))


def _card_size(facts: Sequence[Fact]) -> tuple[float, float]:
    return max(44, sum(_widths(facts)) + 14), len(facts) * ROW + 6


def _rows(box: Box, facts: Sequence[Fact]) -> list[Mark]:
    """A card's facts, with their = signs in a column."""
    names, values = _widths(facts)
    x, marks = box.middle[0] + (names - values) / 2, list[Mark]()
    for row, fact in enumerate(facts):
        y, (name, value) = box.y + 4 + ROW * (row + 0.5), fact.sides
        marks += [Text(x, y, name, "end"), answer([Text(x, y, value, "start")], fact.when)]
    return marks
