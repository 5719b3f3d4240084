"""A page, and the whole of what it says to the front end.

The front end sends an event, and always gets one frame back:

    {"open": {key: text}}        settings from an address
    {"kept": {key: text}}        all of this page's work in the browser's store, as it is now
    {"set": key, "text": text}   a control was moved
    {"do": [name, *arguments]}   a button was pressed, or the clock ticked
    {"hover": [name, *arguments]}   the mouse came to a `data-hover`, or left it (no arguments)
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..show.text.markup import Html, action, button, tag
from ..show.text.tables import NO_MATHJAX
from .controls import Control, Number, Sliders


class Download(NamedTuple):
    """What an action returns to hand the user a file."""

    name: str
    text: str


class Page:
    """State, and a `view` of it. A subclass passes its controls by key and writes `view`.

    An error from a control, an action or the view after them is shown as a message, and the
    settings go back to what they were.
    """

    def __init__(self, **controls: Control) -> None:
        self.controls = controls
        self.settings: dict[str, Any] = {key: control.start for key, control in controls.items()}
        self.playing, self.message = False, ""
        self._shown = Html()
        self._to_keep: dict[str, str | None] = {}

    def view(self) -> Html:
        """The page as it stands."""
        raise NotImplementedError

    def change(self, changes: Mapping[str, Any]) -> None:
        """Take new settings. Override it to check them together, or to act on them."""
        self.settings |= changes

    def move(self, key: str, value: Any) -> None:
        """The user moved one control. Override it where another should follow."""
        self.change({key: value})

    def restore(self, work: Mapping[str, str]) -> None:
        """Take the user's saved work, on opening and whenever another tab has changed it.

        Override it for keys that are not those of controls.
        """
        texts = {
            k: work[k] for k, text in self.texts("browser").items() if work.get(k, text) != text
        }
        if texts:
            self.change({key: self.controls[key].read(text) for key, text in texts.items()})

    def keep(self, key: str, text: str | None) -> None:
        """Save work that is not a control's, or with None remove it. It comes back in `restore`."""
        self._to_keep[key] = text

    def advance(self) -> None:
        """What happens again and again while the page is `playing`."""

    def control(self, key: str) -> Html:
        """A control as it stands, for `view` to place."""
        return self.controls[key].html(key, self.settings[key])

    def play_button(self) -> Html:
        """Play, or Pause."""
        label = "Pause" if self.playing else "Play"
        return button(label, self.play, not self.playing, primary=True, data_key=" ")

    @action
    def play(self, playing: bool = True) -> None:
        """Start or stop the clock. The front end keeps the time, so there is no thread."""
        self.playing = playing

    @action
    def tick(self) -> None:
        """One beat of the clock."""
        if self.playing:
            self.advance()

    def respond(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Act on an event, and give the frame to show."""
        before, result = self.texts("browser"), None
        self.message = self.message if "hover" in event else ""
        if "open" in event:
            self._open(event["open"])
        elif "kept" in event:
            self._attempt(lambda: self.restore(event["kept"]))
        elif "set" in event:
            before[event["set"]] = event["text"]
            self._attempt(lambda: self._set(event["set"], event["text"]))
        else:
            result = self._attempt(lambda: self._do(*event.get("do") or event["hover"]))
        keep, self._to_keep = self._to_keep, {}
        if not self.message and not event.keys() & {"open", "kept"}:
            # Only what the page itself rewrote: the user may have typed more since this event.
            keep |= {
                key: text for key, text in self.texts("browser").items() if text != before[key]
            }
        download = result._asdict() if isinstance(result, Download) else None
        return self._frame() | {"keep": keep, "download": download}

    def frame(self) -> dict[str, Any]:
        """The frame to show now."""
        self._shown = self.view()
        return self._frame()

    def texts(self, kept: str) -> dict[str, str]:
        """The settings that are kept in the "address" or in the "browser", as text."""
        return {k: c.write(self.settings[k]) for k, c in self.controls.items() if c.kept == kept}

    def address(self) -> dict[str, str]:
        """What a link to the page holds: the settings that differ from those it starts with."""
        return {
            key: text
            for key, text in self.texts("address").items()
            if text != self.controls[key].write(self.controls[key].start)
        }

    def _frame(self) -> dict[str, Any]:
        text = self.message[:1].upper() if self.message[:3].isalpha() else self.message[:1]
        message = tag("p.message", text + self.message[1:], role="alert")
        return {
            "html": tag(f"div.page.{NO_MATHJAX}", message, self._shown),
            "address": self.address(),
            "playing": self.playing,
        }

    def _attempt(self, act: Callable[[], Any]) -> Any:
        settings = dict(self.settings)
        try:
            result = act()
            self._shown = self.view()
        except Exception as error:  # there is no cell or terminal for it to appear in
            expected = isinstance(error, (ArithmeticError, TypeError, ValueError))
            self.message = str(error) if expected else f"{type(error).__name__}: {error}"
            # A check in code names its argument, lr, where the visitor sees "step size η".
            key, _, rule = self.message.partition(" ")
            if isinstance(self.controls.get(key), Number) and rule.startswith(("is ", "must ")):
                self.message = f"{self.controls[key].label} {rule}"
            self.settings, self.playing = settings, False
            self._shown = self.view()
            return None
        return result

    def _open(self, texts: Mapping[str, str]) -> None:
        """Take the settings together or, failing that, as many of them as can be taken."""

        def take(keys: list[str]) -> None:
            self.change({key: self.controls[key].read(texts[key]) for key in keys})

        keys = [key for key in self.controls if key in texts]
        self._attempt(lambda: take(keys))
        if self.message:
            for key in keys:
                self._attempt(lambda key=key: take([key]))  # type: ignore[misc]
            self.message = f"Part of this link was left out: {self.message}"

    def _set(self, key: str, text: str) -> None:
        key, _, index = key.partition(".")
        control = self.controls[key]
        if isinstance(control, Sliders) and index:
            value = list(self.settings[key])
            value[int(index)] = control.parts[int(index)].read(text)
            self.move(key, tuple(value))
        else:
            self.move(key, control.read(text))

    def _do(self, name: str, *arguments: Any) -> Any:
        method = getattr(self, name)
        if not hasattr(method, "is_action"):
            raise TypeError(f"{name} is not marked as an action")
        return method(*arguments)
