"""Any stepper as pictures and a working for each step: what a player, slides and sheets show."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from ...engine import Step, Steps
from ...record.stages import NetworkStep, NetworkSteps
from ..graph.of_steps import PassView
from ..options import Options
from ..scene.marks import stacked
from ..scene.picture import Drawing, Picture
from ..scene.step_layouts import Rooms, StepPictures, Tip
from ..scene.working import title, working
from ..text import as_html, step_captions
from ..text.document import Document
from ..text.step_captions import workings
from ..text.tables import NO_MATHJAX
from .of_runs import RunView

Stepped = Step | Steps | NetworkStep | NetworkSteps


class Presentation(NamedTuple):
    """A place in a sequence of steps, where -1 is the start, and how to show any of them."""

    position: int
    length: int
    working: Callable[[int], Document]
    drawing: Callable[[int], Drawing]  # of one step, as large as it needs to be
    blank: Callable[[], Drawing]  # with no result, for a worksheet
    pictures: Callable[[range, Rooms], StepPictures]
    tips: Callable[[], Iterator[Tip]]

    def chosen(self, start: int, stop: int | None, most: int, holder: str) -> range:
        """The steps `[start:stop]`. If they begin with the first, the start comes before them."""
        steps = range(self.length)[start:stop]
        if len(steps) > most:
            raise ValueError(
                f"{holder} up to {most:,} steps, and this is {len(steps):,}: choose some with "
                "start= and stop=, or step through a network by layer with run.steps()"
            )
        if self.length and not steps:
            raise ValueError(
                f"start={start} and stop={stop} leave none of the {self.length:,} steps"
            )
        return range(steps.start or -1, steps.stop)

    def html(self, asking: bool = False) -> str:
        """The current step for a notebook. Its working is text, so that it can be copied."""
        step = self.working(self.position)
        text = as_html.step(step.question() if asking else step)
        text = f'<div class="{NO_MATHJAX}" style="white-space:pre-wrap">{text}</div>'
        return self.still(asking)._repr_html_() + text

    def still(self, asking: bool = False) -> Picture:
        """The picture of the current step, or of its question."""
        drawing = self.drawing(self.position)
        if asking:
            drawing = drawing._replace(scene=drawing.scene.frozen(self.position, asking))
        return Picture(drawing, self.position)

    def picture(self) -> Picture:
        """The current step with its working drawn in."""
        drawing, step = self.drawing(self.position), self.working(self.position)
        room = drawing.scene.width
        scene = stacked([drawing.scene, stacked([title(step, room), working(step, room)])], 14)
        return Picture(drawing._replace(scene=scene, description=step.title), self.position)


def presented(subject: Stepped, *, evaluate: bool = False, **given: Any) -> Presentation:
    """A step or a stepper, with the options of `draw`."""
    options, evaluate = Options.of(given), bool(evaluate)
    options.refuse("a stepper", "use", "x")
    said = partial(workings, subject, options.notation, options.digits, evaluate)
    if isinstance(subject, (Step, Steps)):
        whole, sequence, position = step_captions.locate(subject, options.notation)
        view = PassView(whole, sequence, options, evaluate)
        if position >= 0:
            position += view.offset
        return Presentation(
            position, len(view.lit), said(), view.still, view.blank, view.pictures, view.tips
        )
    if evaluate:
        raise ValueError("evaluate= is for steps(loss): a run always begins with its forward pass")
    run = RunView(subject.schedule, options)
    position = subject.index if isinstance(subject, NetworkStep) else subject.position
    length = len(subject.schedule.steps)
    blank = partial(run.still, -1)
    return Presentation(position, length, said(), run.still, blank, run.pictures, run.tips)
