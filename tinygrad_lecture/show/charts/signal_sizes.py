"""How large z, δ and δ·z are, by layer or by use: where a gradient vanishes or explodes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...record import Array, Part, Run, Use
from ..palette import BLUE, INK, RED
from ..text.notation import notation_named
from .chart import Chart, shown
from .panels import Axis, Line, Panel, Words, curve

MAX_PANELS, MAX_LABELS = 4, 18
LEAST_RANGE = 1e3  # of the axis, so that a steady gradient looks steady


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
