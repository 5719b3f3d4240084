"""Cards for a model's blocks, joined by their flows, in as many lines as its room calls for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...record import Block
from ..graph.layout import Layout, Link, Slot, lay_out
from ..scene import style
from ..scene.lettering import Line, line, roughly, width
from ..scene.marks import Group, Mark, Path, Scene, Text, answer, stacked
from ..scene.step_layouts import Room
from ..scene.style import BACKWARD, INK, MUTED, Scale, Stroke
from .cards import BlockWording, card
from .grouping import Stack

PILL, LETTER = 24, 30


class BlockDiagram:
    """The diagram of `stacks`, in lines that fit `room`. A block in `lit` glows at those steps."""

    def __init__(
        self,
        stacks: Sequence[Stack],
        wording: BlockWording,
        lit: Mapping[Block, Sequence[range]],
        room: float,
    ) -> None:
        self.stacks, self.wording, self.lit = stacks, wording, lit
        self.cards = {stack: wording.content(stack) for stack in stacks}
        self.sizes = {
            (tail, head): head.size_back(tail)
            for head in stacks
            for tail in sorted(head.back, key=lambda tail: not tail.back)  # inputs come from below
        }
        self.scale = Scale.of(*self.sizes.values())
        self.labels = {flow: self._label(*flow) for flow in self.sizes}
        self.letters: dict[Stack, str] = {}  # for a card whose flows go on in a later line

        columns = sorted({stack.column for stack in stacks})
        self.lines: list[Scene] = []
        while columns:
            count = 1
            while count < len(columns) and self._place(columns[: count + 1])[2].width <= room:
                count += 1
            self.lines.append(self._draw(*self._place(columns[:count])))
            columns = columns[count:]
        self.scene = stacked(self.lines, 22)

    def _label(self, tail: Stack, head: Stack) -> Line:
        word = "skip " if head.skips_from(tail) else ""
        if self.wording.shown == "shapes":
            return line(word.strip(), colour=MUTED)
        size = line(roughly(self.sizes[tail, head]), colour=BACKWARD, bold=True)
        return line(word, size, colour=MUTED)

    def _stroke(self, tail: Stack, head: Stack) -> Stroke:
        size = self.sizes[tail, head]
        if self.wording.shown == "shapes":
            return Stroke(MUTED, 2)
        if size == 0:
            return style.NOTHING_FLOWS
        share = self.scale.share(size)
        return Stroke(style.tint(BACKWARD, 0.35 + 0.5 * share), round(1 + 7 * share**2, 1))

    def _place(
        self, columns: Sequence[int]
    ) -> tuple[list[tuple[Stack, str]], list[tuple[Stack, Stack | None]], Layout]:
        """One line. A flow to or from another line ends at a letter."""
        first, last = columns[0], columns[-1]
        seats = {(s, "card"): s.column for s in self.stacks if first <= s.column <= last}
        flows: dict[tuple[Stack, Stack | None], tuple[tuple[Stack, str], ...]] = {}
        for tail, head in self.sizes:
            if (head, "card") in seats:
                start = tail, "card" if tail.column >= first else "from"
                seats.setdefault(start, head.column - 1)  # the heads come from left to right
                flows[tail, head] = start, (head, "card")
            elif (tail, "card") in seats:
                seats[tail, "to"] = tail.column + 1
                flows[tail, None] = (tail, "card"), (tail, "to")
        order = sorted(seats, key=seats.__getitem__)
        slots, links = [], []
        for stack, role in order:
            size = self.cards[stack] if role == "card" else Room(LETTER, LETTER)
            slots.append(Slot(size.width, size.height, seats[stack, role]))
        for (tail, reader), (a, b) in flows.items():
            text = self.labels[tail, reader] if reader else ()
            links.append(
                Link(order.index(a), order.index(b), width(text) + 14 if text else 0, PILL)
            )
        return order, list(flows), lay_out(tuple(slots), tuple(links), False)

    def _draw(
        self,
        seats: Sequence[tuple[Stack, str]],
        flows: Sequence[tuple[Stack, Stack | None]],
        layout: Layout,
    ) -> Scene:
        marks: list[Mark] = []
        for (tail, head), path, box in zip(flows, layout.paths, layout.labels, strict=True):
            # One that ends at a letter is as wide as the largest of those that go on from there.
            later = (h for t, h in self.sizes if t is tail and (h, "card") not in seats)
            to = head or max(later, key=lambda h: self.sizes[tail, h])
            known = self.wording.reached("error", tail.blocks + to.blocks)
            edge: list[Mark] = [Path(path, Stroke(width=1))]
            edge.append(answer([Path(path, self._stroke(tail, to))], known))
            if head and (text := self.labels[tail, head]):
                pill = box._replace(fill=style.PAPER, stroke=Stroke(width=1), radius=PILL / 2)
                edge += [pill, answer([Text(*box.middle, text)], known)]
            marks.append(Group(edge, role="edge", ends=(tail, head)) if head else Group(edge))
        marks.append(Path("".join(layout.arrowheads), fill=INK) if flows else Group([]))
        for (stack, role), box in zip(seats, layout.boxes, strict=True):
            if role == "card":
                steps = dict.fromkeys(when for b in stack.blocks for when in self.lit.get(b, ()))
                marks += [Group([box.grown(5, style.LIT)], when, "focus") for when in steps]
                marks.append(card(stack, self.cards[stack], box))
            else:
                count = len(self.letters)
                self.letters.setdefault(stack, chr(65 + count) if count < 26 else str(count))
                letter = line(self.letters[stack], colour=style.PAPER, bold=True)
                marks.append(box._replace(fill=MUTED, radius=LETTER / 2))
                marks.append(Text(*box.middle, letter))
        return Scene(marks, layout.width, layout.height)
