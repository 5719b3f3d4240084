"""Checking gradients against finite differences."""

from typing import TYPE_CHECKING

from ..lazy import loader
from .gradient.comparison import gradcheck
from .gradient.properties import assert_gradients
from .gradient.report import Report

if TYPE_CHECKING:
    from . import strategies
    from .gradient.backward import check_backward
    from .student.examiner import check_engine

__all__ = [
    "Report",
    "assert_gradients",
    "check_backward",
    "check_engine",
    "gradcheck",
    "strategies",
]

# These load on first use, so that gradcheck alone does not import Hypothesis.
_HOMES = {"check_backward": "gradient.backward", "check_engine": "student.examiner"}

if not TYPE_CHECKING:
    __getattr__ = loader(__name__, {"strategies": "strategies"}, _HOMES)
