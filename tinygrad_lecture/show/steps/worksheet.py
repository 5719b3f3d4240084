"""A stepper as questions on paper: its picture with the results blank, and a question for each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...engine import Steps, Value
from ...engine.op import VectorOp
from ...nn.activations import title
from ...record import Use
from ...record.stages import NetworkSteps
from ..options import Options
from ..scene.picture import Picture
from ..text import step_captions
from ..text.document import Block, Document, Equation, Heading, Row, Sentence
from ..text.numbers import tidy
from ..text.run_symbols import loss_formula
from ..text.step_captions import workings
from ..text.working import Working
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
    if isinstance(stepper, Steps):  # before anything is written out
        _refuse_past_the_limit(max(len(stepper), *(len(step.flows) for step in stepper), 0))
    else:
        _refuse_past_the_limit(sum(np.size(step.result) for step in stepper))
    steps, options = presented(stepper, evaluate=evaluate, **given), Options.of(given)
    said = workings(stepper, options.notation, options.digits, evaluate, complete=True)
    worked = [said(index) for index in range(steps.view.length)]
    if isinstance(stepper, Steps):
        setting, headings = _of_graph(stepper, options, steps.view.length)
    else:
        work = Working(stepper.run, options.notation, GIVEN_DIGITS)
        setting = list(_of_run(work, stepper.schedule.lr))
        headings = [_STAGES[step.stage] for step in stepper]

    # A step's numbers quote earlier answers, so a question is only the name of what is wanted.
    asked: dict[str, dict[str, None]] = defaultdict(dict)
    for heading, step in zip(headings, worked, strict=True):
        for equation in step.equations():
            if equation.answer and not equation.left.endswith("so far"):
                asked[heading][equation.left] = None
    _refuse_past_the_limit(sum(map(len, asked.values())))
    questions: list[Block] = []
    for heading, names in asked.items():
        questions += [Heading(heading), *_in_rows([Equation(name, answer="?") for name in names])]

    def solution() -> Document:
        working = [block for step in worked for block in (Heading(step.title), *step.blocks)]
        return Document(f"{title}: solution", [steps.view.solved(), *setting, *working])

    blank = Picture(steps.view.blank(), steps.view.description)
    return Worksheet(title, [blank, *setting, *questions], solution)


def _refuse_past_the_limit(count: int) -> None:
    if count > MAX_QUESTIONS:
        raise ValueError(
            f"a worksheet holds up to {MAX_QUESTIONS} questions, and this one has {count:,} or "
            "more: choose a smaller graph or network"
        )


def _in_rows(equations: Sequence[Equation], across: int = ACROSS) -> list[Row]:
    return [Row(equations[k : k + across]) for k in range(0, len(equations), across)]


def _definition(node: Value, name: str, operands: Sequence[str]) -> Equation:
    """An operation written out, however many operands it has."""
    assert node.op is not None
    return Equation(name, node.op.written(operands))


def _numbers(nodes: Sequence[Value], name: Callable[[Value], str]) -> list[Row]:
    """The leaves among the operands of `nodes`, with the numbers that those were computed from."""
    used = {x: saved for node in nodes for x, saved in zip(node.inputs, node.saved, strict=True)}
    leaves = [x for x in used if isinstance(x, Value) and x.op is None]
    return _in_rows([Equation(name(x), tidy(used[x], GIVEN_DIGITS)) for x in leaves])


def _of_graph(stepper: Steps, options: Options, length: int) -> tuple[list[Block], list[str]]:
    """What is given, and the heading under which each step's questions go."""
    whole = step_captions.locate(stepper, options.notation)[0]
    nodes = [node for node in reversed(whole.nodes) if node.op]
    setting: list[Block] = ["The inputs are", *_numbers(nodes, whole.names), "and from them come"]
    setting += _in_rows([_definition(v, whole.names(v), whole.operands(v)) for v in nodes], 3)
    own = "The tangents, in forward mode" if whole.is_forward else "The gradients"
    values = len(stepper) if length > len(stepper) else 0
    return setting, [*["The values"] * values, *[own] * (length - values)]


def _of_run(work: Working, lr: float | None) -> Iterator[Block]:
    """The model, its weights, the example and the loss."""
    run, n = work.run, work.notation
    if run.examples > 1 and not run.is_chain:
        raise ValueError("a worksheet for this model takes one example: use run.example(1).steps()")
    yield Sentence(
        "A layer works out {} and then its outputs {}. Each row of {} belongs to one unit.",
        f"{n.a('')} = {n.w('')} × inputs + {n.b('')}",
        n.unit_output,
        n.w(""),
    )
    if run.is_chain:
        yield work.given({n.z(1): run.x.T})
    for part in run.parts.values():
        l, kinds = part.number or part.title, dict.fromkeys(part.weights.activations)
        yield f"The activation of {work.title(part)} is {' and '.join(map(title, kinds))}."
        yield work.given({n.w_into(l): part.W, n.b(l): part.b})
    if any("relu" in part.weights.activations for part in run.parts.values()):
        yield f"{work.slope_rule('relu')}."  # at 0 that is a convention
    yield from _wiring(work)
    if run.loss_name:
        loss = f"{n.example_loss} = {loss_formula(run, n)}"
        yield Sentence("The loss is {}, with the target", loss)
        yield work.given({n.target: run.target_vectors.T})
    if run.examples > 1:
        how = "sum" if run.scale == 1 else "mean"
        yield f"Each column is an example, and {n.objective} is the {how} of their losses."
        yield "Give the numbers of the units for example 1."
    if lr is not None:
        yield Sentence("The step size is {}.", f"{n.step_size} = {tidy(lr)}")


def _wiring(work: Working) -> Iterator[Block]:
    """What each layer is given, and the operations outside the layers and the usual losses."""
    run, outside = work.run, list[Value]()
    for block in run.blocks(1):
        if block.kind == "loss" and run.loss_name:
            losses = [(v.op, v.inputs) for v in block.nodes if isinstance(v.op, VectorOp)]
            outputs = [work.name(y) for op, inputs in losses for y in op.parts(inputs)[0]]
            yield Sentence(
                f"The output {{}} is {_listed(outputs)}.", work.notation.prediction, *outputs
            )
        elif not isinstance(block, Use):
            nodes = [node for node in block.nodes if node.op]
            yield from _in_rows([_definition(v, work.name(v), work.operands(v)) for v in nodes], 2)
            outside += nodes
        elif not run.is_chain:
            inputs = [
                work.name(x) if isinstance(x, Value) and x.op else tidy(number, GIVEN_DIGITS)
                for x, number in zip(block.inputs, block.numbers["inputs"], strict=True)
            ]
            outputs = [work.z(block, j + 1) for j in range(len(block.z))]
            template = f"{{}} takes {_listed(inputs)} and gives {_listed(outputs)}."
            yield Sentence(template, block.title, *inputs, *outputs)
    yield from _numbers(outside, work.name)


def _listed(symbols: Sequence[str]) -> str:
    """A place in a `Sentence` for each, so that a line can break between them."""
    return ", ".join("{}" for _ in symbols)
