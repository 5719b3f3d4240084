"""Finding a model's modules and parameters among its attributes, and naming them by their paths."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from inspect import isclass, ismodule, isroutine
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from ..engine import Op, Value
from ..engine.backward import newest_first
from ..engine.operations import detach

_HERE = __name__.rpartition(".")[0] + "."
_STOCK = {_HERE + name for name in ("layers", "embedding", "mlp")}
_ATOMS = {float, int, str, bool, type(None)}


def is_module(thing: Any) -> bool:
    """Whether it has `parameters()`, as a Module has."""
    return callable(getattr(type(thing), "parameters", None))


def is_stock(kind: type) -> bool:
    """Whether a class is one of this package's own kinds of module, and not a subclass."""
    return kind.__module__ in _STOCK


def attributes(thing: Any) -> dict[str, Any]:
    """What an object holds: in its classes, in its slots and in itself."""
    found = {}
    for kind in reversed(type(thing).__mro__[:-1]):
        if not is_stock(kind):
            for name, held in vars(kind).items():
                if isinstance(held, MemberDescriptorType) and name != "__dict__":
                    found[name] = getattr(thing, name, None)
                elif not name.startswith("__"):
                    found[name] = held
    return found | getattr(thing, "__dict__", {})


def walk(
    model: Any, enter: Callable[[Any], Any] = lambda module: True
) -> Iterator[tuple[str, Any]]:
    """The Values and modules under `model`, in the order they were set, each with its path."""
    seen = {id(model)}

    def under(prefix: str, entries: Iterable[tuple[Any, Any]]) -> Iterator[tuple[str, Any]]:
        for key, thing in entries:
            if isinstance(thing, Value):
                yield f"{prefix}{key}", thing
            elif type(thing) not in _ATOMS and id(thing) not in seen:
                seen.add(id(thing))
                if is_module(thing):
                    yield f"{prefix}{key}", thing
                if not is_module(thing) or enter(thing):
                    yield from under(f"{prefix}{key}.", _entries(thing))

    return under("", attributes(model).items())


def named_modules(model: Any) -> dict[str, Any]:
    """The model under "", and its modules by path. An ordinary layer's units are not listed."""
    below = walk(model, _holds_more_than_units) if _holds_more_than_units(model) else ()
    return {"": model} | {path: m for path, m in below if not isinstance(m, Value)}


def named_leaves(model: Any) -> dict[str, Value]:
    """Every leaf that the model holds or lists, by path. A shared one comes under each path."""
    named = {path: v for path, v in walk(model) if isinstance(v, Value) and v.op is None}
    if any(map(_lists_its_own, named_modules(model).values())):
        held = set(named.values())
        named |= {f"parameters.{k}": p for k, p in enumerate(model.parameters()) if p not in held}
    return named


def find_parameters(model: Any) -> list[Value]:
    """The leaves under `model`, each once. A sub-module with its own `parameters` is asked."""
    found: dict[Value, str] = {}
    for path, thing in walk(model, lambda module: not _lists_its_own(module)):
        if isinstance(thing, Value):
            found.setdefault(thing, path)
        elif _lists_its_own(thing):
            found |= dict.fromkeys(thing.parameters(), path)
    leaves = {v: path for v, path in found.items() if v.op is None}
    # A result is a note such as `self.last = h`, unless nothing of the model's went into it.
    explained = set(leaves)
    for result in sorted(found.keys() - explained, key=lambda v: v.serial, reverse=True):
        if result not in explained:
            behind = newest_first(result)
            if not any(v in leaves or v.origin or v.op is detach for v in behind):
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
    method = getattr(type(module), "parameters", find_parameters)
    return not str(getattr(method, "__module__", "")).startswith(_HERE)


def _holds_more_than_units(module: Any) -> bool:
    is_ours = is_stock(type(module)) and not hasattr(module, "layers")
    return not (is_ours and all(n.is_plain for n in getattr(module, "neurons", ())))


def _entries(thing: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(thing, Mapping):
        return thing.items()
    if isinstance(thing, (list, tuple, deque)):
        return enumerate(thing)
    if isinstance(thing, np.ndarray):
        cells = np.ndenumerate(thing) if thing.dtype == object else ()
        return ((".".join(map(str, index)), entry) for index, entry in cells)
    if isinstance(thing, (set, frozenset)):
        return enumerate(sorted((v for v in thing if isinstance(v, Value)), key=lambda v: v.serial))
    if isclass(thing) or isroutine(thing) or ismodule(thing) or isinstance(thing, Op):
        return ()
    # A block that is not a Module still has weights to train. A record or a history has none.
    holds = callable(thing) or is_dataclass(thing) or isinstance(thing, SimpleNamespace)
    is_a_record = type(thing).__module__.startswith(_HERE.partition(".")[0])
    return attributes(thing).items() if is_module(thing) or (holds and not is_a_record) else ()
