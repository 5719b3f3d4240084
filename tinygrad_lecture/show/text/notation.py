"""The symbols for a network's numbers: the lecture's, the primer's, Nielsen's, Ng's or one's own.

Methods always take the lecture's indices. Only what is shown changes.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

_RAISED = str.maketrans("0123456789()-L", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾⁻ᴸ")
_LOWERED = str.maketrans("0123456789nijk", "₀₁₂₃₄₅₆₇₈₉ₙᵢⱼₖ")

Index = int | str | None
Where = int | str  # a layer's number l; or, outside a chain, its name


def raised(digits: str) -> str:
    """`digits` as Unicode superscripts."""
    return digits.translate(_RAISED)


@dataclass(frozen=True)
class Symbol:
    """A letter with a raised and a lowered index, or `of` a named layer: w⁽²⁾₁,₃ or w₁,₃[cell]."""

    letter: str
    raised: str = ""
    lowered: str = ""
    of: str = ""

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        scripts = raised(self.raised) + self.lowered.translate(_LOWERED)
        return f"{self.letter}{scripts}[{self.of}]" if self.of else self.letter + scripts

    def at(self, *indices: Index) -> Symbol:
        """The entry with these lowered indices. None is skipped."""
        lowered = ",".join([str(k) for k in indices if k is not None])
        return _reused(self.letter, self.raised, lowered, self.of)


_reused = lru_cache(maxsize=4096)(Symbol)  # a working writes the same few symbols again and again


@dataclass(frozen=True)
class Notation:
    """One set of symbols. Leave out the unit's index for the whole vector or matrix."""

    pre_activation: str = "a"
    unit_output: str = "z"
    error_signal: str = "δ"
    weight: str = "w"
    matrix: str = "W"
    bias: str = "b"
    prediction: Symbol = Symbol("y")
    target: Symbol = Symbol("t")
    example_loss: Symbol = Symbol("ℓ")
    objective: Symbol = Symbol("L")
    step_size: Symbol = Symbol("η")
    activation: Symbol = Symbol("σ")
    input_layer: int = 1  # its number
    first_weights: int = 1  # the number of the weights that leave it
    brackets: bool = True  # around a layer's number

    def layer_number(self, l: int) -> int:
        """The number shown for the lecture's layer l."""
        return l - 1 + self.input_layer

    def a(self, l: Where, j: Index = None) -> Symbol:
        """The pre-activation of unit j in layer l."""
        return self._symbol(self.pre_activation, l, self.input_layer).at(j)

    def z(self, l: Where, j: Index = None) -> Symbol:
        """The output of unit j in layer l."""
        return self._symbol(self.unit_output, l, self.input_layer).at(j)

    def delta(self, l: Where, j: Index = None) -> Symbol:
        """The error signal of unit j in layer l."""
        return self._symbol(self.error_signal, l, self.input_layer).at(j)

    def b(self, l: Where, j: Index = None) -> Symbol:
        """The bias of unit j in layer l."""
        return self._symbol(self.bias, l, self.input_layer).at(j)

    def w(self, l: Where, j: Index = None, i: Index = None) -> Symbol:
        """The weight from unit i of layer l to unit j of layer l + 1; or one of the layer named."""
        letter = self.matrix if j is None else self.weight
        return self._symbol(letter, l, self.first_weights).at(j, i)

    def w_into(self, l: Where, j: Index = None, i: Index = None) -> Symbol:
        """The weight from input i to unit j of layer l."""
        return self.w(l if isinstance(l, str) else l - 1, j, i)

    def z_into(self, l: Where, i: Index = None) -> Symbol:
        """Input i of layer l."""
        return self.z((f"into {l}" if l else "in") if isinstance(l, str) else l - 1, i)

    def _symbol(self, letter: str, l: Where, first: int) -> Symbol:
        if isinstance(l, str):
            return _reused(letter, of=l)
        return _reused(letter, f"({l - 1 + first})" if self.brackets else str(l - 1 + first))


GivenNotation = str | Mapping[str, object] | Notation  # what `notation=` takes

# What a user calls each field: by the lecture's symbol, where a keyboard has it.
_FIELDS = {
    "a": "pre_activation", "z": "unit_output", "delta": "error_signal", "w": "weight",
    "W": "matrix", "b": "bias", "y": "prediction", "t": "target", "loss": "example_loss",
    "L": "objective", "lr": "step_size", "activation": "activation", "input_layer": "input_layer",
    "first_weights": "first_weights", "brackets": "brackets",
}  # fmt: skip


def _changed(notation: Notation, **changes: Any) -> Notation:
    for key, given in changes.items():
        if key not in _FIELDS:
            raise ValueError(f"a notation has no {key!r}; it has 'like', {str([*_FIELDS])[1:-1]}")
        kind = type(getattr(notation, _FIELDS[key]))
        if type(given) is not (str if kind is Symbol else kind) or given == "":
            wanted = {int: "a whole number", bool: "True or False"}.get(kind, "text, such as 'h'")
            raise TypeError(f"a notation's {key!r} is {wanted}, not {given!r}")
        notation = replace(notation, **{_FIELDS[key]: kind(given)})
    if notation.pre_activation == notation.unit_output:
        raise ValueError(
            f"this notation writes both 'a' and 'z' as {notation.unit_output!r}: give them both"
        )
    return notation


NOTATIONS = {
    "lecture": Notation(),
    "primer": _changed(
        Notation(input_layer=0, brackets=False),
        a="h", z="x", y="ŷ", t="y", loss="L", lr="μ", activation="φ",
    ),
    # Michael Nielsen, Neural Networks and Deep Learning: weights go by the layer they lead into.
    "nielsen": _changed(
        Notation(prediction=Symbol("a", "L"), first_weights=2, brackets=False),
        a="z", z="a", W="w", t="y", loss="C", L="C",
    ),
    # Andrew Ng's Deep Learning Specialization, which puts a layer's number in square brackets.
    "ng": _changed(
        Notation(input_layer=0),
        a="z", z="a", delta="dz", y="ŷ", t="y", loss="L", L="J", lr="α", activation="g",
    ),
}  # fmt: skip


def notation_named(name: GivenNotation) -> Notation:
    """A notation by its name; or from a dict of changes to the one that it is "like"."""
    if isinstance(name, Notation):
        return name
    if isinstance(name, Mapping):
        changes: dict[str, Any] = {str(key): given for key, given in name.items()}
        if "w" in changes and isinstance(changes["w"], str):
            changes.setdefault("W", changes["w"].upper())
        return _changed(notation_named(changes.pop("like", "lecture")), **changes)
    if not isinstance(name, str) or name.strip().lower() not in NOTATIONS:
        raise ValueError(
            'notation is "lecture", "primer", "nielsen", "ng" or a dict of your own symbols, '
            f'such as {{"a": "net", "z": "o"}}, not {name!r}'
        )
    return NOTATIONS[name.strip().lower()]
