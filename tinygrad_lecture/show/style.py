"""The colours, markers and strokes that all pictures and charts share."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# Okabe and Ito's palette for colour-blind readers. Its yellow is too faint for a line: it is last.
BLUE, ORANGE, GREEN, PINK = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
RED, SKY, GREY = "#d55e00", "#56b4e9", "#767676"
COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, SKY, GREY, "#f0e442")
CLASS_COLOURS = (ORANGE, BLUE, *COLOURS[2:])  # classes 0 and 1 have a low and a high output's
# Colour never stands alone: a class also has a marker, and a curve a dash pattern.
MARKERS = "os^DvPX*<>"
POSITIVE, NEGATIVE = BLUE, RED
# A picture brings its own paper. A chart has none, so on a dark page PAPER and INK change places.
PAPER, PANEL, RULE = "#fff", "#f3f5f8", "#b4bcc8"
INK, MUTED = "#1b2330", "#566173"
FORWARD, BACKWARD = "#00704f", "#8a1f8f"  # z and values; δ and gradients
LIT = "#ffd84d"


def colour(index: int) -> str:
    """The colour of a curve. The colours repeat after the eighth."""
    return COLOURS[index % len(COLOURS)]


def rgb(colour: str) -> list[int]:
    """The red, green and blue of "#rrggbb"."""
    return list(bytes.fromhex(colour[1:]))


def in_order(count: int) -> list[str]:
    """Colours that change steadily from the first to the last, for the layers of a network."""
    stops = np.array([rgb(stop) for stop in (PINK, BLUE, GREEN, ORANGE)])
    places = np.linspace(0, 3, count)
    mixed = np.array([np.interp(places, range(4), channel) for channel in stops.T], np.uint8)
    return [f"#{row.tobytes().hex()}" for row in mixed.T]


class Stroke(NamedTuple):
    """How a line is drawn. `dash` holds the lengths of a dash and a gap."""

    colour: str = RULE
    width: float = 1.5
    dash: tuple[float, ...] = ()


NOTHING_FLOWS = Stroke("#8d97a6", 1.5, (2, 4))


def largest(*arrays: ArrayLike) -> float:
    """The largest finite magnitude, which a colour or a width is measured against."""
    sizes = (np.abs(array, dtype=float) for array in arrays)
    return max((float(size.max(initial=0, where=size < np.inf)) for size in sizes), default=0.0)


class Scale(NamedTuple):
    """A log scale for the sizes of numbers, from 10^`low` to 10^`high`."""

    low: float
    high: float

    @classmethod
    def of(cls, *arrays: ArrayLike) -> Scale:
        """The scale on which even the array with the smallest numbers shows its pattern.

        It spans twelve decades at most, or one saturated layer would flatten all the others.
        """
        powers = [math.log10(top) for array in arrays if (top := largest(array))] or [0.0]
        high = max(powers)
        return cls(max(min(min(powers) - 1, high - 2), high - 12), high)

    def share(self, x: float) -> float:
        """How far up the scale `x` is, from 0 to 1."""
        power = math.log10(abs(x)) if x else self.low
        return max(0.0, min(1.0, (power - self.low) / (self.high - self.low)))

    @property
    def ticks(self) -> list[float]:
        """Up to five powers of ten that span it, smallest first."""
        powers = range(math.floor(self.high), math.ceil(self.low) - 1, -1)
        return [10.0**power for power in powers[:: math.ceil(len(powers) / 5)]][::-1]


def signed(x: float, top: float, thickest: float = 6, fading: bool = False) -> Stroke:
    """Width for size; colour for sign, and dashes too, so that it survives in greyscale.

    Among hundreds of edges the small ones must be `fading`, or the large ones are lost.
    """
    if x == 0:
        return NOTHING_FLOWS
    if math.isnan(x):
        return Stroke(INK, 2.5, (2, 3))
    share = abs(x) / top if abs(x) < top else 1.0
    colour, dash = (POSITIVE, ()) if x > 0 else (NEGATIVE, (10, 5))
    colour = tint(colour, round(0.34 + 0.66 * share, 1)) if fading else colour
    return Stroke(colour, round(thickest * (0.17 + 0.83 * share), 1), dash)


@lru_cache(maxsize=256)
def tint(colour: str, strength: float) -> str:
    """`colour`, given as #rrggbb, thinned with white."""
    channels = (255 - round((255 - value) * strength) for value in rgb(colour))
    return "#" + bytes(channels).hex()
