"""Forward mode: the same local slopes as the backward pass, multiplied from the other end.

A node's tangent is its derivative along one direction of the inputs: Σ local × operand's tangent.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from .backward import chain_rule, newest_first
from .bypass import bypassed_slopes
from .higher import Function, call_on_variables, differentiate, slope_along
from .sweep import Flow, operand_slopes
from .value import Value
from .vectors import operands_of, total

Carried = dict[Value, Any]  # a float for each node, or an array for several sweeps at once
TOGETHER = 3  # from this many sweeps up, it is quicker to carry them all in an array


def tangents(nodes: Sequence[Value], start: Carried) -> Carried:
    """The tangent of every node that depends on those in `start`. The nodes come newest first."""
    known = dict(start)
    for node in reversed(nodes):
        if node.op is None or known.keys().isdisjoint(inputs := node.inputs):
            continue
        for operand, local in zip(inputs, node.op.slopes(*node.saved)):
            if operand in known and local is not None:
                term = local * known[operand]
                known[node] = known[node] + term if node in known else term
    return known


def jvp(f: Function, point: Iterable[Any], direction: Iterable[Any]) -> Any:
    """The derivative of `f` at `point` along `direction`, in one forward sweep.

    >>> jvp(lambda x, y: x * y, [2.0, 5.0], [1.0, 0.0])
    5.0

    It is an array if `f` returns a list. As with `grad`, it holds Values if `f` depends on a Value
    from outside the call.
    """
    import numpy as np

    at, along = (operands_of(numbers, "jvp")[0] for numbers in (point, direction))
    if len(along) != len(at):
        raise ValueError(f"the point has {len(at)} entries but the direction {len(along)}")
    result, variables, keep_graph = call_on_variables(f, at, several=True)
    outputs = result if isinstance(result, list) else [result]
    if keep_graph or any(isinstance(x, Value) for x in along):
        slopes = [slope_along(y, variables, along) for y in outputs]
    else:
        seeds = {x: step for x, step in zip(variables, along, strict=True) if step != 0}
        known = tangents(_nodes_under(outputs), seeds)
        slopes = [known.get(y, 0.0) for y in outputs]
    return np.array(slopes) if isinstance(result, list) else slopes[0]


def jacobian(f: Function) -> Function:
    """Every derivative of `f`, as a function that gives an array with a row per output.

    >>> jacobian(lambda x, y: [x * y, x - y])(2.0, 5.0).tolist()
    [[5.0, 2.0], [1.0, -1.0]]

    It takes a forward sweep per input or a backward sweep per output, whichever are fewer.
    """
    import numpy as np

    if not callable(f):
        raise TypeError("jacobian takes a function: write jacobian(f)(x, y)")

    def jacobian_of_f(*point: Any) -> Any:
        result, variables, keep_graph = call_on_variables(f, point, several=True)
        outputs = result if isinstance(result, list) else [result]
        if keep_graph:
            return np.array([differentiate(y, variables, keep_graph) for y in outputs])
        nodes = _nodes_under(outputs)
        if len(variables) <= len(outputs):
            return _sweeps(partial(tangents, nodes), variables, outputs).T
        return _sweeps(partial(chain_rule, nodes), outputs, variables)

    return jacobian_of_f


def forward_sweep(root: Value, wrt: Value) -> Iterator[tuple[Value, tuple[Flow, ...]]]:
    """Each operation under `root`, oldest first, with the flow into it from each operand.

    A flow's `target` is the operation itself, and its `upstream` is the operand's tangent.
    """
    nodes, start = newest_first(root), {wrt: 1.0}
    for node in nodes:  # a loss that reaches past `wrt` has no other way to hear from it
        for y, past in zip(node.inputs, bypassed_slopes(node), strict=False):
            if y is wrt:
                start[node] = start.get(node, 0.0) + past
    known = tangents(nodes, start)
    for node in reversed(nodes):
        if node.op is None or node is wrt:
            continue
        flows, so_far = [], 0.0
        for position, x, slope, bypassed in operand_slopes(node):
            by_score = bypassed and x is not wrt
            delivered = x in known and slope is not None and not by_score
            incoming, local = known.get(x, 0.0), slope or 0.0
            if delivered:
                so_far += incoming * local
            flows.append(Flow(node, incoming, local, so_far, position, delivered, by_score))
        yield node, tuple(flows)


def _nodes_under(outputs: Sequence[Value]) -> list[Value]:
    return newest_first(total(*outputs))[1:]  # a sum gives them one root


def _sweeps(
    sweep: Callable[[Carried], Carried], starts: Sequence[Value], ends: Sequence[Value]
) -> Any:
    """A row per start, with what a 1 there becomes at each end."""
    import numpy as np

    if len(starts) >= TOGETHER:
        seeds: Carried = {}
        for start, unit in zip(starts, np.eye(len(starts)), strict=True):
            seeds[start] = seeds.get(start, 0.0) + unit  # one node may be several outputs
        with np.errstate(all="ignore"):
            known, nothing = sweep(seeds), np.zeros(len(starts))
        rows = np.array([known.get(end, nothing) for end in ends]).T
        if not np.isnan(rows).any():  # or one sweep's 0 may have met another's infinite slope
            return rows + 0.0
    sweeps = (sweep({start: 1.0}) for start in starts)
    return np.array([[known.get(end, 0.0) for end in ends] for known in sweeps]) + 0.0
