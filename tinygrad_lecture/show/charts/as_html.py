"""A chart as HTML and SVG that fits any width without a script.

On a panel, places are percentages and sizes are pixels, so type and dots keep their size.
"""

from __future__ import annotations

import base64
import re
import struct
import zlib
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..palette import BLUE, INK, PAPER
from ..text.markup import Html, tag
from .panels import DASHES, Area, Axis, Board, Dots, Drawn, Line, Panel, Rows, Shading, Words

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


class Canvas(NamedTuple):
    """Where marks are drawn: the two axes, the size that they span, and that size's unit."""

    x: Axis
    y: Axis
    width: float = 100
    height: float = 100
    unit: str = "%"

    def places(self, x: Any, y: Any) -> list[tuple[float, float]]:
        if not self.unit:  # a board has hundreds of small marks, and NumPy is slow to start
            return [(a, self.height - b) for a, b in zip(x, y, strict=True)]
        across = (self.width * self.x.share(x)).ravel().clip(-FAR, FAR)
        down = (self.height * (1 - self.y.share(y))).ravel().clip(-FAR, FAR)
        return list(zip(across.tolist(), down.tolist(), strict=True))

    def stretched(self, shape: str) -> str:
        """Lines and areas take no percentages, so on a panel they get a stretched space."""
        space = '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
        return f"{space}{shape}</svg>" if self.unit else shape


def chart_html(rows: Rows, title: str, caption: str, live: bool) -> Html:
    """The panels, under the title and over the caption."""
    drawn = [tag("div.panels", [panel_html(panel, live) for panel in row]) for row in rows]
    heading = title and tag("p", tag("b", title))
    return tag("div.tgl-chart", heading, drawn, caption and tag("p", caption))


def panel_html(panel: Panel | Board, live: bool = True) -> Html:
    """One panel with its title and legend."""
    if isinstance(panel, Board):
        w, h = panel.width, panel.height
        canvas = Canvas(Axis("", 0, w), Axis("", 0, h), w, h, "")
        layers = _layers(panel, canvas, live, viewBox=f"0 0 {w:g} {h:g}")
        shape = f"aspect-ratio:{w:g}/{h:g};max-width:max({w:g}px,{58 * w / h:.0f}vh)"
        body, size = tag("div.board", layers, style=shape), f"flex:0 1 {max(w, 96):g}px"
    else:
        shape = f"aspect-ratio:{panel.shape};height:auto" if panel.shape and not live else ""
        layers = _layers(panel, Canvas(panel.x, panel.y), live)
        body = tag(
            "div.axes",
            tag("div.name.y", panel.y.name),
            _ticks(panel.y, "y", 5.5 if panel.tall > 0.5 else 2.9),
            tag("div.plot", layers, style=shape or None, **panel.live),
            _ticks(panel.x, "x", 5.5),
            tag("div.name.x", panel.x.name),
        )
        size = f"flex:{panel.share:g} 1 18em;--tall:{panel.tall:g}"
        if shape:
            size += ";max-width:36em"
    legend = [tag("span", _sample(mark), mark.name) for mark in panel.marks if mark.name]
    title = panel.title and tag("figcaption", panel.title)
    return tag("figure.tgl-panel", title, body, tag("div.legend", legend), style=size)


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


def _layers(panel: Panel | Board, canvas: Canvas, live: bool, **attributes: Any) -> list[Html]:
    images = [_image(mark, canvas, live) for mark in panel.marks if isinstance(mark, Shading)]
    shapes = [_shape(mark, canvas) for mark in panel.marks if not isinstance(mark, Shading)]
    drawn = tag("svg", Html("".join(shapes)), role="group", aria_label=panel.title, **attributes)
    return [*images, drawn]


def _image(mark: Shading, canvas: Canvas, live: bool) -> Html:
    (left, bottom), (right, top) = (
        (100 * x / canvas.width, 100 * y / canvas.height) for x, y in canvas.places(mark.x, mark.y)
    )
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


def _stroke(line: Line) -> str:
    stroke = f"fill:none;stroke:{_colour(line.colour)};stroke-width:{line.width:.2f}"
    if line.dashes:
        stroke += ";stroke-dasharray:" + " ".join(
            f"{line.width * k:g}" for k in DASHES[line.dashes]
        )
    return stroke


def _shape(mark: Drawn, canvas: Canvas) -> str:
    if isinstance(mark, Line):
        path = _path(canvas.places(mark.x, mark.y))
        grip = f'<path class="grip" d="{path}"/>' if mark.live else ""  # wide enough to click
        shape = canvas.stretched(f'<path class="line" d="{path}" style="{_stroke(mark)}"/>{grip}')
        if mark.marker:
            shape += _dots(Dots(mark.x, mark.y, mark.colour, marker=mark.marker), canvas)
    elif isinstance(mark, Area):
        low, high = (_edge(mark.x, y, canvas) for y in (mark.low, mark.high))
        outline = _path(low + high[::-1])
        shape = canvas.stretched(f'<path d="{outline}" style="fill:{_colour(mark.colour)}"/>')
    elif isinstance(mark, Words):
        ((x, y),) = canvas.places([mark.x], [mark.y])
        shape = tag(
            "text", mark.text, x=f"{x:.2f}{canvas.unit}", y=f"{y:.2f}{canvas.unit}",
            font_size=f"{mark.size:.1f}", text_anchor=mark.anchor,
            style=f"fill:{_colour(mark.colour)}",
        )  # fmt: skip
    else:
        assert isinstance(mark, Dots)
        shape = (_many_dots if len(mark.x) > 20 else _dots)(mark, canvas)
    if mark.alpha == 1 and not mark.tip and not mark.live:
        return shape
    tip = tag("title", mark.tip) if mark.tip else None
    return tag("g", tip, Html(shape), opacity=mark.alpha != 1 and mark.alpha, **mark.live)


def _edge(x: Any, y: Any, canvas: Canvas) -> list[tuple[float, float]]:
    return canvas.places(x, y) if np.ndim(y) else canvas.places([x[0], x[-1]], [y, y])


def _dots(dots: Dots, canvas: Canvas) -> str:
    places, r = canvas.places(dots.x, dots.y), dots.size / 2
    each = not isinstance(dots.colour, str)
    fills = [f' fill="{colour}"' for colour in dots.colour] if each else [""] * len(places)
    if dots.marker == "o":
        one, scale = f'<circle cx="{{:.2f}}{{u}}" cy="{{:.2f}}{{u}}" r="{r:.2f}"{{}}/>', 1.0
    else:
        path = f'<path transform="scale({r:.2f})" d="{OUTLINES[dots.marker]}"{{}}/>'
        one, scale = f'<svg x="{{:.2f}}{{u}}" y="{{:.2f}}{{u}}">{path}</svg>', r
    shapes = [
        one.format(x, y, fill, u=canvas.unit)
        for (x, y), fill in zip(places, fills, strict=True)
        if x == x and y == y
    ]
    fill = "" if each else f"fill:{_colour(str(dots.colour))};"
    edge = f"stroke:{_colour(dots.edge)};stroke-width:{dots.edge_width / scale:.2f}"
    return f'<g style="{fill}{edge}">{"".join(shapes)}</g>'


_many_dots = lru_cache(32)(_dots)  # a data set is the same in every frame of training


def _sample(mark: Drawn) -> Html:
    """A mark as the legend shows it."""
    if isinstance(mark, Line):
        shape = f'<path d="M0 7H30" style="{_stroke(mark)}"/>'
        if mark.marker:
            shape += _sample_dot(Dots([], [], mark.colour, marker=mark.marker))
    elif isinstance(mark, Area):
        shape = f'<rect width="30" height="14" style="fill:{_colour(mark.colour)}"/>'
    else:
        assert isinstance(mark, Dots)
        shape = _sample_dot(mark)
    return tag("svg", Html(shape), opacity=mark.alpha, aria_hidden="true")


def _sample_dot(dots: Dots) -> str:
    colour = dots.colour if isinstance(dots.colour, str) else PAPER
    one = Dots(0.5, 0.5, colour, 10, marker=dots.marker, edge=dots.edge, edge_width=dots.edge_width)
    return _dots(one, Canvas(Axis("", 0, 1), Axis("", 0, 1)))
