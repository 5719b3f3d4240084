"""Symbolic numbers. Arithmetic on them writes down a formula in place of computing a result."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from ...engine import Op, as_float
from ...engine.op import Recorder
from ..refusal import Untraceable

# One line of a formula: its kind, a detail (a constant, an input's number, a function's name),
# and the earlier lines that it uses.
FormulaLine = tuple[str, Any, tuple[int, ...]]
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
TRUTHS = (*COMPARISONS, "and", "or", "not", "flag")
INPUTS = ("input", "flag")  # a float and a bool
MAX_LINES = 5_000  # past this LLVM takes seconds, which Ctrl-C cannot cut short
# The functions of `math` that both back ends have.
FUNCTIONS = (
    "acos", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh", "erf", "erfc", "exp", "expm1",
    "hypot", "log", "log10", "log1p", "log2", "pow", "sin", "sinh", "tan", "tanh",
)  # fmt: skip


class Formula(NamedTuple):
    """Straight-line arithmetic. Equal formulas give the same code."""

    lines: tuple[FormulaLine, ...]
    results: tuple[int, ...]

    def inputs(self) -> set[int]:
        """The numbers of the inputs that it reads."""
        return {detail for kind, detail, _ in self.lines if kind in INPUTS}

    def is_long(self) -> bool:
        """Whether its arithmetic takes longer than reading and writing its numbers does."""
        return len(self.lines) > 16 or any(kind == "function" for kind, _, _ in self.lines)


def pruned(lines: Sequence[FormulaLine], results: Sequence[int]) -> Formula:
    """The lines that `results` need, and no others."""
    needed = set(results)
    for index in reversed(range(len(lines))):
        if index in needed:
            needed.update(lines[index][2])
    place = {index: new for new, index in enumerate(sorted(needed))}
    kept = [(*lines[index][:2], tuple(place[i] for i in lines[index][2])) for index in place]
    return Formula(tuple(kept), tuple(place[index] for index in results))


class Sheet:
    """The lines written so far. A repeated line is written once."""

    def __init__(self) -> None:
        self._symbols: dict[FormulaLine, Symbolic] = {}

    def call(self, function: Any, *operands: Any) -> Any:
        """What `function` gives for symbolic operands."""
        raise NotImplementedError

    def compare(self, kind: str, x: Symbolic, y: Any) -> Any:
        """The answer to one of the COMPARISONS."""
        return self.line(kind, x, y)

    def line(self, kind: str, *operands: Any, detail: Any = None) -> Symbolic:
        """The result of one primitive operation."""
        line = kind, detail, tuple(self.symbol(x).index for x in operands)
        if line not in self._symbols:
            if len(self._symbols) == MAX_LINES:
                raise Untraceable("an Op is too long to compile")
            self._symbols[line] = Symbolic(self, len(self._symbols), kind, detail)
        return self._symbols[line]

    def input(self, number: int) -> Symbolic:
        """An unknown."""
        return self.line("input", detail=number)

    def symbol(self, x: Any) -> Symbolic:
        """`x`, which may be a plain number, as a symbol."""
        if isinstance(x, Symbolic):
            return x
        return self.line("constant", detail=as_float(x, "a traced rule").hex())

    def select(self, condition: Any, yes: Any, no: Any) -> Any:
        """`yes if condition else no`, without a branch."""
        if not isinstance(condition, Symbolic):
            return yes if condition else no
        same = self.symbol(yes) is self.symbol(no)
        return yes if same else self.line("select", condition, yes, no)

    def formula(self, results: Sequence[Any]) -> Formula:
        """The formula of these symbols or numbers."""
        wanted = [self.symbol(result).index for result in results]
        return pruned([*self._symbols], wanted)


def _primitive(kind: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Symbolic, *other: Any) -> Symbolic:
        return self.sheet.line(kind, *((*other, self) if reflected else (self, *other)))

    return method


def _function(function: Any, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Symbolic, *other: Any) -> Any:
        return self.sheet.call(function, *((*other, self) if reflected else (self, *other)))

    return method


def _comparison(kind: str) -> Callable[..., Any]:
    return lambda self, other: self.sheet.compare(kind, self, other)


def _logic(kind: str, neutral: bool) -> Callable[..., Any]:
    def method(self: Symbolic, other: Any) -> Any:
        if isinstance(other, Symbolic):
            return self.sheet.line(kind, self, other)
        return self if other is neutral else other

    return method


def quotient(x: float, y: float) -> float:
    """x / y. It stands for division among the functions that can raise an error."""
    return x / y


class Symbolic(Recorder):
    """The result of one line: a float or a bool that is not known yet."""

    __slots__ = ("detail", "index", "kind", "sheet")

    def __init__(self, sheet: Sheet, index: int, kind: str, detail: Any) -> None:
        self.sheet, self.index, self.kind, self.detail = sheet, index, kind, detail

    def _record(self, op: Op, operands: Sequence[Any]) -> Any:
        return self.sheet.call(op.forward, *operands)

    def __bool__(self) -> bool:
        return bool(self.sheet.compare("ne", self, 0.0))

    def __pos__(self) -> Symbolic:
        return self

    def __format__(self, spec: str) -> str:
        return "?"  # in the message of an error, which only the plain path will show

    def _refuse(self, *_: Any) -> NoReturn:
        raise Untraceable("an Op uses a function that has no compiled form")

    __add__, __radd__ = _primitive("add"), _primitive("add", reflected=True)
    __sub__, __rsub__ = _primitive("sub"), _primitive("sub", reflected=True)
    __mul__, __rmul__ = _primitive("mul"), _primitive("mul", reflected=True)
    __truediv__, __rtruediv__ = _function(quotient), _function(quotient, reflected=True)
    __pow__, __rpow__ = _function(math.pow), _function(math.pow, reflected=True)
    __neg__, __abs__ = _primitive("neg"), _primitive("abs")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_comparison, COMPARISONS)
    __and__ = __rand__ = _logic("and", neutral=True)
    __or__ = __ror__ = _logic("or", neutral=False)
    __float__ = __index__ = __hash__ = __round__ = __mod__ = __floordiv__ = __str__ = _refuse

    # NumPy's functions call these on an object that they do not know.
    exp, expm1, log, log1p = map(_function, (math.exp, math.expm1, math.log, math.log1p))
    sqrt, sin, cos, tanh = map(_function, (math.sqrt, math.sin, math.cos, math.tanh))
    tan, arctan, sinh, cosh = map(_function, (math.tan, math.atan, math.sinh, math.cosh))
