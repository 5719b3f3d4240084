import math

import pytest
from hypothesis import given

import tinygrad_lecture as tl
from tinygrad_lecture import Value, steps
from tinygrad_lecture.check import strategies
from tinygrad_lecture.engine.fast import gradients


def baydin():
    x1, x2 = Value(2), Value(5)
    return x1, x2, x1.log() + x1 * x2 - x2.sin()


def test_baydins_partial_sums():
    x1, x2, y = baydin()
    s = steps(y)
    assert [step.node.op.name for step in s] == ["subtract", "sin", "add", "multiply", "log"]
    totals = {x: [f.total for step in s for f in step.flows if f.target is x] for x in (x1, x2)}
    assert totals[x1] == [5, 5.5]
    assert totals[x2] == pytest.approx([-0.283662185463, 1.71633781454], 1e-11)
    assert x1 not in s[2].gradients() and s[3].gradients()[x1] == 5
    assert x1.grad == y.grad == 0


def test_moving_about():
    s = steps(baydin()[2])
    assert s.current is None and not s.back()
    assert (s.step(), s.step(), s.back()) == (s[0], s[1], s[0])
    assert s.goto(-1) is s[4] and s.done
    assert not s.step() and s.current is s[4]
    s.reset()
    assert s.step() is s[0]
    with pytest.raises(IndexError, match="there are 5"):
        s[5]


def test_constants_have_no_flow_and_a_repeated_operand_has_two():
    x = Value(3)
    assert [len(step.flows) for step in steps(x * x * 2)] == [1, 2]
    assert len(steps(x)) == 0


@given(strategies.expressions(kinks=True))
def test_the_last_step_holds_what_backward_gives(expression):
    root = +expression(*map(Value, expression.point))
    assert steps(root)[-1].gradients() == gradients(root)


def test_a_branch_not_taken_delivers_nothing():
    x = Value(0)
    s = steps(tl.maximum(3 * x + 1, x.sqrt()))
    (flow,) = s[1].flows
    assert (flow.local, flow.delivered, flow.amount) == (math.inf, False, 0)
    assert s[-1].gradients()[x] == 3


def test_a_loss_that_works_from_the_score_still_shows_y():
    a = Value(-60)
    y = a.sigmoid()
    root = tl.binary_cross_entropy(y, 1) + 2 * y
    final = steps(root)[-1].gradients()
    assert (final[y], final[a]) == pytest.approx((-math.exp(60), -1))
    assert final == pytest.approx(gradients(root))


def test_a_graph_too_large_to_step_through_is_refused(monkeypatch):
    monkeypatch.setattr("tinygrad_lecture.engine.stepping.MAX_OPERANDS", 3)
    x = Value(1)
    assert len(steps(-(x * x))) == 2
    with pytest.raises(ValueError, match="have 4 operands, and steps takes up to 3"):
        steps(x * x + x)
