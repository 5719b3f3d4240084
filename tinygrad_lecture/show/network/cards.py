"""What a network's diagram says about each unit, each connection and the loss."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from ...record.stages import Schedule
from ..graph.diagram import Fact, fact
from ..scene.lettering import Line, line
from ..scene.marks import ALWAYS, END
from ..scene.style import BACKWARD, FORWARD, INK, MUTED
from ..text.numbers import number
from .layer_numbers import LISTED_EXAMPLES, Network


class Detail(IntEnum):
    """How much a diagram says: the number of rows on a unit's card."""

    FULL = 4  # b, a, z and δ; a connection's weight, and δ × z = its gradient
    WORKED = 3  # a, z and δ; a connection's weight or else δ × z = its gradient
    NUMBER = 2  # z and δ; one number for a connection
    DOTS = 0


class Wording:
    """The facts of `net`, which fill in as `schedule` goes on.

    The connections show `weights` at some steps, and `gradients` at the others.
    """

    def __init__(self, net: Network, detail: Detail, schedule: Schedule | None) -> None:
        self.net, self.detail, self.schedule = net, detail, schedule
        change = schedule.start("gradient") if schedule else -1
        if not net.run or net.options.edges == "weights":
            change = END
        self.weights, self.gradients = range(-1, change), range(change, END)

    def known(self, stage: str, l: int, j: int) -> range:
        """The steps by which `stage` has reached unit j of layer l."""
        return range(self.schedule.index(stage, l, j), END) if self.schedule else ALWAYS

    def unit(self, l: int, j: int) -> list[Fact]:
        """The card of unit j in layer l."""
        net, n, brief = self.net, self.net.symbols, self.detail is Detail.NUMBER
        z = net.unit_label(l, j) or (n.unit_output if brief else n.z(l, j))
        if l == 1:
            return [fact(z, net.listed(net.z(1)[:, j - 1]) if net.run else "", FORWARD)]
        biases, facts = net.weights[l - 2].b, []
        if biases is not None and (not net.run or self.detail is Detail.FULL):
            name = net.name(l - 1, j, net.sizes[l - 2] + 1)
            facts.append(fact(name, net.listed(biases[j - 1 : j]), MUTED if net.run else INK))
        if not net.run:
            return [fact(z, "", FORWARD), *facts]
        layer, forward, back = net.layer(l), self.known("forward", l, j), self.known("error", l, j)
        if not brief:
            facts.append(fact(n.a(l, j), net.listed(layer.a[:, j - 1]), INK, forward))
        output = f"0, {net.off_word}" if (l, j) in net.off else net.listed(layer.z[:, j - 1])
        facts.append(fact(z, output, FORWARD, forward))
        delta = n.error_signal if brief else n.delta(l, j)
        return [*facts, fact(delta, net.listed(layer.delta[:, j - 1]), BACKWARD, back)]

    def loss(self) -> list[Fact]:
        """The card of the loss, with the output and the target if they are few."""
        net, run = self.net, self.net.run
        if not run or net.opened:
            return []
        when, facts = self.known("forward", len(net.sizes), net.sizes[-1]), []
        if np.ndim(run.targets) == 2 and run.targets.shape[1] == net.sizes[-1] == 1:
            y = net.listed(run.layers[-1].z[:, 0])
            facts.append(fact(net.symbols.prediction, y, FORWARD, when))
        if np.ndim(run.targets) == 2 and 1 in run.target_vectors.shape:
            t = run.target_vectors.ravel()
            if run.target_vectors.shape[1] <= LISTED_EXAMPLES:
                facts.append(fact(net.symbols.target, net.listed(t)))
            elif run.loss_name and np.count_nonzero(t) == t.max() == 1:
                facts.append(fact(net.symbols.target, f"1 at unit {t.argmax() + 1}"))
        return [*facts, fact(net.loss, number(run.loss, net.digits), INK, when)]

    def connection(self, l: int, j: int, i: int) -> list[Fact]:
        """Its weight and its gradient: together in full detail, and otherwise in turn."""
        net, full, facts = self.net, self.detail is Detail.FULL, []
        if full or self.weights:
            weight = line(number(net.W[l - 1][j - 1, i - 1], net.digits))
            if self.detail is not Detail.NUMBER:
                colour = MUTED if net.run else INK
                weight = line(net.name(l, j, i), f" = {weight[0].text}", colour=colour)
            facts.append(Fact((), weight, ALWAYS if full else self.weights))
        if net.run and (full or self.gradients):
            facts.append(Fact((), self._gradient(l, j, i), self.known("gradient", l + 1, j)))
        return facts

    def _gradient(self, l: int, j: int, i: int) -> Line:
        """δ × z = the gradient, or the gradient alone where it is a sum over examples."""
        rows, digits = self.net.layer(l + 1), self.net.digits
        result = line(number(rows.grad_W[j - 1, i - 1], digits), bold=True)
        if self.detail is Detail.NUMBER:
            return result
        if self.net.count != 1:
            return line("grad ", result)
        delta = line(number(rows.delta[0, j - 1], digits), colour=BACKWARD)
        z = line(number(rows.inputs[0, i - 1], digits, bracket=True), colour=FORWARD)
        direct = rows.direct_W[j - 1, i - 1]
        more = f" + {number(direct, digits, bracket=True)}" if direct else ""
        return line(delta, " × ", z, more, " = ", result)
