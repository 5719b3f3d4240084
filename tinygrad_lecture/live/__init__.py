"""Live pages: Python holds the state and writes the HTML, and one small script shows it.

The same `Page` runs on the site, under Pyodide, and in a notebook, through anywidget.
"""

from ..show.text.markup import Html, action, button, pressable, tag
from .controls import Control, Menu, Number, Slider, Sliders, Switch, TextBox
from .page import Download, Page

__all__ = [
    "Control", "Download", "Html", "Menu", "Number", "Page", "Slider", "Sliders", "Switch",
    "TextBox", "action", "button", "pressable", "tag",
]  # fmt: skip
