"""Functions of lists: dot, mean, maximum, softmax and take. Each result is one node."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from typing import Any, SupportsIndex

from . import operations as ops
from .floats import as_float, is_list, is_number
from .op import Names, Op, VectorOp
from .operations import exp
from .value import Value, make_node
from .watching import StandIn, current_watcher
from .weighted_sum import affine, weighted_sum

MAX_SOFTMAX = 10_000  # each output depends on every score, so a pass takes n² steps


def _mean(*operands: float) -> float:
    result = sum(operands) / len(operands)
    # A sum can overflow where the mean does not.
    return result if result - result == 0 else sum(x / len(operands) for x in operands)


total = VectorOp(
    "sum",
    "Σ",
    lambda *operands: sum(operands),
    lambda *operands: [1.0] * len(operands),
    " + ".join,
    lambda index, names: "1",
)
average = VectorOp(
    "mean",
    "mean",
    _mean,
    lambda *operands: [1.0 / len(operands)] * len(operands),
    lambda names: f"({' + '.join(names)}) / {len(names)}",
    lambda index, names: f"1 / {len(names)}",
)


def _of_many(pair: Op) -> VectorOp:
    """The maximum or the minimum of any number of operands. Those that tie share the gradient."""

    def slopes(*operands: Any) -> list[float | None]:
        best = reduce(pair.forward, operands)
        if not best >= best:  # nan
            return [math.nan] * len(operands)
        chosen = [best <= x <= best for x in operands]  # for Values, == means "is"
        share = 1 / sum(chosen)
        return [share if is_chosen else None for is_chosen in chosen]

    def written(names: Names) -> str:
        return f"{pair.symbol}({', '.join(names)})"

    return VectorOp(
        f"{pair.name} of many",
        pair.symbol,
        lambda *operands: reduce(pair.forward, operands),
        slopes,
        written,
        lambda index, names: f"[{names[index]} = {written(names)}] / ties",
    )


OF_MANY = {pair: _of_many(pair) for pair in (ops.maximum, ops.minimum)}


def probabilities(scores: Sequence[Any]) -> list[Any]:
    """Softmax from scalar operations. Subtracting the top score keeps exp from overflowing."""
    top = max(scores)
    powers = [exp(score - top) for score in scores]
    scale = sum(powers)
    return [power / scale for power in powers]


def sums_of_the_others(numbers: Sequence[Any]) -> list[Any]:
    """For each entry, the sum of all the rest. Unlike 1 − y, it stays accurate when y is near 1."""
    before, after = [0.0], [0.0]
    for first, last in zip(numbers[:-1], numbers[:0:-1], strict=True):
        before.append(before[-1] + first)
        after.append(after[-1] + last)
    return [left + right for left, right in zip(before, reversed(after), strict=True)]


class SoftmaxOutput(VectorOp):
    """Output `index` of a softmax. Its inputs are all the scores."""

    name = symbol = "softmax"

    def __init__(self, index: int) -> None:
        self.index, self.forward = index, lambda *scores: probabilities(scores)[index]

    def slopes(self, *scores: Any) -> list[Any]:
        y, own = probabilities(scores), self.index
        rest = sum(y[:own] + y[own + 1 :], 0.0)
        return [y[own] * (rest if k == own else -y[k]) for k in range(len(y))]

    def written(self, names: Names) -> str:
        return f"softmax({', '.join(names)})[{self.index + 1}]"

    def rule(self, index: int, names: Names) -> str:
        own = f"softmax[{self.index + 1}]"
        return f"{own} × (1 − {own})" if index == self.index else f"−{own} × softmax[{index + 1}]"

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return softmax_output, (self.index,)


@cache
def softmax_output(index: int) -> SoftmaxOutput:
    """The one operation for output `index` of every softmax."""
    return SoftmaxOutput(index)


def operands_of(numbers: Iterable[Any], user: str) -> tuple[tuple[Any, ...], tuple[float, ...]]:
    """A sequence of Values and numbers as a node's `inputs` and `saved`."""
    if type(numbers) is not list:
        if isinstance(numbers, Value) or is_number(numbers):
            numbers = [numbers]  # as a layer of one unit gives
        elif not hasattr(numbers, "__iter__") or isinstance(numbers, (str, dict, set)):
            kind = type(numbers).__name__
            raise TypeError(f"{user} needs a list of numbers or Values, not {kind}")
    inputs: tuple[Any, ...] = tuple(
        [x if type(x) is float or isinstance(x, Value) else _number(x, user) for x in numbers]
    )
    if not inputs:
        raise ValueError(f"{user} needs at least one number")
    return inputs, tuple([x if type(x) is float else x._data for x in inputs])


def _number(x: object, user: str) -> float:
    if is_list(x):
        raise TypeError(f"{user} needs a flat list of real numbers: give a table row by row")
    return as_float(x, user)


def _all_entries(numbers: Any, user: str) -> tuple[Any, ...]:
    """The entries of a list, or of all the rows of a table such as a window of an image."""
    if isinstance(numbers, Iterator):
        numbers = list(numbers)
    while is_list(numbers) and len(numbers) and all(map(is_list, numbers)):
        numbers = [x for row in numbers for x in row]
    return operands_of(numbers, user)[0]


def dot(w: Iterable[Any], z: Iterable[Any]) -> Any:
    """Σ wᵢ·zᵢ as one node, or a float when both lists hold plain numbers."""
    (left, weights), (right, numbers) = operands_of(w, "dot"), operands_of(z, "dot")
    if len(left) != len(right):
        raise ValueError(f"dot needs lists of one length, but got {len(left)} and {len(right)}")
    result, inputs = affine(weights, numbers), left + right
    if all(type(x) is float for x in inputs):
        return result
    return make_node(result, weighted_sum, inputs, weights + numbers)


def mean(numbers: Iterable[Any]) -> Any:
    """The mean as one node, or a float when the list holds plain numbers."""
    return average(*_all_entries(numbers, "mean"))


def maximum(*operands: Any) -> Any:
    """The largest of some numbers or Values, or of one list. Several lists go entry by entry."""
    return _extreme(ops.maximum, operands)


def minimum(*operands: Any) -> Any:
    """The smallest of some numbers or Values, or of one list. Several lists go entry by entry."""
    return _extreme(ops.minimum, operands)


def _extreme(pair: Op, operands: Sequence[Any]) -> Any:
    if len(operands) < 2:
        operands = _all_entries(operands[0] if operands else [], pair.name)
    if len(operands) == 1:
        return operands[0]
    return pair(*operands) if len(operands) == 2 else OF_MANY[pair](*operands)


def softmax(scores: Iterable[Any]) -> list[Any]:
    """exp(aₖ) / Σ exp(aⱼ) for each score: a node each, or floats for plain numbers."""
    inputs, saved = operands_of(scores, "softmax")
    if all(score == -math.inf for score in saved):
        raise ValueError("every score of this softmax is −inf: leave at least one unmasked")
    outputs = probabilities(saved)
    if all(type(x) is float for x in inputs):
        return outputs
    if len(inputs) > MAX_SOFTMAX:
        raise ValueError(f"a softmax takes up to {MAX_SOFTMAX:,} Values, not {len(inputs):,}")
    return [make_node(y, softmax_output(k), inputs, saved) for k, y in enumerate(outputs)]


def take(values: Iterable[Any], k: Value | float) -> Any:
    """`values[k]`, for a whole number k from 0 that comes from the data, and so may be a float."""
    entries = [values] if isinstance(values, Value) else list(values)
    if isinstance(k, StandIn):
        return k.choose(entries)
    return entries[whole_number(k, len(entries), f"among {len(entries)} entries, take's index")]


def whole_number(k: Value | float, count: int, what: str) -> int:
    """`k` as an index into `count` things."""
    number = current_watcher().compare(k) if isinstance(k, Value) else as_float(k, what)
    if not (number.is_integer() and 0 <= number < count):
        given = str(number).removesuffix(".0")  # in full, as it may be 3.0000000000000004
        raise ValueError(f"{what} is a whole number from 0 to {count - 1}, not {given}")
    return int(number)


def one_hot(k: Value | float, count: int, what: str) -> tuple[float, ...]:
    """`count` numbers, of which number `k` is 1 and the rest are 0."""
    if isinstance(k, StandIn):
        return k.one_hot(count)
    index = whole_number(k, count, what)
    return (0.0,) * index + (1.0,) + (0.0,) * (count - index - 1)
