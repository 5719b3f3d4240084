import numpy as np
import pytest

import tinygrad_lecture as tl

X, T = np.array([[2, 3, -1], [3, -1, 0.5], [0.5, 1, 1], [1, 1, -1]]), np.array([1, -1, -1, 1])
own_tanh = tl.Op("squash", tl.tanh.forward, lambda a: 1 - tl.tanh(a) ** 2)
TANHS = ["tanh", tl.tanh, own_tanh, lambda a: 2 * tl.sigmoid(2 * a) - 1]


@pytest.mark.parametrize("output", TANHS)
def test_the_network_of_the_micrograd_video(output):
    net = tl.MLP(3, [4, 4, 1], activation="tanh", output=output, seed=0)
    z = [X]
    for W, b in zip(*net.weights(), strict=True):
        z.append(np.tanh(z[-1] @ W.T + b))
    y = z[-1][:, 0]
    assert net.loss(X, T).data == pytest.approx(np.mean((y - T) ** 2) / 2)
    delta = (y - T) * (1 - y**2)
    assert net.backprop(X, T).grad_W(3)[0] == pytest.approx(delta @ z[-2] / 4)
    assert tl.fit(net, X, T, steps=300, lr=0.3, compiled=True).compiled
    assert net.predict(X) == pytest.approx(T, abs=0.15)


def test_an_output_of_ones_own_has_squared_error_even_if_it_ends_in_a_sigmoid():
    net = tl.MLP.from_weights([[[0.0]]], output=lambda a: tl.sigmoid(2 * a))
    assert net.loss([1], 3).data == 0.5 * 2.5**2


@pytest.mark.parametrize("compiled", [False, None])
def test_outputs_that_are_not_probabilities_are_refused_on_every_path(compiled):
    net = tl.MLP.from_weights([[[1.0], [1.0]]], output="sigmoid")
    with pytest.raises(ValueError, match="sum to"):
        tl.fit(net, [0] * 40 + [3], [0] * 41, 0.0, 500, loss=tl.cross_entropy, compiled=compiled)
