"""What a problem's sheet and its worked solution say."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...nn.activations import title
from ...record import Array, Run
from ...show.text.derivation import Block, Cells, Equation
from ...show.text.numbers import tidy
from .questions import SLOPES, SYMBOLS, Question, decimals_needed, is_y_minus_t

_LOSSES = {
    "squared_error": "½ Σₖ (yₖ − tₖ)²",
    "binary_cross_entropy": "−Σₖ (tₖ log yₖ + (1 − tₖ) log(1 − yₖ))",
    "cross_entropy": "−Σₖ tₖ log yₖ",
}
# Zeros are never carried forward, so a slip that leads to them would cost most of the marks.
_NO_ZEROS = " No answer is all zeros: if one of yours is, look for a slip before you go on."
_NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six"}


class WriteUp:
    """Writes a problem out, with enough figures for every step of it to show."""

    def __init__(self, run: Run, lr: float, questions: Sequence[Question]) -> None:
        self.run, self.lr, self.t, self.last = run, lr, run.target_vectors[0], len(run.sizes)
        self.answers = {question.name: question.right for question in questions}
        self.all_show = all(question.change for question in questions)
        self.decimals = decimals_needed(questions)
        self.loss = _LOSSES[str(run.loss_name)]
        if run.sizes[-1] == 1:
            self.loss = self.loss.replace("Σₖ ", "").replace("ₖ", "")

    def sheet(self) -> list[Block]:
        """The network, the example and the tasks."""
        decimals = _NUMBERS.get(self.decimals, self.decimals)
        biased = self.run.layers[0].b is not None
        return [
            *self._setting(),
            "# Tasks",
            "(a) Run the forward pass: find $a$ and $z$ for every layer, then the loss $ℓ$.",
            "(b) Find the error signal $δ = ∂ℓ/∂a$ of every layer, from the output back.",
            f"(c) Write the gradient of every weight matrix{' and bias vector' * biased}.",
            f"(d) Take one step of gradient descent with $η = {tidy(self.lr)}$.",
            f"Where you round, keep at least {decimals} decimals.{_NO_ZEROS * self.all_show}",
        ]

    def solution(self) -> list[Block]:
        """The setting again, then each task worked with its numbers."""
        return [*self._setting(), *self._forward(), *self._signals(), *self._gradients()]

    def _setting(self) -> Iterator[Block]:
        run = self.run
        hidden = " then ".join(dict.fromkeys(map(self._activation, range(2, self.last))))
        hidden = hidden and f"{hidden} hidden units and "
        log = ", where log is the natural logarithm" * ("log" in self.loss)
        yield (
            f"A {'-'.join(map(str, run.sizes))} network has {hidden}a "
            f"{self._activation(self.last)} output, with the loss $ℓ = {self.loss}${log}. The "
            "input is layer 1, and each row of a weight matrix belongs to one receiving unit."
        )
        yield self._equation("x = z⁽¹⁾", run.z(1), ",", "    t = ", self.t)
        for l in range(2, self.last + 1):
            b = run.layer(l).b
            bias = () if b is None else (",", f"    {SYMBOLS.b(l)} = ", b)
            yield self._equation(SYMBOLS.w(l - 1), run.W(l - 1), *bias)

    def _forward(self) -> Iterator[Block]:
        run = self.run
        yield "# (a) Forward pass"
        for l in range(2, self.last + 1):
            a, b, name = SYMBOLS.a(l), run.layer(l).b, self._activation(l)
            rule = f"{a} = {SYMBOLS.w(l - 1)}{SYMBOLS.z(l - 1)}"
            terms: list[str | Array] = [run.W(l - 1), _column(run.z(l - 1))]
            if b is not None:
                rule, terms = f"{rule} + {SYMBOLS.b(l)}", [*terms, " + ", _term(b)]
            yield self._equation(rule, *terms, " = ", run.a(l))
            z = "y" if l == self.last else SYMBOLS.z(l)
            yield self._equation(f"{z} = {a if name == 'linear' else f'{name}({a})'}", run.z(l))
        yield self._equation(f"ℓ = {self.loss}", np.array([run.loss]))

    def _signals(self) -> Iterator[Block]:
        run, last, y = self.run, self.last, self.run.z(self.last)
        yield "# (b) Error signals"
        left = SYMBOLS.delta(last) if is_y_minus_t(run) else "∂ℓ/∂y"
        yield self._equation(f"{left} = y − t", y, " − ", _term(self.t), " = ", y - self.t)
        if not is_y_minus_t(run) and self._activation(last) == "softmax":
            rule = f"{SYMBOLS.delta(last)} = y ⊙ (∂ℓ/∂y − Σₖ yₖ ∂ℓ/∂yₖ)"
            yield self._equation(rule, run.delta(last))
        elif not is_y_minus_t(run):
            yield self._through_slope(last, "y(1 − y) ⊙ ∂ℓ/∂y")
        for l in range(last - 1, 1, -1):
            layer, arriving = run.layer(l), f"∂ℓ/∂{SYMBOLS.z(l)}"
            slope = SLOPES[layer.activations[0]][0]
            yield (
                f"Each unit of layer {l} adds up what comes back along its outgoing weights, then "
                f"multiplies that by its own slope, which is {slope}."
            )
            rule = f"{arriving} = ({SYMBOLS.w(l)})ᵀ{SYMBOLS.delta(l + 1)}"
            yield self._equation(rule, run.W(l).T, _column(run.delta(l + 1)), " = ", run.grad_z(l))
            yield self._through_slope(l, f"σ′({SYMBOLS.a(l)}) ⊙ {arriving}")
            for j in (np.flatnonzero(layer.slope[0] == 0) + 1).tolist():
                yield f"Unit {j} is dead: its slope is 0, so ${SYMBOLS.delta(l, j)} = 0$."

    def _through_slope(self, l: int, rule: str) -> Equation:
        terms = self.run.layer(l).slope[0], " ⊙ ", _term(self.run.grad_z(l))
        return self._equation(f"{SYMBOLS.delta(l)} = {rule}", *terms, " = ", self.run.delta(l))

    def _gradients(self) -> Iterator[Block]:
        run = self.run
        yield "# (c) Gradients"
        yield "A weight's gradient is $δ$ at the receiving unit times $z$ at the sending unit."
        for l in range(self.last, 1, -1):
            rule = f"∂ℓ/∂{SYMBOLS.w(l - 1)} = {SYMBOLS.delta(l)}({SYMBOLS.z(l - 1)})ᵀ"
            factors = _column(run.delta(l)), run.z(l - 1)[None]
            yield self._equation(rule, *factors, " = ", run.grad_W(l - 1))
            if run.layer(l).b is not None:
                yield self._equation(f"∂ℓ/∂{SYMBOLS.b(l)} = {SYMBOLS.delta(l)}", run.grad_b(l))
        yield "# (d) One step of gradient descent"
        for l in range(2, self.last + 1):
            for symbol, name in (SYMBOLS.w(l - 1), f"new_W{l - 1}"), (SYMBOLS.b(l), f"new_b{l}"):
                if name in self.answers:
                    rule = f"{symbol} ← {symbol} − {tidy(self.lr)} × ∂ℓ/∂{symbol}"
                    yield self._equation(rule, self.answers[name])

    def _activation(self, l: int) -> str:
        return title(self.run.layer(l).activations[0])

    def _equation(self, left: object, *right: str | Array) -> Equation:
        return Equation(str(left), [tuple(map(self._written, right))])

    def _written(self, piece: str | Array) -> str | Cells:
        if isinstance(piece, str):
            return piece
        # Rounded first, so that what cancels to 1e-17 is shown as 0.
        rows = _column(piece).round(self.decimals + 10)
        cells = [[tidy(x, self.decimals + 2) for x in row] for row in rows]
        return cells[0][0] if piece.shape == (1,) else cells


def _column(array: Array) -> Array:
    """A factor as a matrix, so that even a single number keeps its brackets."""
    return array.reshape(len(array), -1)


def _term(vector: Array) -> Array:
    """What follows a sign: a single negative number needs brackets there."""
    return _column(vector) if vector[0] < 0 else vector
