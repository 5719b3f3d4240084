"""Optimisers and the training loop."""

from .ending import DivergenceError
from .fitting import fit
from .history import History
from .optimizers import SGD, Adam, Optimizer

__all__ = ["SGD", "Adam", "DivergenceError", "History", "Optimizer", "fit"]
