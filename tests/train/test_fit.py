"""`fit` against known answers, on both paths."""

import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import tinygrad_lecture
from tests.train.models import Formula, data, numbers
from tinygrad_lecture import MLP, SGD, Layer, Neuron, Value, softmax
from tinygrad_lecture.train import progress


def constant(start=0.0):
    return Formula(lambda x, theta: theta, start)


def test_mazurs_example_with_the_biases_left_out(fit):
    W, b = [[[0.15, 0.2], [0.25, 0.3]], [[0.4, 0.45], [0.5, 0.55]]], [[0.35] * 2, [0.6] * 2]
    net = MLP.from_weights(W, b, "sigmoid", "sigmoid")
    weights = [w for layer in net.layers for unit in layer.neurons for w in unit.w]
    loss = tinygrad_lecture.squared_error
    history = fit(net, [0.05, 0.1], [0.01, 0.99], 0.5, 10_001, loss=loss, parameters=weights)
    expected = [0.298371108760, 0.291027773694, 3.51018778298e-5]
    assert history.loss[[0, 1, 10_000]] == pytest.approx(expected, rel=1e-9)
    assert [vector.tolist() for vector in net.weights()[1]] == b


@pytest.mark.parametrize(("reduction", "scale"), [("mean", 1 / 13), ("sum", 1)])
def test_a_step_matches_the_matrix_formula(fit, reduction, scale):
    X, T = data(13, 3)
    unit = Neuron(3, "linear", seed=0)
    theta, Z = np.array(numbers(unit)), np.column_stack([X, np.ones(13)])
    errors = Z @ theta - T[:, 0]
    gradient = scale * Z.T @ errors + 0.2 * np.sign(theta) + 0.3 * theta
    options = {"reduction": reduction, "l1": 0.2, "l2": 0.3, "validation": (X, T)}
    history = fit(unit, X, T, 0.1, 1, record_norms=True, record_path=True, **options)
    assert history.loss == pytest.approx([scale * errors @ errors / 2])
    assert history.validation_loss[0] == pytest.approx(history.loss[0])
    assert history.gradient_norm == pytest.approx([np.linalg.norm(gradient)])
    assert history.path == pytest.approx(np.array([theta, theta - 0.1 * gradient]))
    assert numbers(unit) == history.path[-1].tolist()


@pytest.mark.parametrize("clip", [0.05, 100])
def test_clipping_goes_by_the_norm_of_the_whole_gradient(fit, clip):
    X, T = data(13, 3)
    unit = Neuron(3, "linear", seed=0)
    theta, Z = np.array(numbers(unit)), np.column_stack([X, np.ones(13)])
    velocity, norms = 0, []
    for _ in range(3):
        gradient = Z.T @ (Z @ theta - T[:, 0]) / 13 + 0.3 * theta
        norms.append(np.linalg.norm(gradient))
        velocity = 0.5 * velocity + gradient * min(1, clip / norms[-1])
        theta = theta - 0.1 * velocity
    history = fit(unit, X, T, 0.1, 3, momentum=0.5, l2=0.3, clip=clip, record_norms=True)
    assert numbers(unit) == pytest.approx(theta)
    assert history.gradient_norm == pytest.approx(norms)


def test_a_short_last_batch_is_averaged_over_its_own_size(fit):
    history = fit(
        constant(),
        [0] * 3,
        [1, 3, 10],
        1,
        epochs=2,
        batch_size=2,
        sampling="cyclic",
        record_path=True,
    )
    assert history.path[:, 0].tolist() == [0, 2, 10, 2, 10]
    assert history.steps_per_epoch == 2


def test_the_primers_sweep_settles_into_a_cycle(fit):
    history = fit(
        constant(), [0, 0], [1, -1], 0.5, 100, batch_size=1, sampling="cyclic", record_path=True
    )
    assert history.path[-2:, 0] == pytest.approx([1 / 3, -1 / 3])


def test_the_noise_of_sgd_is_the_lectures():
    options = {"batch_size": 4, "sampling": "replacement", "seed": 0, "record_path": True}
    history = tinygrad_lecture.fit(constant(), [0, 0], [1, -1], 0.5, 200_000, **options)
    assert history.path.var() == pytest.approx(1 / 12, rel=0.02)


def test_a_run_in_pieces_is_one_run(fit):
    X, T = data()
    whole, pieces = (MLP(2, [3, 1], seed=0) for _ in range(2))
    fit(whole, X, T, 0.1, 12, batch_size=5, seed=3, optimizer="adam")
    optimizer = "adam"
    for steps in (1, 7, 4):
        optimizer = fit(
            pieces, X, T, 0.1, steps, batch_size=5, seed=3, optimizer=optimizer
        ).optimizer
    assert numbers(pieces) == pytest.approx(numbers(whole), rel=1e-12)


def test_grad_is_left_alone(fit):
    model = constant()
    model.theta[0].grad = 7.0
    fit(model, [0], [1], 0.5, 2)
    assert (model.theta[0].data, model.theta[0].grad) == (0.75, 7.0)


@pytest.mark.parametrize(
    ("make", "t", "loss"),
    [
        (lambda: Neuron(2, "sigmoid", bias=False, seed=0), 1, math.log(2)),
        (lambda: Layer(2, 3, "softmax", seed=0), 2, math.log(3)),
        (lambda: Formula(lambda x, w: softmax([w * x[0], x[1]]), 1), 0, math.log(2)),
        (lambda: Layer(2, 2, "tanh", seed=0), [1, 2], 2.5),
    ],
)
def test_the_default_loss_goes_with_the_output(fit, make, t, loss):
    assert fit(make(), [[0, 0]], [t], 0.1, 1).loss == pytest.approx([loss])


def test_validation_comes_first_last_and_once_an_epoch(fit):
    history = fit(constant(), [0] * 4, [1] * 4, 0.5, 5, batch_size=2, validation=([0], [2]))
    assert history.validation_steps.tolist() == [0, 2, 4, 5]
    assert history.validation_loss == pytest.approx([(1 + 0.5**s) ** 2 / 2 for s in (0, 2, 4, 5)])
    assert len(fit(constant(), [0], [1], steps=500, validation=([0], [2])).validation_loss) == 101


def test_a_callback_sees_the_model_and_may_steer_or_stop(fit):
    model, seen, shift = constant(), [], [0.0]

    def callback(history):
        seen.append((history.steps, model.theta[0].data))
        model.theta[0].data, history.optimizer.lr, shift[0] = 0.0, 0.25, 15.0
        return history.steps == 4 or "anything but True"

    def loss(y, t):
        return (y - t - shift[0]) ** 2 / 2

    history = fit(model, [0], [1], 0.5, 100, loss=loss, callback=callback, every=2)
    assert seen == [(2, 0.75), (4, 7.0)]
    assert history.steps == 4


def test_ctrl_c_leaves_the_model_and_optimiser_at_one_step(fit, monkeypatch):
    def interrupt(self, done, loss=None):
        if done > 2:
            raise KeyboardInterrupt

    X, T = data()
    net, other = (MLP(2, [3, 1], seed=0) for _ in range(2))
    optimizer, options = SGD(net.parameters(), 0.01), {"batch_size": 2, "seed": 0}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(progress.Progress, "show", interrupt)
        fit(net, X, T, steps=10**7, optimizer=optimizer, **options)
    assert 2 < optimizer.steps < 10**5
    whole = fit(other, X, T, 0.01, optimizer.steps, **options)
    assert caught.value.history.loss.tolist() == whole.loss.tolist()
    assert numbers(net) == numbers(other)


def test_a_penalty_does_not_hide_a_loss_that_is_cut_off(fit):
    model = Formula(lambda x, w: 2 * w, 1)
    with pytest.raises(TypeError, match=r"lost through \.data at line"):
        fit(model, [0], [3], loss=lambda y, t: (y.data - t) ** 2 + model.theta[0] ** 2)


def test_a_model_that_is_cut_off_is_refused(fit):
    with pytest.raises(TypeError, match=r"lost through \.data.*w\.data \* x"):
        fit(Formula(lambda x, w: w.data * x, 1), [1, 2], [3, 4])


def test_flat_parts_of_a_model_or_a_loss_are_no_error(fit):
    model = Formula(lambda x, w: max(w * x, 0), 1)
    assert fit(model, [-1, 1], [2, 3], 1, 2).loss.tolist() == [2, 1.25]
    assert fit(model, [1], [1], steps=1, loss=lambda y, t: max(0, 1 - t * y)).loss.tolist() == [0]


def test_a_callback_may_shuffle_the_callers_data(fit):
    X, T = np.array([1.0, 2.0]), np.array([2, 4])

    def shuffle(history):
        X[:], T[:] = X[::-1].copy(), T[::-1].copy()

    history = fit(Formula(lambda x, w: w * x, 2), X, T, steps=2, callback=shuffle)
    assert history.loss.tolist() == [0, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options", [{"lr": 0.1}, {"reduction": "sum", "batch_size": 16, "lr": 0.005}]
)
def test_gradient_descent_on_wine_warns_until_it_is_scaled(options):
    from sklearn.datasets import load_wine

    def accuracy(X):
        net = MLP(13, [16, 3], output="softmax", seed=0)
        tinygrad_lecture.fit(net, X, T, seed=0, **options)
        return np.mean(net.predict(X).argmax(axis=1) == T)

    X, T = load_wine(return_X_y=True, as_frame=True)
    with pytest.warns(UserWarning, match="reaches 1680. Train a new network without lr"):
        assert accuracy(X) < 0.5
    scaled = (X - X.mean()) / X.std()
    assert accuracy(scaled) > 0.99
    assert accuracy(4 * scaled) > 0.99  # large, but it learns


def test_memory_grows_only_by_the_history():
    def peak(steps):
        tracemalloc.start()
        tinygrad_lecture.fit(MLP(2, [8, 1], seed=0), *data(99), 0.01, steps, batch_size=16)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1000)
    assert peak(220_000) - peak(20_000) < 200_000 * 8 * 4


def test_a_bar_appears_on_long_runs_only(capsys, monkeypatch):
    tinygrad_lecture.fit(constant(), [0], [1], steps=3)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    tinygrad_lecture.fit(constant(), [0], [1], steps=3, progress=False)
    assert capsys.readouterr().err == ""
    tinygrad_lecture.fit(constant(), [0], [1], steps=3)
    assert "1/3" in capsys.readouterr().err


def test_the_bar_says_why_a_run_is_plain_before_its_first_step_ends(capsys, monkeypatch):
    def loss(y, t):
        said.append(capsys.readouterr().err)
        return (y - t) ** 2 if y > t else t - y

    said = []
    monkeypatch.setattr(progress, "PATIENCE", 0)
    history = tinygrad_lecture.fit(constant(), [0] * 40, [1] * 40, 0.1, 1, loss=loss, compiled=True)
    assert history.backend == "plain"
    assert history.reason
    assert "".join(said).count(history.reason) == 1


FRAME = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"steps": 5, "epochs": 5}, ValueError, "not both"),
        ({"steps": 2.5}, ValueError, "steps is a whole number"),
        ({"steps": math.inf}, ValueError, "steps is a whole number"),
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"batch_size": 10**9, "sampling": "replacement"}, ValueError, "at most 1,000,000"),
        ({"steps": 10**12}, ValueError, "at most 250,000,000 steps"),
        ({"epochs": 10**8, "record_path": True}, ValueError, "83,333,333 steps with record_path"),
        ({"lr": math.nan}, ValueError, "lr must be"),
        ({"loss": lambda y, t: (y.data - t) ** 2}, TypeError, "not with .data"),
        ({"loss": lambda y, t: (Value(y.data) - t) ** 2}, TypeError, "not with .data"),
        ({"loss": lambda y, t: float((y > 2) != t)}, ValueError, "a comparison"),
        ({"sampling": "random"}, ValueError, "'shuffle' or"),
        ({"seed": -1}, ValueError, "seed"),
        ({"optimizer": "rmsprop"}, ValueError, "'sgd' or 'adam'"),
        ({"optimizer": "adam", "momentum": 0.9}, ValueError, "momentum is for SGD"),
        ({"optimizer": SGD([Value(1.0)])}, ValueError, "none of the parameters"),
        ({"parameters": [Value(1.0)]}, ValueError, "none of the parameters"),
        ({"reduction": "max"}, ValueError, "'mean' or 'sum'"),
        ({"clip": 0}, ValueError, "leave it out"),
        ({"clip": -1}, ValueError, "clip"),
        ({"momentum": 1}, ValueError, "less than 1"),
        ({"l2": -1}, ValueError, "l2"),
        ({"loss": "mse"}, TypeError, "function of"),
        ({"callback": 3}, TypeError, "callback"),
        ({"validation": FRAME}, TypeError, "pair"),
        ({"validation": ([[1, 2, 3]], [0])}, ValueError, "validation set.*2 input"),
        ({"validation": (FRAME.set_axis(["b", "c"], axis=1), [0, 1])}, ValueError, "lacks.*'a'"),
        ({"T": pd.Series([0, 1], index=[1, 0])}, ValueError, r"T.loc\[X.index\]"),
        ({"T": np.array(["no", "yes"])}, TypeError, "holds 'no'.*factorize"),
        ({"T": [0, 1, 1]}, ValueError, "2 example.* 3"),
        ({"T": [0, -1]}, ValueError, "row 1 of T"),
        ({"X": [[1, 2], [3, math.nan]]}, ValueError, "row 1 of X"),
        ({"model": MLP}, TypeError, "needs a Module"),
    ],
)
def test_bad_arguments_change_nothing(options, error, message):
    net = MLP(2, [1], output="sigmoid", seed=0)
    before = numbers(net)
    with pytest.raises(error, match=message):
        tinygrad_lecture.fit(**{"model": net, "X": FRAME, "T": [0, 1]} | options)
    assert numbers(net) == before


def test_handwritten_digits_from_a_frame_to_the_error_signal_of_a_mistake(tmp_path):
    from sklearn.datasets import load_digits

    X, T = load_digits(return_X_y=True, as_frame=True)
    X, held_out = X / 16, X.index % 4 == 0
    net = MLP(64, [32, 10], output="softmax", seed=0)
    history = tinygrad_lecture.fit(
        net, X[~held_out], T[~held_out], 0.1, epochs=100, batch_size=32, seed=0
    )
    assert history.compiled
    net.save(tmp_path / "digits.json")
    net = MLP.load(tmp_path / "digits.json")
    right = net.predict(X[held_out]).argmax(axis=1) == T[held_out]
    assert right.mean() > 0.955

    wrong = right.idxmin()
    run = net.backprop(X.loc[wrong], T[wrong])
    assert run.delta(3) == pytest.approx(run.y - np.eye(10)[T[wrong]])
    assert run.grad_W(2) == pytest.approx(np.outer(run.delta(3), run.z(2)))
