"""Dropout, on its own and in `fit` on every path."""

import random

import numpy as np
import pytest

import tinygrad_lecture
from tests.train.models import data, numbers
from tinygrad_lecture import Dropout, Layer, Module, Value, draw, fit

X, T = data(13, 3)
PATHS = [False, "numpy", True]


class Net(Module):
    """Masks of three widths: on the data, on a layer, and on one Value."""

    def __init__(self, p=0.3):
        self.hidden, self.out = Layer(3, 6, "tanh", seed=0), Layer(6, 1, "linear", seed=1)
        self.drop, self.light = Dropout(p), Dropout(p / 3)

    def __call__(self, x):
        h = self.drop(self.hidden(self.light(x)))
        return self.out(h) + self.light(h[0])


class Probe(Module):
    """Its output is its mask, whose entries are then the slopes of its weights."""

    def __init__(self, p):
        self.w, self.drop = [Value(1.0) for _ in range(10)], Dropout(p)

    def __call__(self, x):
        return sum(self.drop(self.w[:5])) + sum(self.drop(self.w[5:]))


def test_an_entry_is_dropped_with_probability_p_and_the_rest_are_scaled_up():
    random.seed(0)
    x = [Value(3.0) for _ in range(5000)]
    y = Dropout(0.25)(x)
    sum(y).backward()
    assert {(a.grad, b.data) for a, b in zip(x, y, strict=True)} == {(0, 0), (4 / 3, 4)}
    assert np.mean([b.data for b in y]) == pytest.approx(3, rel=0.03)


def test_it_takes_one_value_or_nested_lists_and_does_nothing_in_evaluation_mode():
    drop, x = Dropout(0.5), Value(1.0)
    assert drop(x).data in (0, 2)
    assert np.shape(drop([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])) == (2, 3)
    assert drop(np.ones((2, 3))).shape == (2, 3)
    assert drop.eval()(x) is x


@pytest.mark.parametrize("p", [-0.1, 1, 50, float("nan")])
def test_p_is_a_probability_below_1(p):
    with pytest.raises(ValueError, match="probability"):
        Dropout(p)


def test_the_masks_of_fit_are_independent_between_entries_calls_and_steps():
    options = {"loss": lambda y, t: y, "seed": 0, "record_path": True}
    history = fit(Probe(0.2), [0], [0], 1, 20_000, **options)
    masks = -np.diff(history.path, axis=0)
    assert set(masks.ravel()) == {0, 1.25}
    assert masks.mean(axis=0) == pytest.approx(1, abs=0.015)
    assert np.corrcoef(np.c_[masks[1:], masks[:-1]].T) == pytest.approx(np.eye(20), abs=0.03)


@pytest.mark.parametrize("options", [{"lr": 0.1}, {"lr": 0.1, "batch_size": 5}, {"batch_size": 1}])
def test_every_path_gives_the_same_numbers(options):
    runs = []
    for compiled in PATHS:
        net = Net()
        history = fit(net, X, T, steps=9, seed=1, validation=(X, T), compiled=compiled, **options)
        assert history.compiled is bool(compiled), history.reason
        runs.append([*history.loss, *history.validation_loss, *numbers(net)])
    assert runs[1] == pytest.approx(runs[0], rel=1e-9)
    assert runs[2] == pytest.approx(runs[0], rel=1e-9)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize(("width", "batch_size"), [(64, 50), (43, 37), (43, 2), (9, 1)])
def test_an_activation_that_takes_on_its_mask_gives_the_same_numbers(activation, width, batch_size):
    class Wide(Module):
        def __init__(self):
            self.hidden, self.out = Layer(1, width, activation, seed=0), Layer(width, 1, seed=1)
            self.drop = Dropout(0.3)

        def __call__(self, x):
            return self.out(self.drop(self.hidden(x)))

    nets = [Wide() for _ in PATHS]
    for net, compiled in zip(nets, PATHS, strict=True):
        history = fit(net, *data(50, 1), 0.05, 3, batch_size=batch_size, seed=0, compiled=compiled)
        assert history.compiled is bool(compiled), history.reason
        assert numbers(net) == pytest.approx(numbers(nets[0]), rel=1e-9)
    assert numbers(nets[0]) != numbers(Wide())


def test_the_masks_follow_the_seed_or_else_random_seed(fit):
    def losses(seed):
        return fit(Net(), X, T, 0, 3, seed=seed).loss.tolist()

    assert losses(1) == losses(1) != losses(2)
    assert len({*losses(1)}) == 3
    random.seed(0)
    first, second = losses(None), losses(None)
    random.seed(0)
    assert losses(None) == first != second


def test_a_run_in_pieces_has_the_masks_of_one_run(fit):
    whole, pieces, options = Net(), Net(), {"seed": 0, "batch_size": 5}
    fit(whole, X, T, 0.1, 9, **options)
    first = fit(pieces, X, T, 0.1, 4, **options)
    fit(pieces, X, T, 0.1, 5, optimizer=first.optimizer, **options)
    assert numbers(pieces) == pytest.approx(numbers(whole), rel=1e-12)


def test_validation_and_predict_drop_nothing_and_leave_the_mode_as_it_was(fit):
    net = Net()
    history = fit(net, X, T, 0.1, 5, seed=0, validation=(X, T))
    assert net.training and net.drop.training
    assert history.validation_loss[-1] == pytest.approx(np.mean((net.predict(X) - T.T) ** 2) / 2)
    net.drop.p = net.light.p = 0
    assert history.validation_loss[-1] == pytest.approx(net.loss(X, T).data)


def test_a_models_own_use_of_the_mode_is_followed(fit):
    class Shifted(Net):
        def __call__(self, x):
            return 0 * super().__call__(x) + (2 if self.training else 4)

    history = fit(Shifted(), X, 0 * T, 0.1, 2, validation=(X, 0 * T))
    assert history.loss == pytest.approx(2)
    assert history.validation_loss == pytest.approx(8)


def test_one_that_is_made_in_the_call_follows_the_models_mode():
    class Inline(Module):
        def __call__(self, x):
            return sum(Dropout(0.5)([x] * 51))

    assert set(Inline().predict(np.ones(2000))) == {Inline().eval()(1.0)} == {51}
    assert Inline()(1.0) != 51


def test_one_may_be_switched_on_in_a_model_that_is_evaluated():
    model = Probe(0.3).eval()
    model.drop.train()
    assert len({model(0).data for _ in range(50)}) > 1


def test_a_callback_may_change_p(fit):
    def switch_off(history):
        net.drop.p = net.light.p = 0

    net = Net()
    history = fit(net, X, T, 0, 4, seed=0, callback=switch_off, every=2)
    assert history.loss[2:] == pytest.approx(net.loss(X, T).data)


def test_a_harmless_look_at_data_is_not_taken_for_a_leak():
    class Nosy(Net):
        def __call__(self, x):
            y = super().__call__(x)
            self.seen = y.data
            return y

    nosy, net = Nosy(), Net()
    for model in (nosy, net):
        fit(model, X, T, 0.1, 3, seed=0)
    assert numbers(nosy) == pytest.approx(numbers(net))


def test_the_record_the_check_the_files_and_the_pictures_work(tmp_path):
    random.seed(1)
    net = Net(0.5)
    run = net.backprop(X[0], T[0])
    random.seed(1)
    net.loss(X[0], T[0]).backward()
    assert run.gradient(net.parameters()) == pytest.approx([p.grad for p in net.parameters()])
    assert 0 in run.gradient(net.out.neurons[0].w)
    assert tinygrad_lecture.gradcheck(net, X[:3], T[:3])
    history = fit(net, X, T, 0.1, 3, snapshots=3)
    net.save(tmp_path / "net.json")
    assert Net(0.5).restore(tmp_path / "net.json").predict(X).tolist() == net.predict(X).tolist()
    assert history.backprop(-1, X, T).loss == pytest.approx(net.eval().loss(X, T).data)
    assert "hidden" in draw(net.train()).svg
