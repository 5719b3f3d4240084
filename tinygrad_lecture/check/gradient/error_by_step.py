"""The V: how a central difference's distance from the claimed slope depends on its step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...engine.undo import undoing
from ...show.charts.chart import Chart, shown
from ...show.charts.panels import Axis, Line, Panel
from ...show.style import MARKERS, colour
from .differences import Ladder
from .wording import reason, worst_first

if TYPE_CHECKING:
    from .report import Report, Row

MAX_LINES = 4
STEPS = "step h\n← rounding error · truncation error →"


def plot(report: Report, names: Sequence[str], ax: Any) -> Any:
    """Draw the named rows, or the most telling ones."""
    if not report.rows:
        raise ValueError(f"this report has no rows to plot. {reason(report)}")
    by_name = {row.name: row for row in report.rows}
    if unknown := [name for name in names if name not in by_name]:
        raise ValueError(f"no row is called {unknown[0]!r}; report.table() lists their names")
    rows = [by_name[name] for name in names] or worst_first(report.rows)[:MAX_LINES]
    lines, depths = [], []
    for k, row in enumerate(rows):
        steps, gaps = _gaps(row)
        name = f"∂/∂{row.name}: {row.verdict}{'' if gaps.any() else ', exact at every step'}"
        lines.append(Line(steps, gaps, colour(k), marker=MARKERS[k % len(MARKERS)], name=name))
        # Leave room for where the V would have been, so that a wrong slope is seen to miss it.
        depth = row.uncertainty if 0 < row.uncertainty < math.inf else 1e-12
        depths += [depth, 1e3 * depth]
    x, y = Axis(STEPS, log=True), Axis("distance between them", holds=tuple(depths), log=True)
    return shown(Chart([Panel("Central difference against the claimed slope", x, y, lines)]), ax)


def _gaps(row: Row) -> tuple[Any, Any]:
    """Steps from the spacing of floats up to the size of x, and the distance that each gives."""
    size = max(abs(row.at), row.step if math.isfinite(row.step) else 0.0) if row.at else 1.0
    with undoing(row.curve), np.errstate(all="ignore"):
        ladder = Ladder(row.curve, row.at, row.curve(row.at), 0.0)
        rungs = [ladder.sample(step) for step in np.geomspace(1e-15 * size, size / 2, 45).tolist()]
    return np.array([r.step for r in rungs]), np.abs([r.slope - row.claimed for r in rungs])
