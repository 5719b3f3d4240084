"""A model is called once for each example, and the record is of that call."""

import copy
import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import tinygrad_lecture as tl
from tinygrad_lecture import MLP, Embedding, Layer, Module, Value, fit, gradcheck

CALLS = itertools.count()  # nothing can wind it back, so it shows calls that are undone too


def calls_in(work):
    before = next(CALLS)
    work()
    return next(CALLS) - before - 1


class Given(Module):
    """A model whose `__call__` is the function given."""

    def __init__(self, call, inputs=2, outputs=1):
        self.a, self.call = Layer(inputs, outputs, "tanh", seed=0), call

    def __call__(self, x):
        next(CALLS)
        return self.call(self, x)


class Line(Module):
    def __init__(self):
        self.w = Value(2.0)

    def __call__(self, x):
        next(CALLS)
        return self.w * x


class Keeping(Module):
    def __init__(self):
        self.a, self.out = Layer(2, 2, "tanh", seed=0), Layer(2, 1, "linear", seed=1)
        self.spare, self.log = Value(1.0), []

    def __call__(self, x):
        next(CALLS)
        print("called on", x)
        self.log.append(x)
        self.h = self.a(x)
        self.unused = self.h[0] * 2
        return self.out(self.h)


def matrix(layer):
    return np.array([[w.data for w in neuron.w] for neuron in layer.neurons])


X, T = [[1.0, 2.0], [0.5, -1.0], [3.0, 0.0]], [1, 0, -1]
WAYS = {
    "loss": lambda model, X, T: model.loss(X, T),
    "backprop": lambda model, X, T: model.backprop(X, T).grad_x,
    "predict": lambda model, X, T: model.predict(X),
    "fit": lambda model, X, T: fit(model, X, T, 0.1, 1, compiled=False, progress=False),
}


@pytest.mark.parametrize("way", WAYS)
def test_calls_prints_and_logs_come_once_for_each_example(way, capsys):
    model = Keeping()
    assert calls_in(lambda: WAYS[way](model, X, T)) == 3
    assert capsys.readouterr().out.splitlines() == [f"called on {x}" for x in X]
    assert model.log == X
    assert len(model.parameters()) == 10  # the inputs in its log are not among them


@pytest.mark.parametrize("way", WAYS)
def test_a_flat_list_needs_no_trial_call(way):
    assert calls_in(lambda: WAYS[way](Keeping(), X[0], 1)) == 1
    assert calls_in(lambda: WAYS[way](Line(), [1, 2, 3], T)) == 3
    both = Given(lambda self, x: self.a(x), outputs=2)
    assert calls_in(lambda: WAYS[way](both, [1, 2], [0, 1])) == 1


def test_each_number_is_an_example_unless_they_fill_the_first_layer():
    features, xs = Given(lambda self, x: self.a([x, x * x])), np.array([1, 2, 3])
    expected = np.tanh(matrix(features.a) @ [xs, xs**2])[0]
    np.testing.assert_allclose(features.predict(xs), expected)
    assert features.loss(xs, [0, 0, 0]).data == pytest.approx(np.mean(expected**2) / 2)
    assert gradcheck(features, xs, [0, 0, 0])
    assert Embedding(3, 2).predict([0, 2, 1]).shape == (3, 2)


@pytest.mark.parametrize("way", WAYS)
def test_a_flat_list_read_the_wrong_way_stops_at_one_call_and_says_what_to_write(way):
    def refused(model, X, advice):
        with pytest.raises(TypeError, match=advice):
            WAYS[way](model, X, [0] * len(X))

    summing = Given(lambda self, xs: self.a(sum(xs)), inputs=1)
    assert calls_in(lambda: refused(summing, [1, 2, 3], r"pass \[X\] and \[T\]")) == 1
    features = Given(lambda self, x: self.a([x, x * x]))
    assert calls_in(lambda: refused(features, [1, 2], r"pass \[\[x\] for x in X\]")) == 1


def test_a_cache_gives_backprop_the_answer_of_predict():
    def caching():
        def call(self, x):
            self.cache["k"].append(self.a(x))
            return sum(self.cache["k"])

        model = Given(call)
        model.cache = {"k": []}
        return model

    y = math.tanh(matrix(caching().a)[0] @ [1, 2])
    assert caching().predict([1, 2])[0] == pytest.approx(y)
    assert caching().backprop([1, 2], 0).y == pytest.approx(y)
    assert caching().loss([1, 2], 0).data == pytest.approx(y * y / 2)


def test_a_kept_value_has_its_gradient():
    model = Keeping()
    run = model.backprop([1, 2], 0.5)
    expected = (run.y - 0.5) * matrix(model.out)[0]
    assert run.gradient(model.h[0]) == pytest.approx(expected[0])
    np.testing.assert_allclose(run.gradient([model.h, tuple(model.h)]), [expected] * 2)
    assert run.gradient(np.array([model.h])).shape == (1, 2)
    assert run.gradient([model.unused, model.spare]) == [0, 0]


def test_a_value_from_elsewhere_has_no_gradient_in_a_run():
    model = Keeping()
    model([1, 2])
    earlier, batch = model.h, model.backprop(X, T)
    last = model.h
    model([1, 2])
    for run, stranger in ((batch, earlier), (batch, model.h), (batch.example(1), last)):
        with pytest.raises(ValueError, match="not part of this run"):
            run.gradient(stranger)
    assert batch.example(3).gradient(last) == batch.gradient(last)
    with pytest.raises(TypeError, match="only a Value"):
        batch.gradient([1.0])


def test_a_parameters_gradient_is_what_backward_gives():
    model = Keeping()
    model.loss(X, T).backward()
    parameters = model.parameters()
    assert model.backprop(X, T).gradient(parameters) == pytest.approx([p.grad for p in parameters])


@pytest.mark.parametrize(
    "features",
    [
        lambda x: [x[0] == x[1], x[0] + 1 == x[1] + 1],
        lambda x: [len(set(x)), {2.0: 5}.get(x[0], 0)],
        lambda x: [math.sin(2 * x[0]), math.floor(x[1] / 3)],
        lambda x: [[7, 8, 9][int(x[0])], round(x[1]) + x[0] % 3 + x[0] // 2],
        lambda x: np.array(x, dtype=float) / 2,
        lambda x: np.radians(x) + np.round(x) + np.hypot(*x),
        lambda x: [Value(x[0]), float(f"{x[1]:.1f}")],
    ],
)
def test_code_written_for_floats_gives_backprop_the_same_in_one_call(features):
    model, runs = Given(lambda self, x: self.a(features(x))), []
    assert calls_in(lambda: runs.append(model.backprop([2, 2], 0))) == 1
    assert runs[0].y == model.predict([2, 2])[0]


def test_a_question_about_an_inputs_type_has_the_answer_that_predict_gets():
    class Clipping(tl.Module):
        def __init__(self):
            self.unit = tl.Neuron(2, "linear", seed=0)

        def __call__(self, x):
            return self.unit([min(v, 1.0) if isinstance(v, float) else v for v in x])

    model = Clipping()
    assert model.backprop([[5.0, 0.5]], [0.0]).y == model.predict([[5.0, 0.5]])


def test_equal_inputs_are_different_variables_to_a_derivative_inside_the_model():
    def curvature(self, x):
        x = [Value(v) for v in x]
        return tl.hessian(self.a(x), x)[0][1] * self.a.neurons[0].w[0]

    def slope(self, x):
        return tl.grad(lambda u, v: self.a([u * x[1], v]))(*x)[0]

    for model in (Given(curvature), Given(slope)):
        assert model.backprop([1, 1], 0).y == model.predict([1, 1])[0]
    h, (u, v) = 1e-6, np.eye(2)
    losses = [model.loss(1 + h * step, 0).data for step in (u, -u, v, -v)]
    expected = np.subtract(losses[::2], losses[1::2]) / (2 * h)
    np.testing.assert_allclose(model.backprop([1, 1], 0).grad_x, expected, rtol=1e-6)
    with pytest.raises(TypeError, match=r"Value\(float\(x\)\)"):
        Given(lambda self, x: tl.hessian(self.a(x), x)[0][1]).backprop([1, 1], 0)


def test_an_error_in_the_models_code_names_the_example():
    model = Given(lambda self, x: self.a(x))
    with pytest.raises(ValueError, match=r"given row 1 of X .*\[1.0, 2.0, 3.0\]"):
        model.loss([[1, 2], [1, 2, 3]], range(2))


def test_a_function_that_takes_only_floats_says_so_and_is_not_called_again():
    def refused():
        with pytest.raises(TypeError, match="dtype=float"):
            Given(lambda self, x: self.a(np.abs(np.fft.fft(x)))).backprop(X, T)

    assert calls_in(refused) == 1
    run = Given(lambda self, x: self.a(np.abs(np.fft.fft(np.array(x, float))))).backprop(X, T)
    np.testing.assert_allclose(run["a"].inputs, np.abs(np.fft.fft(X)))
    with pytest.raises(ValueError, match="grad_x is unknown"):
        run.grad_x  # noqa: B018


def test_grad_x_is_right_or_refused():
    model = Given(lambda self, x: self.a([tl.sin(x[0]), x[1] * x[0] / 2]))
    (u, v), run = matrix(model.a)[0], model.backprop([2, 2], 0)
    expected = run.y * (1 - run.y**2) * np.array([u * math.cos(2) + v, v])
    for record in (run, copy.deepcopy(run)):
        np.testing.assert_allclose(record.grad_x, expected)
    for leave in (math.sin, lambda x: getattr(x, "data", x)):
        run = Given(lambda self, x, f=leave: self.a([f(x[0]), x[0]])).backprop([2, 2], 0)
        with pytest.raises(ValueError, match="grad_x is unknown"):
            run.grad_x  # noqa: B018


def test_a_record_of_a_model_of_ones_own_can_be_pickled():
    run = Keeping().backprop(X, T)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(run)).grad_x, run.grad_x)


def test_predict_runs_in_evaluation_mode_and_puts_the_mode_back():
    model = Given(lambda self, x: self.a(x) * (0 if self.training else 1))
    assert model.predict(X).all() and model.training
    assert not model.backprop(X, T).y.any()


def test_an_image_sliced_as_an_array_says_what_to_write():
    images = np.ones((2, 4, 4))
    model = Given(lambda self, im: self.a(im[0:3, 0:3].ravel()), inputs=9)
    for way in WAYS.values():
        with pytest.raises(TypeError, match=r"np\.array\(im\)"):
            way(model, images, [0, 1])
    model.call = lambda self, im: self.a(np.array(im)[0:3, 0:3].ravel())
    grad_x = model.backprop(images, [0, 1]).grad_x
    assert grad_x[:, :3, :3].all() and not grad_x[:, 3].any()


@pytest.mark.parametrize("name", ["columns", "target_columns"])
def test_an_attribute_of_that_name_stays_the_users(name):
    model, frame = Given(lambda self, x: self.a(x), outputs=2), pd.DataFrame(X, columns=["p", "q"])
    setattr(model, name, 2)
    fit(model, frame, frame / 4, 0.1, 2)
    assert getattr(model, name) == 2
    np.testing.assert_array_equal(model.predict(frame[["q", "p"]]), model.predict(X))
    assert model.loss(frame, frame[["q", "p"]]).data == model.loss(X, X).data


def test_a_connection_out_of_range_says_what_its_numbers_mean():
    run = MLP(2, [3, 2, 1]).backprop([1, 2], 0)
    meanings = "receiving unit in layer 3, up to 2, .* in layer 2, up to 3.* l is the sending layer"
    with pytest.raises(IndexError, match=meanings):
        run.connection(2, 3, 1)
    with pytest.raises(IndexError, match=r"the layer that the weights leave, is 0.* ends at 3"):
        run.connection(0, 1, 1)


def test_a_function_of_an_input_still_works_as_a_float_in_backprop():
    model = Given(lambda self, x: self.a([math.exp(tl.sin(x[0])), x[1]]))
    assert model.backprop([[1.0, 2.0]], [0]).y == model.predict([[1.0, 2.0]])
