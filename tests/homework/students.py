"""Students who work a problem in plain Python, sharing no code with the marker."""

import math
from decimal import ROUND_HALF_UP, Decimal

import numpy as np


def by_hand(problem, r=float, each_operation=False, slip=lambda name, answer: answer):
    """A student who rounds every result with `r`, and perhaps every product on the way.

    `slip` may spoil an a or a hidden δ, and the student goes on from what it returns.
    """
    inner = r if each_operation else float
    (W, b), t, out = problem.net.weights(), problem.t, {}
    kinds = [layer.activation for layer in problem.net.layers]
    last, z = len(W) + 1, {1: problem.x}

    def times(rows, vector):
        return [sum(inner(w * v) for w, v in zip(row, vector, strict=True)) for row in rows]

    for l, kind in enumerate(kinds, 2):
        a = out[f"a{l}"] = slip(f"a{l}", [r(s) for s in times(W[l - 2], z[l - 1]) + b[l - 2]])
        activate = {
            "relu": lambda x: max(x, 0),
            "linear": float,
            "tanh": math.tanh,
            "sigmoid": lambda x: 1 / (1 + inner(math.exp(-x))),
            "softmax": lambda x, a=a: inner(math.exp(x)) / sum(inner(math.exp(s)) for s in a),
        }[kind]
        z[l] = out["y" if l == last else f"z{l}"] = [r(activate(x)) for x in a]
    pairs = list(zip(z[last], t, strict=True))
    delta = {last: [r(y - tk) for y, tk in pairs]}
    if problem.run.loss_name == "squared_error":
        out["loss"] = r(sum(inner(d * d) / 2 for d in delta[last]))
        if kinds[-1] == "sigmoid":
            delta[last] = [r(inner(inner(y - tk) * y) * (1 - y)) for y, tk in pairs]
        if kinds[-1] == "softmax":  # by the Jacobian, entry by entry
            delta[last] = [
                r(sum((yk - tk) * yk * ((k == j) - y) for k, (yk, tk) in enumerate(pairs)))
                for j, y in enumerate(z[last])
            ]
    else:
        chances = [y if tk else 1 - y for y, tk in pairs if tk or kinds[-1] == "sigmoid"]
        out["loss"] = r(sum(-inner(math.log(p)) for p in chances)) if all(chances) else None
    for l in range(last - 1, 1, -1):
        slope = {
            "relu": lambda v: v > 0,
            "tanh": lambda v: 1 - inner(v * v),
            "sigmoid": lambda v: inner(v * (1 - v)),
        }[kinds[l - 2]]
        arriving = times(W[l - 1].T, delta[l + 1])
        delta[l] = slip(f"delta{l}", [r(slope(v) * s) for v, s in zip(z[l], arriving, strict=True)])
    for l, d in delta.items():
        out[f"delta{l}"] = out[f"grad_b{l}"] = d
        G = out[f"grad_W{l - 1}"] = np.vectorize(r)(np.outer(d, z[l - 1]))
        out[f"new_W{l - 1}"] = np.vectorize(r)(W[l - 2] - np.vectorize(inner)(problem.lr * G))
        out[f"new_b{l}"] = np.vectorize(r)(b[l - 2] - problem.lr * np.array(d))
    return {name: answer for name, answer in out.items() if answer is not None}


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
