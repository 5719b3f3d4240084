"""Neurons, layers and networks, and their losses."""

from .calls import label
from .dropout import Dropout
from .layers import Embedding, Layer, Neuron
from .losses import binary_cross_entropy, cross_entropy, squared_error
from .mlp import MLP
from .module import Module

__all__ = [
    "MLP", "Dropout", "Embedding", "Layer", "Module", "Neuron",
    "binary_cross_entropy", "cross_entropy", "label", "squared_error",
]  # fmt: skip
