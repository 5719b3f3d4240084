"""What a problem's sheet and its worked solution say."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...nn.activations import title
from ...record import Run
from ...show.text.document import Block, Equation, Heading, Row, Sentence
from ...show.text.matrices import MatrixWorking
from ...show.text.notation import NOTATIONS, Notation
from ...show.text.numbers import tidy
from ...show.text.run_symbols import loss_formula
from ...show.text.working import Working
from .questions import Question, decimals_needed

# Zeros are never carried forward, so a slip that leads to them would cost most of the marks.
_NO_ZEROS = "No answer is all zeros: if one of yours is, look for a slip before you go on."
_NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six"}


class WriteUp:
    """Writes a problem out, with enough figures for every step of it to show."""

    def __init__(self, run: Run, lr: float, questions: Sequence[Question], n: Notation) -> None:
        self.run, self.lr, self.questions, self.notation = run, lr, questions, n
        self.last, self.decimals = len(run.sizes), decimals_needed(questions)
        self.work = Working(run, n)
        self.matrices = MatrixWorking(self.work, self._written)
        self.loss = loss_formula(run, n)

    def sheet(self) -> list[Block]:
        """The network, the example and the tasks."""
        n, decimals = self.notation, _NUMBERS.get(self.decimals, self.decimals)
        biases = "" if self.run.layers[0].b is None else " and bias vector"
        rounding = f"Where you round, keep at least {decimals} decimals."
        if all(question.change for question in self.questions):
            rounding += f" {_NO_ZEROS}"
        return [
            *self._setting(),
            Heading("Tasks"),
            Sentence(
                "(a) Run the forward pass: find the weighted sums {} and the outputs {} of every "
                "layer, then the loss {}.",
                *(n.pre_activation, n.unit_output, n.example_loss),
            ),
            Sentence(
                "(b) Find the error signal {} of every layer, from the output back.",
                f"{n.error_signal} = ∂{n.example_loss}/∂{n.pre_activation}",
            ),
            f"(c) Write the gradient of every weight matrix{biases}.",
            Sentence(
                "(d) Take one step of gradient descent with {}.", f"{n.step_size} = {tidy(self.lr)}"
            ),
            rounding,
            *self._names(),
        ]

    def solution(self) -> list[Block]:
        """The setting again, then each task worked with its numbers."""
        return [*self._setting(), *self._forward(), *self._signals(), *self._gradients()]

    def _setting(self) -> Iterator[Block]:
        run, n, side = self.run, self.notation, self.matrices.side
        hidden = " then ".join(dict.fromkeys(map(self._activation, range(2, self.last))))
        hidden = hidden and f"{hidden} hidden units and "
        log = ", where log is the natural logarithm" if "log" in self.loss else ""
        yield Sentence(
            f"A {'-'.join(map(str, run.sizes))} network has {hidden}a "
            f"{self._activation(self.last)} output {{}}, with the loss {{}}{log}. The input is "
            f"layer {n.layer_number(1)}, and each row of a weight matrix belongs to one receiving "
            "unit.",
            *(n.prediction, f"{n.example_loss} = {self.loss}"),
        )
        x = Equation("x", str(n.z(1)), [side(run.z(1))])
        yield Row([x, Equation(str(n.target), numbers=[side(run.target_vectors[0])])])
        for l, layer in enumerate(run.layers, start=2):
            row = Row([Equation(str(n.w_into(l)), numbers=[side(layer.W)])])
            if layer.b is not None:
                row.append(Equation(str(n.b(l)), numbers=[side(layer.b)]))
            yield row

    def _names(self) -> Iterator[Block]:
        """In another notation, a2 may well be the name of z², so the sheet says which is which."""
        if self.notation != NOTATIONS["lecture"]:
            names = ", ".join(f"{question.name} for {{}}" for question in self.questions)
            symbols = (question.symbol for question in self.questions)
            yield Sentence(f"If you type your answers by name, write {names}.", *symbols)

    def _forward(self) -> Iterator[Block]:
        yield Heading("(a) Forward pass")
        for l in range(2, self.last + 1):
            yield from self.matrices.forward(l)
        loss = str(self.notation.example_loss)
        yield Equation(loss, self.loss, answer=self._written(self.run.loss))

    def _signals(self) -> Iterator[Block]:
        yield Heading("(b) Error signals")
        yield from self.matrices.output_delta()
        n = self.notation
        for l in range(self.last - 1, 1, -1):
            layer = self.run.layer(l)
            yield Sentence(
                f"Each unit of layer {n.layer_number(l)} adds up what comes back along its "
                "outgoing weights, then multiplies that by its own slope: {}.",
                self.work.slope_rule(layer.activations[0]),
            )
            yield from self.matrices.hidden_delta(l)
            for j in (np.flatnonzero(layer.slope[0] == 0) + 1).tolist():
                yield Sentence(
                    f"Unit {j} is dead: its slope is 0, so {{}}.", f"{n.delta(l, j)} = 0"
                )

    def _gradients(self) -> Iterator[Block]:
        run, n = self.run, self.notation
        yield Heading("(c) Gradients")
        yield Sentence(
            "A weight's gradient is {} at the receiving unit times {} at the sending unit.",
            *(n.error_signal, n.unit_output),
        )
        for l in range(self.last, 1, -1):
            yield self.matrices.gradient(run.layer(l))
            if run.layer(l).b is not None:
                yield self.matrices.bias_gradient(l)
        yield Heading("(d) One step of gradient descent")
        for l, layer in enumerate(run.layers, start=2):
            yield self.matrices.update(n.w_into(l), layer.W, self.lr, layer.grad_W)
            if layer.b is not None:
                yield self.matrices.update(n.b(l), layer.b, self.lr, run.grad_b(l))

    def _activation(self, l: int) -> str:
        return title(self.run.layer(l).activations[0])

    def _written(self, x: float) -> str:
        # Rounded first, so that what cancels to 1e-17 is shown as 0.
        return tidy(round(x, self.decimals + 10), self.decimals + 2)
