"""The two layouts of a step, and the pictures that fill them.

A step has an overview, which shows where in the model it is, a close-up of the numbers that it
works on, and its working. Lengths are in a scene's units, in which text is 16 high.

    wide:   overview   overview        tall:   overview
            close-up   working                 close-up
                                               working
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .marks import Scene, stacked


class Room(NamedTuple):
    """The space for a picture."""

    width: float
    height: float

    def holds(self, scene: Scene) -> bool:
        """Whether `scene` fits."""
        return scene.width <= self.width and scene.height <= self.height

    def first_fitting(self, scenes: Iterable[Scene]) -> Scene:
        """The first of `scenes` that fits, or else the last. Those after it are never made."""
        for scene in scenes:
            if self.holds(scene):
                break
        return scene

    def grown(self, by: float) -> Room:
        """The room with a margin, in whole units. No room stays none."""
        return Room(*(math.ceil(side + by) for side in self)) if self.width else self


GAP = 8
WORKING, WORKING_ALONE = Room(390, 210), Room(700, 140)  # beside a close-up, and without one


class Rooms(NamedTuple):
    """The space that a layout has for each of a step's pictures."""

    overview: Room
    close_up: Room

    @property
    def alone(self) -> Room:
        """For an overview without close-ups, under which the working has fewer and longer lines."""
        spare = WORKING.height - WORKING_ALONE.height
        return Room(self.overview.width, self.overview.height + spare)

    def wide(self) -> Room:
        """The least that the wide layout needs, for pictures that take this much."""
        lower = WORKING_ALONE
        if self.close_up.width:
            across = self.close_up.width + 2 * GAP + WORKING.width
            lower = Room(across, max(self.close_up.height, WORKING.height))
        across = max(self.overview.width, lower.width)
        return Room(across, self.overview.height + GAP + lower.height)

    def tall(self) -> Room:
        """The same for the tall layout."""
        across = max(self.overview.width, self.close_up.width, WORKING.width)
        return Room(across, self.overview.height + self.close_up.height + 2 * GAP + WORKING.height)


WIDE = Rooms(Room(1140, 350), Room(640, 240))
TALL = Rooms(Room(470, 220), Room(470, 260))
SLIDE = Rooms(Room(880, 250), Room(470, 210))  # the wide layout, with 8-point text on 16 × 9 cm
STILL = Rooms(Room(1300, 520), Room(1000, 360))  # one under the other, in `draw(step)`
SHEET = Room(930, 1000)  # a worksheet's picture, with text of nearly 8 points on A4


class Shot(NamedTuple):
    """A scene, and the steps at which it is on show. Steps that share a scene share a shot."""

    when: range
    scene: Scene


class StepPictures(NamedTuple):
    """The fullest pictures that fit some `Rooms`. Every step has an overview, and so has the start.

    Only a graph's overview may be larger than its room. Then the part round the step is shown.
    """

    overviews: Sequence[Shot]
    close_ups: Sequence[Shot] = ()

    def still(self) -> Scene:
        """Those of a single step, one under the other."""
        return stacked([shot.scene for shot in (*self.overviews, *self.close_ups)], 14, True)

    def taken(self, rooms: Rooms) -> Rooms:
        """How much of `rooms` they take. It is the same at every step, so that nothing moves."""
        most = rooms.overview if self.close_ups else rooms.alone
        return Rooms(Room(*map(min, holding(self.overviews), most)), holding(self.close_ups))


def holding(shots: Sequence[Shot]) -> Room:
    """The least room that holds each of them."""
    width = max((shot.scene.width for shot in shots), default=0)
    return Room(width, max((shot.scene.height for shot in shots), default=0))


class Tip(NamedTuple):
    """A connection's w, δ, z and δ·z. The edge that stands for it, if any, has the same name."""

    name: str
    text: str
    known: int  # the step that works out its gradient
    connection: tuple[int, ...] = ()  # in a chain, its l, j and i
