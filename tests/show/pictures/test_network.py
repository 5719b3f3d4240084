import numpy as np
import pytest

from tests.show.pictures.reading import SVG, groups, random_run, texts, worked_run
from tinygrad_lecture import MLP, Layer, Neuron, draw
from tinygrad_lecture.lecture import worked_example
from tinygrad_lecture.show import style
from tinygrad_lecture.show.network import grids
from tinygrad_lecture.show.network.layer_numbers import Network
from tinygrad_lecture.show.options import Options
from tinygrad_lecture.show.style import Scale

PRODUCTS = [
    "-0.16 × 1 = -0.16", "-0.16 × (-1) = 0.16", "0 × 1 = 0", "0 × (-1) = 0", "0.02 × 1 = 0.02",
    "0.02 × (-1) = -0.02", "-0.12 × 0.5 = -0.06", "-0.12 × 0 = 0", "-0.12 × 1 = -0.12",
    "0.08 × 0.5 = 0.04", "0.08 × 0 = 0", "0.08 × 1 = 0.08", "-0.1 × 1 = -0.1", "-0.1 × 0.5 = -0.05",
]  # fmt: skip


def connections(picture):
    return groups(picture, "edge")[:-1]  # the last leads to the loss


def strokes(picture):
    return [next(edge.iter(f"{SVG}path")).attrib for edge in connections(picture)]


def test_the_worked_example_shows_eight_units_and_fourteen_products():
    picture = draw(worked_run())
    assert [texts(edge)[1] for edge in connections(picture)] == PRODUCTS
    *units, loss = [texts(unit) for unit in groups(picture, "node")]
    assert "0.005" in loss
    assert [k for k, unit in enumerate(units) if "0, off" in unit] == [3]
    assert len(units) == 8


@pytest.mark.parametrize("edges", ["weights", "gradients"])
def test_edges_show_size_by_width_and_sign_by_colour_and_by_dashes(edges):
    run = worked_run()
    numbers = [c.weight if edges == "weights" else c.grad for c in run.connections()]
    looks = strokes(draw(run, edges=edges))
    for x, look in zip(numbers, looks, strict=True):
        expected = {1: (style.POSITIVE, None), -1: (style.NEGATIVE, "10 5")}
        zero = style.NOTHING_FLOWS.colour, "2 4"
        assert (look["stroke"], look.get("stroke-dasharray")) == expected.get(np.sign(x), zero)
    widths = [float(look.get("stroke-width", 1.5)) for look in looks]
    by_size = [width for _, width in sorted(zip(np.abs(numbers), widths, strict=True))]
    assert by_size == sorted(by_size)
    assert by_size[-1] > 1.5 * by_size[0]


def test_a_highlight_lights_the_paths_to_the_loss():
    run = worked_run()
    picture = draw(run.connection(2, 1, 3))
    assert picture.svg == draw(run, highlight=(2, 1, 3)).svg
    # Three units, the loss, and the two connections on the one path.
    assert picture.svg.count(f'fill="{style.LIT}"') == 6
    assert draw(run.connection(1, 1, 1)).svg.count(f'fill="{style.LIT}"') == 11
    assert "w⁽²⁾₁,₃ = 0.5;  δ⁽³⁾₁ = -0.12;  z⁽²⁾₃ = 1;  δ·z = -0.12" in picture.description


def test_a_batch_shows_the_mean_gradient_and_each_examples_numbers():
    shown = texts(draw(worked_example().backprop([[1, -1], [2, 1]], [1, 2])))
    assert {"∂L/∂w = (1/2) Σ δ × z", "grad 0.45", "grad -0.6", "-0.1, 0.5", "0.065"} <= set(shown)


def test_a_penalty_shows_as_the_direct_part():
    net = worked_example()
    loss = net.loss([1, -1], 1) + net.layers[2].neurons[0].w[0] ** 2
    shown = texts(draw(net.signals(loss)))
    assert {"-0.1 × 1 + 2.4 = 2.3", "∂L/∂w = δ × z + direct part"} <= set(shown)


def test_modules_show_their_weights():
    assert {"w(3)1,2 = -0.8", "-0.25"} <= set(texts(draw(worked_example())))
    assert len(groups(draw(Layer(3, 4, "softmax")), "edge")) == 12
    assert len(groups(draw(Neuron(3, bias=False)), "edge")) == 3


def test_the_primers_notation():
    shown = set(texts(draw(worked_run(), notation="primer")))
    assert {"∂L/∂w = δ × x", "layer 0 input", "x01 = ", "h12 = ", "ŷ = "} <= shown


def test_a_middling_network_shows_every_gradient_in_its_outer_product():
    run = random_run([2, 8, 8, 1], activation="tanh")
    shown = {
        float(text)
        for text in texts(draw(run))
        if text.lstrip("-")[0].isdigit() and " " not in text
    }
    assert {float(f"{x:.3g}") for x in np.outer(run.delta(3), run.z(2)).flat} <= shown


def test_large_networks_turn_to_heat_maps_and_say_what_a_cell_is():
    picture = draw(random_run([64, 32, 10], output="softmax"))
    assert {"δ(2)", "z(1)", "∂ℓ/∂W(1) = δ(2) × z(1)T"} <= set(texts(picture))
    assert "stands for" not in picture.svg
    assert "stands for up to 8 entries" in draw(MLP(200, [64, 1], seed=0)).svg


def test_one_example_makes_a_unit_off_and_only_all_of_a_batch_make_it_dead():
    net = worked_example()
    assert "dead" not in draw(net.backprop([1, -1], 1)).svg
    assert "0, dead" in texts(draw(net.backprop([[1, -1], [2, -1]], [1, 1])))
    assert not {"0, dead", "0, off"} & set(texts(draw(net.backprop([[1, -1], [1, 1]], [1, 1]))))


def test_the_layers_of_a_deep_network_share_one_colour_scale():
    run = MLP(2, [8] * 10 + [1], "sigmoid", seed=0).backprop([1, -1], 1)
    scale = Network.of(run, Options()).colours.gradients
    shares = [scale.share(abs(run.grad_W(l)).max()) for l in (1, 4, 7, 10)]
    assert shares[0] > 0 and min(np.diff(shares)) > 0.15
    assert {"δ and gradients:", "1e-6", "0.01", "largest gradient: 4.1e-7"} <= set(texts(draw(run)))


@pytest.mark.parametrize("sizes", [[0], [5e-324], [1.7e308, 1e-300], [np.nan, np.inf], [0.3]])
def test_a_colour_key_spans_any_numbers(sizes):
    scale = style.Scale.of(*sizes)
    assert 2 <= len(scale.ticks) <= 5 and grids.shade_key({"any": scale}, 500).width


def test_a_heat_map_crosses_out_what_is_not_finite_and_its_key_names_no_colour():
    def paths(x):
        grid = grids.Grid((), np.array([[x]]), Scale.of([1.0]))
        return [
            mark for mark, *_ in grids.bare(grid, grids.Cell(9, 9)).shown(-1) if "d" in mark._fields
        ]

    assert paths(0.0) == [] and all(path.fill for path in paths(1.0))
    assert paths(np.nan) == paths(-np.inf) != [] and not paths(np.nan)[0].fill
    key = " ".join(texts(draw(random_run([2, 20, 1]))))
    assert "a cross is not finite" in key and "black" not in key


def test_pooling_keeps_the_largest_entry_with_its_sign():
    matrix = np.array([[1, -5, 2], [3, 4, np.nan], [0, 0, -1]])
    np.testing.assert_equal(grids.pooled(matrix, (2, 2)), [[-5, np.nan], [0, -1]])


def test_a_deep_network_names_the_layers_it_shows_and_can_show_others():
    run = random_run([2] * 30 + [1])
    assert "l = 1, 2, 3, 4, 5, 6, 25, 26, 27, 28, 29, 30 of 30" in draw(run).description
    assert [t for t in texts(draw(run, layers=15)) if t.startswith("∂ℓ/∂W")] == [
        "∂ℓ/∂W(15) = δ(16) × z(15)T"
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("width", [2, 20])
def test_numbers_that_are_not_finite_are_drawn(width):
    net = MLP(1, [width, 1], activation="linear", seed=0)
    net.layers[0].neurons[0].w[0].data = 1e308
    run = net.signals(net([10.0]) ** 1)
    assert "inf" in draw(run).svg
    assert all(draw(step).svg for step in run.steps(lr=0.1))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"edges": "grads"}, ValueError, '"weights" or "gradients"'),
        ({"notation": "x"}, ValueError, "primer"),
        ({"digits": 0}, ValueError, "1 to 17"),
        ({"highlight": (0, 1, 1)}, IndexError, "start at 1"),
        ({"highlight": 3}, TypeError, "connection"),
        ({"depth": 2}, ValueError, "does not apply"),
        ({"layers": [4]}, IndexError, "ends at 3"),
    ],
)
def test_a_wrong_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        draw(worked_run(), **options)


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="backprop"):
        draw(worked_example(), edges="gradients")
    with pytest.raises(TypeError, match="not float"):
        draw(1.0)


@pytest.mark.parametrize(
    ("t", "loss", "shown"),
    [(1, None, "0, 1, 0"), (1, lambda y, t: y[0], "1"), ([4, 5], lambda y, t: y[0], "4, 5")],
)
def test_only_a_class_label_is_shown_as_a_vector(t, loss, shown):
    lines = texts(draw(MLP(1, [3], output="softmax", seed=0).backprop([1], t, loss=loss)))
    assert lines[lines.index("t = ") + 1] == shown


def test_one_saturated_layer_does_not_flatten_the_others():
    scale = Scale.of([1e-208], [1e-6], [1.0])
    assert [scale.share(x) for x in (1e-208, 1e-6, 1)] == [0, 0.5, 1]
