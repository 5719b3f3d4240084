"""Pickling and copying graphs of any depth.

`pickle` and `deepcopy` recurse into whatever they have not met yet. So a node first hands them its
ancestors, oldest first: each one's inputs are then already known, and nothing nests deeply.
"""

from __future__ import annotations

import threading
import weakref
from operator import attrgetter
from typing import Any

from .op import Op
from .value import Value, make_node

_thread = threading.local()


class _Journal:
    """The nodes that one pickler or copier has been handed. Its memo keeps the journal alive."""

    def __init__(self) -> None:
        self.listed: set[Value] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        self.listed.clear()  # only a pickler that has not met this journal asks
        return tuple, ()


class _Ancestors:
    """Copies as the list of a node's ancestors that are not yet in the journal."""

    def __init__(self, node: Value, journal: _Journal) -> None:
        self.node, self.journal = node, journal

    def __reduce__(self) -> tuple[Any, ...]:
        listed, found = self.journal.listed, [self.node]
        listed.add(self.node)
        for node in found:
            for operand in node.inputs:
                if isinstance(operand, Value) and operand not in listed:
                    listed.add(operand)
                    found.append(operand)
        return tuple, (sorted(found[1:], key=attrgetter("serial")),)


def recipe(node: Value) -> tuple[Any, ...]:
    """What `Value.__reduce__` returns."""
    state = None, {name: getattr(node, name) for name in ("grad", "latest", "label", "origin")}
    if node.op is None:
        return Value, (node.data,), state
    journal = _thread.journal() if hasattr(_thread, "journal") else None
    if journal is None:
        journal = _Journal()
        _thread.journal = weakref.ref(journal)
    first = journal, _Ancestors(node, journal)
    return _rebuild, (first, node.data, node.op, node.inputs, node.saved), state


def _rebuild(
    _first: object, data: float, op: Op, inputs: tuple[Any, ...], saved: tuple[float, ...]
) -> Value:
    return make_node(data, op, inputs, saved)
