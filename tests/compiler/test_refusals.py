"""What cannot be traced runs on the plain path, as if nothing had been tried, and says why."""

import copy
import cProfile
import itertools
import math
import os
import random
import site
import subprocess
import sys
import threading
import time
import types
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.train.models import Formula, data, numbers
from tinygrad_lecture import MLP, SGD, Layer, Module, Op, Value, fit, grad, relu, take
from tinygrad_lecture.compiler.trace.recording import Guard
from tinygrad_lecture.engine.reach import Reach


class Dropout(Formula):
    def __init__(self, source):
        super().__init__(None, 1.0)
        self.source = source

    def __call__(self, x):
        return self.theta[0] * x * (self.source.random() > 0.05)


class Annealed(Formula):
    calls = 0

    def __call__(self, x):
        self.calls += 1
        return self.theta[0] * x * (1 if self.calls < 20 else 2)


class Stack(Module, list):
    def parameters(self):
        return self

    def __call__(self, x):
        return max(self[0] * x, 0)


def counting():
    calls = 0

    def function(x, w):
        nonlocal calls
        calls += 1
        return w * x * (1 + calls // 20)

    return Formula(function, 1)


def remembering():
    seen = []
    return Formula(lambda x, w: seen.append(x) or w * x * (1 + len(seen) // 20), 1)


def with_iterator():
    ticks = itertools.count()
    return Formula(lambda x, w: w * x * (1 + next(ticks) // 20), 1)


def counting_on_itself():
    def function(x, w):
        function.calls += 1
        return w * x * (1 + function.calls // 20)

    function.calls = 0
    return Formula(function, 1)


def ticking(store):
    def function(x, w):
        store[0] += 1
        return w * x * (1 + store[0] // 20)

    return Formula(function, 1)


class Tally(list):
    def __mul__(self, other):
        self.append(None)
        return other * (1 + len(self) // 20)


def with_a_hidden_generator():
    keep = stats.bernoulli(0.95)
    return Formula(lambda x, w: w * x * keep.rvs(), 1)


def catching(x, w):
    try:
        return w * math.log(-x)
    except (TypeError, ValueError):
        return w * x


def op_that_reads_a_parameter():
    model = Formula(None, 1)
    op = Op("scaled", lambda x: x, lambda x: model.theta[0].data)
    model.function = lambda x, w: op(w * x)
    return model


def swallowing(x, w):
    try:
        scale = 1.0 + (w.data > 0.99)
    except:  # noqa: E722
        scale = 1.0
    return scale * w * x


def computed_earlier():
    model = Formula(None, 1)
    doubled = 2 * model.theta[0]
    model.function = lambda x, w: doubled * x
    return model


def halve(x):
    while x > 0.1:
        x /= 2
    return x


def formula(function):
    return lambda: Formula(function, 1.0)


def remembering_a_value():
    model = Formula(None, 1)
    model.before = 0.0

    def function(x, w):
        y, model.before = w * x + model.before, (w * x).detach()
        return y

    model.function = function
    return model


def counting_in_a_rare_branch():
    calls = 0

    def slope(x):
        nonlocal calls
        if x > 100:
            calls += 1
        return 1.0 + calls

    return Formula(lambda x, w: Op("f", lambda x: x, slope)(w * x), 1)


def retrying(x, w):
    try:
        return (w * -x).log()
    except ValueError:
        return w * x


def looking_up(x, w):
    try:
        return w * {0.5: 3}[x]
    except ValueError:
        return w
    except:  # noqa: E722
        return w * x


def with_unknown_tokens(x, w):
    try:
        return take([w], 2 * x - 1)
    except ValueError:
        return w * x


def skipping_padding(x, w):
    match x:
        case float(0.5):
            return w
    return w * x


NUMBER = int, float


def warming_up():
    def function(x, w):
        scale, model.warm = 1 if model.warm else 5, True
        return scale * w * x

    model = Formula(function, 1)
    model.warm = False
    return model


def importing(x, w):
    from random import random as draw

    return w * x * (draw() < 2)


def clamping(x, w):
    w.data = 1.0
    return w * x


class Counted(Formula):
    calls = 0

    def __call__(self, x):
        Counted.calls += 1
        return self.theta[0] * x


class Indirect(Formula):
    def __call__(self, x):
        return self.theta[0] * getattr(self, "Part".lower())(x)


def indirect():
    model = Indirect(None, 1)
    model.part = Dropout(np.random.default_rng(0))
    return model


def rarely(slope):
    """An Op whose slope does something else only where no example goes."""
    return formula(lambda x, w: Op("f", lambda x: x, lambda x: slope() if x > 99 else 1)(w * x))


TEACHER = MLP(1, [1], seed=0)
RANDOM, STATE = "random numbers", "changes a variable"
CASES = {
    "if": (formula(lambda x, w: w * x if w * x > 0 else w), "branches"),
    "if on the input": (formula(lambda x, w: w if x == 0.5 else w * x), "branches"),
    "if on a parameter": (formula(lambda x, w: w * x if w > 0.99 else w), "branches"),
    "max": (lambda: Stack([Value(1.0)]), "branches"),
    "data": (formula(lambda x, w: w * x * (w.data > 0.99)), "reads .data"),
    "assignment": (formula(clamping), "assigns to .data"),
    "swallowed": (formula(swallowing), "reads .data"),
    "data in an Op": (op_that_reads_a_parameter, "reads .data"),
    "lookup": (formula(lambda x, w: w * {0.5: 3}.get(x, 1)), "dictionary"),
    "lookup of a result": (formula(lambda x, w: w * {1.5: 3}.get(x + 1, 1)), "dictionary"),
    "grad": (formula(lambda x, w: grad(lambda u: relu(u * w) * u)(x)), ""),
    "math on the input": (formula(lambda x, w: w * math.sin(x)), "math.sin"),
    "input as an index": (formula(lambda x, w: w * [1, 2, 3][int(x)]), "take"),
    "rounding": (formula(lambda x, w: w * (x % 1)), "rounds"),
    "type of the input": (formula(lambda x, w: w * (2 if type(x) is float else 3)), "other num"),
    "isinstance": (formula(lambda x, w: w * (relu(x) if isinstance(x, Value) else x)), "other num"),
    # These differ at one input only, which the rows that confirm a program would miss.
    "match": (formula(skipping_padding), "branches"),
    "named types": (
        formula(lambda x, w: w * (x + (isinstance(x, NUMBER) and x == 0.5))),
        "branches",
    ),
    "name of the type": (formula(lambda x, w: w * x * ord(type(x).__name__[0]) / 99), "other num"),
    "random": (lambda: Dropout(random), RANDOM),
    "np.random": (lambda: Dropout(np.random), RANDOM),
    "own Random": (lambda: Dropout(random.Random(0)), RANDOM),
    "own Generator": (lambda: Dropout(np.random.default_rng(0)), RANDOM),
    "own RandomState": (lambda: Dropout(np.random.RandomState(0)), RANDOM),
    "new Generator": (formula(lambda x, w: w * x * (np.random.default_rng().random() < 2)), RANDOM),
    "system's generator": (formula(lambda x, w: w * x * len(os.urandom(1))), RANDOM),
    "imported generator": (formula(importing), RANDOM),
    "found by getattr": (indirect, RANDOM),
    "library's generator": (with_a_hidden_generator, ""),
    "clock": (formula(lambda x, w: w * x * (time.time() > 0)), "uses time"),
    "attribute": (lambda: Annealed(None, 1), STATE),
    "class attribute": (lambda: Counted(None, 1), STATE),
    "nonlocal": (counting, STATE),
    "list": (remembering, STATE),
    "iterator": (with_iterator, "itertools.count"),
    "function attribute": (counting_on_itself, STATE),
    "array": (lambda: ticking(np.zeros(1)), STATE),
    "dictionary": (lambda: ticking({0: 0}), STATE),
    "pandas": (lambda: ticking(pd.Series([0])), ""),
    "operator": (lambda: (lambda t: Formula(lambda x, w: t * w * x, 1))(Tally()), STATE),
    "carried over": (remembering_a_value, "computed earlier"),
    "print": (formula(lambda x, w: print(end="") or w * x), "uses print"),
    "caught TypeError": (formula(catching), "math.sin"),
    "caught refusal": (formula(looking_up), "dictionary"),
    "caught bad index": (formula(with_unknown_tokens), "meets an error"),
    "first call": (warming_up, "other numbers"),
    "caught domain error": (formula(retrying), "meets an error"),
    "saved": (formula(lambda x, w: w * (w * x).saved[0]), "other numbers"),
    "copy": (formula(lambda x, w: w * copy.copy(x)), "reads .data"),
    "number by a back door": (
        formula(lambda x, w: w * x * w.__getattribute__("_data")),
        "other numbers",
    ),
    "predict inside": (formula(lambda x, w: w * TEACHER.predict([x])[0]), "reads .data"),
    "old result": (computed_earlier, "computed earlier"),
    "random in a rare branch": (rarely(random.random), RANDOM),
    "print in a rare branch": (rarely(lambda: print() or 1.0), "uses print"),
    "count in a rare branch": (counting_in_a_rare_branch, STATE),
    "loop": (formula(lambda x, w: Op("halve", halve, abs)(w * x)), "too many branches"),
    "floor": (formula(lambda x, w: Op("f", math.floor, lambda x: 1)(w * x)), "math.floor"),
    "remainder": (formula(lambda x, w: Op("f", lambda x: x % 1, abs)(w)), "no compiled form"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_plain_path_runs_and_gives_the_same_bits(name):
    make, reason = CASES[name]
    runs = []
    for compiled in (False, True):
        random.seed(0)
        np.random.seed(0)
        model = make()
        options = {"compiled": compiled, "parameters": model.parameters()}
        steps = 1 if name == "old result" else 12  # after that it is stale, and refused
        history = fit(model, [1, 0.5, -1, 2], [0, 1, 0, 1], 0.01, steps, **options)
        runs.append((history.loss.tolist(), numbers(model)))
    assert not history.compiled
    assert reason in history.reason
    assert runs[0] == runs[1]


def guarded(x, w):
    try:
        return w * x
    except Exception:
        return w


def with_attribute(name):
    model = Formula(eval(f"lambda x, w: w * x * model.{name}", space := {}), 1)
    space["model"] = model
    setattr(model, name, 2)
    return model


ACCEPTED = {
    "isinstance": formula(lambda x, w: w * x + (1 if isinstance(x, list) else Value(0))),
    "hasattr": formula(lambda x, w: (w * x).tanh() + hasattr(x, "__len__")),
    "except": formula(guarded),
    "a number or a list": formula(lambda x, w: w * sum([x] if isinstance(x, NUMBER) else x)),
    "a number or a Value": formula(lambda x, w: w * (x if isinstance(x, Value) else Value(x))),
} | {name: partial(with_attribute, name) for name in ("latest", "saved", "grad", "dtype")}


@pytest.mark.parametrize("name", ACCEPTED)
def test_the_names_in_the_code_change_nothing(name):
    plain, compiled = (
        fit(ACCEPTED[name](), [1, 0.5, -1, 2], [0, 1, 0, 1], 0.01, 12, compiled=compiled)
        for compiled in (False, True)
    )
    assert compiled.compiled
    assert compiled.loss == pytest.approx(plain.loss)


def test_an_installed_function_compiles_unless_it_uses_the_rest_of_its_library(monkeypatch):
    library = types.ModuleType("installed_losses")
    library.__file__ = f"{site.getsitepackages()[0]}/installed_losses.py"
    monkeypatch.setitem(sys.modules, library.__name__, library)
    code = "import math; K = [2]; own = lambda y, t: abs(y - t) / math.e\n"
    code += "other = lambda y, t: K[0] * y"
    exec(code, vars(library))
    own, other = (
        fit(MLP(2, [4, 1], seed=0), *data(), 0.01, 3, loss=loss, compiled=True)
        for loss in (library.own, library.other)
    )
    assert own.compiled and "calls installed_losses" in other.reason


def test_a_loss_may_follow_the_optimisers_count_of_steps():
    model = Formula(lambda x, w: w, 1)
    optimizer = SGD(model.parameters(), lr=0)
    options = {"loss": lambda y, t: y * optimizer.steps, "optimizer": optimizer, "compiled": True}
    assert fit(model, [0], [0], steps=3, **options).loss.tolist() == [0, 1, 2]


def test_a_generator_used_only_for_the_starting_weights_is_no_obstacle():
    model = Formula(lambda x, w: w * x, 1)
    model.generator = np.random.default_rng(0)
    assert fit(model, [1], [2], steps=1, compiled=True).compiled


def test_a_loss_may_index_with_the_label():
    X, T = data(9, 2, 3, "softmax")
    own, built_in = (
        fit(MLP(2, [3], output="softmax", seed=0), X, T, steps=3, loss=loss, compiled=True)
        for loss in (lambda y, t: -y[t].log(), None)
    )
    assert (own.compiled, built_in.compiled) == (False, True)
    assert own.loss == pytest.approx(built_in.loss)


def test_it_compiles_only_where_that_pays():
    def history(**options):
        net = MLP(2, [4, 1], seed=0)
        return fit(net, *data(), 0.01, batch_size=1, **options)

    def changing(history):
        nonlocal power
        power = 6 - power

    power = 2
    assert "too small" in history(steps=10).reason
    assert history(steps=1000, callback=id).compiled
    options = {"steps": 1000, "callback": changing, "loss": lambda y, t: (y - t) ** power / 9}
    assert "too often" in history(**options).reason
    assert history(**options, every=500).compiled


def test_a_callback_that_seldom_changes_the_loss_leaves_it_compiled():
    def changing(history):
        nonlocal scale
        scale = 1 + (history.steps > 1) + history.steps // 200

    scale = 1
    options = {"batch_size": 1, "callback": changing, "loss": lambda y, t: (y - t) ** 2 / scale}
    assert fit(MLP(2, [4, 1], seed=0), *data(), 0.01, 1500, **options).compiled


def test_few_parameters_used_many_times_are_worth_compiling():
    def function(x, w):
        for _ in range(300):
            x = (w * x).tanh()
        return x

    assert fit(Formula(function, 1), [1], [0], 0.1, 50).compiled


@pytest.mark.parametrize("kind", [MLP, Layer])
def test_a_call_replaced_in_its_class_is_not_taken_for_the_original(kind, monkeypatch):
    def losses(compiled):
        random.seed(0)
        return fit(MLP(2, [4, 1], seed=0), *data(), 0.01, 3, compiled=compiled).loss

    losses(True)
    call = kind.__call__
    for scale in (lambda: 2, random.random):
        monkeypatch.setattr(kind, "__call__", lambda m, x, s=scale: call(m, [v * s() for v in x]))
        assert losses(True) == pytest.approx(losses(False))


def test_a_weight_frozen_by_detach_compiles():
    runs = []
    for compiled in (False, True):
        w = (net := MLP(2, [4, 1], seed=0)).layers[1].neurons[0].w
        w[0] = w[0].detach()
        w[0].data = 3
        runs.append(fit(net, *data(), 0.01, 5, compiled=compiled))
    assert runs[1].compiled
    assert runs[1].loss == pytest.approx(runs[0].loss)


def test_slips_get_the_plain_path_s_messages():
    net = MLP(2, [4, 1], seed=0)
    net.layers[0].neurons[0].w[0] = 0.3
    with pytest.raises(TypeError, match=r"assign to \.data"):
        net.predict(np.ones((999, 2)))
    with pytest.raises(ValueError, match=r"not 3\.0000000000000004"):
        Formula(lambda x, w: take([w] * 5, x * 0.1 * 10), 1).predict([0] * 999 + [3])


def test_other_threads_may_read_values_during_a_trace():
    seen, value = [], Value(2.0)
    thread = threading.Thread(target=lambda: seen.append(value.data))
    Guard(Reach([])).call(lambda _: (thread.start(), thread.join()), None)
    assert seen == [value.data]


def test_a_profiler_goes_on_after_a_trace():
    def after():
        pass

    with cProfile.Profile() as profile:
        assert fit(Formula(lambda x, w: w * x, 1), [1], [2], 0.1, 1, compiled=True).compiled
        after()
    assert after.__code__ in [entry.code for entry in profile.getstats()]


def test_a_profiler_written_in_python_goes_on_too_and_refusals_still_hold():
    def hook(frame, event, argument):
        pass

    sys.setprofile(hook)
    try:
        runs = [
            fit(Formula(function, 1), [1], [2], 0.1, 1, compiled=True)
            for function in (lambda x, w: w * x, lambda x, w: w * x * (time.time() > 0))
        ]
        assert sys.getprofile() is hook
    finally:
        sys.setprofile(None)
    assert runs[0].compiled and "uses time" in runs[1].reason


def test_a_custom_loss_compiles_under_pyinstrument():
    with pytest.importorskip("pyinstrument").Profiler():
        net, loss = MLP(2, [4, 1], seed=0), lambda y, t: abs(y - t)
        assert fit(net, *data(), 0.01, 3, loss=loss, compiled=True).compiled


def run(code):
    start = "import sys; from tinygrad_lecture import MLP, fit; net = MLP(1, [1], seed=0)\n"
    return subprocess.check_output([sys.executable, "-c", start + code], text=True).strip()


def test_small_jobs_load_no_compiler():
    code = "fit(net, [0, 1], [1, 2], steps=9); net.predict([3]); print(*sys.modules)"
    assert not {"llvmlite", "tinygrad_lecture.compiler"} & set(run(code).split())


@pytest.mark.parametrize(
    ("package", "binding", "reason"),
    [
        ("raise ModuleNotFoundError", "", "llvmlite is not installed"),
        ("__version__ = '0.44.0'", "", "llvmlite 0.44.0 is too old"),
        ("__version__ = '0.50.0'", "raise OSError('no library')", "llvmlite does not load: no lib"),
    ],
)
def test_numpy_takes_over_from_an_llvmlite_that_will_not_do(tmp_path, package, binding, reason):
    (tmp_path / "llvmlite").mkdir()
    (tmp_path / "llvmlite/__init__.py").write_text(package)
    (tmp_path / "llvmlite/binding.py").write_text(binding)
    code = f"""sys.path.insert(0, {str(tmp_path)!r}); history = fit(net, [0, 1], [1, 2], 0.5, 1000)
print(history.backend, net.predict([3] * 5000)[0].round(6), history.reason)"""
    assert run(code).startswith(f"numpy 4.0 {reason}")
