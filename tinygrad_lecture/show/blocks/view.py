"""The still picture of any model: its units if it is a chain, and otherwise all its blocks."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ...display import first_few
from ...engine import Value
from ...record import Connection, Run, signals
from ..graph import folding
from ..graph.diagram import Spot
from ..graph.layout import TooTangled
from ..network import view as network_view
from ..network.layer_numbers import Network
from ..network.view import BODY, MAX_HEAT_MAPS, panels, titled
from ..options import Options
from ..scene.marks import END, Progress
from ..scene.picture import Picture
from ..text.names import Names
from ..text.numbers import counted
from .cards import MOST_CELLS, BlockWording
from .diagram import BlockDiagram
from .grouping import flows_of, stacks_of

MOST_COLUMNS = 32


def in_place_of(nodes: Sequence[Value], names: Names, options: Options) -> Run | None:
    """The run whose blocks are drawn for `nodes`, if they are many and their layers have names."""
    named = any(isinstance(place.l, str) for place in names.places.values())
    if not named or (options.around, options.depth) != (None, None) or not folding.too_large(nodes):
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


def fullest_diagram(wording: BlockWording, lit: Sequence[Spot] = ()) -> BlockDiagram:
    """The most detailed diagram that fits a slide, from that of `wording` down; or the smallest."""
    flows = flows_of(wording.run)
    for kept, alike in (END, False), (END, True), (12, True), (7, True), (3, True), (1, True):
        stacks = stacks_of(wording.run, flows, kept, alike)
        names = [stack.name for stack in stacks if stack.kind == "use"]
        repeats = len(names) > 3 * len(set(names))  # more of the same would tell little
        if stacks[-1].column > (12 if repeats else MOST_COLUMNS):
            continue
        with suppress(TooTangled):
            for each in wording.plainer[:-1] or [wording]:  # folding is better than no numbers
                diagram = BlockDiagram(stacks, each, lit, BODY.width)
                if diagram.scene.height <= BODY.height:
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
