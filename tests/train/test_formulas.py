"""The default `fit` of a formula, from the start that a student would give it."""

import math

import numpy as np
import pytest
from scipy.optimize import curve_fit

import tinygrad_lecture
from tests.train.models import Formula, numbers
from tests.train.test_defaults import bump, r_squared
from tinygrad_lecture import exp, log, sigmoid, sin, sqrt

pytestmark = pytest.mark.filterwarnings("error")


def decay(x, height, rate, floor):
    return height * exp(-rate * x) + floor


def logistic(x, top, rate, middle):
    return top / (1 + exp(-rate * (x - middle)))


# The formula, its start, the true parameters, and the range of x.
FORMULAS = {
    "Ohm": (lambda V, R: V / R, [1], [470], (1, 12)),
    "pendulum": (lambda L, g: 2 * math.pi * sqrt(L / g), [1], [9.81], (0.1, 2)),
    "enzyme": (lambda x, a, k: a * x / (k + x), [1, 1], [2e-5, 3e-4], (1e-5, 2e-3)),
    "saturation": (lambda x, a, k: a * x / (k + x), [1, 1], [300, 20], (1, 200)),
    "puromycin": (lambda x, a, k: a * x / (k + x), [1, 1], [212, 0.064], (0.02, 1.1)),
    "Hill": (lambda x, a, k, n: a * x**n / (k**n + x**n), [1, 1, 1], [100, 5, 2.5], (0.1, 20)),
    "tide": (lambda t, a, w, c: a * sin(w * t) + c, [1, 1, 0], [40, 1.2, 100], (0, 6)),
    "cooling": (decay, [1, 1, 0], [70, 0.05, 20], (0, 60)),
    "growth": (lambda x, a, k: a * exp(k * x), [1, 0.1], [200, 0.3], (0, 20)),
    "years": (lambda x, a, b: a * x + b, [0, 0], [50, -95_000], (2000, 2010)),
    "Kepler": (lambda r, a, n: a * r**n, [1, 1], [365, 1.5], (0.4, 30)),
    "epidemic": (logistic, [1, 1, 1], [1000, 0.3, 20], (0, 40)),
    "spectral line": (bump, [1, 5e-7, 6e-8], [2500, 5.5e-7, 3e-8], (4e-7, 7e-7)),
    "mains": (lambda t, a, w, p: a * sin(w * t + p), [1, 1, 0], [325, 1.1, 0.5], (0, 6)),
    "gravity": (lambda r, G: G * 6e24 / r**2, [1], [6.67e-11], (6.4e6, 4e7)),
    "loudness": (lambda x, a, b: a * log(b * x), [1, 1], [10, 1e6], (1, 100)),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_ordinary_formulas_reach_the_least_squares_fit(name, fit):
    function, start, truth, ends = FORMULAS[name]
    x = np.linspace(*ends, 20)
    exact = function(x, *truth)
    t = exact + np.random.default_rng(0).normal(0, 0.02 * exact.std(), 20)
    model = Formula(function, *start)
    history = fit(model, x, t)
    assert r_squared(model.predict(x), t) > 0.99
    assert model.predict(x) == pytest.approx(
        function(x, *curve_fit(function, x, t, truth)[0]), abs=1e-3 * t.std()
    )
    assert history.compiled is fit.keywords["compiled"]
    assert history.steps == history.optimizer.steps == 1000
    assert (np.diff(history.loss) <= 0).all()


X = np.linspace(0, 10, 21)


def line():
    return Formula(lambda x, a, b: a * x + b, 0, 0)


def test_a_start_at_0_finds_parameters_of_any_size(fit):
    model, f = line(), np.linspace(6e14, 1.2e15, 9)
    fit(model, f, 6.6e-34 * f - 3.6e-19)
    assert numbers(model) == pytest.approx([6.6e-34, -3.6e-19], rel=1e-4, abs=0)


@pytest.mark.parametrize("options", [{"batch_size": 5}, {"momentum": 0.8}, {"clip": 1}])
@pytest.mark.parametrize("name", [name for name in FORMULAS if name != "enzyme"])
def test_adam_suits_its_steps_to_a_formula(name, options):
    function, start, truth, ends = FORMULAS[name]
    model, x = Formula(function, *start), np.linspace(*ends, 20)
    tinygrad_lecture.fit(model, x, function(x, *truth), seed=0, **options)
    assert numbers(model) == pytest.approx(truth, rel=0.02, abs=0)


@pytest.mark.parametrize("start", [(0, 0), (0.001, 0), (0.1, 0.1)])
@pytest.mark.parametrize("slope", [0.4, -0.4])
def test_logistic_regression_on_raw_years_in_batches(start, slope):
    model, years = Formula(lambda x, w, b: sigmoid(w * x + b), *start), np.linspace(1990, 2020, 20)
    tinygrad_lecture.fit(model, years, sigmoid(slope * (years - 2005)), batch_size=5, seed=0)
    assert numbers(model) == pytest.approx([slope, -2005 * slope], rel=0.03)


def test_a_cubic_in_batches():
    def cubic(x, a, b, c, d):
        return a * x**3 + b * x * x + c * x + d

    model, x = Formula(cubic, 0, 0, 0, 0), np.linspace(-5, 20, 40)
    tinygrad_lecture.fit(model, x, t := cubic(x, 0.1, -2, 5, 7), batch_size=10, steps=3000, seed=0)
    assert r_squared(model.predict(x), t) > 0.999


def test_a_parameter_that_follows_another_is_not_dragged_past_0():
    model = Formula(lambda x, a, b: sqrt(a * x + b), 1, 1)
    tinygrad_lecture.fit(model, X, np.sqrt(3 * X + 0.5), batch_size=5, seed=0)
    assert numbers(model) == pytest.approx([3, 0.5], rel=0.02)


def test_step_sizes_are_measured_at_the_same_steps_on_any_path_and_in_pieces(fit):
    whole, pieces = (Formula(lambda x, R, b: x / R + b, 1, 0) for _ in range(2))
    options = {"batch_size": 5, "seed": 0}
    tinygrad_lecture.fit(whole, X, X / 470, steps=70, compiled=False, **options)
    first = fit(pieces, X, X / 470, steps=33, **options)
    fit(pieces, X, X / 470, steps=37, optimizer=first.optimizer, **options)
    assert numbers(pieces) == pytest.approx(numbers(whole))


def test_the_line_search_lowers_the_penalties_too(fit):
    Z, T, model = np.c_[X, np.ones(21)], 2 * X + 1, line()
    fit(model, X, T, l2=0.5)
    ridge = np.linalg.solve(Z.T @ Z / 21 + 0.5 * np.eye(2), Z.T @ T / 21)
    assert numbers(model) == pytest.approx(ridge, rel=1e-6)


def test_a_loss_with_a_kink_gives_the_median_line(fit):
    model = line()
    fit(model, X, np.r_[1e4, 300 * X[1:] + 7], loss=lambda y, t: abs(y - t))
    assert numbers(model) == pytest.approx([300, 7], rel=1e-4)


def test_a_callback_may_move_a_formula_that_has_come_to_rest(fit):
    def knock(history):
        if history.steps == 50:
            model.theta[0].data = -5.0

    model = line()
    history = fit(model, X, 2 * X + 1, steps=100, callback=knock, record_path=True, snapshots=3)
    assert history.loss[49] < 1e-12 < 1 < history.loss[50]
    assert history.path[-1].tolist() == numbers(model) == pytest.approx([2, 1])


def test_calls_of_one_step_each_go_on_with_the_optimiser():
    whole, pieces, optimizer = line(), line(), None
    tinygrad_lecture.fit(whole, X, 2 * X + 1, steps=4)
    for _ in range(4):
        optimizer = tinygrad_lecture.fit(
            pieces, X, 2 * X + 1, None, 1, optimizer=optimizer
        ).optimizer
    assert numbers(pieces) == numbers(whole)


@pytest.mark.parametrize("options", [{"batch_size": 5}, {"momentum": 0.8}, {"clip": 1}])
def test_options_that_a_line_search_has_no_use_for_give_adam(options):
    model = line()
    history = tinygrad_lecture.fit(model, 2000 + X, 3000 * X + 2e4, seed=0, **options)
    assert isinstance(history.optimizer, tinygrad_lecture.Adam)
    assert r_squared(model.predict(2000 + X), 3000 * X + 2e4) > 0.99


@pytest.mark.parametrize("height, life, end", [(1000, 300, 1800), (5e6, 1000, 5000)])
def test_a_decay_that_fits_only_its_first_point_warns(height, life, end):
    t = np.linspace(0, end, 30)
    with pytest.warns(UserWarning, match="no better than giving every example the same answer"):
        tinygrad_lecture.fit(
            Formula(lambda t, a, k: a * exp(-k * t), 1, 1), t, height * np.exp(-t / life)
        )
