"""A page in a notebook: live through anywidget, and a still picture wherever it cannot be."""

import base64
import json
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import anywidget
import traitlets
from IPython import display
from IPython.core.getipython import get_ipython

from ..assets import asset
from ..show import charts
from ..show.text.markup import Html, tag
from .page import Page

# A saved notebook does not hold a widget, and JupyterLab then puts an error in its place.
HIDE_DEAD_WIDGET = Html(
    ".jp-OutputArea-child:has(+ * .tgl-still):not(:has(.tgl-live)) {display: none}"
)
_shown: dict[str, tuple[Page, str]] = {}  # by a cell's code: its page, and the browser's session


def shown_before(page: Page) -> tuple[Page | None, bool]:
    """The page that the running cell showed last time, and whether the browser has reloaded since.

    `page` is remembered for next time.
    """
    request = getattr(get_ipython(), "parent_header", None)
    if not request or "code" not in request["content"]:
        return None, False
    code, session = request["content"]["code"], request["header"]["session"]
    earlier, then = _shown.get(code, (None, session))
    _shown[code] = page, session
    return earlier, then != session


class LiveWidget(anywidget.AnyWidget):
    """Carries events to a page and frames back. `still` gives the page's picture as a PNG."""

    _esm = asset(__package__, "front.js") + asset(__package__, "notebook.js")
    _css = asset(__package__, "front.css") + asset(__package__, "notebook.css")
    _css += asset(charts.__name__, "chart.css")
    still_id = traitlets.Unicode().tag(sync=True)
    frame = traitlets.Unicode().tag(sync=True)

    def __init__(
        self, page: Page, lock: AbstractContextManager[Any], still: Callable[[], bytes]
    ) -> None:
        super().__init__(frame=json.dumps(page.frame()), still_id=uuid.uuid4().hex)
        self._page, self._page_lock, self._still = page, lock, still
        self._caption = ""
        self.on_msg(self._receive)

    def show(self, caption: str) -> None:
        """Display two outputs: the widget, and a picture that is hidden while that lives."""
        self._caption = caption
        bundle, metadata = self._repr_mimebundle_() or ({}, {})
        display.display(bundle | {"text/plain": ""}, metadata=metadata, raw=True)
        display.display(self._still_bundle(), raw=True, display_id=self.still_id)

    def refresh(self) -> None:
        """Show the page after code has changed it."""
        self.frame = json.dumps(self._page.frame())

    def _receive(self, _: Any, message: dict[str, Any], __: Any) -> None:
        with self._page_lock:
            if "event" in message:
                frame = self._page.respond(message["event"])
                self.frame = json.dumps(frame | {"asked": message["asked"]}, ensure_ascii=False)
            elif self._caption:  # the controls have come to rest
                display.update_display(self._still_bundle(), raw=True, display_id=self.still_id)

    def _still_bundle(self) -> dict[str, str]:
        png = base64.b64encode(self._still()).decode()
        html = tag(
            f"div.tgl-still.tgl-{self.still_id}",
            tag("style", HIDE_DEAD_WIDGET),
            tag("p", tag("i", "This is the demo's last picture. Run this cell to bring it back.")),
            tag(
                "img", src=f"data:image/png;base64,{png}", alt=self._caption, style="max-width:100%"
            ),
        )
        return {"text/html": str(html), "image/png": png, "text/plain": self._caption}
