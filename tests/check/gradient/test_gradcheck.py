import itertools
import json
import math
import random
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_lecture as tl
from benchmarks.checking_cases import COMPOSED, RULES, extreme, ordinary
from tinygrad_lecture import MLP, Layer, Neuron, Op, Value, gradcheck, sigmoid
from tinygrad_lecture.check import strategies
from tinygrad_lecture.engine.weighted_sum import local_slopes_of

WORKED = MLP.from_weights(
    [[[1, 0.5], [-0.5, 1], [1, -1]], [[1, -1, 0.5], [-0.5, 0.5, 1]], [[1.2, -0.8]]],
    [[0, 0.5, -1], [0, -0.25], [0.1]],
)
WRONG_SIGMOID = Op("my sigmoid", sigmoid, lambda a: a * (1 - a))
FLAT_SIGMOID = Op("flat sigmoid", sigmoid, lambda a: 0.0)
MY_RELU = Op("my relu", lambda x: max(x, 0.0), lambda x: float(x > 0))


def scaled(rule, factor):
    partials = [lambda *x, partial=partial: factor * partial(*x) for partial in rule.partials]
    return Op(rule.name, rule.forward, *partials)


def single(x):
    return float(np.float32(x))


@pytest.mark.parametrize(
    ("f", "point", "verdict"),
    [
        (tl.relu, 0, "kink"),
        (MY_RELU, 0, "kink"),
        (abs, 0, "kink"),
        (tl.maximum, [1, 1], "kink"),
        (lambda x: max(x, 1), 1, "kink"),
        (lambda x: 1000 * x + abs(x - 2), 2, "kink"),
        (lambda x: x + 1 if x > 1 else x, 1, "kink"),
        (lambda x: x.relu() - (-x).relu(), 0, "kink"),
        (lambda x: max(x, 0) - max(-x, 0), 0, "kink"),
        (lambda x: (x + 0.2 - 0.3).relu(), 0.1, "kink"),
        (tl.relu, 1e-9, "pass"),
        (tl.relu, -1e-9, "pass"),
        (MY_RELU, 1e-9, "pass"),
        (MY_RELU, -2, "pass"),
        (Op("floor", math.floor, lambda x: 0), 2.5, "pass"),
        (lambda x: max(x, 0), -2, "pass"),
        (lambda x: tl.minimum(x, 6), 7, "pass"),
        (lambda x: x.relu() ** 2, 0, "pass"),
        (lambda x: 1 + tl.maximum(1 - x, 0) ** 2, 1, "pass"),
        (lambda x: x * abs(x), 0, "pass"),
        (Op("hinge", lambda x: max(x, 0) ** 2, lambda x: 2 * max(x, 0)), 0, "pass"),
        (tl.log, 1e-7, "pass"),
        (tl.sigmoid, 15, "pass"),
        (tl.cos, 0, "pass"),
        (tl.sin, math.pi / 2, "pass"),
        (lambda x: x**3, 0, "pass"),
        (lambda x: 1 + x**4, 0, "pass"),
        (lambda x: x - x, 2, "pass"),
        (lambda x: 3.0, 2, "pass"),
        (lambda x, y: x * y, [0, 0], "pass"),
        (lambda x, y: x * x, [3, 4], "pass"),
        (lambda x: x.sin() ** 2 + x.cos() ** 2, 0.7, "pass"),
        (lambda x, y: (1 - x) ** 2 + 100 * (y - x * x) ** 2, [1, 1], "pass"),
        (lambda x: (1e9 * x).sin(), 0.3, "pass"),
        (lambda x: (1e12 * x).tanh(), 0, "pass"),
        (lambda x: 1 / (x - 1), 1 + 1e-9, "pass"),
        (tl.grad(tl.tanh), 0.5, "pass"),
        (tl.log, -1, "inconclusive"),
        (lambda x: 1 / x, 0, "inconclusive"),
        (tl.sqrt, 0, "inconclusive"),
        (lambda x: x**1.5, 0, "inconclusive"),
        (tl.sigmoid, 40, "inconclusive"),
        (FLAT_SIGMOID, 40, "inconclusive"),
        (lambda x: 1e20 + x, 1, "inconclusive"),
        (lambda x: 1e20 + x.data, 1, "inconclusive"),
        (tl.sin, 1e20, "inconclusive"),
        (lambda x: x + random.random(), 1, "inconclusive"),
        (lambda x: x * random.choice([0, 2]) + random.gauss(0, 1e-3), 1, "inconclusive"),
        (WRONG_SIGMOID, 0.3, "fail"),
        (FLAT_SIGMOID, 15, "fail"),
        (lambda x: x + 1e-12 * WRONG_SIGMOID(x), 2, "fail"),
        (lambda x: x * x.data, 3, "fail"),
        (lambda x: math.sin(x.data), 1, "fail"),
        (lambda x: x + Value(x.data).tanh(), 5, "fail"),
        (Op("relu", tl.relu, lambda x: 1.0), -1e-3, "fail"),
        (Op("relu", tl.relu, lambda x: 0.5), 1e-9, "fail"),
        (Op("guarded", lambda x: 2 * x, lambda x: 2.0 if x else 0.0), 0, "fail"),
        (Op("undefined", math.sin, lambda x: math.sqrt(-x)), 1, "fail"),
    ],
)
def test_verdicts(f, point, verdict):
    report = gradcheck(f, point)
    assert report.verdict == verdict, str(report)
    assert bool(report) == (verdict == "pass")
    assert json.loads(json.dumps(report.as_dict(), allow_nan=False))["verdict"] == verdict


@given(strategies.expressions())
def test_the_error_bound_holds_against_mpmath(expression):
    report = gradcheck(expression, expression.point)
    assert report.verdict in ("pass", "inconclusive")
    for index, row in enumerate(report.rows):
        with mpmath.workdps(40):
            order = [int(k == index) for k in range(len(report.rows))]
            exact = mpmath.diff(lambda *x: expression(*x, library=mpmath), expression.point, order)
        assert abs(row.measured - exact) <= row.uncertainty + 1e-13


@pytest.mark.parametrize("name", COMPOSED)
def test_a_right_composition_never_fails(name):
    f, source = COMPOSED[name], random.Random(name)
    count = f.__code__.co_argcount - 1
    for _ in range(10):
        assert gradcheck(lambda *x: f(tl, *x), ordinary(source, count))
        assert gradcheck(lambda *x: f(tl, *x), extreme(source, count)).verdict != "fail"


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_right_rule_never_fails_and_one_slightly_off_never_passes(rule):
    source, shape = random.Random(rule.name), (len(rule.partials), rule.usual[0] > 0)
    for _ in range(8):
        point = ordinary(source, *shape)
        assert gradcheck(scaled(rule, 1), point)
        assert gradcheck(scaled(rule, 1.0005), point).culprit == rule.name
        point = extreme(source, *shape)
        right = gradcheck(scaled(rule, 1), point)
        assert right.verdict != "fail"
        if any(row.claimed for row in right.rows):
            assert not gradcheck(scaled(rule, 1.0005), point)


@pytest.mark.parametrize(
    ("f", "slope"),
    [
        (lambda x: (x + 1e12) - 1e12 + x * x, lambda x: 1 + 2 * x),
        (lambda x: (math.exp(x) - 1) / x, lambda x: (math.exp(x) * (x - 1) + 1) / x**2),
        (lambda x: math.sin(x) / x, lambda x: (x * math.cos(x) - math.sin(x)) / x**2),
        (lambda x: 1 - math.cos(x) + x * x, lambda x: math.sin(x) + 2 * x),
        (lambda x: math.log(1 + math.exp(-40 * x)), lambda x: -40 * sigmoid(-40 * x)),
        (lambda x: single(math.tanh(single(x))), lambda x: 1 - math.tanh(x) ** 2),
        (lambda x: round(math.sin(x), 6), math.cos),
        (lambda x: x + 1e-9 * math.sin(1e9 * x), lambda x: 1 + math.cos(1e9 * x)),
        (lambda x: 1e15 + math.sin(x), math.cos),
        (lambda x: x % 1, lambda x: 1),
        (math.floor, lambda x: 0),
    ],
)
def test_rounding_hidden_in_a_function_is_not_blamed_on_its_rule(f, slope):
    for x in (*np.geomspace(1e-12, 12, 40), -0.00011414285475094582, 60049.70875644813):
        assert gradcheck(Op("opaque", f, slope), x).verdict != "fail", x


def test_a_slope_of_zero_cannot_hide_on_a_stair():
    softplus = Op("softplus", lambda x: math.log(1 + math.exp(x)), lambda x: 0.0)
    assert [gradcheck(softplus, x).verdict for x in (-18, -45)] == ["fail", "inconclusive"]


@pytest.mark.parametrize(
    "slope",
    [lambda x: (x * math.sin(x) - 2 * (1 - math.cos(x))) / x**3, lambda x: x**3 / 180 - x / 12],
)
def test_a_function_that_has_lost_every_digit_is_not_blamed_on_its_rule(slope):
    op = Op("versine ratio", lambda x: (1 - math.cos(x)) / x**2, slope)
    assert "fail" not in {gradcheck(op, x).verdict for x in np.geomspace(1e-10, 1e-2, 120)}


@pytest.mark.parametrize(
    ("f", "x"),
    [
        *((lambda m, x: 1e15 + m.sin(x), x) for x in (0.3, 8.9e8, 5.15e9)),
        (lambda m, x: m.sin(x) + x * x, 16482084.964184498),
        (lambda m, x: 1 - m.cos(x * x) - x, 284555134.2169125),
        (lambda m, x: m.cos(x / (1 - m.cos(x))), 1.0686278368891513e-07),
        (lambda m, x: m.log(m.exp(x) - 1 - x), 2.12663601284196e-10),
        (lambda m, x: (m.sqrt(1 + x * x) - 1 + x / 1000) ** 2, 9.44274674336753e-12),
    ],
)
def test_the_exact_slope_as_a_bare_number_never_fails(f, x):
    with mpmath.workdps(60):
        exact = float(mpmath.diff(lambda x: f(mpmath, x), x))
    assert gradcheck(lambda x: f(tl, x), x, grad=exact).verdict != "fail"


@pytest.mark.parametrize(
    ("f", "wrong", "points"),
    [
        (lambda x: (x + 1e8) - 1e8, lambda x: 0, np.geomspace(1e-12, 1e12, 25)),
        (lambda x: x * math.floor(x), lambda x: 2 * x, np.geomspace(1.1, 1.1e3, 25)),
        (math.sin, lambda x: -math.cos(x), [math.pi / 2, 3 * math.pi / 2]),
        (lambda x: x * x, lambda x: 3 * x, [0]),
        (lambda x: math.cos(x * x), lambda x: 0, [0, 3.5e-8]),
        (lambda x: math.log(1 + x) + x**3, lambda x: 0, [0]),
        (lambda x: math.exp(x) - math.cos(x) + x * x, lambda x: 0, [0, 5.9e-12]),
        (lambda x: x - 1e6 * (x / x), lambda x: -1, [4.3e-9]),
    ],
)
def test_a_wrong_slope_does_not_pass_where_it_is_hard_to_see(f, wrong, points):
    for x in points:
        assert not gradcheck(Op("wrong", f, wrong), x) and not gradcheck(f, x, grad=wrong), x


def test_a_jump_on_a_steep_slope_is_a_kink_and_rounding_is_not():
    assert gradcheck(lambda x: math.exp(x * x), 10, grad=0).verdict == "fail"
    assert gradcheck(lambda x: x * math.floor(x), 1e12, grad=math.floor).verdict == "kink"


@pytest.mark.parametrize(
    ("true", "typed", "verdict"),
    [
        (0.0340025, 0.03400, "pass"),
        (2.72004, 2.720, "pass"),
        (0.19995, 0.2000, "pass"),
        (0.3004, 0.300, "inconclusive"),
        (0.786448, 0.79, "inconclusive"),
        (0.786448, 0.8, "inconclusive"),
        (0.786448, 0.78, "fail"),
        (0.786448, 1, "fail"),
        (20.4, 20, "inconclusive"),
        (1, 1.0005, "fail"),
    ],
)
def test_a_typed_slope_may_end_in_zeros(true, typed, verdict):
    assert gradcheck(lambda x: true * x, 1, grad=typed).verdict == verdict


def test_a_gradient_that_is_nan_is_reported_as_that():
    for f in (math.sin, lambda x: 3.0):
        report = gradcheck(f, 1, grad=math.nan)
        assert report.verdict == "fail" and "nan" in report.reason
    reason = gradcheck(lambda x: x + (x - x).sqrt(), 1).reason
    assert "is nan" in reason and "rounding" not in reason


def test_only_a_function_with_a_corner_is_said_to_have_no_derivative():
    assert "no derivative" in gradcheck(tl.relu, 0).reason
    assert "an operation inside" in gradcheck(lambda x: x.relu() - (-x).relu(), 0).reason


def test_a_failing_row_shows_its_difference_beside_its_uncertainty():
    (row,) = gradcheck(tl.exp, 1, grad=3).table()
    assert row["difference"] == pytest.approx(3 - math.e) and row["uncertainty"] < 1e-8
    assert " 0.28 " in str(gradcheck(tl.exp, 1, grad=3))


def test_the_first_wrong_rule_is_named_with_its_numbers():
    product = Op("product", lambda x, y: x * y, lambda x, y: y, lambda x, y: y)
    report = gradcheck(lambda a, b: WRONG_SIGMOID(product(a.exp(), b)), [0, 3])
    assert report.culprit == "product" and report.fault.node.saved == (1, 3)
    assert "input 2: at product(1, 3) it gave the slope 3 and should have given 1." in report.reason
    assert report.draw().svg != tl.draw(report.root).svg


def test_a_wrong_built_in_rule_is_found_too(monkeypatch):
    monkeypatch.setattr(tl.tanh, "partials", (lambda x: 1 - math.tanh(x),))
    assert gradcheck(lambda x: (2 * x).tanh() + x, 0.4).culprit == "tanh"


def test_a_dropped_gradient_has_no_culprit_but_a_hint():
    report = gradcheck(lambda x, y: x * y.data, [2, 3])
    assert report.culprit is None and ".data" in report.reason
    assert [(row.name, row.verdict) for row in report.rows] == [("x", "pass"), ("y", "fail")]


@pytest.mark.parametrize("m", [math, np, tl])
@pytest.mark.parametrize(
    ("grad", "verdict"),
    [
        (lambda x, y: (1 / x + y, x - math.cos(y)), "pass"),
        (lambda x, y: [1 / x + y, x - y.cos()], "pass"),
        (np.array([5.5, 1.71633781454]), "pass"),
        ([5.5, 1.716], "pass"),
        ([5.5, 1.72], "inconclusive"),
        ([5.5, 1.717], "fail"),
        ([5.5, math.nan], "fail"),
        (lambda x, y: (1 / x + y, x + math.cos(y)), "fail"),
    ],
)
def test_a_gradient_worked_out_by_hand(m, grad, verdict):
    report = gradcheck(lambda x, y: m.log(x) + x * y - m.sin(y), [2, 5], grad=grad)
    assert (report.verdict, report.culprit) == (verdict, None)


def test_a_gradient_function_with_no_value_at_the_point_is_inconclusive():
    report = gradcheck(math.pow, [0, 2], grad=lambda x, y: (y * x ** (y - 1), x**y * math.log(x)))
    assert report.verdict == "inconclusive" and "no value here" in report.reason


def test_a_right_gradient_by_hand_passes_whatever_backward_would_give():
    assert gradcheck(WRONG_SIGMOID, 0, grad=0.25)
    assert gradcheck(lambda x: x * x.data, 3, grad=6)
    assert gradcheck(lambda x: x.relu() - (-x).relu(), 0, grad=1)
    assert gradcheck(lambda x, y: x * x if x == y else x * y, [2, 3], grad=[3, 2])


def test_the_worked_example_passes_and_its_second_point_is_on_a_kink():
    report = gradcheck(WORKED, [1, -1], 1)
    assert report and len(report.rows) == 20
    row = next(row for row in report.rows if row.name == "w⁽²⁾₁,₃")
    assert (row.claimed, row.measured) == pytest.approx((-0.12, -0.12))
    report = gradcheck(WORKED, [[1, -1], [2, 1]], [1, 2])
    assert report and "checked beside it" in report.reason
    assert "beside" not in gradcheck(WORKED, [1, -1], 1).reason


def test_a_network_on_a_kink_is_judged_beside_it():
    X, T = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    for seed in range(40):
        assert gradcheck(MLP(2, [4, 4, 1], seed=seed), X, T), seed
    steep = Op("steep relu", tl.relu, lambda x: 2.0 * (x > 0))
    assert gradcheck(MLP(2, [4, 1], steep, seed=0), [0, 0], 1).culprit == "steep relu"
    undefined = Op("0/0 relu", tl.relu, lambda x: max(x, 0) / x)
    assert gradcheck(MLP(2, [4, 1], undefined, seed=0), X, T).verdict == "kink"


def test_detach_is_taken_as_meant_and_data_is_not():
    report = gradcheck(lambda x, y: x * (x * y).detach(), [3, 2])
    assert report and [row.claimed for row in report.rows] == [6, 0] and "detach" in report.reason
    assert gradcheck(lambda x: x + (round(x.data) - x).detach(), 0.3)
    assert gradcheck(lambda x: x * x.detach(), 3, grad=3)
    assert gradcheck(lambda x: x.detach() * x * x.data, 3).verdict == "fail"
    assert gradcheck(lambda x: x.detach() * WRONG_SIGMOID(x), 3).culprit == "my sigmoid"
    assert "detach" not in gradcheck(tl.sin, 1).reason
    net = MLP(2, [3, 1], "tanh", seed=0)
    assert gradcheck(net, [[1, 2], [0, 1]], [0, 1], loss=lambda y, t: (y - t) * (y - t).detach())


@given(st.data(), st.one_of(strategies.networks(), strategies.networks(dead_units=True)))
def test_a_right_network_never_fails(data, net):
    assert gradcheck(net, *data.draw(strategies.batches(net))).verdict != "fail"


@pytest.mark.parametrize(
    "activation", ["relu", "tanh", "sigmoid", MY_RELU, lambda a: max(a, 0.1 * a)]
)
@pytest.mark.parametrize(("output", "t"), [("linear", [1, 0]), ("sigmoid", [1, 0]), ("softmax", 1)])
@pytest.mark.parametrize("size", [1, 40])
def test_networks_pass_with_dead_and_saturated_units(activation, output, t, size):
    net = MLP(3, [8, 6, 2], activation, output, seed=1)
    report = gradcheck(net, [0.7 * size, -1.3 * size, 0], t)
    assert report, str(report)


def test_faults_in_a_network():
    net = MLP(2, [4, 4, 1], ["tanh", WRONG_SIGMOID], seed=0)
    assert gradcheck(net, [1, 2], 0).culprit == "my sigmoid"
    report = gradcheck(WORKED, [1, -1], 1, loss=lambda y, t: (y - t) * (y.data - t))
    assert report.verdict == "fail" and ".data" in report.reason


def test_a_network_at_zero_loss_passes_only_with_right_rules():
    for seed in range(5):
        net = MLP(2, [3, 1], "tanh", seed=seed)
        assert all(gradcheck(net, [1, -1], net([1, -1]).data + miss) for miss in (0, 1e-15, 1e-12))
    net = MLP(2, [3, 1], WRONG_SIGMOID, seed=0)
    assert gradcheck(net, [1, -1], net([1, -1]).data).culprit == "my sigmoid"


def test_a_weight_measured_through_its_unit_has_the_slope_of_moving_it_alone():
    net, X, T = MLP(3, [4, 3, 2], "tanh", "softmax", seed=0), [[1, -2, 0], [0.5, 1, 3]], [0, 1]
    for row, weight in zip(gradcheck(net, X, T).rows, net.parameters(), strict=True):
        losses = []
        for weight.data in (row.at + 1e-5, row.at - 1e-5, row.at):
            losses.append(net.loss(X, T).data)
        assert row.measured == pytest.approx((losses[0] - losses[1]) / 2e-5, abs=1e-8)


def test_a_wrong_rule_for_the_weighted_sum_is_found(monkeypatch):
    def wrong(w, z):
        return (-z[0], *z[1:]), w, 1.0

    monkeypatch.setattr(local_slopes_of, "__code__", wrong.__code__)  # as if its file were edited
    assert gradcheck(MLP(2, [3, 1], "tanh", seed=0), [1, 2], 0).culprit == "dot"


def test_one_wrong_entry_in_a_networks_gradient_by_hand():
    net = MLP(2, [3, 1], "tanh", seed=0)
    net.loss([1, 2], 3).backward()
    slopes = [p.grad for p in net.parameters()]
    assert gradcheck(net, [1, 2], 3, grad=[float(f"{slope:.4g}") for slope in slopes])
    slopes[4] *= 1.0005
    rows = gradcheck(net, [1, 2], 3, grad=slopes).rows
    assert [k for k, row in enumerate(rows) if row.verdict != "pass"] == [4]


def test_a_large_network_that_cannot_be_replayed_is_not_measured_to_the_end():
    net = MLP(2, [40, 1], lambda a: a * random.SystemRandom().uniform(0, 2), seed=0)
    assert "different results" in gradcheck(net, [1, 2], 0).reason
    net = MLP(2, [40, 1], "tanh", seed=0)
    report = gradcheck(net, [1, 2], 3, loss=lambda y, t: (y - t) * (y.data - t))
    assert report.verdict == "fail" and "other 61 gradients were not measured" in report.reason


def test_work_past_the_limits_is_refused_with_a_way_out():
    with pytest.raises(ValueError, match=r"X\[:8\]"):
        gradcheck(WORKED, np.ones((50_001, 2)), np.ones(50_001))
    with pytest.raises(ValueError, match="up to 200,000 parameters"):
        gradcheck(lambda: 0, [Value(1.0)] * 200_001)


def test_layers_neurons_and_losses_that_close_over_their_parameters():
    assert gradcheck(Layer(2, 3, "softmax", seed=0), [1, 2], 2)
    assert gradcheck(Neuron(2, "tanh", seed=0), [[1, 2], [0, 1]], [0, 1], reduction="sum")
    w, b = Value(2.0, "w"), Value(1.0)
    report = gradcheck(lambda: (w * 3 + b).tanh() + w * w, [w, b])
    assert report and [row.name for row in report.rows] == ["w", "parameter 1"]


def test_nothing_changes_even_when_the_function_raises():
    net, outside, calls = MLP(2, [3, 1], seed=0), Value(4.0), itertools.count(1)
    net.loss([1, 2], 0).backward()
    before = [(p.data, p.grad, p.latest) for p in net.parameters()]

    def interrupted(y, t):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return y * outside

    with pytest.raises(KeyboardInterrupt):
        gradcheck(net, [1, 2], 0, loss=interrupted)
    assert gradcheck(net, [1, 2], 0, loss=interrupted) and gradcheck(lambda x: x * outside, outside)
    assert [(p.data, p.grad, p.latest) for p in net.parameters()] == before
    assert (outside.data, outside.grad) == (4, 0)


def test_a_function_may_refuse_the_points_beside_its_own():
    def guarded(x):
        assert x >= 1
        return x * x

    assert gradcheck(guarded, 1 + 1e-8)
    assert "edge" in gradcheck(guarded, 1).reason


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((Value(1.0), 1), {}, "a function or a network"),
        ((tl.sin, "1"), {}, "a number or a list"),
        ((tl.sin, []), {}, "at least one"),
        ((tl.sin, math.nan), {}, "finite"),
        ((tl.maximum, 1, 2), {}, "one list"),
        ((math.sin, 1), {}, "v.data"),
        ((lambda x: None, 1), {}, "one number or Value"),
        ((lambda x: [x, x], 1), {}, "one at a time"),
        ((tl.sin, 1), {"grad": [1, 2]}, "grad has 2"),
        ((WORKED, [1, 2]), {}, "target"),
        ((WORKED, [1, 2, 3], 1), {}, "takes 2"),
        ((WORKED, [1, 2], 1), {"reduction": "max"}, "reduction"),
    ],
)
def test_bad_input_is_an_error_that_names_the_cause(arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gradcheck(*arguments, **options)


def test_the_plot_is_a_v_for_a_right_rule_and_flat_for_a_wrong_one():
    right = gradcheck(tl.exp, 1).plot().axes[0].lines[0].get_ydata()
    assert min(right) < 1e-9 and right[0] > 1e-3 and right[-1] > 1e-3
    wrong = gradcheck(tl.exp, 1, grad=3).plot().axes[0].lines[0].get_ydata()
    assert wrong[10:35] == pytest.approx(3 - math.e, rel=1e-2)


def test_labels_stay_text():
    report = gradcheck(tl.sin, Value(1.0, r"<b>$\x$"))
    assert r"<b>$\x$" in str(report) and "<b>" not in report._repr_html_()
    assert report.plot().png().startswith(b"\x89PNG")


def test_checking_and_printing_load_neither_hypothesis_nor_matplotlib():
    script = (
        "import sys, tinygrad_lecture as tl; print(tl.gradcheck(tl.sin, 1));"
        "assert not {'hypothesis', 'matplotlib', 'graphviz'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("x", [25.0, 28.0, 30.0])
def test_the_log_of_a_saturated_sigmoid_does_not_fail_its_slope(x):
    def loss(x):
        return -math.log(1 - 1 / (1 + math.exp(-x)))

    assert gradcheck(loss, x, grad=lambda x: 1 / (1 + math.exp(-x))).verdict != "fail"
    assert not gradcheck(loss, x, grad=lambda x: -1.0)


@pytest.mark.parametrize("x", [30.0, 33.5, 34.0, 35.0, 36.5])
def test_a_naive_cross_entropy_that_has_lost_its_digits_is_not_failed(x):
    def slope(x):
        return 1 / (1 + math.exp(-x))

    assert gradcheck(lambda x: -math.log(1 - slope(x)), [x], grad=slope).verdict == "inconclusive"
