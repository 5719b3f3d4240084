"""Small programs as data, so that one can run on any number type and be printed as code."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..engine import OPERATIONS

OPERATORS: dict[str, tuple[str, Callable[..., Any]]] = {
    "add": ("{} + {}", operator.add),
    "subtract": ("{} - {}", operator.sub),
    "multiply": ("{} * {}", operator.mul),
    "divide": ("{} / {}", operator.truediv),
    "power": ("{} ** {}", operator.pow),
    "negate": ("-{}", operator.neg),
    "abs": ("abs({})", abs),
}
METHODS = ("exp", "log", "sqrt", "sin", "cos", "tanh", "sigmoid", "relu", "softplus")
FUNCTIONS = ("maximum", "minimum")

# What a library such as mpmath lacks, made from what it has.
_DERIVED: dict[str, Callable[..., Any]] = {
    "sigmoid": lambda library, x: 1 / (1 + library.exp(-x)),
    "softplus": lambda library, x: library.log1p(library.exp(x)),
    "relu": lambda library, x: x if x > 0 else 0 * x,
    "maximum": lambda library, x, y: max(x, y),
    "minimum": lambda library, x, y: min(x, y),
}


class Statement(NamedTuple):
    """One operation. An int operand is a variable or an earlier line; a float is a constant.

    With two variables, 0 and 1 are the variables and 2 is the first line.
    """

    operation: str
    operands: tuple[int | float, ...]

    def inputs(self, results: Sequence[Any]) -> list[Any]:
        """The operands, given the variables and the results of the earlier lines."""
        return [results[k] if type(k) is int else k for k in self.operands]

    def written(self, names: Sequence[str], spelt: str = "") -> str:
        """It as Python, with `names` for the variables and the earlier lines."""
        texts = [names[k] if type(k) is int else _constant(k) for k in self.operands]
        return (spelt or template(self.operation)).format(*texts)


@dataclass(frozen=True)
class Expression:
    """A function of `len(point)` numbers, and a point where it is defined.

    >>> square_plus = Expression((Statement("multiply", (0, 0)), Statement("add", (1, 0))), (3.0,))
    >>> square_plus(*square_plus.point)
    12.0
    """

    lines: tuple[Statement, ...]
    point: tuple[float, ...]

    def __call__(self, *arguments: Any, library: Any = None) -> Any:
        """The result for floats or Values, or for the numbers of a `library` such as mpmath."""
        if len(arguments) != len(self.point):
            raise TypeError(f"it takes {len(self.point)} argument(s), not {len(arguments)}")

        def apply(name: str, *operands: Any) -> Any:
            if library is None:
                return OPERATIONS[name](*operands)
            if name in OPERATORS:
                return OPERATORS[name][1](*operands)
            if name in _DERIVED:
                return _DERIVED[name](library, *operands)
            return getattr(library, name)(*operands)

        return self.run(arguments, apply)[-1]

    def run(self, arguments: Sequence[Any], apply: Callable[..., Any]) -> list[Any]:
        """The arguments and then each line's result, which is `apply(operation, *operands)`."""
        results = list(arguments)
        for line in self.lines:
            results.append(apply(line.operation, *line.inputs(results)))
        return results

    @property
    def names(self) -> list[str]:
        """What `code` calls each variable and line. The last is y."""
        count = len(self.point)
        variables = list("abc"[:count]) if count <= 3 else [f"x{k + 1}" for k in range(count)]
        inner = max(len(self.lines) - 1, 0)
        results = list("uvw"[:inner]) if inner <= 3 else [f"u{k + 1}" for k in range(inner)]
        return [*variables, *results, "y"] if self.lines else variables

    def code(self) -> str:
        """Python statements that make the variables and compute y."""
        names = self.names
        sides = [f"Value({x!r})" for x in self.point]
        sides += [line.written(names) for line in self.lines]
        return "\n".join(f"{name} = {side}" for name, side in zip(names, sides, strict=True))

    def __repr__(self) -> str:
        return f"<{'; '.join(self.code().splitlines())}>"


def clearance(line: Statement, inputs: Sequence[float], kinks: bool = False) -> float:
    """How far `inputs` are from a pole, an edge of the domain or (unless `kinks`) a kink."""
    name, exponent = line.operation, line.operands[-1]
    if name in ("relu", "abs") and not kinks:
        return abs(inputs[0])
    if name in FUNCTIONS and not kinks:
        return abs(inputs[0] - inputs[1])
    if name in ("log", "log2", "log10", "sqrt", "divide"):
        return abs(inputs[-1])
    if name in ("log1p", "tan"):
        return abs(math.cos(inputs[0]) if name == "tan" else 1 + inputs[0])
    if name == "power" and not (type(exponent) is float and exponent.is_integer()):
        return inputs[0]
    return abs(inputs[0]) if name == "power" and exponent < 1 else math.inf


def template(operation: str) -> str:
    """How an operation is written in Python, with {} for each operand."""
    if operation in OPERATORS:
        return OPERATORS[operation][0]
    return f"{operation}({{}}, {{}})" if operation in FUNCTIONS else f"{{}}.{operation}()"


def _constant(x: float) -> str:
    text = repr(x).removesuffix(".0")
    return f"({text})" if x < 0 else text
