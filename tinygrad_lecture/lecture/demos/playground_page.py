"""The live playground: what its buttons do, and where everything goes."""

import copy
import tempfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...arguments import count
from ...live import Download, Html, Number, Slider, Sliders, action, button, pressable, tag
from ...live.controls import OWN
from ...nn import MLP
from ...record import Run
from ...record.stages import NetworkStep
from ...show.charts.as_html import panel_html
from ...show.charts.chart import Chart
from ...show.scene.picture import Picture
from ...show.scene.step_layouts import TALL
from ...show.steps.presentation import presented
from ...show.text.numbers import counted, number, to_figures
from ..charts import playground_panels
from ..charts.playground_panels import SYMBOLS
from ..playground import MAX_LAYERS, MAX_UNITS, Playground, Settings
from ..playground_data import FEATURES
from ..playground_table import Pasted, read_table
from .demo import Demo
from .playground_controls import controls, packed, unpacked

TRAINING = {field.name for field in fields(Settings)}
MAX_SPEED = 1000
IN_USE = "table in use"  # kept apart from the box, into which anything may be pasted


class PlaygroundDemo(Demo):
    """The live playground. `net` is the network so far, and `state` the `Playground` itself."""

    def __init__(self, state: Playground) -> None:
        # There is no chart to try new settings on: `change` checks them.
        super().__init__("playground", lambda **_: None, **controls())
        self.state = state
        self._chosen: tuple[int, int] | None = None  # the unit (l, j) whose weights are shown
        self._hovered: tuple[int, int] | None = None
        self._table = ""  # the pasted text that was last trained on here
        self._saved_table = ""  # the same in any tab, for when the page is opened again
        self._before: tuple[Playground, str] | None = None  # the state and table that Undo gives
        self._follow_state()

    @property
    def net(self) -> MLP:
        """A copy of the network as trained so far, which takes the data in its own units."""
        with self._lock:
            return self.state.net

    def train(self, epochs: int = 1) -> None:
        """Train from code, and redraw."""
        with self._from_code():
            self.state.train(epochs)

    def backprop(self, n: int | None = None) -> Run:
        """Every δ and δ·z of training example n: by default the picked point, or else the worst."""
        with self._lock:
            picked = self.settings["point"] or self.state.worst_point()
            return self.state.backprop(picked if n is None else n)

    def chart(self) -> Chart:
        with self._lock:
            view = {key: self.settings[key] for key in ("point", "show_test", "discrete")}
            return playground_panels.chart(self.state, **view)

    # Settings

    def change(self, changes: Mapping[str, Any]) -> None:
        wanted = self.settings | dict(changes)
        count(wanted["speed"], "speed", MAX_SPEED)
        count(wanted["stage"], "stage", least=0)
        anew = {key: value for key, value in changes.items() if key in TRAINING}
        table = self._table
        if isinstance(name := anew.get("data"), str) and name == OWN:
            table = wanted["table"] if "table" in changes else self._saved_table or wanted["table"]
            anew["data"] = read_table(table)
        state = copy.copy(self.state)  # so that a change that is refused leaves no trace
        state.change(**anew)
        if changes.get("weights"):
            weights, _, mark = changes["weights"].partition(".")
            if mark and mark != _mark(state, table):
                raise ValueError("its network was trained on a pasted table that is not here")
            state.restore(*unpacked(weights))
        if "point" in changes:
            count(wanted["point"], "point", len(state.points.train[0]), least=0)
        if "incoming" in changes and self._chosen:
            state.edit(*self._chosen, changes["incoming"])
        self.settings = wanted
        self._take(state, table)

    def restore(self, work: Mapping[str, str]) -> None:
        self._saved_table = work.get(IN_USE, "")
        super().restore(work)

    def move(self, key: str, value: Any) -> None:
        self.change({key: value})
        self.playing &= key not in ("point", "incoming")

    def texts(self, kept: str) -> dict[str, str]:
        texts = super().texts(kept)
        if kept == "address":
            weights = f"{packed(self.state)}.{_mark(self.state, self._table)}".rstrip(".")
            texts["weights"] = "" if self.state.untouched else weights
        return texts

    def _take(self, state: Playground, table: str) -> None:
        """Go on with this state. If it starts the training again, Undo brings the old one back."""
        if state.untouched and not self.state.untouched:
            self._before = self.state, self._table
        if state.model.sizes != self.state.model.sizes:
            self._chosen = self._hovered = None
        if isinstance(data := state.settings.data, Pasted) and data is not self.state.settings.data:
            self._saved_table = table
            self.keep(IN_USE, table)
        self.state, self._table = state, table
        self._follow_state()

    def _follow_state(self) -> None:
        now = {key: getattr(self.state.settings, key) for key in TRAINING & self.controls.keys()}
        now["point"] = min(self.settings["point"], len(self.state.points.train[0]))
        super().change(now)

    # Buttons

    def advance(self) -> None:
        self.state.train(self.settings["speed"], measurements=1)

    @action
    def step(self) -> None:
        """Train for one epoch."""
        self.playing = False
        self.state.train()

    @action
    def reset(self) -> None:
        """Go back to the initial weights."""
        self.playing, state = False, copy.copy(self.state)
        state.reset()
        self._take(state, self._table)

    @action
    def undo(self) -> None:
        """Bring back the network from before training last started again, with its settings."""
        if self._before:
            self.playing, now = False, (self.state, self._table)
            self._take(*self._before)
            self._before = None if now[0].untouched else now

    @action
    def add_units(self, index: int, units: int) -> None:
        """Make one hidden layer larger or smaller."""
        hidden = list(self.settings["hidden"])
        hidden[index] = min(max(hidden[index] + units, 1), MAX_UNITS)
        self.change({"hidden": hidden})

    @action
    def add_layers(self, layers: int) -> None:
        """Add a last hidden layer, or take it away."""
        hidden = self.settings["hidden"]
        self.change({"hidden": (*hidden, 4)[:MAX_LAYERS] if layers > 0 else hidden[:-1]})

    @action
    def toggle(self, feature: str) -> None:
        """Feed the network a feature, or stop."""
        self.change({"features": {*self.settings["features"]} ^ {feature}})

    @action
    def choose(self, l: int, j: int) -> None:
        """Show a unit's map large and its weights to edit, or stop showing them."""
        self._chosen, self._hovered = None if self._chosen == (l, j) else (l, j), None

    @action
    def look(self, *unit: int) -> None:
        """Show a unit's map large while the mouse is on it."""
        self._hovered = (unit[0], unit[1]) if unit else None

    @action
    def pick_near(self, across: float, up: float) -> None:
        """Pick the training example nearest to a place on the output's panel."""
        X, (x, y) = self.state.points.train[0], self._axes
        distance = np.hypot(x.share(X[:, 0]) - across, y.share(X[:, 1]) - up)
        self.pick(int(distance.argmin()) + 1)

    @action
    def pick(self, point: int | None = None) -> None:
        """Pick a training example: 0 for none, and by default the one with the largest loss."""
        self.move("point", self.state.worst_point() if point is None else point)

    @action
    def move_stage(self, by: int) -> None:
        """Step through the picked point's backprop."""
        self.change({"stage": max(self.settings["stage"] + by, 0)})

    @action
    def use_table(self) -> None:
        """Train on the pasted table."""
        self.change({"data": OWN, "table": self.settings["table"], "point": 0})

    @action
    def download(self) -> Download:
        """The network as a file for `MLP.load`."""
        with tempfile.TemporaryDirectory() as folder:
            self.net.save(path := Path(folder, "network.json"))
            return Download(path.name, path.read_text("utf-8"))

    def _ipython_display_(self) -> None:
        """Running its cell again must not cost a network that was trained by hand."""
        from ...live.notebook import shown_before

        earlier, reloaded = shown_before(self)
        if isinstance(earlier, PlaygroundDemo) and packed(earlier.state) != packed(self.state):
            earlier.playing, self._before = False, (earlier.state, earlier._table)
            if reloaded:
                self.undo()
                self.message = "This is the network from before the page was reloaded."
        super()._ipython_display_()

    # The view

    def control(self, key: str) -> Html:
        return Html() if key in self.settings["hide"] else super().control(key)

    def view(self) -> Html:
        state, s = self.state, self.settings
        levels, unit = playground_panels.maps(state), self._hovered or self._chosen
        run = state.backprop(s["point"]) if s["point"] else None
        output = playground_panels.output(
            state, levels, s["point"], unit, s["show_test"], s["discrete"]
        )
        self._axes = output.x, output.y
        clickable = {"data_do": pressable(self.pick_near)["data_do"], "data_where": True}
        data = ["data", "noise", "test", "seed", "l1", "l2"]
        if not isinstance(s["data"], str):
            data[data.index("noise")] = "regression"
        buttons = [self.play_button(), button("Step", self.step), button("Reset", self.reset)]
        buttons.append(button("Undo", self.undo, disabled=not self._before))
        learning = map(self.control, ["lr", "batch_size", "speed", "activation", "optimizer"])
        # Nobody can read a tip while its numbers change.
        network = playground_panels.network(state, levels, run, self._handle, not self.playing)
        board = tag(
            "div.playground",
            tag("div.row.run", buttons),
            tag("div.row.card.learning", learning),
            tag("div.row.card.data", map(self.control, data)),
            tag("div.network", self._sizes(), panel_html(network)),
            tag(
                "div.results",
                tag("div.output", panel_html(replace(output, live=clickable))),
                tag("div.losses", panel_html(playground_panels.losses(state))),
            ),
        )
        tools = [
            button("Pick the worst point", self.pick),
            button("Download the network", self.download),
            *map(self.control, ["show_test", "discrete"]),
        ]
        paste = [self.control("table"), tag("p", button("Use this table", self.use_table))]
        return tag(
            "div",
            board,
            tag("div", self._chosen and self._editor(*self._chosen)),
            tag("div.row.tools", tools),
            tag("div", self._inspector(run) if run and not self.playing else None),
            tag("details", tag("summary", "Paste your own data"), paste),
        )

    def _handle(self, l: int, j: int) -> dict[str, Any]:
        if l == 1:
            name, feature = list(FEATURES.items())[j - 1]
            fed = str(name in self.settings["features"]).lower()
            return pressable(self.toggle, name) | {"aria_label": feature.label, "aria_pressed": fed}
        return pressable(self.choose, l, j) | {
            "data_hover": pressable(self.look, l, j)["data_do"],
            "aria_label": f"unit {j} of layer {l}",
            "aria_current": "true" if self._chosen == (l, j) else None,
        }

    def _sizes(self) -> Html | None:
        def stepper(text: str, what: str, *call: Any) -> Html:
            fewer = button("−", *call, -1, aria_label=f"Fewer {what}")
            more = button("+", *call, 1, aria_label=f"More {what}")
            return tag("div.stepper", fewer, tag("span", text), more)

        hidden = self.settings["hidden"]
        steppers = [stepper(counted(len(hidden), "hidden layer"), "layers", self.add_layers)]
        for k, size in enumerate(hidden):
            steppers.append(stepper(str(size), f"units in hidden layer {k + 1}", self.add_units, k))
        return None if "hidden" in self.settings["hide"] else tag("div.row.sizes", steppers)

    def _editor(self, l: int, j: int) -> Html:
        numbers = self.settings["incoming"] = [p.data for p in self.state.incoming(l, j)]
        names = [*(SYMBOLS.w(l - 1, j, i) for i in range(1, len(numbers))), SYMBOLS.b(l, j)]
        parts = [Number(str(name), 0, least=-(10**6), most=10**6) for name in names]
        self.controls["incoming"] = Sliders("the unit's weights", (), parts, kept="nowhere")
        boxes = [p.html(f"incoming.{i}", to_figures(numbers[i], 4)) for i, p in enumerate(parts)]
        heading = tag("b", f"Into unit {j} of layer {l}")
        return tag(
            "div.row.card", heading, boxes, button("Done", self.choose, l, j), data_reveal=True
        )

    def _inspector(self, run: Run) -> Html:
        """The picked point's backprop: the whole of it at step 0, then a step at a time."""
        point, points = self.settings["point"], self.state.points
        steps = run.steps(by="layer")
        stage = self.settings["stage"] = min(self.settings["stage"], len(steps))
        sliders = [
            Slider("point", 0, range(len(points.train[0]) + 1)).html("point", point),
            Slider("backprop step", 0, range(len(steps) + 1)).html("stage", stage),
        ]
        buttons = [
            button("Back", self.move_stage, -1, data_key="ArrowLeft"),
            button("Next", self.move_stage, 1, primary=True, data_key="ArrowRight"),
            button("Close", self.pick, 0, data_key="Escape"),
        ]
        place = ", ".join(map(number, points.train[0][point - 1]))
        note = " These numbers are for the standardised data." if points.standardised else ""
        return tag(
            "section.inspector",
            tag("h3", f"Backprop for point {point}, at ({place}).{note}"),
            tag(
                "div.row.card",
                sliders,
                tag("div.row", buttons),
            ),
            tag(
                "div.paper",
                tag("div.narrow", _narrow(steps[stage - 1])),
                tag("div.wide", Html((steps[stage - 1] if stage else run)._repr_html_())),
            ),
            tag("pre.scroll", run.table().text(), tabindex=0),
            data_reveal=True,
        )


def _narrow(step: NetworkStep) -> Html:
    """The step as the player draws it on a phone, where the usual picture is too wide."""
    view = presented(step).view
    scene = view.pictures(range(step.index, step.index + 1), TALL).still()
    return Html(Picture(scene, view.description, step.index).image())


def _mark(state: Playground, table: str) -> str:
    """What tells the pasted table that a state trains on from any other."""
    pasted = isinstance(state.settings.data, Pasted)
    return f"{zlib.crc32(table.encode(errors='replace')):x}" if pasted else ""


def playground(
    data: Any = "circle", epochs: int = 0, point: int = 0, **settings: Any
) -> PlaygroundDemo:
    """Train a small network live, on a ready-made set or your own `(X, T)`. See `Playground`."""
    state = Playground(data, **settings)
    state.train(epochs)
    return PlaygroundDemo(state).at(point=point)
