"""Practice: hand exercises and the editor in Chromium, and the marking's many cases without it."""

import numpy as np
import pytest

from tests.site.visiting import chromium, site, tab, visit  # noqa: F401
from tinygrad_lecture import lecture
from tinygrad_lecture.site.pages import ByHand, OwnEngine
from tinygrad_lecture.site.pages.own_engine import STAGES, STARTER

BACKWARD = """\
        order, seen = [], set()
        def visit(node):
            if node not in seen:
                seen.add(node)
                for parent, _ in node.parents:
                    visit(parent)
                order.append(node)
        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            for parent, slope in node.parents:
                parent.grad += node.grad * slope
"""
FIRST_STAGE = STARTER.replace("        ...\n", BACKWARD, 1)
# In another style: a closure for each node, and no recursion.
WHOLE = """\
import math
class Scalar:
    def __init__(self, data, *pairs):
        self.data, self.grad, self.children = data, 0, {child for child, _ in pairs}
        self.serial = Scalar.made = getattr(Scalar, "made", 0) + 1
        def push():
            for child, slope in pairs:
                child.grad += slope * self.grad
        self.push = push
    def __add__(a, b): b = lift(b); return Scalar(a.data + b.data, (a, 1), (b, 1))
    def __mul__(a, b): b = lift(b); return Scalar(a.data * b.data, (a, b.data), (b, a.data))
    def __pow__(a, k):
        assert isinstance(k, (int, float))
        return Scalar(a.data ** k, (a, k * a.data ** (k - 1)))
    def __neg__(a): return a * -1
    def __sub__(a, b): return a + -b
    def __truediv__(a, b): return a * b ** -1
    def tanh(a): return Scalar(math.tanh(a.data), (a, 1 - math.tanh(a.data) ** 2))
    def relu(a): return Scalar(max(a.data, 0), (a, a.data > 0))
    def exp(a): return Scalar(math.exp(a.data), (a, math.exp(a.data)))
    def log(a): return Scalar(math.log(a.data), (a, 1 / a.data))
    def backward(self):
        nodes, waiting = {self}, [self]
        while waiting:
            new = waiting.pop().children - nodes
            nodes |= new
            waiting += new
        self.grad = 1
        for node in sorted(nodes, key=lambda node: -node.serial):
            node.push()
def lift(x): return x if isinstance(x, Scalar) else Scalar(x)
"""


def test_a_hand_exercise_is_typed_marked_and_kept(visit):  # noqa: F811
    visitor = visit("by-hand", seed=7, sizes="2-3-1", activation="tanh")
    problem = lecture.exercise([2, 3, 1], 7, activation="tanh")
    for question in problem.questions:
        boxes = visitor.page.locator(f"[data-name={question.name}] input").all()
        for box, x in zip(boxes, np.ravel(question.right), strict=True):
            box.fill(f"{x:.4f}".replace(".", ","))
    assert visitor.wait().press("Mark").text(".score") == "15 out of 15"

    slip = -problem.answers()["delta3"].item()
    visitor.type("δ⁽³⁾, row 1, column 1", f"{slip:.4f}")
    assert "right" not in visitor.text("[data-name=delta3]")
    visitor.press("Next problem").reload()
    assert visitor.press("Mark").text(".score") == "0 out of 15"
    visitor.type("Problem", "7").page.keyboard.press("Control+Enter")
    marks = problem.check(**problem.answers() | {"delta3": round(slip, 4)})
    assert visitor.wait().text(".score") == "14 out of 15"
    assert repr(marks["delta3"]) in visitor.text("[data-name=delta3]")
    assert visitor.link().endswith("#by-hand?sizes=2-3-1&activation=tanh&seed=7")
    assert "solution" in visitor.press("Show solution").text(".solution")
    assert not visitor.press("Next problem").page.locator(".solution").count()


@pytest.mark.parametrize("output", ["linear", "sigmoid", "softmax"])
@pytest.mark.parametrize(("seed", "full"), [(3, True), (4, False)])
def test_only_this_problems_answers_earn_the_marks(output, seed, full):
    page, problem = ByHand(), lecture.exercise([2, 3, 2], seed, output=output)
    page.respond({"open": {"sizes": "2-3-2", "output": output, "seed": "3"}})
    numbers = np.concatenate([np.ravel(x) for x in problem.answers().values()])
    for place, x in enumerate(numbers):
        page.respond({"set": f"answers.{place}", "text": f"{x:.4f}"})
    score = page.respond({"do": ["mark"]})["html"].partition(" out of ")[0].rpartition(">")[2]
    assert int(score) == len(problem.questions) if full else int(score) <= 2


def test_the_largest_problem_has_a_box_for_every_answer():
    page = ByHand()
    page.respond({"open": {"sizes": "5-5-5-5-5"}})
    last = len(page.settings["answers"]) - 1
    frame = page.respond({"set": f"answers.{last}", "text": "<b>"})
    assert not page.message and 'value="&lt;b&gt;"' in frame["html"]
    assert "cannot be read" in page.respond({"do": ["mark"]})["html"]


def marked(code, stage="add"):
    page = OwnEngine()
    page.respond({"open": {"code": code, "stage": stage}})
    html = page.respond({"do": ["mark"]})["html"]
    return page.message or html.partition('class="results"')[2]


@pytest.mark.parametrize(
    ("code", "stage"),
    [
        (FIRST_STAGE, "add"),
        *((WHOLE, stage) for stage in STAGES),
        (FIRST_STAGE + "\n(Value(1) * 2).backward()", "add"),  # a trial of the next stage
        (FIRST_STAGE + "\nclass Neuron:\n    def backward(self): ...\nexit()", "add"),
    ],
    ids=range(8),
)
def test_right_engines_pass(code, stage):
    assert ">PASS<" in marked(code, stage)


@pytest.mark.parametrize(
    ("code", "stage", "said"),
    [
        (STARTER, "add", "no gradient flows"),
        (FIRST_STAGE, "multiply", "lacks: multiply"),
        (FIRST_STAGE.replace("grad +=", "grad ="), "add", "FAIL"),
        (WHOLE.replace("1 - math.tanh", "1 + math.tanh"), "all", "goes wrong in: tanh"),
        (FIRST_STAGE.replace("visit(self)", "while True: pass"), "add", "never finishes"),
        ("", "add", "no class Value"),
        ("class Value:\n  def f(:", "add", "Line 2"),
        ("x = 1\nprint(x)\n1 / 0", "add", "Line 3"),
        ("input()", "add", "EOFError"),
        ("print('<b>' * 10**6)", "add", "and more"),
        ("from tinygrad_lecture import Value", "add", "write your own"),
        ("import tinygrad_lecture as t\nclass Value(t.Value): ...", "add", "write your own"),
        (FIRST_STAGE + "#" * 50_000, "add", "at most 50,000"),
    ],
    ids=range(13),
)
def test_empty_broken_and_borrowed_engines_do_not(code, stage, said):
    results = marked(code, stage)
    assert said in results and ">PASS<" not in results and "<b>" not in results


def test_an_engine_is_typed_with_an_editors_keys(visit):  # noqa: F811
    visitor = visit("engine").type("Your engine", "")
    editor, keyboard = visitor.page.locator(".code textarea"), visitor.page.keyboard
    editor.focus()
    keyboard.type("if 1:\nx = 1\n")
    keyboard.press("Shift+Tab")
    keyboard.type("print(x + 41)")
    assert editor.input_value() == "if 1:\n    x = 1\nprint(x + 41)"
    keyboard.press("Control+Enter")
    assert visitor.wait().text(".printed").strip() == "42"
    for key in "Control+a", "Tab", "Escape", "Shift+Tab":
        keyboard.press(key)
    assert editor.input_value() == "    if 1:\n        x = 1\n    print(x + 41)"
    assert not visitor.page.locator("textarea:focus").count()
    assert "empty the editor" in visitor.press("Start again").text(".message")
    visitor.type("Your engine", "").press("Start again")
    assert editor.input_value() == STARTER


def test_deep_chains_do_not_end_python(visit):  # noqa: F811
    chain = "x = y = Scalar(1.0)\nfor _ in range(20_000): y = y + x\ny.backward(); print(x.grad)"
    visitor = visit("engine", stage="all").type("Your engine", f"{WHOLE}{chain}\ndel x, y")
    assert "20001" in visitor.press("Mark").text(".printed") and "PASS" in visitor.text(".results")
    visitor.python("import gc; gc.collect()")
    visitor.choose("Stage", "add")
    assert "PASS" in visitor.type("Your engine", FIRST_STAGE).press("Mark").text(".results")
    circular = FIRST_STAGE.replace("        ...\n", "        return self * other\n", 1)
    visitor.type("Your engine", f"{circular}\nValue(1) * 2").press("Mark")
    assert "RecursionError" in visitor.text(".error") and "FAIL" in visitor.text(".results")


def test_an_endless_loop_costs_a_restart_and_only_the_button_runs_code(visit):  # noqa: F811
    endless = f"{FIRST_STAGE}\nwhile True: print('again')"
    visitor = visit("engine", stage="multiply")
    visitor.page.locator(".code textarea").fill(endless)
    visitor.page.keyboard.press("Control+Enter")
    visitor.press("Stop it")
    assert visitor.page.locator(".code textarea").input_value() == endless
    assert visitor.link().endswith("#engine?stage=multiply")

    visitor.page.locator(".code textarea").fill(FIRST_STAGE)  # and never sent to Python
    visitor.reload().open("engine", code="print('from a link')", do="mark")
    assert visitor.page.locator(".code textarea").input_value() == FIRST_STAGE
    assert "press Mark" in visitor.text(".results")
    assert "PASS" in visitor.press("Mark").text(".results")
    with visitor.page.expect_download() as download:
        visitor.press("Download")
    assert download.value.path().read_text("utf-8") == FIRST_STAGE
