"""A plot as data, which shows itself and can be saved with or without Matplotlib."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from ...assets import asset
from ...files import write_atomically
from ..text.as_html import PAGE
from ..text.markup import Html, tag
from .as_html import panel_html
from .panels import Panel


@dataclass(frozen=True, eq=False)
class Chart:
    """Panels side by side, or in rows of `columns`. A narrow screen puts them below each other."""

    panels: Sequence[Panel]
    caption: str = ""
    _: KW_ONLY
    title: str = ""
    columns: int | None = None

    @property
    def rows(self) -> list[Sequence[Panel]]:
        """The panels, a row at a time."""
        n = self.columns or len(self.panels)
        return [self.panels[start : start + n] for start in range(0, len(self.panels), n)]

    def html(self, live: bool = False) -> Html:
        """The chart as HTML that needs nothing else or, if `live`, for a page with chart.css."""
        style = None if live else tag("style", Html(asset(__package__, "chart.css")))
        rows = [tag("div.panels", [panel_html(panel, live) for panel in row]) for row in self.rows]
        title = self.title and tag("p", tag("b", self.title))
        chart = tag("div.tgl-chart", title, rows, self.caption and tag("p", self.caption))
        return tag("div" if live else "div.tgl-alone", style, chart)

    def figure(self, ax: Any = None) -> Any:
        """The chart as a new Matplotlib figure, or its one panel drawn on the axes `ax`."""
        from . import as_figure

        if ax is None:
            return as_figure.figure_of(self.rows, self.title, self.caption)
        [panel] = self.panels
        return as_figure.added_to(ax, panel)

    def save(self, path: str | os.PathLike[str], dpi: float = 200) -> None:
        """Write a file. Any kind but .html needs Matplotlib."""
        if Path(path).suffix.lower() == ".html":
            body = tag("style", ":root { color-scheme: light dark }") + self.html()
            write_atomically(path, PAGE.format(title="A plot", body=body))
        elif (figure := shown(self)) is not self:
            figure.save(path, dpi)
        else:
            raise ValueError(f"without Matplotlib a plot saves as .html, not {str(path)!r}")

    def _repr_html_(self) -> str:
        return str(self.html())

    def __repr__(self) -> str:
        return "<Chart. End a cell with it, or use .save('name.html') to see it.>"


def shown(chart: Any, ax: Any = None) -> Any:
    """A chart or a picture as a Matplotlib figure or, as in a browser, without it as it is."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        return chart
    return chart.figure(ax) if isinstance(chart, Chart) else chart.figure()
