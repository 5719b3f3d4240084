"""nbconvert's PDF export keeps what a notebook shows."""

import re
import shutil
import subprocess

import pytest

from tinygrad_lecture import Value, draw, gradcheck, lecture, steps

nbconvert = pytest.importorskip("nbconvert")
TOOLS = ("xelatex", "pandoc", "pdftotext")


def exported(things, folder):
    """The text of the PDF and LaTeX's log, for a notebook that shows `things`."""
    from IPython.core.formatters import DisplayFormatter
    from nbformat import v4

    outputs = [v4.new_output("execute_result", DisplayFormatter().format(x)[0]) for x in things]
    assert all("text/html" in output.data for output in outputs)  # which a notebook shows first
    assert all(len(output.data["text/latex"]) < 30_000 for output in outputs)
    notebook = v4.new_notebook(cells=[v4.new_code_cell("", outputs=[o]) for o in outputs])
    source, _ = nbconvert.LatexExporter().from_notebook_node(notebook)
    (folder / "n.tex").write_text(source, "utf-8")
    subprocess.run(["xelatex", "-halt-on-error", "n.tex"], cwd=folder, check=True, input=b"")
    text = subprocess.check_output(["pdftotext", "-raw", "n.pdf", "-"], cwd=folder).decode()
    return re.sub(r"\s", "", text), (folder / "n.log").read_text("utf-8", "replace")


@pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}")
def test_pictures_players_tables_and_explanations_reach_the_pdf(tmp_path):
    net, label = lecture.worked_example(), r"\end{x}$&%#_^~"
    run = net.backprop([1, -1], 1)
    product = Value(1234, label) * Value(2, "θ₁")
    things = [run, run.connection(2, 1, 3), run.unit(2, 1).explain(), run.table(), draw(product)]
    things += [steps(Value(2321) * 3).player(), run.steps(), gradcheck(net, [1, -1], 1)]
    things += [lecture.exercise(seed=1).check(y=1e6)]
    text, log = exported(things, tmp_path)
    assert "Missing character" not in log
    assert text.count("layer4") >= 3  # a heading in each picture of the network
    for words in ("2468", label, "6963", "runsfromunit3", "and0elsewhere", "PASS"):
        assert words in text
