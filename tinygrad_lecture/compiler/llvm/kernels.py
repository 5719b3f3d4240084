"""The kernels that multiply matrices, and those that find their rows in tables of addresses.

Sizes are arguments, so every shape shares them.
"""

import math
from functools import cache, lru_cache

from ..trace.symbols import Formula
from .lowering import evaluate
from .machine import Kernel, KernelCode


@lru_cache(maxsize=256)
def product(rows: int, vectors: int, lanes: int, finish: Formula | None = None) -> Kernel:
    """C = S + AB, in tiles of `rows` × `vectors` that stay in registers.

    Addresses: A, B, C, S. Then the sizes m, n (whole tiles) and k, the strides of A along m and k,
    and the row strides of B, C and S. A last tile that is not full repeats its last row.

    With a formula to `finish`, a tile is worked on before it leaves the registers. The formula
    takes AB and a matrix at a fifth address, and gives C and, if it has a second result, S.
    """
    code = KernelCode(lanes, 5 if finish else 4, 8)
    A, B, C, S, *other = code.pointers
    m, n, k, a_row, a_column, b_row, c_row, s_row = code.integers

    with code.loop(m, rows) as down:
        lines = code.lines_from(down.index, rows, m)
        a_starts = [code.at(A, line, a_row) for line in lines]
        with code.loop(n, vectors * lanes) as across:

            def tile(matrix: str, stride: str) -> list[str]:
                corner = code.at(matrix, across.index)
                starts = [code.at(corner, line, stride) for line in lines]
                return [code.at(start, j * lanes) for start in starts for j in range(vectors)]

            b_left = code.at(B, across.index)
            zeros = [code.constant(0.0)] * (rows * vectors)
            with code.loop(k, 1, zeros if finish else [*map(code.load, tile(S, s_row))]) as inner:
                b_here = code.at(b_left, inner.index, b_row)
                b = [code.load(code.at(b_here, j * lanes)) for j in range(vectors)]
                along = code.let(f"mul i64 {inner.index}, {a_column}")
                totals, inner.carried = iter(inner.carried), []
                for start in a_starts:
                    a = code.spread(code.load(code.at(start, along), "double"))
                    inner.carried += [code.intrinsic("fmuladd", a, bj, next(totals)) for bj in b]
            places, results = [tile(C, c_row)], [[total] for total in inner.carried]
            if finish:
                pairs = zip(inner.carried, map(code.load, tile(other[0], c_row)), strict=True)
                results = [evaluate(code, finish, pair.__getitem__) for pair in pairs]
                places += [tile(S, c_row) for _ in finish.results[1:]]
            for addresses, numbers in zip(places, zip(*results, strict=True), strict=True):
                for x, address in zip(numbers, addresses, strict=True):
                    code.store(x, address)
    return code.finish()


@cache
def dots(lanes: int, single: bool, ragged: bool) -> Kernel:
    """c = s + Ax, for a `single` row of A or a vector's worth at a time. Vectors run along sums.

    Addresses: A, x, c, s. Then the sizes m and k, and A's row stride. Unless it is `ragged`, k is a
    whole number of vectors.
    """
    code, rows = KernelCode(lanes, 4, 3), 1 if single else lanes
    (A, x, c, s), (m, k, a_row) = code.pointers, code.integers
    with code.loop(m, rows) as down:
        starts = [code.at(A, line, a_row) for line in code.lines_from(down.index, rows, m)]
        with code.loop(k, lanes, [code.constant(0.0)] * rows) as along:
            part = code.load(code.at(x, along.index))
            part = code.clipped(part, along.index, k) if ragged else part
            along.carried = [
                code.intrinsic("fmuladd", code.load(code.at(start, along.index)), part, total)
                for start, total in zip(starts, along.carried, strict=True)
            ]
        totals = code.sums(along.carried * (lanes // rows))
        before = code.load(code.at(s, down.index))
        code.store(code.add(before, totals), code.at(c, down.index))
    return code.finish()


@cache
def between_thin_layers(height: int, lanes: int) -> Kernel:
    """C = S + ∂L/∂W for a layer of `height` inputs z whose units all feed one unit, in one pass.

    That unit has weights v and error δ, so ∂L/∂Wⱼᵢ = vⱼ Σₙ σ′(aⱼₙ) δₙ zᵢₙ. Addresses: z, δ, v, C,
    S, and the slopes σ′. Then the numbers of units and columns, and the strides of C and S.
    """
    code = KernelCode(lanes, 6, 4)
    (Z, delta, v, C, S, slopes), (units, columns, stride, s_row) = code.pointers, code.integers
    with code.loop(units, lanes) as down:
        tile = code.lines_from(down.index, lanes, units)
        with code.loop(columns, lanes, [code.constant(0.0)] * (lanes * height)) as along:
            z = [code.load(code.at(code.at(Z, i, columns), along.index)) for i in range(height)]
            error = code.load(code.at(delta, along.index))
            products = [code.let(f"fmul {code.doubles} {error}, {zi}") for zi in z]
            totals, along.carried = iter(along.carried), []
            for unit in tile:
                local = code.load(code.at(code.at(slopes, unit, columns), along.index))
                along.carried += [
                    code.intrinsic("fmuladd", local, x, next(totals)) for x in products
                ]
        weights = code.load(code.at(v, down.index))
        for i in range(height):
            start = code.load(code.at(code.at(S, i, s_row), down.index))
            total = code.intrinsic("fmuladd", weights, code.sums(along.carried[i::height]), start)
            code.store(total, code.at(code.at(C, i, stride), down.index))
    return code.finish()


@cache
def transpose(lanes: int) -> Kernel:
    """target[j, i] = sources[i][j], in squares of `lanes`.

    Addresses: the table of sources, target. Then the numbers of sources and columns, and the
    target's stride.
    """
    code = KernelCode(lanes, 2, 3)
    (sources, target), (count, columns, target_row) = code.pointers, code.integers
    with code.loop(count, lanes) as down:
        starts = [code.entry(code.at(sources, down.index), i) for i in range(lanes)]
        with code.loop(columns, lanes) as across:
            square = [code.load(code.at(start, across.index)) for start in starts]
            size = lanes
            while size := size // 2:  # swap the off-diagonal blocks of this size
                kept = [lanes + j - size if j & size else j for j in range(lanes)]
                square = [
                    code.shuffle(
                        square[i & ~size], square[i | size], [j + (i & size) for j in kept]
                    )
                    for i in range(lanes)
                ]
            corner = code.at(code.at(target, across.index, target_row), down.index)
            for i, row in enumerate(square):
                code.store(row, code.at(corner, i, target_row))
    return code.finish()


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
        with code.loop(length, lanes, [x] if back else []) as along:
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
