"""The curves of gradient flow, read back from the plots and compared with matrix formulas."""

import numpy as np
import pytest

from tests.train.models import Formula, Recurrent, data, numbers
from tinygrad_lecture import MLP, fit, plot_losses
from tinygrad_lecture.train import DivergenceError


def curves(ax):
    return {line.get_label(): line.get_ydata() for line in ax.lines}


def by_matrices(theta, X, T):
    """For a 2-6-1 ReLU network: z and δ of the hidden layer, and both weight gradients."""
    first, second = theta[:18].reshape(6, 3), theta[18:]
    z = np.maximum(X @ first[:, :2].T + first[:, 2], 0)
    error = z @ second[:6] + second[6] - T[:, 0]
    delta = np.outer(error, second[:6]) * (z > 0)
    return z, delta, delta.T @ X / len(X), error @ z / len(X)


@pytest.mark.parametrize("examples", [5, 400])  # the plain path, and the compiled one
def test_the_flow_is_each_layers_gradient_and_its_dead_units(examples):
    X, T = data(examples)
    net = MLP(2, [6, 1], seed=0)
    net.layers[0].neurons[0].b.data = -99.0
    edge = net.layers[0].neurons[1]  # on for one example only
    edge.b.data = -np.sort(X @ [w.data for w in edge.w])[-2:].mean()
    history = fit(net, X, T, 0.1, 20, l2=0.01, clip=0.5, snapshots=5)
    trained = numbers(net)
    upper, lower = history.plot_flow().axes
    z, _, *gradients = zip(*(by_matrices(theta, X, T) for theta in history.snapshots), strict=True)
    for layer, gradient in zip((2, 3), gradients, strict=True):
        sizes = [np.sqrt(np.mean(g**2)) for g in gradient]
        assert curves(upper)[f"into layer {layer}"] == pytest.approx(sizes)
    outline = lower.collections[0].get_paths()[0].vertices
    dead = [outline[outline[:, 0] == step, 1].max() for step in history.snapshot_steps]
    assert dead == [(~rows.any(axis=0)).sum() for rows in z]
    assert dead[0] == 1
    assert f"all {examples} examples" in lower.get_title("left")
    assert upper.get_yscale() == "log"
    assert numbers(net) == trained


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_a_connection_has_a_line_for_each_example(reduction):
    X, T = data(4)
    history = fit(MLP(2, [6, 1], seed=0), X, T, 0.05, 20, reduction=reduction, snapshots=3)
    axes = history.plot_connection(1, 3, 2).axes
    product, weight = map(curves, axes[2:])
    # The first two panels share the third's legend.
    by_colour = {line.get_color(): line.get_label() for line in axes[2].lines}
    delta, z = ({by_colour[c.get_color()]: c.get_ydata() for c in ax.lines} for ax in axes[:2])
    _, deltas, gradients, _ = map(
        np.array, zip(*(by_matrices(theta, X, T) for theta in history.snapshots), strict=True)
    )
    assert deltas[:, :, 2].any()
    for n in range(4):
        assert delta[f"example {n + 1}"] == pytest.approx(deltas[:, n, 2])
        assert z[f"example {n + 1}"] == pytest.approx([X[n, 1]] * 3)
        assert product[f"example {n + 1}"] == pytest.approx(deltas[:, n, 2] * X[n, 1])
    assert product["∂L/∂w, mean of 4 examples"] == pytest.approx(gradients[:, 2, 1])
    assert next(iter(weight.values())).tolist() == history.snapshots[:, 7].tolist()


def test_a_shared_weights_gradient_is_the_sum_over_its_uses():
    X, T = data(30, 3)
    history = fit(Recurrent(), X, T, snapshots=4)
    product = curves(history.plot_connection("cell", 2, 1, X[0], T[0]).axes[2])
    assert sum(product[f"use {k}"] for k in (1, 2, 3)) == pytest.approx(product["∂L/∂w"])
    [ax] = history.plot_flow().axes  # tanh units are never off
    assert list(curves(ax)) == ["cell", "out"]


def test_a_gradient_of_zero_is_marked_and_a_unit_that_only_gives_zero_is_not_dead():
    net = MLP.from_weights([[[0, 0]], [[0]]], activation="tanh")
    figure = fit(net, *data(), 0.1, 2, snapshots=3).plot_flow()
    [ax] = figure.axes
    assert [text.get_text() for text in ax.texts] == ["0"] * 6  # two layers at three snapshots
    assert figure.png()


def test_a_run_that_blew_up_is_drawn_as_far_as_it_goes():
    with pytest.raises(DivergenceError) as caught:
        fit(Formula(lambda x, w: w, 1), [0, 0], [0, 0], 1e9, 10, snapshots=11)
    [ax] = caught.value.history.plot_flow().axes
    assert curves(ax)["all parameters"] == pytest.approx([1, 1e9, 1e18])


def test_a_large_job_is_sampled_and_says_so():
    history = fit(MLP(2, [3, 1], seed=0), *data(20_000), 0.1, 2, batch_size=1, snapshots=3)
    assert "sampled examples" in history.plot_flow().axes[1].get_title("left")
    assert "all 20,000 examples" in history.plot_flow(*data(20_000)).axes[1].get_title("left")


@pytest.mark.parametrize("where", [("cell", 2, 3), ("out", 1, 2)])
def test_a_connections_curves_are_those_of_the_records(where):
    X, T = data(2, 3)
    history = fit(Recurrent(), X, T, 0.1, 9, snapshots=3)
    records = [history.backprop(k, X, T)[where[0]].connection(*where[1:]) for k in range(3)]
    for ax, field in zip(history.plot_connection(*where).axes, ["delta", "z"], strict=False):
        drawn = np.transpose([line.get_ydata() for line in ax.lines[1:]])
        assert drawn == pytest.approx(np.array([getattr(c, field) for c in records]))


def test_several_runs_share_one_plot_of_their_losses():
    runs = {f"η = {lr}": fit(Formula(lambda x, w: w, 1), [0], [0], lr, 9) for lr in (0.1, 0.5)}
    [ax] = plot_losses(runs).axes
    assert ax.get_yscale() == "log"
    for lr in (0.1, 0.5):
        assert curves(ax)[f"η = {lr}"] == pytest.approx((1 - lr) ** (2 * np.arange(9)) / 2)
    with pytest.raises(TypeError, match="give each run a name"):
        plot_losses(list(runs.values()))
