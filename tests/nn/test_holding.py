"""What a model holds is trained and saved, and a restored model is the same function."""

import json
import math
import random
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tinygrad_lecture as tl
from tests.nn.test_any_module import Holder
from tinygrad_lecture import MLP, Layer, Module, Value, fit

FIXTURES = Path(__file__).parent / "fixtures"
X, T = [[0.5, -1.0], [1.5, 0.3], [-0.7, 0.2]], [0.3, -0.4, 1.0]
OUTSIDE = Layer(2, 1, "tanh", seed=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


class Helper:
    def __init__(self, seed):
        self.layer = Layer(2, 2, "tanh", seed=seed)


class Helped(Module):
    def __init__(self, seed):
        self.helper, self.out = Helper(seed), Layer(2, 1, "linear", seed=seed)

    def __call__(self, x):
        return self.out(self.helper.layer(x))


def test_a_layer_in_a_helper_object_is_trained_and_saved(path):
    model = Helped(0)
    before = [p.data for p in model.helper.layer.parameters()]
    fit(model, X, T, 0.1, 5)
    assert all(p.data != x for p, x in zip(model.helper.layer.parameters(), before, strict=True))
    model.save(path)
    assert Helped(1).restore(path).predict(X).tolist() == model.predict(X).tolist()


def test_format_1_which_left_helper_objects_out_still_opens():
    with pytest.warns(UserWarning, match=r"left out 6 .*'helper\.layer"):
        model = Helped(1).restore(FIXTURES / "module-format-1-helper.json")
    assert [p.data for p in model.out.parameters()] == [p.data for p in Helped(0).out.parameters()]


def test_format_1_which_left_out_a_value_added_to_an_mlp_still_opens():
    net = MLP(2, [2, 2, 3], ["tanh", square], "softmax")
    net.noise = Value(3)
    with pytest.warns(UserWarning, match="left out 1 .*'noise'"):
        net.restore(FIXTURES / "format-1.json")
    assert (net.parameters()[0].data, net.noise.data) == (0.1, 3)


def test_a_value_added_to_an_mlp_is_held_too(path):
    nets = [MLP(2, [1], seed=0) for _ in range(2)]
    nets[0].noise, nets[1].noise = Value(3), Value(0)
    assert nets[0].parameters()[-1] is nets[0].noise
    nets[0].save(path)
    assert nets[1].restore(path).noise.data == 3


class ByGlobal(Holder):
    def __call__(self, x):
        return self.gain * OUTSIDE(x)


def by_closure():
    hidden = Layer(2, 1, "tanh", seed=0)

    class ByClosure(Holder):
        def __call__(self, x):
            return self.gain * hidden(x)

    return ByClosure(gain=Value(1))


@pytest.mark.parametrize(
    ("build", "name"), [(by_closure, "hidden"), (lambda: ByGlobal(gain=Value(1)), "OUTSIDE")]
)
def test_a_layer_that_is_used_but_not_held_is_named(build, name, path):
    with pytest.raises(ValueError, match=rf"Layer\(2, 1.*self\.{name} = {name}.*freeze"):
        build().save(path)
    with pytest.raises(ValueError, match=f"uses {name}"):
        fit(build(), X, T, 0.1, 1)
    model = build()
    assert fit(model, X, T, 0.1, 1, parameters=[model.gain]).steps == 1
    assert not path.exists()


def test_holding_it_as_the_message_says_is_enough(path):
    ByGlobal(gain=Value(1), layer=OUTSIDE).save(path)
    assert "layer.W" in path.read_text()


@pytest.mark.parametrize("outside", [Value(1), [Value(1), Value(2)]])
def test_a_value_that_is_used_but_not_held_is_named(outside):
    class Using(Holder):
        def __call__(self, x):
            return self.gain * x[0] * np.sum(outside)

    with pytest.raises(ValueError, match=r"self\.outside = outside"):
        fit(Using(gain=Value(1)), X, T, 0.1, 1)
    assert fit(Using(gain=Value(1), outside=outside), X, T, 0.1, 1).steps == 1


def test_a_layer_that_is_made_in_a_call_is_not_left_untrained():
    class Lazy(Holder):
        def __call__(self, x):
            if not isinstance(self.first, Layer):
                self.first = Layer(len(x), 1, "tanh", seed=0)
            return self.gain * self.first(x)

    model = Lazy(gain=Value(1), first=None)
    with pytest.raises(ValueError, match=r"makes a Layer\(2, 1.*call the model once"):
        fit(model, X, T, 0.1, 1)
    assert model.first is None
    model(X[0])
    fit(model, X, T, 0.1, 1)
    assert model.first(X[0]).data != Layer(2, 1, "tanh", seed=0)(X[0]).data


def test_the_arrays_that_a_model_uses_come_back(path):
    class Reservoir(Module):
        def __init__(self, seed):
            rng = np.random.default_rng(seed)
            self.R, self.mean = [rng.normal(size=(2, 2))], rng.normal(size=9).mean()
            self.order, self.mask = rng.permutation(9), np.array([seed, -np.inf])
            self.out, self.unused = Layer(2, 1, seed=seed), np.full(3, seed)

        def __call__(self, x):
            return self.out(self.R[0] @ x + self.mask.max()) + self.mean + self.order[0]

    (model := Reservoir(0)).save(path)
    twin = Reservoir(1).restore(path)
    assert twin.predict(X).tolist() == model.predict(X).tolist()
    assert (twin.order.dtype.kind, twin.mask[1], twin.unused[0]) == ("i", -np.inf, 1)


def test_flags_come_back_but_the_mode_does_not(path):
    class Pruned(Module):
        def __init__(self, skip):
            self.skip, self.mask, self.out = skip, [skip, True], Layer(2, 1, "linear")

        def __call__(self, x):
            y = self.out([v * kept for v, kept in zip(x, self.mask, strict=True)])
            return y + x[0] if self.skip and not self.training else y

    (model := Pruned(True).eval()).save(path)
    twin = Pruned(False).train().restore(path)
    assert twin.training and twin.skip is True
    assert twin.predict(X).tolist() == model.predict(X).tolist()


def test_the_python_numbers_that_a_model_uses_come_back(path):
    class Scaled(Module):
        def __init__(self, k):
            self.mean, self.spreads, self.shifts = 5.0 * k, [1 + k, 2.5], {"y": k}
            self.out, self.unused = Layer(2, 1, "linear", seed=k), float(k)
            self.velocity = dict.fromkeys(self.out.parameters(), 0.0)

        def __call__(self, x):
            y = self.out([(v - self.mean) / s for v, s in zip(x, self.spreads, strict=True)])
            y += self.velocity[self.out.parameters()[0]]
            return y if self.training else y + self.shifts["y"]

    (model := Scaled(1).eval()).save(path)
    twin = Scaled(2).restore(path)
    assert twin.predict(X).tolist() == model.predict(X).tolist()
    assert twin.training and twin.unused == 2


class Centred(Module):
    """It subtracts a running mean."""

    def __init__(self, start, seed):
        self.layer, self.mean = Layer(2, 2, "tanh", seed=seed), start

    def __call__(self, x):
        h, mean = self.layer(x), [0, 0] if self.mean is None else self.mean
        self.mean = [0.5 * m + 0.5 * v.detach() for m, v in zip(mean, h, strict=True)]
        return sum(v - m for v, m in zip(h, self.mean, strict=True))


STARTS = {
    "nothing": lambda: None,
    "floats": lambda: [0.0, 0.0],
    "an array": lambda: np.zeros(2),
    "leaves": lambda: [Value(0.0), Value(0.0)],
    "one leaf twice": lambda: [Value(0.0)] * 2,
    "detached": lambda: [Value(0.0).detach()] * 2,
}


@pytest.mark.parametrize("start", STARTS)
def test_a_running_mean_comes_back(start, path):
    model = Centred(STARTS[start](), seed=0)
    model.loss(X, T)
    model.save(path)
    twin = Centred(STARTS[start](), seed=1).restore(path)
    assert [twin(x).data for x in X] == [model(x).data for x in X]


def test_state_in_an_array_comes_back_as_an_array(path):
    class Smoothed(Holder):
        def __call__(self, x):
            self.mean = 0.5 * self.mean + np.array([[(self.w * v).detach() for v in x]])
            return self.w * self.mean.sum()

    (model := Smoothed(w=Value(2), mean=0.0))(X[0])
    model.save(path)
    assert Smoothed(w=Value(0), mean=0.0).restore(path)(X[1]).data == model(X[1]).data


@pytest.mark.parametrize("written", [5, ["result", "x"], ["list", 3], ["dict", [1]], ["new", []]])
def test_damaged_state_is_reported(written, path):
    Centred(None, seed=0).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"state": {"": {"mean": written}}}))
    with pytest.raises(ValueError, match="is damaged"):
        Centred(None, seed=0).restore(path)


class Noting(Module):
    def __init__(self, seed):
        self.cell = Layer(2, 1, "tanh", seed=seed)
        self.recent, self.by_sign = deque(maxlen=2), defaultdict(list)

    def __call__(self, xs):
        self.hs, self.given = [[Value(0.0)]], xs
        for x in xs:
            self.hs.append([self.cell([x, *self.hs[-1]])])
        y = self.hs[-1][0]
        self.masked = (y - math.inf, 1, "text")
        self.recent.append(y.detach())
        self.by_sign[xs[0] > 0].append(y.detach())
        return y + sum(self.recent) + sum(self.by_sign[xs[0] > 0])


@pytest.mark.parametrize("saved_after", [0, 1, 2])
@pytest.mark.parametrize("run", [Module.loss, Module.backprop])
def test_what_calls_leave_behind_comes_back(saved_after, run, path):
    model = Noting(0)
    for k in range(saved_after):
        run(model, [X[k]], [T[k]])
    model.save(path)
    twin = Noting(1).restore(path)
    assert [twin(x).data for x in X] == [model(x).data for x in X]


def test_a_model_that_has_been_called_takes_the_file_of_one_that_has_not(path):
    Noting(0).save(path)
    (model := Noting(1))(X[0])
    assert model.restore(path).cell(X[0]).data == Noting(0).cell(X[0]).data


def test_a_file_that_does_not_fit_leaves_the_state_alone(path):
    (model := Centred(None, seed=0))(X[0])
    model.save(path)
    other = Centred(start := [1.0, 2.0], seed=1)
    other.layer = Layer(3, 2)
    with pytest.raises(ValueError, match="differs from this model"):
        other.restore(path)
    assert other.mean is start


def test_module_format_2_opens():
    model = Centred(None, seed=1)
    model.layer = Layer(2, 2, square)
    model.restore(FIXTURES / "module-format-2.json")
    assert [p.data for p in model.parameters()] == [1, 2, 0, 3, 4, 0]
    assert [m.data for m in model.mean] == [4.5, 24.5]
    assert (model.columns, model.target_columns) == (("a", "b"), ("c", "d"))


def test_keys_that_look_like_the_same_number(path):
    Holder(table={"0": Value(1), "00": Value(2)}).save(path)
    table = Holder(table={"0": Value(0), "00": Value(0)}).restore(path).table
    assert (table["0"].data, table["00"].data) == (1, 2)


def square(a):
    return a * a


@pytest.mark.parametrize(
    "build",
    [lambda f, seed: Holder(a=Layer(2, 2, f, seed=seed)), lambda f, s: MLP(2, [2, 1], f, seed=s)],
)
def test_a_custom_activation_that_differs_is_refused(build, path):
    (model := build(lambda a: a * a, 0)).save(path)
    other = build(lambda a: tl.sin(a), 1)
    before = [p.data for p in other.parameters()]
    with pytest.raises(ValueError, match="gives other numbers"):
        other.restore(path)
    assert [p.data for p in other.parameters()] == before
    twin = build(lambda a: a**2, 1).restore(path)
    assert [p.data for p in twin.parameters()] == [p.data for p in model.parameters()]


def test_an_activation_with_a_parameter_or_with_noise_is_restored(path):
    class PReLU(Holder):
        def __call__(self, a):
            return tl.maximum(a, self.slope * a)

    def build(slope):
        return MLP(2, [2, 2, 1], [PReLU(slope=Value(slope)), lambda a: a * random.random()])

    build(0.3).save(path)
    assert build(0.1).restore(path).layers[0].activation.slope.data == 0.3


@pytest.mark.parametrize("reopen", [MLP.load, lambda path: MLP(2, [2]).restore(path)])
def test_a_frame_of_targets_is_put_in_order_after_loading(reopen, path):
    net, frame = MLP(2, [2], seed=0), pd.DataFrame({"low": T, "high": [9.0, 8.0, 7.0]})
    fit(net, X, frame, 0.1, 20)
    net.save(path)
    assert reopen(path).loss(X, frame[["high", "low"]]).data == net.loss(X, frame).data


def test_an_attribute_called_columns_is_left_alone(path):
    Holder(w=Value(1), columns=2).save(path)
    assert Holder(w=Value(0), columns=2).restore(path).columns == 2


@pytest.mark.parametrize("output", ["tanh", "relu", square])
def test_an_mlp_with_any_output_loads(output, path):
    (net := MLP(2, [3, 1], output=output, seed=0)).save(path)
    loaded = MLP.load(path, output=None if isinstance(output, str) else output)
    assert loaded.predict(X).tolist() == net.predict(X).tolist()
    with pytest.raises(ValueError, match="differs"):
        MLP.load(path, output="softmax")


def test_mlp_format_2_opens():
    with pytest.raises(ValueError, match=r"load\(path, output=\.\.\.\)"):
        MLP.load(FIXTURES / "format-2.json")
    net = MLP.load(FIXTURES / "format-2.json", output=square)
    assert [y.data for y in net([1, 1])] == [(1 + 2 + 0.5) ** 2, (3 + 4 - 0.5) ** 2]
    assert net.target_columns == ("c", "d")


def tie(net):
    net.layers[1].neurons[0].w[0] = net.layers[0].neurons[0].w[0]


def freeze(net):
    w = net.layers[0].neurons[0].w
    w[0] = w[0].detach()


def drop_a_bias(net):
    net.layers[1].neurons[0].b = None


@pytest.mark.parametrize("change", [tie, freeze, drop_a_bias])
def test_an_mlp_that_was_changed_by_hand_is_saved_for_restore(change, path):
    nets = [MLP(2, [2, 1], "tanh", seed=seed) for seed in (0, 1)]
    for net in nets:
        change(net)
    nets[0].save(path)
    assert nets[1].restore(path).predict(X).tolist() == nets[0].predict(X).tolist()
    assert len(nets[1].parameters()) == 8
    with pytest.raises(ValueError, match=r"restore\(path\)"):
        MLP.load(path)
