"""The table of operations. Every derivative of a scalar operation is written here, once.

The partials use only operators and other entries, so they can be differentiated again. One returns
None for an input that the operation did not select, which then receives nothing.
"""

import math
import operator
from typing import Any

from .op import OPERATIONS, Op, Rule


def define(name: str, symbol: str, formula: str, forward: Rule, *rules: tuple[str, Rule]) -> Op:
    """Add an entry. Each rule is a partial derivative: as students read it, then as code."""
    texts, partials = zip(*rules, strict=True)
    op = OPERATIONS[name] = Op(
        name, forward, *partials, symbol=symbol, formula=formula, rules=texts
    )
    op.builtin = True
    op.__doc__ = f"{op.written('xy')}, for numbers or Values."
    return op


# fmt: off
add = define("add", "+", "{0} + {1}", operator.add,
             ("1", lambda x, y: 1.0),
             ("1", lambda x, y: 1.0))
subtract = define("subtract", "−", "{0} − {1}", operator.sub,
                  ("1", lambda x, y: 1.0),
                  ("−1", lambda x, y: -1.0))
multiply = define("multiply", "×", "{0} × {1}", operator.mul,
                  ("{1}", lambda x, y: y),
                  ("{0}", lambda x, y: x))
divide = define("divide", "÷", "{0} / {1}", operator.truediv,
                ("1 / {1}", lambda x, y: 1.0 / y),
                ("−{0} / {1}²", lambda x, y: -(x / y) / y))  # y² alone could overflow
exp: Op = define("exp", "exp", "exp({0})", math.exp,
                 ("exp({0})", lambda x: exp(x)))
log: Op = define("log", "log", "log({0})", math.log,
                 ("1 / {0}", lambda x: 1.0 / x))
relu = define("relu", "ReLU", "ReLU({0})", lambda x: 0.0 if x <= 0 else x,
              ("[{0} > 0]", lambda x: 1.0 if x > 0 else None if x <= 0 else math.nan))
# fmt: on


# The rest is more of the same, with care where a textbook formula would overflow or round to 0.
def _base_slope(x: Any, n: Any) -> Any:
    """n·xⁿ⁻¹, also where xⁿ⁻¹ alone would fail."""
    if x == 0 and n < 1:
        return 0.0 if n == 0 else math.inf
    if n > 2.0**53 or n < -(2.0**53):  # n − 1 would round back to n and lose the sign
        return n * (x**n / x) if x != 0 else 0.0
    try:
        return n * x ** (n - 1)
    except OverflowError:
        return n * x**n / x


def _exponent_slope(x: Any, n: Any) -> Any:
    """xⁿ·log x, which exists only where xⁿ is defined for all nearby n."""
    if x > 0:
        return x**n * log(x)
    if x == 0 and n > 0:
        return 0.0 if n > 1 else 0.0 * sqrt(x)  # 0 as well, but infinitely steep in x
    return math.nan


def _share(chosen: Any, other: Any) -> float | None:
    """The slope of a maximum: all of the gradient, none of it, or half at a tie."""
    if chosen > other:
        return 1.0
    if chosen < other:
        return None
    return 0.5 if chosen >= other else math.nan


def _sign(x: Any) -> float:
    return 1.0 if x > 0 else -1.0 if x < 0 else 0.0 if x == 0 else math.nan


def _atan_slope(x: Any) -> Any:
    return 1.0 / (1.0 + x * x) if abs(x) < 1e150 else 1.0 / x / x  # x² alone could overflow


def _bell(x: Any) -> Any:
    """φ, the standard normal density."""
    return exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def _normal_cdf(x: float) -> float:
    """Φ, the standard normal distribution function. With erf, it would lose its left tail."""
    return 0.5 * math.erfc(-x / math.sqrt(2))


# These three exponentiate −|x|, which cannot overflow.
def _sigmoid(x: float) -> float:
    e = math.exp(-abs(x))
    return (1.0 if x >= 0 else e) / (1.0 + e)


def _sigmoid_slope(x: float) -> float:
    e = math.exp(-abs(x))
    return e / ((1.0 + e) * (1.0 + e))


def _softplus(x: float) -> float:
    return (x if x > 0 else 0.0) + math.log1p(math.exp(-abs(x)))


# fmt: off
power = define("power", "^", "{0}^{1}", math.pow,
               ("{1} × {0}^({1} − 1)", _base_slope),
               ("{0}^{1} × log({0})", _exponent_slope))
negate = define("negate", "−", "−{0}", operator.neg,
                ("−1", lambda x: -1.0))
identity = define("identity", "=", "{0}", operator.pos,
                  ("1", lambda x: 1.0))
absolute = define("abs", "abs", "abs({0})", abs,
                  ("sign({0})", _sign))
maximum = define("maximum", "max", "max({0}, {1})", lambda x, y: x if x >= y or x != x else y,
                 ("[{0} > {1}] + ½[{0} = {1}]", lambda x, y: _share(x, y)),
                 ("[{1} > {0}] + ½[{0} = {1}]", lambda x, y: _share(y, x)))
minimum = define("minimum", "min", "min({0}, {1})", lambda x, y: x if x <= y or x != x else y,
                 ("[{0} < {1}] + ½[{0} = {1}]", lambda x, y: _share(y, x)),
                 ("[{1} < {0}] + ½[{0} = {1}]", lambda x, y: _share(x, y)))
log1p = define("log1p", "log1p", "log1p({0})", math.log1p,
               ("1 / (1 + {0})", lambda x: 1.0 / (1.0 + x)))
log2 = define("log2", "log₂", "log2({0})", math.log2,
              ("1 / ({0} × log(2))", lambda x: math.log2(math.e) / x))
log10 = define("log10", "log₁₀", "log10({0})", math.log10,
               ("1 / ({0} × log(10))", lambda x: math.log10(math.e) / x))
sqrt: Op = define("sqrt", "√", "sqrt({0})", math.sqrt,
                  ("1 / (2 sqrt({0}))", lambda x: 0.5 / sqrt(x) if x != 0 else math.inf))
sin: Op = define("sin", "sin", "sin({0})", math.sin,
                 ("cos({0})", lambda x: cos(x)))
cos: Op = define("cos", "cos", "cos({0})", math.cos,
                 ("−sin({0})", lambda x: -sin(x)))
tan: Op = define("tan", "tan", "tan({0})", math.tan,
                 ("1 + tan({0})²", lambda x: 1.0 + tan(x) * tan(x)))
atan = define("atan", "atan", "atan({0})", math.atan,
              ("1 / (1 + {0}²)", _atan_slope))
sinh: Op = define("sinh", "sinh", "sinh({0})", math.sinh,
                  ("cosh({0})", lambda x: cosh(x)))
cosh: Op = define("cosh", "cosh", "cosh({0})", math.cosh,
                  ("sinh({0})", lambda x: sinh(x)))
erf = define("erf", "erf", "erf({0})", math.erf,
             ("2 exp(−{0}²) / sqrt(π)", lambda x: 2 / math.sqrt(math.pi) * exp(-x * x)))
detach = define("detach", "detach", "detach({0})", operator.pos,
                ("0", lambda x: None))
leaky_relu = define("leaky_relu", "leaky ReLU", "leaky_relu({0})",
                    lambda x: x if x > 0 else 0.01 * x,
                    ("[{0} > 0] + 0.01[{0} ≤ 0]",
                     lambda x: 1.0 if x > 0 else 0.01 if x <= 0 else math.nan))

# 1 − tanh² and σ(1 − σ) round to 0 long before the true slopes do, so σ′ is an entry of its own.
tanh: Op = define("tanh", "tanh", "tanh({0})", math.tanh,
                  ("1 − tanh({0})²", lambda x: 4.0 * sigmoid_slope(2.0 * x)))
sigmoid = define("sigmoid", "σ", "sigmoid({0})", _sigmoid,
                 ("σ({0}) × (1 − σ({0}))", lambda x: sigmoid_slope(x)))
sigmoid_slope: Op = define("sigmoid_slope", "σ′", "σ′({0})", _sigmoid_slope,
                           ("−tanh({0} / 2) × σ′({0})", lambda x: -tanh(x / 2) * sigmoid_slope(x)))
softplus = define("softplus", "softplus", "softplus({0})", _softplus,
                  ("σ({0})", lambda x: sigmoid(x)))
silu = define("silu", "SiLU", "SiLU({0})", lambda x: x * _sigmoid(x),
              ("σ({0}) + {0} × σ′({0})", lambda x: sigmoid(x) + x * sigmoid_slope(x)))

normal_cdf = define("normal_cdf", "Φ", "Φ({0})", _normal_cdf, ("φ({0})", _bell))
gelu = define("gelu", "GELU", "GELU({0})", lambda x: x * _normal_cdf(x),
              ("Φ({0}) + {0} × φ({0})", lambda x: normal_cdf(x) + x * _bell(x)))
# fmt: on
