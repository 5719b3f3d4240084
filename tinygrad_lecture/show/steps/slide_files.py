"""Writing slides to a file."""

from __future__ import annotations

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
from ..scene.marks import Scene
from ..scene.png_and_pdf import SceneArtist
from .presentation import Stepped, presented
from .slides import PAGE, pages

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
