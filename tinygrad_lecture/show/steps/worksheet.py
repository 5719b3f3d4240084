"""A stepper as questions on paper: its picture with the results blank, and a question for each."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...engine import Steps, Value, VectorOp
from ...record import Use
from ...record.stages import NetworkSteps
from ..options import Options
from ..scene.picture import Picture
from ..text.document import Block, Document, Equation, Heading, Row, Sentence
from ..text.names import is_loss
from ..text.numbers import tidy
from ..text.run_symbols import RunSymbols
from ..text.runs import setting
from ..text.step_captions import locate, workings
from .presentation import presented

MAX_QUESTIONS = 300
ACROSS = 4  # questions in a row
GIVEN_DIGITS = 6  # so that the answers do not depend on how the given numbers were rounded
_STAGES = {
    "forward": "The forward pass",
    "error": "The error signals",
    "gradient": "The gradients",
    "update": "One step of gradient descent",
}


@dataclass(frozen=True, repr=False)
class Worksheet(Document):
    """Questions, which save as .tex, .html, .md or .txt."""

    _solved: Callable[[], Document] = field(compare=False)

    def solution(self) -> Document:
        """The picture filled in, and the working of every answer."""
        return self._solved()


def worksheet(
    stepper: Steps | NetworkSteps, *, title: str = "Worksheet", evaluate: bool = False, **given: Any
) -> Worksheet:
    """A question for each answer that a quiz hides. The other options are those of `draw`."""
    steps, options = presented(stepper, evaluate=evaluate, **given), Options.of(given)
    said = workings(stepper, options.notation, options.digits, evaluate, MAX_QUESTIONS + 1)
    length, worked = steps.view.length, []
    # A step's numbers quote earlier answers, so a question is only the name of what is wanted.
    asked: dict[str, dict[str, None]] = defaultdict(dict)
    for index in range(length):
        worked.append(said(index))
        names = [equation.left for equation in worked[-1].equations()]
        if isinstance(stepper, NetworkSteps):
            heading = _STAGES[stepper[index].stage]
        elif stepper.wrt is not None:
            heading = "The tangents, in forward mode"
        else:
            heading = "The values" if evaluate and index < len(stepper) else "The gradients"
        asked[heading] |= dict.fromkeys(name for name in names if not name.endswith("so far"))
        if max(len(names), sum(map(len, asked.values()))) > MAX_QUESTIONS:
            raise ValueError(
                f"a worksheet holds up to {MAX_QUESTIONS} questions, and this one has more: "
                "choose a smaller graph or network"
            )
    if isinstance(stepper, Steps):
        whole = locate(stepper, options.notation)[0]
        facts = _operations(whole.nodes[::-1], whole.names, whole.operands)
    else:
        work = RunSymbols(stepper.run, options.notation, GIVEN_DIGITS)
        facts = list(_of_run(work, stepper.schedule.lr))
    questions: list[Block] = []
    for heading, wanted in asked.items():
        questions += [Heading(heading), *_in_rows([Equation(x, answer="?") for x in wanted])]

    def solution() -> Document:
        working = [block for step in worked for block in (Heading(step.title), *step.blocks)]
        return Document(f"{title}: solution", [steps.view.solved(), *facts, *working])

    blank = Picture(steps.view.blank(), steps.view.description)
    return Worksheet(title, [blank, *facts, *questions], solution)


def _in_rows(equations: Sequence[Equation], across: int = ACROSS) -> list[Row]:
    return [Row(equations[k : k + across]) for k in range(0, len(equations), across)]


def _operations(
    nodes: Sequence[Value], name: Callable[[Value], str], operands: Callable[[Value], list[str]]
) -> list[Block]:
    """The leaves that `nodes` read, with the numbers that were used; then each node in full."""
    used = {x: saved for node in nodes for x, saved in zip(node.inputs, node.saved, strict=True)}
    leaves = [x for x in used if isinstance(x, Value) and x.op is None]
    numbers = [Equation(name(x), tidy(used[x], GIVEN_DIGITS)) for x in leaves]
    formulas = [Equation(name(v), v.op.written(operands(v))) for v in nodes if v.op]
    return [*_in_rows(numbers), *_in_rows(formulas, 2)]


def _of_run(work: RunSymbols, lr: float | None) -> Iterator[Block]:
    """The setting, then what each layer is given and the operations between the layers."""
    run, n = work.run, work.notation
    if run.examples > 1 and not run.is_chain:
        raise ValueError("a worksheet for this model takes one example: use run.example(1).steps()")
    yield from setting(work)
    for block in run.blocks(1):
        if block.kind == "loss" and run.loss_name:
            of_all = run.wiring.outputs
            outputs = [work.name(y) for y in of_all[: len(of_all) // run.examples]]
            yield Sentence(f"The output {{}} is {_listed(outputs)}.", n.prediction, *outputs)
        elif not isinstance(block, Use):
            yield from _operations(block.nodes, work.name, work.operands)
            if block.kind == "loss":
                for loss in filter(is_loss, block.nodes):
                    if isinstance(loss.op, VectorOp):
                        yield work.given({n.target: np.array(loss.op.parts(loss.saved)[1])})
                yield Sentence("The loss is {}.", work.name(block.nodes[-1]))
        elif not run.is_chain:
            inputs = [
                work.name(x) if isinstance(x, Value) and x.op else work.number(number)
                for x, number in zip(block.inputs, block.numbers["inputs"], strict=True)
            ]
            outputs = [work.z(block, j + 1) for j in range(len(block.z))]
            template = f"{{}} takes {_listed(inputs)} and gives {_listed(outputs)}."
            yield Sentence(template, block.title, *inputs, *outputs)
    if run.examples > 1:
        how = "sum" if run.scale == 1 else "mean"
        yield f"Each column is an example, and {n.objective} is the {how} of their losses."
        yield "Give the numbers of the units for example 1."
    if lr is not None:
        yield Sentence("The step size is {}.", f"{n.step_size} = {tidy(lr)}")


def _listed(symbols: Sequence[str]) -> str:
    """A place in a `Sentence` for each, so that a line can break between them."""
    return ", ".join("{}" for _ in symbols)
