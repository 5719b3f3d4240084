"""The lecture's pictures. Each is a plain function from its settings to a Matplotlib figure.

Without Matplotlib it gives a picture that shows itself. The first nine have live versions, with the
same names and settings, in `lecture.demos`.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from ..show.charts.chart import Chart, shown
from ..show.scene.picture import Picture
from . import demos
from .charts import (
    bounds,
    deep_flow,
    descents,
    features,
    forward_pass,
    landscape,
    pixels,
    representation,
    training_stages,
)

_Settings = ParamSpec("_Settings")


def _figure(chart: Callable[_Settings, Chart | Picture]) -> Callable[_Settings, Any]:
    @wraps(chart)
    def figure(*settings: _Settings.args, **named: _Settings.kwargs) -> Any:
        return shown(chart(*settings, **named))

    return figure


def playground(data: Any = "circle", epochs: int = 0, point: int = 0, **settings: Any) -> Any:
    """The playground after `epochs` of training. It takes the settings of `Playground`.

    A `point` above 0 rings that training example, and the connections then show its δ·z.
    """
    return demos.playground(data, epochs, point, **settings).figure()


adaptive_basis = _figure(features.adaptive_basis)
next_layer = _figure(forward_pass.next_layer)
sigmoid_staircase = _figure(representation.sigmoid_staircase)
weighted_relus = _figure(representation.weighted_relus)
depth = _figure(representation.depth)
step_size = _figure(descents.step_size)
sgd_noise = _figure(descents.sgd_noise)
gradient_flow = _figure(deep_flow.gradient_flow)
descent_lemma = _figure(bounds.descent_lemma)
gradient_bound = _figure(bounds.gradient_bound)
unbiasedness = _figure(bounds.unbiasedness)
batch_variance = _figure(bounds.batch_variance)
noise_floor = _figure(bounds.noise_floor)
long_run_variance = _figure(bounds.long_run_variance)
descent_paths = _figure(landscape.descent_paths)
training_loop = _figure(training_stages.training_loop)
images = _figure(pixels.images)

__all__ = [  # noqa: RUF022 (in the lecture's order)
    "adaptive_basis", "playground", "next_layer", "sigmoid_staircase", "weighted_relus", "depth",
    "step_size", "sgd_noise", "gradient_flow",
    "descent_lemma", "gradient_bound", "unbiasedness", "batch_variance", "noise_floor",
    "long_run_variance", "descent_paths", "training_loop", "images",
]  # fmt: skip
