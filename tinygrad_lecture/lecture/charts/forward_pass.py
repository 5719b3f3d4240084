"""The forward pass, a layer at a time: the diagram beside the matrix product."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arguments import count, listed
from ...nn import MLP
from ...nn.structure import checked_mlp
from ...show.network import grids
from ...show.network.equations import Equations, Terms
from ...show.network.grids import Grid
from ...show.network.layer_numbers import Network
from ...show.network.layout import Column, unit_boxes
from ...show.options import Options
from ...show.scene.lettering import line
from ...show.scene.marks import ALWAYS, Mark, Path, Scene, Text, beside, stacked, written
from ...show.scene.picture import Picture
from ...show.scene.step_layouts import Room
from ...show.style import INK, MUTED, PAPER, Stroke, colour, tint
from ...show.text.numbers import number, with_minus_signs
from ...show.text.working import Working
from ..constructions import worked_example

MAX_UNITS, MAX_LAYERS = 4, 5  # what fits at a size that a lecture hall can read
CIRCLE, HEADER, BODY = 54, 58, 240


def next_layer(
    layer: int = 2, unit: int = 0, x: Sequence[float] = (1, -1), net: MLP | None = None
) -> Picture:
    """The worked example (or `net`) computed up to `layer`. Each row has its unit's colour.

    A `unit` above 0 lights that unit alone, and writes out its sum.
    """
    diagram, product, caption = in_parts(layer, unit, x, net)
    scene = stacked([beside([diagram, product], 28), written(line(caption), 18)], 14, centred=True)
    return Picture(scene, caption)


def in_parts(layer: int, unit: int, x: Any, net: MLP | None) -> tuple[Scene, Scene, str]:
    """The diagram, the product and their caption, which a narrow page can put below each other."""
    net = worked_example() if net is None else checked_mlp(net)
    if max(net.sizes) > MAX_UNITS or len(net.sizes) > MAX_LAYERS:
        raise ValueError(
            f"this picture fits {MAX_LAYERS} layers of {MAX_UNITS} units, not {net.sizes}: "
            'for more, use net.backprop(x, t).steps(by="unit")'
        )
    layer = count(layer, "layer", len(net.sizes))
    unit = count(unit, "unit", net.sizes[layer - 1], least=0)
    run = net.signals(np.sum(net(listed(x, "x", MAX_UNITS))))
    view = Network.of(run, Options())
    done = range(unit or net.sizes[layer - 1]) if layer > 1 else range(0)
    lit = {j: tint(colour(j), 0.35) for j in (done[-1:] if unit else done)}
    terms: Terms = [Grid(line("x = ", view.symbols.z(1)), run.x.T, {})]
    if layer > 1:
        terms = Equations(view, layer, lambda j: ALWAYS if j in done else range(0)).forward()
        for k, term in enumerate(terms):
            if isinstance(term, Grid):  # the second holds the inputs, whose rows are no unit's
                terms[k] = term._replace(shades=lit if k != 1 else {})
    product = grids.equation(terms, 3, Room(np.inf, np.inf), size=20)
    room = max(product.width, 120 * max(net.sizes) + 240)  # so that nothing jumps between layers
    placed = product.at((room - product.width) / 2, HEADER + (BODY - product.height) / 2 - 16)
    diagram = _circles(view, layer, done, lit)
    return diagram, Scene([placed], room, diagram.height), _caption(view, layer, unit)


def _circles(view: Network, layer: int, done: range, lit: dict[int, str]) -> Scene:
    """Each unit holds its z once that is worked out. One that is `lit` colours its connections."""
    columns = [Column(size, CIRCLE, CIRCLE, 44 if k else 4) for k, size in enumerate(view.sizes)]
    boxes = unit_boxes(columns, BODY)
    edges, units = list[Mark](), list[Mark]()
    for l, column in enumerate(boxes, 1):
        (name, kind), x = view.heading(l), column[0].middle[0]
        units.append(Text(x, 12 - HEADER, line(name, bold=True), size=18))
        units.append(Text(x, 35 - HEADER, line(kind, colour=MUTED)))
        for j, box in enumerate(column):
            fill, stroke = PAPER, None
            if l == layer and j in lit:
                fill, stroke = lit[j], Stroke(colour(j), 3.5)
            if l > 1:
                into = "".join(
                    "M{} {}L{} {}".format(*sender.right, *box.left) for sender in boxes[l - 2]
                )
                edges.insert(len(edges) if stroke else 0, Path(into, stroke or Stroke()))
            units.append(box._replace(fill=fill, stroke=stroke or Stroke(INK), radius=CIRCLE / 2))
            if l < max(layer, 2) or (l == layer and j in done):
                units.append(Text(*box.middle, line(number(round(view.z(l)[0, j], 2))), size=18))
    across = boxes[-1][0].right[0] + 4
    return Scene([Scene(edges + units, across, BODY).at(0, HEADER)], across, HEADER + BODY)


def _caption(view: Network, l: int, unit: int) -> str:
    if l == 1:
        return "The input is layer 1."
    run, n, name = view.run, view.symbols, view.heading(l)[1]
    assert run is not None
    if not unit:
        then = "The layer is linear, so z = a." if name == "linear" else f"Then z = {name}(a)."
        return f"Each row of {n.w(l - 1)} holds the weights into one unit of layer {l}. {then}"
    working, use = Working(run), run.layer(l).uses[0]
    a, z = working.pre_activation(use, unit), working.output(use, unit)
    return with_minus_signs(f"{a.left} = {a.numbers[0]} = {a.answer},   {z.left} = {z.answer}")
