"""Making the record of a loss. The engine's backward sweep does all the differentiating."""

import copy
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import Any

from ..engine import Gradients, Value, gradients, next_serial
from ..engine.operations import add
from ..engine.vectors import total
from ..nn import MLP
from ..nn.calling import InputRecorder, output_of
from ..nn.calls import Call, Scope
from ..nn.losses import LOSS_FOR_OUTPUT
from ..nn.nested import as_numbers, flattened
from ..nn.objective import Objective
from ..nn.structure import is_plain_mlp, modules_behind, parts_of
from .blocks import Moment, uses_in
from .run import Parameter, Run, stacked
from .uses import Use, Weights, find_uses
from .wiring import Wiring, chain_of

Span = tuple[str, int, int]  # a call of a sub-module: its path, and its first and last serial


def backprop(objective: Objective) -> Run:
    """Run each example once, and record it. δₙ is the gradient of example n's own loss."""
    model, examples, start = objective.model, objective.examples, next_serial()
    # The inputs of a chain need not be Values: their gradient is δ·W.
    calls: list[Call] = []
    recorder = None if model.is_plain else InputRecorder()
    with Scope(model, calls) as scope:
        outputs, losses = objective.forward(call=recorder or output_of)
    root, scale = objective.reduced(losses), objective.weight(len(losses))
    signal = gradients(root if scale == 1 else total(*losses))
    results = [_values(y) for y in outputs]
    ends = [max(v.serial for v in [loss, *y]) for loss, y in zip(losses, results, strict=True)]
    ends, flat = list(accumulate(ends, max)), _values(results)

    def example(serial: int) -> int:
        return min(bisect_left(ends, serial) + 1, len(ends))

    nodes = [node for node in _made(signal, flat, calls) if node.serial <= ends[-1]]
    if is_plain_mlp(model):  # a call that its loss makes is no example: that gradient is direct
        calls = [c for c in calls if c.serial < results[example(c.serial) - 1][0].serial]
    else:
        calls = [*calls, *_calls(nodes)]
    inputs = recorder.examples if recorder else None
    loss_name = objective.loss.__name__ if objective.loss in LOSS_FOR_OUTPUT.values() else None
    weights, timeline = _read(scope.modules, nodes, calls, scope.spans, example)
    loose, leaves = _leaves(scope.modules, weights)
    leaves |= dict.fromkeys(_values(inputs or []), "")
    wiring = Wiring(timeline, signal, flat, leaves, frozenset(losses if loss_name else ()))
    rows = _rows_of_a_chain(weights, wiring.uses) if is_plain_mlp(model) or not loose else []
    is_chain = [(row[0].example, row[-1].z) for row in rows] == list(enumerate(results, start=1))
    return Run(
        weights,
        loose,
        wiring.uses,
        wiring,
        root,
        root._data,
        chain=[use.name for use in rows[0]] if is_chain else [],
        _alone=partial(_alone, losses, results),
        examples=len(losses),
        batched=examples.inputs.batched,
        scale=scale,
        per_example=True,
        x_shape=None if examples.inputs.ragged else examples.inputs.given,
        inputs=inputs,
        has_grad_x=not (recorder and recorder.left_the_graph),
        serials=range(start, ends[-1]),
        outputs=stacked(as_numbers(outputs)),
        targets=stacked(as_numbers(examples.targets.ragged or examples.T.tolist())),
        loss_name=loss_name,
    )


def signals(loss: Value, modules: Mapping[str, Any] | None = None) -> Run:
    """The record of any `loss`, with a row for each call of a layer that it depends on.

    Without `modules` it is about every model that made a part of the graph.
    """
    if not isinstance(loss, Value):
        raise TypeError(f"signals needs the loss as a Value, not {type(loss).__name__}")
    grads = gradients(loss)
    nodes = _made(grads, (), ())
    calls = _calls(nodes)
    modules = modules or modules_behind(calls)
    model = modules.get("")
    paths = {id(module): path for path, module in modules.items()}
    spans = [
        (f"{paths[id(scope.model)]}.{path}".strip("."), first, last)
        for scope in {call.scope for call in calls}
        if scope and id(scope.model) in paths
        for path, first, last in scope.spans
    ]
    weights, timeline = _read(modules, nodes, calls, spans)
    whole = [call for call in calls if call.scope and call.scope.model is model]
    if whole and is_plain_mlp(model) and not _rows_of_a_chain(weights, uses_in(timeline)):
        weights, timeline = _read(modules, nodes, whole, spans)  # a layer's lone calls are direct
    loose, leaves = _leaves(modules, weights)
    if leaves.keys().isdisjoint(grads) and not uses_in(timeline):
        raise ValueError("this loss does not depend on any call of this module")
    leaves = {node: "" for node in grads if node.op is None} | leaves
    wiring = Wiring(timeline, grads, _surely_the_models(timeline), leaves, frozenset())
    rows = _rows_of_a_chain(weights, wiring.uses) if is_plain_mlp(model) or not loose else []
    # Only an MLP's calls are known to be examples: another model may call a layer often in one.
    is_mlp = isinstance(model, MLP)
    if len(rows) > 1 and not is_mlp and "" not in weights:
        rows = []
    for n, row in enumerate(rows, start=1):
        for use in row:
            use.example = n
    apart = is_mlp and not any(x.origin for row in rows for x in _values(row[0].inputs))
    return Run(
        weights,
        loose,
        wiring.uses,
        wiring,
        loss,
        loss._data,
        chain=[use.name for use in rows[0]] if rows else [],
        examples=len(rows) or 1,
        batched=len(rows) > 1,
        row="example" if apart else "use",
    )


def _surely_the_models(timeline: Sequence[Moment]) -> list[Value]:
    """A loss does not say where its model ends, but skips and sub-modules are no part of a loss."""
    uses = uses_in(timeline)
    fed = {x for use in uses for x in _values(use.inputs)}
    results = {z for use in uses for z in use.z}
    found = []
    for made, _, (path, _) in timeline:
        if isinstance(made, Value):
            x, y = made.inputs if made.op is add else (None, None)
            if path or (x in fed and y in results) or (y in fed and x in results):
                found.append(made)
    return found


def _calls(nodes: Iterable[Value]) -> list[Call]:
    return list({node.origin[0]: None for node in nodes if node.origin})


def _made(reached: Gradients, outputs: Sequence[Value], calls: Iterable[Call]) -> list[Value]:
    """The operations and units' outputs, oldest first, also where a plain 0 cut them off."""
    made = {node: None for node in reached if node.op or node.origin}
    waiting = [*outputs, *(x for call in {*calls, *_calls(made)} for x in call.inputs)]
    for node in waiting:
        if isinstance(node, Value) and (node.op or node.origin) and node not in made:
            made[node] = None
            waiting += node.inputs or node.origin[0].inputs
    return sorted(made, key=attrgetter("serial"))


def _read(
    modules: Mapping[str, Any],
    made: Sequence[Value],
    calls: Sequence[Call],
    spans: Iterable[Span],
    example_at: Callable[[int], int] = lambda serial: 1,
) -> tuple[dict[str, Weights], list[Moment]]:
    """Each part's weights, in order of first use; and the uses and the other operations."""
    parts = parts_of(modules)
    uses = find_uses(parts, made, calls)
    weights = {use.name: use.weights for use in sorted(uses, key=lambda use: use.serial)}
    weights |= {name: Weights.of(part) for name, part in parts.items() if name not in weights}
    inside = {node for use in uses for node in use.nodes}
    others: list[Use | Value] = [node for node in made if node.op and node not in inside]
    module_at = _innermost(spans)
    in_order = sorted([*uses, *others], key=lambda item: item.serial)
    for use in uses:
        use.example = example_at(use.serial)
    return weights, [Moment(x, example_at(x.serial), module_at(x.serial)) for x in in_order]


def _innermost(spans: Iterable[Span]) -> Callable[[int], tuple[str, int]]:
    """A function from serials, in rising order, to the path and start of the call that was on."""
    waiting, running = sorted(spans, key=lambda span: (-span[1], span[2])), list[Span]()

    def module_at(serial: int) -> tuple[str, int]:
        while waiting and waiting[-1][1] <= serial:
            running.append(waiting.pop())
        while running and running[-1][2] < serial:
            running.pop()
        return running[-1][:2] if running else ("", -1)

    return module_at


def _leaves(
    modules: Mapping[str, Any], weights: Mapping[str, Weights]
) -> tuple[list[Parameter], dict[Value, str]]:
    """The parameters outside any layer, and for every parameter the name of what holds it."""
    owners = {p: k or "weights" for k, w in weights.items() for row in w.values for p in row}
    owners.pop(None, None)
    named: dict[Value, str] = {}
    for path in [""] if "" in modules else [path for path in modules if "." not in path]:
        if not all(p in owners for p in modules[path].parameters()):  # naming them all is slow
            for name, p in modules[path].named_parameters().items():
                if p not in owners:
                    named.setdefault(p, f"{path}.{name}".strip("."))
    owners |= {p: re.sub(r"(\.\d+)+$", "", name) for p, name in named.items()}
    return [Parameter(name, p, p._data) for p, name in named.items()], owners


def _rows_of_a_chain(weights: Mapping[str, Weights], uses: Sequence[Use]) -> list[tuple[Use, ...]]:
    """The k-th use of every part, for each k; none unless all the parts form a chain."""
    names = chain_of((use.name, use.seats) for use in uses)
    if len(names) < len(weights):
        return []
    return list(zip(*([use for use in uses if use.name == name] for name in names), strict=True))


def _alone(losses: Sequence[Value], results: Sequence[list[Value]], batch: Run, n: int) -> Run:
    """The record of example n's own loss."""
    grads = gradients(losses[n])
    timeline = []
    for made, _, module in batch.wiring.moments_of(n + 1, grads):
        if isinstance(made, Use):
            made = copy.copy(made)
            made.example = 1
        timeline.append(Moment(made, 1, module))
    wiring = replace(batch.wiring, timeline=timeline, signal=grads, outputs=results[n])
    return replace(
        batch,
        uses=wiring.uses,
        wiring=wiring,
        root=losses[n],
        loss=losses[n]._data,
        serials=range(losses[n - 1].serial + 1 if n else batch.serials.start, losses[n].serial),
        examples=1,
        batched=False,
        scale=1.0,
        x_shape=batch.x_shape and batch.x_shape[1:],
        inputs=batch.inputs and batch.inputs[n : n + 1],
        outputs=stacked(list(batch.outputs[n : n + 1])),
        targets=stacked(list(batch.targets[n : n + 1])),
    )


def _values(x: Any) -> list[Value]:
    """The Values in lists within lists."""
    return [entry for entry in flattened(x) if isinstance(entry, Value)]
