import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.show.pictures.reading import (
    LABELS,
    SVG,
    after_backward,
    awkward,
    baydin,
    groups,
    random_run,
    texts,
    worked_run,
)
from tinygrad_lecture import (
    MLP,
    Layer,
    Neuron,
    Op,
    Value,
    binary_cross_entropy,
    draw,
    maximum,
    mean,
    steps,
)
from tinygrad_lecture.engine.graph import newest_first
from tinygrad_lecture.show import style
from tinygrad_lecture.show.graph import cards
from tinygrad_lecture.show.scene.marks import Box
from tinygrad_lecture.show.text.names import Names
from tinygrad_lecture.show.text.notation import notation_named


def edge_labels(picture):
    return sorted(text for edge in groups(picture, "edge") for text in texts(edge))


def test_the_cs231n_circuit_shows_its_values_gradients_and_local_derivatives():
    x, y, z, w = (Value(v, name) for v, name in zip((3, -4, 2, -1), "xyzw", strict=True))
    picture = draw(after_backward(2 * (x * y + maximum(z, w))))
    assert {"x = 3", "v4 = -20", "grad -8", "grad 6", "grad 0", "2 × v₃"} <= set(texts(picture))
    assert edge_labels(picture) == ["-4", "0", "1", "1", "1", "2", "3"]
    assert len(groups(picture, "node")) == 8  # the constant 2 has no card


def test_no_gradient_shows_before_a_backward_pass():
    assert "grad" not in draw(Value(2, "a") * Value(3, "b")).svg


def test_a_repeated_operand_has_two_edges():
    x = Value(3, "x")
    assert edge_labels(draw(x * x)) == ["3", "3"]
    assert draw(x * x).dot.source.count("->") == 2


def test_a_leaf_that_holds_more_than_the_latest_pass_is_marked():
    y = after_backward(Value(1, "a") * 2)
    assert "latest" not in draw(y).svg
    assert {"grad 4", "latest pass: 2"} <= set(texts(draw(after_backward(y))))


def test_an_edited_leaf_shows_the_number_that_was_used():
    w = Value(3, "w")
    y = w * w
    w.data = 5
    assert {"w = 3", "since set to 5"} <= set(texts(draw(y)))


def test_a_probability_keeps_its_true_gradient():
    y = Value(0, "a").sigmoid()
    picture = draw(after_backward(binary_cross_entropy(y, 1)))
    assert "grad -2" in texts(picture)  # -1/y
    assert edge_labels(picture) == ["-0.5", "-2", "0.25"]


def test_a_network_is_named_in_the_lectures_symbols_and_grouped_by_layer():
    shown = set(texts(draw(worked_run().root)))
    assert {"w(2)1,3 = 0.5", "b(3)2 = -0.25", "a(2)2 = -1", "z(2)2 = 0", "y = 0.9"} <= shown
    assert {"layer 2", "layer 3", "layer 4", "ℓ = 0.005", "w · (1, -1) + b"} <= shown
    assert {"h12 = -1", "ŷ = 0.9"} <= set(texts(draw(worked_run().root, notation="primer")))


@pytest.mark.parametrize("make", [
    lambda: random_run([2, 3, 3], 3, output="softmax").root,
    lambda: Layer(2, 1, seed=0)(Layer(2, 2, seed=0)([1, 2])),
    lambda: Neuron(2)([Neuron(1)([1]), Neuron(1)([1])]),
    lambda: MLP(1, [2, 1])([1]) + MLP(1, [2, 1])([1]),
    lambda: Value(1, "v1") * Value(2) * Value(3, "v₂"),
])  # fmt: skip
def test_no_two_nodes_share_a_name(make):
    nodes = newest_first(make())
    assert len(set(map(Names(nodes, notation_named("lecture")), nodes))) == len(nodes)


def test_labels_are_shown_as_typed():
    shown = texts(draw(awkward()))
    assert all(f"{label} = {k + 1}" in shown for k, label in enumerate(LABELS))
    assert "a\\nb\\x00 = 1" in texts(draw(Value(1, "a\nb\0")))
    odd = Op("<f>", lambda x: x, lambda x: 1.0)
    assert "<f>(x)" in texts(draw(odd(Value(1, "x"))))


def test_a_unit_opens_into_its_scalar_graph_with_the_runs_gradients():
    picture = draw(worked_run().unit(3, 1))
    assert len(groups(picture, "node")) == 9  # three weights, three inputs, b, a and z
    assert {"w(2)1,1 = 1", "grad -0.06", "z(3)1 = 1", "grad -0.12"} <= set(texts(picture))


def test_a_unit_of_a_layers_own_record_is_numbered_as_that_record_is():
    net = MLP(2, [2, 2, 1], activation="tanh", seed=0)
    run = net.layers[1].neurons[1].signals(net.loss([1, 2], 0))
    names = {text.partition(" = ")[0] for text in texts(draw(run.unit(2, 1)))}
    assert {"w(1)1,2", "z(1)2", "a(2)1"} <= names


def test_highlight_rings_the_chosen_nodes():
    def rings(picture):
        return picture.svg.count(style.LIT)

    root = baydin()
    assert [rings(draw(root, highlight=h)) for h in (None, root, ["x1", "x2"])] == [0, 1, 2]
    with pytest.raises(ValueError, match="not in this graph"):
        draw(root, highlight=Value(1))


def test_edges_can_show_the_sign_of_the_gradient_passed_back():
    root = after_backward(-(Value(2, "a") * Value(-3, "b")))
    edges = groups(draw(root, edges="gradients"), "edge")
    dashed = {texts(g)[0]: "stroke-dasharray" in g.find(f"{SVG}path").attrib for g in edges}
    assert dashed == {"-3": False, "2": True, "-1": True}
    with pytest.raises(ValueError, match="backward"):
        draw(baydin(), edges="gradients")


def test_a_large_loss_is_folded_by_layer_and_says_so():
    picture = draw(random_run([2, 16, 16, 1], 100).root)
    assert {"W(2): 256 nodes", "a(3): 1,600 nodes"} <= set(texts(picture))
    assert "Folded: 6,938 nodes in 13 boxes" in " ".join(texts(picture))  # 337 + 100 × 66 + 1
    assert len(picture.svg) < 20_000


def test_running_totals_fold_and_every_box_stays_connected():
    net = MLP(2, [8, 1], seed=0)
    loss = sum(net([k, 1]) ** 2 for k in range(40)) + sum(p * p for p in net.parameters())
    source = draw(loss).dot.source
    boxes = len(groups(draw(loss), "node"))
    assert boxes < 16
    assert sum(f"n{k} ->" in source for k in range(boxes)) == boxes - 1  # all but the loss


def test_a_long_recurrence_folds_and_can_be_narrowed():
    y = x = Value(0.5, "x")
    for k in range(3000):
        y = (y * x).tanh()
        y.label = "middle" if k == 1500 else ""
    assert len(groups(draw(y), "node")) == cards.MAX_BOXES + 1
    part = draw(y, around="middle", depth=1)
    assert len(groups(part, "node")) == 3
    assert "Narrowed to 3 of 6,001 nodes" in " ".join(texts(part))


def test_a_tangle_of_long_edges_is_folded():
    chain = [Value(1.0)]
    for _ in range(150):
        chain.append(chain[-1].tanh())
    total = chain[-1]
    for node in chain:
        total = total * node
    assert "Folded" in draw(total).description


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 60), st.booleans())
def test_no_card_or_label_covers_another(seed, size, narrow):
    rng = random.Random(seed)
    pool = [Value(rng.uniform(-1, 1), "x" * rng.randrange(9)) for _ in range(4)]
    for _ in range(size):
        a, b = rng.choice(pool), rng.choice(pool)
        pool.append(rng.choice([a + b, (a * b).tanh(), maximum(a, b), a - 1]))
    nodes = newest_first(sum(pool[-5:]))
    options = {"around": rng.sample(nodes, 3), "depth": 1} if narrow else {}
    picture = draw(nodes[0], **options)
    shapes = groups(picture, "node") + groups(picture, "edge")
    frames = [frame for shape in shapes for frame in shape.findall(f"{SVG}rect")[:1]]
    boxes = [Box(*(float(frame.get(side)) for side in Box._fields[:4])) for frame in frames]
    assert boxes
    for k, a in enumerate(boxes):
        for b in boxes[:k]:
            across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
            assert across <= 0 or min(a.y + a.height, b.y + b.height) <= max(a.y, b.y)


def test_edges_that_folding_cannot_draw_are_owned_up_to():
    layer, state = Layer(2, 2, "tanh", seed=0), [1, 0]
    for _ in range(200):
        state = layer(state)
    assert "loop back" in draw(state[0]).description
    assert len(groups(draw(mean([Value(1)] * 6000)), "edge")) == 1


def test_a_unit_that_the_loss_does_not_use_says_so():
    net = MLP(1, [2], seed=0)
    assert "does not use it" in draw(net.signals(net([1])[0]).unit(2, 2)).svg


def test_a_long_recurrence_runs_level_and_makes_no_stairs():
    h, w, u = Value(0, "h"), Value(0.5, "w"), Value(0.3, "u")
    for k in range(20):
        h = (h * w + u * k).tanh()
    assert steps(h).player(stop=1).settings["layouts"]["wide"]["whole"]["height"] < 400
