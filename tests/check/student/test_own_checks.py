"""`check --checks`: a lecturer's own checks on each student's functions."""

import json
from pathlib import Path

import pytest

from benchmarks.marking_cases import changed
from tests.check.student.test_downloads import grades
from tests.check.student.test_submissions import notebook, write
from tinygrad_lecture.cli import main

CHECKS = """\
import numpy as np
import layers
from tinygrad_lecture.check import check_backward

def test_affine(affine_forward, affine_backward):
    assert check_backward(affine_forward, affine_backward, x="N D", w="D M", b="M")

def check_relu(relu, x=np.array([-1.0, 2.0])):
    assert np.array_equal(relu(x), layers.relu(x)), "ReLU keeps what is positive."
"""
AFFINE = """\
import numpy as np

def affine_forward(x, w, b):
    return x @ w + b, (x, w)

def affine_backward(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(axis=0)
"""
RELU = "import numpy as np\ndef relu(x):\n    return np.maximum(x, 0)\n"
RIGHT = AFFINE + RELU
TRAINS = """
import absent, time
def train(*layers):
    time.sleep(60)
X = absent.load()
relu(X)
train(affine_forward, affine_backward, relu)
weights = train(relu)
"""


def relu_that(does):
    return changed("return np.maximum(x, 0)", does, source=RIGHT)


# What is handed in, the verdicts of the two checks, and words in the feedback.
CLASS = {
    "right.py": (RIGHT, "pass pass", "passes every check"),
    "trains.py": (RIGHT + TRAINS, "pass pass", ""),
    "hw.ipynb": (notebook("%pip install x", AFFINE, "x = (", RELU, TRAINS), "pass pass", ""),
    "prints.py": (relu_that("print('x' * 99); return x * (x > 0)"), "pass pass", ""),
    "apart": (
        {
            "hw/a 1.py": AFFINE,
            "hw/a 2.py": "from layers import *\nrelu = lambda x: positive(x)",
            "hw/layers.py": "def positive(x): return x * (x > 0)\nwhile True: pass",
        },
        "pass pass",
        "",
    ),
    "sign.py": (changed("x.T @ dout", "-x.T @ dout", source=RIGHT), "fail pass", "sign"),
    "leaky.py": (relu_that("return x"), "pass fail", "ReLU keeps what is positive."),
    "blank.py": (relu_that("pass"), "pass fail", ""),
    "typo.py": (relu_that("return y"), "pass fail", "relu, in typo.py, raises NameError"),
    "quits.py": (relu_that("import os; os._exit(0)"), "pass fail", "ended Python"),
    "half.py": (RELU, "missing pass", "no affine_forward or affine_backward"),
    "borrowed": ({"hw.py": AFFINE + "from layers import relu"}, "pass missing", ""),
    "wrapped": ({"hw.py": relu_that("import layers; return layers.relu(x)")}, "pass fail", ""),
    "empty.py": ("", " ", "defines none of"),
    "unparsable.py": (RIGHT + "def (", " ", "SyntaxError"),
    "two": ({"a.py": RIGHT, "b.py": relu_that("return x")}, " ", "a.py earns 2, b.py earns 1"),
}


@pytest.fixture(autouse=True)
def with_checks_and_a_model_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("course", {"checks.py": CHECKS, "layers.py": RIGHT})


def test_a_class_from_both_sides():
    write("class", {name: content for name, (content, _, _) in CLASS.items()})
    rows = {row["submission"]: row for row in grades("class", "--checks", "course/checks.py")}
    given = {name: f"{row['test_affine']} {row['check_relu']}" for name, row in rows.items()}
    assert given == {name: verdicts for name, (_, verdicts, _) in CLASS.items()}
    for name, (_, verdicts, words) in CLASS.items():
        assert words in rows[name]["feedback"]
        assert rows[name]["score"] == ("" if name == "two" else str(verdicts.count("pass")))
    assert (rows["sign.py"]["culprit"], rows["sign.py"]["slip"]) == ("test_affine", "sign")


def test_an_endless_function_costs_only_its_own_check_on_gradescope():
    write("submission/hw.py", relu_that("while True: pass"))
    words = ["--checks", "course/checks.py", "--timeout", "5", "--out", "results.json"]
    assert main(["check", "submission", *words]) == 1
    results = json.loads(Path("results.json").read_bytes())
    assert results["score"] == 1 and [test["score"] for test in results["tests"]] == [1, 0]
    assert "after 5 s" in results["tests"][1]["output"]


def test_a_check_may_return_its_answer_and_take_a_class():
    write("hw.py", "class Net:\n    size = 3\ndef square(x): return x * x")
    write(
        "checks.py",
        "from tinygrad_lecture import gradcheck\n"
        "def test_a(Net): return Net.size == 3\n"
        "def test_b(Net): return Net.size == 4\n"
        "def test_c(square): return gradcheck(square, 2.0, grad=lambda x: x)\n"
        "def test_d(square): assert square(2) == 5\n",
    )
    (row,) = grades("hw.py", "--checks", "checks.py")
    assert [row[f"test_{k}"] for k in "abcd"] == ["pass", "fail", "fail", "fail"]
    assert (
        "FAIL" in row["feedback"].partition("test_c: ")[2] and "square(2) == 5" in row["feedback"]
    )


@pytest.mark.parametrize(
    ("checks", "cause"),
    [
        ("def (", "SyntaxError"),
        ("\nimport absent", "line 2 of checks.py raises ModuleNotFoundError"),
        ("from tinygrad_lecture import check_engine", "no function whose name starts"),
        ("def test_a(): pass", "no parameter"),
        ("def test_a(relu): yield False", "yield"),
        ("def test_a(relu):\n    assert nq.all(relu(1))", "line 2 of checks.py raises NameError"),
        ("def test_a(rellu): pass", "rellu, which no submission defines"),
        ("def test_a(relu):\n    relu(1).shpe", "line 2 of checks.py raises AttributeError"),
        (
            "from tinygrad_lecture import check_backward\n"
            "def test_a(affine_forward, affine_backward):\n"
            "    assert check_backward(affine_forward, affine_backward)",
            "give the shape of each input",
        ),
        (
            "from tinygrad_lecture import check_backward\ndef test_a(relu):\n"
            "    assert check_backward(relu, lambda d, x: d, x='N', reference=lambda x: nq.abs(x))",
            "NameError",
        ),
    ],
    ids=range(10),
)
def test_a_fault_in_the_checks_is_said_once_and_marks_nobody(capsys, checks, cause):
    write("class", {"a.py": RIGHT, "b.py": RIGHT, "c.py": "", "checks.py": checks})
    assert main(["check", "class", "--checks", "class/checks.py", "--out", "grades.csv"]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err and printed.err.count("\n") == 1 and not printed.out
    assert not Path("grades.csv").exists()


def test_a_class_that_has_all_left_a_blank_is_still_marked(capsys):
    write("class", dict.fromkeys(["a.py", "b.py"], "def forward(x): ..."))
    write("checks.py", "def test_a(forward):\n    out, cache = forward(1)")
    assert [row["score"] for row in grades("class", "--checks", "checks.py")] == ["0", "0"]
    assert "Nobody passes test_a" in capsys.readouterr().out


def test_a_mistake_with_no_name_is_not_counted_as_one_kind(capsys):
    write("class", {name: CLASS[name][0] for name in ("sign.py", "leaky.py")})
    assert main(["check", "class", "--checks", "course/checks.py"]) == 1
    printed = capsys.readouterr().out
    assert "Commonest mistakes: sign 1." in printed and "check_relu\n" in printed
    assert "unknown" not in printed
