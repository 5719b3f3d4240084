"""The graph of a Value, or of one neuron: a card per node, with local derivatives on the edges."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import groupby

from ...engine import Value, gradients, newest_first
from ...engine.stepping import Flow, sweep
from ...record import Unit
from .. import style
from ..options import Options
from ..scene.lettering import line
from ..scene.marks import ALWAYS, SLIDE_WIDTH, Box, Progress, Scene, paragraph, stacked, written
from ..scene.picture import Picture
from ..scene.step_layouts import SHEET
from ..text.names import Names, names_of
from ..text.numbers import DIGITS, counted, number
from ..text.tables import visible
from ..text.working import Working
from . import cards
from .cards import Wording
from .diagram import PLAIN, ROW, Arrow, Card, Fact, Spot, diagram, listing
from .layout import TooTangled

LONGEST_ROW = 10  # a formula with a longer chain of operations runs down the page, not across it
NARROWEST = 700  # leaves room for the notes, and for a step's caption
NARROWING = "draw(loss, around=node, depth=2), with a Value or its label"


class Graph:
    """The cards and arrows for `nodes`, which come newest first."""

    def __init__(self, nodes: Sequence[Value], words: Wording, options: Options) -> None:
        options.refuse("a graph of Values", "layers")
        self.words, self.options, self.total = words, options, len(nodes)
        self.used = {x: n for v in reversed(nodes) for x, n in zip(v.inputs, v.saved, strict=True)}
        self.highlighted = options.among(nodes, "highlight")
        if options.around is not None or options.depth is not None:
            centres = options.among(nodes, "around") or nodes[:1]
            nodes = cards.narrowed(nodes, centres, 2 if options.depth is None else options.depth)
        try:
            if cards.too_large(nodes):
                raise TooTangled
            self._arrange([[node] for node in reversed(nodes)])
        except TooTangled:
            self._arrange(cards.folded(nodes, words.names.places))
        subject = f"A computation graph of {counted(self.total, 'node')}."
        self.description = " ".join([subject, *self.omissions])

    def scene(
        self, lit: Iterable[tuple[Value, range]] = (), scrolling: float = 0, turned: bool = False
    ) -> Scene:
        """The picture, in which a node in `lit` glows at those steps, with its operands' edges.

        On a `scrolling` screen, which is at least that wide, it runs across however long it is.
        If `turned`, it runs down the page where it would have run across, and the reverse.
        """
        card = self.card_of.get
        spots = [Spot([card(v), *((card(x), card(v)) for x in v.inputs)], when) for v, when in lit]
        spots += [Spot([card(node)], chosen=True) for node in self.highlighted]
        graph = diagram(self.cards, self.arrows, spots, self.downwards != turned and not scrolling)
        graph, notes = graph.widened(scrolling or NARROWEST), self._notes() + self.omissions
        if not self.omissions and max(graph.width, graph.height) > SLIDE_WIDTH:
            notes.append(f"To see a part: {NARROWING}.")
        return stacked([graph, paragraph(" ".join(notes), graph.width)], 14)

    def _arrange(self, members: list[list[Value]]) -> None:
        """Make a card of each list of `members`, and join the cards."""
        card_of = self.card_of = {node: k for k, group in enumerate(members) for node in group}
        edges = [
            (tail, head)
            for head, group in enumerate(members)
            for tail in sorted({card_of[x] for v in group for x in v.inputs if x in card_of})
        ]
        self.omissions = []
        if (shown := len(card_of)) < self.total:
            self.omissions.append(f"Narrowed to {shown:,} of {self.total:,} nodes.")
        if len(members) < shown:
            folded = f"{shown:,} nodes in {len(members)} boxes, each with its count and range"
            self.omissions.append(f"Folded: {folded}. To open a part: {NARROWING}.")
        if any(tail > head for tail, head in edges):
            self.omissions.append("Edges that loop back to an earlier box are left out.")
        forward = [(tail, head) for tail, head in edges if tail < head]

        # Between two single nodes there is an edge for each operand, and elsewhere only one.
        alone = dict.fromkeys(group[0] for group in members if len(group) == 1)
        flows = [(node, flow) for node in alone for flow in _flows(node) if flow.target in alone]
        top = style.largest([self._amount(node, flow) for node, flow in flows])
        self.wires: dict[str, tuple[Value, Flow]] = {}  # by the name of the arrow
        self.arrows = [self._arrow(node, flow, top) for node, flow in flows]
        labelled = {arrow[:2] for arrow in self.arrows}
        self.arrows += [Arrow(*ends) for ends in forward if ends not in labelled]

        layers = list(map(self._layer, members))
        columns = _columns(layers, forward)
        self.cards: dict[Hashable, Card] = {
            k: Card(self._content(group), columns[k], layer=layers[k])
            for k, group in enumerate(members)
        }
        self.downwards = max(columns) > LONGEST_ROW and not any(layers)
        diagram(self.cards, self.arrows, (), self.downwards)  # raises if it is too tangled

    def on_a_sheet(self) -> Scene:
        """The picture, which runs down the page if that makes its text larger."""
        scenes = [self.scene()]
        if not (SHEET.holds(scenes[0]) or any(card.layer for card in self.cards.values())):
            scenes.append(self.scene(turned=True))
        return min(scenes, key=lambda s: max(s.width / SHEET.width, s.height / SHEET.height))

    def _amount(self, node: Value, flow: Flow) -> float:
        """What `edges=` shows as a width."""
        if self.options.edges != "gradients" or not flow.local:
            return flow.local
        if node not in self.words.sums:
            raise ValueError('edges="gradients" needs gradients: call backward() first')
        return self.words.sums[node][-1][1] * flow.local

    def _arrow(self, node: Value, flow: Flow, top: float) -> Arrow:
        words, edges = self.words, self.options.edges
        name = visible(f"{words.names(flow.target)} → {words.names(node)}")
        if name in self.wires:
            name += f" (operand {flow.position + 1})"
        self.wires[name] = node, flow
        known = words.progress.when("slopes", node)
        label = listing(Fact((), line(number(flow.local, words.digits)), known))
        look = (PLAIN, ALWAYS) if flow.delivered else (style.NOTHING_FLOWS, known)
        if edges:
            when = words.progress.when("error", node) if edges == "gradients" else known
            look = style.signed(self._amount(node, flow), top, 5), when
        return Arrow(self.card_of[flow.target], self.card_of[node], [look], label, name)

    def _layer(self, group: Sequence[Value]) -> str:
        names = self.words.names
        layers = {place.l if (place := names.places.get(node)) else None for node in group}
        l = layers.pop() if len(layers) == 1 else None
        return f"layer {names.notation.layer_number(l)}" if isinstance(l, int) else l or ""

    def _content(self, group: Sequence[Value]) -> Scene:
        """A card's rows. The first has a tint, unless the card is a leaf's."""
        node, values = group[0], [self.used.get(node, node.data) for node in group]
        if len(group) > 1:
            rows = listing(*self.words.folded(group, values))
        else:
            hidden = sum(x not in self.card_of for x in cards.operands(node))
            rows = listing(*self.words.single(node, values[0], hidden))
            if node.op is None:
                return rows
        tint = Box(-6, -1, rows.width + 12, ROW + 1, "#dde5f0", radius=6)
        return Scene([tint, *rows.marks], rows.width, rows.height)

    def _notes(self) -> list[str]:
        flows = [flow for _, flow in self.wires.values()]
        notes = ["On each edge: the local derivative."] if flows else []
        if not all(flow.delivered for flow in flows):
            notes.append("Nothing passes along a dotted edge.")
        if self.options.edges:
            what = "local derivative" if self.options.edges == "weights" else "gradient passed back"
            notes.append(f"Width: the {what}; a dashed edge is negative.")
        if any(flow.bypassed for flow in flows):
            notes.append(
                "The cross-entropy sends its gradient straight to the score; the way through the "
                "probability gives the same number and is not added again."
            )
        return notes


def _columns(layers: Sequence[str], edges: Sequence[tuple[int, int]]) -> list[int]:
    """A column for each card, given the edges in the order of their heads.

    A layer's units come as early as they can, after a column for its weights. Every other card
    waits until it is needed.
    """
    columns, fed = [0] * len(layers), {head for _, head in edges}
    gaps = {(a, b): 2 if layers[b] and layers[a] != layers[b] else 1 for a, b in edges}
    for tail, head in edges:
        columns[head] = max(columns[head], columns[tail] + gaps[tail, head])
    waiting = [(tail, head) for tail, head in edges if not (layers[tail] and tail in fed)]
    for tail, own in groupby(sorted(waiting, reverse=True), lambda edge: edge[0]):
        columns[tail] = min(columns[head] - gaps[tail, head] for _, head in own)
    return columns


def _flows(node: Value) -> Sequence[Flow]:
    """What `node` would hand to its operands if its own gradient were 1, unless they are many."""
    if not 0 < len(operands := cards.operands(node)) <= cards.MAX_EDGES:
        return []
    return next(sweep(node, since=max(operands, key=lambda x: x.serial)))[1]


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
