"""Students who work a problem in plain Python, sharing no code with the marker."""

import math
from decimal import ROUND_HALF_UP, Decimal

import numpy as np


def by_hand(problem, r=float, each_operation=False, slip=lambda name, answer: answer):
    """A student who rounds every result with `r`, and perhaps every product on the way.

    `slip` may spoil any answer, as an array, and the student goes on from what it returns.
    """
    inner = r if each_operation else float
    (W, b), t, out = problem.net.weights(), problem.t, {}
    kinds = [layer.activation for layer in problem.net.layers]
    last, z = len(W) + 1, {1: problem.x}

    def times(rows, vector):
        return [sum(inner(w * v) for w, v in zip(row, vector, strict=True)) for row in rows]

    def write(name, numbers):
        out[name] = slip(name, np.vectorize(r, otypes=[float])(numbers))
        return out[name]

    for l, kind in enumerate(kinds, 2):
        a = write(f"a{l}", times(W[l - 2], z[l - 1]) + b[l - 2])
        activate = {
            "relu": lambda x: max(x, 0),
            "linear": float,
            "tanh": math.tanh,
            "sigmoid": lambda x: 1 / (1 + inner(math.exp(-x))),
            "softmax": lambda x, a=a: inner(math.exp(x)) / sum(inner(math.exp(s)) for s in a),
        }[kind]
        z[l] = write("y" if l == last else f"z{l}", [activate(x) for x in a])
    pairs = list(zip(z[last], t, strict=True))
    errors = [r(y - tk) for y, tk in pairs]
    if problem.run.loss_name == "squared_error":
        write("loss", sum(inner(d * d) / 2 for d in errors))
        if kinds[-1] == "sigmoid":
            errors = [inner(inner(y - tk) * y) * (1 - y) for y, tk in pairs]
        if kinds[-1] == "softmax":  # by the Jacobian, entry by entry
            errors = [
                sum((yk - tk) * yk * ((k == j) - y) for k, (yk, tk) in enumerate(pairs))
                for j, y in enumerate(z[last])
            ]
    else:
        chances = [y if tk else 1 - y for y, tk in pairs if tk or kinds[-1] == "sigmoid"]
        if min(chances) > 0:
            write("loss", sum(-inner(math.log(p)) for p in chances))
    delta = {last: write(f"delta{last}", errors)}
    for l in range(last - 1, 1, -1):
        slope = {
            "relu": lambda v: v > 0,
            "tanh": lambda v: 1 - inner(v * v),
            "sigmoid": lambda v: inner(v * (1 - v)),
        }[kinds[l - 2]]
        arriving = times(W[l - 1].T, delta[l + 1])
        delta[l] = write(f"delta{l}", [slope(v) * s for v, s in zip(z[l], arriving, strict=True)])
    for l, d in delta.items():
        G, g = write(f"grad_W{l - 1}", np.outer(d, z[l - 1])), write(f"grad_b{l}", d)
        write(f"new_W{l - 1}", W[l - 2] - np.vectorize(inner)(problem.lr * G))
        write(f"new_b{l}", b[l - 2] - problem.lr * g)
    return out


def half_up(x):
    return float(Decimal(f"{x:.12f}").quantize(Decimal("0.01"), ROUND_HALF_UP))


ROUNDINGS = [
    (lambda x: round(float(x), 2), False),
    (lambda x: round(float(x), 2), True),
    (half_up, True),
    (lambda x: round(float(x), 3), True),
    (lambda x: math.trunc(x * 1000 + math.copysign(1e-9, x)) / 1000, True),
    (lambda x: float(f"{x:.3g}"), True),
    (lambda x: float(f"{x:.2g}"), False),
    (lambda x: float(np.float32(x)), True),
]

KINDS = [("relu", "linear"), ("tanh", "linear"), ("sigmoid", "sigmoid")]

# What may happen to one number.
MISTAKES = {
    "wrong sign": lambda x: -x,
    "doubled": lambda x: 2 * x,
    "1 too large": lambda x: x + 1,
    "0.2 too small": lambda x: x - 0.2,
    "point misplaced": lambda x: x / 10,
}


def with_one_mistake(problem, rounding, where, mistake):
    """The largest entry of the answer `where` goes wrong, and the rest is worked from it."""

    def slip(name, answer):
        if name == where:
            k = np.abs(answer).argmax()
            answer.flat[k] = round(mistake(answer.flat[k]), 9)
        return answer

    return by_hand(problem, *rounding, slip)


def unearned_papers(problem, friends_problem, rounding, source):
    """Papers that take no weighted sum with this problem's weights, by what they hold instead."""
    right = by_hand(problem)
    last = f"delta{len(problem.net.layers) + 1}"

    def noise(shape):
        return source.uniform(-2, 2, shape).round(1)

    def consistent(invent):
        def slip(name, answer):
            needs_weights = name.startswith(("a", "delta")) and name != last
            return invent(answer.shape) if needs_weights else answer

        return by_hand(problem, *rounding, slip)

    def constant(x):
        return by_hand(
            problem, slip=lambda name, own: own if "new" in name else np.full_like(own, x)
        )

    invented = consistent(noise)
    return {
        "all 0, and the updates from that": constant(0),
        "all 1, and the updates from that": constant(1),
        "random": {name: noise(answer.shape) for name, answer in right.items()},
        "a friend's": by_hand(friends_problem, *rounding),
        "consistent, from random sums": invented,
        "consistent, with the sums left out": {n: x for n, x in invented.items() if n[0] != "a"},
        "consistent, from sums of 1": consistent(np.ones),
        "consistent, from sums of 0": consistent(np.zeros),
    }
