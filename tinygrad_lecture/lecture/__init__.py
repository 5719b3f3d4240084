"""The lecture's constructions, demos and exercises."""

from .constructions import worked_example

__all__ = ["worked_example"]
