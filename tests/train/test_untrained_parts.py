"""A run in which something could not learn is refused."""

import numpy as np
import pytest

from tests.train.models import Formula, numbers
from tinygrad_lecture import MLP, SGD, Layer, Module, Value, exp, maximum

X = np.linspace(0, 1, 5)


class Early(Module):
    def __init__(self):
        self.logk = Value(0.0)
        self.k = exp(self.logk)

    def __call__(self, x):
        return self.k * x


class Carrying(Module):
    def __init__(self, keep):
        self.w, self.h, self.keep = Value(0.5), 0.0, keep

    def __call__(self, x):
        y = self.w * (x + self.h)
        self.h = self.keep(y)
        return y


@pytest.mark.parametrize("lr", [None, 0.1])
def test_a_result_made_in_init_is_refused(fit, lr):
    with pytest.raises(ValueError, match=r"made from logk before.*__call__"):
        fit(Early(), X, 3 * X, lr)


def test_unless_it_is_made_again_after_each_step(fit):
    model = Early()
    fit(model, X, 3 * X, 0.2, 99, callback=lambda _: setattr(model, "k", exp(model.logk)))
    assert model.k.data == pytest.approx(3)


def test_a_state_carried_between_steps_must_be_detached(fit):
    with pytest.raises(ValueError, match="detach"):
        fit(Carrying(lambda y: y), X, X, 0.1, 9, batch_size=1, seed=0)
    assert fit(Carrying(Value.detach), X, X, 0.1, 9, batch_size=1, seed=0).steps == 9


def test_an_optimiser_from_before_a_layer_was_replaced_is_refused(fit):
    net = MLP(1, [3, 1], seed=0)
    old = fit(net, X, X, 0.1, 2).optimizer
    net.layers[-1] = Layer(3, 1, "linear", seed=1)
    before = numbers(net)
    with pytest.raises(ValueError, match=r"4 parameter.*replaced"):
        fit(net, X, X, optimizer=old)
    assert numbers(net) == before


def test_an_optimiser_may_hold_part_of_the_model_and_a_parameter_of_the_loss(fit):
    net, shift = MLP(1, [3, 1], seed=0), Value(0.0)
    optimizer = SGD([*net.layers[1].parameters(), shift])
    fit(net, X, X + 1, steps=2, optimizer=optimizer, loss=lambda y, t: (y + shift - t) ** 2)
    assert shift.data != 0


def test_a_step_after_backprop_says_that_backward_is_missing():
    net = MLP(1, [3, 1], seed=0)
    optimizer = SGD(net.parameters())
    optimizer.zero_grad()
    net.backprop(X, X)
    with pytest.raises(ValueError, match=r"backward\(\) first"):
        optimizer.step()


def test_a_gradient_of_0_is_no_such_mistake():
    model = Formula(lambda x, w: w * x, 5)
    optimizer = SGD(model.parameters())
    model.loss([1], [1], lambda y, t: maximum(0, 1 - t * y)).backward()
    optimizer.step()
    assert numbers(model) == [5]
