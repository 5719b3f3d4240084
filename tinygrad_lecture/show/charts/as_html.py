"""A chart as HTML and SVG that fits any width without a script.

On a panel, places are percentages and sizes are pixels, so type and dots keep their size.
"""

import base64
import re
import struct
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from html import escape
from itertools import islice
from typing import Any

import numpy as np

from ..style import BLUE, INK, PAPER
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

Places = tuple[float, ...]  # of a mark's points, one after another: across, then down


def panel_html(panel: Panel, live: bool = True) -> Html:
    """One panel with its title and legend."""
    placed = list(zip(panel.marks, _places(panel), strict=True))
    layers = [_image(mark, at, live) for mark, at in placed if isinstance(mark, Shading)]
    layers.append(tag("svg", _shapes(placed), role="group", aria_label=panel.title))
    shape = f"--shape:{panel.shape:.3f}" if panel.shape and (panel.bare or not live) else None
    body = tag("div.plot.shaped" if shape else "div.plot", layers, style=shape, **panel.live)
    if panel.bare:
        kind, size = "figure.tgl-panel.bare", f"--width:{panel.x.high:g}px"
    else:
        kind, size = "figure.tgl-panel", f"flex:{panel.share:g} 1 18em;--tall:{panel.tall:g}"
        y = tag("div.name.y", panel.y.name), _ticks(panel.y, "y")
        body = tag("div.axes", y, body, _ticks(panel.x, "x"), tag("div.name.x", panel.x.name))
    legend = [tag("span", _sample(mark), mark.name) for mark in panel.marks if mark.name]
    title = panel.title and tag("figcaption", panel.title)
    return tag(kind, title, body, tag("div.legend", legend), style=size)


@lru_cache(maxsize=32)  # most axes stand still
def _ticks(axis: Axis, which: str) -> Html:
    ticks = axis.ticks(room=24) if which == "x" else axis.ticks()
    side, start = ("left", 0) if which == "x" else ("top", 1)
    labels = [
        tag("span", text, style=f"{side}:{100 * abs(start - float(axis.share(at))):.2f}%")
        for at, text in ticks.items()
    ]
    longest = f"--longest:{max([3, *map(len, ticks.values())]) + 1}ch"
    return tag(f"div.ticks.{'x.slanted' if axis.slanted else which}", labels, style=longest)


def _places(panel: Panel) -> list[Places]:
    """Those of all marks at once: a network has hundreds, and NumPy is slow to start."""
    across = panel.x.share(np.concatenate([[], *(mark.x for mark in panel.marks)]))
    down = 1 - panel.y.share(np.concatenate([[], *(mark.y for mark in panel.marks)]))
    percents = iter((100 * np.column_stack([across, down])).clip(-FAR, FAR).ravel().tolist())
    return [tuple(islice(percents, 2 * len(mark.x))) for mark in panel.marks]


def _image(mark: Shading, places: Places, live: bool) -> Html:
    left, bottom, right, top = places
    style = f"left:{left:.2f}%;top:{top:.2f}%;width:{right - left:.2f}%;height:{bottom - top:.2f}%"
    style += f";opacity:{mark.alpha}" if mark.smooth else ";image-rendering:pixelated"
    if not live:
        source = f"data:image/png;base64,{base64.b64encode(_png(mark.pixels[::-1])).decode()}"
        return Html(f'<img class="image" alt="" style="{style}" src="{source}"/>')
    # An <img> would flicker while it is decoded, so a live page's script paints a canvas.
    height, width, _ = mark.pixels.shape
    element = tag("canvas.image", height=height, width=width, style=style, **mark.live)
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


def _path(places: Places) -> str:
    """SVG's steps from place to place. The pen is lifted over a NaN."""
    steps = "L%.2f %.2f" * (len(places) // 2) % places
    return (GAP.sub("M", steps) if "nan" in steps else steps.replace("L", "M", 1)).rstrip("M")


def _shapes(placed: Iterable[tuple[Drawn, Places]]) -> Html:
    """Lines and areas, which take no percentages and so get a stretched space, then the rest."""
    under, over = [], []
    for mark, places in placed:
        if isinstance(mark, Line):
            under.append(_grouped(mark, _line(mark, places)))
            if mark.marker:
                over.append(_dots(Dots(mark.x, mark.y, mark.colour, marker=mark.marker), places))
        elif isinstance(mark, Area):
            area = f'<path d="{_path(places)}" style="{_paint(mark.colour)}"/>'
            under.append(_grouped(mark, area))
        elif isinstance(mark, Dots):
            over.append(_grouped(mark, _dots(mark, places)))
        elif isinstance(mark, Words):
            style = f"font-size:{mark.size}px;text-anchor:{mark.anchor};{_paint(mark.colour)}"
            for text, x, y in zip(mark.texts, places[::2], places[1::2], strict=True):
                words = tag("text", text, x=f"{x:.2f}%", y=f"{y:.2f}%", style=style)
                over.append(_grouped(mark, words))
    space = '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
    return Html("".join([space, *under, "</svg>", *over]))


def _grouped(mark: Drawn, shape: str) -> str:
    if mark.alpha == 1 and not mark.tip and not mark.live:
        return shape
    tip = mark.tip and f"<title>{escape(mark.tip)}</title>"
    return tag("g", Html(tip + shape), opacity=mark.alpha != 1 and mark.alpha, **mark.live)


def _paint(fill: str, stroke: str = "none", width: float = 0) -> str:
    fill, stroke = THEMED.get(fill, fill), THEMED.get(stroke, stroke)
    return f"fill:{fill};stroke:{stroke};stroke-width:{width:.2f}"


def _line(line: Line, places: Places) -> str:
    path, style = _path(places), _paint("none", line.colour, line.width)
    if line.dashes:
        style += ";stroke-dasharray:" + " ".join(f"{line.width * k:g}" for k in DASHES[line.dashes])
    grip = f'<path class="grip" d="{path}"/>' if line.live else ""  # wide enough to click
    return f'<path class="line" d="{path}" style="{style}"/>{grip}'


def _dots(dots: Dots, places: Places) -> str:
    r = dots.size / 2
    one, scale = f'<circle cx="%.2f%%" cy="%.2f%%" r="{r:.2f}"{{}}/>', 1.0
    if dots.marker != "o":
        path = f'<path transform="scale({r:.2f})" d="{OUTLINES[dots.marker]}"{{}}/>'
        one, scale = f'<svg x="%.2f%%" y="%.2f%%">{path}</svg>', r
    if isinstance(dots.colour, str):
        fill, shapes = dots.colour, one.format("") * (len(places) // 2)
    else:
        fill, shapes = "none", "".join(one.format(f' fill="{own}"') for own in dots.colour)
    shapes = (shapes % places).replace("nan", "-999")  # a point with no place is out of sight
    return f'<g style="{_paint(fill, dots.edge, dots.edge_width / scale)}">{shapes}</g>'


def _sample(mark: Drawn) -> Html:
    """A mark as the legend shows it: through three points, of which only the middle is in view."""
    if isinstance(mark, Area):
        mark = Line((), (), mark.colour, 14, alpha=mark.alpha)
    elif isinstance(mark, Dots):
        mark = replace(mark, size=10)
    return tag("svg", _shapes([(mark, (-50, 50, 50, 50, 150, 50))]), aria_hidden="true")
