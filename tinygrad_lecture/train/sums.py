"""A model's weighted sums, in its neurons or written by hand, and the size of what they read."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from ..engine import Value
from ..engine.backward import newest_first
from ..engine.op import DOMAIN_ERRORS
from ..engine.sweep import local_slopes
from ..engine.vectors import total
from ..nn import MLP, Embedding, Neuron
from ..nn.calls import Call, Scope
from ..nn.examples import numbers_in
from ..nn.nested import flattened
from ..record import Array
from .objective import Objective
from .optimizers import holding

ROWS_TO_MEASURE = 32  # where the model has to be called on each
ROWS_TO_COMPARE = 8
MOST_NODES = 25_000  # a large model is measured on fewer rows
ADDING = {"add", "subtract", "negate", "identity", "sum", "mean"}
# These work alike at every size. Any other operation, such as exp or tanh, bends at about 1.
SCALE_FREE = {"multiply", "dot", "divide", "power", "sqrt", "log", "abs", "maximum", "minimum"}
SCALE_FREE |= {"linear", "relu", "leaky_relu", "gelu", "silu", "softplus"}


class Columns(NamedTuple):
    """The mean and standard deviation of each column of a table."""

    mean: Array
    spread: Array

    @classmethod
    def of(cls, rows: Any) -> Columns:
        """A column that varies only by rounding has no spread."""
        mean, width = np.mean(rows, axis=0), np.ptp(rows, axis=0)
        # By its deviation alone, a pixel that is rarely lit would be blown up to swamp the rest.
        spread = np.maximum(np.std(rows, axis=0), width / 8)
        return cls(mean, np.where(width > 1e-14 * abs(mean), spread, 0.0))

    def learned(self, which: Any = True) -> Columns:
        """What depends on parameters may grow, so however small it is now, it counts as 1."""
        return Columns(self.mean, np.maximum(self.spread, which))


class Sum(NamedTuple):
    """A weighted sum of the model's."""

    parameters: Sequence[Value]
    inputs: Columns  # one for each parameter
    output: int | None  # which of the model's outputs it is, or is added to
    neuron: Neuron | None
    size: float = 1.0  # how far it may have to move, unless the targets tell


class Sample(NamedTuple):
    """The model's outputs on some rows, and the calls of its layers on the way."""

    outputs: list[list[Value]]
    calls: dict[tuple[Neuron, ...], list[Call]]

    @classmethod
    def of(cls, objective: Objective, rows: int) -> Sample:
        """On a sample of the examples."""
        found, examples = cls([], {}), objective.examples
        for x in numbers_in(examples.X[examples.sample(rows)]).tolist():
            calls: list[Call] = []
            with Scope(objective.model, calls):
                found.outputs.append(flattened(objective.output_at(x)))
            for call in calls:
                found.calls.setdefault(call.neurons, []).append(call)
        return found

    def misses(self, objective: Objective) -> Columns:
        """How far the outputs are from the targets."""
        T = numbers_in(objective.examples.T[objective.examples.sample(len(self.outputs))])
        return Columns.of(T - [[y._data for y in row] for row in self.outputs])


def neuron_sums(
    objective: Objective, parameters: Sequence[Value]
) -> tuple[list[Sum], Sample | None]:
    """The neurons, with what they read while every parameter is 0, and that sample.

    That is the data, by whatever way it comes: through a skip, as a feature, at each time step.
    What has passed through a weight is constant. If the model then divides by 0, only plain numbers
    count as data. An MLP's neurons are known without calling it.
    """
    model, at_zero = objective.model, None
    if isinstance(model, MLP) and model.is_plain:
        read = [numbers_in(objective.examples.X), *(np.zeros((1, n)) for n in model.sizes[1:-1])]
        rows: Any = zip([layer.neurons for layer in model.layers], read, strict=True)
        last = model.layers[-1].neurons if model.output == "linear" else []
        outputs = {neuron: k for k, neuron in enumerate(last)}
    elif not Sample.of(objective, 1).calls:
        return [], None
    else:
        with suppress(*DOMAIN_ERRORS), holding(parameters, np.zeros(len(parameters))):
            at_zero = Sample.of(objective, ROWS_TO_MEASURE)
        seen = at_zero or Sample.of(objective, ROWS_TO_MEASURE)
        rows = [(neurons, _read_by(calls, not at_zero)) for neurons, calls in seen.calls.items()]
        outputs = {n: k for k, y in enumerate(seen.outputs[-1]) for n in _added_to(y)}
    sums = []
    for neurons, z in rows:
        inputs = Columns.of(z)
        with_bias = Columns(np.append(inputs.mean, 1.0), np.append(inputs.spread, 0.0))
        for n in neurons:
            own, read_by_it = (n.w, inputs) if n.b is None else ([*n.w, n.b], with_bias)
            sums.append(Sum(own, read_by_it, outputs.get(n), n))
    return sums, at_zero


def as_they_stand(sums: list[Sum], now: Sample) -> Iterator[Sum]:
    """Neurons whose weights were set may hand on numbers of any size. The steps must follow."""
    found = {}
    for neurons, calls in now.calls.items():
        size = max(1, _rms([call.a for call in calls]))
        read = Columns.of(_read_by(calls)).learned()
        for k, neuron in enumerate(neurons):
            found[neuron] = read, size if calls[0].name(k) in SCALE_FREE else 1.0
    for one in sums:
        if one.neuron in found:
            read, size = found[one.neuron]
            inputs = np.array(one.inputs)
            hidden = np.flatnonzero(~inputs.any(axis=0))
            inputs[:, hidden] = read.mean[hidden], read.spread[hidden]
            one = one._replace(inputs=Columns(*inputs), size=size)
        yield one


def written_sums(objective: Objective, loose: set[Value]) -> Iterator[Sum]:
    """Sums written by hand: a·x + b as an output, in a sigmoid, or as x − c in a bump."""
    seen: dict[tuple[frozenset[Value], int | None], list[tuple[dict[Value, float], float]]] = {}
    learned: set[Value] = set()
    examples, count = objective.examples, 0
    for row in np.random.default_rng(0).permutation(examples.sample(ROWS_TO_MEASURE)):
        outputs = flattened(objective.output_at(numbers_in(examples.X[[row]])[0].tolist()))
        nodes = newest_first(total(*outputs))[:0:-1]
        terms, ends = _linear_parts(nodes, loose)
        for node, output, size in [*ends, *((y, k, 1.0) for k, y in enumerate(outputs))]:
            if inputs := node in terms and _inputs(node, terms, learned):
                seen.setdefault((frozenset(inputs), output), []).append((inputs, size))
        if (count := count + len(nodes)) > MOST_NODES:
            break
    # A parameter of several sums goes with the longest, and with an output only as a last resort.
    for members, output in sorted(seen, key=lambda key: (key[1] is not None, -len(key[0]))):
        rows, sizes = zip(*seen[members, output], strict=True)
        table = [[row[p] for p in rows[0]] for row in rows]
        if members <= loose and np.isfinite(table).all():
            loose = loose - members
            columns = Columns.of(table).learned([p in learned for p in rows[0]])
            yield Sum(list(rows[0]), columns, output, None, _rms(sizes) or 1.0)


Terms = dict[Value, list[tuple[Value, float, bool]]]


def _linear_parts(
    nodes: list[Value], loose: Collection[Value]
) -> tuple[Terms, list[tuple[Value, None, float]]]:
    """Each node that is a sum of `loose` parameters times something, and where such sums end.

    A node's terms are an operand, its factor, and whether that depends on parameters in turn.
    """
    terms: Terms = {node: [] for node in nodes if node in loose}
    ends = []
    for node in nodes:
        places = [k for k, x in enumerate(node.inputs) if type(x) is not float and x in terms]
        if not places or not node.op:
            continue
        name, slopes = node.op.name, local_slopes(node)
        for k in places:
            operand, slope = node.inputs[k], slopes[k] or 0.0
            if (factor := _factor(node, k, terms)) is not None:
                terms.setdefault(node, []).append((operand, slope, type(factor) is not float))
            elif name in SCALE_FREE and not node.origin:
                ends.append((operand, None, max(abs(operand._data), 1 / max(1, abs(slope)))))
            else:
                ends.append((operand, None, 1.0))
    return terms, ends


def _factor(node: Any, k: int, terms: Terms) -> Any:
    """What operand `k` is multiplied or divided by. None if its sum ends here."""
    name, half = node.op.name, len(node.inputs) // 2
    if name in ADDING or (name, k) == ("dot", 2 * half):
        return 1.0
    is_layer_input = name == "dot" and node.origin and k >= half
    if name not in ("multiply", "divide", "dot") or (name, k) == ("divide", 1) or is_layer_input:
        return None
    other = node.inputs[(k + half) % (2 * half)]
    # Of two sums, as in k·(x − c), the older is the weight and the newer its input.
    return None if other in terms and other.serial <= node.inputs[k].serial else other


def _inputs(node: Value, terms: Terms, learned: set[Value]) -> dict[Value, float]:
    """Each parameter's input in a sum. Those whose input depends on parameters join `learned`."""
    inputs: dict[Value, float] = {}
    waiting, shares = [(-node.serial, node)], {node: 1.0}
    behind_learned = set()
    while waiting:  # newest first, as in the backward pass
        _, node = heappop(waiting)
        if not node.op:
            inputs[node] = shares[node]
        for operand, factor, is_learned in terms[node]:
            if operand not in shares:
                heappush(waiting, (-operand.serial, operand))
            shares[operand] = shares.get(operand, 0.0) + shares[node] * factor
            if is_learned or node in behind_learned:
                behind_learned.add(operand)
    learned |= behind_learned & inputs.keys()
    return inputs


def _added_to(y: Any) -> Iterator[Neuron]:
    """The linear neurons that are `y`, or terms of it."""
    waiting = [y]
    for node in waiting:
        if node.origin and node.origin[2] == "a":
            yield node.origin[0].neurons[node.origin[1]]
        elif node.op and node.op.name in ("add", "sum"):
            waiting += [x for x in node.inputs if type(x) is not float and x not in waiting]


def _read_by(calls: list[Call], only_plain: bool = False) -> Any:
    if isinstance(calls[0].owner, Embedding):  # a token has no units, however rare it is
        return np.zeros((1, len(calls[0].numbers)))
    if only_plain:
        return [[x if type(x) is float else 0.0 for x in call.inputs] for call in calls]
    return [call.numbers for call in calls]


def _rms(numbers: Any) -> float:
    return float(np.sqrt(np.mean(np.square(numbers))))
