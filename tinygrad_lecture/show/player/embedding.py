"""A stepper as a self-contained player, for a notebook, a page of its own or another page."""

import base64
import gzip
import json
import zlib
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from ...assets import asset
from ...files import write_atomically
from ..scene import svg
from ..scene.marks import Scene
from ..scene.step_layouts import GAP, TALL, WIDE, Rooms, Shot, holding
from ..steps.presentation import Presentation, presented
from ..text import as_html
from ..text.as_html import PAGE
from ..text.latex import typewritten
from ..text.numbers import with_minus_signs
from ..text.tables import NO_MATHJAX, visible

MAX_STEPS = 2000
MAX_UNPACKED = 100_000  # characters; a smaller player starts at once, with nothing to unpack
MARGIN = 6  # round each picture, for the glow of a card at its edge
MAX_CONNECTIONS = 3000  # in the menu


class Player:
    """A player. It shows itself in a notebook; `settings` is for `tglPlayer.mount` in a page."""

    def __init__(self, steps: Presentation, shown: range, quiz: bool) -> None:
        self._steps = steps if steps.position in shown else steps._replace(position=shown.start)
        self._shown, self._quiz = shown, quiz
        self.settings = settings(self._steps, shown, quiz)

    @cached_property
    def html(self) -> str:
        """The player as a whole page."""
        title = "Backpropagation, step by step"
        style = "<style>:root, body { margin: 0; color-scheme: light dark }</style>"
        body = f'{style}<main class="tgl-page"><h1>{title}</h1>{self._repr_html_()}</main>'
        return PAGE.format(title=title, body=body)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page. It needs no kernel and no network."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(
                f"a player saves as .html, not {str(path)!r}; for slides use the stepper's own "
                "save(…), and for one step's picture draw(step).save(…)"
            )
        write_atomically(path, self.html)

    def _repr_html_(self) -> str:
        # The still is what remains where scripts are stripped.
        packed = _packed(self.settings)
        return (
            f'<div class="tgl-holder {NO_MATHJAX}" data-digest="{zlib.crc32(packed.encode()):x}">\n'
            f"{self._steps.html(self._quiz and self._steps.position >= 0)}\n"
            f'<script type="application/json" class="tgl-settings">{packed}</script>\n'
            f"<script>{script('start.js')}</script>\n</div>"
        )

    def _repr_latex_(self) -> str:
        # Paper cannot be played, so there a player that has not begun shows its end.
        steps = self._steps
        if steps.position < 0 and not self._quiz:
            steps = steps._replace(position=self._shown[-1])
        asking, step = self._quiz and steps.position >= 0, steps.working(steps.position)
        text = typewritten(str(step.question() if asking else step))
        return f"{steps.still(asking)._repr_latex_()}\n{text}"

    def __repr__(self) -> str:
        count = len(self._shown) - (self._shown.start < 0)
        return f"<Player of {count:,} steps. Use .save('name.html') to open it in a browser.>"


def player(
    stepper: Any, *, start: int = 0, stop: int | None = None, quiz: bool = False, **options: Any
) -> Player:
    """The player for `stepper[start:stop]`, opened at its current step. `options` are `draw`'s."""
    steps = presented(stepper, **options)
    return Player(steps, steps.chosen(start, stop, MAX_STEPS, "a player holds"), bool(quiz))


@cache
def script(*more: str) -> str:
    """The player's JavaScript, with its style sheet. Running it defines `tglPlayer`."""
    scripts = "pictures.js", "player.js", *more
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


def settings(steps: Presentation, shown: range, quiz: bool) -> dict[str, Any]:
    """Plain JSON data for the steps in `shown`."""
    wide, tall = steps.view.pictures(shown, WIDE), steps.view.pictures(shown, TALL)
    stored: dict[str, int] = {}  # a picture that suits both layouts is stored once

    @cache
    def number(scene: Scene) -> int:
        size = scene.width + 2 * MARGIN, scene.height + 2 * MARGIN
        source = svg.render(Scene([scene.at(MARGIN, MARGIN)], *size), -1, "", playable=shown)
        return stored.setdefault(source, len(stored))

    def listed(shots: Sequence[Shot]) -> list[list[int]]:
        return [[when.start, when.stop, number(scene)] for when, scene in shots]

    layouts = {}
    for name, pictures, rooms in ("wide", wide, WIDE), ("tall", tall, TALL):
        taken = Rooms(*(room.grown(2 * MARGIN) for room in pictures.taken(rooms)))
        layouts[name] = {
            **(taken.wide() if rooms is WIDE else taken.tall())._asdict(),
            "overview": taken.overview._asdict(),
            "whole": holding(pictures.overviews).grown(2 * MARGIN)._asdict(),
            "closeUp": taken.close_up._asdict(),
            "overviews": listed(pictures.overviews),
            "closeUps": listed(pictures.close_ups),
        }
    tips = list(islice(steps.view.tips(), MAX_CONNECTIONS + 1))
    return {
        "first": shown.start,
        "position": steps.position,
        "count": steps.view.length,
        "quiz": quiz,
        "description": visible(steps.view.description),
        "layouts": layouts,
        "gap": GAP,
        "pictures": list(stored),
        "captions": [as_html.step(steps.working(index)) for index in shown],
        "connections": [
            [visible(name), with_minus_signs(visible(text)), known, list(connection)]
            for name, text, known, connection in tips[:MAX_CONNECTIONS]
        ],
        "moreConnections": len(tips) > MAX_CONNECTIONS,
    }
