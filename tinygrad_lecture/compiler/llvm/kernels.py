"""The kernels that find their rows in tables of addresses."""

from __future__ import annotations

import math
from functools import cache

from .ir import Kernel, KernelCode


@cache
def copy(lanes: int, appends: bool = False) -> Kernel:
    """Lay rows end to end. Addresses: their table, the target. Then their number and length.

    If it `appends`, the second address holds a cursor, which each call moves past its rows.
    """
    code = KernelCode(lanes, 2, 2)
    (sources, target), (count, length) = code.pointers, code.integers
    if appends:
        cursor, target = target, code.entry(target, 0)
        code.store(code.at(target, count, length), cursor, "ptr")
    with code.loop(count, 1) as down:
        source, row = code.entry(sources, down.index), code.at(target, down.index, length)
        with code.loop(length, lanes) as along:
            code.store(code.load(code.at(source, along.index)), code.at(row, along.index))
    return code.finish()


@cache
def unpack(lanes: int) -> Kernel:
    """See `Unpack`. Addresses: the target, the bytes, the gain. Then the rows and their length."""
    code = KernelCode(lanes, 3, 2)
    (target, source, gain), (count, length) = code.pointers, code.integers
    gain, ints = code.spread(code.load(gain, "double")), f"<{lanes} x i32>"
    with code.loop(count, 1) as down, code.loop(length, lanes) as along:
        x = code.load(code.at(code.at(source, down.index, length), along.index))
        x = code.let(f"fptosi {code.doubles} {x} to {ints}")
        place = code.at(code.at(target, code.let(f"mul i64 {down.index}, 8"), length), along.index)
        for k in range(8):  # no select, which could become a branch that cannot be foreseen
            bit = code.let(f"lshr {ints} {x}, splat (i32 {7 - k})")
            bit = code.let(f"and {ints} {bit}, splat (i32 1)")
            bit = code.let(f"sitofp {ints} {bit} to {code.doubles}")
            code.store(code.let(f"fmul {code.doubles} {bit}, {gain}"), code.at(place, k, length))
    return code.finish()


@cache
def combine(lanes: int, largest: bool) -> Kernel:
    """For each row of the target, the sum of some products of rows, or the `largest` of some rows.

    Addresses: the tables of left and right rows, where each target's entries in them start, and
    the target. Then the number of target rows, and their length.
    """
    code = KernelCode(lanes, 4, 2)
    (left, right, starts, target), (count, length) = code.pointers, code.integers
    with code.loop(count, 1) as down, code.loop(length, lanes) as along:
        first, stop = (code.entry(code.at(starts, down.index), k, "i64") for k in (0, 1))
        tables = code.at(left, first), code.at(right, first)
        initial = code.constant(-math.inf if largest else 0.0)
        with code.loop(code.let(f"sub i64 {stop}, {first}"), 1, [initial]) as terms:
            x, y = (code.load(code.at(code.entry(t, terms.index), along.index)) for t in tables)
            (total,) = terms.carried
            if largest:
                more = code.let(f"fcmp ogt {code.doubles} {x}, {total}")
                terms.carried = [code.select(more, x, total)]
            else:
                terms.carried = [code.intrinsic("fmuladd", x, y, total)]
        code.store(terms.carried[0], code.at(code.at(target, down.index, length), along.index))
    return code.finish()


@cache
def add_products(lanes: int) -> Kernel:
    """t += xy, a vector for each (t, x, y) in a table. Address: the table. Then its length."""
    code = KernelCode(lanes, 1, 1)
    with code.loop(code.integers[0], 3) as down:
        t, x, y = (code.entry(code.at(code.pointers[0], down.index), k) for k in range(3))
        code.store(code.intrinsic("fmuladd", *map(code.load, (x, y, t))), t)
    return code.finish()


@cache
def spread(lanes: int, back: bool) -> Kernel:
    """See `Spread`. Addresses: the tables of rows and numbers. Then their length, and a row's."""
    code = KernelCode(lanes, 2, 2)
    count, length = code.integers
    with code.loop(count, 1) as down:
        row, number = (code.entry(table, down.index) for table in code.pointers)
        x = code.constant(0.0) if back else code.spread(code.load(number, "double"))
        with code.loop(length, lanes, [x] * back) as along:
            place = code.at(row, along.index)
            if back:
                along.carried = [code.add(along.carried[0], code.load(place))]
            else:
                code.store(x, place)
        if back:
            code.store_sum(along.carried[0], number)
    return code.finish()


@cache
def pick(back: bool) -> Kernel:
    """See `Pick`, which goes a number at a time.

    Addresses: the run, the tables of keys, starts and options, and the fault. Then the number of
    rows, their length, the number of options, and the step from one example's option to the next's.
    """
    code = KernelCode(1, 5, 4)
    (run, keys, starts, options, fault), (count, length, size, step) = code.pointers, code.integers
    last = code.let(f"sub i64 {size}, 1")
    with code.loop(count, 1) as down:
        row, key = code.at(run, down.index, length), code.entry(keys, down.index)
        table = code.at(options, code.entry(starts, down.index, "i64"))
        with code.loop(length, 1) as along:
            x = code.entry(key, along.index, "double")
            index = code.let(f"fptosi double {x} to i64")  # for a bad x, this may be anything
            index = code.external("llvm.umin.i64", "i64", code.let(f"freeze i64 {index}"), last)
            option = code.at(code.entry(table, index), along.index, step)
            place = code.at(row, along.index)
            if back:
                code.store(code.add(code.load(option), code.load(place)), option)
            else:
                bad = code.let(f"fcmp une double {code.let(f'sitofp i64 {index} to double')}, {x}")
                with code.only_if(bad):
                    code.store("1.0", fault, "double")
                code.store(code.load(option), place)
    return code.finish()
