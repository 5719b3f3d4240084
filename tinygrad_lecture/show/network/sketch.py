"""Small diagrams of a network, for a slide or a screen that has no room for the full one."""

from __future__ import annotations

from itertools import pairwise

from ...record.stages import Schedule
from ..scene import style
from ..scene.lettering import Line, line, width
from ..scene.marks import END, Box, Group, Mark, Path, Scene, Text, answer, flowed, stacked, written
from ..scene.panes import ROOMS
from ..scene.style import BACKWARD, FORWARD, INK, MUTED, Stroke
from ..text.notation import Symbol
from .diagram import Detail, Diagram, Fact
from .layer_numbers import Network

ROW, PILL, HEADER = 20, 21, 24


def overviews(net: Network, schedule: Schedule, shown: range, full: Diagram | None) -> list[Scene]:
    """The network in less detail than `full`, and in less again."""
    sizes = [(Detail.NUMBER, 0.0)] if full and full.pills else []
    if full:  # a deep network's dots come in two widths
        sizes += [(Detail.NONE, room.width) for room in ROOMS[1 if len(net.sizes) > 5 else 2 :]]
    scenes = [Sketch(net, detail, schedule, shown, room).scene() for detail, room in sizes]
    return [*scenes, strip(net, schedule, shown)]


class Sketch(Diagram):
    """A unit shows its z and δ, and a connection one number. With no detail, units are dots."""

    def __init__(
        self, net: Network, detail: Detail, schedule: Schedule, shown: range, room: float
    ) -> None:
        self.room = room  # for dots
        super().__init__(net, detail, schedule, shown)

    def scene(self) -> Scene:
        n, dots = self.net.symbols, self.detail is Detail.NONE
        how = "Width: {}; dashed is negative" if dots else "On each connection: {}"
        product = () if dots else (", ", self.net.rule(n.error_signal, n.unit_output))
        rule = line("the gradient", *product, colour=MUTED)
        start, end = how.split("{}")
        later = range(self.weights_shown.stop, END)
        readings = [(line("the weight", colour=MUTED), self.weights_shown), (rule, later)]
        keys = [(written(line(start, what, end, colour=MUTED)), when) for what, when in readings]
        widest = max(key.width for key, _ in keys)
        marks = [key.at((widest - key.width) / 2, 0, when) for key, when in keys if when]
        return stacked([super().scene(), Scene(marks, widest, ROW + 2)], centred=True)

    def _facts(self, l: int, j: int) -> list[Fact]:
        net, n, run = self.net, self.net.symbols, self.net.run
        assert run is not None
        z, delta = Symbol(n.z(l).letter), Symbol(n.delta(l).letter)
        if l == 1:
            return [Fact(z, net.listed(run.x[:, j - 1]), FORWARD)]
        layer, off = run.layer(l), f", {net.off_word}" * net.off(l)[j - 1]
        return [
            Fact(z, net.listed(layer.z[:, j - 1]) + off, FORWARD, self.reached("forward", l, j)),
            Fact(delta, net.listed(layer.delta[:, j - 1]), BACKWARD, self.reached("error", l, j)),
        ]

    def _loss_facts(self) -> list[Fact]:
        return [] if self.detail is Detail.NONE else super()._loss_facts()

    def _title(self, l: int) -> Line:
        name, kind = self.net.heading(l)
        roomy = self.detail is not Detail.NONE and l > 1
        short = self.detail is Detail.NONE and self.room < 70 * len(self.layers) and l > 1
        name = name.split()[-1] if short else name
        return line(line(name, bold=True), f" {kind}" * roomy, colour=MUTED)

    def _place(self) -> None:
        sizes, dots = self.net.sizes, self.detail is Detail.NONE
        self.cards, self.pills = {}, {}
        if dots:
            body = min(232, max(110, 30 * max(sizes)))
            dot = min(20, body // max(sizes) - 2)
            gap = max(38, min(170, (self.room - 60) // (len(sizes) - 1))) - dot
        else:
            stacks = (n * (m * (PILL + 2) + 8) for m, n in pairwise(sizes))
            body = max(*stacks, max(sizes[1:]) * (2 * ROW + 14), 3 * ROW + 14)
            gap = int(max(46, 0.2 * body))
        x = 28.0 - dot / 2 if dots else 0.0
        for l in self.layers:
            texts = [t for c, rows in self.labels.items() if c[0] == l - 1 for t, _ in rows]
            pill = max(map(width, texts), default=0) + 10
            x += (gap + (pill + 16) * bool(texts)) * (l > 1)
            units = [self.facts[l, j] for j in self._range(l)]
            across, down = (dot, dot) if dots else (max(map(_width, units)), _height(units[0]))
            for j in self._range(l):
                y = HEADER + body * (j - 0.5) / sizes[l - 1]
                self.cards[l, j] = Box(x, y - down / 2, across, down, radius=dot / 2 if dots else 8)
                for i in self._range(l - 1) if texts else ():
                    top = y + (PILL + 2) * (i - (sizes[l - 2] + 1) / 2) - PILL / 2
                    self.pills[l - 1, j, i] = Box(x - 16 - pill, top, pill, PILL)
            x += across
        self.width, self.height = x + (28 - dot / 2 if dots else 0), HEADER + body
        if facts := self._loss_facts():
            x, top = x + (24 if sizes[-1] == 1 else 50), HEADER + (body - _height(facts)) / 2
            self.loss_card = Box(x, top, _width(facts), _height(facts))
            self.width = x + _width(facts)

    def _heading(self, l: int) -> list[Mark]:
        card = self.cards[l, 1]
        if self.detail is Detail.NONE:
            return [Text(card.x + card.width / 2, 10, self._title(l))]
        return [Text(card.x + card.width, 10, self._title(l), "end")]

    def _unit(self, l: int, j: int, is_off: bool) -> Group:
        box = self.cards[l, j]
        marks: list[Mark] = [box.grown(0, style.PANEL, Stroke(INK))]
        if is_off:
            off: list[Mark] = [box.grown(0, "#dcdfe4", Stroke(INK))]
            if self.detail is Detail.NONE:
                x, y, arm = box.x + box.width / 2, box.y + box.height / 2, box.width / 4
                cross = (f"M{x - arm} {y - up}L{x + arm} {y + up}" for up in (arm, -arm))
                off.append(Path("".join(cross), Stroke(INK)))
            marks.append(answer(off, self.reached("forward", l, j)))
        if self.detail is not Detail.NONE:
            marks += _rows(box, self.facts[l, j])
        return Group(marks, role="node")

    def _loss(self) -> list[Mark]:
        if not (facts := self._loss_facts()):
            return []
        box, paths = self.loss_card, map(self._path_to_loss, self._range(self.layers[-1]))
        return [
            Path("".join(paths), Stroke(MUTED)),
            box.grown(0, style.PAPER, Stroke(INK)),
            Text(box.x + box.width / 2, 10, line("loss", bold=True)),
            *_rows(box, facts),
        ]


def _name(fact: Fact) -> Line:
    return line(fact.symbol, " = ", colour=fact.colour)


def _width(facts: list[Fact]) -> float:
    names = max(width(_name(fact)) for fact in facts)
    return names + max(width(line(fact.value, bold=True)) for fact in facts) + 12


def _height(facts: list[Fact]) -> float:
    return ROW * len(facts) + 4


def _rows(box: Box, facts: list[Fact]) -> list[Mark]:
    x, marks = box.x + 6 + max(width(_name(fact)) for fact in facts), list[Mark]()
    for row, fact in enumerate(facts):
        y, value = box.y + 2 + ROW * (row + 0.5), line(fact.value, colour=fact.colour, bold=True)
        marks += [Text(x, y, _name(fact), "end"), answer([Text(x, y, value, "start")], fact.when)]
    return marks


def strip(net: Network, schedule: Schedule, shown: range) -> Scene:
    """A box for each layer, with the step's layer lit."""
    boxes = []
    for l, size in enumerate(net.sizes, 1):
        name, kind = net.heading(l)
        rows = line(name, bold=True), line(f"{size:,} {kind}", colour=MUTED)
        box = Box(4, 4, max(map(width, rows)) + 16, 2 * ROW + 6, style.PANEL, Stroke(INK))
        marks: list[Mark] = [
            Group([box.grown(4, style.LIT)], range(index, index + 1), "focus")
            for index, layer in ((step.index, step.l) for step in schedule.steps)
            if layer == l and index in shown
        ]
        marks += [box, *(Text(4 + box.width / 2, 17 + ROW * k, r) for k, r in enumerate(rows))]
        if l < len(net.sizes):
            marks.append(Text(box.width + 20, 27, line("→", colour=MUTED)))
        boxes.append(Scene(marks, box.width + 8 + 24 * (l < len(net.sizes)), box.height + 8))
    return flowed(boxes, ROOMS[-1 if len(boxes) < 5 else 1].width, 0, 0)
