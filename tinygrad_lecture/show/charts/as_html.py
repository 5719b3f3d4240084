"""A chart as HTML and SVG that fits any width without a script.

On a panel, places are percentages and sizes are pixels, so type and dots keep their size.
"""

import base64
import re
import struct
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from html import escape
from itertools import chain
from typing import Any

import numpy as np

from ..palette import BLUE, INK, PAPER
from ..text.markup import Html, tag
from .panels import DASHES, Area, Axis, Dots, Drawn, Line, Panel, Shading, Words

THEMED = {INK: "currentColor", PAPER: "var(--paper, Canvas)", BLUE: f"var(--blue, {BLUE})"}
# Matplotlib's markers, as outlines that reach about 1 from their middle.
OUTLINES = {
    "s": "M-.9-.9H.9V.9H-.9z",
    "^": "M0-1.1L1.1 1H-1.1z",
    "v": "M0 1.1L1.1-1H-1.1z",
    "<": "M-1.1 0L1 1.1V-1.1z",
    ">": "M1.1 0L-1 1.1V-1.1z",
    "D": "M0-1.25L1.25 0 0 1.25-1.25 0z",
    "P": "M-.4-1.1h.8v.7h.7v.8h-.7v.7h-.8v-.7h-.7v-.8h.7z",
    "X": "M0-.5l.6-.6.5.5-.6.6.6.6-.5.5-.6-.6-.6.6-.5-.5.6-.6-.6-.6.5-.5z",
    "*": "M0-1.3L.3-.4H1.2L.5.2.8 1.1 0 .5-.8 1.1-.5.2-1.2-.4H-.3z",
}
GAP = re.compile(r"(?:L(?:nan [^L]+|[^L ]+ nan))+L?|^L")
FAR = 1e5  # a browser drops a line whose end is much further out than this

Axes = tuple[Axis, Axis]  # across, and down


def panel_html(panel: Panel, live: bool = True) -> Html:
    """One panel with its title and legend."""
    axes = panel.x, replace(panel.y, low=panel.y.high, high=panel.y.low)
    layers = [_image(mark, axes, live) for mark in panel.marks if isinstance(mark, Shading)]
    layers.append(tag("svg", _shapes(panel.marks, axes), role="group", aria_label=panel.title))
    shape = f"--shape:{panel.shape:.3f}" if panel.shape and (panel.bare or not live) else None
    body = tag("div.plot.shaped" if shape else "div.plot", layers, style=shape, **panel.live)
    if panel.bare:
        kind, size = "figure.tgl-panel.bare", f"--width:{panel.x.high:g}px"
    else:
        kind, size = "figure.tgl-panel", f"flex:{panel.share:g} 1 18em;--tall:{panel.tall:g}"
        y = tag("div.name.y", panel.y.name), _ticks(panel.y, "y", 5.5 if panel.tall > 0.5 else 2.9)
        body = tag("div.axes", y, body, _ticks(panel.x, "x", 5.5), tag("div.name.x", panel.x.name))
    legend = [tag("span", _sample(mark), mark.name) for mark in panel.marks if mark.name]
    title = panel.title and tag("figcaption", panel.title)
    return tag(kind, title, body, tag("div.legend", legend), style=size)


@lru_cache(maxsize=32)  # most axes stand still
def _ticks(axis: Axis, which: str, most: float) -> Html:
    ticks = axis.ticks(most, room=24) if which == "x" else axis.ticks(most)
    side, start = ("left", 0) if which == "x" else ("top", 1)
    labels = [
        tag("span", text, style=f"{side}:{100 * abs(start - float(axis.share(at))):.2f}%")
        for at, text in ticks.items()
    ]
    longest = f"--longest:{max([3, *map(len, ticks.values())]) + 1}ch"
    return tag(f"div.ticks.{'x.slanted' if axis.slanted else which}", labels, style=longest)


def _places(axes: Axes, xs: Any, ys: Any) -> list[tuple[float, float]]:
    x, y = axes
    # A network has hundreds of short lines, and NumPy is slow to start.
    if isinstance(xs, tuple) and not (x.log or y.log):
        across, down = 100 / (x.high - x.low), 100 / (y.high - y.low)
        return [((a - x.low) * across, (b - y.low) * down) for a, b in zip(xs, ys, strict=True)]
    percents = (100 * x.share(xs), 100 * y.share(ys))
    return list(zip(*(p.ravel().clip(-FAR, FAR).tolist() for p in percents), strict=True))


def _image(mark: Shading, axes: Axes, live: bool) -> Html:
    (left, bottom), (right, top) = _places(axes, mark.x, mark.y)
    style = f"left:{left:.2f}%;top:{top:.2f}%;width:{right - left:.2f}%;height:{bottom - top:.2f}%"
    style += f";opacity:{mark.alpha}" if mark.smooth else ";image-rendering:pixelated"
    if not live:
        source = f"data:image/png;base64,{base64.b64encode(_png(mark.pixels[::-1])).decode()}"
        return Html(f'<img class="image" alt="" style="{style}" src="{source}"/>')
    # An <img> would flicker while it is decoded, so a live page's script paints a canvas.
    element = tag(
        "canvas.image", height=len(mark.pixels), width=len(mark.pixels[0]), style=style,
        **mark.live,
    )  # fmt: skip
    pixels = base64.b64encode(mark.pixels[::-1].tobytes()).decode()  # too long to search for & or <
    return Html(f'<canvas data-pixels="{pixels}"{element.removeprefix("<canvas")}')


def _png(pixels: Any) -> bytes:
    """Rows of RGBA bytes as a PNG file. A browser's Python has no library for it."""
    header = struct.pack(">IIBBBBB", len(pixels[0]), len(pixels), 8, 6, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    chunks = [
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    ]
    return b"".join([b"\x89PNG\r\n\x1a\n", *chunks])


def _colour(colour: str) -> str:
    return THEMED.get(colour, colour)


def _path(places: list[tuple[float, float]]) -> str:
    """SVG's steps from place to place. The pen is lifted over a NaN."""
    steps = ("L%.2f %.2f" * len(places)) % tuple(chain.from_iterable(places))
    return (GAP.sub("M", steps) if "nan" in steps else steps.replace("L", "M", 1)).rstrip("M")


def _shapes(marks: Sequence[Drawn], axes: Axes) -> Html:
    """Lines and areas, which take no percentages and so get a stretched space, then the rest."""
    under, over = [], []
    for mark in marks:
        if isinstance(mark, Line):
            under.append(_grouped(mark, _line(mark, axes)))
            if mark.marker:
                over.append(_dots(Dots(mark.x, mark.y, mark.colour, marker=mark.marker), axes))
        elif isinstance(mark, Area):
            under.append(_grouped(mark, _area(mark, axes)))
        elif isinstance(mark, Dots):
            over.append(_grouped(mark, (_many_dots if len(mark.x) > 20 else _dots)(mark, axes)))
        elif isinstance(mark, Words):
            over.append(_grouped(mark, _words(mark, axes)))
    space = '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
    return Html("".join([space, *under, "</svg>", *over]))


def _grouped(mark: Drawn, shape: str) -> str:
    if mark.alpha == 1 and not mark.tip and not mark.live:
        return shape
    tip = mark.tip and f"<title>{escape(mark.tip)}</title>"
    return tag("g", Html(tip + shape), opacity=mark.alpha != 1 and mark.alpha, **mark.live)


def _line(line: Line, axes: Axes) -> str:
    path = _path(_places(axes, line.x, line.y))
    style = f"stroke:{_colour(line.colour)};stroke-width:{line.width:.2f}"
    if line.dashes:
        style += ";stroke-dasharray:" + " ".join(f"{line.width * k:g}" for k in DASHES[line.dashes])
    grip = f'<path class="grip" d="{path}"/>' if line.live else ""  # wide enough to click
    return f'<path class="line" d="{path}" style="{style}"/>{grip}'


def _area(area: Area, axes: Axes) -> str:
    low, high = (
        _places(axes, area.x, y) if np.ndim(y) else _places(axes, (area.x[0], area.x[-1]), (y, y))
        for y in (area.low, area.high)
    )
    return f'<path d="{_path(low + high[::-1])}" style="fill:{_colour(area.colour)}"/>'


def _words(words: Words, axes: Axes) -> str:
    [(x, y)] = _places(axes, (words.x,), (words.y,))
    style = f"font-size:{words.size}px;text-anchor:{words.anchor};fill:{_colour(words.colour)}"
    return tag("text", words.text, x=f"{x:.2f}%", y=f"{y:.2f}%", style=style)


def _dots(dots: Dots, axes: Axes) -> str:
    places, r = _places(axes, dots.x, dots.y), dots.size / 2
    each = not isinstance(dots.colour, str)
    fills = [f' fill="{colour}"' for colour in dots.colour] if each else [""] * len(places)
    if dots.marker == "o":
        one, scale = f'<circle cx="{{:.2f}}%" cy="{{:.2f}}%" r="{r:.2f}"{{}}/>', 1.0
    else:
        path = f'<path transform="scale({r:.2f})" d="{OUTLINES[dots.marker]}"{{}}/>'
        one, scale = f'<svg x="{{:.2f}}%" y="{{:.2f}}%">{path}</svg>', r
    pairs = zip(places, fills, strict=True)
    shapes = [one.format(x, y, fill) for (x, y), fill in pairs if x == x and y == y]
    fill = "" if each else f"fill:{_colour(str(dots.colour))};"
    edge = f"stroke:{_colour(dots.edge)};stroke-width:{dots.edge_width / scale:.2f}"
    return f'<g style="{fill}{edge}">{"".join(shapes)}</g>'


_many_dots = lru_cache(32)(_dots)  # a data set is the same in every frame of training


def _sample(mark: Any) -> Html:
    """A mark as the legend shows it: through three points, of which only the middle is in view."""
    look: dict[str, Any] = {"low": -1, "high": 1} if isinstance(mark, Area) else {"y": (0, 0, 0)}
    if isinstance(mark, Dots):
        look["size"] = 10
    marks, axis = [replace(mark, x=(-2, 0, 2), **look)], Axis("", -1, 1)
    return tag("svg", _shapes(marks, (axis, axis)), aria_hidden="true")
