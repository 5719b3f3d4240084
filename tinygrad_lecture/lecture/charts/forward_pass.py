"""The forward pass, a layer at a time: the diagram beside the matrix product."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from ...arguments import count, listed
from ...nn import MLP
from ...record.stages import Schedule
from ...show.network import grids
from ...show.network.diagram import Detail, Diagram, unit_tint
from ...show.network.grids import Grid
from ...show.network.layer_numbers import Network
from ...show.network.view import forward_terms
from ...show.options import Options
from ...show.scene.lettering import line
from ...show.scene.marks import Scene, beside, stacked, written
from ...show.scene.picture import Drawing, Picture
from ...show.text.numbers import number
from ..constructions import checked_mlp, worked_example

MAX_UNITS, MAX_LAYERS = 4, 5  # what fits at a size that a lecture hall can read


def next_layer(
    layer: int = 2, unit: int = 0, x: Sequence[float] = (1, -1), net: MLP | None = None
) -> Picture:
    """The worked example (or `net`) computed up to `layer`. Each row has its unit's colour.

    A `unit` above 0 lights that unit alone, and writes out its sum.
    """
    diagram, product, caption, step = _scenes(layer, unit, x, net)
    scene = stacked([beside([diagram, product], 28), written(line(caption), 20)], 14, centred=True)
    return Picture(Drawing(scene, caption, [], []), step)


def in_parts(**settings: Any) -> tuple[list[Picture], str]:
    """The same as two pictures and their caption, which a narrow page can put below each other."""
    *scenes, caption, step = _scenes(**settings)
    return [Picture(Drawing(scene, caption, [], []), step) for scene in scenes], caption


def _scenes(layer: int, unit: int, x: Any, net: MLP | None) -> tuple[Scene, Scene, str, int]:
    net = worked_example() if net is None else checked_mlp(net)
    if max(net.sizes) > MAX_UNITS or len(net.sizes) > MAX_LAYERS:
        raise ValueError(
            f"this picture fits {MAX_LAYERS} layers of {MAX_UNITS} units, not {net.sizes}: "
            'for more, use net.backprop(x, t).steps(by="unit")'
        )
    layer = count(layer, "layer", len(net.sizes))
    unit = count(unit, "unit", net.sizes[layer - 1], least=0)
    run = net.signals(np.sum(net(listed(x, "x", MAX_UNITS))))
    view, schedule = (
        Network.of(run, Options()),
        Schedule(run, "unit" if unit else "layer", None),
    )
    step = schedule.index("forward", layer, unit or 1) if layer > 1 else -1
    diagram = Diagram(view, Detail.VALUE, schedule, range(step, step + 1)).scene()
    tints = {j - 1: unit_tint(j) for j in ([unit] if unit else range(1, MAX_UNITS + 1))}
    if layer == 1:
        terms: list[Any] = [Grid(line("x = ", view.symbols.z(1)), run.x.T, {})]
    else:
        terms = forward_terms(view, layer, shades=tints)
        terms[1] = cast(Grid, terms[1])._replace(shades={})  # the inputs' rows are no unit's
    product, caption = grids.equation(terms, 3, np.inf, 20), _caption(view, layer, unit)
    room = max(product.width, 120 * max(net.sizes) + 240)  # so that nothing jumps between layers
    product = Scene(
        [product.at((room - product.width) / 2, 180 - product.height / 2)], room, diagram.height
    )
    return diagram, product, caption, step


def _caption(view: Network, l: int, unit: int) -> str:
    if l == 1:
        return "The input is layer 1."
    run, n, name = view.run, view.symbols, view.heading(l)[1]
    assert run is not None
    if not unit:
        then = "The layer is linear, so z = a." if name == "linear" else f"Then z = {name}(a)."
        return f"Each row of {n.w(l - 1)} holds the weights into one unit of layer {l}. {then}"
    j, b = unit - 1, run.layer(l).b
    factor = partial(number, digits=4, bracket=True)
    pairs = zip(run.W(l - 1)[j], run.z(l - 1), strict=True)
    terms = [f"{factor(w)}×{factor(z)}" for w, z in pairs] + ([] if b is None else [factor(b[j])])
    return (
        f"{n.a(l, unit)} = {' + '.join(terms)} = {number(run.a(l)[j], 4)},   "
        f"{n.z(l, unit)} = {number(run.z(l)[j], 4)}"
    )
