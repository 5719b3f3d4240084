"""The course without a browser: the files that are built, and the Python behind a chapter."""

import html
import io
import json
import re
import zipfile
from pathlib import Path

import pytest

from tests.site.reading import NOTEBOOKS
from tests.site.visiting import built
from tinygrad_lecture.cli import main
from tinygrad_lecture.site.course.chapters import course_files
from tinygrad_lecture.site.course.session import Session
from tinygrad_lecture.site.course.typesetting import typeset


def test_every_notebook_is_a_chapter_with_all_its_mathematics_typeset():
    files = {name: json.loads(content) for name, content in course_files().items()}
    contents = files["course/contents.json"]
    assert [entry["number"] for entry in contents] == list(NOTEBOOKS)
    keys = [key for entry in contents for key in entry["cells"]]
    assert len(set(keys)) == len(keys)
    for entry in contents:
        assert entry["exercises"] and entry["goal"] and not entry["title"].startswith("Chapter")
        chapter = files[f"course/{entry['number']}.json"]
        text = "".join(cell["html"] for cell in chapter["cells"] if "key" not in cell)
        assert not re.search(r'[$\\]|\.ipynb"|Colab', re.sub(r"(?s)<code.*?</code>", "", text))
        assert {int(n) for n in re.findall(r"chapter=(\d+)", text)} <= NOTEBOOKS.keys()
        assert ("credit" in chapter) == ("load_digits" in json.dumps(chapter["cells"]))


def test_a_stored_demo_says_that_it_must_be_run():
    cells = json.loads(course_files()["course/6.json"])["cells"]
    noted = [cell["source"] for cell in cells if "Press Run" in cell["html"]]
    assert noted and all("demos." in source for source in noted)


def test_mathematics_is_mathml_in_which_a_less_than_sign_stays_text():
    written = typeset(r"If $a < b$, then $$\frac{a_1}{b_2}$$")
    assert "<mo>&#x0003C;</mo>" in written and "<mfrac>" in written and "<em>" not in written


def test_a_students_site_has_no_solution_in_any_file(tmp_path):
    cells = [cell for path in NOTEBOOKS.values() for cell in json.loads(path.read_bytes())["cells"]]
    texts = ["".join(cell["source"]) for cell in cells]
    solutions = [text for text in texts if "<summary>Solution" in text]
    others = "".join(text for text in texts if text not in solutions)
    giveaways = {line for text in solutions for line in re.findall(r"(?m)^answer = .{12,}", text)}
    giveaways = {line for line in giveaways if line not in others} | {"<summary>Solution</summary>"}

    def found(folder):
        contents = [path.read_bytes() for path in folder.rglob("*.json")]
        with zipfile.ZipFile(io.BytesIO((folder / "package.zip").read_bytes())) as package:
            contents += map(package.read, package.namelist())
        everything = html.unescape(b"".join(contents).decode(errors="replace"))
        return {line for line in giveaways if line in everything}

    assert len(found(Path(built().name, "course/backprop"))) > 10
    assert main(["site", str(tmp_path)]) == main(["site", str(tmp_path), "--student"]) == 0
    assert not found(tmp_path)


def output(*cells):
    session = Session()
    return [session.respond({"run": code}) for code in cells][-1]["output"]


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["x = 2", "print('a'); x * 3"], ["a\n</pre>", ">6<"]),
        (["print('one'); display(2); print('three')"], ["one", ">2<", "three"]),
        (["'<b>'"], ["&lt;b&gt;"]),
        (["print('10%\\r100%')"], [">100%"]),
        (["for _ in range(10**5): print('<b>')"], ["and more"]),
        (["print('so far')\n\n1 / 0"], ["so far", 'data-line="3"', "Line 3:  1 / 0", "ZeroDiv"]),
        (["x = 1\nif x\n  pass"], ['data-line="2"', "Line 2:  if x", "SyntaxError"]),
        (["def f():\n  g()", "f()"], ["Line 1:  f()", "Line 2 of an earlier cell:  g()"]),
        (["input()"], ["EOFError"]),
        (["raise SystemExit"], ["SystemExit"]),
    ],
)
def test_a_cell_shows_what_it_prints_its_value_and_its_error_in_order(cells, said):
    written = output(*cells)
    assert re.search("(?s)" + ".*".join(map(re.escape, said)), written) and "<b>" not in written


@pytest.mark.filterwarnings("always")
def test_a_missing_comma_is_named_without_the_cells_file():
    written = output("answer = [[1, 2] [3, 4]]")
    assert "missed a comma" in written and "Line 1:" in written and "cell-" not in written


@pytest.mark.parametrize("code", ["", "# nothing", "x = 1", "None", "1 + 1;"])
def test_some_cells_show_nothing(code):
    assert output(code) == ""


@pytest.mark.parametrize(
    ("code", "right"),
    [("mark(2, 2)", True), ("mark(3, 2)", False), ("mark(..., 2)", False), ("True", False)],
)
def test_only_a_markers_verdict_counts_as_right(code, right):
    frame = Session().respond({"run": f"from tinygrad_lecture.lecture import mark\n{code}"})
    assert frame["right"] is right
