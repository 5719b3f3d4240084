"""Marking a typed derivative, from both sides."""

import pytest

from tinygrad_lecture.site.pages.own_derivative import judge_derivative
from tinygrad_lecture.site.pages.own_formula import OwnFormula

POINT = {"x": 2.0, "y": 5.0}


@pytest.mark.parametrize(
    ("formula", "typed"),
    [
        ("log(x) + x*y - sin(y)", "1/x + y"),
        ("log(x) + x*y - sin(y)", "∂f/∂x = (1 + x·y)/x"),
        ("log(x) + x*y - sin(y)", "5,5"),
        ("log(x) + x*y - sin(y)", "11/2"),
        ("log(x) + x*y - sin(y)", "df/dy = x - cos(y)"),
        ("log(x) + x*y - sin(y)", "∂f/∂y (2, 5) = 2 - cos(5) = 1.7163"),
        ("log(x) + x*y - sin(y)", "f_y = x - cos(y)"),
        ("x*y", "d/dy(x*y) = x"),
        ("(x - 1)*e^x", "xe^x"),
        ("x*sin(x)", "sin(x) + xcos(x)"),
        ("sin(pi*x*y)", "piy cos(pixy)"),
        ("500x^2", "1e3x"),
        ("exp(x)/1000", "1e-3np.exp(x)"),
        ("tan(x)*y", "ysec(x)^2"),
        ("x^3", "f'(x) = 3x²"),
        ("x*y", "y"),
        ("x^2*y^2", "2xy^2"),
        ("exp(x*y)", "y exp(xy)"),
        ("tan(x)", "sec(x)^2"),
        ("tanh(x)", "sech(x)²"),
        ("cot(x)", "-csc(x)^2"),
        ("x + y", "1"),
        ("x - x + y", "0*x"),
        ("sin(x)", "−0.4161"),
        ("sin(x)^2 + cos(x)^2", "2sin(x)cos(x) - 2cos(x)sin(x)"),
        ("sigmoid(x)", "sigmoid(x)(1 - sigmoid(x))"),
        ("sigmoid(x*y)", "y*sigmoid(x*y)*(1 - sigmoid(x*y))"),
        ("sigmoid(x)", "e^(-x)/(1 + e^(-x))^2"),
        ("tanh(x*y)", "y*(1 - tanh(x*y)^2)"),
        ("tanh(x*y)", "y/cosh(x*y)^2"),
        ("x^x", "x^x*(ln(x) + 1)"),
        ("x^y", "y*x^(y - 1)"),
        ("sqrt(x)", "1/(2sqrt(x))"),
        ("sqrt(4.1 - x^2)", "-x/sqrt(4.1 - x^2)"),
        ("abs(x)", "x/abs(x)"),
        ("abs(x - 2)", "(x - 2)/abs(x - 2)"),
        ("relu(x)^2", "2relu(x)"),
        ("exp(x*y)", "y*exp(x*y)"),
        ("exp(-x^2*y)", "-2x*y*exp(-x^2*y)"),
        ("tan(x*y)", "y*(1 + tan(x*y)^2)"),
        ("log(1 + exp(x*y))", "y*(1 - 1/(1 + exp(x*y)))"),
    ],
)
def test_a_right_derivative_passes_however_it_is_written(formula, typed):
    judgement = judge_derivative(formula, typed, "x", POINT)
    assert judgement.verdict == "pass", judgement.words


@pytest.mark.parametrize(
    ("formula", "typed"),
    [
        ("log(x) + x*y - sin(y)", "1/x"),
        ("log(x) + x*y - sin(y)", "x - cos(y)"),
        ("log(x) + x*y - sin(y)", "5.6"),
        ("log(x) + x*y - sin(y)", "∂f/∂y = 1/x + y"),
        ("x*e^x", "xe^x"),
        ("sin(x*y)", "cos(x*y)"),
        ("cos(x)", "sin(x)"),
        ("x^2*y^2", "2yx^2"),
        ("tan(x)", "sech(x)^2"),
        ("tanh(x)", "1 - x^2"),
        ("x^3", "3.001x^2"),
        ("x^2", "0"),
        # These hold at the point, and nowhere else.
        ("x^2", "x^2"),
        ("x^2", "x + 2"),
        ("x*y", "5 + 0*x"),
    ],
)
def test_a_wrong_derivative_fails(formula, typed):
    assert judge_derivative(formula, typed, "x", POINT).verdict == "fail"


@pytest.mark.parametrize(("formula", "typed"), [("abs(x)*y", "y"), ("sqrt(x*y)", "sqrt(y/x)/2")])
def test_a_derivative_for_one_side_of_0_is_partly_right(formula, typed):
    verdict, words = judge_derivative(formula, typed, "x", POINT)
    assert verdict == "partly" and "not at x = -" in words


def test_what_cannot_be_told_neither_passes_nor_fails():
    assert judge_derivative("relu(x - 2)", "1", "x", POINT).verdict == "kink"
    assert judge_derivative("sin(x)", "-0.4", "x", POINT).verdict == "inconclusive"
    for typed, said in ("log(-x)", "log"), ("2z", "z has no value"), ("df/dx =", "type your"):
        with pytest.raises(ValueError, match=said):
            judge_derivative("x^2", typed, "x", POINT)


def test_a_heading_moves_the_menu_to_its_variable():
    page = OwnFormula()
    html = page.respond({"set": "derivative", "text": "df/dy = x - cos(y)"})["html"]
    assert page.settings["wrt"] == "y" and "It matches" in html
    html = page.respond({"set": "derivative", "text": "df/dz = 1"})["html"]
    assert "none of the variables" in html
