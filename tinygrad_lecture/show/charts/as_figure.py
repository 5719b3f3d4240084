"""The one look of every Matplotlib plot: large type, thick lines, colours everyone tells apart.

Figures are made without pyplot, so nothing keeps them alive and a notebook shows each just once.
"""

from __future__ import annotations

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from PIL import Image

from ...files import write_atomically
from ..palette import BLUE, COLOURS, ORANGE
from ..text.numbers import number

DASHES = ("-", "--", "-.", ":")
LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [ORANGE, "white", BLUE])

STYLE: dict[str, Any] = {
    "font.size": 14,
    "axes.titlesize": 15,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # searching for a title's place is a third of the time a plot takes
    "axes.titlepad": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 13,
    "ytick.labelsize": 13,
    "legend.fontsize": 13,
    "legend.framealpha": 0.9,
    "legend.edgecolor": "none",
    "lines.linewidth": 2.5,
    "figure.dpi": 90,
}

_lock = threading.RLock()  # Matplotlib's settings are global, and sliders may run in a thread


@contextmanager
def styled() -> Iterator[None]:
    """Use the style inside a `with` block or a decorated function, and nowhere else."""
    with _lock, matplotlib.style.context(["default", STYLE]):
        yield


class Plot(Figure):
    """A Matplotlib figure that shows itself in a notebook, whether or not pyplot is in use."""

    def draw(self, renderer: Any) -> None:
        # A file's fonts are embedded after this, so its text must be written for the same kind.
        own = matplotlib.rcParams.find_all(r"^(pdf|ps|svg)\.")
        with styled(), matplotlib.rc_context(own):  # ticks are made only now
            super().draw(renderer)

    def png(self) -> bytes:
        """The picture as a PNG file's bytes."""
        with styled():
            canvas: Any = FigureCanvasAgg(self)
            canvas.draw()
        file = io.BytesIO()
        Image.fromarray(np.asarray(canvas.buffer_rgba())).save(file, "png", compress_level=1)
        return file.getvalue()

    def save(self, path: str | os.PathLike[str], dpi: float = 200) -> None:
        """Write the picture in the format of the name's ending, such as .png, .svg or .pdf."""
        file = io.BytesIO()
        with styled():
            self.savefig(file, format=Path(path).suffix[1:].lower() or "png", dpi=dpi)
        write_atomically(path, file.getvalue())

    def show(self, warn: bool = True) -> None:
        """Show the picture now: in a window from a script, below the cell in a notebook."""
        import matplotlib.pyplot as plt

        adopt: Any = lambda *_, **__: self  # noqa: E731
        plt.figure(FigureClass=adopt)
        plt.show(block=True)
        plt.close(self)

    def _repr_png_(self) -> bytes:
        return self.png()


def axes(ax: Axes | None = None, size: tuple[float, float] = (8, 4.4)) -> tuple[Any, Axes]:
    """A new figure and its one plot; or, given `ax`, that plot and the figure it belongs to."""
    if ax is None:
        with styled():
            ax = Plot(size, layout="constrained").subplots()
    return ax.figure, ax


def label(ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
    """Title a plot and its axes. The text is shown as typed, dollar signs and all."""
    ax.set_title(title, parse_math=False)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def legend(ax: Axes, **options: Any) -> None:
    """Add a legend whose text is shown as typed."""
    for text in ax.legend(**options).get_texts():
        text.set_parse_math(False)


def as_typed(name: Any) -> str:
    """A name for a legend. Matplotlib would drop one that starts with an underscore."""
    return f"\N{ZERO WIDTH SPACE}{name}" if str(name).startswith("_") else str(name)


def logarithmic(ax: Axes, which: str = "y") -> None:
    """Make an axis logarithmic, with plain numbers for ticks. Call it once the data is drawn."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.yaxis if which == "y" else ax.xaxis
    low, high = sorted(ax.get_ylim() if which == "y" else ax.get_xlim())
    if high < 5 * low:
        axis.set_major_locator(MaxNLocator(4))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=6))
    axis.set_major_formatter(FuncFormatter(lambda x, _: number(x, 4)))
    axis.set_minor_locator(NullLocator())
