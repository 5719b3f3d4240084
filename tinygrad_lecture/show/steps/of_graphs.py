"""A graph step by step: its gradients fill in, after its values if those are worked out first."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from ...engine import Flow, Step, Value
from ...record import Block
from ..blocks import of_steps as block_steps
from ..blocks import view as block_view
from ..blocks.cards import BlockWording
from ..graph.cards import UNFINISHED, Reading
from ..graph.graph import NARROWEST, Graph, Timing
from ..options import Options
from ..scene import step_layouts
from ..scene.marks import END, Scene
from ..scene.picture import Picture
from ..scene.step_layouts import TALL, Room, Rooms, Shot, StepPictures, Tip
from ..text.numbers import checked_digits, factor, tidy
from ..text.step_captions import Pass


class PassView:
    """The pictures of a pass. With `evaluate`, steps that work out its values come first."""

    def __init__(
        self, whole: Pass, sequence: Sequence[Step], options: Options, evaluate: bool
    ) -> None:
        if whole.is_forward and (evaluate or options.edges == "gradients"):
            raise ValueError('evaluate= and edges="gradients" are for a backward pass, not wrt=')
        self.whole, self.sequence = whole, sequence
        forward = [step.node for step in reversed(sequence)] if evaluate else []
        self.offset = len(forward) + evaluate  # the steps before the pass's own
        self.lit = [*forward, whole.root] if evaluate else []  # the node that each step is about
        self.lit += [step.node for step in sequence]
        self.length = len(self.lit)
        evaluated = {node: index for index, node in enumerate(forward)}
        passed = {step.node: self.offset + step.index for step in sequence}
        self.timing = Timing(evaluated, evaluated, passed)
        self.sums = self._sums()
        # A folded box shows no gradient here: its range would give later steps away.
        known = {node: Reading(x, range(0), word=whole.word) for node, x in whole.final.items()}
        self.graph = Graph(whole.nodes, whole.names, known, options, running=self.sums)
        self.blocks = block_view.in_place_of(whole.nodes, whole.names, options)
        self.description = block_steps.DESCRIPTION if self.blocks else self.graph.description
        self._overview = cache(self._across)  # the two layouts share it

    def _sums(self) -> dict[Value, list[tuple[int, float]]]:
        """For each node, the steps that change its gradient, and what to."""
        start = self.whole.start.items()
        sums = defaultdict(list, {node: [(self.offset - 1, x)] for node, x in start})
        for step in self.sequence:
            for target, so_far in {flow.target: flow.total for flow in step.flows}.items():
                sums[target].append((self.offset + step.index, so_far))
        return sums

    def _readings(self, node: Value, shown: range) -> Iterator[Reading]:
        """Its gradient at the steps in `shown`, and a step before, which a quiz shows."""
        sums = self.sums[node]
        first, last = (bisect_left(sums, (index,)) for index in (shown.start, shown.stop))
        for k in range(max(first - 1, 0), last):
            end = sums[k + 1][0] if k + 1 < len(sums) else END
            word = self.whole.word if end == END else UNFINISHED
            yield Reading(sums[k][1], range(sums[k][0], end), word=word)

    def still(self, index: int) -> Scene:
        """One step's picture."""
        now = range(index, index + 1)
        if self.blocks:
            return self._by_block(now, step_layouts.STILL.overview)[0].scene
        return self._scene(self.graph, now, self.timing)

    def blank(self) -> Scene:
        """The start, without the local derivatives: the first of them is also a gradient."""
        if self.blocks:
            return self.still(-1)
        timing = self.timing._replace(differentiated=self.timing.passed)
        return self._scene(self.graph, range(-1, 0), timing)

    def solved(self) -> Picture:
        """The last step, for a worksheet's solution."""
        return Picture(self.still(self.length - 1), self.description, self.length - 1)

    def pictures(self, shown: range, rooms: Rooms) -> StepPictures:
        """The graph. It needs no close-up: the working has each number that a step changes."""
        if self.blocks:
            return StepPictures(self._by_block(shown, rooms.alone))
        return StepPictures([Shot(shown, self._overview(shown))])

    def tips(self) -> Iterator[Tip]:
        """What passes along each edge that is drawn."""
        flows = {(step.node, flow.position): flow for step in self.sequence for flow in step.flows}
        for wire, name in zip(self.graph.wires, self.graph.wire_names, strict=True):
            if name and (flow := flows.get((wire.node, wire.flow.position))):
                yield Tip(name, self._tip(wire.node, flow), self.timing.passed[wire.node])

    def _across(self, shown: range) -> Scene:
        return self._scene(self.graph.across(), shown, self.timing, TALL.overview.width)

    def _scene(
        self, graph: Graph, shown: range, timing: Timing, narrowest: float = NARROWEST
    ) -> Scene:
        """One picture for the steps in `shown`. A gradient is blank until a step reaches it."""
        readings = [(v, each) for v in graph.alone for each in self._readings(v, shown)]
        lit = [(self.lit[index], range(index, index + 1)) for index in shown if index >= 0]
        return graph.scene(readings, lit, timing, narrowest)

    def _by_block(self, shown: range, room: Room) -> list[Shot]:
        """The model's blocks in place of its nodes. Tangents are not shown on them."""
        run, options = self.blocks, self.graph.options
        assert run is not None

        def reached(stage: str, wanted: Sequence[Block | Value]) -> range:
            steps = self.timing.evaluated if stage == "forward" else self.timing.passed
            made = (v for x in wanted for v in (x.nodes if isinstance(x, Block) else [x]))
            return range(max((steps.get(v, -1) for v in made), default=-1), END)

        detail = "shapes" if self.whole.is_forward else "sizes"
        wording = BlockWording(run, block_view.model_of(run, options), detail, reached)
        block_of, last = run.wiring.blocks.of, run.blocks(1)[-1]
        about = [[block_of.get(self.lit[max(index, 0)], last)] for index in shown]
        return block_steps.overviews(wording, shown, about, room, options.highlight)

    def _tip(self, node: Value, flow: Flow) -> str:
        names, digits = self.whole.names, checked_digits(self.graph.options.digits)
        target, place = names(flow.target), names.places.get(flow.target)
        way = f"{'from' if self.whole.is_forward else 'to'} {names(node.inputs[flow.position])}"
        if not flow.delivered:
            return f"{way}: nothing is added"
        upstream, local, amount = flow.upstream, flow.local, tidy(flow.amount, digits)
        if place and place.role == "w" and node.origin:
            delta, z = names.notation.error_signal, names.notation.unit_output
            facts = {target: node.saved[flow.position], delta: upstream, z: local}
            listed = (f"{name} = {tidy(x, digits)}" for name, x in facts.items())
            return ";  ".join([*listed, f"{delta}·{z} = {amount}"])
        return f"{way}: {factor(upstream, digits)} × {factor(local, digits)} = {amount}"
