"""The record of models that are no chain: its numbers against PyTorch, and its graph of blocks."""

import copy
import pickle
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tinygrad_lecture as tl
from tests.record.models import MODELS, RNN, Attention, Doubled, Norm, ResNet, Tagger, case
from tinygrad_lecture import MLP, Layer, Module, Neuron, Value, lecture, record
from tinygrad_lecture.record.wiring import passed_on, paths, rule_of, terms_into


def close(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)


def by_torch(model, X, T):
    """Each use's input, a, z and δ by layer; each leaf's gradient of the mean; ∂ℓₙ/∂x; the loss."""
    torch = pytest.importorskip("torch")
    functions = {"tanh": torch.tanh, "relu": torch.relu, "sigmoid": torch.sigmoid}
    functions |= {"softplus": torch.nn.functional.softplus, "linear": lambda a: a}
    leaves = {p: torch.tensor(p.data, dtype=float, requires_grad=True) for p in model.parameters()}
    loose = {name: leaves[p] for name, p in model.named_parameters().items()}
    uses, kinds = defaultdict(list), []

    def layer(name, x):
        module = model.named_modules()[name]
        units = getattr(module, "neurons", [module])
        a = torch.stack([torch.stack([leaves[w] for w in u.w]) for u in units]) @ x
        a = a if units[0].b is None else a + torch.stack([leaves[u.b] for u in units])
        a.retain_grad()
        kinds.append(kind := module.activation)
        z = a.softmax(0) if kind == "softmax" else functions[kind](a)
        uses[name].append((x, a, z))
        return z

    xs, total = torch.tensor(X, dtype=float, requires_grad=True), 0
    for x, t in zip(xs, torch.tensor(T, dtype=float), strict=True):
        y = model.in_torch(torch, layer, x, loose)
        if kinds[-1] == "softmax":
            total = total - y[int(t)].log()
        elif kinds[-1] == "sigmoid":
            total = total + torch.nn.functional.binary_cross_entropy(y, t, reduction="sum")
        else:
            total = total + (y - t).square().sum() / 2
    total.backward()

    def grad(tensor):
        return np.zeros(tensor.shape) if tensor.grad is None else tensor.grad.numpy()

    rows = {k: [(x.tolist(), a.tolist(), z.tolist(), grad(a)) for x, a, z in uses[k]] for k in uses}
    return rows, {p: grad(leaves[p]) / len(X) for p in leaves}, grad(xs), total.item() / len(X)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MODELS)
def test_random_models_against_pytorch(name, seed):
    model, X, T = case(name, seed)
    rows, grads, grad_x, loss = by_torch(model, X, T)
    run = model.backprop(X, T)
    assert not run.is_chain and set(rows) <= set(run.parts)
    close(run.loss, loss)
    close(run.grad_x, grad_x)
    for path, part in run.parts.items():
        module = model.named_modules()[path]
        units = getattr(module, "neurons", [module])
        close(part.grad_W, [[grads[w] for w in unit.w] for unit in units])
        close(part.grad_W, run.scale * part.delta.T @ part.inputs + part.direct_W)
        if part.b is not None:
            close(part.grad_b, [grads[unit.b] for unit in units])
        assert len(part.uses) == len(rows.get(path, []))
        for k, mine in enumerate((part.inputs, part.a, part.z, part.delta) if part.uses else ()):
            close(mine, [row[k] for row in rows[path]])
    close([p.grad for p in run.loose], [grads[p.node] for p in run.loose])
    assert run.has_direct == (name == "tied and unused layers")
    assert not any(p.grad for p in model.parameters())


@pytest.mark.parametrize("name", MODELS)
def test_signals_and_single_examples_agree_with_backprop(name):
    model, X, T = case(name)
    run, whole = model.backprop(X, T), model.signals(model.loss(X, T))
    alone = model.backprop(X[1:2], T[1:2])
    close(run.example(2).grad_x, alone.grad_x[0])
    close(run.example(2).y, alone.y[0])
    for path, part in run.parts.items():
        close(whole[path].grad_W, part.grad_W)
        close(run.example(2)[path].delta, part.delta[part.example == 2])
        close(run.example(2)[path].grad_W, alone[path].grad_W)
        close(run.example(2)[path].direct_W, alone[path].direct_W)
    assert [p.grad for p in run.example(2).loose] == [p.grad for p in alone.loose]


@pytest.mark.parametrize("name", MODELS)
def test_the_terms_of_every_gradient_add_up(name):
    model, X, T = case(name, examples=2)
    for run in (model.backprop(X, T), model.signals(model.loss(X, T))):
        for use in run.uses:
            for j, delta in enumerate(use.part.delta[use.row]):
                a, z, rule = use.a[j], use.z[j], rule_of(run.wiring, use)
                by_z, arriving = terms_into(run.wiring, z), passed_on(run.wiring, z)
                by_a = [] if a is z else terms_into(run.wiring, a)
                close(sum(term.amount for term in by_z), arriving)
                if not use.softmax:
                    slope = use.part.slope[use.row, j]
                    close(slope * arriving + sum(term.amount for term in by_a), delta)
                    assert rule != "slope" or not by_a
                close(sum(map(np.prod, paths(run.wiring, use, j))), delta)
        for block in run.blocks():
            for node in block.nodes if block.kind in ("skip", "operations", "softmax") else ():
                close(sum(t.amount for t in terms_into(run.wiring, node)), run.gradient(node))


@pytest.mark.parametrize("name", MODELS)
def test_blocks_come_after_their_sources_and_survive_copying(name):
    model, X, T = case(name)
    run = model.backprop(X, T)
    blocks = run.blocks(2)
    for k, block in enumerate(blocks):
        assert block.example == 2 and set(block.sources) <= set(blocks[:k])
        assert all(source.targets[block] == nodes for source, nodes in block.sources.items())
    for twin in (pickle.loads(pickle.dumps(run)), copy.deepcopy(run)):
        assert twin.table() == run.table() and str(twin.example(3)) == str(run.example(3))
        assert [b.title for b in twin.blocks(2)] == [b.title for b in blocks]


def flows(run):
    return {block.title: {source.title for source in block.sources} for block in run.blocks()}


def test_the_blocks_of_an_attention_head():
    run = Attention().backprop([[1, 2]], [3])
    assert [(b.kind, b.title) for b in run.blocks() if b.kind != "use"] == [
        ("operations", "dot"), ("softmax", "softmax"), ("operations", "dot"), ("skip", "+"),
        ("loss", "loss"),
    ]  # fmt: skip
    assert flows(run)["+"] == {"table, use 2", "dot"}
    assert flows(run)["key, use 1"] == {"table, use 1"}


def test_a_group_of_operations_has_the_name_of_the_sub_module_that_ran_it():
    model = ResNet(depth=1, norm=True)
    for run in (
        model.backprop([[1, 2, 3, 4]], [0]),
        record.signals(model.loss([[1, 2, 3, 4]], [0])),
    ):
        (norm,) = (block for block in run.blocks() if block.name == "norm")
        assert norm.operations == ("×", "mean", "+", "^")
        assert {(b.kind, b.name) for b in norm.sources} == {
            ("skip", ""),
            ("parameters", "norm.gain"),
        }


def test_a_sum_of_two_branches_is_no_skip_and_unrelated_work_stays_apart():
    class Branches(Module):
        def __init__(self):
            self.f, self.g = Neuron(1, seed=0), Neuron(1, seed=1)

        def __call__(self, x):
            f, g = self.f(x), self.g(x)
            return [f + g, self.f([2 * f]), self.g([3 * g]), (f * f).exp(), self.g([g * g])]

    run = Branches().backprop([[1]], [[0] * 5])
    assert "skip" not in {block.kind for block in run.blocks()}
    assert flows(run)["×, exp"] == {"f, use 1"}


def test_a_unit_by_use_and_by_example():
    part = RNN().backprop([[1, 2, 3], [4, 5, 6]], [0, 1])["cell"]
    assert part.example.tolist() == [1, 1, 1, 2, 2, 2]
    assert part.unit(1, use=5).delta == part.unit(1, use=2, example=2).delta == part.delta[4, 0]
    close(part.unit(2, example=2).a, part.a[3:, 1])
    close(part.connection(1, 1).terms, part.delta[:, 0] * [1, 2, 3, 4, 5, 6])
    with pytest.raises(IndexError, match="ends at 3"):
        part.unit(1, use=4, example=1)


def test_the_gradient_for_an_mlps_input():
    net = lecture.worked_example()
    x = [Value(1), Value(-1)]
    net.loss(x, 1).backward()
    run = net.backprop([1, -1], 1)
    close(run.grad_x, [v.grad for v in x])
    close(net.backprop([[1, -1], [2, 1]], [1, 2]).grad_z(1)[0], run.grad_x)
    assert run["layers.0"] is run.layer(2)


def test_a_table_for_pandas_holds_every_weight_and_its_label():
    model = ResNet(depth=1, norm=True)
    model.first.neurons[1].w[2].label = "mine"
    frame = pd.DataFrame(model.backprop([[1, 2, 3, 4]], [0]).table())
    assert len(frame) == 12 + 9 + 3 + 3
    assert frame[frame.label == "mine"][["part", "j", "i"]].values.tolist() == [["first", 2, 3]]
    model.loss([[1, 2, 3, 4]], [0]).backward()
    close(frame.grad[-3:], [gain.grad for gain in model.norm.gain])


def test_a_weight_that_another_layer_computed_is_a_term_too():
    first, second = Neuron(1, "linear", seed=0), Neuron(1, "linear", seed=1)
    second.w = [first([2])]
    run = record.signals(5 * second([3]))
    (term,) = terms_into(run.wiring, run.uses[0].z[0])
    assert term.amount == run["Neuron A"].delta == 15 and not run.has_direct


def test_neurons_called_one_by_one_on_different_inputs_are_parts_of_their_own():
    class Shifted(Doubled):
        def __call__(self, x):
            return super().__call__([x[0] + self.shift])

    layer = Layer(1, 2)
    layer.neurons = [Shifted(1, "linear", seed=k) for k in (0, 1)]
    layer.neurons[0].shift, layer.neurons[1].shift = 1, 2
    run = layer.signals(sum(layer([10])))
    assert [run[f"neurons.{j}"].grad_W.item() for j in (0, 1)] == [22, 24]


def test_a_model_without_layers():
    run = Norm(2).backprop([[3, 4]], [[0, 0]])
    assert not run.parts and len(run.table()) == 2 and "gain.1" in str(run)
    assert [step.stage for step in run.steps()][-1] == "gradient"


def test_a_long_recurrence_meets_no_recursion_limit():
    run = Tagger().backprop([[0.5] * 1500], [[0] * 1500])
    assert len(run.blocks()) == 3002 and "use 1500" in run["cell"].unit(1, use=1).explain()
    assert run["cell"].connection(1, 1).explain("product")
    close(pickle.loads(pickle.dumps(run))["cell"].grad_W, run["cell"].grad_W)


def test_errors_name_what_there_is():
    model, X, T = case("skips")
    run = model.backprop(X, T)
    with pytest.raises(KeyError, match=r"'blocks\.0', 'blocks\.1'"):
        run["blocks"]
    with pytest.raises(ValueError, match=r"run\['first'\]"):
        run.delta(2)
    with pytest.raises(ValueError, match="backprop"):
        model.signals(model.loss(X, T)).grad_x  # noqa: B018


def test_the_steps_of_a_residual_network():
    model, X, T = case("a normalisation")
    run = model.backprop(X, T)
    steps = list(run.steps(lr=0.5))
    forward = [s.block for s in steps if s.stage == "forward"]
    titles = [block.title.split(":")[0] for block in dict.fromkeys(forward)]
    assert titles == ["first", "blocks.0", "+", "blocks.1", "+", "norm", "out", "loss"]
    errors = [s for s in steps if s.stage == "error"]
    assert [s.block for s in errors] == forward[-2::-1]
    close(errors[-1].result, run["first"].delta[0])
    close(run.gradient(errors[1].block.handed_on), run["out"].delta[0] @ run["out"].W)
    close(errors[1].result, run.gradient(errors[1].nodes))
    close(steps[-1].result, [p.value - 0.5 * p.grad for p in run.loose])
    first_gradient = steps[len(forward) + len(errors)]
    assert (first_gradient.stage, first_gradient.part) == ("gradient", run["out"])


def test_two_networks_in_one_loss_are_told_apart():
    first, second = MLP(1, [2, 1], "tanh", seed=0), MLP(1, [2, 1], "tanh", seed=1)
    run = record.signals(tl.squared_error(first([1]), second([1])))
    close(run["MLP A.layers.1"].delta, -run["MLP B.layers.1"].delta)
