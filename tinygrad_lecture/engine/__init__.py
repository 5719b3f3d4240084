"""Scalar reverse-mode differentiation.

Read the tops of `op`, `operations` and `graph`, then `value` and `weighted_sum`: they are the
whole of it. `fast` does the same more quickly.
"""

from . import fast
from .fast import Gradients, gradients
from .floats import as_float, is_list, is_number
from .graph import newest_first, next_serial
from .op import DOMAIN_ERRORS, OPERATIONS, Op, VectorOp
from .stepping import Flow, Step, Stepper, Steps
from .value import Value

__all__ = [
    "DOMAIN_ERRORS", "OPERATIONS", "Flow", "Gradients", "Op", "Step", "Stepper", "Steps", "Value",
    "VectorOp", "as_float", "gradients", "is_list", "is_number", "newest_first", "next_serial",
]  # fmt: skip

fast.install()
