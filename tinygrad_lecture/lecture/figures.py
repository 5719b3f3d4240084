"""The lecture's pictures. Each is a plain function from its settings to a Matplotlib figure.

Without Matplotlib it gives a picture that shows itself. The first nine have live versions, with the
same names and settings, in `lecture.demos`.
"""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import numpy as np

from ..arguments import count
from ..show.charts.chart import Chart, shown
from ..show.charts.panels import Shading, bare
from ..show.charts.plane import shades
from ..show.scene.lettering import line
from ..show.scene.marks import Box, Mark, Path, Scene, Text
from ..show.scene.picture import Picture
from ..show.style import INK, Stroke, colour
from ..show.text.notation import notation_named
from . import demos
from .charts import bounds, deep_flow, descents, forward_pass, representation

ACROSS, MAX_IMAGES, SIDE = 12, 120, 80
CORNERS = (0, 0), (210, 0), (210, 114), (0, 114)  # of the boxes, clockwise
ARROWS = (
    "M174 32h32M197 26L206 32 197 38M295 68v42M289 101L295 110 301 101"
    "M206 146h-32M183 140L174 146 183 152M85 110v-42M79 77L85 68 91 77"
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


@_figure
def training_loop(notation: Any = "lecture") -> Picture:
    """Forward pass, error signals, gradients and update, in any notation."""
    n = notation_named(notation)
    a, z, loss = n.pre_activation, n.unit_output, n.example_loss
    delta, w = n.error_signal, n.weight
    stages = {
        "1. Forward pass": f"save {a} and {z}",
        "2. Error signals": f"{delta} = ∂{loss}/∂{a}",
        "3. Gradients": f"∂{loss}/∂{w} = {delta} · {z}",
        "4. Update": f"{w} ← {w} − {n.step_size} ∂{n.objective}/∂{w}",
    }
    marks: list[Mark] = [Path(ARROWS, Stroke(INK, 2)), Text(96, 90, line("next batch"), "start")]
    for k, ((x, y), (name, formula)) in enumerate(zip(CORNERS, stages.items(), strict=True)):
        marks.append(Box(x, y, 170, 64, stroke=Stroke(colour(k), 2.5)))
        marks += [Text(x + 85, y + 19, line(name, bold=True)), Text(x + 85, y + 45, line(formula))]
    return Picture(Scene(marks, 380, 178), "The four stages of a training step.")


@_figure
def images(rows: Any, captions: Sequence[Any] | None = None, one_scale: bool = True) -> Chart:
    """Each row as a square image: in grey, or in colour if any number is negative."""
    pixels = np.atleast_2d(np.asarray(rows, float))
    n, side = count(len(pixels), "the number of images", MAX_IMAGES), math.isqrt(pixels[0].size)
    if side == 0 or side**2 != pixels[0].size:
        raise ValueError(f"a row of {pixels[0].size} numbers is not a square image")
    captions = [""] * n if captions is None else list(captions)
    if len(captions) != n:
        raise ValueError(f"there are {n} image(s) but {len(captions)} caption(s)")
    panels = []
    for image, caption in zip(pixels, captions, strict=True):
        top = np.abs(pixels if one_scale else image).max() or 1
        level = image.reshape(side, side)[::-1] / top
        grey = np.dstack([1 - level] * 3 + [np.ones_like(level)])
        rgba = shades(level) if pixels.min() < 0 else (255 * grey).astype(np.uint8)
        panels.append(bare(str(caption), SIDE, SIDE, [Shading((0, SIDE), (SIDE, 0), rgba, False)]))
    return Chart(panels, columns=ACROSS)


adaptive_basis = _figure(representation.adaptive_basis)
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
descent_paths = _figure(descents.descent_paths)

__all__ = [  # noqa: RUF022 (in the lecture's order)
    "adaptive_basis", "playground", "next_layer", "sigmoid_staircase", "weighted_relus", "depth",
    "step_size", "sgd_noise", "gradient_flow",
    "descent_lemma", "gradient_bound", "unbiasedness", "batch_variance", "noise_floor",
    "long_run_variance", "descent_paths", "training_loop", "images",
]  # fmt: skip
