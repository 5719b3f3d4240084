"""Running a function on one example made of Probes, to get a graph that suits every example."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...engine import Value
from ...engine.floats import as_float
from ...engine.graph import next_serial
from ...engine.reach import Reach
from ...nn.nested import as_numbers, flattened, mapped
from .guard import Guard
from .probes import Probe
from .rules import Signature, TracedRule, builtin_rule, is_builtin, trace_rule

RowFunction = Callable[[list[Any]], Any]  # from a row of the data to Values, in lists or not


class Recording:
    """The graph that `function` makes: from `probes` to `results`, which have this `shape`."""

    def __init__(self, function: RowFunction, row: Sequence[float], reach: Reach) -> None:
        self.start = next_serial()
        self.probes = [*map(Probe, row)]
        self._guard = Guard(reach)
        results = mapped(_checked, self._guard.call(function, [*self.probes]))
        self.results, self.shape = flattened(results), np.shape(as_numbers(results))
        self.made = [value for value in self._guard.made if value.serial > self.start]

    def rule_for(self, signature: Signature) -> TracedRule:
        """An operation's rule. A user's own is traced afresh, under guard."""
        if is_builtin(signature.op):
            return builtin_rule(signature)
        rule: TracedRule = self._guard.call(trace_rule, signature)
        return rule


def _checked(output: Any) -> Value | float:
    return output if isinstance(output, Value) else as_float(output, "an output")
