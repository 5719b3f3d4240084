"""Which blocks of a run share a card, and what flows between the cards.

Blocks that do the same work side by side, such as a layer's uses for each token, form one stack.
Blocks that feed one another, such as a recurrent cell's uses, stay apart.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from ...engine import Value
from ...record import Block, Run
from ...record.wiring import block_of, terms_into

Flow = tuple[Block, Value, Block, float]


@dataclass(eq=False)
class Stack:
    """The blocks of one card. `kind` is theirs, or "folded" for the middle of a long model."""

    kind: str
    name: str
    column: int
    blocks: list[Block] = field(default_factory=list)
    entries: list[Value] = field(default_factory=list)  # of an input
    # For each stack that feeds this one, the gradient that each of its nodes gets back.
    back: dict[Stack, dict[Value, float]] = field(default_factory=dict)


def flows_of(run: Run) -> list[Flow]:
    """Each node that a block of example 1 hands on, and what each of its readers sends back."""
    return [
        (source, node, block_of(run.wiring, term), term.amount)
        for source in run.blocks(1)
        for node in (source.handed_on if source.targets else ())
        for term in terms_into(run.wiring, node)
    ]


def stacks_of(run: Run, flows: list[Flow], kept: int, alike: bool) -> list[Stack]:
    """Example 1's stacks, from left to right.

    All but `kept` columns at each end are folded into one stack. With `alike`, names that differ
    only in their numbers share a stack, as "heads.*.key".
    """
    blocks, depths = run.blocks(1), dict[Block, int]()
    for block in blocks:
        start = block.kind in ("input", "parameters")
        depths[block] = 0 if start else 1 + max(map(depths.__getitem__, block.sources), default=0)
    middle = range(kept + 1, max(depths.values()) - kept)
    stacks: dict[Hashable, Stack] = {}
    stack_of: dict[Block, Stack] = {}
    for block, depth in reversed(depths.items()):
        name = re.sub(r"\b\d+\b", "*", block.name) if alike and depth else block.name
        key = block.kind, name, depth
        if len(middle) > 1 and depth >= middle.start:
            folded = depth in middle
            key = ("folded", "", middle.start) if folded else (*key[:2], depth - len(middle) + 1)
        passed = block.targets and run.wiring.bypassed >= set(block.handed_on)  # by the loss
        if block.kind != "use" and passed:
            stack_of[block] = stack_of[next(iter(block.targets))]
        elif block.kind != "input":
            stack_of[block] = stacks.setdefault(key, Stack(*key))
    for block in (block for block in blocks if block in stack_of):
        stack_of[block].blocks.append(block)

    # The entries of the input that go to the same stacks have a card of their own.
    readers: dict[Value, set[Stack]] = defaultdict(set)
    for block, stack in stack_of.items():
        for source in (source for source in block.sources if source.kind == "input"):
            for node in block.sources[source]:
                readers[node].add(stack)
    entry_of: dict[Value, Stack] = {}
    for block in (block for block in blocks if block.kind == "input"):
        for node in (node for node in block.nodes if node in readers):
            new = Stack("input", "", 0, [block])
            entry_of[node] = stacks.setdefault(frozenset(readers[node]), new)
            entry_of[node].entries.append(node)

    for source, node, reader, amount in flows:
        tail = stack_of.get(source) or entry_of[node]
        if (head := stack_of.get(reader, tail)) is not tail:
            back = head.back.setdefault(tail, {})
            back[node] = back.get(node, 0.0) + amount
    for stack in sorted(stacks.values(), key=lambda stack: -stack.column):
        for tail in stack.back:
            if not tail.back:  # what nothing feeds waits until it is needed
                tail.column = stack.column - 1
    for stack in (stack for stack in stacks.values() if alike and "*" in stack.name):
        paths = zip(*(block.name.split(".") for block in stack.blocks), strict=False)
        stack.name = ".".join(names[0] if len(set(names)) == 1 else "*" for names in paths)
    order = {block: k for k, block in enumerate(blocks)}
    return sorted(stacks.values(), key=lambda stack: (stack.column, order[stack.blocks[0]]))
