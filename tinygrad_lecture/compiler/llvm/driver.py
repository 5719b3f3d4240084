"""The training loop in machine code. It plays tapes: lists of kernels, each with its arguments."""

from functools import cache

from .ir import Kernel, KernelCode

# The numbers that the loop shares with the kernels, by their place in its `cells`.
REPORTED = LOSS, SQUARED_NORM, FAULT = range(3)
COEFFICIENTS, MAX_COEFFICIENTS = 8, 8


@cache
def driver() -> Kernel:
    """See `MachineProgram.drive`, which lists its arguments."""
    code = KernelCode(MAX_COEFFICIENTS, 11, 4)
    first_tape, block_tape, last_tape, examples, seeds, cells, *arrays = code.pointers
    (table, cursor, sizes, schedule, report), (steps, block, width, moves) = arrays, code.integers
    with code.loop(steps, 1) as step:
        batch, size = code.entry(cursor, 0), code.entry(sizes, step.index, "i64")
        code.store(code.at(batch, size, moves), cursor, "ptr")
        line = code.at(schedule, step.index, str(1 + MAX_COEFFICIENTS))
        weight, last = code.load(line, "double"), code.let(f"sub i64 {size}, 1")
        code.store(code.constant(0.0), cells)
        code.store(code.load(code.at(line, 1)), code.at(cells, COEFFICIENTS))

        _play(code, first_tape)
        with code.loop(size, block) as first:
            with code.loop(block, 1) as lane:  # spare lanes repeat the last example, with weight 0
                place = code.let(f"add i64 {first.index}, {lane.index}")
                real = code.let(f"icmp slt i64 {place}, {size}")
                place = code.let(f"select i1 {real}, i64 {place}, i64 {last}")
                example = code.at(table, code.entry(batch, place, "i64"), width)
                code.store(example, code.at(examples, lane.index), "ptr")
                seed = code.let(f"select i1 {real}, double {weight}, double 0.0")
                code.store(seed, code.at(seeds, lane.index), "double")
            _play(code, block_tape)
        _play(code, last_tape)

        line = code.at(report, step.index, str(len(REPORTED)))
        for cell in REPORTED:
            code.store(code.entry(cells, cell, "double"), code.at(line, cell), "double")
    return code.finish()


def _play(code: KernelCode, tape: str) -> None:
    """See `Tape.link`."""
    length = code.entry(tape, 0, "i64")
    with code.only_if(code.let(f"icmp ne i64 {length}, 0")), code.loop(length, 2) as calls:
        kernel, arguments = (code.entry(code.at(tape, calls.index), k) for k in (1, 2))
        code.do(f"call void {kernel}(ptr {arguments})")
