"""A run stage by stage: its diagram or its blocks fill in above, and the matrices show below."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product

import numpy as np

from ...engine import Value
from ...record import Block, Run, Use
from ...record.stages import NetworkStep, Schedule
from ..blocks import of_steps as block_steps
from ..blocks import view as block_view
from ..blocks.cards import BlockWording
from ..network import grids
from ..network.cards import Detail
from ..network.diagram import fullest_diagram
from ..network.equations import Equations, Terms
from ..network.grids import Grid
from ..network.layer_numbers import Network, list_name
from ..network.view import BODY, MAX_HEAT_MAPS, panels
from ..options import Options
from ..scene.lettering import line, shortened
from ..scene.marks import END, Scene, stacked
from ..scene.picture import Drawing
from ..scene.step_layouts import STILL, Room, Rooms, Shot, StepPictures, Tip
from ..scene.style import BACKWARD, FORWARD
from ..text.names import names_of
from ..text.notation import Notation
from ..text.run_symbols import signal_loss

MOST_VECTORS = 5  # on each side of a close-up of other operations


def pictures(schedule: Schedule, options: Options, shown: range, rooms: Rooms) -> StepPictures:
    """The overviews and the close-ups of the steps in `shown`."""
    net = _network(schedule, options)
    overviews = _overviews(schedule, net, shown, rooms.overview)
    shots = [Shot(when, overview.scene) for when, overview in overviews]
    close_ups = list(_close_ups(schedule, net, shown, rooms.close_up))
    return StepPictures(overviews[0][1].description, shots, close_ups)


def drawing(schedule: Schedule, options: Options, index: int) -> Drawing:
    """One step's picture."""
    net, shown = _network(schedule, options), range(index, index + 1)
    if index < 0:
        return _start(schedule, net)
    ((_, overview),) = _overviews(schedule, net, shown, STILL.overview)
    below = [shot.scene for shot in _close_ups(schedule, net, shown, STILL.close_up)]
    parts = [overview.scene, *below, Scene([], STILL.close_up.width, 0)]
    return overview._replace(scene=stacked(parts, 14, centred=True))


def tips(schedule: Schedule, options: Options) -> Iterator[Tip]:
    """Every connection's w, δ, z and δ·z, whether or not a picture has room for it."""
    run, whole = schedule.run, _network(schedule, options)
    for part in (part for part in run.parts.values() if part.uses):
        net, l = (whole, part.number - 1) if part.number else (whole.opened_at(part), 1)
        for j, i in product(range(1, len(part.W) + 1), range(1, part.W.shape[1] + 1)):
            name = str(options.symbols.w_into(part.number or part.name, j, i))
            text = net.tip(l, j, i) if part.number else f"{part.title}: {net.tip(l, j, i)}"
            known = schedule.index("gradient", part.number or part, j)
            yield Tip(name, text, known, (l, j, i) if part.number else ())


def _network(schedule: Schedule, options: Options) -> Network:
    """A chain's numbers; for any other model, just the notation and the colour scales."""
    options.refuse("a stepper, which goes through every layer", "layers")
    return (Network.of if schedule.run.is_chain else block_view.model_of)(schedule.run, options)


def _start(schedule: Schedule, net: Network) -> Drawing:
    """The whole model with its results blank, and all its weights: a worksheet's picture."""
    run, start = schedule.run, range(-1, 0)
    if run.is_chain:
        diagram = fullest_diagram(net, Room(STILL.overview.width, BODY.height), schedule, start)
        if diagram and diagram.detail is Detail.FULL:
            return Drawing(diagram.scene(), _description(net), *diagram.skeleton(-1))
        ((_, above),) = _overviews(schedule, net, start, STILL.overview)
        matrices = [(net.weights_alone(), l) for l in range(1, len(net.sizes))]
    else:
        blocks = block_view.fullest_diagram(_wording(schedule, net), {})
        above = Drawing(blocks.scene, "A model's blocks, before the pass.", *blocks.skeleton(-1))
        matrices = [(net.opened_at(part).weights_alone(), 1) for part in run.parts.values()]
    below = [panels(matrices, BODY.height)] if 0 < len(matrices) <= MAX_HEAT_MAPS else []
    return above._replace(scene=stacked([above.scene, *below], 20, centred=True))


def _description(net: Network) -> str:
    return f"Backpropagation through a {net.shape} network, stage by stage."


def _overviews(
    schedule: Schedule, net: Network, shown: range, room: Room
) -> list[tuple[range, Drawing]]:
    if schedule.run.is_chain and (diagram := fullest_diagram(net, room, schedule, shown)):
        skeleton = diagram.skeleton(shown.start) if len(shown) == 1 else ([], [])
        return [(shown, Drawing(diagram.scene(), _description(net), *skeleton))]
    blocks = schedule.run.blocks(1)

    def about(step: NetworkStep) -> Sequence[Block]:
        if step.block:
            return [step.block]
        if step.part:
            return [use for use in step.part.uses if use.example == blocks[-1].example] or blocks[
                -1:
            ]
        return [block for block in blocks if block.kind == "parameters"] or blocks[-1:]

    steps = [about(schedule.steps[max(index, 0)]) for index in shown]
    return block_steps.overviews(_wording(schedule, net), shown, steps, room, {})


def _wording(schedule: Schedule, net: Network) -> BlockWording:
    """A card's numbers show from the last step that is about its block."""
    last = {(step.stage, step.block): step.index for step in schedule.steps}

    def reached(stage: str, blocks: Sequence[Block]) -> range:
        return range(max(last.get((stage, b), schedule.start(stage)) for b in blocks), END)

    return BlockWording(schedule.run, net, "numbers", reached)


def _close_ups(schedule: Schedule, net: Network, shown: range, room: Room) -> Iterator[Shot]:
    """What the steps in `shown` work out. The steps for a layer's units share one picture."""
    for _, group in groupby(schedule.steps, lambda s: (s.stage, s.part, s.block) if s.part else s):
        steps = list(group)
        when = range(steps[0].index, steps[-1].index + 1)
        if when.start < shown.stop and shown.start < when.stop:
            scene = _of_layer(net, steps, room) if steps[0].part else _of_rest(net, steps[0], room)
            yield Shot(when, scene)


def _of_layer(net: Network, steps: Sequence[NetworkStep], room: Room) -> Scene:
    first, schedule = steps[0], steps[0].schedule
    assert first.part is not None
    use = first.block if isinstance(first.block, Use) else None
    if net.opened:
        net = net.opened_at(use or first.part)
    lit = [(row, range(step.index, step.index + 1)) for row, step in enumerate(steps)]
    by_unit = schedule.by == "unit"
    equations = Equations(
        net,
        2 if net.opened else first.l,
        lambda row: range(steps[row if by_unit else 0].index, END),
        lit if by_unit else (),
    )
    key = {net.symbols.error_signal: net.colours.gradients, "values": net.colours.values}
    if first.stage == "forward":
        return grids.equation(equations.forward(), net.digits, room, {"values": net.colours.values})
    if use:
        return grids.equation(equations.error(use), net.digits, room, key)
    if first.stage == "gradient":
        return equations.gradient(net.digits, room, key)
    # A small change of weight would not show in three figures.
    return grids.equation(equations.update(schedule.lr or 0.0), net.options.digits or 5, room, key)


def _of_rest(net: Network, step: NetworkStep, room: Room) -> Scene:
    """A step that is about no layer: its operands and its results, or their gradients, as rows."""
    run, n, (values, gradients) = step.run, net.options.symbols, net.colours
    nodes = (step.nodes or step.block.handed_on) if step.block else [p.node for p in run.loose]
    found, known = dict(zip(nodes, step.result.tolist(), strict=True)), range(step.index, END)
    terms: Terms = []
    if step.stage == "forward":
        read = {x: None for v in nodes for x in v.inputs if isinstance(x, Value) and x not in found}
        operands = _vectors(run, n, read)
        for name, vector in operands if len(operands) <= MOST_VECTORS else ():
            numbers = np.array([[node._data for node in vector]])
            terms += ["", Grid(line(name, colour=FORWARD), numbers, values)]
    backwards = step.stage in ("error", "gradient")
    loss = signal_loss(run, n, 1) if step.block else net.loss
    for k, (name, vector) in enumerate(_vectors(run, n, found)[-MOST_VECTORS:]):
        title = line("∂", loss, "/∂", name, colour=BACKWARD) if backwards else line(name)
        numbers = np.array([[found[node] for node in vector]])
        result = Grid(title, numbers, gradients if backwards else values, lambda row: known)
        terms += ["→" if terms and not k else "", result]
    key = {"gradients": gradients} if backwards else {"values": values}
    return grids.equation(terms, net.digits, room, key)


def _vectors(run: Run, n: Notation, nodes: Iterable[Value]) -> list[tuple[str, list[Value]]]:
    """The nodes in named groups: by label, or else by the layer or operation that made them."""
    names, senders, groups = names_of(run, n), run.wiring.senders, defaultdict(list)
    for node in sorted(nodes, key=lambda node: node.serial):
        layer = senders[node][0].part.title if node in senders else ""
        name = list_name(node) or layer or run.wiring.leaves.get(node)
        groups[name or (node.op.symbol if node.op else "", run.wiring.blocks.of.get(node))].append(
            node
        )
    vectors = []
    for name, vector in groups.items():
        if not isinstance(name, str):  # it goes by the names in the working
            first, *others = map(names, vector)
            name = ", ".join([first, "…", others[-1]] if len(others) > 1 else [first, *others])
        vectors.append((shortened(name, 16), vector))
    return vectors
