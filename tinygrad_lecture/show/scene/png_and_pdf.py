"""A scene as PNG or PDF, drawn by Matplotlib. One unit of the scene is one point."""

import io
import math
from functools import cache, lru_cache
from typing import Any, cast

import matplotlib
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba
from matplotlib.patches import BoxStyle
from matplotlib.path import Path as Outline
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from ..charts.as_figure import Plot, styled
from .lettering import FONTS, INDEX_SCALE, RISE, Span, width
from .marks import ANCHORS, Box, Path, Scene, Text, segments

MAX_PIXELS, MAX_SIDE = 40_000_000, 60_000
_SHIPPED_FONT = "DejaVu Sans"  # it comes with Matplotlib


def render(scene: Scene, step: int, kind: str) -> bytes:
    """The scene at `step`, as the bytes of a "png" or "pdf" file."""
    area, side = scene.width * scene.height, max(scene.width, scene.height)
    zoom = min(max(2, 1920 / side), math.sqrt(MAX_PIXELS / area), MAX_SIDE / side)
    if kind == "png" and zoom < 0.6:
        raise ValueError(
            f"at {scene.width:,.0f} × {scene.height:,.0f} this picture is too large for a readable "
            "PNG: save it as .svg or .pdf, or narrow it with around= or depth="
        )
    file = io.BytesIO()
    undated = {"CreationDate": None} if kind == "pdf" else {}
    with styled(), matplotlib.rc_context({"pdf.fonttype": 42}):
        figure(scene, step).savefig(file, format=kind, dpi=72 * zoom, metadata=undated)
    return file.getvalue()


@styled()  # the user's own Matplotlib settings, such as TeX for all text, must not reach the labels
def figure(scene: Scene, step: int) -> Plot:
    """The scene at `step`, as a Matplotlib figure."""
    plot = Plot((scene.width / 72, scene.height / 72))
    plot.add_artist(SceneArtist(scene, step))
    return plot


class SceneArtist(Artist):
    """A scene that fills its figure. An artist for each mark would take four times as long."""

    def __init__(self, scene: Scene, step: int = -1) -> None:
        super().__init__()
        self.scene, self.step = scene, step

    def get_window_extent(self, renderer: Any = None) -> Any:
        return self.figure.bbox

    @matplotlib.rc_context({"text.hinting": "none"})  # or text is drawn wider than it measures
    def draw(self, renderer: Any) -> None:
        scene, paper = self.scene, self.figure.bbox
        pixels = min(paper.width / scene.width, paper.height / scene.height)  # to a unit
        points = pixels / renderer.points_to_pixels(1)
        for mark, x, y in scene.shown(self.step):
            place = Affine2D().translate(x, y).scale(pixels, -pixels).translate(paper.x0, paper.y1)
            pen = renderer.new_gc()
            (_write if isinstance(mark, Text) else _paint)(renderer, pen, mark, place, points)
            pen.restore()


def _paint(renderer: Any, pen: Any, mark: Any, place: Affine2D, points: float) -> None:
    colour, thickness, dash = mark.stroke or ("none", 0, ())
    pen.set_foreground(colour)
    pen.set_linewidth(thickness * points)
    pen.set_dashes(0, [length * points for length in dash] or None)
    pen.set_joinstyle("miter")
    pen.set_snap(False)
    outline = _outline(mark.d) if isinstance(mark, Path) else _rounded(mark)
    renderer.draw_path(pen, outline, place, mark.fill and to_rgba(mark.fill))


def _rounded(box: Box) -> Outline:
    if box.width == box.height == 2 * box.radius:
        return Outline.circle((box.x + box.radius, box.y + box.radius), box.radius)
    corners: Any = BoxStyle.Round(pad=0, rounding_size=min(box.radius, box.height / 2))
    return cast(Outline, corners(*box[:4], 1))


def _outline(d: str) -> Outline:
    code = {"M": Outline.MOVETO, "L": Outline.LINETO, "C": Outline.CURVE4, "Z": Outline.CLOSEPOLY}
    points, codes = [], []
    for command, ends in segments(d):
        points += ends or [(0, 0)]  # Matplotlib wants a point for Z too, and ignores it
        codes += [code[command]] * (len(ends) or 1)
    return Outline(points, codes)


def _write(renderer: Any, pen: Any, text: Any, place: Affine2D, points: float) -> None:
    widths = [_width(span, text.size) for span in text.line]
    # Where only a wider font is installed, the line shrinks into the room that it was given.
    shrink = min(1, width(text.line, text.size) / (sum(widths) or 1))
    x = text.x - shrink * sum(widths) * ANCHORS[text.anchor]
    for span, size in zip(text.line, widths, strict=True):
        left, base = place.transform((x, text.y + (0.35 - RISE[span.level]) * text.size))
        base = renderer.get_canvas_width_height()[1] - base if renderer.flipy() else base
        pen.set_foreground(span.colour)
        renderer.draw_text(pen, left, base, span.text, _font(span, text.size * shrink * points), 0)
        x += size * shrink


@lru_cache(maxsize=4096)
def _width(span: Span, size: float) -> float:
    return text_to_path.get_text_width_height_descent(span.text, _font(span, size), ismath=False)[0]


@lru_cache(maxsize=4096)
def _font(span: Span, size: float) -> font_manager.FontProperties:
    return font_manager.FontProperties(
        family=list(dict.fromkeys(_family_with(letter) for letter in " " + span.text)),
        weight="bold" if span.bold else "normal",
        size=size * (INDEX_SCALE if span.level else 1),
    )


@cache
def _family_with(letter: str) -> str:
    """The first installed font that has `letter`, our own choices first."""
    installed = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    }
    for name in (*FONTS, _SHIPPED_FONT, *sorted(installed)):
        if name in installed and font_manager.get_font(installed[name]).get_char_index(ord(letter)):
            return name
    raise ValueError(
        f"no installed font has {letter!r}: install one, or save a picture as .svg and a stepper "
        "as .html"
    )
