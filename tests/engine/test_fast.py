"""The quick forms give what the plain engine gives."""

import pytest
from hypothesis import given

import tinygrad_lecture as tl
from tinygrad_lecture import Value
from tinygrad_lecture.check import strategies
from tinygrad_lecture.engine import fast
from tinygrad_lecture.engine.fast import gradients
from tinygrad_lecture.engine.graph import NOTHING, chain_rule, newest_first, with_bypassed
from tinygrad_lecture.engine.weighted_sum import weighted_sum


def after_two_passes(build):
    """Every node of the graph, in full. As text, so that nan equals nan."""
    root = build()
    root.backward()
    root.backward()
    nodes = newest_first(root)
    places = {node: k for k, node in enumerate(nodes)}
    operands = [[places.get(x, x) for x in v.inputs] for v in nodes]
    return repr([operands, [(v.op, v.saved, v.data, v.grad + 0.0, v.latest or 0.0) for v in nodes]])


def assert_gradients_agree(root):
    (3 * root).backward()
    nodes = newest_first(root)
    held = [v.grad for v in nodes]
    plain, quick = with_bypassed(chain_rule(nodes, {root: 1.0})), gradients(root)
    assert [*quick] == nodes
    reached = {v: repr(grad) for v, grad in quick.items() if grad is not NOTHING}
    assert reached == {v: repr(grad) for v, grad in plain.items()}
    since = nodes[len(nodes) // 2]
    newer = [v for v in nodes if v.serial > since.serial]
    plain, quick = with_bypassed(chain_rule(newer, {root: 1.0})), gradients(root, since)
    assert [*quick] == newest_first(root, since)
    assert all(repr(grad) == repr(plain.get(v, 0.0)) for v, grad in quick.items())
    assert all(v.grad is grad for v, grad in zip(nodes, held, strict=True))


def assert_agree(build):
    assert_gradients_agree(build())
    quick = after_two_passes(build)
    with pytest.MonkeyPatch.context() as patch:
        for name, method in fast.PLAIN.items():
            patch.setattr(Value, name, method)
        assert type(Value(1) * 2) is not fast.Small
        assert after_two_passes(build) == quick
    assert type(Value(1) * 2) is fast.Small


@given(strategies.expressions(kinks=True))
def test_random_graphs(expression):
    assert_agree(lambda: expression(*map(Value, expression.point)))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x.sqrt() ** 2,
        lambda x: (x.sqrt() - 1).relu() + x,
        lambda x: tl.maximum(3 * x + 1, x.sqrt()),
        lambda x: 2 ** (5 - x) / (x + 1).detach(),
        lambda x: x,
    ],
)
def test_edges(f):
    assert_agree(lambda: f(Value(0)))


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(("output", "T"), [("softmax", [0, 1]), ("sigmoid", [[0, 1], [1, 1]])])
def test_networks(output, T, bias):
    def build():
        net = tl.MLP(2, [4, 3, 2], ["relu", "tanh"], output, bias, seed=0)
        return net.loss([[1, -1], [0.5, 2]], T)

    assert_agree(build)


@pytest.mark.parametrize("b", [None, Value(0.5)])
def test_a_units_sum_is_a_weighted_sum(b):
    w, z = [Value(2), Value(3)], (Value(5), 7.0)
    quick, plain = fast.unit_sum(w, z, b, (5.0, 7.0)), weighted_sum(*w, *z, *filter(None, [b]))
    for field in ("op", "inputs", "saved", "data"):
        assert getattr(quick, field) == getattr(plain, field)


def test_each_call_of_a_unit_keeps_the_weights_of_its_own_moment():
    unit, x = tl.Neuron(2, "linear"), Value(1.0)
    unit.w[0].data, unit.w[1].data = 2, 3
    old, calls = unit.w[1], [unit([1, x]), unit([1, x])]
    old.data = 5
    calls.append(unit([1, x]))
    unit.w[1] = Value(5.0)  # the same number, in another Value
    calls.append(unit([1, x]))
    sum(calls).backward()
    assert (x.grad, old.grad, unit.w[1].grad, unit.w[0].grad) == (3 + 3 + 5 + 5, 3, 1, 4)
