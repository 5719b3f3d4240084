"""A scene as LaTeX, drawn with the PGF commands that nbconvert's template loads.

Every picture in a notebook carries one, so it has to be quick and small. A PDF from Matplotlib is
neither.
"""

from ..text.latex import literal
from .lettering import INDEX_SCALE, RISE, Span, width
from .marks import Box, Path, Scene, Text, segments

PAGE_WIDTH, PAGE_HEIGHT = 465, 560  # points, within nbconvert's margins
LARGEST_ZOOM = 0.6  # at which a picture's text is the size of the page's

# Short names, for lengths in the scene's units with y downwards. Text is set at 10 pt, scaled,
# and narrowed if it is wider than its room.
_MACROS = r"""\def\zP#1,#2;{\pgfqpoint{#1\unitlength}{-#2\unitlength}}%
\def\zM#1;{\pgfpathmoveto{\zP#1;}}\def\zL#1;{\pgfpathlineto{\zP#1;}}\def\zZ{\pgfpathclose}%
\def\zC#1;#2;#3;{\pgfpathcurveto{\zP#1;}{\zP#2;}{\zP#3;}}%
\def\zB#1;#2;#3;{{\pgfsetcornersarced{\zP#3,-#3;}\pgfpathrectangle{\zP#1;}{\zP#2;}}}%
\def\zF#1;{\definecolor{z}{HTML}{#1}\pgfsetfillcolor{z}}\def\zU#1;{\pgfusepath{#1}}%
\def\zS#1,#2;#3{\definecolor{z}{HTML}{#1}\pgfsetstrokecolor{z}%
\pgfsetlinewidth{#2\unitlength}\pgfsetdash{#3}{0pt}}\def\zK#1;{\color[HTML]{#1}}%
\def\zT#1;#2;#3;#4;#5{\pgftext[base,#2,at={\zP#1;}]{\sbox0{\scalebox{#3}{#5}}%
\ifdim\wd0>#4\unitlength\resizebox{#4\unitlength}{\ht0}{\usebox0}\else\usebox0\fi}}%
\def\zI#1;#2{\raisebox{#1em}{\scalebox{INDEX}{#2}}}\fontsize{10}{12}\sffamily
""".replace("INDEX", str(INDEX_SCALE))


def render(scene: Scene, step: int, description: str) -> str:
    """The scene as it is at `step`. A document without PGF gets the description."""
    zoom = min(LARGEST_ZOOM, PAGE_WIDTH / scene.width, PAGE_HEIGHT / scene.height)
    marks = [
        _text(mark, x, y, zoom) if isinstance(mark, Text) else _shape(mark, x, y)
        for mark, x, y in scene.shown(step)
    ]
    size = f"{zoom * scene.width:.0f}pt", f"-{zoom * scene.height:.0f}pt"
    words = literal(description).replace("~", " ")
    return "%\n".join(
        [
            rf"\begin{{center}}\ifdefined\pgfpicture\unitlength={zoom:.5f}pt{_MACROS}"
            r"\begin{pgfpicture}\pgfpathrectangle{\pgfpointorigin}"
            rf"{{\pgfqpoint{{{size[0]}}}{{{size[1]}}}}}\zU use as bounding box;",
            *filter(None, marks),
            rf"\end{{pgfpicture}}\else {words}\fi\end{{center}}",
        ]
    )


def _shape(mark: Box | Path, left: float, top: float) -> str:
    if isinstance(mark, Box):
        radius = min(mark.radius, mark.width / 2, mark.height / 2)
        corner = _point(left + mark.x, top + mark.y)
        outline = rf"\zB{corner}{_point(mark.width, mark.height)}{int(radius)};"
    else:
        outline = "".join(
            rf"\z{command}" + "".join(_point(left + x, top + y) for x, y in points)
            for command, points in segments(mark.d)
        ).replace(r"\zM", "%\n\\zM")  # TeX limits a line's length
    paint, uses = "", []
    if mark.fill:
        paint += rf"\zF {_hex(mark.fill)};"
        uses.append("fill")
    if mark.stroke:
        dash = "".join(rf"{{{length:g}\unitlength}}" for length in mark.stroke.dash)
        paint += rf"\zS {_hex(mark.stroke.colour)},{mark.stroke.width:g};{{{dash}}}"
        uses.append("stroke")
    return rf"{paint}{outline}\zU {','.join(uses)};"


def _text(text: Text, left: float, top: float, zoom: float) -> str:
    side = {"start": "left", "middle": "", "end": "right"}[text.anchor]
    place = _point(left + text.x, top + text.y + 0.35 * text.size)
    scale, room = zoom * text.size / 10, width(text.line, text.size) + 1
    return rf"\zT{place}{side};{scale:.3f};{room:.0f};{{{''.join(map(_span, text.line))}}}"


def _span(span: Span) -> str:
    words = literal(span.text)
    words = rf"\textbf{{{words}}}" if span.bold else words
    words = rf"\zI{RISE[span.level]};{{{words}}}" if span.level else words
    return rf"\zK {_hex(span.colour)};{words}"


def _point(x: float, y: float) -> str:
    return f"{round(x, 1):g},{round(y, 1):g};"


def _hex(colour: str) -> str:
    digits = colour.removeprefix("#").upper()
    return digits if len(digits) == 6 else "".join(digit * 2 for digit in digits)
