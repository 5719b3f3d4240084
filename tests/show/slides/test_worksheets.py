"""A worksheet gives every number that is needed, and no answer."""

import base64
import math
import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.show.pictures.reading import awkward, worked_run
from tests.show.steppers import STEPPERS, formula, leaf, model, network
from tests.show.text.models import LSTM
from tinygrad_lecture import MLP, Module, Value, steps
from tinygrad_lecture.show.text.document import Equation


def asked(sheet):
    return [equation.left for equation in sheet.equations() if equation.answer]


def given(sheet):
    return {e.left: e for e in sheet.equations() if not e.answer}


def answers(sheet):
    solved = {e.left: e.answer for e in sheet.solution().equations() if e.answer}
    return {name: float(solved[name]) for name in asked(sheet)}


def every_form(document):
    """All that its files hold, with the pictures' own text unpacked."""
    page = document.html()
    pictures = [base64.b64decode(x).decode() for x in re.findall(r"base64,([^\"]+)", page)]
    assert pictures
    return [str(document), document.latex(), re.sub(r"base64,[^\"]+", "", page), *pictures]


def holds(text, x):
    """Whether `text` has `x`, to four figures or more, whatever its sign."""
    found = set(re.findall(r"\d+\.\d+", text))
    figures = {number: len(number.replace(".", "").lstrip("0")) for number in found}
    return any(n >= 4 and float(s) == float(f"{abs(x):.{n}g}") for s, n in figures.items())


def smooth(x=0.7312, y=-1.2894):
    x, y = Value(x, "x"), Value(y, "y")
    (q := x * y).label = "q"
    (r := q + x).label = "r"
    (f := r.tanh()).label = "f"
    return f


def test_a_graph_asks_for_each_gradient_once():
    x, y = 0.7312, -1.2894
    slope = 1 - math.tanh(x * y + x) ** 2
    right = {"∂f/∂r": slope, "∂f/∂q": slope, "∂f/∂x": slope * (y + 1), "∂f/∂y": slope * x}
    sheet = steps(smooth()).worksheet(digits=7)
    assert answers(sheet) == pytest.approx(right, 1e-6)
    assert len(asked(sheet)) == 4
    lines = {equation.line() for equation in given(sheet).values()}
    assert lines == {"x = 0.7312", "y = -1.2894", "q = x × y", "r = q + x", "f = tanh(r)"}


def test_forward_mode_asks_for_tangents_and_evaluate_for_values_too():
    forward = answers(steps(smooth(), wrt="y").worksheet())
    assert list(forward) == ["∂q/∂y", "∂r/∂y", "∂f/∂y"] and forward["∂r/∂y"] == 0.7312
    assert asked(steps(smooth()).worksheet(evaluate=True))[:3] == ["q", "r", "f"]


def test_a_run_can_be_worked_from_its_sheet_alone():
    sheet = network([12, 2, 1], activation="tanh").steps(lr=0.5).worksheet(digits=7)

    def matrix(name):
        (entries,) = given(sheet)[name].numbers[0]
        return np.array(entries, float, ndmin=2)

    x, t, W, b, V, c = map(matrix, ("x = z⁽¹⁾", "t", "W⁽¹⁾", "b⁽²⁾", "W⁽²⁾", "b⁽³⁾"))
    assert all(
        text in str(sheet) for text in ("tanh in layer 2", "linear in layer 3", "η = 0.5", "½")
    )
    z = np.tanh(W @ x + b)
    error = V @ z + c - t
    delta = (1 - z**2) * (V.T @ error)
    found = answers(sheet)
    gradients = [x for name, x in found.items() if name.startswith("∂ℓ/∂w⁽¹⁾")]
    assert gradients == pytest.approx((delta @ x.T).ravel(), 1e-4)  # more than a slide has room for
    assert found["ℓ"] == pytest.approx(error.item() ** 2 / 2, 1e-4)
    assert found["new b⁽²⁾₂"] == pytest.approx((b - 0.5 * delta)[1, 0], 1e-4)


@pytest.mark.parametrize("name", ["recurrent", "skips", "attention"])
def test_a_model_of_ones_own_gives_every_number_that_its_loss_depends_on(name):
    run = model(name)
    given = np.array(re.findall(r"\d+\.\d+", str(run.steps().worksheet())), float)
    for step in steps(run.root):
        for x, number in zip(step.node.inputs, step.node.saved, strict=True):
            if not getattr(x, "op", None) and round(number, 3) != number:
                assert np.isclose(given, abs(number), 1e-5).any()


SHEETS = {
    "backward": lambda: steps(formula(6)).worksheet(digits=6),
    "with values": lambda: steps(formula(9)).worksheet(digits=6, evaluate=True),
    "forward": lambda: steps(y := formula(9), wrt=leaf(y, "x")).worksheet(digits=6),
    "a chain": lambda: network([2, 3, 2], 1, "tanh", "softmax").steps(lr=0.5).worksheet(digits=6),
    "a batch": lambda: network([2, 2, 1], 3, "tanh").steps("unit").worksheet(digits=6),
    "recurrent": lambda: model("recurrent").steps().worksheet(digits=6),
}


@pytest.mark.parametrize("name", SHEETS)
def test_no_form_of_a_sheet_holds_an_answer_and_its_solution_holds_them_all(name):
    sheet = SHEETS[name]()
    results = [x for x in answers(sheet).values() if holds(str(x), x)]
    assert len(results) >= 4
    for text in every_form(sheet):
        assert [x for x in results if holds(text, x)] == []
    assert all(holds(sheet.solution().latex(), x) for x in results)
    assert all(e == Equation(e.left, answer="?") for e in sheet.equations() if e.answer)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("name", ["worked example", "awkward labels", "recurrent"])
def test_the_sheet_and_its_solution_compile(tmp_path, name):
    steppers = worked_run().steps(lr=0.1), steps(awkward()), model("recurrent").steps()
    stepper = steppers[["worked example", "awkward labels", "recurrent"].index(name)]
    sheet = stepper.worksheet(title="Q1 & 50%")
    for file, document in ("q.tex", sheet), ("a.tex", sheet.solution()):
        document.save(tmp_path / file)
        command = ["pdflatex", "-halt-on-error", file]
        log = subprocess.run(command, cwd=tmp_path, input=b"", capture_output=True).stdout.decode(
            "latin-1"
        )
        assert "Output written" in log and "pgfcore" in log, log[-800:]


def test_a_sheet_says_which_value_is_a_loss_of_ones_own():
    run = MLP(2, [2, 1], seed=1).backprop([1, 2], 3, loss=lambda y, t: (y - t) ** 4)
    said = str(run.steps().worksheet())
    assert "v₂ = v₁^4" in said and "The loss is v₂." in said


def test_a_sheet_for_a_loss_with_a_penalty_gives_the_target():
    net = MLP(2, [2, 1], seed=1)
    run = net.signals(net.loss([1, 2], 0.375) + net.parameters()[0] ** 2)
    assert "t = 0.375" in str(run.steps().worksheet())


@pytest.mark.parametrize("name", ["an LSTM", "attention", "five operations"])
def test_the_picture_can_be_read_on_paper(name):
    sheet = STEPPERS[name]()[0].worksheet()
    for document in sheet, sheet.solution():
        assert float(re.search(r"unitlength=([\d.]+)pt", document.latex())[1]) * 16 >= 7.5


def test_a_model_without_layers_is_set_without_a_word_on_layers():
    class Line(Module):
        def __init__(self):
            self.k = Value(2)

        def __call__(self, x):
            return self.k * x[0]

    sheet = Line().backprop([[3]], [1]).steps().worksheet()
    assert answers(sheet)["∂ℓ/∂k"] == 15 and "layer" not in str(sheet)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_a_long_row_of_a_solution_is_broken_and_not_shrunk_to_small_print(tmp_path):
    source = LSTM().backprop([[1, 2]], [1]).steps().worksheet().solution().latex()
    measuring = r"\newcommand{\fitted}[1]{\sbox0{$\displaystyle #1$}\typeout{WIDE \the\wd0}}"
    source = source.replace(r"\begin{document}", measuring + r"\begin{document}")
    (tmp_path / "a.tex").write_text(source, encoding="utf-8")
    log = subprocess.run(["pdflatex", "a.tex"], cwd=tmp_path, input=b"", capture_output=True).stdout
    widths = list(map(float, re.findall(rb"WIDE ([\d.]+)pt", log)))
    assert len(widths) > 100 and max(widths) < 500 / 0.8  # a line is 500 pt: so 8 pt of 10 remain


def test_a_hyphen_in_a_label_is_not_set_as_a_minus():
    page = steps(Value(-3e-7, "half-life") * 2).worksheet().html()
    assert "half-life" in page and "half−life" not in page and "−3" in page and "−7" in page


def test_a_sheet_is_the_same_wherever_the_stepper_stands():
    stepper = steps(smooth())
    before = stepper.worksheet().html()
    stepper.goto(-1)
    assert stepper.worksheet().html() == before


def test_what_no_one_could_work_by_hand_is_refused():
    for stepper in steps(formula(600)), network([64, 32, 10]).steps():
        with pytest.raises(ValueError, match="up to 300 questions"):
            stepper.worksheet()
    with pytest.raises(ValueError, match=r"run\.example\(1\)"):
        model("recurrent", 2).steps().worksheet()
