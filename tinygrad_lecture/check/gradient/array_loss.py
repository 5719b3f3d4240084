"""A user's loss of NumPy arrays, and the gradient that they claim for it, by the arrays' names."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine import DOMAIN_ERRORS
from ...engine.reach import Reach
from ...engine.undo import Snapshot
from ...nn.nested import has_entries
from .subjects import argument_names

Array = NDArray[Any]
Arrays = dict[str, Array]


def holds_arrays(f: Callable[..., Any], point: Any) -> bool:
    """Whether `point` is arrays, and not one number for each argument of `f`."""
    if not has_entries(point):
        return False
    if isinstance(point, Mapping) or any(map(has_entries, point)):
        return True
    return isinstance(point, np.ndarray) and not accepts(f, *point) and accepts(f, point)


class ArrayLoss:
    """`f` as a function of the `arrays` of floats in `point`. Each call is undone afterwards.

    The arrays are passed as float64, because float32 leaves too few digits for a difference.
    """

    def __init__(self, f: Callable[..., Any], point: Any, grad: Any) -> None:
        self.f, self.grad, self.by_name = f, grad, isinstance(point, Mapping)
        if not self.by_name:
            values = [point] if isinstance(point, np.ndarray) else list(point)
            point = dict(zip(argument_names(f, len(values)), values, strict=True))
        self.point = {str(name): x for name, x in point.items()}
        self.given = dict(_named(self.point))
        self.arrays = {
            name: np.array(x, dtype=float) for name, x in self.given.items() if _has_floats(x)
        }
        if not self.arrays:
            raise TypeError(
                f"there is no array of floats to check among {list(self.given)}; integers are "
                "data, so convert weights with .astype(float)"
            )
        for name, array in self.arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{name} holds nan or inf, but the point must be finite")
        self.in_place = False  # whether to move the user's own arrays, as well as pass copies
        self.changes: list[tuple[Array, Array]] = []  # data, and what it holds during a call
        self.snapshot = Snapshot(Reach([f, grad if callable(grad) else None, self.point]))

    def value(self, arrays: Arrays) -> float:
        """The loss at these arrays."""
        with self.snapshot.undoing():  # so dropout drops the same units every time
            return self._number(self._call(self.f, arrays))

    def ignores_arguments(self) -> bool:
        """Whether the loss reads the user's own arrays, as `lambda W: net.loss(X, y)` does."""
        own = [self.given[name] for name in self.arrays]
        if not all(isinstance(x, np.ndarray) and x.flags.writeable for x in own):
            return False
        source = np.random.default_rng(0)
        moved = {name: x + 1e-3 * source.random(x.shape) for name, x in self.arrays.items()}
        value = self.value(self.arrays)
        with suppress(*DOMAIN_ERRORS), np.errstate(all="ignore"):
            return self.value(moved) == value
        return False

    def draws_afresh(self) -> bool:
        """Whether the loss differs from one call to the next, when the first is not undone."""
        with self.snapshot.undoing():
            first, second = (self._number(self._call(self.f, self.arrays)) for _ in range(2))
        return first != second

    def gradients(self, arrays: Arrays) -> Arrays:
        """The claimed gradient of each array, in whatever shape it was given."""
        with self.snapshot.undoing():
            return self._matched(
                self._call(self.grad, arrays) if callable(self.grad) else self.grad
            )

    def _matched(self, grad: Any) -> Arrays:
        """Copies of the gradients in `grad`, which has them by name or in order."""
        if isinstance(grad, Mapping):
            given = dict(_named(grad))
            found = {name: given.get(name, given.get(f"d{name}")) for name in self.given}
        else:
            several = isinstance(grad, (list, tuple)) and (len(self.arrays) > 1 or _is_group(grad))
            listed = [x for _, x in _named(dict(enumerate(grad)))] if several else [grad]
            names = self.given if len(listed) == len(self.given) else self.arrays
            if len(listed) != len(names):
                raise TypeError(f"grad needs an array for each of {list(names)}, not {len(listed)}")
            found = dict(zip(names, listed, strict=True))
        for name in self.given:
            x = found.get(name)
            if name in self.arrays and np.asarray(x).dtype.kind not in "fiub":
                what = "nothing" if x is None else f"{x!r:.40}"
                raise TypeError(
                    f"grad has {what} for {name}, and needs an array called {name} or d{name}. "
                    f"If {name} is only data, leave it out of the point"
                )
            if name not in self.arrays and _has_floats(x) and np.any(x):
                raise TypeError(
                    f"grad has a gradient for {name}, but integers are data and have none; "
                    f"to check it, give {name}.astype(float)"
                )
        return {name: np.array(found[name]) for name in self.arrays}

    def data(self) -> list[tuple[str, Array]]:
        """The other arrays that the loss can read, such as the examples, with their names."""
        reach = self.snapshot.reach
        names = reach.known_as | {id(x): name for name, x in self.given.items()}
        found = [(names.get(id(x), "the data"), x) for x in reach.arrays if x.ndim and x.size]
        found.sort(key=lambda pair: (-pair[1].size, pair[0]))  # X before its labels
        return [(name, x) for name, x in found if name not in self.arrays]

    def _call(self, function: Callable[..., Any], arrays: Arrays) -> Any:
        def fresh(name: str, x: Any) -> Any:
            if _is_group(x):
                return [fresh(f"{name}[{k}]", entry) for k, entry in enumerate(x)]
            return arrays[name].copy()[()] if name in arrays else x

        for data, numbers in self.changes:
            data[...] = numbers
        if self.in_place:
            self._write(arrays)
        point = {name: fresh(name, x) for name, x in self.point.items()}
        if self.by_name and accepts(function, **point):
            return function(**point)
        if not self.by_name and accepts(function, *point.values()):
            return function(*point.values())
        if accepts(function, point):
            return function(point if self.by_name else list(point.values()))
        if not accepts(function):
            raise TypeError(f"the loss, and grad if it is a function, must take {list(point)}")
        self._write(arrays)
        return function()

    def _write(self, arrays: Arrays) -> None:
        for name, array in arrays.items():
            np.copyto(self.given[name], array)

    def _number(self, result: Any) -> float:
        if isinstance(result, tuple) or np.size(result) != 1 or result is None:
            shape = f"an array of shape {result.shape}" if hasattr(result, "shape") else None
            raise TypeError(
                f"the loss of {', '.join(self.arrays)} must be one number, not "
                f"{shape or type(result).__name__}; return the loss alone, summed or averaged"
            )
        return float(np.asarray(result).item())


def accepts(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> bool:
    """Whether the function can be called with these arguments."""
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    except ValueError:  # a built-in function that does not say
        pass
    return True


def _is_group(x: Any) -> bool:
    """Whether it is a list of arrays, such as a matrix for each layer."""
    return isinstance(x, (list, tuple)) and any(isinstance(entry, np.ndarray) for entry in x)


def _named(things: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    for name, x in things.items():
        if _is_group(x):
            yield from _named({f"{name}[{k}]": entry for k, entry in enumerate(x)})
        else:
            yield str(name), x


def _has_floats(x: Any) -> bool:
    return np.asarray(x).dtype.kind == "f" and np.size(x) > 0
