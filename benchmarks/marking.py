"""How long `tinygrad-lecture check` takes for a class's download, of engines and of NumPy layers.

Run it with `python benchmarks/marking.py [STUDENTS]`. It exits with 1 if a mark is wrong, or if 200
engines would take over a minute. Give 2000 to see that the time for each student stays the same.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from marking_cases import SOURCE, STYLES, changed
from timing import duration, machine, print_table

SLIPS = [(".grad +=", ".grad ="), ("(1 - t * t)", "(1 - t)"), ("reversed(order)", "order")]
ENGINES = [(source, "pass") for source in [SOURCE] * 10 + list(STYLES.values())]
ENGINES += [(changed(*slip), "fail") for slip in SLIPS]
LAYER = """
def forward(x, w, b):
    return x @ w + b
def backward(dout, x, w, b):
    return dout @ w.T, x.T @ dout, dout.sum(axis=0)
"""
LAYERS = [(LAYER, "pass")] * 4 + [(LAYER.replace("sum", "mean"), "fail")]
CHECKS = """
from tinygrad_lecture.check import check_backward
def test_affine(forward, backward):
    assert check_backward(forward, backward, x="N D", w="D M", b="M")
"""
DEMO = "\nimport matplotlib.pyplot, torch\nwhile True:\n    (Node(2.0) * 3).backward()\n"


def hand_in(download: Path, kinds: list[tuple[str, str]], count: int) -> dict[str, str]:
    """A zip as Canvas makes it. Each file ends in an endless demo, and a third are notebooks."""
    verdicts = {}
    with ZipFile(download, "w", ZIP_DEFLATED) as archive:
        for k in range(count):
            source, verdicts[str(k)] = kinds[7 * k % len(kinds)]
            if k % 3:
                archive.writestr(f"student_{k}_{k}_hw.py", source + DEMO)
            else:
                texts = ("%matplotlib inline", source, DEMO)
                cells = [{"cell_type": "code", "source": text} for text in texts]
                archive.writestr(f"student_{k}_{k}_hw.ipynb", json.dumps({"cells": cells}))
    return verdicts


def marked(
    download: Path, kinds: list[tuple[str, str]], count: int, *options: str | Path
) -> tuple[int, float]:
    """How many students get the right verdict, and the seconds that the command takes."""
    expected = hand_in(download, kinds, count)
    command = [sys.executable, "-m", "tinygrad_lecture", "check", download, "--json", *options]
    start = time.perf_counter()
    rows = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    return sum(row["verdict"] == expected[row["id"]] for row in rows), time.perf_counter() - start


def main(count: int = 200) -> None:
    print(machine())
    with TemporaryDirectory() as scratch:
        download, checks = Path(scratch, "submissions.zip"), Path(scratch, "checks.py")
        checks.write_text(CHECKS, encoding="utf-8")
        runs = {
            "Engines": marked(download, ENGINES, count),
            "Layers, with one check": marked(download, LAYERS, count, "--checks", checks),
        }
    print_table(
        ["Work", "Students", "Marked right", "The download", "Each"],
        [
            [work, count, right, duration(seconds), duration(seconds / count)]
            for work, (right, seconds) in runs.items()
        ],
    )
    if any(right < count for right, _ in runs.values()) or runs["Engines"][1] / count > 60 / 200:
        sys.exit("\nMissed: every mark right, and 200 engines in a minute")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
