"""The four stages of one training step, as a diagram."""

from typing import Any

from matplotlib.patches import FancyBboxPatch

from ...show.charts.as_figure import Plot, styled
from ...show.palette import INK, colour
from ...show.text.notation import notation_named
from .layout import WIDTH, board


@styled()
def training_loop(notation: Any = "lecture") -> Plot:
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
    figure, ax = board(2.5)
    arrow = {"arrowstyle": "-|>", "lw": 2.5, "color": INK, "mutation_scale": 22}
    centres = [WIDTH * (k + 0.5) / len(stages) for k in range(len(stages))]
    for k, (x, (name, formula)) in enumerate(zip(centres, stages.items(), strict=True)):
        ax.add_patch(
            FancyBboxPatch((x - 1, 1.2), 2, 1, "round,pad=0.1", fc="w", ec=colour(k), lw=3)
        )
        ax.text(x, 1.95, name, ha="center", va="center", weight="bold")
        ax.text(x, 1.45, formula, ha="center", va="center", size=15)
        if k:
            ax.annotate("", (x - 1.1, 1.7), (centres[k - 1] + 1.1, 1.7), arrowprops=arrow)
    ax.plot([centres[-1], centres[-1], centres[0]], [1.07, 0.55, 0.55], color=INK)
    ax.annotate("", (centres[0], 1.1), (centres[0], 0.52), arrowprops=arrow)
    ax.text(WIDTH / 2, 0.25, "again, with the next batch", ha="center", va="center")
    return figure
