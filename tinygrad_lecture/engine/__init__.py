"""Scalar reverse-mode differentiation.

Read `op`, the top of `operations`, `node`, `backward`, `value` and `weighted_sum`: they are the
whole of it. `fast` does the same more quickly.
"""

from . import fast
from .op import Op
from .op_texts import OPERATIONS
from .stepping import Step, Stepper, Steps
from .sweep import Flow
from .value import Value

__all__ = ["OPERATIONS", "Flow", "Op", "Step", "Stepper", "Steps", "Value"]

fast.install()
