"""Gradients over training: by layer, and for one connection."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps

from ...nn.members import named_modules
from ...nn.structure import units_of
from ...train import replaying
from ..palette import BLUE, COLOURS, INK
from ..text.numbers import counted, tidy
from . import as_figure as theme

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ...nn.examples import Examples
    from ...record import Array, Run
    from ...train.snapshots import Snapshots

MAX_KEYS = 12  # of a legend; with more layers the colours between them are in order
MAX_LINES, MAX_COLOURED = 12, 6  # of one connection, unless one example has more uses


@theme.styled()
def plot_flow(snapshots: Snapshots, X: Any, T: Any, backend: str, title: str) -> theme.Plot:
    """See `History.plot_flow`. The second panel is left out if no unit can be dead."""
    examples = replaying.examples_for(snapshots, X, T, backend)
    run, rows = snapshots.backprop(0, examples.rows([0]), "sum"), _rows(snapshots, examples, X)
    gradients = replaying.gradients(snapshots, examples)
    steps, layers = snapshots.steps.array[: len(gradients)], _layers(run, snapshots)
    colours = dict(zip(layers, _in_order(len(layers)), strict=True))
    dead = replaying.dead_units(snapshots, examples, len(steps)) if len(examples.X) > 1 else []
    mortal = [
        name
        for name, part in run.parts.items()
        if dead and ("relu" in part.activations or any(count[name] for count in dead))
    ]
    figure = theme.Plot((9, 6.6 if mortal else 4.6), layout="constrained")
    ratios = [3, 2] if mortal else [1]
    ax, *below = figure.subplots(len(ratios), sharex=True, squeeze=False, height_ratios=ratios).flat

    sizes = np.array([_rms(gradients[:, places]) for _, places in layers.values()])
    for k, (name, (label, _)) in enumerate(layers.items()):
        shown = np.where(sizes[k] > 0, sizes[k], np.nan)
        ax.plot(steps, shown, _dashes(k, steps), color=colours[name], label=theme.as_typed(label))
    keys = [ax.lines[k] for k in _spaced(len(layers), MAX_KEYS)[::-1]]
    if (sizes > 0).any():
        theme.logarithmic(ax)
    if len(zeros := steps[(sizes == 0).any(axis=0)]):  # a log scale has no place for them
        floor = {"transform": ax.get_xaxis_transform(), "scaley": False, "markersize": 7}
        keys += ax.plot(zeros, 0 * zeros + 0.025, "v", color=INK, label="a layer at 0", **floor)
    theme.label(ax, title or f"Gradient by layer, on {rows}", "", "∂L/∂w, root mean square")
    for text in figure.legend(handles=keys, loc="outside right upper").get_texts():
        text.set_parse_math(False)

    for lower in below:
        counts = [[count[name] for count in dead] for name in mortal]
        lower.stackplot(steps, counts, colors=[colours[name] for name in mortal], lw=0.6, ec="w")
        lower.set_ylim(0, max(1, np.sum(counts, axis=0).max()) * 1.1)
        lower.locator_params("y", integer=True, nbins=4)
        if not np.any(counts):
            lower.text(0.5, 0.5, "none", ha="center", va="center", transform=lower.transAxes)
        units = sum(len(run[name].W) for name in mortal)
        theme.label(lower, f"Dead units: off on all {rows}", "", f"of {units:,} units")
    _step_axis(figure.axes[-1])
    return figure


@theme.styled()
def plot_connection(
    snapshots: Snapshots, where: tuple[Any, int, int], X: Any, T: Any, backend: str, title: str
) -> theme.Plot:
    """See `History.plot_connection`. Each example, or each use of the layer, has a line."""
    l, j, i = where
    examples = replaying.examples_for(snapshots, X, T, backend)
    run = snapshots.backprop(0, examples.rows([0]), "mean")
    part = (run[l].connection(j, i) if isinstance(l, str) else run.connection(l, j, i)).part
    w = part.weights.values[j - 1][i - 1]
    if w not in set(snapshots.parameters):
        raise ValueError("this connection's weight is not one of the model's parameters")
    place, total = snapshots.parameters.index(w), len(examples.X)
    gradient = replaying.gradients(snapshots, examples)[:, place]
    gradient /= snapshots.objective.weight(total) * total
    steps, weight = snapshots.steps.array, snapshots.values.array[:, place]
    steps, weight = steps[: len(gradient)], weight[: len(gradient)]
    # δ and z come from the plain path, which is slow.
    lines = min(MAX_LINES, int(replaying.WORK["plain"]) // (len(steps) * len(snapshots.parameters)))
    few = examples.rows(examples.sample(max(1, lines // max(1, len(part.uses)))))
    module = named_modules(snapshots.objective.model)[part.name]
    neuron = units_of(module)[j - 1]
    signals = (replaying.signals(snapshots, k, few, neuron, i - 1).T for k in range(len(steps)))
    with np.errstate(all="ignore"):
        found = [np.array([delta, z, delta * z]) for delta, z in signals]
    count = min(rows.shape[1] for rows in found)  # a model that branches may use a layer less often
    noun = "example" if count == len(few.X) else "use"
    curves = np.array([rows[:, :count] for rows in found])
    named = count <= MAX_COLOURED and len(few.X) == total and total in (1, count)

    figure = theme.Plot((9.6, 6.4), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True).ravel()
    headings = "δ, the error signal", "z, the input", "δ·z, and the gradient", "w, the weight"
    for ax, heading in zip(panels, headings, strict=True):
        theme.label(ax, heading)
        ax.locator_params("y", nbins=5)
        ax.yaxis.set_major_formatter(lambda y, _: tidy(y, 4))
    for k, ax in enumerate(panels[:3]):
        ax.axhline(0, color=INK, lw=0.6)
        if not named:
            for line in ax.plot(steps, curves[:, k], color=BLUE, lw=1.3, alpha=0.6)[:1]:
                line.set_label(counted(count, noun))
            continue
        for n in range(count):
            label = f"{noun} {n + 1}"
            ax.plot(steps, curves[:, k, n], _dashes(n, steps), color=COLOURS[n], label=label)
    over = f", mean of {_rows(snapshots, examples, X)}" * (total > 1)
    panels[2].plot(steps, gradient, color=INK, lw=3 if count > 1 else 1.2, label="∂L/∂w" + over)
    panels[3].plot(steps, weight, _dashes(0, steps), color=INK)
    for ax in panels[2:]:
        _step_axis(ax)
    ends = f"input {i}", l or "the layer"
    if not isinstance(l, str):
        ends = f"unit {i} of layer {l}", f"layer {l + 1}"
    figure.suptitle(title or f"From {ends[0]} to unit {j} of {ends[1]}", parse_math=False)
    figure.legend(*panels[2].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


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


def _rms(rows: Array) -> Array:
    """Of each row, without squaring, which would lose a gradient that has vanished or exploded."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.hypot.reduce(rows, axis=1, initial=0.0) / np.sqrt(rows.shape[1]))


def _spaced(count: int, most: int) -> list[int]:
    """Up to `most` indices, from the first to the last."""
    return [round(k) for k in np.linspace(0, count - 1, min(count, most))]


def _rows(snapshots: Snapshots, examples: Examples, given: Any) -> str:
    count = len(examples.X)
    sampled = given is None and count < len(snapshots.objective.examples.X)
    return counted(count, "sampled example" if sampled else "example")


def _in_order(count: int) -> list[Any]:
    """Colours that run from the input to the output."""
    return list(colormaps["viridis"](np.linspace(0, 0.85, count)))


def _dashes(index: int, steps: Array) -> str:
    return theme.DASHES[index % len(theme.DASHES)] + "o" * (len(steps) < 12)


def _step_axis(ax: Axes) -> None:
    ax.set_xlabel("step")
    ax.locator_params("x", integer=True, nbins=5, min_n_ticks=1)
