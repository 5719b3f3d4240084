"""A record with its picture: as HTML, and as LaTeX for the exports of nbconvert that need it."""

from ..record import Part, Run, Unit
from .drawing import draw
from .steps import presentation
from .text.latex import typewritten
from .text.tables import preformatted


def html(record: object) -> str:
    """Its picture, and then its text. The long text of a run or a part is folded away."""
    if isinstance(record, presentation.Stepped):
        return presentation.presented(record).html()
    text = preformatted(repr(record))
    if isinstance(record, Unit) and not record.uses:
        return text
    if isinstance(record, (Run, Part)):
        text = f"<details><summary>The numbers</summary>{text}</details>"
    return f"{draw(record)._repr_html_()}{text}"


def latex(record: object) -> str:
    """Its picture, if it has one, and then its text."""
    if isinstance(record, presentation.Stepped):  # without the working, which the text repeats
        picture = presentation.presented(record).still()
    else:
        try:
            picture = draw(record)
        except TypeError:  # a report or a history
            return typewritten(repr(record))
    return f"{picture._repr_latex_()}\n{typewritten(repr(record))}"
