"""The four stages of one training step, as a diagram."""

from typing import Any

from ...show.palette import colour
from ...show.scene.lettering import line
from ...show.scene.marks import Box, Mark, Path, Scene, Text
from ...show.scene.picture import Drawing, Picture
from ...show.scene.style import INK, Stroke
from ...show.text.notation import notation_named

CORNERS = (0, 0), (210, 0), (210, 114), (0, 114)  # of the boxes, clockwise
ARROWS = (
    "M174 32h32M197 26L206 32 197 38M295 68v42M289 101L295 110 301 101"
    "M206 146h-32M183 140L174 146 183 152M85 110v-42M79 77L85 68 91 77"
)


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
    return Picture(Drawing(Scene(marks, 380, 178), "The four stages of a training step."))
