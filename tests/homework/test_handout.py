"""A student fills in a sheet in a browser, and the lecturer marks the file that it saves."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.browser import chromium, page  # noqa: F401
from tests.homework.students import by_hand, half_up
from tinygrad_lecture.lecture import Homework, exercise

STUDENT = 'O\'Neil "Zoë" </script>'
FORMAT_1 = Path(__file__).parent / "format_1"  # what a sheet of version 0.2.0 saved and stored


def test_a_sheet_is_filled_in_saved_and_marked(page, tmp_path):  # noqa: F811
    homework = Homework([2, 3, 1], [STUDENT], "not on any sheet", activation="tanh")
    homework.save(tmp_path / "sheets")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(next(tmp_path.glob("sheets/*.html")).as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    answers = by_hand(homework[STUDENT], half_up, each_operation=True)
    del answers["loss"]
    for name, answer in answers.items():
        boxes = page.locator(f"[name={name}] input").all()
        for box, x in zip(boxes, np.ravel(answer), strict=True):
            box.fill(f" {x:g}".replace(".", ",").replace("-", "−"))
    page.reload()
    assert page.locator("output").inner_text() == "1 of 39 boxes are empty."
    with page.expect_download() as download:
        page.get_by_role("button").click()
    file = tmp_path / "handed in" / download.value.suggested_filename
    download.value.save_as(file)

    content = json.loads(file.read_bytes())
    assert list(content) == ["format", "student", "problem", "saved", "answers"]
    marks = homework.mark(file.parent)[STUDENT]
    assert (marks.score, marks.out_of, marks["loss"].verdict) == (14, 15, "blank")
    assert homework[STUDENT].check(**content["answers"]).score == 14


@pytest.fixture
def homework():
    return Homework([2, 2, 1], ["ab123"], "stored with 0.2.0")


@pytest.fixture
def sheet(homework, page, tmp_path):  # noqa: F811
    homework.save(tmp_path)
    page.goto((tmp_path / "ab123.html").as_uri())
    return page


def saved(tab):
    with tab.expect_download() as download:
        tab.get_by_role("button").click()
    return json.loads(download.value.path().read_bytes())["answers"]


def test_an_answer_file_of_format_1_is_marked(homework):
    marks = homework.mark(FORMAT_1 / "ab123-answers.json")["ab123"]
    assert marks.score == 14 and "½" in marks["loss"].slip


def test_answers_that_an_old_sheet_left_in_the_browser_open_and_can_be_changed(sheet):
    stored = json.loads((FORMAT_1 / "local-storage.json").read_bytes())
    sheet.evaluate("stored => Object.assign(localStorage, stored)", stored)
    sheet.reload()
    sheet.fill("[name=loss] input", "")
    sheet.reload()
    old = json.loads((FORMAT_1 / "ab123-answers.json").read_bytes())["answers"]
    assert saved(sheet) == old | {"loss": [[""]]}


def test_two_tabs_keep_the_answers_of_both(sheet):
    other = sheet.context.new_page()
    other.goto(sheet.url)
    sheet.fill("[name=y] input", "1")
    other.fill("[name=loss] input", "2")
    sheet.wait_for_function("document.querySelector('[name=loss] input').value === '2'")
    other.reload()
    for tab in sheet, other:
        answers = saved(tab)
        assert (answers["y"], answers["loss"]) == ([["1"]], [["2"]])


def test_the_sheet_flags_the_very_boxes_that_the_marker_cannot_read(sheet, homework):
    box = sheet.locator("[name=y] input")
    for text in "(-2)", "1..6", "1/0", "1½", "−0,5", "2²", "1 2", "?", "3e-2", "two", " ":
        box.fill(text)
        box.blur()
        unreadable = homework["ab123"].check(y=[[text]])["y"].verdict == "unreadable"
        assert (box.get_attribute("aria-invalid") == "true") == unreadable, text
    assert homework["ab123"].check(a2=[["(-0.5)"], ["0.7"]])


def test_a_student_is_asked_before_saving_a_box_that_cannot_be_read(sheet):
    asked, downloads = [], []
    sheet.on("download", lambda download: downloads.append(download))
    sheet.fill("[name=y] input", "1..6")
    sheet.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    sheet.get_by_role("button").click()
    sheet.once("dialog", lambda dialog: dialog.accept())
    assert saved(sheet)["y"] == [["1..6"]]
    assert "cannot read “1..6”" in asked[0] and len(downloads) == 1


def test_a_wide_matrix_is_all_in_view_on_a_phone(page):  # noqa: F811
    page.set_viewport_size({"width": 360, "height": 740})
    page.set_content(exercise([6, 3, 1]).sheet().html())
    hidden = "all => all.map(matrix => matrix.scrollWidth - matrix.clientWidth)"
    assert not any(page.eval_on_selector_all(".matrix", hidden))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
