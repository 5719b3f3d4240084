"""`fit` with neither `lr` nor `optimizer` learns, in whatever units the data comes."""

import copy
import random

import numpy as np
import pytest
from sklearn import datasets

from tests.train.models import Formula, Recurrent, numbers
from tinygrad_lecture import (
    MLP,
    Embedding,
    Layer,
    Module,
    Neuron,
    Value,
    dot,
    exp,
    fit,
    sigmoid,
    sqrt,
    squared_error,
)

pytestmark = pytest.mark.filterwarnings("error")

X, ANGLE, ONES = np.linspace(0, 10, 50), np.linspace(0, 2 * np.pi, 50), np.ones(50)
WAVE = np.sin(ANGLE)
DATA = {
    "line": lambda: (X, 2 * X + 1),
    "wave": lambda: (ANGLE, WAVE),
    "years": lambda: (2000 + ANGLE, 300 + WAVE),
    "timestamps": lambda: (1.7e9 + 100 * ANGLE, 1e12 * WAVE),
    "tiny": lambda: (1e-19 * ANGLE, 1e-34 * WAVE),
    "constant columns": lambda: (np.c_[ANGLE, 2024 * ONES, 0 * ONES, 0.1 * ONES], WAVE),
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True, scaled=False),
    "wine": lambda: datasets.load_wine(return_X_y=True, as_frame=True),
    "cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "digits": lambda: datasets.load_digits(return_X_y=True),
}
OUTPUTS = {"wine": (3, "softmax"), "cancer": (1, "sigmoid"), "digits": (10, "softmax")}


def r_squared(y, T):
    return 1 - np.mean((y - T) ** 2) / np.var(T)


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_raw_data_is_learned(name, activation):
    X, T = DATA[name]()
    size, output = OUTPUTS.get(name, (1, "linear"))
    for seed in range(3):
        net = MLP(np.size(X) // len(X), [16, size], activation, output, seed=seed)
        fit(net, X, T)
        y = net.predict(X)
        if output == "linear":
            assert r_squared(y, T) >= (0.5 if name == "diabetes" else 0.95)
        else:
            assert np.mean((y.argmax(axis=1) if size > 1 else y > 0.5) == T) >= 0.95


@pytest.mark.parametrize("compiled", [False, True, "numpy"])
def test_it_is_adam_on_standardised_data_told_in_the_datas_units(compiled):
    source = np.random.default_rng(0)
    X = source.normal([2000, 0], [10, 1e-3], (12, 2))
    T = source.normal(5e4, 300, 12)
    standard = (X - X.mean(axis=0)) / X.std(axis=0), (T - T.mean()) / T.std()
    net, twin = (MLP(2, [3, 1], "tanh", seed=0) for _ in range(2))
    options = {"steps": 20, "batch_size": 5, "seed": 0, "compiled": compiled}
    history = fit(net, X, T, validation=(X, T), record_path=True, **options)
    expected = fit(twin, *standard, 0.01, optimizer="adam", **options)
    assert (history.compiled, history.rescaled, expected.rescaled) == (bool(compiled), True, False)
    assert history.loss == pytest.approx(T.var() * expected.loss, rel=1e-5)
    assert (net.predict(X) - T.mean()) / T.std() == pytest.approx(twin.predict(standard[0]), 1e-5)
    assert history.validation_loss[-1] == pytest.approx(net.loss(X, T).data)
    assert history.path[-1].tolist() == numbers(net)
    assert net.backprop(X[0], T[0]).z(1).tolist() == X[0].tolist()
    assert "Adam" in repr(history)
    assert "rescaled" in repr(history)


def test_a_callback_sees_the_model_in_the_datas_units():
    net, T, seen = MLP(1, [4, 1], seed=0), 300 * X, []
    history = fit(
        net, X, T, steps=30, every=10, callback=lambda _: seen.append(net.loss(X, T).data)
    )
    assert seen[:2] == pytest.approx(history.loss[[10, 20]])


def test_later_calls_go_on_from_the_first(tmp_path):
    X, T = DATA["years"]()
    net = MLP(1, [16, 1], "tanh", seed=0)
    fit(net, X, T, steps=50)
    net.save(tmp_path / "net.json")
    for model, rows in ((MLP.load(tmp_path / "net.json"), slice(None)), (net, slice(1, None, 2))):
        before = model.loss(X[rows], T[rows]).data
        history = fit(model, X[rows], T[rows])
        assert history.loss[0] == pytest.approx(before)
        assert r_squared(model.predict(X), T) > 0.99


def test_with_its_optimiser_a_run_in_pieces_is_one_run():
    whole, pieces = (MLP(1, [3, 1], seed=0) for _ in range(2))
    fit(whole, X, 90 * X, steps=12)
    fit(pieces, X, 90 * X, steps=7, optimizer=fit(pieces, X, 90 * X, steps=5).optimizer)
    assert numbers(pieces) == pytest.approx(numbers(whole))


def test_a_trained_model_and_its_deep_copy_give_the_same_run():
    net = MLP(1, [3, 1], seed=0)
    fit(net, X, 90 * X, steps=20)
    twin = copy.deepcopy(net)
    first, second = (fit(model, X, 90 * X, steps=20) for model in (net, twin))
    assert first.loss.tolist() == second.loss.tolist()
    assert first.optimizer.steps == 20


@pytest.mark.parametrize("size", [4, 8])
def test_a_call_for_each_small_batch_learns(size):
    net, source = MLP(2, [4, 1], "tanh", seed=0), np.random.default_rng(0)
    inputs = source.uniform([500, 1950], [4000, 2020], (60, 2))
    T = inputs @ [150, 3000]
    for _ in range(300):
        rows = source.choice(60, size, replace=False)
        fit(net, inputs[rows], T[rows], steps=1)
    assert r_squared(net.predict(inputs), T) > 0.9


@pytest.mark.parametrize("output", ["relu", "softplus"])
def test_an_output_that_is_kept_positive_learns_large_targets(output):
    net, T = MLP(1, [12, 1], "tanh", output, seed=0), 3e5 + 5e4 * WAVE
    fit(net, ANGLE, T)
    assert r_squared(net.predict(ANGLE), T) > 0.95


def test_two_examples_are_enough_for_a_line():
    net = MLP(1, [1], seed=0)
    fit(net, [2000, 2001], [1, 3])
    assert net.predict([2002]) == pytest.approx([5])


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_examples_are_too_few_to_measure(count):
    with pytest.warns(UserWarning, match="so few examples cannot show"):
        fit(MLP(3, [4, 1], seed=0), PRICES[:count], X[:count], steps=1)


@pytest.mark.parametrize(
    "init", [0.5, lambda: random.uniform(-1, 1), lambda nin, nout, rng: rng.gauss(0, 1)]
)
def test_weights_drawn_by_any_init_learn_raw_data(init):
    random.seed(0)
    net = MLP(1, [16, 1], "tanh", seed=0, init=init)
    fit(net, 2000 + ANGLE, 300 + WAVE)
    assert r_squared(net.predict(2000 + ANGLE), 300 + WAVE) > 0.95


def test_weights_that_were_given_are_where_it_starts():
    net = MLP.from_weights(*MLP(1, [3, 1], seed=0).weights())
    before = numbers(net)
    assert fit(net, X, 2 * X + 1, steps=1, record_path=True).path[0].tolist() == before


def test_a_relu_network_learns_raw_data_from_weights_that_were_set():
    inputs = np.random.default_rng(0).uniform([500, 1950, 0], [4000, 2020, 1e-6], (60, 3))
    net, T = MLP.from_weights(*MLP(3, [16, 1], seed=1).weights()), inputs @ [150, 3000, 2e11]
    fit(net, inputs, T)
    assert r_squared(net.predict(inputs), T) > 0.99


@pytest.mark.parametrize("layer", [0, 1, 2])
def test_weights_that_were_set_are_where_it_starts(layer):
    net = MLP(1, [3, 3, 1], seed=0)
    net.layers[layer].neurons[0].w[0].data = 0.25
    before = numbers(net)
    history = fit(net, X, 2 * X + 1, steps=1, record_path=True)
    assert history.path[0].tolist() == before
    assert not history.rescaled


def test_no_steps_change_nothing_and_untrained_parameters_never_change():
    net = MLP(1, [3, 1], seed=0)
    before = numbers(net)
    fit(net, X, 90 * X, steps=0)
    assert numbers(net) == before
    fit(net, X, 90 * X, parameters=net.layers[1].parameters())
    assert numbers(net)[:6] == before[:6]
    assert r_squared(net.predict(X), 90 * X) > 0.99


def test_l2_is_still_the_penalty_on_the_weights_as_they_are():
    Z, T = np.c_[X, ONES], 2 * X + 1
    net = MLP(1, [1], seed=0)
    fit(net, X, T, l2=0.5)
    ridge = np.linalg.solve(Z.T @ Z / 50 + 0.5 * np.eye(2), Z.T @ T / 50)
    assert numbers(net) == pytest.approx(ridge, rel=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"momentum": 0.8},
        {"batch_size": 8, "seed": 0},
        {"reduction": "sum"},
        {"loss": lambda y, t: abs(y - t)},
    ],
)
def test_other_options_leave_the_default_in_force(options):
    net = MLP(1, [16, 1], "tanh", seed=0)
    fit(net, 2000 + ANGLE, 5e4 * WAVE, **options)
    assert r_squared(net.predict(2000 + ANGLE), 5e4 * WAVE) > 0.95


@pytest.mark.parametrize("kind", ["smooth absolute", "own penalty", "offset"])
def test_large_targets_are_learned_with_a_loss_that_is_not_0_at_the_target(kind):
    net, T = MLP(1, [16, 1], "tanh", seed=0), 1e5 + 1000 * WAVE
    weights = net.layers[0].parameters()
    loss = {
        "smooth absolute": lambda y, t: sqrt((y - t) ** 2 + 1e-12),
        "own penalty": lambda y, t: (y - t) ** 2 + 1e-3 * dot(weights, weights),
        "offset": lambda y, t: (y - t) ** 2 - 1e9,
    }[kind]
    assert fit(net, ANGLE, T, loss=loss).compiled
    assert r_squared(net.predict(ANGLE), T) > 0.95


def test_outputs_that_are_not_in_the_targets_units_are_not_put_in_them():
    net, counts = MLP(1, [1], seed=0), np.exp(2 + X / 5)
    fit(net, X, counts, steps=4000, loss=lambda y, t: exp(y) - t * y)
    assert numbers(net) == pytest.approx([0.2, 2], rel=0.01)


def test_without_biases_a_column_of_ones_serves():
    for inputs, T in ((np.c_[2000 + ANGLE, ONES], WAVE), (1e5 * X[:, None], 7e9 * X)):
        net = MLP(inputs.shape[1], [16, 1], bias=False, seed=0)
        fit(net, inputs, T)
        assert r_squared(net.predict(inputs), T) > 0.95


class Skip(Module):
    """The raw input reaches the last layer too, and the first is given a feature of it."""

    def __init__(self):
        self.hidden, self.out = Layer(2, 8, "tanh", seed=0), Layer(9, 1, "linear", seed=1)

    def __call__(self, x):
        h = self.hidden([x, x * x])
        return self.out([x + h[0], *h])


class Valuer(Module):
    """A price from a district, which is a token, and a year."""

    def __init__(self):
        self.district, self.net = Embedding(5, 2, seed=0), MLP(3, [8, 1], seed=0)

    def __call__(self, x):
        return self.net([*self.district(x[0]), x[1]])


DISTRICT = np.arange(50) % 5


class Forecast(Module):
    """The last price, and two networks' corrections to it."""

    def __init__(self):
        self.deep, self.wide = MLP(3, [8, 1], seed=0), MLP(3, [1], seed=1)

    def __call__(self, x):
        return x[-1] + self.deep(x) + self.wide(x)


class Amplified(Module):
    def __init__(self):
        self.net, self.gain = MLP(1, [8, 1], "tanh", seed=0), Value(1.0)

    def __call__(self, x):
        return self.gain * self.net(x)


class Tempered(Module):
    """Undefined while every parameter is 0."""

    def __init__(self):
        self.hidden, self.out = Layer(1, 8, "tanh", seed=0), Layer(8, 1, "linear", seed=1)
        self.temperature = Value(1.0)

    def __call__(self, x):
        return self.out([h / self.temperature for h in self.hidden(x)])


class Trend(Module):
    """A line outside the layers, and a network for what it leaves."""

    def __init__(self):
        self.net, self.slope, self.level = MLP(1, [4, 1], "tanh", seed=0), Value(0.0), Value(0.0)

    def __call__(self, x):
        return self.slope * x[0] + self.level + self.net(x[1])


def bump(x, height, centre, width):
    return height * exp(-(((x - centre) / width) ** 2))


LIGHT = np.linspace(4e-7, 7e-7, 50)
PRICES = np.random.default_rng(0).normal(900, 40, (50, 3))


@pytest.mark.parametrize(
    ("make", "X", "T"),
    [
        (Skip, 2000 + ANGLE, 300 + 40 * WAVE),
        (Recurrent, PRICES, PRICES @ [1, -2, 3]),
        (Valuer, np.c_[DISTRICT, 2000 + X], 3e5 + 2e4 * (DISTRICT - 2) ** 2 + 1e4 * X),
        (lambda: Neuron(1, "linear", seed=0), 2000 + X, 1e6 * X),
        (lambda: Formula(lambda x, a, b: a * x + b, 0, 0), 2000 + X, 5000 + 50 * X),
        (lambda: Formula(lambda x, a, b, c: a * x * x + b * x + c, 1, 1, 1), X, 80 * (X - 3) ** 2),
        (Forecast, PRICES, PRICES @ [1, -2, 3]),
        (Trend, np.c_[2000 + X, WAVE], 3e4 * X + 1e4 * WAVE),
        (Amplified, X, 5e4 * X),
        (Tempered, 2000 + ANGLE, 300 + WAVE),
        (lambda: Neuron(3, "linear", bias=False, seed=0), 1e4 + PRICES, PRICES @ [1, -1, 0]),
        (lambda: Formula(lambda x, a, k: a * exp(-k * x), 1, 0.01), 10 * X, 5e3 * exp(-0.3 * X)),
        (lambda: Formula(lambda x, m, c: m * (x - c), 1, 0), X, 5e3 * (X - 3)),
        (lambda: Formula(bump, 1, 5e-7, 6e-8), LIGHT, bump(LIGHT, 2500, 5.5e-7, 3e-8)),
        (
            lambda: Formula(lambda x, w, b: sigmoid(dot([w], [x]) + b), 0, 0),
            2000 + X,
            sigmoid(X / 2 - 3),
        ),
    ],
)
def test_other_models_learn_too(make, X, T):
    model = make()
    fit(model, X, T)
    assert r_squared(model.predict(X), T) > 0.95


def test_a_network_written_by_hand_learns_large_targets_in_batches():
    def network(x, c, *rest):
        return c + sum(v * sigmoid(w * x + b) for v, w, b in np.reshape(rest, (-1, 3)))

    model, T = Formula(network, *np.random.default_rng(0).normal(size=19)), 3e5 + 5e4 * WAVE
    fit(model, ANGLE - 3, T, batch_size=10, seed=0)
    assert r_squared(model.predict(ANGLE - 3), T) > 0.95


def test_measuring_a_model_where_it_is_undefined_does_no_harm():
    model = Formula(lambda x, a: x / a, 1)
    fit(model, X, X / 2, loss=squared_error)
    assert numbers(model) == pytest.approx([2], rel=0.05)


def test_a_start_too_far_off_is_not_passed_over_in_silence():
    net = MLP.from_weights([[[1]], [[1]]], [[0], [0]], "tanh")
    with pytest.warns(UserWarning, match="start too far off"):
        fit(net, 2000 + ANGLE, WAVE)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("loss", [None, lambda y, t: abs(y - t), lambda y, t: (y - t) ** 2 - 1])
def test_nor_is_any_run_that_is_no_better_than_a_constant(unit, loss):
    dead = MLP.from_weights([[[-1]], [[1]]], [[-1], [0]])
    flat = Formula(lambda x, c, k: c + exp(-k * (x + 1)), 0, 1000)
    bounded = Formula(lambda x, w: unit * sigmoid(w * x), 1)
    for model in (dead, flat, bounded):
        with pytest.warns(UserWarning, match="no better than giving every example the same"):
            fit(model, X / 10, unit * (5 + WAVE), loss=loss)


def test_nor_are_saturated_units_when_something_was_learned():
    net = MLP.from_weights([[[1, 0], [1, 0], [0, 0.1]], [[1, 1, 1]]], [[0] * 3, [0]], "tanh")
    with pytest.warns(UserWarning, match="saturated"):
        fit(net, np.c_[2000 + ANGLE, PRICES[:, 0] / 40 - 22], WAVE + PRICES[:, 0] / 40, steps=500)


@pytest.mark.parametrize(("size", "output"), [(1, "linear"), (1, "sigmoid"), (2, "softmax")])
def test_nor_is_a_new_network_that_cannot_learn_its_data(size, output):
    with pytest.warns(UserWarning, match="no better than giving every example the same"):
        fit(MLP(1, [size], output=output, seed=0), 2000 + X, 1 * (DISTRICT == 2))
