"""What the cards of the block view say."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ...display import first_few
from ...engine import Value
from ...engine.vectors import softmax
from ...nn.nested import flattened
from ...record import Block, Operations, Run, Use
from ..graph.diagram import Card, fact, listing
from ..network import grids
from ..network.grids import Cell, Grid
from ..network.layer_numbers import Network, kind_of, list_name
from ..scene.lettering import line, roughly, shortened, width
from ..scene.marks import Progress, Scene, Text, beside, stacked, written
from ..scene.style import BACKWARD, FORWARD, INK, MUTED, PANEL, Stroke
from ..text.notation import Symbol
from ..text.numbers import counted, number
from ..text.run_symbols import signal_loss
from .grouping import Stack

MOST_NUMBERED, MOST_CELLS = 4, 18  # rows or columns of a card's matrix
MOST_NAMED = 3  # labelled lists on a card
DETAILS = "numbers", "colours", "sizes", "shapes"  # the last two: δ's length alone, and no numbers

Done = Sequence[Block | Value]


@dataclass(frozen=True)
class BlockWording:
    """The content of each card."""

    run: Run
    net: Network  # for the notation and the colour scales
    shown: str  # one of DETAILS
    progress: Progress
    longest: int = 32  # characters in a line of a heading

    @property
    def plainer(self) -> list[BlockWording]:
        """This wording, and then each that shows less."""
        return [replace(self, shown=shown) for shown in DETAILS[DETAILS.index(self.shown) :]]

    @property
    def has_colours(self) -> bool:
        """Whether the cards hold matrices."""
        return self.shown in ("numbers", "colours")

    def reached(self, stage: str, wanted: Done) -> range:
        """The steps by which `stage` has done all of these blocks, with their nodes."""
        nodes = [node for x in wanted if isinstance(x, Block) for node in x.nodes]
        return self.progress.when(stage, *wanted, *nodes)

    def _names(self, uses: Sequence[Use], name: str = "") -> list[str]:
        """What to call some uses of a layer: its name or number, and which uses they are."""
        first = uses[0]
        if l := first.part.number:
            return [f"layer {self.net.symbols.layer_number(l)}"]
        name = name or first.name or "layer"
        if len({use.name for use in uses}) > 1:
            return [name, counted(len(uses), "use")]
        return [name] if first.alone else [name, _numbered("use", [use.number for use in uses])]

    def layers(self, blocks: Iterable[Block]) -> list[str]:
        """A name for each layer among `blocks`, with its uses."""
        layers = defaultdict(list)
        for use in sorted((b for b in blocks if isinstance(b, Use)), key=lambda use: use.serial):
            layers[use.name].append(use)
        return [", ".join(self._names(uses)) for uses in layers.values()]

    def card(self, stack: Stack) -> Card:
        """The card of a stack. One that holds parameters is grey."""
        title, *rest = (shortened(row, self.longest) for row in self._heading(stack) if row)
        heading = [written(line(title, bold=True), 26 if stack.kind == "skip" else 18)]
        heading += [written(line(row, colour=MUTED)) for row in rest]
        content = stacked([stacked(heading, -3, True), *self._body(stack)], 4, centred=True)
        content = Scene(content.marks, content.width, content.height + 4)  # under a matrix
        if stack.kind in ("use", "parameters"):
            return Card(content, stack.column, PANEL, Stroke(INK, 1.8))
        return Card(content, stack.column)

    def _heading(self, stack: Stack) -> list[str]:
        """Its title, and the lines under it."""
        first, uses = stack.blocks[0], [b for b in stack.blocks if isinstance(b, Use)]
        groups = [b for b in stack.blocks if isinstance(b, Operations)]
        made = list(labelled(first.nodes))
        if stack.kind == "use":
            units, inputs = uses[0].part.W.shape
            shape = f"{inputs} → {units} {kind_of(uses[0].weights)}"
            return [*self._names(uses, stack.name), shape, f"gives {made[-1]}" if made else ""]
        if stack.kind == "folded":
            some = self.layers(uses)
            return ["⋯", *(some if len(some) <= 3 else [some[0], "to", some[-1]])]
        if stack.kind == "input":
            given, own = flattened((self.run.inputs or [[]])[0]), set(stack.entries)
            places = [k for k, x in enumerate(given, 1) if x in own]
            return [_numbered("input", places) if 0 < len(places) < len(given) else "input"]
        if stack.kind == "parameters":
            return [stack.name, counted(len(first.nodes), "parameter")]
        if stack.kind == "loss":
            passed = [block.title for block in groups[:1] if block.kind != "loss"]
            return ["output" if self.shown == "shapes" else "loss", *passed]
        listed = first_few(list(dict.fromkeys(op for b in groups for op in b.operations)), 4)
        # A sub-module without layers, such as a norm, is all here, and goes by its name.
        whole = not any(path.startswith(f"{first.name}.") for path in self.run.parts)
        rows = [stack.name, listed] if whole and stack.kind != "skip" else [listed, stack.name]
        return [first_few(made, MOST_NAMED), *rows]

    def _body(self, stack: Stack) -> list[Scene]:
        """Its numbers."""
        net, n, done = self.net, self.net.symbols, self.reached("forward", stack.blocks)
        if self.shown == "shapes":
            return []
        if stack.kind == "loss":
            loss = number(stack.blocks[-1].nodes[-1]._data, net.digits)
            return [listing(fact(signal_loss(self.run, n, 1), loss, INK, done))]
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
        length = listing(fact(f"‖{n.error_signal}‖", size, BACKWARD, known))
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
