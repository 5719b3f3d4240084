"""A model made of bumps, whose centres and widths can be learned."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..arguments import count, finite, listed, positive
from ..engine import Value, gradients
from ..engine.operations import exp
from ..engine.vectors import dot
from ..nn import Module, squared_error
from ..nn.examples import check_targets, read_examples, read_inputs
from ..record import Array

MAX_BUMPS = 1000
MAX_LOG_WIDTH = 100


def bump(x: Any, centre: Any, width: Any) -> Any:
    """φ(x) = exp(−(x − centre)² / 2·width²), for numbers, arrays or Values."""
    distance = (x - centre) / width
    floats = isinstance(distance, np.ndarray) and distance.dtype == float
    return (np.exp if floats else exp)(-0.5 * distance * distance)


def two_bumps(n: int = 41) -> tuple[Array, Array]:
    """The data of the adaptive-basis demo: a narrow bump and a wide dip, at n even points."""
    X = np.linspace(0, 1, count(n, "n", 10**6, least=2))
    return X, bump(X, 0.2, 0.05) - 0.5 * bump(X, 0.7, 0.1)


class AdaptiveBasis(Module):
    """y = Σⱼ wⱼ φⱼ(x), with a bump φⱼ for each centre. The heights wⱼ start at 0.

    `widths` is one number or one for each bump. Their logarithms are the parameters, so that no
    step can make a width negative.
    """

    def __init__(self, centres: Iterable[float], widths: float | Iterable[float] = 0.15) -> None:
        centres = listed(centres, "the centres", MAX_BUMPS)
        self.centres = [Value(finite(c, "a centre"), f"c{j}") for j, c in enumerate(centres, 1)]
        widths = widths if isinstance(widths, Iterable) else [widths] * len(centres)
        each = listed(widths, "the widths", MAX_BUMPS)
        if len(each) != len(self.centres):
            raise ValueError(f"there are {len(self.centres)} centre(s) and {len(each)} width(s)")
        self.log_widths = [
            Value(math.log(positive(s, "a width")), f"log s{j}") for j, s in enumerate(each, 1)
        ]
        self.heights = [Value(0.0, f"w{j}") for j in range(1, len(each) + 1)]

    def __call__(self, x: Any) -> Any:
        """y for one input: a number, or a list of one."""
        (x,) = x if isinstance(x, Iterable) else [x]
        return self._outputs([x])[0]

    def features(self, X: Any) -> Array:
        """φⱼ(x), with a row per example and a column per bump."""
        centres, widths = [c.data for c in self.centres], np.exp([s.data for s in self.log_widths])
        return np.asarray(bump(read_inputs(X, 1), np.array(centres), widths), float)

    def predict(self, X: Any) -> Array:
        """y for each example."""
        return self.features(X) @ [w.data for w in self.heights]

    def solve_heights(self, X: Any, T: Any) -> None:
        """Give the bumps, as they are, the heights of least squared error."""
        check_targets(examples := read_examples(X, T, 1), 1, squared_error)
        best = np.linalg.lstsq(self.features(examples.X), examples.T[:, 0], rcond=None)[0]
        for w, height in zip(self.heights, best, strict=True):
            w.data = height

    def learn(self, X: Any, T: Any, steps: int = 500, lr: float = 0.1) -> list[float]:
        """Move the centres and widths by gradient descent, solving for the heights at each step.

        Returns the loss at the start and after every step.
        """
        check_targets(examples := read_examples(X, T, 1), 1, squared_error)
        inputs, targets = examples.X[:, 0].tolist(), examples.T[:, 0].tolist()
        lr, steps = positive(lr, "lr"), count(steps, "steps", least=0)
        losses = []
        for step in range(steps + 1):
            self.solve_heights(examples.X, examples.T)
            loss = squared_error(self._outputs(inputs), targets) / len(targets)
            losses.append(loss.data)
            if step < steps:
                slopes = gradients(loss)
                if any(abs(s.data - lr * slopes[s]) > MAX_LOG_WIDTH for s in self.log_widths):
                    raise OverflowError(
                        f"step {step + 1} would throw a width out of range: "
                        f"try a step size smaller than η = {lr:g}"
                    )
                for p in self.centres + self.log_widths:
                    p.data -= lr * slopes[p]
        return losses

    def _outputs(self, inputs: list[Any]) -> list[Value]:
        shapes = [(c, s.exp()) for c, s in zip(self.centres, self.log_widths, strict=True)]
        return [dot(self.heights, [bump(x, *shape) for shape in shapes]) for x in inputs]

    def __repr__(self) -> str:
        centres = [round(c.data, 4) for c in self.centres]
        widths = [round(math.exp(s.data), 4) for s in self.log_widths]
        return f"AdaptiveBasis(centres={centres}, widths={widths})"
