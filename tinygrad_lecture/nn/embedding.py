"""A table of vectors, as a layer."""

from typing import Any

from ..engine.vectors import one_hot
from .initial_weights import Init, Seed
from .layers import Layer


class Embedding(Layer):
    """A vector of `width` Values for each of `count` tokens.

    It is a linear layer whose input is one-hot, so δ·z holds for it: the weights from token k get
    δ × 1, and all others δ × 0.
    """

    def __init__(self, count: int, width: int, *, seed: Seed = None, init: Init = None) -> None:
        super().__init__(count, width, "linear", bias=False, seed=seed, init=init)

    def __call__(self, token: Any) -> Any:
        """The vector of a token, which is a whole number from 0, as an int or a float."""
        return super().__call__(one_hot(token, self.sizes[0], "this Embedding's token"))

    def __repr__(self) -> str:
        return "Embedding({}, {})".format(*self.sizes)
