"""What a layer starts from: checked sizes, and random weights."""

import math
import operator
import random
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from ..arguments import whole
from ..engine.floats import as_float, is_number
from ..introspection import arguments_needed

MAX_PARAMETERS = 5_000_000
Init = float | str | Callable[..., float] | None
Seed = int | random.Random | None


def first_weights(init: Init, activation: object, nin: int, nout: int, seed: Seed) -> list[float]:
    """One unit's weights. He's scale and Glorot's keep the signal's size from layer to layer."""
    source = generator(seed)
    if callable(init):
        given = (nin, nout, source)[: arguments_needed(init)]
        weights = [as_float(init(*given), "a weight from init") for _ in range(nin)]
        if not all(map(math.isfinite, weights)):
            raise ValueError("init gave a weight that is NaN or infinite")
        return weights
    if init is None:
        init = "he" if activation in ("relu", "leaky_relu", "gelu", "silu") else "glorot"
    scales = {"he": math.sqrt(2 / nin), "glorot": math.sqrt(2 / (nin + nout))}
    spread: Any = scales.get(init.strip().lower()) if isinstance(init, str) else init
    if not is_number(spread) or isinstance(spread, bool) or not 0 <= spread < math.inf:
        raise ValueError(
            f'init is a standard deviation, "he", "glorot" or a function, not {init!r:.60}'
        )
    return [source.gauss(0.0, float(spread)) for _ in range(nin)]


def fingerprint(neuron: Any) -> int:
    """A number that changes with any of a unit's weights, or its bias."""
    return hash(tuple([p._data for p in (*neuron.w, neuron.b) if p is not None]))


def is_as_drawn(neuron: Any) -> bool:
    """Whether a unit's weights are still the random ones that suit data of size 1."""
    return bool(getattr(neuron, "_drawn", None) == fingerprint(neuron))


def generator(seed: object) -> Any:
    """The source of initial weights. Without a seed it is the one that `random.seed` sets."""
    if seed is None or seed is random:
        return random
    if isinstance(seed, random.Random):
        return seed
    if not hasattr(seed, "__index__"):
        raise TypeError(f"seed is a whole number or a random.Random, not {seed!r:.60}")
    return random.Random(operator.index(seed))


def network_sizes(nin: int, nouts: Sequence[int]) -> list[int]:
    """An MLP's sizes, inputs first, from its first two arguments."""
    if isinstance(nin, (list, tuple)) and len(nin) > 1:
        raise TypeError(
            "MLP takes the number of inputs first, and then a list of the layers' sizes: "
            f"write MLP({nin[0]}, {list(nin[1:])!r:.60})"
        )
    if not hasattr(nouts, "__len__") or len(nouts) == 0:
        raise ValueError(
            "give the layer sizes as a list that ends with the outputs, as in MLP(2, [16, 1])"
        )
    return checked_sizes([nin, *nouts])


def checked_sizes(sizes: Sequence[int]) -> list[int]:
    """Layer sizes as ints, refused before anything is built if they are wrong or too large."""
    checked = [whole(size, "a layer's size", 1) for size in sizes]
    count = sum((nin + 1) * nout for nin, nout in pairwise(checked))
    if count > MAX_PARAMETERS:
        raise ValueError(
            f"this would have {count:,} parameters, and the limit is {MAX_PARAMETERS:,}: "
            "each is a Python object. For larger networks, use PyTorch"
        )
    return checked
