"""A run stage by stage: its diagram or its blocks fill in above, and the matrices show below."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, product

from ...record import Block
from ...record.stages import NetworkStep, Schedule
from ..blocks import of_steps as block_steps
from ..blocks import view as block_view
from ..blocks.cards import BlockWording
from ..network import view as network_view
from ..network.diagram import fullest_diagram
from ..network.layer_numbers import Network
from ..options import Options
from ..scene.marks import Progress, Scene
from ..scene.picture import Picture
from ..scene.step_layouts import STILL, Room, Rooms, Shot, StepPictures, Tip
from .close_ups import close_up


class RunView:
    """The pictures of a run's steps."""

    def __init__(self, schedule: Schedule, options: Options) -> None:
        options.refuse("a stepper, which goes through every layer", "layers")
        self.schedule, self.run, self.options = schedule, schedule.run, options
        self.net = Network.of(self.run, options)
        self.length, self.description = len(schedule.steps), block_steps.DESCRIPTION
        if self.run.is_chain:
            self.description = f"Backpropagation through a {self.net.shape} network, in stages."
        self._made: dict[range, tuple[Room, Scene]] = {}  # close-ups, which may suit another room

    def pictures(self, shown: range, rooms: Rooms) -> StepPictures:
        """The overviews and the close-ups of the steps in `shown`."""
        close_ups = list(self._close_ups(shown, rooms.close_up))
        return StepPictures(self._overviews(shown, rooms.overview), close_ups)

    def blank(self) -> Scene:
        """The whole model before the pass. A worksheet lists the weights under it."""
        room = Room(STILL.overview.width, network_view.BODY.height)
        if self.run.is_chain and (diagram := fullest_diagram(self.net, room, self.schedule)):
            return diagram.scene()
        return block_view.fullest_diagram(self._wording()).scene

    def solved(self) -> Picture:
        """The whole run, for a worksheet's solution."""
        return block_view.picture(self.net)

    def tips(self) -> Iterator[Tip]:
        """Every connection's w, δ, z and δ·z, whether or not a picture has room for it."""
        for part in (part for part in self.run.parts.values() if part.uses):
            net, l = (self.net, part.number - 1) if part.number else (self.net.opened_at(part), 1)
            for j, i in product(range(1, len(part.W) + 1), range(1, part.W.shape[1] + 1)):
                name = str(net.options.symbols.w_into(part.number or part.name, j, i))
                text = net.tip(l, j, i) if part.number else f"{part.title}: {net.tip(l, j, i)}"
                known = self.schedule.index("gradient", part.number or part, j)
                yield Tip(name, text, known, (l, j, i) if part.number else ())

    def _overviews(self, shown: range, room: Room) -> list[Shot]:
        if self.run.is_chain and (diagram := fullest_diagram(self.net, room, self.schedule)):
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
        """A card's numbers show from the last step that is about their block, or their nodes."""
        # No step goes back through the loss: what it sends back shows from the first that does.
        losses = [block for block in self.run.blocks(1) if block.kind == "loss"]
        done = Progress(error=dict.fromkeys(losses, self.schedule.start("error")))
        for step in self.schedule.steps:
            for thing in step.block, *step.nodes:
                done.setdefault(step.stage, {})[thing] = step.index
        return BlockWording(self.run, self.net, "numbers", done)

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
