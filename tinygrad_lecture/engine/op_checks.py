"""Checking what an `Op` is made of, what it is called with, and what its rules give."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar, overload

from .floats import as_float, entry_by_entry, is_list
from .op_texts import OpTexts

# A rule runs on floats in a backward pass, and on Values when it is differentiated again.
Rule = Callable[..., Any]
DOMAIN_ERRORS = (ValueError, ZeroDivisionError, OverflowError)


class Recorder:
    """An operand that records the operations applied to it. `Value` is one."""

    __slots__ = ()

    def _record(self, op: Any, operands: Sequence[Any]) -> Self:
        raise NotImplementedError


R = TypeVar("R", bound=Recorder)


class CheckedOp(OpTexts):
    """The checks of an `Op`."""

    forward: Rule
    partials: tuple[Rule, ...]
    apply: Rule
    builtin = False  # the table's own partials never raise, so a pass may call them unguarded
    bypass: Rule | None = None  # see VectorOp

    def _check_and_describe(
        self, symbol: str | None, formula: str | None, rules: Sequence[str]
    ) -> None:
        name, partials = self.name, self.partials
        functions = self.forward, *partials
        if not (isinstance(name, str) and partials and all(map(callable, functions))):
            raise TypeError("Op takes a name, a forward function, then one partial per input")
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
        """A new Value if any operand is one, or else a float. Lists go entry by entry."""
        if self.partials and len(operands) != len(self.partials):
            raise self._wrong_count(len(operands))
        checked = []
        for x in operands:
            if type(x) is float or isinstance(x, Recorder):
                checked.append(x)
            elif (is_list(x) or isinstance(x, Iterator)) and self.partials:
                return entry_by_entry(self, self.name, operands)
            else:
                checked.append(as_float(x, self.name))
        return self.apply(checked)

    def _wrong_count(self, given: int) -> TypeError:
        count = len(self.partials)
        takes = f"takes {count}" if self.builtin else f"has {count} partial(s), one per input,"
        message = f"{self.name} {takes} but was given {given} input(s)"
        if self.name == "leaky_relu":
            message += ". Its slope is 0.01: for another, write maximum(a, 0.2 * a)"
        return TypeError(message)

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


def real_result(result: Any, name: str) -> float:
    """What the forward function of the operation `name` gave, as a float."""
    if isinstance(result, complex):
        raise ValueError("the result is complex")
    return as_float(result, f"the result of {name}")
