"""The front page: one example through a small network, every number of which can be changed."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from ...lecture import worked_example
from ...live import Html, Menu, Number, Slider, action, button, tag
from ...nn import MLP
from ...nn.activations import NAMED
from ...record import Run
from ...show.text.as_html import html_symbols
from ...show.text.notation import notation_named
from ...show.text.numbers import number, tidy, to_figures
from ...train import SGD
from .boxes import Entries, Sizes, activation_menus, box, matrix
from .player_page import PlayerPage

MAX_LAYERS, MAX_UNITS, LARGEST = 6, 8, 10**6
MAX_WEIGHTS = (MAX_LAYERS - 1) * MAX_UNITS * (MAX_UNITS + 1)
EVERY_GRADIENT = 9  # the step of the worked example at which every δ·z is on show
SYMBOLS = notation_named("lecture")


class Setup(NamedTuple):
    """A network and its example. The weights go unit by unit, each unit's bias last."""

    sizes: tuple[int, ...]
    activation: str
    output: str
    weights: tuple[float, ...]
    x: tuple[float, ...]
    t: tuple[float, ...]

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Setup:
        """The setup in a page's settings."""
        return cls(*(settings[key] for key in cls._fields))

    def network(self) -> MLP:
        """A new MLP with these weights."""
        net = MLP(self.sizes[0], self.sizes[1:], self.activation, self.output, seed=0)
        for parameter, weight in zip(net.parameters(), self.weights, strict=True):
            parameter.data = weight
        return net


@lru_cache(maxsize=4)
def _run(setup: Setup) -> Run:
    return setup.network().backprop(setup.x, setup.t)


@lru_cache(maxsize=1)
def _story(setup: Setup, by: str, lr: float, only: int | None) -> Any:
    """The player's settings, for every step or for `only` one."""
    steps = _run(setup).steps(by, lr)
    if only is None:
        return steps.player().settings
    stop = min(max(only, 1), len(steps))
    return steps.player(start=stop - 1, stop=stop).settings


class Backprop(PlayerPage):
    """It opens on the lecture's worked example, with its numbers filled in.

    Any other link opens at the start, unless it names a step.
    """

    def __init__(self) -> None:
        def numbers(name: str, each: str, start: tuple[float, ...], most: int) -> Entries:
            return Entries(name, start, [Number(each, 0, least=-LARGEST, most=LARGEST)] * most)

        net, index = worked_example(), Number("each part of pick", 1, least=1, whole=True)
        weights = tuple(parameter.data for parameter in net.parameters())
        super().__init__(
            step=EVERY_GRADIENT,
            sizes=Sizes("Sizes", tuple(net.sizes), layers=MAX_LAYERS, units=MAX_UNITS),
            **activation_menus(NAMED),
            x=numbers("x", "an input", (1.0, -1.0), MAX_UNITS),
            t=numbers("t", "a target", (1.0,), MAX_UNITS),
            weights=numbers("weights", "a weight", weights, MAX_WEIGHTS),
            lr=Number("Step size η", 0.1, least=1e-9, most=1000),
            by=Menu("Step by", "layer", ["layer", "unit"]),
            pick=Entries("pick", (), [index] * 3),
        )
        self._descended: tuple[Setup, Setup] | None = None  # the latest step of descent
        self._preview = False  # whether this step is drawn before the rest

    def respond(self, event: Mapping[str, Any]) -> dict[str, Any]:
        if event.get("open"):
            event = {"open": {"step": "0"} | event["open"]}
        return super().respond(event)

    def address(self) -> dict[str, str]:
        address = super().address()
        return address and address | {"step": str(self.settings["step"])}

    def move(self, key: str, value: Any) -> None:
        super().move(key, value)
        self._preview = key in ("sizes", "weights", "x", "t", "lr", "activation", "output")

    def change(self, changes: Mapping[str, Any]) -> None:
        """What is not given follows new sizes or a new output."""
        wanted = self.settings | dict(changes)
        sizes, before = wanted["sizes"], self.settings["sizes"]
        if "x" not in changes:
            wanted["x"] = (*wanted["x"], *[1.0] * MAX_UNITS)[: sizes[0]]
        if "t" not in changes and (sizes[-1] != before[-1] or "output" in changes):
            wanted["t"] = (1.0, *[0.0] * (sizes[-1] - 1))
        if "weights" not in changes and sizes != before:
            wanted["weights"] = _drawn(Setup.of(wanted), random.Random(0))
        for key, count in ("weights", _count(sizes)), ("x", sizes[0]), ("t", sizes[-1]):
            if len(wanted[key]) != count:
                raise ValueError(f"these sizes need {count} in {key}, not {len(wanted[key])}")
        if "pick" not in changes and sizes != before:
            wanted["pick"] = ()
        if wanted["pick"] and not _is_connection(wanted["pick"], sizes):
            raise ValueError("pick names a connection by its layer, receiver and sender: 1,2,1")
        self.settings = wanted

    @action
    def descend(self) -> None:
        """One step of gradient descent."""
        setup = Setup.of(self.settings)
        net = setup.network()
        net.loss(setup.x, setup.t).backward()
        SGD(net.parameters(), self.settings["lr"]).step()
        weights = tuple(parameter.data for parameter in net.parameters())
        if not all(abs(weight) <= LARGEST for weight in weights):
            raise ValueError(f"this step would take a weight past {LARGEST:,}: lower η, or Reset")
        self.change({"weights": weights})
        self._descended, self._preview = (setup, Setup.of(self.settings)), True

    @action
    def shuffle(self) -> None:
        """New weights at random."""
        self.change({"weights": _drawn(Setup.of(self.settings), random.Random())})
        self._preview = True

    @action
    def reset(self) -> None:
        """Back to the worked example."""
        self.settings |= {key: self.controls[key].start for key in (*Setup._fields, "lr", "pick")}

    def view(self) -> Html:
        setup, pick = Setup.of(self.settings), self.controls["pick"].write(self.settings["pick"])
        preview, self._preview = self._preview, False
        only = self.settings["step"] if preview else None
        story = _story(setup, self.settings["by"], self.settings["lr"], only)
        descend = button("Descend", self.descend, data_key="d", title="D")
        return tag(
            "div.backprop",
            tag(
                "div.row.card.settings",
                map(self.control, ("sizes", "activation", "output", "by", "lr")),
                descend,
                tag("p.loss", self._loss(setup), role="status"),
            ),
            tag(
                "div.stage",
                self.player(story, data_pick=pick, data_preview=preview),
                tag(
                    "div", self._explanation(setup) if pick and not self.settings["quiz"] else None
                ),
            ),
            tag(
                "div.card.numbers",
                tag("div.row", self._example(setup)),
                self._layers(setup),
                tag("div.row", button("New weights", self.shuffle), button("Reset", self.reset)),
            ),
            style=f"--widest:{max(setup.sizes)}",
        )

    def _loss(self, setup: Setup) -> list[Any]:
        if self.settings["quiz"]:
            return []
        loss = _run(setup).loss
        if not self._descended or self._descended[1] != setup:
            return ["Loss ", tag("b", number(loss, 4))]
        before = _run(self._descended[0]).loss
        now = tag(
            "b.right" if loss < before else "b.wrong" if loss > before else "b", number(loss, 4)
        )
        return [
            f"Loss {number(before, 4)} → ",
            now,
            ": the step overshot" * (loss > before > 1e-20),
        ]

    def _example(self, setup: Setup) -> Iterator[Html]:
        def row(key: str, symbol: str) -> Html:
            entries = enumerate(self.settings[key])
            return matrix(
                symbol, [[box(key, k, f"{symbol}, {k + 1}", tidy(x)) for k, x in entries]]
            )

        yield row("x", "Input x")
        if setup.output == "softmax" and sorted(setup.t)[-2:] == [0, 1]:  # they move together
            units = range(len(setup.t))
            classes = {",".join(str(int(j == k)) for j in units): str(k + 1) for k in units}
            yield Menu("Target class", "", classes).html("t", self.controls["t"].write(setup.t))
        else:
            yield row("t", "Target t")

    def _layers(self, setup: Setup) -> Iterator[Html]:
        places = iter(enumerate(setup.weights))

        def next_box(name: object) -> Html:
            place, weight = next(places)
            return box("weights", place, str(name), tidy(weight, 4))

        for l, (senders, receivers) in enumerate(pairwise(setup.sizes), 1):
            W, b = [], []
            for j in range(1, receivers + 1):
                W.append([next_box(SYMBOLS.w(l, j, i)) for i in range(1, senders + 1)])
                b.append([next_box(SYMBOLS.b(l + 1, j))])
            symbols = (Html(html_symbols(str(s))) for s in (SYMBOLS.w(l), SYMBOLS.b(l + 1)))
            yield tag("div.row", map(matrix, symbols, (W, b)))

    def _explanation(self, setup: Setup) -> Html:
        l, j, i = self.settings["pick"]
        connection = _run(setup).connection(l, j, i)
        place = _count(setup.sizes[:l]) + (j - 1) * (setup.sizes[l - 1] + 1) + i - 1
        stops = [k / 10 for k in range(-30, 31)]
        slider = Slider("Move this weight", 0, stops=stops)
        return tag(
            "div.card.explanation",
            Html(connection.explain(digits=4).document.html(standalone=False)),
            slider.html(f"weights.{place}", to_figures(connection.weight, 4)),
            data_reveal=True,
        )


def _is_connection(pick: tuple[int, ...], sizes: tuple[int, ...]) -> bool:
    if len(pick) != 3 or pick[0] >= len(sizes):
        return False
    l, j, i = pick
    return j <= sizes[l] and i <= sizes[l - 1]


def _count(sizes: tuple[int, ...]) -> int:
    return sum((senders + 1) * receivers for senders, receivers in pairwise(sizes))


def _drawn(setup: Setup, source: random.Random) -> tuple[float, ...]:
    """Weights in tenths and, if it can be managed, with a gradient that reaches the first layer."""
    tenths = [k / 10 for k in range(-10, 11) if k]
    for _ in range(20):
        weights = tuple(source.choices(tenths, k=_count(setup.sizes)))
        if _run(setup._replace(weights=weights)).layer(2).delta.any():
            break
    return weights
