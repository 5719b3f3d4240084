"""From the Values that a traced example left behind to the compiler's own graph."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import count
from operator import attrgetter
from typing import Any

from ..engine import Op, Value, VectorOp
from ..engine import operations as ops
from ..engine.vectors import OF_MANY, SoftmaxOutput, average, total
from ..engine.weighted_sum import weighted_sum
from ..nn import losses
from .dataflow import INPUT, PARAMETER, SUM, Dataflow, Matrix, Quantity
from .refusal import refusal
from .trace.recording import Probe, Recording, choice, equals, index_behind

_op, _serial = attrgetter("op"), attrgetter("serial")
_PAIRS: dict[Op, Op] = {many: pair for pair, many in OF_MANY.items()}
# The number of its first operand, with the gradient of its second.
_standing_for = Op("standing for", lambda x, y: x, lambda x, y: None, lambda x, y: 1.0)
_standing_for.builtin = True


@dataclass(eq=False)
class Operands:
    """A list of Values and numbers. There is one of these for all the results that use it."""

    values: tuple[Any, ...]
    are_parameters: bool
    index: Value | None  # what it is the one-hot vector of, if anything


Unit = tuple[Operands, Operands]  # its weights, and its bias or an empty list


class Translation:
    """The `graph` of a recording, and the `leaves` that it numbers, the `trained` ones first."""

    def __init__(self, recording: Recording, trained: Sequence[Value]) -> None:
        self.graph = graph = Dataflow(len(recording.probes), len(trained), recording.reach)
        self._start = recording.start
        self._nodes = dict(zip(map(id, recording.probes), graph.inputs, strict=True))
        self._numbers = defaultdict(count(len(trained)).__next__, zip(trained, count()))
        self._readers: Counter[int] = Counter()
        self._values: list[Value] = []
        self._lists: dict[tuple[int, ...], Operands] = {}  # by the ids of their entries
        self._sums: dict[Value, list[Operands]] = {}  # w, z and b
        self._homes: dict[Unit, tuple[Matrix, int]] = {}
        self._uses: dict[tuple[Matrix, Operands], list[Quantity]] = {}
        self._scores: dict[int, Any] = {}  # the parts of each softmax, by its tuple of inputs

        self._visit(recording.results)
        self._visit([value for value in recording.made if id(value) not in self._readers])
        for layer in _layers_among(self._sums[x] for x in sorted(self._sums, key=_serial)):
            self._add_matrix(layer)
        for value in sorted(self._values, key=_serial):
            self._nodes[id(value)] = self._translate(value)
        graph.results = self._nodes_of(recording.results)
        self.leaves, graph.leaves = [*self._numbers], len(self._numbers)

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
        """Those to visit. The units of a layer, like the outputs of a softmax, share theirs."""
        inputs = value.inputs
        if isinstance(value.op, SoftmaxOutput):
            if id(inputs) in self._scores:
                return ()
            self._scores[id(inputs)] = None
        if value.op is not weighted_sum:
            return inputs
        lists, fresh = [], list[Any]()
        w, z, b = weighted_sum.parts(inputs)
        for part in w, z, () if b is None else (b,):
            if not (known := self._lists.get(key := tuple(map(id, part)))):
                known = Operands(part, self._are_parameters(part), index_behind(part))
                self._lists[key] = known
                fresh += () if known.are_parameters else part
            lists.append(known)
        if not lists[0].are_parameters:  # dot(z, w) is a unit too
            lists[:2] = lists[1], lists[0]
        self._sums[value] = lists
        return fresh

    def _are_parameters(self, values: Sequence[Any]) -> bool:
        if not {float, Probe}.isdisjoint(map(type, values)) or any(map(_op, values)):
            return False
        return max(map(_serial, values), default=0) < self._start

    def _add_matrix(self, units: list[Unit]) -> None:
        leaves = self._numbers_of([x for w, b in units for x in w.values + b.values])
        (w, b), trained = units[0], min(leaves) < self.graph.trained
        matrix = Matrix(len(w.values), len(units), bool(b.values), trained, leaves)
        self.graph.matrices.append(matrix)
        self._homes |= {unit: (matrix, k) for k, unit in enumerate(units)}

    def _translate(self, value: Value) -> Quantity:
        graph, op = self.graph, value.op
        assert op is not None
        if op is weighted_sum:
            return self._weighted_sum(*self._sums[value])
        if op is choice and self._are_parameters(options := value.inputs[1:]):
            return graph.look_up(self._numbers_of(options), *self._nodes_of(value.inputs[:1]))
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
        if op is total or op is average:
            return graph.dot(x, [graph.constant(1 / len(x) if op is average else 1.0)] * len(x))
        if op is choice:
            return graph.choose(x[1:], x[0])
        if op in _PAIRS:
            return self._extreme(_PAIRS[op], x)
        if op in LOSSES:
            assert isinstance(op, VectorOp)
            label = index_behind(op.parts(value.inputs)[1])
            return loss_of(graph, op, op.parts(x), self._nodes.get(id(label)))
        return graph.apply(op, *x)

    def _weighted_sum(self, w: Operands, z: Operands, b: Operands) -> Quantity:
        graph = self.graph
        if w.are_parameters and z.index is not None:  # a unit of an Embedding
            node = graph.look_up(self._numbers_of(w.values), self._nodes[id(z.index)])
            return graph.total([node, *self._nodes_of(b.values)]) if b.values else node
        if (w, b) in self._homes:
            matrix, unit = self._homes[w, b]
            if (matrix, z) not in self._uses:
                self._uses[matrix, z] = graph.use(matrix, self._nodes_of(z.values))
            return self._uses[matrix, z][unit]
        ones = (1.0,) * len(b.values)
        return graph.dot(self._nodes_of(w.values + b.values), self._nodes_of(z.values + ones))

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
        factors = [x[1], self.graph.one]
        if self._is_spent(right, ops.multiply):
            factors = self._nodes_of(right.inputs)
        if type(left) is float and left == 0:
            return self.graph.sum_of_products(factors)
        if not (x[0].kind is SUM and self._is_spent(left, ops.add)):
            return None
        node = self.graph.sum_of_products(x)
        node.operands = x[0].operands  # the list changes hands
        node.operands += factors
        return node

    def _is_spent(self, operand: Any, op: Op) -> bool:
        """Whether it is a result of `op` that nothing else reads."""
        return getattr(operand, "op", None) is op and self._readers[id(operand)] == 1

    def _nodes_of(self, values: Sequence[Any]) -> list[Quantity]:
        return [self._nodes.get(id(x)) or self._leaf(x) for x in values]

    def _leaf(self, x: Any) -> Quantity:
        if type(x) is float or x.serial > self._start:
            return self.graph.constant(getattr(x, "_data", x))
        number = self._numbers[x]
        node = self._nodes[id(x)] = Quantity(PARAMETER, (), number < self.graph.trained, number)
        return node

    def _numbers_of(self, leaves: Sequence[Value]) -> tuple[int, ...]:
        return tuple(map(self._numbers.__getitem__, leaves))


def _layers_among(sums: Iterable[Sequence[Operands]]) -> list[list[Unit]]:
    """The units behind the sums (w, z, b), grouped by the inputs that they are used on.

    A weight has one place in memory, so a unit that repeats one is left out.
    """
    uses: dict[Unit, set[Operands]] = defaultdict(set)
    for w, z, b in sums:
        if w.are_parameters and b.are_parameters and z.index is None:
            uses[w, b].add(z)
    layers: dict[tuple[int, frozenset[Operands]], list[Unit]] = defaultdict(list)
    taken: set[Value] = set()
    for (w, b), inputs in uses.items():
        entries, before = w.values + b.values, len(taken)
        taken.update(entries)
        if len(taken) == before + len(entries):
            layers[len(entries), frozenset(inputs)].append((w, b))
    return [*layers.values()]


def _check(holds: Any) -> Op:
    """An operation that fails unless its operand passes. The plain path then words the error."""

    def forward(x: float) -> float:
        if not holds(x):
            raise ValueError
        return 0.0

    op = Op("check", forward, lambda x: None)
    op.builtin = True
    return op


_PROBABILITY = _check(losses.is_probability)
_TARGETS_SUM = _check(lambda mass: losses.is_one(mass, losses.SUM_TOLERANCE))
_OUTPUTS_SUM = _check(lambda mass: losses.is_one(mass, losses.ROUNDING_TOLERANCE))
_BINARY = losses.binary_op, losses.binary_score_op
_CLASSES = losses.class_op, losses.class_score_op
LOSSES = {losses.squared_error_op, *_BINARY, *_CLASSES}


def loss_of(
    graph: Dataflow, op: Op, vectors: Sequence[list[Quantity]], label: Quantity | None
) -> Quantity:
    """A loss of y, t and any scores, which are checked. t may be the one-hot vector of `label`."""
    y, t, *scores = vectors
    if op in _BINARY:
        for x in t if scores else (*y, *t):
            graph.apply(_PROBABILITY, x)
    if op is losses.class_op:
        _mass(graph, y, _OUTPUTS_SUM)
    mass = _mass(graph, t, _TARGETS_SUM) if op in _CLASSES and not label else graph.one
    if op is not losses.class_score_op:  # it is the sum of its own operation for each output
        return graph.total([graph.apply(op, *unit) for unit in zip(*vectors, strict=True)])

    # −Σ tₖ log yₖ = Σ tₖ (log Σ exp(a − top) − (aₖ − top))
    shifted, _, scale = graph.softmax_parts(*scores)
    log_scale = graph.apply(ops.log, scale, checked=False)
    if label:
        return graph.apply(ops.subtract, log_scale, graph.choose(shifted, label))
    return graph.apply(
        ops.subtract, graph.apply(ops.multiply, mass, log_scale), graph.dot(t, shifted)
    )


def _mass(graph: Dataflow, vector: list[Quantity], check: Op) -> Quantity:
    """The sum of a vector of probabilities, which is checked."""
    for x in vector:
        graph.apply(_PROBABILITY, x)
    graph.apply(check, mass := graph.total(vector))
    return mass
