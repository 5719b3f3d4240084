"""Small data sets in the plane, for the playground and for first experiments.

Each generator returns `X`, with a row (x₁, x₂) per example, and `T`: class labels from 0, or
numbers for regression. The points lie roughly between −2 and 2 and come in random order. `noise`
is the standard deviation of Gaussian noise: on the points for classes, on the targets for
regression. The same `seed` gives the same data; `seed=None` gives new data each time.

>>> X, T = spiral(90, classes=3)
>>> X.shape, np.bincount(T).tolist()
((90, 2), [30, 30, 30])
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arguments import amount, count, whole
from ..nn.columns import check_pairing

Data = tuple[NDArray[Any], NDArray[Any]]
MAX_EXAMPLES = 10_000_000


def blobs(n: int = 200, noise: float = 0.1, seed: int | None = 0, classes: int = 2) -> Data:
    """A round cloud for each class. Straight lines separate them."""
    random, T = _start(n, noise, seed, classes)
    centres = _polar(1.3, 2 * np.pi * T / classes + np.pi / 4)
    spread = 0.35 * math.sin(math.pi / classes)
    return _blurred(centres + random.normal(0, spread, centres.shape), noise, random), T


def circle(n: int = 200, noise: float = 0.1, seed: int | None = 0) -> Data:
    """A disc of class 1 inside a ring of class 0."""
    random, T = _start(n, noise, seed, 2)
    radius = np.where(T == 1, 0.9 * np.sqrt(random.random(len(T))), random.uniform(1.4, 2, len(T)))
    return _blurred(_polar(radius, random.uniform(0, 2 * np.pi, len(T))), noise, random), T


def xor(n: int = 200, noise: float = 0.1, seed: int | None = 0) -> Data:
    """Four squares: class 1 where exactly one of x₁ and x₂ is positive."""
    random, quadrant = _start(n, noise, seed, 2, groups=4)
    signs = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])[quadrant]
    return _blurred(signs * random.uniform(0.2, 2, signs.shape), noise, random), quadrant % 2


def moons(n: int = 200, noise: float = 0.1, seed: int | None = 0) -> Data:
    """Two half circles that hook into each other."""
    random, T = _start(n, noise, seed, 2)
    upper = _polar(1.3, random.uniform(0, np.pi, len(T))) - [0.65, 0.3]
    return _blurred(np.where(T[:, None] == 0, upper, -upper), noise, random), T


def spiral(n: int = 200, noise: float = 0.05, seed: int | None = 0, classes: int = 2) -> Data:
    """An arm for each class, wound around the origin."""
    random, T = _start(n, noise, seed, classes)
    along = random.random(len(T)) ** 0.7  # more points far out, where the arms are longer
    angle = 2 * np.pi * (2.5 * along + T) / classes
    return _blurred(_polar(0.15 + 1.85 * along, angle), noise, random), T


def plane(n: int = 200, noise: float = 0.1, seed: int | None = 0) -> Data:
    """Regression on a slope, t = (x₁ + x₂) / 4."""
    return _surface(lambda x1, x2: (x1 + x2) / 4, n, noise, seed)


def hills(n: int = 200, noise: float = 0.1, seed: int | None = 0) -> Data:
    """Regression on two hills and two hollows, t = sin(πx₁/2) · sin(πx₂/2)."""
    return _surface(lambda x1, x2: np.sin(np.pi * x1 / 2) * np.sin(np.pi * x2 / 2), n, noise, seed)


def split(X: Any, T: Any, test: float = 0.3, seed: int | None = 0) -> tuple[Any, Any]:
    """`(X, T), (X_test, T_test)`, with a random fraction `test` of the examples held out.

    Frames and series stay what they are. Anything else becomes an array.
    """
    X, T = (data if hasattr(data, "to_numpy") else np.asarray(data) for data in (X, T))
    if len(X) != len(T):
        raise ValueError(f"X has {len(X)} example(s) but T has {len(T)}")
    check_pairing(X, T)
    if not 0 < test < 1:
        raise ValueError(f"test is the fraction held out, above 0 and below 1, not {test!r}")
    if len(X) < 2:
        raise ValueError(f"a split needs at least 2 examples, not {len(X)}")
    size = min(max(round(test * len(X)), 1), len(X) - 1)
    held_out, kept = np.split(np.random.default_rng(seed).permutation(len(X)), [size])
    X, T = (getattr(data, "iloc", data) for data in (X, T))
    return (X[kept], T[kept]), (X[held_out], T[held_out])


def _start(
    n: int, noise: float, seed: int | None, classes: int | None = None, groups: int | None = None
) -> tuple[np.random.Generator, NDArray[np.int64]]:
    """Check the arguments, and deal the examples evenly into the classes (or finer `groups`)."""
    fewest = 1 if classes is None else whole(classes, "classes", 2)
    n = count(n, "n", MAX_EXAMPLES, fewest)
    amount(noise, "noise")
    random = np.random.default_rng(seed)
    return random, random.permutation(n) % (groups or fewest)


def _polar(radius: Any, angle: Any) -> NDArray[Any]:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _blurred(numbers: Any, noise: float, random: np.random.Generator) -> NDArray[Any]:
    return np.asarray(numbers + noise * random.standard_normal(numbers.shape))


def _surface(height: Callable[[Any, Any], Any], n: int, noise: float, seed: int | None) -> Data:
    random, T = _start(n, noise, seed)
    X = random.uniform(-2, 2, (len(T), 2))
    return X, _blurred(height(*X.T), noise, random)
