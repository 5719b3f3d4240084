"""A run of backprop in the lecture's four stages, a layer or a unit at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..arguments import amount, choice
from ..engine import Value
from ..engine.stepping import Stepper, Worked
from .parts import Part
from .uses import Array, Block, Use, frozen

if TYPE_CHECKING:
    from .run import Run

Order = Sequence[tuple[Part | None, Block | None]]
MAX_ROWS = 8  # of working, in one step
STAGES = ("forward", "error", "gradient", "update")


@dataclass(frozen=True, eq=False, repr=False)
class NetworkStep(Worked):
    """One stage for some `units` of a part, or for the weights that lead into them.

    A forward or an error step is about one `block` of example 1. There is no `part` for a group
    of other operations, or for the parameters outside any layer.
    """

    index: int
    stage: str  # "forward", "error", "gradient" or "update"
    part: Part | None
    block: Block | None
    units: range  # counted from 1
    schedule: Schedule
    nodes: Sequence[Value] = ()  # of a block of other operations, those that this step works out

    @property
    def run(self) -> Run:
        """The record that it is a step of."""
        return self.schedule.run

    @property
    def l(self) -> Any:
        """In a chain, the layer's number; else None."""
        return self.part and self.part.number

    @property
    def result(self) -> Array:
        """What the step works out for its units: z, δ, rows of δzᵀ, or rows of the new W."""
        run, part, chosen = self.run, self.part, slice(self.units.start - 1, self.units.stop - 1)
        forward = self.stage == "forward"
        if part and isinstance(self.block, Use):
            every_row = run.is_chain and run.batched
            rows = slice(None) if every_row else 0 if run.share_of else self.block.row
            return (part.z if forward else part.delta)[rows, chosen] + 0.0
        if self.block:
            return frozen(
                [
                    v._data if forward else run.gradient(v)
                    for v in self.nodes or self.block.handed_on
                ]
            )
        old = part.W[chosen] if part else frozen([p.value for p in run.loose])
        gradient = part.grad_W[chosen] + 0.0 if part else frozen([p.grad for p in run.loose])
        return old - (self.schedule.lr or 0.0) * gradient if self.stage == "update" else gradient


class Schedule:
    """The order of the steps. Only the forward pass goes from the first layer to the last."""

    def __init__(self, run: Run, by: str, lr: float | None) -> None:
        self.run, self.by, self.lr = run, by, lr
        self.stages = STAGES if lr is not None else STAGES[:-1]
        self.steps: list[NetworkStep] = []
        self._starts: dict[str, int] = {}

        blocks: Sequence[Block] = (
            [layer.uses[0] for layer in run.layers] if run.is_chain else run.blocks(1)
        )
        forward = [
            (run.parts[block.name] if isinstance(block, Use) else None, block)
            for block in blocks
            if block.kind not in ("input", "parameters")
        ]
        error = [(part, block) for part, block in reversed(forward) if block.kind != "loss"]
        called = [run.parts[name] for name in dict.fromkeys(use.name for use in run.uses)]
        others = [part for part in run.parts.values() if not part.uses and part.grad_W.any()]
        loose = [None] if run.loose and not run.is_chain else []
        weights: Order = [(part, None) for part in [*called[::-1], *others, *loose]]
        orders: list[Order] = [forward, error, weights, weights]
        for stage, order in zip(self.stages, orders, strict=False):
            self._starts[stage] = len(self.steps)
            for part, block in order:
                for units, nodes in self._portions(stage, part, block):
                    step = NetworkStep(len(self.steps), stage, part, block, units, self, nodes)
                    self.steps.append(step)

    def _portions(
        self, stage: str, part: Part | None, block: Block | None
    ) -> list[tuple[range, list[Value]]]:
        """The units, or the other operations, that each step of a part or a block takes."""
        if part:
            units = range(1, len(part.W) + 1)
            return [(range(j, j + 1), []) for j in units] if self.by == "unit" else [(units, [])]
        if not block or block.kind == "loss":
            return [(range(1, 1), [])]
        groups = _groups(block.nodes, whole=self.by == "layer")
        if stage == "error":
            groups = [group[::-1] for group in reversed(groups)]
        return [(range(1, 1), group) for group in groups]

    def start(self, stage: str) -> int:
        """The first step of a stage."""
        return self._starts.get(stage, len(self.steps))


def _groups(nodes: Sequence[Value], whole: bool) -> list[list[Value]]:
    """Operations in groups that fit a step, each after those that it reads.

    Those at one depth are done side by side, like a layer's units. If `whole`, they stay together.
    """
    depths: dict[Value, int] = {}
    levels = defaultdict(list)
    for node in nodes:
        depths[node] = 1 + max(depths.get(x, 0) for x in node.inputs)
        levels[depths[node]].append(node)
    groups: list[list[Value]] = []
    for level in levels.values():
        size = len(level) if whole else MAX_ROWS
        for start in range(0, len(level), size):
            some = level[start : start + size]
            if groups and len(groups[-1]) + len(some) <= MAX_ROWS:
                groups[-1] += some
            else:
                groups.append(some)
    return groups


class NetworkSteps(Stepper[NetworkStep]):
    """The steps of `run`. The update is only shown: no weight changes."""

    def __init__(self, run: Run, by: str, lr: float | None) -> None:
        by = choice(by, "by", ("layer", "unit"))
        lr = None if lr is None else amount(lr, "lr")
        self.run, self.schedule = run, Schedule(run, by, lr)
        super().__init__(self.schedule.steps)
