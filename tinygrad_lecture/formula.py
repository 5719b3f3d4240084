"""Reading a formula as people type or paste it. It is parsed, never run as code."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from .engine import OPERATIONS, Op, Value
from .engine import operations as ops
from .scripts import scripts

MAX_LENGTH = 20_000
MAX_NESTING = 100

_NAMED = "abs cos exp log maximum minimum relu sigmoid sin softplus sqrt tanh"
FUNCTIONS = {name: OPERATIONS[name] for name in _NAMED.split()}
FUNCTIONS |= {
    "ln": ops.log,
    "max": ops.maximum,
    "min": ops.minimum,
    "σ": ops.sigmoid,
    "√": ops.sqrt,
}
CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}

_SIGNS = {"−": "-", "–": "-", "‐": "-", "‑": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/"}
_SIGNS |= {"∕": "/", "⁄": "/", "**": "^", "[": "(", "]": ")", "{": "(", "}": ")"}
_LOWERED, _FRACTIONS = "₀₁₂₃₄₅₆₇₈₉", "½⅓⅔¼¾"
# Every superscript but the brackets, since w⁽²⁾ is an index and not a power.
_RAISED = "".join(c for c in scripts("super") if c not in "⁽⁾")
_LETTER = rf"[^\W\d{_RAISED}{_LOWERED}{_FRACTIONS}]"
_NAME = rf"{_LETTER}(?:{_LETTER}|\d)*[{_LOWERED}]*"  # a subscript ends a name: x₁x₂ is a product
_TOKENS = re.compile(
    rf"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+−]?\d+)?|[{_FRACTIONS}])"
    rf"|(?:(?:math|np|numpy|torch)\.)?(?P<name>{_NAME}|√)"
    rf"|(?P<raised>[{_RAISED}]+)"  # one exponent, however long: xⁿ⁻¹
    r"|(?P<sign>\*\*|[^\s\u200b\ufeff])"
)
_HEADING = re.compile(rf"\s*{_NAME}\s*(\([\w\s,]*\))?\s*=(?!=)")  # "f(x, y) =" or "L ="


class Token(NamedTuple):
    """A number, a name or a sign, and where it starts."""

    kind: str
    text: str
    column: int


def evaluate(formula: str, variables: Mapping[str, Value]) -> Any:
    """The formula's Value, or a float if it uses no variable."""
    if len(formula) > MAX_LENGTH:
        raise ValueError(
            f"the formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}"
        )
    heading = _HEADING.match(formula)
    return _Parser(_tokens(formula, heading.end() if heading else 0), variables).whole()


def read_variables(text: str) -> dict[str, Value]:
    """The Values in a text such as "x=2 y=-1/3"."""
    starts = list(re.finditer(rf"(?<![\w.])({_NAME})\s*=", text))
    if stray := text[: starts[0].start() if starts else None].strip():
        raise ValueError(
            f"expected a value such as x=2, not {stray!r:.60} (a formula with spaces needs quotes)"
        )
    variables = {}
    for start, following in pairwise([*starts, None]):
        assert start is not None
        name = unicodedata.normalize("NFKC", start[1])
        number = text[start.end() : following.start() if following else None].strip().rstrip(",;")
        if name in variables:
            raise ValueError(f"{name} is given two values")
        try:
            variables[name] = Value(evaluate(number, {}), start[1])
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"cannot read {start[1]}={number:.60}: {error}") from None
    return variables


def _tokens(formula: str, start: int) -> list[Token]:
    tokens = []
    for match in _TOKENS.finditer(formula, start):
        kind, column = str(match.lastgroup), match.start() + 1
        text = unicodedata.normalize("NFKC", match[kind])
        if kind == "raised":
            if re.search(rf"{_LETTER}\d", text):
                raise ValueError(
                    f"the exponent at column {column} is ambiguous: use ^ and brackets"
                )
            tokens += [t._replace(column=column) for t in _tokens(f"^({text})", 0)[:-1]]
        elif kind == "number":
            plain = match[kind] not in _FRACTIONS
            text = text.replace("−", "-") if plain else repr(unicodedata.numeric(match[kind]))
            if not plain and tokens and tokens[-1].kind == "number":
                raise ValueError(f"write the mixed number at column {column} as a decimal")
            tokens.append(Token(kind, text, column))
        else:
            tokens.append(Token(kind, _SIGNS.get(text, text), column))
    return [*tokens, Token("end", "", len(formula) + 1)]


class _Parser:
    """Recursive descent: a method per level of precedence, loosest first."""

    def __init__(self, tokens: list[Token], variables: Mapping[str, Value]) -> None:
        self.tokens, self.variables = tokens, variables
        self.place = self.depth = 0
        self.power_ended = -1  # the place just after the latest bare exponent, as in e^2

    @property
    def next(self) -> Token:
        return self.tokens[self.place]

    def take(self, *signs: str) -> str | None:
        if self.next.kind != "sign" or self.next.text not in signs:
            return None
        self.place += 1
        return self.tokens[self.place - 1].text

    def whole(self) -> Any:
        if self.next.kind == "end":
            raise ValueError("there is nothing to compute")
        result = self.sum()
        if self.next.kind != "end":
            raise self.unexpected()
        return result

    def sum(self) -> Any:
        result = self.product()
        while sign := self.take("+", "-"):
            result = (ops.add if sign == "+" else ops.subtract)(result, self.product())
        return result

    def product(self) -> Any:
        result, sign = self.signed(), None
        while True:
            if self.next.kind == "name" or self.next.text == "(":  # no sign, as in 2x
                if sign == "/" or self.power_ended == self.place:
                    raise ValueError(
                        f"the product without a sign at column {self.next.column} is ambiguous "
                        "after / or ^: add * or brackets"
                    )
            elif not (sign := self.take("*", "/")):
                return result
            result = (ops.divide if sign == "/" else ops.multiply)(result, self.signed())

    def signed(self) -> Any:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ValueError(f"the formula is nested more than {MAX_NESTING} deep, the limit")
        if sign := self.take("+", "-"):
            result = self.signed() if sign == "+" else ops.negate(self.signed())
        else:
            result = self.atom()
            if self.take("^"):
                bracketed = self.next.text == "("
                result = ops.power(result, self.signed())
                if not bracketed and self.tokens[self.place - 1].text != ")":
                    self.power_ended = self.place
        self.depth -= 1
        return result

    def atom(self) -> Any:
        token = self.next
        if token.text == "(":
            return self.bracket(several=False)[0]
        if token.kind not in ("number", "name"):
            raise self.unexpected()
        self.place += 1
        if token.kind == "number":
            if math.isinf(float(token.text)):
                raise ValueError(f"{token.text:.60} is too large for a float64")
            return float(token.text)
        function = FUNCTIONS.get(token.text.lower() if token.text.isascii() else token.text)
        if function and (self.next.text == "(" or token.text not in self.variables):
            return self.call(token.text, function)
        if token.text in self.variables:
            return self.variables[token.text]
        if token.text in CONSTANTS:
            return CONSTANTS[token.text]
        raise self.unknown(token.text)

    def call(self, name: str, function: Op) -> Any:
        if self.next.text == "(":
            arguments = self.bracket(several=True)
        else:  # "sin x" is clear only when the term ends there
            bare = self.next.kind in ("name", "number")
            if not bare or self.tokens[self.place + 1].text not in ("+", "-", ")", ",", ""):
                raise ValueError(f"put the argument of {name} in brackets: {name}(x), {name}(x)^2")
            arguments = [self.atom()]
        if len(arguments) != len(function.partials):
            raise ValueError(
                f"{name} takes {len(function.partials)} argument(s), not {len(arguments)} "
                "(a decimal is written with a point, not a comma)"
            )
        return function(*arguments)

    def bracket(self, several: bool) -> list[Any]:
        opening = self.next
        self.place += 1
        entries = [self.sum()]
        while several and self.take(","):
            entries.append(self.sum())
        if self.next.kind == "end":
            raise ValueError(f"the bracket at column {opening.column} is never closed")
        if not self.take(")"):
            raise self.unexpected()
        return entries

    def unknown(self, name: str) -> ValueError:
        if len(name) > 1 and all(letter in self.variables for letter in name):
            return ValueError(f"{name:.60} has no value; for a product, write {'*'.join(name):.60}")
        if self.next.text == "(" and len(name) > 1:
            return ValueError(f"unknown function {name:.60}; there are {', '.join(FUNCTIONS)}")
        return ValueError(f"{name:.60} has no value; give it one, such as {name:.60}=2")

    def unexpected(self) -> ValueError:
        token = self.next
        if token.kind == "end":
            return ValueError("the formula ends where a number or a name should follow")
        hints = {
            ",": "a decimal is written with a point, not a comma, and thousands with nothing",
            "|": "write abs(x)",
            "\\": "write plain text, not LaTeX",
            ".": "write a function as tanh(x)",
        }
        hint = "an operator is missing" if token.kind == "number" else hints.get(token.text)
        where = f"unexpected {token.text!r:.60} at column {token.column}"
        return ValueError(f"{where}: {hint}" if hint else where)
