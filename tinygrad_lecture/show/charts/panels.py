"""What a chart is made of: marks, axes, and the panels that hold them.

Sizes are in points. Images lie under lines and areas, and those under dots and words. A mark with a
`name` is in the legend.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..style import BLUE, INK, MARKERS, colour
from ..text.numbers import number

DASHES = ((), (3.4, 1.6), (6, 1.6, 1, 1.6), (1, 1.6))  # on and off, in line widths
LARGEST = 1e300  # an axis ends here, so that its margins and its length are still floats
FEW_POINTS = 30  # a shorter curve has a marker at each


@dataclass(eq=False)
class Drawn:
    """Something drawn at some points. `live` has attributes for its element, as in `pressable`."""

    x: Any
    y: Any
    _: KW_ONLY
    name: str = ""
    alpha: float = 1
    tip: str = ""
    live: Mapping[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Line(Drawn):
    """A line through the points, with a gap at any that has no place on the axes, such as NaN."""

    colour: str = BLUE
    width: float = 2.5
    dashes: int = 0  # an index into DASHES
    marker: str = ""


@dataclass(eq=False)
class Dots(Drawn):
    """A marker at each point. `colour` is one colour, or one for each."""

    colour: str | Sequence[str] = BLUE
    size: float = 8
    marker: str = "o"
    edge: str = "none"
    edge_width: float = 1


@dataclass(eq=False)
class Area(Drawn):
    """The polygon that has the points for its corners."""

    colour: str = BLUE


@dataclass(eq=False)
class Words(Drawn):
    """A text at each point."""

    texts: Sequence[str]
    size: float = 14
    anchor: Literal["start", "middle", "end"] = "middle"
    colour: str = INK


@dataclass(eq=False)
class Shading(Drawn):
    """RGBA bytes, bottom row first, from the bottom left point to the top right one."""

    pixels: Any
    smooth: bool = True


def curve(index: int, x: Any, y: Any, name: str, **look: Any) -> Line:
    """One of several lines, told from the others by both its colour and its dashes."""
    marker = MARKERS[index % len(MARKERS)] if len(x) < FEW_POINTS else ""
    look = {"colour": colour(index), "dashes": index % len(DASHES), "marker": marker, **look}
    return Line(x, y, name=name, **look)


def under(x: Any, y: Any, colour: str = BLUE, **look: Any) -> Area:
    """The area between 0 and a curve. With two x and one y, it is a bar."""
    heights = np.concatenate([[0], np.full(len(x), y), [0]])
    return Area(np.concatenate([x[:1], x, x[-1:]]), heights, colour, **look)


@dataclass(frozen=True)
class Axis:
    """An axis. It has round ticks, `whole` ones for a count, or the `labels` that it is given.

    A panel puts an end that is left out just beyond its marks and the numbers in `holds`.
    """

    name: str
    low: float = math.nan
    high: float = math.nan
    holds: tuple[float, ...] = ()
    log: bool = False
    whole: bool = False
    labels: tuple[tuple[float, str], ...] = ()
    pieces: float = 5.5  # the most that its ticks cut it into

    def around(self, *numbers: ArrayLike) -> "Axis":
        """The axis with both its ends, holding all the `numbers` that it can with a margin."""
        if not math.isnan(self.high):
            return self
        every = np.concatenate([self.holds, [self.low], *numbers])
        every = every[np.isfinite(every)].clip(-LARGEST, LARGEST)
        every = np.log10(every[every > 0].clip(1 / LARGEST)) if self.log else every
        low, high = (float(every.min()), float(every.max())) if len(every) else (0.0, 1.0)
        flat = high - low <= 1e-12 * abs(low) + 1 / LARGEST
        room = 0.05 * (max(abs(low), 1) if flat else high - low)
        low, high = low - room, high + room
        if self.log:
            low, high = 10.0 ** max(low, -305), 10.0 ** min(high, 305)
        return replace(self, low=low if math.isnan(self.low) else self.low, high=high)

    def share(self, x: ArrayLike) -> Any:
        """How far along the axis `x` lies: 0 at its low end and 1 at its high end."""
        x, low, high = np.asarray(x, float), self.low, self.high
        if self.log:
            x, low, high = np.log(np.where(x > 0, x, np.nan)), np.log(low), np.log(high)
        return np.where(np.isinf(x), np.nan, x - low) / (high - low)

    def at(self, share: Any) -> Any:
        """The number that lies so far along the axis."""
        if self.log:
            return self.low ** (1 - share) * self.high**share
        return self.low + share * (self.high - self.low)

    @property
    def slanted(self) -> int:
        """The length of its longest label, if they cannot stand side by side. Otherwise 0."""
        lengths = [len(text) for _, text in self.labels]
        return max(lengths) if sum(lengths) > 24 else 0

    def ticks(self, room: float = math.inf) -> dict[float, str]:
        """The places of its ticks, with their text.

        If they have more characters in all than there is `room` for, every other one is left out.

        >>> list(Axis("", -0.3, 1.1).ticks().values())
        ['0', '0.5', '1']
        """
        if self.labels:
            return dict(self.labels)
        if self.log and self.high > 5 * self.low:
            low, high = math.log10(self.low), math.log10(self.high)
            places = [10.0**k for k in _multiples(low, high, max((high - low) / self.pieces, 1))]
            if high - low < 2:
                powers = range(math.floor(low), math.ceil(high) + 1)
                places = [first * 10.0**k for k in powers for first in (1, 2, 5)]
            ticks = {x: number(x, 5) for x in places if self.low <= x <= self.high}
        else:
            rough = max((self.high - self.low) / self.pieces, 1 if self.whole else 0)
            digits = len(f"{max(abs(self.low), abs(self.high)) / rough:.0f}") + 1
            ticks = {x: number(x, max(digits, 5)) for x in _multiples(self.low, self.high, rough)}
        crowded = len(ticks) * max(map(len, ticks.values()), default=0) > room
        return dict(list(ticks.items())[1::2]) if crowded and len(ticks) > 3 else ticks


def _multiples(low: float, high: float, rough: float) -> list[float]:
    """The multiples of the first round number that is at least `rough`."""
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * k for k in (1, 2, 5, 10) if unit * k >= rough)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [k * step for k in range(first, last + 1)]


@dataclass(eq=False)
class Panel:
    """Marks on a pair of axes. Its `share` of the chart's width is relative to the others'."""

    title: str
    x: Axis
    y: Axis
    marks: Sequence[Drawn]
    share: float = 1
    tall: float = 1  # as a multiple of the usual height, which a `shape` may lessen
    shape: float | None = None  # the width over the height, where that matters
    bare: bool = False  # whether the axes are left undrawn
    live: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.x = self.x.around(*(mark.x for mark in self.marks))
        self.y = self.y.around(*(mark.y for mark in self.marks))


def bare(title: str, width: float, height: float, marks: Sequence[Drawn]) -> Panel:
    """A panel of about so many points, with no axes drawn. As in a scene, y grows downwards."""
    x, y = Axis("", 0, width), Axis("", height, 0)
    return Panel(title, x, y, marks, tall=height / 144, shape=width / height, bare=True)


STEP = Axis("step", whole=True)
