"""The pictures of a run's steps, in the rooms that the player and the slides have for them."""

import re

import numpy as np
import pytest

from tests.record.models import MODELS
from tests.show.pictures.reading import groups, texts, worked_run
from tests.show.pictures.transformers import LSTM, OneHead, Transformer, spelling_loss
from tests.show.steppers import STEPPERS, model, network
from tests.show.text.models import Bottleneck, ScaledAttention
from tinygrad_lecture import Layer, Module, dot, draw, softmax
from tinygrad_lecture.record.stages import NetworkSteps
from tinygrad_lecture.show.options import Options
from tinygrad_lecture.show.scene.lettering import SIZE, plain, width
from tinygrad_lecture.show.scene.marks import Text
from tinygrad_lecture.show.scene.step_layouts import SLIDE, TALL, WIDE
from tinygrad_lecture.show.steps.of_runs import RunView
from tinygrad_lecture.show.text.numbers import number

LAYOUTS = WIDE, TALL, SLIDE


def lstm():
    return LSTM().backprop([[1, 0.5, -1]], [1])


def transformer():
    return Transformer(16, 2).backprop([[3, 1, 4]], [[1, 4, 1]], loss=spelling_loss)


RUNS = {
    **STEPPERS,
    **{f"model: {name}": lambda name=name: (model(name).steps(lr=0.1), {}) for name in MODELS},
    "LSTM": lambda: (lstm().steps("unit"), {}),
    "transformer": lambda: (transformer().steps(), {}),
    "784-40-10": lambda: (network([784, 40, 10], 2, output="softmax").steps(lr=0.1), {}),
}


def pictures(stepper, rooms):
    return RunView(stepper.schedule, Options()).pictures(range(-1, len(stepper)), rooms)


def at(shots, index):
    (scene,) = [shot.scene for shot in shots if index in shot.when]
    return scene


def words(scene, index, asking=False):
    return [plain(mark.line) for mark, *_ in scene.shown(index, asking) if isinstance(mark, Text)]


@pytest.mark.parametrize("name", RUNS)
def test_every_picture_fits_its_room_with_text_of_full_size(name):
    stepper, _ = RUNS[name]()
    for rooms in LAYOUTS if isinstance(stepper, NetworkSteps) else ():
        overviews, close_ups = pictures(stepper, rooms)
        assert [k for shot in overviews for k in shot.when] == list(range(-1, len(stepper)))
        assert [k for shot in close_ups for k in shot.when] == list(range(len(stepper)))
        for room, shots in zip(rooms, (overviews, close_ups), strict=True):
            for when, scene in shots:
                assert room.holds(scene), (room, when, scene.width, scene.height)
                for mark, x, _ in scene.shown(when[-1]):
                    if isinstance(mark, Text):
                        across = width(mark.line, mark.size)
                        left = (
                            x + mark.x - across * {"start": 0, "middle": 0.5, "end": 1}[mark.anchor]
                        )
                        assert mark.size >= SIZE and -1 <= left <= scene.width - across + 1


@pytest.mark.parametrize("rooms", LAYOUTS)
@pytest.mark.parametrize("run", [lstm, transformer])
def test_a_step_of_a_large_model_shows_its_block_and_what_it_found(run, rooms):
    stepper = run().steps()
    overviews, close_ups = pictures(stepper, rooms)
    for step in stepper:
        said = words(at(overviews, step.index), step.index)
        assert 2 <= len(said) < 50
        if step.part:
            assert any(step.part.name[-6:] in text for text in said)
        close_up = at(close_ups, step.index)
        asked, answered = (list(close_up.shown(step.index, asking)) for asking in (True, False))
        assert len(answered) > len(asked)


def test_an_lstm_shows_its_c_and_h_between_the_gates_that_make_and_read_them():
    run = lstm()
    stepper = run.steps()
    overviews, _ = pictures(stepper, WIDE)
    cell = [block for block in run.blocks(1) if block.kind == "operations"][1]
    last = max(step.index for step in stepper if step.block is cell)
    said = words(at(overviews, last), last)
    assert {"c", "h", "∂ℓ/∂c", "∂ℓ/∂h", "forget, use 2", "forget, use 3"} <= set(said)
    named = [node for node in cell.nodes if node.label]
    assert len(named) == 4
    assert {number(x, 2) for v in named for x in (v.data, run.gradient(v))} <= set(said)
    assert texts(draw(run)).count("c, h") == 3
    assert {"h₁ = ", "h₂ = "} <= set(texts(draw(run["forget"], use=2)))


@pytest.mark.parametrize("run", [lambda: network([4, 5, 3], 3, output="softmax"), lstm])
def test_every_connection_has_its_numbers_whatever_is_drawn(run):
    run = run()
    stepper = run.steps("unit")
    tips = list(RunView(stepper.schedule, Options(digits=3)).tips())
    assert len({tip.name for tip in tips}) == len(tips)
    for tip, c in zip(tips, run.connections(), strict=True):
        said = re.findall(r"-?[\d.]+(?:e-?\d+)?", tip.text.replace("−", "-"))
        wanted = [c.weight, *np.ravel(c.delta), *np.ravel(c.z), c.grad]
        assert {float(f"{x:.3g}") for x in wanted} <= set(map(float, said))
        step = stepper[tip.known]
        assert (step.stage, step.part, step.units[0]) == ("gradient", c.part, c.j)


@pytest.mark.parametrize(
    "run", [lambda: network([2, 3, 1], 1, "tanh"), lambda: network([3, 8, 2], 1, "tanh"), lstm]
)
def test_the_picture_for_a_worksheet_has_no_result(run):
    run = run()
    scene = RunView(run.steps().schedule, Options()).blank()
    said = {text.split(" = ")[-1] for text in words(scene, -1)}
    given = {number(x) for part in run.parts.values() for x in (*part.W.flat, *part.b)}
    assert len(said) >= len(run.parts)
    results = [m for part in run.parts.values() for m in (part.a, part.z, part.delta, part.grad_W)]
    assert {number(x) for m in results for x in m.flat if x} & said <= given


def test_a_residual_block_is_shown_whole_on_a_slide_and_with_numbers_in_the_player():
    class Residual(Module):
        def __init__(self):
            self.a, self.b = Layer(3, 3, "relu", seed=1), Layer(3, 3, "linear", seed=2)
            self.out = Layer(3, 1, "linear", seed=3)

        def __call__(self, x):
            return self.out([p + q for p, q in zip(x, self.b(self.a(x)), strict=True)])

    stepper = Residual().backprop([1, -1, 0.5], 1).steps()
    last = len(stepper) - 1
    assert {"a", "b", "skip", "out"} <= set(words(at(pictures(stepper, SLIDE).overviews, 0), last))
    assert "skip 2.3" in words(at(pictures(stepper, WIDE).overviews, 0), last)


def test_the_scores_of_attention_show_their_numbers():
    class Unmasked(OneHead):
        def __call__(self, xs):
            queries, keys = [*map(self.query, xs)], [*map(self.key, xs)]
            self.scores = [[dot(q, k) for k in keys] for q in queries]
            return self.out([softmax(row)[0] for row in self.scores])

    attention = Unmasked()
    stepper = attention.backprop([[[1, 2, -1], [0.5, -1, 2], [2, 0.3, 1]]], [1]).steps()
    scores = [score for row in attention.scores for score in row]
    step = next(step for step in stepper if set(scores) <= set(step.nodes))
    said = words(at(pictures(stepper, SLIDE).close_ups, step.index), step.index)
    assert len(scores) == 9 and {number(score.data) for score in scores} <= set(said)


def test_a_step_back_between_layers_shows_the_gradients_that_it_reads():
    run = ScaledAttention().backprop([[1, 2, -1, 0.5]], [1])
    stepper = run.steps()
    step = next(step for step in stepper if "error signals, operations dot, ÷" in str(step))
    shares = [node for block in run.blocks(1) if block.kind == "softmax" for node in block.nodes]
    said = words(at(pictures(stepper, WIDE).close_ups, step.index), step.index, asking=True)
    assert {"∂ℓ/∂v₅, v₆", *(number(run.gradient(share)) for share in shares)} <= set(said)


def test_highlight_reaches_the_steps_of_a_model_of_blocks():
    run = Bottleneck().backprop([[1, 2, -1, 0.5]], [1])
    step, chosen = run.steps()[0], run["down"].connection(1, 1)
    assert (
        len(groups(draw(step, highlight=chosen), "focus")) == len(groups(draw(step), "focus")) + 1
    )


def test_small_matrices_give_up_figures_before_they_give_up_their_numbers():
    stepper = network([3, 3, 3], 3, "tanh").steps(lr=0.1)
    close_ups = pictures(stepper, SLIDE).close_ups
    for step in (step for step in stepper if step.stage == "update"):
        said = words(at(close_ups, step.index), step.index)
        assert any({number(w, k) for w in step.part.W.flat} <= set(said) for k in (2, 3))


def test_the_worked_example_keeps_its_numbers_on_a_slide_and_its_matrices_on_a_phone():
    stepper = worked_run().steps()
    assert {"−0.16", "0.005", "1.2"} <= set(words(at(pictures(stepper, SLIDE).overviews, 5), 5))
    close_ups = pictures(stepper, TALL).close_ups
    for step in stepper:
        said = words(at(close_ups, step.index), step.index)
        assert set(map(number, step.result.flat)) <= set(said)
