"""The colours and markers of curves, classes and units."""

import numpy as np

# Okabe and Ito's palette for colour-blind readers. Its yellow is too faint for a line: it is last.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
RED, SKY, INK, GREY = "#D55E00", "#56B4E9", "#1A1A1A", "#767676"
PAPER = "#FFFFFF"  # it and INK change places in dark mode
COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, SKY, GREY, "#F0E442")
CLASS_COLOURS = (ORANGE, BLUE, *COLOURS[2:])  # classes 0 and 1 have a low and a high output's
# Colour never stands alone: a class also has a marker, and a curve a dash pattern.
MARKERS = "os^DvPX*<>"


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
