"""What a user's function takes and what it mentions, found without calling it."""

import dis
import functools
import inspect
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    """Its parameters by name. There are none if it does not say."""
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # it is written in C, or cannot be called at all
        return {}


def arguments_needed(function: Any) -> int:
    """How many arguments it cannot do without."""
    named = [p for p in parameters_of(function).values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return sum(p.default is p.empty for p in named)


def names_in(function: Any) -> set[str]:
    """The global names and the attributes in its code."""
    code = getattr(function, "__code__", None)
    return {name for part in nested_code(code) for name in part.co_names} if code else set()


@functools.lru_cache(maxsize=4096)
def globals_in(code: CodeType) -> frozenset[str]:
    """The names in some code that are not plainly attributes. Inner functions count."""
    lines = (line for part in nested_code(code) for line in dis.get_instructions(part))
    named = (line for line in lines if line.opcode in dis.hasname)
    return frozenset(x.argval for x in named if not x.opname.endswith(("_ATTR", "_METHOD")))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of every function and class written inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)
