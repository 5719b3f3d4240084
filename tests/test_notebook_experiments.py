"""What notebooks 9 and 13 tell a student to try turns out as they say."""

import re
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parent.parent / "notebooks"


def names_after(number, last_line):
    """Run a notebook, with its solutions, up to the cell that holds `last_line`."""
    cells, names = nbformat.read(next(FOLDER.glob(f"{number}-*")), 4).cells, {}
    for cell, after in pairwise(cells):
        if cell.cell_type != "code":
            continue
        source = cell.source
        if "exercise" in cell.metadata.get("tags", []):
            solution = re.search(r"```python\n(.*)```", after.source, re.DOTALL)[1]
            source = solution + source.rpartition("\n\n")[2]
        exec(source, names)
        if last_line in source:
            return names
    pytest.fail(f"no cell holds {last_line}")


def test_dropout_fits_the_noisy_labels_worse_and_new_images_better_with_any_seed():
    train = names_after("09", "def train_with_dropout")["train_with_dropout"]
    for seed in range(1, 5):
        (fitted, held_out), (fitted_with, held_out_with) = train(0, seed), train(0.3, seed)
        assert fitted_with < fitted - 0.05 and held_out_with > held_out + 0.05


def test_the_students_own_layers_learn_the_spirals():
    names = names_after("13", "net.step(")
    assert names["steps"] and names["accuracy"] > 0.97
