"""The still picture of any run: its units if it is a chain, and otherwise all its blocks."""

import math
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial

from ...display import first_few
from ...engine import Value
from ...record import Connection, Run, signals
from .. import style
from ..graph.cards import too_large
from ..graph.diagram import Arrow, Card, Fact, Spot, diagram, listing
from ..graph.layout import TooTangled
from ..network import view as network_view
from ..network.layer_numbers import Network
from ..network.view import BODY, MAX_HEAT_MAPS, panels, titled
from ..options import Options
from ..scene.lettering import line, roughly
from ..scene.marks import END, Progress, Scene, stacked, written
from ..scene.picture import Picture
from ..scene.step_layouts import Room
from ..style import BACKWARD, MUTED, PAPER, Scale, Stroke
from ..text.names import Names
from ..text.numbers import counted
from .cards import MOST_CELLS, BlockWording, Stack, flows_of, stacks_of

MOST_COLUMNS = 32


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


def in_place_of(nodes: Sequence[Value], names: Names, options: Options) -> Run | None:
    """The run whose blocks are drawn for `nodes`, if they are many and their layers have names."""
    named = any(isinstance(place.l, str) for place in names.places.values())
    if not named or (options.around, options.depth) != (None, None) or not too_large(nodes):
        return None
    run = signals(nodes[0])
    return None if run.is_chain else run


def picture(net: Network, about: str = "", folded: int = 0) -> Picture:
    """That of a run. Given what it is `about`, it shows the model's shape and weights alone.

    `folded` is the number of nodes in a graph that it stands for.
    """
    run, options = net.run, net.options
    assert run is not None
    weights = net.weights_alone() if about else net
    if run.is_chain:
        return network_view.picture(weights)
    wording = BlockWording(run, net, "shapes" if about else "numbers", Progress())
    diagram = fullest_diagram(wording, highlighted(run, options))
    notes = net.labels_note() + notes_on(diagram)
    if options.edges == "weights":
        notes.append("An arrow between blocks has no one weight.")
    if folded:
        notes.append(
            f"Folded: {folded:,} nodes, by the names of the model's attributes. To see nodes: "
            "draw(loss, around=node, depth=2). To open a block: draw(model.signals(loss)[name])."
        )
    elif about:
        notes.append("For its numbers: draw(model.backprop(x, t)).")
    elif run.parts:
        name = next(iter(run.parts))
        notes.append(f"To open a block: draw(run[{name!r}]), or with use=1 for one use.")
    else:
        notes.append("For each parameter's gradient: run.loose.")
    parts, left = [diagram.scene], BODY.height - diagram.scene.height - 24
    if 0 < len(run.parts) <= MAX_HEAT_MAPS:
        matrices = panels(weights.matrices, left)
        parts += [matrices] if matrices.height <= left else []
    coloured = len(parts) > 1 or (diagram.wording.has_colours and len(run.parts) > 0)
    about = about or f"δ·z for a model of {counted(len(run.parts), 'layer')}"
    return titled(weights, about, parts, coloured, notes)


def highlighted(run: Run, options: Options) -> list[Spot]:
    """The blocks that hold what `highlight=` means, as one of their nodes or weights."""
    if isinstance(options.highlight, Connection):
        return [Spot(run[options.highlight.part.name].uses, chosen=True)]
    if not (nodes := set(options.among(list(run.wiring.signal), "highlight"))):
        return []
    uses = [use for use in run.uses if any(p in nodes for *_, p in use.weights.cells())]
    return [Spot([*uses, *(b for b in run.blocks(1) if nodes.intersection(b.nodes))], chosen=True)]


def fullest_diagram(wording: BlockWording, lit: Sequence[Spot], room: Room = BODY) -> BlockDiagram:
    """The most detailed diagram that fits `room`, from that of `wording` down; or the smallest."""
    flows = flows_of(wording.run)
    for kept, alike in (END, False), (END, True), (12, True), (7, True), (3, True), (1, True):
        stacks = stacks_of(wording.run, flows, kept, alike)
        names = [stack.name for stack in stacks if stack.kind == "use"]
        repeats = len(names) > 3 * len(set(names))  # more of the same would tell little
        if stacks[-1].column > (12 if repeats else MOST_COLUMNS):
            continue
        with suppress(TooTangled):
            for each in wording.plainer[:-1] or [wording]:  # folding is better than no numbers
                diagram = BlockDiagram(stacks, each, lit, room.width)
                if diagram.scene.height <= room.height:
                    return diagram
    return diagram


def notes_on(diagram: BlockDiagram) -> list[str]:
    """How to read it, and what it leaves out."""
    stacks, wording, run, notes = diagram.stacks, diagram.wording, diagram.wording.run, []
    if wording.shown != "shapes":
        notes.append("On each arrow: the length of the gradient that comes back along it.")
        if run.examples > 1:
            notes.append(f"The blocks are example 1 of {run.examples:,}: see draw(run.example(n)).")
    piles = [len(stack.blocks) for stack in stacks if stack.kind == "use"] or [0]
    if wording.has_colours and max(piles) > 1:
        notes.append("A card has a row for each use.")
    longest = max([*piles, *(max(part.W.shape) for part in run.parts.values())])
    if wording.has_colours and longest > MOST_CELLS:
        notes.append(f"Past {MOST_CELLS} rows or columns, a cell shows the largest of several.")
    if diagram.letters:
        notes.append("An arrow that ends at a letter goes on from that letter.")
    if any("*" in stack.name for stack in stacks):
        notes.append("A * stands for any number.")
    for stack in (stack for stack in stacks if stack.kind == "folded"):
        notes.append(f"Folded: ⋯ stands for {counted(len(stack.blocks), 'block')}.")
    if unused := [name for name, part in run.parts.items() if not part.uses]:
        notes.append(f"Not called: {first_few(unused, 6)}.")
    return notes
