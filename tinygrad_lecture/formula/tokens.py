"""Cutting a formula into numbers, names and signs, however each is spelt."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container
from typing import NamedTuple

from ..engine import OPERATIONS, Op, VectorOp
from ..superscripts import scripts

_OTHER_NAMES = {
    "abs": "absolute fabs", "atan": "arctan arctg", "log": "ln loge", "maximum": "max fmax",
    "minimum": "min fmin", "normal_cdf": "Φ", "power": "pow",
    "sigmoid": "σ sigma logistic expit", "silu": "swish", "sqrt": "√", "tan": "tg",
}  # fmt: skip
SCALAR_OPERATIONS = {name: op for name, op in OPERATIONS.items() if not isinstance(op, VectorOp)}
# Names are matched without case or underscores, so that LeakyReLU and log_2 are found.
FUNCTIONS = {
    spelling.replace("_", ""): op
    for name, op in SCALAR_OPERATIONS.items()
    for spelling in [name, *_OTHER_NAMES.get(name, "").split()]
}
_LIBRARIES = "F|Math|functional|jax|jnp|math|nn|np|numpy|scipy|sp|special|sympy|tf|torch"

_SIGNS = {"−": "-", "–": "-", "‐": "-", "‑": "-", "×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/"}
_SIGNS |= {"∕": "/", "⁄": "/", "—": "-", "**": "^", "[": "(", "]": ")", "{": "(", "}": ")"}
_LOWERED, _FRACTIONS = "₀₁₂₃₄₅₆₇₈₉", "½⅓⅔¼¾"
# Every superscript but the brackets, since w⁽²⁾ is an index and not a power.
_RAISED = "".join(c for c in scripts("super") if c not in "⁽⁾")
_LETTER = rf"[^\W\d{_RAISED}{_LOWERED}{_FRACTIONS}]"
# A subscript ends a name, so x₁x₂ is a product. w_{12} is a name too.
NAME = rf"{_LETTER}(?:{_LETTER}|\d)*(?:(?<=_)\{{\w+\}}|[{_LOWERED}]*)"
INDEX = r"(?:\[\s*-?\w+(?:\s*,\s*-?\w+)*\s*\])*"  # as in w[0], w[i][j] and w[1, 2]
_TOKENS = re.compile(
    rf"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+−]?\d+)?|[{_FRACTIONS}])"
    rf"|(?:(?:{_LIBRARIES})\.)+(?!\w+\(\))(?P<name_in_library>{NAME})"
    rf"|(?P<name>{NAME}|√)"
    rf"|(?P<raised>[{_RAISED}]+)"  # one exponent, however long: xⁿ⁻¹
    r"|(?P<sign>\*\*|[^\s\u200b\ufeff])"
)
_AN_INDEX = re.compile(INDEX)
_ON_AN_EXPONENT = re.compile(rf"\s*(?:\^|\*\*|\.|[{_RAISED}])")  # x²^3 could be x⁶ or x⁸


class Token(NamedTuple):
    """A number, a name or a sign, and where it starts."""

    kind: str
    text: str
    column: int
    typed: str = ""


def one_spelling(name: str) -> str:
    """One spelling for a name: x₁ is x1, x_{1} is x_1, and w[1][2] is w[1, 2]."""
    return re.sub(r"[\s{}]", "", unicodedata.normalize("NFKC", name)).replace("][", ",")


def function_called(name: str) -> Op | None:
    """The operation that goes by this name, if any does."""
    return FUNCTIONS.get(name.replace("_", "").lower() if name.isascii() else name)


def tokens_in(formula: str, place: int, indexed: Container[str] = ()) -> list[Token]:
    """The tokens from `place` on. exp[x] is a call, unless exp is among the `indexed` names."""
    tokens: list[Token] = []
    while match := _TOKENS.search(formula, place):
        kind, column, place = str(match.lastgroup), match.start() + 1, match.end()
        text = unicodedata.normalize("NFKC", match[kind])
        if kind == "raised":
            if re.search(rf"{_LETTER}\d", text) or _ON_AN_EXPONENT.match(formula, place):
                raise ValueError(
                    f"the exponent at column {column} is ambiguous: use ^ and brackets"
                )
            tokens += [t._replace(column=column) for t in tokens_in(f"^({text})", 0)[:-1]]
            continue
        if kind == "number":
            plain = match[kind] not in _FRACTIONS
            text = text.replace("−", "-") if plain else repr(unicodedata.numeric(match[kind]))
            if not plain and tokens and tokens[-1].kind == "number":
                raise ValueError(f"write the mixed number at column {column} as a decimal")
        elif kind == "sign":
            text = _SIGNS.get(text, text)
        else:
            if (text in indexed or not function_called(one_spelling(text))) and (
                index := _AN_INDEX.match(formula, place)
            ):
                text, place = text + index[0], index.end()
            kind, text = "name", one_spelling(text)
        tokens.append(Token(kind, text, column, formula[column - 1 : place]))
    return [*tokens, Token("end", "", len(formula) + 1)]
