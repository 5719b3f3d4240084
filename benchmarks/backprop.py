"""`backprop` on an MLP and on models of one's own, here and in the checkouts of `--beside`."""

import gc
import time

import numpy as np
from timing import duration, machine, other_checkouts, print_table

import tinygrad_lecture

ROUNDS = 25


def jobs(tl):
    """Each reads a gradient, so that work which a record puts off is counted too."""
    net, X = tl.MLP(2, [16, 16, 1], seed=0), np.random.default_rng(0).normal(size=(100, 2))
    yield "MLP 2-16-16-1, 100 examples", lambda: net.backprop(X, X[:, 0]).grad_W(1)
    if not hasattr(tl, "Embedding"):  # a version that records only MLPs
        return

    class Residual(tl.Module):
        def __init__(self):
            self.first, self.block = tl.Layer(4, 8, "tanh", seed=0), tl.Layer(8, 8, "tanh", seed=1)
            self.out = tl.Layer(8, 1, "linear", seed=2)

        def __call__(self, x):
            h = self.first(x)
            return self.out([a + b for a, b in zip(h, self.block(h), strict=True)])

    class RNN(tl.Module):
        def __init__(self):
            self.cell, self.out = tl.Layer(9, 8, "tanh", seed=0), tl.Layer(8, 1, "linear", seed=1)

        def __call__(self, xs):
            h = [0.0] * 8
            for x in xs:
                h = self.cell([x, *h])
            return self.out(h)

    residual, rnn, xs = Residual(), RNN(), X[:, 0].tolist()
    yield "A residual block, 1 example", lambda: residual.backprop(xs[:4], 1)["first"].grad_W
    yield "An RNN, 1 example of 10 steps", lambda: rnn.backprop([xs[:10]], [1])["cell"].grad_W
    yield "An RNN, 1 example of 100 steps", lambda: rnn.backprop([xs], [1])["cell"].grad_W


def cpu_time(work):
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def row(name, works):
    """The least time of each checkout. They take turns, so that noise falls on all alike."""
    rounds = [[cpu_time(work) if work else 0 for work in works] for _ in range(ROUNDS)]
    here, *others = np.min(rounds, axis=0)
    beside = [f"{duration(t)}, {t / here:.2f} times as long" if t else "" for t in others]
    return name, duration(here), *beside


if __name__ == "__main__":
    print(machine("numpy"))
    others = other_checkouts()
    tables = [dict(jobs(package)) for package in (tinygrad_lecture, *others.values())]
    rows = (row(name, [table.get(name) for table in tables]) for name in tables[0])
    print_table(["Job", "This checkout", *others], rows)
