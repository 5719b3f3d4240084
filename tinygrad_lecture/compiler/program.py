"""What the two back ends share: a plan and its memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import ClassVar

import numpy as np

from ..engine import Value
from .memory import Array, Indices, round_up
from .plan import Plan
from .schedule import WorkSchedule

MAX_PLANS = 4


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
