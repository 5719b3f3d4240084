"""The expressions that a student's class is tried on. Each family can show one mistake.

A shape is a list of lines on variables 0, 1, 2, ... in which −1 is the first line, −2 the second
and so on, so that it can be written before its variables are counted.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ...engine import DOMAIN_ERRORS, OPERATIONS, Value, gradients
from ..expressions import Expression, Statement, clearance
from .containment import take_apart

Shape = Sequence[Statement]

# Simple numbers first. Neither 0 nor 1 leads, because many wrong rules are right there.
_NUMBERS = (2.0, 3.0, -2.0, 0.5, -0.5, -3.0, 1.5, 0.25, 5.0, -5.0, 1.0, -1.0, 0.0, 8.0, -8.0, 0.125)
_LARGEST = 3000.0
_MARGIN = 0.1
_SQUASHING = ("tanh", "sigmoid", "softplus", "sin", "cos", "tan", "erf", "silu")


def forms(name: str) -> list[Statement]:
    """Each way to write an operation: on two variables, or with a constant on either side."""
    if len(OPERATIONS[name].partials) == 1:
        return [Statement(name, (0,))]
    constants = (3.0, 2.0, -1.0, -2.0, 0.5, 1.0) if name == "power" else (3.0, -0.5)
    return [
        Statement(name, (0, 1)),
        *(Statement(name, (0, c)) for c in constants),
        Statement(name, (3.0, 0)),
    ]


def usual_form(name: str) -> Statement:
    """The form that every engine has: on variables alone, except that an exponent is a number."""
    return forms(name)[1 if name == "power" else 0]


def filled(form: Statement, *operands: int) -> Statement:
    """`form` with these operands in place of its variables."""
    return Statement(
        form.operation, tuple(operands[k] if type(k) is int else k for k in form.operands)
    )


def width(form: Statement) -> int:
    """How many variables a form takes."""
    return sum(type(k) is int for k in form.operands)


def nested(outer: Statement, inner: Statement) -> Iterator[Shape]:
    """`inner` as each operand of `outer` in turn."""
    yield inner, filled(outer, -1, width(inner))
    if width(outer) == 2:
        yield inner, filled(outer, width(inner), -1)


def graphs(form: Statement) -> Iterator[Shape]:
    """Every graph of two to four uses of a two-operand form on one variable, smallest first."""
    for size in (2, 3, 4):
        choices = [itertools.product(range(0, -k - 1, -1), repeat=2) for k in range(size)]
        for pairs in itertools.product(*choices):
            if set(range(-1, -size, -1)) <= set(itertools.chain(*pairs)):
                yield [filled(form, *pair) for pair in pairs]


def mixtures(usable: Sequence[Statement], count: int) -> Iterator[Shape]:
    """Seeded random compositions with shared nodes, shortest first."""
    source = random.Random(0)
    by_name = [list(group) for _, group in itertools.groupby(usable, lambda form: form.operation)]
    for number in range(count):
        lines = []
        for k in range(2 + 6 * number // count):
            form, operands = source.choice(source.choice(by_name)), [-k, source.randint(-k, 1)]
            lines.append(filled(form, *source.sample(operands[: width(form)], width(form))))
        yield lines


def at_points(shape: Shape, count: int, copies: int = 1) -> Iterator[Case]:
    """The shape at up to `count` tame points. With two `copies`, a point's halves are equal."""
    variables = 1 + max((k for line in shape for k in line.operands if type(k) is int), default=0)
    lines = tuple(
        Statement(
            name, tuple(variables - 1 - k if type(k) is int and k < 0 else k for k in operands)
        )
        for name, operands in shape
    )
    points = (
        tuple(_NUMBERS[(start + stride * k) % len(_NUMBERS)] for k in range(variables // copies))
        for stride in ((1, 6, 3) if variables > copies else (1,))
        for start in range(len(_NUMBERS))
    )
    return itertools.islice(filter(_is_tame, (Case(lines, p * copies) for p in points)), count)


class RightAnswer(NamedTuple):
    """An expression's value and slopes, and the largest of each on the way."""

    value: float
    slopes: list[float]
    size: float
    steepness: float
    is_tame: bool  # whether every sound engine agrees: no kink, pole or large number is near


class Case(Expression):
    """An expression to try."""

    @cached_property
    def answer(self) -> RightAnswer:
        """What this package's engine makes of it."""
        count = len(self.point)
        nodes = self.run(list(map(Value, self.point)), lambda name, *xs: OPERATIONS[name](*xs))
        numbers, grads = [node.data for node in nodes], gradients(nodes[-1])
        slopes = [grads.get(node, 0.0) for node in nodes]
        del grads
        take_apart(nodes)
        tame = all(abs(x) <= _LARGEST for x in numbers + slopes)
        for line in self.lines:
            inputs = line.inputs(numbers)
            saturated = line.operation in _SQUASHING and abs(inputs[0]) > 10
            tame = tame and clearance(line, inputs) >= _MARGIN and not saturated
        size, steepness = max(map(abs, numbers)), max(map(abs, slopes))
        return RightAnswer(numbers[-1], slopes[:count], size, steepness, tame)


LEAF = Case((), (2.0,))


def _is_tame(case: Case) -> bool:
    try:
        return case.answer.is_tame
    except DOMAIN_ERRORS:
        return False
