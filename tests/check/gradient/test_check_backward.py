"""`check_backward` passes right layers in every style, and explains what is wrong with the rest."""

import copy
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_lecture
from benchmarks import numpy_layers as layers
from benchmarks.numpy_cases import RIGHT, edited, wrong_cases
from tinygrad_lecture import check_backward
from tinygrad_lecture.check.gradient.backward_inputs import Inputs, has_gradient

AFFINE = {"x": "N D", "w": "D M", "b": "M"}


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def checked(case):
    return check_backward(case.forward, case.backward, no_grad=case.no_grad, **case.inputs)


def assert_the_code_shows_it(report, capsys, *functions):
    """Pasted, it raises or prints what its last comment says."""
    names = {"np": np} | {function.__name__: function for function in functions}
    comment = report.code.rpartition("  # ")[2]
    if comment.startswith("raises"):
        with pytest.raises(Exception) as raised:
            exec(report.code, names)
        assert comment == f"raises {raised.type.__name__}"
        return
    exec(report.code, names)
    printed, (given, right) = capsys.readouterr().out.strip(), comment.split(", should be ")
    assert given != right
    assert printed == given or float(printed) == pytest.approx(float(given), 1e-5, nan_ok=True)


@each([case for case in RIGHT if case.twin])
def test_the_layers_called_right_agree_with_pytorch(case):
    torch = pytest.importorskip("torch")
    described = Inputs(case.inputs)
    inputs = described.make(described.sizes_to_try()[0], seed=0)
    tensors = {k: torch.tensor(x) if isinstance(x, np.ndarray) else x for k, x in inputs.items()}
    wanted = [k for k, x in inputs.items() if has_gradient(x) and k not in case.no_grad.split()]
    for name in wanted:
        tensors[name].requires_grad_()
    right = case.twin(torch.nn.functional, **tensors)
    dout = np.random.default_rng(0).normal(size=right.shape) if right.ndim else np.array(1.0)
    right.backward(torch.tensor(dout))

    result = case.forward(**copy.deepcopy(inputs))
    out, *rest = result if isinstance(result, tuple) else (result, *inputs.values())
    given = case.backward(*[dout, *rest][-case.backward.__code__.co_argcount :])
    if isinstance(given, dict):
        given = list(given.values())
    given = [given] if isinstance(given, np.ndarray) else [x for x in given if x is not None]
    np.testing.assert_allclose(out, right.detach(), atol=1e-6)
    for name, gradient in zip(wanted, given, strict=True):
        np.testing.assert_allclose(gradient, tensors[name].grad, atol=1e-6)


@each(RIGHT)
def test_a_right_layer_passes(case):
    assert checked(case)


@each(list(wrong_cases())[::3])  # the benchmark takes them all
def test_a_mistake_is_named_and_shown(case, capsys):
    report = checked(case)
    assert report.verdict == "fail" and report.slips == case.slips
    assert_the_code_shows_it(report, capsys, case.forward, case.backward)


def test_a_failure_is_shrunk_to_the_smallest_shapes_and_simplest_numbers():
    backward = edited(layers.affine_back, "dout.sum", "dout.mean")
    report = check_backward(layers.affine, backward, **AFFINE)
    assert report.code.splitlines() == [
        "x = np.array([[1.0], [1.0]])",
        "w = np.array([[1.0]])",
        "b = np.array([1.0])",
        "dout = np.array([[1.0], [1.0]])",
        "out, cache = affine(x, w, b)",
        "dx, dw, db = affine_back(dout, cache)",
        "print(db[0])  # 1, should be 2",
    ]
    assert json.loads(json.dumps(report.as_dict()))["slips"] == {"b": "scale"}


@pytest.mark.parametrize(
    ("old", "new", "sizes"),
    [
        ("dout.sum(axis=0)", "dout.sum(axis=0).squeeze()", {"N": 4, "D": 3, "M": 1}),
        ("dx, dw,", "dx, dw if dw.T.shape != w.shape else dw.T,", {"N": 4, "D": 4, "M": 4}),
    ],
)
def test_a_mistake_that_needs_a_size_of_1_or_equal_sizes_is_found(old, new, sizes, capsys):
    backward = edited(layers.affine_back, old, new)
    report = check_backward(layers.affine, backward, **AFFINE)
    assert report.verdict == "fail" and report.sizes == sizes
    assert_the_code_shows_it(report, capsys, layers.affine, backward)


def test_a_reference_catches_a_forward_pass_that_is_wrong_with_a_backward_pass_to_match(capsys):
    def forward(x):
        return x

    def backward(dout, x):
        return dout

    assert check_backward(forward, backward, x="N D")
    report = check_backward(forward, backward, reference=layers.relu, x="N D")
    assert report.code.endswith("print(out[0, 0])  # -1, should be 0")
    assert_the_code_shows_it(report, capsys, forward)
    assert "shape" in check_backward(forward, backward, reference=np.ravel, x="N D").reason
    assert check_backward(layers.tanh_float32, layers.tanh_back, reference=np.tanh, x="N D")
    with pytest.raises(ZeroDivisionError):  # a broken reference must not cost a student marks
        check_backward(forward, backward, reference=lambda x: 1 / 0, x="N D")


def test_inputs_go_by_name_if_the_names_match_and_otherwise_in_order():
    assert check_backward(layers.affine, layers.affine_back, b="M", w="D, M", x="(N, D)")
    assert check_backward(layers.affine, layers.affine_back, X="N D 2", W=wide, bias="M")


def wide(D, M):
    return np.random.randn(2 * D, M)


def test_a_layer_may_be_an_object_that_keeps_its_own_cache():
    class Square:
        def forward(self, x):
            self.x = x
            return x * x

        def backward(self, dout):
            return 2 * self.x * dout

    layer = Square()
    assert check_backward(layer.forward, layer.backward, x="N")
    assert not hasattr(layer, "x")


def test_dropout_may_have_a_generator_of_its_own():
    generator = np.random.default_rng(0)

    def forward(x):
        mask = 2.0 * (generator.random(x.shape) < 0.5)
        return x * mask, mask

    assert check_backward(forward, layers.dropout_back, x="N D")


def test_a_loss_may_return_its_own_gradient():
    assert check_backward(lambda x: (x @ x, 2 * x), lambda dx: dx, x="N")
    assert check_backward(lambda x: (x @ x, x), lambda dx: dx, x="N").slips == {"x": "scale"}


def test_an_input_may_be_one_number():
    assert check_backward(lambda x, s: s * x, lambda d, x, s: (s * d, d @ x), x="N", s="")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (None, "returns nothing yet"),
        ((..., ..., ...), "returns nothing yet"),
        ((0, 0), "should return dx, dw, db, but it returns 2 things"),
        ({"dx": 0, "dW": 0, "db": 0}, "but its keys are dx, dW, db"),
        ((np.zeros((3, 4)), None, ...), "nothing for dw, db"),
    ],
)
def test_unfinished_work_fails_and_says_what_is_missing(given, words):
    report = check_backward(layers.affine, lambda dout, cache: given, **AFFINE)
    assert report.verdict == "fail" and words in report.reason


def test_a_forward_pass_that_gives_nan_earns_no_pass_unless_a_size_is_1():
    report = check_backward(np.log, lambda dout, x: dout / x, x="N D")
    assert report.verdict == "inconclusive" and "nan" in report.reason

    def backward(dout, x):
        return dout * 2 * (x - x.mean()) / (len(x) - 1)

    assert check_backward(lambda x: x.var(ddof=1), backward, x="N")


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({}, "shape of each input"),
        ({"x": (3, 4)}, "shape of each input"),
        ({"x": "2*N"}, "shape of x"),
        ({"x": "N 0"}, "shape of x"),
        ({"x": lambda N: np.full(N, np.nan)}, "input x"),
        ({"x": "N", "no_grad": "t"}, "no_grad names t"),
    ],
)
def test_a_bad_description_is_an_error(inputs, words):
    with pytest.raises((TypeError, ValueError), match=words):
        check_backward(layers.relu, layers.relu_back, **inputs)


def test_it_leaves_the_arguments_and_the_generator_as_they_were(capsys):
    def noisy(x, keep):
        print("forward")
        x *= 2
        return layers.dropout(x, keep)

    x, state = np.array([1.0, -2.0, 3.0]), np.random.get_state()
    assert check_backward(noisy, layers.dropout_back, x=x, keep=0.8).slips
    assert x.tolist() == [1, -2, 3] and not capsys.readouterr().out
    assert np.random.rand() == (np.random.set_state(state) or np.random.rand())


CHECKS = """
import unittest
from tinygrad_lecture import check_backward

def test_bare():
    assert check_backward(lambda x: 3 * x, lambda dout, x: -3 * dout, x="N")

class Marks(unittest.TestCase):
    def test_it(self):
        self.assertTrue(check_backward(lambda x: 3 * x, lambda dout, x: -3 * dout, x="N"))

if __name__ == "__main__":
    test_bare()
"""


@pytest.mark.parametrize(
    "command",
    ["checks.py", "-m unittest checks", "-m pytest -p no:cacheprovider checks.py -k bare"],
)
def test_an_autograder_shows_the_explanation_and_no_file_is_written(command, tmp_path):
    (tmp_path / "checks.py").write_text(CHECKS, "utf-8")
    env = os.environ | {"PYTHONPATH": str(Path(tinygrad_lecture.__file__).parent.parent)}
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, *command.split()], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.search(r"(?m)^ +print\(dx\[0\]\)  # -3, should be 3\b", done.stdout + done.stderr)
    assert os.listdir(tmp_path) == ["checks.py"]


def gated(x, c):
    """Two outputs and a cache, as an LSTM step has."""
    return np.tanh(x * c), x * c, (x, c)


def test_each_of_several_outputs_has_its_own_dout(capsys):
    def right(dh, dc, cache):
        x, c = cache
        dc += dh / np.cosh(x * c) ** 2
        return dc * c, dc * x

    def forgets_dc(dh, dc, cache):
        return right(dh, 0 * dc, cache)

    assert check_backward(gated, right, x="N H", c="N H")
    report = check_backward(gated, forgets_dc, x="N H", c="N H")
    assert report.slips == {"x": "unknown", "c": "unknown"}
    assert_the_code_shows_it(report, capsys, gated, forgets_dc)


def test_gradients_in_the_wrong_order_are_called_that():
    report = check_backward(np.dot, lambda d, x, w: (x.T @ d, d @ w.T), x="N D", w="D M")
    assert "What was given as dw is the right dx" in report.reason


def test_the_square_root_in_attention_is_not_taken_for_a_forgotten_two():
    def scores(q, k):
        return q @ k.T / np.sqrt(q.shape[1])

    report = check_backward(scores, lambda d, q, k: (d @ k, d.T @ q), q="N D", k="M D")
    assert "the square root of the last size of q" in report.reason
