"""The playground's examples: a ready-made set or a user's own, split and scaled for training."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..arguments import choice
from ..engine import is_number
from ..nn import MLP
from ..nn.columns import check_pairing, names_of
from ..record import Array
from ..show.charts.plane import MAX_CLASSES, read_points, whole_labels
from ..show.text.numbers import tidy
from ..train import datasets
from .playground_table import Pasted

DATA: dict[str, Callable[..., datasets.Data]] = {
    "circle": datasets.circle,
    "xor": datasets.xor,
    "blobs": datasets.blobs,
    "moons": datasets.moons,
    "spiral": datasets.spiral,
    "three blobs": partial(datasets.blobs, classes=3),
    "three spirals": partial(datasets.spiral, classes=3),
    "plane": datasets.plane,
    "hills": datasets.hills,
}
EXAMPLES = 300


class Feature(NamedTuple):
    """An input that the network can be given."""

    label: str
    of: Callable[[Array, Array], Array]


FEATURES = {
    "x1": Feature("x₁", lambda x1, x2: x1),
    "x2": Feature("x₂", lambda x1, x2: x2),
    "x1^2": Feature("x₁²", lambda x1, x2: x1**2),
    "x2^2": Feature("x₂²", lambda x1, x2: x2**2),
    "x1*x2": Feature("x₁x₂", lambda x1, x2: x1 * x2),
    "sin(x1)": Feature("sin x₁", lambda x1, x2: np.sin(x1)),
    "sin(x2)": Feature("sin x₂", lambda x1, x2: np.sin(x2)),
}
PLAIN = ("x1", "x2")


@dataclass(frozen=True, eq=False)
class Points:
    """Examples in their own units. Training sees (x − centre) / spread, for each input and t."""

    train: datasets.Data  # from left to right, so that a slider sweeps across them
    test: datasets.Data
    classes: list[str] | None  # None for regression
    columns: tuple[str, ...]  # their names, if they came in a frame
    features: tuple[str, ...]
    centre: Array
    spread: Array

    @property
    def output(self) -> tuple[int, str]:
        """The output layer's size and kind."""
        if self.classes is None:
            return 1, "linear"
        return (1, "sigmoid") if len(self.classes) == 2 else (len(self.classes), "softmax")

    @property
    def standardised(self) -> bool:
        """Whether training sees other numbers than the examples' own."""
        return bool(self.centre.any() or (self.spread != 1).any())

    @cached_property
    def rows(self) -> Array:
        """The scaled inputs and target of each training example, then of each test example."""
        return np.vstack([np.column_stack(self.scaled(part)) for part in (self.train, self.test)])

    def scaled(self, examples: datasets.Data) -> datasets.Data:
        """Examples as training sees them."""
        X, T = examples
        rows = (np.column_stack([_inputs(X, self.features), T]) - self.centre) / self.spread
        return rows[:, :-1], rows[:, -1]

    def in_own_units(self, net: MLP) -> MLP:
        """A copy of a network trained on the scaled examples that takes them unscaled."""
        W, b = net.weights()
        W[0] = W[0] / self.spread[:-1]
        b[0] = b[0] - W[0] @ self.centre[:-1]
        W[-1], b[-1] = W[-1] * self.spread[-1], b[-1] * self.spread[-1] + self.centre[-1]
        copy = MLP.from_weights(W, b, [layer.activation for layer in net.layers[:-1]], net.output)
        copy.columns = self.columns
        if self.features != PLAIN:  # so that the file says which inputs it needs
            x1, x2 = self.columns or PLAIN
            names = {"x1": x1, "x2": x2}
            copy.columns = tuple(re.sub("x[12]", lambda x: names[x[0]], f) for f in self.features)
        return copy


def points(
    data: Any,
    features: tuple[str, ...],
    noise: float,
    test: float,
    seed: int,
    regression: bool | None,
) -> Points:
    """The set called `data`, or a user's `(X, T)` or three-column table. Only these are scaled."""
    own = not isinstance(data, str)
    X, T = _own(data) if own else DATA[choice(data, "data", DATA)](EXAMPLES, noise, seed)
    columns = data.columns if isinstance(data, Pasted) else names_of(X)
    X, T, classes = _labelled(X, T, regression if own else None)
    (X, T), held_out = datasets.split(X, T, test, seed) if test else ((X, T), (X[:0], T[:0]))
    order = np.argsort(X[:, 0], kind="stable")
    centre, spread = np.zeros(len(features) + 1), np.ones(len(features) + 1)
    if own:
        table = np.column_stack([_inputs(X, features), *([] if classes else [T])])
        for k, column in enumerate(table.T):
            reach = np.ptp(column)  # dividing by it first keeps the squares in range
            centre[k], spread[k] = column.mean(), reach * np.std(column / reach) if reach else 1.0
    return Points((X[order], T[order]), held_out, classes, columns, features, centre, spread)


def _inputs(X: Array, features: tuple[str, ...]) -> Array:
    return np.column_stack([FEATURES[name].of(X[:, 0], X[:, 1]) for name in features])


def _own(data: Any) -> tuple[Any, Any]:
    if isinstance(data, Pasted) or (isinstance(data, (tuple, list)) and len(data) == 2):
        return data[0], data[1]
    table = data if hasattr(data, "iloc") else np.array(data, object)
    if table.ndim != 2 or table.shape[1] != 3:
        raise ValueError(
            "data is a name, a pair (X, T) with two columns in X, or a table of three columns "
            f"whose last is the target; this has shape {table.shape}"
        )
    cells = getattr(table, "iloc", table)
    return cells[:, :2], cells[:, 2]


def _word(cell: Any) -> str:
    """A class as text, which is empty for a missing one."""
    if isinstance(cell, str):
        return cell.strip()
    return tidy(cell) if is_number(cell) and np.isfinite(cell) else ""


def _labelled(X: Any, T: Any, regression: bool | None) -> tuple[Array, Array, list[str] | None]:
    """The examples with their classes numbered from 0, and the classes' names."""
    check_pairing(X, T)
    entries, words = np.array(T, object).ravel().tolist(), []
    if not regression and any(isinstance(t, str) for t in entries):
        cells = [_word(t) for t in entries]
        if "" in cells:
            raise ValueError(f"row {cells.index('')} has no class: drop that row, or fill it in")
        words = sorted(set(cells))
        T = np.searchsorted(words, cells)
    X, T = read_points(X, T)
    if regression is None and not words:
        all_differ = len(np.unique(T)) == len(T) > 2  # six prices are not six classes
        regression = all_differ or not whole_labels(T)
    if regression:
        return X, T, None
    distinct, labels = np.unique(T, return_inverse=True)
    if not 2 <= len(distinct) <= MAX_CLASSES:
        raise ValueError(f"the playground takes 2 to {MAX_CLASSES} classes, not {len(distinct)}")
    return X, labels.astype(float), words or [f"t = {tidy(t)}" for t in distinct]
