"""A chart in Matplotlib: large type, thick lines, and margins worked out from its words.

Figures are made without pyplot, so nothing keeps them alive and a notebook shows each just once.
"""

import io
import os
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import Locator

from ...files import write_atomically
from ..style import COLOURS
from ..text.numbers import number
from .panels import DASHES, Area, Axis, Dots, Drawn, Line, Panel, Shading, Words

STYLE: dict[str, Any] = {
    "font.size": 14,
    "axes.titlesize": 15,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # searching for a title's place is a third of the time a plot takes
    "axes.titlepad": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.labelsize": 13,
    "ytick.labelsize": 13,
    "legend.fontsize": 13,
    "legend.edgecolor": "none",
    "legend.columnspacing": 1.1,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "figure.dpi": 90,
}
# In inches: a figure of one panel, one of several, a plot's height, a line of text, and a letter.
NARROW, WIDE, HEIGHT, LINE, LETTER = 8, 10.8, 3.2, 0.28, 0.115
SIDES = {"start": "left", "middle": "center", "end": "right"}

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
        return self._bytes(format="png", pil_kwargs={"compress_level": 1})

    def save(self, path: str | os.PathLike[str], dpi: float = 200) -> None:
        """Write the picture in the format of the name's ending, such as .png, .svg or .pdf."""
        write_atomically(path, self._bytes(format=Path(path).suffix[1:].lower() or "png", dpi=dpi))

    @styled()
    def _bytes(self, **options: Any) -> bytes:
        self.savefig(file := io.BytesIO(), **options)
        return file.getvalue()

    def show(self, warn: bool = True) -> None:
        """Show the picture now: in a window from a script, below the cell in a notebook."""
        import matplotlib.pyplot as plt

        adopt: Any = lambda *_, **__: self  # noqa: E731
        plt.figure(FigureClass=adopt)
        plt.show(block=True)
        plt.close(self)

    def _repr_png_(self) -> bytes:
        return self.png()


@styled()
def figure_of(rows: Sequence[Sequence[Panel]], title: str, caption: str) -> Plot:
    """A new figure with a plot for each panel, and each legend below its plot."""
    width = WIDE if len(rows[0]) > 1 else NARROW
    figure = Plot((width, 1))
    # The figure's height is not known yet, so places are in inches from its top.
    ticks = [text for row in rows for p in row if not p.bare for text in p.y.ticks().values()]
    margin, boxes = 0.6 + LETTER * max([3, *map(len, ticks)]), []
    title, caption = _wrapped(title, width), _wrapped(caption, width)
    top = 0.1 + _height(title)
    for row in rows:
        whole = sum(panel.share for panel in (rows[0] if row[0].bare else row))
        cells = [width * panel.share / whole for panel in row]
        rooms = [c - (0.12 if p.bare else margin + 0.3) for p, c in zip(row, cells, strict=True)]
        titles = [_wrapped(p.title, room + 0.12) for p, room in zip(row, rooms, strict=True)]
        top += 0.12 + max(map(_height, titles))
        left, tallest = 0.0, 0.0
        for panel, cell, room, heading in zip(row, cells, rooms, titles, strict=True):
            up = min(HEIGHT * panel.tall, room / panel.shape if panel.shape else np.inf)
            across = up * panel.shape if panel.shape else room
            start = left + (cell - across + (0 if panel.bare else margin - 0.3)) / 2
            _draw(ax := figure.add_axes((0, 0, 1, 1)), replace(panel, title=heading), across)
            under = 0 if panel.bare else 0.35 + _height(panel.x.name) + 0.08 * panel.x.slanted
            under += _legend_below(ax, cell, ((left + cell / 2 - start) / across, -under / up))
            boxes.append((start, top + up, across, up))
            left, tallest = left + cell, max(tallest, up + under)
        top += tallest
    height = top + _height(caption) + 0.1
    figure.set_size_inches(width, height)
    for ax, (left, down, across, up) in zip(figure.axes, boxes, strict=True):
        ax.set_position((left / width, 1 - down / height, across / width, up / height))
    figure.text(0.5, 1 - 0.1 / height, title, size=16, ha="center", va="top", parse_math=False)
    figure.text(0.5, 0.1 / height, caption, ha="center", va="bottom", parse_math=False)
    return figure


@styled()
def added_to(ax: Axes, panel: Panel) -> Any:
    """Draw on the user's own axes, apart from what is there already. Returns their figure."""
    used = ax.has_data()
    panel = replace(panel, title=panel.title or ax.get_title("left"), marks=_apart(ax, panel.marks))
    _draw(ax, panel, ax.bbox.width / ax.figure.dpi)
    if used:
        ax.autoscale_view()
    _legend(ax, loc="best", fontsize=ax.xaxis.label.get_fontsize())
    return ax.figure


def _apart(ax: Axes, marks: Sequence[Drawn]) -> list[Drawn]:
    """`marks`, where a curve whose colour or name is taken gets a free colour or a number."""
    colours = {line.get_color() for line in ax.lines if isinstance(line.get_color(), str)}
    own = dict.fromkeys(mark.colour for mark in marks if isinstance(mark, Line) and mark.name)
    free = (colour for colour in COLOURS if colour not in colours and colour not in own)
    swapped = {colour: next(free, colour) for colour in own if colour in colours}
    names, apart = ax.get_legend_handles_labels()[1], []
    for mark in marks:
        if isinstance(mark, Line):
            copies = sum(name == mark.name or name.startswith(f"{mark.name} (") for name in names)
            name = f"{mark.name} ({copies + 1})" if copies else mark.name
            mark = replace(mark, name=name, colour=swapped.get(mark.colour, mark.colour))
        apart.append(mark)
    return apart


def _wrapped(text: str, inches: float) -> str:
    return textwrap.fill(text, max(int(inches / LETTER) - 1, 6))


def _height(text: str) -> float:
    return LINE * len(text.splitlines())


def _legend_below(ax: Axes, room: float, anchor: tuple[float, float]) -> float:
    """Add a legend in as few rows as fit the `room`. Returns its height."""
    entries = np.array([0.7 + 0.1 * len(name) for name in ax.get_legend_handles_labels()[1]])
    columns = max(len(entries), 1)
    while columns > 1 and sum(map(max, np.array_split(entries, columns))) > room:
        columns -= 1
    rows = max(-(-len(entries) // columns), 1)
    columns = -(-len(entries) // rows)  # so that the rows are about equally full
    _legend(ax, loc="upper center", bbox_to_anchor=anchor, ncols=columns, borderaxespad=0)
    return LINE * rows + 0.05 if columns else 0


def _legend(ax: Axes, **place: Any) -> None:
    if ax.get_legend_handles_labels()[1]:
        for text in ax.legend(**place).get_texts():
            text.set_parse_math(False)  # text is shown as typed, dollar signs and all


def _draw(ax: Axes, panel: Panel, inches: float) -> None:
    for mark in panel.marks:
        _mark(ax, mark)
    if not panel.bare:
        _scale(ax, "x", panel.x, room=7 * inches)
        _scale(ax, "y", panel.y, room=np.inf)
        ax.set_title(panel.title, parse_math=False)
        return
    ax.set(xlim=(0, panel.x.high), ylim=(panel.y.low, 0))
    ax.set_axis_off()
    ax.set_title(panel.title, loc="center", size=13, pad=5, parse_math=False)
    for image in ax.images:
        left, right, bottom, top = image.get_extent()
        frame = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
        ax.plot(*frame, "0.3", lw=1, clip_on=False)


@dataclass(eq=False)
class _Ticks(Locator):
    """An `Axis`'s ticks for whatever range is in view, since a user may draw more or zoom."""

    own: Axis
    room: float
    texts: dict[float, str] = field(default_factory=dict)

    def __call__(self) -> list[float]:
        assert self.axis is not None
        low, high = sorted(map(float, self.axis.get_view_interval()))
        self.texts = replace(self.own, low=low, high=high).ticks(self.room)
        return list(self.texts)


def _scale(ax: Axes, which: str, axis: Axis, room: float) -> None:
    drawn = getattr(ax, f"{which}axis")
    free = getattr(ax, f"get_autoscale{which}_on")()  # unless the user has set its limits
    if free:
        ax.set(**{f"{which}lim": (axis.low, axis.high)})
    if axis.log:
        getattr(ax, f"set_{which}scale")("log", nonpositive="mask")
        drawn.minorticks_off()
    ax.set(**{f"autoscale{which}_on": free})  # so that what is added later widens it
    drawn.set_label_text(axis.name, parse_math=False)
    if axis.labels:
        slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if axis.slanted else {}
        drawn.set_ticks(*zip(*axis.labels, strict=True), parse_math=False, **slant)
    elif axis.log or drawn.get_scale() == "linear":
        drawn.set_major_locator(ticks := _Ticks(axis, room))
        drawn.set_major_formatter(lambda x, _: ticks.texts.get(x) or number(x, 5))


def _mark(ax: Axes, mark: Drawn) -> None:
    # Matplotlib would leave a name that starts with an underscore out of the legend.
    name = f"\N{ZERO WIDTH SPACE}{mark.name}" if mark.name.startswith("_") else mark.name
    look: dict[str, Any] = {"label": name or None, "alpha": None if mark.alpha == 1 else mark.alpha}
    if isinstance(mark, Line):
        ax.plot(
            mark.x, mark.y, color=mark.colour, lw=mark.width, dashes=DASHES[mark.dashes],
            marker=mark.marker, markersize=7, **look,
        )  # fmt: skip
    elif isinstance(mark, Dots):
        ax.scatter(
            mark.x, mark.y, mark.size**2, marker=mark.marker, facecolors=mark.colour,
            edgecolors=mark.edge, linewidths=mark.edge_width, zorder=3, **look,
        )  # fmt: skip
    elif isinstance(mark, Area):
        corners = np.column_stack([mark.x, mark.y])
        ax.add_collection(PolyCollection([corners], color=mark.colour, lw=0, **look))
    elif isinstance(mark, Words):
        look |= {"size": mark.size, "color": mark.colour, "ha": SIDES[mark.anchor]}
        for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True):
            ax.text(x, y, text, va="center_baseline", parse_math=False, **look)
    elif isinstance(mark, Shading):
        pixels = mark.pixels / 255
        on_white = 1 - mark.alpha * pixels[..., 3:] * (1 - pixels[..., :3])
        ax.imshow(
            on_white, extent=(*mark.x, *mark.y), origin="lower", aspect="auto",
            interpolation="bilinear" if mark.smooth else "nearest",
        )  # fmt: skip
