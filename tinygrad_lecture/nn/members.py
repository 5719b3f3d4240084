"""Finding a model's modules and parameters among its attributes, and naming them by their paths."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from inspect import isclass
from numbers import Real
from types import SimpleNamespace
from typing import Any, TypeGuard

from ..engine import Op, Value
from ..engine.graph import newest_first
from ..engine.op import DOMAIN_ERRORS
from ..engine.operations import detach
from ..engine.reach import ATOMS, Reach, attributes, entries, is_plain_data, is_users
from ..engine.undo import Snapshot
from ..engine.vectors import total
from .nested import flattened

_HERE = __name__.rpartition(".")[0] + "."
_STOCK = {_HERE + name for name in ("layers", "mlp")}
_USUAL_ATTRIBUTES = {"layers", "neurons", "softmax", "columns", "target_columns", "training"}


def is_module(thing: Any) -> bool:
    """Whether it has `parameters()`, as a Module has."""
    return callable(getattr(type(thing), "parameters", None))


def is_held_value(thing: Any) -> TypeGuard[Value]:
    """Whether it is a Value of the model's own, and not an input that `backprop` lent it."""
    return isinstance(thing, Value) and not isinstance(thing, Real)


def is_stock(kind: type) -> bool:
    """Whether a class is one of this package's own kinds of module, and not a subclass."""
    return kind.__module__ in _STOCK


def walk(model: Any, enter: Callable[[Any], Any] = lambda thing: True) -> Iterator[tuple[str, Any]]:
    """All that `model` holds, in the order it was set, each with its path.

    A model holds what is in its attributes, and so on down through collections, modules and
    objects of the user's own classes. Nothing is held through a function or a global.
    """
    seen = {id(model): model}  # they are kept, so that no id is used again

    def under(prefix: str, held: Iterable[tuple[Any, Any]]) -> Iterator[tuple[str, Any]]:
        for key, thing in held:
            if isinstance(thing, Value):
                if is_held_value(thing):
                    yield f"{prefix}{key}", thing
            elif type(thing) not in ATOMS and id(thing) not in seen:
                seen[id(thing)] = thing
                yield f"{prefix}{key}", thing
                if not is_plain_data(thing) and enter(thing):
                    yield from under(f"{prefix}{key}.", entries(thing))
                    if has_members(thing):
                        yield from under(f"{prefix}{key}.", attributes(thing).items())

    return under("", attributes(model).items())


def has_members(thing: Any) -> bool:
    """Whether its attributes count as the model's. A record's or a history's do not."""
    if isclass(thing) or isinstance(thing, (Value, Op)):
        return False
    kind = type(thing)
    return is_module(thing) or is_users(kind.__module__) or kind in (SimpleNamespace, partial)


def require_held(model: Any, call: Callable[[], Any] | None = None) -> None:
    """Refuse a model that uses weights which it does not hold, or makes a layer in a `call`."""
    reach, kind = Reach([model]), type(model).__name__
    if not reach.has_user_code:
        return
    held = set(named_leaves(model).values())
    for thing in reach.reached.values():
        name = reach.known_as.get(id(thing))
        if is_stock(type(thing)):
            weights, what = thing.parameters(), f"a {thing!r}"
        elif name:
            weights, what = _only_leaves(thing), "which is trainable (a constant needs no Value)"
        else:
            continue
        if not held.issuperset(weights):
            name = name or "layer"
            raise ValueError(
                f"{kind} uses {name}, {what}, but does not hold it, so it would be neither trained "
                f"nor saved. Keep it in an attribute: self.{name} = {name}. To freeze it on "
                "purpose, hold it too, and list the weights to train: fit(..., parameters=...)"
            )
    if call and any(isclass(x) and is_stock(x) for x in reach.reached.values()):
        with Snapshot(reach).undoing(), suppress(*DOMAIN_ERRORS):
            outputs = [y for y in flattened(call()) if isinstance(y, Value)]
            nodes = newest_first(total(Value(0.0), *outputs))  # a sum gives them one root
            layers = {id(v.origin[0].owner): v.origin[0].owner for v in nodes if v.origin}
            if new := [x for x in layers.values() if not held.issuperset(x.parameters())]:
                raise TypeError(
                    f"{kind} makes a {new[0]!r} while it is called, so that would not be trained. "
                    "Make it in __init__, or call the model once before fit if the model keeps it"
                )


def _only_leaves(thing: Any) -> list[Value]:
    """The entries of a list of weights, or the one weight. Any other thing has none."""
    listed = thing if type(thing) is list else [thing]
    return listed if all(is_held_value(v) and v.op is None for v in listed) else []


def named_modules(model: Any) -> dict[str, Any]:
    """The model under "", and its modules by path. An ordinary layer's units are not listed."""
    below = walk(model, _holds_more_than_units) if _holds_more_than_units(model) else ()
    return {"": model} | {path: m for path, m in below if is_module(m)}


def named_leaves(model: Any, enter: Callable[[Any], Any] = lambda thing: True) -> dict[str, Value]:
    """Every leaf that the model holds or lists, by path. A shared one comes under each path."""
    named = {path: v for path, v in walk(model, enter) if isinstance(v, Value) and v.op is None}
    if any(map(_lists_its_own, named_modules(model).values())):
        held = set(named.values())
        named |= {f"parameters.{k}": p for k, p in enumerate(model.parameters()) if p not in held}
    return named


def weights_and_biases(model: Any) -> list[Value]:
    """The parameters of a model of this package's own classes. Empty if a search is needed."""
    if not (is_stock(type(model)) and vars(model).keys() <= _USUAL_ATTRIBUTES):
        return []
    own: list[Value] = []
    for layer in getattr(model, "layers", [model]):
        if not is_stock(type(layer)):
            return []
        for unit in getattr(layer, "neurons", [layer]):
            if not (is_stock(type(unit)) and hasattr(unit, "w")):
                return []
            if type(unit.activation) is not str and has_members(unit.activation):
                return []
            own += unit.w if unit.b is None else (*unit.w, unit.b)
    return own if len({p for p in own if isinstance(p, Value) and p.op is None}) == len(own) else []


def find_parameters(model: Any) -> list[Value]:
    """The leaves under `model`, each once. A sub-module with its own `parameters` is asked."""
    found: dict[Value, str] = {}
    answered: set[int] = set()
    for path, thing in walk(model, lambda thing: id(thing) not in answered):
        if isinstance(thing, Value):
            found.setdefault(thing, path)
        elif (asked := _lists_its_own(thing)) or (own := weights_and_biases(thing)):
            found |= dict.fromkeys(thing.parameters() if asked else own, path)
            answered.add(id(thing))
    leaves = {v: path for v, path in found.items() if v.op is None}
    # A result is a note such as `self.last = h`, unless nothing of the model's went into it.
    explained = set(leaves)
    for result in sorted(found.keys() - explained, key=lambda v: v.serial, reverse=True):
        if result not in explained:
            behind = newest_first(result)
            if not any(
                v in leaves or v.origin or v.op is detach or isinstance(v, Real) for v in behind
            ):
                raise _computed(found[result], result)
            explained.update(behind)
    return list(leaves)


def checked_parameters(model: Any, listed: Iterable[Any]) -> list[Value]:
    """What a model's own `parameters` listed, each once."""
    parameters = list({id(p): p for p in listed}.values())
    for k, p in enumerate(parameters):
        if isinstance(p, Value) and p.op:
            raise _computed(next((path for path, v in walk(model) if v is p), p.label or k), p)
    return parameters


def _computed(name: str | int, parameter: Value) -> ValueError:
    return ValueError(
        f"the parameter {name!r} is the result of an operation ({parameter.op}), so its gradient "
        "would not add up as a leaf's does: do the arithmetic first, as in Value(0.5 * x)"
    )


def _lists_its_own(module: Any) -> bool:
    method = getattr(type(module), "parameters", None)
    return callable(method) and not str(getattr(method, "__module__", "")).startswith(_HERE)


def _holds_more_than_units(module: Any) -> bool:
    is_ours = is_stock(type(module)) and not hasattr(module, "layers")
    return not (is_ours and all(n.is_plain for n in getattr(module, "neurons", ())))
