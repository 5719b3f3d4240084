"""Steppers of many shapes, for the rules that every player and every deck must keep."""

import numpy as np

from tests.record.models import case
from tests.show.pictures.reading import awkward, baydin, worked_run
from tests.show.pictures.transformers import LSTM, Transformer, spelling_loss
from tinygrad_lecture import MLP, Value, steps


def network(sizes, examples=1, activation="relu", output="linear"):
    rng = np.random.default_rng(len(sizes))
    net = MLP(sizes[0], sizes[1:], activation, output=output, seed=1)
    for p in net.parameters():
        p.data += rng.normal(0, 0.1)
    X, T = rng.normal(size=(examples, sizes[0])), rng.random((examples, sizes[-1]))
    T = T.argmax(1) if output == "softmax" else T
    return net.backprop(X, T) if examples > 1 else net.backprop(X[0], T[0])


def model(name, examples=1):
    model, X, T = case(name, examples=examples)
    return model.backprop(X, T)


def transformer():
    return Transformer(16, 2).backprop([[3, 1, 4]], [[1, 4, 1]], loss=spelling_loss)


def formula(operations):
    """x is used all the way along, so a step changes cards that lie far apart."""
    x = y = Value(0.9371629, "x")
    for k in range(operations // 3):
        y = (y * x + Value(np.cos(k) / 7)).sin()
    return y


# Each is a stepper, and options for its player.
STEPPERS = {
    "worked example": lambda: (worked_run().steps("unit", lr=0.1), {}),
    "worked example by layer": lambda: (worked_run().steps(lr=0.1), {"notation": "primer"}),
    "4-5-3 on three": lambda: (network([4, 5, 3], 3, output="softmax").steps("unit", lr=0.1), {}),
    "2-4-3-1": lambda: (network([2, 4, 3, 1], 1, "tanh", "sigmoid").steps("unit"), {}),
    "2-16-1": lambda: (network([2, 16, 1]).steps("unit"), {}),
    "2-16-16-1 on fifty": lambda: (network([2, 16, 16, 1], 50).steps(lr=0.1), {}),
    "64-32-10": lambda: (network([64, 32, 10], output="softmax").steps(lr=0.1), {}),
    "9-9-9": lambda: (network([9, 9, 9], 2, "tanh").steps(lr=0.1), {"digits": 6}),
    "ten layers": lambda: (network([2, *[3] * 9, 1], activation="sigmoid").steps(), {}),
    "thirty layers": lambda: (network([2, *[2] * 29, 1], activation="tanh").steps(), {"stop": 34}),
    "one weight": lambda: (network([1, 1]).steps(lr=0.1), {}),
    "recurrent": lambda: (model("recurrent", 2).steps(lr=0.1), {}),
    "attention": lambda: (model("attention").steps(), {}),
    "a normalisation": lambda: (model("a normalisation").steps(lr=0.1), {}),
    "an LSTM": lambda: (LSTM().backprop([[1, 0.5, -1]], [1]).steps(), {}),
    "a transformer": lambda: (transformer().steps(), {}),
    "five operations": lambda: (steps(baydin()), {"evaluate": True}),
    "forward mode": lambda: (steps(y := formula(12), wrt=leaf(y, "x")), {}),
    "81 operations": lambda: (steps(formula(81)), {}),
    "a network's graph": lambda: (steps(worked_run().root), {"evaluate": True}),
    "a folded graph": lambda: (steps(network([2, 16, 16, 1], 4).root), {"stop": 20}),
    "awkward labels": lambda: (steps(awkward()), {}),
    "a long label": lambda: (steps((x := Value(1, "x" * 200)) * 2 + x), {}),
    "a leaf": lambda: (steps(Value(1)), {}),
}


def leaf(root, label):
    return next(
        x for step in steps(root) for x in step.node.inputs if getattr(x, "label", "") == label
    )
