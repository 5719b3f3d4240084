import itertools

import numpy as np
import pytest
from matplotlib.text import Text
from pytest import approx

from tinygrad_lecture import MLP
from tinygrad_lecture.lecture import demos, descent, figures
from tinygrad_lecture.lecture.charts import deep_flow, descents, representation
from tinygrad_lecture.show.charts import plane
from tinygrad_lecture.show.scene.lettering import plain
from tinygrad_lecture.show.scene.png_and_pdf import SceneArtist


def words(figure):
    drawn = (
        mark
        for marks in figure.findobj(SceneArtist)
        for mark, _, _ in marks.scene.shown(marks.step)
    )
    lines = [plain(mark.line) for mark in drawn if hasattr(mark, "line")]
    return " | ".join([*lines, *(text.get_text() for text in figure.findobj(Text))])


def curves(ax):
    dots = {dots.get_label(): np.array(dots.get_offsets()[:, 1]) for dots in ax.collections}
    return dots | {line.get_label(): np.array(line.get_ydata(), float) for line in ax.lines}


def cut_off(figure):
    """Titles, labels and legends that reach outside the picture."""
    figure.png()
    parts = [*figure.texts, *(a for a in figure.artists if isinstance(a, Text))]
    for ax in figure.axes:
        parts += [ax._left_title, ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
        parts += ax.get_legend().get_texts() if ax.get_legend() else []
    boxes = {part.get_text(): part.get_window_extent() for part in parts if part.get_text()}
    return [
        t for t, box in boxes.items() if figure.bbox.padded(1).count_contains(box.corners()) < 4
    ]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("adaptive_basis", {"bumps": 8, "steps": 10}),
        ("playground", {"hidden": [8] * 6, "data": "three spirals", "point": 3}),
        ("playground", {"hidden": [], "data": "hills", "epochs": 3}),
        ("next_layer", {"layer": 3, "unit": 2, "x": (-1.5, 2)}),
        ("next_layer", {"layer": 3, "unit": 4, "net": MLP(2, [4, 4, 4], "tanh", seed=0)}),
        ("sigmoid_staircase", {"units": 60, "steepness": 1000, "target": "chirp"}),
        ("weighted_relus", {"weights": [-4.75] * 7, "knots": np.linspace(0, 0.9, 7)}),
        ("depth", {"depth": 5, "matched": 6}),
        ("step_size", {"eta": 2.95, "steps": 20, "start": -2.5}),
        ("sgd_noise", {"eta": 1.95, "batch_size": 1}),
        ("gradient_flow", {"depth": 20, "activation": "relu", "gain": 10}),
        ("gradient_bound", {}),
        ("training_loop", {"notation": "primer"}),
        ("images", {"rows": np.eye(4), "captions": "abcd"}),
    ],
)
def test_no_text_is_cut_off_at_the_ends_of_the_controls(name, settings):
    assert cut_off(getattr(figures, name)(**settings)) == []


def test_no_text_is_cut_off_at_any_setting_of_the_step_size():
    controls = demos.step_size().controls
    stops = itertools.product(controls["eta"].stops, (1, 20), controls["start"].stops)
    charts = {settings: descents.step_size(*settings) for settings in stops}
    wordiest = [
        max(charts, key=lambda settings: len(text(charts[settings])))
        for text in (
            lambda chart: chart.caption,
            lambda chart: chart.panels[0].title,
            lambda chart: max(chart.panels[1].y.ticks().values(), key=len),
        )
    ]
    for settings in [*wordiest, (0.05, 6, -0.5), (4.999, 20, -99.9), (1e-9, 3, 1e-30)]:
        assert cut_off(figures.step_size(*settings)) == []
    assert "loss 0.125 → 0.113" in words(figures.step_size(0.05, 6, -0.5))


def test_gradient_flow_agrees_with_the_matrix_recursion():
    net, draws = deep_flow.Deep(5, "tanh", "glorot", 1.5, True, 2), np.random.default_rng(2)
    h, T = draws.normal(size=(3, 8)), draws.normal(size=(3, 1))
    *hidden, out = [
        np.array([[w.data for w in n.w] for n in x.neurons]) for x in [*net.layers, net.out]
    ]
    slopes, sizes = [], []
    for W in hidden:
        slopes.append(1 - np.tanh(h @ W.T) ** 2)
        h = h + np.tanh(h @ W.T)
    upstream = (h @ out.T - T) @ out
    for W, slope in zip(hidden[::-1], slopes[::-1], strict=True):
        sizes.insert(0, np.sqrt(np.mean((upstream * slope) ** 2)))
        upstream = upstream + (upstream * slope) @ W
    [ax] = figures.gradient_flow(5, "tanh", "glorot", 1.5, True, 2).axes
    assert curves(ax)["δ, the error signal"] == approx(sizes)


def test_the_gradient_flow_demo_has_the_curves_of_run_plot():
    net, draws = deep_flow.Deep(6, "relu", "he", 1, False, 1), np.random.default_rng(1)
    run = net.backprop(draws.normal(size=(3, 8)), draws.normal(size=3))
    demo = curves(figures.gradient_flow(6, "relu", "he", seed=1).axes[0])
    assert len(demo) == 3
    for name, sizes in curves(run.plot("layer").axes[0]).items():
        assert demo[name] == approx(sizes[:-1])  # the demo leaves out the output layer


def flows(**settings):
    """For ten seeds, the demo's verdict and its curve of δ."""
    panels = [deep_flow.gradient_flow(seed=seed, **settings).panels[0] for seed in range(10)]
    name = "δ, the error signal"
    return [(p.title.split("δ ")[1], next(m.y for m in p.marks if m.name == name)) for p in panels]


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "relu", "init": "he", "depth": 40},
        {"skips": True, "depth": 20},
        {"skips": True, "gain": 10},
        {"activation": "tanh", "gain": 4, "depth": 20},
    ],
)
def test_the_verdict_is_true_of_the_whole_curve(settings):
    for verdict, delta in flows(**settings):
        if not delta.all():
            assert verdict == "is 0"
            continue
        first, *_, last = (np.exp(np.log(third).mean()) for third in np.array_split(delta, 3))
        assert (verdict == "holds") == (delta.max() <= 30 * delta.min())
        assert verdict not in ("vanishes", "shrinks") or first < last / 3
        assert verdict not in ("explodes", "grows") or first > 3 * last
        assert verdict not in ("vanishes", "explodes") or delta.max() > 50 * delta.min()


@pytest.mark.parametrize(
    ("powers", "verdict"),
    [
        ([-6, -4, -2, 0], "vanishes"),
        ([-1.8, -1.2, -0.6, 0], "shrinks"),
        ([0, 0, 0, -1.2], "holds"),
        ([0, -2.5, -1, 0], "is uneven"),
        ([0, 0, 0, 0, 0, 0, 0, -4], "is uneven"),
        ([6, 4, 2, 0], "explodes"),
    ],
)
def test_the_ends_alone_do_not_decide_the_verdict(powers, verdict):
    assert deep_flow.fate(10.0 ** np.array(powers)) == verdict


def test_a_boundary_is_drawn_where_the_level_is_zero():
    ground = plane.Plane(np.array([[-2, -3], [2, 3]]), 59, "xy")
    x, y = ground.grid
    across, up = (part.reshape(-1, 3)[:, :2] for part in ground.outline(x**2 + y**2 - 2))
    assert np.hypot(across, up) == approx(2**0.5, abs=0.01)
    assert np.hypot(np.diff(across), np.diff(up)).sum() == approx(2 * np.pi * 2**0.5, rel=0.01)


def test_the_figures_show_the_lectures_numbers():
    assert "Fixed bumps: loss 0.0262" in words(figures.adaptive_basis(steps=0))
    for steepness, error in (10, "0.420"), (100, "0.118"), (1000, "0.276"):
        assert f"Largest error {error}" in words(figures.sigmoid_staircase(10, steepness))
    assert "0 → 2 → −2 → 1" in words(figures.weighted_relus())
    assert "a⁽⁴⁾₁ = 1.2 × 1 + (−0.8) × 0.5 + 0.1 = 0.9" in words(figures.next_layer(4, 1))
    assert [text.get_text() for text in figures.depth(6, 6).axes[1].texts] == ["17", "64"]
    assert "θ 2 → 1, loss 2 → 0.5" in words(figures.step_size(0.5))
    assert "θ 2 → −4, loss 2 → 8" in words(figures.step_size(3))
    assert "= 0.0833" in words(figures.sgd_noise(0.5, 4))


def test_each_relu_term_starts_at_its_knot_with_its_weight_for_a_slope():
    _, *terms = figures.weighted_relus([2, -4], [0.1, 0.4], bias=5).axes[0].lines
    wanted = [[[0.1, 0], [1, 1.8]], [[0.4, 0], [1, -2.4]]]
    assert np.array([line.get_xydata() for line in terms]) == approx(np.array(wanted))


def test_a_figure_depends_on_its_settings_alone():
    figures.adaptive_basis(3, steps=7)
    in_two_goes = figures.adaptive_basis(3, steps=20).png()
    representation._models.cache_clear()
    assert figures.adaptive_basis(3, steps=20).png() == in_two_goes


@pytest.mark.parametrize("share", [0.1, 1, 1.9])
def test_each_step_gains_what_the_descent_lemma_promises(share):
    left, right = map(curves, figures.descent_lemma(share).axes)
    assert (left["measured"] <= left["upper bound"] + 1e-12).all()
    assert (right["measured"] >= right["η(1 − βη/2)‖∇L‖²"]).all()
    assert right["η(1 − βη/2)‖∇L‖²"].min() > 0


def test_the_gradient_stays_under_the_bound():
    measured, bound = curves(figures.gradient_bound().axes[0]).values()
    assert (measured <= bound).all() and measured[0] > bound[0] / 3
    assert bound[9] == approx(bound[0] / 10)


def test_batch_gradients_are_unbiased_with_variance_over_b():
    assert set(descent.batch_gradients(1, 100)) == {-2, -1, 1, 4}
    assert curves(figures.unbiasedness().axes[1])["measured"][-1] == approx(0.5, abs=0.05)
    measured, theory = curves(figures.batch_variance().axes[0]).values()
    assert theory == approx(5.25 / 2.0 ** np.arange(6)) and measured == approx(theory, rel=0.1)


def test_the_noise_floor_bounds_sgd():
    left, right = map(curves, figures.noise_floor(0.2, 4, steps=200, runs=50).axes)
    assert (right["measured"] <= right["bound"]).all() and right["its floor"] == approx(0.05)
    assert left["measured"][50:].mean() == approx(1 / 72, rel=0.15)  # V/2
    assert left["measured"].mean() < left["bound from the step before"].mean()


def test_runs_side_by_side_are_independent_and_settle_to_their_variance():
    full, *runs = descent.sign_paths(4, 2.0, 0.5, 4000, 4, seed=0)
    assert full[:4] == approx([2, 1, 0.5, 0.25])
    assert np.cov(np.array(runs)[:, 50:]) == approx(np.eye(4) / 12, abs=0.01)


def test_sgd_settles_to_its_variance_and_a_sweep_to_its_cycle():
    assert descent.long_run_variance(0.5, 4) == approx(1 / 12)
    etas, measured = figures.long_run_variance().axes[0].collections[0].get_offsets().data.T
    assert measured == approx(etas / (4 * (2 - etas)), rel=0.2)
    sweep = descent.constant_path([1, -1], 2, 0.5, 60, 1, sampling="cyclic")
    assert sweep[-2:] == approx([1 / 3, -1 / 3])


def test_descent_paths_follow_the_gradient_and_may_look_beyond_the_domain():
    [ax] = figures.descent_paths(lambda a, b: a * a / 2 - b * b, [(2, 0), (1, 1)], 0.5, 3).axes
    assert ax.lines[-2].get_xydata().tolist() == [[2, 0], [1, 0], [0.5, 0], [0.25, 0]]
    assert ax.lines[-1].get_ydata().tolist() == [1, 2, 4, 8]
    assert figures.descent_paths(lambda a, b: a - a.log() + b * b, [(0.1, 1), (5, 1)]).png()
    with pytest.raises(ValueError, match="diverges"):
        figures.descent_paths(lambda a, b: a * a + b * b, [(1, 1)], eta=3)


@pytest.mark.parametrize(("one_scale", "opacity"), [(True, 0), (False, 255)])
def test_images_share_a_scale_unless_told_not_to(one_scale, opacity):
    chart = figures.images.__wrapped__([[1e-9, 0, 0, 0], [1, 2, 3, -4]], one_scale=one_scale)
    assert chart.panels[0].marks[0].pixels[-1, 0, 3] == opacity  # at the top left
