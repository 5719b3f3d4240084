"""What the cards of the block view say."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from ...display import first_few
from ...engine import Value, softmax
from ...nn.nested import flattened
from ...record import Array, Block, Run, Stretch, Use
from ..network import grids
from ..network.grids import Cell, Grid
from ..network.layer_numbers import Network, kind_of
from ..scene.lettering import Line, line, roughly, shortened
from ..scene.marks import Scene, answer, beside, written
from ..scene.style import BACKWARD, FORWARD, MUTED, Scale
from ..text.numbers import counted, number
from ..text.pen import signal_loss
from .grouping import Stack

MOST_NUMBERED, MOST_CELLS = 4, 16  # rows or columns of a card's matrix
LONGEST_NAME = 32


@dataclass(frozen=True)
class BlockWording:
    """The content of each card. `reached` gives the steps by which a stage has done some blocks.

    `shown` is "numbers", "colours", "sizes" for δ's length alone, or "shapes" for no numbers.
    """

    run: Run
    net: Network  # of any part, for the notation and the colour scales
    shown: str
    reached: Callable[[str, Sequence[Block]], range]

    @property
    def has_colours(self) -> bool:
        """Whether the cards hold matrices."""
        return self.shown in ("numbers", "colours")

    def heading(self, stack: Stack) -> list[Line]:
        """Its title, and the lines under it."""
        first, uses = stack.blocks[0], [b for b in stack.blocks if isinstance(b, Use)]
        stretches = [b for b in stack.blocks if isinstance(b, Stretch)]
        steps = list(dict.fromkeys(op for block in stretches for op in block.operations))
        listed, name = first_few(steps, 4), stack.name
        if stack.kind == "use":
            units, inputs = uses[0].part.W.shape
            rows = [name or "layer", _which(uses), f"{inputs} → {units} {kind_of(uses[0].weights)}"]
        elif stack.kind == "folded":
            names = list(dict.fromkeys(use.name for use in uses))
            some = [f"{k}, {_which([u for u in uses if u.name == k])}".rstrip(", ") for k in names]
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
            rows += [block.title for block in stretches[:1] if block.kind != "loss"]
        else:
            # A sub-module without layers, such as a norm, is all here, and goes by its name.
            whole = not any(path.startswith(f"{stretches[-1].name}.") for path in self.run.parts)
            whole &= stack.kind == "operations"
            held = sum(len(block.nodes) for block in stretches if block.kind == "parameters")
            rows = [name, listed] if whole else [listed, name]
            rows += [counted(held, "parameter")] * bool(held)
        title, *rest = (shortened(row, LONGEST_NAME) for row in rows if row)
        return [line(title, bold=True), *(line(row, colour=MUTED) for row in rest)]

    def body(self, stack: Stack) -> list[Scene]:
        """Its numbers."""
        net, uses = self.net, [b for b in stack.blocks if isinstance(b, Use)]
        n, done = net.symbols, self.reached("forward", stack.blocks)
        if self.shown == "shapes":
            return []
        if stack.kind == "loss":
            own = self.run.example(1)
            symbol = signal_loss(self.run, n, 1)
            return [_fact(line(symbol, " = "), line(number(own.loss, net.digits), bold=True), done)]
        if stack.kind == "input" and len(stack.entries) <= 3 and self.shown != "sizes":
            return [
                written(line(number(x._data, net.digits), colour=FORWARD)) for x in stack.entries
            ]
        if stack.kind == "softmax" and self.shown != "sizes":
            return [self._matrix((), _probabilities(stack), net.values, lambda row: done)]
        if stack.kind != "use":
            return []
        z, delta = (np.array([getattr(u.part, k)[u.row] for u in uses]) for k in ("z", "delta"))
        name = line(n.delta(2), colour=BACKWARD)
        size = line(roughly(math.hypot(*delta.flat)), colour=BACKWARD, bold=True)
        length = _fact(line("‖", name, "‖ = ", colour=BACKWARD), size, self.reached("error", uses))
        if self.shown == "sizes":
            return [length]

        def when(stage: str) -> Callable[[int], range]:
            return lambda row: self.reached(stage, [uses[row]])

        both = [Grid((), rows, {}) for rows in (z, delta)]  # their columns line up
        return [
            self._matrix(line(n.z(2), colour=FORWARD), z, net.values, when("forward"), both),
            self._matrix(name, delta, net.gradients, when("error"), both),
            *[length] * (self.shown == "colours" or not _can_number(delta)),
        ]

    @cached_property
    def _inputs(self) -> list[Value]:
        """Example 1's input in its own order, where that is known."""
        return flattened(self.run.inputs[0]) if self.run.inputs else []

    def _matrix(
        self,
        name: Line,
        rows: Array,
        scale: Scale,
        when: Callable[[int], range],
        alike: Sequence[Grid] = (),
    ) -> Scene:
        grid = Grid(name, rows, scale, when, most=(MOST_CELLS, MOST_CELLS))
        side = max(9, min(20, 100 // max(grid.shape)))
        cell = Cell(side, side)
        if self.shown == "numbers" and _can_number(rows):
            cell = grids.numbered([grid, *alike], self.net.options.digits or 2)
        return beside([*[written(name, 18)] * bool(name), grids.bare(grid, cell)], 6)


def _can_number(rows: Array) -> bool:
    return bool(max(rows.shape) <= MOST_NUMBERED)


def _fact(name: Line, value: Line, when: range) -> Scene:
    scene = written(value)
    return beside([written(name), Scene([answer(scene.marks, when)], scene.width, scene.height)])


def _probabilities(stack: Stack) -> Array:
    """A row for each softmax. A short row, as under a causal mask, ends in zeros."""
    nodes = [node for block in stack.blocks for node in block.nodes]
    calls = [
        list(outputs) for _, outputs in groupby(nodes, lambda node: tuple(map(id, node.inputs)))
    ]
    rows = np.zeros((len(calls), max(len(outputs[0].inputs) for outputs in calls)))
    for row, outputs in zip(rows, calls, strict=True):
        row[: len(outputs[0].saved)] = softmax(outputs[0].saved)
    return rows


def _which(uses: Sequence[Use]) -> str:
    if len({use.name for use in uses}) > 1:
        return counted(len(uses), "use")
    return "" if uses[0].alone else _numbered("use", [use.number for use in uses])


def _numbered(noun: str, numbers: Sequence[int]) -> str:
    """use 2, uses 1–4; or their count, if there are gaps."""
    if len(numbers) == 1:
        return f"{noun} {numbers[0]}"
    whole = numbers[-1] - numbers[0] == len(numbers) - 1
    return f"{noun}s {numbers[0]}–{numbers[-1]}" if whole else counted(len(numbers), noun)
