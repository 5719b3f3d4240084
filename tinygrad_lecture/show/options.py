"""The options of `draw`, which steppers and players take too."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

from ..engine import Value
from .text.notation import Notation, notation_named
from .text.numbers import checked_digits


@dataclass(frozen=True)
class Options:
    """See `draw` for what each one means."""

    notation: Any = "lecture"
    edges: str | None = None
    highlight: Any = None
    digits: int | None = None
    around: Any = None
    depth: int | None = None
    layers: Any = None
    use: int | None = None
    x: Any = None

    def __post_init__(self) -> None:
        notation_named(self.notation)
        if self.edges not in (None, "weights", "gradients"):
            raise ValueError(f'edges is "weights" or "gradients", not {self.edges!r}')
        checked_digits(self.digits)
        if self.depth is not None and not (isinstance(self.depth, Integral) and self.depth >= 0):
            raise ValueError(f"depth is a whole number, 0 or more, not {self.depth!r}")

    @classmethod
    def of(cls, given: dict[str, Any]) -> Options:
        """The options in `given`, or an error that lists the right names."""
        names = [field.name for field in fields(cls)]
        for name in given:
            if name not in names:
                raise TypeError(f"there is no option {name}=; there are {', '.join(names)}")
        return cls(**given)

    @property
    def symbols(self) -> Notation:
        """The chosen notation."""
        return notation_named(self.notation)

    def refuse(self, subject: str, *names: str) -> None:
        """Raise if one of these options, which mean nothing for `subject`, was given."""
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"{name}= does not apply to {subject}")

    def among(self, nodes: Sequence[Value], option: str) -> list[Value]:
        """The nodes that an option names: Values or labels, one or several."""
        if (chosen := getattr(self, option)) is None:
            return []
        present, found = set(nodes), []
        several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
        for item in chosen if several else [chosen]:
            if not isinstance(item, (Value, str)):
                raise TypeError(f"{option}= takes Values or labels, not {type(item).__name__}")
            matches = [v for v in nodes if v.label == item] if isinstance(item, str) else [item]
            if not matches or matches[0] not in present:
                raise ValueError(f"{option}= names {item!r}, which is not in this graph")
            found += matches
        return found
