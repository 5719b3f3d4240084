"""An operation's value and local slopes as one formula, traced from its own `Op` record."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...engine import OPERATIONS, Op, VectorOp
from ...engine.operations import sigmoid, sigmoid_slope, silu, softplus, tanh
from ..refusal import Untraceable
from .symbols import Formula, Symbolic
from .tracer import Tracer

_NEVER_FAIL = {sigmoid, sigmoid_slope, silu, softplus, tanh}  # they divide by 1 or more


class Signature(NamedTuple):
    """One way of using an operation."""

    op: Op
    varying: tuple[bool, ...]  # for each operand, whether its slope is wanted
    exponent: float | None = None  # a power's constant exponent, so that x² is a product
    checked: bool = True  # False where the operands are known to be in the domain


class Slope(NamedTuple):
    """Where a local slope is found. Most need no work, and no memory of their own."""

    operand: int
    source: str  # "constant", "operand" or "result"
    which: Any  # the number, or its place


@dataclass(frozen=True, eq=False)
class TracedRule:
    """The formula gives the value, then slopes, `results` numbers in all; then any fault."""

    formula: Formula
    results: int
    slopes: tuple[Slope, ...]  # those that can be other than 0
    reads: frozenset[int]  # the operands that matter to it

    @property
    def can_fail(self) -> bool:
        """Whether the operation raises an error for some operands."""
        return len(self.formula.results) > self.results


def is_builtin(op: Op) -> bool:
    """Whether `op` is one of the package's own, whose rules never change."""
    return op.builtin or OPERATIONS.get(op.name) is op


def trace_rule(signature: Signature) -> TracedRule:
    """The rule of an operation."""
    op, varying, exponent, checked = signature
    if type(op) not in (Op, VectorOp):
        raise Untraceable(f"the operation {op.name!r} is of a subclass of Op")
    tracer = Tracer()
    x: list[Any] = [tracer.input(k) for k in range(len(varying))]
    if exponent is not None:
        x[1] = exponent
    results = [_number(tracer, lambda: tracer.call(op.forward, *x))]
    tracer.expects_nan = not is_builtin(op)  # its value is then nan too, which is noticed
    slopes = []
    for k in (k for k, wanted in enumerate(varying) if wanted):
        slope = _slope(tracer, op, x, k)
        if slope is None:
            continue
        if slope.kind == "constant":
            slopes.append(Slope(k, "constant", float.fromhex(slope.detail)))
        elif slope.kind == "input":
            slopes.append(Slope(k, "operand", slope.detail))
        else:
            places = {result.index: place for place, result in enumerate(results)}
            slopes.append(Slope(k, "result", places.get(slope.index, len(results))))
            results += [] if slope.index in places else [slope]
    if tracer.changed_a_variable():
        raise Untraceable(f"the operation {op.name!r} changes a variable")
    fault = tracer.line("eq", 0.0, 0.0) if tracer.fault is True else tracer.fault
    can_fail = checked and fault is not False and op not in _NEVER_FAIL
    formula = tracer.formula([*results, fault] if can_fail else results)
    reads = formula.inputs() | {slope.operand for slope in slopes}
    reads |= {slope.which for slope in slopes if slope.source == "operand"}
    return TracedRule(formula, len(results), tuple(slopes), frozenset(reads))


builtin_rule = functools.lru_cache(maxsize=256)(trace_rule)


@functools.lru_cache(maxsize=256)
def masked(rule: TracedRule) -> TracedRule | None:
    """An activation's rule with its value and its slope times a second operand, if it is one."""
    if rule.slopes != (Slope(0, "result", 1),) or rule.reads != {0} or rule.can_fail:
        return None
    (lines, results), mask = rule.formula, len(rule.formula.lines)
    lines += (("input", 1, ()), *(("mul", None, (result, mask)) for result in results))
    return TracedRule(Formula(lines, (mask + 1, mask + 2)), 2, rule.slopes, frozenset([0, 1]))


def _slope(tracer: Tracer, op: Op, x: list[Any], k: int) -> Symbolic | None:
    """It is 0 where the operand is not selected, and None if it never is.

    If that 0 meets an infinite slope, the gradient is nan, and the plain path repeats the step.
    """
    selected = False

    def run() -> Any:
        nonlocal selected
        if isinstance(op, VectorOp):
            slope = tracer.call(op.slopes, *x)[k]
        else:
            slope = tracer.call(op.partials[k], *x)
        selected |= slope is not None
        return 0.0 if slope is None and is_builtin(op) else slope

    slope = _number(tracer, run)
    return slope if selected or tracer.fault is True else None


def _number(tracer: Tracer, run: Callable[[], Any]) -> Symbolic:
    """The result of `run()` over all its branches, each of which must give a number."""
    return tracer.symbol(tracer.explore(lambda: tracer.symbol(run())))


def formula_of(function: Callable[..., Any], inputs: int) -> Formula:
    """The formula of a function that cannot fail."""
    tracer = Tracer()
    return tracer.formula([tracer.call(function, *map(tracer.input, range(inputs)))])
