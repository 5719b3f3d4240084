"""Inputs that trouble many sound engines. They earn a note, and cost no mark."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ..expressions import Statement
from . import mistakes
from .bench import Bench
from .cases import LEAF, Case, at_points, width
from .containment import MAX_STEPS

# No failure, since the class may have a way to clear its tape that we cannot know.
STALE = (
    "A second expression on the same variables gets wrong gradients even after theirs are reset, "
    "so training would go wrong: backward also runs the steps of earlier graphs. Look for a tape "
    "that is never cleared, or a default such as order=[]."
)
_STEPS_A_NODE = 300
# Enough to show a pass that walks every path. A label made from the operands' doubles each time.
_DOUBLINGS = 17
_EXTREMES = [
    (Statement("tanh", (0,)), 800.0),
    (Statement("tanh", (0,)), -800.0),
    (Statement("sigmoid", (0,)), 800.0),
    (Statement("sigmoid", (0,)), -800.0),
    (Statement("softplus", (0,)), 800.0),
    (Statement("power", (0, 0.0)), 0.0),
]


def notes_on_hard_inputs(bench: Bench, forms: Mapping[str, Sequence[Statement]]) -> Iterator[str]:
    """A note for each, given the forms of the operations that have passed."""
    for join in [forms[name][0] for name in ("multiply", "add") if name in forms][:1]:
        found = bench.run(next(at_points([join], 1)), again=True)
        if found and not found.slip:
            yield STALE
    edges = {"A variable on its own": LEAF}
    for line, x in _EXTREMES:
        if any(width(form) == 1 for form in forms.get(line.operation, ())):
            edges[f"{bench.dialect.written(line)} at a = {x:g}"] = Case((line,), (x,))
    if "add" in forms:
        chain = tuple(Statement("add", (k, 0)) for k in range(3000))
        doubling = tuple(Statement("add", (k, k)) for k in range(_DOUBLINGS))
        edges[f"Repeating y = y + y {_DOUBLINGS} times"] = Case(doubling, (1.0,))
        edges["A chain of 3,000 additions"] = Case(chain, (1.0,))
    for what, case in edges.items():
        found = bench.run(case, MAX_STEPS + _STEPS_A_NODE * len(case.lines))
        if not found:
            continue
        if found.outcome == "raises RecursionError":
            yield f"{what} reaches Python's recursion limit."
        elif found.slip == mistakes.LOOP:
            yield f"{what} takes far more steps than it has operations."
        elif found.outcome.startswith("raises"):
            yield f"{what} {found.outcome}."
        else:
            yield f"{what} gives {found.shown} = {found.outcome.replace('should be', 'not')}."
