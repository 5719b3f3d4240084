"""The networks that the lecture builds by hand."""

from ..nn import MLP


def worked_example() -> MLP:
    """The lecture's 2-3-2-1 ReLU network. Its example is x = (1, −1), with target t = 1."""
    W = [[[1, 0.5], [-0.5, 1], [1, -1]], [[1, -1, 0.5], [-0.5, 0.5, 1]], [[1.2, -0.8]]]
    b = [[0, 0.5, -1], [0, -0.25], [0.1]]
    return MLP.from_weights(W, b)
