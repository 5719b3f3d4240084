"""A model as boxes: the calls of its layers, the other operations in groups, and their links."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Reversible, Sequence
from itertools import groupby
from typing import NamedTuple

from ..display import first_few
from ..engine import Value
from ..engine.operations import add
from ..engine.weighted_sum import weighted_sum
from .uses import Block, Use, readings


class Moment(NamedTuple):
    """A use or another operation, with the call of a sub-module that ran it: its path and start."""

    made: Use | Value
    example: int
    module: tuple[str, int] = ("", -1)


def uses_in(timeline: Iterable[Moment]) -> list[Use]:
    """Every call of a layer."""
    return [made for made, *_ in timeline if isinstance(made, Use)]


class Operations(Block):
    """Operations made between two layer calls, or the leaves that they start from.

    `kind` is "input", "parameters", "skip", "softmax", "operations" or "loss".
    """

    @property
    def operations(self) -> tuple[str, ...]:
        """What it does, in order of first appearance."""
        return tuple(dict.fromkeys(operation(node) for node in self.nodes if node.op))

    @property
    def title(self) -> str:
        """The name of the sub-module that ran it, and its operations."""
        if self.kind in ("input", "parameters", "loss"):
            return self.name or self.kind
        listed = first_few(self.operations, 4)
        return f"{self.name}: {listed}" if self.name else listed


def operation(node: Value) -> str:
    """What to call the operation that made a node outside any layer."""
    return "dot" if node.op is weighted_sum else node.op.symbol if node.op else "leaf"


class Blocks:
    """The blocks of a timeline. `of` gives the block of each node that is not a leaf."""

    def __init__(
        self, timeline: Sequence[Moment], outputs: Sequence[Value], leaves: Mapping[Value, str]
    ) -> None:
        self.of: dict[Value, Block] = {}
        self._leaves, self._groups = leaves, dict[tuple[object, ...], Operations]()
        self._rank: dict[Block, tuple[int, int]] = {}  # its place in time, and its level there
        self._takers: dict[Value, dict[Block, None]] = defaultdict(dict)

        needed, model, losses = set(outputs), [], []
        for moment in reversed(timeline):
            if isinstance(moment.made, Use) or moment.made in needed:
                needed.update(node for *_, node in readings(moment.made))
                model.append(moment)
            else:  # it leads to no layer and to no output of the model
                losses.append(moment)
        unbroken = groupby(model[::-1], lambda m: m if isinstance(m.made, Use) else m[1:])
        groups = (group for _, moments in unbroken for group in self._related(list(moments)))
        for place, moments in enumerate(groups):
            for made, example, (name, _) in moments:
                if isinstance(made, Use):
                    made.sources, made.targets = {}, {}
                    self._add(made, made, (place, 0))
                else:
                    kind, level = self._sort(made, place)
                    self._add(made, self._one(kind, name, example, place, level), (place, level))
        for made, example, _ in reversed(losses):
            self._add(made, self._one("loss", "", example), (len(model), 0))

        self.by_example: dict[int, list[Block]] = defaultdict(list)  # each after those that feed it
        for block in sorted(self._rank, key=self._rank.__getitem__):
            self.by_example[block.example].append(block)

    def _related(self, moments: list[Moment]) -> Iterable[list[Moment]]:
        """Part operations that only follow in time, as one token's last and the next's first."""
        leader: dict[object, object] = {}

        def find(key: object) -> object:
            while (up := leader.setdefault(key, key)) != key:
                leader[key] = key = leader[up]
            return key

        for made, *_ in moments:
            operands = [x for x in made.inputs if isinstance(x, Value)]
            # A shared parameter relates nothing, unless the operation has no other operand.
            chosen = [x for x in operands if not self._leaves.get(x)] or operands
            keys = [self.of.get(x) or (x if x.op else self._leaves.get(x)) for x in chosen]
            for key in keys or [None]:
                leader[find(made)] = find(key)
        groups = defaultdict(list)
        for moment in moments:
            groups[find(moment.made)].append(moment)
        return groups.values()

    def _one(self, kind: str, name: str, example: int, *rank: int) -> Operations:
        if (key := (kind, name, example, *rank)) not in self._groups:
            self._groups[key] = Operations(kind, name, example)
        return self._groups[key]

    def _add(self, made: Use | Value, block: Block, rank: tuple[int, int]) -> None:
        """Put a use or an operation into `block`, with the flows into it."""
        self._rank[block] = rank
        if isinstance(made, Value):
            block.nodes.append(made)
        self.of |= dict.fromkeys(made.nodes if isinstance(made, Use) else [made], block)
        for *_, node in readings(made):
            source, takers = self.of.get(node), self._takers[node]
            if source is None and (name := self._leaves.get(node)) is not None:
                source = self._one("parameters" if name else "input", name, block.example)
                self._rank.setdefault(source, (rank[0], -1))
                if source not in takers:
                    source.nodes.append(node)
                    takers[source] = None
            if source is not block and block not in takers:
                takers[block] = None
                if source:
                    carried = source.targets[block] = block.sources.setdefault(source, [])
                    carried.append(node)

    def _sort(self, node: Value, place: int) -> tuple[str, int]:
        """Its kind, and how many changes of kind lead to it since the last layer call."""
        operands = sorted((x for x in node.inputs if isinstance(x, Value)), key=lambda x: x.serial)
        kind = "softmax" if node.op and node.op.name == "softmax" else "operations"
        if node.op is add and len(operands) == 2 and self._is_skip(*operands):
            kind = "skip"
        nearby = [b for b in map(self.of.get, operands) if b and self._rank[b][0] == place]
        return kind, max((self._rank[b][1] + (b.kind != kind) for b in nearby), default=0)

    def _is_skip(self, x: Value, fx: Value) -> bool:
        """Whether a layer lies on a way from x to fx. We look from both ends, and stop with one."""
        if fx not in self.of:
            return False
        takers, end = self._takers[x], [self.of[fx]]
        both = zip(_search(takers, end, "targets"), _search(end, takers, "sources"), strict=False)
        return any(map(any, both))


def _search(starts: Reversible[Block], goals: Container[Block], way: str) -> Iterator[bool]:
    """For each block on the way from `starts`, whether it is a goal reached through a layer."""
    stack, seen = [(reversed(starts), False)], set()
    while stack:
        blocks, past_layer = stack[-1]
        if (block := next(blocks, None)) is None:
            stack.pop()
        elif block.kind not in ("input", "parameters"):
            past_layer |= block.kind == "use"
            if (block, past_layer) not in seen:
                seen.add((block, past_layer))
                yield past_layer and block in goals
                stack.append((reversed(getattr(block, way)), past_layer))
