"""Losses against the step, for one run or several."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...record import Array
from ...train import History
from ..palette import colour
from . import as_figure as theme

MAX_POINTS = 2000  # of one curve; a longer run is averaged in blocks


@theme.styled()
def plot(history: History, log: bool | None = None, title: str = "", ax: Axes | None = None) -> Any:
    """The losses against the step, with the gradient norm if it was recorded. Returns the figure.

    Minibatch losses are drawn faintly behind their mean over each epoch. The scale is logarithmic
    when the numbers are positive and span a factor of 30, unless `log` says otherwise.
    """
    figure, ax = theme.axes(ax)
    steps = np.arange(history.steps)
    fine, block = _blocks(history)
    if block > fine:
        ax.plot(_means(steps, fine), _means(history.loss, fine), color="#B9DDF3", lw=1)
    name = "training" + f", mean of {block:,} steps" * (block > 1)
    curves: list[Any] = [(name, _means(steps, block), _means(history.loss, block))]
    curves.append(("validation", history.validation_steps, history.validation_loss))
    if (norms := history.gradient_norm) is not None:
        curves.append(("gradient norm", _means(steps, block), _means(norms, block)))
    for k, (name, x, y) in enumerate(curves):
        if len(x) or k == 0:
            marker = "o" if len(x) < 25 else ""
            ax.plot(x, y, theme.DASHES[k], color=colour(k), marker=marker, label=name)
    if _suits_logarithms([y for _, _, y in curves]) if log is None else log:
        theme.logarithmic(ax)
    ax.locator_params("x", integer=True, nbins=6)
    theme.label(ax, title, "step", "loss" if norms is None else "loss, gradient norm")
    theme.legend(ax, loc="best")
    return figure


@theme.styled()
def plot_losses(
    histories: Mapping[str, History], *, title: str = "", ax: Axes | None = None
) -> Any:
    """The training losses of several runs, by name, on one plot. Returns the figure.

    Minibatch losses are averaged over each epoch, and the scale is chosen as in `History.plot`.
    """
    if not (
        isinstance(histories, Mapping)
        and all(hasattr(h, "steps_per_epoch") for h in histories.values())
    ):
        raise TypeError('give each run a name: plot_losses({"first try": fit(net, X, T)})')
    figure, ax = theme.axes(ax)
    for k, (name, history) in enumerate(histories.items()):
        curve = (_means(y, _blocks(history)[1]) for y in (np.arange(history.steps), history.loss))
        dashes = theme.DASHES[k % len(theme.DASHES)]
        ax.plot(*curve, dashes, color=colour(k), label=theme.as_typed(name))
    if _suits_logarithms([np.asarray(line.get_ydata()) for line in ax.lines]):
        theme.logarithmic(ax)
    ax.locator_params("x", integer=True, nbins=6)
    theme.label(ax, title, "step", "loss")
    if histories:
        theme.legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _blocks(history: History) -> tuple[int, int]:
    """How many steps a point stands for: at the least, and to even out the batches."""
    fine = -(-history.steps // MAX_POINTS) or 1
    return fine, max(fine, min(history.steps_per_epoch, history.steps // 20))


def _suits_logarithms(curves: list[Array]) -> bool:
    shown = np.concatenate([[], *curves])
    shown = shown[np.isfinite(shown)]
    positive = shown[shown > 0]
    return bool(len(positive) > 0 and shown.min() >= 0 and positive.max() > 30 * positive.min())


def _means(numbers: Any, block: int) -> Array:
    """The mean of each `block` numbers in turn. The last block may be short."""
    starts = np.arange(0, len(numbers), block)
    return np.asarray(np.add.reduceat(numbers, starts) / np.diff(starts, append=len(numbers)))
