"""Text, pictures, the player and plots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .pictures.drawing import draw
else:

    def __getattr__(name: str) -> Any:
        # Text views import this package too, and they have no use for the pictures' modules.
        if name == "draw":
            return import_module(f"{__name__}.pictures.drawing").draw
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["draw"]
