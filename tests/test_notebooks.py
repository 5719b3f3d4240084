"""Every notebook runs, reads well as stored, and marks its own solutions right."""

import difflib
import dis
import re
from collections import Counter
from pathlib import Path
from textwrap import dedent

import nbformat
import pytest

from notebooks import refresh
from tinygrad_lecture.cli import main
from tinygrad_lecture.introspection import nested_code
from tinygrad_lecture.lecture.course import without_solutions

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
def test_any_cell_can_be_run_again_and_each_solution_is_right(path):
    """All the cells run, then again from the last to the first, and then the solutions do."""
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    twins = [(cell, nbformat.v4.new_code_cell(cell.source)) for cell in reversed(cells)]
    solutions = [
        (cell, solved(cell, notebook.cells[index:]))
        for index, cell in enumerate(notebook.cells)
        if tagged(cell, "exercise")
    ]
    notebook.cells = cells + [later for _, later in twins + solutions]
    refresh.tidy(refresh.run(notebook))

    for first, second in twins:
        # A stage of an engine is marked together with the stages that were attached after it.
        if not tagged(first, "advances") and "check_engine(Value" not in first.source:
            assert text(first) == text(second) and pictures(first) == pictures(second), first.source
        assert len(pictures(first)) <= 1
    assert len(solutions) >= 3
    for blank, filled in solutions:
        assert re.search("to do|^FAIL", text(blank)), blank.source
        assert re.match("✓|PASS", text(filled)) and "✗" not in text(filled), filled.source


def global_names(cell, *opnames):
    codes = nested_code(compile(cell.source, "cell", "exec"))
    return {i.argval for code in codes for i in dis.get_instructions(code) if i.opname in opnames}


@each_notebook
def test_a_name_that_passes_between_cells_is_assigned_in_only_one(path):
    """Otherwise, what a cell gives would depend on which of the others was run last."""
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assigned = Counter(name for cell in cells for name in global_names(cell, "STORE_NAME"))
    for cell in cells:
        borrowed = global_names(cell, "LOAD_NAME", "LOAD_GLOBAL") - global_names(cell, "STORE_NAME")
        assert not [name for name in borrowed if assigned[name] > 1], cell.source


@each_notebook
def test_it_reads_well_without_a_kernel(path):
    notebook, raw = nbformat.read(path, 4), path.read_text("utf-8")
    nbformat.validate(notebook)
    assert "**Goal.**" in notebook.cells[0].source and "%pip install" in notebook.cells[0].source
    sources = "\n".join(cell.source for cell in notebook.cells)
    assert not re.search(r"(?i)primer|tutorial|matplotlib|\.axes\b", sources)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.search("[α-ω∂]", prose)  # LaTeX would drop these from a PDF: write $\delta$
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert all(pictures(cell) for cell in code if "lecture.demos." in cell.source)
    assert len(raw) < 400_000
    assert not re.search(r"jupyter\.widget|site-packages|/tmp/| at 0x|\"execution\":", raw)
    assert all((FOLDER / link).exists() for link in re.findall(r"\]\(([^)]+\.ipynb)\)", raw))


def test_the_notebooks_have_all_nine_demos():
    everything = "".join(path.read_text("utf-8") for path in FOLDER.glob("*.ipynb"))
    assert len(set(re.findall(r"lecture\.demos\.(\w+)\(", everything))) == 9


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


@pytest.fixture(scope="module")
def handouts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handouts")
    assert main(["notebooks", str(folder), "--student"]) == 0
    return folder


@each_notebook
def test_a_students_copy_lacks_only_the_solutions(path, handouts):
    whole, copy = nbformat.read(path, 4), nbformat.read(handouts / path.name, 4)
    nbformat.validate(copy)
    dropped = [cell for cell in whole.cells if cell not in copy.cells]
    assert copy.cells == [cell for cell in whole.cells if cell not in dropped]
    assert len(dropped) == sum(tagged(cell, "exercise") for cell in whole.cells)
    assert all(cell.cell_type == "markdown" and "```python" in cell.source for cell in dropped)


def test_a_students_copy_runs_to_the_end_with_no_stage_of_the_engine_written(handouts):
    notebook = refresh.run(nbformat.read(next(handouts.glob("10-*")), 4))
    assert pictures([cell for cell in notebook.cells if cell.cell_type == "code"][-1])


def test_a_tagged_solution_goes_with_its_output():
    cell = nbformat.v4.new_code_cell("6 * 7", metadata={"tags": ["solution"]})
    cell.outputs = [nbformat.v4.new_output("stream", text="forty-two")]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 + 1"), cell])
    left = without_solutions(nbformat.writes(notebook))
    assert "1 + 1" in left and "6 * 7" not in left and "forty-two" not in left


def test_students_copies_are_not_mixed_with_ones_that_have_solutions(tmp_path, handouts, capsys):
    assert main(["notebooks", str(tmp_path)]) == 0
    (first := min(tmp_path.iterdir())).unlink()
    assert main(["notebooks", str(tmp_path), "--student"]) == 2
    assert "with solutions" in capsys.readouterr().err and not first.exists()
    assert main(["notebooks", str(handouts), "--student"]) == 0


def engine_notebook(folder, *slip):
    """Notebook 10 as a student would hand it in, with one piece of text replaced by another."""
    notebook = nbformat.read(next(FOLDER.glob("10-*")), 4)
    for index, cell in enumerate(notebook.cells):
        if tagged(cell, "exercise"):
            cell.source = solved(cell, notebook.cells[index:]).source.replace(*slip or ("", ""))
    nbformat.write(notebook, folder / "mine.ipynb")
    return str(folder / "mine.ipynb")


@pytest.mark.parametrize(
    ("slip", "verdict"),
    [
        ((), "PASS"),
        (("operand.grad +=", "operand.grad ="), "assigning instead of adding"),
        (("sorted(nodes, key=lambda node: -node.born)", "nodes"), "backward: wrong order"),
        (("1 - z**2", "1 - z"), "goes wrong in: tanh."),
        (("(n - 1)", "n"), "goes wrong in: power."),
    ],
)
def test_the_engine_notebook_can_be_handed_in(tmp_path, capsys, slip, verdict):
    status = main(["check", engine_notebook(tmp_path, *slip), "--require", "power,tanh,relu"])
    report = capsys.readouterr().out
    assert verdict in report and status == bool(slip)
    assert "recursion limit" not in report and "far more steps" not in report  # as stage 3 promises


def stage_results(stage, code):
    """Notebook 10 with a student's code for one stage, and the printed solutions for the others."""
    cells, names, results = nbformat.read(next(FOLDER.glob("10-*")), 4).cells, {}, []
    for index, cell in enumerate(cells):
        if tagged(cell, "exercise"):
            source, marking = solved(cell, cells[index:]).source.rsplit("\n", 1)
            if len(results) + 1 == stage:
                attaching = cell.source.rsplit("\n\n", 1)[1].rsplit("\n", 1)[0]
                source = f"{source}\n{dedent(code)}\n{attaching}"
            exec(source, names)
            results.append(eval(marking, names))
            if not results[-1]:
                break
        elif cell.cell_type == "code":
            exec(cell.source, names)
    return results


# A stage, whether the code is right, and the code.
STUDENTS = {
    "a stack in place of recursion": (1, True, """
        def backward(self):
            waiting = [(self, 1)]
            while waiting:
                node, upstream = waiting.pop()
                node.grad += upstream
                waiting += [(operand, upstream * local) for operand, local in node.links]"""),
    "gradients that are Values": (1, False, """
        def backward(self, upstream=1.0):
            self.grad = self.grad + Value(upstream)
            for operand, local in self.links:
                operand.backward(upstream * local)"""),
    "no link to a constant": (2, True, """
        def multiply(self, other):
            if not isinstance(other, Value):
                return Value(self.data * other, ((self, other),))
            return Value(self.data * other.data, ((self, other.data), (other, self.data)))"""),
    "slopes that are Values": (2, False, """
        def multiply(self, other):
            other = as_value(other)
            return Value(self.data * other.data, [(self, other), (other, self)])"""),
    "no plain factors": (2, False, """
        def multiply(self, other):
            return Value(self.data * other.data, [(self, other.data), (other, self.data)])"""),
    "links that can be read once": (2, False, """
        def multiply(self, other):
            other = as_value(other)
            return Value(self.data * other.data, zip((self, other), (other.data, self.data)))"""),
    "a recursive search": (3, True, """
        def newest_first(root):
            found = {}
            def visit(node):
                if node.born not in found:
                    found[node.born] = node
                    for operand, _ in node.links:
                        visit(operand)
            visit(root)
            return [found[born] for born in sorted(found, reverse=True)]"""),
    "a seed that is a Value": (3, False, """
        def backward(self):
            self.grad = Value(1.0)
            for node in newest_first(self):
                for operand, local in node.links:
                    operand.grad += node.grad * local"""),
    "whole exponents only": (4, True, """
        def power(self, n):
            assert isinstance(n, int)
            return Value(math.pow(self.data, n), [(self, n * math.pow(self.data, n - 1))])"""),
    "positive exponents only": (4, False, """
        def power(self, n):
            assert n > 0
            return Value(self.data**n, [(self, n * self.data ** (n - 1))])"""),
    "a slope made from the node": (4, False, """
        def power(self, n):
            return Value(self.data**n, [(self, Value(n * self.data ** (n - 1)))])"""),
    "slope 1 at 0, and tanh from exp": (5, True, """
        Value.exp = lambda a: Value(math.exp(a.data), [(a, math.exp(a.data))])
        def tanh(self): return ((2 * self).exp() - 1) / ((2 * self).exp() + 1)
        def relu(self): return self if self.data >= 0 else Value(0)"""),
    "a slope made from the result": (5, False, """
        def tanh(self):
            z = Value(math.tanh(self.data))
            return Value(z.data, [(self, -(z * z) + 1)])"""),
}  # fmt: skip


@pytest.mark.parametrize(("stage", "is_right", "code"), STUDENTS.values(), ids=STUDENTS)
def test_the_printed_solutions_work_after_any_stage_that_passes(stage, is_right, code):
    expected = [True] * 6 if is_right else [True] * (stage - 1) + [False]
    results = stage_results(stage, code)
    assert list(map(bool, results)) == expected, results[-1]


def test_the_transformer_spells_only_once_it_is_trained():
    cells = nbformat.read(next(FOLDER.glob("12-*")), 4).cells
    menu = next(cell.source for cell in cells if cell.source.startswith("menu =")).split('"""')[1]
    before, after = (
        cell.outputs[0].text.split()[-8:] for cell in cells if "*(spell" in cell.source
    )
    assert set(before).isdisjoint(menu.split()) and set(after) <= set(menu.split())
