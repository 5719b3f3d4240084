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

# How a kernel treats each input and each result.
ROW, FLAGS, SCALAR, SUM, UNUSED = "row", "flags", "scalar", "sum", "unused"


@functools.lru_cache(maxsize=512)
def elementwise(
    formula: Formula, inputs: tuple[str, ...], results: tuple[str, ...], lanes: int, ragged: bool
) -> Kernel:
    """A kernel whose arguments are an address for each input and result in use, and a count.

    A ROW has a number for each element; if the count is `ragged`, it is read or written to the end
    of its last vector. A row of FLAGS has a byte for each. A SCALAR input is the same for all. A
    SUM result is added to one number.
    """
    modes = [*inputs, *results]
    used = [k for k, mode in enumerate(modes) if mode != UNUSED]
    code = KernelCode(lanes, len(used), 1)
    pointers, (count,) = dict(zip(used, code.pointers, strict=True)), code.integers
    scalars = {k: code.spread(code.load(pointers[k], "double")) for k in used if modes[k] == SCALAR}
    sums = [k for k in used if modes[k] == SUM]
    with code.loop(count, lanes, [code.constant(0.0)] * len(sums)) as loop:

        def read(k: int) -> str:
            if modes[k] == FLAGS:
                place = code.let(f"getelementptr i8, ptr {pointers[k]}, i64 {loop.index}")
                flags = code.let(f"load <{lanes} x i8>, ptr {place}, align 1")
                return code.let(f"icmp ne <{lanes} x i8> {flags}, zeroinitializer")
            return scalars.get(k) or code.load(code.at(pointers[k], loop.index))

        values = dict(enumerate(evaluate(code, formula, read), start=len(inputs)))
        for k, value in values.items():
            if modes[k] == ROW:
                code.store(value, code.at(pointers[k], loop.index))
        terms = [code.clipped(values[k], loop.index, count) if ragged else values[k] for k in sums]
        loop.carried = [*map(code.add, loop.carried, terms)]
    for k, total in zip(sums, loop.carried, strict=True):
        code.store_sum(total, pointers[k])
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
