"""Cards for a model's blocks, joined by their flows, in as many lines as its room calls for."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from functools import partial

from ..graph.diagram import Arrow, Card, Fact, Spot, diagram, listing
from ..scene import style
from ..scene.lettering import line, roughly
from ..scene.marks import Scene, stacked, written
from ..scene.style import BACKWARD, MUTED, PAPER, Scale, Stroke
from .cards import BlockWording
from .grouping import Stack


class BlockDiagram:
    """The diagram of `stacks`, in lines that are no wider than `room`. `lit` is of blocks."""

    def __init__(
        self, stacks: Sequence[Stack], wording: BlockWording, lit: Sequence[Spot], room: float
    ) -> None:
        self.stacks, self.wording = stacks, wording
        self.cards = {stack: wording.card(stack) for stack in stacks}
        stack_of: dict[Hashable, Stack] = {b: stack for stack in stacks for b in stack.blocks}
        self.lit = [spot._replace(keys=[*map(stack_of.get, spot.keys)]) for spot in lit]
        sizes = {
            (tail, head): math.hypot(*head.back[tail].values())
            for head in stacks
            for tail in sorted(head.back, key=lambda tail: not tail.back)  # inputs come from below
        }
        scale = Scale.of(*sizes.values())
        self.arrows = {flow: self._arrow(*flow, size, scale) for flow, size in sizes.items()}
        self.letters: dict[Stack, str] = {}  # for a card whose flows go on in a later line

        lines, columns = [], sorted({stack.column for stack in stacks})
        while columns:
            count = max(1, bisect_right(columns, room, key=partial(self._width, columns[0])))
            lines.append(self._line(columns[0], columns[count - 1], self.letters))
            del columns[:count]
        self.scene = stacked(lines, 22)

    def _arrow(self, tail: Stack, head: Stack, size: float, scale: Scale) -> Arrow:
        """It is as wide as the gradient that comes back along it, on a log scale."""
        skips = head.kind == "skip" and tail.column < max(other.column for other in head.back)
        word = line("skip" if skips else "", colour=MUTED)
        if self.wording.shown == "shapes":
            return Arrow(tail, head, label=listing(Fact(word)) if skips else None)
        share, stroke = scale.share(size), style.NOTHING_FLOWS
        if size != 0:
            stroke = Stroke(style.tint(BACKWARD, 0.35 + 0.5 * share), round(1 + 7 * share**2, 1))
        known = self.wording.reached("error", tail.blocks + head.blocks)
        label = line(word, " " if skips else "", roughly(size), colour=BACKWARD, bold=True)
        return Arrow(tail, head, [(stroke, known)], listing(Fact((), label, known)))

    def _width(self, first: int, last: int) -> float:
        return self._line(first, last, dict(self.letters)).width  # a trial uses up no letters

    def _line(self, first: int, last: int, letters: dict[Stack, str]) -> Scene:
        """The columns from `first` to `last`. A flow to or from another line ends at a letter."""
        cards: dict[Hashable, Card] = {
            stack: card for stack, card in self.cards.items() if first <= stack.column <= last
        }

        def joint(stack: Stack, column: int) -> str:
            count = len(letters)
            letter = letters.setdefault(stack, chr(65 + count) if count < 26 else str(count))
            content = written(line(letter, colour=PAPER, bold=True))
            cards.setdefault(letter, Card(content, column, MUTED))
            return letter

        arrows = []
        for (tail, head), arrow in self.arrows.items():  # the heads come from left to right
            if tail in cards and head in cards:
                arrows.append(arrow)
            elif head in cards:
                arrows.append(arrow._replace(tail=joint(tail, head.column - 1)))
            elif tail in cards and tail not in letters:
                arrows.append(Arrow(tail, joint(tail, tail.column + 1)))
        return diagram(cards, arrows, self.lit)
