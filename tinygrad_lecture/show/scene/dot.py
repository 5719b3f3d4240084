"""The cards and arrows that a scene shows, as a `graphviz.Digraph`."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Any

from ..style import RULE, Stroke
from .lettering import plain
from .marks import Group, Mark, Path, Scene, Text


def digraph(scene: Scene, step: int, caption: str) -> Any:
    """The groups that have `ends`, with their text at `step`, for any Graphviz to lay out."""
    import graphviz

    font = {"fontname": "Helvetica"}
    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", **font},
        node_attr={"shape": "box", "style": "rounded", **font},
        edge_attr=font,
        comment=" ".join(caption.split()),
    )
    cards, arrows, clusters = dict[Hashable, list[str]](), [], defaultdict(list)
    for group in _with_ends(scene.marks, step):
        shown = list(Scene(group.marks, 0, 0).shown(step))
        texts = [(round(y + m.y), plain(m.line)) for m, _, y in shown if isinstance(m, Text)]
        rows = [" ".join(t.rstrip() for _, t in row) for _, row in groupby(texts, lambda t: t[0])]
        rows = rows or group.tip.splitlines()
        strokes = [mark.stroke for mark, _, _ in shown if isinstance(mark, Path) and mark.stroke]
        if len(group.ends) == 1:
            cards[group.ends[0]] = rows
            clusters[group.name].append(group.ends[0])
        else:
            arrows.append((group.ends, rows, [Stroke(), *strokes][-1]))
    names = {card: f"n{k}" for k, card in enumerate(cards)}
    for card, rows in cards.items():
        graph.node(names[card], _label(rows or [" "]))
    for number, title in enumerate(filter(None, clusters)):
        with graph.subgraph(name=f"cluster{number}") as cluster:
            cluster.attr(label=_label([title]), color=RULE)
            for card in clusters[title]:
                cluster.node(names[card])
    for (tail, head), rows, stroke in arrows:
        look = {"color": stroke.colour, "penwidth": str(stroke.width)}
        look |= {"style": "dashed"} if stroke.dash else {}
        graph.edge(names[tail], names[head], _label(rows) if rows else None, **look)
    return graph


def _with_ends(marks: Sequence[Mark], step: int) -> Iterator[Group]:
    for mark in marks:
        if isinstance(mark, Group) and step in mark.when:
            yield from [mark] if mark.ends else _with_ends(mark.marks, step)


def _label(rows: Sequence[str]) -> str:
    """An HTML-like label, the one kind in which Graphviz can be made to take all text literally."""
    cells = (escape(row, quote=False).replace("\\", "\\\\") for row in rows)
    return f'<<TABLE BORDER="0">{"".join(f"<TR><TD>{cell}</TD></TR>" for cell in cells)}</TABLE>>'
