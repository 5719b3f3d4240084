"""A model without a run: its weights, and how a call joins its layers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...engine.undo import undoing
from ...engine.vectors import total
from ...nn import Embedding, Module
from ...nn.nested import flattened
from ...nn.structure import layers_of, parts_of
from ...record import Run
from ...record.uses import Weights
from ..network import view as network_view
from ..network.layer_numbers import Colours, Network
from ..options import Options
from ..scene.picture import Picture
from . import view as block_view


def picture(model: Module, options: Options) -> Picture:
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
