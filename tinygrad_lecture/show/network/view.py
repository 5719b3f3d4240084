"""The still picture of a network: the fullest diagram that fits a slide, and its matrices."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...record import lecture_index
from .. import style
from ..scene.lettering import line, roughly
from ..scene.marks import (
    SLIDE_HEIGHT,
    SLIDE_WIDTH,
    Group,
    Progress,
    Scene,
    beside,
    flowed,
    paragraph,
    stacked,
    written,
)
from ..scene.picture import Picture
from ..scene.step_layouts import Room
from ..style import BACKWARD, FORWARD, MUTED
from ..text.numbers import number
from ..text.run_symbols import share_note
from . import grids
from .diagram import Detail, Diagram, fullest_diagram
from .equations import Equations
from .layer_numbers import LISTED_EXAMPLES, Network

MAX_HEAT_MAPS = 12
BODY = Room(SLIDE_WIDTH, SLIDE_HEIGHT - 170)  # a slide without the title, the key and the notes
PANEL = Room(800, 420)


def picture(net: Network) -> Picture:
    """The picture of a network or a run."""
    picked = net.options.layers is not None
    diagram = None if picked else fullest_diagram(net, BODY, Progress())
    parts, notes = [diagram.scene()] if diagram else [], _notes(net, diagram)
    if not diagram or diagram.dots:
        shown = _chosen_layers(net)
        if len(shown) < len(net.W):
            listed = ", ".join(map(str, shown))
            notes.append(
                f"Shown: l = {listed} of {len(net.W)} weight matrices; layers= picks others."
            )
        left = BODY.height - sum(part.height + 20 for part in parts)
        parts.append(panels([(net, l) for l in shown], float("inf") if picked else left))
    if not diagram:  # nothing to see, but DOT then has a node for each layer
        layers = list(enumerate(net.sizes, 1))
        chain = [Group([], tip=f"{n} units", name=net.heading(l)[0], ends=(l,)) for l, n in layers]
        chain += [Group([], tip=str(net.symbols.w(l)), ends=(l, l + 1)) for l, _ in layers[:-1]]
        parts[-1] = replace(parts[-1], marks=[*parts[-1].marks, *chain])
    what = "δ·z for every connection" if net.run else "The weights"
    about = f"{what} of {net.opened or f'a {net.shape} network'}"
    return titled(net, about, parts, not diagram or diagram.dots, notes)


def titled(net: Network, about: str, parts: list[Scene], key: bool, notes: list[str]) -> Picture:
    """The `parts` under the rule for the gradients, or else under what they are `about`."""
    body, title = stacked(parts, 22, centred=True), written(line(about, bold=True), 22)
    room, n = max(body.width, 800), net.symbols
    scales = {"weights": net.colours.values}
    if net.run:
        scales = {f"{n.error_signal} and gradients": net.colours[1], "values": net.colours[0]}
        delta, z, whose = n.error_signal, n.unit_output, "one use's share of " if net.share else ""
        formula = line(whose, "∂", net.loss, f"/∂{n.weight} = ", net.rule(delta, z))
        gloss = [
            line(f"{delta}: the error signal at the receiving unit", colour=BACKWARD),
            line(f"{z}: the input to the connection", colour=FORWARD),
        ]
        formula = tuple(span._replace(bold=True) for span in formula)
        parts = [written(formula, 26), beside([written(text, 18) for text in gloss], 36)]
        title = flowed(parts, room, 36, 0, centred=True)
    footer = [grids.shade_key(scales, room)] if key else []
    footer += [paragraph(" ".join(notes), room)] if notes else []
    return Picture(stacked([title, body, *footer], 12), " ".join([f"{about}.", *notes]))


def panels(matrices: Sequence[tuple[Network, int]], height: float) -> Scene:
    """Each network's W⁽ˡ⁾, or in a run its gradient: with numbers if `height` has room for all."""
    for numbered in True, False:
        each = [_panel(net, l, net.digits if numbered else 0) for net, l in matrices]
        scene = flowed(each, SLIDE_WIDTH, 44, 24)
        if scene.height <= height:
            break
    return scene


def _panel(net: Network, l: int, digits: int) -> Scene:
    equations, (name, kind) = Equations(net, l + 1), net.heading(l + 1)
    about = f"  {net.sizes[l - 1]} → {net.sizes[l]} {kind}"
    if off := sum(layer == l + 1 for layer, _ in net.off):
        about += f", {off} {net.off_word}"
    heading = line(line(name if net.opened else f"into {name}", bold=True), about, colour=MUTED)
    if not net.count or net.options.edges == "weights":
        return stacked([written(heading), grids.equation(equations.parameters(), digits, PANEL)], 4)
    largest = roughly(style.largest(net.layer(l + 1).grad_W))
    footer = line(f"largest gradient: {largest}", colour=MUTED)
    return stacked([written(heading), equations.gradient(digits, PANEL), written(footer)], 4)


def _chosen_layers(net: Network) -> Sequence[int]:
    wanted, count = net.options.layers, len(net.W)
    if wanted is None:
        half = MAX_HEAT_MAPS // 2
        return [l for l in range(1, count + 1) if l <= half or l > count - half]
    chosen = list(wanted) if isinstance(wanted, Iterable) else [wanted]
    if not 1 <= len(chosen) <= MAX_HEAT_MAPS:
        raise ValueError(f"layers= takes 1 to {MAX_HEAT_MAPS} values of l, not {len(chosen)}")
    return [lecture_index(l, "l in layers=", count) + 1 for l in chosen]


def _notes(net: Network, diagram: Diagram | None) -> list[str]:
    notes, run, n = [], net.run, net.symbols
    as_matrices = not diagram or diagram.dots
    if run and as_matrices:
        notes.append(f"The loss is {net.loss} = {number(run.loss, net.digits)}.")
    if net.count > 1:
        shown = "one number for each" if net.count <= LISTED_EXAMPLES else "their range"
        how = f"a unit shows {shown}"
        if as_matrices:
            how = f"they run across {n.error_signal} and down {n.unit_output}"
        row = "use" if net.opened or not run else run.row
        one = "draw(…, use=1)" if net.opened else "draw(run.example(n))"
        notes.append(f"The sum is over {net.count:,} {row}s; {how}. For one: {one}.")
    if not diagram or diagram.words.detail is not Detail.FULL:
        notes += net.labels_note()
    if run and not run.per_example:
        notes.append(
            f"{n.error_signal} is ∂{n.objective}/∂{n.pre_activation} for the loss that was given."
        )
        notes += share_note(run)
    if net.highlighted:
        notes.append(f"Highlighted: {net.tip(*net.highlighted)}")
    return notes
