"""The questions of a problem, in the order they are worked.

The right answers are read from the engine's record. Each question also has the rule a student
follows to get it from earlier answers, and the usual ways of getting that rule wrong: marking
applies these to the student's own numbers.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..record import Array, Run
from ..show.text.notation import NOTATIONS, Notation
from .rounding import Results

Known = Mapping[str, Results]  # earlier answers, by name
Method = Callable[[Known], Results]
Slips = dict[str, Method]  # what to tell the student, and the wrong rule that it is for

ONE, HALF, TWO = map(Results.exactly, (1, 0.5, 2))
TINY = 1e-300  # keeps the logarithm of a probability that was rounded to 0 finite


@dataclass(frozen=True)
class Question:
    """One vector or matrix to work out."""

    name: str
    symbol: str
    right: Array = field(repr=False)
    rule: Method = field(repr=False)
    uses: list[str] = field(repr=False)  # the earlier answers that the rule takes
    slips: Slips = field(default_factory=dict, repr=False)
    idle: Array | float = field(default=0.0, repr=False)  # what doing nothing gives
    uses_weights: bool = False  # whether the rule multiplies by the sheet's weights

    @property
    def shape(self) -> tuple[int, int]:
        """The answer's rows and columns. A vector is a column."""
        rows = len(np.atleast_1d(self.right))
        return rows, self.right.size // rows

    @cached_property
    def change(self) -> float:
        """How far the work moves the answer from `idle`, in the entry that it moves most."""
        return round(float(np.abs(self.right - self.idle).max()), 12)


def decimals_needed(questions: Iterable[Question]) -> int:
    """How many decimals to keep, two or more, for the work to show in every answer."""
    return max([2, *(math.ceil(math.log10(5 / q.change) - 1e-9) for q in questions if q.change)])


def questions(run: Run, n: Notation, lr: float) -> list[Question]:
    """Forward pass, loss, error signals, gradients, then the update."""
    layers = range(2, len(run.sizes) + 1)
    found = [
        *signal_questions(run, n),
        *(question for l in reversed(layers) for question in _gradients(run, n, l)),
        *(question for l in layers for question in _updates(run, n, l, lr)),
    ]
    letters = {
        "a": n.pre_activation, "z": n.unit_output, "δ": n.error_signal, "W": n.matrix,
        "y": n.prediction, "t": n.target, "ℓ": n.example_loss, "η": n.step_size, "σ": n.activation,
    }  # fmt: skip

    def worded(message: str) -> str:  # it holds the lecture's letters in braces
        return re.sub(r"\{(\w)\}", lambda sign: str(letters.get(sign[1], sign[0])), message)

    return [replace(q, slips={worded(text): rule for text, rule in q.slips.items()}) for q in found]


def signal_questions(run: Run, n: Notation = NOTATIONS["lecture"]) -> list[Question]:
    """The questions up to the last error signal."""
    layers = range(2, len(run.sizes) + 1)
    return [
        *(question for l in layers for question in _forward(run, n, l)),
        _loss(run, n),
        _output_delta(run, n),
        *(_hidden_delta(run, n, l) for l in reversed(layers[:-1])),
    ]


def _softmax(a: Results) -> Results:
    powers = a.through(np.exp)
    return powers / powers.sum()


_ACTIVATIONS: dict[str, Callable[[Results], Results]] = {
    "linear": lambda a: a,
    "relu": lambda a: a.through(lambda x: np.maximum(x, 0)),
    "tanh": lambda a: a.through(np.tanh),
    "sigmoid": lambda a: ONE / (ONE + (-a).through(np.exp)),
    "softmax": _softmax,
}
# σ′(a) as it is found by hand, from the saved z.
SLOPES: dict[str, Callable[[Results], Results]] = {
    "linear": lambda z: z.through(np.ones_like),
    "relu": lambda z: z.through(lambda x: 1.0 * (x > 0)),
    "tanh": lambda z: ONE - z * z,
    "sigmoid": lambda z: z * (ONE - z),
}


def _z(run: Run, l: int, known: Known) -> Results:
    return known[f"z{l}"] if l > 1 else Results.printed(run.z(1))


def _times(W: Array, vector: Results) -> Results:
    return (Results.printed(W) * vector).sum()


def _forward(run: Run, n: Notation, l: int) -> Iterator[Question]:
    layer, activation = run.layer(l), _ACTIVATIONS[run.layer(l).activations[0]]
    W, b, a = layer.W, Results.printed(0 if layer.b is None else layer.b), f"a{l}"
    slips: Slips = {"the bias is missing": lambda k: _times(W, _z(run, l - 1, k))}
    if l > 2:
        message = f"this uses {n.a(l - 1)}, but a layer's input is {n.z(l - 1)}"
        slips[message] = lambda k: _times(W, k[f"a{l - 1}"]) + b
    if W.shape[0] == W.shape[1]:
        message = "{W} was used transposed: each row of {W} belongs to one receiving unit"
        slips[message] = lambda k: _times(W.T, _z(run, l - 1, k)) + b

    def rule(known: Known) -> Results:
        return _times(W, _z(run, l - 1, known)) + b

    yield Question(a, str(n.a(l)), run.a(l), rule, [f"z{l - 1}"], slips, uses_weights=True)

    name, symbol = ("y", n.prediction) if l == len(run.sizes) else (f"z{l}", n.z(l))
    slips = {"this is {a}: the activation has not been applied": lambda k: k[a]}
    yield Question(name, str(symbol), run.z(l), lambda k: activation(k[a]), [a], slips)


def _loss(run: Run, n: Notation) -> Question:
    t, output = Results.printed(run.target_vectors[0]), run.layers[-1].activations[0]

    def surprise(t: Results, y: Results) -> Results:
        return -(t * y.through(lambda p: np.log(np.maximum(p, TINY))))

    def rule(known: Known) -> Results:
        y = known["y"]
        if run.loss_name == "squared_error":
            error = (y - t).written_down("error")
            return (HALF * (error * error)).sum()
        terms = surprise(t, y)
        return (terms + surprise(ONE - t, ONE - y) if output == "sigmoid" else terms).sum()

    slips: Slips = {"the ½ in ½({y} − {t})² is missing": lambda k: TWO * rule(k)}
    if run.loss_name != "squared_error":
        to_base_ten = Results.exactly(np.log10(np.e))
        slips = {"log is the natural logarithm, not base 10": lambda k: to_base_ten * rule(k)}
    return Question("loss", str(n.example_loss), np.array(run.loss), rule, ["y"], slips)


def _output_delta(run: Run, n: Notation) -> Question:
    l, output = len(run.sizes), run.layers[-1].activations[0]
    t = Results.printed(run.target_vectors[0])
    # Either the loss is the one that goes with the output, or it is squared error.
    is_y_minus_t = output == "linear" or run.loss_name != "squared_error"

    def with_slope(known: Known) -> Results:
        y, error = known["y"], (known["y"] - t).written_down("error")
        return (error * SLOPES["sigmoid"](y)).or_else(error * y * (ONE - y))

    def rule(known: Known) -> Results:
        y, error = known["y"], known["y"] - t
        if is_y_minus_t:
            return error
        return y * (error - (y * error).sum()) if output == "softmax" else with_slope(known)

    verb = "is" if is_y_minus_t else "starts from"
    message = "the sign is flipped, since {δ} at the output " + verb + " {y} − {t}, not {t} − {y}"
    slips: Slips = {message: lambda k: -rule(k)}
    if run.loss_name == "squared_error":
        slips["twice too large: the ½ in the loss cancels the 2"] = lambda k: TWO * rule(k)
    if not is_y_minus_t:
        step = "multiply by the output's slope, {y}(1 − {y})"
        step = "go back through the softmax" if output == "softmax" else step
        slips["this is ∂{ℓ}/∂{y}, but {δ} is ∂{ℓ}/∂{a}: " + step] = lambda k: k["y"] - t
    elif output != "linear":
        message = "this is ∂{ℓ}/∂{y}, but {δ} is ∂{ℓ}/∂{a}, which for this output and loss is "
        slips[message + "{y} − {t}"] = lambda k: Results.printed(run.grad_z(l))
        message = "{y} − {t} already includes the output's slope: do not multiply by "
        slips[message + "{y}(1 − {y}) again"] = with_slope
    return Question(f"delta{l}", str(n.delta(l)), run.delta(l), rule, ["y"], slips)


def _arriving(run: Run, l: int, known: Known) -> Results:
    """∂ℓ/∂z for a hidden layer."""
    return _times(run.W(l).T, known[f"delta{l + 1}"])


def _hidden_delta(run: Run, n: Notation, l: int) -> Question:
    slope, W = SLOPES[run.layer(l).activations[0]], run.W(l)

    def rule(known: Known) -> Results:
        # The slope may multiply the sum or each of its terms, and the rounding differs.
        slopes = slope(known[f"z{l}"])
        before = (slopes.column() * (Results.printed(W.T) * known[f"delta{l + 1}"])).sum()
        return (slopes * _arriving(run, l, known)).or_else(before)

    slips: Slips = {
        "this is ∂{ℓ}/∂{z}, not {δ} = ∂{ℓ}/∂{a}: multiply by the activation's slope, which is 0 "
        "for a unit that is off": lambda k: _arriving(run, l, k),
        "this multiplies by {z}, but the factor is the slope {σ}′({a})": lambda k: (
            k[f"z{l}"] * _arriving(run, l, k)
        ),
    }
    if W.shape[0] == W.shape[1]:
        message = "this uses {W}{δ}, but going backwards needs the transposed matrix, {W}ᵀ{δ}"
        slips[message] = lambda k: slope(k[f"z{l}"]) * _times(W, k[f"delta{l + 1}"])
    name, uses = f"delta{l}", [f"z{l}", f"delta{l + 1}"]
    return Question(name, str(n.delta(l)), run.delta(l), rule, uses, slips, uses_weights=True)


def _gradients(run: Run, n: Notation, l: int) -> Iterator[Question]:
    """The gradients of the weights into layer l and of its biases."""
    delta, by = f"delta{l}", f"∂{n.example_loss}/∂"
    for_W, for_b = Slips(), Slips()

    def rule(known: Known) -> Results:
        return known[delta].column() * _z(run, l - 1, known)

    if l < len(run.sizes):
        message = (
            "this uses ∂{ℓ}/∂{z} where {δ} = ∂{ℓ}/∂{a} belongs: the activation's slope is missing"
        )
        for_W[message] = lambda k: _arriving(run, l, k).column() * _z(run, l - 1, k)
        for_b[message] = lambda k: _arriving(run, l, k)
    if l > 2:
        message = f"this uses {n.a(l - 1)}, but a connection's input is {n.z(l - 1)}"
        for_W[message] = lambda k: k[delta].column() * k[f"a{l - 1}"]
    name, symbol = f"grad_W{l - 1}", f"{by}{n.w(l - 1)}"
    yield Question(name, symbol, run.grad_W(l - 1), rule, [delta, f"z{l - 1}"], for_W)
    if run.layer(l).b is not None:
        name, symbol = f"grad_b{l}", f"{by}{n.b(l)}"
        yield Question(name, symbol, run.grad_b(l), lambda k: k[delta], [delta], for_b)


def _updates(run: Run, n: Notation, l: int, lr: float) -> Iterator[Question]:
    def update(name: str, symbol: object, old: Array, gradient: Array) -> Question:
        def step(size: float) -> Method:
            return lambda k: Results.printed(old) - Results.exactly(size) * k[f"grad_{name}"]

        slips = {
            "these are the old numbers: the update is missing, or was rounded away": step(0),
            "the sign is flipped, since descent subtracts {η} times the gradient": step(-lr),
            "the step size {η} is missing": step(1),
        }
        new, uses = old - lr * gradient, [f"grad_{name}"]
        return Question(f"new_{name}", f"new {symbol}", new, step(lr), uses, slips, old)

    yield update(f"W{l - 1}", n.w(l - 1), run.W(l - 1), run.grad_W(l - 1))
    if run.layer(l).b is not None:
        yield update(f"b{l}", n.b(l), run.b(l), run.grad_b(l))
