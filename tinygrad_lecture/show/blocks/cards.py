"""What the cards of the block view say."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from ...display import first_few
from ...engine import Value
from ...engine.vectors import softmax
from ...nn.nested import flattened
from ...record import Block, Operations, Run, Use
from ..network import grids
from ..network.cards import fact, listing
from ..network.grids import Cell, Grid
from ..network.layer_numbers import Network, kind_of, list_name
from ..scene.lettering import Line, line, roughly, shortened, width
from ..scene.marks import ALWAYS, Box, Group, Scene, Text, beside, stacked, written
from ..scene.style import BACKWARD, FORWARD, INK, MUTED, PANEL, PAPER, Stroke
from ..text.notation import Symbol
from ..text.numbers import counted, number
from ..text.run_symbols import signal_loss
from .grouping import Stack

MOST_NUMBERED, MOST_CELLS = 4, 18  # rows or columns of a card's matrix
PADDING = 8
MOST_NAMED = 3  # labelled lists on a card

Done = Sequence[Block | Value]


@dataclass(frozen=True)
class BlockWording:
    """The content of each card. `reached` gives the steps by which a stage has done something.

    `shown` is "numbers", "colours", "sizes" for δ's length alone, or "shapes" for no numbers.
    """

    run: Run
    net: Network  # for the notation and the colour scales
    shown: str
    reached: Callable[[str, Done], range] = lambda stage, wanted: ALWAYS
    longest: int = 32  # characters in a line of a heading

    @property
    def has_colours(self) -> bool:
        """Whether the cards hold matrices."""
        return self.shown in ("numbers", "colours")

    def names(self, uses: Sequence[Use], name: str = "") -> list[str]:
        """What to call some uses of a layer: its name or number, and which uses they are."""
        first = uses[0]
        if l := first.part.number:
            return [f"layer {self.net.symbols.layer_number(l)}"]
        name = name or first.name or "layer"
        if len({use.name for use in uses}) > 1:
            return [name, counted(len(uses), "use")]
        return [name] if first.alone else [name, _numbered("use", [use.number for use in uses])]

    def content(self, stack: Stack) -> Scene:
        """All that is on the card, with its margins."""
        title, *rest = self.heading(stack)
        heading = [written(title, 26 if stack.kind == "skip" else 18), *map(written, rest)]
        inside = stacked([stacked(heading, -3, True), *self.body(stack)], 4, centred=True)
        across = max(inside.width + 2 * PADDING, 44)
        return Scene([inside.at((across - inside.width) / 2, 4)], across, inside.height + 11)

    def heading(self, stack: Stack) -> list[Line]:
        """Its title, and the lines under it."""
        first, uses = stack.blocks[0], [b for b in stack.blocks if isinstance(b, Use)]
        groups = [b for b in stack.blocks if isinstance(b, Operations)]
        steps = list(dict.fromkeys(op for block in groups for op in block.operations))
        listed, name = first_few(steps, 4), stack.name
        if stack.kind == "use":
            units, inputs = uses[0].part.W.shape
            rows = [*self.names(uses, name), f"{inputs} → {units} {kind_of(uses[0].weights)}"]
            rows += [f"gives {name}" for name in list(labelled(first.nodes))[-1:]]
        elif stack.kind == "folded":
            names = list(dict.fromkeys(use.name for use in uses))
            some = [", ".join(self.names([u for u in uses if u.name == k])) for k in names]
            rows = ["⋯", *(some if len(some) <= 3 else [some[0], "to", some[-1]])]
        elif stack.kind == "input":
            entries, given = set(stack.entries), self._inputs
            places = [k for k, x in enumerate(given, 1) if x in entries]
            whole = len(places) == len(given) or not places
            rows = ["input" if whole else _numbered("input", places)]
        elif stack.kind == "parameters":
            rows = [name, counted(len(first.nodes), "parameter")]
        elif stack.kind == "loss":
            rows = ["output" if self.shown == "shapes" else "loss"]
            rows += [block.title for block in groups[:1] if block.kind != "loss"]
        else:
            # A sub-module without layers, such as a norm, is all here, and goes by its name.
            whole = not any(path.startswith(f"{groups[-1].name}.") for path in self.run.parts)
            whole &= stack.kind == "operations"
            held = sum(len(block.nodes) for block in groups if block.kind == "parameters")
            rows = [name, listed] if whole else [listed, name]
            if made := list(labelled(first.nodes)):
                rows.insert(0, first_few(made, MOST_NAMED))
            if held:
                rows.append(counted(held, "parameter"))
        title, *rest = (shortened(row, self.longest) for row in rows if row)
        return [line(title, bold=True), *(line(row, colour=MUTED) for row in rest)]

    def body(self, stack: Stack) -> list[Scene]:
        """Its numbers."""
        net, n, done = self.net, self.net.symbols, self.reached("forward", stack.blocks)
        if self.shown == "shapes":
            return []
        if stack.kind == "loss":
            loss = number(stack.blocks[-1].nodes[-1]._data, net.digits)
            return [listing([fact(signal_loss(self.run, n, 1), loss, INK, done)])]
        if stack.kind == "use":
            return self._factors([block for block in stack.blocks if isinstance(block, Use)])
        if stack.kind == "input" and len(stack.entries) <= MOST_NUMBERED:
            numbers = (number(x._data, net.digits) for x in stack.entries)
            return [written(line(text, colour=FORWARD)) for text in numbers]
        if not self.has_colours or stack.kind in ("input", "parameters", "folded"):
            return []
        if stack.kind == "softmax":
            shares = _probabilities(stack)
            return self._matrices([self._grid("", "forward", shares, [stack.blocks] * len(shares))])
        return self._labelled(stack.blocks)

    def _factors(self, uses: Sequence[Use]) -> list[Scene]:
        """A layer's input z and its δ, whose products are the gradients of its weights."""
        n, rows = self.net.options.symbols, [[use] for use in uses]
        z = self._grid(n.z_into(""), "forward", [u.part.inputs[u.row] for u in uses], rows)
        delta = self._grid(n.error_signal, "error", [u.part.delta[u.row] for u in uses], rows)
        size, known = roughly(math.hypot(*delta.matrix.flat)), self.reached("error", uses)
        length = listing([fact(f"‖{n.error_signal}‖", size, BACKWARD, known)])
        if self.shown == "numbers" and delta.can_number(MOST_NUMBERED):
            return self._matrices([z, delta])
        return [*self._matrices([z, delta]), length] if self.has_colours else [length]

    def _labelled(self, blocks: Sequence[Block]) -> list[Scene]:
        """The lists that the user named, such as an LSTM's c and h, and their gradients."""
        lists, found = [labelled(block.nodes) for block in blocks], []
        loss = signal_loss(self.run, self.net.symbols, 1)
        for name in list(lists[0])[:MOST_NAMED]:
            rows = [each[name] for each in lists if name in each]
            values = [[node._data for node in row] for row in rows]
            gradients = [list(map(self.run.gradient, row)) for row in rows]
            found.append(self._grid(name, "forward", values, rows))
            found.append(self._grid(f"∂{loss}/∂{name}", "error", gradients, rows))
        return self._matrices(found) if found else []

    def _grid(
        self, name: str | Symbol, stage: str, rows: Sequence[Sequence[float]], of: Sequence[Done]
    ) -> Grid:
        """Rows that show when `stage` has done what each is `of`. A short one ends in zeros."""
        longest, (values, gradients) = max(map(len, rows)), self.net.colours
        matrix = np.array([[*row, *[0.0] * (longest - len(row))] for row in rows])
        colour, scale = (FORWARD, values) if stage == "forward" else (BACKWARD, gradients)
        return Grid(line(name, colour=colour), matrix, scale, lambda k: self.reached(stage, of[k]))

    @cached_property
    def _inputs(self) -> list[Value]:
        """Example 1's input in its own order, where that is known."""
        return flattened(self.run.inputs[0]) if self.run.inputs else []

    def _matrices(self, matrices: Sequence[Grid]) -> list[Scene]:
        """Some matrices under one another, each beside its name, with their columns in line."""
        names, rows = max(width(grid.title) for grid in matrices), []
        small = [grid for grid in matrices if grid.can_number(MOST_NUMBERED)]
        side = max(9, min(20, 100 // max(max(grid.matrix.shape) for grid in matrices)))
        for grid in matrices:
            cell = Cell(side, side)
            if self.shown == "numbers" and grid.can_number(MOST_NUMBERED):
                cell = grids.numbered(small, self.net.options.digits or 2)
            name = Scene([Text(names, 10, grid.title, "end")], names, 20)
            cells = grids.bare(grid._replace(most=(MOST_CELLS, MOST_CELLS)), cell)
            rows.append(beside([name, cells], 5) if names else cells)
        return [stacked(rows, 3)]


def card(stack: Stack, content: Scene, box: Box) -> Group:
    """A card with its `content`. One that holds parameters is grey."""
    if stack.kind in ("use", "parameters"):
        frame = box.grown(0, PANEL, Stroke(INK, 1.8))
    else:
        frame = box.grown(0, PAPER, Stroke(MUTED, 1.2))
    return Group([frame, content.at(box.x, box.y)], role="node", ends=(stack,))


def labelled(nodes: Sequence[Value]) -> dict[str, list[Value]]:
    """The lists among `nodes` that `label` named, by name."""
    lists = defaultdict(list)
    for node in nodes:
        if node.op and (name := list_name(node)):
            lists[name].append(node)
    return lists


def _probabilities(stack: Stack) -> list[list[float]]:
    """A row for each softmax."""
    nodes = [node for block in stack.blocks for node in block.nodes]
    calls = groupby(nodes, lambda node: tuple(map(id, node.inputs)))
    return [softmax(next(outputs).saved) for _, outputs in calls]


def _numbered(noun: str, numbers: Sequence[int]) -> str:
    """use 2, uses 1–4; or their count, if there are gaps."""
    if len(numbers) == 1:
        return f"{noun} {numbers[0]}"
    whole = numbers[-1] - numbers[0] == len(numbers) - 1
    return f"{noun}s {numbers[0]}–{numbers[-1]}" if whole else counted(len(numbers), noun)
