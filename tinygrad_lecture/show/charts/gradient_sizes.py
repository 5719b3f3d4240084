"""How large z, δ and δ·z are, by layer, by use and over training: where a gradient vanishes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...record import Array, Part, Run, Use
from ...train.history import WORK, Snapshots
from ..style import BLUE, GREY, INK, RED, in_order
from ..text.notation import notation_named
from ..text.numbers import counted
from .chart import Chart, shown
from .panels import STEP, Axis, Drawn, Line, Panel, Words, curve, under

if TYPE_CHECKING:
    from ...nn.examples import Examples

MAX_PANELS, MAX_LABELS = 4, 18
LEAST_RANGE = 1e3  # of the axis, so that a steady gradient looks steady
MAX_KEYS = 12  # of a legend; with more layers the colours between them are in order
MAX_LINES, MAX_COLOURED = 12, 6  # of one connection, unless one example has more uses


def plot(run: Run, parts: Iterable[Part], by: str | None, notation: Any, ax: Any) -> Any:
    """See `Run.plot`."""
    if by not in (None, "layer", "use"):
        raise ValueError(f'by is "layer" or "use", not {by!r}')
    n, parts = notation_named(notation), [part for part in parts if part.uses]
    if not parts:
        raise ValueError("there is nothing to plot: the loss uses no such layer")
    names = {p.name: str(n.layer_number(p.number)) if p.number else p.title for p in parts}
    reused = [part for part in parts if len(_by_use(part)) > 1]
    most = MAX_PANELS if ax is None else 1
    if by == "layer" or (by is None and not 0 < len(reused) <= most):
        every = math.ceil(len(parts) / (MAX_LABELS // 2 if run.is_chain else MAX_LABELS))
        labels = tuple(enumerate(names.values(), 1))[::every]
        x = Axis("layer" if run.is_chain else "", 0.6, len(parts) + 0.4, labels=labels)
        sizes = sizes_in([part.uses for part in parts])
        return shown(Chart([sizes_panel("Sizes by layer", x, sizes, sizes, n)]), ax)
    if len(reused := reused or parts) > most:
        raise ValueError(
            f"{len(reused)} layers are too many to plot by use: take one, as in "
            f"run[{reused[0].name!r}].plot()"
        )
    each, panels = [sizes_in(_by_use(part)) for part in reused], []
    for part, sizes in zip(reused, each, strict=True):
        title = f"Sizes in {'layer ' if part.number else ''}{names[part.name]}"
        x = Axis("use", 0.6, sizes.shape[1] + 0.4, whole=True)
        panels.append(sizes_panel(title, x, sizes, np.hstack(each), n))
    return shown(Chart(panels, columns=2 if len(panels) == MAX_PANELS else None), ax)


def _by_use(part: Part) -> list[list[Use]]:
    """The first use in each example, the second, and so on."""
    groups = defaultdict(list)
    for use in part.uses:
        groups[use.row if part.run.row == "use" else use.number].append(use)
    return list(groups.values()) if part.run.row == "use" or not part.number else [[*part.uses]]


def size(numbers: Iterable[float]) -> float:
    """The root mean square. Squaring would lose what has vanished or exploded; `hypot` does not."""
    numbers = list(numbers)
    return math.hypot(*numbers) / math.sqrt(len(numbers)) if numbers else math.nan


def sizes_in(groups: Sequence[Sequence[Use]]) -> Array:
    """Rows for the sizes of z, δ and δ·z, with a column for each group of uses."""
    columns = []
    for uses in groups:
        z = [size(use.part.inputs[use.row].tolist()) for use in uses]
        delta = [size(use.part.delta[use.row].tolist()) for use in uses]
        columns.append([size(z), size(delta), size(x * y for x, y in zip(z, delta, strict=True))])
    return np.array(columns).T


def sizes_panel(
    title: str, x: Axis, sizes: Array, among: Array, notation: Any = "lecture"
) -> Panel:
    """The three curves of `sizes_in`, against 1, 2, …, on a scale that holds all of `among`."""
    y, n = Axis("root mean square", log=True).around(among.ravel()), notation_named(notation)
    spare = max(1.0, LEAST_RANGE * (y.low / y.high)) ** 0.5
    y = replace(y, low=y.low / spare, high=y.high * spare)
    d, z = n.error_signal, n.unit_output
    names = f"{z}, the input", f"{d}, the error signal", f"{d}·{z}, the gradient"
    places = np.arange(sizes.shape[1]) + 1
    looks = enumerate(zip(sizes, names, (BLUE, RED, INK), strict=True))
    lines = [curve(k, places, row, name, colour=colour) for k, (row, name, colour) in looks]
    return log_panel(title, x, y, lines)


def log_panel(title: str, x: Axis, y: Axis, lines: Sequence[Line]) -> Panel:
    """Curves on a log scale. It has no place for 0 or infinity, so they are written at its ends."""
    panel = Panel(title, x, y, lines)
    for k, line in enumerate(lines):
        lost = np.flatnonzero(~np.isfinite(line.y) | (line.y == 0))
        lost = lost[:: math.ceil(len(line.y) / MAX_LABELS)]
        heights = panel.y.at(np.where(line.y[lost] == 0, 0.04, 0.82) + 0.07 * (k % 3))
        texts = [f"{size:g}" for size in line.y[lost]]
        panel.marks = [*panel.marks, Words(line.x[lost], heights, texts, colour=line.colour)]
    return panel


def plot_flow(snapshots: Snapshots, X: Any, T: Any, title: str) -> Any:
    """See `History.plot_flow`. The second panel is left out if no unit can be dead."""
    examples = snapshots.examples(X, T)
    run, rows = snapshots.backprop(0, examples.rows([0]), "sum"), _rows(snapshots, examples, X)
    gradients = snapshots.gradients(examples)
    steps, layers = snapshots.steps[: len(gradients)], _layers(run, snapshots)
    colours = dict(zip(layers, in_order(len(layers)), strict=True))
    keys, lines = np.linspace(0, len(layers) - 1, MAX_KEYS).round(), []
    for k, (name, (label, places)) in enumerate(layers.items()):
        sizes = np.array([size(row) for row in gradients[:, places].tolist()])
        lines.append(curve(k, steps, sizes, label if k in keys else "", colour=colours[name]))
    y = Axis("∂L/∂w, root mean square", log=True)
    flow = log_panel(title or f"Gradient by layer, on {rows}", STEP, y, lines)

    dead = snapshots.dead_units(examples, len(steps)) if len(examples.X) > 1 else []
    mortal = [
        name
        for name, part in run.parts.items()
        if dead and ("relu" in part.activations or any(count[name] for count in dead))
    ]
    if not mortal:
        return shown(Chart([flow]))
    stack = np.cumsum([[count[name] for count in dead] for name in mortal], axis=0)
    marks: list[Drawn] = [under(steps, stack[k], colours[name]) for k, name in enumerate(mortal)]
    marks.reverse()  # so that each lies on the taller ones
    if not stack.any():
        marks.append(Words([flow.x.at(0.5)], [0.5], ["none"]))
    units = sum(len(run[name].W) for name in mortal)
    y = Axis(f"of {units:,} units", 0, holds=(1,), whole=True)
    below = Panel(f"Dead units: off on all {rows}", flow.x, y, marks, tall=0.55)
    return shown(Chart([flow, below], columns=1))


def plot_connection(
    snapshots: Snapshots, where: tuple[Any, int, int], X: Any, T: Any, title: str
) -> Any:
    """See `History.plot_connection`. Each example, or each use of the layer, has a line."""
    l, j, i = where
    examples = snapshots.examples(X, T)
    run = snapshots.backprop(0, examples.rows([0]), "mean")
    part = (run[l].connection(j, i) if isinstance(l, str) else run.connection(l, j, i)).part
    w = part.weights.values[j - 1][i - 1]
    if w not in set(snapshots.parameters):
        raise ValueError("this connection's weight is not one of the model's parameters")
    place, total = snapshots.parameters.index(w), len(examples.X)
    gradient = snapshots.gradients(examples)[:, place]
    gradient /= snapshots.objective.weight(total) * total
    steps, weight = snapshots.steps, snapshots.values[:, place]
    steps, weight = steps[: len(gradient)], weight[: len(gradient)]
    # δ and z come from whole records, which are slow.
    lines = min(MAX_LINES, int(WORK["plain"]) // (len(steps) * len(snapshots.parameters)))
    few = examples.rows(examples.sample(max(1, lines // max(1, len(part.uses)))))
    parts = (snapshots.backprop(k, few, "sum")[part.name] for k in range(len(steps)))
    signals = ((then.delta[:, j - 1], then.inputs[:, i - 1]) for then in parts)
    with np.errstate(all="ignore"):
        found = [np.array([delta, z, delta * z]) for delta, z in signals]
    count = min(rows.shape[1] for rows in found)  # a model that branches may use a layer less often
    noun = "example" if count == len(few.X) else "use"
    curves = np.array([rows[:, :count] for rows in found])
    named = count <= MAX_COLOURED and len(few.X) == total and total in (1, count)

    panels: dict[str, list[Line]] = {}
    for k, heading in enumerate(["δ, the error signal", "z, the input", "δ·z, and the gradient"]):
        marks = panels[heading] = [Line(steps[[0, -1]], [0, 0], GREY, 0.8)]
        for n, y in enumerate(curves[:, k].T):  # the three panels share the last one's legend
            if named:
                marks.append(curve(n, steps, y, f"{noun} {n + 1}" if k == 2 else ""))
            else:
                name = counted(count, noun) if k == 2 and not n else ""
                marks.append(Line(steps, y, BLUE, 1.3, alpha=0.6, name=name))
    name = f"∂L/∂w, mean of {_rows(snapshots, examples, X)}" if total > 1 else "∂L/∂w"
    marks.append(Line(steps, gradient, INK, 3 if count > 1 else 1.2, name=name))
    panels["w, the weight"] = [curve(0, steps, weight, "", colour=INK)]
    ends = f"input {i}", l or "the layer"
    if not isinstance(l, str):
        ends = f"unit {i} of layer {l}", f"layer {l + 1}"
    title = title or f"From {ends[0]} to unit {j} of {ends[1]}"
    drawn = [Panel(heading, STEP, Axis(""), marks, tall=0.65) for heading, marks in panels.items()]
    return shown(Chart(drawn, title=title, columns=2))


def _layers(run: Run, snapshots: Snapshots) -> dict[str | None, tuple[str, list[int]]]:
    """Each layer's label, and where its weights are among the parameters. Then any others."""
    place = {p: k for k, p in enumerate(snapshots.parameters)}
    layers: dict[str | None, tuple[str, list[int]]] = {}
    loose = dict(place)
    for name, part in run.parts.items():
        weights = [w for row in part.weights.values for w in row[:-1]]
        label = part.title if part.number is None else f"into layer {part.number}"
        layers[name] = label, [place[w] for w in weights if w in place]
        for *_, p in part.weights.cells():
            loose.pop(p, None)
    if loose:
        layers[None] = "outside layers" if layers else "all parameters", list(loose.values())
    return layers


def _rows(snapshots: Snapshots, examples: Examples, given: Any) -> str:
    count = len(examples.X)
    sampled = given is None and count < len(snapshots.objective.examples.X)
    return counted(count, "sampled example" if sampled else "example")
