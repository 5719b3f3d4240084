import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinygrad_lecture import Value
from tinygrad_lecture.formula import MAX_LENGTH, evaluate, read_variables

X, Y = 2.0, 5.0
BAYDIN = math.log(X) + X * Y - math.sin(Y)


def run(formula):
    return evaluate(formula, read_variables("x=2 y=5 x1=2 x₂=5 lambda=3"))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("log(x) + x*y - sin(y)", BAYDIN),
        ("f(x, y) = ln(x) + x·y − sin(y)", BAYDIN),
        ("ln x₁ + x₁x₂ − sin x₂", BAYDIN),
        ("np.log(x)\u00a0+ x × y – math.sin(y)\n", BAYDIN),
        ("x^2 + 1", 5),
        ("3*x^2", 12),
        ("-x^2", -4),
        ("x^3^2", 512),
        ("x**-1", 0.5),
        ("x^-y*4", 0.125),
        ("x² + y⁻¹", 4.2),
        ("x²y", 20),
        ("xʸ⁻¹", 16),
        ("xʸ⁺¹", 64),
        ("2ʸ", 32),
        ("e²ˣ", math.exp(4)),
        ("e⁻²ˣ", math.exp(-4)),
        ("x^{y}", 32),
        ("y - x - 1", 2),
        ("y / x / 5", 0.5),
        ("y ÷ x * 4", 10),
        ("2x", 4),
        ("3x^2", 12),
        ("2(x + 1)(y - 1)", 24),
        ("½(x − y)²", 4.5),
        ("x y / 4", 2.5),
        ("1e-1x + 05", 5.2),
        ("2 pi x + e^x", 4 * math.pi + math.e**2),
        ("√x", math.sqrt(2)),
        ("ReLU(-x) + max(x, y) + abs(-x) + σ(x - 2)", 7.5),
        ("lambda * x", 6),
        ("+".join(["x"] * 9000), 18000),
    ],
    ids=lambda entry: str(entry)[:30],
)
def test_formulas_as_people_type_them(formula, expected):
    assert run(formula).data == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("1/2x", "ambiguous"),
        ("e⁻ˣ²", "ambiguous"),
        ("x⁽²⁾", "unexpected"),
        ("e^2x", "ambiguous"),
        ("e^-x(y)", "ambiguous"),
        ("e^(2)x/2y", "ambiguous"),
        ("sin x^2", "brackets"),
        ("sin^2(x)", "brackets"),
        ("1½x", "mixed number"),
        ("xy", r"x\*y"),
        ("z + 1", "z has no value"),
        ("tan(x)", "unknown function tan"),
        ("log(x, 2)", "1 argument"),
        ("2,5 * x", "point, not a comma"),
        ("x 2", "operator is missing"),
        ("|x|", r"abs\(x\)"),
        ("(x + 1", "never closed"),
        ("x +", "ends"),
        ("", "nothing"),
        ("1e999 * x", "too large"),
        ("__import__('os').getcwd()", "unknown function"),
        ("(" * 5000 + "x" + ")" * 5000, "nested"),
        ("sin(" * 4000 + "x", "nested"),
        ("-" * 5000 + "x", "nested"),
        ("x" * (MAX_LENGTH + 1), "limit"),
    ],
    ids=lambda entry: entry[:30],
)
def test_what_is_refused_and_why(formula, words):
    with pytest.raises(ValueError, match=words):
        run(formula)


@pytest.mark.parametrize(
    "text", ["x=2 y=-0.5", "x = 2, y = −0.5", "x=2,y=-.5", "x=4/2; y=-1/2;", "x=+2e0 y=cos(pi)/2"]
)
def test_values_as_people_type_them(text):
    assert {name: v.data for name, v in read_variables(text).items()} == {"x": 2, "y": -0.5}


@pytest.mark.parametrize(
    ("text", "words"),
    [("x=2,5", "comma"), ("x=1 x=2", "two values"), ("x=", "nothing"), ("+ y x=1", "quotes")],
)
def test_bad_values(text, words):
    with pytest.raises(ValueError, match=words):
        read_variables(text)


PIECES = [*"xy2.e0+-*/^(),=²⁻₁½√ ", "sin", "max", "log(", "1e308", "**"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=10).map("".join))
def test_fuzzed_text_gives_a_number_or_a_plain_error(text):
    try:
        assert isinstance(run(text), (Value, float))
    except (ValueError, ArithmeticError) as error:
        assert "could not convert" not in str(error)
