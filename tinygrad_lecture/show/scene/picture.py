"""The object that `draw` returns."""

import base64
import math
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

from ...files import write_atomically
from ..style import PAPER
from ..text.tables import visible
from . import dot, pgf, svg
from .marks import MARGIN, Box, Scene

SMALLEST_ZOOM = 0.75  # a notebook scrolls a wide picture rather than shrink its text below 12 px


class Picture:
    """A picture that shows itself in a notebook and saves as SVG, PNG, PDF or DOT."""

    def __init__(self, scene: Scene, description: str, step: int = -1) -> None:
        self._step = step
        self.description = visible(description)
        self.width = math.ceil(scene.width) + 2 * MARGIN
        self.height = math.ceil(scene.height) + 2 * MARGIN
        paper = Box(0, 0, self.width, self.height, PAPER, radius=10)
        self._scene = Scene([paper, scene.at(MARGIN, MARGIN)], self.width, self.height)

    @cached_property
    def svg(self) -> str:
        """The picture as SVG text."""
        return svg.render(self._scene, self._step, self.description)

    @cached_property
    def dot(self) -> Any:
        """Its nodes and edges as a `graphviz.Digraph`, to restyle or to lay out yourself."""
        return dot.digraph(self._scene, self._step, self.description)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .svg, .png, .pdf or .dot file. A failed save leaves an older file whole."""
        kind = Path(path).suffix.lower()
        if kind in (".png", ".pdf"):
            from . import png_and_pdf

            write_atomically(path, png_and_pdf.render(self._scene, self._step, kind[1:]))
        elif kind in (".svg", ".dot", ".gv"):
            write_atomically(path, self.svg if kind == ".svg" else self.dot.source)
        else:
            hint = "; a stepper saves as .html: steps(loss).save(…)" if kind == ".html" else ""
            raise ValueError(
                f"a picture saves as .svg, .png, .pdf or .dot, not {str(path)!r}{hint}"
            )

    def figure(self) -> Any:
        """The picture as a Matplotlib figure."""
        from . import png_and_pdf

        return png_and_pdf.figure(self._scene, self._step)

    def image(self) -> str:
        """An <img> that holds the picture: the one form that an untrusted notebook keeps."""
        return (
            f'<img src="data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}" '
            f'alt="{escape(self.description)}" style="width:100%;max-width:{self.width}px;'
            f'min-width:{self.width * SMALLEST_ZOOM:.0f}px;height:auto">'
        )

    def _repr_html_(self) -> str:
        return f'<div style="overflow:auto">{self.image()}</div>'

    def _repr_latex_(self) -> str:
        return pgf.render(self._scene, self._step, self.description)

    def __repr__(self) -> str:
        return f"<Picture. {self.description} Use .save('name.svg') to see it.>"
