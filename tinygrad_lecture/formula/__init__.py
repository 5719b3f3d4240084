"""Reading a formula as people type or paste it. It is parsed, never run as code."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from ..engine import Value
from ..typed_numbers import read_number
from .grammar import Parser
from .tokens import INDEX, NAME, one_spelling, tokens_in

MAX_LENGTH = 20_000
_HEADING = re.compile(rf"\s*{NAME}\s*(\([\w\s,]*\))?\s*=(?!=)")  # "f(x, y) =" or "L ="


def evaluate(formula: str, variables: Mapping[str, Value]) -> Any:
    """The formula's Value, or a float if it uses no variable."""
    if len(formula) > MAX_LENGTH:
        raise ValueError(
            f"the formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}"
        )
    heading = _HEADING.match(formula)
    indexed = {name.partition("[")[0] for name in variables if "[" in name}
    return Parser(tokens_in(formula, heading.end() if heading else 0, indexed), variables).whole()


def result_of(formula: str, variables: Mapping[str, Value]) -> Value:
    """The formula as a node to differentiate, labelled f unless a variable has that name."""
    result = evaluate(formula.strip(), variables)
    if not isinstance(result, Value):
        raise ValueError("the formula uses no variable, so there is nothing to differentiate")
    name = "f"
    while name in variables:
        name += "′"
    node: Value = +result if result.op is None else result  # a lone variable still gets a step
    node.label = name
    return node


def read_variables(text: str) -> dict[str, Value]:
    """The Values in a text such as "x=2 y=-1/3"."""
    starts = list(re.finditer(rf"(?<![\w.])({NAME}{INDEX})\s*=", text))
    if stray := text[: starts[0].start() if starts else None].strip():
        raise ValueError(
            f"expected a value such as x=2, not {stray!r:.60} (a formula with spaces needs quotes)"
        )
    names = {one_spelling(start[1]) for start in starts}
    variables = {}
    for start, following in pairwise([*starts, None]):
        assert start is not None
        name = one_spelling(start[1])
        number = text[start.end() : following.start() if following else None].strip().rstrip(",;")
        if name in variables:
            raise ValueError(f"{name} is given two values")
        try:
            if re.fullmatch(r"\[.*\]|\([^()]*,.*\)", number):
                raise ValueError(f"give each entry its own value: {name}[0]=2 {name}[1]=3")
            if any(t.typed in names for t in tokens_in(number, 0) if t.kind == "name"):
                raise ValueError("a value is a number, and cannot use a variable")
            variables[name] = Value(_constant(number), start[1])
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"cannot read {start[1]}={number:.60}: {error}") from None
    return variables


def _constant(text: str) -> Any:
    """A number as any box reads it, such as 0,5, or else a formula such as pi/2."""
    try:
        return read_number(text, "a value")
    except ValueError:
        return evaluate(text, {})


def variable_named(name: str, variables: dict[str, Value]) -> Value:
    """One of the variables that `read_variables` gave, however its name is spelt."""
    if one_spelling(name) not in variables:
        raise ValueError(f"{name!r:.60} is none of the variables: {', '.join(variables):.200}")
    return variables[one_spelling(name)]
