"""How fast pictures and players are made, and how large they are: python benchmarks/drawing.py"""

import random
from collections.abc import Callable, Iterator
from typing import Any

import graphviz
import micrograd.nn
import numpy as np
import pygraphviz
from timing import duration, machine, print_table, side_by_side

from tinygrad_lecture import MLP, Layer, Module, draw, steps
from tinygrad_lecture.lecture import worked_example
from tinygrad_lecture.show.graph.diagram import listing
from tinygrad_lecture.show.graph.layout import lay_out
from tinygrad_lecture.show.network import grids
from tinygrad_lecture.show.scene import lettering, svg

rng = np.random.default_rng(0)


def afresh(work: Callable[[], str]) -> Callable[[], str]:
    """`work` with nothing remembered from an earlier call."""

    def run() -> str:
        for cache in (
            lay_out,
            listing,
            lettering.line,
            svg._lettering,
            svg._paint,
            lettering._ems,
            grids._entry,
            grids._shade,
        ):
            cache.cache_clear()
        return work()

    return run


def squared_loss(net: Any, examples: int) -> Any:
    """The same user code for both libraries."""
    X = np.random.default_rng(1).normal(size=(examples, 2)).tolist()
    loss = sum((net(x) - 1.0) ** 2 for x in X)
    loss.backward()
    return loss


def micrograd_source(root: Any) -> tuple[str, int]:
    """DOT for micrograd's usual picture, a record per value and an oval per operation."""
    nodes, numbers = [root], {root: 0}
    graph = graphviz.Digraph(graph_attr={"rankdir": "LR"})
    for k, node in enumerate(nodes):
        graph.node(f"v{k}", f"{{ data {node.data:.4f} | grad {node.grad:.4f} }}", shape="record")
        if node._op:
            graph.node(f"op{k}", node._op)
            graph.edge(f"op{k}", f"v{k}")
        for operand in node._prev:
            if operand not in numbers:
                numbers[operand] = len(nodes)
                nodes.append(operand)
            graph.edge(f"v{numbers[operand]}", f"op{k}")
    return graph.source, len(nodes) + sum(bool(node._op) for node in nodes)


def against_micrograd() -> Iterator[list[object]]:
    """Our whole drawing, against only the layout and rendering of micrograd's graph."""
    for sizes, examples in [([3, 2, 1], 1), ([4, 4, 1], 4), ([4, 4, 1], 6)]:
        random.seed(0)
        ours = squared_loss(MLP(2, sizes), examples)
        source, boxes = micrograd_source(squared_loss(micrograd.nn.MLP(2, sizes), examples))
        contenders = {
            "ours": afresh(lambda loss=ours: draw(loss).svg),
            "theirs": lambda dot=source: pygraphviz.AGraph(dot).draw(format="svg", prog="dot"),
        }
        times = side_by_side(contenders, rounds=9)
        folded = ", folded" * ("Folded" in draw(ours).description)
        yield [
            f"2-{'-'.join(map(str, sizes))}, {examples} example(s)",
            duration(times["ours"]) + folded,
            f"{duration(times['theirs'])}, {boxes:,} boxes",
            f"{times['theirs'] / times['ours']:.1f}×",
        ]


def run_of(sizes: list[int], examples: int = 1) -> Any:
    """The record of a random network on random data."""
    net = MLP(sizes[0], sizes[1:], seed=0)
    return net.backprop(rng.normal(size=(examples, sizes[0])), np.ones((examples, sizes[-1])))


class Recurrent(Module):
    """A recurrent layer of 16 units."""

    def __init__(self) -> None:
        self.cell, self.out = Layer(17, 16, "tanh", seed=0), Layer(16, 1, "linear", seed=0)

    def __call__(self, xs: Any) -> Any:
        h = [0.0] * 16
        for x in xs:
            h = self.cell([x, *h])
        return self.out(h)


def on_their_own() -> Iterator[list[object]]:
    """Work that no peer does."""
    worked = worked_example().backprop([1, -1], 1)
    moons, many = run_of([2, 16, 16, 1], 100), run_of([2, 16, 16, 1], 1000)
    digits, images = run_of([64, 32, 10]), run_of([784, 128, 10])
    unrolled = Recurrent().backprop(rng.normal(size=50), 1)
    jobs = {
        "Worked example, a step of its graph": lambda: steps(worked.root)[5]._repr_html_(),
        "Worked example, a step by layer": lambda: worked.steps()[5]._repr_html_(),
        "Loss of 2-16-16-1 on 100 points": lambda: draw(moons.root).svg,
        "Loss of 2-16-16-1 on 1,000 points": lambda: draw(many.root).svg,
        "Run of 64-32-10": lambda: draw(digits).svg,
        "Run of 784-128-10": lambda: draw(images).svg,
        "Run of an RNN of 16 units over 50 steps": lambda: draw(unrolled).svg,
        "Its loss": lambda: draw(unrolled.root).svg,
        "Player, worked example": lambda: worked.steps(lr=0.1).player().html,
        "Player, that RNN": lambda: unrolled.steps().player().html,
    }
    for name, job in jobs.items():
        size = len(job().encode())
        yield [name, duration(side_by_side({name: afresh(job)}, 3)[name]), f"{size / 1000:,.0f} kB"]


if __name__ == "__main__":
    print(machine("micrograd", "pygraphviz"))
    print_table(["Graph of a loss", "draw", "micrograd's graph", "Ratio"], against_micrograd())
    print_table(["Work", "Time", "Size"], on_their_own())
