"""exp, log and the other functions of `math`, as arithmetic that runs on whole vectors.

Only values are defined here. Derivatives come from the `Op` records.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..trace.symbols import Formula, Sheet, Symbolic

# ln 2 in two parts. The first has so few digits that its product with an exponent is exact.
LN2_HIGH = float.fromhex("0x1.62e42fee00000p-1")
LN2_LOW = 1.9082149292705877e-10
ROUNDER = 1.5 * 2.0**52  # adding this and taking it away rounds to a whole number
# (eʳ − 1 − r) / r² for |r| ≤ ½ ln 2, by mpmath's chebyfit: two terms fewer than Taylor's series.
EXP_SERIES = (
    0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062,
    0.0013888888917213717, 0.00019841269863053618, 2.4801521295954376e-05,
    2.7557268459997064e-06, 2.7620088445409746e-07, 2.510038549551032e-08,
)  # fmt: skip


def _fma(x: Symbolic, y: Any, z: Any) -> Symbolic:
    return x.sheet.line("fma", x, y, z)


def _polynomial(x: Symbolic, coefficients: Sequence[Any]) -> Any:
    """Σ cₖxᵏ by Estrin's scheme, whose products do not wait for one another."""
    if len(coefficients) == 1:
        return coefficients[0]
    pairs = [_fma(x, high, low) for low, high in zip(*[iter(coefficients)] * 2, strict=False)]
    return _polynomial(x * x, [*pairs, *coefficients[2 * len(pairs) :]])


def _exp_parts(x: Symbolic) -> tuple[Symbolic, Symbolic]:
    """(s, q) with eˣ = s(1 + q), for x up to 670. The tracer makes a larger x a fault."""
    x = x.sheet.select(x < -746, -746.0, x)
    rounded = _fma(x, 1 / math.log(2), ROUNDER)
    k = rounded - ROUNDER
    r = _fma(k, -LN2_LOW, _fma(k, -LN2_HIGH, x))  # x = k ln 2 + r, with |r| ≤ ½ ln 2
    # The low bits of `rounded` hold k. Going by way of 2ᵏ⁺⁵⁴ lets s be smaller than a normal float.
    s = x.sheet.line("bits to exponent", rounded + (1023 + 54)) * 2.0**-54
    return s, _fma(r * r, _polynomial(r, EXP_SERIES), r)


def exp(x: Symbolic) -> Any:
    """eˣ."""
    s, q = _exp_parts(x)
    return _fma(s, q, s)


def expm1(x: Symbolic) -> Any:
    """eˣ − 1, accurate near 0."""
    s, q = _exp_parts(x)
    return _fma(s, q, s - 1.0)


def tanh(x: Symbolic) -> Any:
    """tanh x. It exponentiates the same number as its slope does, so the two share that work."""
    t = expm1(-abs(2.0 * x))
    return x.sheet.line("copysign", x.sheet.line("div", t, t + 2.0), x)


def log(x: Symbolic) -> Any:
    """ln x = k ln 2 + 2 artanh((m − 1)/(m + 1)), where x = m·2ᵏ and m is near 1."""
    k = x.sheet.line("exponent to bits", x * math.sqrt(2)) - (2.0**52 + 1023)
    m = x * x.sheet.line("bits to exponent", (2.0**52 + 1023) - k)  # x / 2ᵏ
    s = x.sheet.line("div", m - 1.0, m + 1.0)
    series = _polynomial(s * s, [2 / n for n in range(3, 23, 2)])
    return _fma(k, LN2_HIGH, _fma(k, LN2_LOW, _fma(s * (s * s), series, 2.0 * s)))


def log1p(x: Symbolic) -> Any:
    """ln(1 + x). The second term gives back what rounding 1 + x lost."""
    u = 1.0 + x
    return log(u) + x.sheet.line("div", x - (u - 1.0), u)


FUNCTIONS: dict[str, Callable[[Symbolic], Any]] = {
    function.__name__: function for function in (exp, expm1, tanh, log, log1p)
}


def written_out(formula: Formula) -> Formula:
    """The formula with those functions as arithmetic. Others go to the C library, lane by lane."""
    sheet, symbols = Sheet(), list[Symbolic]()
    for kind, detail, operands in formula.lines:
        x = [symbols[k] for k in operands]
        known = kind == "function" and detail in FUNCTIONS
        symbols.append(FUNCTIONS[detail](*x) if known else sheet.line(kind, *x, detail=detail))
    return sheet.formula([symbols[k] for k in formula.results])
