"""The V: how a central difference's distance from the claimed slope depends on its step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..check.differences import Ladder
from .plot_style import GREY, MARKERS, axes, label, legend, logarithmic, styled
from .reports import reason, worst_first

if TYPE_CHECKING:
    from ..check.report import Report, Row

MAX_LINES = 4


@styled()
def plot(report: Report, names: Sequence[str], ax: Any) -> Any:
    """Draw the named rows, or the most telling ones, and return the figure."""
    if not report.rows:
        raise ValueError(f"nothing was measured, so there is nothing to plot. {reason(report)}")
    by_name = {row.name: row for row in report.rows}
    if unknown := [name for name in names if name not in by_name]:
        raise ValueError(f"no row is called {unknown[0]!r}; report.table() lists their names")
    rows = [by_name[name] for name in names] or worst_first(report.rows)[:MAX_LINES]
    figure, ax = axes(ax, size=(8, 5))
    curves = [gaps(row) for row in rows]
    positive = [gap for _, curve in curves for gap in curve if 0 < gap < math.inf]
    floor = min(positive, default=1e-16) / 10  # a logarithmic axis has no 0
    for k, (row, (steps, curve)) in enumerate(zip(rows, curves, strict=True)):
        name, marker = f"∂/∂{row.name}: {row.verdict}", MARKERS[k % len(MARKERS)]
        ax.plot(steps, np.maximum(curve, floor), marker=marker, markersize=5, label=name)
    if any(0 in curve for _, curve in curves):
        ax.axhline(floor, color=GREY, linestyle=":", linewidth=1.5, label="exactly 0")
    logarithmic(ax, "x")
    logarithmic(ax, "y")
    steps_axis = "step h\n← more rounding error          more truncation error →"
    label(ax, "Central difference against the claimed slope", steps_axis, "distance between them")
    legend(ax)
    return figure


def gaps(row: Row) -> tuple[list[float], list[float]]:
    """Steps from the spacing of floats up to the size of x, and the distance that each gives."""
    size = max(abs(row.at), row.step if math.isfinite(row.step) else 0.0) if row.at else 1.0
    ladder = Ladder(row.curve, row.at, row.curve(row.at), 0.0)
    with np.errstate(all="ignore"):
        rungs = [ladder.sample(step) for step in np.geomspace(1e-15 * size, size / 2, 45).tolist()]
    return [rung.step for rung in rungs], [abs(rung.slope - row.claimed) for rung in rungs]
