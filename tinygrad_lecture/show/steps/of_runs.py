"""A run stage by stage: its diagram or its blocks fill in above, and the matrices show below."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product

import numpy as np

from ...engine import Value
from ...record import Array, Block, Run, Use
from ...record.stages import NetworkStep, Schedule
from ...record.wiring import from_the_loss, passed_on, terms_into
from ..blocks import of_steps as block_steps
from ..blocks import view as block_view
from ..blocks.cards import BlockWording
from ..network import grids
from ..network import view as network_view
from ..network.diagram import fullest_diagram
from ..network.equations import Equations, Terms
from ..network.grids import Grid
from ..network.layer_numbers import Network, list_name
from ..options import Options
from ..scene.lettering import line, shortened
from ..scene.marks import END, Progress, Scene, paragraph, stacked
from ..scene.picture import Picture
from ..scene.step_layouts import SHEET, STILL, Room, Rooms, Shot, StepPictures, Tip
from ..style import BACKWARD, FORWARD
from ..text.names import names_of
from ..text.notation import Notation
from ..text.run_symbols import signal_loss

MOST_VECTORS = 5  # on each side of a step between layers
MOST_ACROSS, MOST_DOWN = 6, 4  # of the numbers of one of them


class RunView:
    """The pictures of a run's steps."""

    def __init__(self, schedule: Schedule, options: Options) -> None:
        options.refuse("a stepper, which goes through every layer", "layers")
        self.schedule, self.run, self.options = schedule, schedule.run, options
        self.net = Network.of(self.run, options)
        self.length, self.description = len(schedule.steps), block_steps.DESCRIPTION
        if self.run.is_chain:
            self.description = f"Backpropagation through a {self.net.shape} network, in stages."
        self.progress = Progress()  # the last step that is about each block, node and unit
        for step in schedule.steps:
            units = [(step.l or step.part, j) for j in step.units]
            done = self.progress.setdefault(step.stage, {})
            done |= dict.fromkeys([step.block, *step.nodes, *units], step.index)
        self._made: dict[range, tuple[Room, Scene]] = {}  # close-ups, which may suit another room

    def pictures(self, shown: range, rooms: Rooms) -> StepPictures:
        """The overviews and the close-ups of the steps in `shown`."""
        close_ups = list(self._close_ups(shown, rooms.close_up))
        return StepPictures(self._overviews(shown, rooms.overview), close_ups)

    def blank(self) -> Scene:
        """The whole model before the pass. A worksheet lists the weights under it."""
        room = Room(STILL.overview.width, network_view.BODY.height)
        if self.run.is_chain and (diagram := fullest_diagram(self.net, room, self.progress)):
            return diagram.scene()
        shapes = BlockWording(self.run, self.net, "shapes", Progress())
        return block_view.fullest_diagram(shapes, (), SHEET).scene

    def solved(self) -> Picture:
        """The whole run, for a worksheet's solution."""
        if self.run.is_chain:
            return block_view.picture(self.net)
        numbers = BlockWording(self.run, self.net, "numbers", Progress())
        diagram = block_view.fullest_diagram(numbers, (), SHEET)
        notes = paragraph(" ".join(block_view.notes_on(diagram)), SHEET.width)
        return Picture(stacked([diagram.scene, notes], 14), self.description)

    def tips(self) -> Iterator[Tip]:
        """Every connection's w, δ, z and δ·z, whether or not a picture has room for it."""
        for part in (part for part in self.run.parts.values() if part.uses):
            net, l = (self.net, part.number - 1) if part.number else (self.net.opened_at(part), 1)
            for j, i in product(range(1, len(part.W) + 1), range(1, part.W.shape[1] + 1)):
                name = str(net.options.symbols.w_into(part.number or part.name, j, i))
                text = net.tip(l, j, i) if part.number else f"{part.title}: {net.tip(l, j, i)}"
                known = self.progress["gradient"][part.number or part, j]
                yield Tip(name, text, known, (l, j, i) if part.number else ())

    def _overviews(self, shown: range, room: Room) -> list[Shot]:
        if self.run.is_chain and (diagram := fullest_diagram(self.net, room, self.progress)):
            lit = [step for step in self.schedule.steps if step.index in shown]
            return [Shot(shown, diagram.scene(lit))]
        blocks = self.run.blocks(1)

        def about(step: NetworkStep) -> Sequence[Block]:
            if step.block:
                return [step.block]
            if step.part:
                return [use for use in step.part.uses if use.example == blocks[-1].example]
            return [block for block in blocks if block.kind == "parameters"]

        # A layer that example 1 never calls has no block, and gets its gradient from the loss.
        steps = [about(self.schedule.steps[max(index, 0)]) or blocks[-1:] for index in shown]
        return block_steps.overviews(self._wording(), shown, steps, room)

    def _wording(self) -> BlockWording:
        """No step goes back through the loss: what it sends shows from the first step back."""
        losses = [block for block in self.run.blocks(1) if block.kind == "loss"]
        back = self.progress.setdefault("error", {})
        back |= dict.fromkeys(losses, self.schedule.start("error"))
        return BlockWording(self.run, self.net, "numbers", self.progress)

    def _close_ups(self, shown: range, room: Room) -> Iterator[Shot]:
        """The steps for a layer's units share one picture."""
        every = self.schedule.steps
        for _, group in groupby(every, lambda s: (s.stage, s.part, s.block) if s.part else s):
            steps = list(group)
            when = range(steps[0].index, steps[-1].index + 1)
            if when.start < shown.stop and shown.start < when.stop:
                made = self._made.get(when)
                if not (made and made[0].width >= room.width and room.holds(made[1])):
                    made = self._made[when] = room, close_up(self.net, steps, room)
                yield Shot(when, made[1])


def close_up(net: Network, steps: Sequence[NetworkStep], room: Room) -> Scene:
    """The picture for the `steps` of one stage of one layer, or for one step between layers."""
    first, schedule = steps[0], steps[0].schedule
    if not first.part:
        return _between_layers(net, first, room)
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


def _between_layers(net: Network, step: NetworkStep, room: Room) -> Scene:
    """A step that is about no layer: what it reads and what it finds, as rows."""
    run, n, (values, gradients) = step.run, net.options.symbols, net.colours
    nodes = (step.nodes or step.block.handed_on) if step.block else [p.node for p in run.loose]
    found, known = dict(zip(nodes, step.result.tolist(), strict=True)), range(step.index, END)
    backwards, loss = step.stage in ("error", "gradient"), signal_loss(run, n, 1)
    scale, read = gradients if backwards else values, {}
    if step.stage == "forward":
        read = {x: x._data for v in nodes for x in v.inputs if isinstance(x, Value)}
    elif step.stage == "error":
        back = (term for v in nodes for term in terms_into(run.wiring, v))
        later = (term.reader for term in back if not from_the_loss(run.wiring, term))
        read = {x: passed_on(run.wiring, x) for x in later if isinstance(x, Value)}

    def grid(name: str, numbers: Sequence[float]) -> Grid:
        title = line(name, colour=FORWARD)
        if backwards:
            title = line("∂", loss if step.block else net.loss, "/∂", name, colour=BACKWARD)
        return Grid(title, _in_rows(numbers), scale)

    terms: Terms = []
    operands = _vectors(run, n, read.keys() - found.keys())
    for name, vector in operands if len(operands) <= MOST_VECTORS else ():
        terms += ["", grid(name, [read[node] for node in vector])]
    for k, (name, vector) in enumerate(_vectors(run, n, found)[-MOST_VECTORS:]):
        result = grid(name, [found[node] for node in vector])._replace(when=lambda row: known)
        terms += ["→" if terms and not k else "", result]
    return grids.equation(terms, net.digits, room, {"gradients" if backwards else "values": scale})


def _in_rows(numbers: Sequence[float]) -> Array:
    """One row; or several equal ones, if that lets a longer vector show its numbers."""
    count = len(numbers)
    widths = [k for k in range(1, MOST_ACROSS + 1) if count % k == 0 and count <= MOST_DOWN * k]
    return np.reshape(numbers, (-1, max(widths, default=count)))


def _vectors(run: Run, n: Notation, nodes: Iterable[Value]) -> list[tuple[str, list[Value]]]:
    """The nodes in named groups: by label, or else by the layer or operation that made them."""
    names, senders, groups = names_of(run, n), run.wiring.senders, defaultdict(list)
    for node in sorted(nodes, key=lambda node: node.serial):
        layer = senders[node][0].part.title if node in senders else ""
        name = list_name(node) or layer or run.wiring.leaves.get(node)
        maker = node.op.symbol if node.op else "", run.wiring.blocks.of.get(node)
        groups[name or maker].append(node)
    vectors = []
    for name, vector in groups.items():
        if not isinstance(name, str):  # it goes by the names in the working
            first, *others = map(names, vector)
            name = ", ".join([first, "…", others[-1]] if len(others) > 1 else [first, *others])
        vectors.append((shortened(name, 16), vector))
    return vectors
