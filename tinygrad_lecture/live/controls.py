"""Controls. Each reads its value from text, writes it as text, and draws itself.

Text is all that ever comes in, whether it was typed or was part of an address.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ..show.text.markup import Html, tag
from ..show.text.numbers import tidy
from ..typed_numbers import read_number

OWN = "your own"


def evenly(low: float, high: float, step: float = 1) -> list[float]:
    """The stops of a slider, from `low` to `high`."""
    return [round(low + k * step, 9) for k in range(round((high - low) / step) + 1)]


@dataclass
class Control:
    """A setting with its `label` and the value at which it starts. A page need not show it.

    It is `kept` in the "address", for links; in the "browser", for a student's own work; or
    "nowhere".
    """

    label: str
    start: Any
    _: KW_ONLY
    kept: Literal["address", "browser", "nowhere"] = "address"

    def read(self, text: str) -> Any:
        """The value that `text` stands for, or a ValueError that says why there is none."""
        raise NotImplementedError

    def write(self, value: Any) -> str:
        """The text that `read` turns back into `value`."""
        return str(value)

    def html(self, key: str, value: Any) -> Html:
        """The control. An input with `data-set=key` sends its text when it changes."""
        raise NotImplementedError


@dataclass(kw_only=True)
class Number(Control):
    """A box for a number from `least` to `most`."""

    least: float = -math.inf
    most: float = math.inf
    whole: bool = False

    def read(self, text: str) -> Any:
        x = read_number(text, self.label)
        if self.whole and not x.is_integer():
            raise ValueError(f"{self.label} is a whole number, not {tidy(x)}")
        if not self.least <= x <= self.most:
            limit = f"least {self.least:,}" if x < self.least else f"most {self.most:,}"
            raise ValueError(f"{self.label} is at {limit}, not {tidy(x)}")
        return int(x) if self.whole else x

    def write(self, value: Any) -> str:
        return tidy(value, 15)

    def html(self, key: str, value: Any) -> Html:
        return tag("label.control", tag("span", self.label), self._box(key, value))

    def _box(self, key: str, value: Any) -> Html:
        text = self.write(value)
        return tag(
            "input.number", value=text, data_set=key, aria_label=self.label, autocomplete="off",
            style=f"width:{max(5, min(len(text), 12)) + 2}ch",
        )  # fmt: skip


@dataclass
class Slider(Number):
    """A slider over `stops`, with a box that also takes numbers between and beyond them."""

    stops: Sequence[float] = ()

    def html(self, key: str, value: Any) -> Html:
        distances = [abs(stop - value) for stop in self.stops]
        nearest = distances.index(min(distances))
        slider = tag(
            "input", type="range", max=len(self.stops) - 1, value=nearest, data_set=key,
            data_stops=" ".join(map(str, self.stops)), aria_label=self.label,
            aria_valuetext=self.write(value),
        )  # fmt: skip
        return tag("div.control.slider", tag("span", self.label), slider, self._box(key, value))


@dataclass
class Sliders(Control):
    """A tuple of numbers, with a slider for each. `key.2` is the key of the one at index 2."""

    parts: Sequence[Number] = ()

    def fitted(self, numbers: Iterable[Any]) -> tuple[Any, ...]:
        """`numbers` as a tuple, if there is one for each slider."""
        if len(numbers := tuple(numbers)) != len(self.parts):
            raise ValueError(f"there are sliders for {len(self.parts)}, not for {len(numbers)}")
        return numbers

    def read(self, text: str) -> tuple[Any, ...]:
        words = self.fitted(text.split(","))
        return tuple(part.read(word) for part, word in zip(self.parts, words, strict=True))

    def write(self, value: Any) -> str:
        return ",".join(tidy(x, 15) for x in value)

    def html(self, key: str, value: Any) -> Html:
        pairs = enumerate(zip(self.parts, value, strict=True))
        return tag("div.column", [part.html(f"{key}.{k}", x) for k, (part, x) in pairs])


@dataclass
class Menu(Control):
    """One of `options`: names, or a mapping from each name to what the menu shows for it.

    It also offers `own`, a value that came from code, such as a function or a data set.
    """

    options: Iterable[str] | Mapping[str, str] = ()
    own: Any = None

    def read(self, text: str) -> Any:
        if text == OWN and self.own is not None:
            return self.own
        if (name := text.strip().lower()) not in self.options:
            raise ValueError(f"{self.label} is one of {', '.join(self.options)}, not {text[:40]!r}")
        return name

    def write(self, value: Any) -> str:
        return value if isinstance(value, str) else OWN

    def html(self, key: str, value: Any) -> Html:
        shown = self.options if isinstance(self.options, Mapping) else {}
        chosen, own = self.write(value), [] if self.own is None else [OWN]
        options = [
            tag("option", shown.get(name, name), value=name, selected=name == chosen)
            for name in dict.fromkeys([*self.options, *own, chosen])
        ]
        menu = tag("select", options, data_set=key, aria_label=self.label)
        return tag("label.control", tag("span", self.label), menu)


@dataclass
class Switch(Control):
    """A tick box."""

    def read(self, text: str) -> bool:
        if text not in ("0", "1"):
            raise ValueError(f"{self.label} is 0 or 1, not {text[:40]!r}")
        return text == "1"

    def write(self, value: Any) -> str:
        return str(int(value))

    def html(self, key: str, value: Any) -> Html:
        box = tag("input", type="checkbox", checked=bool(value), data_set=key)
        return tag("label.switch", box, self.label)


@dataclass(kw_only=True)
class TextBox(Control):
    """Text of up to `longest` characters. It is sent on Enter or leaving; `eager`, as typed."""

    longest: int = 1000
    lines: int = 1
    eager: bool = False
    hint: str = ""

    def read(self, text: str) -> str:
        if len(text) > self.longest:
            raise ValueError(f"{self.label} holds {self.longest:,} characters, not {len(text):,}")
        return text

    def html(self, key: str, value: Any) -> Html:
        both = {
            "data_set": key, "data_eager": self.eager, "data_keep": self.kept == "browser",
            "placeholder": self.hint or None, "aria_label": self.label, "spellcheck": "false",
            "autocapitalize": "off", "autocomplete": "off",
        }  # fmt: skip
        if self.lines == 1:
            box = tag("input", value=value, **both)
        else:  # a browser drops the first line break in a textarea
            box = tag("textarea", "\n", value, rows=self.lines, wrap="off", **both)
        return tag("label.control.text", tag("span", self.label), box)
