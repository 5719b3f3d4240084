"""Scalar reverse-mode differentiation.

Read `op`, `operations`, `value` and `backward` first: they are the whole engine.
"""

from .higher import grad, hessian, hvp
from .op import OPERATIONS, Op
from .operations import cos, exp, log, maximum, minimum, relu, sigmoid, sin, softplus, sqrt, tanh
from .stepping import Flow, Step, Stepper, Steps, steps
from .value import Value
from .vectors import dot, mean, softmax

__all__ = [
    "OPERATIONS", "Flow", "Op", "Step", "Stepper", "Steps", "Value", "cos", "dot", "exp", "grad",
    "hessian", "hvp", "log", "maximum", "mean", "minimum", "relu", "sigmoid", "sin", "softmax",
    "softplus", "sqrt", "steps", "tanh",
]  # fmt: skip
