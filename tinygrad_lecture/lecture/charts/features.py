"""Fixed bumps against learned ones."""

import copy
from functools import lru_cache

import numpy as np

from ...arguments import count, positive
from ...nn.losses import squared_error
from ...show.charts.chart import Chart
from ...show.charts.panels import Area, Axis, Dots, Drawn, Line, Panel
from ...show.palette import GREY, INK, colour
from ...show.text.numbers import counted, number
from ..basis import AdaptiveBasis, two_bumps

MAX_BUMPS, MAX_STEPS = 8, 10_000


def adaptive_basis(bumps: int = 2, steps: int = 500, lr: float = 0.1) -> Chart:
    """The same bumps on the same data: as they start, and after `steps` of gradient descent."""
    bumps, steps = count(bumps, "bumps", MAX_BUMPS), count(steps, "steps", MAX_STEPS, least=0)
    lr = positive(lr, "lr")
    learned = _after(bumps, lr, steps)
    panels = [
        _panel(_after(bumps, lr, 0), "Fixed bumps"),
        _panel(learned, f"Learned, step {steps:,}"),
    ]
    return Chart(panels, _lost(learned))


@lru_cache(maxsize=16)
def _models(bumps: int, lr: float) -> dict[int, AdaptiveBasis]:
    """The models of one run by step, so that each frame of the demo goes on from the last."""
    model = AdaptiveBasis([j / (bumps + 1) for j in range(1, bumps + 1)], 0.3 / max(bumps, 2))
    model.solve_heights(*two_bumps())
    return {0: model}


def _after(bumps: int, lr: float, steps: int) -> AdaptiveBasis:
    models = _models(bumps, lr)
    if steps not in models:
        latest = max(step for step in models if step < steps)
        model = copy.deepcopy(models[latest])
        model.learn(*two_bumps(), steps - latest, lr)
        models[steps] = model
    return models[steps]


def _lost(model: AdaptiveBasis) -> str:
    """A word on the bumps that can no longer be seen as bumps."""
    phi = model.features(two_bumps()[0])
    outside = np.array([not 0 <= c.data <= 1 for c in model.centres])
    lost = int((outside | (np.ptp(phi, axis=0) < 0.1)).sum())
    if not lost:
        return ""
    return f"Descent has pushed {counted(lost, 'bump')} off the data or flat. Try a smaller η."


def _panel(model: AdaptiveBasis, title: str) -> Panel:
    marks, loss = _drawn(model)
    return Panel(f"{title}: loss {number(loss)}", Axis("x", 0, 1), Axis("y", -0.9, 1.2), marks)


@lru_cache(maxsize=16)  # the fixed bumps are in every frame
def _drawn(model: AdaptiveBasis) -> tuple[list[Drawn], float]:
    X, T = two_bumps()
    x = np.linspace(0, 1, 161)
    terms = model.features(x) * [w.data for w in model.heights]
    marks: list[Drawn] = [
        Area(x, 0, term, colour(1 + j % 7), alpha=0.35, name="" if j else "each wⱼφⱼ")
        for j, term in enumerate(terms.T)
    ]
    centres = np.clip([c.data for c in model.centres], 0, 1)  # a lost one waits at the edge
    marks += [
        Dots(centres, [-0.83] * len(centres), GREY, 10, marker="^", name="cⱼ"),
        Dots(X, T, INK, 4.5, name="data"),
        Line(x, terms.sum(axis=1), name="fit"),
    ]
    return marks, squared_error(model.predict(X), T) / len(T)
