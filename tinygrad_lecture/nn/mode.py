"""Training mode and evaluation mode, in which a layer such as `Dropout` acts differently."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .members import named_modules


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
