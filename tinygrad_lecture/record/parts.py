"""One layer's numbers in a run, a row for each use, and its connections and units."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import display
from .uses import Array, Use, Weights, frozen
from .wiring import rule_of

if TYPE_CHECKING:
    from .run import Run


class Part(display.Shown):
    """A Layer or a Neuron in a run. Its gradient is `run.scale` · Σ δ zᵀ over the rows + `direct`.

    `inputs`, `a`, `z`, `delta` and `grad_z` (∂ℓ/∂z, which is not δ) have a row per use: in call
    order, one example after another.
    """

    def __init__(self, run: Run, name: str, weights: Weights, uses: Sequence[Use]) -> None:
        self.run, self.name, self.weights, self.uses = run, name, weights, uses
        self.number: int | None = None  # the lecture's l, if the run is a chain
        self.activations, self.W, self.b = weights.activations, weights.W, weights.b
        (units, width), signal = self.W.shape, run.wiring.signal
        self.inputs = frozen([use.numbers["inputs"] for use in uses]).reshape(-1, width)
        self.a, self.z = (
            frozen([use.numbers[key] for use in uses]).reshape(-1, units) for key in ("a", "z")
        )
        self.delta, self.grad_z = (
            frozen([[signal.get(node, 0.0) for node in row] for row in rows]).reshape(-1, units)
            for rows in ([use.a for use in uses], [use.z for use in uses])
        )
        if run.share_of:
            return
        counts, seen = Counter(use.example for use in uses), Counter[int]()
        for row, use in enumerate(uses):
            seen[use.example] += 1
            use.part, use.row, use.number = self, row, seen[use.example]
            use.alone = counts[use.example] == 1

    @property
    def title(self) -> str:
        """What to call it."""
        return self.name or "the layer"

    @cached_property
    def slope(self) -> Array:
        """σ′(a), with a row per use; nan for a softmax."""
        units = range(len(self.W))
        return frozen([[use.slope(j) for j in units] for use in self.uses]).reshape(self.a.shape)

    @cached_property
    def products(self) -> Array:
        """Σ δ zᵀ over the rows, with a last column for the biases, whose input is 1."""
        with np.errstate(all="ignore"):  # inf and nan speak for themselves
            return frozen(self.delta.T @ np.column_stack([self.inputs, np.ones(len(self.uses))]))

    @cached_property
    def _grads(self) -> tuple[Array, Array | None]:
        grads = ([self.run.grads.get(p, 0.0) for p in row] for row in self.weights.values)
        return self.weights.split(self.products if self.run.share_of else list(grads))

    @property
    def grad_W(self) -> Array:
        """The weights' gradient, as `backward()` would give it."""
        return self._grads[0]

    @property
    def grad_b(self) -> Array | None:
        """The same for the biases."""
        return self._grads[1]

    @cached_property
    def direct_W(self) -> Array:
        """What reaches each weight by another way than its connection."""
        return self.weights.split(self.run.direct[self.name])[0]

    @cached_property
    def direct_b(self) -> Array | None:
        """The same for each bias."""
        return self.weights.split(self.run.direct[self.name])[1]

    @property
    def example(self) -> NDArray[np.int_]:
        """The example that each row belongs to."""
        return np.array([use.example for use in self.uses], dtype=int)

    @cached_property
    def off(self) -> NDArray[np.bool_]:
        """For each row and unit, whether it gives 0 and passes nothing back."""
        return np.asarray((self.slope == 0) & (self.z == 0) & (self.delta == 0))

    @property
    def dead(self) -> NDArray[np.bool_]:
        """For each unit, whether it is off on every example. One example cannot tell."""
        return np.asarray(self.off.all(axis=0) & (len(set(self.example.tolist())) > 1))

    @cached_property
    def labels(self) -> dict[tuple[int, int | None], str]:
        """The labels that the user gave to weights, by (j, i). A bias's i is None."""
        width = self.W.shape[1]
        cells = [cell for cell in self.weights.special if cell[2].label]
        return {(j + 1, i + 1 if i < width else None): p.label for j, i, p in cells}

    @cached_property
    def rule(self) -> str:
        """What gives δ in every row: "target" (y − t), "slope", "softmax", or else "mixed"."""
        rules = {rule_of(self.run.wiring, use) for use in self.uses}
        return rules.pop() if len(rules) == 1 else "mixed"

    def connection(self, j: int, i: int) -> Connection:
        """The weight from input i to unit j."""
        (units, inputs), l = self.W.shape, self.number
        receivers, senders = (f"layer {l}", f"layer {l - 1}") if l else (self.title, "its input")
        if not (1 <= operator.index(j) <= units and 1 <= operator.index(i) <= inputs):
            raise IndexError(
                f"there is no connection with j = {j} and i = {i}. Indices start at 1: j is the "
                f"receiving unit in {receivers}, up to {units}, and i is the sending unit in "
                f"{senders}, up to {inputs}. In connection(l, j, i), l is the sending layer"
            )
        return Connection(self, j, i)

    def unit(self, j: int, use: int | None = None, example: int | None = None) -> Unit:
        """Unit j: in all its rows, in those of one `example`, or in the `use`-th of these."""
        where = f"in layer {self.number}" if self.number else f"of {self.name}"
        lecture_index(j, f"unit j {where}", len(self.W))
        rows = list(range(len(self.uses)))
        if example is not None:
            lecture_index(example, "example", self.run.examples)
            rows = [r for r in rows if self.uses[r].example == example or self.run.share_of]
        if use is not None:
            rows = [rows[lecture_index(use, f"use {where}", len(rows))]]
        return Unit(self, j, tuple(rows), use is not None)

    def plot(self, notation: Any = "lecture", ax: Any = None) -> Any:
        """The size of z, δ and δ·z by use, on a log scale. Returns the figure."""
        from ..show.charts import gradient_sizes

        return gradient_sizes.plot(self.run, [self], "use", notation, ax)

    def by_row(self, rows: Array, single: bool = False) -> Any:
        """A copy of a column; or its one number, if `single` or if it is all there is."""
        if single or (len(self.uses) == len(rows) == 1 and not self.run.batched):
            return float(rows[0])
        return rows + 0.0

    def __repr__(self) -> str:
        from ..show.text import runs

        return runs.text(self)


@dataclass(frozen=True, repr=False)
class Connection(display.Shown):
    """One weight of a run. `delta`, `z` and `terms` have an entry per use, if there are several."""

    part: Part
    j: int
    i: int

    @property
    def run(self) -> Run:
        """The record that it belongs to."""
        return self.part.run

    @property
    def l(self) -> int:
        """In a chain, the l of w⁽ˡ⁾ⱼ,ᵢ: the layer that it starts from."""
        return self.run.layers.index(self.part) + 1

    @property
    def label(self) -> str:
        """The label that the user gave to the weight, if any."""
        return self.part.labels.get((self.j, self.i), "")

    @property
    def weight(self) -> float:
        """The weight as it was in the run."""
        return float(self.part.W[self.j - 1, self.i - 1])

    @property
    def delta(self) -> Any:
        """The error signal at the receiving unit."""
        return self.part.by_row(self.part.delta[:, self.j - 1])

    @property
    def z(self) -> Any:
        """The input to the connection."""
        return self.part.by_row(self.part.inputs[:, self.i - 1])

    @property
    def terms(self) -> Array:
        """δ·z for each use."""
        with np.errstate(all="ignore"):
            return np.array(self.delta * self.z + 0.0, ndmin=1)

    @property
    def scale(self) -> float:
        """What multiplies Σ δ·z: 1/N for a mean over N examples, else 1."""
        return self.run.scale

    @property
    def direct(self) -> float:
        """What reaches the weight by another way, such as a penalty."""
        return float(self.part.direct_W[self.j - 1, self.i - 1])

    @property
    def grad(self) -> float:
        """The weight's gradient, as `backward()` would give it."""
        return float(self.part.grad_W[self.j - 1, self.i - 1])

    def explain(self, form: str = "delta", notation: Any = "lecture", digits: Any = None) -> Any:
        """The chain rule with its numbers, as δ·z or, with `form="product"`, factor by factor.

        `notation` and `digits` are as for `draw`. The result is text, and has `.latex()`.
        """
        from ..show.text import explanations

        return explanations.explain_connection(self, form, notation, digits)

    def __repr__(self) -> str:
        return str(self.explain())


@dataclass(frozen=True, repr=False)
class Unit(display.Shown):
    """One unit in some `rows` of a part. With several, `a`, `z` and `delta` are arrays."""

    part: Part
    j: int
    rows: tuple[int, ...]
    single: bool  # whether one use was asked for

    @property
    def run(self) -> Run:
        """The record that it belongs to."""
        return self.part.run

    @property
    def l(self) -> int:
        """In a chain, its layer."""
        return self.run.layers.index(self.part) + 2

    @property
    def uses(self) -> list[Use]:
        """The calls that it is about."""
        return [self.part.uses[row] for row in self.rows]

    @property
    def a(self) -> Any:
        """The pre-activation."""
        return self._column(self.part.a)

    @property
    def z(self) -> Any:
        """The output."""
        return self._column(self.part.z)

    @property
    def delta(self) -> Any:
        """The error signal."""
        return self._column(self.part.delta)

    def explain(self, notation: Any = "lecture", digits: Any = None) -> Any:
        """Its δ, split by where it came from, and its bias's gradient."""
        from ..show.text import explanations

        return explanations.explain_unit(self, notation, digits)

    def _column(self, matrix: Array) -> Any:
        return self.part.by_row(matrix[list(self.rows), self.j - 1], self.single)

    def __repr__(self) -> str:
        return str(self.explain())


def each_connection(parts: Iterable[Part]) -> Iterator[Connection]:
    """By part, then receiver, then sender; one at a time, as a large network has many."""
    return (Connection(p, j + 1, i + 1) for p in parts for j, i in np.ndindex(p.W.shape))


def lecture_index(number: int, name: str, count: int) -> int:
    """The Python index for one of the lecture's, which start at 1."""
    if not hasattr(number, "__index__"):
        raise TypeError(f"{name} is a whole number, not {number!r}")
    if not 1 <= number <= count:
        raise IndexError(f"{name} is {number}, but indices start at 1 and this one ends at {count}")
    return operator.index(number) - 1
