"""The graph of a Value, of one neuron of a run, or of a backward pass under way."""

from __future__ import annotations

from ...engine import Value
from ...engine.backward import gradients, newest_first
from ...nn import Unit
from ..names import Names
from .graph import Graph, Reading, differs
from .lettering import line, number
from .options import Options
from .picture import Drawing
from .scene import stacked, written


def of_value(root: Value, options: Options) -> Drawing:
    """The graph with the `.grad` that its nodes hold."""
    nodes, held = newest_first(root), {}
    for node in nodes:
        if node.latest is not None or node.grad:
            grad, remark = node.grad or 0.0, ""
            if node.latest is not None and differs(grad, node.latest):
                remark = f"latest pass: {number(node.latest, options.digits or 4)}"
            held[node] = Reading(grad, remark=remark)
    return Graph(nodes, Names(nodes, options.symbols), held, options).drawing(held.items())


def of_unit(unit: Unit, options: Options) -> Drawing:
    """One neuron opened up, with the run's gradients. Of a batch, the first example is shown."""
    run = unit.run.example(1)
    a, z = run.unit_nodes(1, unit.l, unit.j)
    if a is None:
        raise ValueError(f"the loss does not use unit {unit.j} of layer {unit.l}: it has no graph")
    grads = gradients(run.root)
    inside = set(newest_first(a if z is None else z, since=a)) | set(a.inputs)
    nodes = [node for node in grads if node in inside]
    everything = list(grads)
    names = Names(everything, options.symbols)
    names = Names(everything, options.symbols, shift=unit.l - names.places[a].l)
    known = {node: Reading(grads[node]) for node in nodes}
    drawing = Graph(nodes, names, known, options).drawing(known.items())
    title = f"Unit {unit.j} of layer {options.symbols.layer_number(unit.l)}"
    title += f", example 1 of {unit.run.examples}" if unit.run.examples > 1 else ""
    scene = stacked([written(line(title, bold=True), 20), drawing.scene], 12)
    return drawing._replace(scene=scene, description=f"{title}. {drawing.description}")
