"""The compiled path."""

from typing import Any


def predict(net: Any, X: Any) -> Any:
    """The outputs, a row per example, or None where the plain path should run."""
    return None


def choose(plain: Any, steps: int, wanted: bool | None) -> tuple[Any, str]:
    """The trainer for a run and, if that is the plain one, the reason."""
    return plain, "no compiler is installed"
