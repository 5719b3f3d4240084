import json
from pathlib import Path

import numpy as np
import pytest

from tests.nn.test_any_module import RNN, Holder
from tinygrad_lecture import MLP, Embedding, Layer, Neuron, Value

FIXTURES = Path(__file__).parent / "fixtures"


def numbers(model):
    return {name: p.data for name, p in model.named_parameters().items()}


def assorted(seed):
    rng = np.random.default_rng(seed)
    shared = Value(rng.normal())
    return Holder(
        table=Embedding(3, 2, seed=seed),
        blocks=[{"query": Layer(2, 2, "softmax", seed=seed)}, Neuron(2, "tanh", seed=seed)],
        gain=[Value(x) for x in rng.normal(size=2)],
        ragged=[[Value(rng.normal())], [shared, Value(rng.normal())]],
        shared=shared,
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def test_every_parameter_comes_back_bit_for_bit(path):
    model = assorted(0)
    model.columns = ("a", "b")
    model.save(path)
    twin = assorted(1).restore(path)
    assert numbers(twin) == numbers(model) != numbers(assorted(1))
    assert twin.columns == ("a", "b")


def test_format_1_opens():
    model = assorted(1).restore(FIXTURES / "module-format-1.json")
    assert [v.data for v in model.table(2)] == [0.3, -0.6]
    assert [p.data for p in model.blocks[0]["query"].parameters()] == [1, 2, 0.5, 3, 4, -0.5]
    assert model.blocks[1]([1, 1]).data == np.tanh(0.25)
    assert [p.data for p in (*model.gain, *model.ragged[1], model.shared)] == [7, 8, 5, 6, 5]
    assert (model.ragged[0][0].data, model.columns) == (1e-300, ("token", "δ"))


def test_weights_that_are_not_trained_are_saved_too(path):
    class Frozen(RNN):
        def parameters(self):
            return self.out.parameters()

    Frozen(seed=0).save(path)
    assert Frozen(seed=5).restore(path)([1, 2]).data == RNN(seed=0)([1, 2]).data


def with_relu():
    model = RNN(seed=5)
    model.cell = Layer(3, 2)
    return model


def with_another_head():
    model = RNN(seed=5)
    model.out = Layer(2, 3, "linear")
    return model


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: RNN(3), r"'cell.W' is \(2, 3\) in the file, and \(3, 4\) in the model"),
        (with_another_head, r"'out.W' is \(1, 2\) in the file, and \(3, 2\) in the model"),
        (lambda: Holder(cell=Layer(3, 2, "tanh")), r"'out.W' is \(1, 2\) in the file, and absent"),
        (lambda: Holder(**vars(RNN(seed=5)), gain=Value(1)), "'gain' is absent in the file"),
        (with_relu, "'cell' is tanh in the file, and relu in the model"),
    ],
)
def test_a_file_that_does_not_fit_changes_nothing(build, words, path):
    RNN().save(path)
    model = build()
    before = numbers(model)
    with pytest.raises(ValueError, match=words):
        model.restore(path)
    assert numbers(model) == before


def test_separate_weights_do_not_fit_a_shared_one(path):
    Holder(a=Value(1), b=Value(2)).save(path)
    with pytest.raises(ValueError, match="'b' is separate in the file, and shared"):
        Holder(a=(w := Value(0)), b=w).restore(path)
    assert w.data == 0


@pytest.mark.parametrize("entry", [["1"], [True], [None], [float("nan")], [[1], 2], {}, [10**400]])
def test_a_damaged_file_changes_nothing(entry, path):
    RNN().save(path)
    document = json.loads(path.read_text(encoding="utf-8"))
    document["parameters"]["out.b"] = entry
    path.write_text(json.dumps(document), encoding="utf-8")
    model = RNN(seed=5)
    with pytest.raises(ValueError, match="is damaged"):
        model.restore(path)
    assert numbers(model) == numbers(RNN(seed=5))


def test_an_mlp_restores_from_its_own_file(path):
    net = MLP(2, [3, 2], "tanh", "softmax", seed=0)
    net.save(path)
    assert numbers(MLP(2, [3, 2], "tanh", "softmax").restore(path)) == numbers(net)
    with pytest.raises(ValueError, match=r"\(3, 2\) in the file, and \(4, 2\)"):
        MLP(2, [4, 2], "tanh", "softmax").restore(path)


class Residual(Layer):
    def __call__(self, x):
        return [h + z for h, z in zip(x, super().__call__(x), strict=True)]


class Doubled(MLP):
    def __call__(self, x):
        return 2 * super().__call__(x)


def with_a_skip(seed):
    net = MLP(2, [2, 2, 1], "tanh", seed=seed)
    net.layers[1] = Residual(2, 2, "tanh", seed=seed)
    return net


@pytest.mark.parametrize("build", [with_a_skip, lambda seed: Doubled(2, [2, 1], "tanh", seed=seed)])
def test_an_mlp_with_code_of_its_own_never_loads_as_another_network(build, path):
    build(0).save(path)
    with pytest.raises(ValueError, match=r"restore\(path\)"):
        MLP.load(path)
    assert build(1).restore(path)([1, 2]).data == build(0)([1, 2]).data
