"""`draw`: the right picture for whatever it is given."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..engine import Value, newest_first
from ..engine.vectors import total
from ..nn import Module
from ..record import Connection, Part, Run, Unit, Use, lecture_index
from .blocks import view as block_view
from .blocks import without_run
from .graph import of_values
from .network import view as network_view
from .network.layer_numbers import Network
from .options import Options
from .scene.picture import Picture
from .steps import presentation
from .text.names import Names


def draw(
    subject: Any,
    *,
    notation: Any = "lecture",
    edges: str | None = None,
    highlight: Any = None,
    digits: int | None = None,
    around: Any = None,
    depth: int | None = None,
    layers: Any = None,
    use: int | None = None,
    x: Any = None,
) -> Picture:
    """A picture of a Value's graph, a model, a run, a part, connection or unit of one, or a step.

    - `notation`: "lecture", "primer", "nielsen" or a dict of your own symbols.
    - `edges`: whether width and colour show "weights" or "gradients".
    - `highlight`: a connection or its (l, j, i); in a graph, Values or their labels.
    - `digits`: significant figures.
    - `around`, `depth`: narrow a graph to the nodes within `depth` operations of `around`.
    - `layers`: show only these W⁽ˡ⁾ of a network, as matrices.
    - `use`: show only this use of a part, counted from 1.
    - `x`: an input on which to call a model, to see how its layers are joined.
    """
    options = Options(notation, edges, highlight, digits, around, depth, layers, use, x)
    if isinstance(subject, Module):
        return without_run.picture(subject, options)
    options.refuse("anything but a model", "x")
    if isinstance(subject, Connection):
        options = replace(options, highlight=subject)
        subject = subject.run if subject.run.is_chain and use is None else subject.part
    if not isinstance(subject, Part):
        options.refuse("anything but a part of a run, such as run['cell']", "use")
    elif use is not None:
        subject = subject.uses[lecture_index(use, "use", len(subject.uses))]
    if isinstance(subject, Run):
        return block_view.picture(Network.of(subject, options))
    if isinstance(subject, (Part, Use)):
        return network_view.picture(Network.of(subject, options))
    roots = list(subject) if isinstance(subject, (list, tuple)) else [subject]
    if roots and all(isinstance(root, Value) for root in roots):
        nodes = newest_first(total(*roots))[1:]  # a sum gives them one root
        names = Names(nodes, options.symbols)
        if len(roots) == 1 and (run := block_view.in_place_of(nodes, names, options)):
            return block_view.picture(Network.of(run, options), folded=len(nodes))
        return of_values.picture(nodes, names, options)
    if isinstance(subject, Unit):
        return of_values.unit_picture(subject, options)
    if isinstance(subject, presentation.Stepped):
        return presentation.presented(subject, **vars(options)).picture()
    raise TypeError(
        "draw takes a Value or a list of them, a model, a run, a part, a connection, "
        f"a unit or a step, not {type(subject).__name__}"
    )
