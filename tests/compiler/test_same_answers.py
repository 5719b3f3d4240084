"""The compiled path gives the plain path's answers and errors."""

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_lecture as tg
from tests.train.models import Formula, assert_paths_agree, bumps, data, numbers, output_as_loss
from tinygrad_lecture import MLP, Layer, Neuron, Op, Value, fit
from tinygrad_lecture.compiler import Predictor
from tinygrad_lecture.engine import OPERATIONS
from tinygrad_lecture.train import DivergenceError


def predicted(function, X):
    predictor = Predictor(function)
    Y = predictor(X)
    assert not predictor.reason
    return Y


@st.composite
def jobs(draw):
    sizes = draw(st.lists(st.integers(1, 6) | st.integers(7, 19), min_size=2, max_size=4))
    output = draw(st.sampled_from(["linear", "sigmoid", "softmax"]))
    sizes[-1] = draw(st.sampled_from([2, 3, 9] if output == "softmax" else [1, 2]))
    kinds = st.sampled_from(["relu", "tanh", "sigmoid", "softplus", "linear"])
    activations = [draw(kinds) for _ in sizes[2:]]
    bias = draw(st.booleans())
    X, T = data(draw(st.integers(1, 40)), sizes[0], sizes[-1], output)
    options = {
        "batch_size": draw(st.sampled_from([None, 1, 1, 2, 9, 33])),
        "sampling": draw(st.sampled_from(["shuffle", "replacement", "cyclic"])),
        "seed": draw(st.integers(0, 9)),
        "reduction": draw(st.sampled_from(["mean", "sum"])),
        "subset": draw(st.sampled_from([None, lambda p: p[::-2], lambda p: p[-1:]])),
        "validation": draw(st.sampled_from([None, (X[:3], T[:3])])),
        **draw(st.sampled_from([{}, {"l1": 0.01, "l2": 0.1}])),
        **draw(st.sampled_from([{}, {"clip": 0.3}])),
        **draw(st.sampled_from([{}, {"momentum": 0.9}, {"optimizer": "adam"}, {"lr": None}])),
    }
    return lambda: MLP(sizes[0], sizes[1:], activations, output, bias, seed=1), X, T, options


def test_any_network_and_settings(processor, no_plain_steps):
    @settings(max_examples=60)
    @given(jobs())
    def check(job):
        make, X, T, options = job
        assert_paths_agree(make, X, T, steps=3, **{"lr": 0.003} | options)

    check()


@st.composite
def graphs(draw):
    """A function that wires smooth operations and small layers together at random."""
    picks = st.lists(st.integers(0, 99), min_size=3, max_size=3)
    kinds = st.sampled_from(["+", "*", "tanh", "layer", "softmax", "dot", "constant"])
    recipe = draw(st.lists(st.tuples(kinds, picks, st.integers(1, 4)), min_size=1, max_size=8))

    def wiring(x, first, middle, last):
        pool = [*x, *first.neurons[0].w, *first(x)]
        for kind, places, repeats in recipe:
            for shift in range(repeats):
                a, b, c = (pool[(place + shift) % len(pool)] for place in places)
                match kind:
                    case "+":
                        pool.append(a + b)
                    case "*":
                        pool.append(a * tg.sin(b))
                    case "tanh":
                        pool.append(tg.tanh(a))
                    case "dot":
                        pool.append(tg.tanh(tg.dot([a, b], [c, a])))
                    case "constant":
                        pool.append(0.5)
                    case "softmax":
                        pool += tg.softmax([a, b, c])
                    case "layer":
                        pool += middle([a, b, c] if shift else pool[-3:])
        return last(pool[-3:]) + tg.mean(pool[::2])

    return wiring


def test_any_graph(processor, no_plain_steps):
    @given(graphs(), st.sampled_from([1, 5]))
    def check(wiring, batch_size):
        assert_paths_agree(lambda: Wired(wiring), *data(), lr=1e-3, steps=2, batch_size=batch_size)

    check()


@pytest.mark.parametrize("batch_size", [1, 7, 300])
def test_wide_layers_and_several_blocks(processor, no_plain_steps, batch_size):
    X, T = data(310, 3)
    assert_paths_agree(
        lambda: MLP(3, [133, 2, 1], "tanh", seed=0), X, T, steps=2, batch_size=batch_size
    )


@pytest.mark.parametrize("sizes", [(1, 21, 1), (2, 9, 3), (8, 1, 2), (3, 7, 1, 1)])
@pytest.mark.parametrize("batch_size", [1, 5, 50, 150])
def test_thin_layers(processor, no_plain_steps, sizes, batch_size):
    X, T = data(150, sizes[0], sizes[-1])
    assert_paths_agree(
        lambda: MLP(sizes[0], sizes[1:], "tanh", seed=0), X, T, steps=2, batch_size=batch_size
    )


@pytest.mark.parametrize("sizes", [(1, 43, 1), (2, 33, 1), (2, 27, 27, 1), (4, 45, 2)])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("batch_size", [45, 70])
def test_passes_that_are_fused(processor, no_plain_steps, sizes, activation, batch_size):
    X, T = data(150, sizes[0], sizes[-1])
    assert_paths_agree(
        lambda: MLP(sizes[0], sizes[1:], activation, seed=0), X, T, steps=2, batch_size=batch_size
    )


def test_padding_stays_out_of_the_sums(processor, no_plain_steps):
    """The spare lanes of a layer hold a = 0, where this slope is infinite."""
    root = Op("root", lambda x: tg.sqrt(abs(x)), lambda x: 0.1 if x != 0 else math.inf)
    assert_paths_agree(lambda: MLP(2, [5, 3, 1], root, seed=0), *data(), batch_size=1)


def test_a_norm_whose_square_overflows(backend):
    model = Formula(lambda x, w: 1e200 * w, 1)
    history = fit(model, [0], [0], 0, 2, loss=output_as_loss, record_norms=True, compiled=True)
    assert history.gradient_norm.tolist() == [1e200, 1e200]


def test_a_partial_that_forgets_to_return_is_an_error(backend):
    forgetful = Op("forgetful", abs, lambda x: 1.0 if x > 0 else None)
    with pytest.raises(TypeError, match="gave None"):
        fit(Neuron(1, forgetful, seed=0), [1, -1, 1], [0, 0, 0], compiled=True)


@pytest.mark.parametrize("op", [op for op in OPERATIONS.values() if op.partials], ids=str)
def test_every_scalar_operation(backend, op, no_plain_steps):
    X, T = data(9, len(op.partials))
    try:
        op(*(2 * X.T))
    except ValueError:  # it needs positive inputs
        X = abs(X) + 0.1

    def function(x, *w):
        return op(*(wk * xk for wk, xk in zip(w, x, strict=True)))

    assert_paths_agree(lambda: Formula(function, *[1.1] * X.shape[1]), X, T, lr=1e-4)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("exp", -700, 670),
        ("expm1", -50, 670),
        ("tanh", -30, 30),
        ("log", 0, 1e290),
        ("log1p", -0.99, 1e9),
    ],
)
def test_elementary_functions_are_right_to_the_last_bits(processor, name, low, high):
    sizes = np.concatenate(
        [
            np.geomspace(1e-290, 1e290, 300),
            np.geomspace(1e-3, 1e3, 300),
            1 + np.linspace(-1e-3, 1e-3, 20),
        ]
    )
    x = np.concatenate([sizes, -sizes])
    x = x[(low < x) & (x < high)]
    unit = Neuron(1, Op(name, getattr(math, name), abs), bias=False)
    unit.w[0].data = 1
    with mpmath.workdps(40):
        expected = [float(getattr(mpmath, name)(number)) for number in x]
    np.testing.assert_allclose(predicted(unit, x[:, None]), expected, rtol=7e-16)


@pytest.mark.parametrize("x", [-800, -745, -720, -709, 669.9, 670, 670.1, 672, 700, 709.7])
def test_exp_is_right_at_the_ends_of_its_range(processor, x):
    y = Predictor(lambda row: tg.exp(row[0]))(np.array([[x]], float))
    np.testing.assert_allclose(y, [math.exp(x)], rtol=7e-16, atol=5e-324)


class Wired(tg.Module):
    """Layers that `wiring(x, *layers)` connects."""

    def __init__(self, wiring):
        self.wiring = wiring
        self.parts = [
            Layer(*shape, "tanh", seed=k) for k, shape in enumerate([(2, 3), (3, 3), (3, 1)])
        ]

    def parameters(self):
        return [p for part in self.parts for p in part.parameters()]

    def __call__(self, x):
        return self.wiring(x, *self.parts)


def residual(x, first, middle, last):
    h = first(x)
    return last([a + b for a, b in zip(h, middle(h), strict=True)])


def one_unit_used_again(x, first, middle, last):
    h = first(x)
    return last(middle(h)) + h[1] * h[1]


@dataclass(frozen=True)
class Settings:
    scale: float
    shift: Any


class Shift(NamedTuple):
    by: np.ndarray


class Scaled(MLP):
    settings = Settings(0.5, Shift(np.array([1.0, 2.0])))

    def __call__(self, x):
        h = []
        for number, shift in zip(x, self.settings.shift.by, strict=True):
            h.append(number * self.settings.scale + shift)
        y = super().__call__(h)
        y.label = "y"
        return y[0] if isinstance(y, list) else y


def tied():
    net = MLP(2, [2, 2, 1], "tanh", seed=0)
    net.layers[1].neurons[0].w[0] = net.layers[0].neurons[1].w[1]
    return net


leaky = Op("leaky", lambda x: x if x > 0 else 0.1 * x, lambda x: 0.1 + 0.9 * int(x > 0))
elu = Op("elu", lambda x: x if x > 0 else math.expm1(x), lambda x: min(1, np.exp(x)))
gelu = Op(
    "gelu",
    lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    lambda x: (1 + math.erf(x / 2**0.5)) / 2 + x * math.exp(-x * x / 2) / math.sqrt(2 * math.pi),
)
clamp = Op("clamp", lambda x: max(-0.5, min(x, 0.5)), lambda x: 1.0 if -0.5 < x < 0.5 else 0.0)
step = Op("step", lambda x: float(x > 0), lambda x: np.where(abs(x) < 1, 1.0, 0.0))

MODELS = {
    "residual": lambda: Wired(residual),
    "one unit used again": lambda: Wired(one_unit_used_again),
    "layer called twice": lambda: Wired(lambda x, f, m, l: l(m(m(f(x))))),
    "reordered": lambda: Wired(lambda x, f, m, l: l([*m(f(x[::-1]))[:0:-1], 1.0])),
    "one output of a layer": lambda: Wired(lambda x, f, m, l: m(f(x))[1]),
    "weight used twice": lambda: Wired(lambda x, f, m, l: l(f(x)) * l.neurons[0].w[0]),
    "single neurons": lambda: Wired(lambda x, f, m, l: l([n(x) for n in f.neurons])),
    "inputs wrapped in Values": lambda: Wired(lambda x, f, m, l: l(f(list(map(Value, x))))),
    "tied weights": tied,
    "object arrays": lambda: Formula(lambda x, *w: np.tanh(np.array(w) @ np.array(x)), 1, 2),
    "vector operations": lambda: Formula(
        lambda x, *w: tg.mean([tg.dot(w, x), *tg.softmax(w)[:1]]), 1, 2
    ),
    "powers": lambda: Formula(
        lambda x, w: w**3 + w**-1 + w**-2.5 + w**0.3 + w**0.5 + w**0 + 2 ** (w * x[0]), 0.7
    ),
    "unused results": lambda: Wired(lambda x, f, m, l: [tg.exp(m(f(x))[0]), l(f(x))][1]),
    "subclass with settings": lambda: Scaled(2, [3, 1], seed=0),
    "one after another": lambda: MLP(2, [5, 3, 1], lambda a: 2 * (3 * a).tanh() ** 3, seed=0),
    "some units unused": lambda: Wired(lambda x, f, m, l: sum(m(f(x))[::2])),
    "swish": lambda: MLP(2, [5, 1], lambda a: a * a.sigmoid(), seed=0),
    **{op.name: lambda op=op: MLP(2, [5, 1], op, seed=0) for op in (leaky, elu, gelu, clamp, step)},
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("batch_size", [1, 10])
def test_models_of_other_kinds(backend, name, batch_size, no_plain_steps):
    assert_paths_agree(MODELS[name], *data(), batch_size=batch_size, lr=0.01)


def test_weights_used_only_in_a_penalty_or_not_at_all(backend, no_plain_steps):
    assert_paths_agree(lambda: Wired(lambda x, f, m, l: l(f(x))), *data(), l1=0.1, l2=0.1)


def test_a_model_may_hand_its_hidden_units_to_the_loss(backend, no_plain_steps):
    def loss(outputs, t):
        y, hidden = outputs
        return (y - t) ** 2 + sum(map(abs, hidden))

    assert_paths_agree(lambda: Wired(lambda x, f, m, l: (l(f(x)), f(x))), *data(), loss=loss)


def test_the_adaptive_basis(backend, no_plain_steps):
    x = np.linspace(0, 1, 41)
    assert_paths_agree(bumps, x, np.sin(6 * x), steps=20)


def test_a_model_may_ask_whether_its_input_is_a_list_but_not_whether_it_is_a_value(backend):
    def either(x, w):
        return w * (x[0] if hasattr(x, "__len__") else x) * float("0.5")

    def peeking(x, w):
        return w * (x if hasattr(x, "data") else 2 * x)

    x = np.linspace(0, 1, 5)
    for X in (x, x[:, None]):
        assert_paths_agree(lambda: Formula(either, 0.5), X, x)
    assert not fit(Formula(peeking, 0.5), x, x, steps=2, compiled=True).compiled


@pytest.mark.parametrize(
    ("output", "units", "loss"),
    [
        ("linear", 1, lambda y, t: tg.maximum(0, 1 - t * y)),
        ("linear", 1, lambda y, t: tg.binary_cross_entropy(0.5 + 0.4 * y.tanh(), t)),
        ("linear", 2, lambda y, t: abs(y[0] - t[0]) + (y[1] - t[1]) ** 2),
        ("sigmoid", 1, lambda y, t: (1 + t) * tg.binary_cross_entropy(y, 0.1 + 0.8 * t)),
        ("softmax", 10, lambda y, t: tg.cross_entropy(y, t) + y[0] ** 2),
        ("softmax", 3, lambda y, t: tg.cross_entropy(y[::-1], t)),
    ],
)
@pytest.mark.parametrize("batch_size", [1, 10])
def test_custom_losses(backend, output, units, loss, batch_size, no_plain_steps):
    X, T = data(13, 2, units, output)
    assert_paths_agree(
        lambda: MLP(2, [4, units], output=output, seed=0), X, T, loss=loss, batch_size=batch_size
    )


@pytest.mark.parametrize(
    ("output", "W", "t", "loss", "slopes"),
    [("sigmoid", [[-60]], 1, 60, [-1]), ("softmax", [[-500], [0], [500]], 0, 1000, [-1, 0, 1])],
)
def test_saturated_losses(backend, output, W, t, loss, slopes, no_plain_steps):
    history = fit(
        MLP.from_weights([W], output=output), [1], [t], 1, 1, record_path=True, compiled=True
    )
    assert history.loss == pytest.approx([loss])
    assert history.path[0] - history.path[1] == pytest.approx(slopes)


def test_a_branch_not_taken_receives_nothing(backend):
    def make():
        return Formula(lambda x, w: tg.maximum(3 * w + 1, tg.sqrt(w * w * x)), 1)

    assert_paths_agree(make, [1, 2, 0, 1, 0], [0] * 5, steps=12, batch_size=1)


@pytest.mark.parametrize("f", [tg.maximum, tg.minimum])
def test_ties_among_many_share_the_gradient(backend, f, no_plain_steps):
    def make():
        return Formula(lambda x, w: f([w * x, w.detach(), w * x * x, 2 * w - w.detach()]), 1)

    assert_paths_agree(make, [1, 2, 0, -1, 0.5], [3] * 5, steps=3, lr=0.01)


frozen = Op("frozen", lambda x: x, lambda x: 0.0)
naive_sigmoid = Op("naive", lambda x: 1 / (1 + math.exp(-x)), lambda x: 0.0)


@pytest.mark.parametrize(
    ("function", "loss", "error"),
    [
        (lambda x, w: tg.log(w + x), output_as_loss, ValueError),
        (lambda x, w: tg.relu(-((w + x) ** 0.5)) + w, output_as_loss, ValueError),
        (lambda x, w: tg.tanh(w / (x + 1000)), output_as_loss, ZeroDivisionError),
        (lambda x, w: naive_sigmoid(w * x) + w, output_as_loss, OverflowError),
        (lambda x, w: [tg.log(w + x), w][1], output_as_loss, ValueError),
        (lambda x, w: [1 / (x + 1000), w][1], output_as_loss, ZeroDivisionError),
        (lambda x, w: w + frozen(tg.sqrt(w * (x + 1000))), output_as_loss, DivergenceError),
        (lambda x, w: w * x / 9, tg.binary_cross_entropy, ValueError),
    ],
)
def test_an_error_part_way_is_the_same_and_leaves_the_same_weights(backend, function, loss, error):
    X, outcomes = [1, 2, 3, 4, -1000, 5], []
    for wanted in (False, True):
        model, seen = Formula(function, 1.0), []
        with pytest.raises(error) as caught:
            options = {"batch_size": 1, "sampling": "cyclic", "loss": loss, "compiled": wanted}
            seen.append(fit(model, X, [1] * 6, 0, 1, **options).compiled)
            fit(model, X, [1] * 6, 1e-3, 6, **options)
        assert seen == [wanted]
        outcomes.append((re.sub(r"(\.\d{8})\d+", r"\1", str(caught.value)), numbers(model)))
    assert outcomes[1] == (outcomes[0][0], pytest.approx(outcomes[0][1]))
    assert outcomes[1][1] != [1.0]


def test_a_changed_constant_or_function_is_never_stale(backend):
    def train(model):
        history = fit(model, [1], [0], 0, 1, loss=output_as_loss, record_norms=True, compiled=True)
        assert history.compiled
        return history.loss[0], history.gradient_norm[0]

    k = 2
    op = Op("scale", lambda x: k * x, lambda x: k)
    model = Formula(lambda x, w: op(w) + w**k + k, 2)
    assert train(model) == (10, 6)
    k = 3
    assert train(model) == (17, 15)
    op.forward, op.partials = abs, (lambda x: 1,)
    assert train(model) == (13, 13)


def test_a_custom_op_with_a_built_in_name_keeps_its_own_rule(backend):
    for op in (tg.relu, Op("relu", lambda x: 5 * x, lambda x: 5)):
        assert_paths_agree(lambda op=op: Neuron(2, op, seed=0), *data(), lr=0.001)


@pytest.mark.parametrize(("output", "units"), [("linear", 1), ("sigmoid", 2), ("softmax", 5)])
def test_predict(processor, output, units):
    net, (X, _) = MLP(3, [9, units], "tanh", output, seed=0), data(5000, 3)
    (W1, W2), (b1, b2) = net.weights()
    a = np.tanh(X @ W1.T + b1) @ W2.T + b2
    e = np.exp(a)
    expected = {"linear": a, "sigmoid": e / (1 + e), "softmax": e / e.sum(axis=1, keepdims=True)}
    np.testing.assert_allclose(
        predicted(net, X), expected[output].squeeze(), rtol=1e-10, atol=1e-14
    )


def test_predict_raises_the_plain_error(backend):
    net, X = MLP.from_weights([[[1]], [[1]]], activation=tg.log), np.ones((5000, 1))
    assert predicted(net, X).tolist() == [0] * 5000
    X[7] = -2
    with pytest.raises(ValueError, match=r"log\(-2\)"):
        net.predict(X)


@pytest.mark.parametrize("lr", [0.1, None])
def test_a_step_that_is_handed_to_the_plain_path_fails_these_tests(backend, no_plain_steps, lr):
    tiny = Formula(lambda x, w: (w * x).log(), 1)  # the compiled log leaves this number alone
    with pytest.raises(pytest.fail.Exception, match="handed a step"):
        fit(tiny, [1e-305], [0], lr, 1, compiled=True)
