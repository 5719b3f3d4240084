"""A formula of the visitor's own: its graph, in either mode, and their derivative of it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ...check.gradient.wording import panel
from ...engine import Value
from ...engine.stepping import steps
from ...formula import read_variables, result_of
from ...live import Html, Menu, TextBox, action, button, tag
from ...show.text.numbers import number
from .own_derivative import Judgement, judge_derivative, variable_in_heading
from .player_page import PlayerPage

MAX_LENGTH = 500
MODES = {"reverse": "Reverse", "evaluate": "Values, then reverse", "forward": "Forward"}


class Worked(NamedTuple):
    """A formula after its backward pass, with the variables that it uses."""

    result: Value
    variables: dict[str, Value]
    used: dict[str, Value]
    wrt: str
    story: dict[str, Any]


@lru_cache(maxsize=1)
def _worked(formula: str, at: str, mode: str, wrt: str) -> Worked:
    if (length := max(len(formula), len(at))) > MAX_LENGTH:
        raise ValueError(f"a box holds {MAX_LENGTH} characters, not {length:,}")
    variables = read_variables(at)
    result = result_of(formula, variables)
    result.backward()
    used = {name: x for name, x in variables.items() if x.latest is not None}
    wrt = wrt if wrt in used else next(iter(used))
    stepper = steps(result, used[wrt] if mode == "forward" else None)
    return Worked(
        result, variables, used, wrt, stepper.player(evaluate=mode == "evaluate").settings
    )


class OwnFormula(PlayerPage):
    """Half-typed text is kept, with the reason why it cannot be read yet."""

    def __init__(self) -> None:
        roomy: dict[str, Any] = {"longest": 100 * MAX_LENGTH}  # so that a long paste is not lost
        super().__init__(
            f=TextBox("Formula", "log(x) + x*y - sin(y)", eager=True, **roomy),
            at=TextBox("At", "x=2 y=5", eager=True, **roomy),
            mode=Menu("Mode", "reverse", MODES),
            wrt=TextBox("With respect to", "", longest=MAX_LENGTH),
            derivative=TextBox(
                "Your derivative", "", hint="a formula, or a number", kept="browser", **roomy
            ),
        )
        self._judgement: Judgement | None = None

    def change(self, changes: Mapping[str, Any]) -> None:
        if changes.keys() & {"f", "at", "wrt", "derivative"}:
            self._judgement = None
        super().change(changes)

    def move(self, key: str, value: Any) -> None:
        super().move(key, value)
        if key == "derivative" and value.strip():
            self.check()

    @action
    def check(self) -> None:
        """Mark the visitor's derivative."""
        try:
            worked, typed = self._worked(), self.settings["derivative"]
            if len(typed) > 4 * MAX_LENGTH:
                raise ValueError(f"a derivative has at most {4 * MAX_LENGTH:,} characters")
            point = {name: x.data for name, x in worked.variables.items()}
            if (named := variable_in_heading(typed, point)) in worked.used:
                self.change({"wrt": named})  # so that the menu shows what is marked
            self._judgement = judge_derivative(self.settings["f"], typed, worked.wrt, point)
        except (ValueError, ArithmeticError) as error:
            self._judgement = Judgement("unmarked", f"{error}.")

    def view(self) -> Html:
        try:
            worked = self._worked()
            story, summary = worked.story, tag("p.values", self._values(worked))
            names, wrt = {name: x.label for name, x in worked.used.items()}, worked.wrt
        except (ValueError, ArithmeticError) as error:
            story, summary = None, tag("p.values.wrong", error)
            names, wrt = {}, self.settings["wrt"]
        menu = Menu(self.controls["wrt"].label, "", names).html("wrt", wrt)
        return tag(
            "div.formula",
            tag(
                "div.card",
                tag("div.row", map(self.control, ("f", "at", "mode")), menu),
                tag("div", summary, role="status"),
            ),
            self.player(story),
            tag(
                "div.row.card.derivative",
                self.control("derivative"),
                button("Check", self.check, primary=True, data_key="Control+Enter"),
                tag("div", self._judgement and Html(panel(*self._judgement, "")), role="status"),
            ),
        )

    def _worked(self) -> Worked:
        return _worked(*(self.settings[key] for key in ("f", "at", "mode", "wrt")))

    def _values(self, worked: Worked) -> list[Html]:
        """The value and, once the steps have reached them, the derivatives."""
        f, step = worked.result, self.settings["step"]
        if self.settings["quiz"]:
            return []
        slopes = {f"∂{f.label}/∂{x.label}": x.grad for x in worked.used.values()}
        shown = {f.label: f.data} | (slopes if step >= worked.story["count"] else {})
        return [tag("span", f"{name} = ", tag("b", number(x, 6))) for name, x in shown.items()]
