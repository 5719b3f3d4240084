"""How the error signal shrinks or grows on its way back through a deep network."""

import random
from typing import Any

import numpy as np

from ...arguments import choice, count, within
from ...engine.floats import to_figures
from ...nn import Layer, Module
from ...record import Array
from ...show.charts.chart import Axis, Chart, Dots, Drawn, Line, Panel, around
from ...show.palette import BLUE, INK, RED
from ...show.text.numbers import number

WIDTH, EXAMPLES, MAX_DEPTH = 8, 3, 40
ACTIVATIONS, SCALES = ("sigmoid", "tanh", "relu", "linear"), ("glorot", "he")
STEADY = 10  # how much δ may change from end to end before the title speaks of it


class Deep(Module):
    """Equal hidden layers and one output. With `skips`, each adds its result to its input."""

    def __init__(self, depth: int, activation: str, init: str, gain: float, skips: bool, seed: int):
        source, self.skips = random.Random(seed), skips
        self.layers = [
            Layer(WIDTH, WIDTH, activation, seed=source, init=init) for _ in range(depth)
        ]
        for layer in self.layers:
            for weight in layer.parameters():
                weight.data *= gain
        self.out = Layer(WIDTH, 1, "linear", seed=source)

    def __call__(self, h: Any) -> Any:
        for layer in self.layers:
            h = [a + b for a, b in zip(h, layer(h), strict=True)] if self.skips else layer(h)
        return self.out(h)


def gradient_flow(
    depth: int = 10,
    activation: str = "sigmoid",
    init: str = "glorot",
    gain: float = 1.0,
    skips: bool = False,
    seed: int = 0,
) -> Chart:
    """The size of z, δ and δ·z in each layer of an untrained network, on random examples.

    The hidden weights are drawn at the scale `init`, and then multiplied by `gain`.
    """
    depth, seed = count(depth, "depth", MAX_DEPTH, least=2), count(seed, "seed", least=0)
    activation, init = choice(activation, "activation", ACTIVATIONS), choice(init, "init", SCALES)
    net = Deep(depth, activation, init, within(gain, "gain", 0.01, 10), skips, seed)
    draws = np.random.default_rng(seed)
    run = net.backprop(draws.normal(size=(EXAMPLES, WIDTH)), draws.normal(size=EXAMPLES))
    parts = [run[f"layers.{k}"] for k in range(depth)]
    inputs, signals = np.array([p.inputs for p in parts]), np.array([p.delta for p in parts])
    z, delta = _size(inputs), _size(signals)
    product = _size(signals[..., :, None] * inputs[..., None, :])
    forward = _panel("Forward", [(z, BLUE, "o", "z, the layer's input")])
    curves = [(delta, RED, "s", "δ, the error signal"), (product, INK, "^", "δ·z, the gradient")]
    if not delta[0]:
        return Chart([forward, _panel("Backward: δ is 0", curves)], "No gradient gets through.")
    ratio = delta[0] / delta[-1]
    fate = "vanishes" if ratio < 1 / STEADY else "explodes" if ratio > STEADY else "holds"
    caption = (
        f"δ in the first hidden layer is {number(to_figures(ratio, 2), 5)} times δ in the last."
    )
    return Chart([forward, _panel(f"Backward: δ {fate}", curves)], caption)


def _size(numbers: Array) -> Array:
    """The root mean square for each layer. `hypot` keeps the squares in range."""
    rows = numbers.reshape(len(numbers), -1)
    return np.asarray(np.hypot.reduce(rows, axis=1) / np.sqrt(rows.shape[1]))


def _panel(title: str, curves: list[tuple[Array, str, str, str]]) -> Panel:
    layers = np.arange(len(curves[0][0])) + 1
    marks: list[Drawn] = []
    for size, colour, marker, name in curves:
        marks += [
            Line(layers, size, colour, 2),
            Dots(layers, size, colour, marker=marker, name=name),
        ]
    # Always at least these powers of ten, so that a level curve looks level.
    every = np.concatenate([[1e-3, 10], *(size[size > 1e-300] for size, *_ in curves)])
    y = Axis("root mean square", every.min() / 2, every.max() * 2, log=True)
    return Panel(title, around("hidden layer", layers, whole=True), y, marks)
