"""The choice between the plain path and the compiled one.

It rests on the job alone, not on a clock or on what is compiled already, so that a cell gives the
same bits each time it is run.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..engine.reach import Reach
from ..nn.prediction import WORK_PER_EXAMPLE, work_of
from .plain import PlainLoss

if TYPE_CHECKING:
    from ..compiler.training.traced_loss import TracedLoss

# Work is counted in parameters visited. One takes about half a microsecond on the plain path.
WORTH_COMPILING = 50_000
EXAMPLES_PER_TRACE = 4  # what a trace costs besides
RAGGED = (
    'the examples differ in length: to compile, pad them as in "Sequences of unequal length" in '
    "docs/networks.md"
)


def compile_loss(
    plain: PlainLoss, steps: int, wanted: bool | str | None
) -> tuple[TracedLoss | None, str]:
    """The same loss compiled, if that suits a run of `steps`; and why no faster path runs."""
    objective = plain.objective
    if wanted is not None and not wanted:
        return None, "compiled=False was given"
    if objective.is_ragged:
        return None, RAGGED
    # Sizing up a model takes a call, which must be undone. The compiler refuses one that can't.
    code = [] if objective.is_standard else [objective.model, objective.given_loss]
    unknown = Reach(code).unknown
    if not (unknown or wanted or pays(plain, steps, WORTH_COMPILING)):
        return None, "the job is too small for compiling to pay"
    from ..compiler.backends import program_type, why_no_llvm
    from ..compiler.refusal import Untraceable, unseen
    from ..compiler.training.traced_loss import TracedLoss

    if unknown:
        return None, str(unseen(unknown[0]))
    reason = 'compiled="numpy" was given' if wanted == "numpy" else why_no_llvm()
    try:
        return TracedLoss.of_run(plain, program_type(machine_code=not reason), steps), reason
    except Untraceable as refusal:
        return None, str(refusal)


def pays(plain: PlainLoss, steps: int, cost: int) -> bool:
    """Whether so many `steps` on the plain path are more work than this `cost`."""
    objective = plain.objective
    examples = steps * plain.batches.size + len(objective.validation or ()) - EXAMPLES_PER_TRACE
    if examples * WORK_PER_EXAMPLE >= cost:  # whatever the model's size
        return True
    return examples * work_of(objective.model, objective.nodes) >= cost
