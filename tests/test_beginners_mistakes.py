"""A mistake that a learner brings from micrograd or PyTorch gets an error that says the fix."""

import math
import re

import pytest

import tinygrad_lecture
from tinygrad_lecture import MLP, Layer, Module, Value, fit
from tinygrad_lecture.train import Optimizer

X, T = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


class WithForward(Module):
    def forward(self, x):
        return x


class WithFloatWeight(Module):
    def __init__(self):
        self.w = 0.5

    def __call__(self, x):
        return self.w * x[0]


FIXES = {
    "x ^ 2": "x ** 2",
    "Value(1.0, (x, x), '+')": "with Op",
    "Value('3')": "without quotes",
    "Value([1, 2])": "[Value(x) for x in xs]",
    "Value(x)": "v.data",
    "x.data -= 0.1 * x": "v.data",
    "(x * x).item()": "v.data",
    "round(x, 2)": "v.data",
    "math.exp(x)": "v.exp()",
    "x.requires_grad = False": "parameters=",
    "(x * x)._backward()": "steps(loss)",
    "(x * x)._backward = print": "with Op",
    "(x * x).backward(); x -= 0.1 * x.grad": "p.data -= lr * p.grad",
    "(x * x).backward(); x += -0.1 * x.grad": "p.data -= lr * p.grad",
    "from tinygrad_lecture import draw_dot": "draw(loss)",
    "from tinygrad_lecture.engine import draw_dot": "draw(loss)",
    "from tinygrad_lecture.nn import draw_dot": "draw(loss)",
    "from tinygrad_lecture import Tensor": "list of Values",
    "from tinygrad_lecture.nn import Linear": 'Layer(nin, nout, "linear")',
    "from tinygrad_lecture.nn import Sequential": "subclass Module",
    "from tinygrad_lecture import no_grad": "p.data",
    "MLP([2, 3, 1])": "MLP(2, [3, 1])",
    "net(X)": "net.predict(X)",
    "net.forward([1, 2])": "model(x)",
    "WithForward()([1, 2])": "__call__",
    "net.backward()": "model.loss(X, T).backward()",
    "net.fit(X, T)": "fit(model, X, T)",
    "net.train(X, T)": "fit(model, X, T)",
    "net.state_dict()": "model.save(path)",
    "net.load('net.json')": "net.restore(path)",
    "net.layers[0].weight": "neurons[j].w",
    "net.backprop([1, 2], 1).connection(2, 3, 1)": "j is the receiving unit in layer 3, up to 1",
    "net.backprop([1, 2], 1).layer(0)": "start at 1",
    "SGD(net.parameters)": "net.parameters()",
    "fit(X, T)": "fit(net, X, T)",
    "fit(net, X)": "the targets T",
    "fit(net, X, T, optimizer=Adam)": "Adam(net.parameters())",
    "fit(WithFloatWeight(), X, T)": "make Values or layers in __init__",
}


@pytest.mark.parametrize(("mistake", "fix"), FIXES.items(), ids=list(FIXES))
def test_the_error_says_the_fix(mistake, fix):
    names = {name: getattr(tinygrad_lecture, name) for name in ("SGD", "Adam")}
    names |= globals() | {"math": math, "x": Value(2.0), "net": MLP(2, [3, 1], seed=0)}
    with pytest.raises(Exception, match=re.escape(fix)):
        exec(mistake, names)


def test_other_uses_of_plus_equals_make_a_new_value():
    bias, total = Value(1.0), Value(0.0)
    for _ in range(2):  # the second time, the bias holds a gradient
        a = bias
        a += Value(2.0)
        a -= 0.5
        a.backward()
    total += 3
    assert (a.data, bias.data, bias.grad, total.data) == (2.5, 1.0, 2.0, 3.0)


def test_a_model_may_use_the_advised_names_itself():
    class Scaled(Layer):
        def __init__(self):
            super().__init__(1, 1, "linear", bias=False, init=lambda: 2.0)
            self.weight = Value(3.0)

        def forward(self, x):
            return self.weight * super().__call__(x)

        __call__ = forward

    model = Scaled()
    assert model([1]).data == model.forward([1]).data == 6
    assert model.weight in model.parameters()


def test_an_optimiser_of_ones_own_needs_only_a_rule():
    class Halving(Optimizer):
        def rule(self, p, g, state, coefficients):
            return p - g / 2, state

    net = MLP.from_weights([[[4.0]]])
    fit(net, [[1]], [0], steps=2, optimizer=Halving(net.parameters()))
    assert net.predict([[1]]).tolist() == [1.0]


def test_advice_does_not_pass_for_a_method():
    assert not hasattr(MLP, "backward")
    assert not hasattr(Value(1.0), "item")
