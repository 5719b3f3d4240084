"""Units in columns, joined by their connections.

A connection's label is not put where edges cross. The labels of a unit's incoming connections are
stacked beside it, like the row of the matrix that they are, so none can cover another.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...record.stages import Schedule
from ..palette import colour
from ..scene import style
from ..scene.lettering import Line, line, width
from ..scene.marks import ALWAYS, END, Box, Group, Mark, Path, Scene, Text, answer, curve
from ..scene.style import BACKWARD, FORWARD, INK, MUTED, Stroke
from ..text.notation import Symbol
from ..text.numbers import number
from .layer_numbers import LISTED_EXAMPLES, Network

ROW, HEADER, DOT, CIRCLE = 24, 58, 22, 54
NEVER = range(0)


class Detail(Enum):
    """How much a connection's label says."""

    FULL = "the weight, and δ × z = the gradient"
    WORKED = "one of those two"
    NUMBER = "one number"
    NONE = "no labels, and units as dots"
    VALUE = "no labels, and units as circles that hold their z"


class Fact(NamedTuple):
    """A row of a unit's card: symbol = value, from the step that works it out."""

    symbol: str | Symbol
    value: str
    colour: str = INK
    when: range = ALWAYS


class Diagram:
    """The diagram of `net` at one level of detail. It fills in as `schedule` goes on."""

    def __init__(
        self, net: Network, detail: Detail, schedule: Schedule | None = None, shown: range = NEVER
    ) -> None:
        self.net, self.detail, self.schedule = net, detail, schedule
        steps = schedule.steps if schedule else []
        self.steps = [(s.index, s.stage, s.l, s.units) for s in steps if s.index in shown]
        self.layers = range(1, len(net.sizes) + 1)
        self.chosen = net.highlighted()
        self.plain = detail is Detail.VALUE
        if not net.run or net.options.edges == "weights":
            self.weights_shown = ALWAYS
        else:
            self.weights_shown = range(-1, schedule.start("gradient")) if schedule else NEVER
        self.facts = {unit: self._facts(*unit) for unit in self._units()}
        self.labels = {c: self._label(*c) for c in self.connections()}
        self._place()

    def connections(self) -> Iterator[tuple[int, int, int]]:
        """Each (l, j, i)."""
        for l, matrix in enumerate(self.net.W, start=1):
            for j, i in np.ndindex(matrix.shape):
                yield l, j + 1, i + 1

    def scene(self) -> Scene:
        """All the marks."""
        marks: list[Mark] = [mark for l in self.layers for mark in self._heading(l)]
        if self.plain:
            return Scene([*marks, *self._circles()], self.width, self.height)
        marks += self._spotlights()
        marks += self._edges()
        marks += [self._unit(l, j, self.net.off(l)[j - 1]) for l, j in self._units()]
        return Scene([*marks, *self._loss()], self.width, self.height)

    def _units(self) -> list[tuple[int, int]]:
        return [(l, j + 1) for l, size in enumerate(self.net.sizes, 1) for j in range(size)]

    def reached(self, stage: str, l: int, j: int) -> range:
        """The steps at which a stage is done for unit j of layer l."""
        return range(self.schedule.index(stage, l, j), END) if self.schedule else ALWAYS

    # What it says.

    def _facts(self, l: int, j: int) -> list[Fact]:
        net, n, run = self.net, self.net.symbols, self.net.run
        if run and self.plain:
            z = number(round(net.z(l)[0, j - 1], 2))
            return [Fact("", z, INK, self.reached("forward", l, j) if l > 1 else ALWAYS)]
        if l == 1:
            return [Fact(n.z(1, j), net.listed(net.z(1)[:, j - 1]) if run else "", FORWARD)]
        biases, facts = net.weights[l - 2].b, []
        if biases is not None and (not run or self.detail is Detail.FULL):
            facts.append(
                Fact(
                    net.name(l - 1, j, net.sizes[l - 2] + 1),
                    net.listed(biases[j - 1 : j]),
                    MUTED if run else INK,
                )
            )
        if not run:
            return [Fact(n.z(l, j), "", FORWARD), *facts]
        layer, forward = net.layer(l), self.reached("forward", l, j)
        return [
            *facts,
            Fact(n.a(l, j), net.listed(layer.a[:, j - 1]), INK, forward),
            Fact(n.z(l, j), net.listed(layer.z[:, j - 1]), FORWARD, forward),
            Fact(
                n.delta(l, j),
                net.listed(layer.delta[:, j - 1]),
                BACKWARD,
                self.reached("error", l, j),
            ),
        ]

    def _loss_facts(self) -> list[Fact]:
        net, run, last = self.net, self.net.run, len(self.net.sizes)
        if not run or self.plain or net.opened:
            return []
        when, facts = self.reached("forward", last, net.sizes[-1]), []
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
        if self.detail in (Detail.NONE, Detail.VALUE):
            return []
        wordy, full = self.detail is not Detail.NUMBER, self.detail is Detail.FULL
        rows = [(self.net.weight(l, j, i, wordy), ALWAYS if full else self.weights_shown)]
        if self.net.run and (full or self.weights_shown != ALWAYS):
            rows.append((self.net.gradient(l, j, i, wordy), self.reached("gradient", l + 1, j)))
        return [(text, when) for text, when in rows if when]

    # Where it goes.

    def _place(self) -> None:
        net, bare = self.net, self.detail is Detail.NONE
        self.pill_height = 2 * ROW if self.detail is Detail.FULL and net.run else ROW + 2
        pitch = self.pill_height + (8 if self.detail is Detail.FULL else 4)
        sizes = {l: _card_size([self.facts[l, j] for j in self._range(l)]) for l in self.layers}
        if bare:
            sizes = dict.fromkeys(self.layers, (DOT, DOT))
            body = max(200.0, (DOT + 4) * max(net.sizes))
        elif self.plain:
            sizes, body = dict.fromkeys(self.layers, (CIRCLE, CIRCLE)), 4.0 * (CIRCLE + 6)
        else:
            stacks = [n * (m * pitch + 14) for m, n in pairwise(net.sizes)]
            body = max(*stacks, *(net.sizes[l - 1] * (sizes[l][1] + 26) for l in self.layers))
            body += 24 * max(net.sizes) * (body < 500 and not self.schedule)
        self.cards: dict[tuple[int, int], Box] = {}
        self.pills: dict[tuple[int, int, int], Box] = {}
        x = 20.0 * bare
        for l in self.layers:
            texts = [t for c, rows in self.labels.items() if c[0] == l - 1 for t, _ in rows]
            pill = max(map(width, texts), default=0) + 18
            if l > 1 and self.plain:
                x += 44
            elif l > 1:
                x += min(420, 1500 / len(net.W)) if bare else max(84, 0.16 * body) + pill + 34
            across, down = sizes[l]
            for j in self._range(l):
                y = HEADER + body * (j - 0.5) / net.sizes[l - 1]
                self.cards[l, j] = Box(
                    x, y - down / 2, across, down, radius=27 if self.plain else 11
                )
                for i in self._range(l - 1) if texts else ():
                    top = y + pitch * (i - (net.sizes[l - 2] + 1) / 2) - self.pill_height / 2
                    self.pills[l - 1, j, i] = Box(x - 34 - pill, top, pill, self.pill_height)
            x += across
        self.width, self.height = x + 30 * bare, HEADER + body
        if facts := self._loss_facts():
            (across, down), lead = _card_size([facts]), 44 if net.sizes[-1] == 1 else 90
            self.loss_card = Box(x + lead, HEADER + (body - down) / 2, across, down, radius=11)
            self.width = x + lead + across

    def _range(self, l: int) -> range:
        return range(1, self.net.sizes[l - 1] + 1)

    def _path(self, l: int, j: int, i: int) -> str:
        start, (x, y) = _right(self.cards[l, i]), _left(self.cards[l + 1, j])
        if not (pill := self.pills.get((l, j, i))):
            return f"M{start[0]} {start[1]}L{x} {y}" if self.plain else curve(start, (x, y))
        spread = (i - 0.5) / self.net.sizes[l - 1] - 0.5
        end = x, y + spread * 0.6 * self.cards[l + 1, j].height
        return curve(start, _left(pill)) + curve(_right(pill), end)

    def _path_to_loss(self, j: int) -> str:
        return curve(_right(self.cards[self.layers[-1], j]), _left(self.loss_card))

    # The marks.

    def _heading(self, l: int) -> list[Mark]:
        card, (name, kind) = self.cards[l, 1], self.net.heading(l)
        half = width(line(name, bold=True), 18) / 2
        x = min(max(card.middle[0], half), self.width - half + 16)
        return [Text(x, 12, line(name, bold=True), size=18), Text(x, 35, line(kind, colour=MUTED))]

    def _spotlights(self) -> list[Mark]:
        def glow(
            units: Sequence[tuple[int, int]], edges: Sequence[tuple[int, int, int]]
        ) -> list[Mark]:
            bare = self.detail is Detail.NONE
            halo = Stroke(style.LIT, 7) if bare else style.HALO
            boxes = [self.cards[u] for u in units] + [self.pills[c] for c in edges if not bare]
            paths = "".join(self._path(*c) for c in edges)
            return [*[Path(paths, halo)] * bool(paths), *(b.grown(4, style.LIT) for b in boxes)]

        marks: list[Mark] = []
        if self.chosen:
            l, j, i = self.chosen
            onward = [c for c in self.labels if c[0] > l + 1 or (c[0] == l + 1 and c[2] == j)]
            units = list(dict.fromkeys([(l, i), (l + 1, j), *((c[0] + 1, c[1]) for c in onward)]))
            marks += glow(units, [self.chosen, *onward])
            if self._loss_facts():
                last = [j for l, j in units if l == self.layers[-1]]
                marks.append(Path("".join(map(self._path_to_loss, last)), style.HALO))
                marks.append(self.loss_card.grown(4, style.LIT))
        for index, stage, l, rows in self.steps:
            if stage == "error":
                edges = [c for c in self.labels if c[0] == l and c[2] in rows]
            else:
                edges = [c for c in self.labels if c[0] == l - 1 and c[1] in rows]
            edges = edges if len(edges) <= 32 else []  # more would be one yellow blot
            marks.append(
                Group(glow([(l, j) for j in rows], edges), range(index, index + 1), "focus")
            )
        return marks

    def _edges(self) -> list[Mark]:
        net, run = self.net, self.net.run
        thickest = 4.5 if self.detail is Detail.NONE else style.THICKEST
        top_weight = style.largest(*net.W)
        top_gradient = style.largest(*(rows.grad_W for rows in net.rows))

        def stroke(x: float, top: float) -> Stroke:
            look = style.signed(x, top, thickest)
            if self.detail is not Detail.NONE:
                return look
            # Among hundreds of edges the small ones must fade, or the large ones are lost.
            strength = 0.34 + 0.66 * (abs(x) / top if abs(x) < top else 1.0)
            return look._replace(colour=style.tint(look.colour, strength))

        groups = []
        for (l, j, i), rows in self.labels.items():
            path, marks, size = self._path(l, j, i), list[Mark](), 0.0
            known = self.reached("gradient", l + 1, j)
            if self.weights_shown:
                size = net.W[l - 1][j - 1, i - 1]
                marks.append(Group([Path(path, stroke(size, top_weight))], self.weights_shown))
            if run and self.weights_shown != ALWAYS:
                size = net.layer(l + 1).grad_W[j - 1, i - 1]
                if self.schedule:
                    waiting = range(self.weights_shown.stop, END)
                    marks.append(Group([Path(path, Stroke("#dfe3e9", 1))], waiting))
                marks.append(answer([Path(path, stroke(size, top_gradient))], known))
            marks += self._pill(self.pills[l, j, i], rows, (l, j, i) == self.chosen) if rows else []
            edge = Group(marks, ALWAYS, "edge", net.tip(l, j, i), known.start)
            name = str(net.symbols.w(l, j, i))
            groups.append((abs(size), edge._replace(name=name, connection=(l, j, i))))
        if self.detail is Detail.NONE and not self.schedule:
            groups.sort(key=lambda pair: pair[0])
        return [group for _, group in groups]

    def _circles(self) -> list[Mark]:
        """Plain edges and units. Those of a step each take their receiving unit's colour."""
        edges: list[Mark] = [Path("".join(self._path(*c) for c in self.labels), Stroke())]
        units: list[Mark] = [box.grown(0, style.PAPER, Stroke(INK)) for box in self.cards.values()]
        for index, _, l, rows in self.steps:
            for j in rows:
                now, stroke = range(index, index + 1), Stroke(colour(j - 1), 3.5)
                into = "".join(self._path(l - 1, j, i) for i in self._range(l - 1))
                edges.append(Group([Path(into, stroke)], now))
                units.append(Group([self.cards[l, j].grown(0, unit_tint(j), stroke)], now))
        for unit, box in self.cards.items():
            z, middle = self.facts[unit][0], box.middle
            units.append(answer([Text(*middle, line(z.value), size=18)], z.when))
        return edges + units

    def _pill(self, box: Box, rows: Sequence[tuple[Line, range]], chosen: bool) -> list[Mark]:
        paint = (style.GLOW, Stroke(INK, 2.5)) if chosen else (style.PAPER, Stroke(width=1))
        marks: list[Mark] = [box.grown(0, *paint)]
        x, y = box.middle
        offsets = (-11, 12) if box.height == 2 * ROW else (0, 0)
        for (text, when), offset in zip(rows, offsets, strict=False):
            marks.append(answer([Text(x, y + offset, text)], when))
        return marks

    def _unit(self, l: int, j: int, is_off: bool) -> Group:
        box = self.cards[l, j]
        marks: list[Mark] = [box.grown(0, style.PANEL, Stroke(INK, 1.8))]
        if is_off:
            x, y = box.x + box.width / 2, box.y
            off: list[Mark] = [box.grown(0, "#dcdfe4", Stroke(INK, 1.8))]
            if self.detail is Detail.NONE:
                cross = f"M{x - 5} {y + 6}L{x + 5} {y + 16}M{x + 5} {y + 6}L{x - 5} {y + 16}"
                off.append(Path(cross, Stroke(INK, 2)))
            else:
                off.append(Box(x - 40, y - 17, 80, 20, INK, radius=10))
                off.append(Text(x, y - 7, line(self.net.off_word, colour=style.PAPER, bold=True)))
            marks.append(answer(off, self.reached("forward", l, j)))
        if self.detail is not Detail.NONE:
            marks += _rows(box, self.facts[l, j])
        return Group(marks, role="node")

    def _loss(self) -> list[Mark]:
        if not self._loss_facts():
            return []
        box, paths = self.loss_card, map(self._path_to_loss, self._range(self.layers[-1]))
        return [
            Path("".join(paths), Stroke(MUTED, 1.8)),
            box.grown(0, style.PAPER, Stroke(INK, 1.8)),
            Text(box.x + box.width / 2, 12, line("loss", bold=True), size=18),
            *_rows(box, self._loss_facts()),
        ]


def unit_tint(j: int) -> str:
    """The pale colour that ties unit j to its row of a matrix."""
    return style.tint(colour(j - 1), 0.35)


def _name(fact: Fact) -> Line:
    return line(fact.symbol, " = " if fact.value else "", colour=fact.colour)


def _value(fact: Fact) -> Line:
    return line(fact.value, colour=fact.colour, bold=fact.colour != MUTED)


def _columns(facts: Sequence[Fact]) -> tuple[float, float]:
    return max(width(_name(f), 17) for f in facts), max(width(_value(f), 17) for f in facts)


def _card_size(cards: Sequence[Sequence[Fact]]) -> tuple[float, float]:
    return max(60, *(sum(_columns(facts)) + 22 for facts in cards)), len(cards[0]) * ROW + 16


def _rows(box: Box, facts: Sequence[Fact]) -> list[Mark]:
    names, values = _columns(facts)
    x, marks = box.x + (box.width - names - values) / 2 + names, list[Mark]()
    for row, fact in enumerate(facts):
        y = box.y + 9 + ROW * (row + 0.5)
        if fact.value:
            marks.append(Text(x, y, _name(fact), "end", 17))
            marks.append(answer([Text(x, y, _value(fact), "start", 17)], fact.when))
        else:
            marks.append(Text(box.x + box.width / 2, y, _name(fact), size=17))
    return marks


def _left(box: Box) -> tuple[float, float]:
    return box.x, box.y + box.height / 2


def _right(box: Box) -> tuple[float, float]:
    return box.x + box.width, box.y + box.height / 2
