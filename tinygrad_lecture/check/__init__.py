"""Checking gradients against finite differences."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .checker import gradcheck
from .report import Report

if TYPE_CHECKING:
    from . import strategies
    from .marking import check_engine
    from .properties import assert_gradients

__all__ = ["Report", "assert_gradients", "check_engine", "gradcheck", "strategies"]

# These load on first use, so that gradcheck alone does not import Hypothesis.
_HOMES = {"assert_gradients": "properties", "check_engine": "marking"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "strategies":
            return import_module(f"{__name__}.{name}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
