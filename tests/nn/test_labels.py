import numpy as np
import pytest

import tinygrad_lecture as tl
from tinygrad_lecture import Value, label


def test_one_value_a_list_and_nested_lists():
    x = Value(2)
    table = [[x * 1, 5.0], (x * 2, x * 3)]
    assert label(table, "c") is table
    assert [table[0][0].label, table[1][0].label, table[1][1].label] == ["c₁,₁", "c₂,₁", "c₂,₂"]
    assert label(label(x * 4, "u"), "v").label == "v"
    assert label(np.array([x * k for k in range(10)]), "h")[9].label == "h₁₀"
    assert label(1.5, "c") == 1.5


def test_a_leaf_keeps_its_name():
    assert [v.label for v in label([Value(1, "w"), Value(2)], "x")] == ["w", "x₂"]


@pytest.mark.parametrize("given", [("c", [Value(1)]), ((x for x in [Value(1)]), "c")])
def test_what_cannot_be_named(given):
    with pytest.raises(TypeError, match="label"):
        label(*given)


class Named(tl.Module):
    def __init__(self):
        self.start, self.layer = [Value(0.1), Value(0.2)], tl.Layer(2, 2, "linear", seed=0)

    def __call__(self, x):
        c = label(self.start, "c")
        h = label(tl.tanh(self.layer(label(x, "u"))), "h")
        return tl.dot(c, h)


def test_a_model_names_its_results_only_and_still_compiles():
    model, x = Named(), [Value(1), Value(2)]
    assert [v.label for v in model(x).inputs] == ["", "", "h₁", "h₂"]
    assert [v.label for v in x] == ["", ""]
    assert tl.fit(model, [[1, 2], [3, 4]], [0, 1], steps=2, lr=0.1, compiled=True).compiled
