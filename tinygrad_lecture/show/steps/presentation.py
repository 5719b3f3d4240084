"""The two kinds of stepper behind one face: a picture and a caption for each step."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ...engine import Step, Steps
from ...record.stages import NetworkStep, NetworkSteps
from ..graph.of_steps import PassView
from ..options import Options
from ..scene.marks import stacked
from ..scene.panes import Panes
from ..scene.picture import Drawing, Picture
from ..scene.working import title, working
from ..text import step_captions
from ..text.captions import Caption, caption_of
from ..text.steps import workings
from . import stage_view

Stepped = Step | Steps | NetworkStep | NetworkSteps


class Story(NamedTuple):
    """A place in a sequence of steps, where -1 is the start, and how to show any of them."""

    position: int
    drawing: Callable[[int], Drawing]
    caption: Callable[[int], Caption]
    length: int
    panes: Callable[[range], Panes]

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

    def still(self) -> Drawing:
        """The picture of the current step alone."""
        return self.drawing(self.position)


def story_of(subject: Stepped, *, evaluate: bool = False, **given: Any) -> Story:
    """The story of a step or a stepper, with the options of `draw`."""
    options = Options.of(given)
    options.refuse("a stepper", "use", "x")
    if isinstance(subject, (Step, Steps)):
        return _of_graph(subject, options, bool(evaluate))
    if evaluate:
        raise ValueError("evaluate= is for steps(loss): a run always begins with its forward pass")
    schedule = subject.schedule
    position = subject.index if isinstance(subject, NetworkStep) else subject.position
    working = workings(subject, options.notation, options.digits)

    def caption(index: int) -> Caption:
        return caption_of(working(index))

    drawing = partial(stage_view.drawing, schedule, options)
    panes = partial(stage_view.panes, schedule, options)
    return Story(position, drawing, caption, len(schedule.steps), panes)


def _of_graph(subject: Step | Steps, options: Options, evaluate: bool) -> Story:
    whole, sequence, position = step_captions.locate(subject, options.notation)
    view = PassView(whole, sequence, options, evaluate)

    def caption(index: int) -> Caption:
        return caption_of(workings(subject, options.notation, options.digits, evaluate)(index))

    position += view.offset * (position >= 0)
    return Story(position, view.still, caption, len(view.lit), view.panes)


def html(subject: Stepped) -> str:
    """The current step for a notebook. Its caption is text, so that it can be copied."""
    story = story_of(subject)
    picture = Picture(story.still(), story.position)._repr_html_()
    return picture + story.caption(story.position).html()


def picture(story: Story) -> Picture:
    """The current step with its caption drawn in."""
    drawing, caption = story.still(), story.caption(story.position)
    room = drawing.scene.width
    scene = stacked([drawing.scene, stacked([title(caption, room), working(caption, room)])], 14)
    return Picture(drawing._replace(scene=scene, description=caption.title), story.position)
