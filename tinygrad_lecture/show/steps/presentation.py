"""Any stepper as pictures and a working for each step: what a player, slides and sheets show."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ...engine import Step, Steps
from ...record.stages import NetworkStep, NetworkSteps
from ..options import Options
from ..scene.marks import Scene, stacked
from ..scene.picture import Picture
from ..scene.step_layouts import STILL
from ..scene.working import title, working
from ..text import as_html, step_captions
from ..text.document import Document
from ..text.step_captions import workings
from ..text.tables import NO_MATHJAX
from .of_graphs import PassView
from .of_runs import RunView

Stepped = Step | Steps | NetworkStep | NetworkSteps


class Presentation(NamedTuple):
    """A place in a sequence of steps, where -1 is the start, and how to show any of them."""

    view: PassView | RunView
    working: Callable[[int], Document]
    position: int

    def chosen(self, start: int, stop: int | None, most: int, holder: str) -> range:
        """The steps `[start:stop]`. If they begin with the first, the start comes before them."""
        count = self.view.length
        steps = range(count)[start:stop]
        if len(steps) > most:
            raise ValueError(
                f"{holder} up to {most:,} steps, and this is {len(steps):,}: choose some with "
                "start= and stop=, or step through a network by layer with run.steps()"
            )
        if count and not steps:
            raise ValueError(f"start={start} and stop={stop} leave none of the {count:,} steps")
        return range(steps.start or -1, steps.stop)

    def html(self, asking: bool = False) -> str:
        """The current step for a notebook. Its working is text, so that it can be copied."""
        step = self.working(self.position)
        text = as_html.step(step.question() if asking else step)
        text = f'<div class="{NO_MATHJAX}" style="white-space:pre-wrap">{text}</div>'
        return self.still(asking)._repr_html_() + text

    def still(self, asking: bool = False) -> Picture:
        """The picture of the current step, or of its question."""
        scene = self._scene()
        if asking:
            scene = scene.frozen(self.position, asking)
        return Picture(scene, self.view.description, self.position)

    def picture(self) -> Picture:
        """The current step with its working drawn in."""
        scene, step = self._scene(), self.working(self.position)
        words = stacked([title(step.title, scene.width), working(step, scene.width)])
        return Picture(stacked([scene, words], 14), step.title, self.position)

    def _scene(self) -> Scene:
        pictures = self.view.pictures(range(self.position, self.position + 1), STILL)
        return pictures.still().widened(STILL.close_up.width if pictures.close_ups else 0)


def presented(subject: Stepped, *, evaluate: bool = False, **given: Any) -> Presentation:
    """A step or a stepper, with the options of `draw`."""
    options, evaluate = Options.of(given), bool(evaluate)
    options.refuse("a stepper", "use", "x")
    said = partial(workings, subject, options.notation, options.digits, evaluate)
    if isinstance(subject, (Step, Steps)):
        whole, sequence, position = step_captions.locate(subject, options.notation)
        view = PassView(whole, sequence, options, evaluate)
        return Presentation(view, said(), position + view.offset if position >= 0 else position)
    if evaluate:
        raise ValueError("evaluate= is for steps(loss): a run always begins with its forward pass")
    position = subject.index if isinstance(subject, NetworkStep) else subject.position
    return Presentation(RunView(subject.schedule, options), said(), position)
