"""The block view, for a model that is not a plain chain: still, or filling in step by step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...display import first_few
from ...engine import Value
from ...record import Block, Connection, Run, Use, signals
from ...record.stages import Schedule
from ..graph import folding
from ..graph.graph import Timing, among
from ..graph.layout import TooTangled
from ..network import grids
from ..network import view as network_view
from ..network.layer_numbers import Network
from ..options import Options
from ..scene.marks import ALWAYS, END, SLIDE_HEIGHT, SLIDE_WIDTH, flowed, paragraph, stacked
from ..scene.panes import Panes
from ..scene.picture import Drawing
from ..text.names import Names
from ..text.numbers import counted
from .cards import MOST_CELLS, BlockWording
from .diagram import BlockDiagram
from .grouping import stacks_of

TRIMMINGS = 170  # the height of the title, the key and the notes
STEP_ROOM = 480  # and of a step's matrices and caption
MOST_COLUMNS = 32
DETAILS = "numbers", "colours", "sizes"


def in_place_of(nodes: Sequence[Value], names: Names, options: Options) -> Run | None:
    """The run whose blocks are drawn for `nodes`, if they are many and their layers have names."""
    named = any(isinstance(place.l, str) for place in names.places.values())
    if not named or (options.around, options.depth) != (None, None) or not folding.too_large(nodes):
        return None
    run = signals(nodes[0])
    return None if run.is_chain else run


def drawing(run: Run, options: Options, about: str = "", folded: int = 0) -> Drawing:
    """The still picture. Given what it is `about`, it shows a model's shape and no numbers.

    `folded` is the number of nodes in a graph that it stands for.
    """
    nets, details = _networks(run, options), ["shapes"] if about else DETAILS
    lit = _lit(run, [(node, ALWAYS) for node in _highlighted(run, options.highlight)])
    diagram = _best_diagram(run, nets[0], SLIDE_HEIGHT - TRIMMINGS, details, lit=lit)
    left, parts = SLIDE_HEIGHT - TRIMMINGS - diagram.scene.height - 24, [diagram.scene]
    for room in (1000.0, 0.0) if len(nets) <= network_view.MAX_HEAT_MAPS and run.parts else ():
        shown = [net.weights_alone() if about else net for net in nets]
        panels = flowed([network_view.panel(net, 1, room) for net in shown], SLIDE_WIDTH, 44, 20)
        if panels.height <= left:
            parts.append(panels)
            break
    body, net = stacked(parts, 24, centred=True), nets[0].weights_alone() if about else nets[0]
    room = max(body.width, 900)
    notes = [*[note for net in nets for note in net.labels_note()][:4], *_notes(run, diagram)]
    notes[-1:-1] = ["A flow between blocks has no one weight."] * (options.edges == "weights")
    if folded:
        notes[-1] = f"{_folded_note(folded)} To open a block: draw(model.signals(loss)[name])."
    coloured = len(parts) > 1 or (diagram.wording.has_colours and bool(run.parts))
    footer = [grids.shade_key(net.scales, room)] * coloured
    fullest = max(nets, key=lambda net: (any(r.direct_W.any() for r in net.rows), net.count))
    title = network_view.title(net if about else fullest, room, about)
    scene = stacked([title, body, stacked([*footer, paragraph(" ".join(notes), room)], 4)], 16)
    what = f"{about}." if about else f"δ·z for a model of {counted(len(run.parts), 'layer')}."
    return Drawing(scene, " ".join([what, *notes]), *diagram.skeleton(-1))


def of_steps(
    schedule: Schedule, shown: range, options: Options, details: Sequence[str] = DETAILS
) -> Drawing:
    """One picture for the steps in `shown`."""
    run, steps = schedule.run, schedule.steps
    nets, last, lit = _networks(run, options), {}, defaultdict[Block, list[range]](list)
    for step in steps:
        last[step.stage, step.block] = step.index
        for block in [step.block] if step.block else step.part.uses if step.part else ():
            lit[block] += [range(step.index, step.index + 1)] * (step.index in shown)

    def reached(stage: str, blocks: Sequence[Block]) -> range:
        return range(max(last.get((stage, b), schedule.start(stage)) for b in blocks), END)

    diagram = _best_diagram(run, nets[0], SLIDE_HEIGHT - STEP_ROOM, details, reached, lit)
    return _stepped(diagram, shown, _notes(run, diagram)[:-1])


def of_pass(
    run: Run, options: Options, shown: range, lit: Iterable[tuple[Value, range]], timing: Timing
) -> Drawing:
    """The same for a pass that goes node by node. Without a `timing`, it shows no numbers."""

    def reached(stage: str, blocks: Sequence[Block]) -> range:
        steps = timing.evaluated if stage == "forward" else timing.passed
        return range(max((steps.get(v, -1) for b in blocks for v in b.nodes), default=-1), END)

    lit = [*lit, *((node, ALWAYS) for node in _highlighted(run, options.highlight))]
    net, details = _networks(run, options)[0], ["sizes" if timing.passed else "shapes"]
    diagram = _best_diagram(run, net, SLIDE_HEIGHT - STEP_ROOM, details, reached, _lit(run, lit))
    return _stepped(diagram, shown, [*_notes(run, diagram)[:-1], _folded_note(len(run.grads))])


def _stepped(diagram: BlockDiagram, shown: range, notes: Sequence[str]) -> Drawing:
    room = max(diagram.scene.width, 700)
    scene = stacked([diagram.scene, paragraph(" ".join(notes), room)], 12, centred=True)
    description = " ".join(["A pass through a model, block by block.", *notes])
    return Drawing(scene, description, *diagram.skeleton(shown.stop - 1))


def panes(schedule: Schedule, shown: range, options: Options) -> Panes:
    """The same picture with and without its matrices, for the player to choose from."""
    full, small = (of_steps(schedule, shown, options, DETAILS[k:]) for k in (0, -1))
    return Panes(full.description, [full.scene, small.scene])


def _networks(run: Run, options: Options) -> list[Network]:
    options.refuse("blocks; open one with draw(run[name])", "layers", "use")
    options = replace(options, highlight=None, edges=None)  # the diagram shows these
    return [Network.of(part, options) for part in run.parts.values()] or [
        Network([], options, run, opened="model")
    ]


def _highlighted(run: Run, chosen: Any) -> list[Value]:
    if not isinstance(chosen, Connection):
        return among(list(run.wiring.signal), chosen, "highlight")
    return [run[chosen.part.name].weights.values[chosen.j - 1][chosen.i - 1]]


def _lit(run: Run, nodes: Sequence[tuple[Value, range]]) -> dict[Block, list[range]]:
    """When each block glows: with a node that it holds, or with one of its weights."""
    when, lit = defaultdict(list), {}
    for node, steps in nodes:
        when[node].append(steps)
    for block in run.blocks(1) if when else ():
        weights = [p for *_, p in block.weights.cells()] if isinstance(block, Use) else []
        lit[block] = [steps for node in (*block.nodes, *weights) for steps in when.get(node, ())]
    return lit


def _folded_note(nodes: int) -> str:
    return (
        f"Folded: {nodes:,} nodes, by the names of the model's attributes. "
        "To see nodes: draw(loss, around=node, depth=2)."
    )


def _best_diagram(
    run: Run,
    net: Network,
    height: float,
    details: Sequence[str],
    reached: Callable[[str, Sequence[Block]], range] = lambda stage, blocks: ALWAYS,
    lit: dict[Block, list[range]] | None = None,
) -> BlockDiagram:
    """The most detailed diagram that fits a slide's width and `height`; or else the smallest."""

    def candidates() -> Iterator[BlockDiagram]:
        for kept, alike in (END, False), (END, True), (12, True), (7, True), (3, True), (1, True):
            stacks = stacks_of(run, kept, alike)
            columns = stacks[-1].column
            names = [stack.name for stack in stacks if stack.kind == "use"]
            repeats = len(names) > 3 * len(set(names))  # more of the same would tell little
            if columns > (12 if repeats else MOST_COLUMNS):
                continue
            for shown in details:
                try:
                    yield BlockDiagram(stacks, BlockWording(run, net, shown, reached), lit or {})
                except TooTangled:
                    break

    for diagram in candidates():
        # Numbers in every card are worth less than a diagram that reads from left to right.
        wrapped = len(diagram.lines) > 1 and diagram.wording.shown == "numbers"
        if diagram.scene.height <= height and not wrapped:
            break
    return diagram


def _notes(run: Run, diagram: BlockDiagram) -> list[str]:
    stacks, wording, notes = diagram.stacks, diagram.wording, []
    if wording.shown != "shapes":
        notes.append("On each flow: the length of the gradient that comes back along it.")
        if run.examples > 1:
            notes.append(f"The blocks are example 1 of {run.examples:,}: see draw(run.example(n)).")
    piles = [len(stack.blocks) for stack in stacks if stack.kind == "use"] or [0]
    if wording.has_colours and max(piles) > 1:
        notes.append("A card has a row for each use.")
    if wording.has_colours and max([*piles, *(len(p.W) for p in run.parts.values())]) > MOST_CELLS:
        notes.append(f"Past {MOST_CELLS} rows or columns, a cell shows the largest of several.")
    if diagram.letters:
        notes.append("A flow that ends at a letter goes on from that letter.")
    if any("*" in stack.name for stack in stacks):
        notes.append("A * stands for any number.")
    for stack in (stack for stack in stacks if stack.kind == "folded"):
        notes.append(f"Folded: ⋯ stands for {counted(len(stack.blocks), 'block')}.")
    if unused := [name for name, part in run.parts.items() if not part.uses]:
        notes.append(f"Not called: {first_few(unused, 6)}.")
    name = next(iter(run.parts), "")
    if wording.shown == "shapes":
        return [*notes, "For its numbers: draw(model.backprop(x, t))."]
    if not run.parts:
        return [*notes, "For each parameter's gradient: run.loose."]
    return [*notes, f"To open a block: draw(run[{name!r}]), or with use=1 for one use."]
