"""Every notebook runs, reads well as stored, and marks its own solutions right."""

import difflib
import re
from pathlib import Path

import nbformat
import pytest

from notebooks import refresh

FOLDER = Path(refresh.__file__).parent
each_notebook = pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem[:2]
)


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", [])


def text(cell):
    return "".join(out.get("text") or out["data"]["text/plain"] for out in cell.outputs)


def pictures(cell):
    return [out.data["image/png"] for out in cell.outputs if "image/png" in out.get("data", {})]


def solved(cell, later_cells):
    """A copy of an exercise with its printed solution in place of the blank or the bad line."""
    solution = next(later for later in later_cells if "<summary>Solution" in later.source)
    code = re.search(r"```python\n(.*)\n```", solution.source, re.DOTALL)[1]
    blank, marking = cell.source.rsplit("\n\n", 1)
    if "..." in blank:
        return nbformat.v4.new_code_cell(f"{code}\n{marking}")
    lines = [line.strip() for line in blank.splitlines()]
    bad_line = difflib.get_close_matches(code, lines, 1)[0]
    return nbformat.v4.new_code_cell(cell.source.replace(bad_line, code))


@each_notebook
def test_each_cell_can_run_twice_and_each_solution_is_right(path):
    notebook = nbformat.read(path, 4)
    cells, twins, solutions = [], [], []
    for index, cell in enumerate(notebook.cells):
        if cell.cell_type != "code":
            continue
        cells.append(cell)
        if not tagged(cell, "advances"):
            cells.append(nbformat.v4.new_code_cell(cell.source))
            twins.append(cells[-2:])
        if tagged(cell, "exercise"):
            cells.append(solved(cell, notebook.cells[index:]))
            solutions.append((cell, cells[-1]))
    notebook.cells = cells
    refresh.tidy(refresh.run(notebook))

    for first, second in twins:
        assert text(first) == text(second) and pictures(first) == pictures(second), first.source
        assert len(pictures(first)) <= 1
    assert len(solutions) >= 3
    for blank, filled in solutions:
        assert re.search("to do|^FAIL", text(blank)), blank.source
        assert re.match("✓|PASS", text(filled)) and "✗" not in text(filled), filled.source


@each_notebook
def test_it_reads_well_without_a_kernel(path):
    notebook, raw = nbformat.read(path, 4), path.read_text("utf-8")
    nbformat.validate(notebook)
    assert "**Goal.**" in notebook.cells[0].source
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert all(pictures(cell) for cell in code if "lecture.demos." in cell.source)
    assert len(raw) < 400_000
    assert not re.search(r"jupyter\.widget|site-packages| at 0x|\"execution\":", raw)
    assert all((FOLDER / link).exists() for link in re.findall(r"\]\(([^)]+\.ipynb)\)", raw))


def test_the_notebooks_have_all_eight_demos():
    everything = "".join(path.read_text("utf-8") for path in FOLDER.glob("*.ipynb"))
    assert len(set(re.findall(r"lecture\.demos\.(\w+)\(", everything))) == 8


def test_a_figure_shows_once_with_or_without_pyplot():
    plot = "plot_curves({'line': abs})"
    sources = [
        f"import sys; from tinygrad_lecture import plot_curves; {plot}",
        "assert 'matplotlib.pyplot' not in sys.modules",
        "import matplotlib.pyplot as plt; plt.plot([1, 2]);",
        plot,
        f"figure = {plot}",
        "figure.show()",
        "assert not plt.get_fignums()",
    ]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
    assert [len(pictures(cell)) for cell in refresh.run(notebook).cells] == [1, 0, 1, 1, 0, 1, 0]
