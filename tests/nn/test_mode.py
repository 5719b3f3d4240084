"""Training mode and evaluation mode."""

import pytest

from tinygrad_lecture import MLP, Layer, Module
from tinygrad_lecture.nn.module import evaluating


class Outer(Module):
    def __init__(self):
        self.net, self.heads = MLP(2, [2, 1], seed=0), [Layer(1, 1)]


def modes(model):
    return [module.training for module in model.named_modules().values()]


def test_the_mode_reaches_every_module():
    model = Outer()
    assert all(modes(model))
    assert not any(modes(model.eval()))
    assert all(modes(model.train()))
    assert not any(modes(model.train(False)))


def test_each_module_gets_its_own_mode_back():
    model = Outer()
    model.net.eval()
    before = modes(model)
    with pytest.raises(KeyError), evaluating(model):
        raise KeyError(modes(model))
    assert modes(model) == before
    with evaluating(model):
        assert not any(modes(model))


def test_attributes_of_the_same_names_are_left_alone():
    model = Outer()
    model.train, model.training = [1.0], [2.0]
    with evaluating(model):
        assert (model.train, model.training, model.net.training) == ([1.0], [2.0], False)


def test_train_with_data_points_to_fit():
    with pytest.raises(TypeError, match="call fit"):
        Outer().train([[0.0, 1.0]])
