"""Lines of text in pictures: their pieces, and how much room they take."""

import unicodedata
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ..style import INK
from ..text.notation import Symbol
from ..text.numbers import number, to_figures
from ..text.tables import visible

FONTS = ("Arial", "Liberation Sans", "Helvetica")  # these three share their letters' widths
SIZE = 16  # no text is smaller, indices apart
INDEX_SCALE = 0.78
RISE = {"": 0.0, "raised": 0.36, "lowered": -0.2}  # of the line's size

_WIDTHS = {
    letter: width
    for letters, width in [
        ("ijl'|′", 0.24), (" .,:;!/\\[]Ift·", 0.28), ("()-r{}\"`*", 0.36), ("ckszvxyJℓ", 0.5),
        ("0123456789abdeghnopqu_?$#Lδ∂", 0.56), ("−=×+<>~^÷±ημ", 0.59), ("mM½%", 0.89),
        ("W@…→←—⊙", 1.02), ("GOQ", 0.78), ("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉ₙ", 0.41), ("⁽⁾ᵢⱼ", 0.28),
    ]
    for letter in letters
}  # fmt: skip


class Span(NamedTuple):
    """A piece of a line. `level` is "", "raised" or "lowered"."""

    text: str
    colour: str = INK
    bold: bool = False
    level: str = ""


Line = tuple[Span, ...]


@lru_cache(maxsize=4096)  # a picture says the same few things many times
def line(*parts: str | Symbol | Line, colour: str = INK, bold: bool = False) -> Line:
    """Text and symbols in one colour, joined with any lines, which keep their own."""
    spans: list[Span] = []
    for part in parts:
        if isinstance(part, Symbol):
            pieces = [(part.letter, ""), (part.raised, "raised"), (part.lowered, "lowered")]
            pieces += [(f"[{part.of}]", "")] if part.of else []
            spans += [Span(visible(text), colour, bold, index) for text, index in pieces if text]
        elif not isinstance(part, str):
            spans += part
        elif spans and spans[-1][1:] == (colour, bold, ""):
            spans[-1] = Span(spans[-1].text + visible(part), colour, bold)
        elif part:
            spans.append(Span(visible(part), colour, bold))
    return tuple(spans)


def roughly(x: float) -> str:
    """Two significant figures, but 490 rather than 4.9e2."""
    return number(to_figures(x, 2), 4)


def shortened(text: str, most: int) -> str:
    """A user's name for something, with its middle left out if it is too long."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def transposed(symbol: Symbol) -> Symbol:
    """`symbol` with a raised T."""
    return replace(symbol, raised=f"{symbol.raised}T")


def plain(spans: Line) -> str:
    """The line as Unicode text."""
    return "".join(str(Symbol("", **{s.level: s.text})) if s.level else s.text for s in spans)


def width(spans: Line, size: float = SIZE) -> float:
    """How wide the line is, to within a few per cent and seldom less."""
    return size * sum(map(_ems, spans))


@lru_cache(maxsize=4096)
def _ems(span: Span) -> float:
    def em(letter: str) -> float:
        if letter in _WIDTHS:
            return _WIDTHS[letter] + 0.05 * (span.bold and letter.isalpha())
        return 1.25 if unicodedata.east_asian_width(letter) in "WF" else 0.76

    return sum(map(em, span.text)) * (INDEX_SCALE if span.level else 1)
