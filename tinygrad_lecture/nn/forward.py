"""The forward pass of a row of neurons, and the note it leaves on the graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..engine.value import Value, make_node
from ..engine.vectors import affine, operands_of, softmax, weighted_sum
from .activations import Activation, activate

if TYPE_CHECKING:
    from .modules import Layer, Neuron


@dataclass(eq=False, slots=True)
class Call:
    """One call of a Layer or Neuron: a list entry per unit.

    The nodes it made point here, with `node.origin = (call, unit, role)`; `unit` counts from 0 and
    `role` is "a" or "z". A linear unit has one node, whose role is "a". The call does not point
    back at them, so a graph has no cycles and is freed at once.
    """

    owner: Layer | Neuron
    neurons: tuple[Neuron, ...]
    inputs: tuple[Any, ...]
    numbers: tuple[float, ...]  # the inputs' data
    operands: list[tuple[Any, ...]] = field(default_factory=list)  # weights, inputs, bias
    saved: list[tuple[float, ...]] = field(default_factory=list)  # their data
    activations: list[Activation] = field(default_factory=list)
    a: list[float] = field(default_factory=list)
    z: list[float] = field(default_factory=list)

    def parameters(self, row: tuple[Any, ...]) -> tuple[Any, ...]:
        """A unit's weights and then its bias, from its entry of `operands` or `saved`."""
        n = len(self.inputs)
        return row[:n] + row[2 * n :]


def forward(
    owner: Layer | Neuron, neurons: Sequence[Neuron], x: Any, with_softmax: bool = False
) -> list[Value]:
    """z = σ(w·x + b) for each neuron."""
    inputs, numbers = _one_example(x)
    call = Call(owner, tuple(neurons), inputs, numbers)
    outputs = []
    for unit, neuron in enumerate(neurons):
        a = _weighted_sum(neuron, inputs, numbers)
        z = activate(neuron.activation, a)
        z.origin = call, unit, "z"
        a.origin = call, unit, "a"
        call.operands.append(a.inputs)
        call.saved.append(a.saved)
        call.activations.append("softmax" if with_softmax else neuron.activation)
        call.a.append(a._data)
        outputs.append(z)
    if with_softmax:
        outputs = softmax(outputs)
        for unit, z in enumerate(outputs):
            z.origin = call, unit, "z"
    call.z = [z._data for z in outputs]
    return outputs


def _one_example(x: Any) -> tuple[tuple[Any, ...], tuple[float, ...]]:
    if not isinstance(x, Iterable) or getattr(x, "ndim", 1) == 0:
        x = [x]
    elif getattr(x, "ndim", 1) > 1 or (isinstance(x, list) and x and isinstance(x[0], list)):
        raise ValueError(
            "a call takes one example, as a flat list; for many, use net.predict(X), "
            "net.loss(X, T) or [net(x) for x in X]"
        )
    return operands_of(x, "a unit's input")


def _weighted_sum(neuron: Neuron, inputs: tuple[Any, ...], numbers: tuple[float, ...]) -> Value:
    w, b = neuron.w, neuron.b
    if len(w) != len(inputs):
        raise ValueError(f"this unit takes {len(w)} input(s) but was given {len(inputs)}")
    try:
        weights, bias = [weight._data for weight in w], 0.0 if b is None else b._data
    except AttributeError:
        raise TypeError("weights and biases are Values: to set one, assign to its .data") from None
    a = affine(weights, numbers, bias)
    if b is None:
        return make_node(a, weighted_sum, (*w, *inputs), (*weights, *numbers))
    return make_node(a, weighted_sum, (*w, *inputs, b), (*weights, *numbers, bias))
