"""Which controls and buttons each demo has. The playground has a file of its own."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from ...arguments import listed
from ...live import Html, Menu, Number, Slider, Sliders, Switch, action, button, tag
from ...live.controls import evenly
from ...nn import MLP
from ...nn.activations import title
from ...show.text.notation import Symbol
from ..charts import deep_flow, descents, features, forward_pass, representation
from ..constructions import checked_mlp, worked_example
from .demo import Demo

STEPS_A_FRAME = 4
Kind = TypeVar("Kind", bound=Demo)


def _at(demo: Kind, **settings: Any) -> Kind:
    demo.set(**settings)
    return demo


def _counter(label: str, start: int, stops: Iterable[int]) -> Slider:
    return Slider(label, start, list(stops), whole=True)


def _sliders(letter: str, start: Sequence[float], stops: Sequence[float]) -> Sliders:
    parts = [Slider(str(Symbol(letter).at(j)), x, stops) for j, x in enumerate(start, 1)]
    return Sliders(letter, tuple(start), parts)


class AdaptiveBasisDemo(Demo):
    """Its buttons count the steps of descent, and any other change starts them again."""

    hidden = ("steps",)

    def buttons(self) -> Iterable[Html]:
        return self.play_button(), button("Step", self.step), button("Reset", self.reset)

    def move(self, key: str, value: Any) -> None:
        self.change({"steps": 0, key: value})

    def advance(self) -> None:
        self.step(STEPS_A_FRAME)

    @action
    def step(self, steps: int = 1) -> None:
        """Take more steps, up to the most that there can be."""
        self.change({"steps": min(self.settings["steps"] + steps, features.MAX_STEPS)})
        self.playing &= self.settings["steps"] < features.MAX_STEPS

    @action
    def reset(self) -> None:
        """Put the bumps back."""
        self.change({"steps": 0})


def adaptive_basis(bumps: int = 2, steps: int = 0, lr: float = 0.1) -> Demo:
    """Fixed bumps beside learned ones. Play runs gradient descent on the centres and widths."""
    demo = AdaptiveBasisDemo(
        "adaptive basis",
        features.adaptive_basis,
        bumps=_counter("bumps", 2, range(1, features.MAX_BUMPS + 1)),
        lr=Slider("step size η", 0.1, [0.01, 0.03, 0.1, 0.3]),
        steps=Number("steps", 0, whole=True),
    )
    return _at(demo, bumps=bumps, steps=steps, lr=lr)


class NextLayerDemo(Demo):
    """Its buttons walk through the layers and their units."""

    hidden = ("layer", "unit")
    net: MLP

    def buttons(self) -> Iterable[Html]:
        yield button("Back", self.move_layer, -1, data_key="ArrowLeft")
        yield button("Next layer", self.move_layer, 1, primary=True, data_key="ArrowRight")
        yield button("Next unit", self.next_unit)

    def picture(self) -> Html:
        pictures, caption = forward_pass.in_parts(**self.settings, net=self.net)
        parts = [
            tag("div", Html(p.svg), style=f"flex:{p.width} 1 {p.width // 2}px") for p in pictures
        ]
        return tag("div.paper.parts", parts, tag("p", caption))

    @action
    def move_layer(self, by: int) -> None:
        """Go to a whole layer, stopping at the ends."""
        self.change(
            {"layer": min(max(self.settings["layer"] + by, 1), len(self.net.sizes)), "unit": 0}
        )

    @action
    def next_unit(self) -> None:
        """Go to the next unit, in this layer or the next."""
        layer, unit = self.settings["layer"], self.settings["unit"]
        if layer > 1 and unit < self.net.sizes[layer - 1]:
            self.change({"unit": unit + 1})
        elif layer < len(self.net.sizes):
            self.change({"layer": layer + 1, "unit": 1})


def next_layer(
    layer: int = 2, unit: int = 0, x: Sequence[float] = (1, -1), net: MLP | None = None
) -> Demo:
    """The forward pass of the worked example (or `net`), a layer or a unit at a time."""
    net = worked_example() if net is None else checked_mlp(net)
    demo = NextLayerDemo(
        "next layer",
        partial(forward_pass.next_layer, net=net),
        layer=Number("layer", 2, whole=True),
        unit=Number("unit", 0, whole=True),
        x=_sliders("x", [(-1) ** i for i in range(net.sizes[0])], evenly(-2, 2, 0.5)),
    )
    demo.net = net
    return _at(demo, layer=layer, unit=unit, x=x)


def sigmoid_staircase(
    units: int = 10, steepness: float = 100, target: str | Callable[[float], Any] = "sine"
) -> Demo:
    """A sigmoid layer's staircase against a target: choose the units and their steepness."""
    demo = Demo(
        "sigmoid staircase",
        representation.sigmoid_staircase,
        units=_counter("units M", 10, range(1, 61)),
        steepness=Slider("steepness k", 100, [3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000]),
        target=Menu("target", "sine", representation.TARGETS.keys()),
    )
    return _at(demo, units=units, steepness=steepness, target=target)


def weighted_relus(
    weights: Sequence[float] = (2, -4, 3), knots: Sequence[float] = (0.1, 0.4, 0.7), bias: float = 0
) -> Demo:
    """ReLU terms and their sum: move each weight and each knot."""
    weights = listed(weights, "the weights", representation.MAX_TERMS)
    knots = listed(knots, "the knots", representation.MAX_TERMS)
    demo = Demo(
        "weighted ReLUs",
        representation.weighted_relus,
        weights=_sliders("w", weights, evenly(-5, 5, 0.25)),
        knots=_sliders("τ", knots, evenly(0, 1, 0.05)),
        bias=Slider("bias", 0, evenly(-1, 1, 0.1)),
    )
    return _at(demo, bias=bias)


class DepthDemo(Demo):
    """The one-layer network catches up only when asked."""

    hidden = ("matched",)

    def buttons(self) -> Iterable[Html]:
        yield button("Match the deep curve", self.match, primary=True)

    @action
    def match(self) -> None:
        """Give the one-layer network the deep one's curve."""
        self.change({"matched": self.settings["depth"]})


def depth(depth: int = 3, matched: int = 1) -> Demo:
    """Raise the depth, then let one wide layer match the deep curve and compare the units."""
    demo = DepthDemo(
        "depth",
        representation.depth,
        depth=_counter("depth", 3, range(1, 7)),
        matched=Number("matched", 1, whole=True),
    )
    return _at(demo, depth=depth, matched=matched)


def step_size(eta: float = 0.5, steps: int = 6, start: float = 2.0) -> Demo:
    """Gradient descent on ½θ²: descent, overshoot and divergence as η grows."""
    demo = Demo(
        "step size",
        descents.step_size,
        eta=Slider("step size η", 0.5, evenly(0.05, 3, 0.05)),
        steps=_counter("steps", 6, range(1, 21)),
        start=Slider("start θ₀", 2, evenly(-3, 3, 0.5)),
    )
    return _at(demo, eta=eta, steps=steps, start=start)


class RandomDemo(Demo):
    """A demo with a button that moves its seed on."""

    hidden, again = ("seed",), "Draw new batches"

    def buttons(self) -> Iterable[Html]:
        yield button(self.again, self.draw_again)

    @action
    def draw_again(self) -> None:
        """Use the next seed."""
        self.change({"seed": self.settings["seed"] + 1})


def sgd_noise(eta: float = 0.5, batch_size: int = 4, steps: int = 60, seed: int = 0) -> Demo:
    """SGD's paths around the minimum: change η and the batch size, and watch the band ±√V."""
    demo = RandomDemo(
        "SGD noise",
        descents.sgd_noise,
        eta=Slider("step size η", 0.5, evenly(0.05, 1.95, 0.05)),
        batch_size=_counter("batch size B", 4, [1, 2, 4, 8, 16, 32, 64]),
        steps=_counter("steps", 60, [30, 60, 120, 240]),
        seed=Number("seed", 0, whole=True),
    )
    return _at(demo, eta=eta, batch_size=batch_size, steps=steps, seed=seed)


def gradient_flow(**settings: Any) -> Demo:
    """Gradients that vanish, explode or hold. It takes the settings of `figures.gradient_flow`."""
    demo = RandomDemo(
        "gradient flow",
        deep_flow.gradient_flow,
        depth=_counter("hidden layers", 10, [*range(2, 21), 25, 30, 35, 40]),
        activation=Menu(
            "activation", "sigmoid", {name: title(name) for name in deep_flow.ACTIVATIONS}
        ),
        init=Menu("weights' scale", "glorot", {name: name.title() for name in deep_flow.SCALES}),
        gain=Slider("times", 1, [0.25, 0.5, 0.7, 1, 1.4, 2, 3, 4, 6, 10]),
        skips=Switch("skips", False),
        seed=Number("seed", 0, whole=True),
    )
    demo.again = "Draw new weights"
    return _at(demo, **settings)
