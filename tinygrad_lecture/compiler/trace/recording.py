"""Running a function on one example made of Probes, to get a graph that suits every example."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from ...engine import Op, Value
from ...engine.fast import Datum
from ...engine.floats import as_float, is_number
from ...engine.graph import next_serial
from ...engine.operations import identity
from ...engine.reach import Reach
from ...engine.vectors import operands_of, take
from ...engine.watching import StandIn
from ...nn.nested import as_numbers, flattened, mapped
from ..refusal import refusal
from .guard import Guard
from .rules import Signature, TracedRule, builtin_rule, is_builtin, trace_rule

RowFunction = Callable[[list[Any]], Any]  # from a row of the data to Values, in lists or not


class Recording:
    """The graph that `function` makes: from `probes` to `results`, which have this `shape`."""

    def __init__(self, function: RowFunction, row: Sequence[float], reach: Reach) -> None:
        self.start = next_serial()
        self.probes = [*map(Probe, row)]
        self.reach, guard = reach, Guard(reach)
        results = mapped(_checked, guard.call(function, [*self.probes]))
        self.results, self.shape = flattened(results), np.shape(as_numbers(results))
        self.made = [value for value in guard.made if value.serial > self.start]


def rule_for(reach: Reach, signature: Signature) -> TracedRule:
    """An operation's rule. A user's own is traced afresh, under guard."""
    if is_builtin(signature.op):
        return builtin_rule(signature)
    return Guard(reach).call(trace_rule, signature)


def _checked(output: Any) -> Value | float:
    return output if isinstance(output, Value) else as_float(output, "an output")


def _no_rule(*_: Any) -> NoReturn:
    raise refusal("takes a gradient itself")


choice = Op("take", lambda k, *options: take(options, k), _no_rule)
equals = Op("equals", lambda x, y: float(x == y), _no_rule, _no_rule)
equals.builtin = True


class Probe(Datum, StandIn):
    """A number that comes from the data alone, and so would be a float on the plain path.

    Arithmetic on it is recorded, as for any Value. What only a real number could do is refused.
    """

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance(x, float)` asks this, and must send the model the way that a float goes."""
        return float

    def choose(self, entries: Sequence[Any]) -> Any:
        """`take(entries, self)`. From lists of one length, it takes place by place."""
        if not all(isinstance(x, Value) or is_number(x) for x in entries):
            if {*map(type, entries)} not in ({list}, {tuple}) or len({*map(len, entries)}) > 1:
                raise refusal("uses take() on things other than numbers or lists of them")
            return type(entries[0])(map(self.choose, zip(*entries, strict=True)))
        return self._record(choice, operands_of([self, *entries], "take")[0])

    def one_hot(self, count: int) -> tuple[Any, ...]:
        """`count` Probes, of which one is 1."""
        checked = self.choose([*map(float, range(count))])
        return tuple([equals(checked, float(k)) for k in range(count)])

    def lend(self, value: Value) -> None:
        """Let `value`, which was made as `Value(self)`, follow this number."""
        value._data, value.op = self._data, identity
        value.inputs, value.saved = (self,), (self._data,)

    def __hash__(self) -> NoReturn:
        raise refusal("looks up an input in a set or dictionary")

    def __index__(self) -> NoReturn:
        raise refusal("uses an input or target as an int: try take()")

    def __float__(self) -> NoReturn:
        raise refusal("hands an input to a function such as math.sin")

    def _refuse(self, *_: Any) -> NoReturn:
        raise refusal("rounds an input, or prints it")

    __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = __divmod__ = __round__ = _refuse
    __trunc__ = __str__ = is_integer = _refuse

    def __eq__(self, other: Any) -> Any:
        raise refusal("branches on a value")


def index_behind(vector: Sequence[Any]) -> Any:
    """The index that `vector` is the whole one-hot vector of, or None if it is not one."""
    if not vector or getattr(vector[0], "op", None) is not equals:
        return None
    index, *options = (checked := vector[0].inputs[0]).inputs
    in_order = len(vector) == len(options) and all(
        getattr(x, "op", None) is equals and x.inputs[0] is checked and x.inputs[1] == k
        for k, x in enumerate(vector)
    )
    return index if in_order else None
