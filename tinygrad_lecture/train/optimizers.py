"""Update rules. Each is written once, and `step` and both paths of `fit` all run it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import amount
from ..engine import Value
from ..record import Array


class Optimizer:
    """Moves `parameters` against their gradients. A subclass defines `rule`.

    `state` has a row for each of the `slots` numbers that the rule remembers per parameter. They
    start at 0. `steps` counts the updates so far.
    """

    slots = 1

    def __init__(self, parameters: Iterable[Value], lr: float = 0.1) -> None:
        self.parameters = leaves(parameters)
        self.lr = lr
        self.state = np.zeros((self.slots, len(self.parameters)))
        self.steps = 0
        self._has_stepped_by_hand = False

    @property
    def lr(self) -> float:
        """The step size η. It may be changed between steps."""
        return self._lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr = amount(lr, "lr")

    def coefficients(self, step: Any) -> Sequence[Any]:
        """The numbers that `rule` needs at update `step`: one from 1 up, or an array of them."""
        return (self.lr,)

    def rule(self, p: Any, g: Any, state: Any, coefficients: Any) -> tuple[Any, Sequence[Any]]:
        """The new parameter and state for gradient `g`, in arithmetic that also suits arrays."""
        raise NotImplementedError

    def zero_grad(self) -> None:
        """Set every parameter's `.grad` to 0."""
        for parameter in self.parameters:
            parameter.zero_grad()

    def step(self) -> None:
        """Update every parameter from its `.grad`."""
        # Only the first call is judged. Later, a loss such as max(0, …) may be a bare number.
        untouched = all(p.latest is None and not p.grad for p in self.parameters)
        if untouched and not self._has_stepped_by_hand:
            raise ValueError(
                "no backward pass has reached these parameters, so the step would change nothing: "
                "call model.loss(X, T).backward() first. backprop() only makes a record"
            )
        self._has_stepped_by_hand = True
        gradient = np.array([p.grad or 0.0 for p in self.parameters], float)
        with np.errstate(all="ignore"):
            after = self.update(self.values(), gradient, self.state, self.steps + 1)
        self.accept(*self.as_arrays(*after))

    def values(self) -> Array:
        """The parameters' numbers."""
        return np.array([p._data for p in self.parameters])

    def update(self, values: Array, gradient: Array, state: Any, step: int) -> tuple[Array, Any]:
        """`values` and `state` after update number `step`."""
        try:
            return self.rule(values, gradient, state, self.coefficients(step))
        except (IndexError, ValueError) as error:
            error.add_note(f"The state has {self.slots} row(s). For more, set slots in the class.")
            raise

    def as_arrays(self, values: Any, state: Any) -> tuple[Array, Array]:
        """What `rule` returned, as a flat array and a table."""
        return np.ravel(values), np.array(state, float).reshape(-1, len(self.parameters))

    def accept(self, values: Array, state: Array, steps: int = 1) -> None:
        """Take on the result of `steps` updates."""
        assign(self.parameters, values.tolist())
        self.state = state
        self.steps += steps

    def __repr__(self) -> str:
        count = len(self.parameters)
        return f"{type(self).__name__}({count} parameter(s), lr={self.lr:g}, steps={self.steps})"


class SGD(Optimizer):
    """Gradient descent: v ← μv + g, then θ ← θ − ηv, where μ is the `momentum`.

    >>> w = Value(2.0)
    >>> optimizer = SGD([w], lr=0.5)
    >>> (w * w / 2).backward()
    >>> optimizer.step()
    >>> w.data
    1.0
    """

    def __init__(self, parameters: Iterable[Value], lr: float = 0.1, momentum: float = 0.0) -> None:
        super().__init__(parameters, lr)
        self.momentum = amount(momentum, "momentum")

    def coefficients(self, step: Any) -> Sequence[Any]:
        """η and μ."""
        return self.lr, self.momentum

    def rule(self, p: Any, g: Any, state: Any, coefficients: Any) -> tuple[Any, Sequence[Any]]:
        """One step along the gradient or, with momentum, along the velocity."""
        lr, momentum = coefficients
        if not self.momentum:
            return p - lr * g, state
        velocity = momentum * state[0] + g
        return p - lr * velocity, [velocity]


class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015): the mean gradient over its root mean square, both running."""

    slots = 2

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        super().__init__(parameters, lr)
        if np.shape(betas) != (2,):
            raise ValueError(f"betas is a pair such as (0.9, 0.999), not {betas!r:.60}")
        self.betas = tuple(amount(beta, "each of betas", below=1) for beta in betas)
        self.eps = amount(eps, "eps")

    def coefficients(self, step: Any) -> Sequence[Any]:
        """The running means start at 0, so early ones are scaled up."""
        beta1, beta2 = self.betas
        return self.lr / (1 - beta1**step), (1 - beta2**step) ** -0.5, beta1, beta2, self.eps

    def rule(self, p: Any, g: Any, state: Any, coefficients: Any) -> tuple[Any, Sequence[Any]]:
        """Update both running means, then step by their ratio."""
        size, correction, beta1, beta2, eps = coefficients
        mean = state[0] + (1 - beta1) * (g - state[0])
        square = beta2 * state[1] + (1 - beta2) * g * g
        return p - size * mean / (square**0.5 * correction + eps), [mean, square]


def penalised(g: Any, p: Any, l1: Any, l2: Any) -> Any:
    """Gradient `g` with the slope of l1·|p| + l2·p²/2 added. They may be arrays."""
    return g + l1 * (1.0 * (p > 0) - (p < 0)) + l2 * p


def clip_factor(norm: Any, limit: Any) -> Any:
    """What to multiply a gradient of length `norm` by, so that it is no longer than `limit`."""
    return limit / norm if norm > limit else 1.0


@contextmanager
def holding(parameters: Sequence[Value], values: ArrayLike) -> Iterator[None]:
    """Give the parameters these values for a `with` block, and then their own again."""
    own = [p._data for p in parameters]
    try:
        assign(parameters, np.asarray(values, float).tolist())
        yield
    finally:
        assign(parameters, own)


def assign(parameters: Sequence[Value], numbers: Sequence[float]) -> None:
    """Set the parameters."""
    for parameter, number in zip(parameters, numbers, strict=True):
        parameter._data = number


def leaves(parameters: Iterable[Value]) -> list[Value]:
    """The parameters as a list. A shared one is listed once, so that it moves once."""
    if isinstance(parameters, Value):
        parameters = [parameters]
    if not isinstance(parameters, Iterable):
        raise TypeError(
            f"parameters is a list of Values, such as net.parameters(), not {parameters!r:.60}"
        )
    listed = list(parameters)
    for p in listed:
        if not isinstance(p, Value):
            raise TypeError(f"each parameter is a Value, not {type(p).__name__} {p!r:.60}")
        if p.inputs:
            raise ValueError(f"a parameter must be a leaf, but {p!r} is the result of {p.op}")
    if not listed:
        raise ValueError("there are no parameters to train: make Values or layers in __init__")
    return listed if len(set(listed)) == len(listed) else list(dict.fromkeys(listed))
