"""Units in columns, joined by their connections, in as much detail as there is room for.

A connection's label is not put where edges cross. The labels of a unit's incoming connections are
stacked beside it, like the row of the matrix that they are, so none can cover another.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from ...record.stages import Schedule
from ..scene import style
from ..scene.lettering import Line, line, plain, width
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
from ..scene.style import INK, MUTED, Stroke
from . import cards
from .cards import ROW, Detail
from .layer_numbers import Link, Network, Unit
from .layout import Column, unit_boxes

MAX_LABELLED, MAX_UNITS, MAX_LAYERS = 36, 16, 12  # connections into a layer; units in one; layers
MAX_LIT = 32  # connections; more would be one yellow blot
HEADER, DOT = 26, 22
LEAD = 18  # from a connection's label to its unit
NEVER = range(0)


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
    pitch = _label_height(net, detail) + 2
    labels = (units * (inputs * pitch + 8) for inputs, units in pairwise(net.sizes))
    return max(*labels, max(net.sizes[1:]) * (rows * ROW + 14), 3 * ROW + 14)


class Diagram:
    """The diagram of `net` at one level of detail. It fills in as `schedule` goes on.

    The loss, where it is shown, is the one unit of a layer after the last.
    """

    def __init__(
        self, net: Network, detail: Detail, room: Room, schedule: Schedule | None, shown: range
    ) -> None:
        self.net, self.detail, self.room, self.schedule = net, detail, room, schedule
        self.steps = [step for step in schedule.steps if step.index in shown] if schedule else []
        self.dots, self.last = detail is Detail.DOTS, len(net.sizes)
        if not net.run or net.options.edges == "weights":
            self.weights_shown = ALWAYS
        else:
            self.weights_shown = range(-1, schedule.start("gradient")) if schedule else NEVER
        self.gradients_shown = range(self.weights_shown.stop, END) if self.weights_shown else ALWAYS
        self.contents: dict[Unit, Scene] = {}
        self.labels: dict[Link, list[tuple[Line, range]]] = {}
        if not self.dots:
            self.labels = {link: self._label(*link) for link in net.connections}
            self.contents = {
                unit: cards.listing(cards.of_unit(net, *unit, detail, self._reached))
                for unit in net.units
            }
            if loss := cards.of_loss(net, self._reached):
                self.contents[self.last + 1, 1] = cards.listing(loss)
        self._place()

    def scene(self) -> Scene:
        """All the marks, over a line that says what the connections show."""
        paths = {link: self._path(*link) for link in self.net.connections}
        marks = [self._heading(l, box) for (l, j), box in self.boxes.items() if j == 1]
        marks += [*self._spotlights(paths), *self._edges(paths)]
        if to_loss := self._paths_to_loss(self.net.units):
            marks.append(Path(to_loss, Stroke(MUTED)))
        marks += map(self._unit, self.boxes)
        return stacked([Scene(marks, self.width, self.height), self._legend()], centred=True)

    def _reached(self, stage: str, l: int, j: int) -> range:
        return range(self.schedule.index(stage, l, j), END) if self.schedule else ALWAYS

    def _label(self, l: int, j: int, i: int) -> list[tuple[Line, range]]:
        """A connection's lines of text, and the steps at which each shows."""
        net, wordy, full = self.net, self.detail is not Detail.NUMBER, self.detail is Detail.FULL
        rows = [(cards.weight(net, l, j, i, wordy), ALWAYS if full else self.weights_shown)]
        if net.run and (full or self.gradients_shown):
            rows.append((cards.gradient(net, l, j, i, wordy), self._reached("gradient", l + 1, j)))
        return [(text, when) for text, when in rows if when]

    def _title(self, l: int) -> Line:
        name, kind = self.net.heading(l) if l <= self.last else ("loss", "")
        if self.dots and self.room.width < 80 * self.last and l > 1:
            name = str(self.net.symbols.layer_number(l))
        return line(line(name, bold=True), "" if self.dots else f" {kind}".rstrip(), colour=MUTED)

    # Where it goes.

    def _place(self) -> None:
        net, room = self.net, self.room
        free, pills = room.height - HEADER - LINE_HEIGHT, [0.0] * (self.last + 2)
        for (l, _, _), rows in self.labels.items():
            pills[l + 1] = max(pills[l + 1], *(width(text) + 12 for text, _ in rows))
        if self.dots:
            body = min(free, max(280, (DOT + 4) * max(net.sizes)))
            dot, margin = min(DOT, body // max(net.sizes) - 2), 28.0
            gap = min(body + 60, (min(room.width, 1500) - 2 * margin - dot) // len(net.W)) - dot
            columns = [Column(size, dot, dot, gap) for size in net.sizes]
        else:
            body, margin = min(free, 1.2 * _least_height(net, self.detail)), 0.0
            columns = [self._column(l, pills[l], body) for l, j in self.contents if j == 1]
            # With some spare room, lines that cross are easier to follow.
            spare = room.width - sum(c.gap + c.width for c in columns) + columns[0].gap
            more = max(0, min(36, spare // len(columns)))
            columns = [column._replace(gap=column.gap + more) for column in columns]
        boxes = unit_boxes([columns[0]._replace(gap=margin), *columns[1:]], body)
        self.width, self.height = boxes[-1][0].right[0] + margin, HEADER + body
        self.boxes = {
            (l, j): box._replace(y=HEADER + box.y, radius=DOT / 2 if self.dots else 8)
            for l, column in enumerate(boxes, 1)
            for j, box in enumerate(column, 1)
        }
        tall, self.pills = _label_height(net, self.detail), dict[Link, Box]()
        for l, j, i in self.labels:
            x, y = self.boxes[l + 1, j].left
            y += (tall + 2) * (i - (net.sizes[l - 1] + 1) / 2) - tall / 2
            self.pills[l, j, i] = Box(x - LEAD - pills[l + 1], y, pills[l + 1], tall)

    def _column(self, l: int, pill: float, body: float) -> Column:
        """Layer l's cards, with room on their left for its labels and its title."""
        contents = [content for unit, content in self.contents.items() if unit[0] == l]
        across = max(44, *(content.width + 14 for content in contents))
        gap = max(max(40, 0.16 * body) + pill + LEAD, width(self._title(l)) + 48 - across)
        if l > self.last:
            gap = 24 if self.net.sizes[-1] == 1 else 50
        return Column(len(contents), across, contents[0].height + 6, gap)

    def _path(self, l: int, j: int, i: int) -> str:
        start, head = self.boxes[l, i].right, self.boxes[l + 1, j]
        if self.dots:
            return curve(start, head.left)
        pill, share = self.pills[l, j, i], (i - 0.5) / self.net.sizes[l - 1]
        end = head.x, head.y + head.height * (0.2 + 0.6 * share)
        return curve(start, pill.left) + curve(pill.right, end)

    def _paths_to_loss(self, units: Sequence[Unit]) -> str:
        """From those of `units` that are outputs."""
        loss = self.boxes.get((self.last + 1, 1))
        outputs = (self.boxes[unit] for unit in units if unit[0] == self.last)
        return "".join(curve(box.right, loss.left) for box in outputs) if loss else ""

    # The marks.

    def _heading(self, l: int, first: Box) -> Mark:
        half = width(title := self._title(l)) / 2
        x = first.middle[0] if self.dots else min(first.middle[0], first.right[0] - half)
        return Text(max(min(x, self.width - half), half), 10, title)

    def _spotlights(self, paths: dict[Link, str]) -> list[Mark]:
        """The glow on a highlighted connection's ways to the loss, and on each step's units."""

        def glow(units: Sequence[Unit], links: Sequence[Link], more: str = "") -> list[Mark]:
            boxes = [self.boxes[unit] for unit in units if unit in self.boxes]
            boxes += [self.pills[link] for link in links if self.pills]
            halo = "".join(paths[link] for link in links) + more
            marks: list[Mark] = [Path(halo, Stroke(style.LIT, 7 if self.dots else 11))]
            return [*(marks if halo else []), *(box.grown(4, style.LIT) for box in boxes)]

        marks: list[Mark] = []
        if chosen := self.net.highlighted:
            l, j, i = chosen
            onward = [c for c in paths if c[0] > l + 1 or (c[0] == l + 1 and c[2] == j)]
            units = list(dict.fromkeys([(l, i), (l + 1, j), *((c[0] + 1, c[1]) for c in onward)]))
            marks += glow(
                [*units, (self.last + 1, 1)], [chosen, *onward], self._paths_to_loss(units)
            )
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
        top, numbers = style.largest(*matrices), (x for M in matrices for x in M.ravel().tolist())
        pairs = zip(self.net.connections, numbers, strict=True)
        return {link: style.signed(x, top, 4.5 if self.dots else 6, self.dots) for link, x in pairs}

    def _edges(self, paths: dict[Link, str]) -> list[Mark]:
        weights = self._strokes(True) if self.weights_shown else {}
        gradients = self._strokes(False) if self.gradients_shown else {}
        links, edges = list(paths), list[Mark]()
        if self.dots and not self.schedule:  # the widest go on top
            links.sort(key=lambda link: (gradients or weights)[link].width)
        for link in links:
            (l, j, i), path, marks = link, paths[link], list[Mark]()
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
            name, ends = str(self.net.symbols.w(*link)), ((l, i), (l + 1, j))
            edges.append(Group(marks, ALWAYS, "edge", tip, name=name, ends=ends))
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
        box, is_loss = self.boxes[unit], unit[0] > self.last
        marks: list[Mark] = [box.grown(0, style.PAPER if is_loss else style.PANEL, Stroke(INK))]
        if unit in self.net.off:
            off: list[Mark] = [box.grown(0, "#dcdfe4", Stroke(INK))]
            if self.dots:
                off.append(Path(cross(*box.middle, box.width / 4), Stroke(INK)))
            marks.append(answer(off, self._reached("forward", *unit)))
        if content := self.contents.get(unit):
            marks.append(content.at(box.middle[0] - content.width / 2, box.y + 4))
        if is_loss:
            return Group(marks)
        return Group(marks, role="node", name=plain(self._title(unit[0])), ends=(unit,))

    def _legend(self) -> Scene:
        """What the connections show, with as much of the key as fits on one line."""

        def said(text: str) -> Scene:
            return written(line(text, colour=MUTED))

        turns = {"weights": self.weights_shown, "gradients": self.gradients_shown}
        shown = [
            said(f"Connections show {what}").at(0, 0, when) for what, when in turns.items() if when
        ]
        parts = [Scene(shown, said("Connections show gradients").width, LINE_HEIGHT)]
        for x, meaning in (-1, "negative"), (1, "positive"), (0, "zero"):
            sample = Scene([Path("M0 12h30", style.signed(x, 3))], 36, LINE_HEIGHT)
            parts.append(beside([sample, said(meaning)]))
        if self.dots and self.net.off and not self.schedule:
            parts.append(said(f"A crossed unit is {self.net.off_word}"))
        while beside(parts, 20).width > self.room.width:
            parts.pop()
        return beside(parts, 20)
