"""What runs in the browser's worker: the pages that one visitor has opened."""

import json
from typing import Any

from ..live import Page
from .contents import PAGES

MAX_LINK = 100_000  # characters


class Visit:
    """A page lives on while the visitor looks at others, so that its training is not lost."""

    def __init__(self) -> None:
        self._pages: dict[str, Page] = {}

    def answer(self, name: str, event: str) -> str:
        """The frame, as JSON, with which the page `name` answers an event in JSON."""
        message = json.loads(event)
        frame = self._open(name, **message) if "link" in message else None
        return json.dumps(frame or self._pages[name].respond(message), ensure_ascii=False)

    def _open(self, name: str, link: dict[str, str], kept: dict[str, str]) -> dict[str, Any]:
        page = self._pages.get(name)
        if page is not None and page.address() == link:
            return page.respond({"kept": kept}) | page.frame()
        page = self._pages[name] = PAGES[name].make()
        if kept:
            page.respond({"kept": kept})
        if too_long := sum(map(len, link.values())) > MAX_LINK:
            link = {}
        # A link cannot write into a student's own work, such as the code in an editor.
        texts = {key: link[key] for key in page.texts("address") if key in link}
        strays = ", ".join(key for key in link if key not in texts)
        frame = page.respond({"open": texts})
        if too_long:
            page.message = f"this link was left out: it has more than {MAX_LINK:,} characters"
        elif strays and not page.message:
            page.message = f"part of this link was left out: no link here can set {strays:.60}"
        return frame | page.frame()
