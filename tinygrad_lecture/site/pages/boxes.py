"""Controls for a network: its sizes and activations, and boxes for the entries of its matrices."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...live import Html, Menu, Number, Sliders, TextBox, tag
from ...nn.activations import title
from ...nn.losses import LOSS_FOR_OUTPUT


@dataclass(kw_only=True)
class Sizes(TextBox):
    """The units in each layer, inputs first, as in 2-3-1."""

    layers: int
    units: int

    def read(self, text: str) -> Any:
        words = re.findall(r"[^\s,;x×→>\[\]()–−-]+", super().read(text))
        if not 2 <= len(words) <= self.layers:
            raise ValueError(f"give the sizes of 2 to {self.layers} layers, inputs first: 2-3-1")
        size = Number("a layer's size", 1, least=1, most=self.units, whole=True)
        return tuple(map(size.read, words))

    def write(self, value: Any) -> str:
        return "-".join(map(str, value))

    def html(self, key: str, value: Any) -> Html:
        return super().html(key, self.write(value))


class Entries(Sliders):
    """A tuple with at most one entry for each of its parts. A link holds every digit."""

    def read(self, text: str) -> tuple[Any, ...]:
        words = text.split(",") if text else []
        if len(words) > len(self.parts):
            raise ValueError(f"{self.label} holds at most {len(self.parts)}, not {len(words):,}")
        return tuple(part.read(word) for part, word in zip(self.parts, words, strict=False))

    def write(self, value: Any) -> str:
        return ",".join(repr(x).removesuffix(".0") for x in value)


def activation_menus(hidden: Iterable[str]) -> dict[str, Menu]:
    """The menus for the hidden units and for the output."""
    return {
        "activation": Menu("Hidden units", "relu", {name: title(name) for name in hidden}),
        "output": Menu("Output", "linear", list(LOSS_FOR_OUTPUT)),
    }


def box(key: str, index: int, label: str, text: str, keep: str | None = None) -> Html:
    """The box for one entry of the setting `key`. The browser saves its text under `keep`."""
    return tag(
        "input.number",
        value=text, data_set=f"{key}.{index}", data_keep=keep, data_eager=bool(keep),
        aria_label=label, maxlength=30, style=f"--length:{len(text)}",
        autocomplete="off", autocapitalize="off", spellcheck="false",
    )  # fmt: skip


def matrix(symbol: str, rows: Sequence[Sequence[Html]]) -> Html:
    """Boxes between brackets, under their symbol."""
    boxes = tag("div", rows, style=f"--columns:{len(rows[0])}")
    return tag("fieldset.boxes", tag("legend", symbol), boxes)
