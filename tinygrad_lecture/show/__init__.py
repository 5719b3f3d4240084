"""Text, pictures, the player and plots."""

from typing import TYPE_CHECKING

from ..lazy import loader

if TYPE_CHECKING:
    from .drawing import draw
else:
    # Text views import this package too, and they have no use for the pictures' modules.
    __getattr__ = loader(__name__, {}, {"draw": "drawing"})


__all__ = ["draw"]
