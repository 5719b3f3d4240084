"""Running a model to find something out, and then putting back whatever that changed."""

import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from inspect import isfunction, unwrap
from typing import Any

import numpy as np

from ..introspection import names_in
from .members import attributes, named_modules


@contextmanager
def undoing(model: Any, *functions: Any) -> Iterator[None]:
    """Afterwards, the modules' attributes and the random generators in reach are as they were."""
    things = {id(thing): thing for thing in _in_reach(model, functions)}
    with ExitStack() as afterwards:
        for thing in things.values():
            if undo := _undo(thing):
                afterwards.callback(undo)
        yield


def _in_reach(model: Any, functions: tuple[Any, ...]) -> Iterator[Any]:
    yield from (random, sys.modules.get("numpy.random"))
    code = list(functions)
    for module in named_modules(model).values():
        code += [unit.activation for unit in getattr(module, "neurons", ())]
        held = attributes(module)
        code += [type(module).__call__, *held.values()]
        yield from (getattr(module, "__dict__", None), *held.values())
    seen = set()
    for f in code:
        if isfunction(f) and (f := unwrap(f)) not in seen:
            seen.add(f)
            named = [f.__globals__.get(name) for name in names_in(f)]
            for thing in named + [_content(cell) for cell in f.__closure__ or ()]:
                if isfunction(thing) and thing.__module__ == f.__module__:
                    code.append(thing)
                elif type(thing) in (list, deque) or _is_generator(thing):
                    yield thing


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that has not been set yet
        return None


def _is_generator(thing: Any) -> bool:
    return type(thing) is random.Random or type(thing).__module__.startswith("numpy.random")


def _undo(thing: Any) -> Callable[[], Any] | None:
    """What would bring `thing` back to its present state."""
    if thing is random or type(thing) is random.Random:
        state = thing.getstate()
        return lambda: thing.setstate(state)
    if _is_generator(thing) or (thing is not None and thing is sys.modules.get("numpy.random")):
        if hasattr(thing, "get_state"):
            old = thing.get_state(legacy=False)
            return lambda: thing.set_state(old)
        bits = getattr(thing, "bit_generator", thing)
        old = bits.state
        return lambda: setattr(bits, "state", old)
    if type(thing) in (list, deque, dict):
        held, fill = thing.copy(), thing.update if type(thing) is dict else thing.extend
        return lambda: (thing.clear(), fill(held))
    if isinstance(thing, np.ndarray) and thing.flags.writeable:
        held = thing.copy()
        return lambda: np.copyto(thing, held)
    return None
