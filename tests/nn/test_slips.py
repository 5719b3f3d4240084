"""What people type or get wrong, where the answer could be a silent 0 or a full memory."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from tinygrad_lecture import (
    MLP,
    Layer,
    Module,
    Op,
    Value,
    binary_cross_entropy,
    draw,
    grad,
    hessian,
    steps,
    tanh,
)
from tinygrad_lecture.engine.vectors import dot

W = [[[1.0], [7.0]], [[1.0, 1.0]]]


@pytest.mark.parametrize("wrap", [float, Value])
def test_an_activation_that_leaves_the_graph_is_refused(wrap):
    net = MLP.from_weights(W, activation=lambda a: wrap(math.tanh(a.data)))
    with pytest.raises(TypeError, match="in the activation, gradient is lost"):
        net([1])


@pytest.mark.parametrize(
    ("activation", "slopes"),
    [(lambda a: min(max(a, 0), 6), [1, 0]), (lambda a: 1.0 if a > 1 else -1.0, [0, 0])],
)
def test_an_activation_may_give_a_plain_number_where_it_is_flat(activation, slopes):
    run = MLP.from_weights(W, activation=activation).backprop([1], 0, loss=lambda y, t: y)
    assert run.delta(2).tolist() == slopes


@pytest.mark.parametrize(
    ("output", "loss"),
    [
        ("linear", lambda y, t: (y[0].data - y[1].data) ** 2),
        ("softmax", lambda y, t: -math.log(y[t].data)),
        ("softmax", lambda y, t: y[0].data / y[1].data),
        ("linear", lambda y, t: Value(y[0].data ** 2)),
    ],
)
def test_a_loss_that_leaves_the_graph_is_refused(output, loss):
    with pytest.raises(TypeError, match=r"in the loss, gradient is lost through \.data"):
        MLP.from_weights(W[:1], output=output).backprop([1], 0, loss=loss)


def test_a_differentiated_function_that_leaves_the_graph_is_refused():
    with pytest.raises(TypeError, match=r"in the function, gradient is lost through \.data"):
        grad(lambda x, y: math.exp(x.data) * y.data)(1.0, 2.0)
    assert grad(lambda x, y: min(x * y, 1))(1.0, 2.0) == (0, 0)


def test_a_partial_without_a_return_is_refused_and_changes_no_gradient():
    def slope(x):
        if x > 0:
            return 1.0

    leaky, x = Op("leaky", lambda x: max(x, 0.1 * x), slope), Value(-1.0)
    with pytest.raises(TypeError, match="leaky's partial gave None"):
        (leaky(x) + x).backward()
    assert x.grad == 0


def test_a_capped_loss_is_flat_past_its_cap():
    run = MLP.from_weights(W).backprop([1], 0, loss=lambda y, t: min((y - t) ** 2, 4))
    assert run.loss == 4 and not run.grad_W(1).any()


def test_each_sigmoid_in_a_mixed_list_keeps_its_score():
    a, p = Value(-800.0), Value(0.5)
    loss = binary_cross_entropy([a.sigmoid(), p], [1, 1])
    loss.backward()
    assert (loss.data, a.grad, p.grad) == (800 + math.log(2), -1, -2)


def test_biases_as_columns_or_a_bare_number():
    for column in ([[0.5], [-1]], np.array([[0.5], [-1]])):
        b = MLP.from_weights(W, [column, 0.25]).weights()[1]
        assert [vector.tolist() for vector in b] == [[0.5, -1], [0.25]]
    with pytest.raises(ValueError, match=r"2 row.* 1 number"):
        MLP.from_weights(W, [0.5, 0.25])


def test_one_matrix_in_place_of_a_list_of_them():
    with pytest.raises(ValueError, match="a matrix per layer"):
        MLP.from_weights([[1, 2], [3, 4]])


def test_a_misspelt_activation_is_refused_without_hidden_layers_too():
    with pytest.raises(ValueError, match="unknown activation"):
        MLP(2, [1], activation="sigmod")


@pytest.mark.parametrize("method", ["loss", "backprop"])
def test_a_batch_too_large_for_one_graph_is_refused(method):
    with pytest.raises(ValueError, match=r"100,000 examples would take about 15\.\d GB"):
        getattr(MLP(1, [200, 1], seed=0), method)(np.ones(10**5), np.ones(10**5))


def test_a_hessian_too_large_to_hold_is_refused():
    leaves = [Value(1.0) for _ in range(5001)]
    with pytest.raises(ValueError, match="hvp"):
        hessian(dot(leaves, leaves), leaves)


def test_numpys_variance_of_values():
    x = np.array([Value(1.0), Value(2.0), Value(6.0)])
    np.var(x).backward()
    assert [v.grad for v in x] == pytest.approx([-4 / 3, -2 / 3, 2])


def test_the_outputs_of_one_call_draw_together():
    x = Value(1.0, "x")
    source = draw([tanh(x), x * 2]).dot.source
    assert source.count("->") == 2 and "Σ" not in source


def test_each_operand_of_a_weighted_sum_has_its_partner_as_its_rule():
    net = MLP.from_weights([[[Value(1, "u"), Value(2, "v")]]], [[Value(0, "b")]])
    table = steps(net([Value(3, "p"), Value(4, "q")])).table()
    assert {row["target"]: row["rule"] for row in table} == dict(zip("uvpqb", "pquv1", strict=True))


class Given(Module):
    """A model whose `__call__` is the function given."""

    def __init__(self, call):
        self.out, self.call = Layer(2, 1, "linear", seed=0), call

    def __call__(self, x):
        return self.out(self.call(x))


def test_a_layer_made_at_each_call_is_refused_but_a_fixed_filter_is_not():
    with pytest.raises(ValueError, match="make it in __init__"):
        Given(lambda x: Layer(2, 2, "tanh")(x)).backprop([1, 2], 0)
    swap = Given(lambda x: MLP.from_weights([[[0, 1], [1, 0]]])(x))
    assert swap.backprop([1, 2], 0)["out"].inputs.tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda image: [image[0][0], image[1][1]], r"pass \[X\]"),
        (lambda x: [[1, 2], [3, 4]][x[0]], r"take\(values, k\)"),
    ],
)
def test_an_error_in_a_models_code_says_what_the_model_was_given(call, hint):
    with pytest.raises(TypeError, match=hint):
        Given(call).loss([[0, 1], [1, 0]], [0, 1])
    with pytest.raises(TypeError, match=hint):
        Given(call).predict([[0, 1], [1, 0]])


def test_a_model_prints_its_layers_and_names_what_a_namespace_holds():
    model = Given(list)
    model.extra = SimpleNamespace(gain=Value(1.0))
    assert repr(model) == "Given\n  out: Layer(2, 1, activation='linear')"
    assert "extra.gain" in model.named_parameters()
