"""The graph of a Value, or of one neuron of a run."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine import Value
from ...engine.graph import newest_first
from ...engine.sweep import gradients
from ...engine.vectors import total
from ...record import Unit
from ..blocks import view as block_view
from ..options import Options
from ..scene.lettering import line
from ..scene.marks import paragraph, stacked, written
from ..scene.picture import Drawing
from ..text.names import Names
from ..text.numbers import number
from ..text.working import Working
from .cards import DIGITS, Reading, differs
from .graph import Graph


def drawing(roots: Sequence[Value], options: Options) -> Drawing:
    """The graph under `roots`, with the `.grad` that its nodes hold."""
    nodes, held = newest_first(total(*roots))[1:], {}  # a sum gives them one root
    names = Names(nodes, options.symbols)
    if len(roots) == 1 and (run := block_view.in_place_of(nodes, names, options)):
        return block_view.drawing(run, options, folded=len(nodes))
    for node in nodes:
        if node.latest is not None or node.grad:
            grad, remark = node.grad or 0.0, ""
            if node.latest is not None and differs(grad, node.latest):
                remark = f"latest pass: {number(node.latest, options.digits or DIGITS)}"
            held[node] = Reading(grad, remark=remark)
    return Graph(nodes, names, held, options).drawing(held.items())


def unit_drawing(unit: Unit, options: Options) -> Drawing:
    """One neuron opened up, with the run's gradients. Of several uses, the first is shown."""
    if not unit.uses:
        raise ValueError(f"{unit.part.title} was never called, so its units have no graph")
    first = unit.uses[0]
    run = unit.run if unit.run.share_of else unit.run.example(first.example)
    use = run[unit.part.name].uses[first.number - 1]
    a, z = use.a[unit.j - 1], use.z[unit.j - 1]
    title = f"Unit {unit.j} of {Working(run, options.symbols).title(unit.part)}"
    title += "" if first.alone else f", use {first.number}"
    title += f", {run.row} {first.example} of {unit.run.examples}" * (unit.run.examples > 1)
    if a is None:
        title += " has no graph: the loss does not use it"
        return Drawing(written(line(title)), f"{title}.")
    grads = gradients(run.root)
    inside = set(newest_first(a if z is None else z, since=a)) | set(a.inputs)
    nodes = [node for node in grads if node in inside]
    names = Names(list(grads), options.symbols, run)
    known = {node: Reading(grads[node]) for node in nodes}
    drawn = Graph(nodes, names, known, options, given=set(a.inputs)).drawing(known.items())
    parts = [written(line(title, bold=True), 20), drawn.scene]
    if not use.alone:
        note = "A weight's grad is the sum over all the layer's uses, of which this is one."
        parts.append(paragraph(note, drawn.scene.width))
    scene = stacked(parts, 12)
    return drawn._replace(scene=scene, description=f"{title}. {drawn.description}")
