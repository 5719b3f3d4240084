"""Rosters and forms, in the shapes in which course sites export them."""

import csv
import json
import zipfile

import pandas as pd
import pytest

from tinygrad_lecture.lecture import Homework

IDS = ["ab123", "00789"]
HOMEWORK = Homework([2, 2, 1], IDS, "a secret")
NAMES = list(HOMEWORK["ab123"].answers())
RIGHT = {
    student: [json.dumps(x.round(4).tolist()) for x in problem.answers().values()]
    for student, problem in HOMEWORK.items()
}
WRONG = ["99"] * len(NAMES)
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*handed in 2 times")


def flat(groups):
    return [cell for group in groups for cell in group]


def saved(path, rows, **dialect):
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def scores(answers, **options):
    return [row["score"] for row in HOMEWORK.mark(answers, **options).table()]


def canvas(order="attempt"):
    yield ["name", "id", "sis_id", order, *flat((f"71: Enter {n}", 1.0) for n in NAMES), "score"]
    first, second = (9, 10) if order == "attempt" else (f"2027-01-0{k} 09:00:00 UTC" for k in "12")
    for student, when, answers in [
        ("ab123", second, RIGHT["ab123"]), ("00789", first, RIGHT["00789"]), ("ab123", first, WRONG)
    ]:  # fmt: skip
        yield ["Roe, Zoë", 5001, student, when, *flat((x, 0.0) for x in answers), 0]


def canvas_by_time():
    return canvas("submitted")


def microsoft():
    titles = flat((f"Enter {n}", f"Points - Enter {n}", f"Feedback - Enter {n}") for n in NAMES)
    yield ["ID", "Completion time", "Your id", "Points - Your id", *titles]
    for k, student in enumerate(IDS):
        yield [k + 1, "1/4/27 9:00:00", student, "", *flat((x, 0, "") for x in RIGHT[student])]


def google():
    titles = flat((f"Find {n}", f"Find {n} [Score]", f"Find {n} [Feedback]") for n in NAMES)
    yield ["Timestamp", "Id", *titles]
    attempts = [("11:00:00 AM", "ab123", WRONG), *(("1:00:00 PM", s, RIGHT[s]) for s in IDS)]
    for time, student, answers in attempts:
        yield [f"2027/01/04 {time} GMT", student, *flat((x, "-- / 1", "") for x in answers)]


def moodle():
    yield [
        "ID number",
        *flat((f"Question {k}", f"Response {k}", f"Right answer {k}") for k in range(1, 16)),
    ]
    for student, answers in [*RIGHT.items(), ("ab123", ["-"] * 15)]:
        yield [student, *flat((f"Enter {n}", x, "-") for n, x in zip(NAMES, answers, strict=True))]


def blackboard():
    yield [
        "Username",
        *flat((f"Question ID {k}", f"Question {k}", f"Answer {k}") for k in range(1, 16)),
    ]
    unanswered = [(name, "<Unanswered>") for name in NAMES]
    right = {
        s: [(n, f"<p>{x}&nbsp;</p>") for n, x in zip(NAMES, RIGHT[s], strict=True)] for s in IDS
    }
    for student, pairs in (
        ("ab123", right["ab123"]),
        ("00789", right["00789"][::-1]),
        ("ab123", unanswered),
    ):
        yield [student, *flat(("Question ID", f"<p>Enter {n}</p>", x) for n, x in pairs)]


@pytest.mark.parametrize("site", [canvas, canvas_by_time, microsoft, google, moodle, blackboard])
def test_an_export_is_marked_as_it_comes(tmp_path, site):
    path = saved(tmp_path / "export.csv", site())
    assert scores(path) == scores(pd.read_csv(path)) == [15, 15]
    for mark in ",;\t":
        above = [[f"sep={mark}"], ["Homework 3: the loss, by hand"], ["Exported", "2027"], []]
        assert scores(saved(path, [*above, *site()], delimiter=mark)) == [15, 15]


def test_answers_with_only_numbers_are_taken_in_the_sheets_order(tmp_path):
    titles = flat((f"Question 1.{k} Score", f"Question 1.{k} Response") for k in range(1, 16))
    rows = [["Student ID", *titles], *([s, *flat((0, x) for x in RIGHT[s])] for s in IDS)]
    with pytest.warns(UserWarning, match="in the sheet's order: a2, z2"):
        assert scores(saved(tmp_path / "gradescope.csv", rows), id_column="student id") == [15, 15]
    with pytest.raises(ValueError, match="numbers 14 answers, and the sheet has 15"):
        scores(saved(tmp_path / "gradescope.csv", [row[:-2] for row in rows]))


@pytest.mark.parametrize("titles", [["a2", "a2"], ["Enter a2", "What is a2?"]])
def test_two_columns_for_one_question_are_refused(tmp_path, titles):
    with pytest.raises(ValueError, match="a2 could be the column"):
        scores(saved(tmp_path / "form.csv", [["id", *titles], ["ab123", 1, 2]]))


@pytest.mark.parametrize(
    "text",
    [
        "Student,ID,Quiz\n,,Manual Posting\n    Points Possible,,10\nA,ab123,\nB,00789,\n"
        '"Student, Test",,',
        "Name, Vorname;ID\nRoe, Zoë;ab123\nLi, An;00789",
        "Course, 2027\nName, Vorname;ID\nRoe, Zoë;ab123\nLi, An;00789",
        'id,"W1 (a b; c d; e f)"\nab123,"1 2; 3 4; 5 6"\n00789,"1 2;3 4;5 6"',
        "id,W1 (a b; c d)\nab123,1 2;3 4\n00789,1 2; 3 4",
        "sep=;\nName;Id\nA;ab123\nB;00789",
        "Class list, 2027\n\n ID \nab123\n\n00789\n",
    ],
)
def test_a_roster_is_read_as_it_comes(tmp_path, text):
    (path := tmp_path / "roster.csv").write_text(text, "utf-8")
    assert list(Homework([1, 1], path, "a secret", id_column="id")) == IDS


def test_a_student_with_no_id_is_named(tmp_path):
    path = saved(tmp_path / "roster.csv", [["Name", "ID"], ["Zoë", ""], ["Li", "7"]])
    with pytest.warns(UserWarning, match="have no ID.*Zoë"):
        assert list(Homework([1, 1], path, "a secret", id_column="ID")) == ["7"]


def test_a_workbook_or_another_encoding_is_told_how_to_be_saved(tmp_path):
    with zipfile.ZipFile(tmp_path / "form.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook></workbook>")
    (tmp_path / "form.xls").write_text("id\ty", "utf-16")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match='save it as "CSV UTF-8"'):
            scores(path)


def test_a_download_of_answer_files_is_marked_without_unzipping_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as download:
        for student in IDS:
            answers = dict(zip(NAMES, RIGHT[student], strict=True))
            content = json.dumps({"student": student, "answers": answers})
            download.writestr(f"{student}_assignsubmission_file/answers.json", content)
        download.writestr("__MACOSX/._answers.json", "")
    assert scores(tmp_path / "submissions.zip") == [15, 15]


@pytest.mark.parametrize("options", [{}, {"id_column": "Email Address"}])
def test_a_zipped_form_that_collected_addresses(tmp_path, options):
    rows = [["Email Address", *NAMES], *([f"{s}@example.edu", *RIGHT[s]] for s in IDS)]
    with zipfile.ZipFile(tmp_path / "Homework 1.csv (1).zip", "w") as archive:
        archive.write(saved(tmp_path / "form.csv", rows), "Homework 1.csv")
    assert scores(archive.filename, **options) == [len(NAMES)] * 2


def test_a_column_of_ids_comes_before_one_of_addresses(tmp_path):
    rows = [["Email", "Id", *NAMES], *(["ab123@example.edu", s, *RIGHT[s]] for s in IDS)]
    assert scores(saved(tmp_path / "form.csv", rows)) == [len(NAMES)] * 2


def test_canvas_test_student_gets_no_problem_though_it_has_an_id(tmp_path):
    rows = [["Student", "ID"], ["Points Possible", ""], ["Lee, Ann", 1], ["Student, Test", 2]]
    assert list(Homework([1, 1], saved(tmp_path / "class.csv", rows), "s", id_column="ID")) == ["1"]


def test_a_student_whose_file_was_not_marked_is_not_said_to_have_handed_in_nothing(tmp_path):
    answers = {"student": "ab123", "answers": dict(zip(NAMES, RIGHT["ab123"], strict=True))}
    (tmp_path / "ab123-answers.json").write_text(json.dumps(answers))
    (tmp_path / "Thumbs.db").write_text("")
    assert HOMEWORK.mark(tmp_path).table()[1]["note"] == "nothing handed in"
    HOMEWORK["00789"].sheet().save(tmp_path / "00789.html")  # the sheet, in place of its answers
    with pytest.warns(UserWarning, match=r"00789\.html was not marked"):
        assert "no answers found" in HOMEWORK.mark(tmp_path).table()[1]["note"]


def test_a_note_is_shown_once():
    with pytest.warns(UserWarning, match="could not read"):
        grades = HOMEWORK.mark({"ab123": {"y": "one"}})
    assert repr(grades).count("could not read") == grades._repr_html_().count("could not read") == 1
