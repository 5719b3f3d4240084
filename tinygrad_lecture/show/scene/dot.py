"""A picture's nodes and edges as a `graphviz.Digraph`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

from .lettering import Line, plain
from .style import RULE, Stroke


class DotNode(NamedTuple):
    """A box of text. Nodes with the same `cluster` are kept together under that title."""

    lines: Sequence[Line]
    cluster: str = ""


class Edge(NamedTuple):
    """An arrow between two nodes, given by their places in the list of nodes."""

    tail: int
    head: int
    label: Line = ()
    stroke: Stroke = Stroke()


def digraph(nodes: Sequence[DotNode], edges: Sequence[Edge], caption: str) -> Any:
    """The graph with its text, for any Graphviz to lay out."""
    import graphviz

    font = {"fontname": "Helvetica"}
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", **font},
        node_attr={"shape": "box", "style": "rounded", **font},
        edge_attr=font,
        comment=" ".join(caption.split()),
    )
    clusters = defaultdict(list)
    for index, node in enumerate(nodes):
        graph.node(f"n{index}", _label([plain(row) for row in node.lines]))
        clusters[node.cluster].append(f"n{index}")
    for number, (title, members) in enumerate(clusters.items()):
        if title:
            with graph.subgraph(name=f"cluster{number}") as cluster:
                cluster.attr(label=_label([title]), color=RULE)
                for member in members:
                    cluster.node(member)
    for tail, head, label, stroke in edges:
        look = {"color": stroke.colour, "penwidth": str(stroke.width)}
        look |= {"style": "dashed"} if stroke.dash else {}
        graph.edge(f"n{tail}", f"n{head}", _label([plain(label)]) if label else None, **look)
    return graph


def _label(rows: Sequence[str]) -> str:
    """An HTML-like label, the one kind in which Graphviz can be made to take all text literally."""
    cells = (escape(row, quote=False).replace("\\", "\\\\") for row in rows)
    return f'<<TABLE BORDER="0">{"".join(f"<TR><TD>{cell}</TD></TR>" for cell in cells)}</TABLE>>'
