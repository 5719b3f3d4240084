import random

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons

import tinygrad_lecture as tl
from tinygrad_lecture import Op, lecture
from tinygrad_lecture.engine import Value
from tinygrad_lecture.nn import MLP, Layer, Module, Neuron


def test_a_micrograd_program_learns_two_moons():
    random.seed(1)
    X, T = make_moons(100, noise=0.1, random_state=1)
    T = 2 * T - 1
    model = MLP(2, [16, 16, 1])
    for k in range(60):
        scores = [model(list(map(Value, row))) for row in X]
        hinge = [(1 + -t * score).relu() for t, score in zip(T, scores, strict=True)]
        loss = sum(hinge) * (1.0 / len(X)) + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= (1.0 - 0.9 * k / 60) * p.grad
    assert np.mean(np.sign(model.predict(X)) == T) >= 0.97
    record = model.signals(loss)
    assert record.connection(1, 1, 1).grad == model.layers[0].neurons[0].w[0].grad
    assert record.example(7).z(1).tolist() == X[6].tolist()


def test_micrograds_names():
    assert not Neuron(3, nonlin=False).nonlin and not Neuron(3, False).nonlin and Neuron(3).nonlin
    assert Layer(3, 4, nonlin=False).activation == "linear"
    assert len(MLP(2, [16, 16, 1]).parameters()) == 337
    assert Module().parameters() == []
    unit = Neuron(1)
    unit.nonlin, unit.w[0].data = False, -2
    assert unit([1]).data == -2


def test_a_weighted_sum_is_one_node():
    unit, x = Neuron(2, "linear"), Value(1)
    assert unit([x, 2]).inputs == (*unit.w, x, 2.0, unit.b)


def test_goodfellows_xor():
    net = MLP.from_weights([[[1, 1], [1, 1]], [[1, -2]]], [[0, -1], [0]])
    assert net.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).tolist() == [0, 1, 1, 0]


def test_shapes():
    assert isinstance(MLP(2, [1, 1])([1, 2]), Value)
    assert len(MLP(2, [1, 3])(np.array([1, 2]))) == 3
    assert MLP(2, [3]).predict([1, 2]).shape == (1, 3)
    assert MLP(1, [2, 1]).predict([1, 2, 3]).shape == (3,)
    assert MLP(1, [2, 1]).predict(0.5).shape == (1,)
    assert len(MLP(2, [3, 1], bias=False).parameters()) == 9


def test_seeds():
    def first(seed=None):
        return [p.data for p in MLP(2, [3, 1], seed=seed).parameters()]

    random.seed(5)
    state = random.getstate()
    assert first(0) == first(np.int64(0)) != first(1)
    lecture.worked_example()
    assert random.getstate() == state
    unseeded = first()
    random.seed(5)
    assert first() == unseeded != first()


@pytest.mark.parametrize(("activation", "variance"), [("relu", 2 / 100), ("tanh", 2 / 400)])
def test_initial_weights_are_scaled_to_the_activation(activation, variance):
    W, _ = MLP(100, [300, 1], activation, seed=0).weights()
    assert W[0].var() == pytest.approx(variance, rel=0.05)


def test_every_way_to_give_an_activation():
    own = Op("own", np.tanh, lambda a: 1 - np.tanh(a) ** 2)
    W, b = MLP(2, [3, 3, 1], seed=0).weights()
    expected = W[2] @ np.tanh(W[1] @ np.tanh(W[0] @ [1, 2]))
    for activation in ("tanh", "Tanh", tl.tanh, Value.tanh, own, lambda a: a.tanh(), ["tanh", own]):
        assert MLP.from_weights(W, b, activation).predict([1, 2]) == pytest.approx(expected)


def test_frames_and_series_give_what_lists_give():
    net = MLP(2, [3, 1], seed=0)
    frame = pd.DataFrame({"u": pd.array([1, 2], dtype="Int64"), "v": [True, False]}, index=[7, 3])
    expected = net.loss([[1, 1], [2, 0]], [0.5, 1]).data
    for T in (pd.Series([0.5, 1], index=[7, 3]), pd.DataFrame([0.5, 1], [7, 3]), iter([0.5, 1])):
        assert net.loss(frame, T).data == expected
    assert net(frame.loc[3]).data == net([2, 0]).data


SOFTMAX, SIGMOID = MLP(1, [3], output="softmax"), MLP(1, [1], output="sigmoid")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Neuron(3)([1, 2, 3, 4]), "3 input.*4"),
        (lambda: MLP(2, [1])([[1, 2], [3, 4]]), "one example"),
        (lambda: MLP(2, [1]).predict(np.ones((2, 5))), "2 input.*5.*transposed"),
        (lambda: MLP(2, [1]).predict([[1, 2], [3]]), "row 1 .* 1 number.* 2"),
        (lambda: MLP(2, [1]).predict([]), "empty"),
        (lambda: MLP(2, [1]).loss(np.ones((3, 2)), [1, 2]), "3 example.* 2"),
        (lambda: MLP(2, [1]).loss(np.ones((3, 2)), 1), "3 example.* 1"),
        (lambda: MLP(2, [1]).loss([[1, 2], [3, np.nan]], [1, 2]), "row 1 of X.*nan.*finite"),
        (lambda: MLP(2, [1]).loss([[1, 2], [3, 4]], [1, None]), "row 1 of T.*missing"),
        (lambda: MLP(1, [1]).predict(pd.DataFrame({"kind": [1, "a"]})), "row 1.*'kind'.*'a'"),
        (lambda: MLP(1, [1]).predict([1, "2"]), "row 1.*'2'"),
        (lambda: MLP(1, [1]).predict(np.ma.array([1, 2], mask=[0, 1])), "row 1.*finite"),
        (lambda: SIGMOID.loss([1, 2, 3], [0, 1, -1]), "row 2 of T.*0 to 1, not -1"),
        (lambda: SOFTMAX.loss([1, 2], [0, 3]), "row 1 of T.*0 to 2, not 3"),
        (lambda: SOFTMAX.loss([1, 2], [0, 0.5]), "row 1 of T.*whole number"),
        (lambda: SOFTMAX.loss([1], [1, 1, 0]), "sum to 1"),
        (lambda: MLP(1, [10]).loss([1, 2], [3, 4]), 'output="softmax"'),
        (lambda: MLP(1, [1], output="softmax"), "two units"),
        (lambda: MLP(1, [2, 1], "softmax"), "last layer"),
        (lambda: MLP(1, [2, 1], "rleu"), "unknown activation 'rleu'"),
        (lambda: MLP(1, [2, 2, 1], ["relu"]), "2 hidden.* 1 activation"),
        (lambda: MLP(1, [0, 1]), "1 or more"),
        (lambda: MLP(1, 4), "as a list"),
        (lambda: MLP(784, [10**6, 10]), "795,000,010 parameters.*limit"),
        (lambda: Neuron(10**9), "limit"),
        (lambda: MLP(1, [1]).loss([1], 1, reduction="avg"), "mean.*sum"),
        (lambda: MLP.from_weights([[[1, 2], [3]]]), "1 weight.* 2"),
        (
            lambda: MLP.from_weights([np.ones((2, 3)), np.ones((3, 1))]),
            "1 column.* 2 row.*transposed",
        ),
        (lambda: MLP.from_weights([np.ones((2, 3))], [np.ones(3)]), "2 row.* 3 number"),
        (lambda: MLP.from_weights([[[np.inf]]]), "finite"),
    ],
)
def test_bad_input_names_its_cause(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()
