"""A plan as a list of NumPy calls, each bound to its views of the memory."""

import functools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import instructions as do
from ..memory import Array, Indices
from ..program import Program
from ..schedule import WorkSchedule
from ..trace.symbols import TRUTHS, Formula, pruned

NUMBERS_PER_BLOCK, SMALLEST_BLOCK = 2**17, 128
BITS = np.array([[128 >> k] for k in range(8)], np.uint8)
BoundCall = Callable[[], Any]
_UFUNCS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "neg": np.negative,
    "abs": np.absolute, "sqrt": np.sqrt, "copysign": np.copysign,
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "eq": np.equal, "ne": np.not_equal,
    "and": np.logical_and, "or": np.logical_or, "not": np.logical_not,
}  # fmt: skip
_ZERO, _ONE = (("constant", x.hex(), ()) for x in (0.0, 1.0))
# An array for each inner line, by its place, length and type. Every formula uses the same ones.
Scratch = dict[tuple[int, int, type], Any]


class ArrayProgram(Program):
    """Runs wherever NumPy does."""

    backend = "numpy"

    def __init__(self, schedule: WorkSchedule, batch_size: int, most: int = 0) -> None:
        most = most or max(SMALLEST_BLOCK, NUMBERS_PER_BLOCK // schedule.size)
        super().__init__(schedule, batch_size, most)
        plan, block = self.plan, self.block
        self._rows = self.memory.reshape(-1, block)
        self._inputs = self._run(*plan.data).T
        self._scratch: Scratch = {}
        self._seeded, self._lane_numbers = (0, 0.0), np.arange(block)
        self._seeds, self._losses = (self._run(x, 1)[0] for x in (plan.seeds, plan.results[0]))
        self._flags = np.zeros(len(self.memory), bool)  # room for each number to report a fault
        self._faults = self._flags[:0]
        self._forward, self._backward = (
            [step for instruction in tape for step in self._steps(instruction)]
            for tape in (plan.forward, plan.backward)
        )

    def run(self, table: Array, rows: Indices, weight: float, backward: bool) -> float | None:
        """See `Program`. The caller decides what NumPy says of overflow and the like."""
        block, seeds, loss = self.block, self._seeds, 0.0
        if backward and self.plan.accumulates:
            self.gradient.fill(0.0)
        for first in range(0, len(rows), block):
            some = rows[first : first + block]
            if self._seeded != (len(some), weight):
                self._seeded = len(some), weight
                seeds[: len(some)], seeds[len(some) :] = weight, 0.0
            if len(some) < block:  # the spare lanes repeat the last example
                some = some.take(self._lane_numbers, mode="clip")
            self._inputs[...] = table.take(some, 0)
            for step in self._forward:
                step()
            if len(self._faults) and np.count_nonzero(self._faults):
                return None
            loss += float(self._losses.dot(seeds))
            if backward:
                for step in self._backward:
                    step()
        return loss

    def _new_faults(self, count: int) -> Any:
        """Flags that are looked at after each forward pass, all at once."""
        self._faults = self._flags[: len(self._faults) + count]
        return self._faults[-count:]

    def _steps(self, instruction: do.Instruction) -> list[BoundCall]:
        memory, steps = self.memory, list[BoundCall]()
        match instruction:
            case do.Unpack(target, source, count, gain):
                packed = self._run(source, count)[:, None]
                mask = self._run(target, 8 * count).reshape(count, 8, self.block)
                steps.append(lambda: np.multiply(packed.astype(np.uint8) & BITS > 0, gain, mask))
            case do.Apply(formula, count, inputs, targets):
                arrays = [
                    memory[x.address, ...] if isinstance(x, do.Scalar) else memory[x : x + count]
                    for x in inputs
                ]
                results = [memory[x : x + count] for x in targets]
                if len(formula.results) > len(targets):
                    results.append(self._new_faults(count))
                steps += steps_for(formula, arrays, results, self._scratch)
            case do.Copy(target, rows):
                self._gather(rows, steps, self._run(target, len(rows)))
            case do.Combine():
                self._combine(instruction, steps)
            case do.Spread(rows, numbers, False):
                out, places = self._run(rows[0], len(rows)), np.array(numbers)[:, None]
                steps.append(lambda: out.__setitem__(..., memory[places]))
            case do.Spread(rows, numbers, True):
                shares, places = self._gather(rows, steps), np.array(numbers)
                steps.append(lambda: np.add.at(memory, places, shares.sum(axis=1)))
            case do.Pick():
                self._pick(instruction, steps)
            case do.Product((m, n, k), A, B, C, add):
                total = self._matrix(C, m, n)
                part = np.empty_like(total) if add else total
                steps.append(partial(self._matrix(A, m, k).dot, self._matrix(B, k, n), part))
                if add:
                    steps.append(partial(np.add, total, part, total))
        return steps

    def _combine(self, instruction: do.Combine, steps: list[BoundCall]) -> None:
        target, counts, left, right = instruction
        out, ragged = self._run(target, len(counts)), min(counts) < max(counts)
        shape = (-1,) if ragged else (-1, counts[0])
        terms = self._gather(np.reshape(left, shape), steps)
        if right is not None and set(right) != {self.plan.rows.one}:
            factors = self._gather(np.reshape(right, shape), steps)
            steps.append(partial(np.multiply, terms, factors, terms))
        ufunc = np.maximum if right is None else np.add
        if ragged:
            steps.append(partial(ufunc.reduceat, terms, np.cumsum([0, *counts[:-1]]), 0, None, out))
        else:
            steps.append(partial(ufunc.reduce, terms, 1, None, out))

    def _pick(self, pick: do.Pick, steps: list[BoundCall]) -> None:
        memory, run = self.memory, self._run(pick.run, len(pick.keys))
        keys, options = self._gather(pick.keys, steps), np.array(pick.options)
        starts, lanes = np.array(pick.starts)[:, None], self._lane_numbers * (not pick.shared)
        allowed = np.arange(pick.size)
        faults = None if pick.back else self._new_faults(run.size).reshape(run.shape)

        def step() -> None:
            indices = allowed.take(keys.astype(np.intp), mode="clip")
            places = options.take(indices + starts) + lanes
            if pick.back:
                np.add.at(memory, places.ravel(), run.ravel())
            else:
                np.not_equal(indices, keys, faults)
                run[...] = memory.take(places)

        steps.append(step)

    def _gather(self, addresses: Any, steps: list[BoundCall], out: Any = None) -> Any:
        """An array that a new step fills with the rows at these addresses."""
        numbers = np.array(addresses) // self.block
        out = np.empty((*numbers.shape, self.block)) if out is None else out
        steps.append(partial(self._rows.take, numbers, 0, out, "clip"))
        return out

    def _matrix(self, matrix: do.Strided, lines: int, columns: int) -> Array:
        address, *strides = (8 * x for x in matrix)
        return np.ndarray((lines, columns), float, self.memory, address, strides)

    def _run(self, address: int, rows: int) -> Array:
        return self._rows[address // self.block :][:rows]


def steps_for(
    formula: Formula, inputs: Sequence[Any], targets: Sequence[Any], scratch: Scratch
) -> list[BoundCall]:
    """Calls that leave the formula's results in `targets`."""
    formula, count = _simplified(formula), len(targets[0])
    homes = dict(zip(formula.results, targets, strict=True))
    arrays: list[Any] = []
    steps: list[BoundCall] = []
    for index, (kind, detail, operands) in enumerate(formula.lines):
        if not operands:
            arrays.append(inputs[detail] if kind == "input" else np.array(float.fromhex(detail)))
            continue
        dtype = bool if kind in TRUTHS else float
        spare = scratch.setdefault((index, count, dtype), np.empty(count, dtype))
        arrays.append(homes.get(index, spare))
        steps.append(_step(kind, detail, [arrays[k] for k in operands], arrays[-1]))
    pairs = zip(formula.results, targets, strict=True)
    return steps + [partial(np.copyto, out, arrays[k]) for k, out in pairs if arrays[k] is not out]


@functools.lru_cache(maxsize=512)
def _simplified(formula: Formula) -> Formula:
    """The formula, without the selects that NumPy has a quicker call for."""
    lines = list(formula.lines)
    for index, (kind, _, operands) in enumerate(lines):
        if kind == "select":
            condition, yes, no = operands
            if (lines[yes], lines[no]) == (_ONE, _ZERO):
                lines[index] = "number", None, (condition,)
            elif lines[condition] == ("le", None, (no, yes)) and lines[yes][0] == "constant":
                lines[index] = "maximum", None, (no, yes)
    return pruned(lines, formula.results)


def _step(kind: str, name: Any, operands: list[Any], out: Any) -> BoundCall:
    if kind in _UFUNCS:
        return partial(_UFUNCS[kind], *operands, out)
    if kind == "maximum":
        return partial(np.maximum, *operands, out=out)
    if kind == "number":
        return partial(out.__setitem__, ..., *operands)
    if kind == "select":
        return lambda: out.__setitem__(..., np.where(*operands))
    if name in ("erf", "erfc"):  # NumPy has neither
        function, x = getattr(math, name), np.broadcast_to(operands[0], out.shape)
        return lambda: out.__setitem__(..., np.fromiter(map(function, x.tolist()), float, len(x)))
    name = "power" if name == "pow" else "arc" + name[1:] if name.startswith("a") else name
    return partial(getattr(np, name), *operands, out)
