"""How long each control of each demo takes to redraw, from the change to the finished PNG.

    python benchmarks/demos.py [--all]

Every control is moved across its range, which includes any compiling that it causes. The table has
the slowest control of each demo or, with --all, every one.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from timing import duration, machine, print_table

from tinygrad_lecture import datasets
from tinygrad_lecture.lecture import demos

MOVES = 6
DEMOS: dict[str, Callable[[], demos.Demo]] = {
    "adaptive basis": demos.adaptive_basis,
    "adaptive basis, 8 bumps": partial(demos.adaptive_basis, 8),
    "playground": demos.playground,
    "playground, 6 × 8 units, a point picked": partial(demos.playground, hidden=[8] * 6, point=1),
    "playground, 3,000 points of your own": lambda: demos.playground(datasets.moons(3000)),
    "next layer": demos.next_layer,
    "sigmoid staircase": demos.sigmoid_staircase,
    "weighted ReLUs": demos.weighted_relus,
    "depth": demos.depth,
    "step size": demos.step_size,
    "SGD noise": demos.sgd_noise,
}


def moves(control: Any) -> Iterator[Callable[[], None]]:
    """Changes that take a control across its range and leave it as it was."""
    if hasattr(control, "children"):
        for part in control.children:
            yield from moves(part)
    elif control.layout.display != "none" and not control.disabled:
        if hasattr(control, "options"):
            trait, places = "index", range(len(control.options))
        else:
            trait, places = "value", range(control.min, control.max + 1)
        start = getattr(control, trait)
        spread = {places[round(k * (len(places) - 1) / (MOVES - 1))] for k in range(MOVES)}
        if others := sorted(spread - {start}):
            yield from (partial(setattr, control, trait, place) for place in [*others, start])


def frames(demo: demos.Demo) -> Iterator[Callable[[], None]]:
    """Ticks of the clock while the demo plays."""
    demo.buttons["Play"].value = True
    yield from (partial(setattr, demo.clock, "value", tick + 1) for tick in range(MOVES))
    demo.pause()


def timed(change: Callable[[], None]) -> float:
    start = time.perf_counter()
    change()
    return time.perf_counter() - start


def rows(each_control: bool) -> Iterator[list[str]]:
    for name, make in DEMOS.items():
        demo = make()
        changes = {key: moves(control) for key, control in demo.controls.items()}
        for key, button in demo.buttons.items():
            changes[key] = frames(demo) if key == "Play" else itertools.repeat(button.click, MOVES)
        times = {key: seconds for key, each in changes.items() if (seconds := [*map(timed, each)])}
        slowest = max(times, key=lambda key: statistics.median(times[key]))
        for key in times if each_control else [slowest]:
            yield [name, key, duration(statistics.median(times[key])), duration(max(times[key]))]


if __name__ == "__main__":
    print(machine("matplotlib", "ipywidgets"))
    each_control = "--all" in sys.argv
    column = "Control" if each_control else "Slowest control"
    print_table(["Demo", column, "Median move", "Slowest move"], rows(each_control))
