"""A function's outputs for many rows at once."""

from functools import lru_cache, partial

import numpy as np

from ..nn.nested import as_numbers
from .backends import program_type
from .memory import Array, table_of
from .program import Program, confirm, equal_blocks, rows_to_confirm
from .refusal import Untraceable
from .schedule import WorkSchedule
from .source import Blueprint, Source
from .trace.recording import RowFunction

NUMBERS_PER_BLOCK, SMALLEST_BLOCK = 2**16, 64  # the first stay in cache
WORTH_MACHINE_CODE = 3e7  # nodes × rows. NumPy does so many in the time that LLVM takes to start
MAX_PROGRAMS = 4


class Predictor:
    """Calls `function` on each row of an array, compiled if it can be.

    It gives an array with an entry for each row, shaped like the function's nested lists. The
    function is traced again only when something that it can reach has changed, other than the
    numbers in its parameters. `reason` says why the latest call was not compiled, if it was not.
    """

    def __init__(self, function: RowFunction, blueprint: Blueprint = lambda: None) -> None:
        self.reason = ""
        self._function, self._blueprint = function, blueprint
        self._source: Source | None = None

    def __call__(self, X: Array) -> Array:
        Y = self.compiled(X)
        return np.array([*map(self._plain, X)]) if Y is None else Y

    def compiled(self, X: Array) -> Array | None:
        """The outputs, or None where the plain path must give them."""
        try:
            self.reason = ""
            return self._run(X)
        except Untraceable as refusal:
            self.reason, self._source = str(refusal), None
            return None

    def _run(self, X: Array) -> Array:
        if X.dtype == object or not X.size:
            raise Untraceable("the data holds Values, or nothing")
        table, source, rows = table_of(X), self._source, []
        if not (source and len(source.schedule.graph.inputs) == X.shape[1] and source.holds()):
            function, first = self._function, table[0].tolist()
            source = self._source = Source(function, [function], first, blueprint=self._blueprint)
            self._program_for = lru_cache(MAX_PROGRAMS)(partial(_program, source.schedule))
            rows = rows_to_confirm(table, len(X), source.has_user_code)
        program = self._program_for(len(X))
        program.load(source.leaves)
        with source.undoing():
            for row in rows:
                self._confirm(program, table[row : row + 1])
        Y = _outputs(program, table)
        if Y is None or np.isnan(Y).any():
            raise Untraceable("an example is outside an operation's domain")
        if source.leaves_notes:
            self._plain(table[-1])
            source.accept_notes()
        return Y.reshape(len(X), *source.shape)

    def _confirm(self, program: Program, table: Array) -> None:
        confirm(program, lambda: [self._plain(table[0]).ravel()], lambda: _outputs(program, table))

    def _plain(self, x: Array) -> Array:
        return np.array(as_numbers(self._function(x.tolist())))


def _program(schedule: WorkSchedule, rows: int) -> Program:
    block = equal_blocks(rows, max(SMALLEST_BLOCK, NUMBERS_PER_BLOCK // schedule.size))
    return program_type(rows * schedule.size > WORTH_MACHINE_CODE)(schedule, block, block)


def _outputs(program: Program, table: Array) -> Array | None:
    block, results = program.block, program.plan.results
    Y, places = np.empty((len(table), len(results))), np.add.outer(results, np.arange(block))
    for first in range(0, len(table), block):
        rows = np.arange(first, min(first + block, len(table)), dtype=np.int64)
        with np.errstate(all="ignore"):
            if program.run(table, rows, 0.0, backward=False) is None:
                return None
        Y[first : first + block] = program.memory[places].T[: len(rows)]
    return Y
