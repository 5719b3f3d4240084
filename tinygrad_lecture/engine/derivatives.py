"""Derivatives of a function: grad, jvp, jacobian, hessian and hvp, to any order.

To go past the first order, the operations' rules are applied to Values instead of floats. The
gradient is then a graph itself, and can be differentiated in turn.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Real
from typing import Any, cast

import numpy as np

from .fast import gradients
from .floats import is_number
from .graph import chain_rule, local_slopes, newest_first, next_serial, tangents
from .leaks import without_leaks
from .op import DOMAIN_ERRORS, Op, VectorOp
from .operations import identity
from .value import Value, make_node
from .vectors import dot, operands_of, total

Function = Callable[..., Any]
MAX_HESSIAN = 5_000  # variables
TOGETHER = 3  # from this many sweeps up, it is quicker to carry them all in an array

# Stands for a slope of inf or nan. As a constant, it would have a wrong derivative of 0.
_singular = VectorOp(
    "singular slope",
    "∞",
    lambda slope, *operands: slope,
    lambda *operands: [math.nan] * len(operands),
    lambda names: names[0],
    lambda index, names: "undefined",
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
        output, variables, keep_graph = _call_on_variables(f, point)
        gradient = _differentiate(output, variables, keep_graph)
        return gradient[0] if len(gradient) == 1 else tuple(gradient)

    return gradient_of_f


def jvp(f: Function, point: Iterable[Any], direction: Iterable[Any]) -> Any:
    """The derivative of `f` at `point` along `direction`, in one forward sweep.

    >>> jvp(lambda x, y: x * y, [2.0, 5.0], [1.0, 0.0])
    5.0

    It is an array if `f` returns a list. As with `grad`, it holds Values if `f` depends on a Value
    from outside the call.
    """
    result, variables, keep_graph = _call_on_variables(
        f, operands_of(point, "jvp")[0], several=True
    )
    along = _direction(direction, variables, "jvp")
    outputs = result if isinstance(result, list) else [result]
    if keep_graph or any(isinstance(step, Value) for step in along.values()):
        slopes = [_slope_along(y, along) for y in outputs]
    else:
        known = tangents(_nodes_under(outputs), along)
        slopes = [known.get(y, 0.0) for y in outputs]
    return np.array(slopes) if isinstance(result, list) else slopes[0]


def jacobian(f: Function) -> Function:
    """Every derivative of `f`, as a function that gives an array with a row per output.

    >>> jacobian(lambda x, y: [x * y, x - y])(2.0, 5.0).tolist()
    [[5.0, 2.0], [1.0, -1.0]]

    It takes a forward sweep per input or a backward sweep per output, whichever are fewer.
    """
    if not callable(f):
        raise TypeError("jacobian takes a function: write jacobian(f)(x, y)")

    def jacobian_of_f(*point: Any) -> Any:
        result, variables, keep_graph = _call_on_variables(f, point, several=True)
        outputs = result if isinstance(result, list) else [result]
        if keep_graph:
            return np.array([_differentiate(y, variables, keep_graph) for y in outputs])
        nodes = _nodes_under(outputs)
        if len(variables) <= len(outputs):
            return _sweeps(tangents, nodes, variables, outputs).T
        return _sweeps(chain_rule, nodes, outputs, variables)

    return jacobian_of_f


def hessian(f: Function | Value, parameters: Iterable[Value] | None = None) -> Any:
    """The second derivatives, as a NumPy array.

    `hessian(f)(x, y)` is for a function and `hessian(loss, net.parameters())` for a loss already
    built. As with `grad`, the entries are Values if `f` depends on a Value from outside the call.
    """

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
    return lambda *point: matrix(*_call_on_variables(f, point))


def hvp(f: Function | Value, point: Iterable[Any], direction: Iterable[Any]) -> Any:
    """The Hessian times `direction`, as a NumPy array, without forming the Hessian.

    Hd is the gradient of ∇f·d. `hvp(f, [x, y], d)` is for a function and
    `hvp(loss, net.parameters(), d)` for a loss already built.
    """
    if isinstance(f, Value):
        output, variables, keep_graph = f, _leaves(point), False
    else:
        output, variables, keep_graph = _call_on_variables(f, operands_of(point, "hvp")[0])
    along = _direction(direction, variables, "hvp")
    keep_graph = keep_graph or any(isinstance(step, Value) for step in along.values())
    return np.array(_differentiate(_slope_along(output, along), variables, keep_graph))


def _leaves(parameters: Iterable[Value] | None) -> list[Value]:
    leaves = list(parameters if parameters is not None else ())
    if not leaves or not all(isinstance(p, Value) and not p.inputs for p in leaves):
        raise TypeError("with a loss Value, give the leaves to vary, such as net.parameters()")
    if any(isinstance(p, Real) for p in leaves):
        raise TypeError("a model's input is a number: to vary it, make a leaf with Value(float(x))")
    return leaves


def _call_on_variables(
    f: Function, point: Sequence[Any], several: bool = False
) -> tuple[Any, list[Value], bool]:
    """`f`'s result on variables of its own, those, and whether it used a Value from outside."""
    if not point:
        raise TypeError("give the point to differentiate at, one number per argument")
    if not all(isinstance(x, Value) or is_number(x) for x in point):
        raise TypeError("give one number per argument: for a list, pass *point in place of point")
    start = next_serial()
    # A fresh node even for a Value, so that nested calls never confuse their variables.
    variables = [_standing_for(x, x._data) if isinstance(x, Value) else Value(x) for x in point]
    output = without_leaks(f, variables, "the function")
    if isinstance(output, list) and not several:
        raise TypeError("the function gives a list: for the derivatives of several, use jacobian")
    oldest = _nodes_under(output if isinstance(output, list) else [output])[-1]
    return output, variables, oldest.serial < start or any(x.inputs for x in variables)


def _standing_for(x: Value, number: float) -> Value:
    """A new node with this number, which hands its gradient on to `x`."""
    return make_node(number, identity, (x,), (number,))


def _nodes_under(outputs: Sequence[Value]) -> list[Value]:
    return newest_first(total(*outputs))[1:]  # a sum gives them one root


def _differentiate(output: Value, variables: Sequence[Value], keep_graph: bool) -> list[Any]:
    """∂output/∂x for each variable: as floats, or as Values that can be differentiated again."""
    grads = _gradient_graph(output, variables) if keep_graph else gradients(output)
    entries = [grads.get(x, 0.0) for x in variables]
    return [x if isinstance(x, Value) or not keep_graph else Value(x) for x in entries]


def _direction(direction: Iterable[Any], variables: list[Value], user: str) -> dict[Value, Any]:
    """Each variable's step. One that does not move is left out: it adds nothing, not even 0 × ∞."""
    steps = operands_of(direction, user)[0]
    if len(steps) != len(variables):
        raise ValueError(f"the point has {len(variables)} entries but the direction {len(steps)}")
    along: dict[Value, Any] = {}
    for x, step in zip(variables, steps, strict=True):
        if isinstance(step, Value) or step != 0:
            along[x] = along[x] + step if x in along else step
    return along


def _slope_along(output: Value, along: dict[Value, Any]) -> Any:
    """∇output · direction, as a Value."""
    gradient = _differentiate(output, list(along), keep_graph=True)
    return dot(gradient, along.values()) if along else Value(0.0)


def _sweeps(sweep: Function, nodes: list[Value], starts: list[Value], ends: list[Value]) -> Any:
    """A row per start, with what a 1 there becomes at each end."""
    if len(starts) >= TOGETHER:
        seeds: dict[Value, Any] = {}
        for start, unit in zip(starts, np.eye(len(starts)), strict=True):
            seeds[start] = seeds.get(start, 0.0) + unit  # one node may be several outputs
        with np.errstate(all="ignore"):
            known, nothing = sweep(nodes, seeds), np.zeros(len(starts))
        rows = np.array([known.get(end, nothing) for end in ends]).T
        if not np.isnan(rows).any():  # or one sweep's 0 may have met another's infinite slope
            return rows + 0.0
    sweeps = (sweep(nodes, {start: 1.0}) for start in starts)
    return np.array([[known.get(end, 0.0) for end in ends] for known in sweeps]) + 0.0


def _gradient_graph(output: Value, variables: Sequence[Value]) -> dict[Value, Any]:
    """The usual backward pass, with slopes that are Values. So the gradients are Values too."""
    # Operations that the variables do not feed are left alone: their rules need not be liftable.
    nodes, fed = newest_first(output), set(variables)
    for node in reversed(nodes):
        if not fed.isdisjoint(node.inputs):
            fed.add(node)
    return chain_rule(nodes, {output: 1.0}, lambda node: _lifted_slopes(node, fed))


def _lifted_slopes(node: Value, wanted: set[Value]) -> Iterator[Any]:
    """The slope for each wanted operand: a Value, unless it is constant. Others have None."""
    operands: list[Any] = [
        # A leaf may have been edited since: stand in for it with the number that the node saved.
        x if type(x) is float or x._data is number else _standing_for(x, number)
        for x, number in zip(node.inputs, node.saved, strict=True)
    ]
    op, together = cast(Op, node.op), None
    for k, (x, local) in enumerate(zip(node.inputs, local_slopes(node), strict=True)):
        if x not in wanted or local is None:
            yield None
        elif not math.isfinite(local):
            yield _singular(local, *operands)
        elif op.partials:
            yield op.partials[k](*operands) if op.builtin else _custom_slope(op, k, operands)
        else:
            together = together or op.slopes(*operands)
            yield together[k]


def _custom_slope(op: Op, index: int, operands: Sequence[Any]) -> Any:
    try:
        return without_leaks(op.partials[index], operands, "the rule")
    except (TypeError, AttributeError, *DOMAIN_ERRORS) as error:
        raise TypeError(
            f"the rule of {op.name!r} cannot be differentiated again: write its partials with "
            "operators and this package's functions (exp, sin, ...), not with math or .data"
        ) from error
