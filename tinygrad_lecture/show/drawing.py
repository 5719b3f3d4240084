"""`draw`: the right picture for whatever it is given."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..engine import Value, newest_first
from ..engine.undo import undoing
from ..engine.vectors import total
from ..nn import Embedding, Module
from ..nn.nested import flattened
from ..nn.structure import layers_of, parts_of
from ..record import Connection, Part, Run, Unit, Use, lecture_index
from ..record.uses import Weights
from .blocks import view as block_view
from .graph import view as graph_view
from .network import view as network_view
from .network.layer_numbers import Colours, Network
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
        return _of_a_model(subject, options)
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
        return graph_view.picture(nodes, names, options)
    if isinstance(subject, Unit):
        return graph_view.unit_picture(subject, options)
    if isinstance(subject, presentation.Stepped):
        return presentation.presented(subject, **vars(options)).picture()
    raise TypeError(
        "draw takes a Value or a list of them, a model, a run, a part, a connection, "
        f"a unit or a step, not {type(subject).__name__}"
    )


def _of_a_model(model: Module, options: Options) -> Picture:
    """Only a call shows what a model's own code does, so any but a plain one is called."""
    if options.edges == "gradients":
        raise ValueError("a network alone has no gradients: draw net.backprop(x, t)")
    options.refuse("a model; draw its loss or its run", "around", "depth", "use")
    if model.is_plain:
        layers = [*map(Weights.of, layers_of(model))]
        return network_view.picture(Network(layers, options, Colours.of_weights(layers)))
    about, parts = f"The layers of {type(model).__name__}", parts_of(model.named_modules())
    run = None if options.x is None else _called(model, options.x)
    for x in _guesses(parts) if run is None else ():
        with suppress(Exception):  # the model's own code may refuse a guess in any way
            run, about = _called(model, x), f"{about}, called on zeros (x= gives another input)"
            break
    if run:
        return block_view.picture(Network.of(run, options), about)
    if not parts:
        raise ValueError(f"{type(model).__name__} has no layers: give an input, draw(model, x=…)")
    layers = list(map(Weights.of, parts.values()))
    net = Network(layers, options, Colours.of_weights(layers), names=list(parts), opened="model")
    body = network_view.panels(net.matrices, network_view.BODY.height)
    note = "To see how they are joined, give an input: draw(model, x=…)."
    return network_view.titled(net, about, [body], True, [note])


def _guesses(parts: dict[str, Any]) -> Iterator[Any]:
    """A vector that fits the first layer; or a short sequence, of numbers or of such vectors."""
    first = next(iter(parts.values()), None)
    size = 3 if first is None or isinstance(first, Embedding) else Weights.of(first).W.shape[1]
    yield from ([0.0] * size, [0.0] * 3, [[0.0] * size] * 3, 0.0)


def _called(model: Module, x: Any) -> Run:
    with undoing(model):
        return model.backprop([x], [0], loss=lambda y, t: total(*flattened(y)))
