"""Turning the data people bring (lists, arrays, frames) into checked examples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine import Value, is_list, is_number
from .columns import check_pairing
from .losses import LOSS_FOR_OUTPUT, Loss, squared_error
from .nested import Shape, flattened, mapped, shaped

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Table:
    """The inputs, or the targets, of some examples."""

    rows: NDArray[Any]  # a flat row for each example. With Values in it, its dtype is object
    shape: Shape  # of one example: () for a bare number
    given: Shape  # of the whole, as it was given
    batched: bool = True  # False for one example on its own
    ragged: Sequence[Any] = ()  # the examples, if their sizes differ; `rows` is then padded with 0

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: int) -> Any:
        """One example as a number or in new lists, which the user's code is free to change."""
        if self.ragged:
            return mapped(lambda entry: entry, self.ragged[row])
        return shaped(self.rows[row].tolist(), self.shape)

    @property
    def is_flat(self) -> bool:
        """Whether it was a flat list, which may be one example or a number for each."""
        return len(self.given) == 1 and not self.ragged

    def as_one(self) -> Table:
        """A flat list as one example."""
        return Table(self.rows.reshape(1, -1), (self.rows.size,), self.given, batched=False)

    def some(self, rows: Sequence[int]) -> Table:
        """A copy of some of the examples."""
        ragged = [self.ragged[row] for row in rows] if self.ragged else ()
        return Table(self.rows[rows], self.shape, (len(rows), *self.shape), ragged=ragged)


@dataclass(frozen=True)
class Examples:
    """Inputs, and the targets that go with them."""

    inputs: Table
    targets: Table

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def X(self) -> NDArray[Any]:
        """The inputs, with a flat row per example."""
        return self.inputs.rows

    @property
    def T(self) -> NDArray[Any]:
        """The targets, with a flat row per example."""
        return self.targets.rows

    def rows(self, rows: Sequence[int]) -> Examples:
        """A copy of some of the examples."""
        return Examples(self.inputs.some(rows), self.targets.some(rows))

    def sample(self, most: int) -> list[int]:
        """Up to `most` rows, always the same. Every k-th could fall in step with the data."""
        count = len(self)
        return sorted(np.random.default_rng(0).choice(count, min(most, count), False).tolist())


def read_table(data: Any, name: str) -> Table:
    """`data`, with an example for each of its entries."""
    if isinstance(data, Iterator):
        data = list(data)
    if hasattr(type(data), "filled"):  # a masked array, found without np.ma, which is slow to load
        data = data.astype(float).filled(np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        return _read_ragged(data, name)
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    if array.dtype == object and any(map(is_list, array.flat)):  # as in a pandas series of lists
        return read_table(mapped(lambda entry: entry, array), name)
    if array.dtype.kind not in "biuf":
        array = _numbers_and_values(data, name)
    rows = array.reshape(len(array) if array.ndim else 1, -1)
    # Whole numbers in a column of targets may be labels, which a loss may use as indices.
    if name == "T" and rows.shape[1] == 1 and rows.dtype.kind in "biu":
        rows = rows.astype(np.int64, copy=False)
    elif rows.dtype != object:
        rows = rows.astype(float, copy=False)
    return Table(rows, array.shape[1:], array.shape, batched=array.ndim > 1 or array.size > 1)


def with_width(inputs: Table, width: int) -> Table:
    """The examples as flat lists for a network that takes `width` numbers."""
    _check_rectangular(inputs, "X")
    if inputs.is_flat and width > 1:
        inputs = inputs.as_one()
    if (given := inputs.rows.shape[1]) != width:
        transposed = inputs.batched and len(inputs) == width
        hint = "; X needs a row per example, so it may be transposed" if transposed else ""
        raise ValueError(f"the network takes {width} input(s) but an example has {given}{hint}")
    return replace(inputs, shape=(width,))


def paired(inputs: Table, X: Any, T: Any) -> Examples:
    """The `inputs` that were read from `X`, with their targets."""
    targets = read_table(T, "T")
    if inputs.batched:  # the labels of one example are its columns
        check_pairing(X, T)
    elif targets.is_flat:
        targets = targets.as_one()
    if len(targets) != len(inputs):
        hint = (
            "; if X is just one, pass [X] and [T]" if len(targets) == 1 < len(inputs.given) else ""
        )
        raise ValueError(f"X has {len(inputs)} example(s) but T has {len(targets)}{hint}")
    if targets.shape == (1,):
        targets = replace(targets, shape=())
    return Examples(finite(inputs, "X"), finite(targets, "T"))


def read_inputs(X: Any, width: int) -> NDArray[Any]:
    """`X` with a row of `width` numbers per example."""
    return finite(with_width(read_table(X, "X"), width), "X").rows


def read_examples(X: Any, T: Any, width: int) -> Examples:
    """`X` as rows of `width` numbers, and `T` as flat rows."""
    examples = paired(with_width(read_table(X, "X"), width), X, T)
    _check_rectangular(examples.targets, "T")
    return examples


def check_targets(examples: Examples, outputs: int, loss: Loss) -> None:
    """Let a built-in loss judge each distinct target, so that its rules stand in one place."""
    if loss not in LOSS_FOR_OUTPUT.values() or (examples.inputs.ragged and examples.targets.ragged):
        return
    _check_rectangular(examples.targets, "T")
    if loss is squared_error:  # any number will do: only the width can be wrong
        rows: Any = [] if examples.T.shape[1] == outputs else [0]
    else:
        numbers = numbers_in(examples.T)
        flat = numbers[:, 0] if numbers.shape[1] == 1 else numbers
        rows = sorted(np.unique(flat, axis=0, return_index=True)[1]) if len(flat) > 1 else [0]
    for row in rows:
        try:
            loss([1 / outputs if outputs > 1 else 0.5] * outputs, examples.targets[row])
        except ValueError as error:
            raise ValueError(f"{row_name(row, 'T')}: {error}") from None


def finite(table: Table, name: str) -> Table:
    """The same table, unless it holds NaN or inf."""
    numbers = numbers_in(table.rows)
    if not np.isfinite(numbers).all():
        row, column = np.argwhere(~np.isfinite(numbers))[0]
        raise ValueError(
            f"{row_name(row, name)} holds {numbers[row, column]} in column {column}; "
            "only finite numbers are allowed, not NaN or inf"
        )
    return table


def numbers_in(rows: NDArray[Any]) -> Array:
    """The rows with each Value replaced by its number."""
    if rows.dtype != object:
        return rows
    return np.array([[x._data if isinstance(x, Value) else x for x in row] for row in rows])


def row_name(row: int, name: str) -> str:
    """Both ways of counting, since Python starts at 0 and the lecture at 1."""
    return f"row {row} of {name} (example n = {row + 1})"


def _read_ragged(data: Any, name: str) -> Table:
    flat = [flattened(example) for example in data]
    longest = max(map(len, flat))
    padded = read_table([row + [0.0] * (longest - len(row)) for row in flat], name).rows
    examples = mapped(lambda x: x if isinstance(x, Value) else float(x), list(data))
    return Table(padded, (longest,), (len(padded),), ragged=examples)


def _check_rectangular(table: Table, name: str) -> None:
    if len(table.shape) > 1:
        raise ValueError(f"{name} has shape {table.given}: flatten each example into one row")
    lengths = [len(flattened(example)) for example in table.ragged]
    for row, length in enumerate(lengths):
        if length != lengths[0]:
            where = row_name(row, name)
            raise ValueError(f"{where} has {length} number(s) but the first has {lengths[0]}")
    if table.ragged:
        raise ValueError(f"{name} mixes numbers and lists: give each example as one flat row")


def _numbers_and_values(data: Any, name: str) -> NDArray[Any]:
    array = np.array(data, dtype=object)
    for place, entry in np.ndenumerate(array):
        if isinstance(entry, Value):
            continue
        if not is_number(entry):
            raise _not_a_number(data, name, place, entry)
        array[place] = float(entry)
    return array if any(isinstance(entry, Value) for entry in array.flat) else array.astype(float)


def _not_a_number(data: Any, name: str, place: Sequence[int], entry: Any) -> Exception:
    where = row_name(place[0], name) if place else name
    if len(place) == 2:
        where += f", column {getattr(data, 'columns', range(place[1] + 1))[place[1]]!r},"
    if entry is None or type(entry).__name__ == "NAType":
        return ValueError(f"{where} is missing; only finite numbers are allowed")
    hint = ""
    if isinstance(entry, str):
        entry = str(entry)  # not NumPy's kind, whose repr says so
        if name == "T":
            hint = "; number the classes from 0, as T, names = pandas.factorize(T, sort=True) does"
    return TypeError(f"{where} holds {entry!r:.60}; only numbers are allowed{hint}")
