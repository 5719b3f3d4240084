"""The network view: the most detailed diagram that fits a slide, and heat maps for the rest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from ...record import Array, lecture_index
from ...record.stages import Schedule
from ..scene import style
from ..scene.dot import DotNode, Edge
from ..scene.lettering import Line, line, roughly, transposed
from ..scene.marks import (
    END,
    SLIDE_HEIGHT,
    SLIDE_WIDTH,
    Scene,
    flowed,
    key,
    paragraph,
    spoiler,
    stacked,
    written,
)
from ..scene.picture import Drawing
from ..scene.style import BACKWARD, FORWARD, MUTED
from ..text.numbers import number
from ..text.pen import share_note
from . import grids
from .diagram import Detail, Diagram
from .grids import Grid
from .layer_numbers import LISTED_EXAMPLES, Network

MAX_LABELLED, MAX_UNITS, MAX_LAYERS = 36, 16, 12  # connections into a layer; units in one; layers
MAX_HEAT_MAPS = 12
TRIMMINGS = 130  # the height of the title and the legend


def drawing(net: Network) -> Drawing:
    """The still picture of a network or a run."""
    diagram = (
        None if net.options.layers is not None else best_diagram(net, SLIDE_HEIGHT - TRIMMINGS)
    )
    parts = [diagram.scene()] if diagram else []
    notes = _notes(net, diagram)
    if not diagram or diagram.detail is Detail.NONE:
        shown = _chosen_layers(net)
        if len(shown) < len(net.W):
            listed = ", ".join(map(str, shown))
            notes.append(
                f"Shown: l = {listed} of {len(net.W)} weight matrices; layers= picks others."
            )
        left = SLIDE_HEIGHT - TRIMMINGS - sum(part.height + 20 for part in parts)
        for room in 1000.0, 0.0:  # numbers if the slide has room for them all, else colours alone
            panels = flowed([panel(net, l, room) for l in shown], SLIDE_WIDTH, 44, 28)
            if panels.height <= left or net.options.layers is not None:
                break
        parts.append(panels)
    body = stacked(parts, 20, centred=True)
    room = max(body.width, 760)
    keys = [legend(diagram, room)] if diagram else []
    if not diagram or diagram.detail is Detail.NONE:
        keys.append(grids.shade_key(net.scales, room))
    footer = stacked([*keys, *(paragraph(note, room) for note in notes)], 2)
    scene = stacked([title(net, room), body, footer], 16)
    return Drawing(scene, " ".join([description(net), *notes]), *skeleton(net, diagram))


def best_diagram(
    net: Network, height: float, schedule: Schedule | None = None, shown: range = range(0)
) -> Diagram | None:
    """The most detailed diagram that fits a slide's width and `height`, if any does."""
    if max(net.sizes) > MAX_UNITS or len(net.sizes) > MAX_LAYERS:
        return None
    if max(matrix.size for matrix in net.W) <= MAX_LABELLED:
        for detail in (Detail.FULL, Detail.WORKED, Detail.NUMBER):
            diagram = Diagram(net, detail, schedule, shown)
            if diagram.width <= SLIDE_WIDTH and diagram.height <= height:
                return diagram
    return Diagram(net, Detail.NONE, schedule, shown)


def legend(diagram: Diagram, room: float) -> Scene:
    """What the edges show. In a stepper that changes once the gradients start."""
    net = diagram.net

    def entries(what: str) -> Scene:
        parts = [
            written(line(f"Width: the size of the {what}", colour=MUTED)),
            key(style.signed(1, 2), "positive"),
            key(style.signed(-1, 2), "negative"),
            key(style.NOTHING_FLOWS, "zero"),
        ]
        if any(any(net.off(l)) for l in diagram.layers):
            mark = f"crossed: {net.off_word}" if diagram.detail is Detail.NONE else net.off_word
            why = "off for every example" if net.off_word == "dead" else "for this example"
            note = f"{mark} ({why}), so {net.symbols.error_signal} is 0"
            parts.append(spoiler(written(line(note, colour=MUTED))))
        return flowed(parts, room, 28, 0)

    weights, gradients = entries("weight"), entries("gradient")
    switch = diagram.weights_shown.stop if diagram.weights_shown else -1
    marks = [weights.at(0, 0, range(-1, switch)), gradients.at(0, 0, range(switch, END))]
    return Scene([m for m in marks if m.when], gradients.width, gradients.height)


def description(net: Network) -> str:
    """The picture in a sentence."""
    what = "δ·z for every connection" if net.run else "The weights"
    return f"{what} of {net.opened or f'a {net.shape} network'}."


def skeleton(
    net: Network, diagram: Diagram | None, step: int = -1
) -> tuple[list[DotNode], list[Edge]]:
    """The nodes and edges for DOT: units and connections, or layers when there are too many."""
    if not diagram:
        layers = enumerate(net.sizes, start=1)
        nodes = [DotNode([*map(line, net.heading(l)), line(f"{size} units")]) for l, size in layers]
        return nodes, [Edge(k, k + 1, line(net.symbols.w(k + 1))) for k in range(len(net.W))]
    nodes = [
        DotNode(
            [
                line(fact.symbol, " = " * bool(fact.value), fact.value)
                for fact in facts
                if step in fact.when
            ]
            + [line(net.off_word)]
            * (net.off(l)[j - 1] and step in diagram.reached("forward", l, j)),
            ", ".join(net.heading(l)),
        )
        for (l, j), facts in diagram.facts.items()
    ]
    run = net.run if step not in diagram.weights_shown else None
    matrices = [rows.grad_W for rows in net.rows] if run else net.W
    top, before = style.largest(*matrices), [0, *accumulate(net.sizes)]
    edges = []
    for l, j, i in diagram.connections():
        label = net.gradient(l, j, i) if run else net.weight(l, j, i)
        stroke = style.signed(matrices[l - 1][j - 1, i - 1], top)
        ends = before[l - 1] + i - 1, before[l] + j - 1
        known = not run or step in diagram.reached("gradient", l + 1, j)
        edges.append(Edge(*ends, label, stroke) if known else Edge(*ends))
    return nodes, edges


def forward_terms(net: Network, l: int, **marking: Any) -> list[Grid | str]:
    """W z + b = a → z for layer l, with a column per example. `marking` goes to the units' rows."""
    n, layer, weights = net.symbols, net.layer(l), net.weights[l - 2]
    given = {key: value for key, value in marking.items() if key != "when"}

    def vector(title: Line, rows: Array, look: dict[str, Any]) -> Grid:
        most = grids.MOST_ROWS, grids.MOST_EXAMPLES
        return Grid(title, rows.T, net.values, most=most)._replace(**look)

    return [
        Grid(line(n.w(l - 1)), weights.W, net.values)._replace(**given),
        vector(line(n.z(l - 1), colour=FORWARD), layer.inputs, {}),
        *(() if weights.b is None else ("+", vector(line(n.b(l)), weights.b[None], given))),
        "=",
        vector(line(n.a(l)), layer.a, marking),
        f"{net.heading(l)[1]} →",
        vector(line(n.z(l), colour=FORWARD), layer.z, marking),
    ]


def gradient_panel(
    net: Network,
    l: int,
    product: Grid,
    room: float,
    height: float = grids.TALLEST,
    examples: int = grids.MOST_EXAMPLES,
) -> Scene:
    """The gradient of W⁽ˡ⁾ as an outer product. In a batch, δ has a column and z a row per example.

    `product` brings the timing and the marking of the rows.
    """
    n, layer = net.symbols, net.layer(l + 1)
    delta = Grid(
        line(n.delta(l + 1), colour=BACKWARD),
        layer.delta.T,
        net.gradients,
        lit=product.lit,
        most=(product.most[0], examples),
    )
    z = Grid(
        line(n.z(l), colour=FORWARD),
        layer.inputs,
        net.values,
        most=(examples, product.most[1]),
    )
    rule = net.rule(n.delta(l + 1), transposed(n.z(l)))
    title = line("its share of " * net.share, "∂", net.loss, "/∂", n.w(l), " = ", rule)
    return grids.outer_product(delta, z, product._replace(title=title), net.digits, room, height)


def panel(net: Network, l: int, room: float) -> Scene:
    """W⁽ˡ⁾, or in a run its gradient, under a heading."""
    chosen, n = net.highlighted(), net.symbols
    ringed = (chosen[1] - 1, chosen[2] - 1) if chosen and chosen[0] == l else None
    off = sum(net.off(l + 1))
    name, kind = net.heading(l + 1)
    about = f"  {net.sizes[l - 1]} → {net.sizes[l]} {kind}" + f", {off} {net.off_word}" * bool(off)
    parts = [written(line(line("into " * (not net.opened), name, bold=True), about, colour=MUTED))]
    if net.count and net.options.edges != "weights":
        gradient = net.layer(l + 1).grad_W
        parts.append(gradient_panel(net, l, Grid((), gradient, net.gradients, ringed=ringed), room))
        largest = roughly(style.largest(gradient))
        return stacked([*parts, written(line(f"largest gradient: {largest}", colour=MUTED))], 4)
    terms = [Grid(line(n.w(l)), net.W[l - 1], net.values, ringed=ringed)]
    if (biases := net.weights[l - 1].b) is not None:
        terms.append(Grid(line(n.b(l + 1)), biases[:, None], net.values))
    return stacked([*parts, grids.equation(terms, net.digits, room)], 4)


def _chosen_layers(net: Network) -> Sequence[int]:
    wanted, count = net.options.layers, len(net.W)
    if wanted is None:
        half = MAX_HEAT_MAPS // 2
        return [l for l in range(1, count + 1) if l <= half or l > count - half]
    chosen = list(wanted) if isinstance(wanted, Iterable) else [wanted]
    if not 1 <= len(chosen) <= MAX_HEAT_MAPS:
        raise ValueError(f"layers= takes 1 to {MAX_HEAT_MAPS} values of l, not {len(chosen)}")
    return [lecture_index(l, "l in layers=", count) + 1 for l in chosen]


def title(net: Network, room: float, about: str = "") -> Scene:
    """The rule for the gradients, and what its letters mean; or else what it is `about`."""
    if not net.run:
        return written(line(about or description(net).removesuffix("."), bold=True), 22)
    delta, z, w = net.symbols.error_signal, net.symbols.unit_output, net.symbols.weight
    formula = line(
        "one use's share of " * net.share, "∂", net.loss, f"/∂{w} = ", net.rule(delta, z)
    )
    gloss = [
        line(f"{delta}: the error signal at the receiving unit", colour=BACKWARD),
        line(f"{z}: the input to the connection", colour=FORWARD),
    ]
    parts = [written(tuple(span._replace(bold=True) for span in formula), 26)]
    parts += [Scene([written(text, 18).at(0, 7)], written(text, 18).width, 34) for text in gloss]
    return flowed(parts, room, 36, 0)


def _notes(net: Network, diagram: Diagram | None) -> list[str]:
    notes, run, n = [], net.run, net.symbols
    if run and not diagram:
        notes.append(f"The loss is {net.loss} = {number(run.loss, net.digits)}.")
    if net.count > 1:
        shown = "one number for each" if net.count <= LISTED_EXAMPLES else "their range"
        how = f"a unit shows {shown}"
        if not diagram or diagram.detail is Detail.NONE:
            how = f"they run across {net.symbols.error_signal} and down {net.symbols.unit_output}"
        one = "draw(…, use=1)" if net.opened else "draw(run.example(n))"
        notes.append(f"The sum is over {net.count:,} {net.row}s; {how}. For one: {one}.")
    if not diagram or diagram.detail is not Detail.FULL:
        notes += net.labels_note()
    if run and not run.per_example:
        notes.append(
            f"{n.error_signal} is ∂{n.objective}/∂{n.pre_activation} for the loss that was given."
        )
        notes += share_note(run)
    if chosen := net.highlighted():
        notes.append(f"Highlighted: {net.tip(*chosen)}")
    return notes
