"""The operation behind each loss, with its slopes.

Its operands are y₁ … yₙ, then t₁ … tₙ. The two cross-entropies also have a form that takes the
scores a₁ … aₙ behind y, which stays exact when y has rounded to 0 or 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..engine.operations import exp, log, log1p, sigmoid, softplus
from ..engine.vector_op import Names, VectorOp, register
from ..engine.vectors import probabilities, sums_of_the_others


def _split(operands: Sequence[Any], parts: int) -> list[Sequence[Any]]:
    n = len(operands) // parts
    return [operands[k * n : (k + 1) * n] for k in range(parts)]


def _loss_op(
    name: str,
    symbol: str,
    forward: Callable[..., float],
    slopes: Callable[..., list[Any]],
    term: str,
    rules: Sequence[str],
    bypass: Callable[..., list[float]] | None = None,
) -> VectorOp:
    """A loss whose functions take the vectors y, t (and a), with a rule for each vector."""
    parts = len(rules)

    def fill(template: str, names: Names, unit: int) -> str:
        return template.format(y=names[unit], t=names[len(names) // parts + unit])

    def written(names: Names) -> str:
        return " + ".join(fill(term, names, unit) for unit in range(len(names) // parts))

    def rule(index: int, names: Names) -> str:
        part, unit = divmod(index, len(names) // parts)
        return fill(rules[part], names, unit)

    return register(
        VectorOp(
            name,
            symbol,
            lambda *operands: forward(*_split(operands, parts)),
            lambda *operands: slopes(*_split(operands, parts)),
            written,
            rule,
            (lambda *operands: bypass(*_split(operands, parts))) if bypass else None,
            lambda operands: _split(operands, parts),
        )
    )


def _squared_error(y: Sequence[float], t: Sequence[float]) -> float:
    return sum(0.5 * (yk - tk) * (yk - tk) for yk, tk in zip(y, t, strict=True))


def _squared_error_slopes(y: Sequence[Any], t: Sequence[Any]) -> list[Any]:
    for_y = [yk - tk for yk, tk in zip(y, t, strict=True)]  # so a linear output has δ = y − t
    for_t = [-slope for slope in for_y]
    return for_y + for_t


squared_error_op = _loss_op(
    "squared_error",
    "½(y − t)²",
    _squared_error,
    _squared_error_slopes,
    "½({y} − {t})²",
    ("{y} − {t}", "{t} − {y}"),
)


def _times(weight: Any, x: Any) -> Any:
    """weight × x, where a weight of 0 switches the term off even if x is infinite."""
    return weight * x if weight != 0 else 0.0


def _t_log(t: Any, y: Any) -> Any:
    return t * log(y) if t != 0 else 0.0


def _t_over(t: Any, y: Any) -> Any:
    if y != 0:
        return t / y
    return math.inf if t != 0 else 0.0


def _log(y: Any) -> Any:
    return log(y) if y != 0 else -math.inf


def _binary_slopes(y: Sequence[Any], t: Sequence[Any]) -> list[Any]:
    for_y = [_t_over(1 - tk, 1 - yk) - _t_over(tk, yk) for yk, tk in zip(y, t, strict=True)]
    return for_y + [_log(1 - yk) - _log(yk) for yk in y]


def _binary_score_slopes(y: Sequence[Any], t: Sequence[Any], a: Sequence[Any]) -> list[Any]:
    # y − t, arranged so that it does not cancel when y is near 1.
    deltas = [(1 - tk) * sigmoid(ak) - tk * sigmoid(-ak) for tk, ak in zip(t, a, strict=True)]
    return [None] * len(y) + [-ak for ak in a] + deltas


def _binary_bypass(y: Sequence[float], t: Sequence[float], a: Sequence[float]) -> list[float]:
    return [
        _t_over(1 - tk, sigmoid(-ak)) - _t_over(tk, sigmoid(ak))
        for tk, ak in zip(t, a, strict=True)
    ]


def _surprises(a: Sequence[Any]) -> list[Any]:
    """−log softmax(a) = (top − aₖ) + log(1 + Σ exp(aⱼ − top)), over all j but the top one."""
    top, others = a[0], []
    for ak in a[1:]:
        low, top = sorted((top, ak))
        others.append(low)
    log_scale = log1p(sum(exp(ak - top) for ak in others))
    return [(top - ak) + log_scale for ak in a]


def _class_slopes(y: Sequence[Any], t: Sequence[Any]) -> list[Any]:
    return [-_t_over(tk, yk) for yk, tk in zip(y, t, strict=True)] + [-_log(yk) for yk in y]


def _class_score_slopes(y: Sequence[Any], t: Sequence[Any], a: Sequence[Any]) -> list[Any]:
    # y − t again, as yₖ·(the other t) − tₖ·(the other y).
    p = probabilities(a)
    others = zip(p, sums_of_the_others(t), t, sums_of_the_others(p), strict=True)
    return [None] * len(y) + _surprises(a) + [pk * ts - tk * ps for pk, ts, tk, ps in others]


_BINARY_TERM = "−{t} log({y}) − (1 − {t}) log(1 − {y})"
_BINARY_RULES = ("(1 − {t}) / (1 − {y}) − {t} / {y}", "log(1 − {y}) − log({y})")
_CLASS_TERM = "−{t} log({y})"
_CLASS_RULES = ("−{t} / {y}", "−log({y})")

binary_op = _loss_op(
    "binary_cross_entropy",
    "cross-entropy",
    lambda y, t: sum(-_t_log(tk, yk) - _t_log(1 - tk, 1 - yk) for yk, tk in zip(y, t, strict=True)),
    _binary_slopes,
    _BINARY_TERM,
    _BINARY_RULES,
)
binary_score_op = _loss_op(
    "binary_cross_entropy of a sigmoid",
    "cross-entropy",
    lambda y, t, a: sum(
        _times(tk, softplus(-ak)) + _times(1 - tk, softplus(ak))
        for tk, ak in zip(t, a, strict=True)
    ),
    _binary_score_slopes,
    _BINARY_TERM,
    (*_BINARY_RULES, "{y} − {t}"),
    _binary_bypass,
)
class_op = _loss_op(
    "cross_entropy",
    "cross-entropy",
    lambda y, t: sum(-_t_log(tk, yk) for yk, tk in zip(y, t, strict=True)),
    _class_slopes,
    _CLASS_TERM,
    _CLASS_RULES,
)
class_score_op = _loss_op(
    "cross_entropy of a softmax",
    "cross-entropy",
    lambda y, t, a: sum(map(_times, t, _surprises(a))),
    _class_score_slopes,
    _CLASS_TERM,
    (*_CLASS_RULES, "{y} − {t}"),
    lambda y, t, a: _class_slopes(y, t)[: len(y)],
)
