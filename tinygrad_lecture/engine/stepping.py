"""A backward or a forward pass, one operation at a time, and what flows at each."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Generic, NamedTuple, TypeVar

from .. import display
from .fast import Gradients
from .graph import bypassed_slopes, chain_rule, local_slopes, newest_first, tangents
from .value import Value

Sweep = Iterator[tuple[Value, tuple["Flow", ...]]]
AnyStep = TypeVar("AnyStep")
MAX_OPERANDS = 10_000_000  # a stepper keeps a flow for each


class Flow(NamedTuple):
    """What one operation hands to one of its operands: upstream × local, added to a total."""

    target: Value
    upstream: float
    local: float
    total: float  # the target's gradient so far, this flow included
    position: int  # which operand
    delivered: bool  # False on a branch not taken: nothing is added, not even 0 × inf
    bypassed: bool  # the loss went straight to this target's score, so this part goes no further

    @property
    def amount(self) -> float:
        """What was added to the target's gradient."""
        return self.upstream * self.local if self.delivered else 0.0


def sweep(root: Value, since: Value | None = None) -> Sweep:
    """Each operation under `root`, newest first, with a flow for each operand that is a Value."""
    oldest = -1 if since is None else since.serial
    nodes = [node for node in newest_first(root, since) if node.op and node.serial > oldest]
    return _flows(nodes, chain_rule(nodes, {root: 1.0}), None)


def forward_sweep(root: Value, wrt: Value) -> Sweep:
    """Each operation under `root`, oldest first, with the flow into it from each operand.

    A flow's `target` is the operation itself, and its `upstream` is the operand's tangent.
    """
    nodes, start = newest_first(root), {wrt: 1.0}
    for node in nodes:  # a loss that reaches past `wrt` has no other way to hear from it
        for y, past in zip(node.inputs, bypassed_slopes(node), strict=False):
            if y is wrt:
                start[node] = start.get(node, 0.0) + past
    operations = [node for node in reversed(nodes) if node.op and node is not wrt]
    return _flows(operations, tangents(nodes, start), wrt)


def _flows(nodes: Sequence[Value], known: Gradients, wrt: Value | None) -> Sweep:
    """The terms of a pass that found `known`: a backward one, or a forward one from `wrt`."""
    totals: Gradients = {}
    for node in nodes:
        flows, past = [], bypassed_slopes(node)
        slopes = [*past, *local_slopes(node)[len(past) :]]
        for position, (x, slope) in enumerate(zip(node.inputs, slopes, strict=True)):
            if type(x) is float:
                continue
            source, target = (node, x) if wrt is None else (x, node)
            bypassed = position < len(past) and x is not wrt
            comes_by_score = bypassed and wrt is not None
            delivered = source in known and slope is not None and not comes_by_score
            upstream, local = known.get(source, 0.0), slope or 0.0
            total = totals.get(target, 0.0) + (upstream * local if delivered else 0.0)
            totals[target] = total
            flows.append(Flow(target, upstream, local, total, position, delivered, bypassed))
        yield node, tuple(flows)


class Worked(display.Shown):
    """A step or a stepper, of a graph or of a run. It prints the working of the step."""

    def __repr__(self) -> str:
        from ..show.text import step_captions

        return step_captions.text(self)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, repr=False)
class Step(Worked):
    """One operation: `node` hands its gradient to its operands or, in forward mode, sums theirs."""

    index: int
    node: Value
    flows: tuple[Flow, ...]
    root: Value
    sequence: Sequence[Step] = field(repr=False)  # all the steps of this pass
    wrt: Value | None = None  # the input that forward mode follows

    def gradients(self) -> dict[Value, float]:
        """The gradients, or tangents, known after this step. Nodes not yet reached are absent."""
        done = self.sequence[: self.index + 1]
        seed = self.root if self.wrt is None else self.wrt
        return {seed: 1.0} | {flow.target: flow.total for step in done for flow in step.flows}


class Boundary(str):
    """The note a stepper returns at either end. It is false, so `while s.step():` stops."""

    def __bool__(self) -> bool:
        return False

    __repr__ = str.__str__


class Stepper(Worked, Generic[AnyStep]):
    """A list of steps and a place in it. `position` is -1 before the first step."""

    def __init__(self, sequence: Sequence[AnyStep]) -> None:
        self._steps = sequence
        self.position = -1

    @property
    def current(self) -> AnyStep | None:
        """The latest step taken, or None at the start."""
        return self._steps[self.position] if self.position >= 0 else None

    @property
    def done(self) -> bool:
        """Whether the last step has been taken."""
        return self.position == len(self) - 1

    def step(self) -> AnyStep | Boundary:
        """Take the next step and return it."""
        if self.done:
            return Boundary("That was the last step. Use back() or reset() to see it again.")
        return self.goto(self.position + 1)

    def back(self) -> AnyStep | Boundary:
        """Undo one step, and return the step that is now the latest."""
        if self.position <= 0:
            self.reset()
            return Boundary("Back at the start. Use step() to go on.")
        return self.goto(self.position - 1)

    def goto(self, index: int) -> AnyStep:
        """Go straight to `self[index]` and return it."""
        step = self[operator.index(index)]
        self.position = index % len(self)
        return step

    def reset(self) -> None:
        """Go back to before the first step."""
        self.position = -1

    def player(self, **options: Any) -> Any:
        """A self-contained player for a notebook. It takes the options of `draw`."""
        from ..show import player

        return player.player(self, **options)

    def worksheet(self, **options: Any) -> Any:
        """Its picture with the results blank, and a question for each. See its `solution()`."""
        from ..show.steps.worksheet import worksheet

        return worksheet(self, **options)  # type: ignore[arg-type]

    def save(self, path: str | PathLike[str], **options: Any) -> None:
        """Write the player (.html) or slides (.pdf, .gif). It takes the player's options."""
        from ..show import export

        export.save(self, path, **options)

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[AnyStep]:
        return iter(self._steps)

    def __getitem__(self, index: int) -> AnyStep:
        try:
            return self._steps[index]
        except IndexError:
            raise IndexError(f"no step {index}: there are {len(self)}, counted from 0") from None


class Steps(Stepper[Step]):
    """The steps of the backward pass from `root`, or of the forward pass from `wrt` to it."""

    def __init__(self, root: Value, wrt: Value | None = None) -> None:
        self.root, self.wrt = root, wrt
        if (operands := sum(len(node.inputs) for node in newest_first(root))) > MAX_OPERANDS:
            raise ValueError(
                f"this graph's operations have {operands:,} operands, and steps takes up to "
                f"{MAX_OPERANDS:,}: use fewer examples, or net.backprop(X, T).steps()"
            )
        sequence: list[Step] = []
        for node, flows in sweep(root) if wrt is None else forward_sweep(root, wrt):
            sequence.append(Step(len(sequence), node, flows, root, sequence, wrt))
        super().__init__(sequence)

    def table(self) -> Any:
        """A row per flow, with its rule, its numbers and the running sum."""
        from ..show.text import step_captions

        return step_captions.table(self)


def steps(loss: Value, wrt: Value | str | None = None) -> Steps:
    """Step through the backward pass of `loss`, newest operation first. No `.grad` changes.

    With `wrt`, a Value or its label, it is forward mode instead: oldest operation first, carrying
    each node's derivative with respect to `wrt`.
    """
    if not isinstance(loss, Value):
        raise TypeError(f"steps needs a Value, not {type(loss).__name__}; a record has run.steps()")
    if wrt is None:
        return Steps(loss)
    if not isinstance(wrt, (Value, str)):
        raise TypeError(f"wrt is one Value or its label, not {type(wrt).__name__}")
    found = [v for v in newest_first(loss) if v is wrt or v.label == wrt]
    if len(found) != 1:
        raise ValueError(f"wrt={wrt!r} names {len(found) or 'none'} of the nodes in this graph")
    return Steps(loss, found[0])
