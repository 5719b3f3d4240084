"""Choosing between the plain path and the compiled one, which is loaded only if it is chosen."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..engine.reach import Reach
from ..nn.prediction import WORK_PER_EXAMPLE, work_of
from .plain import PlainTrainer

if TYPE_CHECKING:
    from ..compiler.training.trainer import CompiledTrainer

    Trainer = PlainTrainer | CompiledTrainer

# The choice rests on the job alone, not on a clock or on what is compiled already, so that a cell
# gives the same bits each time it is run. Work is counted in parameters visited; one takes about
# half a microsecond on the plain path, forward and back.
WORTH_COMPILING = 50_000
TRACING = 5_000  # what a trace costs, besides some examples' worth
EXAMPLES_PER_TRACE = 4
FREE_TRACES = 4  # after these, the steps between traces must on average pay for one
RAGGED = (
    'the examples differ in length: to compile, pad them as in "Sequences of unequal length" in '
    "docs/networks.md"
)


def choose(plain: PlainTrainer, steps: int, wanted: bool | str | None) -> tuple[Trainer, str]:
    """The trainer for a run, and why no faster one runs."""
    if wanted is not None and not wanted:
        return plain, "compiled=False was given"
    objective = plain.objective
    if objective.is_ragged:
        return plain, RAGGED
    # Asked first, since what follows calls the model, and such a call could not be undone.
    code = [] if objective.is_standard else [objective.model, objective.given_loss]
    if unknown := Reach(code).unknown:
        from ..compiler.refusal import unseen

        return plain, str(unseen(unknown[0]))
    if not wanted and not _pays(plain, steps, WORTH_COMPILING):
        return plain, "the job is too small for compiling to pay"
    from ..compiler import Untraceable
    from ..compiler.backends import why_no_llvm
    from ..compiler.training.trainer import CompiledTrainer

    reason = 'compiled="numpy" was given' if wanted == "numpy" else why_no_llvm()
    try:
        return CompiledTrainer(plain, steps, machine_code=not reason), reason
    except Untraceable as refusal:
        return plain, str(refusal)


def resume(trainer: Trainer, reason: str, steps: int, wanted: object) -> tuple[Trainer, str]:
    """The same after a callback, which may have changed anything but the data, for `steps` more."""
    if isinstance(trainer, PlainTrainer) or trainer.reload():
        return trainer, reason
    from ..compiler import Untraceable

    stretch = len(trainer.plain.log.loss) // trainer.traces
    if not (wanted or trainer.traces < FREE_TRACES or _pays(trainer.plain, stretch, TRACING)):
        return trainer.plain, "a callback changes the model or the loss too often: raise every="
    try:
        trainer.compile(steps)
    except Untraceable as refusal:
        return trainer.plain, str(refusal)
    return trainer, reason


def _pays(plain: PlainTrainer, steps: int, cost: int) -> bool:
    held_out = plain.objective.validation
    examples = steps * plain.batches.size + (len(held_out.X) if held_out else 0)
    if (examples - EXAMPLES_PER_TRACE) * WORK_PER_EXAMPLE >= cost:  # whatever the model's size
        return True
    work = work_of(plain.objective.model, plain.objective.nodes)
    return (examples - EXAMPLES_PER_TRACE) * work >= cost
