"""What `stepper.save` writes, by the ending of the file's name."""

from os import PathLike
from pathlib import Path
from typing import Any


def save(stepper: Any, path: str | PathLike[str], **options: Any) -> None:
    """A player for .html, and slides for .pdf and .gif."""
    kind = Path(path).suffix.lower()
    if kind in (".html", ".htm"):
        stepper.player(**options).save(path)
    elif kind in (".pdf", ".gif"):
        from . import slides

        slides.save(stepper, path, **options)
    else:
        raise ValueError(
            f"a stepper saves as .html (a player), .pdf (slides) or .gif, not {str(path)!r}; for "
            "one step's picture use draw(step).save(…)"
        )
