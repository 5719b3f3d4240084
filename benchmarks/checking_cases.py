"""Functions with right gradients, and rules with planted faults, for the checker's benchmark.

Each is written once, against a library `m`: this package, PyTorch or mpmath.
"""

import math
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Function = Callable[..., Any]

# Built from the library's own operations: (m, x) or (m, x, y).
COMPOSED: dict[str, Function] = {
    "square": lambda m, x: x * x,
    "cubic": lambda m, x: x**3 - 2 * x + 1,
    "reciprocal": lambda m, x: 1 / x,
    "log": lambda m, x: m.log(x * x),
    "root": lambda m, x: m.sqrt(abs(x)),
    "exp": lambda m, x: m.exp(-abs(x)),
    "sin": lambda m, x: m.sin(x),
    "cos": lambda m, x: m.cos(x),
    "tanh": lambda m, x: m.tanh(x),
    "sigmoid": lambda m, x: m.sigmoid(x),
    "relu": lambda m, x: m.relu(x),
    "bump": lambda m, x: m.exp(-x * x / 2),
    "swish": lambda m, x: x * m.sigmoid(x),
    "Runge": lambda m, x: 1 / (1 + 25 * x * x),
    "fast wave": lambda m, x: m.sin(1e4 * x),
    "chirp": lambda m, x: x * m.sin(1 / x),
    "steep step": lambda m, x: x + m.tanh(1e6 * x),
    "sinc": lambda m, x: m.sin(x) / x,
    "1 − cos": lambda m, x: 1 - m.cos(x),
    "offset": lambda m, x: (x + 1e6) - 1e6,
    "root difference": lambda m, x: m.sqrt(x * x + 1) - abs(x),
    "product": lambda m, x, y: x * y + x,
    "quotient": lambda m, x, y: x / y,
    "Baydin": lambda m, x, y: m.log(abs(x)) + x * y - m.sin(y),
    "Rosenbrock": lambda m, x, y: (1 - x) ** 2 + 100 * (y - x * x) ** 2,
    "norm": lambda m, x, y: m.sqrt(x * x + y * y),
    "neuron": lambda m, x, y: (m.tanh(0.5 * x - 0.3 * y + 0.1) - 1) ** 2,
}


class Rule(NamedTuple):
    """A custom operation on floats, and the range from which its inputs usually come."""

    name: str
    forward: Function
    partials: tuple[Function, ...]
    usual: tuple[float, float] = (-3.0, 3.0)


def _rule(name: str, forward: Function, *partials: Function, positive: bool = False) -> Rule:
    return Rule(name, forward, partials, (0.1, 5.0) if positive else (-3.0, 3.0))


def _sigmoid(x: float) -> float:
    return 0.5 + 0.5 * math.tanh(x / 2)


# Right rules. The checker cannot see inside them, and several cancel badly.
RULES = [
    _rule("cube", lambda x: x**3, lambda x: 3 * x * x),
    _rule("exp", math.exp, math.exp),
    _rule("log", math.log, lambda x: 1 / x, positive=True),
    _rule("sqrt", math.sqrt, lambda x: 0.5 / math.sqrt(x), positive=True),
    _rule("sin", math.sin, math.cos),
    _rule("cos", math.cos, lambda x: -math.sin(x)),
    _rule("tan", math.tan, lambda x: 1 / math.cos(x) ** 2),
    _rule("atan", math.atan, lambda x: 1 / (1 + x * x)),
    _rule("asinh", math.asinh, lambda x: 1 / math.hypot(1, x)),
    _rule("erf", math.erf, lambda x: 2 / math.sqrt(math.pi) * math.exp(-x * x)),
    _rule("tanh", math.tanh, lambda x: 1 - math.tanh(x) ** 2),
    _rule("sigmoid", _sigmoid, lambda x: _sigmoid(x) * (1 - _sigmoid(x))),
    _rule("softplus", lambda x: math.log(1 + math.exp(x)), lambda x: 1 / (1 + math.exp(-x))),
    _rule("softsign", lambda x: x / (1 + abs(x)), lambda x: 1 / (1 + abs(x)) ** 2),
    _rule("leaky", lambda x: max(x, 0.1 * x), lambda x: 1.0 if x > 0 else 0.1),
    _rule("elu", lambda x: x if x > 0 else math.exp(x) - 1, lambda x: math.exp(min(x, 0))),
    _rule("abs", abs, lambda x: math.copysign(1, x)),
    _rule(
        "huber",
        lambda x: x * x / 2 if abs(x) < 1 else abs(x) - 0.5,
        lambda x: max(-1.0, min(1.0, x)),
    ),
    _rule(
        "gelu",
        lambda x: x * (1 + math.erf(x / 2**0.5)) / 2,
        lambda x: (1 + math.erf(x / 2**0.5)) / 2 + x * math.exp(-x * x / 2) / math.tau**0.5,
    ),
    _rule("snake", lambda x: x + math.sin(x) ** 2, lambda x: 1 + math.sin(2 * x)),
    _rule("versine", lambda x: 1 - math.cos(x), math.sin),
    _rule("entropy", lambda x: -x * math.log(x), lambda x: -math.log(x) - 1, positive=True),
    _rule("offset", lambda x: (x + 1e6) - 1e6, lambda x: 1.0),
    _rule("multiply", lambda x, y: x * y, lambda x, y: y, lambda x, y: x),
    _rule("subtract", lambda x, y: x - y, lambda x, y: 1.0, lambda x, y: -1.0),
    _rule("divide", lambda x, y: x / y, lambda x, y: 1 / y, lambda x, y: -x / y**2),
    _rule(
        "hypot", math.hypot, lambda x, y: x / math.hypot(x, y), lambda x, y: y / math.hypot(x, y)
    ),
    _rule(
        "power",
        math.pow,
        lambda x, y: y * x ** (y - 1),
        lambda x, y: x**y * math.log(x),
        positive=True,
    ),
]


def ordinary(source: random.Random, count: int, positive: bool = False) -> list[float]:
    """A point as a student would pick one: each entry between 0.1 and 3 in size."""
    return [source.uniform(0.1, 3) * (1 if positive else _sign(source)) for _ in range(count)]


def extreme(source: random.Random, count: int, positive: bool = False) -> list[float]:
    """A point whose entries have any size from 1e-12 to 1e12."""
    return [
        10 ** source.uniform(-12, 12) * (1 if positive else _sign(source)) for _ in range(count)
    ]


def _sign(source: random.Random) -> int:
    return source.choice((-1, 1))


def planted_faults() -> Iterator[tuple[str, Rule]]:
    """Each kind of fault, and a rule that has it in one partial derivative."""
    for rule in RULES:
        for index in range(len(rule.partials)):
            for kind, wrong in _spoiled(rule, index):
                partials = (*rule.partials[:index], wrong, *rule.partials[index + 1 :])
                yield kind, rule._replace(partials=partials)


def _spoiled(rule: Rule, index: int) -> Iterator[tuple[str, Function]]:
    right, middle = rule.partials[index], sum(rule.usual) / 2
    yield "sign", lambda *x: -right(*x)
    yield "factor", lambda *x: 2 * right(*x)
    yield "0.05% off", lambda *x: 1.0005 * right(*x)
    yield "0.05% off", lambda *x: 0.9995 * right(*x)
    yield "one side only", lambda *x: right(*x) * (0.0 if x[index] < middle else 1.0)
    yield "one side only", lambda *x: right(*x) * (1.1 if x[index] > middle else 1.0)
    if len(rule.partials) == 2:
        yield "wrong variable", rule.partials[1 - index]
    elif rule.name not in ("leaky", "abs", "offset"):  # there the output would do as the input
        yield "wrong variable", lambda x: right(abs(rule.forward(x)) + 1e-9)
