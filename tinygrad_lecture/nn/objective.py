"""What training lowers: a model's loss on its examples. Each example takes one call."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

from ..arguments import choice
from ..engine import Op, Value, next_serial
from ..engine.leaks import LeakError, Readings, find_leak
from ..engine.undo import undoing
from ..engine.vectors import average, total
from ..engine.watching import watching
from .calling import Caller, first_output, inputs_for, output_for, output_of
from .calls import Scope
from .columns import in_order, kept_columns, names_of
from .examples import Examples, check_targets, paired, read_table, with_width
from .losses import LOSS_FOR_OUTPUT, Loss, apply_loss, default_loss, squared_error
from .module import Module
from .nested import Shape, flattened, shaped
from .structure import is_plain_mlp

MAX_GRAPH_BYTES = 4_000_000_000


class FirstCall(NamedTuple):
    """What only a call of the model can tell."""

    loss: Loss  # the one given, or else the one that goes with the output
    outputs: int
    nodes: int  # that a call makes; 0 if the parameters tell


@dataclass
class Objective:
    """A model, its checked examples and its loss; and for `fit`, held-out examples and penalties.

    Unless it is given, `loss` comes from the first example that is run. Asking for it before that
    costs a call, which is undone.
    """

    model: Any
    examples: Examples
    given_loss: Loss | None = None
    reduction: str = "mean"
    columns: tuple[str, ...] = ()  # X's names for its columns, if it has any
    targets: tuple[str, ...] = ()  # and T's, in the order of the outputs
    validation: Examples | None = None
    l1: float = 0.0
    l2: float = 0.0
    clip: float = math.inf  # the longest gradient that an update may use
    in_fit: bool = False
    _first: FirstCall | None = None

    def __post_init__(self) -> None:
        if (loss := self.given_loss) is not None and not callable(loss):
            raise TypeError(f"loss is a function of (y, t), such as squared_error, not {loss!r}")
        self.reduction = choice(self.reduction, "reduction", ("mean", "sum"))
        if self._first is None and is_plain_mlp(net := self.model):
            loss = self.given_loss or LOSS_FOR_OUTPUT.get(net.output, squared_error)
            self._note(loss, net.sizes[-1], nodes=0)

    @classmethod
    def of(cls, model: Module, X: Any, T: Any, loss: Loss | None, reduction: str) -> Objective:
        """Read the data, with its columns in the order that the model was trained on."""
        X, T = (list(data) if isinstance(data, Iterator) else data for data in (X, T))
        if set(targets := kept_columns(model, "target_columns")) == set(names_of(T)):
            T = in_order(T, targets, "T")
        X = in_order(X, kept_columns(model))
        examples = paired(inputs_for(model, X, T), X, T)
        columns = kept_columns(model) or _columns(X)
        targets = _columns(T) if examples.T.shape[1] > 1 else ()
        return cls(model, examples, loss, reduction, columns, targets)

    @property
    def loss(self) -> Loss:
        """The function of (y, t)."""
        return self.first_call().loss

    @property
    def shape(self) -> Shape:
        """Of one example, as the model takes it."""
        return self.examples.inputs.shape

    @property
    def is_standard(self) -> bool:
        """Whether it is an ordinary MLP with one of the package's losses."""
        return is_plain_mlp(self.model) and self.loss in LOSS_FOR_OUTPUT.values()

    @property
    def is_ragged(self) -> bool:
        """Whether the examples differ in size, the held-out ones included."""
        own, other = self.examples, self.validation or self.examples
        tables = (own.inputs, own.targets, other.inputs, other.targets)
        shapes = [table.shape for table in tables]
        return shapes[:2] != shapes[2:] or any(table.ragged for table in tables)

    def first_call(self) -> FirstCall:
        """What the first call showed."""
        if self._first is None:
            with undoing(self.model), Scope(self.model, []):
                self.output_of_row(self.examples, 0)
        assert self._first is not None
        return self._first

    def read(self, X: Any, T: Any) -> Examples:
        """Other examples for the same model. A flat `X` is read as the training set was."""
        X, width = in_order(X, self.columns), self.examples.X.shape[1]
        inputs = read_table(X, "X")
        if getattr(self.model, "is_plain", False):
            inputs = with_width(inputs, width)
        elif width == inputs.rows.shape[1] == 1:  # a flat list and a column are the same
            inputs = replace(inputs, shape=self.shape)
        elif inputs.is_flat:
            inputs = inputs.as_one()
        examples = paired(inputs, X, in_order(T, self.targets, "T"))
        if inputs.shape == self.shape:
            check_targets(examples, self.first_call().outputs, self.loss)
        return examples

    def with_own_data(self) -> Objective:
        """The same objective, on copies of its examples."""
        held_out = self.validation and self.validation.rows(range(len(self.validation)))
        examples = self.examples.rows(range(len(self.examples)))
        return replace(self, examples=examples, validation=held_out)

    def output_of_row(self, examples: Examples, row: int, call: Caller = output_of) -> Any:
        """The model's output for one of the training or held-out examples."""
        if self._first is not None:
            return output_for(self.model, examples.inputs, row, call)
        start = next_serial()
        y = first_output(self.model, examples.inputs, row, call, self.in_fit)
        nodes = next_serial() - start
        self._note(self.given_loss or default_loss(y), len(flattened(y)), nodes)
        return y

    def loss_of_row(self, examples: Examples, row: int) -> Value:
        """The loss of one of the training or held-out examples."""
        y = self.output_of_row(examples, row)
        return apply_loss(self.loss, y, examples.targets[row])

    def loss_at(self, x: list[Any], t: Any) -> Value:
        """The loss of an example whose input and target are given as flat rows."""
        t = shaped(t, self.examples.targets.shape) if isinstance(t, list) else t
        return apply_loss(self.loss, output_of(self.model, shaped(x, self.shape)), t)

    def forward(
        self,
        rows: Sequence[int] | None = None,
        varied: Collection[Value] = (),
        cleared: set[Any] | None = None,
        call: Caller = output_of,
    ) -> tuple[list[Any], list[Value]]:
        """The outputs and the losses of some training examples, or of all of them.

        If gradient for `varied`, or else for any parameter, leaks through `.data`, the losses have
        the right numbers but refuse a backward pass. Lines that read `.data` harmlessly are added
        to `cleared`, and not looked into again.
        """
        if rows is None:
            rows = range(len(self.examples))
            _check_room(self.model, len(rows))
        outputs, losses, cleared = [], [], set() if cleared is None else cleared
        with watching(readings := Readings()):
            for row in rows:
                outputs.append(self.output_of_row(self.examples, row, call))
                losses.append(apply_loss(self.loss, outputs[-1], self.examples.targets[row]))
        if readings.places.keys() <= cleared:
            return outputs, losses
        with Scope(None):  # these runs are no part of any record
            leak = find_leak(
                lambda: [self.loss_of_row(self.examples, row) for row in rows],
                varied or self.model.named_parameters().values(),
                readings.places,
                self.model,
                self.loss,
            )
        if leak:
            return outputs, [*map(_refusing(leak), losses)]
        cleared.update(readings.places)
        return outputs, losses

    def reduced(self, losses: Sequence[Value]) -> Value:
        """The mean or the sum of the examples' losses."""
        if len(losses) == 1:
            return losses[0]
        return (average if self.reduction == "mean" else total)(*losses)

    def weight(self, batch_size: Any) -> Any:
        """What one example's loss counts for in its batch."""
        return 1 / batch_size if self.reduction == "mean" else 1.0

    def _note(self, loss: Loss, outputs: int, nodes: int) -> None:
        check_targets(self.examples, outputs, loss)
        self._first = FirstCall(loss, outputs, nodes)


def _columns(data: Any) -> tuple[str, ...]:
    return names_of(data) if hasattr(data, "columns") else ()


def _refusing(leak: str) -> Op:
    """An operation that hands its number on, and stops a backward pass with this message."""

    def refuse(_: float) -> float:
        raise LeakError(leak)

    return Op("leak", lambda x: x, refuse)


def _check_room(model: Module, examples: int) -> None:
    """Refuse a batch whose graph would fill the memory. The bytes are CPython's, rounded."""
    if examples == 1 or not is_plain_mlp(model):
        return
    each = 1000 + sum(units * (32 * inputs + 700) for inputs, units in pairwise(model.sizes))
    if examples * each > MAX_GRAPH_BYTES:
        raise ValueError(
            f"the graph of {examples:,} examples would take about {examples * each / 1e9:,.1f} GB, "
            f"and the limit is {MAX_GRAPH_BYTES / 1e9:g}: give up to {MAX_GRAPH_BYTES // each:,} "
            "at a time, or use predict and fit, which keep no such graph"
        )
