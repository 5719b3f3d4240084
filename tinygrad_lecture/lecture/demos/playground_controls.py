"""The playground's controls, and its weights as they are written in a link."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arguments import count
from ...live import Control, Html, Menu, Number, Slider, Sliders, Switch, TextBox
from ...live.controls import OWN, evenly
from ...nn.activations import title
from ..playground import ACTIVATIONS, Playground, Settings
from ..playground_data import DATA

PENALTIES = (0, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)
BATCH_SIZES = (1, 2, 5, 10, 20, 30, 100, 300)
TARGETS = {"automatic": None, "classes": False, "numbers": True}


@dataclass
class Listed(Control):
    """A short list of names or whole numbers that buttons change, and that `Settings` checks."""

    def read(self, text: str) -> tuple[Any, ...]:
        words = text[:200].replace(",", " ").split()
        return tuple(int(word) if word.isdecimal() else word for word in words)

    def write(self, value: Any) -> str:
        return ",".join(map(str, value))


class Target(Control):
    """The setting `regression`, in words."""

    def read(self, text: str) -> bool | None:
        return TARGETS[self._menu().read(text)]

    def write(self, value: Any) -> str:
        return next(name for name, regression in TARGETS.items() if regression == value)

    def html(self, key: str, value: Any) -> Html:
        return self._menu().html(key, self.write(value))

    def _menu(self) -> Menu:
        return Menu(self.label, "automatic", list(TARGETS))


def controls() -> dict[str, Control]:
    """Every control, shown or not. A link's settings are taken in this order."""
    s = Settings()
    return {
        "table": TextBox(
            "Three columns from a spreadsheet: two numbers, then a class or a number to predict",
            "", kept="browser", longest=10**8, lines=5, hint="height\tweight\tkind",
        ),
        "data": Menu("data", s.data, [*DATA, OWN]),
        "regression": Target("targets", s.regression),
        "features": Listed("features", s.features),
        "hidden": Listed("hidden", s.hidden),
        "activation": Menu("activation", s.activation, {name: title(name) for name in ACTIVATIONS}),
        "optimizer": Menu("optimiser", s.optimizer, {"sgd": "SGD", "adam": "Adam"}),
        "lr": Slider("step size η", s.lr, [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]),
        "batch_size": Slider("batch size", s.batch_size, BATCH_SIZES, whole=True),
        "speed": Slider("epochs a frame", 1, [1, 2, 5, 10, 20, 50], whole=True),
        "noise": Slider("noise", s.noise, evenly(0, 0.8, 0.05), least=0, most=100),
        "test": Slider("test share", s.test, evenly(0, 0.9, 0.1)),
        "seed": Slider("seed", s.seed, range(21), whole=True),
        "l1": Slider("L1 penalty", s.l1, PENALTIES),
        "l2": Slider("L2 penalty", s.l2, PENALTIES),
        "show_test": Switch("test data", True),
        "discrete": Switch("discretise", False),
        "weights": TextBox("weights", "", longest=10_000),  # the epoch, then every parameter
        "point": Number("point", 0, whole=True),
        "stage": Number("backprop step", 0, whole=True),
        "incoming": Sliders("the unit's weights", (), kept="nowhere"),
        "hide": Listed("hide", ()),
    }  # fmt: skip


def packed(state: Playground) -> str:
    """The epoch and then every parameter, exactly."""
    numbers = np.array([state.epoch, *(p.data for p in state.model.parameters())], "<f8")
    return base64.urlsafe_b64encode(numbers.tobytes()).decode().rstrip("=")


def unpacked(text: str) -> tuple[int, list[float]]:
    """The epoch and the parameters that `packed` wrote."""
    try:
        epoch, *numbers = np.frombuffer(base64.urlsafe_b64decode(text + "=="), "<f8").tolist()
        return count(int(epoch), "the epoch", 10**9, least=0), numbers
    except (ValueError, OverflowError):
        raise ValueError("the weights are damaged or cut short") from None
