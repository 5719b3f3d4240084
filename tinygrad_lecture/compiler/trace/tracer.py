"""Turning a Python rule into a formula, by running it on symbols.

A comparison gives the rule a real bool, so whatever the rule does with it is plain Python. The rule
is run again for the other answer, and the results are joined by a select. Where it would raise an
error, the formula reports a fault, and the plain path then repeats that step.
"""

import builtins
import functools
import math
import operator
from collections.abc import Callable
from types import BuiltinFunctionType, CellType, FunctionType, SimpleNamespace
from typing import Any

from ...engine import DOMAIN_ERRORS
from ...introspection import globals_in
from ..refusal import Untraceable
from .symbols import FUNCTIONS, Sheet, Symbolic, quotient

MAX_BRANCH_DEPTH = 12
LOG_DOMAIN, MAX_EXPONENT = (1e-300, 1e300), 670.0  # beyond them, a step is left to the plain path
_OPPOSITE = {"lt": "ge", "ge": "lt", "gt": "le", "le": "gt", "eq": "ne", "ne": "eq"}
_BUILTINS = vars(builtins) | {"float": lambda x=0.0: x if isinstance(x, Symbolic) else float(x)}
_UNJOINED = object()


class Tracer(Sheet):
    """Runs rules on symbols."""

    def __init__(self) -> None:
        super().__init__()
        self.fault: Any = False  # true wherever the rules so far would have raised an error
        self.expects_nan = True  # or else x ≤ y is taken to be the opposite of x > y
        self._answers: dict[int, bool] = {}  # to the conditions on the way to the present run
        self._open: list[Symbolic] = []  # those of them whose other side is still to be run
        self._copies: dict[FunctionType, tuple[FunctionType, list[Any]]] = {}

    def compare(self, kind: str, x: Symbolic, y: Any) -> bool:
        """The side of the branch that this run follows."""
        if not self.expects_nan:
            opposite = self._answers.get(self.line(_OPPOSITE[kind], x, y).index)
            if opposite is not None:
                return not opposite
        return self._answer(self.line(kind, x, y))

    def call(self, function: Any, *operands: Any) -> Any:
        """What `function` gives, over all its branches."""
        if function is quotient or _is_from_math(function):
            if any(isinstance(x, Symbolic) for x in operands):
                given = (x if isinstance(x, Symbolic) else float(x) for x in operands)
                return self._math(function.__name__, *given)
            return function(*operands)
        function = self._copy(function) if isinstance(function, FunctionType) else function
        if all(isinstance(x, (Symbolic, float, int)) for x in operands):
            return self.explore(lambda: function(*operands))
        return function(*operands)  # it may change a list, so only its caller can run it again

    def explore(self, run: Callable[[], Any]) -> Any:
        """The result of `run()`, joined over every way that its branches can go.

        Only floats can be joined. For a bool, say, or None, the caller must branch instead.
        """
        before = self.fault
        result, fault = self._branches(run)
        if result is _UNJOINED:
            self.fault = before
            return run()
        self.fault = before | fault
        return result

    def changed_a_variable(self) -> bool:
        """Whether a rule has assigned to a global or to a variable of an outer function."""
        return any(
            len(now := _variables(copy)) != len(start) or not all(map(operator.is_, now, start))
            for copy, start in self._copies.values()
        )

    def _answer(self, condition: Symbolic) -> bool:
        if condition.index not in self._answers:
            if len(self._answers) == MAX_BRANCH_DEPTH:
                raise Untraceable("an Op has too many branches, or loops as its input decides")
            self._answers[condition.index] = True
            self._open.append(condition)
        return self._answers[condition.index]

    def _branches(self, run: Callable[[], Any]) -> tuple[Any, Any]:
        """The joined result, and the condition for a fault."""
        outer, self._open, self.fault = self._open, [], False
        try:
            result = run()
            result = result.item() if getattr(result, "ndim", None) == 0 else result
        except DOMAIN_ERRORS:
            result, self.fault = math.nan, True
        fault, met, self._open = self.fault, self._open, outer
        for condition in reversed(met):
            self._answers[condition.index] = False
            other, other_fault = self._branches(run)
            del self._answers[condition.index]
            floats = all(isinstance(x, (Symbolic, float)) for x in (result, other))
            result = self.select(condition, result, other) if floats else _UNJOINED
            if other_fault is not fault:
                fault = (condition & fault) | (self.line("not", condition) & other_fault)
        return result, fault

    def _math(self, name: str, *operands: Any) -> Any:
        x, last = operands[0], operands[-1]
        if name == "pow" and isinstance(last, float) and 2 * abs(last) in range(17):
            return self._small_power(x, last)
        if name == "quotient":
            self.fault |= last == 0 if isinstance(last, float) else self.line("eq", last, 0.0)
            return self.line("div", *operands)
        if name == "sqrt":
            self.fault |= self.line("lt", x, 0.0)
            return self.line("sqrt", x)
        if name in ("fabs", "copysign"):
            return self.line(name.removeprefix("f"), *operands)
        if name not in FUNCTIONS or len(operands) != 1 + (name in ("atan2", "hypot", "pow")):
            raise Untraceable(f"an Op uses math.{name} in a way that has no compiled form")
        result = self.line("function", *operands, detail=name)
        if name in ("log", "log1p"):
            u, (least, most) = 1.0 + x if name == "log1p" else x, LOG_DOMAIN
            self.fault |= self.line("le", u, least) | self.line("ge", u, most)
        elif name in ("exp", "expm1"):
            self.fault |= self.line("gt", x, MAX_EXPONENT)
        elif name not in ("tanh", "atan", "erf", "erfc"):
            self._finite(result)
        return result

    def _small_power(self, x: Symbolic, n: float) -> Any:
        """xⁿ for a whole n, or one that ends in ½, without the C library."""
        factors = [x] * int(abs(n)) + ([self._math("sqrt", x)] if n % 1 else [])
        if n in (0, 0.5, 1):
            return factors[0] if n else 1.0
        product = self._finite(functools.reduce(operator.mul, factors))
        return product if n > 0 else self._finite(self._math("quotient", 1.0, product))

    def _finite(self, result: Symbolic) -> Symbolic:
        self.fault |= self.line("not", self.line("lt", abs(result), math.inf))
        return result

    def _copy(self, function: FunctionType) -> FunctionType:
        """A private copy of `function`, whose `math` and whose helpers accept symbols."""
        if function not in self._copies:
            code, known = function.__code__, function.__globals__
            names = (globals_in(code) | {"__name__"}) & known.keys()
            world = {name: self._for_symbols(known[name]) for name in names}
            world["__builtins__"] = _BUILTINS
            outer = (self._for_symbols(cell.cell_contents) for cell in function.__closure__ or ())
            copy = FunctionType(code, world, None, function.__defaults__, (*map(CellType, outer),))
            copy.__kwdefaults__ = function.__kwdefaults__
            self._copies[function] = copy, _variables(copy)
        return self._copies[function][0]

    def _for_symbols(self, thing: Any) -> Any:
        if thing is math:
            return self._math_module
        if not isinstance(thing, FunctionType) and not _is_from_math(thing):
            return thing
        return lambda *given, **named: thing(*given, **named) if named else self.call(thing, *given)

    @functools.cached_property
    def _math_module(self) -> SimpleNamespace:
        return SimpleNamespace(**{name: self._for_symbols(x) for name, x in vars(math).items()})


def _is_from_math(thing: Any) -> bool:
    return isinstance(thing, BuiltinFunctionType) and thing.__self__ is math


def _variables(function: FunctionType) -> list[Any]:
    return [*function.__globals__.values(), *(c.cell_contents for c in function.__closure__ or ())]
