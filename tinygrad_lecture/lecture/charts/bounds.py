"""The bounds on gradient descent and SGD, each drawn over a measured run.

In every plot the theory is dashed and the measurement is not.
"""

from functools import partial

import numpy as np

from ...arguments import count, positive
from ...show.charts.chart import Chart
from ...show.charts.panels import STEP, Axis, Dots, Line, Panel, under
from ...show.style import GREY, INK, RED
from ...show.text.numbers import number
from .. import descent

theory = partial(Line, colour=RED, dashes=1)
measured = partial(Line, name="measured")
logarithmic = partial(Axis, log=True)


def descent_lemma(eta_times_beta: float = 1.0, steps: int = 20) -> Chart:
    """What one step must gain, η(1 − βη/2)‖∇L‖², against what it does: for every η, every step."""
    share = positive(eta_times_beta, "eta_times_beta", 2)
    run = descent.smooth_run(share, count(steps, "steps", 1000) + 1)
    shares = np.linspace(0, 2.5, 26)
    promised = shares / run.beta * (1 - shares / 2) * run.gradient_squared[0]
    first = [
        Line([0, 2.5], run.loss[[0, 0]], GREY, 0.8),
        measured(shares, [descent.smooth_run(s, 2).loss[1] for s in shares]),
        theory(shares, run.loss[0] - promised, name="upper bound"),
        Dots([share], run.loss[1:2], INK, 9, name="this η"),
    ]
    step, promised = np.arange(steps), run.eta * (1 - share / 2) * run.gradient_squared[:-1]
    gains = [
        measured(step, -np.diff(run.loss), marker="o"),
        theory(step, promised, name="η(1 − βη/2)‖∇L‖²"),
    ]
    fall = Axis("fall in loss", log=share < 2 and promised.min() > 1e-12)
    title = f"Each step's gain, at η = {number(share)}/β"
    left = Panel("The loss after the first step", Axis("η × β"), Axis("loss"), first)
    return Chart([left, Panel(title, STEP, fall, gains)])


def gradient_bound(eta_times_beta: float = 1.0, steps: int = 100) -> Chart:
    """The smallest ‖∇L‖² of the first T steps, under 2(L(θ₀) − L_inf)/(ηT) with L_inf = 0."""
    share = positive(eta_times_beta, "eta_times_beta", 1)
    run = descent.smooth_run(share, count(steps, "steps", 100_000, least=2))
    T = np.arange(1, steps + 1)
    lines = [
        measured(T, np.minimum.accumulate(run.gradient_squared)),
        theory(T, 2 * run.loss[0] / (run.eta * T), name="2(L(θ₀) − L_inf) / (ηT)"),
    ]
    title = f"Logistic regression, with β = {number(run.beta)}, η = {number(run.eta)}"
    return Chart([Panel(title, logarithmic("steps T"), logarithmic("smallest ‖∇L‖²"), lines)])


def unbiasedness(batch_size: int = 2, draws: int = 10_000, seed: int = 0) -> Chart:
    """Batch gradients from examples whose gradients are −2, −1, 1 and 4, and their running mean."""
    B, draws = count(batch_size, "batch_size", 1024), count(draws, "draws", 100_000, least=2)
    gradients, full = descent.batch_gradients(B, draws, seed), sum(descent.FOUR_GRADIENTS) / 4
    values, times = np.unique(gradients.round(9), return_counts=True)
    bars = [
        under([x - 0.35 / B, x + 0.35 / B], n / draws, name="measured" if x == values[0] else "")
        for x, n in zip(values, times, strict=True)
    ]
    mean = theory([full, full], [0, times.max() / draws], name=f"full gradient, {number(full)}")
    x, y = Axis("batch gradient", -2.6, 4.6), Axis("share of batches", 0)
    seen = np.arange(1, draws + 1)
    means = [
        measured(seen, gradients.cumsum() / seen),
        theory([1, draws], [full, full], name="full gradient"),
    ]
    title = f"Their mean is {number(gradients.mean())}"
    right = Panel(title, logarithmic("batches drawn"), Axis("mean so far"), means)
    return Chart([Panel(f"One batch of {B} can be far off", x, y, [*bars, mean]), right])


def batch_variance(draws: int = 2000, seed: int = 0) -> Chart:
    """The variance of those batch gradients against v²/B. B may exceed the four examples."""
    draws = count(draws, "draws", 100_000, least=10)
    sizes, v2 = np.array([1, 2, 4, 8, 16, 32]), float(np.var(descent.FOUR_GRADIENTS))
    variances = [descent.batch_gradients(int(B), draws, seed).var(ddof=1) for B in sizes]
    marks = [
        Dots(sizes, variances, size=11, name="measured"),
        theory(sizes, v2 / sizes, name=f"v²/B, with v² = {number(v2)}"),
    ]
    x = logarithmic("batch size B", labels=tuple((B, str(B)) for B in sizes))
    return Chart([Panel("Twice the batch, half the variance", x, logarithmic("variance"), marks)])


def noise_floor(
    eta: float = 0.2, batch_size: int = 4, steps: int = 500, runs: int = 100, seed: int = 0
) -> Chart:
    """SGD on the targets ±1, averaged over `runs`: the bound on one step, and the bound on T."""
    eta, B = positive(eta, "eta", 1), count(batch_size, "batch_size", 1024)
    steps, runs = count(steps, "steps", 100_000, least=2), count(runs, "runs", 10_000)
    count(steps * runs * B, "steps × runs × batch_size", 10**8)
    seed = count(seed, "seed", least=0)
    paths = [
        descent.constant_path(descent.SIGNS, 2.0, eta, steps, B, runs * seed + k)
        for k in range(runs)
    ]
    squared = np.mean(np.square(paths), axis=0)  # ∇L = θ, and L − L_inf = ½θ²
    excess, floor, T = squared / 2, eta / B, np.arange(1, steps + 1)
    bound = excess[:-1] - eta / 2 * squared[:-1] + eta * floor / 2
    one_step = [measured(T, excess[1:]), theory(T, bound, name="bound from the step before")]
    all_steps = [
        measured(T, np.minimum.accumulate(squared[:-1])),
        theory(T, 2 * excess[0] / (eta * T) + floor, name="bound"),
        Line([1, steps], [floor, floor], INK, dashes=3, name="its floor"),
    ]
    title = f"The bound's floor: βηv²/B = {number(floor)}"
    x, y = logarithmic("steps T"), logarithmic("smallest mean ‖∇L‖²")
    left = Panel("The mean loss stops falling", x, logarithmic("L − L_inf"), one_step)
    return Chart([left, Panel(title, x, y, all_steps)])


def long_run_variance(batch_size: int = 4, steps: int = 4000, seed: int = 0) -> Chart:
    """The variance of θ over a long run of SGD on the targets ±1, against V = η/(B(2 − η))."""
    B, steps = count(batch_size, "batch_size", 1024), count(steps, "steps", 100_000, least=200)
    etas, curve = np.linspace(0.1, 1.9, 10), np.linspace(0.05, 1.93, 120)
    paths = [descent.constant_path(descent.SIGNS, 0.0, eta, steps, B, seed) for eta in etas]
    marks = [
        Dots(etas, [path[100:].var() for path in paths], size=11, name="measured"),
        theory(curve, descent.long_run_variance(curve, B), name="V = η / (B(2 − η))"),
    ]
    title = f"The long-run variance of θ, with B = {B}"
    return Chart([Panel(title, Axis("step size η"), logarithmic("variance"), marks)])
