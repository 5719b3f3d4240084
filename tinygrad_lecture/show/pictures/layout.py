"""Where Graphviz puts a graph's boxes and edges.

It is given empty boxes of the right size, never text. So no label can upset it, and it does not
load the system's fonts, which prints warnings on many machines.
"""

from __future__ import annotations

import json
import shutil
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .scene import Box, Point

CLUSTER_MARGIN = 14
TITLE_ROOM = 26


class NoGraphviz(ValueError):
    """Neither pygraphviz nor the `dot` program can be used on this machine."""


class Slot(NamedTuple):
    """A box to place, and the title of the cluster that it belongs in."""

    width: float
    height: float
    cluster: str = ""


class Link(NamedTuple):
    """An edge between two slots. A higher `weight` keeps it shorter and straighter."""

    tail: int
    head: int
    weight: int = 1


class Layout(NamedTuple):
    """A box for each slot, the control points of each link's curve, and a box for each cluster."""

    boxes: list[Box]
    curves: list[list[Point]]
    clusters: dict[str, Box]
    width: float
    height: float


@lru_cache(maxsize=8)  # the steps of one pass all ask for the same layout
def lay_out(slots: tuple[Slot, ...], links: tuple[Link, ...], downwards: bool) -> Layout:
    """Place the slots so that links run to the right, or downwards."""
    titles = list(dict.fromkeys(slot.cluster for slot in slots if slot.cluster))
    result = json.loads(_run(_source(slots, links, titles, downwards)))
    width, height = _numbers(result["bb"])[2:]
    height += TITLE_ROOM * bool(titles)
    found = {item["name"]: item for item in result["objects"]}

    def point(text: str) -> Point:
        x, y = _numbers(text)
        return x, height - y

    boxes = []
    for index, slot in enumerate(slots):
        x, y = point(found[str(index)]["pos"])
        boxes.append(Box(x - slot.width / 2, y - slot.height / 2, slot.width, slot.height))
    routes = {int(edge["id"]): edge["pos"] for edge in result.get("edges", [])}
    curves = [[point(p) for p in routes[index].split()] for index in range(len(links))]
    clusters = {}
    for index, title in enumerate(titles):
        left, bottom, right, top = _numbers(found[f"cluster{index}"]["bb"])
        clusters[title] = Box(left, height - top, right - left, top - bottom)
    return Layout(boxes, curves, clusters, width, height)


def _source(slots: Sequence[Slot], links: Sequence[Link], titles: list[str], down: bool) -> str:
    import graphviz

    graph = graphviz.Digraph(
        graph_attr={
            "rankdir": "TB" if down else "LR",
            "nodesep": "0.25" if down else "0.14",
            "ranksep": "0.25" if down else "0.36",
            "newrank": "true",
            # Graphviz's last refinements cost most of its time and hardly show.
            "nslimit": "2",
            "mclimit": "0.5",
        },
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={"dir": "none"},
    )
    members = defaultdict(list)
    for index, (width, height, cluster) in enumerate(slots):
        graph.body.append(f"{index} [width={width / 72:.3f} height={height / 72:.3f}]\n")
        members[cluster].append(str(index))
    for index, title in enumerate(titles):
        inside = " ".join(members[title])
        graph.body.append(f"subgraph cluster{index} {{margin={CLUSTER_MARGIN} {inside}}}\n")
    graph.body += [f"{a} -> {b} [id={k} weight={w}]\n" for k, (a, b, w) in enumerate(links)]
    return str(graph.source)


def _run(source: str) -> Any:
    try:
        import pygraphviz
    except ImportError as error:
        if not shutil.which("dot"):
            raise NoGraphviz(
                f"drawing a graph needs Graphviz, and pygraphviz did not load ({error}). Install "
                "Graphviz itself: apt install graphviz, brew install graphviz, or see graphviz.org"
            ) from error
        import graphviz

        return graphviz.pipe("dot", "json0", source.encode(), quiet=True)
    graph = pygraphviz.AGraph(string=source)
    graph.layout("dot")  # `draw(prog=...)` would print a warning about a large graph
    return graph.draw(format="json0")


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]
