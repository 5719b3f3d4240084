"""An operation: how to compute it, how to differentiate it, and how to write it down."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, SupportsIndex, TypeVar, overload

from .floats import as_float, entry_by_entry, is_list

# A rule runs on floats in a backward pass, and on Values when it is differentiated again.
Rule = Callable[..., Any]
Names = Sequence[str]
R = TypeVar("R", bound="Recorder")
DOMAIN_ERRORS = (ValueError, ZeroDivisionError, OverflowError)
OPERATIONS: dict[str, Any] = {}  # the package's own, by name


class Op:
    """An operation: a name, a forward function and one partial derivative per input.

    >>> cube = Op("cube", lambda x: x**3, lambda x: 3 * x**2)
    >>> cube(2.0)
    8.0

    Every partial takes all the inputs. `symbol` marks the node in pictures. `formula` and `rules`
    (one per partial) are what students read, with {0}, {1}, ... standing for the inputs.
    """

    builtin = False  # the table's own partials never raise, so a pass may call them unguarded
    bypass: Rule | None = None  # only for losses: see `graph.bypassed_slopes`

    def __init__(
        self,
        name: str,
        forward: Rule,
        *partials: Rule,
        symbol: str | None = None,
        formula: str | None = None,
        rules: Sequence[str] = (),
    ) -> None:
        if not (isinstance(name, str) and partials and all(map(callable, (forward, *partials)))):
            raise TypeError("Op takes a name, a forward function, then one partial per input")
        self.name, self.forward, self.partials = name, forward, partials
        self.symbol, self.formula = symbol or name, formula
        self.rules = (rules,) if isinstance(rules, str) else tuple(rules)
        if self.rules and len(self.rules) != len(partials):
            raise ValueError(f"{name} has {len(partials)} partials but {len(self.rules)} rules")

    def evaluate(self, numbers: Sequence[float]) -> float:
        """The result for these numbers."""
        try:
            result = self.forward(*numbers)
            if isinstance(result, complex):
                raise ValueError("the result is complex")
        except DOMAIN_ERRORS as error:  # such as log(-1)
            raise self.failure(error, numbers) from error
        return result if type(result) is float else as_float(result, f"the result of {self.name}")

    def slopes(self, *numbers: float) -> Sequence[float | None]:
        """The local slopes at these numbers: one partial derivative for each input."""
        if self.builtin:
            return [partial(*numbers) for partial in self.partials]
        return [self.slope(k, numbers) for k in range(len(numbers))]  # the same, with checks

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
        checked, recorder = [], None
        for x in operands:
            if isinstance(x, Recorder):
                recorder = x if recorder is None else recorder
            elif type(x) is not float:
                if is_list(x) or isinstance(x, Iterator):
                    return entry_by_entry(self, self.name, operands)
                x = as_float(x, self.name)
            checked.append(x)
        return self.evaluate(checked) if recorder is None else recorder._record(self, checked)

    def _wrong_count(self, given: int) -> TypeError:
        count = len(self.partials)
        takes = f"takes {count}" if self.builtin else f"has {count} partial(s), one per input,"
        message = f"{self.name} {takes} but was given {given} input(s)"
        if self.name == "leaky_relu":
            message += ". Its slope is 0.01: for another, write maximum(a, 0.2 * a)"
        return TypeError(message)

    def written(self, names: Names) -> str:
        """The operation applied to `names`, as a student would write it."""
        if self.formula is None:
            return f"{self.name}({', '.join(names)})"
        return _fill(self.formula, names)

    def rule(self, index: int, names: Names) -> str:
        """The partial derivative for input `index`, written with `names`."""
        if self.rules:
            return _fill(self.rules[index], names)
        head = f"{self.name}′" if len(names) == 1 else f"∂{index + 1} {self.name}"
        return f"{head}({', '.join(names)})"

    def failure(self, error: Exception, numbers: Sequence[float]) -> Exception:
        """`error` again, now naming this operation and its operands."""
        shown = [repr(x).removesuffix(".0") for x in numbers]
        if len(shown) > 1:
            shown = [f"({x})" if x.startswith("-") else x for x in shown]
        where = f"{self.name}: {self.written(shown):.200}"
        if isinstance(error, ZeroDivisionError):
            return ZeroDivisionError(f"{where} divides by zero")
        if isinstance(error, OverflowError):
            return OverflowError(f"{where} is too large for a float64")
        return ValueError(f"{where} has no real value" + ("" if self.builtin else f" ({error})"))

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        # Lambdas cannot be pickled, so the package's own operations travel by name.
        if OPERATIONS.get(self.name) is self:
            return _named, (self.name,)
        return super().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


class VectorOp(Op):
    """One of the package's operations with any number of inputs. One rule gives all its slopes.

    `parts` splits its operands, or their numbers or names, into the lists that it was given.
    """

    partials = ()

    def __init__(
        self,
        name: str,
        symbol: str,
        forward: Rule,
        slopes: Rule,
        written: Callable[[Names], str],
        rule: Callable[[int, Names], str],
        parts: Rule = lambda operands: (operands,),
    ) -> None:
        self.name, self.symbol, self.forward, self.parts = name, symbol, forward, parts
        self.slopes, self.written, self.rule = slopes, written, rule  # type: ignore[method-assign, assignment]
        OPERATIONS[name] = self

    def slope(self, index: int, numbers: Sequence[float]) -> float | None:
        return self.slopes(*numbers)[index]


class Recorder:
    """An operand that records the operations applied to it. `Value` is one."""

    __slots__ = ()

    def _record(self, op: Op, operands: Sequence[Any]) -> Self:
        raise NotImplementedError


def _named(name: str) -> Any:
    return OPERATIONS[name]


def _fill(template: str, names: Names) -> str:
    # Not str.format: a user's template may hold other braces.
    slots = {f"{{{index}}}": name for index, name in enumerate(names)}
    return re.sub(r"\{\d+\}", lambda slot: slots.get(slot[0], slot[0]), template)
