"""The small problems on which the lecture's bounds are measured. `fit` makes every run."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..engine import Value
from ..nn import MLP, Module
from ..record import Array
from ..train import DivergenceError, datasets, fit

SIGNS = (1.0, -1.0)  # with these targets L = ½θ² + ½, so β = 1, v² = 1 and L_inf = ½
FOUR_GRADIENTS = (-2.0, -1.0, 1.0, 4.0)


class Constants(Module):
    """Models y = θ side by side, whatever the input."""

    def __init__(self, thetas: Sequence[float]) -> None:
        self.thetas = [Value(theta) for theta in thetas]

    def __call__(self, x: Any) -> list[Value]:
        return self.thetas


def _paths(T: Array, start: float, eta: float, steps: int, **options: Any) -> Array:
    """A row θ₀, θ₁, … for a constant model on each column of targets."""
    model, X = Constants([start] * T.shape[1]), np.zeros((len(T), 1))
    try:
        history = fit(model, X, T, eta, steps, record_path=True, progress=False, **options)
    except DivergenceError as error:  # with η above 2, that is what there is to see
        history = error.history
    assert history.path is not None
    return history.path.T


def constant_path(
    targets: Sequence[float],
    start: float,
    eta: float,
    steps: int,
    batch_size: int | None = None,
    seed: int = 0,
    sampling: str = "replacement",
) -> Array:
    """θ₀, θ₁, … as the constant model descends ½(θ − t)², on all the targets or on batches."""
    batches = {"batch_size": batch_size, "sampling": sampling, "seed": seed} if batch_size else {}
    [path] = _paths(
        np.reshape(targets, (-1, 1)), start, eta, steps, compiled=bool(batch_size), **batches
    )
    return np.asarray(path)


def sign_paths(
    runs: int, start: float, eta: float, steps: int, batch_size: int, seed: int
) -> Array:
    """A row for full gradient descent on the targets ±1, then one for each of `runs` of SGD.

    One `fit` makes them all. Its examples are every combination of signs, so each run draws its
    targets independently, and a first target of 0, their mean, gives the full gradient.
    """
    T = np.array([(0, *signs) for signs in product(SIGNS, repeat=runs)])
    batches = {"batch_size": batch_size, "sampling": "replacement", "seed": seed}
    # LLVM would take longer to start than the whole run.
    return _paths(T, start, eta, steps, compiled="numpy", **batches)


def batch_gradients(batch_size: int, draws: int, seed: int = 0) -> Array:
    """The gradients of `draws` batches, from examples whose gradients are `FOUR_GRADIENTS`."""
    # At θ = 0 an example's gradient is −t, and a step of η = 1 lands on its batch's mean target.
    return -constant_path([-g for g in FOUR_GRADIENTS], 0.0, 1.0, draws, batch_size, seed)[1:]


def long_run_variance(eta: Any, batch_size: int) -> Any:
    """V = η / (B(2 − η)), the variance that SGD settles to on the targets ±1, for 0 < η < 2."""
    return eta / (batch_size * (2 - eta))


class SmoothRun(NamedTuple):
    """A run of gradient descent on a loss whose β is known. The arrays have an entry per step."""

    beta: float
    eta: float
    loss: Array
    gradient_squared: Array


def smooth_run(eta_times_beta: float, steps: int) -> SmoothRun:
    """Gradient descent for one sigmoid unit on the moons, which is logistic regression.

    Its Hessian is the mean of y(1 − y) x xᵀ, with a 1 added to each x for the bias. Since
    y(1 − y) ≤ ¼, a quarter of the largest eigenvalue of the mean of x xᵀ is a β for all weights.
    """
    X, T = datasets.moons(40)
    padded = np.column_stack([X, np.ones(len(X))])
    beta = float(np.linalg.eigvalsh(padded.T @ padded / len(X))[-1] / 4)
    unit = MLP.from_weights([[[-1.0, 1.0]]], [[0.5]], output="sigmoid")
    history = fit(unit, X, T, eta_times_beta / beta, steps, record_norms=True, progress=False)
    assert history.gradient_norm is not None
    return SmoothRun(beta, eta_times_beta / beta, history.loss, history.gradient_norm**2)
