"""A scene as SVG. It uses no ids and no style sheet, so any number can share a page."""

import math
from functools import lru_cache
from html import escape

from ..style import INK, Stroke
from .lettering import FONTS, INDEX_SCALE, RISE, SIZE, Line
from .marks import ALWAYS, END, Box, Group, Mark, Path, Scene, Text

# A viewer without our fonts scales its own until a digit is as wide as the room it was given.
_AS_NARROW_AS_ARIAL = "font-size-adjust: ch-width 0.556"


def render(scene: Scene, step: int, description: str, playable: range = range(0)) -> str:
    """The scene as it is at `step`. The marks of the `playable` steps are kept, but hidden."""

    def draw(mark: Mark) -> str:
        if isinstance(mark, Text):
            return _text(mark)
        if isinstance(mark, Path):
            return f'<path d="{mark.d}"{_paint(mark.fill, mark.stroke)}/>'
        if isinstance(mark, Box):
            return _box(mark)
        # A quiz at the first of them shows the answers of the step before.
        needed = mark.when.start < playable.stop and playable.start <= mark.when.stop
        if not (needed if playable else step in mark.when):
            return ""
        inside = "".join(map(draw, mark.marks))
        attributes = _placing(mark) + (_for_player(mark, step) if playable else "")
        tip = f"<title>{escape(mark.tip, quote=False)}</title>" if mark.tip else ""
        return f"<g{attributes}>{tip}{inside}</g>" if attributes or tip else inside

    width, height = math.ceil(scene.width), math.ceil(scene.height)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{", ".join(FONTS)}, sans-serif" '
        f'style="{_AS_NARROW_AS_ARIAL}" '
        f'font-size="{SIZE}" text-anchor="middle" fill="{INK}" stroke-width="{Stroke().width}">'
        f"<desc>{escape(description, quote=False)}</desc>{''.join(map(draw, scene.marks))}</svg>"
    )


def _placing(group: Group) -> str:
    x, y = map(round, group.offset)
    role = f' class="{group.role}"' if group.role else ""
    return role + (f' transform="translate({x} {y})"' if x or y else "")


def _for_player(group: Group, step: int) -> str:
    name = f' data-name="{escape(group.name)}"' if group.name and group.role == "edge" else ""
    if group.when == ALWAYS:
        return name
    until = f" {group.when.stop}" if group.when.stop < END else ""
    hidden = "" if step in group.when else ' display="none"'
    return f'{name} data-when="{group.when.start}{until}"{hidden}'


@lru_cache(maxsize=256)
def _paint(fill: str | None, stroke: Stroke | None) -> str:
    paint = f' fill="{fill or "none"}"'
    if stroke:
        paint += f' stroke="{stroke.colour}"'
        paint += f' stroke-width="{stroke.width:g}"' if stroke.width != Stroke().width else ""
        paint += ' stroke-dasharray="{:g} {:g}"'.format(*stroke.dash) if stroke.dash else ""
    return paint


def _box(box: Box) -> str:
    return (
        f'<rect x="{box.x:.0f}" y="{box.y:.0f}" width="{box.width:.0f}" height="{box.height:.0f}" '
        f'rx="{box.radius:.0f}"{_paint(box.fill, box.stroke)}/>'
    )


def _text(text: Text) -> str:
    x, y, spans, anchor, size = text
    if not spans:
        return ""
    rest = _lettering(spans, anchor, size)
    return f'<text x="{round(x)}" y="{round(y + 0.35 * size)}"{rest}</text>'


@lru_cache(maxsize=4096)  # a picture says the same few things many times
def _lettering(spans: Line, anchor: str, size: float) -> str:
    """The rest of a <text> tag, and its content."""
    colour, bold = spans[0].colour, all(span.bold for span in spans)
    pieces, level = [], 0
    for span in spans:
        rise = round(RISE[span.level] * size)
        attributes = (
            (f' dy="{level - rise}"' if rise != level else "")
            + (f' font-size="{size * INDEX_SCALE:.3g}"' if span.level else "")
            + (f' fill="{span.colour}"' if span.colour != colour else "")
            + (' font-weight="bold"' if span.bold and not bold else "")
        )
        content, level = escape(span.text, quote=False), rise
        pieces.append(f"<tspan{attributes}>{content}</tspan>" if attributes else content)
    attributes = (
        (f' text-anchor="{anchor}"' if anchor != "middle" else "")
        + (f' font-size="{size:g}"' if size != SIZE else "")
        + (f' fill="{colour}"' if colour != INK else "")
        + (' font-weight="bold"' if bold else "")
    )
    words = "".join(span.text for span in spans)
    if "  " in words or words != words.strip():
        attributes += ' xml:space="preserve"'
    return f"{attributes}>{''.join(pieces)}"
