"""Scalar reverse-mode differentiation.

Read `op`, the top of `operations`, `node`, `backward`, `value` and `weighted_sum`: they are the
whole of it. `fast` does the same more quickly.
"""

from . import fast
from .forward import jacobian, jvp
from .higher import grad, hessian, hvp
from .op import Op
from .op_texts import OPERATIONS
from .operations import (
    atan,
    cos,
    cosh,
    erf,
    exp,
    gelu,
    leaky_relu,
    log,
    log1p,
    log2,
    log10,
    relu,
    sigmoid,
    silu,
    sin,
    sinh,
    softplus,
    sqrt,
    tan,
    tanh,
)  # fmt: skip
from .stepping import Step, Stepper, Steps, steps
from .sweep import Flow
from .value import Value
from .vectors import dot, maximum, mean, minimum, softmax, take

__all__ = [
    "OPERATIONS", "Flow", "Op", "Step", "Stepper", "Steps", "Value", "atan", "cos", "cosh", "dot",
    "erf", "exp", "gelu", "grad", "hessian", "hvp", "jacobian", "jvp", "leaky_relu", "log", "log1p",
    "log2", "log10", "maximum", "mean", "minimum", "relu", "sigmoid", "silu", "sin", "sinh",
    "softmax", "softplus", "sqrt", "steps", "take", "tan", "tanh",
]  # fmt: skip

fast.install()
