"""A graph step by step: its gradients fill in, after its values if those are worked out first."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from ...engine import Flow, Step, Value
from ..blocks import of_steps as block_steps
from ..blocks import view as block_view
from ..blocks.cards import BlockWording
from ..graph.cards import Wording
from ..graph.view import Graph
from ..network.layer_numbers import Network
from ..options import Options
from ..scene.marks import Progress, Scene
from ..scene.picture import Picture
from ..scene.step_layouts import STILL, TALL, Room, Rooms, Shot, StepPictures, Tip
from ..text.numbers import checked_digits, factor, tidy
from ..text.step_captions import Pass


class PassView:
    """The pictures of a pass. With `evaluate`, steps that work out its values come first."""

    def __init__(
        self, whole: Pass, sequence: Sequence[Step], options: Options, evaluate: bool
    ) -> None:
        if whole.is_forward and (evaluate or options.edges == "gradients"):
            raise ValueError('evaluate= and edges="gradients" are for a backward pass, not wrt=')
        self.whole, self.sequence, self.options = whole, sequence, options
        forward = [step.node for step in reversed(sequence)] if evaluate else []
        self.offset = len(forward) + evaluate  # the steps before the pass's own
        self.lit = [*forward, whole.root] if evaluate else []  # the node that each step is about
        self.lit += [step.node for step in sequence]
        self.length = len(self.lit)
        evaluated: dict[Hashable, int] = {node: index for index, node in enumerate(forward)}
        passed: dict[Hashable, int] = {step.node: self.offset + step.index for step in sequence}
        self.progress = Progress(forward=evaluated, slopes=evaluated, error=passed)
        digits = checked_digits(options.digits)
        self.words = Wording(whole.names, digits, self._sums(), self.progress, whole.word)
        self.graph = Graph(whole.nodes, self.words, options)
        self.blocks = block_view.in_place_of(whole.nodes, whole.names, options)
        self.description = block_steps.DESCRIPTION if self.blocks else self.graph.description
        self._overview = cache(self._scene)  # the two layouts share it

    def _sums(self) -> dict[Value, list[tuple[int, float]]]:
        """For each node, the steps that change its gradient, and what to."""
        start = self.whole.start.items()
        sums = defaultdict(list, {node: [(self.offset - 1, x)] for node, x in start})
        for step in self.sequence:
            for target, so_far in {flow.target: flow.total for flow in step.flows}.items():
                sums[target].append((self.offset + step.index, so_far))
        return sums

    def blank(self) -> Scene:
        """The start, without the local derivatives: the first of them is also a gradient."""
        if self.blocks:
            return self.pictures(range(-1, 0), STILL).still()
        later = replace(self.words, progress=Progress(self.progress, slopes=self.progress["error"]))
        return Graph(self.whole.nodes, later, self.options).on_a_sheet()

    def solved(self) -> Picture:
        """The last step, for a worksheet's solution."""
        last = range(self.length - 1, self.length)
        scene = self.pictures(last, STILL).still() if self.blocks else self.graph.on_a_sheet()
        return Picture(scene, self.description, last.start)

    def pictures(self, shown: range, rooms: Rooms) -> StepPictures:
        """The graph. It needs no close-up: the working has each number that a step changes."""
        if self.blocks:
            return StepPictures(self._by_block(shown, rooms.alone))
        scrolling = 0 if rooms is STILL else TALL.overview.width
        return StepPictures([Shot(shown, self._overview(shown, scrolling))])

    def tips(self) -> Iterator[Tip]:
        """What passes along each edge that is drawn."""
        flows = {(step.node, flow.position): flow for step in self.sequence for flow in step.flows}
        for name, (node, drawn) in self.graph.wires.items():
            if flow := flows.get((node, drawn.position)):
                yield Tip(name, self._tip(node, flow), self.progress["error"][node])

    def _scene(self, shown: range, scrolling: float) -> Scene:
        lit = [(self.lit[index], range(index, index + 1)) for index in shown if index >= 0]
        return self.graph.scene(lit, scrolling)

    def _by_block(self, shown: range, room: Room) -> list[Shot]:
        """The model's blocks in place of its nodes. Tangents are not shown on them."""
        run, options = self.blocks, self.options
        assert run is not None
        detail = "shapes" if self.whole.is_forward else "sizes"
        wording = BlockWording(run, Network.of(run, options), detail, self.progress)
        block_of, last = run.wiring.blocks.of, run.blocks(1)[-1]
        about = [[block_of.get(self.lit[max(index, 0)], last)] for index in shown]
        return block_steps.overviews(wording, shown, about, room)

    def _tip(self, node: Value, flow: Flow) -> str:
        """The operand and its value, and then what passes along the edge."""
        names, digits = self.words.names, self.words.digits
        operand, value = names(node.inputs[flow.position]), tidy(node.saved[flow.position], digits)
        if not flow.delivered:
            return f"{operand} = {value};  nothing is added"
        rule, place = "upstream × local", names.places.get(flow.target)
        if place and place.role == "w" and node.origin:
            rule = f"{names.notation.error_signal} × {names.notation.unit_output}"
        product = f"{factor(flow.upstream, digits)} × {factor(flow.local, digits)}"
        return f"{operand} = {value};  {rule} = {product} = {tidy(flow.amount, digits)}"
