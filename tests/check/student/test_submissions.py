"""The `check` command, on submissions as they come."""

import csv
import json
import shutil
from pathlib import Path
from textwrap import indent

import psutil
import pytest

from benchmarks.marking_cases import SOURCE, STYLES, changed
from tinygrad_lecture.cli import main
from tinygrad_lecture.files import RECORD

RIGHT = SOURCE.replace("Node", "Value")
WRONG = changed("(1 - t * t)", "(1 - t)", source=RIGHT)
TRAINS = "\nimport time\nw = Value(1.0)\nwhile True:\n    (w * w).backward()\n    time.sleep(1)\n"
NO_TANH = changed("def tanh", "def squash", source=RIGHT)
TANH = "def tanh(v):\n    return v.squash()\n"


def notebook(*cells):
    code = [
        {"cell_type": "code", "execution_count": None, "source": cell.splitlines(keepends=True)}
        for cell in cells
    ]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "δ"}, *code], "nbformat": 4})


# What is handed in, as the text of a file or a dict for a folder, and the verdict that it earns.
CLASS = {
    "right.py": (RIGHT, "pass"),
    "wrong.py": (WRONG, "fail"),
    "no tanh.py": (NO_TANH, "fail"),
    "trains.py": (RIGHT + TRAINS, "pass"),
    "trains_by_a_call.py": (RIGHT + "def fit(cls):\n    while True: pass\nfit(Value)", "pass"),
    "demo.py": ("import absent\n" + RIGHT + "print(1)\ninput()\nopen('out', 'w')\nexit()", "pass"),
    "annotated.py": (changed("(self, n)", "(self, n: Value) -> Value", source=RIGHT), "pass"),
    "notepad.py": (("\ufeff# δ\n" + RIGHT).replace("\n", "\r\n"), "pass"),
    "random.py": ("import random\nSEED = random.random()\n" + RIGHT, "pass"),
    "other_names.py": (STYLES["other names, and functions"], "pass"),
    "function.py": (NO_TANH + TANH, "pass"),
    "patched.py": (NO_TANH + "Value.tanh = Value.squash", "pass"),
    "patched_wrongly.py": (RIGHT + "for k in ['sin']: setattr(Value, k, Value.tanh)", "fail"),
    "registered.py": (
        NO_TANH + "def method(f): setattr(Value, 'tanh', f)\n@method\ndef t(v): return v.squash()",
        "pass",
    ),
    "among_others.py": (
        "class Dual:\n    def __add__(s, o): pass\n" + SOURCE + "class Weight(Node): pass\n"
        "class Neuron:\n    def backward(self): pass",
        "pass",
    ),
    "lecture.ipynb": (
        notebook(
            "%matplotlib inline\n!pip install graphviz\nimport absent",
            WRONG,
            "a = Value(2.0\n",
            "%%time\n" + RIGHT,
            "Value?",
            "await something()",
            "from micrograd.engine import Value",
            TRAINS,
        ),
        "pass",
    ),
    "later blanks.ipynb": (
        notebook(
            NO_TANH + TANH,
            "def tanh(v):\n    'Your turn.'\n    ...",
            "def tanh(v):\n    for _ in range(2):\n        ...",
        ),
        "pass",
    ),
    "only blanks.ipynb": (notebook(NO_TANH, "def tanh(v): ...", "def tanh(v): ..."), "fail"),
    "checks itself.ipynb": (  # the call is not run, so neither is what it alone needs
        notebook(
            "import os\nfrom tinygrad_lecture import check_engine",
            RIGHT,
            "check_engine(Value, require=os._exit(1))",
        ),
        "pass",
    ),
    "got worse.ipynb": (notebook(RIGHT, WRONG), "fail"),
    "extended.ipynb": (notebook(NO_TANH, "class Value(Value):\n  tanh = Value.squash"), "pass"),
    "export.py": (
        f"# In[1]:\nget_ipython().run_line_magic('matplotlib', 'inline')\n# In[2]:\nx = (\n"
        f"# In[ ]:\nget_ipython().run_cell_magic('time', '', {RIGHT!r})\n",
        "pass",
    ),
    "colab.py": ("!pip install graphviz\n" + RIGHT, "pass"),
    "repository": (
        {
            "README.md": "Hello",
            "setup.py": "raise SystemExit",
            "old.ipynb": notebook(RIGHT),
            "micrograd/__init__.py": "from .settings import *\nfrom .nn import Neuron\n",
            "micrograd/settings.py": "ONE = float(1)\nwhile True: pass",
            "micrograd/nn.py": "from .engine import Value\nclass Neuron: pass\n" + TRAINS,
            "micrograd/engine.py": "from . import ONE\n" + NO_TANH.replace("d = 1", "d = ONE"),
            "micrograd/functional.py": "from micrograd.engine import Value\n" + TANH,
        },
        "pass",
    ),
    "ann.lee_123": (
        {
            "engine.py": "from .base import Base\n" + RIGHT.replace("Value:", "Value(Base):"),
            "base.py": "class Base: pass",
        },
        "pass",
    ),
    "siblings": (
        {
            "engine.py": NO_TANH + "import extras",
            "extras.py": "import engine\nengine.Value.tanh = engine.Value.squash",
        },
        "pass",
    ),
    "empty.py": ("", "error"),
    "unparsable.py": (RIGHT + "def (", "error"),
    "corrupt.ipynb": ("{", "error"),
    "essay.pdf": ("%PDF", "error"),
    "nothing": ({"notes.txt": ""}, "error"),
    "imported.py": ("from micrograd.engine import Value", "error"),
    "inherited.py": ("import micrograd.engine as e\nclass Value(e.Value): pass", "error"),
    "wrapped.py": (
        "import micrograd.engine as e\n"
        "class Value:\n    def __init__(self, x): self.inner = e.Value(x)",
        "error",
    ),
    "guarded.py": ("if __name__ == '__main__':\n" + indent(RIGHT + TRAINS, "    "), "pass"),
    "exits.py": (changed("self.grad = 1", "import os; os._exit(0)", source=RIGHT), "error"),
    "=1+1.py": (changed("node.step()", "raise KeyError('=cmd()')", source=RIGHT), "fail"),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, content):
    if isinstance(content, dict):
        for name, part in content.items():
            write(Path(path, name), part)
    else:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_a_class_of_submissions_as_they_come(capsys):
    write("class", {name: content for name, (content, _) in CLASS.items()} | {".DS_Store": ""})
    shutil.make_archive("class/zipped", "zip", "class/repository")
    before = set(Path().rglob("*"))
    assert main(["check", "class", "--require", "tanh", "--out", "class/grades.csv"]) == 1
    assert {p.name for p in set(Path().rglob("*")) - before} == {"grades.csv", RECORD}

    with open("class/grades.csv", encoding="utf-8-sig", newline="") as file:
        rows = {row["submission"]: row for row in csv.DictReader(file)}
    expected = {name.replace("=", "'="): verdict for name, (_, verdict) in CLASS.items()}
    expected["zipped.zip"] = "pass"
    wrong = [row["feedback"] for name, row in rows.items() if row["verdict"] != expected[name]]
    assert not wrong and set(rows) == set(expected)
    assert list(rows["right.py"])[:4] == ["submission", "verdict", "score", "out_of"]
    scores = [rows[name]["score"] for name in ("right.py", "wrong.py", "empty.py")]
    assert scores == ["5", "3", "0"] and rows["empty.py"]["out_of"] == "5"
    assert (rows["wrong.py"]["culprit"], rows["no tanh.py"]["tanh"]) == ("tanh", "missing")
    for name, words in {
        "lecture.ipynb": "cell 4 of lecture.ipynb raises SyntaxError",
        "unparsable.py": "SyntaxError",
        "repository": "old.ipynb and micrograd/engine.py earn the same marks",
        "imported.py": "comes from micrograd.engine",
        "exits.py": "ended Python",
        "trains_by_a_call.py": "runs for too long",
    }.items():
        assert words in " ".join(rows[name]["feedback"].split())
    printed = capsys.readouterr().out
    assert f"{len(rows)} marked: pass" in printed and "tanh: wrong local rule" in printed


def test_a_limit_costs_that_row_alone(capsys):
    pid_file = str(Path("pid").resolve())
    sleeps = (
        "import subprocess, sys, time; "
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)']); "
        f"print(child.pid, file=open({pid_file!r}, 'w'), flush=True); time.sleep(60)"
    )
    write("sleeps.py", changed("self.grad = 1", sleeps, source=RIGHT))
    write("hog.py", changed("self.grad = 1", "x = b'x' * 2**28; sum(range(10**10))", source=RIGHT))
    write("right.py", STYLES["a subclass per operation"])
    assert (
        main(["check", "*.py", "--json", "--timeout", "4", "--memory", "200", "--jobs", "3"]) == 1
    )
    hog, right, sleeper = json.loads(capsys.readouterr().out)
    assert (right["submission"], right["verdict"]) == ("right.py", "pass")
    assert "200 MB" in hog["notes"][0] and "after 4 s" in sleeper["notes"][0]
    pid = int(Path(pid_file).read_text("utf-8"))
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_an_input_tried_only_for_a_note_costs_no_marks_though_it_ends_python():
    ends = "def tanh(self):\n        if abs(self.data) == 800: import os; os._exit(1)"
    write("theirs.py", changed("def tanh(self):", ends, source=RIGHT))
    assert main(["check", "theirs.py"]) == 0


@pytest.mark.parametrize(("source", "status"), [(RIGHT, 0), (WRONG, 1)], ids=["right", "wrong"])
def test_one_file_for_an_autograder(capfd, source, status):
    write("theirs.py", source.replace("self.grad = 1", "self.grad = 1; os.write(1, b'hello')"))
    write("theirs.py", "import os\n" + Path("theirs.py").read_text("utf-8"))
    assert main(["check", "theirs.py:Value", "--json"]) == status
    assert json.loads(capfd.readouterr().out)["verdict"] == ["pass", "fail"][status]


def test_names_that_cannot_be_found_may_be_given(capsys):
    write("theirs.py", changed("def backward", "def go", "def tanh", "def squash"))
    assert main(["check", "theirs.py"]) == 1 and "backward=NAME" in capsys.readouterr().out
    words = ["--names", "backward=go, tanh=squash", "--require", "tanh", "--require", "-"]
    assert main(["check", "theirs.py:Node", *words]) == 0


@pytest.mark.parametrize(("source", "score"), [(RIGHT, 5), (WRONG, 3), ("def (", 0)], ids="ABC")
def test_gradescope_gets_a_result_whatever_was_handed_in(source, score):
    write("submission", {"engine.py": source, "nn.py": "class Neuron:\n  def backward(s): pass"})
    main(["check", "submission", "--require", "tanh", "--out", "results.json"])
    results = json.loads(Path("results.json").read_bytes())
    assert results["score"] == sum(test["score"] for test in results["tests"]) == score
    names = [test["name"] for test in results["tests"]]
    assert names == ["add", "multiply", "tanh", "backward", "overall"]
    assert ("a.tanh()" in results["tests"][2]["output"]) == (score == 3)


@pytest.mark.parametrize(
    ("source", "words", "cause"),
    [
        ("def (", "theirs.py", "SyntaxError"),
        ("class V: ...", "theirs.py", "it has V"),
        (RIGHT, "theirs.py:Node", "no class Node; it has Value"),
        ("import absent\nclass Value(absent.Base): ...", "theirs.py", "No module named 'absent'"),
        (RIGHT, "theirs.py --require tahn", "cannot require 'tahn'"),
        (RIGHT, "theirs.py --names value", "pairs such as"),
        (RIGHT, "theirs.py --out grades.xlsx", ".csv or .json"),
        (RIGHT, "theirs.py --out absent/grades.csv", "no folder"),
        (RIGHT, "theirs.py --jobs 0", "more than 0"),
        (RIGHT, "theirs.py . --gradescope", "one submission"),
    ],
    ids=range(10),
)
def test_an_error_is_one_line_that_names_the_cause(capsys, source, words, cause):
    write("theirs.py", source)
    assert main(["check", *words.split()]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err and printed.err.count("\n") == 1 and not printed.out


def test_the_help_says_that_it_runs_the_file(capsys):
    with pytest.raises(SystemExit):
        main(["check", "--help"])
    assert "runs the code in that file" in " ".join(capsys.readouterr().out.split())
