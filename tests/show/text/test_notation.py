"""Notations, and the names that nodes get in them."""

import pytest

from tests.record.models import RNN
from tests.show.pictures.reading import texts
from tinygrad_lecture import MLP, Layer, Neuron, draw, lecture, steps
from tinygrad_lecture.engine.graph import newest_first
from tinygrad_lecture.show.text.names import Names
from tinygrad_lecture.show.text.notation import notation_named

RUN = lecture.worked_example().backprop([1, -1], 1)
OWN = {"a": "net", "z": "o", "delta": "e", "w": "θ", "t": "d", "input_layer": 0}


def test_nielsens_equations():
    # BP4 is ∂C/∂wˡⱼₖ = aˡ⁻¹ₖ δˡⱼ, and BP2 is δˡ = (wˡ⁺¹)ᵀδˡ⁺¹ ⊙ σ′(zˡ).
    text = RUN.connection(1, 3, 1).explain(notation="nielsen")
    assert "∂C/∂w²₃,₁ = δ²₃ × a¹₁" in text and "∂C/∂a²₃ = Σₖ w³ₖ,₃ δ³ₖ" in text
    assert "from unit 1 of layer 1 to unit 3 of layer 2" in text
    assert "aᴸ − y" in RUN.unit(4, 1).explain("Nielsen")


def test_ones_own_symbols():
    assert "∂ℓ/∂θ⁽³⁾₁,₂ = e⁽³⁾₁ × o⁽²⁾₂" in RUN.connection(3, 1, 2).explain(notation=OWN)
    assert "ŷ − d" in RUN.unit(4, 1).explain({"like": "primer", "t": "d"})


@pytest.mark.parametrize("notation", ["nielsen", OWN])
def test_every_view_takes_every_notation(notation):
    views = [RUN, RUN.unit(2, 1), RUN.root, RUN.steps(lr=1)[-1], steps(RUN.root)[1]]
    assert all(draw(view, notation=notation).svg != draw(view).svg for view in views)
    assert notation is not OWN or not any(
        "δ" in "".join(texts(draw(v, notation=OWN))) for v in views
    )
    assert RUN.latex(notation) != RUN.latex()
    assert RUN.steps().player(notation=notation) and lecture.figures.training_loop(notation)


@pytest.mark.parametrize(
    ("notation", "error", "words"),
    [
        ("bishop", ValueError, "nielsen"),
        ({"alpha": "a"}, ValueError, "'delta'"),
        ({"a": "z"}, ValueError, "both 'a' and 'z'"),
        ({"a": 3}, TypeError, "text"),
        ({"input_layer": "0"}, TypeError, "whole number"),
    ],
)
def test_a_wrong_notation_is_named(notation, error, words):
    with pytest.raises(error, match=words):
        RUN.latex(notation)


def names(root):
    nodes = newest_first(root)
    return list(map(Names(nodes, notation_named("lecture")), nodes))


def test_layers_chained_by_hand_have_the_lectures_numbers():
    a, b = Layer(2, 2, "tanh"), Layer(2, 1, "linear")
    assert {"a⁽³⁾₁", "z⁽²⁾₂", "w⁽²⁾₁,₂"} <= set(names(b(a([1, -1]))))
    first, second = Neuron(2, "tanh"), Neuron(1, "tanh")
    assert {"z⁽³⁾₁", "z⁽²⁾₁"} <= set(names(second(first([1, 2]))))


@pytest.mark.parametrize(
    "make",
    [
        lambda a, b: b([2 * h for h in a([1, -1])]),
        lambda a, b: b(a([1, -1])[::-1]),
        lambda a, b: b([a([1, -1])[0], 3]),
        lambda a, b: b(a(a([1, -1]))),
        lambda a, b: b([1, 2]) + a([3, 4])[0],
        lambda a, b: b([1, 2]) + MLP(2, [2, 1])([1, 2]),
    ],
)
def test_no_layer_gets_a_number_that_is_not_true(make):
    root = make(Layer(2, 2, "tanh"), Layer(2, 1, "linear"))
    found = names(root)
    assert "⁽" not in "".join(found) and len(set(found)) == len(found)
    assert any("[Layer A]" in name for name in found) and draw(root).svg


def test_a_models_nodes_go_by_its_attributes():
    assert {"w₂,₃[cell]", "z₁[cell, use 2]", "a₁[out]"} <= set(names(RNN()([1, 2])))
