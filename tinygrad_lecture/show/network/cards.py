"""What a network's diagram says about each unit, each connection and the loss."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ..scene.lettering import Line, line, width
from ..scene.marks import ALWAYS, Mark, Scene, Text, answer
from ..scene.style import BACKWARD, FORWARD, INK, MUTED
from ..text.notation import Symbol
from ..text.numbers import number
from .layer_numbers import LISTED_EXAMPLES, Network

ROW = 22

Reached = Callable[[str, int, int], range]  # the steps at which a stage is done for l and j


class Detail(Enum):
    """How much a diagram says, from the most to the least."""

    FULL = "a unit's b, a, z and δ; a connection's weight, and δ × z = its gradient"
    WORKED = "a unit's a, z and δ; a connection's weight or else δ × z = its gradient"
    NUMBER = "a unit's z and δ; one number for a connection"
    DOTS = "no numbers"


class Fact(NamedTuple):
    """A row of a card: name = value, from the step that works it out."""

    name: Line
    value: Line
    when: range


def fact(name: str | Symbol | Line, value: str, colour: str = INK, when: range = ALWAYS) -> Fact:
    """A row in one colour. With no value it is only a name."""
    named = line(name, " = " if value else "", colour=colour)
    return Fact(named, line(value, colour=colour, bold=colour != MUTED), when)


def listing(facts: Sequence[Fact]) -> Scene:
    """The facts under one another, with their = signs in a column."""
    x, marks = max(width(fact.name) for fact in facts), list[Mark]()
    for row, (name, value, when) in enumerate(facts):
        y = ROW * (row + 0.5)
        marks += [Text(x, y, name, "end"), answer([Text(x, y, value, "start")], when)]
    return Scene(marks, x + max(width(fact.value) for fact in facts), ROW * len(facts))


def of_unit(net: Network, l: int, j: int, detail: Detail, reached: Reached) -> list[Fact]:
    """The card of unit j in layer l."""
    n, brief = net.symbols, detail is Detail.NUMBER
    z = net.unit_label(l, j) or (n.unit_output if brief else n.z(l, j))
    if l == 1:
        return [fact(z, net.listed(net.z(1)[:, j - 1]) if net.run else "", FORWARD)]
    biases, facts = net.weights[l - 2].b, []
    if biases is not None and (not net.run or detail is Detail.FULL):
        name = net.name(l - 1, j, net.sizes[l - 2] + 1)
        facts.append(fact(name, net.listed(biases[j - 1 : j]), MUTED if net.run else INK))
    if not net.run:
        return [fact(z, "", FORWARD), *facts]
    layer, forward = net.layer(l), reached("forward", l, j)
    if not brief:
        facts.append(fact(n.a(l, j), net.listed(layer.a[:, j - 1]), INK, forward))
    output = f"0, {net.off_word}" if (l, j) in net.off else net.listed(layer.z[:, j - 1])
    delta = n.error_signal if brief else n.delta(l, j)
    return [
        *facts,
        fact(z, output, FORWARD, forward),
        fact(delta, net.listed(layer.delta[:, j - 1]), BACKWARD, reached("error", l, j)),
    ]


def of_loss(net: Network, reached: Reached) -> list[Fact]:
    """The card of the loss, with the output and the target if they are few."""
    if not (run := net.run) or net.opened:
        return []
    when, facts = reached("forward", len(net.sizes), net.sizes[-1]), []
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


def weight(net: Network, l: int, j: int, i: int, named: bool = True) -> Line:
    """w⁽ˡ⁾ⱼ,ᵢ = its value."""
    value = number(net.W[l - 1][j - 1, i - 1], net.digits)
    colour = MUTED if net.run else INK
    return line(net.name(l, j, i), " = ", value, colour=colour) if named else line(value)


def gradient(net: Network, l: int, j: int, i: int, worked: bool = True) -> Line:
    """δ × z = the gradient, or the gradient alone where it is a sum over examples."""
    rows, digits = net.layer(l + 1), net.digits
    result = line(number(rows.grad_W[j - 1, i - 1], digits), bold=True)
    if not worked or net.count != 1:
        return line("grad ", result) if worked else result
    direct = rows.direct_W[j - 1, i - 1]
    return line(
        line(number(rows.delta[0, j - 1], digits), colour=BACKWARD),
        " × ",
        line(number(rows.inputs[0, i - 1], digits, bracket=True), colour=FORWARD),
        f" + {number(direct, digits, bracket=True)}" if direct else "",
        " = ",
        result,
    )
