"""The numbers that a step of a run reads and finds, as matrices that fit a room."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ...engine import Value
from ...record import Array, Run, Use
from ...record.stages import NetworkStep
from ...record.wiring import from_the_loss, passed_on, terms_into
from ..network import grids
from ..network.equations import Equations, Terms
from ..network.grids import Grid
from ..network.layer_numbers import Network, list_name
from ..scene.lettering import line, shortened
from ..scene.marks import END, Scene
from ..scene.step_layouts import Room
from ..scene.style import BACKWARD, FORWARD
from ..text.names import names_of
from ..text.notation import Notation
from ..text.run_symbols import signal_loss

MOST_VECTORS = 5  # on each side of a step between layers
MOST_ACROSS, MOST_DOWN = 6, 4  # of the numbers of one of them


def close_up(net: Network, steps: Sequence[NetworkStep], room: Room) -> Scene:
    """The picture for the `steps` of one stage of one layer, or for one step between layers."""
    first, schedule = steps[0], steps[0].schedule
    if not first.part:
        return _between_layers(net, first, room)
    use = first.block if isinstance(first.block, Use) else None
    if net.opened:
        net = net.opened_at(use or first.part)
    lit = [(row, range(step.index, step.index + 1)) for row, step in enumerate(steps)]
    by_unit = schedule.by == "unit"
    equations = Equations(
        net,
        2 if net.opened else first.l,
        lambda row: range(steps[row if by_unit else 0].index, END),
        lit if by_unit else (),
    )
    key = {net.symbols.error_signal: net.colours.gradients, "values": net.colours.values}
    if first.stage == "forward":
        return grids.equation(equations.forward(), net.digits, room, {"values": net.colours.values})
    if use:
        return grids.equation(equations.error(use), net.digits, room, key)
    if first.stage == "gradient":
        return equations.gradient(net.digits, room, key)
    # A small change of weight would not show in three figures.
    return grids.equation(equations.update(schedule.lr or 0.0), net.options.digits or 5, room, key)


def _between_layers(net: Network, step: NetworkStep, room: Room) -> Scene:
    """A step that is about no layer: what it reads and what it finds, as rows."""
    run, n, (values, gradients) = step.run, net.options.symbols, net.colours
    nodes = (step.nodes or step.block.handed_on) if step.block else [p.node for p in run.loose]
    found, known = dict(zip(nodes, step.result.tolist(), strict=True)), range(step.index, END)
    backwards, loss = step.stage in ("error", "gradient"), signal_loss(run, n, 1)
    scale, read = gradients if backwards else values, {}
    if step.stage == "forward":
        read = {x: x._data for v in nodes for x in v.inputs if isinstance(x, Value)}
    elif step.stage == "error":
        back = (term for v in nodes for term in terms_into(run.wiring, v))
        later = (term.reader for term in back if not from_the_loss(run.wiring, term))
        read = {x: passed_on(run.wiring, x) for x in later if isinstance(x, Value)}

    def grid(name: str, numbers: Sequence[float]) -> Grid:
        title = line(name, colour=FORWARD)
        if backwards:
            title = line("∂", loss if step.block else net.loss, "/∂", name, colour=BACKWARD)
        return Grid(title, _in_rows(numbers), scale)

    terms: Terms = []
    operands = _vectors(run, n, read.keys() - found.keys())
    for name, vector in operands if len(operands) <= MOST_VECTORS else ():
        terms += ["", grid(name, [read[node] for node in vector])]
    for k, (name, vector) in enumerate(_vectors(run, n, found)[-MOST_VECTORS:]):
        result = grid(name, [found[node] for node in vector])._replace(when=lambda row: known)
        terms += ["→" if terms and not k else "", result]
    return grids.equation(terms, net.digits, room, {"gradients" if backwards else "values": scale})


def _in_rows(numbers: Sequence[float]) -> Array:
    """One row; or several equal ones, if that lets a longer vector show its numbers."""
    count = len(numbers)
    widths = [k for k in range(1, MOST_ACROSS + 1) if count % k == 0 and count <= MOST_DOWN * k]
    return np.reshape(numbers, (-1, max(widths, default=count)))


def _vectors(run: Run, n: Notation, nodes: Iterable[Value]) -> list[tuple[str, list[Value]]]:
    """The nodes in named groups: by label, or else by the layer or operation that made them."""
    names, senders, groups = names_of(run, n), run.wiring.senders, defaultdict(list)
    for node in sorted(nodes, key=lambda node: node.serial):
        layer = senders[node][0].part.title if node in senders else ""
        name = list_name(node) or layer or run.wiring.leaves.get(node)
        maker = node.op.symbol if node.op else "", run.wiring.blocks.of.get(node)
        groups[name or maker].append(node)
    vectors = []
    for name, vector in groups.items():
        if not isinstance(name, str):  # it goes by the names in the working
            first, *others = map(names, vector)
            name = ", ".join([first, "…", others[-1]] if len(others) > 1 else [first, *others])
        vectors.append((shortened(name, 16), vector))
    return vectors
