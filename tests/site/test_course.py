"""The course in a browser."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from sklearn.datasets import load_digits

from tests.site.reading import NOTEBOOKS, code_cells, press, run
from tests.site.visiting import LAPTOP, built, chromium, serving, site, tab, visit  # noqa: F401
from tinygrad_lecture.site.course.chapters import course_files


@pytest.fixture
def read(visit):  # noqa: F811
    """`read(number)` opens a chapter with no saved work and no cell run."""

    def chapter(number):
        visitor = visit("course")
        visitor.page.evaluate("localStorage.clear()")
        return visitor.open("course", chapter=number), visitor.page.locator(".cell")

    return chapter


def stored_text(cell):
    """What a notebook's cell printed, and its value if that is plain text."""
    for output in cell["outputs"]:
        if "text" in output:
            yield "".join(output["text"])
        elif list(output["data"]) == ["text/plain"]:
            yield "".join(output["data"]["text/plain"])


def words(texts):
    """Rounding errors, such as 6e-12, differ from one machine's tanh to another's."""
    return re.sub(r"[\d.]+e-1\d", "tiny", "".join(texts)).split()


@pytest.mark.parametrize("number", NOTEBOOKS)
def test_every_cell_prints_what_its_notebook_has(read, number):
    visitor, cells = read(number)
    visitor.page.evaluate("document.querySelectorAll('.output').forEach((it) => it.innerHTML = '')")
    visitor.press("Run all")
    assert visitor.page.locator(".error, .demo .message:not(:empty)").all_inner_texts() == []
    for cell, stored in zip(cells.all(), code_cells(number), strict=True):
        printed = cell.locator("> .output > .printed").all_text_contents()
        assert words(printed) == words(stored_text(stored)), stored["source"]
        assert cell.locator("> .output > *").count() or not stored["outputs"], stored["source"]


def test_a_chapter_can_be_read_and_its_player_stepped_on_a_phone_without_python(chromium, site):  # noqa: F811
    with chromium.new_context(viewport={"width": 360, "height": 700}) as context:
        context.route("**/worker.js", lambda route: route.fulfill(content_type="text/javascript"))
        page = context.new_page()
        page.goto(f"{site}#course?chapter=4")
        page.locator(".tgl-player").get_by_role("button", name="Next").click()
        assert page.locator(".tgl-player [type=range]").input_value() != "0"
        assert page.locator("math").count() > 50 and page.locator(".plot-image").count()
        assert not page.locator(".prose details[open]").count()
        page.locator(".neighbours .next").click()
        page.get_by_role("heading", name="5. ").wait_for()
        for number in NOTEBOOKS:
            page.goto(f"{site}#course?chapter={number}")
            page.locator(".chapter h1", has_text=re.compile(f"^{number}\\. ")).wait_for()
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, number


def test_the_cells_above_run_first_and_once_and_an_error_shows_its_line(read):
    visitor, cells = read(1)
    cells.nth(0).locator("textarea").fill("runs = globals().get('runs', 0) + 1")
    assert run(visitor, cells.nth(1), "runs") == run(visitor, cells.nth(1)) == "1"
    cells.nth(0).locator("textarea").fill("runs = 10\nmissing")
    assert run(visitor, cells.nth(1)) == "10"
    assert "Line 2" in cells.nth(0).locator(".error").inner_text()
    assert cells.nth(0).locator(".faulty").inner_text().strip() == "missing"
    assert "A cell above has an error" in run(visitor, cells.nth(1), "missing")
    cells.nth(1).locator("textarea").fill("runs + 1")
    visitor.page.keyboard.press("Shift+Enter")
    assert visitor.wait().text(".cell:has(.printed) .printed") == "11"
    assert cells.nth(2).locator("textarea:focus").count()


@pytest.mark.parametrize("number", [1, 10, 13])
def test_exercises_mark_themselves_and_the_contents_remember(read, number):
    visitor, _ = read(number)
    exercises, right = visitor.page.locator(".cell.exercise"), ".progress .right"
    visitor.press("Run all")
    assert not visitor.page.locator(right).count()
    solutions = visitor.page.locator(".prose details pre:last-of-type").all_text_contents()
    for cell, solution in zip(exercises.all(), solutions, strict=True):
        start = cell.locator("textarea").input_value()
        # The solution goes after the blanks, and before the lines that use them.
        blanks_end = list(re.finditer(r"\.\.\..*\n(    .*\n)*", start))[-1].end()
        run(visitor, cell, start[:blanks_end] + solution + start[blanks_end:])
    assert visitor.page.locator(right).count() == len(solutions)
    run(visitor, exercises.last, "lecture.mark(1, 2)")
    assert visitor.open("course").page.locator(right).count() == len(solutions) - 1


def test_a_demo_is_live_in_place_and_follows_code_and_a_visit_elsewhere(read):
    visitor, cells = read(1)
    run(visitor, cells.nth(1), "demo = lecture.demos.step_size(eta=0.5)\ndemo")
    box = cells.nth(1).locator("input.number[data-set=eta]")
    box.fill("1.5")
    box.press("Enter")
    assert run(visitor.wait(), cells.nth(2), "demo.settings['eta']") == "1.5"
    run(visitor, cells.nth(2), "demo.set(eta=0.25)")
    assert box.input_value() == "0.25"
    visitor.open("formula").open("course", chapter=1)
    box.fill("0.75")
    box.press("Enter")
    assert run(visitor.wait(), cells.nth(2), "demo.settings['eta']") == "0.75"


def test_cells_are_added_put_back_and_downloaded(read):
    visitor, cells = read(1)
    originals = ["".join(cell["source"]) for cell in code_cells(1)]
    for code in "second = first + 1", "first = 1":
        press(visitor, cells.nth(0), "Add a cell")
        cells.nth(1).locator("textarea").fill(code)
    assert run(visitor, cells.nth(3), "second") == "2"
    press(visitor, cells.nth(3), "Put back")
    assert cells.nth(3).locator("textarea").input_value() == originals[1]
    press(visitor, cells.nth(3), "Undo")
    press(visitor, cells.nth(3), "Add a cell")
    press(visitor, cells.nth(4), "Remove")
    visitor.open("course").open("course", chapter=1)
    with visitor.page.expect_download() as download:
        visitor.press("Download as a notebook")
    assert download.value.suggested_filename == NOTEBOOKS[1].name
    notebook = json.loads(download.value.path().read_text("utf-8"))
    nbformat.validate(notebook)
    code = [cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert code == [originals[0], "first = 1", "second = first + 1", "second", *originals[2:]]


def test_an_endless_loop_costs_a_restart_and_no_link_runs_code(read):
    visitor, cells = read(1)
    cells.nth(1).locator("textarea").fill("while True: pass")
    cells.nth(2).locator("textarea").fill("Value(2).data")
    cells.nth(2).get_by_role("button", name="Run", exact=True).click()
    visitor.page.get_by_role("button", name="Stop it").click()
    assert "did not finish" in cells.nth(1).locator("> .output").inner_text()  # at once
    assert run(visitor, cells.nth(2)) == "2.0"
    visitor.open("course").open("course", chapter=1, run="print('from a link')")
    assert cells.nth(1).locator("textarea").input_value() == "while True: pass"
    assert "from a link" not in visitor.text() and visitor.link().endswith("#course?chapter=1")
    assert "could not be found" in visitor.open("course", chapter=99).text()


def test_an_operator_that_calls_itself_shows_its_line_and_loses_no_variable(read):
    visitor, cells = read(1)
    code = "kept = 7\nclass V:\n    def __repr__(self): return f'{self}'\nV()"
    said = run(visitor, cells.nth(0), code)
    assert "RecursionError" in said and "Line 3" in said
    assert run(visitor, cells.nth(0), "kept") == "7"


def test_run_all_carries_a_change_to_the_cells_that_have_run(read):
    visitor, cells = read(1)
    cells.nth(0).locator("textarea").fill("x = 1")
    assert run(visitor, cells.nth(1), "x + 1") == "2"
    cells.nth(0).locator("textarea").fill("x = 10")
    visitor.press("Run all")
    assert cells.nth(1).locator("> .output").inner_text().strip() == "11"


def test_a_reload_returns_to_the_answer_and_does_not_call_it_undone(chromium, site):  # noqa: F811
    from playwright.sync_api import expect

    with chromium.new_context(viewport=LAPTOP) as context:
        context.route("**/worker.js", lambda route: route.fulfill(content_type="text/javascript"))
        page = context.new_page()
        page.goto(f"{site}#course?chapter=4")
        exercise = page.locator(".cell.exercise").first
        exercise.locator("textarea").fill("answer = 1")
        exercise.evaluate("it => it.scrollIntoView()")
        page.wait_for_function("() => history.state?.block > 20")
        page.reload()
        expect(exercise).to_be_in_viewport()
        assert "to do" not in exercise.inner_text()
        assert page.locator("#status").is_hidden()
        exercise.get_by_role("button", name="Run", exact=True).click()
        expect(page.locator("#status")).to_be_visible()
        page.locator(".neighbours .next").click()
        expect(page.get_by_role("heading", name="5. ")).to_be_in_viewport()
        page.go_back()
        expect(page.locator(".chapter h1")).to_contain_text("4. ")
        assert page.evaluate("scrollY") > 5000


def test_the_digits_are_scikit_learns(read):
    visitor, cells = read(1)
    total = "d = load_digits(); print(d.images.shape, (d.data.sum(axis=1) * d.target).sum())"
    printed = run(visitor, cells.nth(0), f"from sklearn.datasets import load_digits\n{total}")
    digits = load_digits()
    assert printed == f"{digits.images.shape} {(digits.data.sum(axis=1) * digits.target).sum()}"


def test_work_follows_another_tab_and_survives_a_new_version(chromium, tmp_path):  # noqa: F811
    folder = shutil.copytree(Path(built().name, "course/backprop"), tmp_path / "site")
    (folder / "worker.js").write_text("")  # none of this needs Python
    with serving(folder) as address, chromium.new_context(viewport=LAPTOP) as context:
        first, second = context.new_page(), context.new_page()
        for page in first, second:
            page.goto(f"{address}#course?chapter=1")
        first.locator(".cell textarea").nth(1).fill("in_a_cell_that_moves")
        second.locator(".cell textarea").nth(2).fill("in_a_cell_that_changes")
        first.get_by_text("in_a_cell_that_changes").wait_for()

        notebook = json.loads(NOTEBOOKS[1].read_bytes())
        _, moves, changes, *_ = [c for c in notebook["cells"] if c["cell_type"] == "code"]
        notebook["cells"].remove(moves)
        notebook["cells"].append(moves | {"id": "moved"})
        changes["source"] = "rewritten"
        (path := tmp_path / NOTEBOOKS[1].name).write_text(json.dumps(notebook), "utf-8")
        for name, content in course_files(paths=[path]).items():
            (folder / name).write_bytes(content)
        third = context.new_page()
        third.route("**/course/*.json", lambda route: route.continue_())  # which skips the cache
        third.goto(f"{address}#course?chapter=1")
        third.get_by_text("has changed since").wait_for()
        third.locator(".cell").last.locator("textarea").wait_for()
        code = [box.input_value() for box in third.locator(".cell textarea").all()]
        assert code[1:3] == ["rewritten", "in_a_cell_that_changes"]
        assert code[-1] == "in_a_cell_that_moves"


def test_a_typo_in_an_engines_method_shows_its_line(visit):  # noqa: F811
    visitor = visit("engine")
    editor = visitor.page.locator(".code textarea")
    code = editor.input_value().replace("self.data + other.data", "self.data + othre.data")
    line = code[: code.index("othre")].count("\n") + 1
    editor.fill(code)
    assert f"line {line}" in visitor.press("Mark").text(".results")
    editor.fill(f"{code}\nValue(1) + 1")
    assert "othre" in visitor.press("Mark").text(".faulty")
