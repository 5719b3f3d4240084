"""A stepper as a self-contained player, for a notebook, a page of its own or another page."""

from __future__ import annotations

import base64
import gzip
import json
import zlib
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from string import Template
from typing import Any

from ...assets import asset
from ...files import write_atomically
from ..scene.picture import Picture
from ..steps.presentation import Story, story_of
from ..text.captions import Caption
from ..text.latex import typewritten
from ..text.tables import NO_MATHJAX, visible
from .settings import settings

MAX_STEPS = 2000
MAX_UNPACKED = 100_000  # characters; a smaller player starts at once, with nothing to unpack


class Player:
    """A player. It shows itself in a notebook; `settings` is for `tglPlayer.mount` in a page."""

    def __init__(self, story: Story, shown: range, quiz: bool) -> None:
        self._story, self._shown, self._quiz = story, shown, quiz
        self._position = story.position if story.position in shown else shown.start
        self.settings = settings(story, shown, self._position, quiz)

    @cached_property
    def html(self) -> str:
        """The player as a whole page."""
        page = Template(asset(__package__, "page.html"))
        return page.substitute(title="Backpropagation, step by step", player=self._repr_html_())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page. It needs no kernel and no network."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(
                f"a player saves as .html, not {str(path)!r}; for slides use the stepper's own "
                "save(…), and for one step's picture draw(step).save(…)"
            )
        write_atomically(path, self.html)

    def _still(self, index: int) -> tuple[Picture, Caption]:
        """One step as a picture and a caption. Of a quiz, that is the question."""
        drawing, caption = self._story.drawing(index), self._story.caption(index)
        if self._quiz and index >= 0:
            drawing = drawing._replace(scene=drawing.scene.frozen(index, asking=True))
            caption = caption.question()
        return Picture(drawing, index), caption

    def _repr_html_(self) -> str:
        # The still is what remains where scripts are stripped.
        (picture, caption), packed = self._still(self._position), _packed(self.settings)
        return (
            f'<div class="tgl-holder {NO_MATHJAX}" data-digest="{zlib.crc32(packed.encode()):x}">\n'
            f"{picture._repr_html_()}{visible(caption.html())}\n"
            f'<script type="application/json" class="tgl-settings">{packed}</script>\n'
            f"<script>{script('start.js')}</script>\n</div>"
        )

    def _repr_latex_(self) -> str:
        # Paper cannot be played, so there a player that has not begun shows its end.
        at_end = self._position < 0 and not self._quiz
        picture, caption = self._still(self._shown[-1] if at_end else self._position)
        return f"{picture._repr_latex_()}\n{typewritten(caption.text())}"

    def __repr__(self) -> str:
        count = len(self._shown) - (self._shown.start < 0)
        return f"<Player of {count:,} steps. Use .save('name.html') to open it in a browser.>"


def player(
    stepper: Any, *, start: int = 0, stop: int | None = None, quiz: bool = False, **options: Any
) -> Player:
    """The player for `stepper[start:stop]`, opened at its current step. `options` are `draw`'s."""
    story = story_of(stepper, **options)
    return Player(story, story.chosen(start, stop, MAX_STEPS, "a player holds"), bool(quiz))


@cache
def script(*more: str) -> str:
    """The player's JavaScript, with its style sheet. Running it defines `tglPlayer`."""
    scripts = "fitting.js", "pictures.js", "player.js", *more
    texts = {"STYLE": "player.css", "CONTROLS": "controls.html"}
    parts = [f"const {name} = {_json(asset(__package__, file))};" for name, file in texts.items()]
    parts += [asset(__package__, name) for name in scripts]
    return "(() => {\n" + "\n".join(parts) + "})();"


def _json(data: Any) -> str:
    """JSON that cannot end its <script>, or start a comment in it."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return text.replace("</", r"<\/").replace("<!--", r"\u003c!--")


def _packed(settings: dict[str, Any]) -> str:
    """The settings as JSON or, if they are large, a string of their gzip."""
    if len(text := _json(settings)) <= MAX_UNPACKED:
        return text
    return json.dumps(base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode())
