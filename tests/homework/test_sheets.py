"""Sheets and solutions, in each format."""

import csv
import html
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from tinygrad_lecture import MLP, lecture, squared_error
from tinygrad_lecture.lecture import Exercise, exercise, worked_example

TITLE = r"50% of $5 & \input{x}_2 <b>*é*</b> _δ_ </script>"


def test_the_solution_has_the_working_and_the_sheet_does_not():
    worked = Exercise(lecture.worked_example(), [1, -1], 1)
    assert "-0.16" in str(worked.solution()) and "Unit 2 is off" in worked.solution().markdown()
    sheet = worked.sheet()
    assert "\n\n(b) Find" in sheet.latex()  # each task is a paragraph
    assert "0.16" not in str(sheet) + sheet.latex() + sheet.markdown() + sheet.html()


@pytest.mark.parametrize("output", ["linear", "sigmoid", "softmax"])
def test_the_maths_survives_being_read_as_markdown_first(output):
    """GitHub does that, and puts back only a \\\\ that ends a line (github/markup, issue 1547)."""
    source = exercise([2, 3, 2], output=output).solution().markdown()
    assert "\\\\\n" in source
    page = MarkdownIt().render(source).replace("\\\n", "\\\\\n")
    maths = re.compile(r"\$\$.*?\$\$|\$.*?\$", re.DOTALL)
    assert maths.findall(html.unescape(page)) == maths.findall(source)


def test_a_title_stays_text():
    sheet = Exercise(lecture.worked_example(), [1, -1], 1, title=TITLE).sheet()
    for page, tag in (MarkdownIt().render(sheet.markdown()), "h4"), (sheet.html(), "h1"):
        heading = re.search(f"<{tag}>([^<]*)</{tag}>", page)[1]
        assert html.unescape(heading) == TITLE


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_the_latex_compiles_and_drops_no_letter(tmp_path, engine):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    net = MLP(2, [9, 3], "tanh", "softmax", seed=0)
    title = f"{TITLE} Wałęsa Þór Nguyễn Иван Ελένη 李雷 محمد"
    Exercise(net, [1, 2], [0, 1, 0], title=title, loss=squared_error).solution().save(
        tmp_path / "a.tex"
    )
    command = [engine, "-halt-on-error", "-interaction=batchmode", "a.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    assert not re.search(b"Overfull|Missing character", (tmp_path / "a.log").read_bytes())


@pytest.mark.parametrize("notation", ["nielsen", "ng", "primer", {"a": "net", "z": "o"}])
def test_a_notation_changes_the_symbols_and_neither_the_problem_nor_the_names(notation):
    ours, theirs = (
        lecture.Homework([2, 3, 2], ["ab1"], "secret", notation=given)
        for given in ("lecture", notation)
    )
    problem = theirs["ab1"]
    assert problem.fingerprint == ours["ab1"].fingerprint
    assert problem.check(**ours["ab1"].answers()).score == len(problem.questions)
    assert len({question.symbol for question in problem.questions}) == len(problem.questions)
    assert "a⁽²⁾ = W⁽¹⁾z⁽¹⁾" not in str(problem.solution())
    for question in problem.questions:
        assert f"{question.name} for {question.symbol}" in " ".join(str(problem).split())
        assert problem.question_called(question.symbol) == question.name
        assert problem.question_called(question.name) == question.name


def test_nielsens_sheet_solution_and_feedback_have_none_of_our_letters():
    problem = lecture.exercise([2, 2, 2], seed=1, output="sigmoid", notation="nielsen")
    assert "z² = w²a¹ + b²" in str(problem.solution())
    messages = " ".join(message for question in problem.questions for message in question.slips)
    assert "this is ∂C/∂a, not δ = ∂C/∂z" in messages
    assert not re.search(r"[ℓ⁽{]|\b[Wt]\b", f"{messages} {problem.solution()}")
    assert re.search(
        r'name="a2".*?<i>z</i><sup>2</sup></span> weighted sums', problem.sheet().html()
    )


def test_a_form_may_title_its_columns_with_the_symbols_of_the_sheet(tmp_path):
    homework = lecture.Homework([2, 2, 1], ["ab1"], "secret", notation="nielsen")
    questions = homework["ab1"].questions
    cells = [
        "; ".join(" ".join(map(str, row)) for row in q.right.reshape(q.shape)) for q in questions
    ]
    with open(tmp_path / "form.csv", "w", encoding="utf-8", newline="") as file:
        titles = [f"Enter {question.symbol} here" for question in questions]
        csv.writer(file).writerows([["id", *titles], ["ab1", *cells]])
    assert homework.mark(tmp_path / "form.csv")["ab1"].score == len(questions)


@pytest.mark.parametrize(("x", "t"), [([1, -1], 1), ([[1, -1]], [1])])
def test_a_solution_puts_the_numbers_into_the_loss(x, t):
    assert "= ½(0.9 − 1)²" in str(Exercise(worked_example(), x, t).solution())
