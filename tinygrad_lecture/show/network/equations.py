"""A layer's four equations as matrices: forward pass, error signals, gradients and update.

A vector has a column for each example or use that is shown.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...record import Array, Use
from ...record.wiring import target_of
from ..scene.lettering import Line, line, transposed
from ..scene.marks import ALWAYS, Scene
from ..scene.step_layouts import Room
from ..style import BACKWARD, FORWARD
from ..text.numbers import number
from ..text.run_symbols import signal_loss
from . import grids
from .grids import MOST_COLUMNS, MOST_EXAMPLES, MOST_ROWS, Grid, Scales
from .layer_numbers import Network

Terms = list[Grid | str]


@dataclass(frozen=True)
class Equations:
    """Those of layer l. `worked_out` gives the steps that show a unit's results. See `Grid`."""

    net: Network
    l: int
    worked_out: Callable[[int], range] = lambda row: ALWAYS
    lit: Sequence[tuple[int, range]] = ()

    def forward(self) -> Terms:
        """W z + b = a → z."""
        net, l, n = self.net, self.l, self.net.symbols
        layer, weights = net.layer(l), net.weights[l - 2]
        inputs, outputs = (line(net.layer_label(k) or n.z(k), colour=FORWARD) for k in (l - 1, l))
        return [
            Grid(line(n.w(l - 1)), weights.W, net.colours.values, lit=self.lit),
            self._vector(inputs, layer.inputs)._replace(lit=()),
            *(() if weights.b is None else ("+", self._vector(line(n.b(l)), weights.b[None]))),
            "=",
            self._result(line(n.a(l)), layer.a),
            f"{net.heading(l)[1]} →",
            self._result(outputs, layer.z),
        ]

    def error(self, use: Use) -> Terms:
        """y − t = δ; or ∂ℓ/∂z, which in a chain is Wᵀ δ, taken back through the activation."""
        net, l, n, part = self.net, self.l, self.net.symbols, use.part
        run, rows = part.run, [use.row] if net.opened else slice(None)
        delta = self._result(line(n.delta(l), colour=BACKWARD), part.delta[rows])
        if part.rule == "target":
            y = self._vector(line(n.prediction, colour=FORWARD), part.z[rows])
            units = range(len(part.W))
            t = [[target_of(run.wiring, use, j) for j in units]] if net.opened else None
            target = self._vector(line(n.target), np.array(t or run.target_vectors))
            return [y, "−", target, "=", delta]
        terms: Terms = []
        readers = (len(run.wiring.readers.get(z, ())) for each in part.uses for z in each.z)
        if not net.opened and l < len(run.sizes) and max(readers) == 1:  # only the next layer
            after, later = run.layer(l + 1), line(n.delta(l + 1), colour=BACKWARD)
            back = line(transposed(n.w(l)))
            terms.append(Grid(back, after.W.T, net.colours.values, lit=self.lit))
            terms += [self._vector(later, after.delta)._replace(lit=()), "="]
        loss, z = signal_loss(run, n, 1 if net.opened else "n"), net.layer_label(l) or n.z(l)
        terms.append(self._result(line("∂", loss, "/∂", z, colour=BACKWARD), part.grad_z[rows]))
        if part.rule != "slope":
            return [*terms, "→", delta]
        slope = self._vector(line(n.activation, "′(", n.a(l), ")"), part.slope[rows])
        # Not "=": read from the start of the row, that equation would be false.
        return [*terms, "then each ×", slope, "→", delta]

    def gradient(self, digits: int, room: Room, key: Scales | None = None) -> Scene:
        """δ zᵀ, in which z has a row for each example or use."""
        net, l, n, layer = self.net, self.l, self.net.symbols, self.net.layer(self.l)
        delta = self._vector(line(n.delta(l), colour=BACKWARD), layer.delta)
        z = Grid(line(n.z(l - 1), colour=FORWARD), layer.inputs, net.colours.values)
        rule = net.rule(n.delta(l), transposed(n.z(l - 1)))
        title = line("its share of " if net.share else "", "∂", net.loss, "/∂", n.w(l - 1), " = ")
        product = Grid(line(title, rule), layer.grad_W, net.colours.gradients, self.worked_out)
        product = self._ringed(product._replace(lit=self.lit))
        z = z._replace(most=(MOST_EXAMPLES, MOST_COLUMNS))
        return grids.outer_product(delta, z, product, digits, room, key)

    def update(self, lr: float) -> Terms:
        """W − η ∂L/∂W = the new W."""
        net, name = self.net, self.net.symbols.w(self.l - 1)
        W, gradient = net.W[self.l - 2], net.layer(self.l).grad_W
        with np.errstate(all="ignore"):
            new = W - lr * gradient
        return [
            Grid(line(name), W, net.colours.values, lit=self.lit),
            f"− {number(lr, 6)} ×",
            Grid(line("∂", net.loss, "/∂", name), gradient, net.colours.gradients, lit=self.lit),
            "=",
            Grid(line("new ", name), new, net.colours.values, self.worked_out, self.lit),
        ]

    def parameters(self) -> Terms:
        """W and b, side by side."""
        net, n, weights = self.net, self.net.symbols, self.net.weights[self.l - 2]
        terms: Terms = [self._ringed(Grid(line(n.w(self.l - 1)), weights.W, net.colours.values))]
        if weights.b is not None:
            terms.append(self._vector(line(n.b(self.l)), weights.b[None]))
        return terms

    def _vector(self, title: Line, rows: Array) -> Grid:
        values, gradients = self.net.colours
        scale = gradients if title[0].colour == BACKWARD else values
        return Grid(title, rows.T, scale, lit=self.lit, most=(MOST_ROWS, MOST_EXAMPLES))

    def _result(self, title: Line, rows: Array) -> Grid:
        return self._vector(title, rows)._replace(when=self.worked_out)

    def _ringed(self, grid: Grid) -> Grid:
        chosen = self.net.highlighted
        if not chosen or chosen[0] != self.l - 1:
            return grid
        return grid._replace(ringed=(chosen[1] - 1, chosen[2] - 1))
