"""Derivatives of any order.

The operations' rules are applied to Values instead of floats. The gradient is then a graph
itself, and can be differentiated in turn.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Real
from typing import Any

from .backward import newest_first
from .floats import is_number
from .leaks import without_leaks
from .node import next_serial
from .op import Op
from .op_checks import DOMAIN_ERRORS
from .operations import identity
from .sweep import Flow, gradients, sweep
from .value import Value, make_node
from .vector_op import VectorOp, register
from .vectors import dot, operands_of, total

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
        output, variables, keep_graph = call_on_variables(f, point)
        gradient = differentiate(output, variables, keep_graph)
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
        gradient = differentiate(output, variables, keep_graph=True)
        return np.array([differentiate(entry, variables, keep_graph) for entry in gradient])

    if isinstance(f, Value):
        return matrix(f, _leaves(parameters), keep_graph=False)
    if not callable(f) or parameters is not None:
        raise TypeError("call hessian(f)(x, y), or hessian(loss, parameters) with a loss Value")
    return lambda *point: matrix(*call_on_variables(f, point))


def hvp(f: Function | Value, point: Iterable[Any], direction: Iterable[Any]) -> Any:
    """The Hessian times `direction`, as a NumPy array, without forming the Hessian.

    Hd is the gradient of ∇f·d. `hvp(f, [x, y], d)` is for a function and
    `hvp(loss, net.parameters(), d)` for a loss already built.
    """
    import numpy as np

    if isinstance(f, Value):
        output, variables, keep_graph = f, _leaves(point), False
    else:
        output, variables, keep_graph = call_on_variables(f, operands_of(point, "hvp")[0])
    along = operands_of(direction, "hvp")[0]
    if len(along) != len(variables):
        raise ValueError(f"the point has {len(variables)} entries but the direction {len(along)}")
    slope = slope_along(output, variables, along)
    keep_graph = keep_graph or any(isinstance(x, Value) for x in along)
    return np.array(differentiate(slope, variables, keep_graph))


def _leaves(parameters: Iterable[Value] | None) -> list[Value]:
    leaves = list(parameters if parameters is not None else ())
    if not leaves or not all(isinstance(p, Value) and not p.inputs for p in leaves):
        raise TypeError("with a loss Value, give the leaves to vary, such as net.parameters()")
    if any(isinstance(p, Real) for p in leaves):
        raise TypeError("a model's input is a number: to vary it, make a leaf with Value(float(x))")
    return leaves


def call_on_variables(
    f: Function, point: Sequence[Any], several: bool = False
) -> tuple[Any, list[Value], bool]:
    """`f`'s result on variables of its own, those, and whether it used a Value from outside."""
    if not point:
        raise TypeError("give the point to differentiate at, one number per argument")
    if not all(isinstance(x, Value) or is_number(x) for x in point):
        raise TypeError("give one number per argument: for a list, pass *point in place of point")
    start = next_serial()
    # A fresh node even for a Value, so that nested calls never confuse their variables.
    variables = [identity(x) if isinstance(x, Value) else Value(x) for x in point]
    output = without_leaks(f, variables, "the function")
    if isinstance(output, list) and not several:
        raise TypeError("the function gives a list: for the derivatives of several, use jacobian")
    root: Any = total(*output) if isinstance(output, list) else output
    outside = any(x.inputs for x in variables) or newest_first(root)[-1].serial < start
    return output, variables, outside


def differentiate(output: Value, variables: Sequence[Value], keep_graph: bool) -> list[Any]:
    """∂output/∂x for each variable: as floats, or as Values that can be differentiated again."""
    grads = _gradient_graph(output, variables) if keep_graph else gradients(output)
    entries = [grads.get(x, 0.0) for x in variables]
    return [x if isinstance(x, Value) or not keep_graph else Value(x) for x in entries]


def slope_along(output: Value, variables: Sequence[Value], direction: Sequence[Any]) -> Value:
    """∇output · direction. A variable that does not move adds nothing, not even 0 × ∞."""
    moving = [k for k, step in enumerate(direction) if isinstance(step, Value) or step != 0]
    if not moving:
        return Value(0.0)
    gradient = differentiate(output, [variables[k] for k in moving], keep_graph=True)
    slope: Value = dot(gradient, [direction[k] for k in moving])
    return slope


def _gradient_graph(output: Value, variables: Sequence[Value]) -> dict[Value, Any]:
    """The gradients as Values. Each is one node: the dot product of upstreams and local slopes."""
    # Operations that the variables do not feed are left alone: their rules need not be liftable.
    upstreams: dict[Value, list[Any]] = {x: [] for x in variables}
    for node in reversed(newest_first(output)):
        if not upstreams.keys().isdisjoint(node.inputs):
            upstreams[node] = []
    slopes: dict[Value, list[Any]] = {node: [] for node in upstreams}

    def gradient(node: Value) -> Any:
        if node is output:
            return 1.0
        return dot(upstreams[node], slopes[node]) if upstreams[node] else 0.0

    for node, flows in sweep(output):
        passed_on = [f for f in flows if f.delivered and not f.bypassed and f.target in upstreams]
        if passed_on:
            upstream = gradient(node)
            for flow, local in zip(passed_on, _lifted_slopes(node, passed_on), strict=True):
                upstreams[flow.target].append(upstream)
                slopes[flow.target].append(local)
    return {x: gradient(x) for x in variables}


def _lifted_slopes(node: Value, flows: Iterable[Flow]) -> Iterator[Any]:
    """The local slope of each of `flows` from `node`, as a Value unless it is constant."""
    op, together = node.op, None
    assert op is not None
    operands: list[Any] = [
        # A leaf may have been edited since: stand in for it with the number that the node saved.
        x if type(x) is float or x._data is number else make_node(number, identity, (x,), (number,))
        for x, number in zip(node.inputs, node.saved, strict=True)
    ]
    for flow in flows:
        if not math.isfinite(flow.local):
            yield _singular(flow.local, *operands)
        elif op.builtin:
            yield op.partials[flow.position](*operands)
        elif op.partials:
            yield _lifted_custom_slope(op, flow.position, operands)
        else:
            together = together or op.slopes(*operands)
            yield together[flow.position]


def _lifted_custom_slope(op: Op, index: int, operands: Sequence[Any]) -> Any:
    try:
        return without_leaks(op.partials[index], operands, "the rule")
    except (TypeError, AttributeError, *DOMAIN_ERRORS) as error:
        raise TypeError(
            f"the rule of {op.name!r} cannot be differentiated again: write its partials with "
            "operators and this package's functions (exp, sin, ...), not with math or .data"
        ) from error
