"""A story in parts that the player and the slides can fit to the space that they have.

The overview is the whole network or graph, and a close-up is what one step works on. Each comes in
several sizes, and the plans say which to give up first.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from .marks import Scene


class Room(NamedTuple):
    """The space for a close-up, and how many rows its equation may take."""

    width: float
    height: float
    lines: int

    def holds(self, scene: Scene) -> bool:
        """Whether `scene` fits."""
        return scene.width <= self.width and scene.height <= self.height


ROOMS = Room(1300, 540, 1), Room(850, 280, 1), Room(430, 380, 3)  # a hall, a slide, a phone
FEWEST_LINES = 2  # of the working, where it has to be cut short

# What a plan gives up, against a plainer overview, which costs 1.
COARSER, NO_NUMBERS, SCROLLING = 0.5, 2.5, 3.5
SHORT_WORKING, NO_CLOSE_UP, NO_OVERVIEW = 7, 8, 20


class CloseUp(NamedTuple):
    """What shows at the steps in `when`: a scene for each of ROOMS, and what each gives up."""

    when: range
    scenes: Sequence[Scene]
    costs: Sequence[float] = (0,) * len(ROOMS)


class Compromise(NamedTuple):
    """Which overview to show and which room's close-ups, if any."""

    overview: int | None
    room: int | None
    scrolls: bool  # the overview is larger than its pane
    short: bool  # the working may be cut short


class Panes(NamedTuple):
    """Overviews, the most detailed first, and close-ups.

    `cost` is that of leaving the close-ups out: 0 if they only repeat the overview.
    """

    description: str
    overviews: Sequence[Scene]
    close_ups: Sequence[CloseUp] = ()
    cost: float = math.inf

    def size(self, room: int) -> tuple[float, float]:
        """The width and the height that hold every close-up for one of ROOMS."""
        scenes = [close_up.scenes[room] for close_up in self.close_ups]
        return max(scene.width for scene in scenes), max(scene.height for scene in scenes)

    def plans(self) -> list[list[Compromise]]:
        """Groups of plans that give up equally much, the best group first."""
        last = len(self.overviews) - 1
        overviews: list[tuple[int | None, bool, float]] = [(k, False, k) for k in range(last + 1)]
        overviews += [(last, True, last + SCROLLING)]
        overviews += [(None, False, NO_OVERVIEW)] * bool(self.close_ups)
        costs = zip(*(close_up.costs for close_up in self.close_ups), strict=True)
        rooms: list[tuple[int | None, float]] = list(enumerate(map(max, costs)))

        groups = defaultdict(list)
        for (overview, scrolls, cost), short in product(overviews, (False, True)):
            choices = rooms or [(None, 0.0)]
            if rooms and overview is not None and self.cost < math.inf:
                alone: list[tuple[int | None, float]] = [(None, self.cost)]
                choices = rooms + alone if self.cost else rooms if scrolls else alone
            for room, more in choices:
                plan = Compromise(overview, room, scrolls, short)
                groups[cost + more + short * SHORT_WORKING].append(plan)
        return [groups[cost] for cost in sorted(groups)]
