"""Where a graph's cards, labels and edges go.

Cards stand in columns. An edge's label has a seat of its own in the half-column before its head,
and a long edge has a seat in each column that it crosses, so nothing can cover anything else.
Sweeps back and forth then draw each seat towards its neighbours, which untangles the edges.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..scene.marks import Box, Point

MAX_SEATS = 4000
RETRACED = 12  # how many columns an edge is drawn along a way that it shares with older edges
ARROW = 9


class TooTangled(Exception):
    """The edges are so many and so long that the graph has to be folded."""


class Slot(NamedTuple):
    """A box to place in a column."""

    width: float
    height: float
    column: int


class Link(NamedTuple):
    """An edge from one slot to a later one, and the size of its label."""

    tail: int
    head: int
    width: float = 0
    height: float = 0


class Layout(NamedTuple):
    """A box for each slot, and for each link a label's box and a path."""

    boxes: list[Box]
    labels: Sequence[Box]
    paths: Sequence[str]
    arrowheads: str
    width: float
    height: float


@lru_cache(maxsize=32)  # the steps of one pass ask for the same layouts again and again
def lay_out(slots: tuple[Slot, ...], links: tuple[Link, ...], downwards: bool) -> Layout:
    """Place the slots so that links run to the right, or downwards."""

    def turned(x: float, y: float) -> Point:
        return (y, x) if downwards else (x, y)

    def box(seat: int) -> Box:
        (x, y), (width, height, _) = centres[seat], seats[seat]
        return Box(*turned(x - width / 2, y - height / 2), *turned(width, height))

    def at(x: float, y: float) -> str:
        return f"{round(y)} {round(x)}" if downwards else f"{round(x)} {round(y)}"

    # From here on everything runs to the right; `turned` converts on the way in and out.
    used = {2 * slot.column for slot in slots} | {2 * slots[link.head].column - 1 for link in links}
    columns = {column: place for place, column in enumerate(sorted(used))}
    seats = [Slot(*turned(slot.width, slot.height), columns[2 * slot.column]) for slot in slots]
    routes = _routes(seats, [Link(a, b, *turned(width, height)) for a, b, width, height in links])
    hops = list(dict.fromkeys(hop for route in routes for hop in pairwise(route)))
    # The more a hop pulls, the straighter it is: a chain pulls most, and a fork least.
    leaving, arriving = Counter(tail for tail, _ in hops), Counter(head for _, head in hops)
    pulls = {(a, b): 8 if leaving[a] == arriving[b] == 1 else 1 for a, b in hops}
    pulls |= {hop: 20 for k in _main_links(links) for hop in pairwise(routes[k])}
    ys = _across(seats, pulls, len(slots))
    top = min(y - seat.height / 2 for seat, y in zip(seats, ys, strict=True))
    ys = [y - top for y in ys]
    spans = _along(seats, hops, ys, {seat.column for seat in seats[: len(slots)]})
    centres = [(sum(spans[seat.column]) / 2, y) for seat, y in zip(seats, ys, strict=True)]

    paths, arrowheads = [], ""
    for route, port in zip(routes, _ports(seats, routes, ys), strict=True):
        head = route[-1]
        x, y = centres[route[0]]
        d = f"M{at(x + seats[route[0]].width / 2, y)}"
        for before, seat in pairwise(route):
            start, end = spans[seats[before].column][1], spans[seats[seat].column][0]
            to, bend = port if seat == head else ys[seat], (start + end) / 2
            if abs(to - y) > 1.5:
                end -= ARROW * (seat == head)
                d += f"L{at(start, y)}C{at(bend, y)} {at(bend, to)} {at(end, to)}"
                y = to
        x = centres[head][0] - seats[head].width / 2
        paths.append(f"{d}L{at(x - 3, y)}")
        arrowheads += f"M{at(x, y)}L{at(x - ARROW, y - 4)} {at(x - ARROW, y + 4)}z"

    length = max(end for _, end in spans.values())
    breadth = max(y + seat.height / 2 for seat, y in zip(seats, ys, strict=True))
    boxes, labels = [box(k) for k in range(len(slots))], [box(route[-2]) for route in routes]
    return Layout(boxes, labels, paths, arrowheads, *turned(length, breadth))


def _routes(seats: list[Slot], links: Sequence[Link]) -> list[list[int]]:
    """The seats that each link passes through. New ones are added to `seats`."""
    shared: dict[tuple[int, int], int] = {}  # long edges from one card travel together

    def seat(column: int, width: float = 0, height: float = 2) -> int:
        if len(seats) > MAX_SEATS:
            raise TooTangled
        seats.append(Slot(width, height, column))
        return len(seats) - 1

    routes = []
    for tail, head, width, height in links:
        last, route, retraced = seats[head].column - 1, [tail], 0
        for column in range(seats[tail].column + 1, last):
            own = last - seats[tail].column <= 3  # a short edge is clearer on its own
            if own or (tail, column) not in shared:
                shared[tail, column] = seat(column)
            else:
                retraced += 1
            route.append(shared[tail, column])
        routes.append([*route[max(0, retraced - RETRACED) :], seat(last, width, height), head])
    return routes


def _main_links(links: Sequence[Link]) -> list[int]:
    """The links that carry a chain on, as in a running total. Unless straight, they make stairs."""
    depths, arriving = defaultdict[int, int](int), defaultdict(list)
    for k, link in enumerate(links):
        depths[link.head] = max(depths[link.head], depths[link.tail] + 1)
        arriving[link.head].append((depths[link.tail], k))
    pairs = [sorted(pair) for pair in arriving.values() if len(pair) == 2]
    return [k for (shallow, _), (deep, k) in pairs if deep > shallow]


def _across(seats: Sequence[Slot], pulls: dict[tuple[int, int], int], cards: int) -> list[float]:
    """The middle of each seat across the flow. The first seats are the `cards`."""
    before, after, columns = defaultdict(list), defaultdict(list), defaultdict(list)
    for (tail, head), pull in pulls.items():
        before[head].append((tail, pull))
        after[tail].append((head, pull))
    for k, seat in enumerate(seats):
        columns[seat.column].append(k)

    def led(k: int, near: list[tuple[int, int]]) -> tuple[list[int], float]:
        """The neighbours that pull a seat hardest, which it follows, and how firmly it does."""
        most = max(pull for _, pull in near)
        weight = (most + 0.1) ** 3 * (seats[k].height + 2)
        weight /= 1 if before[k] else 1000  # what nothing feeds gives way
        return [n for n, pull in near if pull == most], weight

    every, ys = range(len(seats)), [0.0] * len(seats)
    back, forth = ([led(k, side[k] or [(k, 0)]) for k in every] for side in (after, before))
    # In the last sweep only labels move, to be level with where they come from.
    moves = [k >= cards and len(after[before[k][0][0]]) == 1 for k in every]
    last = [forth[k] if moves[k] else led(k, [(k, 20)]) for k in every]
    for sweep in (*[back, forth] * 3, back, last):
        for _, column in sorted(columns.items(), reverse=sweep is back):
            wishes = {k: sum([ys[n] for n in sweep[k][0]]) / len(sweep[k][0]) for k in column}
            column.sort(key=wishes.__getitem__)
            placed = _parted([(wishes[k], sweep[k][1], seats[k].height + 10) for k in column])
            for k, y in zip(column, placed, strict=True):
                ys[k] = y
    return ys


def _parted(seats: Sequence[tuple[float, float, float]]) -> list[float]:
    """The middles nearest to the seats' wishes, by weight, at which no two overlap."""
    runs: list[tuple[float, float, list[float]]] = []  # seats that touch move as one
    filled = 0.0
    for wish, weight, height in seats:
        offsets, filled = [filled + height / 2], filled + height
        shift = wish - offsets[0]
        while runs and runs[-1][0] > shift:
            above, more, others = runs.pop()
            shift = (shift * weight + above * more) / (weight + more)
            weight, offsets = weight + more, others + offsets
        runs.append((shift, weight, offsets))
    return [shift + offset for shift, _, offsets in runs for offset in offsets]


def _along(
    seats: Sequence[Slot],
    hops: Sequence[tuple[int, int]],
    ys: Sequence[float],
    with_cards: set[int],
) -> dict[int, tuple[float, float]]:
    """Where each column starts and ends. Edges that climb further get a wider gap to do it in."""
    widths, climbs = defaultdict[int, float](float), defaultdict[int, float](float)
    for seat in seats:
        widths[seat.column] = max(widths[seat.column], seat.width)
    for tail, head in hops:
        column = seats[head].column
        climbs[column] = max(climbs[column], abs(ys[head] - ys[tail]))
    spans: dict[int, tuple[float, float]] = {}
    x = 0.0
    for column in sorted(widths):
        x += min(300, (22 if column in with_cards else 12) + 0.2 * climbs[column]) if spans else 0
        spans[column] = x, x + widths[column]
        x += widths[column]
    return spans


def _ports(seats: Sequence[Slot], routes: Sequence[list[int]], ys: Sequence[float]) -> list[float]:
    """Where each link meets its head: spread along the side, in the order that they arrive."""
    counts, arrived, ports = Counter(route[-1] for route in routes), Counter[int](), {}
    for *_, label, head in sorted(routes, key=lambda route: ys[route[-2]]):
        share = (arrived[head] + 0.5) / counts[head] - 0.5
        ports[label] = ys[head] + 0.85 * share * seats[head].height
        arrived[head] += 1
    return [ports[route[-2]] for route in routes]
