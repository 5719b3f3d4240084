import pytest

from tests.show.pictures.reading import groups, random_run, texts, worked_run
from tests.show.text.reading import sums_checked, words
from tinygrad_lecture import MLP, draw, squared_error
from tinygrad_lecture.lecture import worked_example
from tinygrad_lecture.show.text.step_captions import workings


def test_the_four_stages_of_the_worked_example():
    stepper = worked_run().steps(lr=0.1)
    assert "a⁽²⁾₂ = (-0.5) × 1 + 1 × (-1) + 0.5 = -1 z⁽²⁾₂ = ReLU(a⁽²⁾₂) = 0" in words(stepper[0])
    assert "ℓ = ½ (y − t)² = ½(0.9 − 1)² = 0.005" in words(stepper[2])
    assert "δ⁽⁴⁾₁ = y − t = 0.9 − 1 = -0.1" in words(stepper[3])
    assert "(-1) × (-0.12) + 0.5 × 0.08 = 0.16 δ⁽²⁾₂ = ReLU′(-1) × 0.16 = 0 × " in words(stepper[5])
    assert "∂ℓ/∂w⁽²⁾₁,₃ = (-0.12) × 1 = -0.12" in words(stepper[7])
    assert "new w⁽¹⁾₁,₁ = 1 − 0.1 × (-0.16) = 1.016" in words(stepper[11])


def with_penalties():
    net = MLP(2, [3, 2], activation="tanh", seed=0)
    hidden = net.layers[0]([1, 2])
    penalty = hidden[0] ** 2 + sum(p * p for p in net.parameters())
    return net.signals(squared_error(net.layers[1](hidden), [0, 1]) + penalty)


@pytest.mark.parametrize("make", [
    worked_run,
    with_penalties,
    lambda: random_run([2, 3, 3], 3, output="softmax", bias=False),
    lambda: random_run([2, 2, 1], 2, output="sigmoid", activation="tanh"),
    lambda: MLP(1, [2], output="softmax", seed=0).backprop([1], [0, 1], loss=squared_error),
])  # fmt: skip
def test_every_sum_that_is_written_out_comes_to_its_answer(make):
    run = make()
    assert all(draw(step).svg for step in run.steps("unit", lr=0.3))
    working = workings(stepper := run.steps("unit", lr=0.3), digits=12)
    assert sum(sums_checked(working(step.index)) for step in stepper) >= 10


def test_the_picture_fills_in_and_lights_the_units_row():
    stepper = worked_run().steps("unit")
    units = [texts(node) for node in groups(draw(stepper[0]), "node")]
    assert units[2] == ["b(2)1 = ", "0", "a(2)1 = ", "0.5", "z(2)1 = ", "0.5", "δ(2)1 = "]
    assert units[3] == ["b(2)2 = ", "0.5", "a(2)2 = ", "z(2)2 = ", "δ(2)2 = "]
    assert len(groups(draw(stepper[3]), "focus")[0].findall("{*}rect")) == 4  # a unit, 3 weights
    products = [sum(len(texts(e)) == 2 for e in groups(draw(s), "edge")) for s in stepper[11:]]
    assert products == [0, 2, 5, 8, 10, 12, 14]


def test_the_dot_of_a_step_holds_only_what_is_known():
    assert "0.16" not in draw(worked_run().steps()[2]).dot.source
    assert "−0.12 × 0.5 = −0.06" in draw(worked_run().steps()[7]).dot.source


def test_a_batch_averages_and_says_whose_numbers_it_shows():
    stepper = worked_example().backprop([[1, -1], [2, 1]], [1, 2]).steps()
    assert "example 1 of 2" in words(stepper[0])
    assert "(1/2) × ((-0.1) × 1 + 0.5 × 2) = 0.45" in words(stepper[6])


def test_a_wide_layer_says_what_it_leaves_out():
    stepper = random_run([30, 20, 1]).steps()
    assert "12 more units" in words(stepper[0])
    shown = words(stepper[-1]).count("∂ℓ/∂") - 1
    assert f"{31 * 20 - shown} more parameters" in words(stepper[-1])


def test_the_primers_notation():
    shown = " ".join(texts(draw(worked_run().steps(lr=0.1)[-1], notation="primer")))
    assert "μ = 0.1" in shown
    assert "into layer 1" in shown


def test_the_rules_of_the_stages_mention_what_arrives_directly():
    stepper = with_penalties().steps()
    assert "δ⁽³⁾ₖ + what the loss sends back" in words(stepper[3])
    assert "what reaches the weight directly" in words(stepper[4])


def test_the_picture_of_a_hidden_delta_chains_no_false_equation():
    # Wᵀδ = ∂ℓ/∂z, but Wᵀδ is not δ.
    signs = [text for text in texts(draw(worked_run().steps()[5])) if text in ("=", "→")]
    assert signs[:2] == ["=", "→"]
