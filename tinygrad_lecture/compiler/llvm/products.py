"""The kernels that multiply matrices. Sizes are arguments, so every shape shares them."""

from __future__ import annotations

from functools import cache, lru_cache

from ..trace.symbols import Formula
from .ir import Kernel, KernelCode
from .lowering import evaluate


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
