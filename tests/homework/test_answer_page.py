"""A student fills in a sheet in a browser, and the lecturer marks the file that it saves."""

import json

import numpy as np

from tests.browser import chromium, page  # noqa: F401
from tests.homework.students import by_hand, half_up
from tinygrad_lecture.lecture import Homework

STUDENT = 'O\'Neil "Zoë" </script>'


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
