"""Time and peak memory of every feature, on a job and on one about ten times as large."""

import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from timing import duration, machine, print_table, side_by_side

import tinygrad_lecture as tl

JOBS = [([5, 12, 7, 3], 10), ([5, 40, 37, 3], 10), ([5, 12, 7, 3], 100)]


def features(sizes, examples, folder):
    rng = np.random.default_rng(0)
    X, T = rng.normal(size=(examples, sizes[0])), rng.integers(sizes[-1], size=examples)

    def build():
        return tl.MLP(sizes[0], sizes[1:], "tanh", "softmax", seed=0)

    net = build()
    loss, run, file = net.loss(X, T), net.backprop(X, T), Path(folder, f"{sizes}.json")
    ones = [1.0] * len(net.parameters())
    return {
        "`MLP(...)`": build,
        "`loss`": lambda: net.loss(X, T),
        "`backward`": loss.backward,
        "`backprop`": lambda: net.backprop(X, T),
        "`signals`": lambda: net.signals(loss),
        "`steps(loss)`": lambda: tl.steps(loss),
        "`run.steps`": lambda: run.steps(by="unit"),
        "`draw(loss)`": lambda: tl.draw(loss).svg,
        "`draw(run)`": lambda: tl.draw(run).svg,
        "A run in a notebook": run._repr_html_,
        "A step in a notebook": lambda: run.steps().step()._repr_html_(),
        "`print(run)`": lambda: str(run),
        "`explain`": lambda: run.connection(1, 1, 1).explain(),
        "`table`": run.table,
        "`gradcheck`": lambda: tl.gradcheck(net, X, T),
        "`hvp`": lambda: tl.hvp(loss, net.parameters(), ones),
        "`hessian`, 20 parameters": lambda: tl.hessian(loss, net.parameters()[:20]),
        "`predict`": lambda: net.predict(X),
        "`fit`, 100 steps": lambda: tl.fit(build(), X, T, lr=0.1, steps=100),
        "`save`": lambda: net.save(file),
        "`load`": lambda: tl.MLP.load(file),
    }


def cost(work):
    first = side_by_side({"": work}, rounds=1)[""]  # also pays for imports
    seconds = side_by_side({"": work}, rounds=3)[""] if first < 2 else first
    if seconds > 2:  # tracing memory would take minutes
        return duration(seconds)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (
        f"{duration(seconds)}, {peak / 1e6:.2g} MB"
        if peak < 1e7
        else f"{duration(seconds)}, {peak / 1e6:.0f} MB"
    )


def commands(folder):
    def formula(terms):
        return ["explain", " + ".join(f"sin({k}*x)*y" for k in range(terms)), "x=1", "y=2"]

    command, out = ["-m", "tinygrad_lecture"], str(Path(folder, "out"))
    jobs = {
        "Python alone": ["-c", "pass"],
        "`import tinygrad_lecture`": ["-c", "import tinygrad_lecture"],
        "`tinygrad-lecture`": command,
        **{
            f"with `--out x.{kind}`": [*command, "--out", f"{out}.{kind}"]
            for kind in ("svg", "png", "html")
        },
        **{f"`explain`, {4 * n} operations": [*command, *formula(n)] for n in (10, 100, 1000)},
        **{
            f"`explain --out x.svg`, {4 * n} operations": [
                *command,
                *formula(n),
                "--out",
                f"{out}.svg",
            ]
            for n in (10, 100, 1000)
        },
    }
    for name, words in jobs.items():
        work = {name: lambda words=words: subprocess.check_output([sys.executable, *words])}
        yield name, duration(side_by_side(work, rounds=3)[name])


if __name__ == "__main__":
    print(machine("numpy"))
    with tempfile.TemporaryDirectory() as folder:
        jobs = [features(sizes, examples, folder) for sizes, examples in JOBS]
        names = [
            name for name in jobs[0] if not sys.argv[1:] or any(w in name for w in sys.argv[1:])
        ]
        header = [f"{'-'.join(map(str, sizes))}, N = {examples}" for sizes, examples in JOBS]
        print_table(
            ["Feature", *header], ([name, *(cost(job[name]) for job in jobs)] for name in names)
        )
        if not sys.argv[1:]:
            print_table(["A new process", "Time"], commands(folder))
