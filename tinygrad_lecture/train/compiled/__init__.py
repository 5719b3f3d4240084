"""The compiled path."""

from typing import Any


def predict(net: Any, X: Any) -> Any:
    """The outputs, a row per example, or None where the plain path should run."""
    return None
