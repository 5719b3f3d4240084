"""Where a step is: in the whole model if that fits, and otherwise among its neighbours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, groupby

from ...display import first_few
from ...engine import Value
from ...record import Block, Use
from ..network.layout import Column, unit_boxes
from ..scene import style
from ..scene.lettering import Line, line, shortened, width
from ..scene.marks import END, Group, Mark, Path, Scene, Text, curve, paragraph, stacked
from ..scene.step_layouts import Room, Shot
from ..scene.style import MUTED, Stroke
from .cards import BlockWording, card, labelled
from .diagram import BlockDiagram
from .grouping import Stack, flows_of, stacks_of
from .view import highlighted, notes_on

DESCRIPTION = "A pass through a model, block by block."
MOST_BLOCKS = 24  # more never fit on one line
NEIGHBOUR, PITCH, GAP = 26, 32, 30  # a neighbour's height, the same with its space, and an arrow


def overviews(
    wording: BlockWording,
    shown: range,
    about: Sequence[Sequence[Block]],
    room: Room,
    chosen: object,
) -> list[Shot]:
    """Pictures that fit `room`, with the steps that each is for.

    `about` has each step's blocks, and `chosen` is what `highlight=` was given.
    """
    run, turns = wording.run, []
    for blocks, steps in groupby(zip(shown, about, strict=True), lambda step: step[1]):
        indices = [index for index, _ in steps]
        turns.append((range(indices[0], indices[-1] + 1), blocks))
    whole: list[Shot] = []
    if len(run.blocks(1)) <= MOST_BLOCKS and not run.is_chain:
        lit = defaultdict(list, highlighted(run, chosen))
        for when, blocks in turns:
            for block in blocks:
                lit[block].append(range(max(when.start, 0), when.stop))
        stacks = stacks_of(run, flows_of(run), END, alike=False)
        # From the least detail up, so that a model which cannot fit is tried only once.
        plainer = ["shapes", "sizes"] if wording.has_colours else []
        for detail in [*plainer, wording.shown]:
            diagram = BlockDiagram(stacks, replace(wording, shown=detail), lit, room.width)
            notes = " ".join(notes_on(diagram))
            scene = stacked([diagram.scene, paragraph(notes, room.width)], 6, centred=True)
            if len(diagram.lines) > 1 or not room.holds(scene):
                break
            whole = [Shot(shown, scene)]
    return whole or [Shot(when, _among_neighbours(wording, each, room)) for when, each in turns]


def _among_neighbours(wording: BlockWording, blocks: Sequence[Block], room: Room) -> Scene:
    """The card of `blocks`, between the names of what feeds them and of what they feed."""
    first = blocks[0]
    stack = Stack(first.kind, first.name, 0, list(blocks))
    inside = Room(0.45 * room.width, room.height - 10)  # of its glow
    if not inside.holds(content := wording.content(stack)) and wording.has_colours:
        content = replace(wording, shown="sizes").content(stack)
    if not inside.holds(content):  # its name is long
        content = replace(wording, shown="shapes", longest=18).content(stack)

    most, across = int(room.height // PITCH), (room.width - content.width) / 2 - GAP - 12
    sources = _names(wording, [pair for b in blocks for pair in b.sources.items()], most, across)
    if not sources and first.kind != "parameters":  # plain numbers, or tokens, make no block
        sources = [line("input", colour=MUTED)]
    targets = _names(wording, [(t, t.nodes) for b in blocks for t in b.targets], most, across)

    def column(names: Sequence[Line], gap: float) -> Column:
        widest = max(map(width, names), default=0)
        return Column(len(names) or 1, widest + 12, NEIGHBOUR, gap, PITCH)

    # The card is in the middle of the room, so that it stays in place from step to step.
    gap = min(2 * GAP, GAP + across - max(map(width, sources + targets), default=0))
    left = column(sources, 0)
    left = left._replace(gap=(room.width - content.width) / 2 - gap - left.width)
    height = max(content.height + 10, PITCH * len(sources), PITCH * len(targets))
    columns = [left, Column(1, content.width, content.height, gap), column(targets, gap)]
    before, (box,), after = unit_boxes(columns, height)

    marks: list[Mark] = [Group([box.grown(5, style.LIT)], range(END), "focus")]
    for name, each in [*zip(sources, before, strict=False), *zip(targets, after, strict=False)]:
        feeds = each in before
        start, (x, y) = (each.right, box.left) if feeds else (box.right, each.left)
        head = f"M{x:.0f} {y:.0f}L{x - 9:.0f} {y - 4:.0f} {x - 9:.0f} {y + 4:.0f}z"
        arrow = [Path(curve(start, (x - 8, y)), Stroke(MUTED)), Path(head, fill=MUTED)]
        label: list[Mark] = [each.grown(0, style.PAPER, Stroke()), Text(*each.middle, name)]
        ends = (each, stack) if feeds else (stack, each)
        marks += [Group(arrow, ends=ends), Group(label, ends=(each,))]
    return Scene([*marks, card(stack, content, box)], room.width, height)


def _names(
    wording: BlockWording, blocks: Iterable[tuple[Block, list[Value]]], most: int, room: float
) -> list[Line]:
    """Up to `most` names that fit `room`, for blocks with some nodes. A layer's uses share one."""
    layers, names = defaultdict[str, list[Use]](list), []
    for block, nodes in dict(blocks).items():
        if isinstance(block, Use):
            layers[block.name].append(block)
        else:
            names.append(first_few(list(labelled(nodes)), 3) or block.title)
    for uses in layers.values():
        names.append(", ".join(wording.names(sorted(uses, key=lambda use: use.number))))
    names = list(dict.fromkeys(names))
    if len(names) > most:
        names[most - 1 :] = [f"and {len(names) - most + 1} more"]
    return [_fitting(name, room) for name in names]


def _fitting(name: str, room: float) -> Line:
    """The name; or else without its uses, and then without its middle."""
    shorter = (shortened(name.split(", use")[0], length) for length in range(40, 3, -1))
    lines = (line(text, colour=MUTED) for text in chain([name], shorter))
    return next((text for text in lines if width(text) <= room), line("…"))
