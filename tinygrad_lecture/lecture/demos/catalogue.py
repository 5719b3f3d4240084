"""Which controls and buttons each demo has. The playground has a file of its own."""

import copy
import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial, wraps
from typing import Any, ParamSpec

from ...arguments import listed
from ...live import Control, Html, Menu, Number, Slider, Sliders, Switch, tag
from ...live.controls import evenly
from ...nn import MLP
from ...nn.activations import title
from ...nn.structure import checked_mlp
from ...show.scene.picture import Picture
from ...show.text.notation import Symbol
from ..charts import deep_flow, descents, forward_pass, representation
from ..constructions import worked_example
from .demo import Button, Demo, Settings

STEPS_A_FRAME = 4
_Settings = ParamSpec("_Settings")


def _demo(
    name: str, chart: Callable[_Settings, Any], *buttons: Button, **controls: Control
) -> Callable[_Settings, Demo]:
    """A function that takes the chart's settings, and gives its demo."""

    @wraps(chart, assigned=("__name__", "__doc__"))
    def make(*settings: _Settings.args, **named: _Settings.kwargs) -> Demo:
        demo = Demo(name, chart, *buttons, **copy.deepcopy(controls))
        return demo.at(**inspect.signature(chart).bind(*settings, **named).arguments)

    return make


def _counter(label: str, start: int, stops: Iterable[int]) -> Slider:
    return Slider(label, start, list(stops), whole=True)


def _sliders(letter: str, start: Sequence[float], stops: Sequence[float]) -> Sliders:
    parts = [Slider(str(Symbol(letter).at(j)), x, stops) for j, x in enumerate(start, 1)]
    return Sliders(letter, tuple(start), parts)


def _more_steps(now: Settings, steps: int = 1) -> Settings:
    return {"steps": min(now["steps"] + steps, representation.MAX_STEPS)}


def _next_seed(now: Settings) -> Settings:
    return {"seed": now["seed"] + 1}


class AdaptiveBasisDemo(Demo):
    """It plays the steps of descent, and any other change starts them again."""

    def buttons(self) -> list[Html]:
        return [self.play_button(), *super().buttons()]

    def move(self, key: str, value: Any) -> None:
        self.change({"steps": 0, key: value})

    def advance(self) -> None:
        self.change(_more_steps(self.settings, STEPS_A_FRAME))
        self.playing = self.settings["steps"] < representation.MAX_STEPS


def adaptive_basis(bumps: int = 2, steps: int = 0, lr: float = 0.1) -> Demo:
    """Fixed bumps beside learned ones. Play runs gradient descent on the centres and widths."""
    return AdaptiveBasisDemo(
        "adaptive basis",
        representation.adaptive_basis,
        Button("Step", _more_steps),
        Button("Reset", lambda _: {"steps": 0}),
        bumps=_counter("bumps", 2, range(1, representation.MAX_BUMPS + 1)),
        lr=Slider("step size η", 0.1, [0.01, 0.03, 0.1, 0.3]),
        steps=Number("steps", 0, whole=True),
    ).at(bumps=bumps, steps=steps, lr=lr)


def next_layer(
    layer: int = 2, unit: int = 0, x: Sequence[float] = (1, -1), net: MLP | None = None
) -> Demo:
    """The forward pass of the worked example (or `net`), a layer or a unit at a time."""
    net = worked_example() if net is None else checked_mlp(net)
    sizes = net.sizes

    class InParts(Demo):
        def picture(self) -> Html:
            *scenes, caption = forward_pass.in_parts(**self.settings, net=net)
            parts = [
                tag("div", Html(p.svg), style=f"flex:{p.width} 1 {p.width // 2}px")
                for p in (Picture(scene, caption) for scene in scenes)
            ]
            return tag("div.paper.parts", parts, tag("p", caption))

    def whole_layer(now: Settings, by: int = 1) -> Settings:
        return {"layer": min(max(now["layer"] + by, 1), len(sizes)), "unit": 0}

    def next_unit(now: Settings) -> Settings:
        if now["layer"] > 1 and now["unit"] < sizes[now["layer"] - 1]:
            return {"unit": now["unit"] + 1}
        return {"layer": now["layer"] + 1, "unit": 1} if now["layer"] < len(sizes) else {}

    return InParts(
        "next layer",
        partial(forward_pass.next_layer, net=net),
        Button("Back", partial(whole_layer, by=-1), key="ArrowLeft"),
        Button("Next layer", whole_layer, primary=True, key="ArrowRight"),
        Button("Next unit", next_unit),
        layer=Number("layer", 2, whole=True),
        unit=Number("unit", 0, whole=True),
        x=_sliders("x", [(-1) ** i for i in range(sizes[0])], evenly(-2, 2, 0.5)),
    ).at(layer=layer, unit=unit, x=x)


def weighted_relus(
    weights: Sequence[float] = (2, -4, 3), knots: Sequence[float] = (0.1, 0.4, 0.7), bias: float = 0
) -> Demo:
    """ReLU terms and their sum: move each weight and each knot."""
    most = representation.MAX_TERMS
    return Demo(
        "weighted ReLUs",
        representation.weighted_relus,
        weights=_sliders("w", listed(weights, "the weights", most), evenly(-5, 5, 0.25)),
        knots=_sliders("τ", listed(knots, "the knots", most), evenly(0, 1, 0.05)),
        bias=Slider("bias", 0, evenly(-1, 1, 0.1)),
    ).at(bias=bias)


sigmoid_staircase = _demo(
    "sigmoid staircase",
    representation.sigmoid_staircase,
    units=_counter("units M", 10, range(1, 61)),
    steepness=Slider("steepness k", 100, [3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1000]),
    target=Menu("target", "sine", list(representation.TARGETS)),
)
depth = _demo(
    "depth",
    representation.depth,
    Button("Match the deep curve", lambda now: {"matched": now["depth"]}, primary=True),
    depth=_counter("depth", 3, range(1, 7)),
    matched=Number("matched", 1, whole=True),
)
step_size = _demo(
    "step size",
    descents.step_size,
    eta=Slider("step size η", 0.5, evenly(0.05, 3, 0.05)),
    steps=_counter("steps", 6, range(1, 21)),
    start=Slider("start θ₀", 2, evenly(-3, 3, 0.5)),
)
sgd_noise = _demo(
    "SGD noise",
    descents.sgd_noise,
    Button("Draw new batches", _next_seed),
    eta=Slider("step size η", 0.5, evenly(0.05, 1.95, 0.05)),
    batch_size=_counter("batch size B", 4, [1, 2, 4, 8, 16, 32, 64]),
    steps=_counter("steps", 60, [30, 60, 120, 240]),
    seed=Number("seed", 0, whole=True),
)
gradient_flow = _demo(
    "gradient flow",
    deep_flow.gradient_flow,
    Button("Draw new weights", _next_seed),
    depth=_counter("hidden layers", 10, [*range(2, 21), 25, 30, 35, 40]),
    activation=Menu("activation", "sigmoid", {name: title(name) for name in deep_flow.ACTIVATIONS}),
    init=Menu("weights' scale", "glorot", {name: name.title() for name in deep_flow.SCALES}),
    gain=Slider("times", 1, [0.25, 0.5, 0.7, 1, 1.4, 2, 3, 4, 6, 10]),
    skips=Switch("skips", False),
    seed=Number("seed", 0, whole=True),
)
