import math

import pytest

from tests.train.models import Formula, numbers, output_as_loss
from tinygrad_lecture import SGD, Adam, Value, fit
from tinygrad_lecture.train import Optimizer


def valley(_, u, v):
    return (1 - u) ** 2 + 2 * (v - u**2) ** 2


# 25 steps from (−0.5, 1.5), by PyTorch 2.13 in float64.
PYTORCH = [
    (SGD, {"lr": 0.05}, [0.6204869153164547, 0.2837535021269867]),
    (SGD, {"lr": 0.05, "momentum": 0.9}, [0.7224404284746817, 0.24660958947432643]),
    (Adam, {}, [-0.5249914318448913, 1.475073835833746]),
    (
        Adam,
        {"lr": 0.1, "betas": (0.8, 0.9), "eps": 1e-3},
        [0.620874254022778, -0.0018311575061008487],
    ),
]


@pytest.mark.parametrize(("kind", "options", "expected"), PYTORCH)
@pytest.mark.parametrize("way", ["by hand", "plain", "compiled"])
def test_same_numbers_as_pytorch(kind, options, expected, way):
    model = Formula(valley, -0.5, 1.5)
    optimizer = kind(model.parameters(), **options)
    by_hand = 25 if way == "by hand" else 5  # fit goes on from the optimiser's state
    for _ in range(by_hand):
        optimizer.zero_grad()
        model(0).backward()
        optimizer.step()
    settings = {"optimizer": optimizer, "loss": output_as_loss, "compiled": way == "compiled"}
    assert fit(model, [0], [0], steps=25 - by_hand, **settings).compiled == (way == "compiled")
    assert numbers(model) == pytest.approx(expected, rel=1e-11)
    assert optimizer.steps == 25


def test_a_shared_parameter_moves_once():
    w = Value(1.0)
    w.grad = 1.0
    SGD([w, w], lr=0.25).step()
    assert w.data == 0.75


def test_a_rule_of_ones_own_takes_the_compiled_gradient():
    class Normalised(Optimizer):
        def rule(self, p, g, state, coefficients):
            return p - self.lr * g / math.hypot(*g), state

    model = Formula(lambda x, u, v: 3 * u + 4 * v, 0, 0)
    optimizer = Normalised(model.parameters(), lr=1)
    history = fit(model, [0], [0], steps=2, optimizer=optimizer, loss=output_as_loss, compiled=True)
    assert numbers(model) == pytest.approx([-1.2, -1.6])
    assert history.compiled


class Heavy(Optimizer):
    def rule(self, p, g, state, coefficients):
        velocity = 0.9 * state[0] + g
        return p - self.lr * velocity, [velocity]


class HeavyOnTheWholeState(Optimizer):
    def rule(self, p, g, state, coefficients):
        state = 0.9 * state + g
        return p - self.lr * state, state


@pytest.mark.parametrize("kind", [Heavy, HeavyOnTheWholeState])
def test_a_rule_of_ones_own_may_keep_a_state(kind, fit):
    model = Formula(valley, -0.5, 1.5)
    optimizer = kind(model.parameters(), lr=0.05)
    fit(model, [0], [0], steps=25, optimizer=optimizer, loss=output_as_loss)
    assert numbers(model) == pytest.approx(PYTORCH[1][2], rel=1e-11)


def test_a_rule_that_needs_more_state_is_told_how_to_get_it(fit):
    class Greedy(Optimizer):
        def rule(self, p, g, state, coefficients):
            return p - state[1], state

    model = Formula(valley, -0.5, 1.5)
    with pytest.raises(IndexError, match="set slots"):
        fit(model, [0], [0], optimizer=Greedy(model.parameters()), loss=output_as_loss)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda w: SGD([]), ValueError, "no parameters"),
        (lambda w: SGD([1.0]), TypeError, "each parameter is a Value"),
        (lambda w: SGD(Formula(valley).parameters), TypeError, "list of Values"),
        (lambda w: SGD([w * 2]), ValueError, "leaf"),
        (lambda w: SGD([w], lr=-1), ValueError, "lr must be 0 or more"),
        (lambda w: SGD([w], lr=math.nan), ValueError, "lr must be"),
        (lambda w: SGD([w], lr="0.1"), TypeError, "lr needs a real number"),
        (lambda w: SGD([w], momentum=-1), ValueError, "momentum"),
        (lambda w: Adam([w], betas=(0.9, 1)), ValueError, "less than 1"),
        (lambda w: Adam([w], betas=0.9), ValueError, "pair"),
    ],
)
def test_bad_settings(make, error, message):
    with pytest.raises(error, match=message):
        make(Value(1.0))
