"""Plain `Value` code beside micrograd and an engine of microgpt's design, on the same user code.

`--beside FOLDER` adds another checkout of this project.
"""

import random
import sys
import tracemalloc
from functools import partial

import four_slots
import micrograd.engine
import micrograd.nn
from timing import duration, machine, other_checkout, print_table, side_by_side

import tinygrad_lecture as tl

sys.setrecursionlimit(1_000_000)  # micrograd's backward pass recurses
PACKAGES = [tl]
POINTS = [(random.Random(n).gauss(0, 1), random.Random(-n - 1).gauss(0, 1)) for n in range(1000)]


def mixed_formula(Value):
    """61 operations of every kind that micrograd has."""
    x, y = Value(0.7), Value(-1.3)
    for _ in range(4):
        u = (x * y + 2 * x - y) / (1 + y**2)
        v = (u - x).relu() + 0.5 * u
        x, y = v - 0.3, -u + y
    (x * y).backward()


def sums_and_products(Value):
    """61 additions and multiplications of Values, which is where micrograd is at its best."""
    x, y = Value(0.03), Value(0.02)
    for _ in range(15):
        x, y = x * y + x, x * x + y
    (x * y).backward()


def rosenbrock(Value):
    """Rosenbrock's function of 9 variables: 64 operations."""
    x = [Value(0.1 * k) for k in range(9)]
    sum(100 * (x[k + 1] - x[k] ** 2) ** 2 + (1 - x[k]) ** 2 for k in range(8)).backward()


def line_fit(nodes, Value):
    w, b, total = Value(0.5), Value(0.1), Value(0.0)
    for k in range(nodes // 5):
        total = total + (w * (k / nodes) + b - 1.0) ** 2
    total.backward()


def training_step(net, points, Value):
    scores = [net([Value(u), Value(v)]) for u, v in POINTS[:points]]
    labels = [1 if u * v > 0 else -1 for u, v in POINTS[:points]]
    hinge = [(1 + -t * score).relu() for t, score in zip(labels, scores, strict=True)]
    loss = sum(hinge) * (1.0 / points) + 1e-4 * sum(p * p for p in net.parameters())
    net.zero_grad()
    loss.backward()
    for p in net.parameters():
        p.data -= 0.01 * p.grad


def layers_of_sums(width, depth, positions, Value):
    """microgpt's kind of work: rows of weights times a vector, with the last graph still alive."""
    random.seed(0)
    rows = [[Value(random.gauss(0, 0.2)) for _ in range(width)] for _ in range(width * depth)]
    alive = {}

    def step():
        loss = 0
        for position in range(positions):
            xs = [Value(1 / (1 + position + k)) for k in range(width)]
            for first in range(0, len(rows), width):
                matrix = rows[first : first + width]
                xs = [sum(w * x for w, x in zip(row, xs)).relu() for row in matrix]  # noqa: B905
            loss = loss + sum(xs)
        alive["loss"] = loss
        loss.backward()
        for row in rows:
            for w in row:
                w.data -= 1e-4 * w.grad
                w.grad = 0

    return step


def some_steps(count, sizes, Value):
    step = layers_of_sums(*sizes, Value)
    for _ in range(count):
        step()


def engines(work, Peer=micrograd.engine.Value):
    """The same work for a peer, for this checkout, and for any other."""
    return [partial(work, Value) for Value in (Peer, *(package.Value for package in PACKAGES))]


def training(sizes, points):
    random.seed(0)
    theirs = micrograd.nn.MLP(2, sizes)
    contenders = [partial(training_step, theirs, points, micrograd.engine.Value)]
    for package in PACKAGES:
        net = package.MLP(2, sizes)
        for p, q in zip(theirs.parameters(), net.parameters(), strict=True):
            q.data = p.data
        contenders.append(partial(training_step, net, points, package.Value))
    return contenders


def row(name, costs, written):
    peer, ours, *others = costs
    cells = [name, written(ours)]
    for theirs in (peer, *others):
        cells += [written(theirs), f"{theirs / ours:.2f}×"]
    return cells


def timed(name, contenders, rounds, calls=1):
    return row(name, side_by_side(dict(enumerate(contenders)), rounds, calls).values(), duration)


def peak_memory(name, contenders):
    peaks = []
    for work in contenders:
        tracemalloc.start()
        work()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return row(name, peaks, lambda peak: f"{peak / 1e6:.1f} MB")


def rows():
    # Several calls in a row, so that each side pays for freeing its graphs, as in a real loop.
    yield timed("Mixed formula, 61 operations", engines(mixed_formula), 15, 500)
    yield timed("Rosenbrock, 64 operations", engines(rosenbrock), 15, 500)
    yield timed("Only + and × of Values, 61 operations", engines(sums_and_products), 15, 500)
    yield timed("Graph of 50,000 nodes", engines(partial(line_fit, 50_000)), 5, 3)
    yield timed("Graph of 500,000 nodes", engines(partial(line_fit, 500_000)), 3)
    yield timed("Training step, 2-16-16-1 on 100 points", training([16, 16, 1], 100), 5, 5)
    yield peak_memory("The same step's peak memory", training([16, 16, 1], 100))
    yield timed("Training step, 2-4-1 on 10 points", training([4, 1], 10), 7, 50)
    yield timed("Training step, 2-48-24-1 on 200 points", training([48, 24, 1], 200), 3)


def rows_beside_four_slots():
    for sizes in (16, 12, 8), (32, 4, 8), (64, 2, 3), (8, 4, 4):
        name = f"{sizes[0] ** 2 * sizes[1]:,} weights at {sizes[2]} positions, 10 steps"
        yield timed(name, engines(partial(some_steps, 10, sizes), four_slots.Value), 3)
    yield peak_memory(
        "Peak memory, 4,096 weights", engines(partial(some_steps, 2, (32, 4, 8)), four_slots.Value)
    )
    yield timed("Mixed formula, 61 operations", engines(mixed_formula, four_slots.Value), 15, 500)


if __name__ == "__main__":
    print(machine("micrograd"))
    beside = []
    if other := other_checkout():
        PACKAGES.append(other)
        beside = ["The other checkout", "Ratio"]
    for peer, table in ("micrograd", rows()), ("Four slots", rows_beside_four_slots()):
        print_table(["Work, forward and backward", "Ours", peer, "Ratio", *beside], table)
