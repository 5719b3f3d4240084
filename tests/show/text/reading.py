"""Reading printed arithmetic back, with functions that owe nothing to the engine."""

import math
import re

import pytest


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


FUNCTIONS = {
    "exp": math.exp, "log": math.log, "sqrt": math.sqrt, "tanh": math.tanh, "max": max,
    "sigmoid": sigmoid, "σ": sigmoid, "ReLU": lambda x: max(x, 0), "nan": math.nan,
    "tanh_slope": lambda x: 1 / math.cosh(x) ** 2, "ReLU_slope": lambda x: float(x > 0),
    "sigmoid_slope": lambda x: sigmoid(x) * sigmoid(-x), "softplus_slope": sigmoid,
    "softplus": lambda x: math.log1p(math.exp(x)),
}  # fmt: skip
SIGNS = {"×": "*", "−": "-", "²": "**2", "^": "**", "½": "0.5*", "′": "_slope"}
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e-?\d+)?")


def words(shown):
    return " ".join(repr(shown).split())


def value_of(side):
    """What one side of an equation comes to. It fails on anything that it cannot read."""
    code = re.sub(r" from [^()]*\)", ")", side)
    for sign, meaning in SIGNS.items():
        code = code.replace(sign, meaning)
    code = re.sub(r"(?<=[\d)]) (?=log|sqrt)", " * ", code)
    return eval(code, {"__builtins__": {}}, FUNCTIONS)


def sums_checked(document, rel=1e-6, abs=1e-9):
    """How many sides have numbers, each of which must come to its equation's answer."""
    sides = [(side, e) for e in document.equations() for side in e.numbers if side]
    for side, equation in sides:
        assert value_of(side) == pytest.approx(float(equation.answer), rel, abs), equation
    return len(sides)
