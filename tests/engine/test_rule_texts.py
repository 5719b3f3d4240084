"""What students read is what the code does: each text is evaluated, and compared with it."""

import math
import re

import pytest

from tinygrad_lecture.engine import OPERATIONS
from tinygrad_lecture.engine.vectors import softmax_output


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def cdf(x):
    return (1 + math.erf(x / math.sqrt(2))) / 2


WORDS = vars(math) | {
    "σ": sigmoid,
    "sigmoid": sigmoid,
    "σ_prime": lambda x: sigmoid(x) * (1 - sigmoid(x)),
    "Φ": cdf,
    "φ": lambda x: math.exp(-x * x / 2) / math.sqrt(2 * math.pi),
    "ties": 1,
    "π": math.pi,
    "sign": lambda x: math.copysign(1, x),
    "detach": lambda x: x,
    "ReLU": lambda x: max(x, 0),
    "leaky_relu": lambda x: max(x, x / 100),
    "softplus": lambda x: math.log(1 + math.exp(x)),
    "SiLU": lambda x: x * sigmoid(x),
    "GELU": lambda x: x * cdf(x),
}
SIGNS = {"−": "-", "×": "*", "^": "**", "²": "**2", "½": "0.5", "′": "_prime", " = ": " == ",
         "≤": "<=", "[": "(", "]": ")"}  # fmt: skip


def worth(text, numbers, **words):
    for sign, python in SIGNS.items():
        text = text.replace(sign, python)
    text = re.sub(r"(?<![\w.])([\d.]+)(?=\()", r"\1*", text)  # 0.5(…)
    text = re.sub(r"(?<=[\w)]) (?=[a-z(])", "*", text)  # 2 sqrt(…)
    return eval(text, WORDS | words | {f"v{k}": x for k, x in enumerate(numbers)})


def points(op):
    if op.partials:
        candidates = [(0.7, 1.9), (1.3, 0.4), (0.6, 0.6), (-0.8, 3.0)]
        return [point[: len(op.partials)] for point in candidates]
    if op.name.endswith("of a sigmoid"):
        return [(sigmoid(0.4), 0.2, 0.4)]
    if op.name.endswith("of a softmax"):
        return [(sigmoid(0.4), sigmoid(-0.4), 0.3, 0.7, 0.5, 0.1)]
    return [(0.2, 0.7, 0.6, 0.1)] + [(0.2, 0.7, 0.6, 0.1, 3.0)] * (op.name == "dot")


@pytest.mark.parametrize("name", sorted(OPERATIONS.keys() - {"singular slope"}))
def test_each_formula_and_rule_says_what_its_code_does(name):
    op, checked = OPERATIONS[name], 0
    for point in points(op):
        names = [f"v{k}" for k in range(len(point))]
        try:
            result = op.evaluate(point)
        except ValueError:
            continue
        assert worth(op.written(names), point) == pytest.approx(result)
        slopes = list(op.slopes(*point))
        if op.bypass:
            past = op.bypass(*point)
            slopes[: len(past)] = past
        for k, slope in enumerate(slopes):
            if slope is None or not math.isnan(slope):
                assert worth(op.rule(k, names), point) == pytest.approx(slope or 0), k
                checked += 1
    assert checked


def test_the_softmax_rules():
    scores = (0.3, -1.2, 0.8)
    y = [math.exp(a) / sum(map(math.exp, scores)) for a in scores]
    for op in map(softmax_output, range(3)):
        texts = [worth(op.rule(k, "abc"), (), softmax=lambda k: y[k - 1]) for k in range(3)]
        assert texts == pytest.approx(op.slopes(*scores))
