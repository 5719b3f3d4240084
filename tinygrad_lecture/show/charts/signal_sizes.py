"""How large z, δ and δ·z are, by layer or by use: where a gradient vanishes or explodes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...record import Part, Run, Use
from ..palette import BLUE, INK, MARKERS, RED
from ..text.working import Working
from . import as_figure as theme

MAX_PANELS, MAX_TICKS = 4, 24
LEAST_RANGE = 1e3  # of the axis, so that a steady gradient looks steady


def plot(run: Run, parts: Iterable[Part], by: str | None, notation: Any, ax: Any) -> Any:
    """See `Run.plot`."""
    if by not in (None, "layer", "use"):
        raise ValueError(f'by is "layer" or "use", not {by!r}')
    pen, parts = Working(run, notation), [part for part in parts if part.uses]
    if not parts:
        raise ValueError("there is nothing to plot: the loss uses no such layer")
    reused = [part for part in parts if len(_by_use(part)) > 1]
    most = MAX_PANELS if ax is None else 1
    with theme.styled():
        if by == "layer" or (by is None and not 0 < len(reused) <= most):
            names = [
                str(pen.notation.layer_number(p.number)) if p.number else p.title for p in parts
            ]
            figure, ax = theme.axes(ax, (8, 4.6 if run.is_chain else 5.4))
            _curves(pen, ax, names, [part.uses for part in parts])
            theme.label(ax, "Sizes by layer", "layer" * run.is_chain, "root mean square")
            panels = [ax]
        else:
            if len(reused := reused or parts) > most:
                raise ValueError(
                    f"{len(reused)} layers are too many to plot by use: take one, as in "
                    f"run[{reused[0].name!r}].plot()"
                )
            if ax is None:
                whole = theme.Plot((4 + 4 * len(reused), 4.6), layout="constrained")
                ax = whole.subplots(1, len(reused), sharey=True)
            panels = list(np.ravel(ax))
            for part, panel in zip(reused, panels, strict=True):
                groups = _by_use(part)
                _curves(pen, panel, [str(k + 1) for k in range(len(groups))], groups)
                y = "root mean square" * (panel is panels[0])
                theme.label(panel, f"Sizes in {pen.title(part)}", "use", y)
            figure = panels[0].figure
        panels[0].set_yscale("log")
        low, high = panels[0].get_ylim()
        spare = max(1.0, LEAST_RANGE * low / high) ** 0.5
        panels[0].set_ylim(low / spare, high * spare)
        theme.logarithmic(panels[0])
        theme.legend(panels[0])
    return figure


def _by_use(part: Part) -> list[list[Use]]:
    """The first use in each example, the second, and so on."""
    groups = defaultdict(list)
    for use in part.uses:
        groups[use.row if part.run.row == "use" else use.number].append(use)
    return list(groups.values()) if part.run.row == "use" or not part.number else [[*part.uses]]


def _curves(pen: Working, ax: Any, names: Sequence[str], groups: Sequence[Sequence[Use]]) -> None:
    sizes = []
    for uses in groups:
        z = [_size(use.part.inputs[use.row]) for use in uses]
        delta = [_size(use.part.delta[use.row]) for use in uses]
        sizes.append(
            [_size(z), _size(delta), _size([x * y for x, y in zip(z, delta, strict=True)])]
        )
    d, z_ = pen.notation.error_signal, pen.notation.unit_output
    labels = f"{z_}, the input", f"{d}, the error signal", f"{d}·{z_}, the gradient"
    for k, (y, colour) in enumerate(zip(np.array(sizes).T, (BLUE, RED, INK), strict=True)):
        style = {"color": colour, "marker": MARKERS[k], "markersize": 8 if len(y) < 40 else 0}
        drawn = np.where(np.isfinite(y) & (y > 0), y, np.nan)
        ax.plot(drawn, linestyle=theme.DASHES[k], label=labels[k], **style)
        for x in np.flatnonzero(np.isnan(drawn))[:MAX_TICKS]:  # no log scale has a place for them
            height = 0.02 + 0.06 * k if y[x] == 0 else 0.82 + 0.06 * k
            place = ax.get_xaxis_transform()
            ax.text(x, height, f"{y[x]:g}", color=colour, ha="center", transform=place)
    if np.isnan([line.get_ydata() for line in ax.lines[-3:]]).all():
        ax.set_ylim(0.1, 10)
    wordy = sum(map(len, names[:MAX_TICKS])) > 48
    every = math.ceil(len(names) / (MAX_TICKS if wordy else MAX_TICKS // 2))
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if wordy else {}
    ax.set_xticks(range(0, len(names), every), names[::every], parse_math=False, **slant)
    ax.set_xlim(-0.4, len(names) - 0.6)


def _size(numbers: Any) -> float:
    """The root mean square. `hypot` keeps the squares from underflowing."""
    return math.hypot(*numbers) / math.sqrt(len(numbers))
