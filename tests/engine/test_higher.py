import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given

import tinygrad_lecture as tl
from tinygrad_lecture import MLP, Op, Value, grad, hessian, hvp, lecture
from tinygrad_lecture.check import strategies


@pytest.mark.parametrize("x", [0.0, 1e-9, 0.7, -25.0])
@pytest.mark.parametrize(
    ("f", "reference"), [(tl.tanh, mp.tanh), (tl.softplus, lambda x: mp.log1p(mp.exp(x)))]
)
def test_any_order(f, reference, x):
    for order in range(1, 6):
        f = grad(f)
        with mp.workdps(80):
            assert f(x) == pytest.approx(float(mp.diff(reference, x, order)), rel=1e-10, abs=1e-40)


@given(strategies.expressions(max_operations=5))
def test_random_hessians_against_mpmath(expression):
    point, axes = expression.point, np.eye(len(expression.point), dtype=int)

    def reference(*x):
        return expression(*x, library=mp)

    with mp.workdps(40):
        H = np.array(
            [[float(mp.diff(reference, point, (u + v).tolist())) for u in axes] for v in axes]
        )
    np.testing.assert_allclose(hessian(expression)(*point), H, rtol=1e-7, atol=1e-8)
    d = np.arange(1.0, len(point) + 1)
    np.testing.assert_allclose(hvp(expression, point, d), H @ d, rtol=1e-7, atol=1e-7)


def test_nested_calls_do_not_confuse_their_variables():
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0))(1.0) == 1
    assert grad(lambda x: x * grad(lambda y: x * y)(x))(3.0) == 6
    assert grad(lambda x: grad(lambda y: x * y * y)(x))(3.0) == 12
    assert grad(lambda x: hessian(lambda y: x * y**3)(x)[0, 0])(2.0) == 24
    assert grad(lambda v: hvp(lambda y: y**3, [2.0], [v])[0])(1.0) == 12


def test_floats_unless_a_value_came_from_outside():
    assert type(grad(lambda x: Value(3) * x)(1)) is float
    assert grad(lambda x, y: 7)(1, 2) == (0, 0)
    w = Value(3)
    slope = grad(lambda x: w * w * x)(2.0)
    assert (slope.data, w.grad) == (9, 0)
    slope.backward()
    assert w.grad == 6


def test_the_worked_examples_eigenvalues():
    net = lecture.worked_example()
    loss, parameters = net.loss([1, -1], 1), net.parameters()
    H = hessian(loss, parameters)
    assert np.linalg.eigvalsh(H)[[0, -1]] == pytest.approx([-0.318835265537, 14.6208773996], 1e-10)
    d = np.linspace(-1, 1, len(H))
    np.testing.assert_allclose(hvp(loss, parameters, d), H @ d, atol=1e-13)
    assert not any(p.grad for p in parameters)


def test_a_network_built_from_the_variables():
    def loss(u, v):
        return MLP.from_weights([[[u]], [[v]]], activation="linear").loss([1], 0)

    np.testing.assert_allclose(hessian(loss)(2, 3), [[9, 12], [12, 4]])  # of ½u²v²


def test_hessians_of_the_cross_entropies():
    a = np.array([0.3, -1.0, 2.0])
    y = np.exp(a) / np.exp(a).sum()
    H = hessian(lambda *a: tl.cross_entropy(tl.softmax(a), 1))(*a)
    np.testing.assert_allclose(H, np.diag(y) - np.outer(y, y))
    curvature = grad(grad(lambda a: tl.binary_cross_entropy(a.sigmoid(), 1)))(-60)
    assert curvature == pytest.approx(math.exp(-60), rel=1e-12, abs=0)


def test_an_edited_leaf_does_not_mix_numbers():
    w = Value(2)
    loss = w**3
    w.data = 5
    assert hessian(loss, [w]) == [[12]]


@pytest.mark.parametrize("f", [tl.sqrt, lambda x: x**0.5, lambda x: x**1.5])
def test_an_infinite_derivative_never_turns_finite(f):
    assert not math.isfinite(grad(grad(f))(0.0))
    assert not math.isfinite(grad(grad(grad(f)))(0.0))


def test_custom_ops_that_can_be_differentiated_again():
    assert grad(grad(Op("cube", lambda x: x**3, lambda x: 3 * x**2)))(2) == 12
    leaky = Op("leaky", lambda x: max(x, 0.1 * x), lambda x: 1.0 if x > 0 else 0.1)
    assert [grad(grad(lambda x: leaky(x) ** 2))(x) for x in (1, 0)] == pytest.approx([2, 0.02])
    sign = Op("abs", abs, lambda x: 1 if x > 0 else -1 if x < 0 else 0)
    assert grad(grad(sign))(0) == 0


@pytest.mark.parametrize("x", [0.0, 1.0])
@pytest.mark.parametrize("rule", [math.exp, lambda x: math.exp(getattr(x, "data", x))])
def test_a_rule_that_leaves_the_graph_is_an_error_not_a_zero(rule, x):
    opaque = Op("opaque", math.exp, rule)
    assert grad(opaque)(x) == math.exp(x)
    with pytest.raises(TypeError, match="'opaque' cannot be differentiated again"):
        grad(grad(opaque))(x)
    assert grad(grad(lambda y: opaque(Value(x)) * y * y))(1) == 2 * math.exp(x)


def test_bad_calls():
    with pytest.raises(ValueError, match="2 entries but the direction 1"):
        hvp(lambda x, y: x * y, [1, 2], [1])
    with pytest.raises(TypeError, match="result"):
        grad(lambda x: "x")(1)
    with pytest.raises(TypeError, match="backward"):
        grad(Value(1))


def test_a_variable_that_does_not_move_cannot_spoil_a_product():
    def f(x, y):
        return x.sqrt() + y**3

    assert hvp(f, [0, 1], [0, 1]).tolist() == [0, 6]
    assert hvp(f, [0, 1], [0, 0]).tolist() == [0, 0]
    assert tl.jvp(f, [Value(0), 1], [0, 1]).data == 3
