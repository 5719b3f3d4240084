import json
import re
import sys

import pytest
from micrograd.engine import Value as Micrograd

from benchmarks.marking_cases import SOURCE, STYLES, engine
from tinygrad_lecture import Value, check_engine
from tinygrad_lecture.check.student.bench import Bench
from tinygrad_lecture.check.student.cases import Case, Statement
from tinygrad_lecture.check.student.containment import Endless, StepCounter, describe, silenced
from tinygrad_lecture.check.student.discovery import find_dialect
from tinygrad_lecture.check.student.examiner import examine

WALK = "for node in reversed(order):"
PREORDER = (
    "seen.add(node)",
    "seen.add(node); order.insert(0, node)",
    "  order.append(node)",
    "  pass",
)
BREADTH_FIRST = """order = [self]
        for node in order:
            order += [child for child in node.children if child not in order]
        for node in order:"""
WRAP = "        other = other if isinstance(other, Node) else Node(other)\n"


ASSERTS = "assert isinstance(n, (int, float))"
REFUSES = "if isinstance(n, Node): "
NUMBERS_ONLY = (ASSERTS, "if isinstance(n, int | float): v = self.data**n", "(self.data**n", "(v")
AS_FLOAT = ("def __neg__", "def __float__(self): return float(self.data)\n    def __neg__")
LABELS = (
    "self.grad = 0",
    "self.grad = 0; self.label = f\"({'+'.join(c.label for c in children) or data})\"",
)


def assert_the_code_shows_what_it_says(report, cls):
    for failure in report.failures:
        code, _, claim = failure.code.rpartition("# ")
        if claim == "never finishes":
            with pytest.raises(Endless):
                StepCounter().run(lambda code=code: exec(code, dict(cls.namespace)))
            continue
        outcomes, kept = set(), []
        for attempt in range(200 if "in some runs" in claim else 1):
            kept += [cls(0.0) for _ in range(attempt % 4)] + [dict(cls.namespace)]
            with silenced():
                try:
                    exec(code, kept[-1])
                    outcomes.add(as_claimed(sys.stdout.getvalue().splitlines()[-1]))
                except (Exception, SystemExit) as error:
                    outcomes.add(describe(error))
        gave = claim if claim.startswith("raises") else re.split(",| in some", claim)[0]
        assert gave in outcomes, failure.code


def as_claimed(printed):
    try:
        return f"{float(printed.strip('[]')) + 0:.7g}"
    except ValueError:
        return printed


RIGHT = {
    "micrograd": Micrograd,
    "ours": Value,
    "typical": engine(),
    **{style: engine(style=style) for style in STYLES},
    "refuses with a bare Exception": engine(ASSERTS, REFUSES + "raise Exception('numbers only')"),
    "refuses with a KeyError": engine(ASSERTS, REFUSES + "raise KeyError(n)"),
    "refuses by NotImplemented": engine(ASSERTS, REFUSES + "return NotImplemented"),
    "refuses with a message": engine(ASSERTS, REFUSES + "return print('numbers only')"),
    "log to a base": engine("def __neg__", "def log(s, base): return s.ln_() / math.log(base)\n"
                            "    def ln_(s):\n        out = Node(math.log(s.data), (s,))\n"
                            "        def step(): s.grad += out.grad / s.data\n"
                            "        out.step = step\n        return out\n    def __neg__"),
    "a helper called sub": engine("def __sub__", "def sub(s): return s\n    def _s",
                                         "def __rsub__", "def _r"),
    "never expects a node for an exponent": engine(ASSERTS, "pass"),
    "a node as exponent gets as far as backward": engine(
        ASSERTS, "pass", "self.data**n", "math.pow(self.data, n)", *AS_FLOAT),
    "a node as exponent misses a branch": engine(*NUMBERS_ONLY),
    "labels its results": engine(*LABELS),
    "divides by numbers only": engine("self * other**-1", "self * (1 / number(other))",
                                      "def sigmoid", "def _unused", "class Node:",
                                      "def number(x):\n    assert not isinstance(x, Node)\n"
                                      "    return x\nclass Node:"),
    "backward set on the instance": engine("def backward", "def _all", "self.grad = 0",
                                           "self.grad = 0; self.backward = self._all"),
    "backward is one node's step": engine("def backward", "def run_backward",
                                          ".step", ".backward"),
    "no reflected operators": engine("__radd__", "_a", "__rmul__", "_m", "__rsub__", "_s"),
    "no plain numbers": engine(WRAP, "", "self * -1", "self * Node(-1)",
                               "+ 1)\n    def __neg", "+ Node(1))\n    def __neg",
                               "def __r", "def _r"),
    "NumPy data": engine("self.data = data", "self.data = np.array(data, dtype=float)"),
    "float32": engine("self.data = data", "self.data = np.float32(data)"),
    "whole exponents only": engine("(int, float))", "int)"),
    "slope 1 at the kink": engine("(self.data > 0)", "(self.data >= 0)"),
    "prints": engine("node.step()", "print(node); node.step()"),
    "one tape for good": engine("class Node:", "class Node:\n    tape = []",
                                "self.grad = 0", "self.grad = 0; self.tape.append(self)",
                                "reversed(order)", "reversed(self.tape)"),
    "capitals": engine("def relu", "def ReLU"),
    "+= by the plain operator": engine("def __neg__", "__iadd__ = __add__\n    def __neg__"),
    "clears gradients first": engine("seen.add(node)", "seen.add(node); node.grad = 0"),
}  # fmt: skip

ASSIGNING, UPSTREAM = "assigning instead of adding", "forgetting the upstream gradient"
NO_RESULT, LACKS = "no result returned", "relying on something missing"
LOCAL, ORDER, NO_NUMBER = "wrong local rule", "wrong order", "not a number"
# The changes, the only operation to blame, its slip, and how many operations show it.
WRONG = [
    (("other.grad += out.grad", "other.grad = out.grad"), "add", ASSIGNING, 1),
    (("self.grad += out.grad", "self.grad = out.grad"), "add", ASSIGNING, 3),
    (("other.grad += out.grad", "other.grad = out.grad",
      "def relu(self):", "def relu(self):\n        if self.data > 0: return self"),
     "add", ASSIGNING, 1),
    (("other.grad += self.data", "other.grad = self.data"), "multiply", ASSIGNING, 1),
    (("self.grad += other.data", "self.grad = other.data"), "multiply", ASSIGNING, 2),
    (("+= out.data", "= out.data"), "exp", ASSIGNING, 2),
    (("+= n *", "= n *"), "power", ASSIGNING, 2),
    ((*NUMBERS_ONLY, "+= n *", "= n *"), "power", ASSIGNING, 2),
    (("+= other.data *", "+= other *"), "multiply", "not a number", 1),
    (("+= other.data *", "+= other *", *AS_FLOAT), "multiply", "not a number", 1),
    (("self.grad = 1", "self.grad = Node(1)"), "backward", "not a number", 1),
    ((ASSERTS, "n = getattr(n, 'data', n)"), "power", LOCAL, 1),
    (("+= (self.data > 0)", "= (self.data > 0)"), "relu", ASSIGNING, 2),
    (("other.grad += out.grad", "other.grad += 1"), "add", UPSTREAM, 2),
    (("self.data * out.grad", "self.data"), "multiply", UPSTREAM, 2),
    (("(1 - t * t) * out.grad", "1 - t * t"), "tanh", UPSTREAM, 2),
    (("(1 - t * t) * out.grad", "1 - t * t * out.grad"), "tanh", UPSTREAM, 2),
    (("(self.data > 0) * out.grad", "self.data > 0"), "relu", UPSTREAM, 2),
    (("(1 - t * t)", "(1 - t)"), "tanh", LOCAL, 1),
    (("(1 - t * t)", "1.0005 * (1 - t * t)"), "tanh", LOCAL, 1),
    (("(n - 1)", "n"), "power", LOCAL, 1),
    (("self.data ** (n - 1)", "abs(self.data) ** (n - 1)"), "power", LOCAL, 1),
    (("(self.data > 0)", "(out.data >= 0)"), "relu", LOCAL, 1),
    (("+= other.data *", "+= self.data *"), "multiply", LOCAL, 1),
    (("self.grad += out.data * out.grad", "pass"), "exp", LOCAL, 1),
    (("def relu", "def ReLU", "(self.data > 0)", "1"), "relu", LOCAL, 1),
    (("def __neg__", "def __iadd__(s, o): s.data += o.data; return s\n    def __neg__"),
     "add", "changing a node in place", 2),
    (("return -self + other", "return self - other"), "subtract", "wrong value", 1),
    (("self * other**-1", "other * self**-1"), "divide", "wrong value", 1),
    (("Node(t, (self,))", "Node(t)"), "tanh", "operand not recorded", 2),
    (("* other.data, (self, other)", "* other.data, (self,)"),
     "multiply", "operand not recorded", 2),
    (("+ other.data, (self, other)", "+ other.data, (self,)"), "add", "operand not recorded", 2),
    (("reversed(order)", "order"), "backward", ORDER, 2),
    (("reversed(order)", "[self]"), "backward", ORDER, 2),
    (("reversed(order)", "seen"), "backward", ORDER, 2),
    (("if node not in seen:", "if True:"), "backward", ORDER, 3),
    (PREORDER, "backward", ORDER, 3),
    ((WALK, BREADTH_FIRST), "backward", ORDER, 4),
    (("self.grad = 1", "pass"), "backward", "no gradient flows", 1),
    (("node not in seen", "not node.children or node.data not in seen",
      "add(node)", "add(node.data)"), "backward", "equal nodes taken for one", 3),
    (("node.step()", "node.stp()"), "backward", "crash", 1),
    (("node.step()", "input()"), "backward", "crash", 1),
    (("(1 - t * t)", "(1 - u * u)"), "tanh", "crash", 1),
    (("out = Node(math.exp(self.data), (self,))", "exit()"), "exp", "crash", 1),
    (("def exp(self):", "def exp(self):\n        if self.data > 0: raise ValueError('negative')"),
     "exp", "crash", 1),
    (("self.data * out.grad\n        out.step = step\n        return out",
      "self.data * out.grad\n        out.step = step"), "multiply", NO_RESULT, 1),
    (("return self * -1", "self * -1"), "negate", NO_RESULT, 1),
    (("def relu(self):", "def relu(self):\n        if self.data < 0: return None"),
     "relu", NO_RESULT, 1),
    (("def relu(self):", "def relu(self):\n        if self.data < 0: return 0"),
     "relu", "plain number returned", 1),
    (("return self * -1", "return -np.float64(self.data)"), "negate", "plain number returned", 1),
    (("Node(t, (self,))", "Node(Node(t), (self,))"), "tanh", "not a number", 1),
    (("(1 - t * t) * out.grad", "1j"), "tanh", "not a number", 1),
    (("def __neg__", "def negative"), "subtract", LACKS, 1),
    (("def __pow__", "def raised"), "divide", LACKS, 1),
    (("def exp", "def e"), "sigmoid", LACKS, 1),
    (("def __radd__", "def _r", "self.exp() + 1", "1 + self.exp()"), "sigmoid", LACKS, 1),
    (("def __neg__", "def __rpow__(s, base): return Node(base) ** s\n    def __neg__"),
     "power", "crash", 1),
    (("__radd__(self, other): return self + other", "__radd__(self, other): return other + self"),
     "add", "crash", 1),
    (("Node(other)\n        out = Node(self.data *", "Nod(other)\n        out = Node(self.data *",
      "def __rmul__", "def _r"), "multiply", "crash", 1),
    (("def __neg__", "def cosh(self): return self.exp()\n    def __neg__"),
     "cosh", "wrong value", 1),
    (("math.exp(self.data), (self,)", "math.exp(self), (self,)"), "exp", "crash", 1),
    ((WALK, "node = self\n        while order:"), "backward", "never finishes", 1),
    (("out = Node(t, (self,))", "while True: pass"), "tanh", "never finishes", 1),
]  # fmt: skip


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_engine_passes_in_silence(name, capsys):
    report = check_engine(RIGHT[name])
    assert report and report.verdict == "pass", str(report)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("changes", "operation", "slip", "size"), WRONG)
def test_the_blame_falls_on_the_one_wrong_operation(changes, operation, slip, size):
    report = check_engine(cls := engine(*changes))
    assert_the_code_shows_what_it_says(report, cls)
    assert not report and report.verdict == "fail"
    assert [(f.operation, f.slip) for f in report.failures] == [(operation, slip)], str(report)
    lines = report.failures[0].code.splitlines()
    assert sum(" = " in line and "Node(" not in line and "#" not in line for line in lines) <= size


@pytest.mark.parametrize(
    ("changes", "slip"),
    [((".grad +=", ".grad ="), ASSIGNING), ((" * out.grad", "", "+= out.grad", "+= 1"), UPSTREAM)],
)
def test_a_slip_made_everywhere_is_found_everywhere(changes, slip):
    report = check_engine(engine(*changes))
    found = {failure.operation: failure.slip for failure in report.failures}
    assert found == dict.fromkeys(["add", "multiply", "power", "exp", "tanh", "relu"], slip)
    assert "may be in backward" in str(report)


@pytest.mark.parametrize(
    ("style", "changes", "other"),
    [
        (None, ("node.step()", "node.stp()", "Node(t,", "Node(2 * t,"), "tanh"),
        (None, ("visit(child)", "visit(chld)", "Node(t,", "Node(u,"), "tanh"),
        (None, ("self.grad = 1", "self.gard = 1", "max(self", "min(self"), "relu"),
        (
            "like PyTorch",
            ("* slope", "* slop", "self.data * other", "self.data / other"),
            "multiply",
        ),
    ],
)
def test_a_typo_in_backward_is_blamed_beside_another_fault(style, changes, other):
    report = check_engine(engine(*changes, style=style))
    assert [failure.operation for failure in report.failures] == ["backward", other], str(report)


def test_backward_is_not_blamed_when_both_operations_have_faults_of_their_own():
    changes = ("self.data * other", "self.data / other", "(self, 1), (other, 1)", "(self, 0)")
    report = check_engine(engine(*changes, style="like PyTorch"))
    assert [failure.operation for failure in report.failures] == ["add", "multiply"]


def test_the_marks_are_handed_over_before_any_hard_input_is_tried():
    cls, saved = engine("Node(t, (self,))", "Node(t, (self,)); SEEN.append(self.data)"), []
    seen = cls.namespace["SEEN"] = []
    report = examine(cls, ["add"], {}, {}, lambda marks: saved.append((marks, max(seen))))
    ((marks, largest),) = saved
    assert marks.points == report.points and largest < 20
    assert not marks.notes and "at a = 800 raises OverflowError" in str(report)


def test_the_code_of_a_failure_runs_and_shows_it(capsys):
    cls = engine(".grad +=", ".grad =")
    code = check_engine(cls).failures[0].code
    assert code == "a = Node(2.0)\ny = a + a\ny.backward()\nprint(a.grad)  # 1, should be 2"
    exec(code, {"Node": cls})
    assert capsys.readouterr().out == "1\n"


def test_an_operation_built_on_a_wrong_one_waits_for_it():
    marks = check_engine(engine("(n - 1)", "n")).operations
    assert (marks["divide"].verdict, marks["divide"].note) == ("blocked", "fix power first")
    assert marks["subtract"].verdict == "pass"


def test_missing_operations_and_rough_edges_are_notes():
    text = str(check_engine(Micrograd))
    assert "Not implemented: abs, exp" in text and "recursion limit" in text
    assert "does not take a ** b, 3 ** a" in text
    assert "OverflowError" in str(check_engine(engine()))
    assert "far more steps" in str(check_engine(RIGHT["other names, and functions"]))


def test_steps_left_over_from_an_earlier_graph_are_noted():
    shared = engine(
        "backward(self)", "backward(self, order=[])", "order, seen = [], set()", "seen = set()"
    )
    assert "A second expression" in check_engine(shared).notes[0]
    assert "A second expression" not in str(check_engine(Micrograd)) + str(
        check_engine(RIGHT["other names, and functions"])
    )


@pytest.mark.parametrize(
    ("style", "operations"),
    [
        ("local slopes in slots", "add multiply power exp log tan"),
        ("other names, and functions", "add multiply sin tanh"),
        ("no operators", "add multiply relu"),
        ("a subclass per operation", "add multiply exp"),
        ("a template, half filled in", "add multiply"),
    ],
)
def test_every_operation_is_found_and_no_helper_is_taken_for_one(style, operations):
    report = check_engine(RIGHT[style], require=operations)
    passed = {name for name, outcome in report.operations.items() if outcome.verdict == "pass"}
    assert report and passed == {*operations.split(), "backward"}


@pytest.mark.parametrize(
    ("style", "changes", "operation", "slip"),
    [
        ("local slopes in slots", ("** -2", "** 2"), "tan", LOCAL),
        ("local slopes in slots", ("order[::-1]", "order"), "backward", ORDER),
        ("other names, and functions", ("1 - math", "1 + math"), "tanh", LOCAL),
        ("other names, and functions", ("return Node(math.sin", "Node(math.sin"), "sin", NO_RESULT),
        ("other names, and functions", ("adjoint +=", "adjoint ="), "add", ASSIGNING),
        ("no operators", ("(a, b.x), (b, a.x)", "(a, a.x), (b, b.x)"), "multiply", LOCAL),
        ("no operators", ("v.x > 0", "1"), "relu", LOCAL),
        ("a subclass per operation", ("self.data * self.grad\n", "self.data\n"), "exp", UPSTREAM),
        ("like PyTorch", ("gradient * slope", "slope"), "multiply", UPSTREAM),
        ("like PyTorch", ("if not self.links", "if False"), "backward", "no gradient flows"),
        ("local slopes in slots", ("(other.data, self", "(other, self"), "multiply", NO_NUMBER),
        ("gradients that are nodes", ("source.grad + flow", "flow"), "add", ASSIGNING),
    ],
)
def test_a_slip_is_found_in_any_style(style, changes, operation, slip):
    report = check_engine(cls := engine(*changes, style=style))
    assert (operation, slip) in [(f.operation, f.slip) for f in report.failures], str(report)
    assert_the_code_shows_what_it_says(report, cls)


def test_the_number_may_be_a_tensor():
    pytest.importorskip("torch")
    imports, wraps = "import math, torch", "self.data = torch.as_tensor(data, dtype=float)"
    assert check_engine(engine("import math", imports, "self.data = data", wraps))


def test_a_broken_backward_is_not_passed_over_for_a_spare_one():
    spare = "def backward(self): self.grad = 1\n    def backward_old"
    assert check_engine(engine("def backward", spare)).culprit == "backward"


def test_a_crash_comes_with_its_line():
    line = 1 + SOURCE[: SOURCE.index("(1 - t * t)")].count("\n")
    advice = check_engine(engine("(1 - t * t)", "(1 - u * u)")).failures[0].advice
    assert advice.endswith(f"from line {line}, in Node.tanh.step.")


def test_what_is_missing_is_named():
    assert "needs __neg__" in check_engine(engine("def __neg__", "def _n")).failures[0].advice
    failure = check_engine(engine(WRAP, "")).failures[0]
    assert "y = 3 + a" in failure.code and "take a plain number" in failure.advice


@pytest.mark.parametrize(
    ("changes", "part", "name"),
    [
        (("def backward", "def go"), "backward", "go"),
        (("self.data = data", "self._twice = 2 * data"), "data", None),
        ((".grad", ".g", "self.g = 0", "self.g = None"), "grad", None),
    ],
)
def test_a_part_that_is_not_found_comes_with_what_to_pass(changes, part, name):
    report = check_engine(cls := engine(*changes))
    assert not report and f"--names {part}=NAME" in report.failures[0].advice
    assert_the_code_shows_what_it_says(report, cls)
    assert name is None or check_engine(cls, names={part: name})


def test_an_operation_may_be_named():
    cls = engine("def tanh", "def squash")
    assert not check_engine(cls, require=["tanh"])
    assert check_engine(cls, ["tanh"], {"tanh": "squash"})
    assert check_engine(cls, ["tanh"], {"tanh": cls.squash})
    assert check_engine(cls, names={"sin": "squash"}).culprit == "sin"
    with pytest.raises(ValueError, match="cannot name 'datum'"):
        check_engine(cls, names={"datum": "x"})


def test_no_pass_without_add_and_multiply_unless_that_stage_is_asked_for():
    cls = engine("def __mul__", "def _later", style="a template, half filled in")
    for require in ((), ["tanh"], "add, *"):
        report = check_engine(cls, require)
        assert (report.verdict, report.culprit) == ("fail", "multiply")
        assert "lacks: multiply" in str(report) and report.score < report.out_of
        assert_the_code_shows_what_it_says(report, cls)
    report = check_engine(cls, ["add"])
    assert report and report.score == report.out_of == 3
    with pytest.raises(ValueError, match="cannot require 'tahn'"):
        check_engine(cls, ["tahn"])


def test_a_stub_is_not_written_and_what_is_built_on_it_waits():
    cls = RIGHT["a template, half filled in"]
    assert check_engine(cls).operations["subtract"].note == "write negate first"
    report = check_engine(cls, "subtract power negate exp tanh relu")
    assert [failure.slip for failure in report.failures] == ["missing"] * 6
    assert_the_code_shows_what_it_says(report, cls)


def test_a_leaf_that_leaves_its_own_gradient_alone_is_only_noted():
    report = check_engine(engine("self.grad = 1", "self.grad = int(bool(self.children))"))
    assert report and "on its own gives a.grad = 0, not 1" in str(report)


def test_walking_a_set_is_always_a_wrong_order():
    kept = []
    for shift in range(25):
        cls = engine("reversed(order)", "seen")
        kept.append([cls(0) for _ in range(shift)])
        report = check_engine(cls)
        assert [(f.operation, f.slip) for f in report.failures] == [("backward", ORDER)]


@pytest.mark.parametrize("style", ["a template, half filled in", "gradients that are nodes"])
def test_a_chain_is_freed_a_node_at_a_time(style):
    cls, freeing, depths = engine(style=style), [], []

    def free(node):
        freeing.append(None)
        depths.append(len(freeing))
        node.links, node.grad = (), None
        freeing.pop()

    bench = Bench(find_dialect(cls, {}, {}))
    cls.__del__ = free
    chain = Case(tuple(Statement("add", (k, 0)) for k in range(100)), (1.0,))
    assert bench.run(chain) is None
    assert len(depths) > 100 and max(depths) <= 2


def test_a_report_is_the_same_each_time_and_fits_json():
    cls, tracer = engine("(1 - t * t)", "math.nan"), sys.gettrace()
    first, second = (json.dumps(check_engine(cls).as_dict(), allow_nan=False) for _ in range(2))
    assert first == second and json.loads(first)["culprit"] == "tanh"
    assert sys.gettrace() is tracer


def test_a_class_that_is_no_engine_does_not_pass():
    class Empty:
        def __init__(self, data):
            self.data, self.grad = data, 0

        def backward(self):
            self.grad = 1

    assert check_engine(Empty).verdict == "inconclusive"
    assert check_engine(dict).verdict == check_engine(float).verdict == "fail"
    assert check_engine(Empty).score == 0 and check_engine(Empty, ["add"]).verdict == "fail"
    assert check_engine(engine("children=()", "children")).culprit == "constructor"
    with pytest.raises(TypeError, match="the class itself"):
        check_engine(Value(1.0))


def test_an_error_message_stays_text_in_html():
    html = check_engine(engine("node.step()", "raise KeyError('<b>')"))._repr_html_()
    assert "&lt;b&gt;" in html and "<b>" not in html


def test_a_method_attached_under_another_name_is_still_seen_inside_other_operations():
    class Attached(RIGHT["a template, half filled in"]):
        __truediv__ = lambda a, b: a * b**-1  # noqa: E731

    def to_the(self, n): ...

    Attached.__pow__ = to_the
    report = check_engine(Attached)
    assert report and report.operations["divide"].note == "write power first"
