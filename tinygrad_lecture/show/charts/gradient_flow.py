"""Gradients over training: by layer, and for one connection."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...train.history import WORK, Snapshots
from ..palette import BLUE, GREY, INK, in_order
from ..text.numbers import counted
from .chart import Chart, shown
from .panels import STEP, Axis, Drawn, Line, Panel, Words, curve, under
from .signal_sizes import log_panel, size

if TYPE_CHECKING:
    from ...nn.examples import Examples
    from ...record import Run

MAX_KEYS = 12  # of a legend; with more layers the colours between them are in order
MAX_LINES, MAX_COLOURED = 12, 6  # of one connection, unless one example has more uses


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
