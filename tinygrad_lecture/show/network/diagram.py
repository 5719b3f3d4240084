"""Units in columns, joined by their connections, in as much detail as there is room for.

A connection's label is not put where edges cross. The labels of a unit's incoming connections are
stacked beside it, like the row of the matrix that they are, so none can cover another.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise

import numpy as np

from ...record import Array
from ...record.stages import NetworkStep
from .. import style
from ..graph.diagram import ROW, Arrow, Card, Fact, Spot, drawn, fact, listing
from ..graph.layout import Layout
from ..scene.lettering import Line, line, plain, width
from ..scene.marks import (
    ALWAYS,
    END,
    Box,
    Mark,
    Path,
    Progress,
    Scene,
    Text,
    answer,
    beside,
    cross,
    stacked,
    written,
)
from ..scene.step_layouts import Room
from ..style import BACKWARD, FORWARD, INK, MUTED, PANEL, Stroke
from ..text.numbers import number
from .layer_numbers import LISTED_EXAMPLES, Link, Network, Unit
from .layout import Column, curve, unit_boxes

MAX_LABELLED, MAX_UNITS, MAX_LAYERS = 36, 16, 12  # connections into a layer; units in one; layers
MAX_LIT = 32  # connections; more would be one yellow blot
HEADER, LEGEND, DOT = 26, 24, 22
GREY = "#dcdfe4"
LEAD = 18  # from a connection's label to its unit


class Detail(IntEnum):
    """How much a diagram says: the number of rows on a unit's card."""

    FULL = 4  # b, a, z and δ; a connection's weight, and δ × z = its gradient
    WORKED = 3  # a, z and δ; a connection's weight or else δ × z = its gradient
    NUMBER = 2  # z and δ; one number for a connection
    DOTS = 0


class Wording:
    """The facts of `net`, which fill in with a stepper's `progress`, if there is any.

    The connections show `weights` at some steps, and `gradients` at the others.
    """

    def __init__(self, net: Network, detail: Detail, progress: Progress) -> None:
        self.net, self.detail, self.progress = net, detail, progress
        change = min(progress["gradient"].values()) if progress else -1
        if not net.run or net.options.edges == "weights":
            change = END
        self.weights, self.gradients = range(-1, change), range(change, END)

    def unit(self, l: int, j: int) -> list[Fact]:
        """The card of unit j in layer l."""
        net, n, brief = self.net, self.net.symbols, self.detail is Detail.NUMBER
        z = net.unit_label(l, j) or (n.unit_output if brief else n.z(l, j))
        if l == 1:
            return [fact(z, net.listed(net.z(1)[:, j - 1]) if net.run else "", FORWARD)]
        biases, facts = net.weights[l - 2].b, []
        if biases is not None and (not net.run or self.detail is Detail.FULL):
            name = net.name(l - 1, j, net.sizes[l - 2] + 1)
            facts.append(fact(name, net.listed(biases[j - 1 : j]), MUTED if net.run else INK))
        if not net.run:
            return [fact(z, "", FORWARD), *facts]
        layer = net.layer(l)
        forward, back = (self.progress.when(stage, (l, j)) for stage in ("forward", "error"))
        if not brief:
            facts.append(fact(n.a(l, j), net.listed(layer.a[:, j - 1]), INK, forward))
        output = f"0, {net.off_word}" if (l, j) in net.off else net.listed(layer.z[:, j - 1])
        facts.append(fact(z, output, FORWARD, forward))
        delta = n.error_signal if brief else n.delta(l, j)
        return [*facts, fact(delta, net.listed(layer.delta[:, j - 1]), BACKWARD, back)]

    def loss(self) -> list[Fact]:
        """The card of the loss, with the output and the target if they are few."""
        net, run = self.net, self.net.run
        if not run or net.opened:
            return []
        when, facts = self.progress.when("forward", (len(net.sizes), net.sizes[-1])), []
        if np.ndim(run.targets) == 2 and run.targets.shape[1] == net.sizes[-1] == 1:
            y = net.listed(run.layers[-1].z[:, 0])
            facts.append(fact(net.symbols.prediction, y, FORWARD, when))
        if np.ndim(run.targets) == 2 and 1 in run.target_vectors.shape:
            t = run.target_vectors.ravel()
            if run.target_vectors.shape[1] <= LISTED_EXAMPLES:
                facts.append(fact(net.symbols.target, net.listed(t)))
            elif run.loss_name and np.count_nonzero(t) == t.max() == 1:
                facts.append(fact(net.symbols.target, f"1 at unit {t.argmax() + 1}"))
        return [*facts, fact(net.loss, number(run.loss, net.digits), INK, when)]

    def connection(self, l: int, j: int, i: int) -> list[Fact]:
        """Its weight and its gradient: together in full detail, and otherwise in turn."""
        net, full, facts = self.net, self.detail is Detail.FULL, []
        if full or self.weights:
            weight = line(number(net.W[l - 1][j - 1, i - 1], net.digits))
            if self.detail is not Detail.NUMBER:
                colour = MUTED if net.run else INK
                weight = line(net.name(l, j, i), f" = {weight[0].text}", colour=colour)
            facts.append(Fact((), weight, ALWAYS if full else self.weights))
        if net.run and (full or self.gradients):
            facts.append(
                Fact((), self._gradient(l, j, i), self.progress.when("gradient", (l + 1, j)))
            )
        return facts

    def _gradient(self, l: int, j: int, i: int) -> Line:
        """δ × z = the gradient, or the gradient alone where it is a sum over examples."""
        rows, digits = self.net.layer(l + 1), self.net.digits
        result = line(number(rows.grad_W[j - 1, i - 1], digits), bold=True)
        if self.detail is Detail.NUMBER:
            return result
        if self.net.count != 1:
            return line("grad ", result)
        delta = line(number(rows.delta[0, j - 1], digits), colour=BACKWARD)
        z = line(number(rows.inputs[0, i - 1], digits, bracket=True), colour=FORWARD)
        direct = rows.direct_W[j - 1, i - 1]
        more = f" + {number(direct, digits, bracket=True)}" if direct else ""
        return line(delta, " × ", z, more, " = ", result)


def fullest_diagram(net: Network, room: Room, progress: Progress) -> Diagram | None:
    """The most detailed diagram that fits `room`, unless the network is too large even for dots."""
    if max(net.sizes) > MAX_UNITS or len(net.sizes) > MAX_LAYERS:
        return None
    for detail in Detail.FULL, Detail.WORKED, Detail.NUMBER:
        few = max(matrix.size for matrix in net.W) <= MAX_LABELLED
        if few and HEADER + _least_height(net, detail) + LEGEND <= room.height:
            diagram = Diagram(Wording(net, detail, progress), room)
            if diagram.width <= room.width:
                return diagram
    return Diagram(Wording(net, Detail.DOTS, progress), room)


def _least_height(net: Network, detail: Detail) -> float:
    """The height of the tallest column of labels or of cards."""
    pitch = 2 + (2 * ROW if detail is Detail.FULL and net.run else ROW)
    labels = (units * (inputs * pitch + 8) for inputs, units in pairwise(net.sizes))
    card = (detail if net.run else 2) * ROW + 14
    return max(*labels, max(net.sizes[1:]) * card, 3 * ROW + 14)


class Diagram:
    """A network at one level of detail. The loss is the one unit of a layer after the last."""

    def __init__(self, words: Wording, room: Room) -> None:
        net = self.net = words.net
        self.words, self.room, self.dots = words, room, words.detail is Detail.DOTS
        self.links, self.last = list(net.connections), len(net.sizes)
        self.contents: dict[Unit, Scene] = {}
        self.labels: dict[Link, Scene] = {}
        self.pills = defaultdict[int, float](float)  # the width of the labels into each layer
        free = room.height - HEADER - LEGEND
        if self.dots:
            body, margin = min(free, max(280, (DOT + 4) * max(net.sizes))), 28
            dot = min(DOT, body // max(net.sizes) - 2)
            gap = min(body + 60, (min(room.width, 1500) - 2 * margin - dot) // len(net.W)) - dot
            columns = [Column(size, dot, dot, gap) for size in net.sizes]
        else:
            body, margin = min(free, 1.2 * _least_height(net, words.detail)), 0
            columns = self._columns_of_cards(body)
        boxes = unit_boxes([columns[0]._replace(gap=margin), *columns[1:]], body)
        self.width, self.height = boxes[-1][0].right[0] + margin, HEADER + body
        self.boxes = {
            (l, j): box._replace(y=HEADER + box.y, radius=DOT / 2 if self.dots else 8)
            for l, column in enumerate(boxes, 1)
            for j, box in enumerate(column, 1)
        }

    def scene(self, steps: Sequence[NetworkStep] = ()) -> Scene:
        """The picture, over a line that says what the connections show. The `steps` glow."""
        arrows = self._arrows()
        paths, seats = zip(*map(self._route, arrows), strict=True)
        layout = Layout([*self.boxes.values()], seats, paths, "", self.width, self.height)
        cards: dict[Hashable, Card] = {unit: self._card(unit) for unit in self.boxes}
        marks = [self._heading(l, box) for (l, j), box in self.boxes.items() if j == 1]
        marks += drawn(cards, [*arrows.values()], layout, self._spots(steps), Stroke(GREY, 1))
        return stacked([Scene(marks, self.width, self.height), self._legend()], centred=True)

    def _columns_of_cards(self, body: float) -> list[Column]:
        """Write the cards and the labels. A column has room on its left for those and its title."""
        net, columns = self.net, []
        for unit in ((l, j + 1) for l, size in enumerate(net.sizes, 1) for j in range(size)):
            self.contents[unit] = listing(*self.words.unit(*unit), centred=False)
        for link in net.connections:
            label = self.labels[link] = listing(*self.words.connection(*link))
            self.pills[link[0] + 1] = max(self.pills[link[0] + 1], label.width + 12)
        if loss := self.words.loss():
            self.contents[self.last + 1, 1] = listing(*loss, centred=False)
            self.links += [(self.last, 1, i + 1) for i in range(net.sizes[-1])]
        for l in (l for l, j in self.contents if j == 1):
            contents = [content for unit, content in self.contents.items() if unit[0] == l]
            across, title = max(44, *(c.width + 14 for c in contents)), width(self._title(l))
            gap = max(max(40, 0.16 * body) + self.pills[l] + LEAD, title + 48 - across)
            if l > self.last:
                gap = 24 if net.sizes[-1] == 1 else 50
            columns.append(Column(len(contents), across, contents[0].height + 6, gap))
        # With some spare room, lines that cross are easier to follow.
        spare = self.room.width - sum(c.gap + c.width for c in columns) + columns[0].gap
        return [c._replace(gap=c.gap + max(0, min(36, spare // len(columns)))) for c in columns]

    def _route(self, link: Link) -> tuple[str, Box]:
        """A connection's path, and where its label goes."""
        l, j, i = link
        start, head = self.boxes[l, i].right, self.boxes[l + 1, j]
        if link not in self.labels:
            return curve(start, head.left), head
        across, tall, count = self.pills[l + 1], self.labels[link].height, self.net.sizes[l - 1]
        y = head.middle[1] + (tall + 2) * (i - (count + 1) / 2)
        pill = Box(head.x - LEAD - across, y - tall / 2, across, tall)
        end = head.x, head.y + head.height * (0.2 + 0.6 * (i - 0.5) / count)
        return curve(start, pill.left) + curve(pill.right, end), pill

    def _arrows(self) -> dict[Link, Arrow]:
        net, words, looks = self.net, self.words, defaultdict(list)
        for link, stroke in self._strokes(net.W) if words.weights else ():
            looks[link].append((stroke, words.weights))
        for link, stroke in self._strokes([r.grad_W for r in net.rows]) if words.gradients else ():
            looks[link].append((stroke, words.progress.when("gradient", _ends(link)[1])))
        arrows = {}
        # Where many cross, the widest go on top. In a stepper, that would give answers away.
        on_top = self.dots and not words.progress
        for link in sorted(looks, key=lambda link: looks[link][0][0].width if on_top else 0):
            name, tip = str(net.symbols.w(*link)), "" if words.progress else net.tip(*link)
            arrows[link] = Arrow(*_ends(link), looks[link], self.labels.get(link), name, tip)
        return arrows | {link: Arrow(*_ends(link)) for link in self.links[len(looks) :]}

    def _strokes(self, matrices: Sequence[Array]) -> Iterator[tuple[Link, Stroke]]:
        top, numbers = style.largest(*matrices), (x for M in matrices for x in M.ravel().tolist())
        for link, x in zip(self.net.connections, numbers, strict=True):
            yield link, style.signed(x, top, 4.5 if self.dots else 6, self.dots)

    def _spots(self, steps: Sequence[NetworkStep]) -> Iterator[Spot]:
        """A highlighted connection with its ways to the loss, and what each step reads."""
        ends = list(map(_ends, self.links))
        if chosen := self.net.highlighted:
            sender, receiver = _ends(chosen)
            later = [receiver, *(unit for unit in self.boxes if unit[0] > receiver[0])]
            yield Spot([sender, *later, *(pair for pair in ends if pair[0] in later)])
            yield Spot([(sender, receiver)], chosen=True)
        for step in steps:
            units, side = [(step.l, j) for j in step.units], 0 if step.stage == "error" else 1
            read = [pair for pair in ends if pair[side] in units]
            keys = [*units, *(read if len(read) <= MAX_LIT else ())]
            yield Spot(keys, range(step.index, step.index + 1))

    def _card(self, unit: Unit) -> Card:
        """A unit that is off turns grey, and if it has no text it is crossed out."""
        box, marks = self.boxes[unit], list[Mark]()
        if unit in self.net.off:
            grey = Box(-box.width / 2, -box.height / 2, *box[2:4], GREY, Stroke(INK), box.radius)
            crossed = [Path(cross(0, 0, box.width / 4), Stroke(INK))] if self.dots else []
            marks.append(answer([grey, *crossed], self.words.progress.when("forward", unit)))
        if unit in self.contents:
            marks.append(self.contents[unit].about((0, 0)))
        return Card(Scene(marks, 0, 0), unit[0], PANEL, Stroke(INK), plain(self._title(unit[0])))

    def _title(self, l: int) -> Line:
        name, kind = self.net.heading(l) if l <= self.last else ("loss", "")
        if self.dots and self.room.width < 80 * self.last and l > 1:
            name = str(self.net.symbols.layer_number(l))
        return line(line(name, bold=True), "" if self.dots else f" {kind}".rstrip(), colour=MUTED)

    def _heading(self, l: int, first: Box) -> Mark:
        half = width(title := self._title(l)) / 2
        x = first.middle[0] if self.dots else min(first.middle[0], first.right[0] - half)
        return Text(max(min(x, self.width - half), half), 10, title)

    def _legend(self) -> Scene:
        """What the connections show, with as much of the key as fits on one line."""
        turns = {"weights": self.words.weights, "gradients": self.words.gradients}
        said = (Fact((), line(f"Connections show {k}", colour=MUTED), turns[k]) for k in turns)
        parts = [listing(*(fact for fact in said if fact.when))]
        for x, meaning in (-1, "negative"), (1, "positive"), (0, "zero"):
            sample = Scene([Path("M0 12h30", style.signed(x, 3))], 36, LEGEND)
            parts.append(beside([sample, written(line(meaning, colour=MUTED))]))
        if self.dots and self.net.off and not self.words.progress:
            parts.append(written(line(f"A crossed unit is {self.net.off_word}", colour=MUTED)))
        return self.room.first_fitting(beside(parts[:count], 20) for count in range(5, 0, -1))


def _ends(link: Link) -> tuple[Unit, Unit]:
    l, j, i = link
    return (l, i), (l + 1, j)
