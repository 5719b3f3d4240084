"""What every explanation, step, sheet and solution is made of. The `as_` files set it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from ...files import write_unless_edited

Matrix = list[list[str]]  # with its numbers as they are to be shown
Side = str | tuple[str | Matrix, ...]  # text, or text and matrices side by side


class Equation(NamedTuple):
    """`left` = `formula` = each of `numbers` = `answer`. Any but `left` may be missing.

    >>> Equation("a", "w × z", ["2 × 3"], "6").line()
    'a = w × z = 2 × 3 = 6'
    """

    left: str
    formula: str = ""
    numbers: Sequence[Side] = ()  # the formula with its numbers put in, and then simplified
    answer: Side = ""
    remark: str = ""
    follows: bool = False  # whether `numbers` holds an answer that the same step works out

    @property
    def sides(self) -> list[Side]:
        """All that follows an equals sign. Nothing is said twice running."""
        sides: list[Side] = []
        for side in (self.formula, *self.numbers, self.answer):
            if side and side not in sides[-1:]:
                sides.append(side)
        return sides

    @property
    def lead(self) -> str:
        """On one line, what comes before the answer, with the last equals sign."""
        shown = [self.left, *map(str, self.sides)]
        return " = ".join(shown[:-1]) + " =" if self.answer else " = ".join(shown)

    def line(self) -> str:
        """The whole of it on one line, without the remark."""
        return f"{self.lead} {self.answer}" if self.answer else self.lead

    def question(self) -> Equation:
        """As a quiz asks it: without the answer, or anything else that would give one away."""
        if not self.answer:
            return self
        numbers = [] if self.follows else [side for side in self.numbers if side != self.answer]
        return Equation(self.left, self.formula, numbers, "?")


class Row(list[Equation]):
    """Equations that each take one line, and stand side by side if there is room."""


class Heading(str):
    """The title of a section."""


class Sentence(str):
    """Text whose `symbols` are set as mathematics. Each takes the place of a {}."""

    words: list[str]
    symbols: list[str]

    def __new__(cls, template: str, *symbols: object) -> Self:
        self = super().__new__(cls, template.format(*symbols) if symbols else template)
        self.words, self.symbols = template.split("{}"), list(map(str, symbols))
        return self


class Illustration(Protocol):
    """A picture, such as `draw` gives. It sets itself."""

    def image(self) -> str:
        """An <img> that holds it."""

    def _repr_latex_(self) -> str: ...


Block = str | Equation | Row | Illustration  # a plain string is a sentence


@dataclass(frozen=True, repr=False)
class Document:
    """A title and blocks. It is typeset in a notebook, and plain under `print`."""

    title: str
    blocks: Sequence[Block]

    def equations(self) -> Iterator[Equation]:
        """Every equation, in order."""
        for block in self.blocks:
            if isinstance(block, Equation):
                yield block
            elif isinstance(block, Row):
                yield from block

    def question(self) -> Document:
        """The same, with a question mark for each answer."""

        def asked(block: Block) -> Block:
            if isinstance(block, Row):
                return Row(equation.question() for equation in block)
            return block.question() if isinstance(block, Equation) else block

        return Document(self.title, list(map(asked, self.blocks)))

    def markdown(self) -> str:
        """Markdown, with the mathematics between dollar signs."""
        from . import as_latex

        return as_latex.markdown(self)

    def latex(self, standalone: bool = True) -> str:
        """A LaTeX file or, with `standalone=False`, a part that needs amsmath and graphicx."""
        from . import as_latex

        return as_latex.document(self, standalone)

    def html(self, standalone: bool = True) -> str:
        """A page that needs no network or, with `standalone=False`, a part of one."""
        from . import as_html

        return as_html.document(self, standalone, self._end(standalone))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .tex, .md, .html or .txt file. A file that was edited is never replaced."""
        path = Path(path)
        write_unless_edited(path.parent, {path.name: self.file_text(path.suffix.lower())})

    def file_text(self, suffix: str) -> str:
        """What `save` writes into a file whose name ends in `suffix`."""
        formats: dict[str, Callable[[], str]] = {
            ".tex": self.latex,
            ".md": self.markdown,
            ".html": self.html,
            ".txt": lambda: f"{self}\n",
        }
        if suffix not in formats:
            raise ValueError(f"the name must end in {', '.join(formats)}, not {suffix!r}")
        return formats[suffix]()

    def __repr__(self) -> str:
        from . import as_text

        return as_text.document(self)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _end(self, standalone: bool) -> str:
        """HTML that a subclass puts after the blocks."""
        return ""
