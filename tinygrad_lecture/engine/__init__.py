"""Scalar reverse-mode differentiation.

Read the tops of `op`, `operations` and `graph`, then `value` and `weighted_sum`: they are the
whole of it. `fast` does the same more quickly.
"""

from . import fast
from .op import OPERATIONS, Op
from .stepping import Flow, Step, Stepper, Steps
from .value import Value

__all__ = ["OPERATIONS", "Flow", "Op", "Step", "Stepper", "Steps", "Value"]

fast.install()
