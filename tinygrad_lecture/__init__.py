"""Backpropagation you can hold, print, draw and check: every gradient as δ·z."""

from typing import TYPE_CHECKING

from . import engine, nn
from .advice import add_advice
from .console import spell_out_what_stdout_lacks
from .engine import Op, Value
from .engine.derivatives import grad, hessian, hvp, jacobian, jvp
from .engine.operations import (
    atan,
    cos,
    cosh,
    erf,
    exp,
    gelu,
    leaky_relu,
    log,
    log1p,
    log2,
    log10,
    relu,
    sigmoid,
    silu,
    sin,
    sinh,
    softplus,
    sqrt,
    tan,
    tanh,
)
from .engine.stepping import steps
from .engine.vectors import dot, maximum, mean, minimum, softmax, take
from .lazy import loader
from .nn import (
    MLP,
    Dropout,
    Embedding,
    Layer,
    Module,
    Neuron,
    binary_cross_entropy,
    cross_entropy,
    label,
    squared_error,
)  # fmt: skip

if TYPE_CHECKING:
    from . import lecture
    from .check import check_backward, check_engine, gradcheck
    from .show import draw
    from .show.charts.histories import plot_losses
    from .show.charts.predictions import plot_boundary, plot_curves
    from .train import SGD, Adam, datasets, fit

__version__ = "0.3.1"

__all__ = [
    "MLP", "SGD", "Adam", "Dropout", "Embedding", "Layer", "Module", "Neuron", "Op", "Value",
    "atan", "binary_cross_entropy", "check_backward", "check_engine", "cos", "cosh",
    "cross_entropy", "datasets", "dot", "draw", "erf", "exp", "fit", "gelu", "grad", "gradcheck",
    "hessian", "hvp", "jacobian", "jvp",
    "label", "leaky_relu", "lecture", "log", "log1p", "log2", "log10", "maximum", "mean", "minimum",
    "plot_boundary", "plot_curves", "plot_losses", "relu", "sigmoid", "silu", "sin", "sinh",
    "softmax", "softplus", "sqrt", "squared_error", "steps", "take", "tan", "tanh",
]  # fmt: skip

# These load on first use, which keeps `import tinygrad_lecture` quick.
_MODULES = {name: name for name in ("check", "lecture", "show", "train")}
_MODULES["datasets"] = "train.datasets"
_HOMES = {"gradcheck": "check", "check_backward": "check", "check_engine": "check", "draw": "show"}
_HOMES |= {"SGD": "train", "Adam": "train", "fit": "train"}
_HOMES |= {"plot_boundary": "show.charts.predictions", "plot_curves": "show.charts.predictions"}
_HOMES |= {"plot_losses": "show.charts.histories"}

spell_out_what_stdout_lacks()
add_advice(Value, Module, Layer, MLP)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a type checker would accept any misspelt name
    __getattr__ = loader(__name__, _MODULES, _HOMES)
    for _package in (engine, nn):  # micrograd has these two, so its learners import from them
        _package.__getattr__ = loader(_package.__name__, {}, {})
