"""Marks from both sides: a mistake costs a mark, and answers that show no work earn nothing."""

from collections import defaultdict

import numpy as np
import pytest

from tests.homework.students import (
    KINDS,
    MISTAKES,
    ROUNDINGS,
    by_hand,
    half_up,
    unearned_papers,
    with_one_mistake,
)
from tinygrad_lecture import MLP
from tinygrad_lecture.lecture import Exercise, Homework, exercise, mark


@pytest.fixture(scope="module", params=KINDS, ids=str)
def students(request):
    """A problem for each habit of rounding. The benchmark does the same for a whole class."""
    activation, output = request.param
    homework = Homework([2, 3, 2, 1], range(8), "both sides", activation=activation, output=output)
    return list(zip(homework.values(), ROUNDINGS, strict=True))


def test_right_work_gets_full_marks(students):
    assert all(problem.check(**by_hand(problem, *habit)) for problem, habit in students)


def test_one_mistake_at_any_step_costs_at_most_two_marks(students):
    mistakes = list(MISTAKES.values())
    for step, where in enumerate(students[0][0].answers()):
        for k in step, step + 3:
            problem, habit = students[k % len(students)]
            paper = with_one_mistake(problem, habit, where, mistakes[k % len(mistakes)])
            assert problem.check(**paper).score >= 20, where


def test_papers_without_work_average_at_most_two_marks(students):
    source, scores = np.random.default_rng(0), defaultdict(list)
    for k, (problem, habit) in enumerate(students[:5]):
        for name, paper in unearned_papers(problem, students[k - 1][0], habit, source).items():
            scores[name].append(problem.check(**paper).score)
    assert all(np.mean(each) <= 2 for each in scores.values()), scores


def test_a_sign_that_switches_units_off_costs_one_mark_though_zeros_follow():
    with_zeros = 0
    for problem in Homework([2, 3, 2, 1], range(12), "zeros").values():
        paper = with_one_mistake(problem, ROUNDINGS[0], "a2", MISTAKES["wrong sign"])
        assert problem.check(**paper).score == 21
        with_zeros += not paper["grad_W1"].any()
    assert with_zeros


def test_a_lone_neuron_is_allowed_its_one_mistake():
    problem = exercise([2, 1], output="sigmoid")
    paper = with_one_mistake(problem, ROUNDINGS[0], "a2", MISTAKES["1 too large"])
    assert problem.check(**paper).score == 7


def test_the_sheet_states_the_rule_and_the_slope_of_relu_at_0():
    sheet = " ".join(str(Exercise(MLP.from_weights([[[1, 1]], [[2]]]), [1, -1], 1)).split())
    assert "A mistake costs one mark" in sheet and "slope of ReLU at 0 to be 0" in sheet
    assert "ReLU" not in str(exercise(activation="tanh"))


def problems(activation, output, seeds=3):
    return [
        exercise([2, 3, 2, 1], s, activation=activation, output=output) for s in range(7, 7 + seeds)
    ]


def test_zeros_in_place_of_the_backward_pass_count_as_not_answered():
    problem = exercise(seed=7)
    answers = by_hand(problem)
    for name in answers:
        if name.startswith(("delta", "grad")):
            answers[name] = np.zeros_like(answers[name])
    answers["new_W1"] = problem.run.W(1)
    marks = problem.check(**answers)
    assert not any(marks[name].score for name in answers if name.startswith(("delta", "grad")))
    assert marks["new_W1"].verdict == "wrong" and marks["y"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_old_weights_are_no_update(kind):
    for problem in problems(*kind, 5):
        old = {f"new_W{l}": problem.run.W(l) for l in (1, 2, 3)}
        old |= {f"new_b{l}": problem.run.b(l) for l in (2, 3, 4)}
        for earlier in {}, by_hand(problem, half_up, True):
            marks = problem.check(**earlier | old)
            assert all("update is missing" in marks[name].slip for name in old)
        assert "two decimals" in str(problem)


def test_a_small_step_asks_for_more_decimals():
    problem = exercise(seed=7, lr=0.001)
    assert "four decimals" in str(problem)
    assert problem.check(**by_hand(problem, lambda x: round(float(x), 4), True))
    assert not problem.check(new_W2=problem.run.W(2)).score


@pytest.mark.parametrize("size", [1e-2, 1e-4, 1e-7])
@pytest.mark.parametrize("factor", [-1, 0, 0.5, 2, 3])
def test_being_small_is_no_excuse(size, factor):
    problem = Exercise(MLP.from_weights([[[1]], [[1.3 * size]]], None, "tanh"), 0.4, 1)
    right = problem.answers()["delta2"].item()
    assert problem.check(delta2=float(f"{right:.2g}"))
    assert not problem.check(delta2=float(f"{factor * right:.2g}")).score


def test_one_decimal_is_too_few():
    problem = Exercise(MLP.from_weights([[[0.25]]]), 1, 0)
    for answer in 0.2, 0.3:
        assert problem.check(y=answer)["y"].verdict == mark(answer, 0.25).verdict == "rough"


def test_two_figures_excuse_only_an_answer_that_keeps_to_two():
    problem = exercise(seed=7)  # new W⁽²⁾ is [[0.8, -2, 0.85], [2.2, -1, -1.85]]
    assert problem.check(new_W2=[[0.8, -2, 0.85], [2.2, -1, -1.9]])
    assert not problem.check(new_W2=[[0.8, -2, 0.85], [2.2, -1, -1.88]])


def test_cutting_digits_off_is_allowed_only_as_far_as_it_goes():
    assert mark("0.26, -0.17", [0.2666, -0.1788])
    problem = Exercise(MLP.from_weights([[[2, 1]]]), [0.03, 2], 1.06)
    assert problem.check(new_W1=[[1.99, 0.8]])  # 1.997, whose change is far below the last digit
    for answer, right in (0.24, 0.25), (0.24, 0.253), (0.26, 0.251), (0.2, 0.26), (0.01, 0.038):
        assert not mark(answer, right)


def test_a_slip_that_gives_zeros_is_named():
    problem = Exercise(MLP.from_weights([[[1, 1]]], [[0.5]]), [1, -1], 2)
    assert problem.check(a2=0)["a2"].slip == "the bias is missing"


def test_no_slip_is_claimed_that_does_not_give_the_answer():
    assert mark(0, 0.003).verdict == "wrong" and "sign" not in str(mark(0, 0.003))
    assert "sign" not in str(mark([0, 0], [0.001, -0.004])) + str(mark(-0.01, 0.003))
    assert "sign" in str(mark(-0.003, 0.003))


def test_several_honest_mistakes_each_cost_one_point():
    problem = exercise(seed=7)
    W, b = problem.net.weights()
    b = [b[0] + [0.5, 0, 0], b[1] + [0, 1], b[2] + 2.5]  # an addition gone wrong in each layer
    answers = by_hand(Exercise(MLP.from_weights(W, b), problem.x, problem.t))
    marks = problem.check(**{name: x for name, x in answers.items() if "new_b" not in name})
    assert [name for name in marks if not marks[name].score] == ["a2", "a3", "a4"]


def test_half_an_answer_is_not_carried():
    marks = exercise(seed=7).check(delta4=-1, delta3=[-1, None])
    assert marks["delta3"].verdict == "blank"


def test_the_last_bit_of_a_weight_changes_no_mark():
    problem = exercise([2, 3, 2, 1], 8, activation="tanh")
    W, b = problem.net.weights()
    nudged = MLP.from_weights([np.nextafter(matrix, 9) for matrix in W], b, "tanh")
    twin = Exercise(nudged, problem.x, problem.t, problem.lr)
    right = problem.answers()["delta2"]
    verdicts = [
        [p.check(delta2=(right * scale).round(4))["delta2"].verdict for p in (problem, twin)]
        for scale in np.linspace(1, 1.3, 60)
    ]
    assert {tuple(pair) for pair in verdicts} == {("right", "right"), ("wrong", "wrong")}
