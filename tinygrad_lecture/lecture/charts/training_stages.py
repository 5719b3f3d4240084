"""The four stages of one training step, as a diagram."""

from typing import Any

from ...show.charts.chart import Chart
from ...show.charts.panels import Board, Dots, Drawn, Line, Words
from ...show.palette import INK, colour
from ...show.text.notation import notation_named

# Clockwise from the top left: each box's middle, then the arrow that leaves it and its head.
PLACES = [
    (82, 148, [162, 188], [148, 148], ">"),
    (278, 148, [278, 278], [116, 74], "v"),
    (278, 34, [198, 172], [34, 34], "<"),
    (82, 34, [82, 82], [66, 108], "^"),
]


def training_loop(notation: Any = "lecture") -> Chart:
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
    marks: list[Drawn] = [Words(90, 89, "next batch", 13, anchor="start")]
    for k, (name, formula) in enumerate(stages.items()):
        x, y, across, up, head = PLACES[k]
        box = [x - 80, x + 80, x + 80, x - 80, x - 80], [y - 32, y - 32, y + 32, y + 32, y - 32]
        marks += [Line(across, up, INK, 2), Dots(across[1:], up[1:], INK, 11, marker=head)]
        marks += [Line(*box, colour(k)), Words(x, y + 13, name), Words(x, y - 13, formula)]
    return Chart([Board("", 360, 182, marks)])
