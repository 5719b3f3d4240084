"""The lecture's pictures. Each is a plain function from its settings to a Matplotlib figure.

The first eight have live versions, with the same names and settings, in `lecture.demos`.
"""

from .bounds import (
    batch_variance,
    descent_lemma,
    gradient_bound,
    long_run_variance,
    noise_floor,
    unbiasedness,
)
from .features import adaptive_basis
from .layers import next_layer
from .loop import training_loop
from .pixels import images
from .representation import depth, sigmoid_staircase, weighted_relus
from .steps import sgd_noise, step_size
from .training import playground

__all__ = [  # noqa: RUF022 (in the lecture's order)
    "adaptive_basis", "playground", "next_layer", "sigmoid_staircase", "weighted_relus", "depth",
    "step_size", "sgd_noise",
    "descent_lemma", "gradient_bound", "unbiasedness", "batch_variance", "noise_floor",
    "long_run_variance", "training_loop", "images",
]  # fmt: skip
