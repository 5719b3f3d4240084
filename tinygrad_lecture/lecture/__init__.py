"""The lecture's constructions, demos and exercises.

`demos` has the live demos and `figures` the same pictures as plain functions.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .basis import AdaptiveBasis, bump, two_bumps
from .constructions import (
    collapse,
    deep_triangle,
    relu_sum,
    shallow_triangle,
    sigmoid_staircase,
    triangle_sum,
    without_activations,
    worked_example,
)

if TYPE_CHECKING:
    from . import demos, figures
    from .exercises import Exercise, exercise, mark
    from .playground import Playground

__all__ = [
    "AdaptiveBasis", "Exercise", "Playground", "bump", "collapse", "deep_triangle", "demos",
    "exercise", "figures", "mark", "relu_sum", "shallow_triangle", "sigmoid_staircase",
    "triangle_sum", "two_bumps", "without_activations", "worked_example",
]  # fmt: skip

# These load on first use: the command line wants the constructions without Matplotlib or widgets.
_SUBMODULES = ("demos", "figures")
_HOMES = dict.fromkeys(["Exercise", "exercise", "mark"], "exercises") | {"Playground": "playground"}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
