"""The matrices that a stage of a run works on, with as much detail as there is room for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ...record import Array, Use
from ...record.stages import NetworkStep, Schedule
from ...record.terms import target_of
from ..options import Options
from ..scene.lettering import Line, line, transposed
from ..scene.marks import END, Scene, spoiler, stacked
from ..scene.panes import COARSER, NO_NUMBERS, ROOMS, CloseUp, Room
from ..scene.style import BACKWARD, FORWARD
from ..text.numbers import number
from ..text.pen import signal_loss
from . import grids
from . import view as network_view
from .grids import Grid, HeatMaps
from .layer_numbers import Network

# What to try in turn: a matrix's height, the most cells across it, and the most examples.
COARSENINGS = (360, 64, 8), (200, 48, 8), (150, 32, 4), (108, 16, 4), (72, 8, 2)
Terms = list[Grid | str]


def of_steps(schedule: Schedule, shown: range, options: Options) -> Iterator[Matrices]:
    """The matrices for the steps in `shown`. A layer's units share them."""
    whole = Network.of(schedule.run, options) if schedule.run.is_chain else None
    for _, group in groupby(schedule.steps, lambda step: (step.stage, step.part, step.block)):
        first, *_ = steps = list(group)
        if first.part and first.index < shown.stop and shown.start <= steps[-1].index:
            net = whole
            if not net or net.opened:
                use = first.block if isinstance(first.block, Use) else None
                net = replace(Network.of(use or first.part, options), like=whole)
            whole = whole or net
            yield Matrices(net, steps, shown)


class Matrices:
    """One stage for one layer. In a chain, a vector has a column per example."""

    def __init__(self, net: Network, steps: Sequence[NetworkStep], shown: range) -> None:
        first, by_unit = steps[0], steps[0].schedule.by == "unit"
        assert first.part is not None
        self.net, self.step, self.part, self.stage = net, first, first.part, first.stage
        self.l = 2 if net.opened else first.l
        self.when = range(first.index, steps[-1].index + 1)
        self.worked_out = lambda row: range(first.index + row * by_unit, END)
        self.lit = [
            (range(row, row + 1), range(step.index, step.index + 1))
            for row, step in enumerate(steps)
            if by_unit and step.index in shown
        ]

    def close_up(self) -> CloseUp:
        """The matrices for each of the player's rooms."""
        scenes: list[Scene] = []
        for room in ROOMS:
            fitting = (scene for scene in scenes if room.holds(scene))
            scenes.append(next(fitting, None) or self._fitted(room))
        cost = COARSER if isinstance(scenes[0], HeatMaps) else NO_NUMBERS
        costs = [cost * (isinstance(s, HeatMaps) and s is not scenes[0]) for s in scenes]
        return CloseUp(self.when, scenes, costs)

    def _fitted(self, room: Room) -> Scene:
        for coarsening in COARSENINGS:
            scene = self.scene(room.width, room.lines, coarsening)
            if isinstance(scene, HeatMaps):
                scales = {"values": self.net.values} if self.stage == "forward" else self.net.scales
                key = spoiler(grids.shade_key(scales, room.width, brief=room != ROOMS[0]))
                scene = HeatMaps(**vars(stacked([scene, key], 8, centred=True)))
            if room.holds(scene):
                break
        return scene

    def scene(
        self, room: float, lines: int = 1, coarsening: tuple[int, int, int] = COARSENINGS[0]
    ) -> Scene:
        """With numbers if they fit, else as heat maps."""
        height, columns, examples = coarsening
        net, rows = self.net, min(grids.MOST_ROWS, height // grids.SMALLEST)
        if self.stage == "gradient":
            product = Grid((), self.part.grad_W, net.gradients, self.worked_out, self.lit)
            product = product._replace(most=(rows, columns))
            return network_view.gradient_panel(net, self.l - 1, product, room, height, examples)

        def coarsened(grid: Grid) -> Grid:
            across = examples if grid.most[1] == grids.MOST_EXAMPLES else columns
            return grid._replace(most=(rows, min(grid.most[1], across)))

        build = {"forward": self._forward, "error": self._error, "update": self._update}
        terms = [coarsened(t) if isinstance(t, Grid) else t for t in build[self.stage]()]
        # A small change of weight would not show in three figures.
        digits = net.options.digits or (5 if self.stage == "update" else net.digits)
        return grids.equation(terms, digits, room, height=height, lines=lines)

    def _vector(self, title: Line, rows: Array, result: bool = False, lit: bool = True) -> Grid:
        scale = self.net.gradients if title[0].colour == BACKWARD else self.net.values
        most = grids.MOST_ROWS, grids.MOST_EXAMPLES
        grid = Grid(title, rows.T, scale, lit=self.lit if lit else (), most=most)
        return grid._replace(when=self.worked_out) if result else grid

    def _forward(self) -> Terms:
        return network_view.forward_terms(self.net, self.l, lit=self.lit, when=self.worked_out)

    def _error(self) -> Terms:
        net, l, part, use = self.net, self.l, self.part, self.step.block
        assert isinstance(use, Use)
        n, run, rows = net.symbols, part.run, [use.row] if net.opened else slice(None)
        delta = self._vector(line(n.delta(l), colour=BACKWARD), part.delta[rows], result=True)
        if part.rule == "target":
            y = self._vector(line(n.prediction, colour=FORWARD), part.z[rows])
            units = range(len(part.W))
            t = [[target_of(run.wiring, use, j) for j in units]] if net.opened else None
            return [
                y,
                "−",
                self._vector(line(n.target), np.array(t or run.target_vectors)),
                "=",
                delta,
            ]
        terms: Terms = []
        if not net.opened and l < len(run.sizes):
            after, rest = run.layer(l + 1), part.elsewhere
            terms += [
                Grid(line(transposed(n.w(l))), after.W.T, net.values, lit=self.lit),
                self._vector(line(n.delta(l + 1), colour=BACKWARD), after.delta, lit=False),
                *(("+", self._vector(line("direct", colour=BACKWARD), rest)) if rest.any() else ()),
                "=",
            ]
        by_z = line(
            "∂", signal_loss(run, n, 1 if net.opened else "n"), "/∂", n.z(l), colour=BACKWARD
        )
        terms.append(self._vector(by_z, part.grad_z[rows], result=True))
        if part.rule != "slope":
            return [*terms, "→", delta]
        slope = self._vector(line(n.activation, "′(", n.a(l), ")"), part.slope[rows])
        # Not "=": read from the start of the row, that equation would be false.
        return [*terms, "then each ×", slope, "→", delta]

    def _update(self) -> Terms:
        net, part, lr = self.net, self.part, self.step.schedule.lr or 0.0
        W, most = net.symbols.w(self.l - 1), (grids.MOST_ROWS, grids.MOST_ROWS)
        with np.errstate(all="ignore"):
            new = part.W - lr * part.grad_W
        return [
            Grid(line(W), part.W, net.values, lit=self.lit, most=most),
            f"− {number(lr, 6)} ×",
            Grid(line("∂", net.loss, "/∂", W), part.grad_W, net.gradients, lit=self.lit, most=most),
            "=",
            Grid(line("new ", W), new, net.values, self.worked_out, self.lit, most),
        ]
