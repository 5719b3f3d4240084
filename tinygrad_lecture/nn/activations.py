"""What a unit applies to its weighted sum."""

from collections.abc import Callable, Sequence
from typing import Any

from ..engine import Op, Value, operations
from ..engine.leaks import on_graph
from ..engine.vectors import softmax

# A name, an Op or a function of a Value. True and False are micrograd's `nonlin`.
Activation = str | Op | Callable[[Value], Any] | bool
Activations = Activation | Sequence[Activation]

NAMED: dict[str, Op | None] = {
    "relu": operations.relu,
    "tanh": operations.tanh,
    "sigmoid": operations.sigmoid,
    "softplus": operations.softplus,
    "gelu": operations.gelu,
    "silu": operations.silu,
    "leaky_relu": operations.leaky_relu,
    "linear": None,
}
_METHODS = {name: getattr(Value, name) for name, op in NAMED.items() if op}


def resolve(activation: Activation, nonlin: bool = True) -> str | Op | Callable[[Value], Any]:
    """The name of a built-in activation, however it was given; any other as it is."""
    if not nonlin:
        if resolve(activation) not in ("relu", "linear"):
            raise ValueError(f"nonlin=False means linear, so {activation!r} would have no effect")
        return "linear"
    if isinstance(activation, bool):
        return "relu" if activation else "linear"
    if isinstance(activation, str):
        name = activation.strip().lower()
        if name not in NAMED:
            raise ValueError(
                f"unknown activation {activation!r}: use {', '.join(map(repr, NAMED))}, "
                '"softmax" for a last layer, an Op or a function of a Value'
            )
        return name
    if not callable(activation):
        raise TypeError(f"an activation is a name, an Op or a function, not {activation!r}")
    for name, method in _METHODS.items():
        if activation is method or activation is NAMED[name]:
            return name
    return activation


def is_softmax(activation: Activation, units: int = 2) -> bool:
    """Whether it is the one activation that acts on a whole layer, which has so many `units`."""
    name = activation.strip().lower() if isinstance(activation, str) else ""
    if name != "softmax" and activation is not softmax:
        return False
    if units < 2:
        raise ValueError('softmax needs two units or more; for one unit use "sigmoid"')
    return True


def one_per_layer(
    activation: Activations | None, output: Activation | None, hidden: int
) -> list[Activation]:
    """An MLP's activations: those of its `hidden` layers, then the output's."""
    listed = isinstance(activation, (list, tuple))
    each: Any = activation if listed else ["relu" if activation is None else activation]
    if any(map(is_softmax, each)):
        raise ValueError('softmax is for the last layer: pass output="softmax"')
    kinds = [*map(resolve, each)]
    if not hidden and activation is not None and output is None and kinds not in ([], ["linear"]):
        raise ValueError(
            "activation= is for hidden layers, and this network has none: for the last layer, "
            "write output= in its place"
        )
    if listed and len(kinds) != hidden:
        raise ValueError(f"there are {hidden} hidden layer(s) but {len(kinds)} activation(s)")
    return [*(kinds if listed else kinds * hidden), "linear" if output is None else output]


def name_of(activation: Activation) -> str:
    """What to call an activation. A custom one never passes for a built-in."""
    if isinstance(activation, str):
        return activation
    name = activation.name if isinstance(activation, Op) else getattr(activation, "__name__", "")
    if name in NAMED or name == "softmax":
        return f"custom {name}"
    return "custom" if name in ("", "<lambda>") else name


def title(name: str) -> str:
    """An activation's name as books print it."""
    op = NAMED.get(name)
    return op.symbol if op and op.symbol.endswith("LU") else name


def activate(activation: Activation, a: Value) -> Value:
    """z = σ(a). It is `a` itself or a new node, so that it belongs to this unit alone."""
    if type(activation) is str:
        z: Value = a if activation == "linear" else _METHODS[activation](a)
        return z
    function: Any = activation
    z = on_graph(function, [a], "the activation")
    return z if z.serial >= a.serial else +z
