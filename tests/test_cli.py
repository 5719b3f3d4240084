import os
import subprocess
import sys
from pathlib import Path

import micrograd.engine
import pytest

from tinygrad_lecture.cli import main

BAYDIN = ["explain", "log(x) + x*y - sin(y)", "x=2", "y=5"]
MICROGRAD = Path(micrograd.engine.__file__).read_text()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_the_worked_example_prints_the_lectures_table_and_writes_nothing(capsys):
    assert main([]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "4 -0.1 -0.1 [[-0.1, -0.05]]" in printed
    assert "3 [-0.12, 0.08] [-0.12, 0.08] [[-0.06, 0, -0.12], [0.04, 0, 0.08]]" in printed
    assert (
        "2 [-0.16, 0.16, 0.02] [-0.16, 0, 0.02] [[-0.16, 0.16], [0, 0], [0.02, -0.02]]" in printed
    )
    assert not os.listdir()


def test_explain(capsys):
    assert main(BAYDIN) == 0
    printed = capsys.readouterr().out
    for expected in ("= 11.6520714552", "∂f/∂x = 5.5", "∂f/∂y = 1.71633781454", "-0.283662"):
        assert expected in printed


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["-h^2", "h=3"], "∂f/∂h = -6"),
        (["x", "x", "=", "-3", "y=1"], "∂f/∂y = 0 (not in the formula)"),
        (["f*g", "f=2", "--out", "g.dot", "g=3"], "∂f′/∂f = 3"),
    ],
)
def test_awkward_arguments(capsys, words, expected):
    assert main(["explain", *words]) == 0
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize("command", [[], BAYDIN])
@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("a.svg", b"<svg"),
        ("a.PNG", b"PNG"),
        ("a.pdf", b"%PDF"),
        ("a.gif", b"GIF89a"),
        ("a.dot", b"digraph"),
        ("a.html", b"<script"),
    ],
)
def test_out_saves(capfd, command, name, mark):
    assert main([*command, "--out", name]) == 0
    assert mark in Path(name).read_bytes()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["explain", "log(x)", "x=-1"], "log(-1)"),
        (["explain", "1/x", "x=0"], "divides by zero"),
        (["explain", "x", "x=2,500"], "comma"),
        (["explain", "x*y", "x=2"], "y has no value"),
        (["explain", "1 + 2"], "no variable"),
        (["explain"], "formula"),
        (["explian", "x"], "invalid choice"),
        (["--oot"], "unknown argument"),
        (["--out", "net.jpg"], ".svg"),
        (["--out", "net.svg", "--quiz"], "need --out with"),
        (["--out", "absent/net.svg"], "absent/net.svg"),
        (["check", "absent.py:Value"], "no file"),
    ],
)
def test_an_error_is_one_line(capsys, words, cause):
    assert main(words) == 2
    printed = capsys.readouterr()
    assert cause in printed.err and printed.err.count("\n") == 1 and printed.out == ""


def test_notebooks_overwrite_nothing():
    assert main(["notebooks", "course/week"]) == 0
    first, second, *rest = sorted(Path("course/week").iterdir())
    assert len(rest) == 11
    first.write_text("my work")
    second.unlink()
    assert main(["notebooks", "course/week"]) == 0
    assert first.read_text() == "my work" and second.exists()


def test_output_survives_a_console_that_is_not_utf_8():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-m", "tinygrad_lecture"], env=environment)
    assert "δ·z" in printed.decode()


def test_a_tilde_is_the_home_folder_even_if_the_shell_leaves_it(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    (home / "theirs.py").write_text(MICROGRAD)
    assert main(["--out", "~/a.dot"]) == main(["notebooks", "~/course"]) == 0
    assert main(["check", "~/theirs.py"]) == main(["--out", "~draft.dot"]) == 0
    assert {"a.dot", "course"} < set(os.listdir(home))
    assert sorted(os.listdir()) == ["home", "~draft.dot"]


def test_a_file_name_may_start_with_a_minus():
    assert main(["explain", "x", "x=1", "--out", "-a.dot"]) == 0
    assert os.listdir() == ["-a.dot"]


@pytest.mark.parametrize(
    ("switches", "pages"), [([], 2), (["--quiz"], 4), (["--evaluate"], 5), (["--picture"], 1)]
)
def test_a_pdf_has_a_page_per_step_unless_the_picture_is_asked_for(switches, pages):
    assert main(["explain", "x*y + x", "x=2", "y=3", "--out", "a.pdf", *switches]) == 0
    assert Path("a.pdf").read_bytes().count(b"/Type /Page ") == pages


def test_out_is_not_ignored_by_the_commands_that_draw_nothing(capsys):
    assert main(["--out", "a.svg", "notebooks", "copies"]) == 2
    assert "--out" in capsys.readouterr().err and not os.listdir()


def test_forward_mode_prints_baydins_table(capsys):
    assert main([*BAYDIN, "--wrt", "x", "--out", "forward.svg"]) == 0
    rows = [
        row.split() for row in capsys.readouterr().out.splitlines() if row.strip()[:1].isdigit()
    ]
    assert [row[-1] for row in rows if row[0] in "13"] == ["0.5", "0.5", "5.5"]
    assert "tangent" in Path("forward.svg").read_text(encoding="utf-8")
    assert main([*BAYDIN, "--wrt", "z"]) == main([*BAYDIN, "z=1", "--wrt", "z"]) == 2
