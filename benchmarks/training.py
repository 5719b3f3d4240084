"""The whole `fit` call beside JAX, PyTorch, scikit-learn and micrograd.

Run `python benchmarks/training.py`, or name the parts to run: jax, untuned, models,
untuned-models, baseline, numpy, dropout, cliffs, peers, large, process, digits.
"""

import os

# These pin OpenBLAS to an older processor's kernels, which would slow the peers.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

import pickle  # noqa: E402
import shutil  # noqa: E402
import statistics  # noqa: E402
import subprocess  # noqa: E402
import sys  # noqa: E402
import tempfile  # noqa: E402
from dataclasses import replace  # noqa: E402
from importlib.util import find_spec  # noqa: E402
from pathlib import Path  # noqa: E402

import numpy as np  # noqa: E402
from timing import duration, machine, print_table, side_by_side  # noqa: E402
from training_models import RNN, Convolution, ModelJob, Residual, Transformer  # noqa: E402
from training_peers import (  # noqa: E402
    Job,
    with_fit,
    with_jax,
    with_micrograd,
    with_numpy,
    with_sklearn,
    with_torch,
)

JOBS = [
    Job([2, 4, 1], "tanh", 1, 50_000),
    Job([2, 16, 16, 1], "relu", 1, 50_000),
    Job([2, 8, 8, 8, 1], "tanh", 10, 10_000),
    Job([2, 16, 16, 1], "relu", 100, 3_000),
    Job([2, 16, 16, 1], "tanh", 100, 3_000),
    Job([64, 32, 10], "relu", 32, 5_000, examples=1600),
]
UNTUNED = [
    Job([3, 7, 1], "relu", 1, 50_000),
    Job([5, 20, 11, 1], "tanh", 1, 50_000),
    Job([4, 6, 6, 6, 6, 3], "relu", 5, 10_000),
    Job([1, 30, 1], "tanh", 41, 5_000, examples=41),
    Job([2, 12, 12, 4], "tanh", 300, 2_000, examples=300),
    Job([30, 50, 25, 1], "relu", 20, 5_000, examples=1000),
    # The least favourable kinds: a wide layer between thin ones, and wide layers with tiny batches.
    Job([1, 64, 1], "tanh", 100, 3_000),
    Job([1, 64, 1], "relu", 100, 3_000),
    Job([1, 128, 1], "tanh", 1, 20_000),
    Job([2, 64, 64, 1], "relu", 1, 10_000),
]
MODELS = [
    ModelJob(Transformer, (), 1, 40_000),
    ModelJob(Transformer, (), 16, 8_000),
    ModelJob(RNN, (), 1, 50_000),
    ModelJob(RNN, (), 16, 10_000),
    ModelJob(Convolution, (), 1, 100_000),
    ModelJob(Convolution, (), 16, 30_000),
    ModelJob(Residual, (), 1, 100_000),
    ModelJob(Residual, (), 16, 30_000),
]
UNTUNED_MODELS = [
    ModelJob(Transformer, (40, 24, 3, 6), 4, 12_000),
    ModelJob(Transformer, (12, 8, 2, 12), 32, 4_000),
    ModelJob(RNN, (10, 25), 32, 4_000),
    ModelJob(Convolution, (50, 5, 7), 8, 30_000),
    ModelJob(Residual, (10, 24, 6), 64, 5_000),
]
LARGE = Job([784, 128, 10], "relu", 64, 500, examples=2048)


def check(job, name, ours, theirs):
    """Stop unless both sides did the same training."""
    if np.ndim(theirs) == 0:
        ours = ours.mean()
    if not np.allclose(ours, theirs, rtol=1e-6, atol=1e-9):
        sys.exit(f"{job}: the losses differ from {name}'s by {np.abs(ours - theirs).max():.2g}")


def after(forget, work):
    """`work`, as it runs after `forget`. Forgetting takes far less time than what is measured."""
    return lambda: (forget(), work())


def forget_our_code():
    """Drop every traced rule and compiled kernel, even those that all shapes share."""
    from tinygrad_lecture.compiler import source
    from tinygrad_lecture.compiler.llvm import kernels, lowering, machine
    from tinygrad_lecture.compiler.trace import rules

    machine._kept.clear()
    source._kept.clear()
    for module in (kernels, lowering, rules):
        for thing in vars(module).values():
            getattr(thing, "cache_clear", bool)()


def beside_jax(jobs):
    """First and later calls. A first call has nothing compiled, on either side."""
    ratios = []

    def rows():
        for job in jobs:
            ours, theirs = with_fit(job, runs=11), with_jax(job)
            check(job, "JAX", ours(), theirs())
            later = side_by_side({"fit": ours, "JAX": theirs}, rounds=7)
            fresh = [with_jax(job) for _ in range(3)]
            first = {"fit": after(forget_our_code, ours), "JAX": lambda f=fresh: f.pop()()}
            first = side_by_side(first, rounds=3)
            ratios.append([times["JAX"] / times["fit"] for times in (first, later)])
            yield (
                job, f"{job.steps:,}", *map(duration, first.values()), f"{ratios[-1][0]:.1f}×",
                *(duration(seconds / job.steps) for seconds in later.values()),
                f"{ratios[-1][1]:.1f}×",
            )  # fmt: skip
        first, later = (
            f"**{statistics.geometric_mean(r):.1f}×**" for r in zip(*ratios, strict=True)
        )
        yield "Geometric mean", "", "", "", first, "", "", later

    header = "Job", "Steps", "First call", "JAX's", "Ratio", "Later calls, a step", "JAX's", "Ratio"
    print_table(header, rows())


def models_beside_jax(jobs):
    """Later calls. `fit` traces the model again in each, while JAX has its program ready."""

    def row(job):
        ours, theirs = job.with_fit(runs=4), job.with_jax()
        check(job, "JAX", ours()[:100], theirs()[:100])  # after that, rounding sets them apart
        times = side_by_side({"fit": ours, "JAX": theirs}, rounds=3)
        each = (duration(seconds / job.steps) for seconds in times.values())
        return job, f"{job.steps:,}", *each, f"{times['JAX'] / times['fit']:.1f}×"

    print_table(("Job", "Steps", "A step", "JAX's", "Ratio"), map(row, jobs))


def beside_the_baseline():
    """The transformer on each of our paths, and on a plain engine of microgpt's design."""
    job, steps = MODELS[0], {"LLVM": MODELS[0].steps, "NumPy": 2000, "Plain": 10, "Baseline": 10}
    paths = {"LLVM": True, "NumPy": "numpy", "Plain": False}
    work = {
        name: replace(job, steps=steps[name]).with_fit(4, compiled=compiled)
        for name, compiled in paths.items()
    }
    work["Baseline"] = job.with_four_slots(steps["Baseline"])
    losses = work["Baseline"]()
    for name in paths:
        check(job, "the baseline", work[name]()[: len(losses)], losses)
    times = {name: t / steps[name] for name, t in side_by_side(work, rounds=3).items()}
    rows = [(name, duration(t), f"{times['Baseline'] / t:,.1f}×") for name, t in times.items()]
    print_table((str(job), "A step", "Ratio to the baseline"), rows)


def beside_numpy():
    """The NumPy back end, and a loop written by hand."""

    def row(job):
        job = replace(job, steps=min(job.steps, 2000))
        work = {"fit": with_fit(job, runs=6, compiled="numpy"), "by hand": with_numpy(job)}
        check(job, "the loop", *(train() for train in work.values()))
        ours, theirs = side_by_side(work, rounds=5).values()
        return (
            job,
            duration(ours / job.steps),
            duration(theirs / job.steps),
            f"{ours / theirs:.1f}×",
        )

    jobs = [*JOBS, *UNTUNED[4:8], Job([2, 8, 8, 1], "tanh", 10, 2000, examples=250)]
    print_table(("A step of", "fit on NumPy", "By hand", "Time taken"), map(row, jobs))


def dropout():
    """A network with Dropout after each hidden layer, beside the same network without it."""
    from tinygrad_lecture import MLP, Dropout, Module, fit

    class Network(Module):
        def __init__(self, job, p):
            self.layers = MLP(job.sizes[0], job.sizes[1:], job.activation, seed=0).layers
            self.drop = Dropout(p)

        def __call__(self, x):
            for layer in self.layers[:-1]:
                x = self.drop(layer(x))
            return self.layers[-1](x)

    def row(job, compiled, steps):
        source = np.random.default_rng(0)
        X, T = (source.normal(size=(job.examples, job.sizes[k])) for k in (0, -1))
        options = {"batch_size": job.batch, "seed": 0, "compiled": compiled, "progress": False}
        work = {p: lambda p=p: fit(Network(job, p), X, T, 0.01, steps, **options) for p in (0, 0.5)}
        backend = work[0.5]().backend
        without, with_it = side_by_side(work, rounds=5).values()
        return job, backend, duration(without), duration(with_it), f"{with_it / without:.1f}×"

    jobs = [*JOBS[1:], UNTUNED[7]]
    rows = [row(job, True, job.steps) for job in jobs]
    rows += [row(JOBS[3], "numpy", 300), row(JOBS[3], False, 2)]
    print_table(("Job", "Path", "Without", "With Dropout", "Time taken"), rows)


def cliffs():
    """Jobs a step off the usual path, each beside its neighbour on it."""
    from tinygrad_lecture import MLP, fit

    X = np.random.default_rng(0).uniform(size=(96_000, 8))
    images = np.random.default_rng(0).uniform(size=(1024, 784))

    def epoch(rows, **options):
        net, steps = MLP(8, [16, 1], seed=0), {"steps": 3000, "batch_size": 32}
        return lambda: fit(net, X[:rows], X[:rows, 0], 0.01, **steps, **options)

    def autoencoder(width):
        net, data = MLP(width, [16, width], seed=0), images[:, :width]
        return lambda: fit(net, data, data, 1e-3, 3000, batch_size=32, progress=False)

    work = {
        "8-16-1 on 96,000 rows": epoch(96_000),
        "The same with a callback at each step": epoch(96_000, callback=id),
        "That on 960 rows": epoch(960, callback=id),
        "96,000 rows, the default optimiser and clip=1": lambda: fit(
            MLP(8, [16, 1], seed=0), X, X[:, 0], steps=3000, batch_size=32, clip=1.0
        ),
        **{f"{n}-16-{n}": autoencoder(n) for n in (500, 501, 784)},
    }
    times = side_by_side(work, rounds=3)
    print_table(("3,000 steps at batch 32", "Time"), [(k, duration(t)) for k, t in times.items()])


def beside_the_others():
    """Time a step. The slow peers make only the first few."""

    def row(job):
        ours = with_fit(job, runs=4)
        losses, steps = ours(), {"fit": job.steps, "PyTorch": 500, "scikit-learn": 500}
        work = {
            "fit": ours,
            "PyTorch": with_torch(job, 500),
            "scikit-learn": with_sklearn(job, 500),
        }
        if job.activation == "relu" and not job.classes:
            steps["micrograd"] = 100 // job.batch
            work["micrograd"] = with_micrograd(job, steps["micrograd"])
        for name in list(work)[1:]:
            check(job, name, losses[: steps[name]], work[name]())
        times = [duration(t / steps[name]) for name, t in side_by_side(work, rounds=3).items()]
        return [job, *times, "cannot run it"][:5]

    print_table(("A step of", "fit", "PyTorch", "scikit-learn", "micrograd"), map(row, JOBS))


def large():
    """The job that is past lecture size."""
    work = {"fit": with_fit(LARGE, runs=8), "JAX": with_jax(LARGE)}
    for threads in sorted({1, os.cpu_count()}):
        work[f"PyTorch, {threads} thread(s)"] = with_torch(LARGE, LARGE.steps, threads)
    losses = work["fit"]()
    for name in list(work)[1:]:
        check(LARGE, name, losses, work[name]())
    times = side_by_side(work, rounds=7)
    steps = [duration(seconds / LARGE.steps) for seconds in times.values()]
    ratio = min(seconds for name, seconds in times.items() if "PyTorch" in name) / times["fit"]
    print_table(("A step of", *work, "Ratio to PyTorch's best"), [(LARGE, *steps, f"{ratio:.2f}×")])


def new_process():
    """Start Python, import, and train the fourth job."""
    job = JOBS[3]
    package = Path(find_spec("tinygrad_lecture").origin).parent
    with tempfile.TemporaryDirectory() as folder:
        # JAX's process must not import this package for the starting weights.
        Path(folder, "weights").write_bytes(pickle.dumps(job.weights))
        shutil.copy(Path(__file__).with_name("training_peers.py"), folder)
        start = f"import pickle; from training_peers import *; job = {job!r}; "

        def run(code):
            subprocess.run([sys.executable, "-c", start + code], cwd=folder, check=True)

        def ours():
            run("with_fit(job, 1)()")

        def install():
            """A copy with no bytecode and no cache of any kind, which the process finds first."""
            copy = Path(folder, package.name)
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(package, copy, ignore=shutil.ignore_patterns("__pycache__"))

        work = {
            "First run after installing": after(install, ours),
            "Later runs": ours,
            "JAX": lambda: run("job.weights = pickle.load(open('weights', 'rb')); with_jax(job)()"),
        }
        times = side_by_side(work, rounds=5)
    jax = times.pop("JAX")
    rows = [(name, duration(t), duration(jax), f"{jax / t:.1f}×") for name, t in times.items()]
    print_table((f"A new process: {job}", "fit", "JAX", "Ratio"), rows)


def digits():
    """scikit-learn's handwritten digits, from a pandas frame, with nothing compiled beforehand."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    from tinygrad_lecture import MLP, fit

    X, T = load_digits(return_X_y=True, as_frame=True)
    X, X_test, T, T_test = train_test_split(X / 16, T, random_state=0)
    net = MLP(64, [32, 10], output="softmax", seed=0)
    train = after(forget_our_code, lambda: fit(net, X, T, 0.1, epochs=100, batch_size=32, seed=0))
    seconds = side_by_side({"fit": train}, rounds=1)["fit"]
    accuracy = np.mean(net.predict(X_test).argmax(axis=1) == T_test)
    row = "64-32-10 relu, 100 epochs", duration(seconds), f"{accuracy:.1%}"
    print_table(("Handwritten digits", "Training", "Held-out accuracy"), [row])


PARTS = {
    "jax": lambda: beside_jax(JOBS),
    "untuned": lambda: beside_jax(UNTUNED),
    "models": lambda: models_beside_jax(MODELS),
    "untuned-models": lambda: models_beside_jax(UNTUNED_MODELS),
    "baseline": beside_the_baseline,
    "numpy": beside_numpy,
    "dropout": dropout,
    "cliffs": cliffs,
    "peers": beside_the_others,
    "large": large,
    "process": new_process,
    "digits": digits,
}

if __name__ == "__main__":
    print(machine("llvmlite", "jax", "torch", "scikit-learn", "micrograd"))
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
