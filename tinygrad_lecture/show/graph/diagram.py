"""Cards joined by arrows. Every graph, model and network is drawn with these."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..scene.lettering import Line, line, width
from ..scene.marks import ALWAYS, END, Box, Deferred, Group, Mark, Path, Scene, Text, answer
from ..style import INK, LIT, MUTED, PANEL, PAPER, Stroke
from ..text.notation import Symbol
from .layout import Layout, Link, Slot, lay_out

ROW = 22
BAND, TITLE = 8, 26  # the margin of a layer's band, and the room for its title
PLAIN, FAINT = Stroke("#6d7889", 1.5), Stroke(width=1)


class Fact(NamedTuple):
    """A row of text: a name, and a value that shows at the steps in `when`."""

    name: Line
    value: Line = ()
    when: range = ALWAYS


class Card(NamedTuple):
    """A box round its `content`. The cards of one `layer` belong together under that title."""

    content: Scene
    column: int
    fill: str = PAPER
    stroke: Stroke = PLAIN
    layer: str = ""


class Arrow(NamedTuple):
    """From one card to a later one, by their keys. Each of its `looks` is for some steps."""

    tail: Hashable
    head: Hashable
    looks: Sequence[tuple[Stroke, range]] = ((PLAIN, ALWAYS),)
    label: Scene | None = None
    name: str = ""  # see `Group`
    tip: str = ""


class Spot(NamedTuple):
    """Cards that glow at some steps, by their keys, and arrows, by their two ends."""

    keys: Sequence[Hashable]
    when: range = ALWAYS
    chosen: bool = False  # by `highlight=`, and so ringed


def fact(name: str | Symbol | Line, value: str, colour: str = INK, when: range = ALWAYS) -> Fact:
    """name = value, in one colour. With no value it is only a name."""
    named = line(name, " = " if value else "", colour=colour)
    return Fact(named, line(value, colour=colour, bold=colour != MUTED), when)


@lru_cache(maxsize=1024)  # many edges have the same label
def listing(*facts: Fact, centred: bool = True) -> Scene:
    """The facts under one another: centred, or with their = signs in a column.

    A fact that stops showing at some step leaves its row to the next one.
    """
    widths = [(width(name), width(value)) for name, value, _ in facts]
    names = max(left for left, _ in widths)
    across = max((left if centred else names) + right for left, right in widths)
    marks, y = list[Mark](), ROW / 2
    for (name, value, when), (left, right) in zip(facts, widths, strict=True):
        x = (across + left - right) / 2 if centred else names
        if centred and (when == ALWAYS or not name):
            marks.append(answer([Text(across / 2, y, name + value)], when))
        else:
            marks += [Text(x, y, name, "end"), answer([Text(x, y, value, "start")], when)]
        if when.stop == END:
            y += ROW
    return Scene(marks, across, y - ROW / 2)


def drawn(
    cards: Mapping[Hashable, Card],
    arrows: Sequence[Arrow],
    layout: Layout,
    spots: Iterable[Spot],
    waiting: Stroke = PLAIN,
) -> list[Mark]:
    """The marks, where `layout` puts them. An arrow is `waiting` until its last look is known."""
    boxes, paths = defaultdict[Hashable, list[Box]](list), defaultdict[Hashable, str](str)
    marks: list[Mark] = []
    for arrow, path, box in zip(arrows, layout.paths, layout.labels, strict=True):
        ends, known = (arrow.tail, arrow.head), arrow.looks[-1][1].start
        edge: list[Mark] = [answer([Path(path, stroke)], when) for stroke, when in arrow.looks]
        if known >= 0:
            edge.insert(0, Group([Path(path, waiting)], range(-1, known), "answer"))
        if arrow.label:
            boxes[ends].append(box := Box(*box[:4], PAPER, FAINT, ROW / 2))
            edge += [box, arrow.label.about(box.middle)]
        paths[ends] += path
        marks.append(Group(edge, role="edge", tip=arrow.tip, name=arrow.name, ends=ends))
    if layout.arrowheads:
        marks.append(Path(layout.arrowheads, fill=PLAIN.colour))
    for (key, card), box in zip(cards.items(), layout.boxes, strict=True):
        node: list[Mark] = [box.grown(0, card.fill, card.stroke), card.content.about(box.middle)]
        boxes[key].append(box)
        marks.append(Group(node, role="node", name=card.layer, ends=(key,)))
    glows: list[Mark] = []
    for keys, when, chosen in spots:
        lit = [box for key in dict.fromkeys(keys) for box in boxes[key]]
        glow: list[Mark] = [box.grown(4.5, LIT) for box in lit]
        if halo := "".join(paths[key] for key in keys):
            glow.append(Path(halo, Stroke(LIT, 10)))
        glows.append(Group(glow, when, "focus"))
        marks += [box.grown(1, None, Stroke(INK, 2.5)) for box in lit if chosen]
    return glows + marks


def diagram(
    cards: Mapping[Hashable, Card],
    arrows: Sequence[Arrow],
    spots: Iterable[Spot] = (),
    downwards: bool = False,
) -> Scene:
    """Any cards and arrows, laid out so that none covers another. A layer stands on a band."""
    place = {key: k for k, key in enumerate(cards)}
    slots = [Slot(c.content.width + 16, c.content.height + 6, c.column) for c in cards.values()]
    links = [
        Link(place[tail], place[head], *((label.width + 14, ROW) if label else ()))
        for tail, head, _, label, *_ in arrows
    ]
    layout = lay_out(tuple(slots), tuple(links), downwards)
    marks = Deferred(lambda: drawn(cards, arrows, layout, spots))
    layers = defaultdict(list)
    for card, box in zip(cards.values(), layout.boxes, strict=True):
        layers[card.layer].append(box)
    if not any(layers):
        return Scene(marks, layout.width, layout.height)
    height, bands = layout.height + 2 * BAND + TITLE, list[Mark]()
    for title, own in layers.items():
        left, right = min(box.x for box in own) - BAND, max(box.right[0] for box in own) + BAND
        others = (box.middle[0] for name in layers if name != title for box in layers[name])
        if title and not any(left < x < right for x in others):  # or its title would be false
            bands.append(Box(left, 0, right - left, height, PANEL))
            bands.append(Text(left + BAND, 14, line(title, colour=MUTED, bold=True), "start"))
    return Scene([*bands, Group(marks, offset=(0, BAND + TITLE))], layout.width, height)
