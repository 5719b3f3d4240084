"""Neurons, layers and networks, their losses, and the δ·z record."""

from ..record import Connection, Run, Unit
from .embedding import Embedding
from .labels import label
from .layers import Layer, Neuron
from .losses import binary_cross_entropy, cross_entropy, squared_error
from .mlp import MLP
from .module import Module

__all__ = [
    "MLP", "Connection", "Embedding", "Layer", "Module", "Neuron", "Run", "Unit",
    "binary_cross_entropy", "cross_entropy", "label", "squared_error",
]  # fmt: skip
