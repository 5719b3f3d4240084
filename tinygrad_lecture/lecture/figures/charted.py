"""The demos' charts, drawn by Matplotlib."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from ...arguments import count
from ...show.charts.as_figure import Plot, as_typed, label, legend, styled
from ...show.charts.as_html import ticks
from ...show.charts.chart import Area, Axis, Board, Chart, Dots, Drawn, Line, Panel, Shading, Words
from ...show.scene.picture import Picture
from ..charts import playground_panels
from ..playground import Playground
from .layout import WIDTH, legend_below, panels, place

Arguments = ParamSpec("Arguments")
SIDES = {"start": "left", "middle": "center", "end": "right"}
CAPTION = 0.35  # inches


def as_figure(chart: Callable[Arguments, Chart | Picture]) -> Callable[Arguments, Plot]:
    """A function that takes the settings of `chart` and returns its Matplotlib figure."""

    @wraps(chart)
    def figure(*settings: Arguments.args, **named: Arguments.kwargs) -> Plot:
        return figure_of(chart(*settings, **named))

    figure.__annotations__ = chart.__annotations__ | {"return": Plot}
    return figure


@styled()
def figure_of(chart: Chart | Picture) -> Plot:
    """A chart's panels side by side, or a picture as it is."""
    if isinstance(chart, Picture):
        return cast(Plot, chart.figure())
    plotted = [panel for panel in chart.panels if isinstance(panel, Panel)]
    figure, plots = panels(*(panel.share for panel in plotted), below=CAPTION * bool(chart.caption))
    for ax, panel in zip(plots, plotted, strict=True):
        _draw(ax, panel)
        if any(mark.name for mark in panel.marks):
            legend_below(ax)
    if chart.caption:
        caption = figure.text(0.5, 0.035, chart.caption, ha="center", parse_math=False)
        _shrink(caption, WIDTH - 0.3)
    return figure


def playground(data: Any = "circle", epochs: int = 0, point: int = 0, **settings: Any) -> Plot:
    """The playground after `epochs` of training. It takes the settings of `Playground`.

    A `point` above 0 rings that training example, and the connections then show its δ·z.
    """
    state = Playground(data, **settings)
    state.train(epochs)
    return playground_figure(state, point)


@styled()
def playground_figure(state: Playground, point: int = 0, **view: Any) -> Plot:
    """A playground as it stands. `view` is passed on to its output's panel."""
    point = count(point, "point", len(state.points.train[0]), least=0)
    figure, levels = Plot((WIDTH, 5.5)), playground_panels.maps(state)
    tight = {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 0.9, "borderaxespad": 0.1}
    ax = place(figure, 0.2, 0.9, 5.3, 5.3 * playground_panels.HEIGHT / playground_panels.WIDTH)
    _draw(ax, playground_panels.network(state, levels, point))
    label(ax, f"Each unit's map, and δ·z for point {point}" if point else "Each unit's map")
    legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, **tight)
    for panel, bottom, height in (
        (playground_panels.output(state, levels, point, **view), 2.35, 2.7),
        (playground_panels.losses(state), 0.65, 1),
    ):
        _draw(ax := place(figure, 6.3, bottom, 2.45, height), panel)
        legend(ax, loc="upper left", bbox_to_anchor=(1, 1), fontsize=12, **tight)
        ax.xaxis.labelpad = ax.yaxis.labelpad = 0
    return figure


def _draw(ax: Axes, panel: Panel | Board) -> None:
    for order, mark in enumerate(panel.marks):
        _mark(ax, mark, {"alpha": mark.alpha, "zorder": 2 + order / len(panel.marks)})
    if isinstance(panel, Board):
        ax.set(xlim=(0, panel.width), ylim=(0, panel.height))
        ax.set_axis_off()
        for image in ax.images:
            left, right, bottom, top = image.get_extent()
            ax.plot(
                [left, right, right, left, left], [bottom, bottom, top, top, bottom], "0.3", lw=1
            )
        return
    width, height = np.divide(ax.bbox.size, ax.figure.dpi)
    _scale(ax, "x", panel.x, width)
    _scale(ax, "y", panel.y, height)
    label(ax, "", panel.x.name, panel.y.name)
    _shrink(ax.set_title(panel.title, parse_math=False), width + 0.2)


def _scale(ax: Axes, which: str, axis: Axis, inches: float) -> None:
    marks = ticks(axis, 5.5 if inches > 2 else 2.5, across=which == "x" and inches < 5)
    ax.set(**{f"{which}scale": "log" if axis.log else "linear"})
    (ax.xaxis if which == "x" else ax.yaxis).set_ticks(list(marks), list(marks.values()))
    ax.minorticks_off()
    ax.set(**{f"{which}lim": (axis.low, axis.high)})


def _mark(ax: Axes, mark: Drawn, look: dict[str, Any]) -> None:
    look["label"] = as_typed(mark.name) if mark.name else None
    if isinstance(mark, Line):
        dashes = "--" if mark.dashed else "-"
        ax.plot(mark.x, mark.y, color=mark.colour, lw=mark.width, linestyle=dashes, **look)
    elif isinstance(mark, Dots):
        size = mark.size if len(mark.x) else 8
        ax.scatter(
            mark.x, mark.y, size**2, marker=mark.marker, facecolors=mark.colour,
            edgecolors=mark.edge, linewidths=mark.edge_width, **look,
        )  # fmt: skip
    elif isinstance(mark, Area):
        ax.fill_between(mark.x, mark.low, mark.high, color=mark.colour, lw=0, **look)
    elif isinstance(mark, Words):
        ax.text(
            mark.x, mark.y, mark.text, size=mark.size, ha=SIDES[mark.anchor], va="center_baseline",
            parse_math=False, **look,
        )  # fmt: skip
    elif isinstance(mark, Shading):
        (left, right), (bottom, top) = mark.x, mark.y
        pixels = np.asarray(mark.pixels) / 255
        on_white = 1 - mark.alpha * pixels[..., 3:] * (1 - pixels[..., :3])
        extent = (left, right, bottom, top)
        ax.imshow(on_white, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")


def _shrink(text: Text, inches: float) -> None:
    """Make the type smaller where it would not fit, since cut text can read as another number."""
    font = text.get_fontproperties()
    points = 1.03 * text_to_path.get_text_width_height_descent(text.get_text(), font, False)[0]
    if points > 72 * inches:
        text.set_fontsize(font.get_size_in_points() * 72 * inches / points)
