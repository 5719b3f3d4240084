"""How the error signal shrinks or grows on its way back through a deep network."""

import random
from typing import Any

import numpy as np

from ...arguments import choice, count, within
from ...nn import Layer, Module
from ...record import Array
from ...show.charts.chart import Chart
from ...show.charts.gradient_sizes import sizes_in, sizes_panel
from ...show.charts.panels import Axis
from ...show.text.numbers import number, to_figures

WIDTH, EXAMPLES, MAX_DEPTH = 8, 3, 40
ACTIVATIONS, SCALES = ("sigmoid", "tanh", "relu", "linear"), ("glorot", "he")
STEADY, DRASTIC = 30, 100  # factors by which δ may change and "hold", and must to "vanish"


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
    sizes = sizes_in([run[f"layers.{k}"].uses for k in range(depth)])
    delta, x = sizes[1], Axis("hidden layer", 0.6, depth + 0.4, whole=True)
    if not delta.all():
        title, caption = "δ is 0", "No gradient gets through to the first layer."
        if delta[0]:
            caption = f"Hidden layer {delta.argmin() + 1} gets no gradient."
    else:
        swing = number(to_figures(delta.max() / delta.min(), 2), 5)
        title = f"On its way back, δ {fate(delta)}"
        caption = f"The largest δ is {swing} times the smallest."
    # Always these powers of ten, so that the axis stands still while little changes.
    return Chart([sizes_panel(title, x, sizes, np.append(sizes, [1e-3, 10]))], caption)


def fate(delta: Array) -> str:
    """What the whole curve of δ does, judged by the straight line that fits its logarithm best."""
    heights, layers = np.log(delta), np.linspace(0, 1, len(delta))
    if np.ptp(heights) <= np.log(STEADY):
        return "holds"
    rise = np.polyfit(layers, heights, 1)[0]  # towards the output, which is where δ starts
    if abs(rise) < np.ptp(heights - rise * layers):
        return "is uneven"
    if abs(rise) < np.log(DRASTIC):
        return "shrinks" if rise > 0 else "grows"
    return "vanishes" if rise > 0 else "explodes"
