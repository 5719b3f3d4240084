"""Gradient lost through `.data` is refused, and harmless readings are not."""

import copy
import math
import random

import numpy as np
import pytest

import tinygrad_lecture as tl
from tinygrad_lecture import MLP, Layer, Module, Value, fit, grad

X, T = [[0.5, -1.0], [1.5, 0.3], [-0.7, 0.2]], [0.3, -0.4, 1.0]
GLOBAL_RNG = np.random.default_rng(0)


class Through(Module):
    def __init__(self, between):
        self.first, self.last = Layer(2, 4, "tanh", seed=0), Layer(4, 1, "linear", seed=1)
        self.between, self.rng, self.seen = between, random.Random(0), []

    def __call__(self, x):
        return self.last(self.between(self, self.first(x)))


def softmax(_, h):
    top = max(v.data for v in h)
    powers = [(v - top).exp() for v in h]
    return [p / sum(powers) for p in powers]


def centred(_, h):
    return [v - sum(u.data for u in h) / len(h) for v in h]


def logged(model, h):
    model.seen.append([v.data for v in h])
    return h


LEAKS = {
    "atan": lambda _, h: [math.atan(v.data) for v in h],
    "rewrapped": lambda _, h: [Value(v.data).tanh() for v in h],
    "a factor": lambda _, h: [v * (1 + math.erf(v.data)) for v in h],
    "one unit": lambda _, h: [*h[:3], h[3].data],
    "a small part": lambda _, h: [v + 1e-4 * v.data for v in h],
    "a difference": lambda _, h: [v * (h[0].data - h[1].data) for v in h],
    "one side": lambda _, h: [v if v > 0 else math.exp(v.data) - 1 for v in h],
    "a mean": centred,
    "a weight": lambda m, h: [v * m.first.neurons[0].w[0].data for v in h],
    "own dropout": lambda m, h: [v * v.data * m.rng.random() for v in h],
    "global dropout": lambda _, h: [v * v.data * GLOBAL_RNG.random() * np.random.rand() for v in h],
}
HARMLESS = {
    "the top score": softmax,
    "a branch": lambda _, h: [v if v.data > 0 else 0.1 * v for v in h],
    "a twin": lambda _, h: [copy.copy(v) for v in h],
    "a mask": lambda _, h: [v * (v.data > 0) for v in h],
    "a step at its edge": lambda _, h: [v + ((v - v).data > 0) for v in h],
    "the winner": lambda _, h: [h[int(np.argmax([v.data for v in h]))]] * 4,
    "a log": logged,
    "detach": lambda _, h: [v * v.detach() for v in h],
    "a constant": lambda _, h: [v * (Value(2) * 3).data for v in h],
    "dropout": lambda m, h: [v * m.rng.random() for v in softmax(m, h)],
    "unrepeatable": lambda m, h: [v * random.SystemRandom().random() for v in softmax(m, h)],
}
USES = {
    "backprop": lambda model: model.backprop(X, T),
    "backward": lambda model: model.loss(X, T).backward(),
    "fit": lambda model: fit(model, X, T, steps=3),
    "fit with lr": lambda model: fit(model, X, T, lr=0.1, steps=3, batch_size=1, seed=0),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_refused_with_its_line(name, use):
    with pytest.raises(TypeError, match=r"through \.data at line \d+ of test_leaks.py, `.*\.data"):
        USES[use](Through(LEAKS[name]))


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_reading_goes_on_working(name, use):
    model = Through(HARMLESS[name])
    before = [(p.data, p.grad) for p in model.parameters()]
    result = USES[use](model)
    if use == "backprop":
        assert result["first"].grad_W.any()
    else:
        assert [(p.data, p.grad) for p in model.parameters()] != before


def test_the_line_named_is_the_one_that_leaks():
    with pytest.raises(TypeError, match=r"`return \[v - sum\(u.data"):
        Through(lambda m, h: centred(m, softmax(m, logged(m, h))[::-1][:3] + h[:1])).backprop(X, T)


@pytest.mark.parametrize("use", USES)
def test_a_leak_that_the_next_calls_do_not_have_is_found(use):
    def now_and_then(model, h):
        model.seen.append(None)
        return [v * v.data for v in h] if len(model.seen) % 10 == 1 else h

    with pytest.raises(TypeError, match=r"v \* v\.data"):
        USES[use](Through(now_and_then))


def test_looking_for_a_leak_leaves_no_trace():
    model = Through(logged)
    model.backprop(X, T)
    assert model.seen == [[v.data for v in model.first(x)] for x in X]


def test_an_activation_written_with_erf():
    def by_data(a):
        return a * 0.5 * (1 + math.erf(a.data / 2**0.5))

    broken = MLP(2, [3, 1], by_data, seed=0, init="he")
    with pytest.raises(TypeError, match=r"math\.erf\(a\.data"):
        broken.backprop(X, T)
    mended = MLP(2, [3, 1], lambda a: a * 0.5 * (1 + tl.erf(a / 2**0.5)), seed=0, init="he")
    named = MLP(2, [3, 1], "gelu", seed=0, init="he")
    assert broken.loss(X, T).data == pytest.approx(named.loss(X, T).data)
    np.testing.assert_allclose(mended.backprop(X, T).grad_W(1), named.backprop(X, T).grad_W(1))


def test_a_leak_on_few_rows_is_found_during_training():
    def rare(model, h):
        return [v * v.data if h[0].data > 0.999 else v for v in h]

    model = Through(rare)
    outlier = [100 * w.data for w in model.first.neurons[0].w]
    with pytest.raises(TypeError, match=r"v \* v\.data"):
        fit(model, [[0.1, 0.2]] * 900 + [outlier], [0] * 901, lr=1e-6, steps=1, progress=False)


@pytest.mark.parametrize("point", [0, 1e-12, 1, -1e7])
def test_grad_refuses_a_partial_loss_too(point):
    with pytest.raises(TypeError, match=r"lost through \.data"):
        grad(lambda x: x + 1 + math.sin(x.data))(point)
    assert grad(lambda x: x * x.detach().sin())(1.0) == math.sin(1)


@pytest.mark.parametrize("use", USES)
def test_a_deep_copy_inside_a_model_is_refused(use):
    with pytest.raises(TypeError, match=r"gradient is lost.*deepcopy"):
        USES[use](Through(lambda _, h: [h[0], *copy.deepcopy(h[1:])]))
