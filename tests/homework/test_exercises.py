import itertools
import json
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.homework.students import ROUNDINGS, by_hand, half_up
from tinygrad_lecture import MLP, Value, lecture, squared_error
from tinygrad_lecture.lecture import Exercise, exercise, mark

SHAPES = [[2, 3, 2, 1], [2, 2, 1], [3, 3, 3, 2], [1, 4, 1], [4, 6, 5, 4, 3]]
DELTA3, DELTA2 = np.array([-0.12, 0.08]), np.array([-0.16, 0, 0.02])
GRAD_W2 = np.array([[-0.06, 0, -0.12], [0.04, 0, 0.08]])


@pytest.fixture
def worked():
    return Exercise(lecture.worked_example(), [1, -1], 1)


KINDS = [("relu", "linear"), ("relu", "softmax"), ("tanh", "linear"), ("sigmoid", "sigmoid")]


@pytest.mark.parametrize("sizes", [*SHAPES, [2, 2, 2, 2, 2, 2, 2, 1], [10, 10, 10, 10]])
@pytest.mark.parametrize("bias", [True, False])
def test_problems_are_friendly_with_a_dead_unit_and_no_kink(sizes, bias):
    for seed in range(4):
        run = exercise(sizes, seed, bias=bias).run
        assert run.sizes == sizes
        assert any((layer.a < 0).any() for layer in run.layers[:-1])
        for layer in run.layers:
            assert layer.a.all() and np.abs(layer.a).max() <= 3
            assert not (2 * np.append(layer.a, layer.delta) % 1).any()
        assert all(layer.grad_W.any() for layer in run.layers)


def test_the_seed_decides_the_problem():
    assert str(exercise([2, 3, 1], 7)) == str(exercise([2, 3, 1], 7)) != str(exercise([2, 3, 1], 8))
    fresh = exercise([2, 3, 1], seed=None)
    assert str(exercise([2, 3, 1], fresh.seed)) == str(fresh) and "seed" not in str(fresh)
    assert str(exercise(seed="week 3")) == str(exercise(seed="week 3")) != str(exercise(seed="w"))
    assert str(exercise(seed=" 7")) == str(exercise(seed=7))


@pytest.mark.parametrize(("activation", "output"), KINDS)
def test_a_student_who_rounds_is_never_marked_wrong(activation, output):
    source = random.Random(0)
    for seed, sizes in enumerate([[2, 3, 2, 2], [2, 2, 2], [3, 3, 3, 3]]):
        problem = exercise(sizes, seed, activation=activation, output=output)
        for name, right in by_hand(problem).items():
            assert problem.answers()[name] == approx(np.array(right), abs=1e-12)
        for rounding in ROUNDINGS:
            answers = by_hand(problem, *rounding)
            assert problem.check(**answers)
            assert problem.check(**dict(source.sample(sorted(answers.items()), 3)))


@pytest.mark.parametrize(("activation", "output"), KINDS)
def test_nor_is_one_who_rounds_on_a_whim_or_goes_on_from_a_mistake(activation, output):
    source = random.Random(0)
    problem = exercise([3, 3, 3, 2], 5, activation=activation, output=output)
    answers = by_hand(problem, lambda x: source.choice([float, half_up])(x), each_operation=True)
    assert problem.check(**answers)
    assert problem.check(**answers | {"y": problem.run.y})  # pasted from "unrounded, it is"

    misread = Exercise(problem.net, problem.x, [1 - t for t in problem.t], problem.lr)
    answers = by_hand(misread, half_up, each_operation=True)
    marks = problem.check(**answers | {"loss": None})
    assert [name for name in marks if marks[name].verdict == "wrong"] == ["delta4"]


@pytest.mark.parametrize(("activation", "output"), KINDS)
def test_rounding_is_no_excuse_for_an_error_signal_half_as_large_again(activation, output):
    for seed, sizes in enumerate([[2, 3, 2, 2], [3, 3, 3, 3], [3, 4, 4, 2]]):
        problem = exercise(sizes, seed, activation=activation, output=output)
        for name in "delta2", "delta3":
            right = np.array(by_hand(problem)[name])
            for k in np.flatnonzero(right):
                answer = right + 0.5 * right * np.eye(len(right))[k]
                assert problem.check(**{name: answer.round(3)})[name].verdict == "wrong"


def test_an_answer_that_is_far_off_is_never_right_even_if_rounding_could_explain_it(worked):
    for answer in [-0.1, -0.1], [-0.1, 0]:  # it is [-0.1, -0.05]
        assert worked.check(grad_W3=answer)["grad_W3"].verdict == "rough"
    # y = 100 tanh(1.004) − 76 is 0.33, but 0 once z is rounded.
    touchy = Exercise(MLP.from_weights([[[1]], [[100]]], [[0], [-76]], "tanh"), 1.004, 0)
    assert touchy.check(y=0.15)["y"].verdict == "rough"
    assert touchy.check(z2=0.76, y=0)


@pytest.mark.parametrize(
    "answer",
    [
        [-0.12, 0.08],
        (-0.12, 0.08),
        [[-0.12], [0.08]],
        [[-0.12, 0.08]],
        DELTA3.astype(np.float32),
        DELTA3[:, None],
        pd.Series(DELTA3),
        pd.DataFrame(DELTA3),
        [Fraction(-3, 25), Decimal("0.08")],
        [Value(-0.12), np.float64(0.08)],
        ["-3/25", " 0,08 "],
        "−0.12, .08",
        "[-0.12; 8e-2]",
        "(- 3 / 25, 2/25)ᵀ",
        "-0,12 0,08",
        "δ3 ≈ [-0.12, 0.08]",
        "delta3 = -0.12, 0.08",
    ],
)
def test_a_vector_may_be_typed_in_many_ways(worked, answer):
    assert worked.check(delta3=answer)


@pytest.mark.parametrize(
    "answers",
    [
        {"grad_W2": pd.DataFrame(GRAD_W2)},
        {"grad_W2": GRAD_W2.ravel()},
        {"grad_W2": "[[-0.06, 0, -0.12], [0.04, 0, 0.08]]"},
        {"grad_W2": "-0.06 -0 -0.12\n0.04 0 0.08\n"},
        {"grad_W3": [[-0.1], [-0.05]]},
        {"delta": {4: -0.1, 3: DELTA3}, "grad_w_2": GRAD_W2, "δ2": DELTA2},
        {"delta4": [[-0.1]], "z4": "0,9", "loss": "1/200"},
        {"z2": ["½", 0, 1], "loss": 0.01},
    ],
)
def test_matrices_numbers_and_names_may_be_too(worked, answers):
    assert worked.check(**answers)


@pytest.mark.parametrize("blank", [None, ..., "", "?", [], [..., ...], [None, 0.08]])
def test_a_blank_is_neither_an_error_nor_wrong(worked, blank):
    marks = worked.check(delta3=blank, delta2=DELTA2)
    assert marks["delta3"].verdict == "blank" and marks["delta2"] and not marks
    assert mark(blank, DELTA3).verdict == "blank"


@pytest.mark.parametrize(
    "answer",
    [
        *("no idea", [[1], [2, 3]], [np.nan, 1], ["1/0", 1], [1j, 1], len, ["1 2", 3], 10**400),
        *(range(10**12), np.broadcast_to(0, (10**6, 10**6)), [[[[[[1]]]]]]),
    ],
)
def test_what_cannot_be_read_says_so(worked, answer):
    assert worked.check(delta3=answer)["delta3"].verdict == "unreadable"


@pytest.mark.parametrize(
    ("name", "answer", "comment"),
    [
        ("delta2", [-0.16, 0.16, 0.02], "∂ℓ/∂z, not δ"),
        ("delta2", -DELTA2, "sign"),
        ("delta4", 0.1, "y − t, not t − y"),
        ("delta4", -0.2, "twice"),
        ("delta2", [-0.08, 0, 0.02], "multiplies by z"),
        ("grad_W2", GRAD_W2.T, "transposed"),
        ("grad_W1", [[-0.16, 0.16], [0.16, -0.16], [0.02, -0.02]], "∂ℓ/∂z where δ"),
        ("grad_W2", np.outer(DELTA3, [0.5, -1, 1]), "input is z⁽²⁾"),
        ("grad_W2", [[-0.06, 0, -0.12], [0, 0, 0.08]], "row 2, column 1"),
        ("z2", [0.5, -1, 1], "activation"),
        ("a2", [0.5, -1.5, 2], "bias"),
        ("new_b3", [-0.012, -0.242], "subtracts"),
        ("delta3", [1, 2, 3], "2 numbers, not 3"),
        ("delta3", [0, 0], "again"),
    ],
)
def test_slips_are_named(worked, name, answer, comment):
    result = worked.check(**{name: answer})[name]
    assert result.verdict == "wrong" and comment in result.comment


def test_working_from_the_digits_on_the_sheet_is_right():
    for seed in range(20):
        net, copied = MLP(1, [1, 1], "tanh", seed=seed), MLP(1, [1, 1], "tanh", seed=seed)
        for p in copied.parameters():
            p.data = float(f"{p.data:.4g}")
        assert Exercise(net, 2, 1).check(**Exercise(copied, 2, 1).answers())


def test_square_matrices_show_their_transposition():
    for seed in range(10):
        problem = exercise([3, 3, 3, 1], seed)
        assert "transposed" in problem.check(grad_W2=problem.run.grad_W(2).T)["grad_W2"].comment


def test_a_mistake_counts_once(worked):
    delta3 = np.array([-0.3, 0.08])
    delta2 = np.array([-0.34, 0, -0.07])
    marks = worked.check(
        delta4=-0.1,
        delta3=delta3,
        delta2=delta2,
        grad_W3=[-0.1, -0.05],
        grad_W2=np.outer(delta3, [0.5, 0, 1]),
        grad_W1=np.outer(delta2, [1, -1]) + np.array([[0, 0], [0, 0], [0.5, 0]]),
    )
    verdicts = [result.verdict for result in marks.values()]
    assert verdicts == ["right", "wrong", "carried", "right", "carried", "wrong"]
    assert "δ⁽³⁾" in marks["delta2"].comment
    assert marks["grad_W1"].comment == "a new mistake: look again at row 3, column 1"


def test_a_mistake_is_followed_through_answers_left_out(worked):
    marks = worked.check(y=1.9, grad_W1=-9 * np.outer(DELTA2, [1, -1]))
    assert [result.verdict for result in marks.values()] == ["wrong", "carried"]


def test_any_entry_that_is_off_by_a_quarter_is_caught():
    problem = exercise([2, 3, 2, 1], 7)
    for name, right in problem.answers().items():
        for k, step in itertools.product(range(right.size), (-0.25, 0.25)):
            answer = right.ravel() + step * np.eye(right.size)[k]
            assert problem.check(**{name: answer})[name].verdict == "wrong"


def test_marking_one_answer():
    assert mark(0.33, 1 / 3) and mark("1 1/2", 1.5) and mark(0.003, 0.00251) and mark(6, Value(6))
    assert mark(3 * 0.333, 1)
    assert not any([mark(1023, 1024), mark(0, 0.003), mark(0.4, 1 / 3), mark(-2, 2)])
    assert "add them" in str(mark(3, 17.25, hint="add them"))
    assert "17" not in str(mark(3, 17.25))
    assert "<b>x" not in mark("<b>x", 1)._repr_html_()


def test_the_score_is_out_of_every_question(worked):
    marks = worked.check(y=0.9, delta4=0.1, grad_b4=0.1, delta3=None, loss="?!")
    assert (marks.score, marks.out_of) == (2, 22)
    assert [row["score"] for row in marks.table()] == [1, 0, 0, 0, 1]
    assert json.loads(json.dumps(marks.as_dict()))["marks"]["grad_b4"]["verdict"] == "carried"


def test_the_published_numbers_of_mazurs_example_are_right():
    """Matt Mazur, "A Step by Step Backpropagation Example", which leaves the biases alone."""
    W = [[[0.15, 0.2], [0.25, 0.3]], [[0.4, 0.45], [0.5, 0.55]]]
    net = MLP.from_weights(W, [[0.35, 0.35], [0.6, 0.6]], "sigmoid", "sigmoid")
    problem = Exercise(net, [0.05, 0.1], [0.01, 0.99], lr=0.5, loss=squared_error)
    assert problem.check(
        z2=[0.593269992, 0.596884378],
        y=[0.75136507, 0.772928465],
        loss=0.298371109,
        delta3=[0.138498562, -0.0380982365],
        new_W2=[[0.35891648, 0.408666186], [0.511301270, 0.561370121]],
        new_W1=[[0.149780716, 0.19956143], [0.24975114, 0.29950229]],
    )
    assert "½ Σₖ (yₖ − tₖ)²" in str(problem) and "five decimals" in str(problem)
    assert "0.1497807" in str(problem.solution()) and "y(1 − y) ⊙" in str(problem.solution())
    assert "output's slope" in problem.check(delta3=[0.7414, -0.2171])["delta3"].slip
    assert "missing" in problem.check(new_W1=W[0])["new_W1"].slip
    uphill = 2 * np.array(W[0]) - problem.answers()["new_W1"]
    for answer in uphill.round(5), [[0.14978, 0.19956], [0.25, 0.3]]:
        assert not problem.check(new_W1=answer).score
    with pytest.raises(ValueError, match="binary_cross_entropy or squared_error, not <lambda>"):
        Exercise(net, [0.05, 0.1], [0.01, 0.99], loss=lambda y, t: y[0] - t[0])


def test_bad_requests_are_named(worked):
    with pytest.raises(TypeError, match=r"no question called delta1.*delta2"):
        worked.check(delta1=[1, 2])
    with pytest.raises(ValueError, match="from 1 to 10"):
        exercise([2, 50, 1])
    with pytest.raises(ValueError, match="from 1 to 1,000"):
        Exercise(MLP(100, [20, 1]), [0] * 100, 0)
    with pytest.raises(ValueError, match="one example"):
        Exercise(worked.net, [[1, 2], [3, 4]], [1, 2])


@pytest.mark.parametrize(
    "text", ["≈ -0.25", "'-0,25", "=-1/4", "\u200e-٠٫٢٥", "-2.5×10⁻¹", "-2,5 x 10^-1", "(-0.25)"]
)
def test_a_number_as_other_keyboards_and_spreadsheets_give_it(text):
    assert mark(text, -0.25) and mark(f"{text}； 1", [-0.25, 1])


def test_what_could_be_misread_is_named():
    assert mark("(1.5)", 1.5) and not mark("(1.5)", -1.5)
    assert mark("10²", 102).verdict == "unreadable"


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_squared_error_through_a_softmax(rounding):
    problem = exercise([2, 3, 3], 1, output="softmax", loss=squared_error)
    assert problem.check(**by_hand(problem, *rounding))
    answers = problem.answers()
    assert "softmax" in problem.check(delta3=answers["y"] - problem.t)["delta3"].slip
