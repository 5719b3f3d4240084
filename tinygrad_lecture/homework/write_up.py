"""What a problem's sheet says, and its worked solution, which is in matrix form."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..nn.activations import title
from ..record import Array, Run
from ..show.text.document import Block, Equation, Heading, Sentence
from ..show.text.notation import NOTATIONS, Notation
from ..show.text.numbers import tidy
from ..show.text.run_symbols import loss_formula
from ..show.text.runs import setting
from ..show.text.working import Working
from .questions import Question, decimals_needed

_CARRYING = (
    "A mistake costs one mark. Whatever you work out correctly from it still scores, even zeros, "
    "if at least half of your numbers for {} and for the hidden layers' {} follow from the weights "
    "on this sheet. A wrong {} or gradient that is all zeros counts as not answered."
)
_NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six"}


class WriteUp(Working):
    """Writes a problem out, with enough figures for every step of it to show."""

    def __init__(self, run: Run, lr: float, questions: Sequence[Question], n: Notation) -> None:
        self.lr, self.questions, self.decimals = lr, questions, decimals_needed(questions)
        super().__init__(run, n, digits=self.decimals + 2)
        self.last, self.loss = len(run.sizes), loss_formula(run, n)

    def number(self, x: float) -> str:
        """It is rounded first, so that what cancels to 1e-17 is shown as 0."""
        return tidy(round(x, self.decimals + 10), self.digits)

    def sheet(self) -> Iterator[Block]:
        """The network, the example and the tasks."""
        n, decimals = self.notation, _NUMBERS.get(self.decimals, self.decimals)
        yield from setting(self)
        yield Heading("Tasks")
        yield Sentence(
            "(a) Run the forward pass: find the weighted sums {} and the outputs {} of every "
            "layer, then the loss {}.",
            *(n.pre_activation, n.unit_output, n.example_loss),
        )
        delta = f"{n.error_signal} = ∂{n.example_loss}/∂{n.pre_activation}"
        yield Sentence("(b) Find the error signal {} of every layer, from the output back.", delta)
        biases = "" if self.run.layers[0].b is None else " and bias vector"
        yield f"(c) Write the gradient of every weight matrix{biases}."
        rate = f"{n.step_size} = {tidy(self.lr)}"
        yield Sentence("(d) Take one step of gradient descent with {}.", rate)
        yield f"Where you round, keep at least {decimals} decimals."
        yield Sentence(_CARRYING, n.pre_activation, n.error_signal, n.error_signal)
        if n != NOTATIONS["lecture"]:  # a2 may well be the name of z²
            names = ", ".join(f"{question.name} for {{}}" for question in self.questions)
            symbols = (question.symbol for question in self.questions)
            yield Sentence(f"If you type your answers by name, write {names}.", *symbols)

    def solution(self) -> list[Block]:
        """The setting again, then each task worked with its numbers."""
        return [*setting(self), *self._forward(), *self._signals(), *self._gradients()]

    def _forward(self) -> Iterator[Block]:
        run, n = self.run, self.notation
        yield Heading("(a) Forward pass")
        for l, layer in enumerate(run.layers, start=2):
            formula, name = f"{n.w_into(l)}{n.z_into(l)}", title(layer.activations[0])
            numbers: list[str | Array] = [layer.W, run.z(l - 1)[:, None]]
            if layer.b is not None:
                formula, numbers = f"{formula} + {n.b(l)}", [*numbers, " + ", _term(layer.b)]
            yield self.in_matrices(n.a(l), formula, numbers, run.a(l))
            formula = str(n.a(l)) if name == "linear" else f"{name}({n.a(l)})"
            yield self.in_matrices(n.z(l) if l < self.last else n.prediction, formula, [], run.z(l))
        yield self.evaluated(run.root, str(n.example_loss), self.loss)

    def _signals(self) -> Iterator[Block]:
        run, n = self.run, self.notation
        yield Heading("(b) Error signals")
        yield from self._output_delta()
        for l in range(self.last - 1, 1, -1):
            yield Sentence(
                f"Each unit of layer {n.layer_number(l)} adds up what comes back along its "
                "outgoing weights, then multiplies that by its own slope: {}.",
                self.slope_rule(run.layer(l).activations[0]),
            )
            by_z, numbers = f"∂{n.example_loss}/∂{n.z(l)}", [run.W(l).T, run.delta(l + 1)[:, None]]
            yield self.in_matrices(by_z, f"({n.w(l)})ᵀ{n.delta(l + 1)}", numbers, run.grad_z(l))
            yield self._through_slope(l, f"{n.activation}′({n.a(l)}) ⊙ {by_z}")
            for j in (np.flatnonzero(run.layer(l).slope[0] == 0) + 1).tolist():
                zero = f"{n.delta(l, j)} = 0"
                yield Sentence(f"Unit {j} is off: its slope is 0, so {{}}.", zero)

    def _output_delta(self) -> Iterator[Equation]:
        """Under a squared error, or under the cross-entropy that goes with the output."""
        run, n, l = self.run, self.notation, self.last
        y, t, by_y = run.z(l), run.target_vectors[0], f"∂{n.example_loss}/∂{n.prediction}"
        rule, yk = run.layer(l).rule, n.prediction.at("k")
        left, answer = (n.delta(l), run.delta(l)) if rule == "target" else (by_y, y - t)
        yield self.in_matrices(left, f"{n.prediction} − {n.target}", [y, " − ", _term(t)], answer)
        if rule == "softmax":
            formula = f"{n.prediction} ⊙ ({by_y} − Σₖ {yk} ∂{n.example_loss}/∂{yk})"
            numbers = y, " ⊙ ", y - t - y @ (y - t)
            yield self.in_matrices(n.delta(l), formula, numbers, run.delta(l))
        elif rule != "target":
            yield self._through_slope(l, f"{n.prediction}(1 − {n.prediction}) ⊙ {by_y}")

    def _through_slope(self, l: int, formula: str) -> Equation:
        numbers = self.run.layer(l).slope[0], " ⊙ ", _term(self.run.grad_z(l))
        return self.in_matrices(self.notation.delta(l), formula, numbers, self.run.delta(l))

    def _gradients(self) -> Iterator[Block]:
        run, n = self.run, self.notation
        yield Heading("(c) Gradients")
        yield Sentence(
            "A weight's gradient is {} at the receiving unit times {} at the sending unit.",
            *(n.error_signal, n.unit_output),
        )
        for l in range(self.last, 1, -1):
            yield self.matrix_gradient(run.layer(l))
            if run.layer(l).b is not None:
                left = f"∂{n.example_loss}/∂{n.b(l)}"
                yield self.in_matrices(left, str(n.delta(l)), [], run.grad_b(l))
        yield Heading("(d) One step of gradient descent")
        for l, layer in enumerate(run.layers, start=2):
            yield self._new(n.w_into(l), layer.W, layer.grad_W)
            if layer.b is not None:
                yield self._new(n.b(l), layer.b, run.grad_b(l))

    def _new(self, name: object, old: Array, gradient: Array) -> Equation:
        numbers = old, f" − {tidy(self.lr)} × ", _term(gradient)
        return self.in_matrices(
            f"new {name}", self.descent(name), numbers, old - self.lr * gradient
        )


def _term(array: Array) -> Array:
    """What follows a sign: a single negative number needs brackets there."""
    return array.reshape(len(array), -1) if array.flat[0] < 0 else array
