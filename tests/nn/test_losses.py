import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_lecture import (
    Value,
    binary_cross_entropy,
    cross_entropy,
    grad,
    sigmoid,
    softmax,
    squared_error,
)  # fmt: skip

SCORE, PROBABILITY = st.floats(-80, 80), st.floats(0.01, 0.99)


def assert_matches(f, reference, point, floor=1e-15):
    with mp.workdps(150):
        value = float(reference(*map(mp.mpf, point)))
        axes = np.eye(len(point), dtype=int).tolist()
        slopes = [float(mp.diff(reference, point, axis)) for axis in axes]
    assert f(*map(Value, point)).data == pytest.approx(value, rel=1e-12, abs=1e-300)
    assert np.ravel(grad(f)(*point)) == pytest.approx(slopes, rel=1e-11, abs=floor)


def mp_binary(y, t):
    return -t * mp.log(y) - (1 - t) * mp.log(1 - y)


@given(st.tuples(*[PROBABILITY] * 4))
def test_losses_of_plain_probabilities(point):
    assert_matches(
        lambda a, b, s, t: squared_error([a, b], [s, t]),
        lambda a, b, s, t: ((a - s) ** 2 + (b - t) ** 2) / 2,
        point,
    )
    assert_matches(
        lambda a, b, s, t: binary_cross_entropy([a, b], [s, t]),
        lambda a, b, s, t: mp_binary(a, s) + mp_binary(b, t),
        point,
        floor=1e-13,
    )
    assert_matches(
        lambda a, b, t: cross_entropy([a, b], [t, 1 - t]),
        lambda a, b, t: -t * mp.log(a) - (1 - t) * mp.log(b),
        (point[0], 1 - point[0], point[2]),
    )


@given(SCORE, PROBABILITY, st.sampled_from([0, 1]))
def test_binary_cross_entropy_of_a_sigmoid(score, soft, label):
    def f(a, t=label):
        return binary_cross_entropy(sigmoid(a), t)

    def reference(a, t=label):
        return mp_binary(1 / (1 + mp.exp(-a)), t)

    assert_matches(f, reference, [score], floor=0)
    assert_matches(f, reference, [score, soft])


@given(st.tuples(SCORE, SCORE, SCORE), PROBABILITY, st.integers(0, 2))
def test_cross_entropy_of_a_softmax(scores, soft, label):
    def surprise(a, k):
        return mp.log(sum(map(mp.exp, a))) - a[k]

    assert_matches(
        lambda *a: cross_entropy(softmax(a), label), lambda *a: surprise(a, label), scores, floor=0
    )
    assert_matches(
        lambda t, *a: cross_entropy(softmax(a), [t, 0, 1 - t]),
        lambda t, *a: t * surprise(a, 0) + (1 - t) * surprise(a, 2),
        [soft, *scores],
        floor=1e-13,
    )


def test_saturated_losses():
    a = Value(-60)
    y = a.sigmoid()
    loss = binary_cross_entropy(y, 1)
    loss.backward()
    assert (loss.data, a.grad, y.grad) == pytest.approx((60, -1, -math.exp(60)))

    scores = [Value(x) for x in (-500, 0, 500)]
    y = softmax(scores)
    loss = cross_entropy(y, 0)
    loss.backward()
    assert [loss.data, *(a.grad for a in scores)] == pytest.approx([1000, -1, 0, 1])
    assert y[0].grad == -math.inf


def test_other_uses_of_y_still_reach_the_score():
    def f(a):
        y = a.sigmoid()
        return binary_cross_entropy(y, 1) + 3 * y

    assert grad(f)(0) == -0.5 + 3 * 0.25


def test_the_saved_score_is_used_not_an_edited_one():
    a = Value(0)
    y = a.sigmoid()
    a.data = 9
    assert binary_cross_entropy(y, 1).data == math.log(2)


@pytest.mark.parametrize(
    "pick", [lambda y, u: y[::-1], lambda y, u: y[:2], lambda y, u: [y[0], *u[1:]]]
)
def test_a_softmax_that_is_not_whole_and_in_order_is_taken_as_it_is(pick):
    def picked(*a):
        return pick(softmax(a), softmax([2 * x for x in a]))

    expected = grad(lambda *a: -picked(*a)[1].log() - picked(*a)[0].log())(1, 2, 4)
    both = grad(lambda *a: cross_entropy(picked(*a), 1) + cross_entropy(picked(*a), 0))(1, 2, 4)
    assert both == pytest.approx(expected)


def test_certain_and_right_costs_nothing():
    assert binary_cross_entropy(0, 0) == binary_cross_entropy(1, 1) == cross_entropy([0, 1], 1) == 0
    assert grad(lambda y: binary_cross_entropy(y, 0))(0) == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: squared_error([1, 2], 1), "2 output.* 1 target"),
        (lambda: binary_cross_entropy(Value(2), 1), "sigmoid.*0 to 1, not 2"),
        (lambda: binary_cross_entropy(0, 1), "binary_cross_entropy"),
        (lambda: cross_entropy([-1, 2], 0), "softmax.*0 to 1"),
        (lambda: cross_entropy([0.2, 0.7, 0.9], 0), r"sum to 1\.8.*softmax"),
        (lambda: cross_entropy([Value(0.2), 0.1], 0), r"sum to 0\.3"),
        (lambda: softmax([Value(-math.inf), -math.inf]), "unmasked"),
        (lambda: cross_entropy([0.5], 0), "two outputs"),
        (lambda: cross_entropy([0.5, 0.5], -1), "0 to 1, not -1"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_rounded_probabilities_and_a_partial_mask_are_accepted():
    assert cross_entropy([0.33, 0.33, 0.33], 0) == -math.log(0.33)
    assert softmax([-math.inf, 2]) == [0, 1]


def test_a_probability_gets_its_gradient_from_a_scaled_loss():
    a = Value(0.0)
    y = a.sigmoid()
    (3 * binary_cross_entropy(y, 1)).backward()
    assert (y.grad, a.grad) == (-3 / 0.5, 3 * (0.5 - 1))
