"""Copies of a model's weights along a run, and the δ·z record at each."""

from __future__ import annotations

import operator
from bisect import bisect_right
from dataclasses import replace

import numpy as np

from ..arguments import whole
from ..engine.undo import undoing
from ..nn import Module
from ..nn.examples import Examples
from ..record import Run, backprop
from .objective import Objective
from .optimizers import holding, leaves
from .series import MAX_NUMBERS, Series


class Snapshots:
    """`count` copies of all the parameters, trained or not, evenly spaced from start to end."""

    def __init__(self, objective: Objective, count: int, steps: int) -> None:
        self.objective, self.parameters = objective, leaves(objective.model.parameters())
        count = min(whole(count, "snapshots", 2), steps + 1)
        if count > (most := MAX_NUMBERS // len(self.parameters)):
            raise ValueError(f"snapshots is at most {most:,} for this model: more fill the memory")
        self._due = np.linspace(0, steps, count).round().astype(int).tolist()
        self.steps, self.values = Series(count, dtype=np.int64), Series(count, len(self.parameters))

    def next_after(self, step: int) -> int:
        """The step at which the next one is due."""
        return int(self._due[bisect_right(self._due, step)])

    def take(self, step: int) -> None:
        """Copy the weights as they are after `step` updates, unless that is done."""
        if not self.steps or self.steps.array[-1] < step:
            self.values.extend([[p._data for p in self.parameters]])
            self.steps.extend([step])

    def backprop(self, k: int, examples: Examples, reduction: str) -> Run:
        """The record at snapshot k."""
        objective, count = self.objective, len(self.steps)
        if not isinstance(objective.model, Module):
            raise TypeError("only a Module has a δ·z record: make the model a subclass of it")
        if not -count <= operator.index(k) < count:
            raise IndexError(f"there are {count} snapshots, so k is from 0 to {count - 1}, not {k}")
        objective = replace(objective, examples=examples, reduction=reduction)
        with (
            holding(self.parameters, self.values.array[k]),
            undoing(objective.model, objective.loss),
        ):
            return backprop(objective)
