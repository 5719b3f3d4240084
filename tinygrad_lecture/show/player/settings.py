"""All that the player's script is told: the pictures as SVG, and the workings as HTML."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any

from ..scene import svg
from ..scene.marks import Scene
from ..scene.step_layouts import GAP, TALL, WIDE, Rooms, Shot, holding
from ..steps.presentation import Presentation
from ..text import as_html
from ..text.numbers import with_minus_signs
from ..text.tables import visible

MARGIN = 6  # round each picture, for the glow of a card at its edge
MAX_CONNECTIONS = 3000  # in the menu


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
