"""Whether layers form a chain, which is what gives them the lecture's numbers l.

In a chain, each layer's whole input is the output of the one before, in the same order.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ..engine import Value
from ..nn.calls import Call
from ..nn.structure import modules_behind, parts_of
from .uses import Seat, seats_of


def chain_of(uses: Iterable[tuple[str, Sequence[Seat]]]) -> list[str]:
    """The layers' names in order, given each call's layer and units. Empty if it is no chain."""
    calls = defaultdict(list)
    for name, seats in uses:
        calls[name].append(seats)
    if len(set(map(len, calls.values()))) != 1:
        return []
    passes = zip(*calls.values(), strict=True)  # the k-th call of every layer, for each k
    is_joined = all(_feeds(*pair) for one_pass in passes for pair in pairwise(one_pass))
    return list(calls) if is_joined else []


def layer_numbers(calls: Sequence[Call]) -> dict[int, tuple[int, int]]:
    """The l and j of each neuron in `calls`, by its `id`. Empty if they form no chain."""
    uses = list(seats_of(parts_of(modules_behind(calls)), calls))
    seats = dict(uses)
    return {
        id(call.neurons[unit]): (l, j)
        for l, name in enumerate(chain_of(uses), start=2)
        for j, (call, unit) in enumerate(seats[name], start=1)
    }


def _feeds(senders: Sequence[Seat], receivers: Sequence[Seat]) -> bool:
    inputs = receivers[0][0].inputs
    return [isinstance(x, Value) and x.origin and x.origin[:2] for x in inputs] == list(senders)
