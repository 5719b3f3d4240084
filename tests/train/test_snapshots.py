"""Copies of the weights along a run, and the records made from them."""

import numpy as np
import pytest

import tinygrad_lecture
from tests.train.models import Recurrent, data, numbers
from tinygrad_lecture import MLP
from tinygrad_lecture.train import DivergenceError

X, T = data()


@pytest.mark.parametrize(("count", "at"), [(2, [0, 10]), (4, [0, 3, 7, 10]), (50, range(11))])
def test_snapshots_run_from_start_to_end_and_disturb_nothing(fit, count, at):
    options = {"validation": (X, T), "every": 4, "batch_size": 5, "seed": 0}
    calls = []
    history = fit(
        MLP(2, [3, 1], seed=0), X, T, 0.1, 10, snapshots=count,
        callback=lambda history: calls.append(history.steps), **options,
    )  # fmt: skip
    without = fit(MLP(2, [3, 1], seed=0), X, T, 0.1, 10, record_path=True, **options)
    assert history.snapshot_steps.tolist() == list(at)
    assert history.snapshots == pytest.approx(without.path[list(at)])
    assert history.validation_steps.tolist() == [0, 4, 8, 10]
    assert calls == [4, 8]


@pytest.mark.parametrize("make", [lambda: MLP(2, [3, 1], "tanh", seed=0), Recurrent])
@pytest.mark.parametrize("lr", [0.01, None])
def test_the_record_at_a_snapshot_is_of_that_steps_loss_and_gradient(fit, make, lr):
    model = make()
    options = {"loss": lambda y, t: (y - t) ** 4, "reduction": "sum", "record_norms": True}
    history = fit(model, X, T, lr, 6, snapshots=3, **options)
    trained = numbers(model)
    for k, step in ((0, 0), (1, 3), (-2, 3)):
        run = history.backprop(k, X, T)
        gradient = [np.c_[part.grad_W, part.grad_b].ravel() for part in run.parts.values()]
        weights = [np.c_[part.W, part.b].ravel() for part in run.parts.values()]
        assert run.loss == pytest.approx(history.loss[step])
        assert np.linalg.norm(np.hstack(gradient)) == pytest.approx(history.gradient_norm[step])
        assert np.hstack(weights).tolist() == history.snapshots[k].tolist()
    assert numbers(model) == trained


def test_later_training_does_not_change_a_snapshot(fit):
    net = MLP(2, [3, 1], "tanh", seed=0)
    history = fit(net, X, T, 0.1, 4, snapshots=2, parameters=net.layers[1].parameters())
    fit(net, X, T, 0.1, 4)
    assert history.backprop(0, X, T).loss == pytest.approx(history.loss[0])


@pytest.mark.parametrize("given", [[1.0, 2.0], [[1.0], [2.0]], 1.0])
def test_the_last_snapshot_is_the_model(given):
    net, t = MLP(1, [3, 1], "tanh", seed=0), np.ravel(given)
    history = tinygrad_lecture.fit(net, X[:, 0], T, steps=3, snapshots=2)
    expected = net.backprop(given, t).grad_x
    np.testing.assert_array_equal(history.backprop(-1, given, t).grad_x, expected, strict=True)


def test_a_run_that_stops_early_ends_with_a_snapshot(fit):
    net = MLP(2, [3, 1], seed=0)
    history = fit(net, X, T, 0.1, 100, snapshots=3, every=7, callback=lambda _: True)
    assert history.snapshot_steps.tolist() == [0, 7]
    assert history.snapshots[-1].tolist() == numbers(net)
    with pytest.raises(DivergenceError) as caught:
        fit(MLP(2, [1], seed=0), X, T, 50, 1000, snapshots=3)
    assert caught.value.history.snapshot_steps.tolist() == [0, caught.value.history.steps]


def test_mistakes_are_named():
    net = MLP(2, [1], seed=0)
    with pytest.raises(ValueError, match="pass snapshots="):
        tinygrad_lecture.fit(net, X, T, steps=1).backprop(0, X, T)
    with pytest.raises(ValueError, match="snapshots is a whole number, 2 or more"):
        tinygrad_lecture.fit(net, X, T, snapshots=1)
    with pytest.raises(ValueError, match=r"at most [\d,]+ snapshots"):
        tinygrad_lecture.fit(net, X, T, steps=10**8, snapshots=10**8)
    with pytest.raises(IndexError, match="from 0 to 1, not 2"):
        tinygrad_lecture.fit(net, X, T, steps=5, snapshots=2).backprop(2, X, T)
