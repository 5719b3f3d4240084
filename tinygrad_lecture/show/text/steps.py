"""The working of each step of any stepper. Text, players, slides and worksheets all set this."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...engine import Step, Steps
from ...record.stages import NetworkStep, NetworkSteps
from . import stage_captions, step_captions
from .document import Document
from .notation import GivenNotation
from .numbers import checked_digits
from .working import Working


def workings(
    subject: Step | Steps | NetworkStep | NetworkSteps,
    notation: GivenNotation = "lecture",
    digits: int | None = None,
    evaluate: bool = False,
    complete: bool = False,
) -> Callable[[int], Document]:
    """A function from a step's index, or -1 for the start, to its sentences and `Row`s.

    With `evaluate`, a graph's values are worked out before its backward pass. A `complete`
    step, as a worksheet needs it, leaves out no row and no formula.
    """
    if isinstance(subject, (NetworkStep, NetworkSteps)):
        work = Working(subject.run, notation, digits)
        return stage_captions.Stages(work, subject.schedule, complete).document
    whole, sequence, _ = step_captions.locate(subject, notation)
    figures = checked_digits(digits)
    if evaluate:
        return partial(whole.with_values, sequence, digits=figures, complete=complete)
    return lambda index: whole.document(sequence[index] if index >= 0 else None, figures, complete)
