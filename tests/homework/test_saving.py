"""Saving grades or sheets never replaces a file that was read or edited."""

from pathlib import Path

import pytest

from tinygrad_lecture.files import RECORD, check_unedited
from tinygrad_lecture.lecture import Homework, exercise

IDS = ["ab123", "cd456"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.filterwarnings("ignore:No column is called")
def test_grades_do_not_replace_the_form_that_they_came_from(tmp_path):
    form = tmp_path / "form.csv"
    form.write_text("id,y\nab123,1\n")
    with pytest.raises(ValueError, match=r"would replace your .*form\.csv"):
        Homework([1, 1], IDS, "secret").mark(form).save(form)
    assert contents(tmp_path) == {"form.csv": b"id,y\nab123,1\n"}


def test_grades_are_replaced_until_they_are_edited(tmp_path):
    homework, file = Homework([1, 1], IDS, "secret"), tmp_path / "grades.csv"
    homework.mark({}).save(file)
    homework.save(tmp_path)  # which must not make the folder forget the grades
    check_unedited(file)
    homework.mark({"ab123": homework["ab123"].answers()}).save(file)
    assert b"ab123,8,8" in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(b"cd456,0", b"cd456,5"))
    for save in homework.mark({}).save, check_unedited:
        with pytest.raises(ValueError, match="edited"):
            save(file)
    assert b"cd456,5" in file.read_bytes()


def test_one_edited_sheet_stops_the_whole_class_being_saved(tmp_path):
    Homework([1, 1], IDS, "first").save(tmp_path, "md")
    Homework([1, 1], IDS, "second").save(tmp_path, "md")
    (tmp_path / "cd456.md").write_text("Due on Friday")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"cd456\.md"):
        Homework([1, 1], IDS, "third").save(tmp_path, "md")
    with pytest.raises(ValueError, match=r"cd456\.md"):
        exercise().sheet().save(tmp_path / "cd456.md")
    assert contents(tmp_path) == before


def test_a_sheet_is_saved_again_in_a_clone_or_after_a_merge(tmp_path):
    file = tmp_path / "sheet.tex"
    for seed in 1, 1, 2:  # a notebook's cell is run twice, and then changed
        exercise(seed=seed).sheet().save(file)
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))  # checked out on Windows
    exercise(seed=3).sheet().save(file)
    for seed, spoil in (3, Path.unlink), (4, lambda record: record.write_text("<<<<<<< HEAD")):
        spoil(tmp_path / RECORD)
        with pytest.raises(ValueError, match="may hold work of your own"):
            exercise(seed=0).sheet().save(file)
        exercise(seed=seed).sheet().save(file)  # the same again, so nothing can be lost
        exercise(seed=seed + 1).sheet().save(file)
    assert file.read_text("utf-8") == exercise(seed=5).sheet().latex()
