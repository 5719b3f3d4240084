import importlib
import math
from array import array

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_lecture as tl
from benchmarks.checking_cases import planted_faults
from tinygrad_lecture import Op
from tinygrad_lecture.check import assert_gradients


def complaint(*arguments, **options):
    try:
        assert_gradients(*arguments, **options)
    except AssertionError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    ("f", "ranges"),
    [
        (lambda x, y: x.log() * y.sin(), [(0.1, 10), (-5, 5)]),
        (tl.relu, [(-1, 1)]),
        (tl.maximum, [(-1, 1), (-1, 1)]),
        (tl.log, [(-1, 1e12)]),
        (tl.sigmoid, [(-100, 100)]),
        (
            Op("divide", lambda x, y: x / y, lambda x, y: 1 / y, lambda x, y: -x / y**2),
            [(-1, 1)] * 2,
        ),
    ],
)
def test_right_gradients_pass_despite_kinks_and_edges(f, ranges):
    assert complaint(f, *ranges) is None


def test_a_rule_that_is_right_at_zero_by_luck_fails_at_a_simple_point():
    message = complaint(Op("tanh", math.tanh, lambda x: 1 - math.tanh(x)), (-3, 3))
    assert message.startswith("wrong gradient at [1.0]") and "The rule of tanh is wrong" in message


@pytest.mark.parametrize(("low", "high"), [(2.2, 2.6), (-0.001, 0), (-4.9, -4.5)])
def test_a_fault_in_a_small_part_of_the_range_is_found(low, high):
    op = Op("square", lambda x: x * x, lambda x: 2 * x + (low < x < high))
    assert "wrong gradient" in complaint(op, (-5, 5))


@pytest.mark.parametrize(("kind", "rule"), list(planted_faults())[::17])
def test_planted_faults(kind, rule):
    op = Op(rule.name, rule.forward, *rule.partials)
    assert f"The rule of {rule.name}" in complaint(op, *[rule.usual] * len(rule.partials))


def test_a_gradient_worked_out_by_hand():
    assert complaint(math.sin, (-3, 3), grad=math.cos) is None
    assert "wrong gradient" in complaint(math.sin, (-3, 3), grad=lambda x: abs(math.cos(x)))


@pytest.mark.parametrize(
    ("f", "limits"), [(tl.log, (-5, -1)), (tl.sigmoid, (40, 50)), (tl.relu, (0, 0))]
)
def test_a_run_that_checked_almost_nothing_is_an_error(f, limits):
    assert "could be checked" in complaint(f, limits, examples=30)


@settings(max_examples=3)
@given(st.floats(1, 2))
def test_inside_a_users_own_property_test(c):
    assert complaint(lambda x: c * x.sin(), (-1, 1), examples=10) is None
    assert "wrong gradient at [1.0]" in complaint(lambda x: c * x * x.data, (-1, 1), examples=10)


def test_the_points_are_the_same_whatever_else_is_loaded(tmp_path, monkeypatch):
    def points():
        seen = array("d")  # a list would be put back as it was after each check
        assert_gradients(math.sin, (0, 1000), grad=lambda x: seen.append(x) or math.cos(x))
        return seen.tolist()

    before = points()
    (tmp_path / "unrelated.py").write_text("RATE, COUNT = 123.456, 789", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("unrelated")
    assert points() == before and {0, 1, 1000} <= set(before)
    assert len(set(before)) > 150 and min(filter(None, before)) < 1e-10


@pytest.mark.parametrize("ranges", [(), (0, 1), [(1, 0)], [(0, math.inf)], [(0, 1, 2)]])
def test_bad_ranges(ranges):
    with pytest.raises((TypeError, ValueError), match="range"):
        assert_gradients(tl.sin, *ranges)
