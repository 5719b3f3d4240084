"""What the two back ends share: a plan and its memory, and confirming it on real rows."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from ..engine import DOMAIN_ERRORS, Value
from .memory import Array, Indices, round_up
from .plan import Plan
from .refusal import refusal
from .schedule import WorkSchedule

MAX_PLANS = 4
FEWEST_ROWS, MOST_ROWS = 2, 32  # the first is for a user's own code
# What a plain example costs beside a compiled one, and the share of a run that they may take.
PLAIN_COST, SHARE = 10_000, 0.03
TOLERANCE, JITTER = 1e-7, 1e-12


class Program:
    """Runs a schedule on batches of up to `batch_size` rows of a table.

    `values` and `gradient` are the vectors that `parameters` describes.
    """

    backend: ClassVar[str]

    def __init__(
        self, schedule: WorkSchedule, batch_size: int, most: int = 0, lanes: int = 1
    ) -> None:
        """It takes `most` examples at a time, in vectors of `lanes`. A back end has defaults."""
        self.lanes, block = lanes, equal_blocks(batch_size, most)
        # A few examples fill no vector, unless a layer's uses lie side by side in it.
        narrow = block == 1 or (2 * block <= lanes and schedule.uses_at_once() >= 2)
        self.block = 2 ** (block - 1).bit_length() if narrow else round_up(block, lanes)
        key = batch_size, self.block, self.lanes
        self.plan: Plan = schedule.plans.get(key) or Plan(schedule, *key)
        schedule.plans = dict([*schedule.plans.items()][-MAX_PLANS:]) | {key: self.plan}
        self.parameters = self.plan.parameters
        self.memory, size = self.plan.rows.memory(), self.parameters.size
        self.values, self.gradient = self.memory[:size], self.memory[size : 2 * size]

    def load(self, leaves: Sequence[Value]) -> None:
        """Take on the numbers that the graph's leaves have now."""
        numbers = np.fromiter(map(attrgetter("_data"), leaves), float, len(leaves))
        self.values[self.parameters.places] = numbers

    def run(self, table: Array, rows: Indices, weight: float, backward: bool) -> float | None:
        """`weight` × the sum of the first result over `rows`, or None after a fault.

        Only a pass that goes `backward` must keep to the batch size. It leaves the `gradient`.
        """
        raise NotImplementedError


def equal_blocks(batch_size: int, most: int) -> int:
    """The examples to take at a time, so that a batch is a few blocks of `most` or fewer."""
    return math.ceil(batch_size / math.ceil(batch_size / most))


def rows_to_confirm(table: Array, examples: float, has_user_code: bool) -> list[int]:
    """Rows to try before a run of this many `examples`. Faults hide at the extremes."""
    affordable = min(MOST_ROWS, int(examples * SHARE / PLAIN_COST))
    count = max(affordable, FEWEST_ROWS) if has_user_code else affordable
    if not count:
        return []
    stride = -(-table.size // 100_000)  # so that the cost does not grow with the data
    sample = table[::stride]
    extremes = np.column_stack([sample.argmin(axis=0), sample.argmax(axis=0)]).ravel() * stride
    evenly = np.linspace(len(table) - 1, 0, count).astype(int)
    return list(dict.fromkeys([*extremes[: max(2, count // 2)].tolist(), *evenly.tolist()]))[:count]


def confirm(program: Program, plain: Callable[[], Any], compiled: Callable[[], Any]) -> None:
    """Refuse unless both give the same arrays. After a fault `compiled` gives None.

    Where sums cancel, rounding has no bound, so a difference is judged beside the one that comes
    of moving the parameters in their last digits.
    """
    got = compiled()
    try:
        expected = plain()
    except DOMAIN_ERRORS:
        expected = None
    if got is None or not all(np.isfinite(x).all() for x in got):
        return  # the plain path will take over there
    if expected is not None:
        errors = [abs(x - y).max(initial=0) for x, y in zip(got, expected, strict=True)]
        allowed = [TOLERANCE * abs(y).max(initial=0) + 1e-14 for y in expected]
        if all(map(np.less_equal, errors, allowed)):
            return
        values = program.values.copy()
        program.values *= 1 + JITTER * np.cos(np.arange(len(values)))
        moved = compiled()
        moved = got if moved is None else moved
        program.values[:] = values
        noise = [abs(x - y).max(initial=0) for x, y in zip(got, moved, strict=True)]
        if all(map(np.less_equal, errors, np.add(allowed, noise))):
            return
    raise refusal("gives other numbers when it is traced")
