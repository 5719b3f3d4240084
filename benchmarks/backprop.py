"""`backprop`, here and in other checkouts: python benchmarks/backprop.py --beside FOLDER ...

Each checkout runs in a process of its own, and they take turns. Times are the least CPU time.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from timing import duration, machine, print_table

ROUNDS, SECONDS_A_JOB = 5, 0.3


def jobs():
    import numpy as np

    import tinygrad_lecture as tl

    net, X = tl.MLP(2, [16, 16, 1], seed=0), np.random.default_rng(0).normal(size=(100, 2))
    # Each job reads a gradient, so that work which a record puts off is counted too.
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


def least_time(work):
    times = []
    while sum(times) < SECONDS_A_JOB:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    gc.collect()
    return min(times)


def measure(checkout):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--one"], env=environment))


def compare(checkouts):
    rounds = [[measure(checkout) for checkout in checkouts] for _ in range(ROUNDS)]
    here, *others = (
        {job: min(times[job] for times in turns) for job in turns[0]}
        for turns in zip(*rounds, strict=True)
    )
    for job, seconds in here.items():
        beside = [
            f"{duration(other[job])}, {other[job] / seconds:.2f} times as long"
            if job in other
            else ""
            for other in others
        ]
        yield job, duration(seconds), *beside


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", nargs="+", type=Path, default=[], metavar="FOLDER")
    parser.add_argument("--one", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps({job: least_time(work) for job, work in jobs()}))
    else:
        print(machine("numpy"))
        header = ["Job", "This checkout", *(folder.name for folder in options.beside)]
        print_table(header, compare([Path(__file__).resolve().parents[1], *options.beside]))
