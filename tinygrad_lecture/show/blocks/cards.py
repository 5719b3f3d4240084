"""The cards of the block view: which blocks of a run share one, and what it says.

Blocks that do the same work side by side, such as a layer's uses for each token, form one stack.
Blocks that feed one another, such as a recurrent cell's uses, stay apart.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from ...display import first_few
from ...engine import Value
from ...engine.vectors import softmax
from ...nn.nested import flattened
from ...record import Block, Operations, Run, Use
from ...record.wiring import block_of, terms_into
from ..graph.diagram import Card, fact, listing
from ..network import grids
from ..network.grids import Cell, Grid
from ..network.layer_numbers import Network, kind_of, list_name
from ..scene.lettering import line, roughly, shortened, width
from ..scene.marks import Progress, Scene, Text, beside, stacked, written
from ..style import BACKWARD, FORWARD, INK, MUTED, PANEL, Stroke
from ..text.notation import Symbol
from ..text.numbers import counted, number
from ..text.run_symbols import signal_loss

Flow = tuple[Block, Value, Block, float]
MOST_NUMBERED, MOST_CELLS = 4, 18  # rows or columns of a card's matrix
MOST_NAMED = 3  # labelled lists on a card
DETAILS = "numbers", "colours", "sizes", "shapes"  # the last two: δ's length alone, and no numbers

Done = Sequence[Block | Value]


@dataclass(eq=False)
class Stack:
    """The blocks of one card. `kind` is theirs, or "folded" for the middle of a long model."""

    kind: str
    name: str
    column: int
    blocks: list[Block] = field(default_factory=list)
    entries: list[Value] = field(default_factory=list)  # of an input
    # For each stack that feeds this one, the gradient that each of its nodes gets back.
    back: dict[Stack, dict[Value, float]] = field(default_factory=dict)


def flows_of(run: Run) -> list[Flow]:
    """Each node that a block of example 1 hands on, and what each of its readers sends back."""
    return [
        (source, node, block_of(run.wiring, term), term.amount)
        for source in run.blocks(1)
        for node in (source.handed_on if source.targets else ())
        for term in terms_into(run.wiring, node)
    ]


def stacks_of(run: Run, flows: list[Flow], kept: int, alike: bool) -> list[Stack]:
    """Example 1's stacks, from left to right.

    All but `kept` columns at each end are folded into one stack. With `alike`, names that differ
    only in their numbers share a stack, as "heads.*.key".
    """
    blocks, depths = run.blocks(1), dict[Block, int]()
    for block in blocks:
        start = block.kind in ("input", "parameters")
        depths[block] = 0 if start else 1 + max(map(depths.__getitem__, block.sources), default=0)
    middle = range(kept + 1, max(depths.values()) - kept)
    stacks: dict[Hashable, Stack] = {}
    stack_of: dict[Block, Stack] = {}
    for block, depth in reversed(depths.items()):
        name = re.sub(r"\b\d+\b", "*", block.name) if alike and depth else block.name
        key = block.kind, name, depth
        if len(middle) > 1 and depth >= middle.start:
            folded = depth in middle
            key = ("folded", "", middle.start) if folded else (*key[:2], depth - len(middle) + 1)
        passed = block.targets and run.wiring.bypassed >= set(block.handed_on)  # by the loss
        if block.kind != "use" and passed:
            stack_of[block] = stack_of[next(iter(block.targets))]
        elif block.kind != "input":
            stack_of[block] = stacks.setdefault(key, Stack(*key))
    for block in (block for block in blocks if block in stack_of):
        stack_of[block].blocks.append(block)

    # The entries of the input that go to the same stacks have a card of their own.
    readers: dict[Value, set[Stack]] = defaultdict(set)
    for block, stack in stack_of.items():
        for source in (source for source in block.sources if source.kind == "input"):
            for node in block.sources[source]:
                readers[node].add(stack)
    entry_of: dict[Value, Stack] = {}
    for block in (block for block in blocks if block.kind == "input"):
        for node in (node for node in block.nodes if node in readers):
            new = Stack("input", "", 0, [block])
            entry_of[node] = stacks.setdefault(frozenset(readers[node]), new)
            entry_of[node].entries.append(node)

    for source, node, reader, amount in flows:
        tail = stack_of.get(source) or entry_of[node]
        if (head := stack_of.get(reader, tail)) is not tail:
            back = head.back.setdefault(tail, {})
            back[node] = back.get(node, 0.0) + amount
    for stack in sorted(stacks.values(), key=lambda stack: -stack.column):
        for tail in stack.back:
            if not tail.back:  # what nothing feeds waits until it is needed
                tail.column = stack.column - 1
    for stack in (stack for stack in stacks.values() if alike and "*" in stack.name):
        paths = zip(*(block.name.split(".") for block in stack.blocks), strict=False)
        stack.name = ".".join(names[0] if len(set(names)) == 1 else "*" for names in paths)
    order = {block: k for k, block in enumerate(blocks)}
    return sorted(stacks.values(), key=lambda stack: (stack.column, order[stack.blocks[0]]))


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
