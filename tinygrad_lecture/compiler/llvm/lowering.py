"""From a formula to a kernel that applies it along rows of numbers.

exp, log and tanh are written out as arithmetic that runs on whole vectors. Only their values are
defined here. Derivatives come from the `Op` records.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ..trace.symbols import INPUTS, TRUTHS, Formula, Sheet, Symbolic
from .machine import Kernel, KernelCode

# Ordered comparisons are false for nan, as Python's are; != is true.
_PREDICATES = {"lt": "olt", "le": "ole", "gt": "ogt", "ge": "oge", "eq": "oeq", "ne": "une"}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "copysign": "copysign", "fma": "fmuladd"}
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


@functools.lru_cache(maxsize=512)
def elementwise(
    formula: Formula, scalars: frozenset[int], rows: int, lanes: int, ragged: bool
) -> Kernel:
    """A kernel whose arguments are an address for each input in use and each result, and a count.

    The inputs are rows, but for the `scalars`, and a row of flags has a byte for each element. The
    first results go to `rows`, and each of the others is added to one number. If the count is
    `ragged`, a row is read or written to the end of its last vector.
    """
    used = sorted(formula.inputs())
    code = KernelCode(lanes, len(used) + len(formula.results), 1)
    sources, (count,) = dict(zip(used, code.pointers, strict=False)), code.integers
    targets, sums = code.pointers[len(used) :][:rows], code.pointers[len(used) + rows :]
    fixed = {k: code.spread(code.load(sources[k], "double")) for k in used if k in scalars}
    with code.loop(count, lanes, [code.constant(0.0)] * len(sums)) as loop:

        def read(k: int) -> str:
            if ("flag", k, ()) in formula.lines:
                place = code.let(f"getelementptr i8, ptr {sources[k]}, i64 {loop.index}")
                flags = code.let(f"load <{lanes} x i8>, ptr {place}, align 1")
                return code.let(f"icmp ne <{lanes} x i8> {flags}, zeroinitializer")
            return fixed.get(k) or code.load(code.at(sources[k], loop.index))

        values = evaluate(code, formula, read)
        for x, target in zip(values, targets, strict=False):
            code.store(x, code.at(target, loop.index))
        terms = [code.clipped(x, loop.index, count) if ragged else x for x in values[rows:]]
        loop.carried = [*map(code.add, loop.carried, terms)]
    for total, target in zip(loop.carried, sums, strict=True):
        code.store_sum(total, target)
    return code.finish()


def evaluate(code: KernelCode, formula: Formula, read: Callable[[int], str]) -> list[str]:
    """Write the code for a formula's results. One that is a bool becomes 1 or 0."""
    formula, names = written_out(formula), list[str]()
    for kind, detail, operands in formula.lines:
        x = [names[operand] for operand in operands]
        names.append(read(detail) if kind in INPUTS else _instruction(code, kind, detail, x))
    one, zero = code.constant(1.0), code.constant(0.0)
    return [
        code.select(names[k], one, zero) if formula.lines[k][0] in TRUTHS else names[k]
        for k in formula.results
    ]


def _instruction(code: KernelCode, kind: str, detail: Any, x: list[str]) -> str:
    doubles, ints, bools, listed = code.doubles, code.ints, code.bools, ", ".join(x)
    if kind in _PREDICATES:
        return code.let(f"fcmp {_PREDICATES[kind]} {doubles} {listed}")
    if kind in _INTRINSICS:
        return code.intrinsic(_INTRINSICS[kind], *x)
    match kind:
        case "constant":
            return code.constant(float.fromhex(detail))
        case "add" | "sub" | "mul" | "div" | "neg":
            return code.let(f"f{kind} {doubles} {listed}")
        case "and" | "or":
            return code.let(f"{kind} {bools} {listed}")
        case "not":
            return code.let(f"xor {bools} {listed}, splat (i1 true)")
        case "select":
            return code.select(*x)
        case "bits to exponent" | "exponent to bits":
            bits = code.let(f"bitcast {doubles} {listed} to {ints}")
            if kind == "bits to exponent":
                bits = code.let(f"shl {ints} {bits}, splat (i64 52)")
            else:  # as the low bits of 2⁵²
                bits = code.let(f"lshr {ints} {bits}, splat (i64 52)")
                bits = code.let(f"or {ints} {bits}, splat (i64 {(1023 + 52) << 52})")
            return code.let(f"bitcast {ints} {bits} to {doubles}")
    return _lane_by_lane(code, detail, x)


def _lane_by_lane(code: KernelCode, name: str, operands: list[str]) -> str:
    vector = "poison"
    for lane in range(code.lanes):
        numbers = [code.let(f"extractelement {code.doubles} {x}, i32 {lane}") for x in operands]
        result = code.external(name, "double", *numbers)
        vector = code.let(f"insertelement {code.doubles} {vector}, double {result}, i32 {lane}")
    return vector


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
