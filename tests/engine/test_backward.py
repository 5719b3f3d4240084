import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given

import tinygrad_lecture as tl
from tinygrad_lecture import Value, grad
from tinygrad_lecture.check import strategies
from tinygrad_lecture.engine.fast import gradients


def test_baydin():
    x1, x2 = Value(2), Value(5)
    y = x1.log() + x1 * x2 - x2.sin()
    y.backward()
    assert (y.data, x1.grad, x2.grad) == pytest.approx((11.6520714552, 5.5, 1.71633781454), 1e-11)


def test_cs231n():
    def neuron(w0, w1, w2):
        return tl.sigmoid(w0 * -1 + w1 * -2 + w2)

    def circuit(x, y, z, w):
        return 2 * (x * y + tl.maximum(z, w))

    assert neuron(2, -3, -3) == pytest.approx(0.731058578630, 1e-11)
    expected = (-0.196611933241, -0.393223866483, 0.196611933241)
    assert grad(neuron)(2, -3, -3) == pytest.approx(expected, 1e-11)
    assert (circuit(3, -4, 2, -1), grad(circuit)(3, -4, 2, -1)) == (-20, (-8, 6, 2, 0))


@given(strategies.expressions())
def test_random_graphs_with_shared_nodes_against_mpmath(expression):
    variables = [Value(x) for x in expression.point]
    expression(*variables).backward()
    with mp.workdps(40):
        expected = [
            float(mp.diff(lambda *x: expression(*x, library=mp), expression.point, axis))
            for axis in np.eye(len(variables), dtype=int).tolist()
        ]
    assert [x.grad for x in variables] == pytest.approx(expected, rel=1e-8, abs=1e-9)


def test_leaves_add_up_but_inner_nodes_do_not():
    a, b = Value(1), Value(2)
    inner = a + b
    y = inner * 2
    y.backward()
    assert (a.grad, inner.grad) == (2, 2)
    y.backward()
    assert (a.grad, a.latest, inner.grad, y.grad) == (4, 2, 2, 1)
    y.zero_grad()
    assert (a.grad, a.latest, inner.grad) == (0, None, 0)


def test_an_inner_node_that_receives_nothing_forgets_the_pass_before():
    inner = Value(1) * -2
    (inner * 3).backward()
    inner.relu().backward()
    assert inner.grad == 0


def test_a_reused_node_collects_every_use():
    assert grad(lambda x: (u := 2 * x) * u)(1) == 8
    assert grad(lambda x: x + x)(1) == 2


def test_editing_a_leaf_does_not_change_nodes_already_made():
    w = Value(3)
    y = w * w + tl.dot([w], [w])
    w.data = 5
    y.backward()
    assert w.grad == 12


def test_a_million_additions():
    x, total = Value(1), 0
    for _ in range(1_000_000):
        total = total + x
    total.backward()
    assert x.grad == 1e6
    assert "1000000" in repr(total)


def test_two_processes_give_the_same_bits_steps_and_picture():
    script = """
import tinygrad_lecture as tl
net = tl.MLP(2, [3, 1], "tanh", seed=1)
loss = net.loss([[1, 2], [3, 4]], [0, 1])
loss.backward()
print([p.grad.hex() for p in net.parameters()], [s.node.data for s in tl.steps(loss)])
print(ascii(tl.draw(loss).svg))
"""
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second


def test_a_rule_may_run_a_pass_of_its_own_over_shared_nodes():
    w = Value(3)
    scaled = tl.Op("scaled", lambda x: 3 * x, lambda x: grad(lambda u: u * w)(x).data)
    x = Value(1)
    (scaled(x) + 5 * w).backward()
    assert (x.grad, w.grad) == (3, 5)


def test_threads_that_share_nodes_do_not_mix_their_gradients():
    w = Value(1)
    losses = [sum(w * k for _ in range(20_000)) for k in range(1, 5)]
    with ThreadPoolExecutor(4) as pool:
        slopes = list(pool.map(lambda loss: gradients(loss)[w], losses * 2))
    assert slopes == [20_000, 40_000, 60_000, 80_000] * 2


def test_a_rule_that_raises_leaves_the_leaves_as_they_were():
    w = Value(3)
    (2 * w).backward()
    with pytest.raises(TypeError, match="return"):
        (tl.Op("broken", abs, lambda x: None)(w) + 5 * w).backward()
    assert w.grad == 2


def test_threads_that_call_backward_on_shared_leaves_lose_nothing():
    w = Value(1)
    losses = [sum(w * k for _ in range(20_000)) for k in range(1, 5)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Value.backward, losses))
    assert w.grad == 200_000


def test_detach_lets_go_of_the_graph_behind_it():
    x = Value(3)
    h = (x * x).detach()
    (h * x).backward()
    assert (h.data, h.inputs, x.grad) == (9, (9.0,), 9)
