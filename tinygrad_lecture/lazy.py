"""The one place where a lower layer reaches a higher one, and only at the moment of use."""

from importlib import import_module
from typing import Any, ClassVar


def show(module: str) -> Any:
    """A module of `show/`."""
    return import_module(f"{__package__}.show.{module}")


def compiled() -> Any:
    """The compiled path, which `predict` uses where it pays."""
    return import_module(f"{__package__}.train.compiled")


class Shown:
    """A record that shows itself. `_view` names the module of `show/` with `text` and `html`."""

    _view: ClassVar[str]

    def __repr__(self) -> str:
        return str(show(self._view).text(self))

    def _repr_html_(self) -> Any:
        return show(self._view).html(self)
