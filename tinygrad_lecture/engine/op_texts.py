"""How an operation is written down: for students, in errors, and in a pickle."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Self, SupportsIndex

OPERATIONS: dict[str, Any] = {}  # the package's own, by name


class OpTexts:
    """The texts of an `Op`."""

    name: str
    symbol: str
    formula: str | None
    rules: tuple[str, ...]
    builtin: bool

    def written(self, names: Sequence[str]) -> str:
        """The operation applied to `names`, as a student would write it."""
        if self.formula is None:
            return f"{self.name}({', '.join(names)})"
        return _fill(self.formula, names)

    def rule(self, index: int, names: Sequence[str]) -> str:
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


def _named(name: str) -> Any:
    return OPERATIONS[name]


def _fill(template: str, names: Sequence[str]) -> str:
    # Not str.format: a user's template may hold other braces.
    slots = {f"{{{index}}}": name for index, name in enumerate(names)}
    return re.sub(r"\{\d+\}", lambda slot: slots.get(slot[0], slot[0]), template)
