"""The marks that answers get, and how they show themselves."""

import html
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from ..display import Shown
from ..show.style import GREEN, GREY, ORANGE, PINK, RED
from ..show.text.tables import NO_MATHJAX, Table

# For each verdict: its sign, its words and its colour.
_LOOKS = {
    "right": ("✓", "right", GREEN),
    "carried": ("→", "carried forward", ORANGE),
    "wrong": ("✗", "wrong", RED),
    "rough": ("≈", "too rough to tell", ORANGE),
    "unreadable": ("?", "cannot be read", PINK),
    "blank": ("·", "to do", GREY),
}


@dataclass(frozen=True, repr=False)
class Mark(Shown):
    """The verdict on one answer: "right", "carried", "wrong", "rough", "unreadable" or "blank".

    Only "right" is truthy. "carried" is wrong only because an earlier answer was.
    """

    symbol: str
    verdict: str
    comment: str = ""
    slip: str = ""  # the known mistake that gives this answer, if there is one

    @property
    def score(self) -> int:
        """1 if it is right or carried forward, so that a mistake costs one point. Otherwise 0."""
        return int(self.verdict in ("right", "carried"))

    def __bool__(self) -> bool:
        return self.verdict == "right"

    def __repr__(self) -> str:
        sign, words, _ = _LOOKS[self.verdict]
        return " ".join(filter(None, [sign, self.symbol, words])) + self._remark()

    def _repr_html_(self) -> str:
        sign, words, colour = _LOOKS[self.verdict]
        return (
            f'<div class="{NO_MATHJAX}" style="border-left:6px solid {colour};'
            f'padding:2px 10px;margin:2px 0;font-size:15px"><b>{sign} {html.escape(self.symbol)} '
            f"{words}</b>{html.escape(self._remark())}</div>"
        )

    def _remark(self) -> str:
        return f": {self.comment}" if self.comment else ""


class Marks(dict[str, Mark], Shown):
    """A Mark for each answer handed in, by name. It is truthy when all of them are right.

    `out_of` is the number of questions set, whether or not they were answered.
    """

    out_of = 0
    fits_sheet = True  # false if the answers are consistent, but not with this sheet's weights

    @property
    def score(self) -> int:
        """A point for each answer that is right or carried forward."""
        return sum(mark.score for mark in self.values())

    def table(self) -> Table:
        """A row per answer, as dicts that `pandas.DataFrame` accepts."""
        return Table(
            {
                "question": name,
                "verdict": mark.verdict,
                "score": mark.score,
                "comment": mark.comment,
            }
            for name, mark in self.items()
        )

    def as_dict(self) -> dict[str, Any]:
        """The score and every mark, in types that JSON has."""
        marks = {name: asdict(mark) | {"score": mark.score} for name, mark in self.items()}
        return {"score": self.score, "out_of": self.out_of, "marks": marks}

    def __bool__(self) -> bool:
        return len(self) > 0 and all(self.values())

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.values()), self._summary()])

    def _repr_html_(self) -> str:
        marks = "".join(mark._repr_html_() for mark in self.values())
        return f"{marks}<p>{self._summary()}</p>"

    def _summary(self) -> str:
        counts = Counter(mark.verdict for mark in self.values())
        parts = [f"{counts[name]} {look[1]}" for name, look in _LOOKS.items() if counts[name]]
        return ", ".join(parts) + "." if parts else "Nothing to mark yet."
