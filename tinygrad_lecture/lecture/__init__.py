"""The lecture's constructions, demos and exercises.

`demos` has the live demos and `figures` the same pictures as plain functions.
"""

from typing import TYPE_CHECKING

from ..lazy import loader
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
    from ..homework import Exercise, Homework, exercise, mark
    from . import demos, figures
    from .playground import Playground

__all__ = [
    "AdaptiveBasis", "Exercise", "Homework", "Playground", "bump", "collapse", "deep_triangle",
    "demos", "exercise", "figures", "mark", "relu_sum", "shallow_triangle", "sigmoid_staircase",
    "triangle_sum", "two_bumps", "without_activations", "worked_example",
]  # fmt: skip

# These load on first use: the command line wants the constructions without Matplotlib or widgets.
_MODULES = {name: name for name in ("demos", "figures")}
_HOMES = dict.fromkeys(["Exercise", "Homework", "exercise", "mark"], ".homework")
_HOMES["Playground"] = "playground"


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:
    __getattr__ = loader(__name__, _MODULES, _HOMES)
