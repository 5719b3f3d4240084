"""One backprop problem: a network, an example and a step size."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arguments import count, positive
from ..files import digest
from ..nn import MLP
from ..nn.losses import LOSS_FOR_OUTPUT, Loss, squared_error
from ..nn.structure import checked_mlp
from ..record import Array
from ..show.text.document import Document
from ..show.text.notation import GivenNotation, notation_named
from ..show.text.numbers import tidy
from .handout import Handout
from .marking import mark_all
from .marks import Marks
from .questions import SLOPES, questions
from .write_up import WriteUp

MAX_WEIGHTS = 1000
TITLE = "Backpropagation by hand"


class Exercise:
    """A problem to do by hand, on any small network. In a notebook it shows its sheet.

    `run` is the engine's record of it. Changing `net` afterwards does not change the problem.
    Each of `questions` has a `name`, a `symbol` and a `shape`. A `notation` changes the symbols
    on the sheet, in the solution and in the feedback, and never the names.
    """

    seed: int | str | None = None  # what `exercise` made it from. No sheet shows it
    student = ""  # whose homework it is

    def __init__(
        self,
        net: MLP,
        x: Any,
        t: Any,
        lr: float = 0.1,
        title: str = TITLE,
        loss: Loss | None = None,
        notation: GivenNotation = "lecture",
    ) -> None:
        self.net, self.x, self.t, self.title = checked_mlp(net), x, t, title
        self.lr, self.notation = positive(lr, "lr", 1000), notation_named(notation)
        count(len(net.parameters()), "the number of weights in a problem done by hand", MAX_WEIGHTS)
        self.run = net.backprop(x, t, loss=checked_loss(loss, net.output))
        if self.run.examples > 1:
            raise ValueError(f"an exercise has one example, not {self.run.examples}")
        self.run = self.run.example(1)
        for layer in self.run.layers[:-1]:
            if len(set(layer.activations)) > 1 or layer.activations[0] not in SLOPES:
                raise ValueError(f"an exercise's hidden layers are each one of {', '.join(SLOPES)}")
        self.questions = questions(self.run, self.notation, self.lr)
        self._symbols = {q.symbol: q.name for q in self.questions}
        self._names = {_key(q.symbol): q.name for q in self.questions}
        self._names |= {_key(q.name): q.name for q in self.questions}
        self._names[f"z{len(self.run.sizes)}"] = "y"

    @property
    def fingerprint(self) -> str:
        """A digest of the numbers on the sheet, which tells whether an answer file is for it."""
        numbers: list[Any] = [self.run.z(1), self.run.target_vectors, self.lr]
        numbers += [p for layer in self.run.layers for p in (layer.W, layer.b) if p is not None]
        shown = " ".join(tidy(x) for array in numbers for x in np.ravel(array))
        kinds = [self.run.loss_name, *(layer.activations for layer in self.run.layers)]
        return digest(f"{shown} {kinds}")[:12]

    def sheet(self) -> Handout:
        """The problem, for a notebook or `print`, as LaTeX, or as a page with answer boxes."""
        blocks = list(WriteUp(self.run, self.lr, self.questions, self.notation).sheet())
        return Handout(self.title, blocks, self.questions, self.student, self.fingerprint)

    def solution(self) -> Document:
        """Every step of the working, in the same formats."""
        blocks = WriteUp(self.run, self.lr, self.questions, self.notation).solution()
        return Document(f"{self.title}: solution", blocks)

    def answers(self) -> dict[str, Array]:
        """The right answers, under the names that `check` takes."""
        return {question.name: question.right + 0.0 for question in self.questions}

    def check(self, **answers: Any) -> Marks:
        """Mark any of the answers: `check(delta3=[0.5, 0], grad_W1=[[1, 2], [0, 0]])`.

        The names are a2, z2, …, y, loss, delta2, …, grad_W1, grad_b2, …, new_W1, new_b2, …, with
        the lecture's layer numbers. `delta={3: …, 2: …}` gives several at once.
        """
        given, faults = self.by_question(answers)
        if faults:
            names = ", ".join(self.answers())
            raise TypeError(f"{faults[0]}. In a name the input is layer 1. The names are {names}")
        return mark_all(self.questions, given)

    def by_question(self, answers: Mapping[Any, Any]) -> tuple[dict[str, Any], list[str]]:
        """The answers under the questions' own names, and why any other has no place."""
        given: dict[str, Any] = {}
        faults = []
        for keyword, answer in answers.items():
            parts = answer.items() if isinstance(answer, Mapping) else [("", answer)]
            for layer, part in parts:
                name = self.question_called(f"{keyword}{layer}")
                if name is None:
                    faults.append(f"there is no question called {f'{keyword}{layer}':.60}")
                elif name in given:
                    faults.append(f"{name} was answered twice")
                else:
                    given[name] = part
        return given, faults

    def question_called(self, text: str) -> str | None:
        """The name of the question meant by "delta3", "Delta 3" or "δ⁽³⁾", if there is one.

        A symbol as the sheet prints it comes first: in Nielsen's notation, "a²" is z2.
        """
        return self._symbols.get(text.strip()) or self._names.get(_key(text))

    def __repr__(self) -> str:
        return repr(self.sheet())

    def _repr_markdown_(self) -> str:
        return self.sheet().markdown()


def checked_loss(loss: Loss | None, output: str) -> Loss:
    """The loss of a problem with this output. A sheet must be able to state it and work it."""
    allowed = list(dict.fromkeys([LOSS_FOR_OUTPUT[output], squared_error]))
    if loss is not None and loss not in allowed:
        names = " or ".join(option.__name__ for option in allowed)
        given = getattr(loss, "__name__", repr(loss))
        raise ValueError(
            f"with a {output} output, an exercise's loss is {names}, not {given}. Pass the "
            "package's own function: a sheet states the loss, and its solution works it by hand"
        )
    return loss or allowed[0]


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower()).replace("δ", "delta")
