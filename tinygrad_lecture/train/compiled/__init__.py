"""The compiled path: the plain path's own rules, traced and turned into machine code.

This file only decides whether to compile, and loads nothing heavy until the answer is yes.
docs/compiled.md follows a job through the other files.
"""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .refusal import Untraceable

if TYPE_CHECKING:
    from ...nn.record import Array
    from ..plain import PlainTrainer
    from .trainer import CompiledTrainer

# The choice rests on the job alone, not on a clock or on what is compiled already, so that a cell
# gives the same bits each time it is run. Work is counted in parameters visited; one takes about
# half a microsecond on the plain path, forward and back.
WORK_PER_EXAMPLE = 40
WORTH_COMPILING = 50_000
FORWARD_SHARE = 0.3


def choose(
    plain: PlainTrainer, steps: int, wanted: bool | None
) -> tuple[PlainTrainer | CompiledTrainer, str]:
    """The trainer for a run and, if that is the plain one, the reason."""
    if wanted is not None and not wanted:
        return plain, "compiled=False was given"
    objective = plain.objective
    examples = steps * plain.batches.size
    if objective.validation is not None:
        examples += len(objective.validation.X)
    try:
        _require_compiler(wanted or _pays(objective.model, examples))
        from .trainer import CompiledTrainer

        return CompiledTrainer(plain, steps), ""
    except Untraceable as refusal:
        return plain, str(refusal)


def predict(net: Any, X: Array) -> Array | None:
    """The outputs, a row per example, or None where the plain path should run."""
    try:
        _require_compiler(_pays(net, len(X) * FORWARD_SHARE))
        from .prediction import outputs

        return outputs(net, X)
    except Untraceable:
        return None


def _pays(model: Any, examples: float) -> bool:
    if examples * WORK_PER_EXAMPLE >= WORTH_COMPILING:
        return True
    return examples * (WORK_PER_EXAMPLE + len(list(model.parameters()))) >= WORTH_COMPILING


def _require_compiler(pays: bool) -> None:
    if not pays:
        raise Untraceable("the job is too small for compiling to pay")
    if find_spec("llvmlite") is None:
        raise Untraceable("llvmlite, the compiler, is not installed")
