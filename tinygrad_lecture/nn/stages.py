"""A run of backprop, stage by stage."""

from typing import Any


def network_steps(run: Any, by: str, lr: float | None) -> Any:
    raise NotImplementedError
