"""Writing the forward and backward passes of a schedule as tapes.

Each node has a row of memory, with a number for each example of a block, so vectors run across
examples. With a block of one the rows of a layer lie side by side, and vectors run across units.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...engine import Value
from . import rules
from .driver import FAULT, LOSS
from .machine import Processor
from .recording import Recording
from .rules import Rule
from .symbols import Formula
from .tape import PAD, Memory, Strided, Tape, round_up
from .tasks import Group, Matrix, Schedule, Task
from .weights import Weights

MAX_BLOCK = 128  # examples at a time: a larger batch goes in several blocks, which stay in cache
Rows = Sequence[int | None]


class Plan:
    """The memory and the `forward` tape of a schedule. `differentiate` adds the `backward` one."""

    def __init__(
        self,
        recording: Recording,
        schedule: Schedule,
        trained: Sequence[Value],
        batch_size: int,
        processor: Processor,
    ) -> None:
        self.processor, self.memory = processor, Memory()
        share = math.ceil(batch_size / math.ceil(batch_size / MAX_BLOCK))
        self.block = 1 if batch_size == 1 else round_up(share, processor.lanes)
        self._examples = min(self.block, batch_size)
        self.weights = Weights(self.memory, schedule.matrices.values(), trained, processor.lanes)
        self.picks, self.seeds = self.memory.allocate(self.block), self.memory.allocate(self.block)
        self.cells = self.memory.allocate(PAD)
        self.forward, self.backward = self.new_tape(), self.new_tape()
        self._schedule = schedule
        self._row: dict[Value, int] = {}
        self._gradient: dict[int, int] = {}  # the row of ∂L/∂x, for the row of each x
        self._reached: set[int] = set()  # gradient rows that the backward tape has written so far
        self._lengths: dict[int, int] = {}  # the number of rows allocated together, by the first
        self._last_rows: set[int] = set()  # those that only padding follows
        self._spread: dict[Value, int] = {}  # parameters that are used outside a layer
        self._undo: list[Callable[[], None]] = []  # how to go back through each forward stage

        for block, probes in zip(recording.columns, recording.probes, strict=True):
            self._fetch(block, probes)
        for group in schedule.groups:
            if group.rule:
                self._elementwise(group, group.rule)
            else:
                self._layer(group.tasks[0])

    @property
    def nodes(self) -> int:
        """How many values an example needs."""
        return len(self._gradient)

    def new_tape(self) -> Tape:
        """An empty tape on this plan's memory."""
        return Tape(self.memory, self.processor)

    def gather(self, operands: Sequence[Any]) -> int:
        """The address of rows that hold just `operands`, in order. They are copied if need be."""
        rows = self._rows_of(operands)
        first = rows[0]
        if self._lengths.get(first) == len(rows) and rows == self._run(first, len(rows)):
            return first
        copies = self._value_rows(len(rows))
        self._each(self.forward, rules.COPY, [rows], [copies])
        ones = self._rows_of([1.0] * len(rows))
        self._undo.append(lambda: self._chain(copies, ones, self._if_varying(operands, rows)))
        return copies[0]

    def differentiate(self, loss: Value) -> None:
        """Add up the `loss` in the forward tape, and write the backward tape."""
        (row,) = self._rows_of([loss])
        self.forward.apply(rules.PRODUCT, self.block, [self.seeds, row], sums=[self.cells + LOSS])
        self.backward.apply(rules.COPY, self.block, [self.seeds], [self._gradient[row]])
        self._reached.add(self._gradient[row])
        for stage in reversed(self._undo):
            stage()
        for parameter, row in self._spread.items():
            if self._gradient[row] in self._reached:
                total = self.weights.gradient + self.weights.offset(parameter)
                self.backward.apply(rules.COPY, self.block, [self._gradient[row]], sums=[total])

    def _fetch(self, data: Any, probes: Sequence[Value]) -> None:
        if self._schedule.read.isdisjoint(probes):
            return
        rows = self._value_rows(len(probes))
        self._row.update(zip(probes, rows, strict=True))
        table = Strided(self.memory.holding(data), len(probes))
        if self.block == 1:
            self.forward.read_row(table, self.picks, len(probes), rows[0])
        else:
            target = Strided(rows[0], self.block)
            self.forward.transpose(table, self.block, len(probes), target, self.picks)

    def _elementwise(self, group: Group, rule: Rule) -> None:
        """Each task's values and local slopes; going back is then one product for each slope."""
        tasks, width = group.tasks, rule.outputs
        operands = list(zip(*(task.operands for task in tasks), strict=True))
        inputs = [self._rows_of(x) if k in rule.reads else None for k, x in enumerate(operands)]
        rows = self._value_rows(len(tasks) * width)
        for number, task in enumerate(tasks):
            self._name(task, rows[number * width :])
        outputs = [rows[k::width] for k in range(width)]
        slopes = [self._new_rows(len(tasks)) for _ in rule.slopes]
        self._each(self.forward, rule.formula, inputs, outputs + slopes, [self.cells + FAULT])

        def back() -> None:
            for (output, operand), local in zip(rule.slopes, slopes, strict=True):
                self._chain(outputs[output], local, inputs[operand] or ())

        self._undo.append(back)

    def _layer(self, task: Task) -> None:
        """a = Wz + b, with the biases as the weights of a row of ones that stands before z."""
        matrix, block = task.matrix, self.block
        assert matrix is not None
        z, a = self.gather(task.operands), self._value_rows(matrix.units)
        self._name(task, a)
        self.memory.fill(z - block, np.ones(block))
        W, Z = self.weights.block(matrix, self.weights.values), Strided(z - block, block)
        if block == 1:
            sizes = 1, matrix.units, matrix.inputs + 1
            self.forward.multiply(sizes, Z, W, Strided(a[0], 0))
        else:
            sizes = matrix.units, block, matrix.inputs + 1
            self.forward.multiply(sizes, Strided(W.address, 1, W.row), Z, Strided(a[0], block))
        self._undo.append(lambda: self._layer_back(task, matrix, z, a))

    def _layer_back(self, task: Task, matrix: Matrix, z: int, a: Sequence[int]) -> None:
        if not task.varying or self._reached.isdisjoint(self._gradient[row] for row in a):
            return
        block, tape, units, inputs = self.block, self.backward, matrix.units, matrix.inputs
        W = self.weights.block(matrix, self.weights.values)
        by_unit = by_example = Strided(self._gradient[a[0]], block)
        if block > 1:
            by_example = Strided(self.memory.allocate(block * W.row), W.row)
            tape.transpose(by_unit, units, block, by_example)
        # ∂L/∂W = Σₙ δₙ zₙᵀ
        total = self.weights.block(matrix, self.weights.gradient)
        sizes = inputs + 1, units, self._examples
        tape.multiply(sizes, Strided(z - block, block), by_example, total, add=True)
        if not any(map(self._schedule.is_varying, task.operands)):
            return
        # ∂L/∂z = Wᵀδ
        rows = self._run(self._gradient[z], inputs)
        if add := not self._reached.isdisjoint(rows):
            fresh = [row for row in rows if row not in self._reached]
            self._each(tape, rules.COPY, [self._rows_of([0.0] * len(fresh))], [fresh])
        self._reached.update(rows)
        W, result = Strided(W.address + W.row, W.row), Strided(rows[0], block)
        if block > 1:
            tape.multiply((inputs, block, units), W, by_unit, result, add)
        else:
            row = round_up(inputs, PAD)
            upright = Strided(self.memory.allocate(row * W.row), row)
            tape.transpose(W, inputs, units, upright)
            tape.multiply((1, inputs, units), by_unit, upright, result, add)

    def _chain(self, outputs: Sequence[int], slopes: Sequence[int], inputs: Rows) -> None:
        """∂L/∂input += ∂L/∂output × slope, row by row. The first to arrive adds to zero."""
        zeros = self._run(self.memory.zeros(round_up(len(outputs), PAD) * self.block), len(outputs))
        lines = []
        for output, slope, row, zero in zip(outputs, slopes, inputs, zeros, strict=True):
            if row is not None and self._gradient[output] in self._reached:
                total = self._gradient[row]
                lines.append(
                    (
                        total if total in self._reached else zero,
                        self._gradient[output],
                        slope,
                        total,
                    )
                )
                self._reached.add(total)
        if lines:
            *read, written = zip(*lines, strict=True)
            self._each(self.backward, rules.CHAIN, read, [written])

    def _each(
        self,
        tape: Tape,
        formula: Formula,
        inputs: Sequence[Sequence[int] | None],
        outputs: Sequence[Sequence[int]],
        sums: Sequence[int] = (),
    ) -> None:
        """Apply `formula` to the k-th rows of all the lists, for each k, in few calls."""
        for start, stop in self._stretches([rows for rows in (*inputs, *outputs) if rows]):
            tape.apply(
                formula,
                (stop - start) * self.block,
                [rows[start] if rows else None for rows in inputs],
                [rows[start] for rows in outputs],
                sums,
                exactly=any(rows[stop - 1] not in self._last_rows for rows in outputs),
            )

    def _stretches(self, lists: Sequence[Sequence[int]]) -> Iterator[tuple[int, int]]:
        length = len(lists[0]) if lists else 0
        breaks = {
            k for rows in lists for k in range(1, length) if rows[k] != rows[k - 1] + self.block
        }
        return pairwise(sorted({0, *breaks, length}))

    def _rows_of(self, operands: Sequence[Any]) -> list[int]:
        """A row for each operand. Constants and parameters get theirs at their first use."""
        new = [x for x in operands if type(x) is float or x not in self._row]
        fresh = iter(self._value_rows(len(new)) if new else ())
        rows = []
        for x in operands:
            if type(x) is float or x not in self._row:
                rows.append(next(fresh))
                self._start_row(x, rows[-1])
            else:
                rows.append(self._row[x])
        return rows

    def _start_row(self, x: Any, row: int) -> None:
        if self._schedule.is_varying(x):
            self._row[x] = self._spread[x] = row
            source = self.weights.values + self.weights.offset(x)
            self.forward.apply(rules.COPY, self.block, [], [row], scalars=[source])
        else:
            self.memory.fill(row, np.full(self.block, getattr(x, "_data", x)))

    def _if_varying(self, operands: Sequence[Any], rows: Sequence[int]) -> Rows:
        pairs = zip(operands, rows, strict=True)
        return [row if self._schedule.is_varying(x) else None for x, row in pairs]

    def _name(self, task: Task, rows: Sequence[int]) -> None:
        self._row.update({node: rows[output] for output, node in task.nodes.items()})

    def _value_rows(self, count: int) -> list[int]:
        """Rows for values, after a spare one that a layer may fill with ones, and for gradients."""
        self.memory.allocate(self.block)
        rows = self._new_rows(count)
        self._lengths[rows[0]] = count
        self._gradient.update(zip(rows, self._new_rows(count), strict=True))
        return rows

    def _new_rows(self, count: int) -> list[int]:
        rows = self._run(self.memory.allocate(round_up(count, PAD) * self.block), count)
        self._last_rows.add(rows[-1])
        return rows

    def _run(self, first: int, count: int) -> list[int]:
        return list(range(first, first + count * self.block, self.block))
