"""Optimisers and the training loop."""

from .fitting import fit
from .history import DivergenceError, History
from .optimizers import SGD, Adam, Optimizer

__all__ = ["SGD", "Adam", "DivergenceError", "History", "Optimizer", "fit"]
