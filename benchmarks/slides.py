"""How long players and slides take: python benchmarks/slides.py [--beside ANOTHER_CHECKOUT]"""

import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from timing import duration, machine, other_checkout, print_table, side_by_side

import tinygrad_lecture


def jobs(package: Any, folder: Path) -> dict[str, Callable[[], object]]:
    """The same work for either checkout."""

    def chain(length: int) -> Any:
        y = package.Value(0.5)
        for k in range(length):
            y = y * package.Value(1 + k / 777) if k % 2 else y + package.Value(k / 7)
        return y

    example = import_module(f"{package.__name__}.lecture").worked_example()
    worked = example.backprop([1, -1], 1).steps(by="unit", lr=0.1)
    deep = package.MLP(8, [16, 16, 16, 2], seed=0).backprop([0.5] * 8, [1, 0])
    short, long = chain(200), chain(2000)
    return {
        "Player, 2,000 operations": lambda: package.steps(long).player().html,
        "Player, 200 operations": lambda: package.steps(short).player().html,
        "Player, 200 steps of 8-16-16-16-2": lambda: deep.steps("unit", lr=0.1).player().html,
        "Worked example's 24 steps, player": lambda: worked.save(folder / "a.html"),
        "As PDF": lambda: worked.save(folder / "a.pdf"),
        "As PDF with questions": lambda: worked.save(folder / "a.pdf", quiz=True),
        "As GIF": lambda: worked.save(folder / "a.gif"),
    }


def row(name: str, contenders: list[dict[str, Callable[[], object]]]) -> list[str]:
    """This checkout's time and, if there is another, its time and the ratio."""
    ours, *other = side_by_side(
        {str(k): each[name] for k, each in enumerate(contenders)}, 3
    ).values()
    return [name, duration(ours), *(x for t in other for x in (duration(t), f"{ours / t:.2f}"))]


if __name__ == "__main__":
    packages = [tinygrad_lecture, *filter(None, [other_checkout()])]
    print(machine("matplotlib", "pillow"))
    with tempfile.TemporaryDirectory() as folder:
        contenders = [jobs(package, Path(folder)) for package in packages]
        header = ["Work", "Time", "The other checkout", "Ratio"][: 2 * len(packages)]
        print_table(header, (row(name, contenders) for name in contenders[0]))
