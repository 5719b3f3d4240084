"""The bounds on gradient descent and SGD, each drawn over a measured run.

In every plot the theory is dashed and the measurement is not.
"""

from typing import Any

import numpy as np

from ...arguments import count, positive
from ...show.charts.as_figure import Plot, label, logarithmic, styled
from ...show.palette import BLUE, GREY, INK, RED
from ...show.text.numbers import number
from .. import descent
from .layout import legend_below, panels

THEORY: dict[str, Any] = {"color": RED, "linestyle": "--"}
MEASURED: dict[str, Any] = {"color": BLUE, "label": "measured"}


@styled()
def descent_lemma(eta_times_beta: float = 1.0, steps: int = 20) -> Plot:
    """What one step must gain, η(1 − βη/2)‖∇L‖², against what it does: for every η, every step."""
    share = positive(eta_times_beta, "eta_times_beta", 2)
    run = descent.smooth_run(share, count(steps, "steps", 1000) + 1)
    figure, (left, right) = panels(1, 1)
    shares = np.linspace(0, 2.5, 26)
    promised = shares / run.beta * (1 - shares / 2) * run.gradient_squared[0]
    left.plot(shares, [descent.smooth_run(s, 2).loss[1] for s in shares], **MEASURED)
    left.plot(shares, run.loss[0] - promised, **THEORY, label="upper bound")
    left.plot(share, run.loss[1], "o", color=INK, markersize=9, label="this η")
    left.axhline(run.loss[0], color=GREY, lw=0.8)
    label(left, "The loss after the first step", "η × β", "loss")
    right.plot(-np.diff(run.loss), "o-", **MEASURED)
    promised = run.eta * (1 - share / 2) * run.gradient_squared[:-1]
    right.plot(promised, **THEORY, label="η(1 − βη/2)‖∇L‖²")
    if share < 2 and promised.min() > 1e-12:
        logarithmic(right)
    right.locator_params("x", integer=True)
    label(right, f"Each step's gain, at η = {number(share)}/β", "step", "fall in loss")
    legend_below(left)
    legend_below(right)
    return figure


@styled()
def gradient_bound(eta_times_beta: float = 1.0, steps: int = 100) -> Plot:
    """The smallest ‖∇L‖² of the first T steps, under 2(L(θ₀) − L_inf)/(ηT) with L_inf = 0."""
    share = positive(eta_times_beta, "eta_times_beta", 1)
    run = descent.smooth_run(share, count(steps, "steps", 100_000, least=2))
    T = np.arange(1, steps + 1)
    figure, (ax,) = panels(1)
    ax.plot(T, np.minimum.accumulate(run.gradient_squared), **MEASURED)
    ax.plot(T, 2 * run.loss[0] / (run.eta * T), **THEORY, label="2(L(θ₀) − L_inf) / (ηT)")
    logarithmic(ax, "x")
    logarithmic(ax)
    title = f"The 1/T bound for logistic regression, β = {number(run.beta)}, η = {number(run.eta)}"
    label(ax, title, "steps T", "smallest ‖∇L‖²")
    legend_below(ax)
    return figure


@styled()
def unbiasedness(batch_size: int = 2, draws: int = 10_000, seed: int = 0) -> Plot:
    """Batch gradients from examples whose gradients are −2, −1, 1 and 4, and their running mean."""
    B, draws = count(batch_size, "batch_size", 1024), count(draws, "draws", 100_000, least=2)
    gradients, full = descent.batch_gradients(B, draws, seed), sum(descent.FOUR_GRADIENTS) / 4
    figure, (left, right) = panels(1, 1)
    values, times = np.unique(gradients.round(9), return_counts=True)
    left.bar(values, times / draws, width=0.7 / B, **MEASURED)
    left.axvline(full, **THEORY, label=f"full gradient, {number(full)}")
    left.set_xlim(-2.6, 4.6)
    label(left, f"One batch of {B} can be far off", "batch gradient", "share of batches")
    seen = np.arange(1, draws + 1)
    right.plot(seen, gradients.cumsum() / seen, **MEASURED)
    right.axhline(full, **THEORY, label="full gradient")
    logarithmic(right, "x")
    label(right, f"Their mean is {number(gradients.mean())}", "batches drawn", "mean so far")
    legend_below(left)
    legend_below(right)
    return figure


@styled()
def batch_variance(draws: int = 2000, seed: int = 0) -> Plot:
    """The variance of those batch gradients against v²/B. B may exceed the four examples."""
    draws = count(draws, "draws", 100_000, least=10)
    sizes, v2 = np.array([1, 2, 4, 8, 16, 32]), float(np.var(descent.FOUR_GRADIENTS))
    measured = [descent.batch_gradients(int(B), draws, seed).var(ddof=1) for B in sizes]
    figure, (ax,) = panels(1)
    ax.plot(sizes, measured, "o", markersize=11, **MEASURED)
    ax.plot(sizes, v2 / sizes, **THEORY, label=f"v²/B, with v² = {number(v2)}")
    logarithmic(ax, "x")
    logarithmic(ax)
    ax.set_xticks(sizes)
    label(ax, "Twice the batch, half the variance", "batch size B", "variance")
    legend_below(ax)
    return figure


@styled()
def noise_floor(
    eta: float = 0.2, batch_size: int = 4, steps: int = 500, runs: int = 100, seed: int = 0
) -> Plot:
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
    figure, (left, right) = panels(1, 1)
    left.plot(T, excess[1:], **MEASURED)
    bound = excess[:-1] - eta / 2 * squared[:-1] + eta * floor / 2
    left.plot(T, bound, **THEORY, label="bound from the step before")
    label(left, "The mean loss stops falling", "step", "L − L_inf")
    right.plot(T, np.minimum.accumulate(squared[:-1]), **MEASURED)
    right.plot(T, 2 * excess[0] / (eta * T) + floor, **THEORY, label="bound")
    right.axhline(floor, color=INK, linestyle=":", label="its floor")
    label(right, f"The bound's floor: βηv²/B = {number(floor)}", "steps T", "smallest mean ‖∇L‖²")
    for ax in left, right:
        logarithmic(ax, "x")
        logarithmic(ax)
        legend_below(ax)
    return figure


@styled()
def long_run_variance(batch_size: int = 4, steps: int = 4000, seed: int = 0) -> Plot:
    """The variance of θ over a long run of SGD on the targets ±1, against V = η/(B(2 − η))."""
    B, steps = count(batch_size, "batch_size", 1024), count(steps, "steps", 100_000, least=200)
    etas, curve = np.linspace(0.1, 1.9, 10), np.linspace(0.05, 1.93, 120)
    paths = [descent.constant_path(descent.SIGNS, 0.0, eta, steps, B, seed) for eta in etas]
    figure, (ax,) = panels(1)
    ax.plot(etas, [path[100:].var() for path in paths], "o", markersize=11, **MEASURED)
    ax.plot(curve, descent.long_run_variance(curve, B), **THEORY, label="V = η / (B(2 − η))")
    logarithmic(ax)
    label(ax, f"The long-run variance of θ, with B = {B}", "step size η", "variance")
    legend_below(ax)
    return figure
