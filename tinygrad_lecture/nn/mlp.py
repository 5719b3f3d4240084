"""The multilayer perceptron."""

from collections.abc import Sequence
from itertools import pairwise
from os import PathLike
from typing import Any, Self

import numpy as np

from .activations import Activation, Activations, name_of, one_per_layer
from .calls import scoped
from .columns import in_order, kept_columns
from .examples import Array
from .layers import Layer
from .module import Module
from .storage import saving
from .weights import Init, Seed, generator, network_sizes, read_weights


class MLP(Module):
    """Layers of neurons: `MLP(2, [16, 16, 1])` has 2 inputs, two hidden layers and 1 output.

    `activation` is for the hidden layers: one for all, or a list with one each; ReLU by default.
    `output` is the last layer's activation, linear by default. It decides the loss: a cross-entropy
    for "sigmoid" and "softmax", and squared error for any other.
    """

    def __init__(
        self,
        nin: int,
        nouts: Sequence[int] = (),
        activation: Activations | None = None,
        output: Activation | None = None,
        bias: bool = True,
        seed: Seed = None,
        init: Init = None,
    ) -> None:
        sizes, source = network_sizes(nin, nouts), generator(seed)
        kinds = one_per_layer(activation, output, hidden=len(nouts) - 1)
        self.layers = [
            Layer(*shape, kind, bias=bias, seed=source, init=init)
            for shape, kind in zip(pairwise(sizes), kinds, strict=True)
        ]

    @scoped
    def __call__(self, x: Any) -> Any:
        """The output for one example: a Value, or a list of Values for several outputs."""
        if self.columns:
            x = in_order(x, kept_columns(self))
        for layer in self.layers:
            x = layer(x)
        return x

    @classmethod
    def from_weights(
        cls,
        W: Any,
        b: Any = None,
        activation: Activations | None = None,
        output: Activation | None = None,
    ) -> Self:
        """A network with these weights. `W[k]` has a row per receiving unit.

        Without `b` it has no biases. An entry that is a Value becomes the parameter itself.
        """
        matrices, biases = read_weights(W, b)
        sizes = [len(matrix) for matrix in matrices]
        net = cls(len(matrices[0][0]), sizes, activation, output, bias=b is not None, seed=0)
        for k, layer in enumerate(net.layers):
            for j, neuron in enumerate(layer.neurons):
                neuron.w = matrices[k][j]
                neuron.b = None if b is None else biases[k][j]
                neuron._drawn = None
        return net

    @property
    def sizes(self) -> list[int]:
        """The number of units in each layer, inputs first."""
        return [len(self.layers[0].neurons[0].w)] + [len(layer.neurons) for layer in self.layers]

    @property
    def output(self) -> str:
        """The last layer's activation."""
        return name_of(self.layers[-1].activation)

    @property
    def is_plain(self) -> bool:
        own_call = type(self).__call__ is not _MLP_CALL
        return not own_call and all(getattr(layer, "is_plain", False) for layer in self.layers)

    def weights(self) -> tuple[list[Array], list[Array]]:
        """Copies of the weight matrices and bias vectors. Absent biases are zeros."""
        units = [layer.neurons for layer in self.layers]
        W = [np.array([[w.data for w in unit.w] for unit in layer]) for layer in units]
        b = [np.array([0.0 if u.b is None else u.b.data for u in layer]) for layer in units]
        return W, b

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        activation: Activations | None = None,
        output: Activation | None = None,
    ) -> Self:
        """Read a saved network. A custom `activation` or `output` must be given again."""
        net: Self = saving.load(cls, path, activation, output)
        return net

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(repr, self.layers))}]"


_MLP_CALL = MLP.__call__  # as written here, whatever a notebook assigns to it
