"""A plot as data. `chart_html.py` makes live HTML of it, and `lecture.figures` a Matplotlib figure.

Sizes are in points. Marks are drawn in their order, and one with a `name` is in the legend.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from ..palette import BLUE

PAPER = "#FFFFFF"  # it and INK change places in dark mode


@dataclass(frozen=True, eq=False, kw_only=True)
class Drawn:
    """Something drawn. `live` has attributes for its element, such as those of `pressable`."""

    name: str = ""
    alpha: float = 1
    tip: str = ""
    live: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Line(Drawn):
    """A line through points. It has a gap wherever a coordinate is NaN."""

    x: Any
    y: Any
    colour: str = BLUE
    width: float = 2.5
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Dots(Drawn):
    """A marker at each point. `colour` is one colour, or one for each."""

    x: Any
    y: Any
    colour: str | Sequence[str] = BLUE
    size: float = 8
    _: KW_ONLY
    marker: str = "o"
    edge: str = "none"
    edge_width: float = 1


@dataclass(frozen=True, eq=False)
class Area(Drawn):
    """The region between two curves, either of which may be a constant."""

    x: Any
    low: Any
    high: Any
    colour: str = BLUE


@dataclass(frozen=True, eq=False)
class Words(Drawn):
    """Text at a point."""

    x: float
    y: float
    text: str
    size: float = 14
    _: KW_ONLY
    anchor: Literal["start", "middle", "end"] = "middle"


@dataclass(frozen=True, eq=False)
class Shading(Drawn):
    """An image of RGBA bytes, bottom row first, between two x and two y. It lies under the rest."""

    x: Sequence[float]
    y: Sequence[float]
    pixels: Any


@dataclass(frozen=True)
class Axis:
    """An axis. It has round ticks, `whole` ones for a count, or `ticks` with their text."""

    name: str
    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    whole: bool = False
    ticks: Mapping[float, str] | None = field(default=None, hash=False)

    def share(self, x: Any) -> Any:
        """How far along the axis `x` lies: 0 at its low end and 1 at its high end."""
        x, low, high = np.asarray(x, float), self.low, self.high
        if self.log:
            x, low, high = np.log(np.where(x > 0, x, np.nan)), np.log(low), np.log(high)
        return (x - low) / (high - low)


def around(name: str, *numbers: Any, whole: bool = False) -> Axis:
    """An axis that holds all the `numbers`, with a margin."""
    every = np.concatenate([np.ravel(part) for part in numbers])
    low, high = float(every.min()), float(every.max())
    room = 0.05 * (high - low or abs(low) or 1)
    return Axis(name, low - room, high + room, whole=whole)


@dataclass(frozen=True, eq=False)
class Panel:
    """Marks on a pair of axes. Its `share` of the chart's width is relative to the others'."""

    title: str
    x: Axis
    y: Axis
    marks: Sequence[Drawn]
    share: float = 1
    low: bool = False  # whether it is a strip with room for only a few ticks
    live: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Board:
    """A diagram with no axes, which is scaled as a whole. Its origin is at the bottom left."""

    title: str
    width: float
    height: float
    marks: Sequence[Drawn]


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels side by side, or below each other on a narrow screen, over a caption."""

    panels: Sequence[Panel | Board]
    caption: str = ""
