"""Checking gradients against finite differences."""

from typing import TYPE_CHECKING

from ..lazy import loader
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
    __getattr__ = loader(__name__, {"strategies": "strategies"}, _HOMES)
