import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinygrad_lecture import Value
from tinygrad_lecture.formula import MAX_LENGTH, evaluate, read_variables
from tinygrad_lecture.formula.tokens import FUNCTIONS

X, Y = 2.0, 5.0
BAYDIN = math.log(X) + X * Y - math.sin(Y)


def run(formula):
    return evaluate(
        formula, read_variables("x=2 y=5 x1=2 x₂=5 lambda=3 w[0]=3 w[1][2]=7 x[0]=4 w_{1}=6")
    )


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
        ("w[0]*x[0] + x", 14),
        ("w[0]x[ 0 ]", 12),
        ("w[1, 2] + w[1][2]^2", 56),
        ("w_1 + w_{1}x", 18),
        ("2[x + 1] + (x - 1)[y - 1] + exp[x - 2] + x(1 - x)", 9),
        ("np.exp(x) + numpy.e", math.exp(2) + math.e),
        ("F.relu(x) + torch.nn.functional.relu(y) + jax.nn.relu(-y)", 7),
        ("np.power(x, 3) + pow(x, y) + np.maximum(0, x)", 42),
        ("E^x + E**(-2x) + E^-x + Eˣ", 2 * math.exp(2) + math.exp(-4) + math.exp(-2)),
        ("(x*y - 9).tanh() + -x.exp()^2", math.tanh(1) - math.exp(4)),
        ("arctan(x) + np.arctan(y)", math.atan(2) + math.atan(5)),
        ("log₂(x^3) + log_2(x) + log₁₀(x y) + log_{10}(x y) + log₂ x", 7),
        ("LeakyReLU(-x) + F.leaky_relu(y) + swish(x - 2)", 4.98),
        ("x.pow(3).log()", math.log(8)),
        ("sigma(x - 2) + scipy.special.expit(0) + 𝜎(0)", 1.5),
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
        ("zeta(x)", "unknown function zeta; there are abs, .*tanh"),
        ("tan⁻¹(x)", "arctan"),
        ("np.x", "unknown function np.x"),
        ("mylib.exp(x)", "leave out mylib"),
        ("y[0]*x[0]", r"y\[0\] has no value; an index"),
        ("y[x]", r"y\[x\] has no value"),
        ("y[x + 1]", "index or a product"),
        ("y [0]", "index or a product"),
        ("y(1)*x(1)", "index or a product"),
        ("(x*y)[0]", "index or a product"),
        ("x²^3", "ambiguous"),
        ("x².exp()", "ambiguous"),
        ("e(x)", r"write exp\("),
        ("E^2 * x", "E has no value"),
        ("E² * x", "E has no value"),
        ("E * x", "E has no value"),
        ("x.data", r"x.tanh\(\)"),
        ("x @ y", "scalars"),
        ("log(x, 2)", "1 argument.*another base"),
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
    ("formula", "values", "expected"),
    [
        ("σ*(x + 1) + 2σ² + σ x + sigmoid(0)", "x=1 σ=2", 14.5),
        ("e * np.e + 1e-1", "e=3", 3 * math.e + 0.1),
        ("σ[0]*σ(0)", "σ[0]=4", 2),
        ("E^x", "E=3 x=2", 9),
        ("F.relu(x) + F.relu()", "F=3 x=2", 5),
        ("e + x", "e=1 x=2e-1", 1.2),
    ],
)
def test_a_variable_may_have_the_name_of_something_else(formula, values, expected):
    assert evaluate(formula, read_variables(values)).data == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "values"), [("σ(x+1)", "x=1 σ=2"), ("σ(1 - σ)", "σ=0.5"), ("2e-1", "e=3")]
)
def test_a_name_with_two_meanings_is_refused(formula, values):
    with pytest.raises(ValueError, match=r"ambiguous.*has a value"):
        evaluate(formula, read_variables(values))


@pytest.mark.parametrize(
    "text",
    [
        "x=2 y=-0.5",
        "x = 2, y = −0.5",
        "x=2,y=-.5",
        "x=4/2; y=-1/2;",
        "x=+2e0 y=cos(pi)/2",
        "x=2 y=-0,5",
    ],
)
def test_values_as_people_type_them(text):
    assert {name: v.data for name, v in read_variables(text).items()} == {"x": 2, "y": -0.5}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x=2,500", "comma"),
        ("x=1 x=2", "two values"),
        ("x=", "nothing"),
        ("+ y x=1", "quotes"),
        ("w=[2, 3]", r"w\[0\]=2"),
        ("x=1 y=x", "cannot use a variable"),
        ("e=3 x=2e", "cannot use a variable"),
    ],
)
def test_bad_values(text, words):
    with pytest.raises(ValueError, match=words):
        read_variables(text)


@pytest.mark.parametrize("op", dict.fromkeys(FUNCTIONS.values()), ids=lambda op: op.name)
def test_an_operation_is_read_by_its_name_and_as_it_is_printed(op):
    operands = "xy"[: len(op.partials)]
    assert run(f"{op.name.upper()}({', '.join(operands)})").op is op
    if op.name not in ("identity", "sigmoid_slope"):  # x and σ′(x)
        assert run(op.written(operands)).op is op


PIECES = [*"xy2.eE0+-*/^()[]_{},=²⁻₁½√ ", "np.", ".exp(", "sin", "max", "log(", "1e308", "**"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=10).map("".join))
def test_fuzzed_text_gives_a_number_or_a_plain_error(text):
    try:
        assert isinstance(run(text), (Value, float))
    except (ValueError, ArithmeticError) as error:
        assert "could not convert" not in str(error)
