"""The shapes of each layer in `numpy_layers.py`, its twin in PyTorch, and mistakes to plant in it.

A mistake is an edit to the source of a backward pass, and the kind that it should be called, in
each gradient that it spoils. The edits and their kinds were written, and labelled, by a model.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import randint, randn, uniform

from . import numpy_layers as layers


@dataclass(frozen=True)
class Case:
    """`twin` is the forward pass in PyTorch, given `torch.nn.functional` and then the inputs."""

    forward: Callable
    backward: Callable
    inputs: dict
    twin: Callable | None
    mistakes: list[tuple[str, str, dict[str, str]]]
    no_grad: str = ""
    slips: dict[str, str] | None = None  # set once a mistake is planted. Empty if it raises
    edit: str = ""

    @property
    def name(self) -> str:
        return f"{self.forward.__name__}, {self.backward.__name__} {self.edit}".strip()


def edited(function: Callable, old: str, new: str) -> Callable:
    """A copy of one of the layers' functions, with one piece of its source replaced."""
    source, names = inspect.getsource(function), dict(vars(layers))
    assert source.count(old) == 1, (function, old)
    exec(source.replace(old, new), names)
    return names[function.__name__]


def wrong_cases() -> Iterator[Case]:
    for case in RIGHT:
        for old, new, slips in case.mistakes:
            backward = edited(case.backward, old, new)
            yield replace(case, backward=backward, slips=slips, edit=f"[{old} → {new}]")


def _labels(N, C):
    return randint(C, size=N)


def _images(N, H, W):
    return randn(N, 2 * H, 2 * W)


def _batchnorm(F, x, gamma, beta, state):
    return F.batch_norm(x, None, None, gamma, beta, training=True)


_NORM = {"x": "N D", "gamma": "D", "beta": "D"}
_WORDS = {"x": lambda N, T, V: randint(V, size=(N, T)), "W": "V D"}

# fmt: off
RIGHT = [
    Case(layers.affine, layers.affine_back, {"x": "N D", "w": "D M", "b": "M"},
         lambda F, x, w, b: F.linear(x, w.T, b), [
        ("x.reshape(len(x), -1).T @ dout", "dout.T @ x", {"w": "transposed"}),
        (".T @ dout", ".T @ dout / len(x)", {"w": "scale"}),
        (".T @ dout", ".T @ dout + 0.1 * w", {"w": "penalty"}),
        (".T @ dout", ".T @ np.ones_like(dout)", {"w": "upstream"}),
        ("x.reshape(len(x), -1).T @ dout", "np.outer(x[0], dout[0])", {"w": "one example"}),
        ("dout.sum(axis=0)", "dout.mean(axis=0)", {"b": "scale"}),
        ("dout.sum(axis=0)", "dout.sum(axis=1)", {"b": "shape"}),
        ("dout.sum(axis=0)", "dout[-1]", {"b": "one example"}),
        ("dout.sum(axis=0)", "dout.sum()", {"b": "shape"}),
        ("dout @ w.T", "dout @ w", {}),
    ]),
    Case(layers.linear, layers.linear_back, {"A": "D M", "W": "H D", "b": "H 1"},
         lambda F, A, W, b: W @ A + b, [
        ("np.dot(dZ, A.T)", "np.dot(A, dZ.T)", {"W": "transposed"}),
        ("np.dot(dZ, A.T)", "np.dot(dZ, A.T) / A.shape[1]", {"W": "scale"}),
        ("np.dot(dZ, A.T)", "np.dot(dZ[:, :1], A[:, :1].T)", {"W": "one example"}),
        (", keepdims=True", "", {"b": "shape"}),
        ("np.sum(dZ, axis=1, keepdims=True)", "dZ[:, :1]", {"b": "one example"}),
        ("np.dot(W.T, dZ)", "-np.dot(W.T, dZ)", {"A": "sign"}),
    ]),
    Case(layers.sigmoid_layer, layers.sigmoid_layer_back, {"a": "D 1", "w": "H D", "b": "H 1"},
         lambda F, a, w, b: (w @ a + b).sigmoid(), [
        ("np.dot(delta, a.transpose())", "np.dot(a, delta.transpose())", {"w": "transposed"}),
        (", delta]", ", delta.ravel()]", {"b": "shape"}),
        (", delta]", ", dout]", {"b": "unknown"}),
        ("back(dout, np", "back(-dout, np", dict.fromkeys("awb", "sign")),
        ("back(dout, np", "back(1, np", dict.fromkeys("awb", "upstream")),
    ]),
    Case(layers.sigmoid, layers.sigmoid_back, {"z": "H 1"}, lambda F, z: z.sigmoid(), [
        ("dout * ", "", {"z": "upstream"}),
        ("(1 - sigmoid(z))", "(sigmoid(z) - 1)", {"z": "sign"}),
        ("sigmoid(z) * (1 - sigmoid(z))", "z * (1 - z)", {"z": "unknown"}),
    ]),
    Case(layers.relu, layers.relu_back, {"x": "N D"}, lambda F, x: x.relu(), [
        ("dout * ", "1.0 * ", {"x": "upstream"}),
        ("(x > 0)", "(dout > 0)", {"x": "unknown"}),
        ("(x > 0)", "np.maximum(0, x)", {"x": "unknown"}),
    ]),
    Case(layers.relu_in_place, layers.relu_in_place_back, {"Z": "H M"}, lambda F, Z: Z.relu(), [
        ("<= 0", "< 0", {"Z": "unknown"}),
        ("return dA", "return dA.T", {"Z": "transposed"}),
    ]),
    Case(layers.tanh, layers.tanh_back, {"x": "N D"}, lambda F, x: x.tanh(), [
        ("out**2", "np.tanh(out) ** 2", {"x": "unknown"}),
        ("1 - out**2", "out**2 - 1", {"x": "sign"}),
    ]),
    Case(layers.tanh_float32, layers.tanh_back, {"x": "N D"}, lambda F, x: x.tanh(), [
        ("out**2", "out", {"x": "unknown"}),
        ("dout * ", "", {"x": "upstream"}),
    ]),
    Case(layers.softmax, layers.softmax_back, {"x": "N C"}, lambda F, x: x.softmax(1), [
        ("(dout - (dout * p).sum(axis=1, keepdims=True))", "(1 - p) * dout", {"x": "unknown"}),
        ("axis=1", "axis=0", {"x": "unknown"}),
    ]),
    Case(layers.dropout, layers.dropout_back, {"x": "N D", "keep": 0.8}, None, [
        ("* mask", "* (mask > 0)", {"x": "scale"}),
        ("* mask", "* (np.random.rand(*mask.shape) < 0.8) / 0.8", {"x": "unknown"}),
    ]),
    Case(layers.softmax_loss, layers.softmax_loss_back, {"x": "N C", "y": _labels},
         lambda F, x, y: F.cross_entropy(x, y), [
        ("dx / len(y)", "dx", {"x": "scale"}),
        ("dx / len(y)", "dx / dx.shape[1]", {"x": "scale"}),
        ("dx / len(y)", "-dx / len(y)", {"x": "sign"}),
        ("np.arange(len(y)), y", ":, y", {"x": "unknown"}),
    ]),
    Case(layers.hinge_loss, layers.hinge_loss_back, {"x": "N C", "y": _labels},
         lambda F, x, y: F.multi_margin_loss(x, y) * x.shape[1], [
        ("dx.sum(axis=1)", "1", {"x": "unknown"}),
        (" / len(y)", "", {"x": "scale"}),
        ("dout * ", "", {"x": "upstream"}),
    ]),
    Case(layers.logistic_cost, layers.logistic_cost_back,
         {"AL": lambda M: uniform(0.05, 0.95, (1, M)), "Y": lambda M: randint(2, size=(1, M))},
         lambda F, AL, Y: F.binary_cross_entropy(AL, Y.double()), [
        ("-(np", "(np", {"AL": "sign"}),
        (" / Y.shape[1]", "", {"AL": "scale"}),
    ]),
    Case(layers.quadratic_cost, layers.quadratic_cost_back, {"a": "H 1", "y": "H 1"},
         lambda F, a, y: F.mse_loss(a, y, reduction="sum") / 2, [
        ("a - y", "y - a", {"a": "sign"}),
        ("a - y", "2 * (a - y)", {"a": "scale"}),
        ("a - y", "a - y.ravel()", {"a": "shape"}),
    ], no_grad="y"),
    Case(layers.ridge_loss, layers.ridge_loss_back, {"w": "D", "x": "N D", "t": "N", "reg": 0.1},
         lambda F, w, x, t, reg: F.mse_loss(x @ w, t) + reg * w @ w, [
        (" + 2 * reg * w", "", {"w": "penalty"}),
        ("2 * reg", "reg", {"w": "penalty"}),
        ("+ 2 * reg", "- 2 * reg", {"w": "penalty"}),
    ], no_grad="x t"),
    Case(layers.batchnorm, layers.batchnorm_back, _NORM | {"state": {}}, _batchnorm, [
        (" - dunit.mean(axis=0)", "", {"x": "unknown"}),
        ("dout * gamma", "dout", {"x": "unknown"}),
        ("(dout * unit).sum", "(dout * unit).mean", {"gamma": "scale"}),
        ("dout.sum(axis=0)", "dout[0]", {"beta": "one example"}),
    ]),
    Case(layers.batchnorm, layers.batchnorm_back_in_stages, _NORM | {"state": {}}, _batchnorm, [
        ("-0.5", "0.5", {"x": "unknown"}),
        ("dmean / N", "dmean", {"x": "unknown"}),
        ("np.sum(dout, axis=0)", "np.full(len(gamma), float(N))", {"beta": "upstream"}),
    ]),
    Case(layers.layernorm, layers.layernorm_back, _NORM,
         lambda F, x, gamma, beta: F.layer_norm(x, gamma.shape, gamma, beta), [
        (" - along", "", {"x": "unknown"}),
        ("(dout * unit).sum(axis=0)", "(dout * unit).sum(axis=1)", {"gamma": "shape"}),
        ("(dout * unit).sum(axis=0)", "(dout * unit)[0]", {"gamma": "one example"}),
    ]),
    Case(layers.conv, layers.conv_back, {"x": "N C H W", "w": "F C 3 3", "b": "F"},
         lambda F, x, w, b: F.conv2d(x, w, b, padding=1), [
        ("dw +=", "dw =", {"w": "unknown"}),
        ("dpadded[:, :, 1:-1, 1:-1]", "dpadded", {"x": "shape"}),
        ("1:-1, 1:-1", ":-2, :-2", {"x": "unknown"}),
        ("dout.sum(axis=(0, 2, 3))", "dout[0].sum(axis=(1, 2))", {"b": "one example"}),
        ("-1], dw", "-1], dw / len(dout)", {"w": "scale"}),
    ]),
    Case(layers.conv1d, layers.conv1d_back, {"x": lambda T, K: randn(T + K - 1), "w": "K"},
         lambda F, x, w: F.conv1d(x[None], w[None, None])[0], [
        ("(dout, w)", "(dout, w[::-1])", {"x": "unknown"}),
        ("(x, dout,", "(x, np.ones(len(dout)),", {"w": "upstream"}),
    ]),
    Case(layers.max_pool, layers.max_pool_back, {"x": _images}, lambda F, x: F.max_pool2d(x, 2), [
        ("axis=(2, 4)", "axis=4", {"x": "unknown"}),
        ("mask * dout[:, :, None, :, None]", "mask * 1.0", {"x": "upstream"}),
    ]),
    Case(layers.average_pool, layers.average_pool_back, {"A": _images},
         lambda F, A: F.avg_pool2d(A, 2), [
        (" / 4", "", {"A": "scale"}),
        ("dout[i, h, w]", "dout[0, h, w]", {"A": "unknown"}),
    ]),
    Case(layers.rnn_step, layers.rnn_step_back,
         {"x": "N D", "h": "N H", "Wx": "D H", "Wh": "H H", "b": "H"},
         lambda F, x, h, Wx, Wh, b: (x @ Wx + h @ Wh + b).tanh(), [
        ("h.T @ da", "da.T @ h", {"Wh": "transposed"}),
        ("da @ Wh.T", "da @ Wh", {"h": "unknown"}),
        ("da.sum", "dout.sum", {"b": "unknown"}),
        ("x.T @ da", "x.T @ da + 0.01 * Wx", {"Wx": "penalty"}),
    ]),
    Case(layers.rnn_cell, layers.rnn_cell_back,
         {"xt": "D M", "a_prev": "H M", "Wax": "H D", "Waa": "H H", "ba": "H 1"},
         lambda F, xt, a_prev, Wax, Waa, ba: (Wax @ xt + Waa @ a_prev + ba).tanh(), [
        ('np.dot(dz, cache["a_prev"].T)', 'np.dot(cache["a_prev"], dz.T)', {"Waa": "transposed"}),
        ("np.sum", "np.mean", {"ba": "scale"}),
    ]),
    Case(layers.embedding, layers.embedding_back, _WORDS, lambda F, x, W: F.embedding(x, W), [
        ("np.add.at(dW, x, dout)", "dW[x] += dout", {"W": "unknown"}),
        ("(dW, x, dout)", "(dW, x[0], dout[0])", {"W": "one example"}),
        ("(dW, x, dout)", "(dW, x, 1)", {"W": "upstream"}),
        ("np.zeros_like(W)", "W.copy()", {"W": "penalty"}),
    ]),
    Case(layers.embedding, layers.embedding_back_one_hot, _WORDS,
         lambda F, x, W: F.embedding(x, W), [
        ("x.size, -1)", "x.size, -1) / x.shape[1]", {"W": "scale"}),
    ]),
]

# The same for `network_grads`, which is checked at one point with `gradcheck`.
NETWORK_MISTAKES = [
    (" + reg * W1", "", {"W1": "penalty"}),
    ("reg * W2", "2 * reg * W2", {"W2": "penalty"}),
    ('"W1": dW1', '"W1": dW1.T', {"W1": "transposed"}),
    ('"W2": dW2', '"W2": -dW2', {"W2": "sign"}),
    ("dhidden.sum(axis=0)", "dhidden.mean(axis=0)", {"b1": "scale"}),
    ("dscores.sum(axis=0)", "dscores.sum(axis=0) * len(X)", {"b2": "scale"}),
    ("dscores.sum(axis=0)", "dscores.sum(axis=1)", {"b2": "shape"}),
    (" * (hidden > 0)", "", {"W1": "unknown", "b1": "unknown"}),
]
# fmt: on


def network(inputs: int, hidden: int, classes: int, batch: int = 32, seed: int = 0):
    """A network's parameters, and a batch for it."""
    random = np.random.default_rng(seed)
    point = {
        "W1": random.normal(0, inputs**-0.5, (inputs, hidden)),
        "b1": random.normal(0, 0.1, hidden),
        "W2": random.normal(0, hidden**-0.5, (hidden, classes)),
        "b2": random.normal(0, 0.1, classes),
    }
    return point, {
        "X": random.normal(size=(batch, inputs)),
        "y": random.integers(classes, size=batch),
    }
