"""A page with the player in it. assets/pages.js mounts it, and reports its moves as settings."""

from collections.abc import Mapping
from typing import Any

from ...live import Control, Html, Number, Page, Switch, action, tag


class PlayerPage(Page):
    """The player's step and its Quiz are in the address. Its pictures are sent only when new."""

    def __init__(self, step: int = 0, **controls: Control) -> None:
        place = Number("the step", step, least=0, whole=True)
        super().__init__(**controls, step=place, quiz=Switch("Quiz", False))
        self._story: dict[str, Any] | None = None

    def player(self, story: dict[str, Any] | None, **more: Any) -> Html:
        """The place for a player with these `.settings`. With None, the last one is greyed out.

        `data_pick` is the chosen connection. With `data_preview`, the story has only this step.
        """
        if story:
            self._story = story
            self.settings["step"] = min(self.settings["step"], story["count"])
        step, quiz = self.settings["step"], self.settings["quiz"]
        state = {"data_step": step, "data_quiz": quiz, "inert": not story}
        return tag("div.player", data_own=True, **state, **more)

    @action
    def complete(self) -> None:
        """Asks for one more view, once the visitor pauses after a preview."""

    def respond(self, event: Mapping[str, Any]) -> dict[str, Any]:
        before, frame = self._story, super().respond(event)
        return frame | {"player": None if self._story is before else self._story}

    def frame(self) -> dict[str, Any]:
        return super().frame() | {"player": self._story}
