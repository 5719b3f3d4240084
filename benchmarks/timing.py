"""What the benchmarks share: timing contenders in turn, another checkout, and the machine."""

import argparse
import gc
import os
import platform
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType


def side_by_side(
    contenders: dict[str, Callable[[], object]], rounds: int = 7, calls: int = 1
) -> dict[str, float]:
    """Median seconds a call. The contenders take turns, so that noise falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            gc.collect()
            start = time.perf_counter()
            for _ in range(calls):
                work()
            times[name].append((time.perf_counter() - start) / calls)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def other_checkouts() -> dict[str, ModuleType]:
    """The package in each folder that `--beside` names on the command line, by folder."""
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--beside", type=Path, nargs="+", default=[], help="other checkouts to time"
    )
    packages = {}
    for k, folder in enumerate(parser.parse_args().beside):
        spec = spec_from_file_location(f"checkout_{k}", folder / "tinygrad_lecture" / "__init__.py")
        packages[folder.name] = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(packages[folder.name])
    return packages


def other_checkout() -> ModuleType | None:
    """The first of them, if there is one."""
    return next(iter(other_checkouts().values()), None)


def machine(*packages: str) -> str:
    """The processor, the Python and the versions of `packages`, in one line."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    parts = [f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores"]
    parts += [f"Python {platform.python_version()}", *(f"{p} {version(p)}" for p in packages)]
    return ", ".join(parts)


def duration(seconds: float) -> str:
    """A time to three figures, in a unit that suits it."""
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
