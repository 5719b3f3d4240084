"""Working out a formula from its tokens, and saying why one cannot be read."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from ..engine import Op, Value
from ..engine import operations as ops
from ..engine.vectors import OF_MANY
from .tokens import SCALAR_OPERATIONS, Token, function_called

MAX_NESTING = 100
CONSTANTS = {"pi": math.pi, "Pi": math.pi, "PI": math.pi, "π": math.pi, "e": math.e}
RECIPROCALS = {"sec": "cos", "csc": "sin", "cot": "tan", "sech": "cosh"}


class Parser:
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
                if self.may_be_an_index():
                    raise ValueError(
                        f"the bracket at column {self.next.column} could be an index or a product: "
                        "write a name such as w[0] or w_0, or add *"
                    )
            elif not (sign := self.take("*", "/")):
                return result
            result = (ops.divide if sign == "/" else ops.multiply)(result, self.signed())

    def may_be_an_index(self) -> bool:
        """Whether the next bracket is like those in w[i + 1], w(1) and (w*x)[0]."""
        before, bracket, *inside = self.tokens[self.place - 1 : self.place + 3]
        if bracket.text != "(" or before.kind == "number":
            return False
        lone = inside[-1].text == ")"
        if before.kind == "name":
            return bracket.typed == "[" or (lone and inside[0].text.isdigit())
        return bracket.typed == "[" and lone

    def signed(self) -> Any:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ValueError(f"the formula is nested more than {MAX_NESTING} deep, the limit")
        if sign := self.take("+", "-"):
            result = self.signed() if sign == "+" else ops.negate(self.signed())
        else:
            result = self.atom()
            while self.take("."):
                result = self.method(result)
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
        return self.number(token.text) if token.kind == "number" else self.name(token)

    def number(self, text: str) -> float:
        if math.isinf(float(text)):
            raise ValueError(f"{text:.60} is too large for a float64")
        parts = re.fullmatch(r"(.*)([eE])([-+].*)", text)
        if parts and parts[2] in self.variables and float(parts[1]) != 1:
            raise ValueError(
                f"{text:.60} is ambiguous, since {parts[2]} has a value: add *, or write a decimal"
            )
        return float(text)

    def name(self, token: Token) -> Any:
        name, function = token.text, function_called(token.text)
        in_library, called = "." in token.typed, self.next.text == "("
        if name in self.variables and not in_library:
            if function and called:
                raise ValueError(
                    f"{name}(…) is ambiguous, since {name} is a function and has a value: write "
                    f"{name}*(…) for the product, or give the variable another name"
                )
            return self.variables[name]
        if function:
            return self.apply(name, function, self.arguments(name))
        if name in RECIPROCALS:
            function = SCALAR_OPERATIONS[RECIPROCALS[name]]
            return ops.divide(1.0, self.apply(name, function, self.arguments(name)))
        if name == "e" and called:
            raise ValueError("e(…) is ambiguous: write exp(…), or e*(…) for the product")
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name == "E" and (in_library or self.is_a_base()):
            return math.e
        raise self.unknown(token.typed if in_library else name)

    def is_a_base(self) -> bool:
        """Whether an exponent that is no plain number follows: E^x is eˣ, but E² needs a value."""
        if self.next.text != "^":
            return False
        depth = 0
        for token in self.tokens[self.place + 1 :]:
            depth += {"(": 1, ")": -1}.get(token.text, 0)
            if token.kind == "name" or (depth == 0 and token.text not in ("+", "-")):
                break
        return token.kind == "name"

    def method(self, subject: Any) -> Any:
        """What follows the dot in (x*y).tanh(), as micrograd and PyTorch write it."""
        name, function = self.next.text, function_called(self.next.text)
        if not function or self.tokens[self.place + 1].text != "(":
            self.place -= 1
            raise self.unexpected()
        self.place += 1
        if self.tokens[self.place + 1].text != ")":
            return self.apply(name, function, [subject, *self.bracket(several=True)])
        self.place += 2
        return self.apply(name, function, [subject])

    def arguments(self, name: str) -> list[Any]:
        if self.next.text == "(":
            return self.bracket(several=True)
        bare = self.next.kind in ("name", "number")  # "sin x" is clear only if the term ends there
        if not bare or self.tokens[self.place + 1].text not in ("+", "-", ")", ",", ""):
            hint = ", and tan⁻¹ is arctan" if name == "tan" and self.next.text == "^" else ""
            raise ValueError(
                f"put the argument of {name} in brackets: {name}(x), {name}(x)^2{hint}"
            )
        return [self.atom()]

    def apply(self, name: str, function: Op, arguments: list[Any]) -> Any:
        if function in OF_MANY and len(arguments) > 2:
            return OF_MANY[function](*arguments)
        if len(arguments) != len(function.partials):
            hints = {
                "log": "for another base, write log2(x), log10(x) or log(x)/log(b)",
                "leaky_relu": "for a slope of your own, write max(x, 0.2x)",
            }
            hint = f"{hints[function.name]}; " if function.name in hints else ""
            raise ValueError(
                f"{name} takes {len(function.partials)} argument(s), not {len(arguments)} "
                f"({hint}a decimal is written with a point, not a comma)"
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
        if "[" in name:
            return ValueError(
                f"{name:.60} has no value; an index is part of the name, so give it one, such as "
                f'"{name:.60}=2", or add * for a product'
            )
        if "." in name or (self.next.text == "(" and len(name) > 1):
            known = sorted(
                n for n, op in SCALAR_OPERATIONS.items() if op.written("xy").lower().startswith(n)
            )
            return ValueError(f"unknown function {name:.60}; there are {', '.join(known)}")
        if self.next.text == "." and self.tokens[self.place + 1].kind == "name":
            return ValueError(f"{name:.60} has no value; if it is a library, leave out {name:.60}.")
        return ValueError(f"{name:.60} has no value; give it one, such as {name:.60}=2")

    def unexpected(self) -> ValueError:
        token = self.next
        if token.kind == "end":
            return ValueError("the formula ends where a number or a name should follow")
        hints = {
            ",": "a decimal is written with a point, not a comma, and thousands with nothing",
            "|": "write abs(x)",
            "\\": "write plain text, not LaTeX",
            ".": "write a function as tanh(x) or x.tanh(), and a product with *",
            "@": "a formula has only scalars, so write a dot product as w1*x1 + w2*x2",
            "'": "write the function itself, and its derivative is worked out",
            "′": "write the function itself, and its derivative is worked out",
            "°": "angles are in radians",
        }
        hint = "an operator is missing" if token.kind == "number" else hints.get(token.text)
        if token.typed == "⁽":
            hint = "write a power as w^2 and an index as w[2]"
        where = f"unexpected {token.text!r:.60} at column {token.column}"
        return ValueError(f"{where}: {hint}" if hint else where)
