"""The rules that hold for the working of any model."""

import copy
import math
import pickle
import random
import re

import pytest

import tinygrad_lecture as tl
from tests.record import models
from tests.show.text.models import GRU, LSTM, Bottleneck, MaxPool, ScaledAttention, WithDropout
from tests.show.text.reading import NUMBER, sums_checked, words
from tinygrad_lecture.engine.graph import newest_first
from tinygrad_lecture.engine.operations import power
from tinygrad_lecture.show.text.names import names_of
from tinygrad_lecture.show.text.notation import notation_named
from tinygrad_lecture.show.text.step_captions import workings

MORE = {
    "LSTM": LSTM,
    "GRU": GRU,
    "scaled attention": ScaledAttention,
    "a residual block": Bottleneck,
    "max-pooling": MaxPool,
    "dropout": WithDropout,
    "a chain": lambda seed: tl.MLP(
        4, [3, 2, 2], "tanh", ("linear", "sigmoid")[seed % 2], seed=seed
    ),
}
NAMES = [*models.MODELS, *MORE]
X = [1, 2, -1, 0.5]


def case(name, seed=0, examples=1):
    random.seed(seed)  # for dropout
    if name in models.MODELS:
        return models.case(name, seed, examples)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(models.MODELS, name, MORE[name])
        return models.case(name, seed, examples)


def documents(stepper, **options):
    return list(map(workings(stepper, **options), range(len(stepper))))


def step_titled(run, ending):
    (found,) = [step for step in documents(run.steps()) if step.title.endswith(ending)]
    return found


@pytest.mark.parametrize("name", NAMES)
def test_every_printed_equation_adds_up(name):
    model, X, T = case(name, examples=2)
    batch, checked = model.backprop(X, T), 0
    for run in (batch, batch.example(2), model.signals(model.loss(X, T))):
        assert str(run) and run.latex()
        shown = documents(run.steps(lr=0.3), digits=12)
        for part in run.parts.values():
            texts = [
                part.connection(1, 1).explain(form, digits=12) for form in ("delta", "product")
            ]
            texts += [part.unit(1, use=k + 1).explain(digits=12) for k in range(len(part.uses))]
            shown += [text.document for text in texts]
        checked += sum(map(sums_checked, shown))
    assert checked > 80


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by", ["layer", "unit"])
@pytest.mark.parametrize("name", [name for name in NAMES if name != "tied and unused layers"])
def test_every_number_in_a_step_was_given_or_worked_out_before(name, by, seed):
    model, X, T = case(name, seed)
    run = model.backprop(X, T)
    constants = [x for node in newest_first(run.root) for x in node.inputs if type(x) is float]
    constants += [v.inputs[1] - 1 for v in newest_first(run.root) if v.op is power]
    known = [0, 1, 2, 3, 0.3, *X[0], *constants, *(p.data for p in model.parameters())]
    for step in documents(run.steps(by, lr=0.3), digits=12):
        sums_checked(step)
        equations = list(step.equations())
        here = [float(equation.answer) for equation in equations]
        for equation in equations:
            # A long sum ends with the total of its other terms.
            put_in = re.sub(r"\([^()]* more \w+\)", "", "".join(equation.numbers[:1]))
            usable = known + here if equation.follows else known  # or a quiz would give it away
            for text in NUMBER.findall(put_in):
                assert any(math.isclose(float(text), abs(x), rel_tol=1e-9) for x in usable), (
                    equation
                )
        known += here


@pytest.mark.parametrize("name", NAMES)
def test_no_two_nodes_share_a_name_and_no_result_is_worked_out_twice(name):
    model, X, T = case(name)
    run = model.backprop(X, T)
    nodes, names = newest_first(run.root), names_of(run, notation_named("lecture"))
    assert len(set(map(names, nodes))) == len(nodes)
    lefts = [equation.left for step in documents(run.steps()) for equation in step.equations()]
    assert len(set(lefts)) == len(lefts)


@pytest.mark.parametrize("X", [[[1, 2], [1, 2, 3]], [[1], [1, 2]]])
def test_a_batch_of_unequal_lengths_can_be_stepped_through(X):
    run = models.Tagger().backprop(X, [[0.5] * len(x) for x in X])
    stepper = run.steps(lr=0.1)
    steps = documents(stepper, digits=12)
    assert sum(map(sums_checked, steps)) > 20 and stepper.player().html
    (loss,) = [e for step in steps for e in step.equations() if e.left == "L"]
    assert float(loss.answer) == pytest.approx(run.loss)


def test_the_steps_of_a_graph_add_up_in_each_mode():
    x, y = tl.Value(2, "x"), tl.Value(5, "y")
    f = x.log() + x * y * x / (y - x) ** 2
    for stepper in (tl.steps(f), tl.steps(f, wrt=x)):
        assert sum(map(sums_checked, documents(stepper, digits=12))) >= 10
    assert sums_checked(workings(tl.steps(f), digits=12, evaluate=True)(0)) == 1


def test_an_lstm_goes_by_its_labels_and_is_not_explained_as_a_plain_rnn():
    run = LSTM().backprop([[1, 2, -1]], [1])
    text = words(run["forget"].unit(1, use=2).explain())
    assert "∂ℓ/∂f₁⁽²⁾ = c₁⁽¹⁾ × " in text and "+ f₁⁽³⁾ × " in text
    assert "slope × weights" not in text
    assert f"{math.hypot(*run['forget'].delta[1]):.4g} at use 2" in text
    assert "h₁⁽²⁾ = o₁⁽²⁾ × " in "".join(map(str, run.steps()))


def test_a_grus_gate_is_not_explained_as_a_plain_rnn():
    text = words(GRU().backprop([X], [1])["update"].unit(1, use=3).explain())
    assert "a gate" in text and "slope × weights" not in text


def test_a_unit_that_loses_a_max_pool_is_told_so():
    part = MaxPool().backprop([X], [1])["filter"]
    said = ["the max chose another" in part.unit(1, use=k).explain() for k in (1, 2, 3, 4)]
    assert said == [True, False, True, True]


def test_a_unit_that_was_dropped_is_told_so():
    model, X, T = case("dropout")
    part = model.backprop(X, T)["hidden"]
    said = ["as dropout" in words(part.unit(j).explain()) for j in (1, 2, 3, 4)]
    assert said == [delta == 0 for delta in part.delta[0]] and any(said)


def test_attention_shows_its_division_on_the_way_back():
    step = step_titled(ScaledAttention().backprop([X], [1]), "error signals, operations dot, ÷")
    assert "∂ℓ/∂v₁ = (1 / 1.414) × ∂ℓ/∂v₂" in str(step)


def test_where_a_skip_meets_a_layer_each_term_has_its_factors_and_its_source():
    run = Bottleneck().backprop([X], [1])
    equation = next(step_titled(run, "error signals, first").equations())
    assert equation.formula == "Σₖ wₖ,₁[up] δₖ[up] + ∂ℓ/∂v₁"
    assert equation.numbers[0].count("×") == 3
    assert equation.remark == "from up and the skip, where v₁ = z₁[first] + z₁[down]"


@pytest.mark.parametrize("name", ["LSTM", "GRU", "a residual block", "scaled attention"])
def test_a_step_says_what_each_unnamed_value_in_it_is(name):
    model, X, T = case(name)
    defined, recalled = {}, 0
    for step in documents(model.backprop(X, T).steps("unit")):
        defined |= {equation.left: equation.formula for equation in step.equations()}
        for equation in step.equations():
            for v in re.findall(r"v[₀-₉]+", f"{equation.left} {equation.formula}"):
                assert f"{v} = {defined[v]}" in words(step)
                recalled += v != equation.left
    assert recalled


def test_a_sum_passes_its_gradient_on_without_a_factor():
    step = documents(LSTM().backprop([[1]], [1]).steps())[10]
    assert "A sum has slope 1." in words(step)
    assert "∂ℓ/∂v₁ = ∂ℓ/∂c₁ = " in words(step) and "= 1 ×" not in words(step)


@pytest.mark.parametrize("n, rule", [(2, "2 × x"), (3, "3 × x^2"), (0.5, "0.5 × x^(-0.5)")])
def test_the_power_rule_has_its_exponent_worked_out(n, rule):
    stepper = tl.steps(tl.Value(4, "x") ** n)
    assert stepper.table()[0]["rule"] == rule and f"× {rule} = " in words(stepper[0])


def test_an_explanation_and_a_step_give_the_same_equation():
    run = tl.lecture.worked_example().backprop([1, -1], 1)
    stepped = next(step_titled(run, "error signals, layer 2").equations())
    assert stepped in run.unit(2, 1).explain().document.equations()


def test_a_long_sum_has_no_equals_sign_inside():
    text = tl.MLP(2, [3, 30, 1], "tanh", seed=0).backprop([1, 2], 1).unit(2, 1).explain()
    assert "= +" not in " ".join(text.split()) and max(map(len, text.splitlines())) < 100
    assert text.document.html().count('<span class="symbols">=') == 9


def test_an_explanation_can_be_copied_and_pickled():
    text = tl.lecture.worked_example().backprop([1, -1], 1).unit(2, 1).explain()
    for other in (copy.deepcopy(text), pickle.loads(pickle.dumps(text))):
        assert (other, other.latex(), other.document.html()) == (
            text,
            text.latex(),
            text.document.html(),
        )


def test_a_step_with_room_for_every_row_leaves_none_out():
    stepper = tl.MLP(2, [20, 1], seed=0).backprop([1, 2], 1).steps()
    equations = list(workings(stepper, most_rows=20)(0).equations())
    assert len(equations) == 40 and all(equation.answer for equation in equations)


def test_a_slope_that_is_a_plain_number_is_put_in_once():
    stepper = GRU().backprop([X], [1]).steps()
    equations = [e for step in documents(stepper) for e in step.equations() if "(−1)" in e.formula]
    assert equations and all(len(equation.sides) == 3 for equation in equations)


def test_an_explanation_says_when_it_stops_following_operations():
    run = LSTM().backprop([[1, 2, -1]], [1])
    assert "run.steps()" in run["forget"].unit(1, use=1).explain()
    assert "run.steps()" not in run["out"].unit(1).explain()


def test_a_printed_step_breaks_an_equation_that_is_too_long_for_a_line():
    lines = "\n".join(map(str, GRU().backprop([X], [1]).steps())).splitlines()
    assert max(map(len, lines)) < 130
