import math

import mpmath
import pytest
from hypothesis import find, given
from hypothesis import strategies as st

from tinygrad_lecture import Value, maximum, minimum
from tinygrad_lecture.check import strategies


@given(strategies.expressions())
def test_an_expression_means_the_same_on_floats_values_mpmath_and_as_code(expression):
    with mpmath.workdps(40):
        exact = float(expression(*map(mpmath.mpf, expression.point), library=mpmath))
    namespace = {"Value": Value, "maximum": maximum, "minimum": minimum}
    exec(expression.code(), namespace)
    results = [
        expression(*expression.point),
        expression(*map(Value, expression.point)).data,
        namespace[expression.names[-1]].data,
    ]
    assert results == pytest.approx([exact] * 3, rel=1e-8, abs=1e-8)


def test_expressions_share_inner_nodes():
    def shares(expression):
        used = [k for line in expression.lines for k in set(line.operands) if type(k) is int]
        return any(used.count(k) > 1 for k in used if k >= len(expression.point))

    assert len(find(strategies.expressions(), shares).lines) >= 3


@given(st.data(), strategies.networks())
def test_a_batch_suits_its_network(data, net):
    X, T = data.draw(strategies.batches(net))
    assert math.isfinite(net.loss(X, T).data)


@given(st.data(), strategies.networks(dead_units=True))
def test_every_hidden_layer_has_a_dead_unit(data, net):
    run = net.backprop(*data.draw(strategies.batches(net)))
    hidden = range(2, len(net.sizes))
    assert hidden and all((run.a(l) < 0).all(axis=0).any() for l in hidden)


def test_an_unknown_operation_is_named():
    with pytest.raises(ValueError, match="tan'"):
        find(strategies.expressions(operations=["tan"]), bool)
