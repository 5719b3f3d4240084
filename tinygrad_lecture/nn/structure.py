"""What a model is made of: its layers and units, and whether it is an ordinary MLP."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeGuard

from ..engine import Value
from .calls import Call
from .layers import Layer, Neuron
from .members import weights_and_biases
from .mlp import MLP


def is_plain_mlp(model: object) -> TypeGuard[MLP]:
    """Whether it is an ordinary MLP: its weights and activations say all that it computes."""
    return isinstance(model, MLP) and model.is_plain


def checked_mlp(net: object) -> MLP:
    """An MLP, and not its sizes, its weights or one of its layers."""
    if not isinstance(net, MLP):
        raise TypeError(f"net is an MLP, not {net!r:.60}")
    return net


def layers_of(model: Any) -> Sequence[Any]:
    """An MLP's layers. A Layer or a Neuron on its own is a network of one."""
    return model.layers if isinstance(model, MLP) else [model]


def units_of(layer: Any) -> Sequence[Any]:
    """A Layer's neurons. A Neuron that stands alone is a layer of one."""
    return layer.neurons if isinstance(layer, Layer) else [layer]


def parts_of(modules: Mapping[str, Any]) -> dict[str, Layer | Neuron]:
    """The Layers among `modules`, and the Neurons that belong to none of them."""
    housed = {id(unit) for m in modules.values() if isinstance(m, Layer) for unit in m.neurons}
    return {
        path: module
        for path, module in modules.items()
        if isinstance(module, (Layer, Neuron)) and id(module) not in housed
    }


def modules_behind(calls: Iterable[Call]) -> dict[str, Any]:
    """The modules of the models that made `calls`, by path. Several models are lettered."""
    models = {}
    for call in calls:
        scope, model = call.scope, call.owner
        if scope and scope.model is not None and id(call.owner) in scope.paths:
            model = scope.model
        models[id(model)] = model
    modules: dict[str, Any] = {}
    for k, model in enumerate(models.values()):
        letter = chr(ord("A") + k) if k < 26 else k + 1
        mark = f"{type(model).__name__} {letter}" if len(models) > 1 else ""
        modules |= {f"{mark}.{path}".strip("."): m for path, m in model.named_modules().items()}
    return modules


def blueprint(model: object) -> tuple[Hashable, list[Value]] | None:
    """A description of an MLP that has no code of the user's, and its parameters."""
    if not (is_plain_mlp(model) and (own := weights_and_biases(model))):
        return None
    units = [
        tuple((len(unit.w), unit.b is None, unit.activation) for unit in units_of(layer))
        for layer in model.layers
    ]
    if any(type(activation) is not str for layer in units for _, _, activation in layer):
        return None
    kinds = tuple((type(layer).__name__, getattr(layer, "softmax", None)) for layer in model.layers)
    return (tuple(units), kinds), own
