"""A run that is made only to find something out leaves no trace, and prints nothing."""

import itertools
import logging
import random
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from tinygrad_lecture import Layer, Module, Value, fit, grad, gradcheck, jvp
from tinygrad_lecture.engine.reach import Reach
from tinygrad_lecture.engine.undo import undoing

X, T = [[0.5, -1.0], [1.5, 0.3]], [0.3, -0.4]
CALLS = 0


class Counter:
    __slots__ = ("count",)


class Busy(Module):
    """It changes every kind of state, some of it behind a frame that cannot be looked into."""

    calls = 0

    def __init__(self):
        self.frame, self.layer = pd.DataFrame({"a": [1.0]}), Layer(2, 1, "tanh", seed=0)
        self.cache, self.array, self.counter = {"k": [[]]}, np.zeros(1), Counter()
        self.counter.count, self.mean, self.rng = 0, Value(0.0).detach(), np.random.default_rng(0)

    def __call__(self, x):
        global CALLS
        y = self.layer(x) * len(self.frame)
        CALLS, Busy.calls = CALLS + 1, Busy.calls + 1
        self.cache["k"][0].append(y.data)
        self.array += self.rng.random() + random.random() + np.random.random()
        self.counter.count += 1
        self.mean.data += 1
        print("out")
        print("err", file=sys.stderr)
        logging.getLogger("busy").error("log")
        warnings.warn("warning", stacklevel=1)
        return y

    def counts(self):
        return [CALLS, Busy.calls, len(self.cache["k"][0]), self.counter.count, self.mean.data]


@pytest.mark.parametrize(
    ("run", "calls"),
    [
        (lambda model: gradcheck(model, X, T), 0),
        (lambda model: gradcheck(lambda: model.loss(X, T), model.parameters()), 0),
        (lambda model: model.loss(X, T), 2),
        (lambda model: model.backprop(X, T), 2),
        (lambda model: grad(lambda a: model([a, 1.0]))(0.5), 1),
    ],
)
def test_only_the_real_calls_leave_a_trace(run, calls, capsys, caplog):
    model = Busy()
    before = model.counts()
    random.seed(0)
    np.random.seed(0)
    with warnings.catch_warnings(record=True, action="always") as warned:
        run(model)
    assert model.counts() == [count + calls for count in before]
    assert capsys.readouterr() == ("out\n" * calls, "err\n" * calls)
    assert (len(caplog.records), len(warned)) == (calls, calls)
    sources = np.random.default_rng(0), random.Random(0), np.random.RandomState(0)
    assert model.array[0] == sum(sum(s.random() for s in sources) for _ in range(calls))


def test_an_error_is_undone_too(capsys):
    seen = []
    with pytest.raises(ZeroDivisionError), undoing(None, f := lambda: seen.append(1) or 1 / 0):
        f()
    print("heard")
    assert (seen, capsys.readouterr().out) == ([], "heard\n")


def test_the_leak_check_of_a_function_compares_like_with_like():
    calls, rng = [], random.Random(0)

    def noisy(x, leaks):
        calls.append(x.data)
        return x * (x.data if leaks else 1) * len(calls) * rng.random()

    assert grad(lambda x: noisy(x, False))(2.0) == random.Random(0).random()
    with pytest.raises(TypeError, match=r"lost through \.data"):
        jvp(lambda x: noisy(x, True), [2.0], [1.0])
    assert calls == [2.0, 2.0]


def test_an_activation_that_gives_a_plain_number_is_called_once():
    ticks = itertools.count()
    Layer(1, 1, lambda a: next(ticks) + 1.0)([1.0])
    assert next(ticks) == 1


def test_a_librarys_object_may_lend_its_numbers_to_a_compiled_model():
    class Scaled(Module):
        def __init__(self):
            self.w, self.scaler = Value(1), StandardScaler().fit([[1.0], [3.0]])

        def __call__(self, x):
            return self.w * (x - self.scaler.mean_[0])

    history = fit(Scaled(), [5], [0], 0.1, 1, compiled=True)
    assert history.compiled and history.loss[0] == 4.5


def test_data_that_the_code_never_mentions_is_not_copied():
    class Keeping(Module):
        def __init__(self):
            self.w, self.rows, self.pixels = Value(1), [[1.0], [2.0]], np.zeros(9)

        def __call__(self, x):
            return self.w * x

    model = Keeping()
    assert not {id(model.rows), id(model.pixels)} & Reach([model]).reached.keys()
    assert fit(model, [1], [2], 0.1, 1, compiled=True).compiled


def test_gradcheck_of_a_function_prints_nothing_and_leaves_no_trace(capsys):
    seen = []

    def f(x):
        print(x)
        seen.append(x)
        return x * x

    assert gradcheck(f, 3.0) and gradcheck(
        f, 3.0, grad=lambda x: print(x) or seen.append(x) or 2 * x
    )
    gradcheck(f, 3.0).plot()
    assert (seen, capsys.readouterr().out) == ([], "")


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, random.Random])
def test_a_generator_is_put_back(make):
    source, seed = make(0), np.random.SeedSequence(0)
    with undoing(source, seed, random.SystemRandom()):
        first = source.random()
    assert source.random() == first


def test_a_name_shared_with_a_librarys_table_does_not_undo_the_library(monkeypatch):
    class Holder:
        modules = ()

        def __call__(self):
            sys.stdout.write(str(self.modules))

    with undoing(Holder()):
        monkeypatch.setitem(sys.modules, "imported_meanwhile", sys)
    assert "imported_meanwhile" in sys.modules
