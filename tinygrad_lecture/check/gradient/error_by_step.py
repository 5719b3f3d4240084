"""The V: how a central difference's distance from the claimed slope depends on its step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...show.charts.as_figure import axes, label, legend, logarithmic, styled
from ...show.palette import MARKERS
from .differences import Ladder
from .wording import reason, worst_first

if TYPE_CHECKING:
    from .report import Report, Row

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
    for k, row in enumerate(rows):
        steps, gaps = _gaps(row)
        shown = gaps > 0  # a logarithmic axis has no 0
        name = f"∂/∂{row.name}: {row.verdict}{', exact at every step' * (not gaps.any())}"
        ax.plot(steps[shown], gaps[shown], marker=MARKERS[k % len(MARKERS)], ms=5, label=name)
        # Leave room for where the V would have been, so that a wrong slope is seen to miss it.
        depth = row.uncertainty if 0 < row.uncertainty < math.inf else 1e-12
        ax.update_datalim([(steps[0], depth), (steps[-1], 1e3 * depth)])
    ax.loglog()
    ax.autoscale()
    logarithmic(ax, "x")
    logarithmic(ax, "y")
    steps_axis = "step h\n← more rounding error          more truncation error →"
    label(ax, "Central difference against the claimed slope", steps_axis, "distance between them")
    legend(ax)
    return figure


def _gaps(row: Row) -> tuple[Any, Any]:
    """Steps from the spacing of floats up to the size of x, and the distance that each gives."""
    size = max(abs(row.at), row.step if math.isfinite(row.step) else 0.0) if row.at else 1.0
    ladder = Ladder(row.curve, row.at, row.curve(row.at), 0.0)
    with np.errstate(all="ignore"):
        rungs = [ladder.sample(step) for step in np.geomspace(1e-15 * size, size / 2, 45).tolist()]
    return np.array([r.step for r in rungs]), np.abs([r.slope - row.claimed for r in rungs])
