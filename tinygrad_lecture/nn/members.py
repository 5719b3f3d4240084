"""Finding a model's modules and parameters among its attributes, and naming them by their paths."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from inspect import isclass
from numbers import Real
from types import SimpleNamespace
from typing import Any, TypeGuard

from ..engine import Op, Value, newest_first, reach
from ..engine.operations import detach
from ..engine.reach import Reach, attributes, entries, is_plain_data, is_users

Test = Callable[[object], bool]
_HERE = __name__.rpartition(".")[0] + "."
_STOCK = {_HERE + name for name in ("layers", "mlp")}
_USUAL_ATTRIBUTES = {"layers", "neurons", "softmax", "columns", "target_columns", "training"}


def is_module(thing: object) -> bool:
    """Whether it has `parameters()`, as a Module has."""
    return callable(getattr(type(thing), "parameters", None))


def is_held_value(thing: object) -> TypeGuard[Value]:
    """Whether it is a Value of the model's own, and not an input that `backprop` lent it."""
    return isinstance(thing, Value) and not isinstance(thing, Real)


def is_stock(kind: type) -> bool:
    """Whether a class is one of this package's own kinds of module, and not a subclass."""
    return kind.__module__ in _STOCK


def walk(model: object, enter: Test = lambda thing: True) -> Iterator[tuple[str, Any]]:
    """All that `model` holds, in the order it was set, each with its path.

    A model holds what is in its attributes, and so on down through collections, modules and
    objects of the user's own classes. Nothing is held through a function or a global.
    """

    def inside(thing: object) -> reach.Keyed:
        if not is_plain_data(thing) and enter(thing):
            yield from entries(thing)
            yield from attributes(thing).items() if has_members(thing) else ()

    found = reach.walk(attributes(model).items(), inside, {id(model): model})
    return ((path, x) for path, x in found if not isinstance(x, Value) or is_held_value(x))


def has_members(thing: object) -> bool:
    """Whether its attributes count as the model's. A record's or a history's do not."""
    if isclass(thing) or isinstance(thing, (Value, Op)):
        return False
    kind = type(thing)
    return is_module(thing) or is_users(kind.__module__) or kind in (SimpleNamespace, partial)


def require_held(model: object, used: Reach) -> None:
    """Refuse a model if some of the weights that are `used` by it are not held by it."""
    if not used.has_user_code:
        return
    held = set(named_leaves(model).values())
    things: list[Any] = [*used.reached.values(), *used.values]
    for thing in things:
        name = used.known_as.get(id(thing))
        if is_stock(type(thing)):
            weights, what = thing.parameters(), f"a {thing!r}"
        elif name:
            weights, what = _only_leaves(thing), "which is trainable (a constant needs no Value)"
        else:
            continue
        if not held.issuperset(weights):
            name = name or "layer"
            raise ValueError(
                f"{type(model).__name__} uses {name}, {what}, but does not hold it, so it would be "
                f"neither trained nor saved. Keep it in an attribute: self.{name} = {name}. To "
                "freeze it on purpose, hold it too, and list the weights to train: "
                "fit(..., parameters=...)"
            )


def _only_leaves(thing: Any) -> list[Value]:
    """The entries of a list of weights, or the one weight. Any other thing has none."""
    listed = thing if type(thing) is list else [thing]
    return listed if all(is_held_value(v) and v.op is None for v in listed) else []


def named_modules(model: object) -> dict[str, Any]:
    """The model under "", and its modules by path. An ordinary layer's units are not listed."""
    below = walk(model, _holds_more_than_units) if _holds_more_than_units(model) else ()
    return {"": model} | {path: m for path, m in below if is_module(m)}


def named_leaves(model: Any, enter: Test = lambda thing: True) -> dict[str, Value]:
    """Every leaf that the model holds or lists, by path. A shared one comes under each path."""
    named = {path: v for path, v in walk(model, enter) if isinstance(v, Value) and v.op is None}
    if any(map(_lists_its_own, named_modules(model).values())):
        held = set(named.values())
        named |= {f"parameters.{k}": p for k, p in enumerate(model.parameters()) if p not in held}
    return named


def weights_and_biases(model: object) -> list[Value]:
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


def find_parameters(model: object) -> list[Value]:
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


def checked_parameters(model: object, listed: Iterable[Any]) -> list[Value]:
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


def _lists_its_own(module: object) -> bool:
    method = getattr(type(module), "parameters", None)
    return callable(method) and not str(getattr(method, "__module__", "")).startswith(_HERE)


def _holds_more_than_units(module: object) -> bool:
    is_ours = is_stock(type(module)) and not hasattr(module, "layers")
    return not (is_ours and all(n.is_plain for n in getattr(module, "neurons", ())))
