"""What every text about a run writes with: its symbols, its numbers, and its names for things."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...engine import Value
from ...record import Part, Run, Use
from ...record.blocks import operation
from ...record.terms import Term
from .notation import Index, Notation, Symbol, Where, notation_named
from .numbers import checked_digits, difference, factor, tidy


def objective(run: Run, notation: Notation) -> Symbol:
    """What a weight's gradient is of: ℓ for one example's own loss, else L."""
    return notation.example_loss if run.per_example and run.examples == 1 else notation.objective


def signal_loss(run: Run, notation: Notation, n: Index = "n") -> Symbol:
    """What δ is the derivative of: example n's own loss, or the whole loss given to `signals`."""
    if not run.per_example:
        return notation.objective
    return notation.example_loss.at(n if run.examples > 1 else None)


def share_note(run: Run) -> list[str]:
    """The warning, if any, that a record holds only a part of each gradient."""
    note = (
        f"Each gradient here is only {run.row} {run.share_of}'s share of the whole loss's gradient."
    )
    return [note] if run.share_of else []


class Pen:
    """Writes about `run` in one notation, to so many significant figures."""

    def __init__(self, run: Run, notation: Any = "lecture", digits: int | None = None) -> None:
        self.run, self.n, self.digits = run, notation_named(notation), checked_digits(digits)

    def number(self, x: float) -> str:
        """A number on its own."""
        return tidy(x, self.digits)

    def factor(self, x: float) -> str:
        """A number in a product or a sum."""
        return factor(x, self.digits)

    def difference(self, x: float, y: float) -> str:
        """x − y."""
        return difference(x, y, self.digits)

    def products(self, left: Iterable[float], right: Iterable[float]) -> list[str]:
        """Each product written out."""
        return [f"{self.factor(x)} × {self.factor(y)}" for x, y in zip(left, right, strict=True)]

    def loss(self, use: Any) -> Symbol:
        """What the δ of a use or a stretch is the derivative of."""
        return signal_loss(self.run, self.n, use.example)

    def where(self, use: Use) -> Where:
        """What marks the symbols of a use other than the one in hand."""
        return self.run.parts[use.name].number or use.title

    def name(self, part: Part) -> str:
        """A part in words."""
        return f"layer {self.n.layer_number(part.number)}" if part.number else part.title

    def which(self, use: Use) -> str:
        """Which of a part's rows this is."""
        if self.run.is_chain:
            return f"{self.run.row} n = {use.example}"
        words = [f"use {use.number}"] * (not use.alone)
        return " of ".join(words + [f"example {use.example}"] * (self.run.examples > 1))

    def source(self, term: Term) -> str:
        """Where a term came from."""
        block = term.block
        if term.kind == "time":
            return "the next time step" if term.steps == 1 else f"{term.steps} time steps later"
        if isinstance(block, Use):
            ends = not set(block.z).isdisjoint(self.run.wiring.outputs)
            title = self.name(block.part) if self.run.is_chain else block.title
            return f"the output layer ({title})" if ends else title
        if term.kind == "skip":
            adder, position = term.readers[0]
            is_fx = bool(adder.inputs[position].serial > adder.inputs[1 - position].serial)
            return "the + of " * is_fx + "the skip" + f" in {block.name}" * bool(block.name)
        if term.kind == "loss":
            return "the loss"
        readers = dict.fromkeys(operation(v) for v, _ in term.readers if isinstance(v, Value))
        return f"the {' and '.join(readers)}" + f" in {block.name}" * bool(block.name)
