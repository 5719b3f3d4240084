"""The two layouts of a step, and the pictures that fill them.

A step has an overview, which shows where in the model it is, a close-up of the numbers that it
works on, and its working. Lengths are in a scene's units, in which text is 16 high.

    wide:   overview   overview        tall:   overview
            close-up   working                 close-up
                                               working
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .marks import Scene


class Room(NamedTuple):
    """The space for a picture."""

    width: float
    height: float

    def holds(self, scene: Scene) -> bool:
        """Whether `scene` fits."""
        return scene.width <= self.width and scene.height <= self.height


class Rooms(NamedTuple):
    """The space that a layout has for each of a step's pictures."""

    overview: Room
    close_up: Room


WIDE = Rooms(Room(1140, 350), Room(640, 240))
TALL = Rooms(Room(470, 220), Room(470, 260))
SLIDE = Rooms(Room(880, 250), Room(470, 210))  # the wide layout, with 8-point text on 16 × 9 cm
STILL = Rooms(Room(1300, 520), Room(1000, 360))  # one under the other, in `draw(step)`


class Shot(NamedTuple):
    """A scene, and the steps at which it is on show. Steps that share a scene share a shot."""

    when: range
    scene: Scene


class StepPictures(NamedTuple):
    """The fullest pictures that fit some `Rooms`. Every step has an overview, and so has the start.

    Only a graph's overview may be larger than its room: the player scrolls it.
    """

    description: str
    overviews: Sequence[Shot]
    close_ups: Sequence[Shot] = ()


class Tip(NamedTuple):
    """A connection's w, δ, z and δ·z. The edge that stands for it, if any, has the same name."""

    name: str
    text: str
    known: int  # the step that works out its gradient
    connection: tuple[int, ...] = ()  # in a chain, its l, j and i
