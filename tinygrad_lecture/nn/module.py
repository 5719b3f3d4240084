"""What every model can do. The files that do it know Layer and MLP, so they load on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import isfunction
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from ..engine import Value
from . import members
from .calls import scoped
from .losses import Loss
from .members import named_modules

if TYPE_CHECKING:
    from ..record import Run


class Module:
    """Anything with parameters. Subclass it, keep layers in attributes, and define `__call__`."""

    columns: tuple[str, ...] = ()  # the inputs' names, once `fit` has been given a frame
    target_columns: tuple[str, ...] = ()  # the outputs' names, if it has several
    training: bool = True  # False in evaluation mode

    def __call__(self, x: Any) -> Any:
        raise TypeError(
            f"{type(self).__name__} needs a method __call__(self, x) that gives the output for "
            "one example: it is what PyTorch calls forward"
        )

    @property
    def is_plain(self) -> bool:
        """Whether its weights and activations say all that it computes."""
        return False

    def parameters(self) -> list[Value]:
        """The leaves that it holds, in its attributes or anywhere inside them, each once."""
        return members.weights_and_biases(self) or members.find_parameters(self)

    def named_parameters(self) -> dict[str, Value]:
        """Every leaf that it holds, trained or not, by a path such as "cell.neurons.0.b"."""
        first_names: dict[Value, str] = {}
        for path, leaf in members.named_leaves(self).items():
            first_names.setdefault(leaf, path)
        return {path: leaf for leaf, path in first_names.items()}

    def named_modules(self) -> dict[str, Any]:
        """Its sub-modules by a path such as "blocks.0.query", and itself under ""."""
        return members.named_modules(self)

    def zero_grad(self) -> None:
        """Set every parameter's `.grad` to 0."""
        for parameter in self.parameters():
            parameter.zero_grad()

    def train(self, mode: bool = True, *_: object) -> Self:
        """Put it and its sub-modules in training mode. This does not train it: `fit` does."""
        if not isinstance(mode, bool):
            raise TypeError("train() only sets the mode; to train a model, call fit(model, X, T)")
        set_mode(self, mode)
        return self

    def eval(self) -> Self:
        """Put it and its sub-modules in evaluation mode, in which `Dropout` does nothing."""
        set_mode(self, False)
        return self

    def predict(self, X: Any) -> Any:
        """The outputs as an array with a row per example; 1-D for a single output.

        The model runs in evaluation mode. Outputs of unequal length come as lists.
        """
        from .calling import predict

        return predict(self, X)

    def loss(self, X: Any, T: Any, loss: Loss | None = None, reduction: str = "mean") -> Value:
        """The loss of one example, or the mean (or "sum") over many.

        It is the loss that goes with the output, unless `loss(y, t)` is given.
        """
        from .objective import Objective

        objective = Objective.of(self, X, T, loss, reduction)
        _, losses = objective.forward()
        return objective.reduced(losses)

    def backprop(self, X: Any, T: Any, loss: Loss | None = None, reduction: str = "mean") -> Run:
        """Run backprop on one example or a batch, and record every δ and z. No `.grad` changes."""
        from ..record import backprop
        from .objective import Objective

        return backprop(Objective.of(self, X, T, loss, reduction))

    def signals(self, loss: Value) -> Run:
        """The δ·z record for any `loss` built from calls of this module."""
        from ..record import signals

        return signals(loss, self.named_modules())

    def gradcheck(self, X: Any, T: Any, **options: Any) -> Any:
        """A report on every gradient against finite differences: `gradcheck(self, X, T)`."""
        from ..check.gradient import comparison

        return comparison.gradcheck(self, X, T, **options)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the Values that it holds as JSON. A failed save leaves an old file whole."""
        from .storage import saving

        saving.save(self, path)

    def restore(self, path: str | PathLike[str]) -> Self:
        """Take the Values from a file that `save` wrote for a model built by the same code."""
        from .storage import saving

        saving.restore(self, path)
        return self

    def __repr__(self) -> str:
        from .structure import parts_of

        parts = parts_of(self.named_modules()).items()
        return type(self).__name__ + "".join(f"\n  {path}: {part!r}" for path, part in parts)

    def __init_subclass__(cls, **options: Any) -> None:
        """Have a user's `__call__` leave its name on the graph, and check their `parameters`."""
        super().__init_subclass__(**options)
        if not members.is_stock(cls):
            for name, wrap in (("__call__", scoped), ("parameters", _checked)):
                if isfunction(method := vars(cls).get(name)):
                    setattr(cls, name, wrap(method))


def _checked(parameters: Callable[..., Any]) -> Any:
    @wraps(parameters)
    def checked(self: Module, *given: Any, **named: Any) -> list[Value]:
        return members.checked_parameters(self, parameters(self, *given, **named))

    return checked


def set_mode(model: object, training: bool) -> list[Any]:
    """Set `training` on a model and on every module in it. Returns those that it changed."""
    # Compared by identity, so that an attribute of that name which holds data is left alone.
    changed = [
        module
        for module in named_modules(model).values()
        if getattr(module, "training", None) is (not training)
    ]
    for module in changed:
        object.__setattr__(module, "training", training)  # a frozen dataclass has a mode too
    return changed


@contextmanager
def evaluating(model: object) -> Iterator[None]:
    """Put a model in evaluation mode for a `with` block, and then each module back as it was."""
    changed = set_mode(model, False)
    try:
        yield
    finally:
        for module in changed:
            object.__setattr__(module, "training", True)
