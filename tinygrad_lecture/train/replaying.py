"""Gradients and dead units at each snapshot, compiled. Whole records take many times as long."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from ..engine import Value
from ..nn.examples import Examples
from ..nn.members import named_modules
from ..nn.nested import flattened
from ..nn.prediction import output_at
from ..nn.structure import units_of
from ..record import Array
from .history import Log, Snapshots
from .loop import Loop
from .optimizers import SGD
from .plain import PlainTrainer
from .progress import Progress
from .sampling import Batches

# Parameters visited in a few seconds. For more than that, a plot makes do with a sample.
WORK = {"llvm": 1e10, "numpy": 2e9, "plain": 3e6}
WORK_PER_EXAMPLE, FEWEST_ROWS = 100, 16


def examples_for(snapshots: Snapshots, X: Any, T: Any, backend: str) -> Examples:
    """`X` and `T`, or else as much of the training set as is quick."""
    if (X is None) != (T is None):
        raise TypeError("give both X and T, or neither for the training set")
    if X is not None:
        return snapshots.objective.read(X, T)
    own = snapshots.objective.examples
    work = len(snapshots.steps) * (len(snapshots.parameters) + WORK_PER_EXAMPLE)
    return own.rows(own.sample(max(FEWEST_ROWS, int(WORK[backend] / work))))


def gradients(snapshots: Snapshots, examples: Examples) -> Array:
    """The loss's gradient, with a row per snapshot until the run blew up, if it did."""
    objective = replace(snapshots.objective, examples=examples, validation=None)
    idle, batches = SGD(snapshots.parameters), Batches(len(examples), None, "cyclic", 0)
    plain = PlainTrainer(
        objective, idle, batches, Log(idle, 0, 0, False, False), Progress(0, False)
    )
    with snapshots.at(0):
        trainer = Loop(plain, len(snapshots.steps), None).trainer
        found = (trainer.evaluate(x) or plain.evaluate(x) for x in snapshots.values.array)
        rows = [gradient for _, gradient in takewhile(bool, found)]  # type: ignore[misc]
    return np.array(rows) if rows else np.full((1, len(snapshots.parameters)), np.nan)


def dead_units(snapshots: Snapshots, examples: Examples, count: int) -> list[dict[str, int]]:
    """How many units of each layer are off on every example, at the first `count` snapshots."""
    from ..compiler import Predictor

    objective, one = snapshots.objective, examples.rows([0])
    modules = named_modules(objective.model)
    parts = snapshots.backprop(0, one, "sum").parts
    layers = {name: units_of(modules[name]) for name in parts}
    neurons = [neuron for layer in layers.values() for neuron in layer]
    sizes = Predictor(partial(_sizes, objective.model, objective.shape, neurons))
    found = [dict.fromkeys(layers, 0) for _ in range(count)]
    for k, dead in enumerate(found if neurons else ()):
        with snapshots.at(k):
            silent = dict(zip(neurons, sizes(examples.X).sum(axis=0) == 0, strict=True))
        if any(silent.values()):  # an off unit gives 0, but so may others: a record tells
            for name, part in snapshots.backprop(k, one, "sum").parts.items():
                off = part.off[:, [silent[neuron] for neuron in layers[name]]]
                dead[name] = int(off.all(axis=0).sum()) if part.uses else 0
    return found


def _sizes(model: Any, shape: Any, neurons: list[Any], x: list[Any]) -> list[Any]:
    """For each neuron, the sum of |z| over its uses on one example."""
    outputs: dict[Any, list[Value]] = {}
    nodes, seen = flattened(output_at(model, shape, x)), set()
    for node in nodes:  # not `newest_first`, which the compiler takes for a backward pass
        if not isinstance(node, Value) or id(node) in seen:
            continue
        seen.add(id(node))
        nodes += node.inputs
        if node.origin:
            call, unit, role = node.origin
            if role == "z" or call.activations[unit] == "linear":
                outputs.setdefault(call.neurons[unit], []).append(abs(node))
    return [sum(outputs.get(neuron, ()), 0.0) for neuron in neurons]
