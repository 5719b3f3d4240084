"""The `check` command on what course sites give, and on submissions with several engines."""

import csv
import io
import json
import os
import subprocess
import sys
import sysconfig
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from benchmarks.marking_cases import changed
from tests.check.student.test_submissions import RIGHT, WRONG, notebook, write
from tinygrad_lecture.check.student import archives
from tinygrad_lecture.cli import main

NEEDS_HELPERS = "from helpers import ONE\n" + changed(".grad = 1", ".grad = ONE", source=RIGHT)
HELPERS = "ONE = 1.0"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def grades(*words):
    main(["check", *words, "--out", "grades.csv"])
    with open("grades.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


FIRST, SECOND = "attempt_2026-09-30-23-00-00", "attempt_2026-10-01-10-00-00"
SUBMITTERS = """\
submission_11:
  :submitters:
  - :name: Ann Lee
    :sid: 007
    :email: ann@example.edu
  - :name: Zoë Ng
    :sid:
    :email: zoe@example.edu
  :created_at: 2026-10-01 10:00:00.000000000 Z
  :results: !ruby/hash:Results
    score: 0.0
submission_12:
  :submitters:
  - :name: Bo Ek
    :sid: '12'
"""
# Each download's files, and the id, name and verdict in each row.
DOWNLOADS = {
    "Canvas": (
        {
            "anon_x7Kp2_59_engine.py": RIGHT,
            "ekbo_LATE_1002_57_engine-1.py": WRONG,
            "leeann_1001_55_engine.py": NEEDS_HELPERS,
            "leeann_1001_56_helpers-2.py": HELPERS,
            "leeann_1003_58_hw_1_2_final.zip": zipped({"hw/engine.py": WRONG}),
            "ngzoë_1004_text.html": "<p>Sorry</p>",
        },
        [
            ("anon_x7Kp2", "", "pass"),
            ("1002", "ekbo", "fail"),
            ("1001", "leeann", "pass"),
            ("1003", "leeann", "fail"),
            ("1004", "ngzoë", "error"),
        ],
    ),
    "Moodle": (
        {
            "Ann Lee_72_assignsubmission_file/hw.zip": zipped({"engine.py": NEEDS_HELPERS}),
            "Ann Lee_72_assignsubmission_file/helpers.py": HELPERS,
            "Ann Lee_72_assignsubmission_onlinetext/onlinetext.html": "Hello",
            "Bo Ek_73_assignsubmission_file_/engine.py": WRONG,
            "Participant_74_assignsubmission_file_engine.py": NEEDS_HELPERS,
            "Participant_74_assignsubmission_file_helpers.py": HELPERS,
        },
        [("72", "Ann Lee", "pass"), ("73", "Bo Ek", "fail"), ("74", "Participant", "pass")],
    ),
    "Blackboard": (
        {
            f"HW 1_ab123_{FIRST}_old.py": WRONG,
            f"HW 1_ab123_{SECOND}.txt": "Name: Ann Lee (ab123)\r\nAssignment: HW 1\r\n",
            f"HW 1_ab123_{SECOND}_engine.py": RIGHT,
            f"HW 1_bo_ek_{FIRST}.txt": "Name: Bo Ek (bo_ek)\n",
            f"HW 1_bo_ek_{FIRST}_engine.py": WRONG,
        },
        [("ab123", "Ann Lee", "pass"), ("bo_ek", "Bo Ek", "fail")],
    ),
    "Gradescope": (
        {
            "assignment_5_export/submission_11/engine.py": RIGHT,
            "assignment_5_export/submission_12/engine.py": WRONG,
            "assignment_5_export/submission_metadata.yml": SUBMITTERS,
        },
        [
            ("007", "Ann Lee", "pass"),
            ("zoe@example.edu", "Zoë Ng", "pass"),
            ("12", "Bo Ek", "fail"),
        ],
    ),
}


@pytest.mark.parametrize("name", ["download", "download.zip"])
@pytest.mark.parametrize("site", DOWNLOADS)
def test_a_download_has_a_row_for_each_student(site, name):
    files, expected = DOWNLOADS[site]
    write(name, zipped(files) if name.endswith(".zip") else files)
    assert [(row["id"], row["student"], row["verdict"]) for row in grades(name)] == expected


def test_names_that_only_look_like_those_of_canvas_are_not_put_together():
    write("class", {"hw_26_10_ann.py": "", "hw_26_10_bo.py": ""})
    assert [row["submission"] for row in grades("class")] == sorted(os.listdir("class"))


def test_a_zip_is_read_as_its_folder_unless_it_is_one_students(capsys):
    write(
        "class.zip", zipped({"c/a.py": RIGHT, "c/b.py": WRONG, "c/c.py": WRONG, "__MACOSX/x": ""})
    )
    assert [row["verdict"] for row in grades("class.zip")] == ["pass", "fail", "fail"]
    for name in ("ann.zip", "bo.zip"):
        write(name, zipped({"engine.py": NEEDS_HELPERS, "helpers.py": HELPERS}))
    assert main(["check", "ann.zip", "--one"]) == main(["check", "ann.zip", "bo.zip"]) == 0
    assert "2 marked" in capsys.readouterr().out


def test_files_as_other_programs_name_them():
    write(
        "class",
        {
            "powershell.zip": zipped(
                {"hw\\": "", "hw\\engine.py": NEEDS_HELPERS, "hw\\helpers.py": HELPERS}
            ),
            "dots.zip": zipped({"engine..py": RIGHT}),
            "package.zip": zipped({"hw/__init__.py": "", "hw/engine.v2.py": RIGHT}),
            "hw.ipynb.json": notebook(RIGHT),
            "hw.ipynb.py": RIGHT,
            "hw.py.txt": RIGHT,
        },
    )
    assert [row["verdict"] for row in grades("class")] == ["pass"] * 6


def test_an_archive_stays_in_its_folder_and_within_the_limits(tmp_path):
    write("in.zip", zipped({"../../up.py": "", "..\\up.py": "", f"{tmp_path}/root.py": ""}))
    archives.unpack(Path("in.zip"), Path("a/b"), archives.ONE_STUDENT)
    assert all(path.is_relative_to("a/b") for path in Path().rglob("*.py"))
    write("big.zip", zipped({"engine.py": " " * 2**21}))
    with pytest.raises(ValueError, match="the limits are 10 files and 1 MB"):
        archives.unpack(Path("big.zip"), Path("c"), archives.Size(10, 1))
    assert not Path("c").exists()

    write("class", {"cut.zip": zipped({"engine.py": RIGHT})[:99], "long.py": "x = 1\n" * 200_000})
    cut, long = grades("class")
    assert "cut.zip cannot be unpacked" in cut["feedback"] and "1,000,000" in long["feedback"]


def test_engines_that_disagree_get_no_score_until_a_file_is_named(capsys):
    write(
        "class",
        {
            "ann": {"handout.py": RIGHT, "mine.py": WRONG},
            "bo": {"handout.py": RIGHT, "mine.py": RIGHT + "def ("},
            "cy": {"engine_old.py": WRONG, "engine_v2.py": RIGHT.replace("Value", "Node")},
            "di": {"engine.py": RIGHT, "engine.ipynb": notebook(RIGHT)},
            "ed": {
                "base.py": WRONG.replace("Value", "Base").replace("def tanh", "def squash"),
                "engine.py": "from base import Base\n" + RIGHT.replace("Value:", "Value(Base):"),
            },
        },
    )
    rows = grades("class")
    assert [row["score"] for row in rows] == ["", "", "", "4", "4"]
    assert (
        rows[0]["verdict"] == "ambiguous" and "handout.py earns 4, mine.py" in rows[0]["feedback"]
    )
    assert "--file" in capsys.readouterr().out
    rows = grades("class", "--file", "mine.py", "--file", "cy/*v2.py")
    assert [row["verdict"] for row in rows] == ["fail", "error", "pass", "pass", "pass"]


def test_a_file_may_be_named_for_one_id():
    for who in ("a_1001", "b_1002"):
        write("class", {f"{who}_1_old.py": WRONG, f"{who}_2_new.py": RIGHT})
    rows = grades("class", "--file", "1002/new.py")
    assert [row["verdict"] for row in rows] == ["ambiguous", "pass"]


@pytest.mark.parametrize("name", ["grades.csv", "class/hw.ipynb.json"])
def test_out_replaces_no_file_that_was_edited_or_handed_in(capsys, name):
    write("class", {"a.py": RIGHT, "hw.ipynb.json": notebook(RIGHT)})
    assert grades("class") == grades("class")
    write("grades.csv", Path("grades.csv").read_bytes() + b"late,,3\r\n")
    before = Path(name).read_bytes()
    assert main(["check", "class", "--out", name]) == 2
    assert Path(name).read_bytes() == before and "would replace" in capsys.readouterr().err


def test_a_submission_named_as_a_library_and_a_long_temporary_folder(tmp_path):
    write("class", {"random.py": "open('ran', 'w')\n" + RIGHT, "numbers.py": RIGHT})
    (long := tmp_path / ("t" * 100)).mkdir()
    command = [Path(sysconfig.get_path("scripts"), "tinygrad-lecture"), "check", ".", "--json"]
    environment = os.environ | {"TMPDIR": str(long)}
    printed = subprocess.run(command, cwd="class", env=environment, capture_output=True).stdout
    assert [row["verdict"] for row in json.loads(printed)] == ["pass", "pass"]
    assert sorted(os.listdir("class")) == ["numbers.py", "random.py"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups of this kind")
def test_a_child_does_not_outlive_a_submission_that_ends_python(tmp_path):
    leaves = (
        "import os, subprocess; child = subprocess.Popen(['sleep', '30']); "
        f"print(child.pid, file=open({str(tmp_path / 'pid')!r}, 'w'), flush=True); os._exit(0)"
    )
    write("theirs.py", changed("self.grad = 1", leaves, source=RIGHT))
    assert main(["check", "theirs.py"]) == 2
    time.sleep(0.2)
    pid = int(Path("pid").read_text("utf-8"))
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_file_cannot_hand_in_the_classmates_engine_that_lies_beside_it():
    Path("class").mkdir()
    Path("class/ann.py").write_text(RIGHT, "utf-8")
    Path("class/bob.py").write_text("from ann import Value", "utf-8")
    assert [row["verdict"] for row in grades("class")] == ["pass", "error"]
