"""The graph of a Value, or of one neuron of a run."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine import Value, gradients, newest_first
from ...record import Unit
from ..options import Options
from ..scene.lettering import line
from ..scene.marks import Progress, paragraph, stacked, written
from ..scene.picture import Picture
from ..text.names import Names, names_of
from ..text.numbers import DIGITS
from ..text.working import Working
from .cards import Wording
from .graph import Graph


def picture(nodes: Sequence[Value], names: Names, options: Options) -> Picture:
    """The graph of `nodes`, which come newest first, with the `.grad` that they hold."""
    held = {v: [(-1, v.grad or 0.0)] for v in nodes if v.latest is not None or v.grad}
    words = Wording(names, options.digits or DIGITS, held, Progress(), held=True)
    graph = Graph(nodes, words, options)
    return Picture(graph.scene(), graph.description)


def unit_picture(unit: Unit, options: Options) -> Picture:
    """One neuron opened up, with the run's gradients. Of several uses, the first is shown."""
    if not unit.uses:
        raise ValueError(f"{unit.part.title} was never called, so its units have no graph")
    first = unit.uses[0]
    run = unit.run if unit.run.share_of else unit.run.example(first.example)
    use = run[unit.part.name].uses[first.number - 1]
    a, z = use.a[unit.j - 1], use.z[unit.j - 1]
    title = f"Unit {unit.j} of {Working(run, options.symbols).title(unit.part)}"
    if not first.alone:
        title += f", use {first.number}"
    if unit.run.examples > 1:
        title += f", {run.row} {first.example} of {unit.run.examples}"
    if a is None:
        title += " has no graph: the loss does not use it"
        return Picture(written(line(title)), f"{title}.")
    grads = gradients(run.root)
    inside = set(newest_first(a if z is None else z, since=a)) | set(a.inputs)
    nodes = [node for node in grads if node in inside]
    sums, names = {node: [(-1, grads[node])] for node in nodes}, names_of(run, options.symbols)
    graph = Graph(nodes, Wording(names, options.digits or DIGITS, sums, Progress()), options)
    parts = [written(line(title, bold=True), 20), graph.scene()]
    if not use.alone:
        note = "A weight's grad is the sum over all the layer's uses, of which this is one."
        parts.append(paragraph(note, parts[-1].width))
    return Picture(stacked(parts, 12), f"{title}. {graph.description}")
