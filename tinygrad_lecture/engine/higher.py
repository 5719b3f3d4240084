"""Derivatives of any order.

The operations' rules are applied to Values instead of floats. The gradient is then a graph
itself, and can be differentiated in turn.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from .backward import gradients, local_slopes, newest_first
from .flatness import is_flat, on_graph
from .op import DOMAIN_ERRORS, Op, is_number
from .operations import identity
from .value import Value, make_node, next_serial
from .vectors import VectorOp, dot, operands_of, register

Function = Callable[..., Any]
MAX_HESSIAN = 5_000  # variables

# Stands for a slope of inf or nan. As a constant, it would have a wrong derivative of 0.
_singular = register(
    VectorOp(
        "singular slope",
        "∞",
        lambda slope, *operands: slope,
        lambda *operands: [math.nan] * len(operands),
        lambda names: names[0],
        lambda index, names: "undefined",
    )
)


def grad(f: Function) -> Function:
    """The gradient of `f`, as a function: a tuple with an entry per argument, or one number.

    >>> grad(lambda x, y: x * y)(2.0, 5.0)
    (5.0, 2.0)
    >>> grad(grad(lambda x: x**3))(2.0)
    12.0

    The entries are floats, unless `f` depends on a Value from outside the call: then Values.
    """
    if not callable(f):
        raise TypeError("grad takes a function; for a Value, call its backward()")

    def gradient_of_f(*point: Any) -> Any:
        output, variables, keep_graph = _call(f, point)
        gradient = _differentiate(output, variables, keep_graph)
        return gradient[0] if len(gradient) == 1 else tuple(gradient)

    return gradient_of_f


def hessian(f: Function | Value, parameters: Iterable[Value] | None = None) -> Any:
    """The second derivatives, as a NumPy array.

    `hessian(f)(x, y)` is for a function and `hessian(loss, net.parameters())` for a loss already
    built. As with `grad`, the entries are Values if `f` depends on a Value from outside the call.
    """
    import numpy as np

    def matrix(output: Value, variables: Sequence[Value], keep_graph: bool) -> Any:
        if len(variables) > MAX_HESSIAN:
            raise ValueError(
                f"a Hessian has up to {MAX_HESSIAN:,} variables, not {len(variables):,}: hvp "
                "multiplies by it without forming it"
            )
        gradient = _differentiate(output, variables, keep_graph=True)
        return np.array([_differentiate(entry, variables, keep_graph) for entry in gradient])

    if isinstance(f, Value):
        return matrix(f, _leaves(parameters), keep_graph=False)
    if not callable(f) or parameters is not None:
        raise TypeError("call hessian(f)(x, y), or hessian(loss, parameters) with a loss Value")
    return lambda *point: matrix(*_call(f, point))


def hvp(f: Function | Value, point: Iterable[Any], direction: Iterable[Any]) -> Any:
    """The Hessian times `direction`, as a NumPy array, without forming the Hessian.

    Hd is the gradient of ∇f·d. `hvp(f, [x, y], d)` is for a function and
    `hvp(loss, net.parameters(), d)` for a loss already built.
    """
    import numpy as np

    if isinstance(f, Value):
        output, variables, keep_graph = f, _leaves(point), False
    else:
        output, variables, keep_graph = _call(f, operands_of(point, "hvp")[0])
    along = operands_of(direction, "hvp")[0]
    if len(along) != len(variables):
        raise ValueError(f"the point has {len(variables)} entries but the direction {len(along)}")
    slope = dot(_differentiate(output, variables, keep_graph=True), along)
    keep_graph = keep_graph or any(isinstance(x, Value) for x in along)
    return np.array(_differentiate(slope, variables, keep_graph))


def _leaves(parameters: Iterable[Value] | None) -> list[Value]:
    leaves = list(parameters if parameters is not None else ())
    if not leaves or not all(isinstance(p, Value) and not p.inputs for p in leaves):
        raise TypeError("with a loss Value, give the leaves to vary, such as net.parameters()")
    return leaves


def _call(f: Function, point: Sequence[Any]) -> tuple[Value, list[Value], bool]:
    """Run `f` on variables of its own. Also tell whether it used a Value from outside."""
    if not point:
        raise TypeError("give the point to differentiate at, one number per argument")
    if not all(isinstance(x, Value) or is_number(x) for x in point):
        raise TypeError("give one number per argument: for a list, write grad(f)(*point)")
    start = next_serial()
    # A fresh node even for a Value, so that nested calls never confuse their variables.
    variables = [identity(x) if isinstance(x, Value) else Value(x) for x in point]
    output = on_graph(f, variables, "the function")
    outside = any(x.inputs for x in variables) or newest_first(output)[-1].serial < start
    return output, variables, outside


def _differentiate(output: Value, variables: Sequence[Value], keep_graph: bool) -> list[Any]:
    grads = _gradient_graph(output, variables) if keep_graph else gradients(output)
    entries = [grads.get(x, 0.0) for x in variables]
    return [x if isinstance(x, Value) or not keep_graph else Value(x) for x in entries]


def _gradient_graph(output: Value, variables: Sequence[Value]) -> dict[Value, Any]:
    """The gradients as Values. Each is one node: the dot product of upstreams and local slopes."""
    nodes = newest_first(output)
    # Operations that the variables do not feed are left alone: their rules need not be liftable.
    upstreams: dict[Value, list[Any]] = {x: [] for x in variables}
    for node in reversed(nodes):
        if not upstreams.keys().isdisjoint(node.inputs):
            upstreams[node] = []
    slopes: dict[Value, list[Any]] = {node: [] for node in upstreams}
    grads: dict[Value, Any] = {output: 1.0}
    for node in nodes:
        if upstreams.get(node):
            grads[node] = dot(upstreams[node], slopes[node])
        if node in grads and node.op:
            for operand, local in _lifted_slopes(node, node.op, upstreams):
                upstreams[operand].append(grads[node])
                slopes[operand].append(local)
    return grads


def _lifted_slopes(node: Value, op: Op, varying: Container[Value]) -> Iterator[tuple[Value, Any]]:
    """Each varying input that receives something, with its slope as a Value."""
    operands: list[Any] = [
        # A leaf may have been edited since: stand in for it with the number that the node saved.
        x if type(x) is float or x._data is number else make_node(number, identity, (x,), (number,))
        for x, number in zip(node.inputs, node.saved, strict=True)
    ]
    together = None
    for index, (x, plain) in enumerate(zip(node.inputs, local_slopes(node), strict=True)):
        if plain is None or x not in varying:
            continue
        if not math.isfinite(plain):
            yield x, _singular(plain, *operands)
        elif op.builtin:
            yield x, op.partials[index](*operands)
        elif op.partials:
            yield x, _lifted_custom_slope(op, index, operands, node.saved)
        else:
            together = together or op.slopes(*operands)
            yield x, together[index]


def _lifted_custom_slope(
    op: Op, index: int, operands: Sequence[Any], numbers: Sequence[float]
) -> Any:
    problem = (
        f"the rule of {op.name!r} cannot be differentiated again: write its partials with "
        "operators and this package's functions (exp, sin, ...), not with math or .data"
    )
    try:
        slope = op.partials[index](*operands)
    except (TypeError, AttributeError, *DOMAIN_ERRORS) as error:
        raise TypeError(problem) from error
    if isinstance(slope, Value):
        return slope

    def slope_with(k: int, x: float) -> float | None:
        return op.slope(index, [*numbers[:k], x, *numbers[k + 1 :]])

    # A plain number is right only for a rule that is constant here.
    for k, operand in enumerate(operands):
        if isinstance(operand, Value) and not is_flat(partial(slope_with, k), numbers[k]):
            raise TypeError(problem)
    return op.slope(index, numbers)
