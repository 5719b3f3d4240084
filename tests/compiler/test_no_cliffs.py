"""Models and settings one step off the usual path compile too, and give the plain answers."""

import copy
import math
import random

import numpy as np
import pytest

import tinygrad_lecture as tg
from tests.train.models import Formula, assert_paths_agree, data, numbers
from tinygrad_lecture import MLP, Embedding, Layer, Module, Neuron, Op, Value, fit, take
from tinygrad_lecture.compiler import Predictor, source
from tinygrad_lecture.compiler.training import traced_loss
from tinygrad_lecture.train.optimizers import Optimizer

pytestmark = pytest.mark.usefixtures("backend")
TEXT = np.random.default_rng(0).integers(5, size=(11, 4))


class Attention(Module):
    """Scores the next token at each position. Its last layer may share the table's weights."""

    def __init__(self, tied=False):
        self.token, self.place = Embedding(5, 3, seed=0), Embedding(3, 3, seed=1)
        self.query, self.key = (Layer(3, 3, "linear", bias=False, seed=k) for k in (2, 3))
        self.out = Layer(3, 5, "softmax", seed=4)
        for k, unit in enumerate(self.out.neurons if tied else ()):
            unit.w = [column.w[k] for column in self.token.neurons]

    def __call__(self, text):
        seen, outputs = [], []
        for n, letter in enumerate(text):
            seen.append([a + b for a, b in zip(self.token(letter), self.place(n), strict=True)])
            q = self.query(seen[-1])
            shares = tg.softmax([tg.dot(q, self.key(h)) / 2 for h in seen])
            mixed = [sum(s * h[j] for s, h in zip(shares, seen, strict=True)) for j in range(3)]
            outputs.append(self.out(mixed))
        return outputs


def next_token(y, t):
    return tg.mean([tg.cross_entropy(*pair) for pair in zip(y, t, strict=True)])


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("batch_size", [1, 2, 3, 9])
def test_attention_over_embeddings(tied, batch_size, no_plain_steps):
    options = {"loss": next_token, "batch_size": batch_size, "optimizer": "adam", "lr": 0.01}
    assert_paths_agree(lambda: Attention(tied), TEXT[:, :3], TEXT[:, 1:], **options)


def test_nested_outputs_are_predicted_in_their_shape():
    model, X = Attention(), TEXT[:, :3].astype(float)
    expected = [[[y.data for y in position] for position in model(x)] for x in X.tolist()]
    np.testing.assert_allclose(Predictor(model).compiled(X), expected)


TAKES = {
    "parameters": lambda x, *w: take(w, x[0]) * take(w, x[1]),
    "results": lambda x, *w: take([tg.tanh(v * x[2]) for v in w], x[0]),
    "a mixture": lambda x, *w: take([w[0], 2.0, x[1], w[1] * w[0], w[0]], x[0]) * w[2],
    "rows": lambda x, *w: tg.dot(take([[v, v * v] for v in w], x[0]), x[1:3]),
    "a computed index": lambda x, *w: take(w, 4 - x[0]) + take(w, take([3, 1, 0, 0, 2], x[1])),
    "a fixed index": lambda x, *w: take(w, 2) * x[0],
}


@pytest.mark.parametrize("name", TAKES)
@pytest.mark.parametrize("batch_size", [1, 11])
def test_take(name, batch_size, no_plain_steps):
    def make():
        return Formula(TAKES[name], 0.1, -0.2, 0.3, 0.4, 0.5)

    assert_paths_agree(make, TEXT[:, :3], TEXT[:, 3], batch_size=batch_size)


@pytest.mark.parametrize("bad", [5, -1, 1.5, 1e300])
@pytest.mark.parametrize("place", ["token", "label", "take"])
def test_a_bad_index_gives_the_plain_error_at_the_same_step(bad, place):
    X, T, outcomes = TEXT[:, :3].astype(float), TEXT[:, 1:].astype(float), []
    (T if place == "label" else X)[6, 1] = bad
    for compiled in (False, True):
        model, loss = Attention(), next_token
        if place == "take":
            model, loss = Formula(TAKES["parameters"], 1, 2, 3, 4, 5), lambda y, t: y * t[0]
        options = {"batch_size": 1, "sampling": "cyclic", "loss": loss, "compiled": compiled}
        with pytest.raises(ValueError, match="whole number from 0 to 4") as caught:
            fit(model, X, T, 0.01, 11, **options)
        outcomes.append((str(caught.value), caught.value.__notes__, numbers(model)))
    assert outcomes[1] == (*outcomes[0][:2], pytest.approx(outcomes[0][2]))


@pytest.mark.parametrize("output", ["linear", "sigmoid", "softmax"])
def test_wide_outputs(output, no_plain_steps):
    X, T = data(3, 2, 520, output)
    assert_paths_agree(lambda: MLP(2, [520], output=output, seed=0), X, T, steps=2)


@pytest.mark.parametrize("batch_size", [1, 9])
def test_target_vectors_and_targets_that_are_trained(batch_size, no_plain_steps):
    def distil(y, t):
        return tg.cross_entropy(tg.softmax(y[:3]), tg.softmax(y[3:]))

    X, T = data(9, 2, 3)
    soft, size = T / T.sum(axis=1, keepdims=True), {"batch_size": batch_size}
    assert_paths_agree(lambda: MLP(2, [3], output="softmax", seed=0), X, soft, **size)
    assert_paths_agree(lambda: MLP(2, [6], seed=0), X, T, loss=distil, **size)


@pytest.mark.parametrize(
    "loss",
    [
        lambda y, t: tg.cross_entropy(y, [t, 0.5]),
        lambda y, t: tg.cross_entropy(y, [3 * t - 1, 2 - 3 * t]),
        lambda y, t: tg.binary_cross_entropy(y[0], 2 * t),
    ],
)
def test_a_target_is_still_checked(loss):
    options = {"batch_size": 1, "sampling": "cyclic", "loss": loss, "compiled": True}
    T = [0.5] * 6 + [0.9, 0.5]
    with pytest.raises(ValueError, match="target"):
        fit(MLP(1, [2], output="softmax", seed=0), range(8), T, 0.1, 8, **options)


class Recurrent(Module):
    def __init__(self):
        self.cell, self.out = Layer(4, 3, "tanh", seed=0), Neuron(3, "linear", seed=1)

    def __call__(self, xs):
        h, outputs = [0, 0, 0], []
        for x in xs:
            h = self.cell([x, *h])
            outputs.append(self.out(h))
        return outputs


class Convolution(Module):
    def __init__(self):
        self.filters, self.out = Layer(2, 3, "tanh", seed=0), Layer(30, 11, "linear", seed=1)

    def __call__(self, x):
        return self.out([z for k in range(10) for z in self.filters(x[k : k + 2])])


@pytest.mark.parametrize("make", [Recurrent, Convolution])
@pytest.mark.parametrize("batch_size", [1, 4, 13])
def test_a_layer_with_many_uses(make, batch_size, no_plain_steps):
    assert_paths_agree(make, *data(13, 11, 11), batch_size=batch_size, lr=0.01)


def test_detach(no_plain_steps):
    assert_paths_agree(lambda: Formula(lambda x, w: w * (w * x[0]).detach(), 0.5), *data())


@pytest.mark.parametrize(
    "slope",
    [
        lambda a: 1.0 if (a > 0) is True else 0.25,
        lambda a: 0.25 if positive(a) is False else 1.0,
        lambda a: [0.25, 1.0][a > 0],
        lambda a: {True: 1.0, False: 0.25}[a > 0],
        lambda a: 0.25 + 0.75 * ((a > 0) & 3),
        lambda a: 1.0 if a < 3 else math.sqrt(a),
    ],
)
def test_a_comparison_inside_an_op_is_a_real_bool(slope, no_plain_steps):
    op = Op("bent", lambda a: a * slope(a), slope)
    assert_paths_agree(lambda: Formula(lambda x, w: op(w * x[0]), 0.1), *data(), steps=9, lr=0.5)


def positive(a):
    return a > 0


class Watched(Module):
    """It keeps its hidden units for a look, and has dropout and printing switched off."""

    training = verbose = False

    def __init__(self, generator):
        self.hidden, self.out = Layer(2, 3, "tanh", seed=0), Layer(3, 1, "linear", seed=1)
        self.generator = generator

    def __call__(self, x):
        self.last, self.input = self.hidden(x), x
        h = [z * (self.generator.random() > 0.5) for z in self.last] if self.training else self.last
        if self.verbose:
            print(h)
        return self.out(h)


@pytest.mark.parametrize(
    "generator", [random, random.Random(0), np.random, np.random.default_rng(0)]
)
def test_keeping_the_last_units_and_dropout_that_is_off(generator, no_plain_steps):
    X, T = data()
    assert_paths_agree(lambda: Watched(generator), X, T)
    model = Watched(generator)
    for run in (lambda: fit(model, X, T, 0.1, 3, compiled=True), lambda: Predictor(model)(X)):
        model.last = model.input = None
        run()
        assert [*map(type, model.input)] == [float, float]
        assert [z.data for z in model.last] == [z.data for z in model.hidden(X[-1].tolist())]


def test_dropout_that_a_callback_switches_on_is_not_missed():
    model = Watched(random.Random(0))
    options = {"callback": lambda history: setattr(model, "training", history.steps > 2)}
    assert "random" in fit(model, *data(), 0.1, 6, compiled=True, **options).reason


def set_scale(model, history):
    model.scale = history.steps


def set_momentum(model, history):
    history.optimizer.momentum = history.steps % 2 / 2


CALLBACKS = {
    "attribute": set_scale,
    "momentum": set_momentum,
    "rate": lambda model, history: setattr(history.optimizer, "lr", 0.1 / history.steps),
    "weight": lambda model, _: setattr(model.layers[0].neurons[0].b, "data", 0.5),
    "frozen weight": lambda model, h: setattr(model.layers[1].neurons[0].b, "data", h.steps),
    "new Value": lambda model, h: setattr(model.layers[1].neurons[0], "b", Value(h.steps)),
    "activation": lambda model, _: setattr(model.layers[0].neurons[1], "activation", "sigmoid"),
}


class Stretched(MLP):
    scale = 1.0

    def __call__(self, x):
        return self.scale * super().__call__(x)


@pytest.mark.parametrize("name", CALLBACKS)
@pytest.mark.parametrize("kind", [MLP, Stretched])
def test_what_a_callback_changes_counts_from_the_next_step(name, kind):
    losses = []
    for compiled in (False, True):
        model = kind(2, [3, 1], "tanh", seed=0)
        options = {"parameters": model.parameters()[:-1], "compiled": compiled}
        history = fit(
            model, *data(), 0.1, 5, callback=lambda h, m=model: CALLBACKS[name](m, h), **options
        )
        assert history.compiled is compiled
        losses.append(history.loss)
    np.testing.assert_allclose(*losses, rtol=1e-9)


@pytest.mark.parametrize("make", [lambda: MLP(2, [3, 1]), lambda: Watched(random)])
def test_a_callback_that_changes_nothing_costs_no_trace_and_no_copy_of_the_data(make, monkeypatch):
    calls = []
    for name in ("Source", "table_of"):
        real = getattr(traced_loss, name)
        monkeypatch.setattr(traced_loss, name, lambda *x, f=real: calls.append(f) or f(*x))
    fit(make(), *data(), 0.1, 9, callback=[].append, compiled=True)
    assert len(calls) == 2


def test_networks_of_one_shape_are_traced_once_and_keep_their_own_weights(monkeypatch):
    X, T = data()
    assert_paths_agree(lambda: MLP(2, [3, 3, 1], seed=0), X, T)
    with monkeypatch.context() as patch:
        patch.delattr(source, "Recording")
        assert_paths_agree(lambda: MLP(2, [3, 3, 1], seed=1), X, T)

    def tied():
        net = MLP(2, [3, 3, 1], seed=1)
        net.layers[1].neurons[0].w[0] = net.layers[0].neurons[0].w[0]
        return net

    assert_paths_agree(tied, X, T)
    assert_paths_agree(lambda: MLP(2, [3, 3, 1], seed=1), X, T, subset=lambda p: p[::-1])


class Signs(Optimizer):
    def rule(self, p, g, state, coefficients):
        return p - coefficients[0] * np.sign(g) / (1 + self.steps), state


def test_an_optimiser_of_ones_own(no_plain_steps):
    results = []
    for compiled in (False, True):
        net = MLP(2, [3, 1], "tanh", seed=0)
        history = fit(
            net, *data(), steps=5, optimizer=Signs(net.parameters(), 0.1), compiled=compiled
        )
        assert history.compiled is compiled
        results.append(numbers(net))
    np.testing.assert_allclose(*results)


def test_a_clipped_step_is_as_long_as_the_limit(backend):
    net = MLP(2, [3, 1], seed=0)
    history = fit(net, *data(), 1.0, 3, clip=1e-3, record_path=True, compiled=True)
    assert history.backend == backend
    assert np.linalg.norm(np.diff(history.path, axis=0), axis=1) == pytest.approx([1e-3] * 3)


def test_a_predictor_follows_the_weights_and_the_code():
    net, (X, _) = MLP(2, [3, 1], "tanh", seed=0), data()
    predictor = Predictor(lambda x: net.layers[0](x))
    for _ in range(2):
        (W, _), (b, _) = net.weights()
        np.testing.assert_allclose(predictor(X), np.tanh(X @ W.T + b))
        net.layers[0].neurons[0].b.data += 1
    net.layers[0] = copy.deepcopy(net.layers[0])
    net.layers[0].neurons[0].activation = lambda a: max(a, 0 * a)
    assert predictor(X)[:, 0].min() >= 0
    assert "branches" in predictor.reason
