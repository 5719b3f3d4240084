import gc
import weakref

import matplotlib
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tinygrad_lecture import MLP, Neuron, datasets, fit, plot_boundary, plot_curves, plot_losses

CORNERS = [[-1, -1], [-1, 1], [1, -1], [1, 1]]


def boundary(figure):
    points = np.concatenate([line.get_xydata() for line in figure.axes[0].lines])
    return points[~np.isnan(points[:, 0])]


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


@pytest.mark.parametrize(
    ("output", "T", "options", "level"),
    [
        ("sigmoid", [0, 0, 1, 1], {}, 0),
        ("linear", [-1, -1, 1, 1], {}, 0),
        ("linear", [0, 0, 1, 1], {}, 0.5),
        ("linear", [0, 0, 1, 1], {"threshold": 0}, 0),
    ],
)
def test_the_boundary_is_where_the_answer_changes(output, T, options, level):
    net = MLP.from_weights([[[2, 1]]], [[0.3]], output=output)
    points = boundary(plot_boundary(net, CORNERS, T, **options))
    assert points @ [2, 1] + 0.3 == approx(level, abs=1e-3)


def test_a_frame_is_drawn_in_the_order_that_the_network_was_trained_on():
    net, frame = MLP.from_weights([[[2, 1]]]), pd.DataFrame(CORNERS, columns=["a", "b"])
    fit(net, frame, [-1, -1, 1, 1], steps=0)
    swapped = frame[["b", "a"]]
    ax = plot_boundary(net, swapped, [-1, -1, 1, 1], test=(swapped[1:2], [-1])).axes[0]
    dots = [c.get_offsets().tolist() for c in ax.collections]
    assert (ax.get_xlabel(), dots[:3:2]) == ("a", [CORNERS[:2], CORNERS[1:2]])


def test_several_classes_meet_where_the_top_two_tie():
    net = MLP.from_weights([[[1, 0], [-1, 1], [-1, -1]]], output="softmax")
    figure = plot_boundary(net, CORNERS, np.eye(3)[[2, 1, 0, 0]], test=([[0, 0.5]], [1]))
    top = np.sort(net.predict(boundary(figure)), axis=1)
    assert top[:, -1] == approx(top[:, -2], abs=0.02)
    assert legend(figure) == ["t = 0", "t = 1", "t = 2", "test"]


def test_any_module_or_none_may_be_plotted_and_regression_gets_a_scale():
    X, T = datasets.hills(30)
    for model in Neuron(2, "tanh", seed=0), None:
        low, _, high = (name.replace("−", "-") for name in legend(plot_boundary(model, X, T)))
        assert (low, high) == (f"t = {T.min():.3g}", f"t = {T.max():.3g}")


def test_names_are_shown_as_typed():
    X = pd.DataFrame(CORNERS, columns=[r"$\nope$", "<b>"])
    figure = plot_boundary(None, X, [0, 1, 1, 0], title="$a^$", class_names=["_x", r"$\nope$"])
    assert figure.png().startswith(b"\x89PNG")
    assert figure.axes[0].get_xlabel() == r"$\nope$" and legend(figure)[0].endswith("_x")


def test_wrong_data_is_named():
    with pytest.raises(ValueError, match=r"2 input.*has 3"):
        plot_boundary(None, [[1, 2, 3]], [0])
    with pytest.raises(ValueError, match="not class probabilities"):
        plot_boundary(MLP(2, [2]), CORNERS, CORNERS)
    with pytest.raises(ValueError, match="holds -1, but this model's classes are 0 to 1"):
        plot_boundary(MLP(2, [1], output="sigmoid"), CORNERS, [-1, 1, 1, 1])


def test_curves_come_from_networks_and_functions():
    net = MLP.from_weights([[[2]]], [[1]])
    first, second = plot_curves({"net": net, "abs": abs}, (-1, 3)).axes[0].lines
    assert first.get_ydata() == approx(2 * first.get_xdata() + 1)
    assert second.get_ydata() == approx(np.abs(second.get_xdata()))


def test_a_figure_leaves_nothing_behind(tmp_path):
    size = matplotlib.rcParams["font.size"]
    figure = plot_curves({"abs": abs})
    for ending, start in ("svg", b"<?xml"), ("PDF", b"%PDF"), ("png", b"\x89PNG"):
        figure.save(tmp_path / f"a.{ending}")
        assert (tmp_path / f"a.{ending}").read_bytes().startswith(start)
    alive = weakref.ref(figure)
    del figure
    gc.collect()
    assert alive() is None and matplotlib.rcParams["font.size"] == size


def history(**options):
    X, T = datasets.plane(40)
    return fit(MLP(2, [1], seed=0), X, T, lr=0.1, seed=0, validation=(X[:5], T[:5]), **options)


def test_a_history_plots_each_epochs_mean_and_the_validation_loss():
    run = history(epochs=30, batch_size=10, record_norms=True)
    batches, means, validation, norms = run.plot().axes[0].lines
    assert batches.get_ydata() == approx(run.loss)
    assert means.get_ydata() == approx(run.loss.reshape(30, 4).mean(axis=1))
    assert norms.get_ydata() == approx(run.gradient_norm.reshape(30, 4).mean(axis=1))
    assert validation.get_xydata() == approx(np.c_[run.validation_steps, run.validation_loss])


def test_several_runs_show_their_validation_losses_in_their_own_colours():
    runs = {"short": history(steps=10), "long": history(steps=40)}
    lines = {line.get_label(): line for line in plot_losses(runs).axes[0].lines}
    for name, run in runs.items():
        training, validation = lines[name], lines[f"{name}, validation"]
        assert validation.get_xydata() == approx(np.c_[run.validation_steps, run.validation_loss])
        assert validation.get_color() == training.get_color()
        assert validation.is_dashed() and not training.is_dashed()
    assert lines["short"].get_color() != lines["long"].get_color()


def test_a_history_prints_its_ends():
    run = history(steps=20)
    assert f"{run.loss[0]:.4g} → {run.loss[-1]:.4g}" in str(run) and "→" in run._repr_html_()
    assert "120 (30 epochs of 4)" in str(history(epochs=30, batch_size=10))


@pytest.mark.parametrize("steps", [0, 1, 4500])
def test_a_history_of_any_length_shows(steps):
    run = history(steps=steps, batch_size=1)
    assert f"{steps:,}" in str(run)
    figure = run.plot()
    assert figure.png() and all(len(line.get_xdata()) <= 2000 for line in figure.axes[0].lines)
