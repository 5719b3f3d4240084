"""Setting homework for a class, and marking what comes back."""

import csv
import hashlib
import io
import json
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.homework.students import ROUNDINGS, by_hand
from tinygrad_lecture import MLP
from tinygrad_lecture.lecture import Exercise, Homework

SECRET = "wombat-Quartz-1729"
IDS = ["ab123", "CD456", "00789"]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def homework():
    return Homework([2, 2, 1], IDS, SECRET)


@pytest.fixture(scope="module")
def crowd():
    return Homework([2, 3, 2, 1], [f"s{k}" for k in range(60)], SECRET)


def typed(problem):
    """Right answers, as a student types them into a form."""
    return {name: json.dumps(np.round(x, 3).tolist()) for name, x in by_hand(problem).items()}


def form(homework, ids=IDS):
    return pd.DataFrame({"Your ID": s, **typed(homework[s])} for s in ids)


def scores(grades):
    return [row["score"] for row in grades.table()]


def write(path, homework, student, answers=None, /, **changes):
    problem = homework[student]
    content = {"format": 1, "student": student, "problem": problem.fingerprint, "saved": "2027"}
    content["answers"] = typed(problem) if answers is None else answers
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content | changes))


def test_a_problem_depends_on_the_id_and_the_secret_alone(homework):
    again = Homework([2, 2, 1], ["late", " AB123", 789], SECRET)
    assert again["ab123"].fingerprint == homework["ab123"].fingerprint
    assert again[789.0].fingerprint == homework["00789"].fingerprint
    assert Homework([2, 2, 1], IDS, "other")["ab123"].fingerprint != again["ab123"].fingerprint
    assert list(homework) == IDS and "nobody" not in homework


def test_sheets_set_today_can_be_marked_by_a_later_release(crowd):
    """Whole classes, since a small change to the generator moves only a few students' problems."""
    ids = [*range(20), "Иван", "İpek Ö", "李雷", "٤٥٦"]
    classes = [
        crowd,
        Homework([2, 3, 2], ids, SECRET, activation="tanh", output="softmax"),
        Homework([2, 2, 1], ids, SECRET, activation="sigmoid", output="sigmoid", bias=False),
    ]
    sheets = [" ".join(problem.fingerprint for problem in each.values()) for each in classes]
    digests = [hashlib.sha256(text.encode()).hexdigest()[:8] for text in sheets]
    assert digests == ["2c39eee8", "4cf13f8b", "663d1f6a"]


def test_one_changed_problem_is_noticed_in_a_form(homework):
    frame = form(homework)
    frame.loc[1] = form(Homework([2, 2, 1], IDS, "as a change would")).loc[1]
    with pytest.warns(UserWarning, match="CD456: the answers do not follow.*another secret"):
        grades = homework.mark(frame)
    assert [bool(row["note"]) for row in grades.table()] == [False, True, False]


def test_leaving_out_the_biases_costs_each_student_about_the_same(crowd):
    for problem in list(crowd.values())[:20]:
        W, b = problem.net.weights()
        bare = Exercise(MLP.from_weights(W, [0 * each for each in b]), problem.x, problem.t)
        marks = problem.check(**{n: x for n, x in by_hand(bare).items() if "new" not in n})
        assert marks.score >= len(marks) - 3 and marks.fits_sheet


def test_ids_match_across_scripts_and_spreadsheets():
    listed = ["İpek", "Işık", "Иван", "٤٥٦", "007", "=x"]
    homework = Homework([1, 1], listed, SECRET)
    sent = ["ipek", "IŞIK", "ИВАН", 456.0, '="007"', "'=x"]
    assert scores(homework.mark(form(homework, listed).assign(**{"Your ID": sent}))) == [8] * 6


def test_an_empty_form_does_not_undo_an_earlier_one(homework):
    frame = pd.concat([form(homework), pd.DataFrame({"Your ID": ["ab123"]})], ignore_index=True)
    with pytest.warns(UserWarning, match="2 times, and row 1 counts"):
        assert scores(homework.mark(frame)) == [15, 15, 15]


def test_problems_are_alike_and_no_answer_is_common(crowd):
    for problem in crowd.values():
        assert [int((layer.a < 0).sum()) for layer in problem.run.layers[:-1]] == [1, 0]
        tenths = 10 * np.concatenate([layer.a[0] for layer in problem.run.layers])
        assert np.allclose(tenths, tenths.round()) and "two decimals" in str(problem)
    for name in crowd["s0"].answers():
        answers = Counter(str(p.answers()[name].round(2) + 0) for p in crowd.values())
        assert max(answers.values()) <= len(crowd) / 5


def test_own_work_earns_everything_and_a_friends_next_to_nothing(crowd):
    ids = list(crowd)[:24]
    some = Homework([2, 3, 2, 1], ids, SECRET)
    own = {s: by_hand(some[s], *ROUNDINGS[k % len(ROUNDINGS)]) for k, s in enumerate(ids)}
    assert scores(some.mark(own)) == [22] * 24
    with pytest.warns(UserWarning, match="do not follow.*another secret"):
        copied = scores(some.mark({s: own[ids[k - 1]] for k, s in enumerate(ids)}))
    assert np.mean(copied) < 1 and max(copied) <= 4


@pytest.mark.parametrize("format", ["html", "tex", "md", "txt"])
def test_a_sheet_holds_no_secret_and_no_answer(tmp_path, format):
    homework = Homework([2, 3, 1], IDS, SECRET, activation="tanh")
    homework.save(tmp_path / "new" / "sheets", format)
    for student, problem in homework.items():
        sheet = (tmp_path / "new" / "sheets" / f"{student}.{format}").read_text("utf-8")
        assert student in sheet and SECRET not in sheet + repr(homework) and "seed" not in sheet
        for name in "y", "loss", "delta2", "grad_W1":
            assert not any(f"{abs(x):.4g}" in sheet for x in problem.answers()[name].ravel())


def test_any_id_gets_a_file_of_its_own_in_the_folder(tmp_path):
    ids = ["../up", "a/b", "a:b", "a_b", "con", ".", "Zoë Ng", "x@uni.edu", "n" * 300]
    Homework([1, 1], ids, SECRET).save(tmp_path / "sheets", ".md")
    assert (
        len(list(tmp_path.glob("sheets/[!.]*.md"))) == len(ids) == len(list(tmp_path.rglob("*.md")))
    )


def test_a_missing_answer_scores_nothing(homework):
    grades = homework.mark({" cd456 ": {"y": homework["CD456"].run.y}, "ab123": None})
    assert [(r["student"], r["score"], r["out_of"]) for r in grades.table()] == [
        ("ab123", 0, 15), ("CD456", 1, 15), ("00789", 0, 15),
    ]  # fmt: skip
    assert grades.table()[2]["note"] == "nothing handed in"
    assert "Not answered: a⁽²⁾" in grades.table()[1]["feedback"] and grades["cd456"]["y"]


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("Your ID"),
        lambda frame: frame.set_index("Your ID").rename_axis(None),
        lambda frame: frame.iloc[::-1].assign(Timestamp="2027-01-02"),
        lambda frame: frame.assign(**{"Your ID": ["AB 123", "cd456\xa0", 789.0]}),
        lambda frame: frame.reindex([0, 5, 1, 2]),
        lambda frame: frame.rename(columns={"delta2": "δ⁽²⁾", "grad_W1": "Q7: grad_W1 (rows)"}),
        lambda frame: frame.rename(columns=lambda title: f" {title.upper().replace('_', ' ')} "),
        lambda frame: frame.rename(columns={"grad_W1": "Find ∂ℓ/∂W⁽¹⁾", "loss": "What is ℓ?"}),
        lambda frame: frame.rename(columns={"new_W1": "(d) The new W⁽¹⁾", "delta2": "Q6. δ⁽²⁾"}),
        lambda frame: frame.assign(**{"Points - loss": 1}),
        lambda frame: pd.read_csv(io.StringIO(frame.to_csv(index=False))),
        lambda frame: pl.DataFrame(frame.to_dict("list")),
    ],
)
def test_a_forms_export_is_read_as_it_comes(homework, change):
    assert scores(homework.mark(change(form(homework)))) == [15, 15, 15]


@pytest.mark.parametrize("empty", [np.nan, None, pd.NA, "", " "])
def test_an_empty_cell_is_blank(homework, empty):
    frame = form(homework).astype(object)
    frame.loc[0, ["loss", "delta2"]] = empty
    marks = homework.mark(frame)["ab123"]
    assert (marks["loss"].verdict, marks["delta2"].verdict, marks.score) == ("blank", "blank", 13)


def test_ids_that_are_numbers_are_not_mixed_up_with_row_numbers():
    homework = Homework([1, 1], [1, 2, 3], SECRET)
    frame = form(homework, [3, 1, 2])
    assert scores(homework.mark(frame.iloc[::-1])) == [8, 8, 8]
    with pytest.raises(ValueError, match="id_column"):
        homework.mark(frame.assign(Response=[1, 2, 3]))
    assert scores(homework.mark(frame.assign(Response=[1, 2, 3]), "Your ID")) == [8, 8, 8]


def test_unknown_and_repeated_ids_are_reported(homework):
    frame = form(homework, ["ab123", "ab123", "CD456", "CD456"])
    frame["Your ID"] = ["ab123", "AB123", "cd465", None]
    frame.loc[0, "loss"] = "99"
    with pytest.warns(UserWarning, match="row 3 was not marked: 'cd465'"):
        grades = homework.mark(frame)
    assert (grades.unknown, grades.repeated) == (["cd465", ""], ["ab123"])
    assert scores(grades) == [15, 0, 0] and "cd465" in repr(grades) + grades._repr_html_()
    assert "row 1 scores 14, row 2 scores 15" in grades.table()[0]["note"]


def test_a_misnamed_answer_or_column_is_reported(homework):
    with pytest.warns(UserWarning, match="ab123: there is no question called detla2"):
        assert scores(homework.mark({"ab123": typed(homework["ab123"]) | {"detla2": 1}}))[0] == 15
    with pytest.warns(UserWarning, match="No column is called delta2.*'detla2'"):
        homework.mark(form(homework).rename(columns={"delta2": "detla2"}))


def test_a_folder_of_files_with_strays_in_it(homework, tmp_path):
    write(tmp_path / "a (1).json", homework, "ab123", saved="2027-01-02T10:00:00Z")
    write(tmp_path / "a.json", homework, "ab123", {}, saved="2027-01-02T09:00:00Z")
    write(tmp_path / "Carl_submission" / "x.json.txt", homework, "CD456")
    write(tmp_path / "copied.json", homework, "ab123", student="789")
    for name, content in ("scan.pdf", b"%PDF\xff"), ("deep.json", b"[" * 10**5), (".DS_Store", b""):
        (tmp_path / name).write_bytes(content)
    with pytest.warns(UserWarning, match="scan.pdf was not marked"):
        grades = homework.mark(tmp_path)
    assert scores(grades)[:2] == [15, 15] and scores(grades)[2] < 3 and len(grades.notices) == 5
    assert "another sheet" in grades.table()[2]["note"]
    assert scores(homework.mark([str(tmp_path / "a (1).json")])) == [15, 0, 0]
    with pytest.raises(ValueError, match="same secret"):
        Homework([2, 2, 1], IDS, SECRET + "!").mark(tmp_path)


def test_the_commonest_slips_come_first(homework):
    answers = {s: {"delta3": -homework[s].answers()["delta3"]} for s in IDS}
    answers["ab123"]["new_W1"] = homework["ab123"].run.W(1)
    first, second = homework.mark(answers).slips()
    assert (first["students"], first["questions"], second["students"]) == (3, "delta3", 1)
    assert "y − t" in first["slip"] and "update is missing" in second["slip"]


def test_students_text_stays_text(tmp_path):
    homework = Homework([1, 1], ["=1+1", "<img src=x>"], SECRET)
    with pytest.warns(UserWarning, match="could not read y"):
        grades = homework.mark(
            {"=1+1": {"y": "=HYPERLINK(1)"}, "<img src=x>": typed(homework["<img src=x>"])}
        )
    grades.save(tmp_path / "grades.csv")
    with open(tmp_path / "grades.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["score"], row["loss"]) for row in rows] == [("0", "0"), ("8", "1")]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert "<img" not in grades._repr_html_() + homework["<img src=x>"].sheet().html()


def test_bad_requests_are_named(homework, tmp_path):
    (tmp_path / "form.csv").write_text("id,y")
    for error, words, call in [
        (ValueError, "secret", lambda: Homework([2, 1], IDS, " ")),
        (ValueError, "twice: 'ab123' and 'AB123'", lambda: Homework([2, 1], [*IDS, "AB123"], "s")),
        (ValueError, "student 2 .* no id", lambda: Homework([2, 1], pd.Series([1, None]), "s")),
        (ValueError, "lost digits", lambda: Homework([2, 1], [1e17], "s")),
        (ValueError, "1 to 10,000", lambda: Homework([2, 1], range(10**9), "s")),
        (ValueError, "lr", lambda: Homework([2, 1], IDS, "s", lr=0)),
        (TypeError, "list of ids", lambda: Homework([2, 1], "ab123", "s")),
        (KeyError, "not among", lambda: homework["zz"]),
        (ValueError, "format", lambda: homework.save(tmp_path, "pdf")),
        (FileNotFoundError, "nowhere", lambda: homework.mark(tmp_path / "nowhere")),
        (ValueError, "on its own", lambda: homework.mark([tmp_path / "form.csv"])),
        (TypeError, "answers of 'y' are a dict", lambda: homework.mark({"y": 0.5})),
        (ValueError, "named after a question", lambda: homework.mark(pd.DataFrame({"id": IDS}))),
        (ValueError, "students' ids", lambda: homework.mark(pd.DataFrame({"y": [1]}))),
    ]:
        with pytest.raises(error, match=words):
            call()


@pytest.mark.parametrize("separator", ",;\t")
def test_a_roster_and_a_form_are_read_from_their_files(tmp_path, separator):
    ids, roster, export = ["007", "012"], tmp_path / "roster.csv", tmp_path / "form.csv"
    saved = {"sep": separator, "index": False, "encoding": "utf-8-sig", "lineterminator": "\r\n"}
    pd.DataFrame({"ID": [*ids, ""], "Name": ["Roe, Zoë", "Li", ""]}).to_csv(roster, **saved)
    homework = Homework([2, 2, 1], roster, "a secret", id_column="ID")
    assert list(homework) == ids
    frame = form(homework, ids)
    frame.loc[1, "loss"] = ""
    frame.to_csv(export, **saved)
    grades = homework.mark(export)
    assert [marks.out_of - marks.score for marks in grades.values()] == [0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"ab123\ncd456", "which column has the ids"),
        (b"", "which column has the ids"),
        (b"ID,Name\nab123,Roe, Zoe", "line 2 has more cells than line 1"),
        (b"ID,Name\nab123,Zo\xeb", "CSV UTF-8"),
    ],
)
def test_a_roster_file_that_cannot_be_trusted_is_refused(tmp_path, content, message):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        Homework([2, 2, 1], tmp_path / "roster.csv", "a secret", id_column="ID")


def test_solutions_never_take_the_place_of_sheets(tmp_path, homework):
    homework.save(tmp_path, "md")
    sheets = {path: path.read_bytes() for path in tmp_path.glob("*.md")}
    homework.save_solutions(tmp_path, "md")
    assert sheets == {path: path.read_bytes() for path in sheets}
    written = (tmp_path / f"{IDS[0]}-solution.md").read_text("utf-8")
    assert written == homework[IDS[0]].solution().markdown()
