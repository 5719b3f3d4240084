"""Where a step is: in the whole model if that fits, and otherwise among its neighbours."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from ...display import first_few
from ...engine import Value
from ...record import Block
from ..graph.diagram import Arrow, Card, Fact, Spot, diagram, listing
from ..scene.lettering import line, shortened
from ..scene.marks import END, Scene, paragraph, stacked
from ..scene.step_layouts import Room, Shot
from ..style import MUTED
from .cards import BlockWording, Stack, flows_of, labelled, stacks_of
from .view import BlockDiagram, highlighted, notes_on

DESCRIPTION = "A pass through a model, block by block."
MOST_BLOCKS = 24  # more never fit on one line
PITCH = 44  # the height that is allowed for a neighbour


def overviews(
    wording: BlockWording, shown: range, about: Sequence[Sequence[Block]], room: Room
) -> list[Shot]:
    """Pictures that fit `room`, with the steps that each is for. `about` has each step's blocks."""
    run, turns = wording.run, []
    for blocks, steps in groupby(zip(shown, about, strict=True), lambda step: step[1]):
        indices = [index for index, _ in steps]
        turns.append((range(indices[0], indices[-1] + 1), blocks))
    whole: list[Shot] = []
    if len(run.blocks(1)) <= MOST_BLOCKS and not run.is_chain:
        lit = [Spot(blocks, range(max(when.start, 0), when.stop)) for when, blocks in turns]
        lit += highlighted(run, wording.net.options)
        stacks = stacks_of(run, flows_of(run), END, alike=False)
        for each in reversed(wording.plainer):  # so a model that cannot fit is tried only once
            model = BlockDiagram(stacks, each, lit, room.width)
            notes = paragraph(" ".join(notes_on(model)), room.width)
            scene = stacked([model.scene, notes], 6, centred=True)
            if model.letters or not room.holds(scene):
                break
            whole = [Shot(shown, scene)]
    return whole or [Shot(when, _among_neighbours(wording, each, room)) for when, each in turns]


def _among_neighbours(wording: BlockWording, blocks: Sequence[Block], room: Room) -> Scene:
    """The card of `blocks`, between the names of what feeds them and of what they feed."""
    first, most = blocks[0], int(room.height + 10) // PITCH
    stack = Stack(first.kind, first.name, 1, list(blocks))
    sources = _names(wording, {s: nodes for b in blocks for s, nodes in b.sources.items()}, most)
    if not sources and first.kind != "parameters":  # plain numbers, or tokens, make no block
        sources = ["input"]
    targets = _names(wording, {t: t.nodes for b in blocks for t in b.targets}, most)
    arrows = [Arrow((name, 0), stack) for name in sources]
    arrows += [Arrow(stack, (name, 2)) for name in targets]
    for each in (*wording.plainer[:-1], replace(wording, shown="shapes", longest=18)):
        card = each.card(stack)
        if Room(0.45 * room.width - 16, room.height - 16).holds(card.content):
            break

    def with_names_of(longest: int) -> Scene:
        cards: dict[Hashable, Card] = {stack: card}
        for column, names in (0, sources), (2, targets):
            for name in names:
                text = name if len(name) <= longest else shortened(name.split(", use")[0], longest)
                cards[name, column] = Card(listing(Fact(line(text, colour=MUTED))), column)
        return diagram(cards, arrows, [Spot([stack], range(END))])

    return room.first_fitting(map(with_names_of, (40, 20, 14, 10, 6, 4))).widened(room.width)


def _names(wording: BlockWording, blocks: Mapping[Block, list[Value]], most: int) -> list[str]:
    """Up to `most` names, for blocks with some nodes. A layer's uses share one."""
    others = (block for block in blocks if block.kind != "use")
    names = [first_few(list(labelled(blocks[b])), 3) or b.title for b in others]
    names = list(dict.fromkeys(names + wording.layers(blocks)))
    if len(names) > most:
        names[most - 1 :] = [f"and {len(names) - most + 1} more"]
    return names
