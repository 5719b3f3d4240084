"""Pictures of models that are no chain."""

import random

import numpy as np
import pytest
from pytest import approx

from tests.record.models import MODELS, RNN, ResidualMLP, ResNet, Tagger, case
from tests.show.pictures.reading import LABELS, groups, texts
from tests.show.pictures.transformers import OneHead, Transformer, spelling_loss
from tinygrad_lecture import MLP, Layer, Module, Value, cross_entropy, draw, softmax, steps
from tinygrad_lecture.show.scene.marks import MARGIN, SLIDE_HEIGHT, SLIDE_WIDTH

X = [1, -0.5, 0.3, 0.8]


def cards(picture):
    return [texts(card) for card in groups(picture, "node")]


def flows(picture):
    return [" ".join(texts(edge)) for edge in groups(picture, "edge")]


def fits(picture):
    return picture.width <= SLIDE_WIDTH + 2 * MARGIN and picture.height <= SLIDE_HEIGHT + 2 * MARGIN


def numbers(card):
    return [float(text) for text in card if text.lstrip("-")[:1].isdigit() and " " not in text]


def test_a_recurrence_is_unrolled_with_the_numbers_of_backpropagation_through_time():
    model = RNN()
    picture = draw(model.backprop(X, 1))
    W, V = (np.array([[w.data for w in n.w] for n in p.neurons]) for p in (model.cell, model.out))
    states = [np.zeros(2)]
    for x in X:
        states.append(np.tanh(W @ [x, *states[-1]]))
    back = V.T @ (V @ states[-1] - 1)
    cells = [card for card in cards(picture) if card[0] == "cell"]
    assert [card[1] for card in cells] == ["use 1", "use 2", "use 3", "use 4"]
    for use, card in reversed(list(enumerate(cells))):
        delta = back * (1 - states[use + 1] ** 2)
        assert numbers(card) == approx([X[use], *states[use], *delta], rel=0.06)
        assert f"{np.linalg.norm(back):.2g}" in flows(picture)
        back = W[:, 1:].T @ delta
    assert ["input 3", "0.3"] in cards(picture) and "example" not in picture.svg


def test_a_skip_carries_the_gradient_past_a_layer_that_passes_none():
    model = ResNet(depth=1)
    for neuron in model.blocks[0].neurons:
        for w in neuron.w:
            w.data = 0.0
    run = model.backprop(X, 1)
    size = f"{np.linalg.norm(run['first'].grad_z):.2g}"
    assert {f"skip {size}", "0"} <= set(flows(draw(run)))


def test_attention_stacks_its_tokens_and_shows_its_weights():
    run = OneHead().backprop([[[1, 0, -1], [0.5, 1, 0], [0, -1, 1]]], [[1, 0, 1]])
    shown = {card[0]: card for card in cards(draw(run))}
    assert [shown[name][1] for name in ("query", "key", "value", "out")] == ["uses 1–3"] * 4
    scores = np.tril(np.exp(run["query"].z @ run["key"].z.T / 3**0.5))
    assert numbers(shown["softmax"]) == approx((scores.T / scores.sum(1)).T.ravel(), rel=0.06)


def test_a_softmax_that_the_loss_reaches_past_is_not_drawn_as_passing_nothing():
    class Classifier(Module):
        def __init__(self):
            self.scores = Layer(4, 3, "linear", seed=0)

        def __call__(self, x):
            return softmax([2 * a for a in self.scores(x)])

    assert "0" not in flows(draw(Classifier().backprop(X, 1, loss=cross_entropy)))


@pytest.mark.parametrize("name", MODELS)
def test_every_view_of_every_model_is_drawn_and_fits_a_slide(name):
    model, inputs, targets = case(name)
    run = model.backprop(inputs, targets)
    stepper = run.steps(lr=0.1)
    whole = [run, run.example(2), model, model.signals(run.root), *list(stepper)[::3]]
    opened = [
        x for part in run.parts.values() for x in (part, part.connection(1, 1), *part.uses[-1:])
    ]
    assert [k for k, subject in enumerate(whole + opened) if not fits(draw(subject))] == []
    loss = next(card for card in cards(draw(run)) if card[0] == "loss")
    assert float(loss[-1].split()[-1]) == approx(run.example(1).loss, rel=0.01)
    called = {part.name for part in run.parts.values() if part.uses}
    assert called <= {card[0] for card in cards(draw(run))}
    assert all(draw(run[name].unit(1)).svg for name in called)
    assert "->" in draw(run).dot.source and stepper.player().html


def test_a_block_opens_whole_or_by_use_and_the_uses_add_up():
    run = RNN().backprop(X, 1)
    shares = [
        [edge.split()[-1] for edge in flows(draw(run["cell"], use=k, digits=9))]
        for k in range(1, 5)
    ]
    assert np.array(shares, float).sum(0) == approx(run["cell"].grad_W.ravel())
    assert "The sum is over 4 uses" in draw(run["cell"]).description
    assert not {"layer 2", "loss", "dead"} & set(texts(draw(run["cell"])))
    assert "Unit 1 of cell, use 3" in draw(run["cell"].unit(1, use=3)).description


def test_a_step_shows_only_what_has_been_worked_out():
    stepper = RNN().backprop(X[:2], 1).steps()
    for step in stepper:
        done = [
            s.stage for s in list(stepper)[: step.index + 1] if s.block and s.block.name == "cell"
        ]
        picture = draw(step)
        shown = sum(len(numbers(card)) for card in cards(picture) if card[0] == "cell")
        assert shown == 3 * done.count("forward") + 2 * done.count("error")
        assert groups(picture, "focus")


def test_a_long_recurrence_keeps_its_ends_and_says_what_it_folds():
    picture = draw(RNN().backprop(X * 50, 1))
    assert {"use 1", "use 200", "cell, uses 4–198"} <= set(texts(picture))
    assert fits(picture) and "195 blocks" in picture.description
    assert fits(draw(Tagger().backprop([X * 12], [X * 12])))


@pytest.mark.parametrize(("heads", "depth"), [(1, 1), (4, 1), (2, 2), (2, 5)])
def test_a_transformers_loss_folds_by_the_names_of_its_attributes(heads, depth):
    loss = Transformer(max(4, 2 * heads), heads, depth).loss(
        [[3, 1, 4]], [[1, 4, 1]], loss=spelling_loss
    )
    picture = draw(loss)
    titles = {card[0] for card in cards(picture)}
    assert {"tokens", "places", "out", f"blocks.{depth - 1}.down"} <= titles
    assert any(title.endswith(".query") for title in titles)
    assert fits(picture) and "Folded" in picture.description


def lit(picture):
    """The titles of the cards that glow."""

    def middle(box):
        return [
            float(box.get(a)) + float(box.get(b)) / 2 for a, b in (("x", "width"), ("y", "height"))
        ]

    glows = [middle(box) for group in groups(picture, "focus") for box in group]
    return [texts(c)[0] for c in groups(picture, "node") if approx(middle(c[0]), abs=1) in glows]


def test_a_large_loss_keeps_its_names_in_steps_and_with_options():
    model = Transformer(4, 1)
    loss = model.loss([[3, 1, 4]], [[1, 4, 1]], loss=spelling_loss)
    plain, weight = draw(loss), model.blocks[0].up.neurons[1].w[2]
    assert "blocks.0.norm" in {card[0] for card in cards(plain)}
    assert cards(draw(loss, edges="gradients")) == cards(plain)
    assert "no one weight" in draw(loss, edges="weights").description
    assert lit(draw(loss, highlight=weight)) == ["blocks.0.up"]

    backward = steps(loss)
    step = next(step for step in backward if weight in step.node.inputs)
    picture = draw(step)
    assert lit(picture) == ["blocks.0.up"]
    assert "blocks.0.down" in " ".join(texts(picture)) and "tokens" not in picture.svg
    assert lit(draw(steps(loss, wrt=weight)[3])) == ["tokens"]
    assert backward.player(evaluate=True, stop=20).html


def test_a_connection_lights_each_use_of_its_layer():
    run = RNN().backprop(X, 1)
    assert lit(draw(run, highlight=run["cell"].connection(1, 2))) == ["cell"] * 4


def test_an_mlp_with_code_of_its_own_is_drawn_with_its_skip():
    class Shortcut(MLP):
        def __call__(self, x):
            return super().__call__(x) + x[0]

    for model in ResidualMLP(), Shortcut(4, [3, 1], seed=0):
        for subject in model, model.backprop(X, 1):
            assert any(flow.startswith("skip") for flow in flows(draw(subject)))


def test_drawing_a_model_changes_nothing_and_an_input_can_be_given():
    class Noisy(RNN):
        calls = 0

        def __call__(self, xs):
            self.calls += 1
            return super().__call__([x * random.random() for x in xs[:7]] + [xs[6]])

    model, state = Noisy(), random.getstate()
    assert "x=" in draw(model).description and "cell" in draw(model).svg
    assert "use 8" in texts(draw(model, x=[1] * 7))
    assert (model.calls, random.getstate()) == (0, state)
    with pytest.raises(IndexError):
        draw(model, x=[1])


def test_a_model_without_layers_shows_its_parameters():
    class Line(Module):
        def __init__(self):
            self.slope, self.offset = Value(2), Value(1)

        def __call__(self, x):
            return self.slope * x + self.offset

    run = Line().backprop(3, 1)
    assert {"18", "6"} <= set(flows(draw(run)))
    assert {"slope", "offset"} <= set(texts(draw(Line())))
    assert all(draw(step).svg for step in run.steps(lr=0.1))


@pytest.mark.parametrize("label", LABELS)
def test_a_weights_label_is_shown_as_typed(label):
    for model in MLP(4, [2, 1], seed=0), MLP(4, [20, 1], seed=0), RNN():
        model.parameters()[1].label = label
        for subject in model, model.backprop(X, 1):
            assert any(label in text for text in texts(draw(subject)))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda run: draw(run, use=1), ValueError, "a part of a run"),
        (lambda run: draw(run["cell"], use=5), IndexError, "ends at 4"),
        (lambda run: draw(run, layers=1), ValueError, r"draw\(run\[name\]\)"),
        (lambda run: draw(run, x=X), ValueError, "a model"),
        (lambda run: draw(run, depth=1), ValueError, "does not apply"),
    ],
)
def test_a_wrong_option_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make(RNN().backprop(X, 1))
