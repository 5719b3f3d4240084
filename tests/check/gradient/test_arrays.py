import json
import re

import numpy as np
import pytest

from tinygrad_lecture import gradcheck
from tinygrad_lecture.check.gradient.arrays import check_layer

SPOILED = {
    "sign": lambda g, w: -g,
    "scale": lambda g, w: 32 * g,
    "transposed": lambda g, w: g.T,
    "penalty": lambda g, w: g - 0.01 * w,
    "shape": lambda g, w: g.ravel(),
    "unknown": lambda g, w: g * g,
}


def network(sizes, examples, seed=0, dtype=float):
    """A ReLU classifier written in NumPy: its loss, its arrays and its right backward pass."""
    source, layers = np.random.default_rng(seed), range(1, len(sizes))
    X = source.normal(size=(examples, sizes[0])).astype(dtype)
    labels, point = source.integers(sizes[-1], size=examples), {}
    for l in layers:
        weights = source.normal(size=sizes[l - 1 : l + 1]) / np.sqrt(sizes[l - 1])
        point[f"W{l}"] = weights.astype(dtype)
        point[f"b{l}"] = source.normal(0, 0.1, sizes[l]).astype(dtype)

    def forward(arrays):
        z = [X]
        for l in layers:
            a = z[-1] @ arrays[f"W{l}"] + arrays[f"b{l}"]
            z.append(np.maximum(a, 0))
        powers = np.exp(a - a.max(1, keepdims=True))
        return [*z[:-1], powers / powers.sum(1, keepdims=True)]

    def loss(**arrays):
        return -np.log(forward(arrays)[-1][np.arange(examples), labels]).mean()

    def grad(**arrays):
        z, grads = forward(arrays), {}
        delta = (z[-1] - np.eye(sizes[-1], dtype=dtype)[labels]) / examples
        for l in reversed(layers):
            grads = {f"W{l}": z[l - 1].T @ delta, f"b{l}": delta.sum(0)} | grads
            delta = delta @ arrays[f"W{l}"].T * (z[l - 1] > 0)
        return grads

    return loss, point, grad


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("seed", range(6))
def test_a_right_network_passes_however_its_gradients_are_given(dtype, seed):
    loss, point, grad = network([20, 30, 30, 5], 32, seed, dtype)
    grads = grad(**point)
    for given in (grad, grads, list(grads.values()), {f"d{k}": g for k, g in grads.items()}):
        report = gradcheck(loss, point, grad=given)
        assert report and report.slips == {}, str(report)
    assert report.reason == "dW1, db1, dW2, db2, dW3 and db3 are right."


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ["W1", "W2"])  # the second is square
@pytest.mark.parametrize("slip", SPOILED)
def test_each_slip_is_named_in_its_own_array(slip, name, dtype):
    loss, point, grad = network([6, 9, 9, 4], 32, 0, dtype)
    grads = grad(**point)
    grads[name] = SPOILED[slip](grads[name], point[name])
    report = gradcheck(loss, point, grad=grads)
    assert report.verdict == "fail" and report.slips == {name: slip}, str(report)
    assert json.loads(json.dumps(report.as_dict()))["slips"] == {name: slip}


def test_a_factor_is_traced_to_the_size_that_it_equals():
    loss, point, grad = network([6, 9, 4], 32)
    grads = grad(**point)
    assert gradcheck(loss, point, grad=grads | {"W1": 32 * grads["W1"]}).reason == (
        "dW1 is 32 times too large, and 32 is the number of rows of X: a sum where the loss takes "
        "a mean. db1, dW2 and db2 are right."
    )
    report = gradcheck(loss, point, grad=grads | {"b2": grads["b2"] / 1.0005})
    assert "db2 is 1.0005 times too small." in report.reason


@pytest.mark.parametrize("seed", range(5))
def test_one_wrong_entry_in_thousands_is_found(seed):
    loss, point, grad = network([100, 50, 10], 32, seed)
    grads, (i, j) = grad(**point), np.random.default_rng(seed).integers(50, size=2)
    true = grads["W1"][i, j]
    grads["W1"][i, j] += 1e-3 * grads["W1"].std()
    report = gradcheck(loss, point, grad=grads)
    assert report.slips == {"W1": "unknown"}
    assert [row.name for row in report.rows] == [f"W1[{i}, {j}]"]
    assert report.rows[0].measured == pytest.approx(true, abs=1e-8)
    assert report.plot().png()


def test_a_small_error_shows_in_a_small_array():
    for seed in range(10):
        x = normal(3, seed=seed)
        report = gradcheck(lambda x: np.sin(x).sum(), [x], grad=1.001 * np.cos(x))
        assert report.verdict == "fail"


def test_any_factor_would_fit_one_or_two_numbers_so_only_a_whole_one_is_named():
    def slips(factor):
        return gradcheck(
            lambda b: (b * b).sum(), [np.array([1.5, -1.5])], grad=factor * SLOPES
        ).slips

    SLOPES = np.array([3.0, -3.0])
    assert (slips(1.37), slips(4), slips(-1)) == ({"b": "unknown"}, {"b": "scale"}, {"b": "sign"})


def test_examples_in_columns_with_a_bias_that_is_a_column():
    X, Y = normal(3, 7), normal(2, 7)

    def cost(parameters):
        return ((parameters["W1"] @ X + parameters["b1"] - Y) ** 2).sum() / 14

    point = {"W1": normal(2, 3), "b1": np.zeros((2, 1))}
    dZ = (point["W1"] @ X - Y) / 7
    grads = {"dZ1": dZ, "dW1": dZ @ X.T, "db1": dZ.sum(1, keepdims=True)}
    assert gradcheck(cost, point, grad=grads)
    for db, slip, words in [
        (dZ.sum(1), "shape", "keepdims"),
        (dZ, "shape", "summed over axis 1"),
        (dZ[:, -1:], "one example", "whole batch"),
        (7 * grads["db1"], "scale", "number of columns"),
    ]:
        report = gradcheck(cost, point, grad=grads | {"db1": db})
        assert report.slips == {"b1": slip} and words in report.reason
    assert np.array_equal(X, normal(3, 7))


def test_lists_of_matrices_numbers_and_data():
    weights, x, labels = [normal(4, 3), normal(2, 4)], normal(3), np.array([1])

    def loss(weights, gain, labels):
        return gain * (weights[1] @ weights[0] @ x)[labels].sum()

    last = np.outer([0, 1], weights[0] @ x)
    nabla, gain = [2 * np.outer(weights[1][1], x), 2 * last], loss(weights, 1, labels)
    assert gradcheck(loss, [weights, 2.0, labels], grad=(nabla, gain))
    report = gradcheck(loss, [weights, 2.0, labels], grad=([nabla[0], -nabla[1]], gain, None))
    assert report.slips == {"weights[1]": "sign"}
    assert gradcheck(lambda w: w @ w, x, grad=2 * x)
    assert gradcheck(lambda w: (w * w).sum(), weights[0], grad=lambda w: 2 * w)


def test_a_loss_that_reads_the_arrays_themselves():
    W = normal(3, 2)
    assert gradcheck(lambda: np.sin(W).sum(), {"W": W}, grad={"W": np.cos(W)})
    assert np.array_equal(W, normal(3, 2))
    report = gradcheck(lambda V: np.sin(W).sum(), {"V": W.copy()}, grad={"V": np.cos(W)})
    assert "does not change with the V" in report.reason


def test_functions_that_change_their_arguments():
    def loss(x):
        x -= x.max()
        return np.log(np.exp(x, out=x).sum()) + 0 * x.sum()

    def grad(x):
        top = x == x.max()
        x[...] = np.exp(x) / np.exp(x).sum() - top
        return x

    x = normal(2, 3)
    assert gradcheck(loss, {"x": x}, grad=grad) and np.array_equal(x, normal(2, 3))


@pytest.mark.parametrize("source", [np.random, np.random.default_rng(0)])
def test_dropout_is_checked_with_one_mask(source):
    def loss(x):
        return (x * x * (source.random(x.shape) < 0.5)).sum()

    def grad(x):
        return 2 * x * (source.random(x.shape) < 0.5)

    x = normal(5, 6)
    assert gradcheck(loss, [x], grad=grad)
    assert gradcheck(loss, [x], grad=lambda x: grad(x) / 2).slips == {"x": "scale"}
    report = gradcheck(loss, [x], grad=grad(x))
    assert report.verdict == "inconclusive" and "as a function" in report.reason
    report = gradcheck(lambda x: x.sum() * np.random.default_rng().random(), [x], grad=x)
    assert report.verdict == "inconclusive" and "seed" in report.reason


@pytest.mark.parametrize("distance", [0, 1e-15, 1e-12, 1e-9, 1e-7, 1e-6, 1e-5, 1e-3])
def test_a_relu_and_a_maximum_near_their_kinks(distance):
    x, t = normal(4, 5), normal(4, 5, seed=1)
    x[0, :2], x[1, :2] = (distance, -distance), (5, 5 + distance)

    def loss(x):
        return (np.maximum(x, 0) * t).sum() + x.max(1).sum()

    def grad(x):
        return (x > 0) * t + np.eye(5)[x.argmax(1)]

    assert gradcheck(loss, [x], grad=grad)
    assert gradcheck(loss, [x], grad=grad(x)).verdict in ("pass", "kink")
    assert gradcheck(loss, [x], grad=lambda x: -grad(x)).slips == {"x": "sign"}


def test_a_loss_that_works_in_float32_inside():
    def loss(x):
        return np.tanh(x.astype(np.float32)).sum()

    for seed in range(10):
        x = normal(6, 7, seed=seed)
        assert gradcheck(loss, [x], grad=1 - np.tanh(x) ** 2)
        assert gradcheck(loss, [x], grad=1 - np.tanh(x)).verdict == "fail"


@pytest.mark.parametrize("margin", range(2, 26, 2))
def test_a_sure_classifier_in_float32_is_not_blamed_for_its_rounding(margin):
    def softmax(a):
        return np.exp(a) / np.exp(a).sum()

    a = np.float32([margin, 0.3, -0.4])
    grad = softmax(a) - np.float32([1, 0, 0])
    report = gradcheck(lambda a: -np.log(softmax(a)[0]), [a], grad=grad)
    assert report if margin <= 10 else report.verdict != "fail"


@pytest.mark.parametrize(
    ("sizes", "examples", "seed", "dtype", "weights", "biases"),
    [([10, 6, 5, 4], 2, 165, float, 1e-3, 0), ([10, 11, 2], 5, 340, np.float32, 8, 1)],
)
def test_tiny_and_huge_weights_do_not_fail(sizes, examples, seed, dtype, weights, biases):
    loss, point, grad = network(sizes, examples, seed, dtype)
    point = {name: x * (weights if name[0] == "W" else biases) for name, x in point.items()}
    assert gradcheck(loss, point, grad=grad(**point)).verdict != "fail"


def test_a_gradient_that_is_zero_but_for_rounding():
    x, t = normal(8, 3), normal(8, 3, seed=1)

    def loss(x, b):
        return ((x + b - (x + b).mean(0)) * t).sum()

    dx = t - t.mean(0)
    assert gradcheck(loss, [x, normal(3)], grad=[dx, dx.sum(0)])
    assert gradcheck(loss, [x, normal(3)], grad=[dx, t.sum(0)]).slips == {"b": "unknown"}


@pytest.mark.parametrize(
    ("dw", "slip"),
    [
        (lambda x, dout: x.T @ dout, None),
        (lambda x, dout: x.T @ np.ones_like(dout), "upstream"),
        (lambda x, dout: np.outer(x[0], dout[0]), "one example"),
        (lambda x, dout: np.outer(x[-1], dout[-1]), "one example"),
        (lambda x, dout: x.T @ dout / len(x), "scale"),
        (lambda x, dout: np.zeros((3, 4)), "unknown"),
        (lambda x, dout: np.full((3, 4), np.nan), "unknown"),
    ],
)
def test_a_layer_is_tried_with_other_upstream_gradients(dw, slip):
    x, w = normal(5, 3), normal(3, 4)
    report = check_layer(
        lambda x, w: x @ w, {"x": x, "w": w}, lambda dout: (dout @ w.T, dw(x, dout)), normal(5, 4)
    )
    assert report.slips == ({"w": slip} if slip else {})


def test_one_example_of_a_layer_that_keeps_them_in_columns():
    w, a = normal(4, 3), normal(3, 5)
    report = check_layer(lambda w: w @ a, {"w": w}, lambda dz: dz[:, :1] @ a[:, :1].T, normal(4, 5))
    assert report.slips == {"w": "one example"}


def test_a_tiny_gradient_beside_a_large_one_is_still_checked():
    loss, point, grad = network([8, 20, 20, 4], 16, dtype=np.float32)
    point = {name: x / 300 if name[0] == "W" else abs(x) for name, x in point.items()}
    grads = grad(**point)
    assert gradcheck(loss, point, grad=grads)
    assert gradcheck(loss, point, grad=grads | {"W1": -grads["W1"]}).slips == {"W1": "sign"}


W = np.ones((2, 2))


@pytest.mark.parametrize(
    ("loss", "point", "grad", "message"),
    [
        (lambda W: W.sum(), {"W": W}, None, "give their gradients"),
        (lambda W, b: W.sum(), {"W": W, "b": W}, {"dW": W}, "nothing for b"),
        (lambda W, b: W.sum(), [W, W], [W], "each of ['W', 'b']"),
        (lambda W: W.sum(), {"W": W * np.nan}, {"W": W}, "W holds nan"),
        (lambda W: W, {"W": W}, {"W": W}, "loss of W must be one number, not an array"),
        (lambda W: (W.sum(), W), {"W": W}, {"W": W}, "not tuple"),
        (lambda W: None, {"W": W}, {"W": W}, "one number"),
        (lambda W: np.log(-W).sum(), {"W": W}, {"W": W}, "the loss is nan"),
        (lambda W: W.sum(), {"W": W.astype(int)}, {"W": W}, "astype(float)"),
        (lambda W, b: W.sum(), {"W": W, "b": [1, 2]}, {"W": W, "b": [0.5, 1]}, "b.astype"),
        (lambda a, b: 0.0, {"W": W}, {"W": W}, "must take ['W']"),
    ],
)
def test_bad_input_names_the_array(loss, point, grad, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        gradcheck(loss, point, grad=grad)


def three_layers(seed, size, penalty=0.0):
    """A ReLU classifier as CS231n starts one: weights of this size, and biases of 0."""
    random = np.random.default_rng(seed)
    X, T = random.normal(size=(16, 20)), np.eye(5)[random.integers(5, size=16)]
    W1, W2, W3 = (size * random.normal(size=shape) for shape in [(20, 12), (12, 12), (12, 5)])

    def forward(W1, b1):
        z1 = np.maximum(X @ W1 + b1, 0)
        z2 = np.maximum(z1 @ W2, 0)
        return z1, z2, np.exp(z2 @ W3) / np.exp(z2 @ W3).sum(axis=1, keepdims=True)

    def loss(W1, b1):
        return -np.sum(T * np.log(forward(W1, b1)[2])) / 16 + penalty / 2 * np.sum(W1**2)

    z1, z2, p = forward(W1, 0)
    delta = ((p - T) / 16 @ W3.T * (z2 > 0)) @ W2.T * (z1 > 0)
    return loss, {"W1": W1, "b1": np.zeros(12)}, {"W1": X.T @ delta, "b1": delta.sum(axis=0)}


@pytest.mark.parametrize("size", [1e-4, 1e-3])
@pytest.mark.parametrize("seed", range(8))
def test_tiny_weights_among_many_kinks_are_never_failed(seed, size):
    loss, point, grads = three_layers(seed, size)
    report = gradcheck(loss, point, grad=grads)
    assert report or (report.verdict != "fail" and "nearer to 1" in report.reason), str(report)


def test_a_bias_of_zeros_is_not_said_to_lack_a_penalty():
    loss, point, grads = three_layers(0, 0.3)
    report = gradcheck(loss, point, grad=grads | {"b1": grads["b1"] ** 2})
    assert report.slips == {"b1": "unknown"}


def test_a_sum_for_a_mean_is_named_beside_a_right_penalty():
    loss, point, grads = three_layers(0, 0.3, penalty=0.1)
    report = gradcheck(loss, point, grad=grads | {"W1": 16 * grads["W1"] + 0.1 * point["W1"]})
    assert report.slips == {"W1": "scale"}
    assert "without its penalty is 16 times too large" in report.reason


def test_a_loss_may_ignore_its_argument_and_read_the_array_itself():
    params = {"W": normal(3, 2)}
    W, before = params["W"], params["W"].copy()
    assert gradcheck(lambda W: np.sum(params["W"] ** 2), [W], grad=[2 * W])
    assert gradcheck(lambda W: np.sum(params["W"] ** 2), [W], grad=[W]).slips == {"W": "scale"}
    assert gradcheck(lambda V: np.sum(V * W), [W], grad=[W])  # here W is a constant
    assert np.array_equal(W, before)


def test_a_failed_assert_shows_the_whole_report(capsys):
    with pytest.raises(AssertionError):
        assert gradcheck(lambda W: np.sum(W**2), [normal(3, 2)], grad=[-2 * normal(3, 2)])
    assert "dW has the wrong sign" in capsys.readouterr().err
