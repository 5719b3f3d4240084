"""Sequences of unequal length, and the manual's way to pad them so that `fit` compiles."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tinygrad_lecture import MLP, Layer, Module, fit, gradcheck, squared_error

X, T = [[1, 0.5, -1], [2], [0, 1]], [1, 0, -1]


class RNN(Module):
    def __init__(self, at_each_step=False):
        self.cell, self.out = Layer(3, 2, "tanh", seed=0), Layer(2, 1, "linear", seed=1)
        self.at_each_step = at_each_step

    def __call__(self, xs):
        h, outputs = [0, 0], []
        for x in xs:
            h = self.cell([x, *h])
            outputs.append(self.out(h))
        return outputs if self.at_each_step else outputs[-1]


def by_formula(xs):
    model, h = RNN(), np.zeros(2)
    cell, out = (
        [[w.data for w in n.w] for n in layer.neurons] for layer in (model.cell, model.out)
    )
    return [(out @ (h := np.tanh(np.dot(cell, [x, *h]))))[0] for x in xs]


@pytest.mark.parametrize("form", [list, tuple, pd.Series, lambda X: [np.array(x) for x in X]])
def test_each_method_takes_them(form):
    y = np.array([by_formula(xs)[-1] for xs in X])
    loss = np.mean((y - T) ** 2) / 2
    np.testing.assert_allclose(RNN().predict(form(X)), y)
    assert RNN().loss(form(X), T).data == pytest.approx(loss)
    assert RNN().backprop(form(X), T).loss == pytest.approx(loss)
    assert gradcheck(RNN(), form(X), T)
    assert fit(RNN(), form(X), T, 0.1, 1).loss[0] == pytest.approx(loss)


def test_the_record_has_a_row_for_each_step():
    run = RNN().backprop(X, T)
    assert run["cell"].example.tolist() == [1, 1, 1, 2, 3, 3]
    for n, (xs, t) in enumerate(zip(X, T, strict=True)):
        alone = RNN().backprop([xs], [t]).grad_x[0]
        np.testing.assert_allclose(run.grad_x[n], alone)
        np.testing.assert_allclose(run.example(n + 1).grad_x, alone)
    assert "cell" in str(run) and run._repr_html_()


@pytest.mark.parametrize("loss", [None, lambda y, t: sum(map(squared_error, y, t))])
def test_a_target_for_each_step(loss):
    model, ys = RNN(at_each_step=True), [by_formula(xs) for xs in X]
    expected = sum(np.sum(np.subtract(y, xs) ** 2) for y, xs in zip(ys, X, strict=True)) / 6
    assert model.predict(X) == [pytest.approx(y) for y in ys]
    run = model.backprop(X, X, loss)
    assert run.loss == pytest.approx(expected) and str(run) and str(run.example(2))
    assert gradcheck(model, X, X, loss=loss)
    history = fit(model, X, X, steps=60, loss=loss)
    assert history.loss[-1] < expected / 3


def test_fit_learns_and_says_how_to_compile():
    history = fit(RNN(), X, T, steps=200, compiled=True, validation=(X, T), snapshots=2)
    assert history.validation_loss[-1] < 0.01 and not history.compiled
    assert "Sequences of unequal length" in history.reason
    assert history.backprop(-1, X, T).loss == pytest.approx(history.validation_loss[-1])


def test_held_out_sequences_may_be_longer():
    model, longer = RNN(), ([[1, 2, 3], [0, 1, 0]], [1, 0])
    history = fit(model, [[1, 2], [0, 1]], [1, 0], 0.1, 3, validation=longer, compiled=True)
    assert history.validation_loss[-1] == pytest.approx(model.loss(*longer).data)


def test_held_out_sequences_of_vectors_keep_their_nesting():
    class Summing(RNN):
        def __call__(self, steps):
            return super().__call__([sum(step) for step in steps])

    model, held_out = Summing(), ([[[1, 2], [3, 4]]], [1])
    history = fit(model, [[[1, 0], [0, 1]], [[2, 2]]], [1, 0], 0.1, 3, validation=held_out)
    assert history.validation_loss[-1] == pytest.approx(model.loss(*held_out).data)


def test_bad_numbers_are_still_named_and_a_network_still_refuses():
    with pytest.raises(ValueError, match=r"row 1 of X .* holds nan"):
        RNN().loss([[1, 2], [np.nan]], [0, 1])
    with pytest.raises(TypeError, match=r"row 1 of X .* holds 'a'"):
        RNN().predict([[1, 2], ["a"]])
    with pytest.raises(ValueError, match=r"row 1 of X .* has 1 number.* the first has 3"):
        MLP(3, [1]).loss(X, T)


def test_the_manuals_padding_compiles_and_gives_the_same_losses():
    manual = (Path(__file__).parents[2] / "docs" / "networks.md").read_text(encoding="utf-8")
    section = manual.split("## Sequences of unequal length")[1].split("\n## ")[0]
    exec("\n".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), names := {})
    plain = fit(names["Reader"](), names["X"], names["T"], 0.1, 20)
    padded = fit(names["PaddedReader"](), names["padded"], names["T"], 0.1, 20, compiled=True)
    assert padded.compiled and not plain.compiled
    np.testing.assert_allclose(padded.loss, plain.loss, rtol=1e-10)
