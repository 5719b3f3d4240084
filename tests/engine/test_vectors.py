import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lecture as tl
from tinygrad_lecture import Value, dot, grad, mean, softmax, take


def test_dot_and_mean_are_one_node_each():
    w, z = [Value(1), Value(2)], [Value(3), 4]
    assert (dot(w, z).data, dot(w, z).inputs) == (11, (*w, *z))
    assert grad(lambda a, b, c: dot([a, b], [c, a]))(1, 2, 3) == (5, 1, 1)
    assert grad(lambda a, b: mean(x for x in (a, b, b, 7)))(1, 2) == (0.25, 0.5)
    assert (dot(np.array([1, 2]), [3, 4]), mean([1, 2])) == (11, 1.5)


@given(st.lists(st.floats(-20, 20), min_size=2, max_size=5))
def test_softmax_against_its_jacobian(scores):
    y = np.exp(scores) / np.exp(scores).sum()
    assert softmax(scores) == pytest.approx(y)
    jacobian = [grad(lambda *a, k=k: softmax(a)[k])(*scores) for k in range(len(y))]
    np.testing.assert_allclose(jacobian, np.diag(y) - np.outer(y, y), rtol=1e-9, atol=1e-15)


def test_a_saturated_softmax_keeps_its_slope():
    slopes = grad(lambda a, b: softmax([a, b])[0])(1050, 1000)
    assert slopes == pytest.approx((math.exp(-50), -math.exp(-50)), rel=1e-12, abs=0)


def test_bad_lists():
    with pytest.raises(ValueError, match="2 and 3"):
        dot([1, 2], [1, 2, 3])
    with pytest.raises(ValueError, match="at least one"):
        mean([])
    with pytest.raises(TypeError, match="list"):
        softmax("12")


def test_a_softmax_too_wide_to_differentiate_is_refused():
    with pytest.raises(ValueError, match="up to 10,000 Values, not 10,001"):
        softmax([Value(0)] * 10_001)


def test_a_lone_value_is_a_list_of_one():
    assert grad(lambda a, b: dot(a, b))(2, 3) == grad(lambda a, b: dot([a], b))(2, 3) == (3, 2)
    assert grad(mean)(5) == grad(lambda a: take(a, 0))(5) == 1
    assert [y.data for y in softmax(Value(7))] == [1]
    assert dot(2, 3) == 6  # a model's inputs are Values on one path and floats on another
    with pytest.raises(ValueError, match="1 and 2"):
        dot(Value(1), [1, 2])


def test_functions_take_lists():
    x = [Value(0.5), Value(-1)]
    assert [v.data for v in tl.tanh(x)] == [math.tanh(0.5), math.tanh(-1)]
    assert tl.relu([[1, -2], (3,)]) == [[1, 0], [3]]
    assert tl.maximum(x, 0) == [0.5, 0]
    assert tl.minimum(x, [0, 0], -0.5) == [-0.5, -1]
    with pytest.raises(ValueError, match="one length, but got 2 and 3"):
        tl.maximum(x, [1, 2, 3])


@pytest.mark.parametrize(("f", "sign"), [(tl.maximum, 1), (tl.minimum, -1)])
def test_maximum_and_minimum_of_many(f, sign):
    point = sign * np.array([3, 1, 3, 2, 3])
    assert f(*point) == f(point) == f(x for x in point) == f(3 * sign) == 3 * sign
    assert grad(f)(*point) == grad(lambda *x: f(x))(*point) == (1 / 3, 0, 1 / 3, 0, 1 / 3)
    assert grad(lambda x: f(sign * (3 * x + 1), sign * x.sqrt(), -sign))(0) == 3 * sign
    assert tl.hessian(lambda x, y: f(sign * x**3, y, 0))(2, 1).tolist() == [[12 * sign, 0], [0, 0]]
    for point in itertools.permutations([1, 2, math.nan]):
        assert np.isnan([f(point), *grad(f)(*point)]).all()
    with pytest.raises(ValueError, match="at least one"):
        f([])


def test_pooling_a_window():
    window = np.array([[Value(1), Value(5)], [Value(4), Value(2)]])
    assert tl.maximum(window).data == tl.maximum(window.tolist()).data == 5
    assert (tl.minimum(window).data, mean(window).data) == (1, 3)
    assert mean(row[:1] for row in window).data == 2.5
    with pytest.raises(TypeError, match="row by row"):
        tl.softmax(window)


def test_a_generator_is_a_list_and_a_second_argument_is_explained():
    assert tl.relu(x for x in (-1, 2)) == [0, 2]
    with pytest.raises(TypeError, match=r"takes 1 but was given 2.*maximum\(a, 0.2"):
        tl.leaky_relu(1, 0.2)


def test_a_tie_among_many_is_a_kink():
    assert tl.gradcheck(tl.maximum, [2, 1, 2]).verdict == "kink"
    assert tl.gradcheck(tl.maximum, [2, 1, 1]).verdict == "pass"
