"""A record with its picture, as HTML and as LaTeX for nbconvert; and a stepper as a file."""

from os import PathLike
from pathlib import Path
from typing import Any

from ..record import Connection, Part, Run, Unit
from .drawing import draw
from .steps.presentation import Stepped, presented
from .text.latex import typewritten
from .text.tables import preformatted


def html(record: object) -> str:
    """Its picture, if it has one, and then its text. That of a run or a part is folded away."""
    if isinstance(record, Stepped):
        return presented(record).html()
    text = preformatted(repr(record))
    if isinstance(record, (Run, Part)):
        text = f"<details><summary>The numbers</summary>{text}</details>"
    return draw(record)._repr_html_() + text if _is_drawn(record) else text


def latex(record: object) -> str:
    """The same for a PDF."""
    text = typewritten(repr(record))
    if isinstance(record, Stepped):  # its picture without the working, which the text repeats
        return f"{presented(record).still()._repr_latex_()}\n{text}"
    return f"{draw(record)._repr_latex_()}\n{text}" if _is_drawn(record) else text


def _is_drawn(record: object) -> bool:
    return isinstance(record, (Run, Part, Connection)) or (
        isinstance(record, Unit) and bool(record.uses)
    )


def save(stepper: Any, path: str | PathLike[str], **options: Any) -> None:
    """A player for .html, and slides for .pdf and .gif."""
    kind = Path(path).suffix.lower()
    if kind in (".html", ".htm"):
        stepper.player(**options).save(path)
    elif kind in (".pdf", ".gif"):
        from .steps import slides

        slides.save(stepper, path, **options)
    else:
        raise ValueError(
            f"a stepper saves as .html (a player), .pdf (slides) or .gif, not {str(path)!r}; for "
            "one step's picture use draw(step).save(…)"
        )
