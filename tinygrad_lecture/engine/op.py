"""The record of one operation: how to compute it, and how to differentiate it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar, overload

from . import op_texts
from .floats import as_float, entry_by_entry, is_list

# A rule runs on floats in a backward pass, and on Values when it is differentiated again.
Rule = Callable[..., Any]
DOMAIN_ERRORS = (ValueError, ZeroDivisionError, OverflowError)


class Recorder:
    """An operand that records the operations applied to it. `Value` is one."""

    __slots__ = ()

    def _record(self, op: Op, operands: Sequence[Any]) -> Self:
        raise NotImplementedError


R = TypeVar("R", bound=Recorder)


class Op(op_texts.Described):
    """An operation: a name, a forward function and one partial derivative per input.

    >>> cube = Op("cube", lambda x: x**3, lambda x: 3 * x**2)
    >>> cube(2.0)
    8.0

    Every partial takes all the inputs. `symbol` marks the node in pictures. `formula` and `rules`
    (one per partial) are what students read, with {0}, {1}, ... standing for the inputs.
    """

    builtin = False  # the table's own partials never raise, so a pass may call them unguarded
    bypass: Rule | None = None  # see VectorOp

    def __init__(
        self,
        name: str,
        forward: Rule,
        *partials: Rule,
        symbol: str | None = None,
        formula: str | None = None,
        rules: Sequence[str] = (),
    ) -> None:
        if (
            not isinstance(name, str)
            or not partials
            or not all(map(callable, (forward, *partials)))
        ):
            raise TypeError("Op takes a name, a forward function, then one partial per input")
        self.name, self.forward, self.partials = name, forward, partials
        self.symbol, self.formula = symbol or name, formula
        self.rules = (rules,) if isinstance(rules, str) else tuple(rules)
        if self.rules and len(self.rules) != len(partials):
            raise ValueError(f"{name} has {len(partials)} partials but {len(self.rules)} rules")

    @overload
    def __call__(self, *operands: float) -> float: ...
    @overload
    def __call__(self, first: R, /, *operands: R | float) -> R: ...
    @overload
    def __call__(self, *operands: Any) -> Any: ...
    def __call__(self, *operands: Any) -> Any:
        """A new node if any operand is a Value, else a float. Lists go entry by entry."""
        if self.partials and len(operands) != len(self.partials):
            raise TypeError(
                f"{self.name} has {len(self.partials)} partial(s), one per input, "
                f"but was given {len(operands)} input(s)"
            )
        recorder, numbers = None, []
        for x in operands:
            if type(x) is float:
                numbers.append(x)
            elif isinstance(x, Recorder):
                recorder = x
            elif is_list(x) and self.partials:
                return entry_by_entry(self, self.name, operands)
            else:
                numbers.append(as_float(x, self.name))
        return self.evaluate(numbers) if recorder is None else recorder._record(self, operands)

    def evaluate(self, numbers: Sequence[float]) -> float:
        """The result for these floats, or an error that names the operation and its operands."""
        try:
            result = self.forward(*numbers)
            if isinstance(result, complex):
                raise ValueError("the result is complex")
        except DOMAIN_ERRORS as error:
            raise self.failure(error, numbers) from error
        return result if type(result) is float else as_float(result, f"the result of {self.name}")

    def slopes(self, *numbers: float) -> Sequence[float | None]:
        """Every partial derivative at these floats."""
        if self.builtin:
            return [partial(*numbers) for partial in self.partials]
        return [self.slope(index, numbers) for index in range(len(numbers))]

    def slope(self, index: int, numbers: Sequence[float]) -> float | None:
        """One partial derivative: nan where it does not exist, None for an input not selected."""
        try:
            slope = self.partials[index](*numbers)
        except DOMAIN_ERRORS:
            return math.nan
        if slope is None and self.builtin:
            return None
        if slope is None:
            raise TypeError(f"{self.name}'s partial gave None: is a `return` or an `else` missing?")
        return math.nan if isinstance(slope, complex) else as_float(slope, f"{self.name}'s partial")


OPERATIONS: dict[str, Op] = op_texts.OPERATIONS  # the package's own, by name
