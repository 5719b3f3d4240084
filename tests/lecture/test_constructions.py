import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

from tinygrad_lecture import MLP, fit, gradcheck, hessian, lecture


def test_the_constructions_load_nothing_heavy():
    code = (
        "import sys; from tinygrad_lecture import lecture; lecture.worked_example();"
        "print(lecture.exercise());"
        "assert not {'matplotlib', 'ipywidgets', 'hypothesis', 'llvmlite'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-X", "utf8", "-c", code], check=True, capture_output=True)


def test_the_worked_example():
    net = lecture.worked_example()
    run = net.backprop([1, -1], 1)
    assert (run.y, run.loss) == approx((0.9, 0.005))
    assert run.a(2) == approx([0.5, -1, 1]) and run.z(3) == approx([1, 0.5])
    assert run.grad_z(2) == approx([-0.16, 0.16, 0.02]) and run.delta(2) == approx([-0.16, 0, 0.02])
    assert run.grad_W(2) == approx(np.array([[-0.06, 0, -0.12], [0.04, 0, 0.08]]))
    batch = net.backprop([[1, -1], [2, 1]], [1, 2])
    assert (batch.loss, batch.connection(3, 1, 1).grad) == approx((0.065, 0.45))
    assert batch.grad_W(1) == approx(np.array([[0.52, 0.38], [-0.6, -0.3], [0.01, -0.01]]))
    curvatures = np.linalg.eigvalsh(hessian(net.loss([1, -1], 1), net.parameters()))
    assert curvatures[[0, -1]] == approx([-0.318835265537, 14.6208773996])


def test_one_step_on_the_worked_example():
    small, large = lecture.worked_example(), lecture.worked_example()
    fit(small, [1, -1], 1, lr=0.1, steps=1)
    fit(large, [1, -1], 1, lr=0.2, steps=1)
    assert small([1, -1]).data == approx(1.04815584, rel=1e-10)
    assert large.loss([1, -1], 1).data == approx(0.019607766184, rel=1e-10)


def test_affine_layers_collapse():
    W, b = lecture.collapse(lecture.worked_example()).weights()
    assert [*W[0][0], *b[0]] == approx([2.2, -0.6, -0.3])
    net = MLP(3, [5, 4, 3], output="softmax", seed=1)
    for layer in net.layers:
        layer.neurons[0].b.data = 0.7
    X = np.random.default_rng(0).normal(size=(9, 3))
    assert lecture.collapse(net).predict(X) == approx(lecture.without_activations(net).predict(X))


@pytest.mark.parametrize(("steepness", "error"), [(10, 0.420), (100, 0.118), (1000, 0.276)])
def test_a_steeper_staircase_is_not_always_better(steepness, error):
    net = lecture.sigmoid_staircase(lambda x: np.sin(2 * np.pi * x), 10, steepness)
    x = np.linspace(0, 1, 4001)
    assert net.sizes == [1, 10, 1]
    assert np.abs(net.predict(x) - np.sin(2 * np.pi * x)).max() == approx(error, abs=5e-4)


def test_a_relu_sum_bends_at_its_knots():
    net = lecture.relu_sum(np.array([2, -4]), (0, 0.5), bias=1)
    assert net.predict([-1, 0, 0.25, 0.5, 1]) == approx([1, 1, 1.5, 2, 1])


def exact_triangles(x, terms):
    total, u = 0, Fraction(x)
    for r in range(terms):
        u = 2 * max(u, 0) - 4 * max(u - Fraction(1, 2), 0)
        total += Fraction(3, 5) ** r * u
    return float(total)


@pytest.mark.parametrize("depth", [1, 2, 3, 4, 6, 11])
def test_deep_and_shallow_triangles_are_one_curve(depth):
    x = [0, 1, 0.25, 0.3, *np.random.default_rng(depth).random(20)]
    deep, shallow = lecture.deep_triangle(depth), lecture.shallow_triangle(depth)
    wanted = approx([exact_triangles(point, depth) for point in x], abs=1e-10)
    assert deep.predict(x) == wanted and shallow.predict(x) == wanted
    assert deep.sizes == [1, 2, *[3] * (depth - 1), 1] and shallow.sizes == [1, 2**depth, 1]


def test_the_triangle_target():
    assert lecture.triangle_sum([0.25, 0.3]) == approx([1.1, 1.510848])
    assert lecture.deep_triangle(50)(0.3).data == approx(exact_triangles(0.3, 50))


def test_learned_bumps_beat_fixed_ones():
    X, T = lecture.two_bumps()
    model = lecture.AdaptiveBasis([1 / 3, 2 / 3], 0.15)
    losses = model.learn(X, T, steps=500, lr=0.1)
    assert losses[0] == approx(0.0262492540418, rel=1e-10)
    assert losses[-1] == approx(losses[0] / 10, rel=0.1)
    assert np.mean((model.predict(X) - T) ** 2) / 2 == approx(losses[-1])
    assert [c.data for c in model.centres] == approx([0.2, 0.7], abs=0.005)
    assert all(p.grad == 0 for p in model.parameters())


def test_a_staircase_may_follow_a_network():
    (_, jumps), _ = lecture.sigmoid_staircase(lecture.deep_triangle(1), 4, 50).weights()
    assert jumps.tolist() == [[0.5, 0.5, -0.5, -0.5]]


def test_a_wild_step_leaves_the_bumps_as_they_were():
    model = lecture.AdaptiveBasis([0.3, 0.6])
    with pytest.raises(OverflowError, match="smaller than"):
        model.learn(*lecture.two_bumps(), lr=1e6)
    assert [c.data for c in model.centres] == [0.3, 0.6]


def test_the_adaptive_basis_is_a_module_like_any_other():
    X, T = lecture.two_bumps()
    model = lecture.AdaptiveBasis([0.25, 0.65], [0.1, 0.1])
    assert fit(model, X, T, lr=0.02, steps=400, optimizer="adam").loss[-1] < 1e-6
    assert gradcheck(lecture.bump, [0.3, 0.2, 0.1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lecture.shallow_triangle(21), "from 1 to 20"),
        (lambda: lecture.deep_triangle(0), "depth"),
        (lambda: lecture.sigmoid_staircase(abs, 2.5, 10), "whole number"),
        (lambda: lecture.sigmoid_staircase(abs, 2, -1), "steepness"),
        (lambda: lecture.sigmoid_staircase(lambda x: np.nan, 2, 1), r"f\(0\) must be finite"),
        (lambda: lecture.relu_sum([1, 2], [0]), r"2 weight\(s\) and 1 knot"),
        (lambda: lecture.AdaptiveBasis([0.5], 0), "width"),
        (lambda: lecture.AdaptiveBasis([np.nan]), "centre must be finite"),
        (lambda: lecture.AdaptiveBasis(range(10**12)), "1 to 1,000 numbers"),
        (lambda: lecture.relu_sum(1, 2), "weights as a list"),
        (lambda: lecture.triangle_sum(0.3, 10**12), "terms"),
        (lambda: lecture.two_bumps(10**12), "n is from"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lecture.collapse,
        lecture.without_activations,
        lambda net: lecture.figures.next_layer(net=net),
        lambda net: lecture.demos.next_layer(net=net),
        lambda net: lecture.Exercise(net, [1, -1], 1),
    ],
)
def test_sizes_in_place_of_a_network(call):
    with pytest.raises(TypeError, match=r"net is an MLP, not \[2, 3, 1\]"):
        call([2, 3, 1])
