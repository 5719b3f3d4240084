"""What people who learned from micrograd bring with them."""

import copy
import pickle

import graphviz
import pytest

from tinygrad_lecture import MLP, Value


def test_a_leaf_takes_new_attributes_and_keeps_them_in_a_copy():
    p = MLP(1, [1]).parameters()[0]
    p.m = 0.5
    assert copy.deepcopy(p).m == pickle.loads(pickle.dumps(p)).m == 0.5


def test_a_subclass_of_value_is_a_leaf_like_any_other():
    class Parameter(Value):
        def __init__(self, data, unit):
            super().__init__(data, "p")
            self.unit = unit

    p = Parameter(3, "kg")
    (p * p).backward()
    assert (type(p), p.grad, p.latest, copy.copy(p).unit) == (Parameter, 6, 6, "kg")


def test_a_drawing_routine_can_walk_prev_and_op():
    a, b = Value(2, label="a"), Value(-3, label="b")
    loss = (a * b + a + 1).tanh()
    dot, waiting, seen = graphviz.Digraph(), [loss], set()
    for node in waiting:
        if node not in seen:
            seen.add(node)
            dot.node(str(id(node)), f"{node.label} {node._op} {node.data:.4f} {node.grad:.4f}")
            dot.edges((str(id(x)), str(id(node))) for x in node._prev)
            waiting += node._prev
    assert sorted(node._op for node in seen) == ["", "", "*", "+", "+", "tanh"]
    assert dot.source.count("->") == 6
    assert (a * b)._prev == {a, b} and not a._prev


def test_they_are_read_only_and_backward_points_to_steps():
    y = Value(1) * 2
    for node in (y, Value(1)):
        with pytest.raises(AttributeError):
            node._prev = set()
        with pytest.raises(AttributeError, match=r"steps\(loss\)"):
            node._backward()
        with pytest.raises(AttributeError, match=r"steps\(loss\).*Op"):
            node._backward = lambda: None


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Value(2) ^ 2, r"x \*\* 2"),
        (lambda: 2 ^ (Value(2) * 3), r"x \*\* 2"),
        (lambda: Value(2)[0], "'Value' object"),
        (lambda: len(Value(2) * 3), "'Value'"),
        (lambda: list(MLP(1, [1])([2])), "'Value' object"),
        (lambda: Value(1.0, (Value(2),), "tanh"), "with Op"),
        (lambda: Value(1.0, (Value(2),)), "with Op"),
        (lambda: Value(1.0, _children=(), _op="+"), "with Op"),
        (lambda: Value(1.0, 2.0), "label is text"),
        (lambda: MLP([2, 3, 1]), r"write MLP\(2, \[3, 1\]\)"),
    ],
)
def test_a_beginners_mistake_leads_to_the_fix(mistake, words):
    with pytest.raises(TypeError, match=words):
        mistake()
