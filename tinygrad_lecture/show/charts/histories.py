"""Losses against the step, for one run or several."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...record import Array
from ...train import History
from ..style import BLUE, colour
from .chart import Chart, shown
from .panels import STEP, Axis, Line, Panel, curve

MAX_POINTS = 2000  # of one curve; a longer run is averaged in blocks


def plot(history: History, log: bool | None = None, title: str = "", ax: Any = None) -> Any:
    """The losses against the step, with the gradient norm if it was recorded.

    Minibatch losses are drawn faintly behind their mean over each epoch. The scale is logarithmic
    when the numbers are positive and span a factor of 30, unless `log` says otherwise.
    """
    (fine, block), norms = _blocks(history), history.gradient_norm
    name = f"training, mean of {block:,} steps" if block > 1 else "training"
    lines = [curve(0, *_means(history.loss, block), name)]
    if len(history.validation_loss):
        lines.append(curve(1, history.validation_steps, history.validation_loss, "validation"))
    if norms is not None:
        lines.append(curve(2, *_means(norms, block), "gradient norm"))
    log = _suits_logarithms(lines) if log is None else log
    if block > fine:
        lines.insert(0, Line(*_means(history.loss, fine), BLUE, 1, alpha=0.3))
    y = Axis("loss" if norms is None else "loss, gradient norm", log=log)
    return shown(Chart([Panel(title, STEP, y, lines)]), ax)


def plot_losses(histories: Mapping[str, History], *, title: str = "", ax: Any = None) -> Any:
    """The losses of several runs, by name, on one plot. A validation loss has its run's colour.

    Minibatch losses are averaged over each epoch, and the scale is chosen as in `History.plot`.
    """
    runs = histories.values() if isinstance(histories, Mapping) else [None]
    if not all(isinstance(history, History) for history in runs):
        raise TypeError('give each run a name: plot_losses({"first try": fit(net, X, T)})')
    validated = any(len(history.validation_loss) for history in histories.values())
    lines = []
    for k, (name, history) in enumerate(histories.items()):
        # Where there are validation losses, dashes are kept for them.
        training = _means(history.loss, _blocks(history)[1])
        lines.append(curve(0 if validated else k, *training, str(name), colour=colour(k)))
        if len(history.validation_loss):
            validation = history.validation_steps, history.validation_loss
            lines.append(curve(1, *validation, f"{name}, validation", colour=colour(k)))
    y = Axis("loss", log=_suits_logarithms(lines))
    return shown(Chart([Panel(title, STEP, y, lines)]), ax)


def _blocks(history: History) -> tuple[int, int]:
    """How many steps a point stands for: at the least, and to even out the batches."""
    fine = -(-history.steps // MAX_POINTS) or 1
    return fine, max(fine, min(history.steps_per_epoch, history.steps // 20))


def _suits_logarithms(lines: Sequence[Line]) -> bool:
    y = np.concatenate([[], *(line.y for line in lines)])
    y = y[np.isfinite(y)]
    positive = y[y > 0]
    return bool(len(positive) > 0 and y.min() >= 0 and positive.max() > 30 * positive.min())


def _means(numbers: Array, block: int) -> tuple[Array, Array]:
    """The middle step and the mean of each `block` numbers in turn. The last block may be short."""
    starts = np.arange(0, len(numbers), block)
    lengths = np.diff(starts, append=len(numbers))
    return starts + (lengths - 1) / 2, np.add.reduceat(numbers, starts) / lengths
