"""A stepper's slides: each step's title, and under it the wide layout."""

import io
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from ...files import write_atomically
from ..charts.as_figure import styled
from ..scene.lettering import SIZE, shortened, width
from ..scene.marks import Box, Group, Mark, Scene, Text
from ..scene.png_and_pdf import SceneArtist
from ..scene.step_layouts import GAP, SLIDE, Shot
from ..scene.working import title, working
from ..style import LIT, PAPER, Stroke
from ..text.document import Document, Row
from .presentation import Presentation, Stepped, presented

PAGE = 16 / 2.54, 9 / 2.54  # inches
WIDEST = 72 * PAGE[0] * SIZE / 8  # a page's width, in a scene's units, with 8-point text
MARGIN, TITLE = 13, 38  # at the sides; and the height of the title, with the space round it
MAX_STEPS = 300
GIF_WIDTH = 1280  # pixels
PAUSE, LAST_PAUSE = 2000, 5000  # milliseconds


def save(
    stepper: Stepped,
    path: str | PathLike[str],
    *,
    start: int = 0,
    stop: int | None = None,
    quiz: bool = False,
    **options: Any,
) -> None:
    """Write `stepper[start:stop]` as a .pdf or a .gif. `options` are `draw`'s."""
    steps = presented(stepper, **options)
    scenes = list(pages(steps, steps.chosen(start, stop, MAX_STEPS, "slides hold"), bool(quiz)))
    with styled(), matplotlib.rc_context({"pdf.fonttype": 42}):
        write_atomically(path, (_gif if Path(path).suffix.lower() == ".gif" else _pdf)(scenes))


def pages(steps: Presentation, shown: range, quiz: bool) -> Iterator[Scene]:
    """A page for each step in `shown`, after its question if this is a `quiz`."""
    pictures = steps.view.pictures(shown, SLIDE)
    taken = pictures.taken(SLIDE)
    least = taken.wide()
    across = min(WIDEST, max(least.width + 2 * MARGIN, (TITLE + least.height) * 16 / 9))
    down, inner = across * 9 / 16, across - 2 * MARGIN
    above = Box(MARGIN, TITLE, inner, taken.overview.height)
    lower = TITLE + above.height + GAP
    beside = MARGIN + taken.close_up.width + 2 * GAP if pictures.close_ups else MARGIN
    for index in [index for index in shown if index >= 0] or [-1]:
        step, close_up, left = steps.working(index), _at(pictures.close_ups, index), beside
        room = across - MARGIN - beside
        if pictures.close_ups and working(_essentials(step), room).height > down - lower:
            close_up, left = Scene([], 0, 0), MARGIN
        for asking in (True, False) if quiz and index >= 0 else (False,):
            marks: list[Mark] = [
                Box(0, 0, across, down, PAPER, radius=0),
                *_framed(_at(pictures.overviews, index), index, asking, above),
                _on_one_line(step.title, inner).at(MARGIN, 8),
                close_up.at(MARGIN + (taken.close_up.width - close_up.width) / 2, lower),
                working(step, across - MARGIN - left, down - lower, asking).at(left, lower),
            ]
            yield Scene(marks, across, down).frozen(index, asking)


def _essentials(step: Document) -> Document:
    """The rows that matter more than a close-up: the first, or all if they build on each other."""
    rows = [block for block in step.blocks if isinstance(block, Row)]
    return step if any(row[0].follows for row in rows) else Document("", [*rows[:1], "…"])


def _at(shots: Sequence[Shot], index: int) -> Scene:
    return next((shot.scene for shot in shots if index in shot.when), Scene([], 0, 0))


def _on_one_line(whole: str, room: float) -> Scene:
    text = whole
    while title(text, room).height > TITLE:
        text = shortened(whole, min(len(text), 160) - 6)
    return title(text, room)


def _framed(scene: Scene, index: int, asking: bool, box: Box) -> list[Mark]:
    """The scene in the middle of `box`. Of one that is larger, the part round what is lit."""
    if scene.width <= box.width and scene.height <= box.height:
        return [scene.about(box.middle)]

    def offset(room: float, size: float, lit: float) -> float:
        return (room - size) / 2 if size <= room else -max(0, min(lit - room / 2, size - room))

    def inside(text: Text, x: float, y: float) -> bool:
        fits = 0 <= x + text.left <= box.width - width(text.line, text.size)
        return fits and SIZE / 2 <= y + text.y <= box.height - SIZE / 2

    shown = list(scene.shown(index, asking))
    boxes = ((m, x, y) for m, x, y in shown if isinstance(m, Box) and m.fill == LIT)
    lit = next(((x + m.middle[0], y + m.middle[1]) for m, x, y in boxes), (0, 0))
    left, top = offset(box.width, scene.width, lit[0]), offset(box.height, scene.height, lit[1])
    marks: list[Mark] = [
        Group([mark], offset=(box.x + left + x, box.y + top + y))
        for mark, x, y in shown
        if not isinstance(mark, Text) or inside(mark, left + x, top + y)
    ]
    # A scene cannot clip, so a wide border of paper covers what lies outside.
    border = box.grown(WIDEST / 4, None, Stroke(PAPER, WIDEST / 2))
    return [*marks, border._replace(radius=0), box._replace(stroke=Stroke(width=1), radius=0)]


def _figures(scenes: Sequence[Scene]) -> Iterator[Figure]:
    """One figure, showing each scene in turn."""
    figure, artist = Figure(PAGE, dpi=GIF_WIDTH / PAGE[0]), SceneArtist(scenes[0])
    FigureCanvasAgg(figure).figure.add_artist(artist)
    for scene in scenes:
        artist.scene = scene
        yield figure


def _pdf(scenes: Sequence[Scene]) -> bytes:
    file = io.BytesIO()
    about = {"Title": "Backpropagation, step by step", "CreationDate": None}
    with PdfPages(file, metadata=about) as pdf:
        for figure in _figures(scenes):
            pdf.savefig(figure)
    return file.getvalue()


def _gif(scenes: Sequence[Scene]) -> bytes:
    file, pauses = io.BytesIO(), [*[PAUSE] * (len(scenes) - 1), LAST_PAUSE]
    frames = map(_frame, _figures(scenes))
    next(frames).save(file, "gif", save_all=True, append_images=frames, duration=pauses, loop=0)
    return file.getvalue()


def _frame(figure: Any) -> Image.Image:
    pixels, size = figure.canvas.print_to_buffer()
    frame = Image.frombuffer("RGBA", size, pixels).convert("RGB")
    frame = frame.quantize(method=Image.Quantize.FASTOCTREE)
    # The paper was averaged with the palest greys, and would show against a white page.
    frame.putpalette([255 if level > 252 else level for level in frame.getpalette() or ()])
    return frame
