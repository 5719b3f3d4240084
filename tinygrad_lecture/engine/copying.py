"""Pickling and copying graphs of any depth.

`pickle` and `deepcopy` recurse into whatever they have not met yet. So a node first hands them its
ancestors, oldest first: each one's inputs are then already known, and nothing nests deeply.
"""

import threading
import weakref
from operator import attrgetter
from typing import Any

from .graph import NOTHING, Node, next_serial
from .watching import current_watcher

_thread = threading.local()


class _Journal:
    """The nodes that one pickler or copier has been handed. Its memo keeps the journal alive."""

    def __init__(self) -> None:
        self.listed: set[Node] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        self.listed.clear()  # only a pickler that has not met this journal asks
        return tuple, ()


class _Ancestors:
    """Copies as the list of a node's ancestors that are not yet in the journal."""

    def __init__(self, node: Node, journal: _Journal) -> None:
        self.node, self.journal = node, journal

    def __reduce__(self) -> tuple[Any, ...]:
        listed, found = self.journal.listed, [self.node]
        listed.add(self.node)
        for node in found:
            for operand in node.inputs:
                if isinstance(operand, Node) and operand not in listed:
                    listed.add(operand)
                    found.append(operand)
        return tuple, (sorted(found[1:], key=attrgetter("serial")),)


def recipe(node: Node) -> tuple[Any, ...]:
    """What `Value.__reduce__` returns."""
    slots = _slots(node)
    slots["_data"] = current_watcher().read(node)  # the copy is cut off from this graph
    if slots["grad"] is NOTHING:
        del slots["grad"]
    first = None
    if node.op is not None:
        journal = _thread.journal() if hasattr(_thread, "journal") else None
        if journal is None:
            journal = _Journal()
            _thread.journal = weakref.ref(journal)
        first = journal, _Ancestors(node, journal)
    return _blank, (_kind(node), first), (getattr(node, "__dict__", None), slots)


def twin(node: Node) -> Node:
    """What `copy.copy` gives. A result's twin has the same operands, so it stays on the graph."""
    copied = _blank(_kind(node), None)
    for name, held in (_slots(node) | getattr(node, "__dict__", {})).items():
        setattr(copied, name, held)
    copied._data = node._data if node.op else current_watcher().read(node)
    return copied


def _kind(node: Node) -> type[Node]:
    return getattr(node, "_copied_as", type(node))  # the copy of a quick node is a plain one


def _slots(node: Node) -> dict[str, Any]:
    left_out = ("serial", "_latest") if node.op else ("serial",)
    return {name: getattr(node, name) for name in Node.__slots__ if name not in left_out}


def _blank(kind: type[Node], _first: object) -> Node:
    node = object.__new__(kind)
    node.serial, node.grad = next_serial(), NOTHING
    return node
