"""What a student's class calls its parts, and an expression written out in those words."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..expressions import METHODS, OPERATORS, Expression, Statement, template

BACKWARD = "backward"
# Tested like the rest, but not missed. Not gelu or leaky_relu: each has several right versions.
RARE = ("tan", "atan", "sinh", "cosh", "erf", "log1p", "log2", "log10", "silu")
OPERATION_NAMES = (*OPERATORS, *METHODS, *RARE)
PARTS = ("data", "grad", BACKWARD)
# The stem of each operator's special methods: __sub__, __rsub__ and __isub__.
STEMS = {name: function.__name__ for name, (_, function) in OPERATORS.items()}
SIGNS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "**": "power"}
WHOLE_PASS = re.compile("back|propag|reverse", re.IGNORECASE)  # in the name of a backward pass

_SYNONYMS = (
    {name: name for name in OPERATION_NAMES}
    | {word: name for name, s in STEMS.items() for word in (s, f"__{s}__", f"__r{s}__")}
    | {"div": "divide", "ln": "log", "arctan": "atan"}
)


def operation_called(word: str) -> str:
    """The operation that a method or function of this name stands for, or ""."""
    return _SYNONYMS.get(word.lower(), "")


def operations_listed(words: str | Iterable[str]) -> list[str]:
    """The operations in a list or a text such as "multiply, tanh", by their proper names."""
    text = words if isinstance(words, str) else " ".join(map(str, words))
    names = []
    for word in text.replace(",", " ").split():
        name = SIGNS.get(word) or operation_called(word)
        if name:
            names.append(name)
        elif word != BACKWARD:  # which is always required
            raise ValueError(f"cannot require {word!r}: choose from {', '.join(OPERATION_NAMES)}")
    return names


def parts_named(names: Mapping[str, Any]) -> dict[str, Any]:
    """A user's `names`, with each operation under its proper name."""
    for part in names:
        if part not in PARTS and not operation_called(part):
            raise ValueError(f"cannot name {part!r}: choose {', '.join(PARTS)} or an operation")
    return {operation_called(part) or part: name for part, name in names.items()}


class Spelling(NamedTuple):
    """One way to call something: as text with {} for each operand, and as a function."""

    text: str
    call: Callable[..., Any]
    name: str  # of the method or function


def usual_spelling(operation: str) -> Spelling:
    """An operator, or else a method with the operation's own name."""
    if operation in OPERATORS:
        return Spelling(*OPERATORS[operation], f"__{STEMS[operation]}__")
    return method_spelling(operation)


def method_spelling(name: str, arguments: int = 0) -> Spelling:
    """A method of the first operand."""
    text = f"{{}}.{name}({'{}' * arguments})"
    return Spelling(text, lambda node, *others: getattr(node, name)(*others), name)


@dataclass(frozen=True)
class Dialect:
    """How to make a leaf of `cls`, read its number and gradient, and call what it offers."""

    cls: type
    options: Mapping[str, Any]  # for the constructor
    data: str
    grad: str
    backward: Spelling
    operations: Mapping[str, Spelling]  # those that are written
    grad_is_node: bool = False  # so that it can differentiate twice

    def leaf(self, number: float) -> Any:
        """A variable."""
        return self.cls(number, **self.options)

    def spelling(self, operation: str) -> Spelling:
        """The class's own, or the usual one for an operation that it lacks."""
        return self.operations.get(operation) or usual_spelling(operation)

    def written(self, line: Statement, names: Iterable[str] = "ab") -> str:
        """One operation as this student would write it."""
        return line.written(list(names), self.spelling(line.operation).text)

    def code(self, case: Expression, in_place: bool = False) -> list[str]:
        """The statements that compute `case`. With `in_place`, the last is like `y += b`."""
        options = "".join(f", {key}={entry!r}" for key, entry in self.options.items())
        sides = [f"{self.cls.__name__}({x!r}{options})" for x in case.point]
        sides += [self.written(line, case.names) for line in case.lines]
        lines = [f"{name} = {side}" for name, side in zip(case.names, sides, strict=True)]
        if in_place:
            left, sign, right = sides[-1].split()
            lines[-1:] = [f"y = {left}", f"y {sign}= {right}"]
        return lines

    def unusual(self) -> list[str]:
        """What was found under another name than micrograd's, such as "a.value for a.data"."""
        pairs = [(f"a.{self.data}", "a.data"), (f"a.{self.grad}", "a.grad")]
        pairs.append((self.backward.text.format("y"), "y.backward()"))
        for name, spelling in self.operations.items():
            pairs.append((spelling.text.format(*"ab"), template(name).format(*"ab")))
        return [f"{theirs} for {usual}" for theirs, usual in pairs if theirs != usual]
