"""Explanations for models that are no chain."""

import re

import pytest

from tests.record.models import MODELS, RNN, Attention, Residual, ResNet, Tagger, case
from tests.show.text.reading import words
from tinygrad_lecture import MLP, Layer, Value, binary_cross_entropy, lecture, squared_error


def scalar_rnn(kind=RNN, activation="linear"):
    """h ← x + 0.5 h, and y = 2 h."""
    model = kind(1, activation)
    (w_x, w_h), (w_out,) = model.cell.neurons[0].w, model.out.neurons[0].w
    w_x.data, w_h.data, w_out.data = 1, 0.5, 2
    return model


def test_a_recurrent_delta_is_split_between_the_next_step_and_the_output():
    # h = 1, 0.5, 0.25 and y = 2, 1, 0.5, so δ = 4 + 0.5 × 2.5, 2 + 0.5 × 1, and 1.
    run = scalar_rnn(Tagger).backprop([[1, 0, 0]], [[0, 0, 0]])
    text = words(run["cell"].unit(1, use=2).explain())
    assert text.startswith("Unit 1 of cell, use 2.") and "example" not in text
    assert "= Σₖ wₖ,₁[out] δₖ[out, use 2] + Σₖ wₖ,₂[cell] δₖ[cell, use 3] =" in text
    assert "(from out, use 2 and the next time step)" in text
    assert "= 2 × 1 + 0.5 × 1 = 2.5" in text


def test_the_product_that_fades_through_time():
    run = scalar_rnn().backprop([[8, 0, 0, 0]], [0])
    assert "= 4 × 0.5 × 0.5 × 0.5 = 0.5" in words(run["cell"].unit(1, use=1).explain())
    assert "Through time" not in run["cell"].unit(1, use=4).explain()
    long = scalar_rnn().backprop([[0] * 20], [-1])["cell"].unit(1, use=1).explain()
    assert f"({0.5**13:.4g} from 13 steps)" in long and "= 3.815e-6" in long
    assert "Through time" not in Attention().backprop([[1, 2]], [0])["key"].unit(1, 1).explain()


def test_uses_and_examples_are_kept_apart():
    part = RNN().backprop([[1, 2], [3, 4]], [0, 1])["cell"]
    assert part.unit(1, use=3).explain().startswith("Unit 1 of cell, use 1 of example 2.")
    text = part.connection(1, 1).explain()
    assert "(1/2) Σ δ₁" in text and "for each use in each example" in text


def test_a_layers_own_record_calls_its_time_steps_uses():
    model = scalar_rnn()
    run = model.cell.signals(squared_error(model([8, 0, 0]), 0))
    text = f"{run}{run.unit(2, 1).explain()}{run.steps()[0]}"
    assert "on 3 uses" in text and "the next time step" in text and "8 × 0.5 × 0.5" in text
    assert "what use 3 sends to use 1" in text
    assert "example" not in text.replace("run.example(n)", "")


def test_a_skip_passes_its_gradient_on_unchanged():
    run = ResNet(depth=1).backprop([[1, 2, 3, 4]], [1])
    arriving = f"{(run['out'].delta @ run['out'].W)[0, 0]:.4g}"
    for name in ("first", "blocks.0"):
        assert re.search(rf"[=+] \(?{arriving}.* the skip\)", words(run[name].unit(1).explain()))
    assert "from blocks.0 and the skip" in run["first"].unit(1).explain()


def test_a_skip_that_ends_the_model_is_not_taken_for_the_loss():
    block = Residual(2, 2, "tanh", seed=0)
    run = block.signals(squared_error(block([Value(1), Value(2)]), [0, 0]))
    assert "(from the skip)" in words(run.unit(2, 1).explain()) and "skip" in str(run.steps()[1])


def test_a_state_that_goes_round_its_cell_is_not_said_to_be_a_product():
    class Leaky(RNN):
        def __call__(self, xs):
            h = Value(0)
            for x in xs:
                h = h + self.cell([x, h])
            return self.out([h])

    # δ = 4 at the last use. Each step back adds 0.5 δ through the cell to the δ of the skip.
    run = scalar_rnn(Leaky).backprop([0, 0, 0, 0], -2)
    text = words(run["cell"].unit(1, use=1).explain())
    assert "4 at use 4, 6 at use 3, 9 at use 2, 13.5 at use 1" in text
    assert "factor per step" not in text


def test_an_output_that_nothing_reads_is_not_blamed_on_the_loss():
    class Pooled(RNN):
        def __call__(self, xs):
            return self.out([max(self.cell([x, 0]) for x in xs)])

    text = scalar_rnn(Pooled).backprop([1, 2], 0)["cell"].unit(1, use=1).explain()
    assert (
        "nothing that leads to the loss reads" in " ".join(text.split())
        and "loss sends" not in text
    )


def test_labels_are_shown():
    net = lecture.worked_example()
    net.layers[2].neurons[0].w[0].label, net.layers[2].neurons[0].b.label = "height", "offset"
    run = net.backprop([1, -1], 1)
    assert run.connection(3, 1, 1).explain().startswith("height = w⁽³⁾₁,₁ = 1.2 runs")
    assert "∂ℓ/∂offset" in run.unit(4, 1).explain() and "∂ℓ/∂height" in str(run.steps()[6])
    assert "height = w⁽³⁾₁,₁" in str(run)


def test_a_layer_that_is_never_called_says_so():
    model, X, T = case("tied and unused layers")
    assert "does not use this layer" in model.backprop(X, T)["spare"].connection(1, 1).explain()


def test_off_is_for_one_example_and_dead_for_all():
    net = MLP.from_weights([[[-1]], [[1]]])
    one, mixed, both = (net.backprop(X, [1] * len(X)) for X in ([[1]], [[1], [-1]], [[1], [2]]))
    assert [run.layer(2).dead[0] for run in (one, mixed, both)] == [False, False, True]
    texts = [
        f"{run}{run.connection(1, 1, 1)}{run.connection(2, 1, 1)}" for run in (one, mixed, both)
    ]
    assert ["dead" in text for text in texts] == [False, False, True] and "is off" in texts[0]


def test_digits():
    run = MLP.from_weights([[[1 / 3]]]).backprop([1], 0)
    c = run.connection(1, 1, 1)
    assert c.explain().endswith("= 0.3333") and c.explain(digits=2).endswith("= 0.33")
    assert "0.33333333" in run.unit(2, 1).explain(digits=8)
    assert "= 0.33333 − 0.0001 × 0.3333 = 0.3333" in words(run.steps(lr=1e-4)[-1])
    with pytest.raises(ValueError, match="digits"):
        c.explain(digits=0)


@pytest.mark.parametrize(
    ("output", "t", "working"),
    [
        ("sigmoid", [1, 0], "= −1 × log(0.5) − (1 − 1) × log(1 − 0.5) − 0 × log(0.5) − (1 − 0) ×"),
        ("softmax", 1, "ℓ = −Σₖ tₖ log yₖ = −1 × log(0.5) = 0.6931"),
    ],
)
def test_the_loss_shows_its_working(output, t, working):
    run = MLP.from_weights([[[0], [0]]], output=output).backprop([1], t)
    assert working in words(run.steps()[0])


def test_a_penalty_that_reads_a_score_is_a_term_of_its_own():
    layer = Layer(1, 1, "sigmoid", seed=0)
    layer.neurons[0].w[0].data = 0
    y = layer([1])
    run = layer.signals(3 * y + binary_cross_entropy(y, 1))
    assert "= 0.25 × 3 + (-0.5) = 0.25" in words(run.unit(2, 1).explain())


@pytest.mark.parametrize("name", MODELS)
def test_a_record_and_its_pieces_show_in_a_notebook(name):
    model, X, T = case(name, examples=2)
    run = model.backprop(X, T)
    assert all("<pre" in part.unit(1)._repr_html_() for part in run.parts.values())
    part = run.uses[-1].part
    for piece in (run, part, part.connection(1, 1), part.unit(1), run.steps()[1]):
        assert "<svg" in (page := piece._repr_html_()) or "<img" in page
