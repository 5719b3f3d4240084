"""A function from settings to a chart, made into a page that also shows itself in a notebook."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ...live import Control, Html, Menu, Number, Page, Sliders, action, button, tag
from ...show.charts.chart import shown

if TYPE_CHECKING:
    from ...live.notebook import LiveWidget

Settings = Mapping[str, Any]


class Button(NamedTuple):
    """A button. `changes` takes the settings as they are, and gives those that it changes."""

    label: str
    changes: Callable[[Settings], Settings]
    primary: bool = False
    key: str | None = None


class Demo(Page):
    """Controls above a chart. `settings` says where the controls stand.

    A setting whose control is a plain `Number` is not shown: only buttons move it.
    """

    def __init__(
        self, name: str, chart: Callable[..., Any], *buttons: Button, **controls: Control
    ) -> None:
        super().__init__(**controls)
        self.name, self._chart, self._buttons = name, chart, buttons
        self._lock = threading.RLock()  # a notebook's controls may call from another thread

    def view(self) -> Html:
        controls = [self.control(key) for key, c in self.controls.items() if type(c) is not Number]
        picture = self.picture()
        return tag("div", tag("div.row.card", controls, tag("div.row", self.buttons())), picture)

    def buttons(self) -> list[Html]:
        """The buttons after the controls."""
        return [
            button(label, self.press, index, primary=primary, data_key=key)
            for index, (label, _, primary, key) in enumerate(self._buttons)
        ]

    @action
    def press(self, index: int) -> None:
        """Do what one of the buttons does."""
        self.change(self._buttons[index].changes(self.settings))

    def picture(self) -> Html:
        """What is shown below the controls."""
        return Html(self.chart().html(live=True))

    def chart(self) -> Any:
        """The chart, or the picture, as the controls stand."""
        with self._lock:
            return self._chart(**self.settings)

    def figure(self) -> Any:
        """The picture as a Matplotlib figure or, without Matplotlib, as it is."""
        return shown(self.chart())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture for a slide, as .png, .svg or .pdf."""
        self.figure().save(path)

    def set(self, **settings: Any) -> None:
        """Move controls from code. A setting that cannot be drawn changes nothing."""
        if unknown := settings.keys() - self.controls.keys():
            raise TypeError(f"the settings are {', '.join(self.controls)}, not {min(unknown)}")
        with self._from_code():
            self._chart(**self.settings | settings)
            for key, value in settings.items():
                control = self.controls[key]
                if isinstance(control, Sliders):
                    settings[key] = control.fitted(value)
                elif isinstance(control, Menu) and isinstance(value, str):
                    settings[key] = control.read(value)
            self.change(settings)

    def at(self, **settings: Any) -> Self:
        """The demo itself, after `set`."""
        self.set(**settings)
        return self

    def change(self, changes: Settings) -> None:
        super().change(changes)
        for key, value in changes.items():
            if isinstance(menu := self.controls[key], Menu) and not isinstance(value, str):
                menu.own = value

    @cached_property
    def widget(self) -> LiveWidget:
        """The demo as an anywidget, to place among other widgets."""
        from ...live.notebook import LiveWidget

        return LiveWidget(self, self._lock, lambda: self.figure().png())

    @contextmanager
    def _from_code(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
                self.message = ""
            finally:
                if "widget" in vars(self):
                    self.widget.refresh()

    def _ipython_display_(self) -> None:
        self.widget.show(repr(self))

    def _display_(self) -> LiveWidget:  # marimo's way
        return self.widget

    def __repr__(self) -> str:
        return f"The {self.name} demo. Run this cell in a notebook to use its controls."
