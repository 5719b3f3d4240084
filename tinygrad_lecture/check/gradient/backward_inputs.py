"""The inputs that `check_backward` makes for a layer, and the sizes at which it makes them."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...engine.undo import undoing
from ...introspection import parameters_of

Sizes = dict[str, int]


class Inputs:
    """Each input is described by a shape such as "N D", by a function of the sizes, or as it is."""

    def __init__(self, described: Mapping[str, Any]) -> None:
        self.described = described
        self.shapes = {k: _axes(k, x) for k, x in described.items() if isinstance(x, str)}
        self.makers = {k: x for k, x in described.items() if callable(x)}
        needed = [*self.shapes.values(), *map(_parameters, self.makers.values())]
        self.size_names = [*dict.fromkeys(n for names in needed for n in names if not n.isdigit())]

    def sizes_to_try(self) -> list[Sizes]:
        """Unequal sizes both ways round, equal ones, each size as 1 in turn, and all as 1.

        The list is fixed, so that a mark is the same on every machine. Unequal sizes come first
        and leave out 2 and 4, so that a forgotten 2 is not taken for a size or its square root.
        """
        names = self.size_names
        rising = {name: 4 + k if k else 3 for k, name in enumerate(names)}
        falling = {name: 1 + len(names) - k for k, name in enumerate(names)}
        with_a_one = [falling | {name: 1} for name in names]
        return [rising, falling, dict.fromkeys(names, 4), *with_a_one, dict.fromkeys(names, 1)]

    def make(self, sizes: Sizes, seed: int) -> dict[str, Any]:
        """Every input at these sizes. A shape is filled from the standard normal distribution."""
        inputs = dict(self.described)
        with undoing(None, *self.makers.values()):
            np.random.seed(seed)  # unlike default_rng, this gives the same numbers in every NumPy
            for name, axes in self.shapes.items():
                inputs[name] = np.random.standard_normal([sizes.get(n) or int(n) for n in axes])
            for name, maker in self.makers.items():
                inputs[name] = maker(**{n: sizes[n] for n in _parameters(maker)})
        for name, x in inputs.items():
            if has_gradient(x) and not np.isfinite(x).all():
                raise ValueError(f"the input {name} has an entry that is nan or infinite")
        return inputs


def has_gradient(x: Any) -> bool:
    """Whether it is an array of floats. Integer arrays are data, and the rest are settings."""
    return isinstance(x, np.ndarray) and x.dtype.kind == "f"


def _axes(name: str, shape: str) -> list[str]:
    axes = re.findall(r"[^\s,()\[\]]+", shape)
    if not all(axis.isidentifier() or (axis.isdecimal() and int(axis)) for axis in axes):
        raise ValueError(
            f'the shape of {name} should be names and whole numbers, such as "N D" or "N 1", not '
            f"{shape!r}. For any other, give a function: {name}=lambda N: np.random.randn(2 * N)"
        )
    return axes


def _parameters(maker: Callable[..., Any]) -> list[str]:
    parameters = parameters_of(maker).values()
    return [p.name for p in parameters if p.default is p.empty]
