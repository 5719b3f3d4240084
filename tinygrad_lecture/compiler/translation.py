"""From the Values that a traced example left behind to the compiler's own graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from operator import attrgetter
from typing import Any

from ..engine import Value
from ..engine import operations as ops
from ..engine.op import Op
from ..engine.vectors import OF_MANY, SoftmaxOutput, average, total
from ..engine.weighted_sum import weighted_sum
from .dataflow import INPUT, PARAMETER, SUM, Dataflow, Quantity
from .losses import REWRITES
from .matrices import Layers, Matrix, SharedInputs, same
from .refusal import refusal
from .trace.recording import Probe, Recording, choice, equals, index_behind

_op, _serial = attrgetter("op"), attrgetter("serial")
_PAIRS: dict[Op, Op] = {many: pair for pair, many in OF_MANY.items()}
# The number of its first operand, with the gradient of its second.
_standing_for = Op("standing for", lambda x, y: x, lambda x, y: None, lambda x, y: 1.0)
_standing_for.builtin = True


class Translation:
    """The `graph` of a recording, and the `leaves` that it numbers."""

    def __init__(self, recording: Recording, trained: Sequence[Value]) -> None:
        self.graph = graph = Dataflow(len(recording.probes), recording.rule_for)
        self._start, self._trained = recording.start, set(trained)
        self._nodes = dict(zip(map(id, recording.probes), graph.inputs, strict=True))
        self._readers: Counter[int] = Counter()
        self._layers = Layers(self._are_parameters)
        self._uses: dict[tuple[Matrix, SharedInputs], list[Quantity]] = {}
        self._tables: dict[int, Sequence[Value]] = {}  # of parameters, by their first entries
        self._numbered: dict[int, tuple[Any, tuple[int, ...]]] = {}  # those, and their numbers
        self._scores: dict[int, Any] = {}  # the parts of each softmax, by its tuple of inputs
        self._latest: tuple[Sequence[Any], Any] = (), None
        self._values: list[Value] = []
        self._visit(recording.results)
        self._visit([value for value in recording.made if id(value) not in self._readers])
        graph.matrices = self._layers.matrices(self._trained)
        self.leaves = self._layers.entries
        for value in sorted(self._values, key=_serial):
            self._nodes[id(value)] = self._translate(value)
        graph.results = self._nodes_of(recording.results)
        # The usual case, a whole network in order, needs no look-ups.
        in_order = same(trained, self.leaves[: len(trained)])
        graph.trained = range(len(trained)) if in_order else [*map(self._number, trained)]
        graph.leaves = len(self.leaves)
        graph.finish()

    def _visit(self, roots: Sequence[Any]) -> None:
        waiting, readers = list(roots), self._readers
        for value in waiting:  # the list grows as we walk it
            if type(value) is float:
                continue
            readers[id(value)] += 1
            if readers[id(value)] > 1 or (value.op is None and type(value) is not Probe):
                continue
            if value.serial < self._start:
                if value.op is ops.detach and type(value.inputs[0]) is float:
                    continue  # a frozen weight, which is as good as a leaf
                raise refusal("uses a result that was computed earlier")
            if value.op is not None:
                self._values.append(value)
                waiting += self._operands(value)

    def _operands(self, value: Value) -> Sequence[Any]:
        """Those that need nodes. The parameters of a layer or a table do not."""
        inputs = value.inputs
        if look_up := self._look_up(value):
            return [x for x in look_up[1:] if x is not None]
        if value.op is weighted_sum and (fresh := self._layers.note(value)) is not None:
            return fresh
        if isinstance(value.op, SoftmaxOutput):
            if id(inputs) in self._scores:
                return ()
            self._scores[id(inputs)] = None
        return inputs

    def _look_up(self, value: Value) -> tuple[Sequence[Value], Any, Any] | None:
        """The table, index and any bias of a `take` of parameters, or of a unit of an Embedding."""
        if value.op is choice:
            table, index, bias = value.inputs[1:], value.inputs[0], None
        elif value.op is weighted_sum:
            table, z, bias = weighted_sum.parts(value.inputs)
            if not same(z, self._latest[0]):  # an Embedding's units come one after another
                self._latest = z, index_behind(z)
            if (index := self._latest[1]) is None:
                return None
        else:
            return None
        if not same(table, self._tables.get(id(table[0]), ())):
            if not self._are_parameters(table):
                return None
            self._tables[id(table[0])] = table
        return self._tables[id(table[0])], index, bias

    def _are_parameters(self, values: Sequence[Any]) -> bool:
        if not {float, Probe}.isdisjoint(map(type, values)):
            return False
        return self._trained.issuperset(values) or (
            not any(map(_op, values)) and max(map(_serial, values)) < self._start
        )

    def _translate(self, value: Value) -> Quantity:
        graph, op = self.graph, value.op
        assert op is not None
        if op is weighted_sum and (found := self._layers.find(value)):
            matrix, unit, use = found
            if (matrix, use) not in self._uses:
                self._uses[matrix, use] = graph.use(matrix, self._nodes_of(use.inputs))
            return self._uses[matrix, use][unit]
        if look_up := self._look_up(value):
            table, index, bias = look_up
            known = self._numbered.get(id(table)) or (table, tuple(map(self._number, table)))
            _, numbers = self._numbered[id(table)] = known
            varying = not self._trained.isdisjoint(table)
            node = graph.look_up(numbers, varying, *self._nodes_of([index]))
            return node if bias is None else graph.apply(ops.add, node, *self._nodes_of([bias]))
        if isinstance(op, SoftmaxOutput):
            if not self._scores[key := id(value.inputs)]:
                self._scores[key] = graph.softmax_parts(self._nodes_of(value.inputs))
            _, powers, scale = self._scores[key]
            return graph.apply(ops.divide, powers[op.index], scale, checked=False)

        x = self._nodes_of(value.inputs)
        if op is ops.add and (long_sum := self._long_sum(value, x)):
            return long_sum
        if op is ops.multiply and x[1].kind is INPUT and self._readers[id(value.inputs[0])] == 1:
            return graph.mask(*x)
        if op is ops.identity:
            return x[0]
        if op is weighted_sum:
            w, z, b = weighted_sum.parts(x)
            return graph.dot(w, z) if b is None else graph.dot([*w, b], [*z, graph.one])
        if op is total or op is average:
            return graph.dot(x, [graph.constant(1 / len(x) if op is average else 1.0)] * len(x))
        if op is choice:
            return graph.choose(x[1:], x[0])
        if op in _PAIRS:
            return self._extreme(_PAIRS[op], x)
        if op in REWRITES:
            self._note_labels(op.parts(value.inputs))  # type: ignore[attr-defined]
            return REWRITES[op](graph, op, x)
        return graph.apply(op, *x)

    def _extreme(self, pair: Op, x: list[Quantity]) -> Quantity:
        """A maximum or minimum of many has the gradient of the mean of those that reach it."""
        graph = self.graph
        fixed = [graph.apply(ops.detach, operand) for operand in x]
        best = reduce(partial(graph.apply, pair), fixed)
        chosen = [graph.apply(equals, operand, best) for operand in fixed]
        mean = graph.apply(ops.divide, graph.dot(chosen, x), graph.total(chosen))
        return graph.apply(_standing_for, best, mean)

    def _long_sum(self, value: Value, x: list[Quantity]) -> Quantity | None:
        """Python's `sum` leaves a chain of additions from 0, which is better done as one."""
        left, right = value.inputs
        factors = self._factors(right, x[1])
        if type(left) is float and left == 0:
            return self.graph.sum_of_products(factors)
        if getattr(left, "op", None) is not ops.add or x[0].kind is not SUM:
            return None
        if self._readers[id(left)] > 1:
            return None
        x[0].operands += factors  # nothing else reads the shorter sum, so the list changes hands
        node = self.graph.sum_of_products([x[0], x[1]])
        node.operands = x[0].operands
        return node

    def _factors(self, term: Any, node: Quantity) -> list[Quantity]:
        if getattr(term, "op", None) is ops.multiply and self._readers[id(term)] == 1:
            return self._nodes_of(term.inputs)
        return [node, self.graph.one]

    def _note_labels(self, vectors: Sequence[Sequence[Any]]) -> None:
        for vector in vectors:
            if (index := index_behind(vector)) is not None:
                self.graph.labels[tuple(self._nodes_of(vector))] = self._nodes[id(index)]

    def _nodes_of(self, values: Sequence[Any]) -> list[Quantity]:
        return [self._nodes.get(id(x)) or self._leaf(x) for x in values]

    def _leaf(self, x: Any) -> Quantity:
        if type(x) is float or x.serial > self._start:
            return self.graph.constant(getattr(x, "_data", x))
        node = self._nodes[id(x)] = Quantity(PARAMETER, (), x in self._trained, self._number(x))
        return node

    def _number(self, leaf: Value) -> int:
        number = self._numbers.setdefault(leaf, len(self.leaves))
        if number == len(self.leaves):
            self.leaves.append(leaf)
        return number

    @cached_property
    def _numbers(self) -> dict[Value, int]:
        return {leaf: number for number, leaf in enumerate(self.leaves)}
