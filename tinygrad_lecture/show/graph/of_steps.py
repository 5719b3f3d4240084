"""A graph step by step: its gradients fill in, after its values if those are worked out first."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from ...engine import Flow, Step, Value
from ..blocks import view as block_view
from ..blocks.of_steps import of_pass
from ..options import Options
from ..scene import step_layouts, style
from ..scene.lettering import Line, line, width
from ..scene.marks import ALWAYS, END, Box, Mark, Scene, Text, answer, flowed
from ..scene.panes import ROOMS, CloseUp, Panes, Room
from ..scene.picture import Drawing
from ..text.numbers import checked_digits, factor, number, tidy
from ..text.step_captions import Pass
from .cards import UNFINISHED, Reading
from .folding import operands
from .graph import PLAIN, ROW, STILL, Graph, Timing, value_row

MOST_CARDS, LONGEST_NAME = 9, 16  # in a close-up


class PassView:
    """The pictures of a pass. With `evaluate`, its steps are those of text/evaluation.py."""

    def __init__(
        self, whole: Pass, sequence: Sequence[Step], options: Options, evaluate: bool
    ) -> None:
        if whole.is_forward and (evaluate or options.edges == "gradients"):
            raise ValueError('evaluate= and edges="gradients" are for a backward pass, not wrt=')
        self.whole, self.sequence = whole, sequence
        forward = [step.node for step in reversed(sequence)] if evaluate else []
        self.offset = len(forward) + evaluate  # the steps before the pass's own
        self.lit = [*forward, *[whole.root] * evaluate, *(step.node for step in sequence)]
        self.timing = Timing(
            evaluated={node: index for index, node in enumerate(forward)},
            passed={step.node: self.offset + step.index for step in sequence},
        )
        self.sums = self._sums()
        # A folded box shows no gradient here: its range would give later steps away.
        known = {node: Reading(x, range(0), word=whole.word) for node, x in whole.final.items()}
        self.graph = Graph(whole.nodes, whole.names, known, options, running=self.sums)
        self.blocks = block_view.in_place_of(whole.nodes, whole.names, options)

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

    def drawing(self, shown: range) -> Drawing:
        """One picture for the steps in `shown`. A gradient is blank until a step reaches it."""
        graph = self.graph
        lit = [(self.lit[index], range(index, index + 1)) for index in shown if index >= 0]
        if self.blocks:
            timing = STILL if self.whole.is_forward else self.timing
            room = step_layouts.STILL.overview
            each = of_pass(self.blocks, graph.options, shown, self.lit, timing, room)
            marks = [drawing.scene.at(0, 0, when) for when, drawing in each]
            height = max(drawing.scene.height for _, drawing in each)
            return each[0][1]._replace(scene=Scene(marks, room.width, height))
        readings = [(node, each) for node in graph.alone for each in self._readings(node, shown)]
        tips = {
            (step.node, flow.position): (self._tip(step.node, flow), self.offset + step.index)
            for step in (self.sequence if len(shown) > 1 else ())
            if step.node in graph.alone
            for flow in step.flows
        }
        return graph.drawing(readings, lit, tips, self.timing)

    def still(self, index: int) -> Drawing:
        """One step's picture."""
        return self.drawing(range(index, index + 1))

    def panes(self, shown: range) -> Panes:
        """The graph, and for where it is too large to see whole, the cards of each step."""
        drawing, close_ups = self.drawing(shown), [self._close_up(k) for k in shown if k >= 0]
        unfolded = len(self.graph.alone) == self.graph.total
        return Panes(drawing.description, [drawing.scene], close_ups, 0 if unfolded else math.inf)

    def _tip(self, node: Value, flow: Flow) -> str:
        names, digits = self.whole.names, checked_digits(self.graph.options.digits)
        target, place = names(flow.target), names.places.get(flow.target)
        way = self.whole.other_end(node, flow)
        if not flow.delivered:
            return f"{way}: nothing is added"
        upstream, local, amount = flow.upstream, flow.local, tidy(flow.amount, digits)
        if place and place.role == "w" and node.origin:
            delta, z = names.notation.error_signal, names.notation.unit_output
            facts = {target: node.saved[flow.position], delta: upstream, z: local}
            listed = (f"{name} = {tidy(x, digits)}" for name, x in facts.items())
            return ";  ".join([*listed, f"{delta}·{z} = {amount}"])
        return f"{way}: {factor(upstream, digits)} × {factor(local, digits)} = {amount}"

    # The close-up.

    def _close_up(self, index: int) -> CloseUp:
        """The cards that the step reads, an arrow, and the cards that it changes."""
        node = self.lit[index]
        others = list(dict.fromkeys(operands(node))) if index != self.offset - 1 else []
        card = cache(lambda shown: self._card(shown, index))
        arrow = Scene([Text(12, ROW + 8, line("→"), size=22)], 24, ROW)

        def arranged(room: Room) -> Scene:
            for count in range(min(len(others), MOST_CARDS - 1), -1, -1):
                parts = [card(other) for other in others[:count]]
                if count < len(others):
                    more = line(f"and {len(others) - count:,} more", colour=style.MUTED)
                    parts.append(Scene([Text(4, ROW + 8, more, "start")], width(more) + 8, ROW))
                backwards = index >= self.offset and not self.whole.is_forward
                sides = ([card(node)], parts) if backwards else (parts, [card(node)])
                scene = flowed([*sides[0], *[arrow] * bool(parts), *sides[1]], room.width, 2, 0)
                if scene.height <= max(2, room.lines) * card(node).height:
                    break
            return scene

        widest = arranged(ROOMS[0])
        scenes = [widest if widest.width <= room.width else arranged(room) for room in ROOMS]
        return CloseUp(range(index, index + 1), scenes)

    def _card(self, node: Value, index: int) -> Scene:
        wording, name = self.graph.wording, self.whole.names.of(node)
        if isinstance(name, str) and len(name) > LONGEST_NAME:
            name = f"{name[: LONGEST_NAME - 1]}…"
        value = number(wording.used.get(node, node.data), wording.digits)
        named = line(name, " = ", line(value, colour=style.FORWARD, bold=True))
        readings = self._readings(node, range(index, index + 1))
        rows: list[tuple[Line, range]] = [(wording.gradient(r)[0], r.when) for r in readings]
        across = max(width(text) for text, _ in [(named, ALWAYS), *rows]) + 16
        box = Box(4, 4, across, 2 * ROW + 8, style.PAPER, PLAIN)
        marks: list[Mark] = [box.grown(4, style.LIT)] * (node is self.lit[index])
        middle, since = 4 + across / 2, self.timing.evaluated.get(node, -1)
        marks += [box, *value_row(Text(middle, 8 + ROW / 2, named), since)]
        marks += [answer([Text(middle, 8 + 1.5 * ROW, text)], when) for text, when in rows]
        return Scene(marks, across + 8, box.height + 8)
