"""From a formula to a kernel that applies it along rows of numbers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..trace.symbols import INPUTS, TRUTHS, Formula
from .elementary import written_out
from .ir import Kernel, KernelCode

# Ordered comparisons are false for nan, as Python's are; != is true.
_PREDICATES = {"lt": "olt", "le": "ole", "gt": "ogt", "ge": "oge", "eq": "oeq", "ne": "une"}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "copysign": "copysign", "fma": "fmuladd"}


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
